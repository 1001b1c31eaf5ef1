//! Matrix products for the small and skinny shapes that charts and their networks have.
//!
//! A BLAS library repacks both operands on every call and knows only sums. These kernels read the
//! left operand in place, cost nanoseconds to start, and also take maxima, for Viterbi.

mod dot;
mod isa;
mod matrix;
mod tile;

#[cfg(test)]
mod tests;

pub use isa::Isa;
pub use matrix::{Matrix, MatrixMut};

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
const ROWS_WORTH_TRANSPOSING: usize = 192;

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
    assert!(
        (out.rows, left.columns, out.columns) == (left.rows, right.rows, right.columns),
        "the shapes of a matrix product do not fit"
    );
    if out.rows == 0 || out.columns == 0 {
        return;
    }
    let along_rows = left.column_stride == 1 && right.row_stride == 1 && right.column_stride != 1;
    match semiring {
        Semiring::Sum if along_rows && out.rows < ROWS_WORTH_TRANSPOSING => {
            isa.run(dot::Dot {
                out,
                left,
                right,
                update,
            });
        }
        Semiring::Sum => isa.run(tile::Tiled::<false> {
            out,
            left,
            right,
            update,
        }),
        Semiring::Max => isa.run(tile::Tiled::<true> {
            out,
            left,
            right,
            update,
        }),
    }
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
#[allow(unsafe_code)]
fn prefetch(address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    let _ = address;
}
