//! `pcfg sentences`: a treebank's text, to hand to a parser.

use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use treebank::{Treebank, transform};

use crate::treebanks::TreebankArgs;
use crate::{Global, files};

/// Print a treebank's sentences, a line for each tree
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  pcfg sentences test.mrg | pcfg parse english.pcfg > parsed.mrg"
)]
pub struct Args {
    /// Files, folders or archives of bracketed trees
    #[arg(required = true, value_name = "TREEBANK")]
    pub treebanks: Vec<PathBuf>,
    /// Leave out the tokens whose tags are punctuation
    #[arg(long)]
    pub words_only: bool,
    #[command(flatten)]
    pub treebank: TreebankArgs,
}

impl Args {
    pub fn run(&self, global: &Global) -> Result<()> {
        let treebank = Treebank::read(&self.treebanks, &self.treebank.options(global))?;
        let dropped = self.words_only.then_some(&self.treebank.punctuation);
        let lines = treebank
            .trees()
            .par_iter()
            .map(|tree| transform::line(tree, dropped));
        files::print(lines.collect::<String>())
    }
}
