//! A grammar as a pushdown automaton over bytes, and exact token masks for a language model.
//!
//! An [`Automaton`] is one finite automaton a rule; a [`Recogniser`] runs it over bytes with a
//! stack. A [`Constraint`] joins an automaton to a [`Vocabulary`] and remembers masks for all of
//! its [`Matcher`]s, each of which follows one text.
//!
//! ```
//! use std::sync::Arc;
//! use pushdown::{Constraint, Limits, Token, Vocabulary};
//!
//! let grammar = grammar_core::gbnf::read(r#"root ::= "x" | "(" root ")""#)?;
//! let tokens = ["(", ")", "x", "x)", "x))"].map(|text| Token::Text(text.into()));
//! let vocabulary = Arc::new(Vocabulary::new(tokens.into(), &[])?);
//! let mut matcher = Constraint::new(&grammar, vocabulary, Limits::default())?.matcher();
//!
//! matcher.advance(0)?;
//! let mut mask = [0];
//! matcher.fill_mask(&mut mask)?;
//! assert_eq!(mask, [0b01101]); // "(", "x" and "x)"
//! matcher.advance(3)?;
//! assert!(matcher.is_complete());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod automaton;
mod byte_set;
mod constraint;
mod interner;
mod masks;
mod matcher;
mod recogniser;
mod stacks;
mod utf8;
mod vocabulary;

pub use automaton::{Automaton, CompileError, MAX_COMPILE_STEPS};
pub use constraint::{Constraint, Limits};
pub use masks::CacheStatistics;
pub use matcher::{MatchError, Matcher, fill_masks};
pub use recogniser::{MAX_FORCED_BYTES, Place, Recogniser};
pub use vocabulary::{MAX_TOKENS, Token, Vocabulary, VocabularyError, read_tokenizer, usual_ends};
