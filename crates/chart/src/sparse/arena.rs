//! A vector that keeps its old elements when it shrinks, so that growing again writes nothing.

use std::ops::{Deref, DerefMut};

pub(super) struct Arena<T> {
    values: Vec<T>,
    used: usize,
}

impl<T: Clone> Arena<T> {
    pub fn new() -> Self {
        Self {
            values: Vec::new(),
            used: 0,
        }
    }

    pub fn clear(&mut self) {
        self.used = 0;
    }

    /// `count` elements past the end, each `filler` or something left from earlier.
    #[inline(always)]
    pub fn spare(&mut self, count: usize, filler: T) -> &mut [T] {
        if self.values.len() < self.used + count {
            self.values.resize(self.used + count, filler);
        }
        &mut self.values[self.used..][..count]
    }

    /// Takes in the first `count` spare elements.
    #[inline(always)]
    pub fn keep(&mut self, count: usize) -> std::ops::Range<usize> {
        self.used += count;
        self.used - count..self.used
    }
}

impl<T> Deref for Arena<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.values[..self.used]
    }
}

impl<T> DerefMut for Arena<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[..self.used]
    }
}
