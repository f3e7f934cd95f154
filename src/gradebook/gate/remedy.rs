//! Who gets no grade and why, with the command that settles it.

use super::Current;
use crate::gradebook::export::{list, naming};
use crate::gradebook::results::Store;
use crate::model::result::{Graded, Open};
use crate::util::error::Trouble;
use std::collections::{BTreeMap, BTreeSet};

/// One line for each kind of thing that is open, from each result and what is open about it.
pub fn refusals<'a>(store: &Store, results: impl IntoIterator<Item = (&'a Graded, &'a [Open])>) -> Vec<String> {
    let mut affected = BTreeMap::<Open, Vec<&Graded>>::new();
    for (graded, open) in results {
        // Nothing else matters about someone who has left or is excused, and nothing else is known while a file is damaged.
        let overriding =
            [Open::NotInClass, Open::Excused, Open::Damaged].into_iter().find(|first| open.contains(first));
        let open = overriding.as_ref().map_or(open, std::slice::from_ref);
        open.iter().for_each(|open| affected.entry(*open).or_default().push(graded));
    }
    let line = |(open, results): (Open, Vec<&Graded>)| {
        let students: Vec<&str> = results.iter().map(|graded| graded.student.as_str()).collect();
        Some(format!("{}; {}", naming(open.describe(), &students)?, remedy(open, store, &results)))
    };
    affected.into_iter().filter_map(line).collect()
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.to_owned(), String::from)
}

