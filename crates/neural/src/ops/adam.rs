//! The passes that an optimiser makes over all the weights.

use pulp::Simd;
use rayon::prelude::*;
use tch::{Kind, Tensor};

use super::memory::{floats, floats_mut};
use super::vector::{load, store, vectorised};
use super::{Backend, Choice};

/// Entries in one task.
const TASK: usize = 1 << 15;
/// Moments are kept above this or at zero, since subnormal arithmetic is slow.
const TINY: f32 = 1e-30;

/// The constants of one update, with the bias corrections folded in.
#[derive(Clone, Copy)]
pub(crate) struct AdamStep {
    /// One minus each beta.
    pub decays: [f32; 2],
    pub rate: f32,
    pub epsilon: f32,
    /// What clipping multiplies the gradient by.
    pub scale: f32,
}

/// A weight tensor with its gradient and running moments.
pub(crate) struct Moments<'a> {
    pub value: &'a mut Tensor,
    pub gradient: &'a Tensor,
    pub mean: &'a mut Tensor,
    pub square: &'a mut Tensor,
    /// The rows to update, in order, if not all.
    pub rows: Option<&'a [i64]>,
}

impl Backend {
    pub(crate) fn squared_norm(self, tensors: &[Tensor]) -> f64 {
        let Choice::Fused(isa) = self.0 else {
            let norms: Vec<_> = tensors.iter().map(Tensor::norm).collect();
            return Tensor::stack(&norms, 0)
                .square()
                .sum(Kind::Double)
                .double_value(&[]);
        };
        let tasks: Vec<_> = tensors
            .iter()
            .flat_map(|tensor| floats(tensor).chunks(TASK))
            .collect();
        let sums: Vec<f64> = tasks
            .into_par_iter()
            .map(|task| sum_of_squares(isa, task).into())
            .collect();
        sums.iter().sum()
    }

    pub(crate) fn adam(self, step: AdamStep, all: Vec<Moments>) {
        let Choice::Fused(isa) = self.0 else {
            return all
                .into_iter()
                .for_each(|moments| self.adam_in_torch(step, moments));
        };
        let mut tasks = Vec::new();
        for Moments {
            value,
            gradient,
            mean,
            square,
            rows,
        } in all
        {
            let size = if rows.is_some() {
                value.size()[1] as usize
            } else {
                TASK
            };
            let [value, mean, square] =
                [value, mean, square].map(|all| floats_mut(all).chunks_mut(size));
            let mut pieces = value
                .zip(floats(gradient).chunks(size))
                .zip(mean.zip(square));
            let mut next = 0;
            match rows {
                None => tasks.extend(pieces),
                Some(rows) => tasks.extend(rows.iter().filter_map(|&row| {
                    pieces.nth((row - std::mem::replace(&mut next, row + 1)) as usize)
                })),
            }
        }
        tasks
            .into_par_iter()
            .with_max_len(8)
            .for_each(|((value, gradient), (mean, square))| {
                update(isa, step, value, gradient, mean, square);
            });
    }

    fn adam_in_torch(self, step: AdamStep, moments: Moments) {
        let Moments {
            value,
            gradient,
            mean,
            square,
            rows,
        } = moments;
        let Some(rows) = rows else {
            let gradient = gradient * f64::from(step.scale);
            let _ = mean.lerp_(&gradient, f64::from(step.decays[0]));
            let _ = square.lerp_(&gradient.square(), f64::from(step.decays[1]));
            *value -= &*mean * f64::from(step.rate) / (square.sqrt() + f64::from(step.epsilon));
            return;
        };
        let rows = self.tensor(rows);
        let mut parts = [&*value, mean, square].map(|all| all.index_select(0, &rows));
        let [part, part_mean, part_square] = &mut parts;
        let gradient = &gradient.index_select(0, &rows);
        let selected = Moments {
            value: part,
            gradient,
            mean: part_mean,
            square: part_square,
            rows: None,
        };
        self.adam_in_torch(step, selected);
        for (all, part) in [value, mean, square].into_iter().zip(parts) {
            let _ = all.index_copy_(0, &rows, &part);
        }
    }
}

vectorised! {
    fn sum_of_squares<S>(simd, values: &'a [f32]) -> f32 {
        let mut sums = [simd.splat_f32s(0.0); 8];
        let mut groups = values.chunks_exact(8 * S::F32_LANES);
        for group in &mut groups {
            for (sum, &vector) in sums.iter_mut().zip(S::as_simd_f32s(group).0) {
                *sum = simd.mul_add_e_f32s(vector, vector, *sum);
            }
        }
        let mut total = groups.remainder().iter().map(|value| value * value).sum();
        for sum in sums {
            total += simd.reduce_sum_f32s(sum);
        }
        total
    }
}

/// The new weight and moments.
#[inline(always)]
fn advance<S: Simd>(
    simd: S,
    step: AdamStep,
    [value, gradient, mean, square]: [S::f32s; 4],
) -> [S::f32s; 3] {
    let tiny = simd.splat_f32s(TINY);
    let gradient = simd.mul_f32s(gradient, simd.splat_f32s(step.scale));
    let change = simd.sub_f32s(gradient, mean);
    let mean = simd.mul_add_e_f32s(change, simd.splat_f32s(step.decays[0]), mean);
    let negligible = simd.less_than_f32s(simd.abs_f32s(mean), tiny);
    let mean = simd.select_f32s(negligible, simd.splat_f32s(0.0), mean);
    let change = simd.mul_add_e_f32s(gradient, gradient, simd.neg_f32s(square));
    let square = simd.mul_add_e_f32s(change, simd.splat_f32s(step.decays[1]), square);
    let square = simd.max_f32s(tiny, square);
    let spread = simd.add_f32s(simd.sqrt_f32s(square), simd.splat_f32s(step.epsilon));
    let value = simd.mul_add_e_f32s(
        simd.div_f32s(mean, spread),
        simd.splat_f32s(-step.rate),
        value,
    );
    [value, mean, square]
}

vectorised! {
    fn update<S>(
        simd,
        step: AdamStep,
        values: &'a mut [f32],
        gradients: &'a [f32],
        means: &'a mut [f32],
        squares: &'a mut [f32],
    ) {
        let (values, gradients) = (S::as_mut_simd_f32s(values), S::as_simd_f32s(gradients));
        let (means, squares) = (S::as_mut_simd_f32s(means), S::as_mut_simd_f32s(squares));
        let moments = means.0.iter_mut().zip(squares.0);
        for ((value, &gradient), (mean, square)) in values.0.iter_mut().zip(gradients.0).zip(moments) {
            [*value, *mean, *square] = advance(simd, step, [*value, gradient, *mean, *square]);
        }
        let rest = [load(simd, values.1), load(simd, gradients.1), load(simd, means.1), load(simd, squares.1)];
        for (target, vector) in [values.1, means.1, squares.1].into_iter().zip(advance(simd, step, rest)) {
            store(simd, target, vector);
        }
    }
}
