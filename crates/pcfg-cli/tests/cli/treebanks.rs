//! `sentences`, `extract` and `eval`.

use std::fs;

use crate::{Folder, shared};

const GOLD: &str = "\
( (S (NP (DT The) (NN dog)) (VP (VBD saw) (NP (DT a) (NN cat))) (. .)))
( (S (NP (-NONE- *)) (VP (VB Feed) (NP (DT the) (NN cat))) (. !)))
";

#[test]
fn sentences_are_printed_with_or_without_punctuation() {
    let folder = Folder::with(&[]);
    assert_eq!(
        folder.ok("sentences -", GOLD),
        "The dog saw a cat .\nFeed the cat !\n"
    );
    assert_eq!(
        folder.ok("sentences - --words-only", GOLD),
        "The dog saw a cat\nFeed the cat\n"
    );
}

#[test]
fn eval_takes_trees_from_a_pipe_or_a_folder() {
    let right = "(X The (X dog (X saw (X a cat))))\n(X Feed (X the cat))\n";
    let folder = Folder::with(&[("gold.mrg", GOLD), ("out/trees.txt", right)]);
    let report = folder.json("eval gold.mrg - --json", right);
    assert_eq!(report["corpus_f1"], 75.0);
    assert_eq!(
        report["sentence_f1"],
        report["baselines"]["right"]["sentence_f1"]
    );
    assert_eq!(folder.json("eval gold.mrg out --json", ""), report);
    assert!(
        folder
            .ok("eval gold.mrg out", "")
            .contains("Predicted               83.3       75.0")
    );
}

#[test]
fn the_evalb_flag_may_stand_anywhere() {
    let folder = Folder::with(&[("g", GOLD), ("my.prm", "LABELED 0\nDELETE_LABEL -NONE-")]);
    let relabelled = GOLD.replace("VP", "XP");
    for line in [
        "eval g - --evalb --json",
        "eval --json --evalb g -",
        "eval g --evalb - --json",
    ] {
        assert_eq!(folder.json(line, &relabelled)["f1"], 500.0 / 7.0, "{line}");
    }
    assert_eq!(
        folder.json("eval --evalb my.prm g - --json", &relabelled)["f1"],
        100.0
    );
}

#[test]
fn evalb_says_how_many_sentences_it_left_out() {
    let Some(cases) = shared("cases/evalb") else {
        return;
    };
    let mut command =
        Folder::with(&[]).command("eval --json sample.gld sample.tst --evalb sample.prm");
    let output = command.current_dir(cases).output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let figures =
        ["precision", "recall", "f1"].map(|key| format!("{:.2}", report[key].as_f64().unwrap()));
    assert_eq!(figures, ["90.53", "87.76", "89.12"]);
    assert!(String::from_utf8_lossy(&output.stderr).contains("cover 17 of 24 sentences"));
}

#[test]
fn extract_never_writes_over_trees() {
    let folder = Folder::with(&[("a.mrg", GOLD), ("b.mrg", GOLD)]);
    assert!(
        folder
            .error("extract -o a.mrg b.mrg", "")
            .contains("a.mrg holds trees")
    );
    assert_eq!(fs::read_to_string(folder.path("a.mrg")).unwrap(), GOLD);
}

#[test]
fn extract_gives_the_same_file_every_time() {
    let folder = Folder::with(&[("a.mrg", GOLD)]);
    assert_eq!(
        folder.ok("extract a.mrg --threads 1", ""),
        folder.ok("extract a.mrg", "")
    );
    assert!(folder.ok("extract a.mrg --raw", "").contains("-NONE-"));
}

#[test]
fn an_extracted_grammar_parses_anything_in_the_treebanks_labels() {
    let folder = Folder::with(&[("a.mrg", GOLD)]);
    folder.ok("extract a.mrg -o g.pcfg", "");
    let parsed = folder.ok("parse g.pcfg", "The zebra saw a cat .\n. ( saw saw The\n");
    let [usual, odd] = parsed.lines().collect::<Vec<_>>()[..] else {
        panic!("{parsed}")
    };
    let expected = "(TOP (S (NP (DT The) (NN zebra)) (VP (VBD saw) (NP (DT a) (NN cat))) (. .)))";
    assert_eq!(usual, expected);
    assert_eq!(folder.ok("sentences -", odd), ". ( saw saw The\n");
}

