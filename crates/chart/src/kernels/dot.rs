//! The product with the summed index in the vector lanes, for operands that both run along it.
#![allow(unsafe_code)]

use pulp::{Simd, WithSimd};

use super::intrinsics::prefetch;
use super::{Matrix, MatrixMut, Update};

/// Entries summed at a time, so that the right operand's share stays in the first-level cache.
const DEPTH: usize = 1024;

pub(super) struct Dot<'a> {
    pub out: MatrixMut<'a>,
    /// Its column stride is one.
    pub left: Matrix<'a>,
    /// Its row stride is one.
    pub right: Matrix<'a>,
    pub update: Update,
}

impl WithSimd for Dot<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        for first in (0..self.left.columns.max(1)).step_by(DEPTH) {
            let depth = DEPTH.min(self.left.columns - first);
            let mut column = 0;
            while column < self.out.columns {
                if self.out.rows == 1 {
                    self.tile::<S, 1, 6>(simd, 0, column, first, depth);
                    column += 6;
                    continue;
                }
                for row in (0..self.out.rows).step_by(4) {
                    if self.out.rows - row <= 2 {
                        self.tile::<S, 2, 3>(simd, row, column, first, depth);
                    } else {
                        self.tile::<S, 4, 3>(simd, row, column, first, depth);
                    }
                }
                column += 3;
            }
        }
    }
}

impl Dot<'_> {
    /// A tile that passes an edge repeats the last row or column and drops the result.
    #[inline(always)]
    fn tile<S: Simd, const ROWS: usize, const COLUMNS: usize>(
        &mut self,
        simd: S,
        row: usize,
        column: usize,
        first: usize,
        depth: usize,
    ) {
        let (left, right) = (self.left, self.right);
        let mut lefts: [&[f32]; ROWS] = [&[]; ROWS];
        for (i, values) in lefts.iter_mut().enumerate() {
            *values = &left.data[(row + i).min(left.rows - 1) * left.row_stride + first..][..depth];
        }
        let mut rights: [&[f32]; COLUMNS] = [&[]; COLUMNS];
        for (j, values) in rights.iter_mut().enumerate() {
            let start = (column + j).min(right.columns - 1) * right.column_stride + first;
            *values = &right.data[start..][..depth];
        }
        let mut sums = [[simd.splat_f32s(0.0); COLUMNS]; ROWS];
        let whole = depth - depth % S::F32_LANES;
        let mut at = 0;
        while at < whole {
            let mut loaded = [simd.splat_f32s(0.0); COLUMNS];
            for (vector, values) in loaded.iter_mut().zip(rights) {
                // SAFETY: every slice has `depth` entries, and `at + lanes <= whole <= depth`.
                *vector = unsafe { values.as_ptr().add(at).cast::<S::f32s>().read_unaligned() };
            }
            // The next tile's columns, in the order of memory if these are back to back.
            let next = rights[0]
                .as_ptr()
                .wrapping_add(COLUMNS * (right.column_stride + at));
            for line in 0..(COLUMNS * S::F32_LANES).div_ceil(16) {
                prefetch(next.wrapping_add(16 * line));
            }
            for (sums, values) in sums.iter_mut().zip(lefts) {
                // SAFETY: as above.
                let vector = unsafe { values.as_ptr().add(at).cast::<S::f32s>().read_unaligned() };
                for (sum, other) in sums.iter_mut().zip(loaded) {
                    *sum = simd.mul_add_e_f32s(vector, other, *sum);
                }
            }
            at += S::F32_LANES;
        }
        let mut totals = [[0.0; COLUMNS]; ROWS];
        for (totals, sums) in totals.iter_mut().zip(sums) {
            for (total, sum) in totals.iter_mut().zip(sums) {
                *total = simd.reduce_sum_f32s(sum);
            }
        }
        for at in whole..depth {
            for (totals, left) in totals.iter_mut().zip(lefts) {
                for (total, right) in totals.iter_mut().zip(rights) {
                    *total += left[at] * right[at];
                }
            }
        }
        let add = first > 0 || self.update == Update::Add;
        for (row, totals) in (row..left.rows).zip(totals) {
            for (entry, total) in self.out.row(row)[column..].iter_mut().zip(totals) {
                *entry = if add { *entry + total } else { total };
            }
        }
    }
}
