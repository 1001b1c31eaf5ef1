//! The commands that take grammar files.

use std::fs;

use insta::assert_snapshot;

use crate::Folder;
use crate::grammar_cases::json_lines;

const SUMS: &str = "E -> E '+' E [0.25] | 'x' [0.5] | '(' E ')' [0.25]";

fn folder() -> Folder {
    Folder::with(&[("g.pcfg", SUMS), ("corpus.txt", "x\nx + x\n\nx\ny\n")])
}

#[test]
fn marginals_share_out_the_trees_of_an_ambiguous_sentence() {
    // `a a a` has two trees, in the ratio 1 to 3. The unary chain over `a a` counts once.
    let grammar = "S -> P 'a' [0.25] | 'a' Q [0.75]\nP -> Q [1.0]\nQ -> 'a' 'a' [1.0]";
    let folder = Folder::with(&[("g.pcfg", grammar)]);
    assert_eq!(
        folder.ok("parse g.pcfg --marginals", "a a a\nb\n"),
        "(S a (Q a a))\t0:2=0.250000 0:3=1.000000 1:3=0.750000\n(())\t\n"
    );
}

#[test]
fn parse_answers_every_line_and_says_why_not() {
    let output = folder().run("parse g.pcfg", "( x )\ny\n\nx x");
    assert!(output.status.success());
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "(E \\( (E x) \\))\n(())\n(())\n(())\n"
    );
    let reasons = String::from_utf8_lossy(&output.stderr);
    assert!(
        reasons.contains("line 2: no parse: \"y\"")
            && reasons.contains("line 4: no parse: token 2")
    );
}

#[test]
fn k_best_trees_share_their_line() {
    let lines = json_lines(&folder().ok("parse g.pcfg --kbest 5 --format jsonl", "x + x + x\ny"));
    assert_eq!(lines[0]["kbest"].as_array().unwrap().len(), 2);
    assert_eq!(lines[0]["kbest"][0]["tree"], lines[0]["tree"]);
    assert!(lines[1]["tree"].is_null() && lines[1]["logprob"].is_null());
}

#[test]
fn score_gives_sums_and_counts() {
    let folder = folder();
    assert_eq!(
        folder.ok("score g.pcfg --count", "x + x + x\ny"),
        "-4.158883\t2\n-inf\t0\n"
    );
    assert_eq!(folder.ok("score g.pcfg", "x\ny"), "-0.693147\n-inf\n");
    fs::write(folder.path("cycle.cfg"), "S -> S | 'a'").unwrap();
    assert_eq!(
        folder.json("score cycle.cfg --count --format jsonl", "a")["parses"],
        "infinite"
    );
}

#[test]
fn every_format_and_the_normal_form_score_alike() {
    let folder = folder();
    let text = "x\n( x + x ) + x\n";
    for (options, out) in [
        ("", "g.bin"),
        ("--cnf", "a.pcfg"),
        ("--cnf --binarise left", "b.cfg"),
        ("--cnf --binarise right", "c.bin"),
    ] {
        folder.ok(&format!("convert g.pcfg {options} -o {out}"), "");
        assert_eq!(
            folder.ok(&format!("score {out}"), text),
            folder.ok("score g.pcfg", text)
        );
    }
    assert_eq!(
        folder.ok("convert g.bin", ""),
        folder.ok("convert g.pcfg", "")
    );
}

#[test]
fn counts_as_weights_are_refused_until_normalised() {
    let folder = Folder::with(&[("g.pcfg", "S -> 'a' [3] | 'b' [1]")]);
    assert!(
        folder
            .error("score g.pcfg", "a")
            .contains("g.pcfg: line 1, column 6: the weights of S sum to 4")
    );
    assert_eq!(folder.ok("score g.pcfg --normalise", "b"), "-1.386294\n");
}

#[test]
fn a_seed_fixes_the_sentences_with_or_without_trees() {
    let folder = folder();
    let sentences = folder.ok("sample g.pcfg -n 50 --seed 7 --threads 1", "");
    let trees = folder.ok("sample g.pcfg -n 50 --seed 7 --trees --threads 3", "");
    let leaves = |line: &str| {
        line.parse::<grammar_core::Tree>()
            .unwrap()
            .tokens()
            .collect::<Vec<_>>()
            .join(" ")
            + "\n"
    };
    assert_eq!(trees.lines().map(leaves).collect::<String>(), sentences);
    assert_ne!(folder.ok("sample g.pcfg -n 50 --seed 8", ""), sentences);
}

#[test]
fn em_reaches_the_relative_frequencies_and_overwrites_nothing() {
    let folder = folder();
    folder.ok("induce corpus.txt --init g.pcfg --out run --epochs 2", "");
    assert_eq!(folder.ok("score run", "x"), format!("{:.6}\n", 0.8f64.ln()));
    let metrics = json_lines(&fs::read_to_string(folder.path("run/metrics.jsonl")).unwrap());
    assert!(metrics.len() == 2 && metrics[1]["epoch"] == 2 && metrics[1]["sentences"] == 3);
    assert!(
        folder
            .error("induce corpus.txt --init g.pcfg --out run", "")
            .contains("already holds")
    );
    let again = "induce corpus.txt --init run --out run --epochs 1 --overwrite";
    folder.ok(again, "");
    assert_eq!(
        fs::read_to_string(folder.path("run/metrics.jsonl"))
            .unwrap()
            .lines()
            .count(),
        1
    );
    fs::write(folder.path("run/model.json"), "{}").unwrap();
    let over_a_model = again.replace("--init run", "--init g.pcfg");
    assert!(
        folder
            .error(&over_a_model, "")
            .contains("holds a trained model")
    );
}

#[test]
fn stats_shows_size_faults_lengths_and_firings() {
    let grammar = "S -> S S [0.6] | 'a' [0.3] | 'a' B 'a' C [0.1]\nC -> C [1]\nD -> [1]";
    let folder = Folder::with(&[("g.pcfg", grammar), ("text.txt", "a\na a\na a\na a a a\n")]);
    assert_snapshot!(folder.ok("stats g.pcfg text.txt", ""));
}

#[test]
fn stats_counts_the_words_that_parse_reads() {
    let folder = Folder::with(&[
        ("g.pcfg", "#%pcfg unknown standard\nS -> 'dogs' 'bark' [1]"),
        ("marks.txt", "Dogs , bark .\n"),
        ("bare.txt", "dogs bark\n"),
    ]);
    assert_eq!(
        folder.json("stats g.pcfg marks.txt --json", ""),
        folder.json("stats g.pcfg bare.txt --json", "")
    );
}

#[test]
fn an_over_long_line_counts_in_the_total() {
    let folder = Folder::with(&[("g.pcfg", "S -> 'a' [1]")]);
    let output = folder.run("score g.pcfg", &format!("a\n{}\n", "a".repeat(2 << 20)));
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(log.contains("1 of 2 sentences"), "{log}");
}