#[test]
fn eval_parses_with_a_grammar_file_or_a_runs_folder() {
    let stale = ("run/parsed.mrg", "(())\n(X Feed the cat)");
    let folder = Folder::with(&[("a.mrg", GOLD), ("run/metrics.jsonl", ""), stale]);
    folder.ok("extract a.mrg --plain -o run/grammar.pcfg", "");
    assert_eq!(
        folder.json("eval a.mrg run/grammar.pcfg --evalb --json", "")["f1"],
        100.0
    );
    assert_eq!(
        folder.json("eval a.mrg run --decode mbr --json", "")["no_parse"],
        0
    );
    let unknown_word = GOLD.replace("dog", "yak");
    assert_eq!(
        folder.json("eval - run --json", &unknown_word)["no_parse"],
        1
    );
}

#[test]
fn the_default_grammar_of_the_penn_sample_passes_75_f1() {
    let Some(archive) = shared("corpora/treebank.zip") else {
        return;
    };
    let sample = treebank::Treebank::read(&[archive], &Default::default()).unwrap();
    let lines: Vec<String> = sample
        .trees()
        .iter()
        .map(|tree| format!("{tree}\n"))
        .collect();
    let split = (0..lines.len()).position(|index| sample.origin(index).contains("wsj_0180"));
    let (train, test) = lines.split_at(split.unwrap());
    let folder = Folder::with(&[("train", &train.concat()), ("test", &test.concat())]);
    folder.ok("extract train -o g.pcfg", "");
    let parsed = folder.ok("parse g.pcfg", &folder.ok("sentences test", ""));
    let report = &folder.json("eval test - --evalb --json", &parsed)["cutoff"];
    assert_eq!(report["valid"], 230);
    assert!(report["f1"].as_f64().unwrap() > 75.0, "{report}");
}

#[test]
fn no_output_replaces_trees() {
    let gold = "(S (N dogs) (V bark))\n";
    let folder = Folder::with(&[("gold/a.mrg", gold), ("g.pcfg", "S -> 'dogs' 'bark' [1]")]);
    assert!(
        folder
            .error("convert g.pcfg -o gold/a.mrg", "")
            .contains("holds trees")
    );
    assert!(
        folder
            .error("eval gold g.pcfg --save-trees gold/a.mrg", "")
            .contains("is an input")
    );
    let beside = folder.error("eval gold g.pcfg --save-trees gold/new.mrg", "");
    assert!(beside.contains("is an input"), "{beside}");
    assert_eq!(
        std::fs::read_to_string(folder.path("gold/a.mrg")).unwrap(),
        gold
    );
}

#[test]
fn trees_with_numbers_for_labels_are_trees() {
    let folder = Folder::with(&[("mood.mrg", "(3 (2 It) (4 (2 is) (3 good)))\n")]);
    assert_eq!(folder.json("stats mood.mrg --json", "")["terminals"], 3);
}

#[test]
fn only_notes_are_left_out_of_a_folder_in_silence() {
    let folder = Folder::with(&[
        ("all/licensed/a.mrg", "(S (N a) (V b))"),
        ("all/LICENSE.mrg", "(S (N no) (V no))"),
        ("all/open/b.mrg", "(S (N c) (V d))"),
        ("all/open/c.mrg.gz", "packed"),
    ]);
    let output = folder.run("sentences all", "");
    assert_eq!(output.stdout, b"a b\nc d\n");
    assert!(String::from_utf8_lossy(&output.stderr).contains("c.mrg.gz is not unpacked"));
}

#[test]
fn labelled_scores_pass_over_code_nodes() {
    let folder = Folder::with(&[
        (
            "gold.mrg",
            "( (CODE <TURN>) (S (NP (N dogs)) (VP (V bark))))\n",
        ),
        ("test.mrg", "( (S (NP (N dogs)) (VP (V bark))))\n"),
    ]);
    assert_eq!(
        folder.ok("eval gold.mrg test.mrg --evalb", ""),
        folder.ok("eval test.mrg test.mrg --evalb", "")
    );
}
