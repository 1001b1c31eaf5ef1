//! The upward pass: the sum or the maximum over the trees of every span (Baker, 1979).
//!
//! Three things keep it cheap. Splits are pooled before the rules are applied, so a width is one
//! matrix product. A preterminal covers one word, so its rules are contracted once a word. Cells
//! hold probabilities times a power of two, so no logarithm is taken on the way.

use std::borrow::Cow;
use std::ops::Range;

use aligned_vec::AVec;

use super::number::Number;
use super::{Shape, Tables};
use crate::SpanTable;
use crate::kernels::{Isa, Matrix, MatrixMut, Semiring, Update};

/// Spans whose pooled children are held at once.
pub(super) const SPANS_AT_ONCE: usize = 48;

/// Memory that is kept from one sentence to the next.
pub(super) struct Buffer<T>(AVec<T>);

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self(AVec::new(64))
    }
}

impl<T: Number> Buffer<T> {
    /// `length` entries, with whatever they held before.
    pub fn take(&mut self, length: usize) -> &mut [T] {
        if self.0.len() < length {
            self.0.resize(length, T::ZERO);
        }
        &mut self.0[..length]
    }

    pub fn zeroed(&mut self, length: usize) -> &mut [T] {
        let values = self.take(length);
        values.fill(T::ZERO);
        values
    }
}

/// The buffers behind an [`Inside`].
pub(super) struct InsideBuffers<T> {
    words: Buffer<T>,
    word_rules: Buffer<T>,
    cells: Buffer<T>,
    scales: Vec<Scale>,
}

/// Working space of the passes.
pub(super) struct Scratch<T> {
    /// For some spans, each pair of nonterminal children, pooled over the splits.
    pub pairs: Buffer<T>,
    /// The scaled children of one span.
    pub children: Buffer<T>,
}

impl<T> Default for InsideBuffers<T> {
    fn default() -> Self {
        let empty = Buffer::default;
        Self {
            words: empty(),
            word_rules: empty(),
            cells: empty(),
            scales: Vec::new(),
        }
    }
}

impl<T> Default for Scratch<T> {
    fn default() -> Self {
        Self {
            pairs: Buffer::default(),
            children: Buffer::default(),
        }
    }
}

/// Powers of two that belong to a span.
#[derive(Clone, Copy, Default)]
pub(super) struct Scale {
    /// The cell's true values are the stored ones times two to this power.
    pub cell: i32,
    /// The greatest scale among the splits. Their terms are summed at this one.
    pub terms: i32,
}

/// The terms of a span in which one child is a single word.
pub(super) struct WordSplit {
    /// The word's position.
    pub word: usize,
    /// Where, in the contracted rules, the rows for the other child's symbols start.
    pub rules: usize,
    /// The other child.
    pub other: Range<usize>,
}

/// A filled chart.
pub(super) struct Inside<'a, T: Number> {
    pub isa: Isa,
    pub semiring: Semiring,
    pub shape: Shape,
    pub length: usize,
    pub root: Cow<'a, [T]>,
    pub rules: Cow<'a, [T]>,
    /// By word and preterminal, over the word's greatest.
    pub words: &'a [T],
    /// By word: the rules of all preterminals, weighted by the word and combined.
    pub word_rules: &'a [T],
    bonuses: Option<&'a SpanTable<f32>>,
    cells: &'a mut [T],
    scales: &'a mut [Scale],
    /// The whole sentence's value, at the scale of the top cell.
    pub total: T,
    pub log_probability: f64,
}

