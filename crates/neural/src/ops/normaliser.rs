//! The log of the sum that normalises a softmax, and its gradient.
//!
//! Over the vocabulary this is the largest cost of a step. The fused form takes a slice of the
//! outcomes through the product, the exponential and the sums while it is in the cache.

use chart::kernels::{Isa, Packed, Update};
use rayon::prelude::*;
use tch::Tensor;

use super::memory::{floats, floats_mut, matrix};
use super::product::{SLICE_ROWS, TASK_SLICES, slice_product};
use super::softmax::{exponentiate, scale_columns};
use super::vector::PADDING;
use super::{Backend, Choice};
use crate::network::Linear;

/// The result of the forward pass.
pub(crate) struct Normaliser {
    /// For each row of the input.
    pub logs: Tensor,
    /// By outcome and input row: what the backward pass needs of the logits.
    kept: Option<Tensor>,
    /// In the fused form, for each slice: what its kept exponentials were divided by, in logs.
    peaks: Vec<f32>,
}

impl Normaliser {
    /// Takes a row for each distribution, which lets one kernel do the whole softmax.
    fn in_torch(logits: &Tensor, for_backward: bool) -> Self {
        let kept = logits.log_softmax(1, None);
        Self {
            logs: logits.select(1, 0) - kept.select(1, 0),
            kept: for_backward.then(|| kept.tr()),
            peaks: Vec::new(),
        }
    }
}

impl Backend {
    /// Normalises each column of `logits`.
    pub(crate) fn column_normaliser(self, logits: &Tensor, for_backward: bool) -> Normaliser {
        let Choice::Fused(isa) = self.0 else {
            return Normaliser::in_torch(&logits.tr(), for_backward);
        };
        let (all, (outcomes, columns)) = (floats(logits), matrix(logits).shape());
        let copy = |slice: &mut [f32], first: usize, _: &[f32]| {
            let rows = slice.chunks_mut(columns.next_multiple_of(PADDING));
            for (row, source) in rows.zip(all[first * columns..].chunks(columns)) {
                let (own, padding) = row.split_at_mut(columns);
                own.copy_from_slice(source);
                padding.fill(0.0);
            }
        };
        self.by_slices(isa, &vec![0.0; outcomes], columns, for_backward, copy)
    }

    /// Normalises `layer`'s outputs for each row of `input`.
    pub(crate) fn normaliser(
        self,
        layer: &Linear,
        input: &Tensor,
        for_backward: bool,
    ) -> Normaliser {
        let Choice::Fused(isa) = self.0 else {
            let logits = self.affine(input, &layer.weight.value, &layer.bias.value);
            return Normaliser::in_torch(&logits, for_backward);
        };
        let (weight, bias) = (matrix(&layer.weight.value), floats(&layer.bias.value));
        let rows = matrix(input).shape().0;
        let padded =
            input.constant_pad_nd([0, 0, 0, (rows.next_multiple_of(PADDING) - rows) as i64]);
        let columns = Packed::new(isa, matrix(&padded).transposed());
        self.by_slices(isa, bias, rows, for_backward, |slice, first, next| {
            slice_product(Update::Set, slice, weight, first, &columns, next)
        })
    }

    /// The fused form, for `rows` distributions. `fill` writes a slice's padded logits, but for their
    /// `bias`. It is told the slice's first outcome, and the memory that the next slice will take.
    fn by_slices(
        self,
        isa: Isa,
        bias: &[f32],
        rows: usize,
        for_backward: bool,
        fill: impl Fn(&mut [f32], usize, &[f32]) + Sync,
    ) -> Normaliser {
        let width = rows.next_multiple_of(PADDING);
        let mut peaks = vec![0.0; bias.len().div_ceil(SLICE_ROWS) * width];
        let mut sums = peaks.clone();
        let task_size = TASK_SLICES * SLICE_ROWS * width;
        let tasks = peaks
            .par_chunks_mut(TASK_SLICES * width)
            .zip(sums.par_chunks_mut(TASK_SLICES * width));
        // Each slice of logits goes `stride` entries after the last: zero, if they are not kept.
        let run = |logits: &mut [f32],
                   stride: usize,
                   task: usize,
                   peaks: &mut [f32],
                   sums: &mut [f32]| {
            for (slice, (peaks, sums)) in peaks
                .chunks_mut(width)
                .zip(sums.chunks_mut(width))
                .enumerate()
            {
                let first = (task * TASK_SLICES + slice) * SLICE_ROWS;
                let bias = &bias[first..bias.len().min(first + SLICE_ROWS)];
                let (logits, rest) = logits[slice * stride..].split_at_mut(bias.len() * width);
                fill(logits, first, &rest[..rest.len().min(stride)]);
                exponentiate(isa, logits, bias, peaks, sums);
            }
        };
        let mut kept = for_backward.then(|| self.empty(&[bias.len() as i64, width as i64]));
        match &mut kept {
            Some(kept) => {
                let tasks = floats_mut(kept)
                    .par_chunks_mut(task_size)
                    .zip(tasks)
                    .enumerate()
                    .with_max_len(1);
                tasks.for_each(|(task, (logits, (peaks, sums)))| {
                    run(logits, SLICE_ROWS * width, task, peaks, sums)
                });
            }
            None => tasks.enumerate().for_each_init(
                || self.empty(&[(SLICE_ROWS * width) as i64]),
                |room, (task, (peaks, sums))| run(floats_mut(room), 0, task, peaks, sums),
            ),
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

    /// Given the gradient of the logs, returns that of the logits, by outcome and input row, and
    /// its sums by outcome.
    pub(crate) fn normaliser_backward(
        self,
        normaliser: Normaliser,
        gradient: &Tensor,
    ) -> (Tensor, Tensor) {
        let mut kept = normaliser
            .kept
            .expect("the forward pass was for a backward one");
        let Choice::Fused(isa) = self.0 else {
            let mut logits = kept.exp_();
            logits *= gradient;
            let sums = logits.sum_dim_intlist(1, false, None);
            return (logits, sums);
        };
        let (logs, gradient) = (floats(&normaliser.logs), floats(gradient));
        let width = logs.len().next_multiple_of(PADDING);
        let mut sums = self.empty(&kept.size()[..1]);
        let slices = floats_mut(&mut kept).par_chunks_mut(SLICE_ROWS * width);
        let slices = slices.zip(floats_mut(&mut sums).par_chunks_mut(SLICE_ROWS));
        slices
            .zip(normaliser.peaks.par_chunks(width))
            .for_each(|((logits, sums), peaks)| {
                let mut factors = vec![0.0; width];
                for row in 0..logs.len() {
                    factors[row] = gradient[row] * (peaks[row] - logs[row]).exp();
                }
                scale_columns(isa, logits, &factors, sums);
            });
        (kept.narrow(1, 0, logs.len() as i64), sums)
    }
}
