//! Borrows a NumPy array or a torch tensor as rows of 32-bit words, to fill in place.

use std::slice::ChunksExactMut;

use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;

use crate::value_error;

pub struct Bitmask {
    buffer: PyUntypedBuffer,
    rows: usize,
    words: usize,
}

impl Bitmask {
    pub fn new(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        let wanted = "a mask is a writable, contiguous NumPy array or CPU tensor of int32, \
                      with one or two dimensions; pcfg.allocate_mask makes one";
        let buffer = PyUntypedBuffer::get(array).or_else(|_| {
            // A tensor has no buffer of its own, and shares its memory with this view.
            let view = array.call_method0(intern!(array.py(), "numpy"));
            view.and_then(|view| PyUntypedBuffer::get(&view))
                .map_err(|_| PyTypeError::new_err(wanted))
        })?;
        let is_integer = matches!(
            buffer.format().to_bytes(),
            [b'i' | b'I' | b'l' | b'L'] | [b'@' | b'=', b'i' | b'I' | b'l' | b'L']
        );
        let is_words =
            is_integer && buffer.item_size() == 4 && buffer.buf_ptr().cast::<u32>().is_aligned();
        let (rows, words) = match *buffer.shape() {
            _ if !is_words || buffer.readonly() || !buffer.is_c_contiguous() => {
                return Err(PyTypeError::new_err(wanted));
            }
            [0] | [_, 0] => return Err(value_error("the mask has no words")),
            [words] => (1, words),
            [rows, words] => (rows, words),
            _ => return Err(PyTypeError::new_err(wanted)),
        };
        Ok(Self {
            buffer,
            rows,
            words,
        })
    }

    /// `count` rows, from row `first` on.
    #[expect(unsafe_code, reason = "Python lends its memory only as a pointer")]
    pub fn rows(&mut self, first: usize, count: usize) -> PyResult<ChunksExactMut<'_, u32>> {
        let (rows, needed) = (self.rows, first.saturating_add(count));
        if needed > rows {
            return Err(value_error(format!(
                "the mask has {rows} rows, and {needed} are needed"
            )));
        }
        let start = self.buffer.buf_ptr().cast::<u32>();
        // SAFETY: `new` checked that the buffer is writable, aligned and `rows * words` words
        // long, and it stays put while it is held. As with any NumPy call that releases the GIL,
        // the caller must keep other threads off these rows meanwhile.
        let words = unsafe {
            std::slice::from_raw_parts_mut(start.add(first * self.words), count * self.words)
        };
        Ok(words.chunks_exact_mut(self.words))
    }
}
