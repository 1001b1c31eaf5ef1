//! A context-free grammar as its author wrote it: long, mixed, unary and empty rules, with or
//! without weights.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::Terminal;

/// A nonterminal's position in its grammar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NonterminalId(pub u32);

/// A terminal's position in its grammar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TerminalId(pub u32);

impl NonterminalId {
    /// The id as an index into a table of nonterminals.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl TerminalId {
    /// The id as an index into a table of terminals.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One item on the right of a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Symbol {
    Nonterminal(NonterminalId),
    Terminal(TerminalId),
}

impl Symbol {
    /// The nonterminal, if this is one.
    pub fn nonterminal(self) -> Option<NonterminalId> {
        match self {
            Self::Nonterminal(id) => Some(id),
            Self::Terminal(_) => None,
        }
    }
}

impl From<NonterminalId> for Symbol {
    fn from(id: NonterminalId) -> Self {
        Self::Nonterminal(id)
    }
}

/// What one position of the input holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    /// A word; white space separates them.
    Words,
    /// A Unicode scalar value.
    Characters,
}

impl Unit {
    /// Cuts a line into [words](crate::text::tokens), or into characters.
    pub fn tokens(self, line: &str) -> Vec<&str> {
        match self {
            Self::Words => crate::text::tokens(line).collect(),
            Self::Characters => line.split_inclusive(|_| true).collect(),
        }
    }
}

/// How a grammar's symbols relate to the words users type and the trees they see.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conventions {
    /// Nonterminals whose names start with this are helpers: trees show their children instead.
    pub hidden_prefix: Option<String>,
    /// Trees show a name only up to this mark, as `NP` for `NP^S`.
    pub annotation_mark: Option<String>,
    /// The scheme of classes that stand for words the grammar does not list.
    pub unknown: Option<String>,
}

/// A view of one rule.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rule<'a> {
    pub parent: NonterminalId,
    pub children: &'a [Symbol],
    /// The rule's probability given its parent; 1 in an unweighted grammar.
    pub weight: f64,
}

impl Rule<'_> {
    /// The children that are nonterminals, in order.
    pub fn nonterminals(&self) -> impl Iterator<Item = NonterminalId> + Clone {
        self.children.iter().filter_map(|child| child.nonterminal())
    }
}

/// An immutable grammar, made by a [`GrammarBuilder`](crate::GrammarBuilder) or a reader.
///
/// Rules are distinct and grouped by parent, and a rule's position is its id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grammar {
    pub(crate) unit: Unit,
    pub(crate) weighted: bool,
    pub(crate) conventions: Conventions,
    pub(crate) names: Vec<Box<str>>,
    pub(crate) terminals: Vec<Terminal>,
    pub(crate) starts: Vec<(NonterminalId, f64)>,
    /// Where each nonterminal's rules begin, then the number of rules.
    pub(crate) first_rule: Vec<u32>,
    pub(crate) parents: Vec<NonterminalId>,
    pub(crate) weights: Vec<f64>,
    /// Where each rule's children begin, then the number of children.
    pub(crate) first_child: Vec<u32>,
    pub(crate) children: Vec<Symbol>,
}

impl Grammar {
    /// Whether the input is words or characters.
    pub fn unit(&self) -> Unit {
        self.unit
    }

    /// Whether the rules have weights of their own.
    pub fn is_weighted(&self) -> bool {
        self.weighted
    }

    /// How the symbols relate to users' words and trees.
    pub fn conventions(&self) -> &Conventions {
        &self.conventions
    }

    /// The symbols that a tree may have at its root, each with its weight.
    pub fn starts(&self) -> &[(NonterminalId, f64)] {
        &self.starts
    }

    /// Every nonterminal, those without rules included.
    pub fn nonterminals(&self) -> impl ExactSizeIterator<Item = NonterminalId> + Clone + use<> {
        (0..self.names.len() as u32).map(NonterminalId)
    }

    /// A nonterminal's name in the grammar.
    pub fn name(&self, id: NonterminalId) -> &str {
        &self.names[id.index()]
    }

