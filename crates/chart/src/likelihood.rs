//! A corpus's log likelihood and perplexity.

use std::fmt;

/// Totals over the sentences that have a parse.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Likelihood {
    /// Natural logarithm.
    pub logprob: f64,
    pub sentences: usize,
    pub tokens: usize,
    /// The sentences left out, for want of a parse.
    pub unparsed: usize,
}

impl Likelihood {
    /// Adds a sentence.
    pub fn add(&mut self, logprob: Option<f64>, tokens: usize) {
        let Some(logprob) = logprob else {
            return self.unparsed += 1;
        };
        self.logprob += logprob;
        self.sentences += 1;
        self.tokens += tokens;
    }

    /// Per token, where the end of each sentence counts as one.
    pub fn perplexity(&self) -> Option<f64> {
        (self.sentences > 0).then(|| (-self.logprob / (self.tokens + self.sentences) as f64).exp())
    }
}

impl fmt::Display for Likelihood {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            logprob,
            sentences,
            tokens,
            unparsed,
        } = self;
        write!(
            f,
            "{sentences} of {} sentences parsed",
            sentences + unparsed
        )?;
        self.perplexity().map_or(Ok(()), |perplexity| {
            write!(f, "; over their {tokens} tokens, log probability {logprob:.3} and perplexity {perplexity:.3}")
        })
    }
}
