//! Context-free grammars and trees, and all that can be done with them without parsing a sentence.
//!
//! [`Source`] loads a [`Grammar`] from [`nltk`], [`gbnf`] or [`compiled`] bytes, and [`Sampler`]
//! draws from one. [`binarised`] and [`algebra`] prepare it for normal forms and for the `chart`
//! crate. [`tree`] reads and writes brackets; [`text`], [`spelling`] and [`unknown`] turn input
//! into terminals. Nothing here opens a file.
//!
//! ```
//! use grammar_core::nltk;
//!
//! let grammar = nltk::read("S -> '(' S ')' [0.25] | 'x' [0.75]", Default::default())?;
//! assert_eq!(grammar.rules().len(), 2);
//! assert!(nltk::write(&grammar).contains("S -> 'x' [0.75]"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod algebra;
mod analysis;
pub mod binarised;
mod builder;
pub mod compiled;
pub mod gbnf;
mod grammar;
mod groups;
pub mod nltk;
mod normal_form;
mod sample;
mod source;
mod source_error;
pub mod spelling;
mod terminal;
pub mod text;
pub mod tree;
pub mod unknown;

pub use analysis::{RuleKinds, UselessSymbols};
pub use builder::{BuildError, GrammarBuilder, MAX_GRAMMAR_SIZE};
pub use grammar::{Conventions, Grammar, NonterminalId, Rule, Symbol, TerminalId, Unit};
pub use groups::Groups;
pub use normal_form::{MAX_NORMAL_FORM_RULES, NormalFormError};
pub use sample::{MAX_TREE_NODES, SampleError, Sampler};
pub use source::{LoadError, Source};
pub use source_error::SourceError;
pub use terminal::{CharSet, Terminal};
pub use tree::{Tree, TreeBuilder};
