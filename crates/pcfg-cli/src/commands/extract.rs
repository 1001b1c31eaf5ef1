//! `pcfg extract`: reads a PCFG off trees.

use std::num::ParseIntError;
use std::path::PathBuf;

use anyhow::Result;
use treebank::extract::{self, Settings};
use treebank::{ReadOptions, Treebank};

use crate::{Global, grammar_file};

/// Read a PCFG off a treebank
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  \
    pcfg extract train.mrg -o english.pcfg\n  \
    pcfg extract train.mrg --plain --parents 1 --unknown single -o textbook.pcfg")]
pub struct Args {
    /// Files, folders or archives of bracketed trees
    #[arg(required = true, value_name = "TREEBANK")]
    pub treebanks: Vec<PathBuf>,
    /// The grammar file to write [default: standard output]
    #[arg(long, short, value_name = "G")]
    pub out: Option<PathBuf>,
    /// Count the trees as they are, with function tags, indices and empty elements
    #[arg(long, conflicts_with_all = ["plain", "parents", "horizontal", "unknown"])]
    pub raw: bool,
    /// Pure relative frequencies: no splits or smoothing, and only the options that you name
    #[arg(long)]
    pub plain: bool,
    /// Annotate each phrase with this many ancestors' labels [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(..=8))]
    pub parents: Option<u8>,
    /// Let each child depend on this many earlier sisters, or on `all` [default: 1]
    #[arg(long, value_name = "N", value_parser = horizontal)]
    pub horizontal: Option<Horizontal>,
    /// What stands for unseen words [default: shape]
    #[arg(long, value_enum)]
    pub unknown: Option<Unknown>,
    /// Leave out trees with unbalanced brackets, and count them
    #[arg(long)]
    pub skip_broken: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Horizontal(Option<u8>);

fn horizontal(text: &str) -> Result<Horizontal, ParseIntError> {
    Ok(Horizontal(
        (text != "all").then(|| text.parse()).transpose()?,
    ))
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Unknown {
    /// Classes by capitals, digits, dashes and endings
    Shape,
    /// One class, <unk>
    Single,
    /// Nothing: a sentence with an unseen word has no parse
    None,
}

impl Args {
    pub fn run(&self, global: &Global) -> Result<()> {
        let options = ReadOptions {
            encoding: global.encoding,
            skip_broken: self.skip_broken,
            ..ReadOptions::default()
        };
        let treebank = Treebank::read(&self.treebanks, &options)?;
        let grammar = match self.raw {
            true => extract::raw_grammar(treebank.trees())?,
            false => extract::grammar(treebank.trees(), &self.settings())?,
        };
        grammar_file::write(&grammar, self.out.as_deref(), None)?;
        tracing::info!(
            "{} trees gave {} nonterminals and {} rules",
            treebank.trees().len() - treebank.broken(),
            grammar.nonterminals().len(),
            grammar.rules().len()
        );
        Ok(())
    }

    fn settings(&self) -> Settings {
        let preset = if self.plain {
            Settings::plain()
        } else {
            Settings::default()
        };
        Settings {
            parents: self.parents.map_or(preset.parents, usize::from),
            horizontal: self
                .horizontal
                .map_or(preset.horizontal, |given| given.0.map(usize::from)),
            unknown: self.unknown.map_or(preset.unknown, |given| match given {
                Unknown::Shape => extract::Unknown::Shape,
                Unknown::Single => extract::Unknown::Single,
                Unknown::None => extract::Unknown::None,
            }),
            ..preset
        }
    }
}
