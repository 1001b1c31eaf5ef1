//! Sums and maxima over all the trees of a sentence.
//!
//! A grammar supplies rule weights, and a chart never knows where they came from. [`dense`] is for
//! grammars in which every binary rule has a weight, and [`sparse`] for grammars as people write
//! them. Each of those pages has a fuller example.
//!
//! ```
//! use grammar_core::nltk;
//!
//! let grammar = nltk::read("S -> S S [0.5] | 'a' [0.5]", Default::default())?;
//! let parser = chart::sparse::Parser::new(grammar)?;
//! let sentence = ["a", "a", "a"];
//!
//! // Two trees of five rules each: the sum over both, and the better one.
//! assert!((parser.logprob(&sentence)?.exp() - 2.0 / 32.0).abs() < 1e-6);
//! assert!((parser.parse(&sentence)?.logprob.exp() - 1.0 / 32.0).abs() < 1e-6);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod dense;
pub mod kernels;
mod likelihood;
mod spans;
pub mod sparse;

pub use likelihood::Likelihood;
pub use spans::SpanTable;
