//! `pcfg induce`: learns a grammar from text.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::Global;
use crate::grammar_file::Reading;
use crate::network_args::{DeviceArgs, TrainingArgs};
use crate::treebanks::TreebankArgs;

/// Learn a grammar from raw text
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  \
    pcfg induce corpus.txt --out runs/first\n  \
    pcfg induce corpus.txt --recipe best --out runs/best")]
pub struct Args {
    /// Tokenised text, a sentence a line, or a treebank whose words to use
    #[arg(required = true, value_name = "CORPUS")]
    pub corpora: Vec<PathBuf>,
    /// Where to write the result
    #[arg(long, short, value_name = "DIR")]
    pub out: PathBuf,
    /// Re-estimate this grammar's weights by inside-outside EM, with no network
    #[arg(
        long,
        value_name = "G",
        conflicts_with_all = ["model", "config", "recipe", "teachers", "brackets", "branching", "batch_size", "max_steps", "resume"]
    )]
    pub init: Option<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
    /// Text for validation [default: a slice held out of the corpus; with --init, the corpus]
    #[arg(long, value_name = "FILE")]
    pub valid: Option<PathBuf>,
    /// Passes over the corpus [default: 10]
    #[arg(long, value_name = "N")]
    pub epochs: Option<usize>,
    #[command(flatten)]
    pub treebank: TreebankArgs,
    #[command(flatten)]
    pub training: TrainingArgs,
    #[command(flatten)]
    pub device: DeviceArgs,
}

impl Args {
    pub fn run(&self, global: &Global) -> Result<()> {
        super::reestimate::run(
            self,
            self.init.as_deref().context("expected --init")?,
            global,
        )
    }
}
