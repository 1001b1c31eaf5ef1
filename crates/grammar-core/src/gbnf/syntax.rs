//! The syntax tree of a GBNF file. It is flat, so that nothing recurses on its depth.

use std::fmt;

use crate::CharSet;
use crate::groups::holding;

/// A checked GBNF grammar: every rule that it mentions has one definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gbnf {
    pub(super) definitions: Vec<Definition>,
    pub(super) nodes: Vec<Node>,
    pub(super) root: usize,
}

/// `name ::= body`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub name: Box<str>,
    /// An index into [`Gbnf::nodes`].
    pub body: usize,
}

/// A regular expression over characters and rules. Its parts are indices into [`Gbnf::nodes`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// A literal, which may be empty.
    Text(Box<str>),
    Chars(CharSet),
    Token(TokenTerminal),
    /// An index into [`Gbnf::definitions`].
    Rule(usize),
    Sequence(Vec<usize>),
    Choice(Vec<usize>),
    Repeat {
        body: usize,
        min: u32,
        max: Option<u32>,
    },
}

/// One token of a language model or, if negated, any other.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TokenTerminal {
    pub name: TokenName,
    pub negated: bool,
}

/// How a grammar names a token.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TokenName {
    /// `<[7]>`.
    Id(u32),
    /// `<think>`, angle brackets included.
    Text(Box<str>),
}

impl fmt::Display for TokenTerminal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let not = if self.negated { "!" } else { "" };
        match &self.name {
            TokenName::Id(id) => write!(f, "{not}<[{id}]>"),
            TokenName::Text(text) => write!(f, "{not}{text}"),
        }
    }
}

impl Gbnf {
    /// The rules, in the order of their first mention.
    pub fn definitions(&self) -> &[Definition] {
        &self.definitions
    }

    /// Every distinct expression, each after its parts.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The index of the rule `root`.
    pub fn root(&self) -> usize {
        self.root
    }

    /// For each node, whether it derives the empty string.
    pub fn nullable(&self) -> Vec<bool> {
        self.derives(|leaf| matches!(leaf, Node::Text(text) if text.is_empty()))
    }

    /// For each node, whether it derives some string of the leaves that `usable` accepts.
    pub fn derives(&self, usable: impl Fn(&Node) -> bool) -> Vec<bool> {
        let mut uses = Vec::new();
        let mut missing = Vec::with_capacity(self.nodes.len());
        for (whole, node) in self.nodes.iter().enumerate() {
            let (parts, needed) = match node {
                Node::Rule(rule) => (std::slice::from_ref(&self.definitions[*rule].body), 1),
                Node::Sequence(parts) => (&parts[..], parts.len()),
                Node::Choice(parts) => (&parts[..], 1),
                Node::Repeat { body, min, .. } => {
                    (std::slice::from_ref(body), usize::from(*min > 0))
                }
                leaf => (&[][..], usize::from(!usable(leaf))),
            };
            uses.extend(parts.iter().map(|&part| (part as u32, whole as u32)));
            missing.push(needed);
        }
        holding(missing, uses)
    }
}