    /// A nonterminal's label in trees, or `None` for a helper that trees leave out.
    pub fn label(&self, id: NonterminalId) -> Option<&str> {
        let name = self.name(id);
        let Conventions {
            hidden_prefix,
            annotation_mark,
            ..
        } = &self.conventions;
        if hidden_prefix
            .as_deref()
            .is_some_and(|prefix| name.starts_with(prefix))
        {
            return None;
        }
        let mark = annotation_mark.as_deref().and_then(|mark| name.find(mark));
        Some(mark.filter(|&at| at > 0).map_or(name, |at| &name[..at]))
    }

    /// A start symbol's label. A tree needs a root, so here even a helper shows.
    pub fn root_label(&self, id: NonterminalId) -> &str {
        self.label(id).unwrap_or(self.name(id))
    }

    /// Every terminal, in the order of their ids.
    pub fn terminals(&self) -> &[Terminal] {
        &self.terminals
    }

    /// The terminal with this id.
    pub fn terminal(&self, id: TerminalId) -> &Terminal {
        &self.terminals[id.index()]
    }

    /// The rule with this id.
    #[inline]
    pub fn rule(&self, id: usize) -> Rule<'_> {
        let children = self.first_child[id] as usize..self.first_child[id + 1] as usize;
        Rule {
            parent: self.parents[id],
            children: &self.children[children],
            weight: self.weights[id],
        }
    }

    /// Every rule, in the order of their ids.
    pub fn rules(&self) -> impl ExactSizeIterator<Item = Rule<'_>> + Clone {
        (0..self.parents.len()).map(|id| self.rule(id))
    }

    /// The ids of one parent's rules.
    pub fn rule_ids(&self, parent: NonterminalId) -> std::ops::Range<usize> {
        self.first_rule[parent.index()] as usize..self.first_rule[parent.index() + 1] as usize
    }

    /// The sum of the weights of one parent's rules.
    pub fn total_weight(&self, parent: NonterminalId) -> f64 {
        self.rules_of(parent).map(|rule| rule.weight).sum()
    }

    /// One parent's rules.
    pub fn rules_of(
        &self,
        parent: NonterminalId,
    ) -> impl ExactSizeIterator<Item = Rule<'_>> + Clone {
        self.rule_ids(parent).map(|id| self.rule(id))
    }

    /// The same rules, each weight divided by its parent's total. An unweighted grammar becomes
    /// the one that picks among a parent's rules with equal chance.
    pub fn normalised(&self) -> Self {
        let starts: Vec<f64> = self.starts.iter().map(|start| start.1).collect();
        self.with_counts(&self.weights, &starts)
    }

    /// The grammar itself if it is weighted, and otherwise its [`normalised`](Self::normalised) form.
    pub fn probabilistic(&self) -> Cow<'_, Self> {
        if self.weighted {
            Cow::Borrowed(self)
        } else {
            Cow::Owned(self.normalised())
        }
    }

    /// The same rules with the relative frequencies of these counts, one a rule and one a start
    /// symbol, as weights. A parent whose counts are all zero keeps the weights it has.
    pub fn with_counts(&self, rules: &[f64], starts: &[f64]) -> Self {
        fn share<'a>(weights: impl Iterator<Item = &'a mut f64>, counts: &[f64]) {
            // Dividing by the largest first keeps the sum of huge counts finite.
            let largest = counts.iter().copied().fold(0.0, f64::max);
            let scale = if largest > 1e100 { largest } else { 1.0 };
            let total: f64 = counts.iter().map(|count| count / scale).sum();
            if total > 0.0 {
                weights
                    .zip(counts)
                    .for_each(|(weight, count)| *weight = count / scale / total);
            }
        }
        let mut grammar = Self {
            weighted: true,
            ..self.clone()
        };
        for ids in self.nonterminals().map(|parent| self.rule_ids(parent)) {
            share(grammar.weights[ids.clone()].iter_mut(), &rules[ids]);
        }
        share(grammar.starts.iter_mut().map(|start| &mut start.1), starts);
        grammar
    }
}
