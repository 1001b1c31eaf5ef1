//! What can go wrong in reading and scoring. Every message names its file.

use grammar_core::text::DecodeError;
use grammar_core::tree::BracketError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {file}: {cause}")]
    Io { file: String, cause: std::io::Error },
    #[error("{file}: {cause}")]
    Decode { file: String, cause: DecodeError },
    #[error("{file}: {cause}; mend it, or pass `--skip-broken` to leave such trees out")]
    Brackets { file: String, cause: BracketError },
    #[error("{file}: line {line}: the square brackets do not pair up; close each `[` on its line")]
    SquareBrackets { file: String, line: usize },
    #[error("{file} holds no trees; expected brackets such as `(S (N dogs) (V bark))`")]
    NoTrees { file: String },
    #[error(
        "{file} has no sentence of two words or more; expected a sentence a line, with spaces \
         between the words"
    )]
    NoSentences { file: String },
    #[error("{file} has no tree of two words or more once punctuation is left out")]
    NothingToScore { file: String },
    #[error(
        "{file} has {predicted} trees for {gold} gold trees; expected one for each, in the same \
         order, and `(())` for a sentence with no parse"
    )]
    TreeCount {
        file: String,
        predicted: usize,
        gold: usize,
    },
    #[error(
        "{predicted_at} is not the sentence of {gold_at}\n  gold:      {gold}\n  predicted: {predicted}"
    )]
    WordsDiffer {
        gold_at: String,
        predicted_at: String,
        gold: String,
        predicted: String,
    },
}
