//! Matrix products of tensors, shared out among threads.
//!
//! How a product is cut depends on its shape alone, so the thread count cannot change a result.

use chart::kernels::{Isa, Matrix, MatrixMut, Semiring, Update, product};
use rayon::prelude::*;
use tch::Tensor;

use super::memory::{floats_mut, matrix};
use super::{Backend, Choice};

/// Rows in one task: whole tiles, and enough of them to pay for packing the right operand.
pub(super) const TASK_ROWS: usize = 192;
/// A product with few rows and this much depth is cut along its depth instead.
const LONG_DEPTH: usize = 4096;
const DEPTH_PARTS: usize = 4;

impl Backend {
    pub(crate) fn product(self, left: &Tensor, right: &Tensor) -> Tensor {
        let mut out = self.empty(&[left.size()[0], right.size()[1]]);
        self.product_into(Update::Set, &mut out, left, right);
        out
    }

    /// A product for each entry along the first dimension.
    pub(crate) fn products(self, lefts: &Tensor, rights: &Tensor) -> Tensor {
        if let Choice::Torch(_) = self.0 {
            return lefts.bmm(rights);
        }
        let (count, rows, _) = lefts.size3().expect("a stack of matrices");
        let outs = self.empty(&[count, rows, rights.size()[2]]);
        for index in 0..count {
            self.product_into(
                Update::Set,
                &mut outs.get(index),
                &lefts.get(index),
                &rights.get(index),
            );
        }
        outs
    }

    pub(crate) fn product_into(
        self,
        update: Update,
        out: &mut Tensor,
        left: &Tensor,
        right: &Tensor,
    ) {
        match (self.0, update) {
            (Choice::Fused(isa), _) => {
                in_parallel(isa, update, floats_mut(out), matrix(left), matrix(right))
            }
            (Choice::Torch(_), Update::Set) => drop(left.mm_out(out, right)),
            (Choice::Torch(_), Update::Add) => drop(out.addmm_(left, right)),
        }
    }
}

fn in_parallel(isa: Isa, update: Update, out: &mut [f32], left: Matrix, right: Matrix) {
    let ((rows, depth), (_, columns)) = (left.shape(), right.shape());
    assert_eq!(out.len(), rows * columns);
    if rows <= TASK_ROWS && depth >= LONG_DEPTH {
        let size = depth.div_ceil(DEPTH_PARTS);
        let part = |index: usize| {
            let (first, count) = (index * size, size.min(depth - index * size));
            let mut part = vec![0.0; rows * columns];
            let left = left.transposed().row_range(first, count).transposed();
            let out = MatrixMut::new(&mut part, rows, columns);
            product(
                isa,
                Semiring::Sum,
                Update::Set,
                out,
                left,
                right.row_range(first, count),
            );
            part
        };
        let parts: Vec<_> = (0..DEPTH_PARTS).into_par_iter().map(part).collect();
        if update == Update::Set {
            out.fill(0.0);
        }
        return parts.iter().for_each(|part| add(out, part));
    }
    let size = rows.div_ceil(rows.div_ceil(TASK_ROWS)).next_multiple_of(6);
    let tasks = out
        .par_chunks_mut(size * columns)
        .enumerate()
        .with_max_len(2);
    tasks.for_each(|(task, out)| {
        let count = out.len() / columns;
        let out = MatrixMut::new(out, count, columns);
        product(
            isa,
            Semiring::Sum,
            update,
            out,
            left.row_range(task * size, count),
            right,
        );
    });
}

pub(super) fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut()
        .zip(terms)
        .for_each(|(sum, term)| *sum += term);
}
