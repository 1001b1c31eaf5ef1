//! The downward pass: the upward pass differentiated, which gives marginals and expected counts
//! (Eisner, 2016).

use std::ops::Range;

use super::inside::{Buffer, Inside, SPANS_AT_ONCE, Scratch, scale_in_place, scale_into};
use super::number::Number;
use super::{Counts, Shape};
use crate::kernels::{Matrix, MatrixMut, Semiring, Update};

/// The gradients of the log probability with respect to the parts of an [`Inside`].
pub(super) struct Outside<T> {
    cells: Buffer<T>,
    words: Buffer<T>,
    word_rules: Buffer<T>,
    /// For some spans: with respect to their terms, before the cell was rescaled.
    terms: Buffer<T>,
    /// For the same spans: with respect to their pooled pairs.
    pairs: Buffer<T>,
    /// The rules between nonterminals, a row for each parent.
    rules_by_parent: Buffer<T>,
}

impl<T> Default for Outside<T> {
    fn default() -> Self {
        let empty = Buffer::default;
        Self {
            cells: empty(),
            words: empty(),
            word_rules: empty(),
            terms: empty(),
            pairs: empty(),
            rules_by_parent: empty(),
        }
    }
}

/// The probability of each symbol over each span, given the sentence.
pub(super) struct Posterior<'a, T: Number> {
    chart: &'a Inside<'a, T>,
    cells: &'a [T],
    words: &'a [T],
}

impl<T: Number> Posterior<'_, T> {
    /// By preterminal for one word, by nonterminal for more.
    pub fn symbols(&self, span: Range<usize>) -> impl Iterator<Item = f32> {
        let gradients = match span.len() {
            1 => &self.words[span.start * self.chart.shape.preterminals..],
            _ => &self.cells[self.chart.offset(span.clone())..],
        };
        let values = self.chart.cell(span).iter();
        values
            .zip(gradients)
            .map(|(&value, &gradient)| (value * gradient).to_f32())
    }
}

impl<T: Number> Inside<'_, T> {
    fn sum(&self, update: Update, out: MatrixMut<T>, left: Matrix<T>, right: Matrix<T>) {
        T::product(self.isa, Semiring::Sum, update, out, left, right);
    }

    /// The expected counts of a sentence that has a tree.
    pub fn counts(&self, outside: &mut Outside<T>, scratch: &mut Scratch<T>, counts: &mut Counts) {
        let Counts {
            root,
            parents,
            rules,
            words,
        } = counts;
        T::write_to(&mut rules.values, |gradients| {
            let posterior = self.posterior(outside, scratch, Some(gradients));
            gradients
                .iter_mut()
                .zip(&*self.rules)
                .for_each(|(count, &rule)| *count = *count * rule);
            root.clear();
            root.extend(posterior.symbols(0..self.length));
            words.clear();
            words.extend((0..self.length).flat_map(|word| posterior.symbols(word..word + 1)));
            parents.fill(0.0);
            for end in 2..=self.length {
                for start in 0..end - 1 {
                    let symbols = posterior.symbols(start..end);
                    parents
                        .iter_mut()
                        .zip(symbols)
                        .for_each(|(sum, count)| *sum += count);
                }
            }
        });
    }

    /// Runs the pass. `rule_gradients`, if given, is laid out like the rules.
    pub fn posterior<'b>(
        &'b self,
        outside: &'b mut Outside<T>,
        scratch: &mut Scratch<T>,
        mut rule_gradients: Option<&mut [T]>,
    ) -> Posterior<'b, T> {
        let Shape {
            nonterminals,
            preterminals,
        } = self.shape;
        let (length, padded) = (self.length, self.shape.padded());
        let (pair_count, entries) = (nonterminals * padded, self.shape.word_entries());
        let (phrase_rules, word_rules) = self.rules.split_at(self.shape.phrase_entries());

        let mut pass = Pass {
            chart: self,
            cells: outside.cells.zeroed(self.offset(length..length) + padded),
            words: outside.words.zeroed(length * preterminals),
            word_rules: outside.word_rules.zeroed(length * entries),
            children: &mut scratch.children,
        };
        scale_into(
            &mut pass.cells[self.offset(0..length)..],
            &self.root,
            self.total.reciprocal(),
        );
        let by_parent = outside.rules_by_parent.take(nonterminals * pair_count);
        for (parent, row) in by_parent.chunks_exact_mut(pair_count).enumerate() {
            let rules = phrase_rules.chunks_exact(padded);
            row.iter_mut()
                .zip(rules)
                .for_each(|(value, parents)| *value = parents[parent]);
        }

        // Several widths wait here, so that one deep product gives the rules' gradients.
        let terms = outside.terms.take(2 * SPANS_AT_ONCE * padded);
        let pooled = scratch.pairs.take(2 * SPANS_AT_ONCE * pair_count);
        let (mut waiting, mut update) = (0, Update::Set);
        for (width, starts) in self.batches().into_iter().rev() {
            let spans = starts.clone().map(|start| start..start + width);
            let new_terms = &mut terms[waiting * padded..];
            for (span, terms) in spans.clone().zip(new_terms.chunks_exact_mut(padded)) {
                pass.through_words(span, terms);
            }
            if width >= 4 {
                let pairs = outside.pairs.take(starts.len() * pair_count);
                self.sum(
                    Update::Set,
                    MatrixMut::new(pairs, starts.len(), pair_count),
                    Matrix::strided(new_terms, starts.len(), nonterminals, padded),
                    Matrix::new(by_parent, nonterminals, pair_count),
                );
                for (span, pairs) in spans.zip(pairs.chunks_exact(pair_count)) {
                    let room = rule_gradients
                        .is_some()
                        .then(|| &mut pooled[waiting * pair_count..]);
                    waiting += usize::from(room.is_some());
                    pass.through_phrases(&span, pairs, room);
                }
            }
            if let Some(gradients) = &mut rule_gradients
                && (waiting >= SPANS_AT_ONCE || (width, starts.start) == (2, 0))
            {
                self.sum(
                    update,
                    MatrixMut::new(gradients, pair_count, padded),
                    Matrix::new(pooled, waiting, pair_count).transposed(),
                    Matrix::new(terms, waiting, padded),
                );
                (waiting, update) = (0, Update::Add);
            }
        }

        let contracted = Matrix::new(pass.word_rules, length, entries);
        let out = MatrixMut::new(pass.words, length, preterminals);
        self.sum(
            Update::Add,
            out,
            contracted,
            Matrix::new(word_rules, preterminals, entries).transposed(),
        );
        if let Some(gradients) = rule_gradients {
            let out = MatrixMut::new(&mut gradients[phrase_rules.len()..], preterminals, entries);
            let words = Matrix::new(self.words, length, preterminals).transposed();
            self.sum(Update::Set, out, words, contracted);
        }
        Posterior {
            chart: self,
            cells: pass.cells,
            words: pass.words,
        }
    }
}

