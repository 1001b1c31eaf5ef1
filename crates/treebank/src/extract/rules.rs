//! Counts the rules above the tags, whole or as Markov chains over their children.

use foldhash::fast::RandomState;
use grammar_core::tree::Node;
use grammar_core::{GrammarBuilder, NonterminalId, Symbol};
use indexmap::{IndexMap, IndexSet};

use super::annotate::Annotator;
use super::{Settings, name};

/// The chance of a row of fragments: low enough that it is chosen when nothing else parses.
const FRAGMENTS_CHANCE: f64 = 1e-12;

/// Each distinct rule once, in the order first seen.
#[derive(Default)]
pub(super) struct Counts(IndexMap<(NonterminalId, Vec<Symbol>), f64, RandomState>);

impl Counts {
    pub fn add(&mut self, parent: NonterminalId, children: Vec<Symbol>, count: f64) {
        *self.0.entry((parent, children)).or_default() += count;
    }

    fn total(&self, parent: NonterminalId) -> f64 {
        let own = self.0.iter().filter(|(rule, _)| rule.0 == parent);
        own.map(|(_, count)| count).sum()
    }

    pub fn write(self, builder: &mut GrammarBuilder) {
        for ((parent, children), count) in self.0 {
            builder.weighted_rule(parent, &children, count);
        }
    }
}

pub(super) struct Rules<'a> {
    annotator: &'a Annotator<'a>,
    settings: &'a Settings,
    pub counts: Counts,
    phrases: IndexSet<NonterminalId, RandomState>,
}

pub(super) fn symbol(node: Node, builder: &mut GrammarBuilder) -> Symbol {
    match node.is_leaf() {
        true => builder.word(node.text()),
        false => builder.nonterminal(name(node)).into(),
    }
}

impl<'a> Rules<'a> {
    pub fn new(annotator: &'a Annotator, settings: &'a Settings) -> Self {
        Self {
            annotator,
            settings,
            counts: Counts::default(),
            phrases: IndexSet::default(),
        }
    }

    pub fn add(&mut self, node: Node, builder: &mut GrammarBuilder) {
        let mut parent = builder.nonterminal(node.text());
        self.phrases.insert(parent);
        let children: Vec<Node> = node.children().collect();
        let symbols: Vec<Symbol> = children
            .iter()
            .map(|&child| symbol(child, builder))
            .collect();
        let owner = match self.settings.smoothing {
            // All the splits of a label then share their evidence about long rules.
            true => self.annotator.label(node.text()),
            false => node.text(),
        };
        let mut done = 0;
        // A helper stands for the children still to come, and remembers the last few before them.
        while let Some(memory) = self.settings.horizontal
            && symbols.len() - done > 2
        {
            done += 1;
            let mut helper = format!("{}{owner}", self.annotator.hidden_prefix);
            for sister in &children[done.saturating_sub(memory)..done] {
                helper.extend(["<", self.annotator.label(sister.text())]);
            }
            let helper = builder.nonterminal(&helper);
            self.counts
                .add(parent, vec![symbols[done - 1], helper.into()], 1.0);
            parent = helper;
        }
        self.counts.add(parent, symbols[done..].into(), 1.0);
    }

    /// Lets `start` be any row of phrases and tags.
    pub fn add_fragments(
        &mut self,
        start: NonterminalId,
        tags: impl Iterator<Item = NonterminalId>,
        builder: &mut GrammarBuilder,
    ) {
        let prefix = &self.annotator.hidden_prefix;
        let [row, one] =
            ["fragments", "fragment"].map(|name| builder.nonterminal(&format!("{prefix}<{name}>")));
        let trees = self.counts.total(start);
        self.counts
            .add(start, vec![row.into()], trees * FRAGMENTS_CHANCE);
        self.counts.add(row, vec![one.into(), row.into()], 1.0);
        self.counts.add(row, vec![one.into()], 1.0);
        let pieces = std::mem::take(&mut self.phrases).into_iter().chain(tags);
        for piece in pieces.filter(|&piece| piece != start) {
            self.counts.add(one, vec![piece.into()], 1.0);
        }
    }
}
