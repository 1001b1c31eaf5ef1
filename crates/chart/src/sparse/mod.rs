//! Exact parsing with any context-free grammar, as it is written.
//!
//! ```
//! use chart::sparse::Parser;
//! use grammar_core::nltk;
//!
//! let grammar = nltk::read("S -> S '+' S [0.25] | 'x' [0.75]", Default::default())?;
//! let parser = Parser::new(grammar)?;
//! let best = parser.parse(&["x", "+", "x"])?;
//! assert_eq!(best.tree.to_string(), "(S (S x) + (S x))");
//! assert_eq!(parser.count(&parser.tokens("x + x + x"))?.to_u64(), Some(2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arena;
mod cost;
mod count;
mod em;
mod engine;
mod failure;
mod fill;
mod forest;
mod index;
mod inside;
mod join;
mod kbest;
mod lexicon;
mod outside;
mod parser;
mod plan;
mod risk;
mod symbol_set;
mod table;
mod values;
mod weights;

pub use cost::Cost;
pub use count::{Count, MAX_COUNT_BITS};
pub use em::Expectation;
pub use failure::{Attempt, NoParse};
pub use kbest::Derivations;
pub use parser::{Error, Limits, Parse, Parser};
pub use risk::{Bracket, MAX_RISK_TOKENS};
