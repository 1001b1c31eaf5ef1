//! The product with output columns in the vector lanes (Goto and van de Geijn, 2008).
//!
//! A tile of the output stays in registers while entries of the left operand are broadcast against
//! a panel of the right one, which is sized to stay in the first-level cache.
#![allow(unsafe_code)]

use std::cell::Cell;

use aligned_vec::AVec;
use pulp::{Simd, WithSimd};

use super::isa::has_many_registers;
use super::{Matrix, MatrixMut, Update, prefetch};

const TILE_ROWS: usize = 6;
/// Entries in the largest panel.
const PANEL: usize = 8192;
/// A panel is copied to contiguous memory when at least this many rows will read it.
const ROWS_WORTH_PACKING: usize = 36;
/// Rows of a wide right operand that are streamed together when no panel is read twice.
const STREAMED_DEPTH: usize = 16;

thread_local! {
    static PACKED: Cell<Option<AVec<f32>>> = const { Cell::new(None) };
}

pub(super) struct Tiled<'a, const MAX: bool> {
    pub out: MatrixMut<'a>,
    pub left: Matrix<'a>,
    pub right: Matrix<'a>,
    pub update: Update,
}

/// One tile's share of the operands.
#[derive(Clone, Copy)]
struct Tile {
    out: *mut f32,
    out_stride: usize,
    columns: usize,
    left: *const f32,
    left_strides: (usize, usize),
    panel: *const f32,
    panel_stride: usize,
    depth: usize,
    /// How far from the panel's row the memory lies that a later tile will need.
    ahead: usize,
    add: bool,
}

impl<const MAX: bool> WithSimd for Tiled<'_, MAX> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self {
            mut out,
            left,
            right,
            update,
        } = self;
        if left.columns == 0 && update == Update::Set {
            (0..out.rows).for_each(|row| out.row(row).fill(0.0));
        }
        let lanes = S::F32_LANES;
        let widest = if has_many_registers::<S>() || out.rows <= 2 {
            4
        } else {
            2
        };
        let streamed = out.rows <= TILE_ROWS && out.columns >= 256 && right.column_stride == 1;
        let block = if streamed {
            STREAMED_DEPTH
        } else {
            (PANEL / (widest * lanes)).min(256)
        };
        let mut packed = None;
        for first in (0..left.columns).step_by(block) {
            let depth = block.min(left.columns - first);
            let mut column = 0;
            while column < out.columns {
                let needed = (out.columns - column).div_ceil(lanes);
                let vectors = if needed >= widest {
                    widest
                } else {
                    needed.min(2)
                };
                let width = vectors * lanes;
                let columns = width.min(out.columns - column);
                let source = &right.data[first * right.row_stride + column * right.column_stride..];
                let in_place = right.column_stride == 1
                    && columns == width
                    && (out.rows < ROWS_WORTH_PACKING || right.row_stride <= 32 || depth < 16);
                let (panel, panel_stride) = if in_place {
                    (source.as_ptr(), right.row_stride)
                } else {
                    let buffer = packed.get_or_insert_with(|| {
                        PACKED
                            .take()
                            .unwrap_or_else(|| aligned_vec::avec![0.0; PANEL])
                    });
                    let source = Matrix {
                        data: source,
                        rows: depth,
                        columns,
                        ..right
                    };
                    pack(simd, &mut buffer[..depth * width], source, width);
                    (buffer.as_ptr(), width)
                };
                let mut row = 0;
                while row < out.rows {
                    // Two middling tiles are faster than a full one and a sliver.
                    let rest = out.rows - row;
                    let rows = if matches!(rest, 7 | 8) {
                        4
                    } else {
                        rest.min(TILE_ROWS)
                    };
                    let tile = Tile {
                        out: out.data[row * out.stride + column..].as_mut_ptr(),
                        out_stride: out.stride,
                        columns,
                        left: left.data[row * left.row_stride + first * left.column_stride..]
                            .as_ptr(),
                        left_strides: (left.row_stride, left.column_stride),
                        panel,
                        panel_stride,
                        depth,
                        ahead: if streamed {
                            block * right.row_stride
                        } else {
                            0
                        },
                        add: first > 0 || update == Update::Add,
                    };
                    // SAFETY: the views were checked against their slices, the tile lies inside
                    // them, and the panel has `depth` rows of `vectors` whole vectors.
                    unsafe {
                        match vectors {
                            1 => tile.with_rows::<S, MAX, 1>(simd, rows),
                            2 => tile.with_rows::<S, MAX, 2>(simd, rows),
                            _ => tile.with_rows::<S, MAX, 4>(simd, rows),
                        }
                    }
                    row += rows;
                }
                column += columns;
            }
        }
        if packed.is_some() {
            PACKED.set(packed);
        }
    }
}

