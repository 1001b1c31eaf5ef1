//! The record of a run: what a checkpoint holds beside its tensors.

use serde::{Deserialize, Serialize};

/// A line of `metrics.jsonl`: a finished epoch, or the part of one before `max_steps`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EpochReport {
    /// Counted from one.
    pub epoch: usize,
    /// False for an early stop.
    pub complete: bool,
    /// Since the run began.
    pub steps: u64,
    /// Trained on in this epoch.
    pub sentences: usize,
    /// Spent on this epoch's steps.
    pub train_seconds: f64,
    /// The mean over this epoch's sentences of the negative log probability, or of its bound.
    pub train_loss: f64,
    /// For a compound model, the bound, from one sample a sentence.
    pub valid_perplexity: f64,
    pub valid_seconds: f64,
}

/// Where a run stands. With the seed, it is also the state of every random stream.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Position {
    pub steps: u64,
    /// Of the epoch under way.
    pub batches: usize,
    pub sentences: usize,
    pub loss: f64,
    pub seconds: f64,
    pub reports: Vec<EpochReport>,
}

impl Position {
    pub fn epoch(&self) -> usize {
        1 + self.reports.iter().filter(|report| report.complete).count()
    }

    /// Whether the latest weights have a report.
    pub fn is_validated(&self) -> bool {
        self.reports
            .last()
            .is_some_and(|report| report.steps == self.steps)
    }

    /// The report of the model to keep. An early stop competes only while it is the latest, so that
    /// stopping and going on changes nothing.
    pub fn best(&self) -> Option<&EpochReport> {
        let candidates = self
            .reports
            .iter()
            .filter(|report| report.complete || report.steps == self.steps);
        candidates.min_by(|left, right| left.valid_perplexity.total_cmp(&right.valid_perplexity))
    }
}
