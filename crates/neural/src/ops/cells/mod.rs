//! The cells of a factored chart over some sentences of one length: all of its work but the matrix
//! products.
//!
//! A span has an *inside* vector, with an entry for each state, and a vector twice as long for its
//! weight as a *child*: of each state on the left, then on the right. Each is divided by its
//! greatest entry, whose logarithm is kept in double precision. Gradients take those scales for
//! constants, so an inside vector times its gradient, the *outside* vector, is a posterior.
//!
//! The spans of one width go in and out as the rows of a matrix, by sentence and then by start.

mod fused;
mod strided;

use std::ops::Range;

use chart::SpanTable;
use tch::Tensor;

use super::{Backend, Choice};

/// The spans of some sentences of one length, in order of width, sentence and start.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spans {
    pub sentences: usize,
    pub length: usize,
}

impl Spans {
    /// How many spans of this width a sentence has.
    pub fn starts(self, width: usize) -> usize {
        self.length + 1 - width
    }

    /// The places of the spans of this width.
    pub fn of_width(self, width: usize) -> Range<usize> {
        let first = self.sentences * (width - 1) * (2 * self.length + 2 - width) / 2;
        first..first + self.sentences * self.starts(width)
    }

    pub fn place(self, sentence: usize, start: usize, width: usize) -> usize {
        self.of_width(width).start + sentence * self.starts(width) + start
    }

    pub fn count(self) -> usize {
        self.of_width(self.length).end
    }

    /// The rows of one width, in a matrix with a row for each span.
    pub fn rows(self, matrix: &Tensor, width: usize) -> Tensor {
        let places = self.of_width(width);
        matrix.narrow(0, places.start as i64, places.len() as i64)
    }

    /// One value a span, from one table a sentence.
    fn flatten(self, tables: &[SpanTable<f32>]) -> Vec<f64> {
        let mut values = Vec::with_capacity(self.count());
        for width in 1..=self.length {
            for table in tables {
                let starts = 0..self.starts(width);
                values.extend(starts.map(|start| f64::from(table[start..start + width])));
            }
        }
        values
    }
}

/// The inside pass goes up through the widths with `merge` and `set_children`, and the outside pass
/// comes down with `set_outside` and `of_children`.
pub(crate) trait Cells {
    /// Sums the splits of each span of two words or more, and writes the inside vectors.
    fn merge(&mut self, width: usize, inside: &mut Tensor);

    /// Has `fill` write the child vectors, at the scale of the inside vectors.
    fn set_children(&mut self, width: usize, fill: &dyn Fn(&mut Tensor));

    /// The log scale of each whole sentence's inside vector.
    fn top_scales(&self) -> Tensor;

    /// Has `fill` write the outside vectors of spans of two words or more, and returns them.
    fn set_outside(&mut self, width: usize, fill: &dyn Fn(&mut Tensor)) -> Tensor;

    /// Writes the gradient of what `set_children` was given.
    fn of_children(&mut self, width: usize, gradient: &mut Tensor);
}

impl Backend {
    /// `bonuses` are added to the log weights of each sentence's spans of two words or more.
    pub(crate) fn cells(
        self,
        spans: Spans,
        states: usize,
        bonuses: Option<&[SpanTable<f32>]>,
    ) -> Box<dyn Cells> {
        let bonuses = bonuses.map(|tables| spans.flatten(tables));
        match self.0 {
            Choice::Fused(_) => Box::new(fused::Fused::new(self, spans, states, bonuses)),
            Choice::Torch(_) => Box::new(strided::Strided::new(self, spans, states, bonuses)),
        }
    }

    /// How many sentences are best put in one chart. On the processor each chart has one thread,
    /// and should stay in the cache and yet have rows enough to pay for reading the rules.
    pub(crate) fn sentences_in_a_chart(self, states: usize) -> usize {
        match self.0 {
            Choice::Fused(_) if states < 512 => 4,
            Choice::Fused(_) => 8,
            Choice::Torch(_) => 256,
        }
    }

    /// Whether several charts are best filled at once, each on a thread.
    pub(crate) fn shares_out_charts(self) -> bool {
        matches!(self.0, Choice::Fused(_))
    }
}
