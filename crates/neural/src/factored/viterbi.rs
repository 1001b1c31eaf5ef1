//! The likeliest tree of a simple PCFG, on the processor.
//!
//! Given its parent, each child is chosen alone, so the maximum factorises as the sum does. That
//! fails in rank space, where a rule's probability is itself a sum over states.

use std::ops::Range;

use chart::dense::Parse;
use chart::kernels::{Isa, Matrix, MatrixMut, Semiring, Update, product};
use rayon::prelude::*;
use tch::Device;

use super::Grammar;
use crate::ops::Spans;
use crate::ops::memory::floats;

/// One sentence's maxima. Each span's are divided by the exponential of its scale.
struct Maxima<'a> {
    spans: Spans,
    nonterminals: usize,
    /// The factors, by symbol, side and parent.
    factors: &'a [f32],
    /// For each width, by start and symbol: preterminals for words, and otherwise nonterminals.
    symbols: Vec<Vec<f32>>,
    /// By span, side and parent: the best symbol's weight times its factor.
    children: Vec<f32>,
    scales: Vec<f64>,
}

impl Grammar {
    /// Nothing if the states are not the nonterminals.
    pub fn viterbi(&self, sentences: &[&[u32]]) -> Vec<Option<Parse>> {
        let factors = &self.rules.factors;
        if factors.parents.is_some() {
            return vec![None; sentences.len()];
        }
        let on_host =
            [&factors.root, &factors.children, &self.lexicon].map(|all| all.to(Device::Cpu));
        let [root, factors, lexicon] = on_host.each_ref().map(floats);
        let tags = self.lexicon.size()[1] as usize;
        let parse = |sentence: &&[u32]| {
            let words = sentence
                .iter()
                .map(|&word| &lexicon[word as usize * tags..][..tags]);
            let maxima = Maxima::new(self.rules.backend.isa(), root.len(), factors, words);
            Some(maxima.best_parse(root)).filter(|parse| parse.log_probability.is_finite())
        };
        sentences.par_iter().with_max_len(4).map(parse).collect()
    }
}

/// The place of the greatest value, and that value.
fn greatest<T: Into<f64>>(values: impl Iterator<Item = T>) -> (usize, f64) {
    let (value, place) = chart::dense::greatest(values.map(Into::into).zip(0..));
    (place, value)
}

impl<'a> Maxima<'a> {
    /// Each of `words` is a log probability for each preterminal.
    fn new(
        isa: Isa,
        nonterminals: usize,
        factors: &'a [f32],
        words: impl ExactSizeIterator<Item = &'a [f32]>,
    ) -> Self {
        let (length, columns) = (words.len(), 2 * nonterminals);
        let spans = Spans {
            sentences: 1,
            length,
        };
        let mut chart = Self {
            spans,
            nonterminals,
            factors,
            symbols: Vec::new(),
            children: vec![0.0; spans.count() * columns],
            scales: Vec::new(),
        };
        let mut tags = Vec::new();
        for logs in words {
            let (_, peak) = greatest(logs.iter().copied());
            tags.extend(logs.iter().map(|log| (log - peak as f32).exp()));
            chart.scales.push(peak);
        }
        chart.symbols.push(tags);
        for width in 1..=length {
            if width > 1 {
                chart.merge(width);
            }
            let (places, symbols) = (spans.of_width(width), &chart.symbols[width - 1]);
            let (rows, count) = (places.len(), symbols.len() / places.len());
            let factors = Matrix::new(chart.factors_for(width), count, columns);
            let out = MatrixMut::new(&mut chart.children[places.start * columns..], rows, columns);
            let symbols = Matrix::new(symbols, rows, count);
            product(isa, Semiring::Max, Update::Set, out, symbols, factors);
        }
        chart
    }

    /// The factors from the first symbol that can cover this many words.
    fn factors_for(&self, width: usize) -> &'a [f32] {
        let first = if width == 1 { self.nonterminals } else { 0 };
        &self.factors[first * 2 * self.nonterminals..]
    }

    /// At each split: the two children's weights by parent, and their log scale.
    fn splits(&self, span: Range<usize>) -> impl Iterator<Item = (&[f32], &[f32], f64)> {
        (span.start + 1..span.end).map(move |split| {
            let left = self.spans.place(0, span.start, split - span.start);
            let right = self.spans.place(0, split, span.end - split);
            let half = |at: usize| &self.children[at * self.nonterminals..][..self.nonterminals];
            (
                half(2 * left),
                half(2 * right + 1),
                self.scales[left] + self.scales[right],
            )
        })
    }

    fn merge(&mut self, width: usize) {
        let mut rows = vec![0.0f32; self.spans.starts(width) * self.nonterminals];
        for (start, row) in rows.chunks_mut(self.nonterminals).enumerate() {
            let (_, scale) = greatest(self.splits(start..start + width).map(|split| split.2));
            for (lefts, rights, log) in self.splits(start..start + width) {
                let weight = ((log - scale) as f32).exp();
                for (best, (left, right)) in row.iter_mut().zip(lefts.iter().zip(rights)) {
                    *best = best.max(left * right * weight);
                }
            }
            let (_, peak) = greatest(row.iter().copied());
            row.iter_mut().for_each(|value| *value /= peak as f32);
            self.scales.push(scale + peak.ln());
        }
        self.symbols.push(rows);
    }

    /// The best symbol for a span, given the weight of each, and their product.
    fn best_symbol(
        &self,
        span: &Range<usize>,
        weights: impl Iterator<Item = &'a f32>,
    ) -> (usize, f64) {
        let rows = &self.symbols[span.len() - 1];
        let count = rows.len() / self.spans.starts(span.len());
        let values = rows[span.start * count..][..count].iter().zip(weights);
        greatest(values.map(|(value, weight)| value * weight))
    }

    fn best_parse(&self, root: &'a [f32]) -> Parse {
        let length = self.spans.length;
        let (top, weight) = self.best_symbol(&(0..length), root.iter());
        let (mut phrases, mut tags) = (Vec::new(), vec![0; length]);
        let mut pending = vec![(0..length, top)];
        while let Some((span, symbol)) = pending.pop() {
            if span.len() == 1 {
                tags[span.start] = symbol;
                continue;
            }
            let splits = self.splits(span.clone());
            let logs = splits
                .map(|(lefts, rights, log)| f64::from(lefts[symbol] * rights[symbol]).ln() + log);
            let split = span.start + 1 + greatest(logs).0;
            for (side, child) in [(1, split..span.end), (0, span.start..split)] {
                let column = &self.factors_for(child.len())[side * self.nonterminals + symbol..];
                let (best, _) =
                    self.best_symbol(&child, column.iter().step_by(2 * self.nonterminals));
                pending.push((child, best));
            }
            phrases.push((span, symbol));
        }
        Parse {
            phrases,
            tags,
            log_probability: weight.ln() + self.scales[self.spans.count() - 1],
        }
    }
}
