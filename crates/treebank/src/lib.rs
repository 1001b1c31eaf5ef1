//! Reads treebanks and text, prepares them for a model, and scores parsers against gold trees.
//!
//! [`Treebank`] and [`Corpus`] read files, folders and archives. [`Normalisation`] and [`Vocabulary`]
//! turn tokens into ids, and [`restore()`] puts a model's tree back over the tokens. [`extract`] reads
//! a PCFG off trees. [`eval`] gives unlabelled F1, and [`evalb`] labelled scores.
//!
//! ```
//! use treebank::{Normalisation, Vocabulary};
//!
//! let vocabulary = Vocabulary::commonest([("dogs", 3), ("bark", 2), ("N", 2)], 10_000);
//! let tokens = ["12", "Dogs", ",", "bark", "!"];
//! let sentence = Normalisation::Standard.encode(&vocabulary, &tokens);
//! assert_eq!(sentence.positions, [0, 1, 3]);
//!
//! // A model sees `sentence.ids`, and answers with spans and tags over those three words.
//! let spans = [(0..3, "S"), (0..2, "NP")];
//! let tree = treebank::restore(&tokens, &sentence.positions, spans, ["D", "N", "V"]);
//! let printed = "(S (NP (D 12) (N Dogs)) (PUNCT ,) (V bark) (PUNCT !))";
//! assert_eq!(tree.to_string(), printed);
//! ```

mod brackets;
mod corpus;
mod error;
pub mod eval;
pub mod evalb;
pub mod extract;
mod normalisation;
mod punctuation;
mod read;
mod restore;
mod source;
pub mod transform;
mod vocabulary;

pub use brackets::Bracketed;
pub use corpus::{Corpus, Sentences, looks_untokenised};
pub use error::Error;
pub use grammar_core::spelling::{NUMBER, is_punctuation};
pub use normalisation::{Encoded, Normalisation};
pub use punctuation::{Punctuation, pauses};
pub use read::{Contents, ReadOptions, Treebank, holds_trees, looks_like_trees};
pub use restore::restore;
pub use vocabulary::Vocabulary;
