//! The cutting of a product's operands into pieces that stay in the first-level cache.

use std::ops::Range;

use aligned_vec::{AVec, avec};
use pulp::{Simd, WithSimd};

use super::isa::has_many_registers;

use super::intrinsics::{prefetch, transpose_block};
use super::{Isa, Matrix};

/// Entries in the largest panel.
pub(super) const PANEL: usize = 8192;

/// A block of the right operand, one tile wide.
pub(super) struct Panel {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    /// The vectors in one of its rows: 1, 2 or 4. Only the last can be part empty.
    pub vectors: usize,
}

/// How a right operand is cut. Its panels come in groups that are contiguous in its memory.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub shape: (usize, usize),
    /// Rows in a panel.
    pub depth: usize,
    /// Vectors in a row of a full panel.
    pub widest: usize,
    pub lanes: usize,
    /// Whether a group is some columns, as for a transposed operand, and not some rows.
    pub by_columns: bool,
}

impl Cut {
    #[inline(always)]
    pub fn new<S: Simd>(right: Matrix) -> Self {
        let widest = if has_many_registers::<S>() { 4 } else { 2 };
        Self {
            shape: right.shape(),
            depth: (PANEL / (widest * S::F32_LANES)).min(256),
            widest,
            lanes: S::F32_LANES,
            by_columns: right.column_stride != 1,
        }
    }

    /// The panel that starts at this row and column, if there is one.
    #[inline(always)]
    pub fn panel(self, row: usize, column: usize) -> Option<Panel> {
        let (rows, columns) = self.shape;
        if row >= rows || column >= columns {
            return None;
        }
        let needed = (columns - column).div_ceil(self.lanes);
        let vectors = if needed >= self.widest {
            self.widest
        } else {
            needed.min(2)
        };
        Some(Panel {
            rows: row..rows.min(row + self.depth),
            columns: column..columns.min(column + vectors * self.lanes),
            vectors,
        })
    }

    #[inline(always)]
    pub fn after(self, panel: &Panel) -> Option<Panel> {
        let Panel { rows, columns, .. } = panel;
        match self.by_columns {
            true => self
                .panel(rows.end, columns.start)
                .or(self.panel(0, columns.end)),
            false => self
                .panel(rows.start, columns.end)
                .or(self.panel(rows.end, 0)),
        }
    }
}

/// A right operand copied once into the order in which products read it, for use in many.
pub struct Packed<'a> {
    pub(super) isa: Isa,
    pub(super) source: Matrix<'a>,
    pub(super) panels: AVec<f32>,
}

impl<'a> Packed<'a> {
    /// Packs `source` for products with this instruction set.
    pub fn new(isa: Isa, source: Matrix<'a>) -> Self {
        Self {
            isa,
            source,
            panels: isa.run(PackAll(source)),
        }
    }

    /// The operand's columns.
    pub fn columns(&self) -> usize {
        self.source.columns
    }
}

struct PackAll<'a>(Matrix<'a>);

impl WithSimd for PackAll<'_> {
    type Output = AVec<f32>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> AVec<f32> {
        let (source, cut) = (self.0, Cut::new::<S>(self.0));
        let mut panels = avec![0.0; source.rows * source.columns.next_multiple_of(S::F32_LANES)];
        let (mut next, mut offset) = (cut.panel(0, 0), 0);
        while let Some(panel) = next {
            offset += pack(simd, &mut panels[offset..], source, &panel);
            next = cut.after(&panel);
        }
        panels
    }
}

/// Copies a panel to the start of `target`, padded with zeros to whole vectors; returns its size.
#[inline(always)]
pub(super) fn pack<S: Simd>(simd: S, target: &mut [f32], right: Matrix, panel: &Panel) -> usize {
    let (depth, columns, width) = (
        panel.rows.len(),
        panel.columns.len(),
        panel.vectors * S::F32_LANES,
    );
    let source = right.rest(panel.rows.start, panel.columns.start);
    let target = &mut target[..depth * width];
    if right.column_stride == 1 {
        for (row, target) in target.chunks_exact_mut(width).enumerate() {
            let values = &source[row * right.row_stride..][..columns];
            prefetch(values.as_ptr().wrapping_add(width));
            let (whole, rest) = S::as_simd_f32s(values);
            for (index, vector) in S::as_mut_simd_f32s(target).0.iter_mut().enumerate() {
                *vector = if index < whole.len() {
                    whole[index]
                } else {
                    simd.partial_load_f32s(rest)
                };
            }
        }
        return target.len();
    }
    if columns < width {
        target.fill(0.0);
    }
    let (block_rows, block_columns) = (depth / 4 * 4, columns / 4 * 4);
    for column in (0..block_columns).step_by(4) {
        let [a, b, c, d] = [0, 1, 2, 3].map(|at| {
            source[(column + at) * right.column_stride..][..depth]
                .as_chunks::<4>()
                .0
        });
        for (target, ((a, b), (c, d))) in target
            .chunks_exact_mut(4 * width)
            .zip(a.iter().zip(b).zip(c.iter().zip(d)))
        {
            for (row, values) in transpose_block([*a, *b, *c, *d]).iter().enumerate() {
                target[row * width + column..][..4].copy_from_slice(values);
            }
        }
    }
    for column in 0..columns {
        for row in if column < block_columns {
            block_rows
        } else {
            0
        }..depth
        {
            target[row * width + column] = source[column * right.column_stride + row];
        }
    }
    target.len()
}
