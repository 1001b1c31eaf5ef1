//! Gradients, in the forms that are cheapest to measure and to apply.

use chart::kernels::Update;
use rayon::prelude::*;
use tch::Tensor;

use super::memory::{Shared, floats, matrix};
use super::product::in_parallel;
use super::vector::vectorised;
use super::{Backend, Choice};

/// About what it costs to write one entry to memory and read it twice, in multiplications.
const MULTIPLICATIONS_PER_TRIP: usize = 48;

pub(crate) enum Form {
    Dense(Shared),
    /// Zero but for some rows, in order, whose values these are.
    Rows(Vec<i64>, Shared),
    /// The product of two thin matrices. The optimiser multiplies it out a slice at a time, while it
    /// fetches the weights and moments, so it never travels to memory and back.
    Factored(Shared, Shared),
}

impl Form {
    /// Every entry of the gradient of `value`.
    pub fn to_dense(&self, value: &Tensor) -> Tensor {
        match self {
            Self::Dense(values) => values.shallow_clone(),
            Self::Rows(rows, values) => value.zeros_like().index_copy_(
                0,
                &Tensor::from_slice(rows).to(value.device()),
                values,
            ),
            Self::Factored(left, right) => left.mm(right),
        }
    }
}

pub(crate) struct Gradient {
    pub form: Form,
    /// A tensor, so that a GPU need not wait for it to be read.
    pub squared_norm: Shared,
}

impl Backend {
    pub(crate) fn dense_gradient(self, values: Tensor) -> Gradient {
        let values = Shared(values.contiguous());
        Gradient {
            squared_norm: self.squared_norm(&values),
            form: Form::Dense(values),
        }
    }

    pub(crate) fn rows_gradient(self, rows: Vec<i64>, values: Tensor) -> Gradient {
        Gradient {
            squared_norm: self.squared_norm(&values),
            form: Form::Rows(rows, Shared(values)),
        }
    }

    /// The gradient `left` times `right`. Neither may change until the optimiser has applied it.
    pub(crate) fn product_gradient(self, left: Tensor, right: Tensor) -> Gradient {
        let (rows, rank) = left.size2().expect("a matrix");
        let [rows, rank, columns] = [rows, rank, right.size()[1]].map(|size| size as usize);
        let isa = match self.0 {
            Choice::Fused(isa)
                if rank * rank * (rows + columns) <= MULTIPLICATIONS_PER_TRIP * rows * columns =>
            {
                isa
            }
            _ => return self.dense_gradient(self.product(&left, &right)),
        };
        // The squared norm of L R is the sum of the entries of L'L times those of R R'.
        let [of_left, of_right] = [matrix(&left).transposed(), matrix(&right)].map(|factor| {
            let mut gram = vec![0.0; rank * rank];
            in_parallel(isa, Update::Set, &mut gram, factor, factor.transposed());
            gram
        });
        let sum: f64 = of_left
            .iter()
            .zip(of_right)
            .map(|(&left, right)| f64::from(left) * f64::from(right))
            .sum();
        Gradient {
            squared_norm: Shared(Tensor::from(sum.abs() as f32)),
            form: Form::Factored(Shared(left), Shared(right)),
        }
    }

    fn squared_norm(self, values: &Tensor) -> Shared {
        let Choice::Fused(isa) = self.0 else {
            return Shared(values.norm().square());
        };
        let tasks = floats(values).par_chunks(1 << 16);
        let sums: Vec<f32> = tasks.map(|task| sum_of_squares(isa, task)).collect();
        Shared(Tensor::from(sums.iter().sum::<f32>()))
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
