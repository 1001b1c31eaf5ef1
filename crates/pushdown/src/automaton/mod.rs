//! A grammar as one finite automaton a rule, whose edges read a byte or call a rule: the recursive
//! transition network of Woods (1970), "Transition network grammars for natural language analysis".
//!
//! Three things hold that the rest of the crate relies on. Every state can reach the end of its
//! rule, so no prefix is a dead end. A call always reads something: where the callee may be empty,
//! the caller has an edge around the call. And `x{m,n}` is a rule of its own with a counter.

mod lookahead;
mod nfa;
mod subsets;

use std::ops::Range;

use grammar_core::gbnf::Gbnf;

use crate::Vocabulary;
use crate::byte_set::ByteSet;

/// The most states and edges that compiling a grammar may look at.
pub const MAX_COMPILE_STEPS: usize = 50_000_000;

/// Why a grammar has no automaton.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CompileError {
    #[error("root derives no text; give each recursive rule an alternative that ends")]
    EmptyLanguage,
    #[error("the grammar names the token {0}, which the vocabulary does not have")]
    UnknownToken(String),
    #[error("the grammar names the token {0}, which means nothing without a tokenizer")]
    NeedsVocabulary(String),
    #[error(
        "the grammar takes over {MAX_COMPILE_STEPS} steps to compile; write a long run of \
         optional parts as x{{0,n}}, or split it into rules"
    )]
    TooLarge,
}

/// An immutable, compiled grammar.
#[derive(Debug)]
pub struct Automaton {
    pub(crate) rules: Vec<Rule>,
    pub(crate) states: Vec<State>,
    edges: Vec<Edge>,
    /// The sets that edges read; the first 256 hold one byte each.
    pub(crate) sets: Vec<ByteSet>,
    /// Bytes of one class are alike to every edge, and to UTF-8.
    pub(crate) class_of: [u8; 256],
    /// Each class's lowest byte, and all its bytes.
    pub(crate) classes: Vec<(u8, ByteSet)>,
    /// Whether any edge reads a whole token.
    pub(crate) names_tokens: bool,
}

/// The state, and its rule, in which nothing is left to read or to return to.
pub(crate) const RETURNED: u32 = 0;
/// The rule `root`.
pub(crate) const ROOT: u32 = 1;

#[derive(Debug, Default)]
pub(crate) struct Rule {
    pub name: Box<str>,
    pub start: u32,
    /// Set if the rule's automaton is one iteration of a bounded repetition.
    pub bounds: Option<Bounds>,
    /// The bytes that can begin it.
    pub first: ByteSet,
    /// The bytes that can come after it.
    pub follow: ByteSet,
    /// Rules that call each other before reading anything share a group; callers' groups are lower.
    pub group: u32,
    /// The states to which it returns.
    pub returns: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub min: u32,
    /// `u32::MAX` if there is none.
    pub max: u32,
}

#[derive(Debug)]
pub(crate) struct State {
    pub rule: u32,
    pub accepting: bool,
    edges: Range<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Edge {
    pub label: Label,
    pub target: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Label {
    /// An index into [`Automaton::sets`].
    Bytes(u32),
    Call(u32),
    Token(u32),
    /// Any text token but this one.
    OtherToken(u32),
}

impl Automaton {
    /// Compiles a grammar. Without a vocabulary, a token `<text>` is read as that text.
    pub fn new(grammar: &Gbnf, vocabulary: Option<&Vocabulary>) -> Result<Self, CompileError> {
        let mut automaton = subsets::determinise(nfa::Nfa::new(grammar, vocabulary)?)?;
        automaton.find_first_sets();
        automaton.find_follow_sets();
        automaton.find_byte_classes();
        Ok(automaton)
    }

    /// How many states the rules have between them.
    pub fn state_count(&self) -> usize {
        self.states.len()
    }

    #[inline]
    pub(crate) fn edges(&self, state: u32) -> &[Edge] {
        let Range { start, end } = self.states[state as usize].edges;
        &self.edges[start as usize..end as usize]
    }

    #[inline]
    pub(crate) fn rule_of(&self, state: u32) -> &Rule {
        &self.rules[self.states[state as usize].rule as usize]
    }
}
