//! Finds the binary rules that can fire at one position: those whose left child ends there and
//! whose right child can begin with the next word.
//!
//! Which rules pass is unpredictable, so the loops keep or drop a rule without a branch.

use std::ops::Range;

use super::index::Index;
use super::table::Need;

const ABSENT: u32 = u32::MAX;

/// One rule meeting one row.
#[derive(Clone, Copy, Default)]
pub(super) struct Firing {
    /// An index into the index's binary rules.
    pub rule: u32,
    /// Counted from the block's first row.
    pub row: u32,
    /// Counted from the block's first item.
    pub item: u32,
}

pub(super) struct Join {
    /// For each symbol, whether it ends here.
    is_live: Vec<bool>,
    /// For each symbol, its row in the block at hand.
    rows: Vec<u32>,
    candidates: Vec<u32>,
    candidate_count: usize,
    firings: Vec<Firing>,
    needs: Vec<Need>,
}

impl Join {
    pub fn new(index: &Index) -> Self {
        let rules = index.binary.values().len() + 1;
        Self {
            is_live: vec![false; index.symbols()],
            rows: vec![ABSENT; index.symbols()],
            candidates: vec![0; rules],
            candidate_count: 0,
            firings: vec![Firing::default(); rules],
            needs: vec![Need::default(); rules],
        }
    }

    /// Starts on a position at which these symbols end.
    #[inline(always)]
    pub fn begin(&mut self, ending: &[u32]) {
        ending
            .iter()
            .for_each(|&symbol| self.is_live[symbol as usize] = true);
        self.candidate_count = 0;
    }

    /// Undoes [`begin`](Self::begin).
    #[inline(always)]
    pub fn end(&mut self, ending: &[u32]) {
        ending
            .iter()
            .for_each(|&symbol| self.is_live[symbol as usize] = false);
    }

    /// Takes those rules with one right child whose left child is live, and says if there are any.
    #[inline(always)]
    pub fn admit(&mut self, index: &Index, rules: Range<usize>) -> bool {
        let mut count = self.candidate_count;
        for (rule, at) in index.binary.values()[rules.clone()].iter().zip(rules) {
            self.candidates[count] = at as u32;
            count += usize::from(self.is_live[rule.left as usize]);
        }
        std::mem::replace(&mut self.candidate_count, count) < count
    }

    /// The admitted rules whose left child has a row in one block, and the items that they make.
    /// `slots` gives each right child's slot.
    #[inline(always)]
    pub fn fire(
        &mut self,
        index: &Index,
        row_symbols: &[u32],
        slots: &[u32],
    ) -> (&[Firing], &[Need]) {
        let rules = index.binary.values();
        row_symbols
            .iter()
            .zip(0..)
            .for_each(|(&symbol, row)| self.rows[symbol as usize] = row);
        let mut count = 0;
        for &rule in &self.candidates[..self.candidate_count] {
            let row = self.rows[rules[rule as usize].left as usize];
            self.firings[count] = Firing { rule, row, item: 0 };
            count += usize::from(row != ABSENT);
        }
        row_symbols
            .iter()
            .for_each(|&symbol| self.rows[symbol as usize] = ABSENT);
        let (mut items, mut previous) = (0, (ABSENT, ABSENT));
        for firing in &mut self.firings[..count] {
            let rule = &rules[firing.rule as usize];
            items += usize::from((rule.right != previous.0) | (rule.parent != previous.1));
            previous = (rule.right, rule.parent);
            firing.item = items as u32 - 1;
            self.needs[items - 1] = Need {
                parent: rule.parent,
                slot: slots[rule.right as usize],
            };
        }
        (&self.firings[..count], &self.needs[..items])
    }
}
