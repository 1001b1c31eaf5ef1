//! `pcfg score`: each sentence's probability.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::Global;
use crate::lines::Stream;

/// Print each sentence's log probability, and the perplexity of them all
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  pcfg score english.pcfg -i sentences.txt")]
pub struct Args {
    /// A grammar file or a trained model's folder
    #[arg(value_name = "G")]
    pub grammar: PathBuf,
    #[command(flatten)]
    pub stream: Stream,
}

impl Args {
    pub fn run(&self, _global: &Global) -> Result<()> {
        bail!("scoring with a grammar file is not implemented")
    }
}
