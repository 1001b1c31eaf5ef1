//! The lengths of a corpus's sentences, and their histogram.

use std::fmt;

use serde::Serialize;

const BINS: usize = 14;
const BAR_WIDTH: usize = 40;

#[derive(Serialize)]
pub(super) struct Lengths {
    sentences: usize,
    mean_length: f64,
    median_length: usize,
    p90_length: usize,
    max_length: usize,
    /// Shares of the sentences, from 0 to 1.
    up_to_crossover: Option<f64>,
    above_crossover: Option<f64>,
    #[serde(skip)]
    sorted: Vec<usize>,
    /// The greatest length that is not above the crossover.
    #[serde(skip)]
    boundary: Option<usize>,
}

fn percentile(sorted: &[usize], percent: usize) -> usize {
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}

fn up_to(sorted: &[usize], length: usize) -> usize {
    sorted.partition_point(|&other| other <= length)
}

impl Lengths {
    pub fn of(mut sorted: Vec<usize>, crossover: Option<f64>) -> Option<Self> {
        sorted.sort_unstable();
        let (sentences, boundary) = (sorted.len(), crossover.map(|crossover| crossover as usize));
        let share = boundary.map(|boundary| up_to(&sorted, boundary) as f64 / sentences as f64);
        Some(Self {
            max_length: *sorted.last()?,
            sentences,
            mean_length: sorted.iter().sum::<usize>() as f64 / sentences as f64,
            median_length: percentile(&sorted, 50),
            p90_length: percentile(&sorted, 90),
            up_to_crossover: share,
            above_crossover: share.map(|share| 1.0 - share),
            sorted,
            boundary,
        })
    }

    /// Each bin's greatest length. One bin ends at the crossover, and the last takes the long tail.
    fn bin_ends(&self) -> Vec<usize> {
        let bulk = percentile(&self.sorted, 99);
        let width = bulk.div_ceil(BINS);
        let first = self
            .boundary
            .map_or(width, |boundary| (boundary + width - 1) % width + 1);
        let mut ends: Vec<_> = (first..bulk)
            .step_by(width)
            .chain(self.boundary)
            .filter(|end| (1..self.max_length).contains(end))
            .collect();
        ends.push(self.max_length);
        ends.sort_unstable();
        ends.dedup();
        ends
    }
}

impl fmt::Display for Lengths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            sentences,
            mean_length,
            median_length,
            p90_length,
            max_length,
            ..
        } = self;
        writeln!(
            f,
            "Corpus\n  {sentences} sentences; length: mean {mean_length:.1}, median {median_length}, 90th percentile {p90_length}, longest {max_length}\n"
        )?;
        let ends = self.bin_ends();
        let count = |after, end| up_to(&self.sorted, end) - up_to(&self.sorted, after);
        let bins = || {
            [0].into_iter()
                .chain(ends.iter().copied())
                .zip(&ends)
                .map(|(after, &end)| (after, end, count(after, end)))
        };
        let tallest = bins().map(|bin| bin.2).max().unwrap_or(1);
        for (after, end, count) in bins() {
            if Some(after) == self.boundary {
                writeln!(f, "  {:-^width$}", " crossover ", width = BAR_WIDTH + 18)?;
            }
            let lengths = if end == after + 1 {
                end.to_string()
            } else {
                format!("{}-{end}", after + 1)
            };
            let row = format!(
                "  {lengths:>9} {count:>7} {}",
                "#".repeat((count * BAR_WIDTH).div_ceil(tallest))
            );
            writeln!(f, "{}", row.trim_end())?;
        }
        let Some(share) = self.up_to_crossover else {
            return Ok(());
        };
        writeln!(
            f,
            "\n  {:5.1}% are up to the crossover, where the grammar's size is the larger term",
            100.0 * share
        )?;
        writeln!(
            f,
            "  {:5.1}% are above it, where the cube of the length is",
            100.0 * (1.0 - share)
        )
    }
}
