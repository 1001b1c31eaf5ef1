//! What each symbol stands for: its likeliest rules or words, and the phrases that it covers.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use grammar_core::Tree;
use rayon::prelude::*;
use treebank::Vocabulary;
use treebank::transform::span_among;

use super::{Pcfg, greatest};
use crate::Model;

/// A factored model's likeliest rules are sought among this many children on each side, or more.
const CHILDREN_TRIED: usize = 128;

/// How some of a model's trees use its symbols.
pub struct Uses<'a> {
    /// By symbol: the mean number in a tree.
    pub(super) per_tree: Vec<f64>,
    /// Each tree's words, as the model spells them.
    words: Vec<Vec<Cow<'a, str>>>,
    /// By nonterminal: the trees and the words that it covers.
    spans: Vec<Vec<(usize, Range<usize>)>>,
}

impl<'a> Uses<'a> {
    /// Counts in trees that `model` parsed or drew.
    pub fn new(model: &Model, trees: &'a [Tree]) -> Self {
        let (shape, normalisation) = (model.shape(), model.config().text.normalisation);
        let mut uses = Self {
            per_tree: vec![0.0; shape.symbols()],
            words: Vec::new(),
            spans: vec![Vec::new(); shape.nonterminals],
        };
        for (index, tree) in trees.iter().enumerate() {
            let (mut words, mut positions, mut phrases) = (Vec::new(), Vec::new(), Vec::new());
            for node in tree.nodes().filter(|node| !node.is_leaf()) {
                let Some(symbol) = model.symbol_named(node.text()) else {
                    continue;
                };
                uses.per_tree[symbol] += 1.0;
                if let Some(word) = node.word() {
                    let known = model.vocabulary.id(word).map(|_| word.into());
                    words.push(known.unwrap_or_else(|| normalisation.form(word)));
                    positions.push(node.span().start);
                } else if symbol < shape.nonterminals {
                    phrases.push((symbol, node.span()));
                }
            }
            // Punctuation has no symbol, and is no part of a phrase.
            for (symbol, span) in phrases {
                uses.spans[symbol].push((index, span_among(&positions, span)));
            }
            uses.words.push(words);
        }
        uses.per_tree
            .iter_mut()
            .for_each(|count| *count /= trees.len().max(1) as f64);
        uses
    }

    /// The commonest first, and of those the shortest.
    fn phrases(&self, nonterminal: usize, top: usize) -> Vec<(String, usize)> {
        let mut counts: HashMap<&[Cow<str>], usize> = HashMap::new();
        for (tree, span) in &self.spans[nonterminal] {
            *counts.entry(&self.words[*tree][span.clone()]).or_default() += 1;
        }
        let mut counts = Vec::from_iter(counts);
        counts.sort_unstable_by_key(|&(words, count)| (Reverse(count), words.len(), words));
        counts
            .into_iter()
            .take(top)
            .map(|(words, count)| (words.join(" "), count))
            .collect()
    }
}

/// A grammar's most used symbols, the most used first.
#[derive(Clone, Debug)]
pub struct Symbols {
    /// The likeliest nonterminals at the root.
    pub roots: Vec<(String, f32)>,
    pub nonterminals: Vec<Nonterminal>,
    pub preterminals: Vec<Preterminal>,
    /// How many nonterminals and preterminals the trees use at all.
    pub in_use: [usize; 2],
}

#[derive(Clone, Debug)]
pub struct Nonterminal {
    pub name: String,
    /// Of all the trees' phrases.
    pub share: f64,
    /// The likeliest pairs of children. A preterminal has its likeliest word with it, as in `T4(the)`.
    pub rules: Vec<(String, f32)>,
    /// The commonest in the trees, with their counts.
    pub phrases: Vec<(String, usize)>,
}

#[derive(Clone, Debug)]
pub struct Preterminal {
    pub name: String,
    /// Of all the trees' words.
    pub share: f64,
    /// The likeliest.
    pub words: Vec<(String, f32)>,
}

impl Pcfg<'_> {
    /// Up to `most` symbols of each kind, each with `top` rules and phrases or twice as many words.
    pub fn symbols(&self, uses: &Uses, most: usize, top: usize) -> Symbols {
        let model = self.model;
        let (of_phrases, of_words) = uses.per_tree.split_at(model.shape().nonterminals);
        let share =
            |all: &[f64], at: usize| all[at] / all.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let parents = greatest(of_phrases, most);
        let blocks = self.phrases.blocks(&parents, 0.0, CHILDREN_TRIED.max(top));
        let nonterminals = parents.iter().zip(blocks).map(|(&parent, block)| {
            let rule = |at: usize| (self.glossed(block.children(at)), block.chances[at]);
            Nonterminal {
                name: model.symbol_name(parent),
                share: share(of_phrases, parent),
                rules: greatest(&block.chances, top)
                    .into_iter()
                    .map(rule)
                    .collect(),
                phrases: uses.phrases(parent, top),
            }
        });
        let preterminals = greatest(of_words, most).into_par_iter().map(|tag| {
            let chances = self.words(tag);
            let word = |id: usize| (model.vocabulary.word(id as u32).into(), chances[id]);
            Preterminal {
                name: model.symbol_name(of_phrases.len() + tag),
                share: share(of_words, tag),
                words: greatest(&chances, 2 * top).into_iter().map(word).collect(),
            }
        });
        let root = |symbol: usize| (model.symbol_name(symbol), self.phrases.root[symbol]);
        Symbols {
            roots: greatest(&self.phrases.root, top)
                .into_iter()
                .map(root)
                .collect(),
            nonterminals: nonterminals.collect(),
            preterminals: preterminals.collect(),
            in_use: [of_phrases, of_words]
                .map(|all| all.iter().filter(|&&uses| uses > 0.0).count()),
        }
    }

    /// A pair of children, each preterminal with its likeliest word.
    pub(super) fn glossed(&self, children: [usize; 2]) -> String {
        let model = self.model;
        let gloss = |symbol: usize| {
            let tag = symbol.checked_sub(model.shape().nonterminals)?;
            let mut chances = self.words(tag);
            // The unknown word says little, unless it is most of what the preterminal has.
            let unknown = &mut chances[Vocabulary::UNKNOWN as usize];
            if *unknown < 0.5 {
                *unknown = 0.0;
            }
            let word = greatest(&chances, 1)[0] as u32;
            Some(format!("({})", model.vocabulary.word(word)))
        };
        children
            .map(|symbol| model.symbol_name(symbol) + &gloss(symbol).unwrap_or_default())
            .join(" ")
    }
}
