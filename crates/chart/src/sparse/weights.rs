//! The value of every rule in one semiring.

use std::sync::OnceLock;

use grammar_core::Grammar;
use grammar_core::algebra::{Closure, Semiring};
use grammar_core::binarised::{Body, CycleError};

use super::index::Index;
use super::lexicon::share;

pub(super) struct Weights<S> {
    /// In the order of the reduced grammar's rules.
    pub rules: Vec<S>,
    /// In the order of the index's binary rules.
    pub binary: Vec<S>,
    /// In the order of the reduced grammar's links.
    pub links: Vec<S>,
    /// In the order of the index's start symbols.
    pub starts: Vec<S>,
    /// For each symbol, its trees of the empty string.
    pub empties: Vec<S>,
    /// Takes a cell through all chains of links.
    pub closure: Closure<S>,
    hidden: OnceLock<Closure<S>>,
}

impl<S: Semiring> Weights<S> {
    pub fn new(
        grammar: &Grammar,
        index: &Index,
        value: impl Fn(f64) -> S,
    ) -> Result<Self, CycleError> {
        let named =
            |fault| CycleError::new(grammar, fault, |symbol| index.original[symbol as usize]);
        let reduced = &index.reduced;
        let rules = reduced.rules.iter().map(|rule| match rule.body {
            Body::Lexical(id) => value(rule.weight(grammar) * share(grammar.terminal(id))),
            _ => value(rule.weight(grammar)),
        });
        let rules: Vec<S> = rules.collect();
        let empties = reduced.empties(&rules).map_err(named)?;
        let entries = || {
            reduced
                .links
                .iter()
                .map(|link| link.entry(&rules, &empties))
        };
        Ok(Self {
            binary: index
                .binary
                .values()
                .iter()
                .map(|rule| rules[rule.rule as usize].clone())
                .collect(),
            links: entries().map(|entry| entry.weight).collect(),
            starts: index
                .starts
                .iter()
                .map(|start| value(grammar.starts()[start.place].1))
                .collect(),
            closure: Closure::new(index.cell_symbols, entries()).map_err(named)?,
            hidden: OnceLock::new(),
            rules,
            empties,
        })
    }

    /// As `closure`, for only the links whose parents trees do not show.
    pub fn hidden(&self, grammar: &Grammar, index: &Index) -> &Closure<S> {
        self.hidden.get_or_init(|| {
            let links = index.reduced.links.iter();
            let entries = links.map(|link| link.entry(&self.rules, &self.empties));
            let entries = entries.filter(|entry| index.label(grammar, entry.target).is_none());
            Closure::new(index.cell_symbols, entries).expect("a part of a system that was solved")
        })
    }
}
