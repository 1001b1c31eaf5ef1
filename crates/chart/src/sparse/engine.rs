//! One semiring's weights and spare charts.

use std::sync::{Mutex, OnceLock, PoisonError};

use grammar_core::algebra::Semiring;
use grammar_core::binarised::CycleError;

use super::fill::{Chart, Fill};
use super::lexicon::{Sentence, Tag};
use super::table::Table;
use super::weights::Weights;
use super::{NoParse, Parser};

/// A chart that grew past this is freed, not kept for the next sentence.
const MAX_SPARE_BYTES: usize = 1 << 28;

pub(super) struct Engine<S> {
    value: fn(f64) -> S,
    weights: OnceLock<Result<Weights<S>, CycleError>>,
    spare: Mutex<Vec<Chart<S>>>,
}

impl<S: Semiring> Default for Engine<S> {
    fn default() -> Self {
        Self::new(S::from_probability)
    }
}

impl<S: Semiring> Engine<S> {
    /// `value` gives the value of a rule with some probability.
    pub fn new(value: fn(f64) -> S) -> Self {
        Self {
            value,
            weights: OnceLock::new(),
            spare: Mutex::default(),
        }
    }

    pub fn weights(&self, parser: &Parser) -> Result<&Weights<S>, CycleError> {
        let weights = self
            .weights
            .get_or_init(|| Weights::new(&parser.grammar, &parser.index, self.value));
        weights.as_ref().map_err(CycleError::clone)
    }

    /// Fills a chart. See [`Fill`] for `predict` and `scale`.
    pub fn fill<'a>(
        &'a self,
        parser: &'a Parser,
        sentence: &Sentence,
        predict: bool,
        scale: &mut dyn FnMut(&Table<S>, &[Tag]) -> f64,
    ) -> Result<Filled<'a, S>, NoParse> {
        let (index, weights, limits) = (&parser.index, self.weights(parser)?, parser.limits);
        let spare = self
            .spare
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop();
        let mut chart = spare.unwrap_or_else(|| Chart::new(index));
        Fill {
            index,
            weights,
            sentence,
            limits,
            predict,
            scale,
        }
        .run(&mut chart)?;
        Ok(Filled {
            parser,
            weights,
            length: sentence.len(),
            engine: self,
            chart: Some(chart),
        })
    }
}

/// A sentence's chart. Dropping it hands the memory back to its engine.
pub(super) struct Filled<'a, S: Semiring> {
    pub parser: &'a Parser,
    pub weights: &'a Weights<S>,
    pub length: usize,
    engine: &'a Engine<S>,
    chart: Option<Chart<S>>,
}

impl<S: Semiring> Filled<'_, S> {
    pub fn table(&self) -> &Table<S> {
        &self.chart.as_ref().expect("held until dropped").table
    }

    pub fn chart(&mut self) -> &mut Chart<S> {
        self.chart.as_mut().expect("held until dropped")
    }

    /// For each start symbol, its weight times its value over the whole sentence.
    pub fn roots(&self) -> impl Iterator<Item = S> {
        let (table, length) = (self.table(), self.length);
        let block = (table.length() == length)
            .then(|| table.block(0, length))
            .flatten();
        self.parser
            .index
            .starts
            .iter()
            .zip(&self.weights.starts)
            .map(move |(start, weight)| match block {
                Some(block) => weight.times(&table.value(block, start.symbol, 0)),
                None if length == 0 => weight.times(&self.weights.empties[start.symbol as usize]),
                None => S::ZERO,
            })
    }

    /// The value of the sentence.
    pub fn total(&self) -> S {
        self.roots().fold(S::ZERO, |total, root| total.plus(&root))
    }
}

impl<S: Semiring> Drop for Filled<'_, S> {
    fn drop(&mut self) {
        // A panic may have left the scratch space dirty.
        let is_reusable = |chart: &mut Chart<S>| {
            chart.table.bytes() <= MAX_SPARE_BYTES && !std::thread::panicking()
        };
        let chart = self.chart.take_if(is_reusable);
        self.engine
            .spare
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(chart);
    }
}
