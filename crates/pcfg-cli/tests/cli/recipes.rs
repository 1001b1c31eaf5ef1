//! `induce --recipe`: several stages in one folder.

use std::fs;
use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use crate::Folder;
use crate::models::{json_lines, workshop};

const INDUCE: &str = "induce train.txt --recipe plan.toml";
const STAGES: [&str; 3] = ["teacher", "first", "second"];

fn planned() -> Folder {
    let folder = workshop(300, "");
    let stage = |name, teachers, kind| {
        format!(
            "[[stage]]\nname = '{name}'\nteachers = {teachers}\ntraining.epochs = 2\n\
             model = {{ kind = '{kind}', nonterminals = 6, preterminals = 10, width = 16 }}\n"
        )
    };
    let plan = [
        "branching = 'right'\nvote = { members = ['second', 'first'], edge_weight = 0.3 }\n".into(),
        stage("teacher", "[]", "neural"),
        stage("first", "['teacher']", "simple"),
        stage("second", "['teacher', 'first']", "neural"),
    ];
    fs::write(folder.path("plan.toml"), plan.concat()).unwrap();
    folder
}

fn weights(folder: &Folder, run: &str) -> [Vec<u8>; 3] {
    STAGES.map(|stage| fs::read(folder.path(run).join(stage).join("weights.safetensors")).unwrap())
}

#[test]
fn a_recipes_folder_is_a_model_like_any_other() {
    let folder = planned();
    folder.ok(&format!("{INDUCE} --out m"), "");
    let text = folder.ok("sentences gold.mrg", "");
    let marginals = |models: &str| {
        let records =
            json_lines(&folder.ok(&format!("parse {models} --marginals --format jsonl"), &text));
        Vec::from_iter(records.iter().map(|record| record["marginals"].clone()))
    };
    assert_eq!(marginals("m"), marginals("m/second m/first"));
    assert_eq!(
        folder.ok("score m", &text),
        folder.ok("score m/second", &text)
    );
    let mut piped = folder.json("eval gold.mrg - --json", &folder.ok("parse m", &text));
    piped["branching_prior"] = "right".into();
    assert_eq!(folder.json("eval gold.mrg m --json", ""), piped);
    for line in ["eval gold.mrg m -q", "inspect m"] {
        assert!(folder.ok(line, "").contains("Branching prior: right"));
    }
    assert!(
        folder
            .error("export m -o m/model.json", "")
            .contains("would overwrite")
    );

    let metrics = json_lines(&fs::read_to_string(folder.path("m/metrics.jsonl")).unwrap());
    let stages = Vec::from_iter(metrics.iter().map(|line| &line["stage"]));
    assert_eq!(stages, STAGES.map(|stage| [stage; 2]).concat());

    // Another vote needs no training.
    let plan = fs::read_to_string(folder.path("plan.toml")).unwrap();
    fs::write(
        folder.path("plan.toml"),
        plan.replace("['second', 'first']", "['teacher']"),
    )
    .unwrap();
    let before = weights(&folder, "m");
    folder.ok(&format!("{INDUCE} --out m --resume"), "");
    assert!(before == weights(&folder, "m"));
    assert_eq!(marginals("m"), marginals("m/teacher"));

    // A stage is what the same options give by hand.
    let config = "model = { nonterminals = 6, preterminals = 10, width = 16 }";
    fs::write(folder.path("one.toml"), config).unwrap();
    let options = "--model simple --epochs 2 --seed 1001 --teacher m/teacher --branching right";
    folder.ok(
        &format!("induce train.txt --config one.toml {options} --out one"),
        "",
    );
    assert_eq!(
        folder.ok("score one", &text),
        folder.ok("score m/first", &text)
    );
}

