//! Votes, span marginals, and training with bonuses.

use std::fs;

use grammar_core::Tree;
use serde_json::Value;

use crate::Folder;
use crate::models::workshop;

const INDUCE: &str = "induce train.txt --config tiny.toml";

fn f1(folder: &Folder, gold: &str, model: &str) -> f64 {
    let report = folder.json(&format!("eval {gold} {model} --json --decode mbr"), "");
    report["sentence_f1"].as_f64().unwrap()
}

#[test]
fn a_vote_takes_the_best_tree_under_the_mean_of_its_members_marginals() {
    let folder = workshop(200, "epochs = 1");
    let models = ["neural", "compound", "scalar"];
    for model in models {
        folder.ok(&format!("{INDUCE} --model {model} --out {model}"), "");
    }
    let parse = |models: &str| {
        let line = format!("parse {models} --marginals --format jsonl");
        let record = folder.json(&line, "Oh , the dog saw cats .");
        let spans: Vec<(usize, usize, f64)> =
            serde_json::from_value(record["marginals"].clone()).unwrap();
        (
            record["tree"].as_str().unwrap().parse::<Tree>().unwrap(),
            spans,
        )
    };
    let (each, (tree, vote)) = (models.map(|model| parse(model).1), parse(&models.join(" ")));
    for (at, (start, end, chance)) in vote.iter().enumerate() {
        assert!(
            *start != 1 && *end != 2 && *end != 7,
            "a span has words at both ends"
        );
        let mean = each.iter().map(|spans| spans[at].2).sum::<f64>() / 3.0;
        assert!((chance - mean).abs() < 1e-5);
    }
    // Every binary tree over five words has four phrases.
    assert!((vote.iter().map(|span| span.2).sum::<f64>() - 4.0).abs() < 1e-4);

    let words = [0, 2, 3, 4, 5];
    let chance = |start, end| {
        vote.iter()
            .find(|span| (span.0, span.1) == (start, end))
            .map_or(0.0, |span| span.2)
    };
    fn best(words: &[usize], chance: &dyn Fn(usize, usize) -> f64) -> f64 {
        let splits =
            (1..words.len()).map(|at| best(&words[..at], chance) + best(&words[at..], chance));
        splits.fold(0.0, f64::max) + chance(words[0], words[words.len() - 1] + 1)
    }
    let gain: f64 = tree
        .nodes()
        .map(|node| chance(node.span().start, node.span().end.min(6)))
        .sum();
    assert!((gain - best(&words, &chance)).abs() < 1e-9);

    let short = folder.ok("parse neural scalar --marginals --format jsonl", "Oh !\n");
    assert_eq!(
        short.parse::<Value>().unwrap()["marginals"],
        serde_json::json!([])
    );
    assert!(
        folder
            .error("parse neural scalar --decode viterbi", "a b")
            .contains("--decode mbr")
    );
    assert!(
        folder
            .error("parse neural train.txt", "")
            .contains("put -i before")
    );
    fs::write(
        folder.path("marks.toml"),
        "text.normalisation = 'punctuated'",
    )
    .unwrap();
    folder.ok(
        "induce train.txt --config marks.toml --model scalar --max-steps 1 --out marks",
        "",
    );
    assert!(
        folder
            .error("parse neural marks", "a b")
            .contains("text.normalisation")
    );
}

#[test]
fn brackets_teach_a_model_which_then_teaches_every_kind() {
    let folder = workshop(
        500,
        "epochs = 3\nlearning_rate = 0.01\n[focus]\nteacher_weight = 6",
    );
    // Left-branching trees, which this text would never give by itself.
    let text = fs::read_to_string(folder.path("train.txt")).unwrap();
    let write = |name, join: fn(String, &str) -> String| {
        let lines = text.lines().map(|line| {
            let mut words = line
                .split(' ')
                .filter(|word| !treebank::is_punctuation(word));
            let first = words.next().unwrap().to_owned();
            words.fold(first, join) + "\n"
        });
        let lines = lines.filter(|line| line.contains(' '));
        fs::write(folder.path(name), String::from_iter(lines)).unwrap();
    };
    write("left.txt", |left, word| format!("[{left} {word}]"));
    write("left.mrg", |left, word| format!("(X {left} {word})"));

    folder.ok(&format!("{INDUCE} --model neural --out plain"), "");
    assert!(f1(&folder, "left.mrg", "plain") < 70.0);
    for (name, file) in [("text", "left.txt"), ("trees", "left.mrg")] {
        folder.ok(
            &format!("{INDUCE} --model neural --brackets {file} --out {name}"),
            "",
        );
        assert!(f1(&folder, "left.mrg", name) > 95.0);
    }
    for model in ["scalar", "neural", "compound", "simple", "rank"] {
        folder.ok(
            &format!("{INDUCE} --model {model} --teacher text --out {model}"),
            "",
        );
        assert!(f1(&folder, "left.mrg", model) > 90.0, "{model}");
    }
    let message = folder.error(
        &format!("{INDUCE} --model neural --teacher plain --out neural --resume"),
        "",
    );
    assert!(message.contains("the teachers"), "{message}");
    let message = folder.error(&format!("{INDUCE} --brackets train.txt --out none"), "");
    assert!(
        message.contains("train.txt brackets no phrase"),
        "{message}"
    );
}

#[test]
fn a_branching_prior_bends_the_trees_its_way_and_is_always_stated() {
    let folder = workshop(
        500,
        "epochs = 2\nlearning_rate = 0.01\n[focus]\nbranching_weight = 6",
    );
    for (way, span) in [("left", "0:3="), ("right", "2:5=")] {
        folder.ok(
            &format!("{INDUCE} --model neural --branching {way} --out {way}"),
            "",
        );
        let output = folder.run(&format!("parse {way} --marginals"), "the dog saw a cat");
        let line = String::from_utf8(output.stdout).unwrap();
        let chance: f64 = line.split_once(span).unwrap().1[..8].parse().unwrap();
        assert!(chance > 0.8, "{line}");
        assert!(
            String::from_utf8_lossy(&output.stderr).contains(&format!("branching prior: {way}"))
        );
    }
}
