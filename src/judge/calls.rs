//! Turns the cases of a part into the calls that a worker makes.

use super::rules;
use crate::assignment::arguments::{Argument, Passing};
use crate::assignment::contract::{Case, Output, Size};
use crate::assignment::formula::{Formula, Scope};
use crate::assignment::plan::{self, Part, Plan};
use crate::compile::build::Library;
use crate::execute::worker::protocol::{Arg, Call, Entry, OutputBuffer, Start};
use crate::model::evidence::{MemoryKind, Trace};
use crate::model::values::{Element, Source, derive_seed};
use crate::util::error::Error;

/// One call of one case, with every number settled.
#[derive(Clone)]
pub struct PlannedCall<'a> {
    pub plan: &'a Plan,
    pub part_id: &'a str,
    pub part: &'a Part,
    pub case: &'a Case,
    pub repeat: u32,
    pub scope: Scope,
    /// As an experiment, what the assignment leaves unwritten starts as zeros.
    pub zeroed: bool,
    pub trace: Trace,
    seed: u64,
}

pub fn plan<'a>(plan: &'a Plan, part_id: &'a str, seed: u64) -> Vec<PlannedCall<'a>> {
    let part = &plan.parts[part_id];
    let calls = part.cases.iter().flat_map(|case| (0..case.repeat).map(move |repeat| (case, repeat)));
    let plan_one = |(case, repeat): (&'a Case, u32)| {
        let seed = derive_seed(seed, &[&plan.id, part_id, &case.name]);
        let settle = |name: &str, setting: &[Formula]| match setting {
            [least, most] => {
                let (least, most) = (least.value(&Scope::new()), most.value(&Scope::new()));
                least
                    + (derive_seed(seed, &[name, &repeat.to_string()]) % ((most - least) as u64).saturating_add(1))
                        as f64
            }
            _ => setting[0].value(&Scope::new()),
        };
        let scope = case.with.iter().map(|(name, setting)| (name.clone(), settle(name, &setting.0))).collect();
        PlannedCall { plan, part_id, part, case, repeat, scope, zeroed: false, trace: Trace::Off, seed }
    };
    let criteria = plan.criteria.iter().filter(|criterion| criterion.part.as_deref() == Some(part_id));
    let needs = Vec::from_iter(criteria.flat_map(rules::of).map(|rule| rule.needs()));
    let trace =
        if needs.iter().any(|it| it.exchanges) { Trace::Detailed { ignored_lines: Vec::new() } } else { Trace::On };
    let with_trace = |mut planned: PlannedCall<'a>| {
        let is_asked = planned.repeat == 0 && needs.iter().any(|it| it.traced_values.contains(&planned.values()));
        let is_wanted = !needs.is_empty() && part.prints().is_none() && (planned.is_typical() || is_asked);
        planned.trace = if is_wanted && planned.case.size == Size::Small { trace.clone() } else { Trace::Off };
        planned
    };
    calls.map(plan_one).map(with_trace).collect()
}

