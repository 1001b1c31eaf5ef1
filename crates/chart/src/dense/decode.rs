//! Trees from a filled chart.

use std::ops::Range;

use super::inside::{Inside, Scratch};
use super::number::Number;
use super::outside::Posterior;
use crate::SpanTable;

/// A binary tree over a sentence.
#[derive(Clone, Debug, PartialEq)]
pub struct Parse {
    /// The spans of two words or more with their nonterminals, each before its children.
    pub phrases: Vec<(Range<usize>, usize)>,
    /// Each word's preterminal, counted from zero.
    pub tags: Vec<usize>,
    /// Of the tree, for Viterbi decoding; of the sentence, for minimum-risk decoding.
    pub log_probability: f64,
}

/// What the sentence's trees say about each span, on average.
#[derive(Clone, Debug)]
pub struct Marginals {
    /// The probability that a span is a constituent.
    pub spans: SpanTable<f32>,
    /// A span's likeliest nonterminal, or a word's likeliest preterminal.
    pub labels: SpanTable<usize>,
    /// Of the sentence.
    pub log_probability: f64,
}

impl Marginals {
    pub(super) fn new<T: Number>(chart: &Inside<T>, posterior: &Posterior<T>) -> Self {
        let mut spans = SpanTable::new(chart.length, 0.0);
        let mut labels = SpanTable::new(chart.length, 0);
        for end in 1..=chart.length {
            for start in 0..end {
                spans[start..end] = posterior.symbols(start..end).sum();
                labels[start..end] = greatest(posterior.symbols(start..end).zip(0..)).1;
            }
        }
        Self {
            spans,
            labels,
            log_probability: chart.log_probability,
        }
    }

    /// The binary tree with the greatest sum of span marginals.
    pub fn minimum_risk(&self) -> Parse {
        self.labelled(self.spans.best_tree())
    }

    /// The tree that has these phrases, with the likeliest label on each phrase and word.
    pub fn labelled(&self, phrases: Vec<Range<usize>>) -> Parse {
        let labelled = |span: Range<usize>| (span.clone(), self.labels[span]);
        Parse {
            phrases: phrases.into_iter().map(labelled).collect(),
            tags: (0..self.spans.length())
                .map(|word| self.labels[word..word + 1])
                .collect(),
            log_probability: self.log_probability,
        }
    }
}

/// The first of the candidates with the greatest value.
///
/// # Panics
/// With no candidate.
pub fn greatest<T: PartialOrd, U>(candidates: impl Iterator<Item = (T, U)>) -> (T, U) {
    let best = candidates.reduce(|best, next| if next.0 > best.0 { next } else { best });
    best.expect("there is at least one symbol and one split")
}

/// A split point, and the symbols of the children on either side of it.
type Expansion = (usize, usize, usize);

impl<T: Number> Inside<'_, T> {
    /// The likeliest tree of a chart of maxima. Searching again below its few nodes is far cheaper
    /// than keeping back-pointers for all of them.
    pub fn best_parse(&self, scratch: &mut Scratch<T>) -> Parse {
        let top = self.cell(0..self.length).iter().zip(&*self.root);
        let (_, root) = greatest(top.map(|(&inside, &root)| inside * root).zip(0..));
        let (mut phrases, mut tags) = (Vec::new(), vec![0; self.length]);
        let mut pending = vec![(0..self.length, root)];
        while let Some((span, symbol)) = pending.pop() {
            if span.len() == 1 {
                tags[span.start] = symbol - self.shape.nonterminals;
                continue;
            }
            // Maxima are exact, so the best term equals the cell, and the search can stop there.
            let scale = self.scale(span.clone());
            let best = self.cell(span.clone())[symbol] * T::power_of_two(scale.cell - scale.terms);
            let mut found = greatest(self.best_words(&span, symbol));
            if found.0 < best && span.len() >= 4 {
                found =
                    greatest([found, self.best_phrases(&span, symbol, best, scratch)].into_iter());
            }
            let (split, left, right) = found.1;
            pending.extend([(split..span.end, right), (span.start..split, left)]);
            phrases.push((span, symbol));
        }
        Parse {
            phrases,
            tags,
            log_probability: self.log_probability,
        }
    }

    /// The best expansion at each split that leaves a single word.
    fn best_words(
        &self,
        span: &Range<usize>,
        parent: usize,
    ) -> impl Iterator<Item = (T, Expansion)> {
        let (nonterminals, padded) = (self.shape.nonterminals, self.shape.padded());
        self.word_splits(span.clone()).map(move |(split, factor)| {
            let rules = self.word_rules[split.rules + parent..]
                .iter()
                .step_by(padded);
            let values = self.cell(split.other.clone()).iter().zip(rules);
            let first_symbol = if split.other.len() == 1 {
                nonterminals
            } else {
                0
            };
            let (value, other) = greatest(
                values
                    .map(|(&other, &rule)| other * factor * rule)
                    .zip(first_symbol..),
            );
            let expansions = (nonterminals..).map(|tag| match split.word == span.start {
                true => (split.word + 1, tag, other),
                false => (split.word, other, tag),
            });
            let tags = self.cell(split.word..split.word + 1).iter().zip(expansions);
            let (_, expansion) = greatest(tags.map(|(&word, (at, left, right))| {
                (
                    word * self.rules[self.shape.position(left, right) + parent],
                    (at, left, right),
                )
            }));
            (value, expansion)
        })
    }

    /// The best expansion into two phrases.
    fn best_phrases(
        &self,
        span: &Range<usize>,
        parent: usize,
        best: T,
        scratch: &mut Scratch<T>,
    ) -> (T, Expansion) {
        let padded = self.shape.padded();
        let pairs = scratch.pairs.take(self.shape.nonterminals * padded);
        self.pool(
            span,
            self.right_children(span, &mut scratch.children),
            pairs,
        );
        let rules = self
            .rules
            .chunks_exact(padded)
            .map(|parents| parents[parent]);
        let terms = pairs
            .iter()
            .zip(rules)
            .map(|(&pair, rule)| pair * rule)
            .zip(0..);
        let (value, pair) = terms
            .clone()
            .find(|(term, _)| *term >= best)
            .unwrap_or_else(|| greatest(terms));
        let (left, right) = (pair / padded, pair % padded);
        // Padding wins only among zeros, and then a word split is taken instead.
        let right = right.min(self.shape.nonterminals - 1);
        let (_, split) = greatest(Self::phrase_splits(span).map(|split| {
            let children = self.cell(span.start..split)[left] * self.cell(split..span.end)[right];
            (children * self.factor(span, split), split)
        }));
        (value, (split, left, right))
    }
}
