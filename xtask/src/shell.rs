//! Running programs and writing files, with errors that say what failed.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

/// The repository.
pub fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().expect("xtask is inside the repository")
}

pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(root());
    // `cargo run` describes xtask's own package in these. Some build scripts watch them, and
    // would run again at the user's next plain `cargo build`.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}

pub fn metadata() -> Result<serde_json::Value> {
    let json = output(cargo().args(["metadata", "--no-deps", "--format-version", "1"]))?;
    Ok(serde_json::from_str(&json)?)
}

/// Builds the release binaries and returns the path of `pcfg`. Only `neural` needs libtorch.
pub fn build_pcfg(neural: bool) -> Result<PathBuf> {
    let mut build = cargo();
    build.args(["build", "--release", "--package", "pcfg-cli"]);
    if neural {
        crate::libtorch::set_up(false)?;
    } else if !crate::libtorch::is_present() {
        build.arg("--no-default-features");
    }
    run(&mut build)?;
    Ok(target_folder()?.join(format!("release/pcfg{}", env::consts::EXE_SUFFIX)))
}

pub fn target_folder() -> Result<PathBuf> {
    let metadata = metadata()?;
    let target = metadata["target_directory"].as_str();
    Ok(target.context("cargo names no target folder")?.into())
}

pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| cannot_start(command))?;
    ensure!(status.success(), "`{}` failed ({status})", show(command));
    Ok(())
}

/// Runs a command and returns its standard output.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| cannot_start(command))?;
    ensure!(
        output.status.success(),
        "`{}` failed ({})",
        show(command),
        output.status
    );
    Ok(String::from_utf8(output.stdout)?)
}

/// The same, but standard error is shown only if the command fails, as the error.
pub fn capture(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| cannot_start(command))?;
    if !output.status.success() {
        match String::from_utf8_lossy(&output.stderr).split_once("error: ") {
            Some((_, message)) => bail!("{}", message.trim()),
            None => bail!("`{}` failed ({})", show(command), output.status),
        }
    }
    Ok(String::from_utf8(output.stdout)?)
}

pub fn cannot_start(command: &Command) -> String {
    format!("cannot start {}", command.get_program().display())
}

/// A command as one would type it in the repository.
pub fn show(command: &Command) -> String {
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    let words = words.map(|word| {
        Path::new(word)
            .strip_prefix(root())
            .unwrap_or(Path::new(word))
    });
    words
        .map(Path::to_string_lossy)
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Writes a file, and its folder, so that neither an interruption nor another writer leaves half of it.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    whole_file::replace(path, contents.as_ref(), None)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Opens an empty file to take a lock on.
pub fn lock_file(path: &Path) -> Result<fs::File> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::File::create(path))
        .with_context(|| format!("cannot write {}", path.display()))
}

pub fn markdown_table<'a>(
    header: impl AsRef<[&'a str]>,
    rows: impl Iterator<Item = Vec<String>>,
) -> String {
    let header = header.as_ref();
    let top = format!(
        "| {} |\n{}|\n",
        header.join(" | "),
        "|---".repeat(header.len())
    );
    rows.fold(top, |table, row| table + "| " + &row.join(" | ") + " |\n")
}

pub fn processor() -> String {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info
        .lines()
        .find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    model
        .map_or(env::consts::ARCH, |(_, name)| name.trim())
        .into()
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
