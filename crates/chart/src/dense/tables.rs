//! The rule weights that the dense chart reads, and the expected counts that it returns.

use aligned_vec::{AVec, avec};

/// How many symbols a grammar has. Nonterminals are numbered first, then preterminals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// Symbols that rewrite to two symbols.
    pub nonterminals: usize,
    /// Symbols that rewrite to one word.
    pub preterminals: usize,
}

impl Shape {
    /// Nonterminals and preterminals together.
    pub fn symbols(self) -> usize {
        self.nonterminals + self.preterminals
    }

    /// The nonterminals, rounded up to whole vectors of any instruction set.
    pub fn padded(self) -> usize {
        self.nonterminals.next_multiple_of(16)
    }

    /// Entries for the rules whose children are both nonterminals. They come first in a table.
    pub(super) fn phrase_entries(self) -> usize {
        self.nonterminals * self.padded() * self.padded()
    }

    /// Entries for the rules of one preterminal: as the left child of any symbol, then as the
    /// right child of a nonterminal. An odd number of cache lines spreads them over the cache.
    pub(super) fn word_entries(self) -> usize {
        ((self.symbols() + self.nonterminals) * self.padded()) | 16
    }

    /// Where the parents of a pair of children start in [`RuleTable::values`].
    #[inline]
    pub fn position(self, left: usize, right: usize) -> usize {
        assert!(left.max(right) < self.symbols(), "no such symbol");
        let word_row = |symbol: usize, row: usize| {
            let preterminal = symbol - self.nonterminals;
            self.phrase_entries() + preterminal * self.word_entries() + row * self.padded()
        };
        if left >= self.nonterminals {
            word_row(left, right)
        } else if right >= self.nonterminals {
            word_row(right, self.symbols() + left)
        } else {
            (left * self.padded() + right) * self.padded()
        }
    }
}

/// A number for every binary rule `parent -> left right`: its probability, or its count.
#[derive(Clone, Debug)]
pub struct RuleTable {
    shape: Shape,
    pub(super) values: AVec<f32>,
}

impl RuleTable {
    /// A table of zeros.
    ///
    /// # Panics
    /// Without at least one symbol of each kind.
    pub fn new(shape: Shape) -> Self {
        assert!(
            shape.nonterminals > 0 && shape.preterminals > 0,
            "a grammar needs symbols"
        );
        let entries = shape.phrase_entries() + shape.preterminals * shape.word_entries();
        Self {
            shape,
            values: avec![0.0; entries],
        }
    }

    /// A table that holds `weight(parent, left, right)`.
    pub fn from_fn(shape: Shape, mut weight: impl FnMut(usize, usize, usize) -> f32) -> Self {
        let mut table = Self::new(shape);
        for left in 0..shape.symbols() {
            for right in 0..shape.symbols() {
                for (parent, value) in table.parents_mut(left, right).iter_mut().enumerate() {
                    *value = weight(parent, left, right);
                }
            }
        }
        table
    }

    /// The grammar's size.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The values of the rules with these children, by parent.
    #[inline]
    pub fn parents(&self, left: usize, right: usize) -> &[f32] {
        &self.values[self.shape.position(left, right)..][..self.shape.nonterminals]
    }

    /// The values of the rules with these children, to change.
    #[inline]
    pub fn parents_mut(&mut self, left: usize, right: usize) -> &mut [f32] {
        &mut self.values[self.shape.position(left, right)..][..self.shape.nonterminals]
    }

    /// Everything, for vector code. Zeros follow each pair's parents, up to [`Shape::padded`].
    #[inline]
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// [`Self::values`], to change. The entries that belong to no rule must be left at zero.
    #[inline]
    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }
}

/// A grammar as one sentence sees it. Sentences may share any of the parts.
#[derive(Clone, Copy, Debug)]
pub struct Tables<'a> {
    /// The probability of each nonterminal at the root.
    pub root: &'a [f32],
    /// The probabilities of the binary rules.
    pub rules: &'a RuleTable,
    /// A row for each word of the sentence: its *log* probability under each preterminal.
    pub words: &'a [f32],
}

impl Tables<'_> {
    /// The number of words.
    pub fn length(&self) -> usize {
        self.words.len() / self.rules.shape.preterminals
    }
}

/// How often each rule is used in one sentence, on average over its trees. Each count is also the
/// gradient of the sentence's log probability with respect to that rule's log weight.
#[derive(Clone, Debug)]
pub struct Counts {
    /// By nonterminal, at the root.
    pub root: Vec<f32>,
    /// By nonterminal, as the parent of any rule.
    pub parents: Vec<f32>,
    /// By binary rule.
    pub rules: RuleTable,
    /// A row for each word, by preterminal.
    pub words: Vec<f32>,
}

impl Counts {
    /// Room for the counts of any sentence under a grammar of this size.
    pub fn new(shape: Shape) -> Self {
        let zeros = vec![0.0; shape.nonterminals];
        Self {
            root: zeros.clone(),
            parents: zeros,
            rules: RuleTable::new(shape),
            words: Vec::new(),
        }
    }
}
