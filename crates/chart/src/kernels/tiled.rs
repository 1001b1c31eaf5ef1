//! The product with output columns in the vector lanes (Goto and van de Geijn, 2008).
//!
//! Each panel of the right operand meets every tile of rows in turn. Meanwhile the tiles fetch the
//! memory that comes next, a little at each step, so that large operands arrive at no cost.
#![allow(unsafe_code)]

use std::cell::Cell;

use aligned_vec::{AVec, avec};
use pulp::{Simd, WithSimd};

use super::panels::{Cut, PANEL, Panel, pack};
use super::tile::{Fetch, TILE_ROWS, Tile};
use super::{Matrix, MatrixMut, Update};

/// A panel is copied to contiguous memory when at least this many rows will read it.
const ROWS_WORTH_PACKING: usize = 24;
/// A transposed left operand is copied when at least this many columns will read it.
const COLUMNS_WORTH_PACKING: usize = 128;
/// Rows of a wide right operand that are streamed together when no panel is read twice.
const STREAMED_DEPTH: usize = 48;

/// Room for the copies.
struct Room {
    panel: AVec<f32>,
    left: Vec<f32>,
}

thread_local! {
    static ROOM: Cell<Option<Box<Room>>> = const { Cell::new(None) };
}

fn take_room() -> Box<Room> {
    ROOM.take().unwrap_or_else(|| {
        Box::new(Room {
            panel: avec![0.0; PANEL],
            left: Vec::new(),
        })
    })
}

pub(super) struct Tiled<'a, const MAX: bool> {
    pub out: MatrixMut<'a>,
    pub left: Matrix<'a>,
    pub right: Matrix<'a>,
    /// All of `right`'s panels, if they are packed already for this instruction set.
    pub panels: Option<&'a [f32]>,
    pub update: Update,
    /// Memory that the caller needs next.
    pub upcoming: [&'a [f32]; 3],
}

impl<'a, const MAX: bool> Tiled<'a, MAX> {
    /// What to fetch during the group of panels that starts with `panel`: the operands' next group,
    /// or after the last, what the caller named.
    #[inline(always)]
    fn fetch(&self, cut: Cut, panel: &Panel, packs_left: bool) -> Fetch<'a> {
        let Self { left, right, .. } = *self;
        let part = |all: &'a [f32], first: usize, count: usize, stride: usize| {
            let rest = all.get(first * stride..).unwrap_or_default();
            &rest[..rest.len().min(count * stride)]
        };
        let tiles = left.rows.div_ceil(TILE_ROWS);
        let across = right.columns.div_ceil(cut.widest * cut.lanes);
        if self.panels.is_some() {
            return Fetch::new(self.upcoming, tiles * across * right.rows);
        }
        let (next, steps) = if cut.by_columns {
            let columns = cut.widest * cut.lanes;
            (
                [
                    part(right.data, panel.columns.end, columns, right.column_stride),
                    &[],
                    &[],
                ],
                right.rows,
            )
        } else if panel.rows.end < right.rows && right.row_stride > 32 {
            let of_left = if packs_left {
                part(left.data, panel.rows.end, cut.depth, left.column_stride)
            } else {
                &[]
            };
            (
                [
                    part(right.data, panel.rows.end, cut.depth, right.row_stride),
                    of_left,
                    &[],
                ],
                across * cut.depth,
            )
        } else {
            (self.upcoming, across * panel.rows.len())
        };
        Fetch::new(next, tiles * steps)
    }
}

impl<const MAX: bool> WithSimd for Tiled<'_, MAX> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (left, right, rows) = (self.left, self.right, self.out.rows);
        if left.columns == 0 && self.update == Update::Set {
            (0..rows).for_each(|row| self.out.row(row).fill(0.0));
        }
        let mut cut = Cut::new::<S>(right);
        if self.panels.is_none() && !cut.by_columns {
            if rows <= 2 {
                cut.widest = 4;
            }
            if rows <= TILE_ROWS && right.columns >= 64 && right.rows * right.columns >= 1 << 16 {
                cut.depth = STREAMED_DEPTH;
            }
        }
        let packs_left = left.column_stride > 32
            && !cut.by_columns
            && right.columns >= COLUMNS_WORTH_PACKING
            && rows >= ROWS_WORTH_PACKING;
        let (mut room, mut fetch, mut offset) = (None, Fetch::default(), 0);
        let mut next = cut.panel(0, 0);
        while let Some(panel) = next {
            let (first, depth, width) = (
                panel.rows.start,
                panel.rows.len(),
                panel.vectors * cut.lanes,
            );
            let starts_group = if cut.by_columns {
                first == 0
            } else {
                panel.columns.start == 0
            };
            if starts_group && offset == 0 {
                fetch = self.fetch(cut, &panel, packs_left);
            }
            if starts_group && packs_left {
                pack_left(
                    &mut room.get_or_insert_with(take_room).left,
                    left,
                    first,
                    depth,
                );
            }
            let in_place = right.column_stride == 1
                && panel.columns.len() == width
                && (rows < ROWS_WORTH_PACKING || right.row_stride <= 32 || depth < 16);
            let (values, stride) = if let Some(panels) = self.panels {
                offset += depth * width;
                (panels[offset - depth * width..offset].as_ptr(), width)
            } else if in_place {
                (
                    right.rest(first, panel.columns.start).as_ptr(),
                    right.row_stride,
                )
            } else {
                let target = &mut room.get_or_insert_with(take_room).panel;
                pack(simd, target, right, &panel);
                (target.as_ptr(), width)
            };
            let (entries, left_strides) = match &room {
                Some(room) if packs_left => (&room.left[..], (1, TILE_ROWS)),
                _ => (left.rest(0, first), (left.row_stride, left.column_stride)),
            };
            let tile = Tile {
                out: self.out.data[panel.columns.start..].as_mut_ptr(),
                out_stride: self.out.stride,
                columns: panel.columns.len(),
                left: entries.as_ptr(),
                left_strides,
                next_left: TILE_ROWS * if packs_left { depth } else { left.row_stride },
                panel: values,
                panel_stride: stride,
                depth,
                add: first > 0 || self.update == Update::Add,
            };
            // SAFETY: the views were checked against their slices, the tiles lie inside them or
            // their copies, and the panel has `depth` rows of `vectors` whole vectors.
            unsafe { tile.run::<S, MAX>(simd, rows, panel.vectors, &mut fetch) };
            next = cut.after(&panel);
        }
        if room.is_some() {
            ROOM.set(room);
        }
    }
}

/// Copies `depth` columns of a transposed operand, so that each tile reads straight through its own.
/// At the original strides, which are often powers of two, they would crowd a few sets of the cache.
fn pack_left(target: &mut Vec<f32>, left: Matrix, first: usize, depth: usize) {
    let size = left.rows.next_multiple_of(TILE_ROWS) * depth;
    if target.len() < size {
        target.resize(size, 0.0);
    }
    let tiles = target[..size]
        .as_chunks_mut::<TILE_ROWS>()
        .0
        .chunks_exact_mut(depth);
    for (row, tile) in (0..left.rows).step_by(TILE_ROWS).zip(tiles) {
        // Entries past the last row are never read, so they may be anything.
        for (target, source) in tile
            .iter_mut()
            .zip(left.rest(row, first).chunks(left.column_stride))
        {
            match source.first_chunk() {
                Some(entries) => *target = *entries,
                None => target[..source.len()].copy_from_slice(source),
            }
        }
    }
}
