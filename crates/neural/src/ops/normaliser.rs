//! The log of the sum that normalises a softmax over a linear layer, and its gradient.
//!
//! Over the vocabulary this is the largest cost of a step. The fused form takes a slice of the
//! outcomes through the product, the exponential and the sums while it is in the cache.

use chart::kernels::{Isa, Matrix, MatrixMut, Semiring, Update, product};
use rayon::prelude::*;
use tch::Tensor;

use super::memory::{floats, floats_mut, matrix};
use super::product::{TASK_ROWS, add};
use super::softmax::{exponentiate, scale_columns};
use super::vector::PADDING;
use super::{Backend, Choice};
use crate::network::Linear;

/// The backward pass sums the inputs' gradient in at most this many parts, whatever the threads.
const PARTS: usize = 14;

/// The result of the forward pass.
pub(crate) struct Normaliser {
    /// For each row of the input.
    pub logs: Tensor,
    /// By outcome and input row: what the backward pass needs of the logits.
    kept: Option<Tensor>,
    /// In the fused form, for each slice: what its kept exponentials were divided by, in logs.
    peaks: Vec<f32>,
}

impl Backend {
    /// Normalises `layer`'s outputs for each row of `input`.
    pub(crate) fn normaliser(
        self,
        layer: &Linear,
        input: &Tensor,
        for_backward: bool,
    ) -> Normaliser {
        let Choice::Fused(isa) = self.0 else {
            let logits = layer
                .bias
                .value
                .unsqueeze(1)
                .addmm(&layer.weight.value, &input.tr());
            let logs = logits.logsumexp(0, false);
            return Normaliser {
                logs,
                kept: for_backward.then_some(logits),
                peaks: Vec::new(),
            };
        };
        let (weight, bias) = (matrix(&layer.weight.value), floats(&layer.bias.value));
        let (rows, depth) = matrix(input).shape();
        let width = rows.next_multiple_of(PADDING);
        let columns = input
            .tr()
            .constant_pad_nd([0, (width - rows) as i64])
            .contiguous();
        let columns = Matrix::new(floats(&columns), depth, width);

        let mut peaks = vec![0.0; bias.len().div_ceil(TASK_ROWS) * width];
        let mut sums = peaks.clone();
        let slices = bias.par_chunks(TASK_ROWS).zip(peaks.par_chunks_mut(width));
        let slices = slices.zip(sums.par_chunks_mut(width)).enumerate();
        type Slice<'a> = (usize, ((&'a [f32], &'a mut [f32]), &'a mut [f32]));
        let fill = |logits: &mut [f32], (index, ((bias, peaks), sums)): Slice| {
            let out = MatrixMut::new(logits, bias.len(), width);
            let weight = weight.row_range(index * TASK_ROWS, bias.len());
            product(isa, Semiring::Sum, Update::Set, out, weight, columns);
            exponentiate(isa, &mut logits[..bias.len() * width], bias, peaks, sums);
        };
        let mut kept = for_backward.then(|| self.empty(&[bias.len() as i64, width as i64]));
        match &mut kept {
            Some(kept) => {
                let tasks = floats_mut(kept)
                    .par_chunks_mut(TASK_ROWS * width)
                    .zip(slices);
                tasks
                    .with_max_len(1)
                    .for_each(|(logits, slice)| fill(logits, slice));
            }
            None => {
                let room = || self.empty(&[(TASK_ROWS * width) as i64]);
                slices.for_each_init(room, |room, slice| fill(floats_mut(room), slice));
            }
        }

        let mut tops = vec![f32::MIN; rows];
        for peaks in peaks.chunks(width) {
            tops.iter_mut()
                .zip(peaks)
                .for_each(|(top, peak)| *top = top.max(*peak));
        }
        let log = |(row, top): (usize, f32)| {
            let slices = peaks[row..].iter().zip(&sums[row..]).step_by(width);
            top + slices
                .map(|(peak, sum)| sum * (peak - top).exp())
                .sum::<f32>()
                .ln()
        };
        let logs: Vec<f32> = tops.into_iter().enumerate().map(log).collect();
        Normaliser {
            logs: Tensor::from_slice(&logs),
            kept,
            peaks,
        }
    }

    /// Given the gradient of the logs, sets `layer`'s gradients and returns that of `input`.
    pub(crate) fn normaliser_backward(
        self,
        layer: &mut Linear,
        input: &Tensor,
        normaliser: Normaliser,
        gradient: &Tensor,
    ) -> Tensor {
        let mut kept = normaliser
            .kept
            .expect("the forward pass was for a backward one");
        let Choice::Fused(isa) = self.0 else {
            let logits = (kept - normaliser.logs).exp() * gradient;
            return layer.backward(self, input, &logits.tr());
        };
        let pass = Backward {
            isa,
            weight: matrix(&layer.weight.value),
            input: matrix(input),
            logs: floats(&normaliser.logs),
            gradient: floats(gradient),
            peaks: &normaliser.peaks,
        };
        let (outcomes, (rows, depth)) = (pass.weight.shape().0, pass.input.shape());
        let size = outcomes.div_ceil(TASK_ROWS * PARTS) * TASK_ROWS;
        let parts = floats_mut(&mut kept).par_chunks_mut(size * rows.next_multiple_of(PADDING));
        let parts = parts.zip(floats_mut(&mut layer.weight.gradient).par_chunks_mut(size * depth));
        let parts = parts.zip(floats_mut(&mut layer.bias.gradient).par_chunks_mut(size));
        let part = |(index, ((kept, weight), bias))| {
            let mut input = self.empty(&[rows as i64, depth as i64]);
            pass.run(index * size, kept, weight, bias, floats_mut(&mut input));
            input
        };
        let sum = |mut sum: Tensor, part: Tensor| {
            add(floats_mut(&mut sum), floats(&part));
            sum
        };
        let parts: Vec<Tensor> = parts.enumerate().with_max_len(1).map(part).collect();
        parts.into_iter().reduce(sum).expect("a layer has outputs")
    }
}

