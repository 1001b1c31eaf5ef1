//! `parse`, `score` and `eval` with trained models.

use std::fs;

use grammar_core::Tree;
use serde_json::Value;

use crate::Folder;

const TINY: &str =
    "[model]\nnonterminals = 6\npreterminals = 10\nwidth = 32\nlatent = 4\nencoder_width = 8\n";

/// A folder with a small configuration, and text and gold trees from the demo's grammar.
pub fn workshop(sentences: usize, training: &str) -> Folder {
    let grammar = include_str!("../../../../corpora/demo.pcfg");
    let folder = Folder::with(&[
        ("g.pcfg", grammar),
        ("tiny.toml", &format!("{TINY}[training]\n{training}")),
    ]);
    let text = folder.ok(&format!("sample g.pcfg -n {sentences} --seed 1"), "");
    fs::write(folder.path("train.txt"), text).unwrap();
    fs::write(
        folder.path("gold.mrg"),
        folder.ok("sample g.pcfg -n 100 --seed 2 --trees", ""),
    )
    .unwrap();
    folder
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn trained(model: &str) -> Folder {
    let folder = workshop(200, "epochs = 1");
    folder.ok(
        &format!("induce train.txt --config tiny.toml --model {model} --out m"),
        "",
    );
    folder
}

#[test]
fn every_kind_of_model_learns() {
    let folder = workshop(1500, "epochs = 3\nlearning_rate = 0.01");
    for model in ["scalar", "neural", "compound"] {
        folder.ok(
            &format!("induce train.txt --config tiny.toml --model {model} --out {model}"),
            "",
        );
        let metrics =
            json_lines(&fs::read_to_string(folder.path(model).join("metrics.jsonl")).unwrap());
        assert_eq!(
            metrics
                .iter()
                .map(|line| &line["epoch"])
                .collect::<Vec<_>>(),
            [1, 2, 3]
        );
        assert!(
            metrics[0]["sentences"].as_u64().unwrap() > 1300
                && metrics[0]["train_seconds"].as_f64().unwrap() > 0.0
        );
        // Word frequencies alone give 52.
        let perplexity = metrics[2]["valid_perplexity"].as_f64().unwrap();
        assert!(perplexity < 36.0, "{model}: {perplexity}");
    }
}

#[test]
fn each_line_gets_a_result_with_the_users_own_tokens() {
    let folder = trained("compound");
    let lines = [
        "The DOG , ( truly ) saw 12 zebras .",
        "",
        "Hello !",
        "...",
        &"dog ".repeat(1001),
        "a cat sat",
    ];
    for decode in ["viterbi", "mbr"] {
        let output = folder.run(
            &format!("parse m --format jsonl --decode {decode}"),
            &lines.join("\n"),
        );
        assert!(output.status.success());
        assert!(
            String::from_utf8_lossy(&output.stderr)
                .contains("line 5: 1001 words, and the limit is 1000")
        );
        let records = json_lines(&String::from_utf8(output.stdout).unwrap());
        assert_eq!(records.len(), lines.len());
        for (number, (record, line)) in (1..).zip(records.iter().zip(lines)) {
            assert_eq!(
                record["logprob"].is_f64(),
                matches!(number, 1 | 6),
                "{record}"
            );
            assert_eq!(
                record["tree"].is_null(),
                matches!(number, 2 | 5),
                "{record}"
            );
            if let Some(tree) = record["tree"].as_str() {
                assert_eq!(
                    tree.parse::<Tree>()
                        .unwrap()
                        .tokens()
                        .collect::<Vec<_>>()
                        .join(" "),
                    line
                );
            }
        }
    }
}

#[test]
fn eval_gives_a_model_and_its_printed_trees_the_same_score() {
    let folder = trained("neural");
    let trees = folder.ok("parse m --decode mbr", &folder.ok("sentences gold.mrg", ""));
    let (of_trees, of_model) = (
        folder.json("eval gold.mrg - --json", &trees),
        folder.json("eval gold.mrg m --decode mbr --json", ""),
    );
    assert!(of_model["sentence_f1"].as_f64().unwrap() > 0.0);
    assert_eq!(of_trees, of_model);
}

#[test]
fn score_agrees_with_validation_and_the_estimate_is_above_the_bound() {
    let folder = workshop(200, "epochs = 1");
    let text = "the dog saw a cat\nshe slept quietly\nevery young sailor sang near our horse\n";
    fs::write(folder.path("valid.txt"), text).unwrap();
    folder.ok(
        "induce train.txt --valid valid.txt --config tiny.toml --out m",
        "",
    );
    let metrics = json_lines(&fs::read_to_string(folder.path("m/metrics.jsonl")).unwrap());
    let score = |flags: &str, text: &str| {
        json_lines(&folder.ok(&format!("score m --format jsonl {flags}"), text))
    };

    let bound: f64 = score("--samples 1", text)
        .iter()
        .map(|line| line["bound"].as_f64().unwrap())
        .sum();
    assert!(
        ((-bound / 18.0).exp() / metrics[0]["valid_perplexity"].as_f64().unwrap() - 1.0).abs()
            < 1e-5
    );
    let many = score("--samples 400", text);
    assert!(
        many.iter()
            .all(|line| line["logprob"].as_f64() > line["bound"].as_f64()),
        "{many:?}"
    );
    let alone = score("--samples 400", "she slept quietly")[0]["logprob"]
        .as_f64()
        .unwrap();
    assert!((alone - many[1]["logprob"].as_f64().unwrap()).abs() < 1e-4);
    let summary = String::from_utf8(folder.run("score m", text).stderr).unwrap();
    assert!(
        summary.contains("importance-weighted") && summary.contains("variational bound"),
        "{summary}"
    );
}

#[test]
fn a_damaged_or_newer_model_is_an_error() {
    let folder = trained("neural");
    let damage = |name: &str, change: &dyn Fn(&mut Vec<u8>), message: &str| {
        let path = folder.path("m").join(name);
        let original = fs::read(&path).unwrap();
        let mut bytes = original.clone();
        change(&mut bytes);
        fs::write(&path, bytes).unwrap();
        let error = folder.error("parse m", "a dog");
        assert!(error.contains(name) && error.contains(message), "{error}");
        fs::write(&path, original).unwrap();
    };
    damage(
        "weights.safetensors",
        &|bytes| bytes.truncate(bytes.len() - 1),
        "damaged",
    );
    damage(
        "weights.safetensors",
        &|bytes| *bytes.last_mut().unwrap() ^= 1,
        "checksum",
    );
    damage("vocabulary.json", &|bytes| bytes.truncate(20), "damaged");
    damage(
        "model.json",
        &|bytes| *bytes = br#"{"format": 99}"#.into(),
        "upgrade pcfg",
    );
    assert!(
        folder
            .error("parse .", "a dog")
            .contains("not a model's folder")
    );
    assert!(
        folder
            .error("parse m --device cuda:99", "a dog")
            .contains("no GPU 99")
    );
}

/// `tests/stored` holds a folder of each released format. They are never regenerated.
#[test]
fn a_folder_of_format_1_scores_and_resumes_as_when_it_was_written() {
    let stored = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored");
    let folder = Folder::with(&[(
        "text.txt",
        &fs::read_to_string(stored.join("text.txt")).unwrap(),
    )]);
    fs::create_dir(folder.path("m")).unwrap();
    for file in fs::read_dir(stored.join("format-1"))
        .unwrap()
        .map(Result::unwrap)
    {
        fs::copy(file.path(), folder.path("m").join(file.file_name())).unwrap();
    }
    let score = folder.json("score m --format jsonl", "the dog slept");
    assert!(
        (score["logprob"].as_f64().unwrap() + 7.716751).abs() < 1e-4,
        "{score}"
    );
    folder.ok("induce text.txt --out m --resume --epochs 3", "");
    let metrics = json_lines(&fs::read_to_string(folder.path("m/metrics.jsonl")).unwrap());
    assert!(
        (metrics[2]["valid_perplexity"].as_f64().unwrap() - 6.3727).abs() < 1e-3,
        "{metrics:?}"
    );
}
