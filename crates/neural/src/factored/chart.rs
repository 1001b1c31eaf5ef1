//! The inside and outside passes over some sentences of one length: one matrix product a width.

use chart::SpanTable;
use rayon::prelude::*;
use tch::{Kind, Tensor};

use super::{Rules, Words};
use crate::architecture::MAX_ENTRIES;
use crate::ops::{Cells, Operand, Spans};

/// What the charts of a step or a query share.
pub(super) struct Chart<'a> {
    rules: &'a Rules,
    words: &'a Words,
    /// The matrix from inside vectors to child vectors, and its transpose.
    up: Operand<'a>,
    down: Operand<'a>,
}

/// A chart after its inside pass.
pub(super) struct Filled {
    pub spans: Spans,
    cells: Box<dyn Cells>,
    /// A row for each span of two words or more.
    inside: Tensor,
    /// A row for each sentence: its probability, at the scale of its inside vector.
    pub totals: Tensor,
    /// In double precision.
    pub log_probabilities: Tensor,
}

impl Spans {
    /// How many have two words or more.
    pub(super) fn phrases(self) -> usize {
        self.count() - self.of_width(1).len()
    }

    /// The rows of one width, in a matrix with a row for each span of two words or more.
    pub(super) fn phrase_rows(self, matrix: &Tensor, width: usize) -> Tensor {
        let length = self.length - 1;
        Self { length, ..self }.rows(matrix, width - 1)
    }
}

impl Filled {
    pub fn inside(&self, width: usize) -> Tensor {
        self.spans.phrase_rows(&self.inside, width)
    }
}

impl Rules {
    /// How many sentences of this length may be in memory together.
    pub(super) fn sentences_at_once(&self, length: usize) -> usize {
        (MAX_ENTRIES / 2 / (length * (length + 1) * self.states())).max(1)
    }
}

impl<'a> Chart<'a> {
    pub fn new(rules: &'a Rules, words: &'a Words) -> Self {
        Self {
            rules,
            words,
            up: rules.backend.operand(&rules.phrases, false),
            down: rules.backend.operand(&rules.phrases, true),
        }
    }

    /// Applies `work` to each job, in parallel where the backend gains by it.
    pub fn map<J: Send, R: Send>(&self, jobs: Vec<J>, work: impl Fn(J) -> R + Sync) -> Vec<R> {
        if self.rules.backend.shares_out_charts() {
            jobs.into_par_iter().with_max_len(1).map(&work).collect()
        } else {
            jobs.into_iter().map(work).collect()
        }
    }

    /// The inside pass. `tokens` are places among the words, and `inside` is room for the result.
    pub fn fill(
        &self,
        spans: Spans,
        tokens: &Tensor,
        bonuses: Option<&[SpanTable<f32>]>,
        inside: Tensor,
    ) -> Filled {
        let Self { rules, words, .. } = self;
        let mut cells = rules.backend.cells(spans, rules.states(), bonuses);
        cells.set_children(1, &|out| {
            let _ = words.children.index_select_out(out, 0, tokens);
        });
        for width in 2..=spans.length {
            let mut rows = spans.phrase_rows(&inside, width);
            cells.merge(width, &mut rows);
            if width < spans.length {
                cells.set_children(width, &|out| self.up.multiply_into(out, &rows));
            }
        }
        let totals = spans.phrase_rows(&inside, spans.length) * &*rules.top;
        let totals = totals.sum_dim_intlist(1, true, None);
        let of_words = words.scales.index_select(0, tokens);
        let of_words = of_words.view([-1, spans.length as i64]);
        Filled {
            log_probabilities: totals.view(-1).to_kind(Kind::Double).log()
                + cells.top_scales()
                + of_words.sum_dim_intlist(1, false, None),
            spans,
            cells,
            inside,
            totals,
        }
    }

    /// The outside pass, for `weight` times the log probabilities. From the widest spans down to
    /// the words, the gradient of the child vectors goes to `room`'s matrix for that width. `visit`
    /// gets the width, that gradient and, but for words, the inside and outside vectors.
    pub fn unwind(
        &self,
        mut filled: Filled,
        weight: f64,
        room: impl Fn(usize) -> Tensor,
        mut visit: impl FnMut(usize, &Tensor, Option<[Tensor; 2]>),
    ) {
        let length = filled.spans.length;
        let at_top = &*self.rules.top * weight / &filled.totals;
        for width in (1..=length).rev() {
            let mut gradient = room(width);
            let outside = if width == length {
                let _ = gradient.zero_();
                Some(filled.cells.set_outside(width, &|out| out.copy_(&at_top)))
            } else {
                filled.cells.of_children(width, &mut gradient);
                let fill = |out: &mut Tensor| self.down.multiply_into(out, &gradient);
                (width > 1).then(|| filled.cells.set_outside(width, &fill))
            };
            let vectors = outside.map(|outside| [filled.inside(width), outside]);
            visit(width, &gradient, vectors);
        }
    }
}