/// What every part of the fused backward pass reads.
struct Backward<'a> {
    isa: Isa,
    weight: Matrix<'a>,
    input: Matrix<'a>,
    logs: &'a [f32],
    gradient: &'a [f32],
    peaks: &'a [f32],
}

impl Backward<'_> {
    /// Writes the three gradients for the outcomes from `first` on.
    fn run(
        &self,
        first: usize,
        kept: &mut [f32],
        weight: &mut [f32],
        bias: &mut [f32],
        input: &mut [f32],
    ) {
        let (rows, depth) = self.input.shape();
        let width = rows.next_multiple_of(PADDING);
        let mut factors = vec![0.0; width];
        let slices = kept
            .chunks_mut(TASK_ROWS * width)
            .zip(weight.chunks_mut(TASK_ROWS * depth));
        for (index, ((logits, weight), bias)) in slices.zip(bias.chunks_mut(TASK_ROWS)).enumerate()
        {
            let (start, count) = (first + index * TASK_ROWS, bias.len());
            let peaks = &self.peaks[start / TASK_ROWS * width..];
            for row in 0..rows {
                factors[row] = self.gradient[row] * (peaks[row] - self.logs[row]).exp();
            }
            scale_columns(self.isa, logits, &factors, bias);
            let logits = Matrix::strided(logits, count, rows, width);
            let out = MatrixMut::new(weight, count, depth);
            product(
                self.isa,
                Semiring::Sum,
                Update::Set,
                out,
                logits,
                self.input,
            );
            let update = if index == 0 { Update::Set } else { Update::Add };
            let (out, weight) = (
                MatrixMut::new(input, rows, depth),
                self.weight.row_range(start, count),
            );
            product(
                self.isa,
                Semiring::Sum,
                update,
                out,
                logits.transposed(),
                weight,
            );
        }
    }
}