/// The gradients that a span hands down to its children.
struct Pass<'a, 'b, T: Number> {
    chart: &'a Inside<'a, T>,
    cells: &'a mut [T],
    words: &'a mut [T],
    word_rules: &'a mut [T],
    children: &'b mut Buffer<T>,
}

impl<T: Number> Pass<'_, '_, T> {
    /// Writes the gradient of a span's terms to `terms`, and follows its word splits.
    fn through_words(&mut self, span: Range<usize>, terms: &mut [T]) {
        let (chart, padded) = (self.chart, terms.len());
        let scale = chart.scale(span.clone());
        let cell = &self.cells[chart.offset(span.clone())..];
        scale_into(terms, cell, T::power_of_two(scale.terms - scale.cell));
        if let Some(bonus) = chart.bonus(span.clone()) {
            scale_in_place(terms, bonus);
        }
        for (split, factor) in chart.word_splits(span) {
            let scaled = self.children.take(padded);
            scale_into(scaled, terms, factor);
            let scaled = Matrix::new(scaled, 1, padded);
            let other = chart.cell(split.other.clone());
            let symbols = other.len();
            let gradient = match split.other.len() {
                1 => &mut self.words[split.other.start * symbols..],
                _ => &mut self.cells[chart.offset(split.other)..],
            };
            let rules = Matrix::new(&chart.word_rules[split.rules..], symbols, padded);
            chart.sum(
                Update::Add,
                MatrixMut::new(gradient, 1, symbols),
                scaled,
                rules.transposed(),
            );
            let out = MatrixMut::new(&mut self.word_rules[split.rules..], symbols, padded);
            chart.sum(Update::Add, out, Matrix::new(other, symbols, 1), scaled);
        }
    }

    /// Follows a span's phrase splits, given the gradient of its pooled pairs. The pairs themselves
    /// are too large to keep from the upward pass, so they are pooled again into `pooled`.
    fn through_phrases(&mut self, span: &Range<usize>, pairs: &[T], pooled: Option<&mut [T]>) {
        let chart = self.chart;
        let (nonterminals, padded) = (chart.shape.nonterminals, chart.shape.padded());
        let splits = Inside::<T>::phrase_splits(span);
        let pairs = Matrix::new(pairs, nonterminals, padded);

        let rights = chart.right_children(span, self.children);
        if let Some(pooled) = pooled {
            chart.pool(span, rights, pooled);
        }
        let lefts = &mut self.cells[chart.offset(span.start..splits.start)..];
        let out = MatrixMut::strided(lefts, splits.len(), nonterminals, padded);
        chart.sum(Update::Add, out, rights, pairs.transposed());

        let rights = self.children.take(splits.len() * padded);
        let out = MatrixMut::new(rights, splits.len(), padded);
        chart.sum(Update::Set, out, chart.left_children(span), pairs);
        for (split, gradient) in splits.zip(rights.chunks_exact_mut(padded)) {
            scale_in_place(gradient, chart.factor(span, split));
            let cell = &mut self.cells[chart.offset(split..span.end)..];
            cell.iter_mut()
                .zip(gradient)
                .for_each(|(sum, term)| *sum = *sum + *term);
        }
    }
}