impl<'a, T: Number> Inside<'a, T> {
    /// Fills the chart of a sentence of two words or more; `None` if `T` has too little range.
    pub fn new(
        isa: Isa,
        semiring: Semiring,
        tables: Tables<'a>,
        bonuses: Option<&'a SpanTable<f32>>,
        buffers: &'a mut InsideBuffers<T>,
        scratch: &mut Scratch<T>,
    ) -> Option<Self> {
        let (shape, length) = (tables.rules.shape(), tables.length());
        let Shape {
            nonterminals,
            preterminals,
        } = shape;
        let rules = T::from_probabilities(&tables.rules.values);

        let words = buffers.words.take(tables.words.len());
        let mut log_peaks = 0.0;
        for (logs, row) in tables
            .words
            .chunks(preterminals)
            .zip(words.chunks_mut(preterminals))
        {
            let peak = logs.iter().copied().fold(f32::MIN, f32::max);
            log_peaks += f64::from(peak);
            row.iter_mut()
                .zip(logs)
                .for_each(|(value, log)| *value = T::from_ln(log - peak));
        }
        let entries = shape.word_entries();
        let word_rules = buffers.word_rules.take(length * entries);
        T::product(
            isa,
            semiring,
            Update::Set,
            MatrixMut::new(word_rules, length, entries),
            Matrix::new(words, length, preterminals),
            Matrix::new(&rules[shape.phrase_entries()..], preterminals, entries),
        );

        let spans = length * (length + 1) + 1;
        buffers.scales.clear();
        buffers.scales.resize(spans, Scale::default());
        let mut chart = Self {
            isa,
            semiring,
            shape,
            length,
            root: T::from_probabilities(tables.root),
            rules,
            words,
            word_rules,
            bonuses,
            cells: buffers.cells.take(spans * shape.padded()),
            scales: &mut buffers.scales,
            total: T::ZERO,
            log_probability: 0.0,
        };
        for (width, starts) in chart.batches() {
            chart.fill(width, starts, scratch)?;
        }
        let mut total = [T::ZERO];
        let top = Matrix::new(chart.cell(0..length), nonterminals, 1);
        let root = Matrix::new(&chart.root, 1, nonterminals);
        T::product(
            isa,
            semiring,
            Update::Set,
            MatrixMut::new(&mut total, 1, 1),
            root,
            top,
        );
        T::scale(&total)?;
        let scale = f64::from(chart.scale(0..length).cell) * std::f64::consts::LN_2;
        chart.total = total[0];
        chart.log_probability = total[0].ln() + scale + log_peaks;
        Some(chart)
    }

    /// Every span of two words or more, narrowest first, as a width and some starts.
    pub fn batches(&self) -> Vec<(usize, Range<usize>)> {
        let of_width = |width| {
            let spans = self.length + 1 - width;
            let firsts = (0..spans).step_by(SPANS_AT_ONCE);
            firsts.map(move |first| (width, first..spans.min(first + SPANS_AT_ONCE)))
        };
        (2..=self.length).flat_map(of_width).collect()
    }

    /// A span's number. Spans with one start are consecutive.
    pub fn index(&self, span: Range<usize>) -> usize {
        span.start * self.length + span.end
    }

    /// Where a span's cell starts.
    pub fn offset(&self, span: Range<usize>) -> usize {
        self.index(span) * self.shape.padded()
    }

    /// The distance between the cells of neighbouring spans of one width.
    pub fn diagonal_stride(&self) -> usize {
        self.offset(Range { start: 1, end: 1 })
    }

    pub fn scale(&self, span: Range<usize>) -> Scale {
        self.scales[self.index(span)]
    }

    /// A span's values: by preterminal for one word, by nonterminal for more.
    pub fn cell(&self, span: Range<usize>) -> &[T] {
        match span.len() {
            1 => &self.words[span.start * self.shape.preterminals..][..self.shape.preterminals],
            _ => &self.cells[self.offset(span)..][..self.shape.nonterminals],
        }
    }

    /// What a span's sum over its splits is multiplied by.
    pub fn bonus(&self, span: Range<usize>) -> Option<T> {
        self.bonuses.map(|bonuses| T::from_ln(bonuses[span]))
    }

    /// What brings the product of two children to the scale of their parent's terms.
    pub fn factor(&self, span: &Range<usize>, split: usize) -> T {
        T::power_of_two(self.split_scale(span, split) - self.scale(span.clone()).terms)
    }

    fn split_scale(&self, span: &Range<usize>, split: usize) -> i32 {
        self.scale(span.start..split).cell + self.scale(split..span.end).cell
    }

    /// The splits at which both children are phrases.
    pub fn phrase_splits(span: &Range<usize>) -> Range<usize> {
        span.start + 2..span.end - 1
    }

    /// The splits that leave a single word, each with its factor. A two-word span has one.
    pub fn word_splits(&self, span: Range<usize>) -> impl Iterator<Item = (WordSplit, T)> + use<T> {
        let Range { start, end } = span;
        let split = |word: usize, row: usize, other, at| {
            let rules = word * self.shape.word_entries() + row * self.shape.padded();
            (WordSplit { word, rules, other }, self.factor(&span, at))
        };
        let row = if span.len() == 2 {
            self.shape.nonterminals
        } else {
            0
        };
        let first = split(start, row, start + 1..end, start + 1);
        let last = split(end - 1, self.shape.symbols(), start..end - 1, end - 1);
        [first, last].into_iter().take(span.len() - 1)
    }

