//! A binarised grammar without useless rules, and what it takes to do without its empty ones.

use super::{Binarisation, Binarised, Body, ShortRule};
use crate::algebra::{Semiring, Step, Term, Unsolvable, least_solution};
use crate::{Grammar, Groups, NonterminalId};

/// A cycle of rules that reads no input and whose weights cannot be summed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CycleError {
    #[error(
        "the cycle of unary or empty rules through {0} has a probability of 1 or more, so its \
         sum diverges; lower its weights, or pass --normalise"
    )]
    Diverges(String),
    #[error("the cycle of unary or empty rules through {0} links too many symbols to be solved")]
    TooLarge(String),
}

impl CycleError {
    /// Names the cycle. `symbol` gives the grammar's symbol for a variable of the system.
    pub fn new(grammar: &Grammar, fault: Unsolvable, symbol: impl Fn(u32) -> u32) -> Self {
        let names = |cycle: Vec<u32>| {
            let own = cycle
                .into_iter()
                .map(&symbol)
                .filter(|&id| (id as usize) < grammar.nonterminals().len());
            let mut ids: Vec<_> = own.map(NonterminalId).collect();
            ids.sort_unstable();
            grammar.list(&ids)
        };
        match fault {
            Unsolvable::Diverges(cycle) => Self::Diverges(names(cycle)),
            Unsolvable::TooLarge(cycle) => Self::TooLarge(names(cycle)),
        }
    }
}

/// A way for `parent` to cover exactly the words of `child`: a unary rule, or a binary one whose
/// other child is empty.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub parent: u32,
    pub child: u32,
    /// An index into [`Reduced::rules`].
    pub rule: u32,
    pub empty_before: Option<u32>,
    pub empty_after: Option<u32>,
}

impl Link {
    /// The child that covers nothing.
    pub fn erased(&self) -> Option<u32> {
        self.empty_before.or(self.empty_after)
    }

    /// The link as an entry of the matrix of links, given the value of each rule and of each
    /// symbol's empty trees.
    pub fn entry<S: Semiring>(&self, rules: &[S], empties: &[S]) -> Step<S> {
        let erased = self
            .erased()
            .map_or(S::ONE, |symbol| empties[symbol as usize].clone());
        Step {
            target: self.parent,
            source: self.child,
            weight: rules[self.rule as usize].times(&erased),
        }
    }
}

/// The rules of a [`Binarised`] grammar that stand in some tree of positive weight.
#[derive(Clone, Debug)]
pub struct Reduced {
    pub rules: Vec<ShortRule>,
    /// For each symbol, whether it derives the empty string.
    pub nullable: Vec<bool>,
    /// For each symbol, whether it derives any other string.
    pub nonempty: Vec<bool>,
    pub links: Vec<Link>,
}

impl Reduced {
    /// Binarises a grammar and drops what is useless.
    pub fn new(grammar: &Grammar, how: Binarisation) -> Self {
        let mut binarised = Binarised::new(grammar, how);
        binarised.rules.retain(|rule| rule.weight(grammar) > 0.0);
        let productive = binarised.derivable(|_| true);
        binarised
            .rules
            .retain(|rule| rule.children().all(|child| productive[child as usize]));
        let starts = grammar.starts().iter().filter(|start| start.1 > 0.0);
        let reachable = binarised.reachable(starts.map(|start| start.0.0));
        binarised
            .rules
            .retain(|rule| reachable[rule.parent as usize]);

        let is_lexical = |rule: &ShortRule| matches!(rule.body, Body::Lexical(_));
        let nullable = binarised.derivable(|rule| !is_lexical(rule));
        let Binarised { symbols, rules } = binarised;
        let upward = rules
            .iter()
            .flat_map(|rule| rule.children().map(|child| (child, rule.parent)));
        let tags = rules
            .iter()
            .filter(|rule| is_lexical(rule))
            .map(|rule| rule.parent);
        let nonempty = Groups::new(symbols, upward).reachable(tags);

        let mut links = Vec::new();
        for (&ShortRule { parent, body, .. }, rule) in rules.iter().zip(0..) {
            let [left, right] = body.symbols();
            for (child, empty_before, empty_after) in [(left, None, right), (right, left, None)] {
                let Some(child) = child else { continue };
                let link = Link {
                    parent,
                    child,
                    rule,
                    empty_before,
                    empty_after,
                };
                if nonempty[child as usize]
                    && link.erased().is_none_or(|other| nullable[other as usize])
                {
                    links.push(link);
                }
            }
        }
        Self {
            rules,
            nullable,
            nonempty,
            links,
        }
    }

    /// How many symbols there are, helpers and those that lost their rules included.
    pub fn symbols(&self) -> usize {
        self.nullable.len()
    }

    /// The value of each rule.
    pub fn values<S: Semiring>(&self, grammar: &Grammar) -> Vec<S> {
        self.rules
            .iter()
            .map(|rule| S::from_probability(rule.weight(grammar)))
            .collect()
    }

    /// The indices of the rules that can stand in a tree of the empty string.
    pub fn empty_rules(&self) -> impl Iterator<Item = usize> {
        (0..self.rules.len()).filter(|&at| {
            let rule = &self.rules[at];
            !matches!(rule.body, Body::Lexical(_))
                && rule.children().all(|child| self.nullable[child as usize])
        })
    }

    /// One rule as a term of its parent's equation, given the value of each rule.
    pub fn term<S: Semiring>(&self, rule: usize, values: &[S]) -> Term<S> {
        let ShortRule { parent, body, .. } = self.rules[rule];
        Term {
            target: parent,
            weight: values[rule].clone(),
            factors: body.symbols(),
        }
    }

    /// For each symbol, the total over its trees of the empty string.
    pub fn empties<S: Semiring>(&self, values: &[S]) -> Result<Vec<S>, Unsolvable> {
        let terms: Vec<_> = self
            .empty_rules()
            .map(|rule| self.term(rule, values))
            .collect();
        least_solution(self.symbols(), &terms)
    }
}
