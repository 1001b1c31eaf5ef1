//! Perplexity per word, where each sentence's end counts as a word, as it does for language models.

use crate::Estimate;

/// Running totals over sentences.
#[derive(Clone, Copy, Debug, Default)]
pub struct Perplexity {
    sentences: usize,
    words: usize,
    log_probability: f64,
    bound: Option<f64>,
}

impl Perplexity {
    /// Counts one more sentence.
    pub fn add(&mut self, estimate: &Estimate) {
        self.sentences += 1;
        self.words += estimate.words;
        self.log_probability += estimate.log_probability;
        self.bound = estimate
            .bound
            .map(|bound| bound + self.bound.unwrap_or(0.0));
    }

    /// How many sentences were counted.
    pub fn sentences(&self) -> usize {
        self.sentences
    }

    /// Exact, or for a compound model the importance-weighted estimate.
    pub fn value(&self) -> f64 {
        self.of(self.log_probability)
    }

    /// For a compound model, the variational upper bound.
    pub fn bound(&self) -> Option<f64> {
        self.bound.map(|bound| self.of(bound))
    }

    fn of(&self, log_probability: f64) -> f64 {
        (-log_probability / (self.words + self.sentences) as f64).exp()
    }
}
