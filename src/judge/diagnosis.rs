//! Names the cause of a wrong output from the place where it stops being right.

use super::call_run::CallRun;
use super::difference::Difference;
use crate::model::evidence::{Action, Cause, Event, Finding, MemoryKind, Reason, Related, advice, causes, volume};
use crate::util::text::grouped;

/// So many values past the end of a copy may be right by chance.
const LUCKY_VALUES: u64 = 8;
const MOST_OTHER_COPIES: usize = 3;

/// The first wrong value of an array.
pub struct FirstWrong {
    name: String,
    index: u64,
    /// How many values the array should have, and the bytes of each.
    due: u64,
    width: u64,
    is_untouched: bool,
}

impl FirstWrong {
    pub fn of(difference: &Difference) -> Option<Self> {
        let width = difference.output.element.bytes();
        let index = difference.first().filter(|&index| difference.due() > 1 && index < difference.got.len() / width)?;
        Some(Self {
            name: difference.name.to_owned(),
            index: index as u64,
            due: difference.due() as u64,
            width: width as u64,
            is_untouched: difference.is_filling(index),
        })
    }

    /// Whether the values are right for just so many bytes.
    fn begins_after(&self, bytes: u64) -> bool {
        bytes / self.width < self.due && self.index.checked_sub(bytes / self.width).is_some_and(|it| it <= LUCKY_VALUES)
    }
}

impl CallRun<'_> {
    /// Adds what the run shows about the cause of its errors.
    pub(super) fn name_causes(&mut self, wrong: Option<&FirstWrong>) {
        let in_output = wrong.and_then(|wrong| self.short_copy(wrong).or_else(|| self.narrow_index(wrong)));
        self.add_clues(self.evidence().all_clues().chain(in_output).collect());
    }

    /// For a run on a GPU: what only the simulator saw in the same call.
    pub(super) fn borrow_clues(&mut self, simulated: &[CallRun]) {
        let same = simulated.iter().filter(|other| std::ptr::addr_eq(other.planned, self.planned));
        self.add_clues(same.flat_map(|other| other.evidence().clues.clone()).collect());
    }

    fn add_clues(&mut self, mut clues: Vec<Finding>) {
        clues.iter_mut().filter(|clue| clue.at.is_none()).for_each(|clue| clue.at = self.last_work());
        causes::add_clues(&mut self.report.evidence.findings, clues);
    }

    /// A copy that ends where the right values do: it has as many bytes as there are values, or no copy goes further.
    fn short_copy(&self, wrong: &FirstWrong) -> Option<Finding> {
        let copies = || {
            self.evidence().timeline.iter().filter_map(|event| match event.action {
                Action::Copy { to, bytes, .. } => Some((event, to, bytes)),
                _ => None,
            })
        };
        // A small copy may well be of one whole value.
        let counts_values = |bytes| bytes == wrong.due && ![4, 8].contains(&bytes) && wrong.begins_after(bytes);
        let mut short: Vec<(&Event, u64)> = Vec::new();
        let mut by_count = Vec::from_iter(copies().filter(|&(.., bytes)| counts_values(bytes)));
        by_count.sort_by_key(|(_, to, _)| to.kind == MemoryKind::Device);
        short.extend(by_count.into_iter().map(|(event, _, bytes)| (event, bytes)));
        let outputs = self.report.buffers.iter().filter(|_| wrong.is_untouched && !self.evidence().timeline_cut);
        short.extend(outputs.filter_map(|buffer| {
            let inside = copies().filter(|(_, to, _)| buffer.contains(&to.address));
            let ends = inside.map(|(event, to, bytes)| (event, (to.address - buffer.start).saturating_add(bytes)));
            ends.max_by_key(|&(_, end)| end).filter(|&(_, end)| wrong.begins_after(end))
        }));
        let &(first, bytes) = short.first()?;
        let mut related: Vec<Related> = Vec::new();
        for (other, _) in short.iter().filter(|(other, _)| other.at != first.at) {
            if related.len() < MOST_OTHER_COPIES && related.iter().all(|known| known.at != other.at) {
                related.push(Related { at: other.at.clone(), by: None, message: "so is this one".into() });
            }
        }
        let [moved, due, all] = [bytes, wrong.due, wrong.due * wrong.width].map(grouped);
        let message = format!(
            "this copy is too short: it ends after {moved} bytes, and the {due} values of `{}` take {all}",
            wrong.name
        );
        let hint = if bytes == wrong.due { advice::SIZES_IN_BYTES } else { "copy every value, up to the last" };
        let finding = Finding::error(Reason::WrongOutput, message).cause(Cause::ShortCopy);
        Some(Finding { related, ..finding.at(first.at.clone()).hint(hint) })
    }

    /// There are threads for all values, but the work ends where a 16-bit index or size wraps around.
    fn narrow_index(&self, wrong: &FirstWrong) -> Option<Finding> {
        const LIMIT: u64 = 1 << 16;
        let threads = |event: &Event| match event.action {
            Action::Launch { grid, block, .. } => Some(volume(grid).saturating_mul(volume(block))),
            _ => None,
        };
        let launches = || self.evidence().timeline.iter().filter_map(threads);
        let has_threads = launches().any(|threads| threads > LIMIT) && launches().all(|threads| threads != wrong.index);
        let collides = self.evidence().findings.iter().any(|finding| finding.reason.category() == Reason::Race);
        let is_at_limit =
            wrong.index == LIMIT || (wrong.index == wrong.due % LIMIT && !wrong.index.is_multiple_of(1024));
        let (name, index) = (&wrong.name, grouped(wrong.index));
        let message = format!("`{name}` is right for just {index} values, as if an index or a size overflows 16 bits");
        let finding = Finding::error(Reason::WrongOutput, message).cause(Cause::Overflow).hint(advice::WIDER_TYPE);
        let is_narrow = wrong.due > LIMIT && is_at_limit && has_threads && (wrong.is_untouched || collides);
        is_narrow.then(|| finding.at(self.report.writer.clone()))
    }
}
