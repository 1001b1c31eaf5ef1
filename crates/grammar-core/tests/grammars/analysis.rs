//! Useless symbols, total probability and binarisation sizes.

use grammar_core::binarised::{Binarisation, Binarised};
use grammar_core::{NormalFormError, nltk};

use crate::{lines, read};

#[test]
fn useless_symbols_are_sorted_by_their_fault() {
    let grammar = read("S -> 'a' | Missing | Loop\nLoop -> Loop 'x'\nIsland -> 'i'");
    let useless = grammar.useless_symbols();
    let names = [useless.undefined, useless.unreachable, useless.unproductive]
        .map(|ids| grammar.list(&ids));
    assert_eq!(names, ["Missing", "Island", "Loop"]);
    assert!(grammar.warnings()[0].ends_with("Missing"));
}

#[test]
fn finite_trees_sum_to_the_least_root() {
    for (branch, mass) in [(0.4, 1.0), (0.5, 1.0), (0.6, 2.0 / 3.0), (0.9, 1.0 / 9.0)] {
        let grammar = read(&format!("S -> S S [{branch}] | 'a' [{}]", 1.0 - branch));
        assert!(
            (grammar.finite_mass().unwrap() - mass).abs() < 1e-9,
            "{branch}"
        );
    }
    assert_eq!(
        read("S -> S S [0.504] | 'a' [0.504]").finite_mass(),
        Some(f64::INFINITY)
    );
}

#[test]
fn a_deficient_grammar_converts_without_rescaling() {
    let convert = |text| read(text).chomsky_normal_form(Binarisation::Greedy);
    let growing = "S -> S S [0.6] | 'a' [0.4]";
    assert_eq!(lines(&convert(growing).unwrap()), lines(&read(growing)));
    let leaking = nltk::write(&convert("S -> A [0.75] | 'a' [0.25]").unwrap());
    assert_eq!(
        leaking,
        "%start S\nS -> 'a' [0.25]\nS -> DEAD_END DEAD_END [0.75]\nDEAD_END -> DEAD_END DEAD_END [1.0]\n"
    );
    assert_eq!(convert("S -> S 'a'"), Err(NormalFormError::EmptyLanguage));
}

#[test]
fn each_binarisation_shares_what_it_should() {
    let grammar = read("S -> A X Y B | C X Y D | A X Y D");
    let ways = [
        Binarisation::Left,
        Binarisation::Right,
        Binarisation::Greedy,
    ];
    assert_eq!(
        ways.map(|how| Binarised::new(&grammar, how).binary_rules()),
        [7, 7, 6]
    );
    assert_eq!(grammar.rule_kinds().naively_binarised, 9);
}