impl PlannedCall<'_> {
    /// Loading tries only the ends of a drawn parameter, so a formula can still give no size here.
    pub fn checked<T>(&self, result: Result<T, String>) -> Result<T, Error> {
        result.map_err(|what| Error::usage(format!("assignment {}, {}: {what}", self.plan.id, self.describe())))
    }

    pub fn size(&self, formula: &Formula) -> Result<usize, Error> {
        self.checked(formula.count(&self.scope)).map(|count| count as usize)
    }

    /// The outputs that the call is judged by.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, &Output)> {
        self.part.outputs.iter().map(|name| (name.as_str(), &self.plan.outputs[name]))
    }

    pub fn is_hidden(&self) -> bool {
        self.part.hidden.contains(&self.case.name)
    }

    /// The first call of a part is its typical one.
    pub fn is_typical(&self) -> bool {
        self.repeat == 0 && self.case.name == self.part.cases[0].name
    }

    pub fn runs(&self) -> u32 {
        self.part.runs().map_or(1, |runs| self.scope[runs] as u32)
    }

    /// The run of the inputs' sources that belongs to `run` of this call.
    pub fn source_run(&self, run: u32) -> u32 {
        self.repeat * self.runs() + run
    }

    pub fn source(&self, input: &str) -> Result<Source, Error> {
        let Plan { inputs, generators, lists, .. } = self.plan;
        let spec = &inputs[input];
        let names = self.case.inputs.get(input).map_or(std::slice::from_ref(&spec.generator), |names| &names.0);
        let generators = names.iter().map(|name| generators[name].resolve(&self.scope, lists)).collect();
        Ok(Source {
            element: spec.element,
            count: self.size(&spec.count)?,
            generators,
            seed: derive_seed(self.seed, &[input]),
        })
    }

    pub fn output_buffer(&self, output: &str) -> Result<OutputBuffer, Error> {
        let spec = &self.plan.outputs[output];
        Ok(OutputBuffer {
            name: output.to_owned(),
            element: spec.element,
            count: self.size(&spec.count)?,
            length: spec.length.clone(),
        })
    }

    pub fn input_names(&self) -> impl Iterator<Item = &str> {
        self.part.args.iter().map(|arg| arg.name.as_str()).filter(|name| self.plan.inputs.contains_key(*name))
    }

    /// How many values the largest input holds, over all runs.
    pub fn values(&self) -> u64 {
        let count = |name| self.plan.inputs[name].count.value(&self.scope) as u64;
        self.input_names().map(count).max().unwrap_or(0) * u64::from(self.runs())
    }

    /// The amount of work, which time limits grow with.
    pub fn work(&self) -> u64 {
        self.part.work.as_ref().map_or_else(|| self.values(), |work| work.value(&self.scope) as u64)
    }

    /// `text` with each `{parameter}` replaced by its value.
    pub fn expand(&self, text: &str) -> String {
        self.scope
            .iter()
            .fold(text.to_owned(), |text, (name, value)| text.replace(&format!("{{{name}}}"), &value.to_string()))
    }

    pub fn describe(&self) -> String {
        let settings: Vec<String> = self.scope.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        let settings = if settings.is_empty() { String::new() } else { format!(" ({})", settings.join(", ")) };
        format!("case \"{}\"{settings}", self.case.name)
    }

    pub fn call(&self, library: &Library) -> Result<Call, Error> {
        let part = self.part;
        let entry = match &part.entry {
            plan::Entry::Program { arguments, .. } => {
                Entry::Program { arguments: arguments.iter().map(|text| self.expand(text)).collect() }
            }
            plan::Entry::Kernel { grid, block, shared_bytes, .. } => Entry::Kernel {
                grid: self.checked(grid.dimensions(&self.scope))?,
                block: self.checked(block.dimensions(&self.scope))?,
                shared_bytes: shared_bytes.as_ref().map_or(Ok(0), |bytes| self.size(bytes))? as u32,
            },
            plan::Entry::Function { returns, .. } => Entry::Function {
                returns: returns.clone().map(|name| (name.clone(), self.plan.outputs[&name].element)),
            },
        };
        let args = part.args.iter().map(|argument| self.arg(argument)).collect::<Result<_, _>>()?;
        let symbol = library.symbols.get(part.name()).map_or(part.name(), |symbol| &symbol.name).to_owned();
        let structs = part.args.structs.clone();
        Ok(Call { symbol, entry, args, structs, run: self.repeat, trace: self.trace.clone() })
    }

    /// Whether the student's code is given this buffer with the grader's filling in it.
    pub fn starts_unwritten(&self, name: &str) -> bool {
        let output = self.plan.outputs.get(name).map(|output| output.initial.is_none() && output.generator.is_none());
        let is_passed = self.part.args.iter().any(|arg| arg.name == name && arg.passing != Passing::Deliver);
        is_passed && output.or(self.part.scratch.get(name).map(|scratch| scratch.initial.is_none())) == Some(true)
    }

    fn start(&self, name: &str, element: Element, initial: &Option<Formula>) -> Result<Start, Error> {
        Ok(match initial {
            Some(initial) => Start::Each(element.encode(initial.value(&self.scope))),
            None if self.plan.inputs.contains_key(name) => Start::Generated(self.source(name)?),
            None if self.zeroed => Start::Each(vec![0]),
            None => Start::Unwritten,
        })
    }

    fn arg(&self, Argument { name, passing }: &Argument) -> Result<Arg, Error> {
        let memory = match passing {
            Passing::Fill => return Ok(Arg::Fill { source: self.source(name)?, runs: self.runs() }),
            Passing::Deliver => return Ok(Arg::Deliver { output_buffer: self.output_buffer(name)? }),
            Passing::Constant => return Ok(Arg::Constant { name: name.clone(), source: self.source(name)? }),
            Passing::Plain => MemoryKind::Device,
            Passing::Host => MemoryKind::Pageable,
            Passing::Pinned => MemoryKind::Pinned,
            Passing::Managed => MemoryKind::Managed,
        };
        Ok(if let Some(&element) = self.plan.parameters.get(name) {
            Arg::Value { element, bytes: element.encode(self.scope[name]) }
        } else if let Some(output) = self.plan.outputs.get(name) {
            let start = self.start(name, output.element, &output.initial)?;
            Arg::Output { output_buffer: self.output_buffer(name)?, start, memory }
        } else if let Some(scratch) = self.part.scratch.get(name) {
            let start = self.start(name, scratch.element, &scratch.initial)?;
            let bytes = self.size(&scratch.count)? * scratch.element.bytes();
            Arg::Scratch { name: name.clone(), bytes, start, memory }
        } else {
            Arg::Input { name: name.clone(), source: self.source(name)?, memory }
        })
    }
}
