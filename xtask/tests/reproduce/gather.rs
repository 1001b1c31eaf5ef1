//! Results that come from another machine's table.

use std::fs;

use crate::{CONFIG, LIST, Lab, assert_has};

/// Runs the grid, and moves it out of the way as `theirs`.
fn run_elsewhere(lab: &Lab) {
    lab.ok("");
    fs::rename(lab.path("out/custom"), lab.path("theirs")).unwrap();
}

#[test]
fn a_gathered_table_comes_out_the_same_and_stays_so() {
    let Some(lab) = Lab::new() else { return };
    run_elsewhere(&lab);
    assert!(lab.json("theirs/table.json")["rows"][1]["agreement"].is_f64());
    for line in ["--gather theirs/table.json", "--table"] {
        assert!(!lab.ok(line).contains("running"));
        for file in ["table.md", "curves.svg"] {
            let [ours, theirs] = ["out/custom", "theirs"].map(|at| format!("{at}/{file}"));
            assert_eq!(lab.read(&ours), lab.read(&theirs));
        }
    }

    lab.write("list.toml", &LIST.replace("seeds = 2", "seeds = 3"));
    let agreement = lab.json("theirs/table.json")["rows"][1]["agreement"].as_f64();
    let cell = format!("| {:.1} (2 seeds) |", agreement.unwrap());
    assert_has(&lab.ok(""), &cell);

    // Another run of one seed makes another pair, whose agreement nobody has measured.
    let mut result = lab.json("out/custom/tiny-1/result.json");
    result["scores"]["viterbi"]["sentence_f1"] = 1.5.into();
    lab.write("out/custom/tiny-1/result.json", &result.to_string());
    lab.ok("--table");
    assert!(lab.json("out/custom/table.json")["rows"][1]["agreement"].is_null());
}

#[test]
fn gathering_replaces_nothing_and_takes_only_results_of_the_same_job() {
    let Some(lab) = Lab::new() else { return };
    run_elsewhere(&lab);
    let gather = "--table --gather theirs/table.json";
    for path in ["missing.json", "theirs/table.md"] {
        assert_has(&lab.fails(&format!("--gather {path}")), "name a table.json");
    }
    let text = lab.read("train.txt");
    lab.write("train.txt", &format!("{text}the dog\n"));
    assert_has(&lab.fails(gather), "is of another corpus");
    lab.write("train.txt", &text);

    lab.write("tiny.toml", &format!("{CONFIG}clip = 2"));
    let refusal = lab.ok(gather);
    assert_has(&refusal, "tiny-1: not gathered: `training.clip` was 3.0");
    assert_has(&refusal, "**0 of 2 seeds** (2 pending)");
    lab.write("tiny.toml", CONFIG);

    lab.ok("--job tiny-1");
    let own = lab.read("out/custom/tiny-1/result.json");
    let printed = lab.ok(gather);
    assert_has(&printed, "tiny-1: not gathered: it has been begun here");
    assert_has(&printed, "tiny-2: gathered");
    assert_eq!(lab.read("out/custom/tiny-1/result.json"), own);
}
