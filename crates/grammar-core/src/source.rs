//! A grammar file's contents in any format, kept in the form it was written in until it is used.

use crate::gbnf::{self, Gbnf};
use crate::text::{self, Encoding};
use crate::{Grammar, compiled, nltk};

/// Plain rules serve parsing and sampling, and regular right-hand sides serve automata.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "there is one for each file read")]
pub enum Source {
    Plain(Grammar),
    Regular(Gbnf),
}

/// Why a file's bytes are not a grammar.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Decode(#[from] text::DecodeError),
    #[error(transparent)]
    Compiled(#[from] compiled::Error),
    #[error(transparent)]
    Nltk(#[from] nltk::Error),
    #[error(transparent)]
    Gbnf(#[from] gbnf::ReadError),
}

impl Source {
    /// Reads the compiled form, GBNF if the file's name ends in `.gbnf`, or else NLTK's syntax.
    pub fn load(
        name: &str,
        bytes: &[u8],
        encoding: Option<&'static Encoding>,
        options: nltk::ReadOptions,
    ) -> Result<Self, LoadError> {
        if bytes.starts_with(compiled::MAGIC) {
            let grammar = compiled::read(bytes)?;
            return Ok(Self::Plain(if options.normalise {
                grammar.normalised()
            } else {
                grammar
            }));
        }
        let text = text::decode(bytes, encoding)?;
        Ok(if name.to_ascii_lowercase().ends_with(".gbnf") {
            Self::Regular(gbnf::read(&text)?)
        } else {
            Self::Plain(nltk::read(&text, options)?)
        })
    }

    /// The grammar as plain rules.
    pub fn into_grammar(self) -> Result<Grammar, gbnf::LowerError> {
        match self {
            Self::Plain(grammar) => Ok(grammar),
            Self::Regular(syntax) => syntax.to_grammar(),
        }
    }

    /// The grammar's language over characters, in which one space stands between two words.
    pub fn into_gbnf(self) -> Result<Gbnf, gbnf::ReadError> {
        match self {
            Self::Plain(grammar) => gbnf::read(&gbnf::write(&grammar)),
            Self::Regular(syntax) => Ok(syntax),
        }
    }
}
