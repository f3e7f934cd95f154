//! Finds the mistakes in a rubric before any hand-in is graded by it.

use super::contract::{Contract, Part};
use super::contract_check::{ensure, lookup};
use super::document::Mistake;
use super::rubric::{Criterion, Rubric};
use super::rule::{Context, check_is_no_project, check_names};
use crate::model::evidence::FIGURES;

pub fn check(rubric: &Rubric, contract: &Contract) -> Result<(), Mistake> {
    ensure(!rubric.criteria.is_empty(), &[], "the rubric has no criterion", "add a [[criterion]]")?;
    for (index, criterion) in rubric.criteria.iter().enumerate() {
        let path = ["criterion", &index.to_string()];
        let unique = rubric.criteria[..index].iter().all(|earlier| earlier.id != criterion.id);
        ensure(unique, &["id"], format!("two criteria have the id `{}`", criterion.id), "rename one")
            .and_then(|()| check_criterion(criterion, contract))
            .and_then(|()| check_hiding(criterion, rubric))
            .map_err(|mistake| mistake.under(&path))?;
    }
    Ok(())
}

/// Each criterion reports on all of its part's cases.
fn check_hiding(criterion: &Criterion, rubric: &Rubric) -> Result<(), Mistake> {
    for other in rubric.criteria.iter().filter(|other| other.part == criterion.part) {
        if let Some(case) = criterion.hidden.iter().find(|case| !other.hidden.contains(case)) {
            let what = format!("criterion `{}` has the same part, and would show the case `{case}`", other.id);
            return Err(Mistake::new(&["hidden"], what, "hide it there too"));
        }
    }
    Ok(())
}

fn check_criterion(criterion: &Criterion, contract: &Contract) -> Result<(), Mistake> {
    let plain = !criterion.id.is_empty() && criterion.id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    ensure(plain, &["id"], format!("`{}` is no id", criterion.id), "use letters, digits, `_` and `-`")?;
    let points = criterion.points;
    ensure(
        points.is_finite() && points >= 0.0,
        &["points"],
        format!("{points} is no number of points"),
        "use 0 or more",
    )?;
    for part in &criterion.times {
        let timed = lookup(&["times"], "part", part, &contract.parts)?.program.is_none();
        ensure(timed, &["times"], "a whole program cannot be timed", "name a function or kernel part")?;
    }
    if !criterion.times.is_empty() || !criterion.show.is_empty() {
        check_is_no_project(contract)?;
    }
    match (&criterion.part, criterion.manual) {
        (Some(part), false) => check_rules(criterion, contract, lookup(&["part"], "part", part, &contract.parts)?),
        (None, true) => {
            let lists = criterion.rules.len() + criterion.partial.len() + criterion.hidden.len() + criterion.show.len();
            ensure(
                lists == 0 && !criterion.per_case,
                &["manual"],
                "a manual criterion has no automatic rules",
                "remove the rules, or name a `part` instead",
            )
        }
        _ => Err(Mistake::new(
            &[],
            "a criterion is either automatic or manual",
            "give either `part = \"...\"` or `manual = true`",
        )),
    }
}

fn check_rules(criterion: &Criterion, contract: &Contract, part: &Part) -> Result<(), Mistake> {
    let context = Context { contract, part, points: criterion.points };
    criterion.rules.iter().try_for_each(|(_, setting)| setting.check(&context))?;
    for (reason, &kept) in &criterion.partial {
        let what = format!("{kept} points cannot be kept for `{reason}`");
        ensure((0.0..criterion.points).contains(&kept), &["partial"], what, "keep fewer than the criterion's points")?;
    }
    for (key, names) in [("hidden", &criterion.hidden), ("sweep", &criterion.sweep)] {
        if let Some(name) = names.iter().find(|name| !part.cases.iter().any(|case| case.name == **name)) {
            return Err(Mistake::unknown(&[key], "case", name, part.cases.iter().map(|case| case.name.as_str())));
        }
    }
    let known = context.names(|_| true, FIGURES);
    criterion.show.iter().try_for_each(|column| check_names("show", &column.figure, &known))
}
