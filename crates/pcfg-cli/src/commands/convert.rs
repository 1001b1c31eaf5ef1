//! `pcfg convert`: a grammar in another format or in Chomsky normal form.

use std::path::PathBuf;

use anyhow::{Context, Result};
use grammar_core::binarised;

use crate::Global;
use crate::grammar_file::{self, Format, Reading};

/// Write a grammar in another format, or in Chomsky normal form
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  pcfg convert english.pcfg --cnf -o english-cnf.pcfg")]
pub struct Args {
    /// A grammar file
    #[arg(value_name = "G")]
    pub grammar: PathBuf,
    /// Where to write; the extension names the format [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// The format to write, whatever the extension
    #[arg(long, value_enum, value_name = "FORMAT")]
    pub to: Option<Format>,
    /// Convert to Chomsky normal form; every string keeps its probability
    #[arg(long)]
    pub cnf: bool,
    /// How --cnf cuts long rules
    #[arg(
        long,
        alias = "binarize",
        value_enum,
        value_name = "HOW",
        default_value_t,
        requires = "cnf"
    )]
    pub binarise: Binarisation,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum Binarisation {
    /// Share the commonest pairs of neighbours: the fewest rules
    #[default]
    Greedy,
    /// A -> (B C) D
    Left,
    /// A -> B (C D)
    Right,
}

impl From<Binarisation> for binarised::Binarisation {
    fn from(how: Binarisation) -> Self {
        match how {
            Binarisation::Greedy => Self::Greedy,
            Binarisation::Left => Self::Left,
            Binarisation::Right => Self::Right,
        }
    }
}

impl Args {
    pub fn run(&self, global: &Global) -> Result<()> {
        let mut grammar = self.reading.read(&self.grammar, global)?;
        if self.cnf {
            let converted = grammar.chomsky_normal_form(self.binarise.into());
            grammar = converted.with_context(|| self.grammar.display().to_string())?;
        }
        grammar_file::write(&grammar, self.out.as_deref(), self.to)
    }
}
