//! Reads and writes grammar files in every format, and parses lines with them.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use chart::sparse::Parser;
use grammar_core::{Grammar, compiled, nltk, text};
use rayon::prelude::*;

use crate::lines::Line;
use crate::{Global, files};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// NLTK's syntax, with weights if the grammar has them
    Cfg,
    /// NLTK's syntax; a grammar without weights gets equal ones
    Pcfg,
    /// The compiled form, which loads fastest
    Bin,
}

impl Format {
    /// The format that a file's extension names.
    pub fn of(path: &Path) -> Option<Self> {
        clap::ValueEnum::from_str(path.extension()?.to_str()?, true).ok()
    }
}

/// The arguments of every command that reads a grammar file.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Reading {
    /// Read the grammar's weights as counts, and divide each by its parent's total
    #[arg(long, alias = "normalize")]
    pub normalise: bool,
}

impl Reading {
    /// Reads a grammar and prints its warnings.
    pub fn read(self, path: &Path, global: &Global) -> Result<Grammar> {
        let (mut source, name) = files::open(Some(&file_of(path)))?;
        let mut bytes = Vec::new();
        source
            .read_to_end(&mut bytes)
            .with_context(|| format!("cannot read {name}"))?;
        let grammar = self.decode(&bytes, global).with_context(|| name.clone())?;
        for warning in grammar.warnings() {
            tracing::warn!("{name}: {warning}");
        }
        Ok(grammar)
    }

    /// Reads a grammar and makes it ready to parse with.
    pub fn parser(self, path: &Path, global: &Global) -> Result<Parser> {
        Parser::new(self.read(path, global)?).with_context(|| path.display().to_string())
    }

    fn decode(self, bytes: &[u8], global: &Global) -> Result<Grammar> {
        let Self { normalise } = self;
        if bytes.starts_with(compiled::MAGIC) {
            let grammar = compiled::read(bytes)?;
            return Ok(if normalise {
                grammar.normalised()
            } else {
                grammar
            });
        }
        let text = text::decode(bytes, global.encoding)?;
        Ok(nltk::read(&text, nltk::ReadOptions { normalise })?)
    }
}

/// Writes a grammar to a file or standard output, by default in the format its extension names.
pub fn write(grammar: &Grammar, path: Option<&Path>, format: Option<Format>) -> Result<()> {
    let bytes = match format.or(path.and_then(Format::of)).unwrap_or(Format::Cfg) {
        Format::Cfg => nltk::write(grammar).into(),
        Format::Pcfg => nltk::write(&grammar.probabilistic()).into(),
        Format::Bin => compiled::write(grammar),
    };
    files::write(path, bytes)
}

/// Cuts each line into the grammar's tokens and answers it, on all threads.
pub fn answer_each<T: Send>(
    parser: &Parser,
    lines: &[Line],
    answer: impl Fn(&[&str]) -> T + Sync,
) -> Vec<T> {
    // One long line can cost as much as a thousand others, so each is a task of its own.
    lines
        .par_iter()
        .with_max_len(1)
        .map(|line| answer(&parser.tokens(line.text)))
        .collect()
}

/// The grammar file in a folder that `induce --init` wrote.
pub const IN_FOLDER: &str = "grammar.pcfg";

/// Whether the path is a neural model's folder, not a grammar file or a folder with just that.
pub fn is_network(path: &Path) -> bool {
    file_of(path).is_dir()
}

fn file_of(path: &Path) -> PathBuf {
    let inner = path.join(IN_FOLDER);
    if inner.is_file() && !path.join("model.json").exists() {
        inner
    } else {
        path.into()
    }
}
