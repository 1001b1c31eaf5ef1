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
    #[cfg(test)]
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
    /// The processor measures a gradient while it is in the cache. A GPU measures all at once.
    squared_norm: Option<f32>,
}

impl Gradient {
    /// The norm of all these together, which one backend made.
    pub fn norm(all: &[Self]) -> f64 {
        let squares = all.iter().map(|one| one.squared_norm.map(f64::from));
        if let Some(sum) = squares.sum::<Option<f64>>() {
            return sum.sqrt();
        }
        let entries = all.iter().map(|one| match &one.form {
            Form::Dense(values) | Form::Rows(_, values) => &**values,
            Form::Factored(..) => unreachable!("it was measured"),
        });
        let entries = Tensor::flatten_dense_tensors(&Vec::from_iter(entries));
        entries.norm().double_value(&[])
    }
}

impl Backend {
    /// The optimiser may change `values`, so no two gradients share them.
    pub(crate) fn dense_gradient(self, values: Tensor) -> Gradient {
        let values = Shared(values.contiguous());
        Gradient {
            squared_norm: self.measure(&values),
            form: Form::Dense(values),
        }
    }

    pub(crate) fn rows_gradient(self, rows: Vec<i64>, values: Tensor) -> Gradient {
        Gradient {
            squared_norm: self.measure(&values),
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
            squared_norm: Some(sum.abs() as f32),
            form: Form::Factored(Shared(left), Shared(right)),
        }
    }

    fn measure(self, values: &Tensor) -> Option<f32> {
        let Choice::Fused(isa) = self.0 else {
            return None;
        };
        let tasks = floats(values).par_chunks(1 << 16);
        let sums: Vec<f32> = tasks.map(|task| sum_of_squares(isa, task)).collect();
        Some(sums.iter().sum())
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