fn remedy(open: Open, store: &Store, results: &[&Graded]) -> String {
    let (current, first) = (store.current(), results[0]);
    let (out, assignment) = (quoted(&store.out().to_string_lossy()), quoted(&first.assignment));
    let student = if results.len() == 1 { quoted(&first.student) } else { "ID".into() };
    let course = current.and_then(Current::course);
    let grade = match current.and_then(|current| current.enrolment.as_ref()) {
        Some(class) => class.command.clone().unwrap_or_else(|| {
            let source = if course.is_some() { "" } else { " --class PATH" };
            format!("grade --assignment {assignment} --out {out}{source}")
        }),
        None => {
            let hand_in = if results.len() == 1 { quoted(&first.origin) } else { "HAND_IN".into() };
            format!("grade --assignment {assignment} --out {out} {hand_in}")
        }
    };
    let full = if grade.split(' ').any(|word| word == "--full") { "" } else { " --full" };
    let again = if current.is_some_and(|current| current.enrolment.is_some()) {
        grade.clone()
    } else {
        format!("{grade}{full}")
    };
    // `grade collect` tells a round of resubmissions by its folder of results too.
    let is_a_resubmission = course.is_some_and(|course| course.is_a_resubmission());
    let assignment = if is_a_resubmission { format!("{assignment} --out {out}") } else { assignment };
    let mark = format!("grade mark --out {out} --student {student}");
    let rival = first.better_versions().find(|rival| rival.doubt == open).filter(|_| results.len() == 1);
    let choose = |unknown: &str| {
        let commit = rival.map_or_else(|| unknown.to_owned(), |rival| format!("{:.10}", rival.commit));
        format!("grade collect --assignment {assignment} --student {student} --ref {commit} && {again}")
    };
    let stand = format!("let the points stand with `grade release --out {out} --student {student} --anyway`");
    match open {
        Open::Damaged => {
            let damaged: Vec<&Trouble> = results.iter().flat_map(|graded| &graded.scoring.damaged).collect();
            let remedy = damaged.iter().find_map(|trouble| trouble.remedy.as_deref()).unwrap_or("mend it");
            format!("{remedy} ({})", list(&Vec::from_iter(damaged.iter().map(|trouble| trouble.what.as_str()))))
        }
        Open::NotInClass => format!("if they belong to it, add them to it and run `{again}`"),
        Open::Repeated => format!("remove or rename all but one, and run `{again}`"),
        Open::UnknownCourse => {
            let mistake = current.and_then(Current::mistake).map(ToString::to_string).unwrap_or_default();
            format!("mend them, or name their folder with --course ({})", mistake.lines().next().unwrap_or_default())
        }
        Open::Outdated | Open::Provisional => format!("run `{again}`"),
        Open::NotFetched | Open::Unchecked => format!("mend what the report names, and run `{again}`"),
        Open::NeedsGpu => format!("grade on a GPU, or decide once for the course with `{again} --without-gpu`"),
        Open::NotDue => format!("after it, run `{again}`"),
        Open::NotResubmitted => "the earlier result stands".into(),
        Open::Excused => "excuse them in the LMS too".into(),
        Open::OtherRound => format!("send that one's grade; `grade term --student {student}` shows both"),
        Open::UnknownSlipDays => {
            let earlier = results.iter().filter_map(|graded| Some(course?.unsettled_before(&graded.student))).flatten();
            let earlier = list(&Vec::from_iter(BTreeSet::from_iter(earlier)));
            format!("first grade and settle {earlier} under grades/, or excuse it, and then run `{again}`")
        }
        Open::LateDays | Open::Replaceable | Open::SlipDays => {
            format!(
                "after them, run `{again}`, or end them now with `grade release --out {out} --student {student} --anyway`"
            )
        }
        Open::OtherTeam => format!(
            "if today's team handed it in, run `grade collect --assignment {assignment} --regroup && {again}`; \
             if not, `grade collect --assignment {} --keep-teams`",
            // Every round has the teams of the first one's records.
            quoted(&first.assignment)
        ),
        Open::OwnRepository => format!(
            "if they work alone, take the team away and run `grade collect --assignment {assignment} --regroup && {again}`; \
             if not, give each of them the team's repository in the roster's column `repo`, and run `{again}`"
        ),
        Open::SharedChange => format!("keep the commit that the report names with `{}`, or {stand}", choose("COMMIT")),
        Open::BetterVersion => {
            format!("grade the commit that the report names with `{}`, or {stand}", choose("COMMIT"))
        }
        Open::FormerResult => format!(
            "if it is the same student, put the new files in that place and grade the class from there; if not, {stand}"
        ),
        Open::NoPlace => format!(
            "fill it in and run `{again}`, or give no points with `grade release --out {out} --student {student} --anyway`"
        ),
        Open::StrandedMark => {
            let criterion = first.scoring.stranded_marks.first().map_or_else(String::new, |id| quoted(id));
            format!("remove it with `{mark} --criterion {criterion} --clear`, and give it again under the new id")
        }
        Open::NoDeadline => format!("set one in course.toml, or accept the newest work with `{again} --lateness 0`"),
        Open::UnprovenTime => {
            format!(
                "believe the dates with `{again} --lateness least`, or go by the time first seen with `--lateness most`"
            )
        }
        Open::UnknownTime => {
            format!(
                "charge what is certain with `{again} --lateness least`, or name the days with `--student {student} --lateness DAYS`"
            )
        }
        Open::UnknownRequests => match course.and_then(|course| course.missing_token()) {
            Some(variable) => format!("set {variable}, and run `{again}`"),
            None => format!(
                "choose with `grade collect --assignment {assignment} --student {student} --ref BRANCH && {again}`"
            ),
        },
        Open::NoRequest | Open::EarlierWork => format!("accept it with `{}`, or {stand}", choose("BRANCH")),
        Open::LaterVersion => {
            format!(
                "under [late], set `max_days = 0` or a penalty, or else `replaces_on_time = true`, and run `{again}`"
            )
        }
        Open::LateAttempt => {
            format!(
                "count it as late with `{again} --lateness least`, or grade the earlier files with --student {student}; \
                 those that were graded before are a source-*.zip in the student's folder of results"
            )
        }
        Open::EarlyExtension => format!("correct its `until` in course.toml or remove it, and run `{again}`"),
        Open::StrayExtension => format!(
            "give the extension `student = \"{student}\"` and run `{again}`, \
             or if it is not theirs `grade release --out {out} --student {student} --anyway`"
        ),
        Open::OtherBranch => format!("choose with `{}`, or {stand}", choose("BRANCH")),
        Open::TooLarge => format!("mark it by hand, or raise the [limits] in course.toml and run `{again}`"),
        Open::Patch => format!("run `{again}`; if that does not help, give the patch again or `{mark} --remove-patch`"),
        Open::Undecided | Open::Pending => format!("mark them with `grade serve --out {out}`"),
        Open::StaleMark | Open::Disputed => {
            format!("confirm or change the marks with `grade serve --out {out}`, or give them again with `grade mark`")
        }
        Open::WriteUp => format!("decide with `{mark} --write-up apply`, or `waive`"),
        Open::ChangeHeld => {
            format!("accept it with `grade release --out {out} --reason TEXT`, or turn it down with `--keep`")
        }
    }
}
