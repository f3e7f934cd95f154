//! What the host needs to know of each kernel. On a GPU nothing else of the PTX has to be understood.

use super::lexer::Lexer;
use super::{Function, Item, Module, words};
use std::collections::{BTreeMap, BTreeSet};

/// Part of the name of each function that launches a kernel from the device.
const LAUNCH: &str = "LaunchDevice";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct KernelOutline {
    pub parameter_bytes: Vec<u64>,
    /// From `__launch_bounds__`.
    pub max_threads: Option<u32>,
    /// It makes a launch, or a function that it names does.
    pub is_parent: bool,
    /// It reads `threadIdx.y` or `blockIdx.y`.
    pub uses_rows: bool,
}

impl KernelOutline {
    /// By their symbols.
    pub fn all_in(ptx: &str) -> BTreeMap<String, Self> {
        let definitions = Module::parse(ptx).items.into_iter().filter(|item| item.is_definition);
        let definitions = BTreeMap::from_iter(definitions.map(|item| (item.name, item)));
        let has_launches = ptx.contains(LAUNCH);
        let outline = |kernel: &Item| {
            let head = Function::parse(&mut Lexer::new(ptx, kernel.keyword?)).unwrap_or_default();
            let outline = Self {
                parameter_bytes: head.params.iter().map(|parameter| parameter.bytes).collect(),
                max_threads: head.max_threads,
                is_parent: has_launches && can_launch(&definitions, kernel.name),
                uses_rows: kernel.text.contains("%tid.y") || kernel.text.contains("%ctaid.y"),
            };
            Some((kernel.name.to_owned(), outline))
        };
        definitions.values().filter(|item| item.is_kernel).filter_map(outline).collect()
    }
}

fn can_launch(definitions: &BTreeMap<&str, Item>, kernel: &str) -> bool {
    let (mut waiting, mut seen) = (vec![kernel], BTreeSet::new());
    while let Some(name) = waiting.pop() {
        let Some(Item { text, .. }) = definitions.get(name).filter(|_| seen.insert(name)) else { continue };
        // A call through a pointer may lead anywhere.
        if text.contains(LAUNCH) || text.contains(".callprototype") {
            return true;
        }
        waiting.extend(words(text).filter(|word| definitions.contains_key(word)));
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_a_parent_through_the_functions_that_it_calls() {
        let kernels = KernelOutline::all_in(
            ".extern .func cudaLaunchDeviceV2();\n.func spawn() { call cudaLaunchDeviceV2; }\n\
             .entry parent() .pragma \"nounroll\"; { call spawn; }\n.entry child() { mov.u32 %r1, %tid.y; }",
        );
        let found = Vec::from_iter(kernels.iter().map(|(name, it)| (name.as_str(), it.is_parent, it.uses_rows)));
        assert_eq!(found, [("child", false, true), ("parent", true, false)]);
    }
}
