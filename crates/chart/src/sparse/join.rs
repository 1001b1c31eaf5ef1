//! Finds the binary rules that can fire at one position: those whose left child ends there and
//! whose right child can begin with the next word.
//!
//! Which rules pass is unpredictable, so the loops keep or drop a rule without a branch.

use super::index::Index;
use super::symbol_set::SymbolSet;

const ABSENT: u32 = u32::MAX;

/// A rule, and its left child's symbol or row.
#[derive(Clone, Copy, Default)]
#[repr(align(8))]
pub(super) struct Meeting {
    /// An index into the index's binary rules.
    pub rule: u32,
    pub left: u32,
}

pub(super) struct Join {
    /// For each symbol, whether it ends here.
    is_live: Vec<bool>,
    /// For each symbol, its row in the block at hand.
    rows: Vec<u32>,
    candidates: Vec<Meeting>,
    candidate_count: usize,
    firings: Vec<Meeting>,
    firing_count: usize,
    spare: Vec<Meeting>,
}

impl Join {
    pub fn new(index: &Index) -> Self {
        Self {
            is_live: vec![false; index.symbols()],
            rows: vec![ABSENT; index.symbols()],
            candidates: vec![Meeting::default(); index.lefts.len()],
            candidate_count: 0,
            firings: vec![Meeting::default(); index.lefts.len()],
            firing_count: 0,
            spare: vec![Meeting::default(); index.lefts.len()],
        }
    }

    /// Starts on a position at which these symbols end.
    #[inline(always)]
    pub fn begin(&mut self, ending: &[u32]) {
        mark(&mut self.is_live, ending, |_| true);
        self.candidate_count = 0;
    }

    /// Undoes [`begin`](Self::begin).
    #[inline(always)]
    pub fn end(&mut self, ending: &[u32]) {
        mark(&mut self.is_live, ending, |_| false);
    }

    /// Takes the rules with this right child whose left child is live.
    #[inline(always)]
    pub fn admit(&mut self, index: &Index, right: u32) {
        let rules = index.binary.range(right);
        let (is_live, first) = (&self.is_live[..], rules.start as u32);
        let kept = keep(
            &index.lefts[rules],
            &mut self.candidates[self.candidate_count..],
            #[inline(always)]
            |at, &left| {
                (
                    Meeting {
                        rule: first + at as u32,
                        left,
                    },
                    is_live[left as usize],
                )
            },
        );
        self.candidate_count += kept;
    }

    /// Finds the admitted rules whose left child is among a block's rows, each with that row.
    #[inline(always)]
    pub fn fire(&mut self, row_symbols: &[u32]) {
        mark(&mut self.rows, row_symbols, |row| row as u32);
        let rows = &self.rows[..];
        let kept = keep(
            &self.candidates[..self.candidate_count],
            &mut self.firings,
            #[inline(always)]
            |_, candidate| {
                let left = rows[candidate.left as usize];
                (Meeting { left, ..*candidate }, left != ABSENT)
            },
        );
        mark(&mut self.rows, row_symbols, |_| ABSENT);
        self.firing_count = kept;
    }

    /// Drops the firings whose parent is a cell symbol that is not among the `wanted`.
    #[inline(always)]
    pub fn drop_unwanted(&mut self, index: &Index, wanted: &SymbolSet) {
        let (hooks, cell_symbols) = (&index.hooks[..], index.cell_symbols as u32);
        self.firing_count = keep(
            &self.firings[..self.firing_count],
            &mut self.spare,
            #[inline(always)]
            |_, &firing| {
                let parent = hooks[firing.rule as usize].parent();
                (firing, (parent >= cell_symbols) | wanted.contains(parent))
            },
        );
        std::mem::swap(&mut self.firings, &mut self.spare);
    }

    #[inline(always)]
    pub fn firings(&self) -> &[Meeting] {
        &self.firings[..self.firing_count]
    }
}

#[inline(always)]
fn mark<T>(marks: &mut [T], symbols: &[u32], value: impl Fn(usize) -> T) {
    for (at, &symbol) in symbols.iter().enumerate() {
        marks[symbol as usize] = value(at);
    }
}

/// A filter and a map. Four inputs are read before any is written, since a processor may hold
/// back a read until it knows where the writes before it go.
#[inline(always)]
fn keep<T>(
    inputs: &[T],
    outputs: &mut [Meeting],
    test: impl Fn(usize, &T) -> (Meeting, bool),
) -> usize {
    let (fours, rest) = inputs.as_chunks::<4>();
    let mut count = 0;
    for (at, [a, b, c, d]) in fours.iter().enumerate() {
        let tested = [
            test(4 * at, a),
            test(4 * at + 1, b),
            test(4 * at + 2, c),
            test(4 * at + 3, d),
        ];
        let (room, mut kept) = (&mut outputs[count..count + 4], 0);
        for (meeting, passes) in tested {
            room[kept] = meeting;
            kept += usize::from(passes);
        }
        count += kept;
    }
    for (at, input) in rest.iter().enumerate() {
        let (meeting, passes) = test(4 * fours.len() + at, input);
        outputs[count] = meeting;
        count += usize::from(passes);
    }
    count
}
