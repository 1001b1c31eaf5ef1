//! Sets of symbols as bits, and remembered reachability among them.

use std::sync::OnceLock;

use grammar_core::Groups;

#[derive(Clone, Debug, Default)]
pub(super) struct SymbolSet {
    words: Vec<u64>,
}

impl SymbolSet {
    pub fn new(symbols: usize) -> Self {
        Self {
            words: vec![0; symbols.div_ceil(64)],
        }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.words.fill(0);
    }

    #[inline(always)]
    pub fn contains(&self, symbol: u32) -> bool {
        self.words[symbol as usize / 64] >> (symbol % 64) & 1 == 1
    }

    /// Returns whether the symbol is new.
    #[inline(always)]
    pub fn insert(&mut self, symbol: u32) -> bool {
        let was_there = self.contains(symbol);
        self.words[symbol as usize / 64] |= 1 << (symbol % 64);
        !was_there
    }

    #[inline(always)]
    pub fn insert_all(&mut self, symbols: impl Iterator<Item = u32>) {
        let words = &mut self.words[..];
        symbols.for_each(|symbol| words[symbol as usize / 64] |= 1 << (symbol % 64));
    }

    #[inline(always)]
    pub fn unite(&mut self, other: &Self) {
        self.words
            .iter_mut()
            .zip(&other.words)
            .for_each(|(word, other)| *word |= other);
    }

    #[inline(always)]
    pub fn unite_below(&mut self, limit: usize, other: &Self) {
        for (at, (word, other)) in self.words[..limit.div_ceil(64)]
            .iter_mut()
            .zip(&other.words)
            .enumerate()
        {
            *word |= other & below(limit, at);
        }
    }

    #[inline(always)]
    pub fn intersect(&mut self, other: &Self) {
        self.words
            .iter_mut()
            .zip(&other.words)
            .for_each(|(word, other)| *word &= other);
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.words
            .iter()
            .map(|word| word.count_ones() as usize)
            .sum()
    }

    /// Visits the members in order.
    #[inline(always)]
    pub fn for_each(&self, visit: impl FnMut(u32)) {
        self.for_each_below(64 * self.words.len(), visit);
    }

    #[inline(always)]
    pub fn for_each_below(&self, limit: usize, mut visit: impl FnMut(u32)) {
        for (at, &word) in self.words[..limit.div_ceil(64)].iter().enumerate() {
            let mut rest = word & below(limit, at);
            while rest != 0 {
                visit(64 * at as u32 + rest.trailing_zeros());
                rest &= rest - 1;
            }
        }
    }
}

/// The bits of word `at` that stand for symbols below `limit`, if there are any.
#[inline(always)]
fn below(limit: usize, at: usize) -> u64 {
    u64::MAX >> (64 * (at + 1)).saturating_sub(limit)
}

/// A graph that remembers what each node reaches, if it is small enough for a bit a pair.
pub(super) struct Reach {
    edges: Groups<u32>,
    remembered: Vec<OnceLock<SymbolSet>>,
}

impl Reach {
    const MAX_REMEMBERED: usize = 1 << 15;

    pub fn new(edges: Groups<u32>) -> Self {
        let remembered = if edges.keys() <= Self::MAX_REMEMBERED {
            edges.keys()
        } else {
            0
        };
        Self {
            edges,
            remembered: vec![OnceLock::new(); remembered],
        }
    }

    /// Adds `seed` and all that it reaches to a set that was filled in no other way.
    #[inline(always)]
    pub fn add(&self, seed: u32, set: &mut SymbolSet) {
        if set.contains(seed) {
            return;
        }
        let Some(remembered) = self.remembered.get(seed as usize) else {
            return self.edges.search([seed], |node| set.insert(node));
        };
        set.unite(remembered.get_or_init(|| {
            let mut reached = SymbolSet::new(self.edges.keys());
            self.edges.search([seed], |node| reached.insert(node));
            reached
        }));
    }
}
