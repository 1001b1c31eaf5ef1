//! NLTK's grammar syntax: `A -> B 'word' [0.5] | C [0.5]`.
//!
//! What NLTK cannot say is written in `#%pcfg KEY VALUE` lines, which it takes for comments.

mod lexer;
mod reader;
mod writer;

pub use reader::{Error, ReadOptions, read};
pub use writer::write;

/// The version of the `#%pcfg` lines and the escapes.
const VERSION: u32 = 1;

/// How far from one a parent's weights may sum. It is NLTK's bound.
pub(crate) const SUM_TOLERANCE: f64 = 0.01;

pub(crate) fn is_one(sum: f64) -> bool {
    1.0 - SUM_TOLERANCE < sum && sum < 1.0 + SUM_TOLERANCE
}
