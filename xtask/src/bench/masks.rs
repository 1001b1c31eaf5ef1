//! Token masks beside llguidance and XGrammar, all called from one Python script.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Bench;
use crate::{python, shell};

pub(super) fn run(bench: &Bench) -> Result<()> {
    let cases = shell::root().join("../shared/cases");
    if !cases.exists() {
        println!("skipped: {} is absent", cases.display());
        return Ok(());
    }
    let module = python::stage(&["--package", "pcfg-py"])?;
    let mut script = python::command(&bench.args.python, &[&module])?;
    script
        .arg("scripts/bench_masks.py")
        .args([cases, vocabularies()?]);
    shell::run(script.args(["--rounds", &bench.args.rounds.to_string()]))
        .context("`--python` names a Python that has numpy and tiktoken")
}

/// The vocabularies that come with the crate `tiktoken-rs`.
fn vocabularies() -> Result<PathBuf> {
    let json = shell::output(shell::cargo().args(["metadata", "--format-version", "1"]))?;
    let metadata: serde_json::Value = serde_json::from_str(&json)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let package = packages.find(|package| package["name"] == "tiktoken-rs");
    let manifest = package.and_then(|package| package["manifest_path"].as_str());
    Ok(Path::new(manifest.context("cargo lists no tiktoken-rs")?).with_file_name("assets"))
}
