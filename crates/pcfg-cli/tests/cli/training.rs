//! `induce`: that stopping, killing and mistakes lose nothing.

use std::fs;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::Duration;

use crate::Folder;
use crate::models::{json_lines, workshop};

const INDUCE: &str = "induce train.txt --config tiny.toml";

pub fn weights(folder: &Folder, run: &str) -> Vec<u8> {
    fs::read(folder.path(run).join("weights.safetensors")).unwrap()
}

/// Starts a run, and returns once it has replaced its checkpoint, or ended.
fn start(folder: &Folder, flags: &str) -> Child {
    let saved = || fs::read(folder.path("broken/checkpoint.safetensors")).ok();
    let before = saved();
    let mut command = folder.command(&format!("{INDUCE} --out broken --resume {flags}"));
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    while saved() == before && child.try_wait().unwrap().is_none() {
        sleep(Duration::from_millis(1));
    }
    child
}

#[test]
fn the_seed_decides_the_weights_and_the_thread_count_does_not() {
    let folder = workshop(200, "epochs = 1");
    for (run, flags) in [
        ("a", "--threads 1"),
        ("b", "--threads 3"),
        ("c", "--threads 3 --seed 2"),
    ] {
        folder.ok(&format!("{INDUCE} --out {run} {flags}"), "");
    }
    assert!(weights(&folder, "a") == weights(&folder, "b"));
    assert!(weights(&folder, "b") != weights(&folder, "c"));
}

#[test]
fn early_stops_and_added_epochs_end_with_the_weights_of_an_unbroken_run() {
    let folder = workshop(200, "epochs = 3");
    folder.ok(&format!("{INDUCE} --out whole"), "");
    folder.ok(
        &format!("{INDUCE} --out broken --epochs 2 --max-steps 7"),
        "",
    );
    for flags in ["--max-steps 90", "", "--epochs 3", ""] {
        folder.ok(
            &format!("induce train.txt --out broken --resume {flags}"),
            "",
        );
    }
    assert!(weights(&folder, "whole") == weights(&folder, "broken"));
    let metrics = json_lines(&fs::read_to_string(folder.path("broken/metrics.jsonl")).unwrap());
    assert_eq!(
        metrics
            .iter()
            .map(|line| &line["epoch"])
            .collect::<Vec<_>>(),
        [1, 1, 2, 2, 3]
    );
}

