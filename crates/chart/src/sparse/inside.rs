//! Inside sums that never underflow unnoticed: the cheapest arithmetic that can be shown to
//! have been enough.

use grammar_core::algebra::{Semiring, Wide};

use super::engine::Filled;
use super::lexicon::{Sentence, Tag};
use super::table::Table;
use super::values::Number;
use super::weights::Weights;
use super::{NoParse, Parser};

/// If no parent's weights sum to much more than one, whatever underflows adds less than 1e-280
/// to the total. So a total above this is right.
const LEAST_PLAIN_TOTAL: f64 = 1e-250;

/// Two rows and a weight within these bounds have a product that is a normal float.
const ROW_BOUND: f64 = 1e130;
const WEIGHT_BOUND: f64 = 1e40;

/// A sentence's inside chart.
pub(super) enum Inside<'a> {
    Float(Filled<'a, f64>),
    Wide(Filled<'a, Wide>),
}

impl Inside<'_> {
    pub fn logprob(&self) -> f64 {
        match self {
            Self::Float(chart) => chart.logprob(),
            Self::Wide(chart) => chart.logprob(),
        }
    }
}

impl<S: Number> Filled<'_, S> {
    pub fn logprob(&self) -> f64 {
        self.total().ln() - self.table().scale.ln()
    }
}

/// Whether the weights suit words that are scaled.
pub(super) fn has_moderate_weights(weights: &Weights<Wide>) -> bool {
    let bounds = Wide::from_probability(1.0 / WEIGHT_BOUND)..Wide::from_probability(WEIGHT_BOUND);
    let steps = weights.closure.steps().iter().map(|step| &step.weight);
    let mut all = weights.rules.iter().chain(&weights.starts).chain(steps);
    all.all(|weight| bounds.contains(weight))
}

pub(super) fn likeliest(tags: &[Tag]) -> f64 {
    tags.iter()
        .map(|tag| tag.probability)
        .fold(f64::MIN_POSITIVE, f64::max)
}

impl Parser {
    pub(super) fn inside(&self, sentence: &Sentence) -> Result<Inside<'_>, NoParse> {
        // A guess that only saves time: the rules above a word cost about a factor of ten.
        let guess: f64 = sentence.iter().map(|tags| likeliest(tags) / 10.0).product();
        if self.is_proper && guess > LEAST_PLAIN_TOTAL {
            let chart = self.sums.fill(self, sentence, true, &mut |_, _| 1.0)?;
            if chart.total() > LEAST_PLAIN_TOTAL {
                return Ok(Inside::Float(chart));
            }
        }
        if self.has_moderate_weights && !sentence.is_empty() {
            let mut in_range = true;
            let mut scale = |table: &Table<f64>, tags: &[Tag]| {
                in_range &= is_last_column_in_range(table);
                (1.0 / longest_peak(table)).clamp(1e-10, 1e10) / likeliest(tags)
            };
            let chart = self.sums.fill(self, sentence, true, &mut scale)?;
            if in_range && is_last_column_in_range(chart.table()) {
                return if chart.total() > 0.0 {
                    Ok(Inside::Float(chart))
                } else {
                    Err(self.explain(sentence, chart))
                };
            }
        }
        let chart = self.wide_sums.fill(self, sentence, true, &mut |_, _| 1.0)?;
        if chart.total() == Wide::ZERO {
            return Err(self.explain(sentence, chart));
        }
        Ok(Inside::Wide(chart))
    }
}

fn is_last_column_in_range(table: &Table<f64>) -> bool {
    let values = table.rows[table.rows_ending(table.length())]
        .iter()
        .flat_map(|row| row.0);
    values.fold(true, |fits, value| {
        fits & (value < ROW_BOUND) & ((value == 0.0) | (value > 1.0 / ROW_BOUND))
    })
}

/// The largest value among the longest spans of the last column.
fn longest_peak(table: &Table<f64>) -> f64 {
    table
        .blocks_ending(table.length())
        .last()
        .map_or(1.0, |block| {
            let peaks = table.rows[block.rows.clone()]
                .iter()
                .map(|row| row.0.into_iter().fold(0.0, f64::max));
            peaks.fold(0.0, f64::max)
        })
}
