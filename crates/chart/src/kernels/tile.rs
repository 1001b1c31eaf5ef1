//! One tile of a product: it stays in registers while entries of the left operand are broadcast
//! against the rows of a panel of the right one.
#![allow(unsafe_code)]

use pulp::Simd;

use super::intrinsics::prefetch;
use super::isa::has_many_registers;

pub(super) const TILE_ROWS: usize = 6;

/// Memory to fetch, and the entries to move on by at each step of a tile.
#[derive(Default)]
pub(super) struct Fetch<'a> {
    regions: [&'a [f32]; 3],
    pace: usize,
}

impl<'a> Fetch<'a> {
    #[inline(always)]
    pub fn new(regions: [&'a [f32]; 3], steps: usize) -> Self {
        let entries: usize = regions.iter().map(|region| region.len()).sum();
        Self {
            regions,
            pace: if entries == 0 {
                0
            } else {
                entries.div_ceil(steps.max(1))
            },
        }
    }

    /// Where a tile of this depth should start.
    #[inline(always)]
    fn take(&mut self, depth: usize) -> Option<(*const f32, usize)> {
        let region = self.regions.iter_mut().find(|region| !region.is_empty())?;
        let start = region.as_ptr();
        *region = region.get(depth * self.pace..).unwrap_or_default();
        Some((start, self.pace))
    }
}

/// The first tile of a column of them, which share a panel.
#[derive(Clone, Copy)]
pub(super) struct Tile {
    pub out: *mut f32,
    pub out_stride: usize,
    pub columns: usize,
    pub left: *const f32,
    pub left_strides: (usize, usize),
    /// From one tile's entries of the left operand to the next's.
    pub next_left: usize,
    pub panel: *const f32,
    pub panel_stride: usize,
    pub depth: usize,
    pub add: bool,
}

/// Floats that are not negative sort as integers do, and the integer maximum has more ports.
#[inline(always)]
fn maximum<S: Simd>(simd: S, a: S::f32s, b: S::f32s) -> S::f32s {
    simd.transmute_f32s_i32s(
        simd.max_i32s(simd.transmute_i32s_f32s(a), simd.transmute_i32s_f32s(b)),
    )
}

impl Tile {
    /// Computes the whole column, of `rows` rows.
    ///
    /// # Safety
    /// As for [`Tile::compute`], for each of its tiles.
    #[inline(always)]
    pub unsafe fn run<S: Simd, const MAX: bool>(
        self,
        simd: S,
        rows: usize,
        vectors: usize,
        fetch: &mut Fetch,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            match vectors {
                1 => self.column::<S, MAX, 1>(simd, rows, fetch),
                2 => self.column::<S, MAX, 2>(simd, rows, fetch),
                _ => self.column::<S, MAX, 4>(simd, rows, fetch),
            }
        }
    }

    /// # Safety
    /// As for [`Tile::run`].
    #[inline(always)]
    unsafe fn column<S: Simd, const MAX: bool, const VECTORS: usize>(
        mut self,
        simd: S,
        mut rows: usize,
        fetch: &mut Fetch,
    ) {
        // With nothing else to fetch: the panel beside this one.
        let beside = (self.panel.wrapping_add(self.columns), self.panel_stride);
        let has_room = const { VECTORS < 4 || has_many_registers::<S>() };
        while has_room && rows >= TILE_ROWS {
            // SAFETY: the caller's promise.
            unsafe {
                self.compute::<S, MAX, TILE_ROWS, VECTORS>(
                    simd,
                    fetch.take(self.depth).unwrap_or(beside),
                )
            };
            self.out = self.out.wrapping_add(TILE_ROWS * self.out_stride);
            self.left = self.left.wrapping_add(self.next_left);
            rows -= TILE_ROWS;
        }
        if rows == 0 {
            return;
        }
        let fetch = fetch.take(self.depth).unwrap_or(beside);
        // SAFETY: the caller's promise.
        unsafe {
            match rows {
                1 => self.compute::<S, MAX, 1, VECTORS>(simd, fetch),
                2 => self.compute::<S, MAX, 2, VECTORS>(simd, fetch),
                _ if !has_room => unreachable!("so wide a panel is cut for two rows at most"),
                3 => self.compute::<S, MAX, 3, VECTORS>(simd, fetch),
                4 => self.compute::<S, MAX, 4, VECTORS>(simd, fetch),
                _ => self.compute::<S, MAX, 5, VECTORS>(simd, fetch),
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
        (mut fetch, pace): (*const f32, usize),
    ) {
        let lanes = S::F32_LANES;
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
        for row in 0..ROWS {
            prefetch(self.out.wrapping_add(row * self.out_stride));
        }
        // Left to see that these are multiples, the compiler chains five additions in every step.
        let offsets: [usize; ROWS] = std::array::from_fn(|row| row * self.left_strides.0);
        let offsets = if ROWS > 3 {
            std::hint::black_box(offsets)
        } else {
            offsets
        };
        let (mut left, mut panel) = (self.left, self.panel);
        for _ in 0..self.depth {
            for line in 0..(VECTORS * lanes).div_ceil(16) {
                prefetch(fetch.wrapping_add(16 * line));
            }
            fetch = fetch.wrapping_add(pace);
            // SAFETY: this row of the panel holds `VECTORS` vectors.
            let rights = unsafe { panel.cast::<[S::f32s; VECTORS]>().read_unaligned() };
            for (row, sums) in sums.iter_mut().enumerate() {
                // SAFETY: the entry is in one of the `ROWS` rows and `depth` columns.
                let entry = simd.splat_f32s(unsafe { *left.add(offsets[row]) });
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
