//! Strided views of slices. Their constructors check the bounds that the kernels rely on.

use std::ops::Range;

/// A matrix to read: entry (i, j) is `data[i * row_stride + j * column_stride]`.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a, T = f32> {
    pub(super) data: &'a [T],
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) row_stride: usize,
    pub(super) column_stride: usize,
}

/// A matrix to write, whose rows are contiguous and do not overlap.
#[derive(Debug)]
pub struct MatrixMut<'a, T = f32> {
    pub(super) data: &'a mut [T],
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) stride: usize,
}

#[inline]
fn check_bounds(length: usize, rows: usize, columns: usize, stride: usize) {
    let fits = rows == 0
        || (rows - 1).saturating_mul(stride).saturating_add(columns) <= length && columns <= stride;
    assert!(fits, "a matrix does not fit its slice");
}

impl<'a, T: Copy> Matrix<'a, T> {
    /// The first `rows` rows of `data`, back to back.
    #[inline]
    pub fn new(data: &'a [T], rows: usize, columns: usize) -> Self {
        Self::strided(data, rows, columns, columns)
    }

    /// Rows that start `stride` entries apart.
    ///
    /// # Panics
    /// If the rows overlap or pass the end of `data`.
    #[inline]
    pub fn strided(data: &'a [T], rows: usize, columns: usize, stride: usize) -> Self {
        check_bounds(data.len(), rows, columns, stride);
        Self {
            data,
            rows,
            columns,
            row_stride: stride,
            column_stride: 1,
        }
    }

    /// The same entries, with rows and columns exchanged.
    #[inline]
    #[must_use]
    pub fn transposed(self) -> Self {
        Self {
            data: self.data,
            rows: self.columns,
            columns: self.rows,
            row_stride: self.column_stride,
            column_stride: self.row_stride,
        }
    }

    /// `count` rows, from row `first` on.
    ///
    /// # Panics
    /// If there are none, or not that many.
    #[inline]
    #[must_use]
    pub fn row_range(self, first: usize, count: usize) -> Self {
        assert!(
            first < self.rows && count <= self.rows - first,
            "rows out of range"
        );
        Self {
            data: &self.data[first * self.row_stride..],
            rows: count,
            ..self
        }
    }

    /// The memory from one entry on.
    #[inline]
    pub(super) fn rest(&self, row: usize, column: usize) -> &'a [T] {
        &self.data[row * self.row_stride + column * self.column_stride..]
    }

    /// The memory of those of these rows that exist, if rows are contiguous; otherwise nothing.
    pub fn memory_of(&self, rows: Range<usize>) -> &'a [T] {
        let [start, end] = [rows.start, rows.end]
            .map(|row| self.data.len().min(row.min(self.rows) * self.row_stride));
        if self.column_stride == 1 {
            &self.data[start..end]
        } else {
            &[]
        }
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    /// One entry.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> T {
        self.data[row * self.row_stride + column * self.column_stride]
    }
}

impl<'a, T> MatrixMut<'a, T> {
    /// The first `rows` rows of `data`, back to back.
    #[inline]
    pub fn new(data: &'a mut [T], rows: usize, columns: usize) -> Self {
        Self::strided(data, rows, columns, columns)
    }

    /// Rows that start `stride` entries apart.
    ///
    /// # Panics
    /// If the rows overlap or pass the end of `data`.
    #[inline]
    pub fn strided(data: &'a mut [T], rows: usize, columns: usize, stride: usize) -> Self {
        check_bounds(data.len(), rows, columns, stride);
        Self {
            data,
            rows,
            columns,
            stride,
        }
    }

    /// One row.
    #[inline]
    pub fn row(&mut self, row: usize) -> &mut [T] {
        &mut self.data[row * self.stride..][..self.columns]
    }
}
