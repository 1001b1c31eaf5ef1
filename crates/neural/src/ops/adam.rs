//! Adam's update in one pass over the weights.

use chart::kernels::{Isa, MatrixMut, Packed, Update, packed_product};
use pulp::Simd;
use rayon::prelude::*;
use tch::Tensor;

use super::gradient::Form;
use super::memory::{Shared, floats, floats_mut, matrix};
use super::vector::{load, store, vectorised};
use super::{Backend, Choice, fused_adam};

/// Entries in one task.
const TASK: usize = 1 << 16;
/// Entries of a factored gradient that are multiplied out at once.
const SLICE: usize = 6144;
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

/// A weight tensor, and the running means of its gradient and of that gradient's square.
type State<'a> = [&'a mut Tensor; 3];

/// One parameter's part in an update.
pub(crate) struct Change<'a> {
    pub state: State<'a>,
    pub gradient: Form,
    /// Of a gradient that is zero but for some rows, only these rows are updated. They are in order
    /// and include the gradient's own.
    pub moving: Vec<i64>,
}

impl Backend {
    pub(crate) fn adam(self, step: AdamStep, changes: Vec<Change>) {
        let Choice::Fused(isa) = self.0 else {
            return self.adam_in_torch(step, changes);
        };
        let changes = changes.into_par_iter().with_max_len(1);
        changes.for_each(|change| change.apply(isa, step));
    }

    fn adam_in_torch(self, step: AdamStep, changes: Vec<Change>) {
        let (mut lists, mut gathered) = (<[Vec<Tensor>; 4]>::default(), Vec::new());
        for Change {
            state,
            gradient,
            moving,
        } in changes
        {
            let mut parts = state.each_ref().map(|all| all.shallow_clone());
            let gradient = match gradient {
                Form::Dense(Shared(values)) => values,
                Form::Factored(left, right) => left.mm(&right),
                Form::Rows(rows, values) => {
                    let place = |row| moving.partition_point(|other| other < row) as i64;
                    let places = self.tensor(&Vec::from_iter(rows.iter().map(place)));
                    let moving = self.tensor(&moving);
                    parts = parts.map(|all| all.index_select(0, &moving));
                    gathered.push((state, moving, parts.each_ref().map(Tensor::shallow_clone)));
                    parts[0].zeros_like().index_copy_(0, &places, &values)
                }
            };
            let [value, mean, square] = parts;
            for (list, tensor) in lists.iter_mut().zip([value, gradient, mean, square]) {
                list.push(tensor);
            }
        }
        fused_adam::update(step, &lists);
        for (state, moving, parts) in gathered {
            for (all, part) in state.into_iter().zip(parts) {
                let _ = all.index_copy_(0, &moving, &part);
            }
        }
    }
}

impl Change<'_> {
    fn apply(self, isa: Isa, step: AdamStep) {
        let Self {
            state,
            gradient,
            moving,
        } = self;
        let width = state[0].numel() / state[0].size()[0] as usize;
        match &gradient {
            Form::Dense(gradient) => {
                let tasks = pieces(state, TASK).zip(floats(gradient).par_chunks(TASK));
                tasks.for_each(|((values, (means, squares)), gradient)| {
                    update(isa, step, values, gradient, means, squares)
                });
            }
            Form::Rows(rows, gradient) => {
                let (gradient, zeros) = (floats(gradient), vec![0.0; width]);
                let mut is_moving = vec![false; moving.last().map_or(0, |&last| last as usize + 1)];
                moving
                    .iter()
                    .for_each(|&row| is_moving[row as usize] = true);
                let tasks = pieces(state, width)
                    .zip(is_moving)
                    .enumerate()
                    .with_min_len(128)
                    .filter(|(_, (_, is_moving))| *is_moving);
                tasks.for_each(|(row, ((values, (means, squares)), _))| {
                    let gradient = rows
                        .binary_search(&(row as i64))
                        .map_or(&zeros[..], |at| &gradient[at * width..][..width]);
                    update(isa, step, values, gradient, means, squares);
                });
            }
            Form::Factored(left, right) => {
                let right = Packed::new(isa, matrix(right));
                let slice_rows = (SLICE / width).next_multiple_of(6).max(24);
                let task_rows = (TASK / width + 1).next_multiple_of(slice_rows);
                let tasks = pieces(state, task_rows * width).enumerate().with_max_len(2);
                tasks.for_each(|(task, (values, (means, squares)))| {
                    let state = [values, means, squares];
                    update_factored(
                        isa,
                        step,
                        state,
                        (left, &right),
                        task * task_rows,
                        slice_rows,
                    );
                });
            }
        }
    }
}

/// The state, cut into pieces of `size` entries.
fn pieces(
    state: State<'_>,
    size: usize,
) -> impl IndexedParallelIterator<Item = (&mut [f32], (&mut [f32], &mut [f32]))> {
    let [values, means, squares] = state.map(|all| floats_mut(all).par_chunks_mut(size));
    values.zip(means.zip(squares))
}

/// Updates the rows from `first` on, which `state` holds, `slice_rows` at a time.
fn update_factored(
    isa: Isa,
    step: AdamStep,
    state: [&mut [f32]; 3],
    (left, right): (&Shared, &Packed),
    first: usize,
    slice_rows: usize,
) {
    let (left, width) = (matrix(left), right.columns());
    let mut room = aligned_vec::avec![0.0; slice_rows * width];
    let [values, means, squares] = state.map(|all| all.chunks_mut(slice_rows * width));
    for (slice, (values, (means, squares))) in values.zip(means.zip(squares)).enumerate() {
        let (rows, gradient) = (values.len() / width, &mut room[..values.len()]);
        let left = left.row_range(first + slice * slice_rows, rows);
        packed_product(
            Update::Set,
            MatrixMut::new(gradient, rows, width),
            left,
            right,
            [values, means, squares],
        );
        update(isa, step, values, gradient, means, squares);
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
