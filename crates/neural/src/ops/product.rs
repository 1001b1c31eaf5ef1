//! Matrix products of tensors, shared out among threads.
//!
//! How a product is cut depends on its shape alone, so the thread count cannot change a result.

use chart::kernels::{Isa, Matrix, MatrixMut, Packed, Semiring, Update, packed_product, product};
use rayon::prelude::*;
use tch::Tensor;

use super::memory::{Shared, floats_mut, matrix};
use super::{Backend, Choice};

/// Rows of a tall product that are computed at once, while the next ones are fetched.
pub(super) const SLICE_ROWS: usize = 96;
/// Slices in one task.
pub(super) const TASK_SLICES: usize = 4;
/// With more rows than this, the right operand is packed once for all.
const TALL: usize = 512;
/// A product that is not tall is cut along its depth into parts of about this size.
const DEPTH_PART: usize = 2048;
/// Failing that it is cut in two, if it has this many multiplications.
const WORTH_HALVING: usize = 1 << 23;

/// The right operand of many products, each of which runs on the calling thread.
pub(crate) struct Operand<'a> {
    backend: Backend,
    source: Shared,
    packed: Option<Packed<'a>>,
}

impl Operand<'_> {
    pub fn multiply(&self, left: &Tensor) -> Tensor {
        let mut out = self.backend.empty(&[left.size()[0], self.source.size()[1]]);
        self.multiply_into(&mut out, left);
        out
    }

    pub fn multiply_into(&self, out: &mut Tensor, left: &Tensor) {
        match &self.packed {
            Some(right) => slice_product(Update::Set, floats_mut(out), matrix(left), 0, right, &[]),
            None => drop(left.mm_out(out, &self.source)),
        }
    }
}

impl Backend {
    pub(crate) fn operand(self, source: &Tensor, transposed: bool) -> Operand<'_> {
        let pack = |isa| match transposed {
            true => Packed::new(isa, matrix(source).transposed()),
            false => Packed::new(isa, matrix(source)),
        };
        Operand {
            backend: self,
            source: Shared(source.transpose(0, transposed.into())),
            packed: match self.0 {
                Choice::Fused(isa) => Some(pack(isa)),
                Choice::Torch(_) => None,
            },
        }
    }

    pub(crate) fn product(self, left: &Tensor, right: &Tensor) -> Tensor {
        if let Choice::Torch(_) = self.0 {
            return left.mm(right);
        }
        let mut out = self.empty(&[left.size()[0], right.size()[1]]);
        self.product_into(Update::Set, &mut out, left, right);
        out
    }

    /// Each row of `input` times `weight`, which has a row for each output, plus `bias`.
    pub(crate) fn affine(self, input: &Tensor, weight: &Tensor, bias: &Tensor) -> Tensor {
        if let Choice::Torch(_) = self.0 {
            return input.linear(weight, Some(bias));
        }
        let mut output = self.product(input, &weight.tr());
        output += bias;
        output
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

/// Computes the rows of `left` times `right` from `first` on, as many as `out` holds, while fetching
/// the next slice of `left` and the memory in `also`.
pub(super) fn slice_product(
    update: Update,
    out: &mut [f32],
    left: Matrix,
    first: usize,
    right: &Packed,
    also: &[f32],
) {
    let columns = right.columns();
    let count = out.len() / columns;
    let next = left.memory_of(first + count..first + 2 * count);
    packed_product(
        update,
        MatrixMut::new(out, count, columns),
        left.row_range(first, count),
        right,
        [next, also, &[]],
    );
}

pub(super) fn in_parallel(isa: Isa, update: Update, out: &mut [f32], left: Matrix, right: Matrix) {
    let ((rows, depth), (_, columns)) = (left.shape(), right.shape());
    assert_eq!(out.len(), rows * columns);
    let multiply = |update, out: &mut [f32], left: Matrix, right| {
        product(
            isa,
            Semiring::Sum,
            update,
            MatrixMut::new(out, left.shape().0, columns),
            left,
            right,
        );
    };
    if rows > TALL {
        let right = Packed::new(isa, right);
        let tasks = out
            .par_chunks_mut(TASK_SLICES * SLICE_ROWS * columns)
            .enumerate();
        tasks.with_max_len(1).for_each(|(task, out)| {
            let mut slices = (task * TASK_SLICES..)
                .zip(out.chunks_mut(SLICE_ROWS * columns))
                .peekable();
            while let Some((slice, out)) = slices.next() {
                let next = slices.peek().map_or(&[][..], |(_, next)| next);
                slice_product(update, out, left, slice * SLICE_ROWS, &right, next);
            }
        });
    } else if depth > DEPTH_PART && rows * columns * depth >= WORTH_HALVING {
        let count = depth.div_ceil(DEPTH_PART).next_multiple_of(2);
        let part = |index: usize| {
            let (first, end) = (index * depth / count, (index + 1) * depth / count);
            let mut part = aligned_vec::avec![0.0; rows * columns];
            let left = left.transposed().row_range(first, end - first).transposed();
            multiply(
                Update::Set,
                &mut part,
                left,
                right.row_range(first, end - first),
            );
            part
        };
        let parts: Vec<_> = (0..count)
            .into_par_iter()
            .with_max_len(1)
            .map(part)
            .collect();
        if update == Update::Set {
            out.fill(0.0);
        }
        parts.iter().for_each(|part| add(out, part));
    } else if rows >= 2 * SLICE_ROWS && rows * columns * depth >= WORTH_HALVING {
        let half = (rows / 2).next_multiple_of(6);
        let (top, bottom) = out.split_at_mut(half * columns);
        rayon::join(
            || multiply(update, top, left.row_range(0, half), right),
            || multiply(update, bottom, left.row_range(half, rows - half), right),
        );
    } else {
        multiply(update, out, left, right);
    }
}

pub(super) fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut()
        .zip(terms)
        .for_each(|(sum, term)| *sum += term);
}
