//! Submits jobs as a Slurm array, and the table as a job that waits for it.
//!
//! Each of them runs this same command line again, narrowed by `--job` or `--table`.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::Grid;
use crate::shell;

/// The command comes as the script's arguments, so no path is ever quoted for a shell.
const TABLE_SCRIPT: &str = "#!/bin/sh\nexec \"$@\" --table\n";

/// `jobs` are plain names. `options` are the user's own for `sbatch`.
pub fn submit(
    grid: &Grid,
    jobs: &[String],
    at_once: Option<u16>,
    options: &[String],
) -> Result<()> {
    let logs = grid.folder.join("slurm");
    std::fs::create_dir_all(&logs)?;
    let sbatch = |name: &str, own: &[String], script: &str| {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, script)?;
        let mut sbatch = Command::new("sbatch");
        sbatch.args(["--parsable", &format!("--job-name=pcfg-{name}")]);
        sbatch.args(own).args(options).arg(file.path());
        let printed = shell::output(sbatch.args(command_line(grid)?))?;
        // On a federation the cluster's name follows.
        let id = printed.trim().split(';').next().filter(|id| !id.is_empty());
        anyhow::Ok(id.context("sbatch printed no job number")?.to_owned())
    };

    let mut table = vec![log_option(&logs, "table-%j")];
    if !jobs.is_empty() {
        let limit = at_once.map_or(String::new(), |limit| format!("%{limit}"));
        let own = [
            format!("--array=1-{}{limit}", jobs.len()),
            format!("--cpus-per-task={}", grid.pcfg.threads),
            log_option(&logs, "job-%A-%a"),
        ];
        let script = format!(
            "#!/bin/sh\njob=$(echo {} | cut -d ' ' -f \"$SLURM_ARRAY_TASK_ID\")\n\
             exec \"$@\" --job \"$job\"\n",
            jobs.join(" ")
        );
        let array = sbatch("reproduce", &own, &script)?;
        println!("Slurm array {array}: {}", jobs.join(" "));
        // Not `afterok`: the table is what shows that a job failed.
        table.push(format!("--dependency=afterany:{array}"));
    }
    let id = sbatch("table", &table, TABLE_SCRIPT)?;
    println!(
        "Slurm job {id} writes {}",
        grid.folder.join("table.md").display()
    );
    Ok(())
}

fn log_option(folder: &Path, pattern: &str) -> String {
    let folder = folder.display().to_string().replace('%', "%%");
    format!("--output={folder}/{pattern}.log")
}

/// This process's command line, with what it has decided spelled out.
fn command_line(grid: &Grid) -> Result<Vec<OsString>> {
    let mut line = vec![env::current_exe()?.into_os_string()];
    line.extend(env::args_os().skip(1).filter(|word| word != "--slurm"));
    line.push("--submitted".into());
    line.extend(["--pcfg".into(), grid.pcfg.binary.clone().into()]);
    line.push(format!("--threads={}", grid.pcfg.threads).into());
    if grid.is_built {
        line.push("--built".into());
    }
    Ok(line)
}