    /// The left children of a span's phrase splits, a padded row each.
    pub fn left_children(&self, span: &Range<usize>) -> Matrix<'_, T> {
        let splits = Self::phrase_splits(span);
        let first = &self.cells[self.offset(span.start..splits.start)..];
        Matrix::strided(
            first,
            splits.len(),
            self.shape.nonterminals,
            self.shape.padded(),
        )
    }

    /// The right children of a span's phrase splits, a padded row each, times their factors.
    pub fn right_children<'b>(
        &self,
        span: &Range<usize>,
        room: &'b mut Buffer<T>,
    ) -> Matrix<'b, T> {
        let (splits, padded) = (Self::phrase_splits(span), self.shape.padded());
        let rows = room.take(splits.len() * padded);
        for (split, row) in splits.clone().zip(rows.chunks_exact_mut(padded)) {
            let child = &self.cells[self.offset(split..span.end)..][..padded];
            scale_into(row, child, self.factor(span, split));
        }
        Matrix::new(rows, splits.len(), padded)
    }

    /// Writes each pair of nonterminal children of a span, pooled over its splits.
    pub fn pool(&self, span: &Range<usize>, rights: Matrix<T>, pairs: &mut [T]) {
        let out = MatrixMut::new(pairs, self.shape.nonterminals, self.shape.padded());
        let lefts = self.left_children(span).transposed();
        T::product(self.isa, self.semiring, Update::Set, out, lefts, rights);
    }

    fn fill(&mut self, width: usize, starts: Range<usize>, scratch: &mut Scratch<T>) -> Option<()> {
        let (isa, semiring) = (self.isa, self.semiring);
        let (nonterminals, padded) = (self.shape.nonterminals, self.shape.padded());
        let spans = starts.clone().map(|start| start..start + width);
        for span in spans.clone() {
            let splits = span.start + 1..span.end;
            let terms = splits.map(|split| self.split_scale(&span, split)).max()?;
            self.scales[self.index(span)].terms = terms;
        }
        let has_phrase_splits = width >= 4;
        if has_phrase_splits {
            let pair_count = nonterminals * padded;
            let pairs = scratch.pairs.take(starts.len() * pair_count);
            for (span, pairs) in spans.clone().zip(pairs.chunks_exact_mut(pair_count)) {
                self.pool(
                    &span,
                    self.right_children(&span, &mut scratch.children),
                    pairs,
                );
            }
            let (first, stride) = (
                self.offset(starts.start..starts.start + width),
                self.diagonal_stride(),
            );
            T::product(
                isa,
                semiring,
                Update::Set,
                MatrixMut::strided(&mut self.cells[first..], starts.len(), padded, stride),
                Matrix::new(pairs, starts.len(), pair_count),
                Matrix::new(&self.rules, pair_count, padded),
            );
        }
        for span in spans {
            let offset = self.offset(span.clone());
            let mut update = if has_phrase_splits {
                Update::Add
            } else {
                Update::Set
            };
            for (split, factor) in self.word_splits(span.clone()) {
                let other = self.cell(split.other);
                let symbols = other.len();
                let scaled = scratch.children.take(symbols);
                scale_into(scaled, other, factor);
                T::product(
                    isa,
                    semiring,
                    update,
                    MatrixMut::new(&mut self.cells[offset..], 1, padded),
                    Matrix::new(scaled, 1, symbols),
                    Matrix::new(&self.word_rules[split.rules..], symbols, padded),
                );
                update = Update::Add;
            }
            let bonus = self.bonus(span.clone());
            let cell = &mut self.cells[offset..][..nonterminals];
            if let Some(bonus) = bonus {
                // The sum must be in range by itself, or a large bonus would hide its lost terms.
                T::scale(cell)?;
                scale_in_place(cell, bonus);
            }
            let exponent = T::scale(cell)?;
            scale_in_place(cell, T::power_of_two(-exponent));
            let scale = &mut self.scales[self.index(span)];
            scale.cell = scale.terms + exponent;
        }
        Some(())
    }
}

pub(super) fn scale_into<T: Number>(out: &mut [T], values: &[T], factor: T) {
    out.iter_mut()
        .zip(values)
        .for_each(|(out, &value)| *out = value * factor);
}

pub(super) fn scale_in_place<T: Number>(values: &mut [T], factor: T) {
    values.iter_mut().for_each(|value| *value = *value * factor);
}
