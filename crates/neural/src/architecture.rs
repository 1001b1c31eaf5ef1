//! The kinds of model, their sizes, and the limits on those.

use std::ops::RangeInclusive;

use chart::dense::Shape;
use serde::{Deserialize, Serialize};

use crate::{Error, MAX_WORDS};

/// Entries in any one table or matrix of a step.
pub(crate) const MAX_ENTRIES: usize = 1 << 29;

/// Where a grammar's probabilities come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Networks over the symbols' embeddings and a latent vector for each sentence.
    #[default]
    Compound,
    /// The same networks with no latent vector.
    Neural,
    /// One free parameter for each rule.
    Scalar,
    /// A parent chooses its two children independently (Liu et al., 2023).
    Simple,
    /// A parent chooses a rank, which chooses the children independently (Yang, Liu and Tu, 2022).
    Rank,
}

impl Kind {
    /// Whether the binary rules are kept as factors, and never multiplied out.
    pub fn is_factored(self) -> bool {
        matches!(self, Self::Simple | Self::Rank)
    }
}

/// The kind and size of a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Architecture {
    pub kind: Kind,
    pub nonterminals: usize,
    pub preterminals: usize,
    /// Of the symbols' embeddings and the hidden layers.
    pub width: usize,
    /// Dimensions of a compound model's latent vector.
    pub latent: usize,
    /// Of the encoder's word embeddings, and of each direction of its LSTM.
    pub encoder_width: usize,
    /// The ranks of a rank-space model.
    pub rank: usize,
}

impl Default for Architecture {
    fn default() -> Self {
        Self::of_kind(Kind::default())
    }
}

impl Architecture {
    /// The default sizes of a kind.
    pub fn of_kind(kind: Kind) -> Self {
        let nonterminals = if kind.is_factored() { 256 } else { 30 };
        Self {
            kind,
            nonterminals,
            preterminals: 2 * nonterminals,
            width: 256,
            latent: 64,
            encoder_width: 512,
            rank: 128,
        }
    }

    pub(crate) fn shape(&self) -> Shape {
        Shape {
            nonterminals: self.nonterminals,
            preterminals: self.preterminals,
        }
    }

    /// Zero for the kinds that have no latent vector.
    pub(crate) fn latent_size(&self) -> usize {
        if self.kind == Kind::Compound {
            self.latent
        } else {
            0
        }
    }

    /// Of a factored kind: what chooses the children, and so the entries of a cell of its chart.
    pub(crate) fn states(&self) -> usize {
        if self.kind == Kind::Rank {
            self.rank
        } else {
            self.nonterminals
        }
    }

    /// The most words that the model reads in a sentence: fewer than [`MAX_WORDS`] only if a
    /// factored chart of that length would be too large.
    pub fn longest_sentence(&self) -> usize {
        let fits = |words: &usize| words * (words + 1) * self.states() <= MAX_ENTRIES;
        (2..=MAX_WORDS).rev().find(fits).unwrap_or(2)
    }

    /// Each size's key, value and range.
    pub(crate) fn ranges(&self) -> [(&'static str, usize, RangeInclusive<usize>); 6] {
        let most = if self.kind.is_factored() { 16_384 } else { 512 };
        [
            ("model.nonterminals", self.nonterminals, 1..=most),
            ("model.preterminals", self.preterminals, 1..=2 * most),
            ("model.width", self.width, 1..=4096),
            ("model.latent", self.latent, 1..=4096),
            ("model.encoder_width", self.encoder_width, 1..=4096),
            ("model.rank", self.rank, 1..=8192),
        ]
    }

    /// Refuses sizes that are each in range, but together would not fit in memory.
    pub(crate) fn check_tables(&self, vocabulary: usize, batch: usize) -> Result<(), Error> {
        let symbols = self.shape().symbols();
        let (grammars, encoder) = if self.latent_size() > 0 {
            (batch, self.encoder_width)
        } else {
            (1, 0)
        };
        let mut sizes = if self.kind.is_factored() {
            vec![(
                "the rules' factors",
                2 * symbols * self.states(),
                "the symbols or the rank",
            )]
        } else {
            vec![
                (
                    "a batch's rule tables",
                    symbols.pow(2) * self.shape().padded() * batch,
                    "the symbols or the batch size",
                ),
                (
                    "the rule layer",
                    symbols.pow(2) * (self.width + self.latent_size()),
                    "the symbols or the width",
                ),
            ]
        };
        sizes.extend([
            (
                "a batch's word tables",
                vocabulary * self.preterminals * grammars,
                "the vocabulary, the preterminals or the batch size",
            ),
            (
                "the word layers",
                vocabulary * (self.width + encoder),
                "the vocabulary or the widths",
            ),
        ]);
        match sizes.into_iter().find(|(_, size, _)| *size > MAX_ENTRIES) {
            Some((what, size, keys)) => Err(Error::TooLarge {
                what,
                size,
                limit: MAX_ENTRIES,
                keys,
            }),
            None => Ok(()),
        }
    }
}
