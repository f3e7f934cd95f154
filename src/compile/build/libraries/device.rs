//! Calls into forbidden headers from the kernels that an entry launches.

use super::{Rules, Uses};
use crate::compile::build::link::reach::Reach;
use crate::compile::build::names;
use crate::compile::build::unit::Unit;
use crate::sim::ptx::{self, Item, Module};
use std::collections::{BTreeMap, BTreeSet};

pub fn uses(rules: &Rules, units: &[&Unit], reach: &Reach) -> Uses {
    let modules: Vec<_> = units.iter().map(|unit| Module::parse(&unit.ptx)).collect();
    let items = modules.iter().flat_map(|module| module.items.iter().map(move |item| (item.name, (module, item))));
    let definitions: BTreeMap<&str, (&Module, &Item)> = items.filter(|(_, (_, item))| item.is_definition).collect();

    // A kernel has a host function of the same name, though not always of the same symbol.
    let functions = reach.nodes.iter().filter_map(|&(unit, section)| units[unit].object.function_of(section));
    let reached: BTreeSet<_> = functions.map(names::comparable).collect();
    let kernels = units.iter().flat_map(|unit| &unit.kernels).map(|kernel| kernel.symbol.as_str());
    let mut waiting: Vec<_> = kernels.filter(|kernel| reached.contains(&names::comparable(kernel))).collect();

    let (mut uses, mut seen) = (Uses::new(), BTreeSet::new());
    while let Some(name) = waiting.pop() {
        let Some(&(module, item)) = definitions.get(name).filter(|_| seen.insert(name)) else { continue };
        let path = |file: u32| module.files.get(&file).map(|path| ptx::unescape(path)).unwrap_or_default();
        let mut here = (0, 0);
        for line in item.text.lines() {
            if let Some((place, caller)) = ptx::location(line) {
                here = place;
                caller
                    .into_iter()
                    .for_each(|(file, line)| rules.check_call(&mut uses, (&path(file), line), &path(place.0)));
                continue;
            }
            for (&callee, &(module, item)) in ptx::words(line).filter_map(|word| definitions.get_key_value(word)) {
                waiting.push(callee);
                let home = item.text.lines().find_map(ptx::location).and_then(|((file, _), _)| module.files.get(&file));
                home.into_iter()
                    .for_each(|home| rules.check_call(&mut uses, (&path(here.0), here.1), &ptx::unescape(home)));
            }
        }
    }
    uses
}
