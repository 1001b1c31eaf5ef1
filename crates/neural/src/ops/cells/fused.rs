//! The cells on the processor. Both passes gather: a vector is summed in the first-level cache and
//! written once.

use chart::kernels::Isa;
use tch::Tensor;

use super::{Cells, Spans};
use crate::ops::Backend;
use crate::ops::memory::{floats, floats_mut};
use crate::ops::vector::{exp, load, store, vectorised};

/// A gradient below this changes no posterior, and would lead to slow subnormal numbers.
const NEGLIGIBLE: f32 = 1e-24;

pub(super) struct Fused {
    backend: Backend,
    spans: Spans,
    states: usize,
    bonuses: Vec<f64>,
    children: Tensor,
    outside: Option<Tensor>,
    /// The log scales of the inside vectors and of the child vectors.
    inside_scales: Vec<f64>,
    child_scales: Vec<f64>,
    terms: Terms,
}

/// The terms of a weighted sum of element-wise products.
#[derive(Default)]
struct Terms {
    /// Where each term's two vectors start.
    starts: Vec<[usize; 2]>,
    logs: Vec<f64>,
    weights: Vec<f32>,
}

impl Terms {
    fn set(&mut self, terms: impl Iterator<Item = ([usize; 2], f64)>) {
        self.starts.clear();
        self.logs.clear();
        for (starts, log) in terms {
            self.starts.push(starts);
            self.logs.push(log);
        }
    }

    /// Writes the sum, over the exponential of `scale`.
    fn sum(&mut self, isa: Isa, out: &mut [f32], tables: [&[f32]; 2], scale: f64) {
        self.weights.clear();
        let logs = self.logs.iter().map(|log| (log - scale) as f32);
        self.weights.extend(logs);
        sum_products(isa, out, tables, &self.starts, &mut self.weights);
    }
}

impl Fused {
    pub fn new(backend: Backend, spans: Spans, states: usize, bonuses: Option<Vec<f64>>) -> Self {
        let zeros = vec![0.0; spans.count()];
        Self {
            backend,
            spans,
            states,
            bonuses: bonuses.unwrap_or_else(|| zeros.clone()),
            children: backend.empty(&[spans.count() as i64, 2 * states as i64]),
            outside: None,
            inside_scales: zeros.clone(),
            child_scales: zeros,
            terms: Terms::default(),
        }
    }
}

impl Cells for Fused {
    fn merge(&mut self, width: usize, inside: &mut Tensor) {
        let (isa, spans, states) = (self.backend.isa(), self.spans, self.states);
        let children = floats(&self.children);
        for (row, out) in floats_mut(inside).chunks_exact_mut(states).enumerate() {
            let (sentence, start) = (row / spans.starts(width), row % spans.starts(width));
            self.terms.set((1..width).map(|split| {
                let left = spans.place(sentence, start, split);
                let right = spans.place(sentence, start + split, width - split);
                (
                    [2 * left * states, (2 * right + 1) * states],
                    self.child_scales[left] + self.child_scales[right],
                )
            }));
            let scale = self.terms.logs.iter().copied().fold(f64::MIN, f64::max);
            self.terms.sum(isa, out, [children; 2], scale);
            let place = spans.place(sentence, start, width);
            self.inside_scales[place] = scale + normalise(isa, out) + self.bonuses[place];
        }
    }

    fn set_children(&mut self, width: usize, fill: &dyn Fn(&mut Tensor)) {
        let mut rows = self.spans.rows(&self.children, width);
        fill(&mut rows);
        let rows = floats_mut(&mut rows).chunks_exact_mut(2 * self.states);
        for (place, row) in self.spans.of_width(width).zip(rows) {
            self.child_scales[place] =
                self.inside_scales[place] + normalise(self.backend.isa(), row);
        }
    }

    fn top_scales(&self) -> Tensor {
        Tensor::from_slice(&self.inside_scales[self.spans.of_width(self.spans.length)])
    }

