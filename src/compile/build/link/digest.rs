//! Tells whether two builds of nearly the same text run the same code.

use super::reach::Reach;
use crate::compile::build::unit::Unit;
use crate::compile::build::unit::object::without_folder_hashes;
use crate::sim::ptx;

/// Adds all device code of `units`, and the host code that `entry` reaches. Lines and folders do not count.
pub fn add(digest: &mut blake3::Hasher, units: &[&Unit], entry: &str) {
    for item in units.iter().flat_map(|unit| ptx::Module::parse(&unit.ptx).items) {
        let lines = item.text.lines().filter(|line| ptx::location(line).is_none() && !line.trim().is_empty());
        lines.for_each(|line| _ = digest.update(&without_folder_hashes(line.as_bytes())));
    }
    for (unit, section) in Reach::from(units, entry).nodes {
        digest.update(&units[unit].object.sections.get(&section).map_or([0; 32], |section| section.digest));
    }
}
