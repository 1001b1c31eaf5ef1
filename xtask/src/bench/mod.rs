//! Benchmarks of the release binary. A suite is a function, and a row of [`SUITES`].

mod crates;
mod grammars;
mod induction;
mod masks;
mod measure;
mod sizes;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use tempfile::TempDir;

use crate::{corpora, shell};
use measure::{measure, median};

struct Suite {
    name: &'static str,
    needs_libtorch: bool,
    run: fn(&Bench) -> Result<()>,
}

const SUITES: &[Suite] = &[
    Suite {
        name: "grammars",
        needs_libtorch: false,
        run: grammars::run,
    },
    Suite {
        name: "induction",
        needs_libtorch: true,
        run: induction::run,
    },
    Suite {
        name: "masks",
        needs_libtorch: false,
        run: masks::run,
    },
    Suite {
        name: "tiny",
        needs_libtorch: false,
        run: sizes::tiny,
    },
    Suite {
        name: "large-text",
        needs_libtorch: false,
        run: sizes::text,
    },
    Suite {
        name: "large-grammar",
        needs_libtorch: false,
        run: sizes::grammar,
    },
    Suite {
        name: "large-treebank",
        needs_libtorch: false,
        run: sizes::treebank,
    },
    Suite {
        name: "model",
        needs_libtorch: true,
        run: sizes::model,
    },
    Suite {
        name: "large-model",
        needs_libtorch: true,
        run: sizes::large_model,
    },
    Suite {
        name: "crates",
        needs_libtorch: true,
        run: crates::run,
    },
    Suite {
        name: "python",
        needs_libtorch: false,
        run: sizes::python,
    },
];

#[derive(clap::Args)]
pub struct Args {
    /// The suites to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(SUITES.iter().map(|suite| suite.name)))]
    suites: Vec<String>,
    /// A PyTorch training script to time in turn with ours
    #[arg(long, value_name = "PATH")]
    baseline: Option<PathBuf>,
    /// The Python for peers' scripts
    #[arg(long, value_name = "PATH", default_value = "python3")]
    python: PathBuf,
    /// Time this binary, and build none
    #[arg(long, value_name = "PATH")]
    pcfg: Option<PathBuf>,
    /// Times to repeat each measurement; the median is shown
    #[arg(long, value_name = "N", default_value = "3")]
    rounds: NonZeroUsize,
    /// Training steps of four sentences to time in each round
    #[arg(long, value_name = "N", default_value_t = 400)]
    steps: usize,
    #[command(flatten)]
    corpora: corpora::Args,
}

/// What a suite is given.
struct Bench<'a> {
    args: &'a Args,
    binary: PathBuf,
    scratch: TempDir,
}

impl Args {
    pub fn run(&self) -> Result<()> {
        let chosen = |suite: &&Suite| {
            self.suites.is_empty() || self.suites.iter().any(|name| name == suite.name)
        };
        let suites: Vec<&Suite> = SUITES.iter().filter(chosen).collect();
        let bench = Bench {
            args: self,
            binary: match &self.pcfg {
                Some(path) => std::path::absolute(path)?,
                None => shell::build_pcfg(suites.iter().any(|suite| suite.needs_libtorch))?,
            },
            scratch: tempfile::tempdir()?,
        };
        println!(
            "Medians of {} round(s) on {}",
            self.rounds,
            shell::processor()
        );
        for suite in suites {
            println!("\n## {}", suite.name);
            (suite.run)(&bench)?;
        }
        Ok(())
    }
}

impl Bench<'_> {
    /// `pcfg COMMAND --threads N --quiet`
    fn pcfg(&self, command: &str, threads: usize) -> Command {
        let mut pcfg = Command::new(&self.binary);
        pcfg.args([command, "--quiet", "--threads", &threads.to_string()]);
        pcfg
    }

    /// A path in a folder that is removed afterwards.
    fn scratch(&self, name: impl AsRef<Path>) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// The median wall-clock seconds of a command.
    fn seconds(&self, command: &mut Command) -> Result<f64> {
        let rounds = (0..self.args.rounds.get()).map(|_| Ok(measure(command)?.seconds));
        Ok(median(rounds.collect::<Result<_>>()?))
    }
}

/// Prints a Markdown table.
fn print_table<const N: usize>(header: [&str; N], rows: &[[String; N]]) {
    let rows = rows.iter().map(|row| row.to_vec());
    print!("\n{}", shell::markdown_table(header, rows));
}