    fn set_outside(&mut self, width: usize, fill: &dyn Fn(&mut Tensor)) -> Tensor {
        let size = [self.spans.count() as i64, self.states as i64];
        let outside = self
            .outside
            .get_or_insert_with(|| self.backend.empty(&size));
        let mut rows = self.spans.rows(outside, width);
        fill(&mut rows);
        rows
    }

    fn of_children(&mut self, width: usize, gradient: &mut Tensor) {
        let (isa, spans, states) = (self.backend.isa(), self.spans, self.states);
        let outside = self.outside.as_ref().expect("the wider spans came first");
        let tables = [floats(outside), floats(&self.children)];
        let rows = floats_mut(gradient).chunks_exact_mut(2 * states);
        for (row, out) in rows.enumerate() {
            let (sentence, start) = (row / spans.starts(width), row % spans.starts(width));
            let place = spans.place(sentence, start, width);
            let term = |parent_start, sibling_start, sibling_width, sibling_side: usize| {
                let parent = spans.place(sentence, parent_start, width + sibling_width);
                let sibling = spans.place(sentence, sibling_start, sibling_width);
                (
                    [parent * states, (2 * sibling + sibling_side) * states],
                    self.child_scales[sibling] + self.bonuses[parent] - self.inside_scales[parent],
                )
            };
            let (scale, end) = (self.child_scales[place], start + width);
            let (as_left, as_right) = out.split_at_mut(states);
            let after = (1..=spans.length - end).map(|size| term(start, end, size, 1));
            self.terms.set(after);
            self.terms.sum(isa, as_left, tables, -scale);
            let before = (1..=start).map(|size| term(start - size, start - size, size, 0));
            self.terms.set(before);
            self.terms.sum(isa, as_right, tables, -scale);
            rescale(isa, out, (self.inside_scales[place] - scale).exp() as f32);
        }
    }
}

vectorised! {
    /// Sets `out` to the sum of products of a vector from each table. The weights come as logs.
    fn sum_products<S>(
        simd,
        out: &'a mut [f32],
        tables: [&'a [f32]; 2],
        starts: &'a [[usize; 2]],
        weights: &'a mut [f32],
    ) {
        for part in weights.chunks_mut(S::F32_LANES) {
            store(simd, part, exp(simd, load(simd, part)));
        }
        out.fill(0.0);
        let size = out.len();
        let (sums, rest) = S::as_mut_simd_f32s(out);
        for (&[first, second], &weight) in starts.iter().zip(&*weights) {
            let firsts = S::as_simd_f32s(&tables[0][first..][..size]);
            let seconds = S::as_simd_f32s(&tables[1][second..][..size]);
            let weights = simd.splat_f32s(weight);
            for (sum, (&first, &second)) in sums.iter_mut().zip(firsts.0.iter().zip(seconds.0)) {
                *sum = simd.mul_add_e_f32s(simd.mul_f32s(first, second), weights, *sum);
            }
            for (sum, (first, second)) in rest.iter_mut().zip(firsts.1.iter().zip(seconds.1)) {
                *sum += first * second * weight;
            }
        }
    }
}

vectorised! {
    /// Divides positive values by the greatest, and returns its logarithm.
    fn normalise<S>(simd, values: &'a mut [f32]) -> f64 {
        let _ = simd;
        // Floats that are not negative sort as integers do, whose maximum the compiler vectorises.
        let peak = f32::from_bits(values.iter().fold(0, |peak, value| peak.max(value.to_bits())));
        let factor = peak.recip();
        values.iter_mut().for_each(|value| *value *= factor);
        -f64::from(factor).ln()
    }
}

vectorised! {
    fn rescale<S>(simd, values: &'a mut [f32], factor: f32) {
        let _ = simd;
        for value in values {
            *value = if value.abs() < NEGLIGIBLE { 0.0 } else { *value * factor };
        }
    }
}