/// Copies `source` into rows of `width` entries. The padding is never stored, but it is zeroed so
/// that stale subnormal values cannot slow the arithmetic.
#[inline(always)]
fn pack<S: Simd>(simd: S, panel: &mut [f32], source: Matrix, width: usize) {
    if source.column_stride == 1 {
        for (row, target) in panel.chunks_exact_mut(width).enumerate() {
            let values = &source.data[row * source.row_stride..][..source.columns];
            prefetch(values.as_ptr().wrapping_add(width));
            let (whole, rest) = S::as_simd_f32s(values);
            for (index, vector) in S::as_mut_simd_f32s(target).0.iter_mut().enumerate() {
                *vector = match whole.get(index) {
                    Some(values) => *values,
                    None if index == whole.len() => simd.partial_load_f32s(rest),
                    None => simd.splat_f32s(0.0),
                };
            }
        }
    } else {
        for (row, target) in panel.chunks_exact_mut(width).enumerate() {
            let (entries, padding) = target.split_at_mut(source.columns);
            for (column, entry) in entries.iter_mut().enumerate() {
                *entry = source.get(row, column);
            }
            padding.iter_mut().for_each(|entry| *entry = 0.0);
        }
    }
}

/// Floats that are not negative sort as integers do, and the integer maximum has more ports.
#[inline(always)]
fn maximum<S: Simd>(simd: S, a: S::f32s, b: S::f32s) -> S::f32s {
    simd.transmute_f32s_i32s(
        simd.max_i32s(simd.transmute_i32s_f32s(a), simd.transmute_i32s_f32s(b)),
    )
}

impl Tile {
    /// # Safety
    /// As for [`Tile::compute`], with `rows` rows.
    #[inline(always)]
    unsafe fn with_rows<S: Simd, const MAX: bool, const VECTORS: usize>(
        self,
        simd: S,
        rows: usize,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            match rows {
                1 => self.compute::<S, MAX, 1, VECTORS>(simd),
                2 => self.compute::<S, MAX, 2, VECTORS>(simd),
                _ if const { VECTORS == 4 && !has_many_registers::<S>() } => unreachable!(),
                3 => self.compute::<S, MAX, 3, VECTORS>(simd),
                4 => self.compute::<S, MAX, 4, VECTORS>(simd),
                5 => self.compute::<S, MAX, 5, VECTORS>(simd),
                _ => self.compute::<S, MAX, 6, VECTORS>(simd),
            }
        }
    }

    /// # Safety
    /// `out` must hold `ROWS` by `columns` entries, `left` `ROWS` by `depth`, and `panel` `depth`
    /// by `VECTORS` vectors, at their strides. Only the last vector may pass `columns`.
    #[inline(always)]
    unsafe fn compute<S: Simd, const MAX: bool, const ROWS: usize, const VECTORS: usize>(
        self,
        simd: S,
    ) {
        let lanes = S::F32_LANES;
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
        for row in 0..ROWS {
            prefetch(self.out.wrapping_add(row * self.out_stride));
        }
        let (mut left, mut panel) = (self.left, self.panel);
        for _ in 0..self.depth {
            if ROWS < TILE_ROWS {
                prefetch(panel.wrapping_add(self.ahead));
            }
            // SAFETY: this row of the panel holds `VECTORS` vectors.
            let rights = unsafe { panel.cast::<[S::f32s; VECTORS]>().read_unaligned() };
            for (row, sums) in sums.iter_mut().enumerate() {
                // SAFETY: the entry is in one of the `ROWS` rows and `depth` columns.
                let entry = simd.splat_f32s(unsafe { *left.add(row * self.left_strides.0) });
                for (sum, right) in sums.iter_mut().zip(rights) {
                    *sum = if MAX {
                        maximum(simd, *sum, simd.mul_f32s(entry, right))
                    } else {
                        simd.mul_add_e_f32s(entry, right, *sum)
                    };
                }
            }
            left = left.wrapping_add(self.left_strides.1);
            panel = panel.wrapping_add(self.panel_stride);
        }
        let last = self.columns - (VECTORS - 1) * lanes;
        for (row, sums) in sums.into_iter().enumerate() {
            for (vector, sum) in sums.into_iter().enumerate() {
                let length = if vector + 1 < VECTORS { lanes } else { last };
                // SAFETY: these are the row's entries from this vector's start up to `columns`.
                let target = unsafe {
                    let start = self.out.add(row * self.out_stride + vector * lanes);
                    std::slice::from_raw_parts_mut(start, length)
                };
                let merge = |old| {
                    if MAX {
                        maximum(simd, old, sum)
                    } else {
                        simd.add_f32s(old, sum)
                    }
                };
                match S::as_mut_simd_f32s(target) {
                    ([whole], _) => *whole = if self.add { merge(*whole) } else { sum },
                    (_, part) => {
                        let value = if self.add {
                            merge(simd.partial_load_f32s(part))
                        } else {
                            sum
                        };
                        simd.partial_store_f32s(part, value);
                    }
                }
            }
        }
    }
}
