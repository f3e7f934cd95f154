//! What `grade run` says on standard error: launches, copies, findings and the end.

use super::{Outcome, Program};
use crate::gradebook::report::escape::plain;
use crate::gradebook::report::findings_text_below;
use crate::gradebook::report::run::Table;
use crate::model::evidence::{Action, Counters, Location, MemoryKind, Reason, Severity};
use crate::sandbox::End;
use crate::util::error::{Exit, Trouble};
use crate::util::text::{grouped, sides};
use comfy_table::{CellAlignment, presets::NOTHING};
use std::collections::BTreeMap;

const MOST_ROWS: usize = 40;
const MOST_NAME_BYTES: usize = 60;
const MOST_LINES: usize = 5;

pub fn summary(program: &Program, outcome: &Outcome, device: &str) -> String {
    let evidence = &outcome.evidence;
    let mut parts =
        vec![text(launches(outcome)), text(library_calls(outcome)), conflicts(outcome), text(copies(outcome))];
    parts.push(remarks(program, outcome).iter().map(|remark| plain(remark) + "\n").collect());
    parts.push(findings_text_below(&evidence.findings, Some(&program.snapshot), program.root.as_deref()));
    parts.extend(evidence.trouble.iter().map(unchecked));
    parts.retain(|part| !part.is_empty());
    parts.push(format!("{} on {device}: {}\n", plain(&program.title()), verdict(outcome)));
    format!("\n{}", parts.join("\n"))
}

/// One line for each program of a notebook.
pub fn overview(runs: &[(Program, Outcome)]) -> String {
    let row = |(program, outcome): &(Program, Outcome)| vec![program.title(), verdict(outcome)];
    let clean = runs.iter().filter(|(_, outcome)| outcome.exit() == Exit::Success).count();
    let rows = text(table(&["program", "result"], 2, runs.iter().map(row).collect()));
    format!("\n{rows}\n{clean} of {} programs ran without an error\n", runs.len())
}

pub fn verdict(outcome: &Outcome) -> String {
    let mut parts = Vec::new();
    match outcome.end {
        None => parts.push("did not run".to_owned()),
        Some(End::Exited(0)) => {}
        Some(_) if outcome.evidence.trouble.is_some() => parts.push("stopped".to_owned()),
        Some(end) => parts.push(end.to_string()),
    }
    parts.extend(outcome.evidence.trouble.iter().map(|_| "unchecked".to_owned()));
    for (severity, name) in [(Severity::Error, "error"), (Severity::Warning, "warning")] {
        let found = outcome.evidence.findings.iter().filter(|finding| finding.severity == severity && !finding.folded);
        let mut reasons: Vec<_> = found.map(|finding| finding.reason.to_string()).collect();
        let count = reasons.len();
        reasons.sort();
        reasons.dedup();
        let plural = if count == 1 { "" } else { "s" };
        parts.extend((count > 0).then(|| format!("{count} {name}{plural} ({})", reasons.join(", "))));
    }
    if parts.is_empty() { "no error found".to_owned() } else { parts.join(", ") }
}

/// Launches of one kernel with one shape from one line share a row.
pub fn launches(outcome: &Outcome) -> Table {
    let mut groups: BTreeMap<_, (usize, u64, Counters)> = BTreeMap::new();
    for launch in outcome.launches() {
        let index = groups.len();
        let key = (launch.kernel, launch.at, launch.grid, launch.block);
        let (_, calls, total) = groups.entry(key).or_insert((index, 0, Counters::default()));
        *calls += 1;
        *total += launch.profile.map_or_else(Counters::default, |profile| profile.total);
        // A parent's row keeps only its own share.
        let children = launch.profile.map_or(&[][..], |profile| &profile.children);
        *total = children.iter().fold(*total, |total, child| total.since(&child.total));
        for child in children {
            let (key, index) = ((child.kernel.as_str(), &child.at, child.grid, child.block), groups.len());
            let (_, calls, total) = groups.entry(key).or_insert((index, 0, Counters::default()));
            *calls += child.calls;
            *total += child.total;
        }
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|&(_, (first, ..))| first);
    let header =
        ["kernel", "launched at", "grid", "block", "calls", "instructions", "shared wavefronts", "global sectors"];
    let columns = if outcome.evidence.launches.is_empty() { 5 } else { header.len() };
    let rows = groups.into_iter().map(|((kernel, at, grid, block), (_, calls, total))| {
        let shared = against_ideal(total.shared_wavefronts, total.shared_wavefronts_ideal);
        let global = against_ideal(total.global_sectors, total.global_sectors_ideal);
        let cells = [short_name(kernel), place(at), sides(grid), sides(block), grouped(calls)];
        cells.into_iter().chain([grouped(total.instructions), shared, global]).take(columns).collect()
    });
    table(&header[..columns], 2, rows.collect())
}

