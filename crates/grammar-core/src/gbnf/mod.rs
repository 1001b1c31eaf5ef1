//! GBNF, llama.cpp's notation for grammars over characters with regular right-hand sides.
//!
//! [`read`] gives the syntax tree, which an automaton compiles without expanding repetitions.
//! [`Gbnf::to_grammar`] lowers it to plain rules, and [`write()`] goes the other way.
//!
//! ```
//! use grammar_core::gbnf;
//!
//! let syntax = gbnf::read(r#"root ::= "(" root* ")""#)?;
//! let grammar = syntax.to_grammar()?;
//! assert!(gbnf::write(&grammar).starts_with("root ::= \"(\""));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod lower;
mod reader;
mod scanner;
mod syntax;
mod writer;

pub use lower::{LowerError, MAX_EXPANSION};
pub use reader::{ReadError, read};
pub use scanner::MAX_REPETITION;
pub use syntax::{Definition, Gbnf, Node, TokenName, TokenTerminal};
pub use writer::{show_chars, show_text, write};
