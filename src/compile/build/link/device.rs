//! Links device code that is spread over files.
//!
//! nvlink makes machine code only, and the simulator needs PTX. So the files' PTX is joined into one module, which
//! is assembled and registered as if it had come from one file.

use super::runtime;
use crate::compile::build::tool::Step;
use crate::compile::build::unit::{Unit, diagnostics};
use crate::compile::build::{BuildContext, Failure};
use crate::model::evidence::{Finding, KernelResources, Location, Reason};
use crate::sim::ptx::{self, Item, Module};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::PathBuf;

/// Each relocatable object calls a function of this name, followed by its module's, when it is loaded.
const REGISTER: &str = "__cudaRegisterLinkedBinary";
const REGISTRATION: &str = include_str!("registration.cpp");

/// Gives the objects that hold and register the joined module, and its kernels.
pub fn link(
    context: &BuildContext,
    step: &Step,
    units: &[&Unit],
) -> Result<(Vec<PathBuf>, Vec<KernelResources>), Failure> {
    let joined = join(units.iter().map(|unit| unit.ptx.as_str()));
    step.write("device.ptx", &joined)?;
    let calls_runtime = runtime::is_called_by(&joined);
    let args = ["-fatbin", "device.ptx", "-lineinfo", "-Xptxas=-v", "-Xfatbin=-compress=false"];
    let said = step.nvcc(args.into_iter().chain(calls_runtime.then_some("-rdc=true")))?;
    if !said.succeeded {
        return Err(refusal(context, units, &said.text));
    }
    let kernels = diagnostics::kernel_resources(&said.text);
    if calls_runtime && context.compiler.card.is_some() {
        return Ok((runtime::link_for_gpu(step, units)?, kernels));
    }
    let callers: Vec<_> =
        units.iter().flat_map(|unit| &unit.object.undefined).filter(|it| it.starts_with(REGISTER)).collect();
    let functions: String = callers.iter().map(|name| format!("REGISTER({name})\n")).collect();
    step.write("device.cpp", format!("#define MODULES {}\n{REGISTRATION}{functions}", callers.len()))?;
    let compiled = step.run(&context.compiler.toolchain.host().path, ["-c", "-fPIC", "device.cpp"])?;
    if !compiled.succeeded {
        return Err(
            crate::util::error::Trouble::new(format!("could not register device code: {}", compiled.text)).into()
        );
    }
    Ok((vec![step.scratch.join("device.o")], kernels))
}

fn refusal(context: &BuildContext, units: &[&Unit], output: &str) -> Failure {
    let errors = diagnostics::parse(output).into_iter().filter(|it| it.is_error);
    let words = context.tree.shorten(&errors.map(|error| error.message).collect::<Vec<_>>().join("\n"));
    if !words.contains("uses too much") {
        let what = format!("could not join the device code of several files:\n{words}");
        return crate::util::error::Trouble::new(what).remedy("mark it by hand").into();
    }
    let at = units.first().map(|unit| Location { file: unit.file.clone(), line: 1 });
    Finding::error(Reason::CompileError, words).at(at).into()
}

fn join<'a>(modules: impl Iterator<Item = &'a str>) -> String {
    let mut first_file = 0;
    let separated = modules.filter(|text| !text.is_empty()).enumerate().map(|(number, text)| {
        let module = Module::parse(text);
        let renumbered = separate(text, &module, number, first_file);
        first_file = module.files.keys().max().map_or(first_file, |last| first_file.saturating_add(*last));
        renumbered
    });
    let texts: Vec<String> = separated.collect();
    let modules: Vec<_> = texts.iter().map(|text| Module::parse(text)).collect();

    let mut joined = modules.first().map(|module| module.preamble.join("\n")).unwrap_or_default() + "\n";
    joined += &items(&modules);
    for (number, path) in modules.iter().flat_map(|module| &module.files) {
        let _ = writeln!(joined, "\t.file\t{number} \"{path}\"");
    }
    let strings: Vec<_> = modules.iter().flat_map(|module| module.strings.iter().copied()).collect();
    if !strings.is_empty() {
        let _ = writeln!(joined, "\t.section\t.debug_str\n\t{{\n{}\n\t}}", strings.join("\n"));
    }
    joined
}

/// Gives a module's private names and file numbers values that no other module has.
fn separate(text: &str, module: &Module, number: usize, first_file: u32) -> String {
    // The host asks for kernels and variables by name, and nvcc has made those names unique.
    let private = module.items.iter().filter(|item| item.is_local() && !item.name.starts_with("__nv_static_"));
    let private: BTreeSet<_> = private.filter(|item| !item.is_kernel).map(|item| item.name).collect();
    let (mut result, mut previous) = (String::with_capacity(text.len()), "");
    for line in text.split_inclusive('\n') {
        let is_file = line.trim_start().starts_with(".file");
        for piece in line.split_inclusive(|letter| !ptx::is_word_letter(letter)) {
            let word = piece.trim_end_matches(|letter| !ptx::is_word_letter(letter));
            let _ = match word.parse::<u32>() {
                Ok(file) if [".loc", ".file", "inlined_at"].contains(&previous) => {
                    write!(result, "{}", file.saturating_add(first_file))
                }
                _ if !is_file && (private.contains(word) || word.starts_with("$L__info_string")) => {
                    write!(result, "{word}${number}")
                }
                _ => write!(result, "{word}"),
            };
            result += &piece[word.len()..];
            previous = if word.is_empty() { previous } else { word };
        }
    }
    result
}

/// Each item once, and declared before its first use.
fn items(modules: &[Module]) -> String {
    let mut definitions: BTreeMap<&str, &Item> = BTreeMap::new();
    for item in modules.iter().flat_map(Module::exports) {
        definitions.entry(item.name).or_insert(item);
    }
    let (mut text, mut declared, mut defined) = (String::new(), BTreeSet::new(), BTreeSet::new());
    for mut item in modules.iter().flat_map(|module| &module.items) {
        let definition = definitions.get(item.name).copied();
        if !item.is_function {
            item = definition.unwrap_or(item);
        }
        let is_first_mention = declared.insert(item.name);
        if item.is_definition && defined.insert(item.name) {
            let _ = writeln!(text, "{}", item.text);
        } else if is_first_mention {
            let linkage = definition.and_then(|definition| ptx::words(definition.text).next());
            let _ = writeln!(text, "{}", item.text.replacen(".extern", linkage.unwrap_or(".extern"), 1));
        }
    }
    text
}
