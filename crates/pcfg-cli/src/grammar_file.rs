//! Reads and writes grammar files in every format, and parses lines with them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use chart::sparse::Parser;
use grammar_core::gbnf::{self, Gbnf};
use grammar_core::text::Encoding;
use grammar_core::{Grammar, Source, compiled, nltk};
use rayon::prelude::*;

use crate::lines::Line;
use crate::{Global, files};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// NLTK's syntax, with weights if the grammar has them
    Cfg,
    /// NLTK's syntax; a grammar without weights gets equal ones
    Pcfg,
    /// llama.cpp's syntax, over characters and without weights
    Gbnf,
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
        let (source, name) = self.source(path, global)?;
        plain_rules(source, &name)
    }

    /// The same for a file whose text is already at hand.
    pub fn read_text(self, path: &Path, text: &str) -> Result<Grammar> {
        let name = path.display().to_string();
        plain_rules(self.load(&name, text.as_bytes(), None)?, &name)
    }

    /// Reads a grammar and makes it ready to parse with.
    pub fn parser(self, path: &Path, global: &Global) -> Result<Parser> {
        Parser::new(self.read(path, global)?).with_context(|| path.display().to_string())
    }

    /// Reads a grammar's language over characters, for an automaton.
    pub fn gbnf(self, path: &Path, global: &Global) -> Result<Gbnf> {
        let (source, name) = self.source(path, global)?;
        source.into_gbnf().context(name)
    }

    fn source(self, path: &Path, global: &Global) -> Result<(Source, String)> {
        let (bytes, name) = files::read(Some(&file_of(path)))?;
        Ok((self.load(&name, &bytes, global.encoding)?, name))
    }

    fn load(self, name: &str, bytes: &[u8], encoding: Option<&'static Encoding>) -> Result<Source> {
        let Self { normalise } = self;
        Source::load(name, bytes, encoding, nltk::ReadOptions { normalise })
            .with_context(|| name.to_owned())
    }
}

fn plain_rules(source: Source, name: &str) -> Result<Grammar> {
    let grammar = source.into_grammar().with_context(|| name.to_owned())?;
    for warning in grammar.warnings() {
        tracing::warn!("{name}: {warning}");
    }
    Ok(grammar)
}

/// Writes a grammar to a file or standard output, by default in the format its extension names.
pub fn write(grammar: &Grammar, path: Option<&Path>, format: Option<Format>) -> Result<()> {
    // As after `-o *.mrg`, where the shell makes the first file the output.
    if let Some(path) = path.filter(|path| path.is_file() && treebank::holds_trees(path)) {
        bail!(
            "{} holds trees, and the grammar would replace them; name another file",
            path.display()
        );
    }
    let bytes = match format.or(path.and_then(Format::of)).unwrap_or(Format::Cfg) {
        Format::Cfg => nltk::write(grammar).into(),
        Format::Pcfg => nltk::write(&grammar.probabilistic()).into(),
        Format::Gbnf => {
            if grammar.is_weighted() {
                tracing::info!("GBNF has no weights; writing the language alone");
            }
            gbnf::write(grammar).into()
        }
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

/// Whether a path that could also hold trees is a grammar file or a run's folder. That stands for
/// its model, even if parsed trees were saved there too.
pub fn is_parser(path: &Path) -> bool {
    match path.is_dir() {
        true => path.join("metrics.jsonl").exists() || !treebank::holds_trees(path),
        false => Format::of(path).is_some(),
    }
}

fn file_of(path: &Path) -> PathBuf {
    let inner = path.join(IN_FOLDER);
    if inner.is_file() && !path.join("model.json").exists() {
        inner
    } else {
        path.into()
    }
}
