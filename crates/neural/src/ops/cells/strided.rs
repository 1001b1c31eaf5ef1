//! The cells in libtorch's operations: a fixed number of them for each width, none of which makes
//! the host wait for the device.
//!
//! A sentence's child vectors fill a square. The left half for the span from i to j is at (i, j) and
//! the right half at (j, i), so all the children of one width's spans are two strided views.

use tch::{Kind, Tensor};

use super::{Cells, Spans};
use crate::ops::Backend;

pub(super) struct Strided {
    backend: Backend,
    spans: Spans,
    bonuses: Option<Tensor>,
    children: Tensor,
    child_scales: Tensor,
    of_children: Option<Tensor>,
    /// The log scales of the latest width's inside vectors.
    inside_scales: Tensor,
    /// For each width from two up, the weight of each split: one number, and not one a state.
    weights: Vec<Tensor>,
    /// For each width from one up, what the child vectors were divided by.
    peaks: Vec<Tensor>,
}

impl Strided {
    pub fn new(backend: Backend, spans: Spans, states: usize, bonuses: Option<Vec<f64>>) -> Self {
        let (sentences, side) = (spans.sentences as i64, spans.length as i64 + 1);
        let doubles = (Kind::Double, backend.device());
        Self {
            backend,
            spans,
            bonuses: bonuses.map(|bonuses| backend.tensor(&bonuses)),
            children: backend.empty(&[sentences, side, side, states as i64]),
            child_scales: Tensor::empty([sentences, side, side, 1], doubles),
            of_children: None,
            inside_scales: Tensor::zeros([1], doubles),
            weights: Vec::new(),
            peaks: Vec::new(),
        }
    }

    /// By sentence, span of this width, `count` cells that are `step` apart, and entry.
    fn view(&self, square: &Tensor, width: usize, [first, step, count]: [usize; 3]) -> Tensor {
        let (side, entries) = (self.spans.length + 1, square.size()[3] as usize);
        let size = [
            self.spans.sentences,
            self.spans.starts(width),
            count,
            entries,
        ];
        let strides = [
            side * side * entries,
            (side + 1) * entries,
            step * entries,
            1,
        ];
        let [size, strides] = [size, strides].map(|all| all.map(|value| value as i64));
        square.as_strided(size, strides, (first * entries) as i64)
    }

    /// The left children and the right children, at each split.
    fn splits(&self, square: &Tensor, width: usize) -> [Tensor; 2] {
        [1, width * (self.spans.length + 1) + 1]
            .map(|first| self.view(square, width, [first, 1, width - 1]))
    }

    /// Both halves of the spans themselves.
    fn halves(&self, square: &Tensor, width: usize) -> Tensor {
        self.view(square, width, [width, width * self.spans.length, 2])
    }

    /// A matrix of one width's rows, in the shape of those views.
    fn unfold(&self, rows: &Tensor, width: usize, count: i64) -> Tensor {
        let starts = self.spans.starts(width) as i64;
        rows.view([self.spans.sentences as i64, starts, count, -1])
    }

    fn room(&self, width: usize, halves: i64) -> Tensor {
        let rows = self.spans.of_width(width).len() as i64;
        self.backend
            .empty(&[rows, halves * self.children.size()[3]])
    }
}

impl Cells for Strided {
    fn merge(&mut self, width: usize, inside: &mut Tensor) {
        let [lefts, rights] = self.splits(&self.child_scales, width);
        let logs = lefts + rights;
        let scales = logs.amax(2, true);
        let weights = (logs - &scales).exp_().to_kind(Kind::Float);
        let [lefts, rights] = self.splits(&self.children, width);
        let sums = weights.transpose(2, 3).matmul(&(lefts * rights));
        let peaks = sums.amax(3, true);
        let _ = sums.div_out(&self.unfold(inside, width, 1), &peaks);
        self.inside_scales = scales + peaks.log();
        if let Some(bonuses) = &self.bonuses {
            self.inside_scales += self.unfold(&self.spans.rows(bonuses, width), width, 1);
        }
        self.weights.push(weights / peaks);
    }

    fn set_children(&mut self, width: usize, fill: &dyn Fn(&mut Tensor)) {
        let mut rows = self.room(width, 2);
        fill(&mut rows);
        let rows = self.unfold(&rows, width, 2);
        let peaks = rows.amax([2, 3], true);
        let _ = rows.div_out(&self.halves(&self.children, width), &peaks);
        self.halves(&self.child_scales, width)
            .copy_(&(&self.inside_scales + peaks.log()));
        self.peaks.push(peaks);
    }

    fn top_scales(&self) -> Tensor {
        self.inside_scales.view(-1)
    }

    fn set_outside(&mut self, width: usize, fill: &dyn Fn(&mut Tensor)) -> Tensor {
        let mut rows = self.room(width, 1);
        fill(&mut rows);
        let weighted = self.unfold(&rows, width, 1) * &self.weights[width - 2];
        let gradient = self.of_children.take();
        let gradient = gradient.unwrap_or_else(|| self.children.zeros_like());
        let [mut of_lefts, mut of_rights] = self.splits(&gradient, width);
        let [lefts, rights] = self.splits(&self.children, width);
        let _ = of_lefts.addcmul_(&weighted, &rights);
        let _ = of_rights.addcmul_(&weighted, &lefts);
        self.of_children = Some(gradient);
        rows
    }

    fn of_children(&mut self, width: usize, gradient: &mut Tensor) {
        let all = self.of_children.as_ref();
        let _ = self
            .halves(all.expect("the wider spans came first"), width)
            .div_out(&self.unfold(gradient, width, 2), &self.peaks[width - 1]);
    }
}
