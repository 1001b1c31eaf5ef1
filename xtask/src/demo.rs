//! Samples a corpus from a small grammar, induces a compound PCFG from its words alone, and
//! scores the result against the trees that were sampled.

use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::shell;

const GRAMMAR: &str = "corpora/demo.pcfg";
const CONFIG: &str = "configs/demo.toml";
const TRAINING_SENTENCES: &str = "4000";
const TEST_SENTENCES: &str = "500";

pub fn run() -> Result<()> {
    let binary = shell::build_pcfg(true)?;
    let pcfg = |arguments: &[&str]| {
        let mut command = Command::new(&binary);
        command.current_dir(shell::root()).args(arguments);
        eprintln!("\n$ {}", shell::show(&command));
        command
    };
    // Under target/, since every demo replaces the last and runs/ is the user's.
    let folder = shell::root().join("target/demo");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    let (text, gold) = ("target/demo/train.txt", "target/demo/gold.mrg");
    let (few, model) = ("target/demo/few.txt", "target/demo/model");

    for (file, flags) in [
        (text, &["-n", TRAINING_SENTENCES, "--seed", "1"][..]),
        (gold, &["-n", TEST_SENTENCES, "--seed", "2", "--trees"]),
        (few, &["-n", "4", "--seed", "3"]),
    ] {
        let sampled = shell::output(&mut pcfg(&[&["sample", GRAMMAR], flags].concat()))?;
        eprintln!("  {} lines saved in {file}", sampled.lines().count());
        shell::write(&shell::root().join(file), sampled)?;
    }
    shell::run(&mut pcfg(&[
        "induce", text, "--config", CONFIG, "--out", model,
    ]))?;
    shell::run(&mut pcfg(&["parse", model, "-i", few]))?;
    shell::run(&mut pcfg(&["eval", gold, model]))
}
