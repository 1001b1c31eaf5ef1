//! Reductions over the element-wise product of two matrices, a row at a time.

use tch::Tensor;

use super::memory::floats;
use super::vector::{load, vectorised};
use super::{Backend, Choice};

fn row_pairs<'a>(
    left: &'a Tensor,
    right: &'a Tensor,
) -> impl Iterator<Item = (&'a [f32], &'a [f32])> {
    let width = left.size()[1] as usize;
    floats(left).chunks(width).zip(floats(right).chunks(width))
}

impl Backend {
    /// The sum of each row's products.
    pub(crate) fn row_products(self, left: &Tensor, right: &Tensor) -> Tensor {
        let Choice::Fused(isa) = self.0 else {
            return (left * right).sum_dim_intlist(1, false, None);
        };
        let sums = row_pairs(left, right).map(|(left, right)| dot(isa, left, right));
        Tensor::from_slice(&sums.collect::<Vec<_>>())
    }

    /// The column of each row's first greatest product. No product is negative.
    pub(crate) fn greatest_products(self, left: &Tensor, right: &Tensor) -> Tensor {
        let Choice::Fused(isa) = self.0 else {
            return (left * right).argmax(1, false);
        };
        let columns = row_pairs(left, right).map(|(left, right)| greatest(isa, left, right));
        Tensor::from_slice(&columns.collect::<Vec<_>>())
    }
}

vectorised! {
    fn dot<S>(simd, left: &'a [f32], right: &'a [f32]) -> f32 {
        let (left, right) = (S::as_simd_f32s(left), S::as_simd_f32s(right));
        let mut sum = simd.mul_f32s(load(simd, left.1), load(simd, right.1));
        for (&left, &right) in left.0.iter().zip(right.0) {
            sum = simd.mul_add_e_f32s(left, right, sum);
        }
        simd.reduce_sum_f32s(sum)
    }
}

vectorised! {
    fn greatest<S>(simd, left: &'a [f32], right: &'a [f32]) -> i64 {
        let _ = simd;
        // Two passes over integers, both of which the compiler vectorises.
        let products = || left.iter().zip(right).map(|(left, right)| (left * right).to_bits());
        let peak = products().fold(0, u32::max);
        let columns = products().enumerate().map(|(column, product)| {
            if product == peak { column as u32 } else { u32::MAX }
        });
        columns.fold(u32::MAX, u32::min).into()
    }
}
