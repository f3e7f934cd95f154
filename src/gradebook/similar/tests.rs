use super::*;
use crate::assignment::Catalog;
use crate::gradebook::report::Templates;
use crate::gradebook::report::code::{self, Kind};
use crate::gradebook::results::examples::snapshot;
use crate::judge::RULES;

fn work(id: &str, code: &str) -> Work {
    Work { id: id.into(), current: true, team: None, source: snapshot(&[("a.cu", code)]) }
}

fn sample(name: &str) -> String {
    let samples = Catalog::built_in(RULES).assignment("04").unwrap().samples;
    code::files(&samples[name]).map(|(_, text)| text).collect()
}

/// Other names, comments, layout and order of functions.
fn disguised(text: &str) -> String {
    let rename = |(kind, token): (Kind, &str)| match kind {
        Kind::Name
            if !["cuda", "__", "atomic", "thread", "block", "grid", "warp"].iter().any(|s| token.starts_with(s)) =>
        {
            format!("my_{}", token.chars().rev().collect::<String>())
        }
        Kind::Comment => "/* my own work */".into(),
        Kind::Sign if token == "=" => " /* sets */ =".into(),
        _ => token.to_owned(),
    };
    let renamed: String = code::tokens(text).map(rename).collect();
    renamed.split_inclusive("\n}\n").collect::<Vec<_>>().into_iter().rev().collect()
}

fn ranked(works: &[Work], given: &[Snapshot]) -> Vec<(String, f64)> {
    let name = |pair: &Pair| format!("{}+{}", pair.works[0].id, pair.works[1].id);
    Comparison::new(works, given).pairs(usize::MAX, |_| true).iter().map(|pair| (name(pair), pair.score)).collect()
}

#[test]
fn a_disguised_copy_stands_far_above_independent_solutions() {
    let mut works =
        ["look-back", "hillis-steele", "ballot-classes", "cooperative-tiles"].map(|id| work(id, &sample(id))).to_vec();
    works.push(work("copy", &disguised(&sample("hillis-steele"))));
    let ranked = ranked(&works, &[]);
    assert_eq!(ranked[0], ("hillis-steele+copy".into(), 1.0));
    assert!(ranked[1].1 < 0.35, "{ranked:?}");
}

#[test]
fn an_exact_copy_ranks_above_one_with_a_small_change() {
    let code = sample("hillis-steele");
    let works = [work("a", &code), work("b", &code.replacen("__syncthreads();", "", 1)), work("c", &disguised(&code))];
    assert_eq!(ranked(&works, &[]), [("a+c".into(), 1.0), ("a+b".into(), 0.999), ("b+c".into(), 0.999)]);
}

#[test]
fn braces_and_the_order_of_statements_do_not_matter() {
    let plain = "for (int i = 0; i < n; i++) if (a[i] > b[i] * 2) c[i] = a[i] - b[i]; x = y * z + 1; p = q[r] / 2;";
    let other =
        "p = q[r] / 2; for (int i = 0; i < n; i++) { if (a[i] > b[i] * 2) { c[i] = a[i] - b[i]; } } x = y * z + 1;";
    assert_eq!(ranked(&[work("a", plain), work("b", other)], &[]), [("a+b".into(), 1.0)]);
}

#[test]
fn given_code_teams_and_pairs_of_outsiders_are_left_out() {
    let code = sample("look-back");
    let both = |change: fn(Work) -> Work| [change(work("a", &code)), change(work("b", &code))];
    assert_eq!(ranked(&both(|work| work), &[snapshot(&[("starter.cu", &code)])]), []);
    assert_eq!(ranked(&both(|work| Work { team: Some("t".into()), ..work }), &[]), []);
    assert_eq!(ranked(&both(|work| Work { current: false, ..work }), &[]), []);
    assert_eq!(ranked(&both(|work| Work { current: work.id == "a", ..work }), &[]).len(), 1);
}

#[test]
fn the_page_links_each_shared_line_to_its_counterpart() {
    let shared = "c[i] = a[i] - b[i] * d[i + 1] + e[i] / f[i];\n";
    let works = [work("<a>", &format!("// <script>\n{shared}")), work("b", &format!("\n\n{shared}"))];
    let comparison = Comparison::new(&works, &[]);
    let page =
        side_by_side(&Templates::load(None).unwrap(), &comparison, &comparison.pairs(usize::MAX, |_| true)).unwrap();
    assert!(
        page.contains(r##"id="p0-0-0-2" href="#p0-1-0-3""##) && page.contains(r##"id="p0-1-0-3" href="#p0-0-0-2""##)
    );
    assert!(!page.contains("<script>") && !page.contains("<a>"));
}
