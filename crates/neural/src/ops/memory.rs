//! Tensors as slices, tensors shared between threads, and advice to the allocator.
//!
//! Two tensors can share memory, which the borrow checker cannot see. This crate never passes an
//! operation an output that is a view of one of its inputs.
#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};

use chart::kernels::Matrix;
use tch::{Device, Kind, Tensor};

/// The allocator keeps freed blocks below this many bytes, and can keep none larger.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
const LARGEST_KEPT: usize = 32 << 20;
/// In bytes, on x86-64.
pub(super) const HUGE_PAGE: usize = 2 << 20;

/// A tensor that several threads may read at once.
pub(crate) struct Shared(pub Tensor);

// SAFETY: libtorch allows concurrent reads of a tensor, and its methods that write take `&mut`,
// but for the `_out` forms, whose targets this crate holds by `&mut` too.
unsafe impl Sync for Shared {}

impl Deref for Shared {
    type Target = Tensor;

    fn deref(&self) -> &Tensor {
        &self.0
    }
}

impl DerefMut for Shared {
    fn deref_mut(&mut self) -> &mut Tensor {
        &mut self.0
    }
}

fn start(tensor: &Tensor) -> *mut f32 {
    assert!(tensor.device() == Device::Cpu && tensor.kind() == Kind::Float && tensor.numel() > 0);
    tensor.data_ptr().cast()
}

/// The entries of a contiguous tensor of floats in main memory.
pub(crate) fn floats(tensor: &Tensor) -> &[f32] {
    assert!(tensor.is_contiguous());
    // SAFETY: the tensor keeps this many floats alive for as long as it is borrowed.
    unsafe { std::slice::from_raw_parts(start(tensor), tensor.numel()) }
}

pub(crate) fn floats_mut(tensor: &mut Tensor) -> &mut [f32] {
    assert!(tensor.is_contiguous());
    // SAFETY: as in `floats`, and nothing else reads them meanwhile: see the top of this file.
    unsafe { std::slice::from_raw_parts_mut(start(tensor), tensor.numel()) }
}

/// A view of a two-dimensional tensor whose rows or columns are contiguous.
pub(crate) fn matrix(tensor: &Tensor) -> Matrix<'_> {
    let ((rows, columns), (row_stride, column_stride)) = (
        tensor.size2().expect("a matrix"),
        tensor.stride2().expect("a matrix"),
    );
    let [rows, columns, row_stride, column_stride] =
        [rows, columns, row_stride, column_stride].map(|size| size as usize);
    let first = start(tensor);
    let length = (rows - 1) * row_stride + (columns - 1) * column_stride + 1;
    // SAFETY: the tensor's storage covers everything from its first entry to its last.
    let data = unsafe { std::slice::from_raw_parts(first, length) };
    if column_stride == 1 && row_stride >= columns {
        Matrix::strided(data, rows, columns, row_stride)
    } else {
        assert!(
            row_stride == 1 || rows == 1,
            "neither rows nor columns are contiguous"
        );
        Matrix::strided(data, columns, rows, column_stride.max(rows)).transposed()
    }
}

/// The entries of any tensor of floats, copied to main memory.
pub(crate) fn to_vec(tensor: &Tensor) -> Vec<f32> {
    floats(&tensor.to(Device::Cpu).contiguous()).to_vec()
}

/// Streaming tens of megabytes a step through small pages misses the address cache all the time.
pub(super) fn prefer_huge_pages(tensor: &Tensor) {
    #[cfg(target_os = "linux")]
    if tensor.device() == Device::Cpu {
        let offset = start(tensor).cast::<u8>().align_offset(4096);
        let length = (tensor.numel() * size_of::<f32>()).saturating_sub(offset);
        // SAFETY: this is advice about the tensor's own pages. It changes no byte, and may fail.
        unsafe {
            libc::madvise(
                start(tensor).wrapping_byte_add(offset).cast(),
                length,
                libc::MADV_HUGEPAGE,
            )
        };
    }
    let _ = tensor;
}

/// By default glibc returns each step's large temporaries to the system, and faults them in again.
pub(super) fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these calls only set thresholds, under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_KEPT as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 256 << 20);
        libc::mallopt(libc::M_TOP_PAD, 16 << 20);
    }
}
