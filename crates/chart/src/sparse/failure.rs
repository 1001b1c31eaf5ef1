//! Why a sentence has no result.

use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;

use grammar_core::algebra::Semiring;
use grammar_core::binarised::CycleError;
use grammar_core::{MAX_TREE_NODES, Unit};

use super::engine::Filled;
use super::lexicon::Sentence;
use super::{MAX_COUNT_BITS, Parser};

/// How many of the longest spans a message names.
const SPANS_NAMED: usize = 3;

/// Why a sentence has no result. Positions count from 0, and messages from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoParse {
    #[error("no parse: {token:?} (token {}) is not in the grammar", position + 1)]
    Unknown { token: String, position: usize },
    #[error("no parse: {0}")]
    Ungrammatical(Attempt),
    #[error("not parsed: {tokens} tokens, and the limit is {limit}; is it one sentence a line?")]
    TooLong { tokens: usize, limit: usize },
    #[error(
        "not parsed: with this grammar, {tokens} tokens pass the limit on memory or time; split the line"
    )]
    TooCostly { tokens: usize },
    #[error("not parsed: the tree has more than {MAX_TREE_NODES} nodes")]
    TreeTooLarge,
    #[error("not counted: there are more than 2^{MAX_COUNT_BITS} parses")]
    CountTooLarge,
    #[error(transparent)]
    Cycle(#[from] CycleError),
}

impl NoParse {
    /// Whether the sentence is known to be outside the language, not merely past a limit.
    pub fn is_rejection(&self) -> bool {
        matches!(self, Self::Unknown { .. } | Self::Ungrammatical(_))
    }
}

/// How far the parser got.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    pub tokens: usize,
    /// A token that no sentence has after the tokens before it.
    pub stuck_at: Option<usize>,
    /// The longest spans that did parse, none overlapping, each with its highest label.
    pub longest: Vec<(String, Range<usize>)>,
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stuck_at {
            _ if self.tokens == 0 => f.write_str("the line is empty")?,
            Some(position) => write!(f, "token {} cannot stand where it does", position + 1)?,
            None => f.write_str("no start symbol covers the whole line")?,
        }
        for (at, (label, span)) in self.longest.iter().enumerate() {
            f.write_str(if at == 0 {
                "; the longest spans that parse are "
            } else {
                ", "
            })?;
            match span.len() {
                1 => write!(f, "{label} over token {}", span.end)?,
                _ => write!(f, "{label} over tokens {}-{}", span.start + 1, span.end)?,
            }
        }
        Ok(())
    }
}

impl Parser {
    /// The reason for a chart with no tree in it.
    pub(super) fn explain<S: Semiring>(&self, sentence: &Sentence, failed: Filled<S>) -> NoParse {
        let reached = failed.table().length();
        // Spans to the right of the fault need a chart without prediction. Over characters, nearly
        // every substring is something, so such a chart is large and says little.
        let again = (self.grammar.unit() == Unit::Words).then(|| self.quick_chart(sentence, false));
        let longest = match again {
            Some(Ok(chart)) => self.longest_spans(&chart),
            _ => self.longest_spans(&failed),
        };
        NoParse::Ungrammatical(Attempt {
            tokens: sentence.len(),
            stuck_at: (reached < sentence.len()).then_some(reached),
            longest,
        })
    }

    fn longest_spans<S: Semiring>(&self, chart: &Filled<S>) -> Vec<(String, Range<usize>)> {
        let table = chart.table();
        let cells = (1..=table.length()).flat_map(|end| {
            table
                .cells_ending(end)
                .iter()
                .map(move |cell| (cell, cell.start..end))
        });
        let mut cells: Vec<_> = cells.collect();
        cells.sort_by_key(|(_, span)| Reverse(span.len()));
        let mut chosen: Vec<(String, Range<usize>)> = Vec::new();
        for (cell, span) in cells {
            if chosen.len() < SPANS_NAMED
                && chosen
                    .iter()
                    .all(|(_, other)| span.end <= other.start || other.end <= span.start)
            {
                let live = table
                    .slots(cell)
                    .iter()
                    .zip(&table.values[cell.values.clone()])
                    .filter(|(_, value)| **value != S::ZERO);
                let labelled = live.filter_map(|(&symbol, _)| {
                    Some((symbol, self.index.label(&self.grammar, symbol)?))
                });
                let highest = labelled.max_by_key(|&(symbol, _)| {
                    ((symbol as usize) < self.index.wide_symbols, symbol)
                });
                chosen.extend(highest.map(|(_, label)| (label.into(), span)));
            }
        }
        chosen.sort_by_key(|(_, span)| span.start);
        chosen
    }
}
