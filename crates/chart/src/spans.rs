//! Tables with an entry for each span, and minimum-risk decoding over them (Goodman, 1996).

use std::ops::{Index, IndexMut, Range};

/// A value for each span `start..end` of a sentence.
#[derive(Clone, Debug, PartialEq)]
pub struct SpanTable<T> {
    length: usize,
    values: Vec<T>,
}

impl<T: Clone> SpanTable<T> {
    /// A table for a sentence of `length` words, with `value` everywhere.
    pub fn new(length: usize, value: T) -> Self {
        Self {
            length,
            values: vec![value; length * (length + 1) / 2],
        }
    }
}

impl<T> SpanTable<T> {
    /// A table that holds `value(span)`.
    pub fn from_fn(length: usize, value: impl FnMut(Range<usize>) -> T) -> Self {
        let mut values = Vec::with_capacity(length * (length + 1) / 2);
        let spans = (1..=length).flat_map(|end| (0..end).map(move |start| start..end));
        values.extend(spans.map(value));
        Self { length, values }
    }

    /// The spans of two words or more with their values, by start and then by end.
    pub fn phrases(&self) -> impl Iterator<Item = (Range<usize>, &T)> {
        let from = |start: usize| (start + 2..=self.length).map(move |end| start..end);
        let spans = (0..self.length).flat_map(from);
        spans.map(|span| (span.clone(), &self[span]))
    }

    /// The number of words.
    pub fn length(&self) -> usize {
        self.length
    }

    fn position(span: Range<usize>) -> usize {
        assert!(span.start < span.end, "a span has at least one word");
        span.end * (span.end - 1) / 2 + span.start
    }
}

impl<T> Index<Range<usize>> for SpanTable<T> {
    type Output = T;

    fn index(&self, span: Range<usize>) -> &T {
        &self.values[Self::position(span)]
    }
}

impl<T> IndexMut<Range<usize>> for SpanTable<T> {
    fn index_mut(&mut self, span: Range<usize>) -> &mut T {
        &mut self.values[Self::position(span)]
    }
}

impl SpanTable<f32> {
    /// The binary tree whose spans have the greatest sum: those of two words or more, each before
    /// its children. Over span marginals, this is the tree of least expected bracket error.
    pub fn best_tree(&self) -> Vec<Range<usize>> {
        let mut best = SpanTable::new(self.length, (0.0f32, 0));
        for end in 2..=self.length {
            for start in (0..end - 1).rev() {
                let mut top = (f32::NEG_INFINITY, start + 1);
                for split in start + 1..end {
                    let sum = best[start..split].0 + best[split..end].0;
                    if sum > top.0 {
                        top = (sum, split);
                    }
                }
                best[start..end] = (top.0 + self[start..end], top.1);
            }
        }
        let mut spans = Vec::new();
        let mut pending = Vec::from_iter(Some(0..self.length));
        while let Some(span) = pending.pop() {
            if span.len() > 1 {
                let split = best[span.clone()].1;
                pending.extend([split..span.end, span.start..split]);
                spans.push(span);
            }
        }
        spans
    }
}
