//! Packs the binaries with the CPU's libtorch, into an archive that runs wherever it is unpacked.

use std::env::consts;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{libtorch, shell};

/// Each shell, with the file in which it looks for completions under a prefix.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "bash-completion/completions/pcfg"),
    ("fish", "fish/vendor_completions.d/pcfg.fish"),
    ("zsh", "zsh/site-functions/_pcfg"),
];
const DOCUMENTS: [&str; 5] = ["README.md", "CHANGELOG.md", "LICENSE", "docs", "configs"];

#[derive(clap::Args)]
pub struct Args {
    /// Put the files under this folder, such as ~/.local, and make no archive
    #[arg(long, value_name = "PREFIX")]
    install: Option<PathBuf>,
}

impl Args {
    pub fn run(&self) -> Result<()> {
        ensure!(cfg!(unix), "dist is for Linux and macOS");
        ensure!(
            !libtorch::has_cuda(),
            "dist packs the CPU's libtorch, and this one has CUDA; `cargo xtask setup --to DIR` \
             gets another, which LIBTORCH=DIR then selects"
        );
        let pcfg = shell::build_pcfg(true)?;
        if let Some(prefix) = &self.install {
            lay_out(&pcfg, prefix)?;
            println!("{}", prefix.join("bin/pcfg").display());
            return Ok(());
        }
        let version = env!("CARGO_PKG_VERSION");
        let name = format!("pcfg-{version}-{}-{}", consts::ARCH, consts::OS);
        let folder = shell::target_folder()?.join("dist");
        fs::create_dir_all(&folder)?;
        let scratch = tempfile::tempdir_in(&folder)?;
        lay_out(&pcfg, &scratch.path().join(&name))?;
        let archive = format!("{name}.tar.gz");
        let mut tar = Command::new("tar");
        shell::run(tar.current_dir(&scratch).args(["-czf", &archive, &name]))?;
        fs::rename(scratch.path().join(&archive), folder.join(&archive))?;
        println!("{}", folder.join(archive).display());
        Ok(())
    }
}

/// `pcfg-neural` looks in `../lib/pcfg` first: see `crates/pcfg-cli/build.rs`.
fn lay_out(pcfg: &Path, prefix: &Path) -> Result<()> {
    for name in ["pcfg", "pcfg-neural"] {
        copy(&pcfg.with_file_name(name), &prefix.join("bin").join(name))?;
    }
    copy(&libtorch::folder().join("lib"), &prefix.join("lib/pcfg"))?;
    let documents = prefix.join("share/doc/pcfg");
    for name in DOCUMENTS {
        copy(&shell::root().join(name), &documents.join(name))?;
    }
    match libtorch::folder().join(libtorch::LICENCES) {
        licences if licences.is_dir() => copy(&licences, &documents.join("libtorch"))?,
        _ => {
            eprintln!("warning: this libtorch has no licence files; add them before you pass it on")
        }
    }
    for (name, place) in COMPLETIONS {
        let script = shell::output(Command::new(pcfg).args(["completions", name]))?;
        shell::write(&prefix.join("share").join(place), script)?;
    }
    Ok(())
}

/// Copies a file or a folder. Files are replaced by renaming, since an earlier copy may be running.
fn copy(from: &Path, to: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(from).follow_links(true) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let mut target = to.to_owned();
            target.extend(entry.path().strip_prefix(from)?);
            let partial = target.with_added_extension("partial");
            fs::create_dir_all(target.parent().unwrap_or(to))
                .and_then(|()| fs::copy(entry.path(), &partial))
                .and_then(|_| fs::rename(&partial, &target))
                .with_context(|| format!("cannot write {}", target.display()))?;
        }
    }
    Ok(())
}
