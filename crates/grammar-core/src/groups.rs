//! Values grouped by a small integer key, in one allocation.

use std::ops::{Index, Range};

/// For each key, its values in the order in which they were given.
#[derive(Clone, Debug)]
pub struct Groups<T> {
    starts: Vec<u32>,
    values: Vec<T>,
}

impl<T: Copy> Groups<T> {
    /// Groups `(key, value)` pairs whose keys are below `keys`.
    pub fn new(keys: usize, pairs: impl IntoIterator<Item = (u32, T)>) -> Self {
        let pairs: Vec<_> = pairs.into_iter().collect();
        let mut starts = vec![0; keys + 1];
        pairs.iter().for_each(|pair| starts[pair.0 as usize] += 1);
        (1..=keys).for_each(|key| starts[key] += starts[key - 1]);
        let mut values: Vec<T> = pairs.iter().map(|pair| pair.1).collect();
        for &(key, value) in pairs.iter().rev() {
            starts[key as usize] -= 1;
            values[starts[key as usize] as usize] = value;
        }
        Self { starts, values }
    }
}

impl<T> Groups<T> {
    /// How many keys there are.
    pub fn keys(&self) -> usize {
        self.starts.len() - 1
    }

    /// All values, in the order of their keys.
    #[inline]
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// Where this key's values lie among [`values`](Self::values).
    #[inline]
    pub fn range(&self, key: u32) -> Range<usize> {
        self.starts[key as usize] as usize..self.starts[key as usize + 1] as usize
    }
}

impl Groups<u32> {
    /// Takes the values for a graph's edges and searches it from `seeds`. `visit` is called on
    /// each node met, and says whether to go on from it: it must say so at most once a node.
    pub fn search(&self, seeds: impl IntoIterator<Item = u32>, mut visit: impl FnMut(u32) -> bool) {
        let mut stack: Vec<u32> = seeds.into_iter().filter(|&seed| visit(seed)).collect();
        while let Some(node) = stack.pop() {
            stack.extend(self[node].iter().filter(|&&next| visit(next)));
        }
    }

    /// Which nodes of that graph can be reached from `seeds`, themselves included.
    pub fn reachable(&self, seeds: impl IntoIterator<Item = u32>) -> Vec<bool> {
        let mut seen = vec![false; self.keys()];
        self.search(seeds, |node| {
            !std::mem::replace(&mut seen[node as usize], true)
        });
        seen
    }
}

impl<T> Index<u32> for Groups<T> {
    type Output = [T];

    #[inline]
    fn index(&self, key: u32) -> &[T] {
        &self.values[self.range(key)]
    }
}

/// Which nodes of a graph hold, where node `n` does once `missing[n]` of its parts do, and `uses`
/// lists (part, whole).
pub(crate) fn holding(mut missing: Vec<usize>, uses: Vec<(u32, u32)>) -> Vec<bool> {
    let uses = Groups::new(missing.len(), uses);
    let mut found: Vec<_> = (0..missing.len() as u32)
        .filter(|&node| missing[node as usize] == 0)
        .collect();
    while let Some(part) = found.pop() {
        for &whole in &uses[part] {
            let count = &mut missing[whole as usize];
            found.extend((*count == 1).then_some(whole));
            *count = count.saturating_sub(1);
        }
    }
    missing.into_iter().map(|count| count == 0).collect()
}
