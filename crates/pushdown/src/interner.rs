//! Numbers distinct slices, so that equal ones compare and hash as one integer.

use std::hash::{BuildHasher, Hash};
use std::ops::Index;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Slice 0 is the empty one.
#[derive(Clone, Debug)]
pub(crate) struct Interner<T> {
    values: Vec<T>,
    bounds: Vec<usize>,
    /// Each id with its slice's hash, so that growing reads no slice again.
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            bounds: vec![0, 0],
            table: HashTable::new(),
            hasher: RandomState::default(),
        }
    }
}

impl<T: Copy + Eq + Hash> Interner<T> {
    pub fn intern(&mut self, slice: &[T]) -> u32 {
        if slice.is_empty() {
            return 0;
        }
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let hash = self.hasher.hash_one(slice) as u32;
        let is_equal = |&(id, other): &(u32, u32)| other == hash && self[id] == *slice;
        if let Some(&(id, _)) = self.table.find(spread(hash), is_equal) {
            return id;
        }
        let id = self.len() as u32;
        self.values.extend_from_slice(slice);
        self.bounds.push(self.values.len());
        self.table
            .insert_unique(spread(hash), (id, hash), |entry| spread(entry.1));
        id
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn heap_bytes(&self) -> usize {
        self.values.capacity() * size_of::<T>()
            + self.bounds.capacity() * size_of::<usize>()
            + self.table.allocation_size()
    }
}

impl<T> Index<u32> for Interner<T> {
    type Output = [T];

    #[inline]
    fn index(&self, id: u32) -> &[T] {
        &self.values[self.bounds[id as usize]..self.bounds[id as usize + 1]]
    }
}
