//! The simple and rank-space models, from `induce` to `eval`.

use std::fs;

use grammar_core::Tree;

use crate::models::{json_lines, workshop};
use crate::training::weights;

const KINDS: [&str; 2] = ["simple", "rank"];

#[test]
fn they_learn_parse_and_score() {
    let folder = workshop(1500, "epochs = 4\nlearning_rate = 0.01");
    let text = folder.ok("sample g.pcfg -n 100 --seed 2", "");
    fs::write(folder.path("valid.txt"), &text).unwrap();
    for kind in KINDS {
        let induce = "induce train.txt --valid valid.txt --config tiny.toml";
        folder.ok(&format!("{induce} --model {kind} --out {kind}"), "");
        let metrics = fs::read_to_string(folder.path(kind).join("metrics.jsonl")).unwrap();
        let metrics = json_lines(&metrics);
        let perplexities = metrics
            .iter()
            .map(|line| line["valid_perplexity"].as_f64().unwrap());
        let best = perplexities.fold(f64::MAX, f64::min);
        // Word frequencies alone give about 52.
        assert!(best < 36.0, "{kind}: {best}");

        let scores = json_lines(&folder.ok(&format!("score {kind} --format jsonl"), &text));
        let parses = json_lines(&folder.ok(&format!("parse {kind} --format jsonl"), &text));
        let (mut total, mut words, mut trees) = (0.0, 0, String::new());
        for ((score, parse), line) in scores.iter().zip(&parses).zip(text.lines()) {
            assert_eq!(score["logprob"], parse["logprob"]);
            total += score["logprob"].as_f64().unwrap();
            words += line.split(' ').count() + 1;
            let tree: Tree = parse["tree"].as_str().unwrap().parse().unwrap();
            assert!(tree.tokens().eq(line.split(' ')));
            trees += &format!("{tree}\n");
        }
        assert!(((-total / words as f64).exp() / best - 1.0).abs() < 1e-4);
        assert_eq!(
            folder.json("eval gold.mrg - --json", &trees),
            folder.json(&format!("eval gold.mrg {kind} --json"), "")
        );
    }
    let log = |command| {
        folder.json(command, "the dog saw a cat")["logprob"]
            .as_f64()
            .unwrap()
    };
    assert!(
        log("parse simple --decode viterbi --format jsonl") < log("score simple --format jsonl")
    );
    let error = folder.error("parse rank --decode viterbi", "a dog");
    assert!(error.contains("use --decode mbr"), "{error}");
}

#[test]
fn threads_and_stops_do_not_change_the_weights() {
    let folder = workshop(200, "epochs = 2");
    // Large enough for the products to be shared out.
    let sizes = "[model]\nnonterminals = 200\npreterminals = 530\nrank = 200\nwidth = 24\n";
    fs::write(folder.path("wide.toml"), sizes).unwrap();
    for kind in KINDS {
        let induce = format!("induce train.txt --config wide.toml --model {kind} --overwrite");
        folder.ok(&format!("{induce} --out a --threads 1 --max-steps 9"), "");
        folder.ok(&format!("{induce} --out b --threads 3 --max-steps 4"), "");
        folder.ok(
            "induce train.txt --out b --resume --threads 2 --max-steps 9",
            "",
        );
        assert!(weights(&folder, "a") == weights(&folder, "b"), "{kind}");
    }
}

#[test]
fn a_sentence_too_long_for_a_large_chart_has_no_result() {
    let folder = workshop(20, "");
    let sizes =
        "[model]\nkind = 'rank'\nnonterminals = 4\npreterminals = 4\nrank = 1024\nwidth = 8";
    fs::write(folder.path("large.toml"), sizes).unwrap();
    let text = format!("the dog slept\n{}\n", "dog ".repeat(800));
    fs::write(folder.path("valid.txt"), &text).unwrap();
    folder.ok(
        "induce train.txt --valid valid.txt --config large.toml --max-steps 1 --out m",
        "",
    );
    let output = folder.run("parse m --format jsonl", &text);
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        message.contains("line 2: 800 words, and a model of this size reads 723"),
        "{message}"
    );
    let records = json_lines(&String::from_utf8_lossy(&output.stdout));
    assert!(records[0]["tree"].is_string() && records[1]["tree"].is_null());
}
