//! Grammars whose binary rules are products of factors, and the chart that they share.
//!
//! A parent picks a *state*, and the state picks the left child and the right child independently:
//! `p(B C | A) = sum over k of H[A, k] L[B, k] R[C, k]`. In a rank-space PCFG (Yang, Liu and Tu,
//! 2022) the states are ranks. In a simple PCFG (Liu et al., 2023) the state is the parent itself.
//! The chart runs over states, so a span costs a product with one matrix and not with a cube.
//!
//! No factor is below [`FLOOR`]. A child vector's entries are then within that ratio of each other,
//! so one scale a span is enough for any length and any weights.

mod chart;
mod counts;
mod grammar;
mod viterbi;

#[cfg(test)]
mod tests;

use std::collections::HashMap;

use tch::Tensor;

pub(crate) use grammar::Grammar;

use crate::ops::Backend;
use crate::ops::memory::Shared;

/// The least probability in the root's distribution and in the factors of the binary rules: 2^-32.
/// Three of them multiplied are still a normal float.
pub(crate) const FLOOR: f64 = 1.0 / (1u64 << 32) as f64;

/// A preterminal whose log probability of a word is further than this below the best one's is
/// raised to here. Beside [`FLOOR`] that is below rounding error, and it avoids subnormal numbers.
const WORD_RANGE: f64 = 50.0;

/// The root's distribution and the factors of the binary rules, or their gradients.
pub(crate) struct Factors {
    /// One row, by nonterminal.
    pub root: Shared,
    /// H, by nonterminal and state; none if the states are the nonterminals.
    pub parents: Option<Shared>,
    /// L and R side by side, by symbol and state. Nonterminals come first.
    pub children: Shared,
}

/// The factors as the chart reads them.
pub(crate) struct Rules {
    backend: Backend,
    pub factors: Factors,
    /// The nonterminals' and the preterminals' rows of `factors.children`.
    nonterminals: Shared,
    preterminals: Shared,
    /// From a span's inside vector to its child vector.
    phrases: Shared,
    /// One row: each state's probability at the root.
    top: Shared,
}

/// Some words, ready for the chart.
struct Words {
    /// By word and preterminal: the probabilities, over the word's greatest.
    tags: Shared,
    /// The log of that greatest.
    scales: Shared,
    /// Each word's child vector.
    children: Shared,
}

impl Rules {
    pub fn new(backend: Backend, factors: Factors) -> Self {
        let (count, symbols) = (factors.root.size()[1], factors.children.size()[0]);
        let nonterminals = factors.children.narrow(0, 0, count);
        let (phrases, top) = match &factors.parents {
            Some(parents) => (
                backend.product(&parents.tr(), &nonterminals),
                backend.product(&factors.root, parents),
            ),
            None => (nonterminals.shallow_clone(), factors.root.shallow_clone()),
        };
        Self {
            backend,
            nonterminals: Shared(nonterminals),
            preterminals: Shared(factors.children.narrow(0, count, symbols - count)),
            phrases: Shared(phrases),
            top: Shared(top),
            factors,
        }
    }

    fn states(&self) -> usize {
        self.top.numel()
    }

    /// Takes log probabilities, by word and preterminal.
    fn words(&self, logs: &Tensor) -> Words {
        let scales = logs.amax(1, true);
        let tags = (logs - &scales).clamp_min_(-WORD_RANGE).exp_();
        Words {
            children: Shared(self.backend.product(&tags, &self.preterminals)),
            tags: Shared(tags),
            scales: Shared(scales.view(-1).to_kind(tch::Kind::Double)),
        }
    }
}

/// Sentences as places in a list of their distinct words, each of which is then worked on once.
pub(crate) struct Distinct {
    pub words: Vec<i64>,
    sentences: Vec<Vec<i64>>,
}

impl Distinct {
    pub fn new(sentences: &[&[u32]]) -> Self {
        let (mut words, mut places) = (Vec::new(), HashMap::new());
        let mut place = |&word: &u32| {
            *places.entry(word).or_insert_with(|| {
                words.push(i64::from(word));
                words.len() as i64 - 1
            })
        };
        let sentences = sentences
            .iter()
            .map(|sentence| sentence.iter().map(&mut place).collect())
            .collect();
        Self { words, sentences }
    }
}
