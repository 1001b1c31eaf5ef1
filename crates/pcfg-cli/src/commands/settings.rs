//! `pcfg settings`: a configuration with its defaults filled in. `pcfg-neural` runs it.

use std::path::PathBuf;

/// Print every setting of `induce`, as a file for its --config or --recipe
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  \
    pcfg settings > mine.toml\n  \
    pcfg settings runs/first")]
pub struct Args {
    /// A configuration file or a model's folder [default: the built-in settings]
    #[arg(value_name = "PATH")]
    pub source: Option<PathBuf>,
    /// A recipe instead: `best`, or a file of stages
    #[arg(long, value_name = "NAME", conflicts_with = "source")]
    pub recipe: Option<PathBuf>,
}