/// The lines whose shared-memory accesses take more wavefronts than they need to, the worst first.
fn conflicts(outcome: &Outcome) -> String {
    let mut lines: BTreeMap<&Location, Counters> = BTreeMap::new();
    for line in outcome.evidence.launches.iter().flat_map(|launch| &launch.lines) {
        *lines.entry(&line.at).or_default() += line.counters;
    }
    let excess = |counters: &Counters| counters.shared_wavefronts.saturating_sub(counters.shared_wavefronts_ideal);
    if lines.values().all(|counters| excess(counters) == 0) {
        let uses_shared = lines.values().any(|counters| counters.shared_wavefronts > 0);
        return if uses_shared { "no bank conflicts\n".to_owned() } else { String::new() };
    }
    let mut worst: Vec<_> = lines.into_iter().filter(|(_, counters)| excess(counters) > 0).collect();
    worst.sort_by_key(|(_, counters)| std::cmp::Reverse(excess(counters)));
    let rows = worst.into_iter().take(MOST_LINES).map(|(at, counters)| {
        vec![at.to_string(), grouped(counters.shared_wavefronts), grouped(counters.shared_wavefronts_ideal)]
    });
    text(table(&["bank conflicts at", "wavefronts", "ideal"], 1, rows.collect()))
}

pub fn library_calls(outcome: &Outcome) -> Table {
    let mut lines: BTreeMap<_, u64> = BTreeMap::new();
    for event in &outcome.evidence.timeline {
        if let Action::Library { call, .. } = &event.action {
            *lines.entry((&event.at, call)).or_default() += 1;
        }
    }
    let rows = lines.into_iter().map(|((at, call), count)| vec![call.clone(), place(at), grouped(count)]);
    table(&["library call", "at", "calls"], 2, rows.collect())
}

pub fn copies(outcome: &Outcome) -> Table {
    let name = |kind| match kind {
        MemoryKind::Device => "device",
        MemoryKind::Pinned => "pinned host",
        MemoryKind::Managed => "managed",
        MemoryKind::Pageable => "host",
    };
    let mut kinds: BTreeMap<_, (u64, u64)> = BTreeMap::new();
    for copy in outcome.copies() {
        let (calls, bytes) = kinds.entry((copy.from.map_or("memset", name), name(copy.to))).or_default();
        (*calls, *bytes) = (*calls + 1, bytes.saturating_add(copy.bytes));
    }
    let rows = kinds
        .into_iter()
        .map(|((from, to), (calls, bytes))| vec![format!("{from} to {to}"), grouped(calls), grouped(bytes)]);
    table(&["copy", "calls", "bytes"], 1, rows.collect())
}

pub fn remarks(program: &Program, outcome: &Outcome) -> Vec<String> {
    let mut skipped: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    program.skipped.iter().for_each(|it| skipped.entry(it.why).or_default().push(&it.flag));
    let skipped = skipped.into_iter().map(|(why, flags)| format!("not followed: {} ({why})", flags.join(" ")));
    let leaks: Vec<_> = outcome.leaks.iter().map(|leak| place(&leak.at)).collect();
    // After a kernel's fault, every cudaFree fails too.
    let may_have_faulted = outcome
        .evidence
        .findings
        .iter()
        .any(|it| it.is_error() && matches!(it.reason, Reason::MemoryError | Reason::Crash));
    let remarks = [
        (!leaks.is_empty() && !may_have_faulted, format!("never freed: what is allocated at {}", leaks.join(", "))),
        (outcome.evidence.modelled_times, "times between events come from a model, not from a GPU".to_owned()),
        (outcome.evidence.timeline_cut, "only the first calls are listed; all were checked".to_owned()),
    ];
    skipped.chain(remarks.into_iter().filter_map(|(applies, text)| applies.then_some(text))).collect()
}

/// A library's kernel can have a name of a thousand characters.
fn short_name(kernel: &str) -> String {
    match kernel.split_once('<') {
        Some((path, _)) if kernel.len() > MOST_NAME_BYTES => {
            format!("{}<...>", path.rsplit("::").next().unwrap_or(path))
        }
        _ => kernel.to_owned(),
    }
}

fn unchecked(trouble: &Trouble) -> String {
    let remedy = trouble.remedy.iter().map(|remedy| format!("  remedy: {}\n", plain(remedy)));
    format!("unchecked: {}\n{}", plain(&trouble.what), remedy.collect::<String>())
}

fn against_ideal(actual: u64, ideal: u64) -> String {
    if ideal == 0 {
        "-".to_owned()
    } else {
        format!("{} ({:.2}x ideal)", grouped(actual), actual as f64 / ideal as f64)
    }
}

fn place(at: &Option<Location>) -> String {
    at.as_ref().map_or_else(|| "-".to_owned(), Location::to_string)
}

fn table(head: &[&'static str], text_columns: usize, mut rows: Vec<Vec<String>>) -> Table {
    let left_out = rows.split_off(rows.len().min(MOST_ROWS)).len();
    Table { head: head.to_vec(), text_columns, rows, left_out }
}

/// No rows give no table.
fn text(Table { head, text_columns, rows, left_out }: Table) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let mut table = comfy_table::Table::new();
    table.load_style(NOTHING).set_header(head);
    table.add_rows(rows.iter().map(|row| row.iter().map(|cell| plain(cell))));
    for (index, column) in table.column_iter_mut().enumerate() {
        let alignment = if index < text_columns { CellAlignment::Left } else { CellAlignment::Right };
        column.set_padding((0, 2)).set_cell_alignment(alignment);
    }
    let more = if left_out > 0 { format!("and {left_out} more\n") } else { String::new() };
    format!("{}\n{more}", table.trim_fmt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_set_left_and_numbers_right_by_their_width_on_the_screen() {
        let rows = [["核.cu:3", "1,085"], ["a\nb.cu:12", "7"]].map(|row| row.map(String::from).to_vec()).to_vec();
        assert_eq!(text(table(&["at", "n"], 1, rows)), "at             n\n核.cu:3    1,085\na b.cu:12      7\n");
    }
}
