//! Measures how much of a grammar a sentence really uses.

use grammar_core::algebra::Semiring;

use super::values::{LANES, QuickBest};
use super::{NoParse, Parser};

/// The work in one sentence's chart, or the sum over several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Spans of two tokens or more.
    pub cells: u64,
    /// Ways to cut those spans in two. Textbook CYK tries every binary rule at each.
    pub splits: u64,
    /// Pairs of a cell and a binary rule both of whose children are there, at some split.
    pub rules_fired: u64,
    /// Pairs of a split and a binary rule both of whose children are there.
    pub applications: u64,
    /// The vector multiply-adds that this parser spent on binary rules.
    pub vector_operations: u64,
}

impl std::ops::Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            cells: self.cells + other.cells,
            splits: self.splits + other.splits,
            rules_fired: self.rules_fired + other.rules_fired,
            applications: self.applications + other.applications,
            vector_operations: self.vector_operations + other.vector_operations,
        }
    }
}

impl Cost {
    /// The longest sentence that can be measured.
    pub const MAX_TOKENS: usize = u128::BITS as usize;
}

impl Parser {
    /// Counts the rules that fire bottom-up, whether or not the sentence has a parse.
    pub fn cost(&self, tokens: &[&str]) -> Result<Cost, NoParse> {
        let length = tokens.len();
        if length > Cost::MAX_TOKENS {
            return Err(NoParse::TooLong {
                tokens: length,
                limit: Cost::MAX_TOKENS,
            });
        }
        let sentence = self.look_up(tokens)?;
        let n = length as u64;
        let mut cost = Cost {
            cells: n * n.saturating_sub(1) / 2,
            splits: (n * n * n - n) / 6,
            vector_operations: self.quick_chart(&sentence, true)?.chart().operations,
            ..Cost::default()
        };
        // For each symbol and start, a bit for the last token of each span that it covers.
        let mut lasts: Vec<Vec<u128>> = vec![Vec::new(); self.index.symbols()];
        let chart = self.quick_chart(&sentence, false)?;
        let table = chart.table();
        for end in 1..=length {
            for block in table.blocks_ending(end) {
                for row in block.rows.clone() {
                    let lasts = &mut lasts[table.row_symbols[row] as usize];
                    lasts.resize(length + 1, 0);
                    for lane in
                        (0..LANES).filter(|&lane| table.rows[row].0[lane] != QuickBest::ZERO)
                    {
                        lasts[block.number * LANES + lane] |= 1 << (end - 1);
                    }
                }
            }
        }
        for rule in self.index.binary.values() {
            let rights = &lasts[rule.right as usize];
            for &(mut lefts) in lasts[rule.left as usize]
                .iter()
                .filter(|_| !rights.is_empty())
            {
                let mut fired = 0;
                while lefts != 0 {
                    let rights = rights[lefts.trailing_zeros() as usize + 1];
                    cost.applications += u64::from(rights.count_ones());
                    fired |= rights;
                    lefts &= lefts - 1;
                }
                cost.rules_fired += u64::from(fired.count_ones());
            }
        }
        Ok(cost)
    }
}
