//! Jobs that finish, wait, fail, collide and go stale.

use std::fs::{self, File};

use serde_json::Value;

use crate::{CONFIG, LIST, Lab, assert_has};

const INDUCE: &str =
    "induce train.txt --valid valid.txt --config tiny.toml -o out/custom/tiny-1/model";

#[test]
fn a_grid_grows_from_partial_to_whole_and_has_evals_figures() {
    let Some(lab) = Lab::new() else { return };
    let partial = lab.ok("--seeds 2");
    assert_has(
        &partial,
        "| Tiny | Viterbi | none | **1 of 2 seeds** (1 pending) |",
    );
    assert_has(&partial, "| PRPN |  |  | published only |");
    assert_has(&partial, "47.3\\*");

    let whole = lab.ok("--jobs 2 --trees a|b=test.mrg --trees a|b=test.mrg");
    assert!(whole.contains("tiny-1: running") && !whole.contains("tiny-2: running"));
    assert!(!whole.contains("Partial") && whole.contains("(1 thread)"));
    assert_has(&whole, "| a\\|b |  |  | 2 | 100.0 | 0.0 | 100.0 | 100.0 |");

    let eval = |line: &str| {
        let report: Value =
            serde_json::from_str(&lab.pcfg(&format!("eval --json {line}"))).unwrap();
        report["sentence_f1"].as_f64().unwrap()
    };
    let [one, two] = [1, 2].map(|seed| {
        eval(&format!(
            "test.mrg out/custom/tiny-{seed}/model --decode mbr"
        ))
    });
    let table = lab.json("out/custom/table.json");
    let row = &table["rows"][2];
    assert_eq!(row["sentence_f1"]["mean"], (one + two) / 2.0);
    assert_eq!(row["sentence_f1"]["best"], one.max(two));
    let between = eval("out/custom/tiny-1/mbr.trees out/custom/tiny-2/mbr.trees");
    assert!(between < 100.0 && row["agreement"] == between);
    assert_eq!(table["jobs"][0]["result"]["curve"][1]["epoch"], 2);
    assert_has(&lab.read("out/custom/curves.svg"), "Tiny");
    assert!(!lab.read("out/custom/table.json").contains("a lab"));
}

#[test]
fn a_run_that_was_begun_by_hand_is_taken_up_unless_it_is_in_use_or_different() {
    let Some(lab) = Lab::new() else { return };
    lab.pcfg(&format!("{INDUCE} --epochs 1"));
    for lock in [".lock", "model/.pcfg-lock"] {
        let lock = File::create(lab.path("out/custom/tiny-1").join(lock)).unwrap();
        lock.lock().unwrap();
        assert_has(&lab.ok("--job tiny-1"), "another process is running it");
    }
    assert_has(&lab.ok("--seeds 1"), "took up a run with 1 epoch(s) done");
    let result = lab.json("out/custom/tiny-1/result.json");
    assert_eq!(result["sittings"].as_array().unwrap().len(), 1);

    lab.pcfg(&INDUCE.replace("tiny-1", "tiny-2"));
    assert_has(
        &lab.fails("--job tiny-2"),
        "tiny-2 stale: cannot resume tiny-2/model: `training.seed` was 1",
    );
    assert_has(&lab.ok("--job tiny-2 --set-aside"), "tiny-2: finished");
    assert!(
        lab.path("out/custom/set-aside/tiny-2.1/model/weights.safetensors")
            .exists()
    );
}

#[test]
fn only_real_changes_make_a_job_stale() {
    let Some(lab) = Lab::new() else { return };
    lab.ok("--job tiny-1");
    // As from a release that had no `clip`.
    let mut result = lab.json("out/custom/tiny-1/result.json");
    let training = result["inputs"]["settings"]["training"].as_object_mut();
    training.unwrap().remove("clip").unwrap();
    lab.write("out/custom/tiny-1/result.json", &result.to_string());
    lab.write(
        "tiny.toml",
        &format!("# A note\n{CONFIG}clip = 3\ncheckpoint_seconds = 9"),
    );
    assert_eq!(lab.ok("--job tiny-1"), "tiny-1: finished\n");

    lab.write("tiny.toml", &format!("{CONFIG}clip = 2"));
    let refusal = lab.fails("--seeds 1");
    assert_has(&refusal, "**0 of 2 seeds** (1 pending, 1 stale) |  |");
    assert_has(&refusal, "`training.clip` was 3.0 and is now 2.0");
    lab.write("tiny.toml", CONFIG);

    let text = lab.read("train.txt");
    lab.write("train.txt", &format!("{text}the dog\n"));
    assert_has(&lab.fails("--job tiny-1"), "the training text changed");
    lab.write("train.txt", &text);

    lab.write("test.mrg", "(S (NP (D the) (N dog)) (V slept))");
    assert_has(
        &lab.ok("--job tiny-1 --set-aside"),
        "the test trees changed",
    );
    assert_eq!(
        lab.json("out/custom/set-aside/tiny-1.1/result.json"),
        result
    );
    let sittings = &lab.json("out/custom/tiny-1/result.json")["sittings"];
    assert_eq!(sittings[1]["epochs_found"], 2);
}

