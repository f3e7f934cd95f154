//! Who printed a program's lines: the host, one thread for all, or the threads that should.

use super::call_run::CallRun;
use super::verdict::Verdict;
use crate::assignment::contract::Prints;
use crate::assignment::plan::{Criterion, Part};
use crate::model::evidence::{Finding, GpuThread, Printout, Reason};
use std::collections::BTreeMap;

/// Fewer lines than this may be the summary of a parallel job, which one thread rightly prints.
const MANY_LINES: usize = 8;

pub struct Expected {
    pub text: String,
    /// The thread that must print it, if the assignment says.
    pub by: Option<GpuThread>,
}

fn wants_threads(criterion: &Criterion) -> bool {
    super::rules::needs(criterion, |it| it.printers)
}

/// Applies what [`check`] found to a call that no other rule has failed.
pub fn check_call(criterion: &Criterion, record: &CallRun, verdict: &mut Verdict) {
    let finding = record.misprinted.clone().filter(|_| wants_threads(criterion) && !verdict.fails());
    verdict.findings.extend(finding.map(|finding| finding.at(record.last_work())));
}

/// For a part that the simulator has not run.
pub fn doubt_unseen(criterion: &Criterion, part: &Part) -> Option<Finding> {
    let message = "only the simulator sees who prints a line, and it did not run this code, so a person has to judge";
    (part.prints().is_some() && wants_threads(criterion)).then(|| Finding::warning(Reason::NotOnGpu, message))
}

/// For a program whose output is right: why its lines earn nothing as the work of threads, or why nobody can tell.
pub fn check(prints: &Prints, expected: &[Expected], printout: &Printout) -> Option<Finding> {
    if printout.is_cut {
        return Some(Finding::cut_short("the kernels print too much to follow which thread prints each line"));
    }
    let mut printers = printers(printout);
    let mut used = Vec::new();
    for Expected { text, by } in expected {
        let found = match prints.anywhere {
            true => printers.iter_mut().find(|(line, _)| line.contains(text)).map(|(_, threads)| threads),
            false => printers.get_mut(text),
        };
        let Some(threads) = found.filter(|threads| !threads.is_empty()) else {
            let message = format!("the output is right, but the host prints `{text}`, and no kernel");
            return Some(Finding::error(Reason::NotOnGpu, message).hint("call printf in the kernel"));
        };
        let thread = threads.swap_remove(threads.iter().position(|thread| Some(*thread) == *by).unwrap_or(0));
        if let Some(by) = by.filter(|by| *by != thread) {
            return Some(for_others(format!("`{text}` is printed by {}, and not by {}", name(thread), name(by))));
        }
        used.push(thread);
    }
    // Lines are free to come in any order because different threads print them.
    let is_one = prints.any_order && used.len() >= MANY_LINES && used.iter().all(|thread| *thread == used[0]);
    (is_one && prints.by.is_none()).then(|| for_others(format!("{} prints all {} lines", name(used[0]), used.len())))
}

fn for_others(message: String) -> Finding {
    Finding::error(Reason::NotParallel, message).hint("let each thread print its own line, and no other's")
}

fn name(GpuThread { block, thread }: GpuThread) -> String {
    let text = |place: [u32; 3]| match place {
        [x, 0, 0] => format!("{x}"),
        [x, y, z] => format!("({x}, {y}, {z})"),
    };
    format!("thread {} of block {}", text(thread), text(block))
}

/// For each line that kernels printed, the thread that wrote the most of it, once for each time.
fn printers(printout: &Printout) -> BTreeMap<String, Vec<GpuThread>> {
    let mut printers = BTreeMap::<_, Vec<_>>::new();
    let (mut line, mut shares) = (String::new(), BTreeMap::<GpuThread, usize>::new());
    let mut end = |line: &mut String, shares: &mut BTreeMap<GpuThread, usize>| {
        let main = std::mem::take(shares).into_iter().max_by_key(|&(_, bytes)| bytes);
        printers.entry(std::mem::take(line).trim().to_owned()).or_default().extend(main.map(|(thread, _)| thread));
    };
    for (thread, text) in &printout.pieces {
        for part in text.split_inclusive('\n') {
            line.push_str(part);
            *shares.entry(*thread).or_default() += part.trim().len();
            if part.ends_with('\n') {
                end(&mut line, &mut shares);
            }
        }
    }
    end(&mut line, &mut shares);
    printers
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thread(x: u32) -> GpuThread {
        GpuThread { block: [0; 3], thread: [x, 0, 0] }
    }

    /// Eight lines are expected, and thread `n` is to print `text(n)`.
    fn reason(keys: &str, text: fn(u32) -> String, pieces: impl Iterator<Item = (u32, String)>) -> Option<Reason> {
        let prints: Prints = toml::from_str(&format!("line = ''\n{keys}")).unwrap();
        let expected = (0..8).map(|x| Expected { text: text(x), by: prints.by.as_ref().map(|_| thread(x)) });
        let printout = Printout { pieces: pieces.map(|(x, text)| (thread(x), text)).collect(), is_cut: false };
        check(&prints, &Vec::from_iter(expected), &printout).map(|finding| finding.reason)
    }

    const BY: &str = "by = { block = [], thread = [0] }";

    #[test]
    fn a_line_must_come_from_the_thread_that_it_names() {
        let by =
            |who: fn(u32) -> u32| reason(BY, |x| format!("I am {x}"), (0..8).map(|x| (who(x), format!("I am {x}\n"))));
        assert_eq!(
            [by(|x| x), by(|x| 7 - x), by(|x| x & !1)],
            [None, Some(Reason::NotParallel), Some(Reason::NotParallel)]
        );
        let in_pieces = (0..8).flat_map(|x| [(x, "\nI am ".to_owned()), (x, x.to_string())]);
        assert_eq!(reason(BY, |x| format!("I am {x}"), in_pieces), None);
    }

    #[test]
    fn one_thread_may_print_all_lines_only_if_they_have_an_order() {
        let by = |keys, threads: u32| reason(keys, |_| "hi".into(), (0..8).map(|x| (x % threads, "hi\n".into())));
        assert_eq!(
            [by("any_order = true", 1), by("any_order = true", 4), by("", 1)],
            [Some(Reason::NotParallel), None, None]
        );
    }

    #[test]
    fn each_copy_of_a_line_must_come_from_a_kernel() {
        assert_eq!(reason("", |_| "hi".into(), (0..7).map(|x| (x, "hi\n".into()))), Some(Reason::NotOnGpu));
    }
}
