use std::fs;

use treebank::Treebank;
use treebank::evalb::{self, Counts, Outcome, Parameters};

use crate::{shared, trees};

#[test]
fn every_figure_matches_evalbs_own_output() {
    let Some(folder) = shared("cases/evalb") else {
        return;
    };
    let read = |name: &str| fs::read_to_string(folder.join(name)).unwrap();
    assert_eq!(read("COLLINS.prm").parse(), Ok(Parameters::default()));
    for (case, parameters) in [("sample", "sample.prm"), ("wsj", "COLLINS.prm")] {
        let gold = trees(&read(&format!("{case}.gld")));
        let test = folder.join(format!("{case}.tst"));
        let test = Treebank::read_for(&test, &gold, &Default::default()).unwrap();
        let report = evalb::score(&gold, &test, &read(parameters).parse().unwrap()).unwrap();
        let fields = |text: &str| -> Vec<String> {
            let lines = text
                .lines()
                .map(|line| line.split_whitespace().collect::<Vec<_>>());
            lines.map(|fields| fields.join(" ")).collect()
        };
        let expected = fields(&read(&format!("{case}.expected")));
        assert_eq!(fields(&format!("{}{report}", report.table())), expected);
    }
}

#[test]
fn brackets_are_a_multiset_and_wrappers_do_not_count() {
    let gold = trees("( (S (NP-1 (NP (D a) (N b))) (ADVP (R c)) (. .)))");
    let test = trees("(ROOT (S (NP (D a)) (NP (V b) (PRT (R c)) (. .))))");
    let report = evalb::score(&gold, &test, &Parameters::default()).unwrap();
    let counts = Counts {
        matched: 2,
        gold: 4,
        test: 4,
        crossing: 1,
        words: 3,
        right_tags: 2,
    };
    assert_eq!(report.rows[0].outcome, Outcome::Scored(counts));
}

#[test]
fn failures_are_counted_and_depth_is_no_trouble() {
    let deep = format!("{}(T w){}", "(A ".repeat(50_000), ")".repeat(50_000));
    let gold = trees(&format!("{deep}\n(S (T a))\n(S (T a))"));
    let test = trees(&format!("{deep}\n(())\n(S (T b))"));
    let all = evalb::score(&gold, &test, &Parameters::default())
        .unwrap()
        .all;
    assert_eq!(
        (all.valid, all.skipped, all.errors, all.f1),
        (1, 1, 1, 100.0)
    );
}

#[test]
fn long_chains_that_differ_are_no_trouble_either() {
    let chain = |name| {
        let opened: String = (0..50_000)
            .map(|level| format!("({name}{level} "))
            .collect();
        trees(&format!("{opened}(T w){}", ")".repeat(50_000)))
    };
    let report = evalb::score(&chain("A"), &chain("B"), &Parameters::default()).unwrap();
    assert_eq!(
        (report.all.counts.gold, report.all.counts.matched),
        (50_000, 0)
    );
}

#[test]
fn a_mistyped_parameter_is_an_error() {
    let error = "# settings\nLABELED 1\nDELETE_LABLE TOP"
        .parse::<Parameters>()
        .unwrap_err();
    assert_eq!(error.line, 3);
}