#[test]
fn kills_and_interrupts_end_with_the_weights_of_an_unbroken_run() {
    let folder = workshop(600, "epochs = 6\ncheckpoint_seconds = 0.01");
    folder.ok(&format!("{INDUCE} --out whole"), "");
    #[cfg(unix)]
    {
        let mut child = start(&folder, "--epochs 1000");
        assert!(
            std::process::Command::new("sh")
                .args(["-c", &format!("kill -INT {}", child.id())])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(child.wait().unwrap().code(), Some(130));
    }
    for delay in 0..6 {
        let mut child = start(&folder, "");
        sleep(Duration::from_millis(7 * delay));
        child.kill().unwrap();
        child.wait().unwrap();
        folder.ok("parse broken", "the dog slept");
    }
    folder.ok(&format!("{INDUCE} --out broken --resume"), "");
    assert!(weights(&folder, "whole") == weights(&folder, "broken"));
}

#[test]
fn an_existing_run_is_replaced_only_when_asked() {
    let folder = workshop(100, "epochs = 1");
    folder.ok(&format!("{INDUCE} --out m"), "");
    let first = weights(&folder, "m");
    let refused = |flags: &str, message: &str| {
        let error = folder.error(&format!("{INDUCE} {flags}"), "");
        assert!(error.contains(message), "{error}");
        assert!(weights(&folder, "m") == first);
    };
    refused("--out m", "--overwrite");
    refused(
        "--out m --resume --seed 5",
        "`training.seed` was 1 and is now 5",
    );
    refused("gold.mrg --out m --resume", "text is not the same");
    refused(
        "--out m --overwrite --batch-size 0",
        "`training.batch_size` must be",
    );
    refused("--out . --overwrite", "holds other files");
    refused("--out m --resume --max-steps 2", "these settings end at 2");
    for name in ["m/checkpoint.safetensors", "m/metrics.jsonl"] {
        fs::remove_file(folder.path(name)).unwrap();
    }
    refused(
        "--out m --resume --epochs 2",
        "checkpoint.safetensors is gone",
    );

    fs::write(folder.path("m/notes.txt"), "mine").unwrap();
    folder.ok(&format!("{INDUCE} --out m --overwrite --seed 5"), "");
    assert!(weights(&folder, "m") != first && folder.path("m/notes.txt").exists());
}

#[test]
fn two_processes_cannot_train_in_one_folder() {
    let folder = workshop(200, "epochs = 100000");
    let mut child = start(&folder, "");
    let second = folder.run(&format!("{INDUCE} --out broken --overwrite --epochs 1"), "");
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(String::from_utf8_lossy(&second.stderr).contains("another process"));
}

#[test]
fn a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_model() {
    let folder = workshop(100, "epochs = 1");
    folder.ok(&format!("{INDUCE} --out m"), "");
    let good = weights(&folder, "m");
    // The run goes on at a rate that overflows at once.
    let settings = fs::read_to_string(folder.path("m/model.json")).unwrap();
    fs::write(
        folder.path("m/model.json"),
        settings.replace("0.001", "1e30"),
    )
    .unwrap();
    let error = folder.error("induce train.txt --out m --resume --epochs 2", "");
    assert!(error.contains("is not finite at step"), "{error}");
    assert!(weights(&folder, "m") == good);
    folder.ok("parse m", "the dog slept");
}

#[test]
fn a_mistyped_key_names_its_file_and_line() {
    let folder = workshop(10, "learning_rat = 0.1");
    let error = folder.error(&format!("{INDUCE} --out m"), "");
    assert!(
        ["tiny.toml", "line 8", "`learning_rate`"]
            .iter()
            .all(|part| error.contains(part)),
        "{error}"
    );
    assert!(!folder.path("m").exists());
}

#[test]
fn a_kill_after_an_early_stop_keeps_its_model_and_the_next_step_limit() {
    let folder = workshop(600, "epochs = 1000\ncheckpoint_seconds = 0.02");
    // Early in training each validation is the best so far, and an epoch has about 150 steps.
    folder.ok(&format!("{INDUCE} --out broken --max-steps 250"), "");
    let early = weights(&folder, "broken");
    let mut child = start(&folder, "--max-steps 700");
    child.kill().unwrap();
    child.wait().unwrap();
    let metrics = || json_lines(&fs::read_to_string(folder.path("broken/metrics.jsonl")).unwrap());
    assert!(weights(&folder, "broken") == early || metrics().len() > 2);

    folder.ok("induce train.txt --out broken --resume", "");
    assert_eq!(metrics().last().unwrap()["steps"], 700);
}

#[test]
fn a_diverging_run_keeps_a_checkpoint_that_works() {
    let folder = workshop(100, "learning_rate = 1e30\ncheckpoint_seconds = 0");
    assert!(
        folder
            .error(&format!("{INDUCE} --out m"), "")
            .contains("not finite")
    );
    assert!(folder.json("score m --format jsonl", "the dog")["logprob"].is_f64());
}

#[test]
fn a_run_killed_at_fifty_moments_resumes_every_time() {
    // Epochs of a few steps, each of them saved: most moments fall inside some write.
    let folder = workshop(40, "epochs = 100000\ncheckpoint_seconds = 0");
    let induce = format!("{INDUCE} --model simple --threads 1");
    let claimed =
        || fs::metadata(folder.path("broken/.pcfg-lock")).and_then(|lock| lock.modified());
    for round in 0..50 {
        let before = claimed().ok();
        let mut command = folder.command(&format!("{induce} --out broken --resume --quiet"));
        let mut child = command.spawn().unwrap();
        while claimed().ok() == before && child.try_wait().unwrap().is_none() {
            sleep(Duration::from_millis(1));
        }
        // Spread over 60 ms, from the making of the folder on. The scheduler adds the chance.
        sleep(Duration::from_micros(round * round * 997 % 60_000));
        assert_eq!(child.try_wait().unwrap(), None, "round {round}");
        child.kill().unwrap();
        child.wait().unwrap();
    }
    let metrics = fs::read_to_string(folder.path("broken/metrics.jsonl")).unwrap_or_default();
    let epochs = metrics.lines().count() + 3;
    for run in ["broken", "whole"] {
        folder.ok(
            &format!("{induce} --out {run} --resume --epochs {epochs}"),
            "",
        );
    }
    assert!(weights(&folder, "whole") == weights(&folder, "broken"));
}

#[cfg(unix)]
#[test]
fn a_write_that_runs_out_of_room_loses_nothing() {
    let folder = workshop(100, "epochs = 2");
    folder.ok(&format!("{INDUCE} --out whole"), "");
    folder.ok(&format!("{INDUCE} --out m --epochs 1"), "");
    let first = weights(&folder, "m");
    // A limit on a file's size stops a write part of the way, as a full disk does.
    let script = format!("trap '' XFSZ; ulimit -f 16; exec \"$0\" {INDUCE} --out m --resume");
    let output = std::process::Command::new("sh")
        .args(["-c", &script, env!("CARGO_BIN_EXE_pcfg")])
        .current_dir(folder.path(""))
        .output()
        .unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(message.contains("cannot write m/"), "{message}");
    assert_eq!(output.status.code(), Some(2));
    assert!(weights(&folder, "m") == first && !folder.path("m/.pcfg-partial").exists());
    folder.ok(&format!("{INDUCE} --out m --resume"), "");
    assert!(weights(&folder, "m") == weights(&folder, "whole"));
}