#[test]
fn a_failed_job_shows_and_is_tried_again() {
    let Some(lab) = Lab::new() else { return };
    lab.write("out/custom/tiny-1/model/notes.txt", "in the way");
    assert_has(&lab.fails(""), "**1 of 2 seeds** (1 failed)");
    assert_has(
        &lab.read("out/custom/table.md"),
        "| tiny-1 | failed: tiny-1/model holds other files",
    );
    fs::remove_dir_all(lab.path("out/custom/tiny-1/model")).unwrap();
    assert!(!lab.ok("").contains("failed"));

    lab.write("out/custom/tiny-2/result.json", "{");
    assert_has(&lab.ok("--table"), "failed: its result.json is damaged");
}

#[test]
fn mistakes_are_named_before_anything_runs() {
    let Some(lab) = Lab::new() else { return };
    assert_has(&lab.fails("--systems huge"), "choose from tiny");
    assert_has(&lab.fails("--job tiny-3"), "no job is chosen");
    assert_has(&lab.fails("--trees mine=train.txt"), "the trees of mine");
    lab.write("list.toml", &LIST.replace("seeds", "seed"));
    assert_has(&lab.fails(""), "unknown field `seed`");
    assert!(!lab.path("out").exists());
}

#[test]
fn a_recipe_runs_when_named_and_has_its_prior_and_three_rows() {
    let Some(lab) = Lab::new() else { return };
    let system = "[[system]]\nname = 'vote'\ntitle = 'Vote'\nrecipe = 'vote.toml'\nprior = 'right'\n\
        optional = true\nseeds = 1\nrows = ['mbr', 'words-only', 'single']";
    lab.write("list.toml", &format!("{LIST}{system}"));
    let small =
        "model = { kind = 'scalar', nonterminals = 3, preterminals = 4 }, training.epochs = 1";
    let recipe = format!(
        "stage = [{{ name = 'a', {small} }}, {{ name = 'b', teachers = ['a'], {small} }}]\n\
         vote.members = ['b', 'a']"
    );
    lab.write("vote.toml", &recipe);
    assert!(!lab.ok("--table").contains("Vote"));
    let page = lab.ok("--systems vote --branching left");
    assert_has(&page, "| Vote | MBR, given no punctuation | left | 1 |");

    let result = lab.json("out/custom/vote-1/result.json");
    let single = lab.pcfg("eval test.mrg out/custom/vote-1/model/b --decode mbr --json");
    let single: Value = serde_json::from_str(&single).unwrap();
    assert_eq!(
        result["scores"]["single"]["sentence_f1"],
        single["sentence_f1"]
    );
    let metrics = lab.json("out/custom/vote-1/model/b/metrics.jsonl");
    assert_eq!(result["perplexity"], metrics["valid_perplexity"]);

    lab.write("vote.toml", &recipe.replace("epochs = 1", "epochs = 2"));
    assert_has(
        &lab.fails("--job vote-1 --branching left"),
        "`stage.1.training.epochs` was 1",
    );
    lab.write(
        "vote.toml",
        &lab.pcfg("settings out/custom/vote-1/model")
            .replace("\"left\"", "\"none\""),
    );
    assert_eq!(
        lab.ok("--job vote-1 --branching left"),
        "vote-1: finished\n"
    );

    // Trees that the second member scores 100 on: its own, for other sentences.
    lab.write(
        "dev.mrg",
        &lab.pcfg("parse out/custom/vote-1/model/a --decode mbr -i valid.txt"),
    );
    let page = lab.ok("--systems vote --branching left --dev dev.mrg --set-aside");
    assert_has(&page, "alone: a, chosen on the development trees");
    let result = lab.json("out/custom/vote-1/result.json");
    assert!(result["dev_f1"]["a"] == 100.0 && result["dev_f1"]["b"].as_f64().unwrap() < 100.0);
    let metrics = lab.json("out/custom/vote-1/model/a/metrics.jsonl");
    assert_eq!(result["perplexity"], metrics["valid_perplexity"]);
    assert_has(&lab.fails("--dev test.mrg"), "must not be chosen");
}
