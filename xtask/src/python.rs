//! Builds the Python module without installing it, and checks it.

use std::env::{self, consts};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell;

const REQUIREMENTS: &str = "crates/pcfg-py/tests/requirements.txt";

/// Builds the `packages` and returns a folder from which Python imports `pcfg`.
pub fn stage(packages: &[&str]) -> Result<PathBuf> {
    shell::run(
        shell::cargo()
            .args(["build", "--release", "--lib"])
            .args(packages),
    )?;
    let target = shell::target_folder()?;
    let package = target.join("python/pcfg");
    let native = format!(
        "release/{}pcfg_native{}",
        consts::DLL_PREFIX,
        consts::DLL_SUFFIX
    );
    let name = if cfg!(windows) {
        "_native.pyd"
    } else {
        "_native.so"
    };
    shell::write(&package.join(name), fs::read(target.join(native))?)?;
    for entry in fs::read_dir(shell::root().join("crates/pcfg-py/python/pcfg"))? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            fs::copy(entry.path(), package.join(entry.file_name()))?;
        }
    }
    Ok(target.join("python"))
}

/// Runs ruff, mypy and pytest, which pip puts under the target folder.
pub fn test() -> Result<()> {
    // With the tests, the dependencies have the same features as in `cargo test`, and are reused.
    let module = stage(&["--workspace", "--tests"])?;
    let python = Path::new(if cfg!(windows) { "python" } else { "python3" });
    let tools = shell::target_folder()?.join("python-tools");
    let requirements = shell::read(&shell::root().join(REQUIREMENTS))?;
    let installed = tools.join("requirements.txt");
    if shell::read(&installed).ok().as_ref() != Some(&requirements) {
        let mut pip = command(python, &[])?;
        pip.args([
            "-m",
            "pip",
            "install",
            "--quiet",
            "--disable-pip-version-check",
            "--no-compile",
        ]);
        shell::run(
            pip.args(["--upgrade", "-r", REQUIREMENTS, "--target"])
                .arg(&tools),
        )
        .context("the Python checks need Python 3.11 or later with pip")?;
        shell::write(&installed, requirements)?;
    }
    let checks: [&[&str]; 4] = [
        &["ruff", "format", "--check", "crates", "scripts"],
        &["ruff", "check", "crates", "scripts"],
        &["mypy"],
        &["pytest", "--quiet"],
    ];
    for check in checks {
        shell::run(command(python, &[&module, &tools])?.arg("-m").args(check))?;
    }
    Ok(())
}

/// Python in the repository, importing from these folders first.
pub fn command(python: &Path, folders: &[&Path]) -> Result<Command> {
    let mut command = Command::new(python);
    command.current_dir(shell::root());
    command.env("PYTHONPATH", env::join_paths(folders)?);
    Ok(command)
}
