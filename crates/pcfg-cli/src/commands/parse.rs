//! `pcfg parse`: a tree for each sentence.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::Global;
use crate::lines::Stream;

/// Print a tree for each sentence
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  echo 'the dog saw a cat' | pcfg parse english.pcfg")]
pub struct Args {
    /// A grammar file or a trained model's folder; several models vote
    #[arg(required = true, value_name = "G")]
    pub grammars: Vec<PathBuf>,
    #[command(flatten)]
    pub stream: Stream,
    /// Which tree to choose
    #[arg(long, value_enum, default_value_t)]
    pub decode: Decode,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Decode {
    /// The most probable derivation
    #[default]
    Viterbi,
    /// Minimum Bayes risk: the tree with the most spans right, in expectation
    Mbr,
}

impl Args {
    pub fn run(&self, _global: &Global) -> Result<()> {
        bail!("parsing with a grammar file is not implemented")
    }
}
