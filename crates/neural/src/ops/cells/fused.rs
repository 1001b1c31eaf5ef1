//! The cells on the processor. Both passes gather: a vector is summed in the first-level cache and
//! written once.

use chart::kernels::Isa;
use pulp::Simd;
use tch::Tensor;

use super::{Cells, Spans};
use crate::ops::Backend;
use crate::ops::memory::{floats, floats_mut};
use crate::ops::vector::{PADDING, exp, vectorised};

/// A gradient below this changes no posterior, and would lead to slow subnormal numbers.
const NEGLIGIBLE: f32 = 1e-24;
const TERMS_AT_ONCE: usize = 3;

pub(super) struct Fused {
    backend: Backend,
    spans: Spans,
    states: usize,
    /// By sentence and width, the place of the first span.
    firsts: Vec<usize>,
    bonuses: Vec<f64>,
    children: Tensor,
    outside: Option<Tensor>,
    /// The log scales of the inside vectors and of the child vectors.
    inside_scales: Vec<f64>,
    child_scales: Vec<f64>,
    terms: Terms,
}

/// The terms of a weighted sum of element-wise products. There is room for one a word.
struct Terms {
    /// Where each term's two vectors start.
    starts: Vec<[usize; 2]>,
    weights: Vec<f32>,
}

impl Terms {
    /// Writes the sum. A term is where its vectors start in the tables, and its log weight.
    /// They are counted from one.
    #[inline(always)]
    fn sum(
        &mut self,
        isa: Isa,
        out: &mut [f32],
        tables: [&[f32]; 2],
        count: usize,
        term: impl Fn(usize) -> ([usize; 2], f64),
    ) {
        let (starts, weights) = (&mut self.starts[..count], &mut self.weights[..count]);
        for (index, (starts, weight)) in starts.iter_mut().zip(weights).enumerate() {
            let (at, log) = term(index + 1);
            (*starts, *weight) = (at, log as f32);
        }
        let weights = &mut self.weights[..count.next_multiple_of(PADDING)];
        weights[count..].fill(0.0);
        sum_products(isa, out, tables, starts, weights);
    }
}

/// For each row of one width: its start, and for each width the place of its sentence's first span.
fn rows(spans: Spans, firsts: &[usize], width: usize) -> impl Iterator<Item = (usize, &[usize])> {
    let sentences = firsts.chunks_exact(spans.length + 1);
    sentences.flat_map(move |firsts| (0..spans.starts(width)).map(move |start| (start, firsts)))
}

impl Fused {
    pub fn new(backend: Backend, spans: Spans, states: usize, bonuses: Option<Vec<f64>>) -> Self {
        let zeros = vec![0.0; spans.count()];
        let firsts = (0..spans.sentences).flat_map(|sentence| {
            (0..=spans.length).map(move |width| spans.place(sentence, 0, width.max(1)))
        });
        Self {
            firsts: firsts.collect(),
            backend,
            spans,
            states,
            bonuses: bonuses.unwrap_or_else(|| zeros.clone()),
            children: backend.empty(&[spans.count() as i64, 2 * states as i64]),
            outside: None,
            inside_scales: zeros.clone(),
            child_scales: zeros,
            terms: Terms {
                starts: vec![[0; 2]; spans.length],
                weights: vec![0.0; spans.length + PADDING],
            },
        }
    }
}

impl Cells for Fused {
    fn merge(&mut self, width: usize, inside: &mut Tensor) {
        let (isa, spans, states) = (self.backend.isa(), self.spans, self.states);
        let children = floats(&self.children);
        let outs = floats_mut(inside).chunks_exact_mut(states);
        for ((start, firsts), out) in rows(spans, &self.firsts, width).zip(outs) {
            let halves = |split| [firsts[split] + start, firsts[width - split] + start + split];
            let log =
                |[left, right]: [usize; 2]| self.child_scales[left] + self.child_scales[right];
            let logs = (1..width).map(|split| log(halves(split)));
            let scale = logs.fold(f64::MIN, |peak, log| if log > peak { log } else { peak });
            self.terms.sum(isa, out, [children; 2], width - 1, |split| {
                let [left, right] = halves(split);
                (
                    [2 * left * states, (2 * right + 1) * states],
                    log([left, right]) - scale,
                )
            });
            let place = firsts[width] + start;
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
        let outs = floats_mut(gradient).chunks_exact_mut(2 * states);
        for ((start, firsts), out) in rows(spans, &self.firsts, width).zip(outs) {
            let (place, end) = (firsts[width] + start, start + width);
            let scale = self.child_scales[place];
            let term = |parent: usize, sibling: usize, sibling_side: usize| {
                let of_parent = self.bonuses[parent] - self.inside_scales[parent];
                (
                    [parent * states, (2 * sibling + sibling_side) * states],
                    scale + self.child_scales[sibling] + of_parent,
                )
            };
            let (as_left, as_right) = out.split_at_mut(states);
            self.terms
                .sum(isa, as_left, tables, spans.length - end, |size| {
                    term(firsts[width + size] + start, firsts[size] + end, 1)
                });
            self.terms.sum(isa, as_right, tables, start, |size| {
                term(
                    firsts[width + size] + start - size,
                    firsts[size] + start - size,
                    0,
                )
            });
            rescale(isa, out, (self.inside_scales[place] - scale).exp() as f32);
        }
    }
}

vectorised! {
    /// Sets `out` to the sum of products of a vector from each table. The weights come as logs,
    /// padded to whole vectors.
    fn sum_products<S>(
        simd,
        out: &'a mut [f32],
        tables: [&'a [f32]; 2],
        starts: &'a [[usize; 2]],
        weights: &'a mut [f32],
    ) {
        for weights in S::as_mut_simd_f32s(weights).0 {
            *weights = exp(simd, *weights);
        }
        out.fill(0.0);
        // Reading several vectors at once hides the wait for the last-level cache.
        let (groups, rest) = starts.as_chunks::<TERMS_AT_ONCE>();
        for (starts, weights) in groups.iter().zip(weights.chunks(TERMS_AT_ONCE)) {
            add_products(simd, out, tables, starts, weights);
        }
        for (starts, weight) in rest.iter().zip(&weights[starts.len() - rest.len()..]) {
            add_products(simd, out, tables, &[*starts], &[*weight]);
        }
    }
}

#[inline(always)]
fn add_products<S: Simd, const TERMS: usize>(
    simd: S,
    out: &mut [f32],
    tables: [&[f32]; 2],
    starts: &[[usize; 2]; TERMS],
    weights: &[f32],
) {
    let size = out.len();
    let (sums, rest) = S::as_mut_simd_f32s(out);
    let mut terms = [(&[][..], &[][..], simd.splat_f32s(0.0)); TERMS];
    for ((term, &[first, second]), &weight) in terms.iter_mut().zip(starts).zip(weights) {
        let firsts = S::as_simd_f32s(&tables[0][first..][..size]);
        let seconds = S::as_simd_f32s(&tables[1][second..][..size]);
        *term = (
            &firsts.0[..sums.len()],
            &seconds.0[..sums.len()],
            simd.splat_f32s(weight),
        );
        for (sum, (first, second)) in rest.iter_mut().zip(firsts.1.iter().zip(seconds.1)) {
            *sum += first * second * weight;
        }
    }
    for (at, sum) in sums.iter_mut().enumerate() {
        for (firsts, seconds, weight) in terms {
            *sum = simd.mul_add_e_f32s(simd.mul_f32s(firsts[at], seconds[at]), weight, *sum);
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
