//! Lowers regular right-hand sides to plain rules, adding no ambiguity of its own.

use super::{Gbnf, Node};
use crate::{
    BuildError, CharSet, Conventions, Grammar, GrammarBuilder, NonterminalId, Symbol, Terminal,
    Unit,
};

/// The most that the bounds of a grammar's repetitions may add up to when they are written out.
pub const MAX_EXPANSION: u64 = 1_000_000;

/// A chain of optional copies that nests to the left costs a chart its length at each character.
/// Nested to the right it costs the cube of the text's length, but little if the text is short.
const LONGEST_LEFT_CHAIN: u32 = 2048;

/// Trees leave out the nonterminals whose names start with this.
const HELPER: &str = "/";

/// Why a GBNF grammar has no plain form.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LowerError {
    #[error(
        "the repetition bounds add up to {0}, and at most {MAX_EXPANSION} can be written out as \
         rules; lower them (checking and masking have no such limit)"
    )]
    TooManyRepetitions(u64),
    #[error(transparent)]
    Build(#[from] BuildError),
}

impl Gbnf {
    /// The same language as plain rules over characters. Trees show only the file's own rules.
    pub fn to_grammar(&self) -> Result<Grammar, LowerError> {
        let bound = |node: &Node| match *node {
            // Not `max.unwrap_or(min)`: in incremental release builds, Rust 1.95 compiles that
            // into a load whose address is wild for the other kinds of node.
            Node::Repeat { min, max, .. } => u64::from(min.max(max.unwrap_or(0))),
            _ => 0,
        };
        // Equal expressions are one node, but each rule writes out its own body.
        let mut copies = vec![0; self.nodes.len()];
        self.definitions
            .iter()
            .for_each(|rule| copies[rule.body] += 1);
        let each = self.nodes.iter().zip(copies);
        let expansion = each
            .map(|(node, copies)| bound(node) * u64::max(copies, 1))
            .sum();
        if expansion > MAX_EXPANSION {
            return Err(LowerError::TooManyRepetitions(expansion));
        }
        let mut builder = GrammarBuilder::new(Unit::Characters);
        let names = self.definitions.iter();
        let rules: Vec<_> = names.map(|rule| builder.nonterminal(&rule.name)).collect();
        builder.start(rules[self.root], 1.0);
        builder.conventions(Conventions {
            hidden_prefix: Some(HELPER.into()),
            ..Conventions::default()
        });
        let bodies = self.definitions.iter().map(|rule| rule.body);
        let mut lowering = Lowering {
            nodes: &self.nodes,
            undefined: rules.iter().copied().zip(bodies).rev().collect(),
            helper_of: vec![None; self.nodes.len()],
            helpers: 0,
            builder,
            rules,
        };
        while let Some((parent, node)) = lowering.undefined.pop() {
            lowering.define(parent, node);
        }
        Ok(lowering.builder.build()?)
    }
}

struct Lowering<'a> {
    nodes: &'a [Node],
    builder: GrammarBuilder,
    rules: Vec<NonterminalId>,
    /// Nonterminals that still need their rules, each with the node that it stands for.
    undefined: Vec<(NonterminalId, usize)>,
    helper_of: Vec<Option<NonterminalId>>,
    helpers: usize,
}

impl Lowering<'_> {
    fn define(&mut self, parent: NonterminalId, node: usize) {
        match self.nodes[node] {
            Node::Choice(ref alternatives) => {
                for &alternative in alternatives {
                    let children = self.symbols(alternative);
                    self.builder.rule(parent, &children);
                }
            }
            Node::Repeat { body, min, max } => self.repeat(parent, body, min, max),
            _ => {
                let children = self.symbols(node);
                self.builder.rule(parent, &children);
            }
        }
    }

    /// `min` copies, then a chain of helpers that each stop or take one more.
    fn repeat(&mut self, parent: NonterminalId, body: usize, min: u32, max: Option<u32>) {
        let once: Symbol = match self.nodes[body] {
            Node::Chars(_) | Node::Token(_) | Node::Rule(_) => self.symbols(body)[0],
            _ => self.helper_for(body).into(),
        };
        let mut required = vec![once; min as usize];
        let optional = max.map(|max| max - min);
        if optional == Some(0) {
            return self.builder.rule(parent, &required);
        }
        let mut link = parent;
        // A loop on one of the file's own rules would show in trees once an iteration.
        let is_own = parent.index() < self.rules.len();
        if min > 0 || (is_own && max.is_none()) {
            link = self.helper();
            required.push(link.into());
            self.builder.rule(parent, &required);
        }
        for _ in 1..optional.unwrap_or(1) {
            let next = self.helper();
            self.builder.rule(link, &[]);
            match optional <= Some(LONGEST_LEFT_CHAIN) {
                true => self.builder.rule(link, &[next.into(), once]),
                false => self.builder.rule(link, &[once, next.into()]),
            }
            link = next;
        }
        self.builder.rule(link, &[]);
        match optional {
            Some(_) => self.builder.rule(link, &[once]),
            // On the left, so that a chart needs one span of the loop for each end, not each pair.
            None => self.builder.rule(link, &[link.into(), once]),
        }
    }

    /// The right-hand side that spells a node.
    fn symbols(&mut self, node: usize) -> Vec<Symbol> {
        let mut symbols = Vec::new();
        let mut waiting = vec![node];
        while let Some(node) = waiting.pop() {
            let mut leaf = |terminal| self.builder.terminal(terminal);
            match &self.nodes[node] {
                Node::Text(text) => {
                    let characters = text.chars().map(CharSet::single).map(Terminal::Chars);
                    symbols.extend(characters.map(leaf));
                }
                // The empty class matches nothing, as does a symbol with no finite tree.
                Node::Chars(set) if set.is_empty() => {
                    let never = self.helper();
                    self.builder.rule(never, &[never.into(); 2]);
                    symbols.push(never.into());
                }
                Node::Chars(set) => symbols.push(leaf(Terminal::Chars(set.clone()))),
                Node::Token(token) => symbols.push(leaf(Terminal::Token(token.to_string().into()))),
                Node::Rule(rule) => symbols.push(self.rules[*rule].into()),
                Node::Sequence(parts) => waiting.extend(parts.iter().rev()),
                Node::Choice(_) | Node::Repeat { .. } => symbols.push(self.helper_for(node).into()),
            }
        }
        symbols
    }

    fn helper_for(&mut self, node: usize) -> NonterminalId {
        self.helper_of[node].unwrap_or_else(|| {
            let helper = self.helper();
            self.helper_of[node] = Some(helper);
            self.undefined.push((helper, node));
            helper
        })
    }

    fn helper(&mut self) -> NonterminalId {
        self.helpers += 1;
        let name = format!("{HELPER}{}", self.helpers);
        self.builder.nonterminal(&name)
    }
}
