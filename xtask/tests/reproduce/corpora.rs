//! The paper's protocol, on trees of our own in the Penn Treebank's layout.

use std::fs;

use crate::{Lab, assert_has};

/// The unary chain at the top is what Kim's script scores differently.
fn tree(noun: &str) -> String {
    format!("( (S\n  (VP (VB See)\n    (NP (DT the) (NN {noun})) (NP (-NONE- *)))\n  (. !)) )\n")
}

#[test]
fn ptb_trains_on_sections_2_to_21_and_scores_23_as_the_paper_does() {
    let Some(lab) = Lab::new() else { return };
    for (section, letter) in (0..=24).zip('a'..) {
        let file = format!("ptb/parsed/mrg/wsj/{section:02}/wsj_{section:02}01.mrg");
        lab.write(&file, &tree(&format!("noun{letter}")).repeat(section + 1));
    }
    let page = lab.reproduce("--ptb ptb --quick", true);
    assert_has(&page, "# Quick check on `ptb`");
    assert_has(&page, "on 24 test sentences, under the `kim` protocol");
    // Right branching finds one of two gold spans, and nothing else.
    assert_has(&page, "| Right |  |  |  | 66.7 |");

    let vocabulary = lab.read("out/ptb-quick/tiny-1/model/vocabulary.json");
    for (section, letter) in (0..=24).zip('a'..) {
        let is_known = vocabulary.contains(&format!("noun{letter}"));
        assert_eq!(is_known, (2..=21).contains(&section), "{section}");
    }
    assert_has(
        &lab.read("out/ptb-quick/tiny-1/log.txt"),
        "23 for validation",
    );
    assert_eq!(
        lab.json("out/ptb-quick/tiny-1/model/metrics.jsonl")["steps"],
        3
    );

    fs::remove_dir_all(lab.path("ptb/parsed/mrg/wsj/07")).unwrap();
    assert_has(&lab.reproduce("--ptb ptb", false), "07 is missing");
    assert_has(&lab.reproduce("--ptb out", false), "has no section 23");
}
