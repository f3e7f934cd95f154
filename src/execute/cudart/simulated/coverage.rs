//! Finds a launch whose threads are too few for the array that its kernel is told the size of.

use super::pointers::Launched;
use crate::execute::cudart::tracer::{Parameter, tracer};
use crate::model::evidence::{Finding, MemoryKind, Reason, advice};
use crate::model::values::little_endian;
use crate::sim::{Touched, merged};
use crate::util::text::{grouped, sides};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

const MOST_ARRAYS: usize = 4096;

struct Array {
    bytes: Range<u64>,
    width: u64,
    is_managed: bool,
}

struct Suspicion {
    finding: Finding,
    end: u64,
    /// The host has taken the part that was left out, or can take it unseen.
    is_taken: bool,
}

/// Arrays are known by their addresses.
#[derive(Default)]
pub struct Coverage {
    written: BTreeSet<u64>,
    /// Each lasts only while one launch is all that has used the array.
    suspicions: BTreeMap<u64, Suspicion>,
}

impl Array {
    fn count(&self) -> u64 {
        (self.bytes.end - self.bytes.start) / self.width
    }
}

fn reaches(line: &Touched, bytes: &Range<u64>) -> bool {
    super::fills::reach(line, bytes).is_some()
}

impl Coverage {
    pub fn after_kernel(&mut self, launch: &Launched, touched: &[Touched]) {
        let array = |(index, pointer)| {
            let Some(Parameter::Pointer(number)) = launch.kernel.parameter(index) else { return None };
            let (tracer, width) = (tracer(), number.map_or(1, |number| number.bytes));
            let found = tracer.allocations.find(pointer).filter(|it| !it.is_graders())?;
            Some(Array { bytes: found.base..found.end(), width, is_managed: found.kind == MemoryKind::Managed })
        };
        let arrays = Vec::from_iter(launch.words().filter_map(array));
        self.after_other_use(touched);
        for array in arrays.iter().filter(|array| touched.iter().any(|it| it.write && reaches(it, &array.bytes))) {
            if self.written.len() < MOST_ARRAYS
                && self.written.insert(array.bytes.start)
                && let Some(finding) = too_few_threads(launch, array, &arrays, touched)
            {
                let finding = finding.at(launch.at.clone());
                let suspicion = Suspicion { finding, end: array.bytes.end, is_taken: array.is_managed };
                self.suspicions.insert(array.bytes.start, suspicion);
            }
        }
    }

    /// Further work on an array may be meant to do the rest.
    pub fn after_other_use(&mut self, touched: &[Touched]) {
        self.suspicions.retain(|&base, it| !touched.iter().any(|line| reaches(line, &(base..it.end))));
    }

    pub fn after_download(&mut self, from: Range<u64>) {
        if let Some(suspicion) = self.suspicions.get_mut(&from.start) {
            suspicion.is_taken |= from.end == suspicion.end;
        }
    }

    pub fn findings(self) -> impl Iterator<Item = Finding> {
        self.suspicions.into_values().filter(|it| it.is_taken).map(|it| it.finding)
    }
}

fn too_few_threads(launch: &Launched, array: &Array, all: &[Array], touched: &[Touched]) -> Option<Finding> {
    let (count, grid, block) = (array.count(), launch.shape.grid, launch.shape.block);
    let is_size = |&(index, bytes): &(usize, &Vec<u8>)| {
        launch.kernel.parameter(index) == Some(Parameter::Value) && [4, 8].contains(&bytes.len())
    };
    let sizes = Vec::from_iter(launch.arguments.iter().enumerate().filter(is_size).map(|(_, it)| little_endian(it)));
    let is_side = |side: u64| sizes.contains(&side) && count.is_multiple_of(side) && sizes.contains(&(count / side));
    (sizes.contains(&count) || sizes.iter().any(|&side| is_side(side))).then_some(())?;
    // A kernel that gets to the end of its input, as a reduction does, has done its work.
    let last = |it: &Array| it.bytes.start + (count - 1) * it.width..it.bytes.end;
    let mut as_long = all.iter().filter(|other| other.count() >= count);
    (!as_long.any(|other| touched.iter().any(|line| reaches(line, &last(other))))).then_some(())?;

    let stores = touched.iter().filter(|line| line.write).flat_map(|line| &line.ranges);
    let written = merged(stores.filter(|range| super::overlap(range, &array.bytes)).cloned().collect());
    (written.first()?.start == array.bytes.start).then_some(())?;
    let done = written.iter().map(|range| range.end - range.start).sum::<u64>() / array.width;
    let threads = grid.volume().saturating_mul(block.volume());
    let is_flat = grid.0[1] == 1 && block.0[1] == 1;
    let (why, hint) = if is_flat && done > 1 && is_side(done) && launch.kernel.uses_rows {
        ("numbers its rows by y, but the launch has only x", advice::TWO_DIMENSIONS)
    } else if done > 1 && done == threads && (sizes.contains(&count) || !is_flat) {
        ("has too few threads", advice::COVER_ARRAY)
    } else {
        return None;
    };
    let ([grid, block], [done, count]) = ([grid.0, block.0].map(sides), [done, count].map(grouped));
    let message = format!(
        "`{}` {why}: with a grid of {grid} and blocks of {block}, it writes {done} of the array's {count} elements",
        launch.kernel.name
    );
    Some(Finding::warning(Reason::WrongOutput, message).hint(hint))
}
