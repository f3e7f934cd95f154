//! The limits of assignment 03 keep the promise of `docs/monte-carlo.md`.

use grade::internals::assignment::Catalog;
use grade::internals::assignment::contract::Size;
use grade::internals::assignment::formula::{Formula, Scope};
use grade::internals::judge::RULES;

/// What the limits set aside for rounding in floats.
const ARITHMETIC: f64 = 1e-4;

#[test]
fn a_right_solution_fails_less_than_once_in_a_million_gradings() {
    let assignment = Catalog::built_in(RULES).assignment("03").unwrap();
    let tolerance = assignment.contract.outputs["pi"].absolute.as_ref().unwrap();
    let rubric: toml::Table = assignment.rubric_text.parse().unwrap();
    let rules = rubric["criterion"].as_array().unwrap().iter().filter_map(|criterion| criterion.get("over_seeds"));
    let limits: Vec<Formula> = rules.map(|rule| rule["max_rms_error"].clone().try_into().unwrap()).collect();
    let mut chance = 0.0;
    for case in &assignment.contract.parts["estimate"].cases {
        let mut scope: Scope =
            case.with.iter().map(|(name, setting)| (name.clone(), setting.0[0].value(&Scope::new()))).collect();
        let (repeat, threads) = (f64::from(case.repeat), scope["grid_size"] * scope["block_size"]);
        scope.insert("repeat".to_owned(), repeat);
        assert!(scope["n"] >= 4.0 * threads, "`{}` breaks the header's promise", case.name);
        let in_variances = |limit: f64| (limit - ARITHMETIC).powi(2) * (scope["n"] - threads) / 9.0;

        let per_call = 2.0 * (-in_variances(tolerance.value(&scope)) / 2.0).exp();
        let x = in_variances(limits.iter().map(|limit| limit.value(&scope)).reduce(f64::min).unwrap());
        assert!(x > 1.0, "the bound holds only above the mean");
        let over_seeds = if case.repeat >= 8 { (-repeat / 2.0 * (x - 1.0 - x.ln())).exp() } else { 0.0 };
        // Beside a GPU the small cases run on the simulator too.
        let trials = if case.size == Size::Small { 2.0 } else { 1.0 };
        chance += trials * (repeat * per_call + over_seeds);
    }
    assert!(chance < 1e-6, "{chance}");
}