#[test]
fn a_recipe_that_is_killed_again_and_again_ends_as_an_unbroken_one() {
    let folder = planned();
    folder.ok(&format!("{INDUCE} --out whole"), "");
    for stage in STAGES {
        for file in ["model.json", "weights.safetensors"] {
            let mut command = folder.command(&format!("{INDUCE} --out broken --resume"));
            let mut child = command.stderr(Stdio::null()).spawn().unwrap();
            let awaited = folder.path("broken").join(stage).join(file);
            while !awaited.exists() && child.try_wait().unwrap().is_none() {
                sleep(Duration::from_millis(1));
            }
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }
    folder.ok("induce train.txt --out broken --resume", "");
    assert!(weights(&folder, "whole") == weights(&folder, "broken"));
    assert_eq!(
        fs::read_to_string(folder.path("broken/metrics.jsonl"))
            .unwrap()
            .lines()
            .count(),
        6
    );

    fs::remove_dir_all(folder.path("broken/second")).unwrap();
    assert!(
        folder
            .error("parse broken", "a b")
            .contains("has not finished")
    );
}

#[test]
fn a_recipes_folder_is_replaced_only_when_asked_and_keeps_the_users_files() {
    let folder = planned();
    folder.ok(&format!("{INDUCE} --out m"), "");
    let before = weights(&folder, "m");
    for (line, message) in [
        (format!("{INDUCE} --out m"), "already holds a run"),
        (
            format!("{INDUCE} --out m --resume --seed 2"),
            "the seed was 1",
        ),
        (
            format!("{INDUCE} --out m --resume --branching none"),
            "prior was right and is now none",
        ),
        (
            format!("{INDUCE} --out m --resume --epochs 3"),
            "other settings",
        ),
        (
            "induce train.txt --out m --resume --model neural".into(),
            "started with --recipe",
        ),
        (
            "induce train.txt --out m --recipe good".into(),
            "`best` or a file",
        ),
    ] {
        let error = folder.error(&line, "");
        assert!(error.contains(message), "{error}");
    }
    assert!(before == weights(&folder, "m"));

    // A stage that is added must not take over a folder, and one that fails can be dropped.
    let plan = fs::read_to_string(folder.path("plan.toml")).unwrap();
    let added = "[[stage]]\nname = 'more'\nmodel.kind = 'neural'\ntraining.learning_rate = 1e30";
    fs::write(folder.path("more.toml"), plan + added).unwrap();
    let longer = "induce train.txt --recipe more.toml --out m --resume";
    fs::create_dir(folder.path("m/more")).unwrap();
    assert!(folder.error(longer, "").contains("in the way"));
    fs::remove_dir(folder.path("m/more")).unwrap();
    assert!(folder.error(longer, "").contains("not finite"));
    fs::remove_dir_all(folder.path("m/more")).unwrap();
    folder.ok(&format!("{INDUCE} --out m --resume"), "");
    assert!(before == weights(&folder, "m"));

    fs::rename(folder.path("m/teacher"), folder.path("kept")).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink("../kept", folder.path("m/teacher")).unwrap();
    fs::write(folder.path("m/first/notes.txt"), "mine").unwrap();
    folder.ok(
        "induce train.txt --config tiny.toml --max-steps 1 --out m --overwrite",
        "",
    );
    assert!(folder.path("m/first/notes.txt").exists() && !folder.path("m/second").exists());
    assert!(folder.path("kept/weights.safetensors").exists());
    folder.ok(
        "induce train.txt --recipe best --max-steps 1 --out m --overwrite",
        "",
    );
    assert!(folder.ok("parse m", "the dog slept").starts_with("(N"));
}

#[test]
fn a_heavy_pause_penalty_leaves_the_fewest_phrases_across_a_pause() {
    let folder = planned();
    let plan = fs::read_to_string(folder.path("plan.toml")).unwrap();
    let plan = plan.replace("edge_weight = 0.3", "pause_penalty = 20");
    fs::write(folder.path("plan.toml"), plan).unwrap();
    folder.ok(&format!("{INDUCE} --out m --max-steps 1"), "");
    for comma in 1..6 {
        let mut tokens = vec!["the", "dog", "saw", "a", "big", "cat"];
        tokens.insert(comma, ",");
        let tree: grammar_core::Tree = folder.ok("parse m", &tokens.join(" ")).parse().unwrap();
        let spans = tree.nodes().map(|node| node.span());
        let across = spans.filter(|span| span.len() > 1 && span.contains(&comma));
        assert_eq!(across.count(), 1, "{tree}");
    }
}

#[test]
fn a_teacher_knows_words_with_digits_in_them() {
    let folder = planned();
    let text = fs::read_to_string(folder.path("train.txt")).unwrap();
    // The two spellings take one place in the vocabulary, so nothing else can differ.
    let [plain, numbered] = ["zzz", "1990s"].map(|word| {
        fs::write(folder.path("train.txt"), text.replace("dog", word)).unwrap();
        folder.ok(&format!("{INDUCE} --out {word} --max-steps 5"), "");
        weights(&folder, word)
    });
    assert!(text.contains("dog") && plain == numbered);
}

#[test]
fn students_can_be_added_to_teachers_if_they_have_sentences_to_read() {
    let folder = planned();
    let plan = fs::read_to_string(folder.path("plan.toml")).unwrap();
    let teacher = &plan[..plan.find("[[stage]]\nname = 'first'").unwrap()];
    let teacher = teacher.replace("['second', 'first']", "['teacher']");
    fs::write(folder.path("teacher.toml"), teacher).unwrap();
    folder.ok(
        "induce train.txt --recipe teacher.toml --out m --max-steps 2",
        "",
    );
    folder.ok(&format!("{INDUCE} --out m --resume --max-steps 2"), "");
    assert!(folder.ok("settings m/first", "").contains("max_steps = 2"));

    fs::write(folder.path("train.txt"), "a b c d\n".repeat(40)).unwrap();
    fs::write(folder.path("plan.toml"), plan + "training.max_length = 3").unwrap();
    let error = folder.error(&format!("{INDUCE} --out short"), "");
    assert!(error.contains("no training sentence"), "{error}");
}

/// The stored folder is never regenerated.
#[test]
fn a_recipes_folder_of_format_2_parses_as_when_it_was_written() {
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/format-2");
    let folder = Folder::with(&[("text.txt", "the dog , saw a cat")]);
    let mut command = folder.command("parse -i text.txt --marginals --format jsonl");
    let output = command.arg(stored).output().unwrap();
    let record: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let tree = "(N1 (N0 (T2 the) (T2 dog)) (PUNCT ,) (N0 (T2 saw) (N0 (T1 a) (T0 cat))))";
    assert_eq!(record["tree"], tree);
    assert!((record["logprob"].as_f64().unwrap() + 12.146309).abs() < 1e-4);
    assert!((record["marginals"][0][2].as_f64().unwrap() - 0.43125).abs() < 1e-4);
}

/// Nor is this one. Without its pause penalty, it would join the first three words.
#[test]
fn a_recipes_folder_of_format_3_parses_as_when_it_was_written() {
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/format-3");
    let folder = Folder::with(&[("text.txt", "the dog , saw a cat")]);
    let output = folder
        .command("parse -i text.txt")
        .arg(stored)
        .output()
        .unwrap();
    let tree = "(N0 (N1 (T1 the) (T0 dog)) (PUNCT ,) (N0 (T1 saw) (N0 (T1 a) (T1 cat))))\n";
    assert_eq!(String::from_utf8(output.stdout).unwrap(), tree);
}
