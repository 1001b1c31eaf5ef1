//! Matrix products for the small and skinny shapes that charts and their networks have.
//!
//! A BLAS library repacks both operands on every call and knows only sums. These kernels read the
//! left operand in place, cost nanoseconds to start, and also take maxima, for Viterbi.

mod dot;
mod intrinsics;
mod isa;
mod matrix;
mod panels;
mod tile;
mod tiled;

#[cfg(test)]
mod tests;

pub use isa::Isa;
pub use matrix::{Matrix, MatrixMut};
pub use panels::Packed;

use dot::Dot;
use tiled::Tiled;

/// How the terms of a product are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Semiring {
    /// The ordinary sum.
    Sum,
    /// The greatest term. No entry may be negative.
    Max,
}

/// What happens to the values that an output already holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// They are overwritten.
    Set,
    /// They count as one more term.
    Add,
}

/// Below this many rows, transposing the right operand costs more than summing across lanes.
const ROWS_WORTH_TRANSPOSING: usize = 30;

/// Whether there is anything to write.
fn check_shapes(out: &MatrixMut, left: Matrix, right: Matrix) -> bool {
    assert!(
        (out.rows, left.columns, out.columns) == (left.rows, right.rows, right.columns),
        "the shapes of a matrix product do not fit"
    );
    out.rows > 0 && out.columns > 0
}

/// Writes `left` times `right` to `out`, on the calling thread.
///
/// # Panics
/// If the shapes do not fit.
pub fn product(
    isa: Isa,
    semiring: Semiring,
    update: Update,
    out: MatrixMut,
    left: Matrix,
    right: Matrix,
) {
    if !check_shapes(&out, left, right) {
        return;
    }
    let along_rows = left.column_stride == 1 && right.column_stride != 1;
    let (panels, upcoming) = (None, Default::default());
    match semiring {
        Semiring::Sum if along_rows && out.rows < ROWS_WORTH_TRANSPOSING => isa.run(Dot {
            out,
            left,
            right,
            update,
        }),
        Semiring::Sum => isa.run(Tiled::<false> {
            out,
            left,
            right,
            panels,
            update,
            upcoming,
        }),
        Semiring::Max => isa.run(Tiled::<true> {
            out,
            left,
            right,
            panels,
            update,
            upcoming,
        }),
    }
}

/// The ordinary product with a packed operand. Meanwhile it brings `upcoming` into the cache.
///
/// # Panics
/// If the shapes do not fit.
pub fn packed_product(
    update: Update,
    out: MatrixMut,
    left: Matrix,
    right: &Packed,
    upcoming: [&[f32]; 3],
) {
    let Packed {
        isa,
        source: right,
        ref panels,
    } = *right;
    if check_shapes(&out, left, right) {
        isa.run(Tiled::<false> {
            out,
            left,
            right,
            panels: Some(panels),
            update,
            upcoming,
        });
    }
}
