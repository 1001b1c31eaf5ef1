//! Chores around the product: set-up, corpora, the demo, tests, experiments, benchmarks and packaging.
//! It drives the `pcfg` binary and uses no crate but `report`, for pictures.

mod bench;
mod corpora;
mod demo;
mod dist;
mod download;
#[cfg(test)]
mod layers;
mod libtorch;
mod python;
mod reproduce;
mod shell;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(
    bin_name = "cargo xtask",
    about = "Set-up, corpora, the demo, tests, experiments, benchmarks and packaging"
)]
enum Task {
    /// Put libtorch in .libtorch, unless LIBTORCH names another
    Setup {
        /// Get the CUDA libraries too (several gigabytes)
        #[arg(long)]
        cuda: bool,
        /// Put it in this folder instead, to outlive the checkout; then set LIBTORCH to it
        #[arg(long, value_name = "DIR")]
        to: Option<PathBuf>,
    },
    /// Set up, build, and induce a grammar from a small sampled corpus
    Demo,
    /// Set up and run every test, and the Python module's checks
    Test {
        /// Passed on to `cargo test`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Download the corpora in corpora/manifest.toml and prepare them under data/
    Corpora(corpora::Args),
    /// Train each system with several seeds, and write the paper's F1 table
    Reproduce(Box<reproduce::Args>),
    /// Measure speed and memory, beside peers where they are given
    Bench(bench::Args),
    /// Pack the binaries and libtorch into an archive, or install them
    Dist(dist::Args),
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Setup { cuda, to: None } => libtorch::set_up(cuda),
        Task::Setup {
            cuda,
            to: Some(folder),
        } => libtorch::fetch(&std::path::absolute(folder)?, cuda),
        Task::Demo => demo::run(),
        Task::Test { arguments } => {
            libtorch::set_up(false)?;
            // The release profile shares libtorch's slow C++ shim with every other task.
            shell::run(
                shell::cargo()
                    .args(["test", "--release", "--workspace"])
                    .args(arguments),
            )?;
            python::test()
        }
        Task::Corpora(args) => args.prepare().map(drop),
        Task::Reproduce(args) => args.run(),
        Task::Bench(args) => args.run(),
        Task::Dist(args) => args.run(),
    }
}
