//! The two families of model, dense and factored, as training and parsing see them.

use std::ops::Deref;

use chart::SpanTable;
use chart::dense::{DenseChart, Marginals, Parse};

use crate::factored::Grammar;
use crate::network::{FactoredNetwork, Frozen, Network, Parameter, Source, StepBuffers};
use crate::{Architecture, Backend, Error, Estimate};

/// A network of any kind.
pub(crate) enum Family {
    Dense(Box<Network>),
    Factored(Box<FactoredNetwork>),
}

/// A network with fixed weights, and what can be computed once for all sentences. `N` owns the
/// network or borrows it.
pub(crate) enum Fixed<N = Box<Network>> {
    Dense(Frozen, N),
    Factored(Grammar),
}

impl Family {
    pub fn new(
        backend: Backend,
        sizes: &Architecture,
        words: usize,
        source: Source,
    ) -> Result<Self, Error> {
        Ok(if sizes.kind.is_factored() {
            Self::Factored(FactoredNetwork::new(backend, sizes, words, source)?.into())
        } else {
            Self::Dense(Network::new(backend, sizes, words, source)?.into())
        })
    }

    /// Zero for a model with no latent vector.
    pub fn latent(&self) -> usize {
        match self {
            Self::Dense(network) => network.latent,
            Self::Factored(_) => 0,
        }
    }

    pub fn parameters(&mut self) -> Vec<&mut Parameter> {
        match self {
            Self::Dense(network) => network.parameters(),
            Self::Factored(network) => network.parameters(),
        }
    }

    /// As [`Network::loss_and_gradients`].
    pub fn loss_and_gradients(
        &mut self,
        sentences: &[&[u32]],
        bonuses: Option<&[SpanTable<f32>]>,
        noise: &[f32],
        buffers: &mut StepBuffers,
    ) -> f64 {
        match self {
            Self::Dense(network) => network.loss_and_gradients(sentences, bonuses, noise, buffers),
            Self::Factored(network) => network.loss_and_gradients(sentences, bonuses),
        }
    }

    /// For a pause in training.
    pub fn freeze(&self) -> Fixed<&Network> {
        match self {
            Self::Dense(network) => Fixed::Dense(network.freeze(), network),
            Self::Factored(network) => Fixed::Factored(network.freeze()),
        }
    }

    /// For good, which frees a factored network's weights.
    pub fn into_fixed(self) -> Fixed {
        match self {
            Self::Dense(network) => Fixed::Dense(network.freeze(), network),
            Self::Factored(network) => Fixed::Factored(network.freeze()),
        }
    }
}

impl<N: Deref<Target = Network>> Fixed<N> {
    /// As [`Network::estimate`].
    pub fn estimate(&self, sentences: &[&[u32]], samples: usize, seed: u64) -> Vec<Estimate> {
        match self {
            Self::Dense(frozen, network) => network.estimate(frozen, sentences, samples, seed),
            Self::Factored(grammar) => {
                let each = sentences.iter().zip(grammar.log_probabilities(sentences));
                each.map(|(sentence, log_probability)| Estimate {
                    words: sentence.len(),
                    log_probability,
                    bound: None,
                })
                .collect()
            }
        }
    }

    /// Unless `labelled`, the labels may be anything, which can save time.
    pub fn marginals(&self, sentences: &[&[u32]], labelled: bool) -> Vec<Option<Marginals>> {
        match self {
            Self::Dense(frozen, network) => network.query(frozen, sentences, DenseChart::marginals),
            Self::Factored(grammar) => {
                let all = grammar.marginals(sentences, labelled).into_iter();
                all.map(|one| one.log_probability.is_finite().then_some(one))
                    .collect()
            }
        }
    }

    /// The likeliest trees, of a kind that has a way to find them.
    pub fn viterbi(&self, sentences: &[&[u32]]) -> Vec<Option<Parse>> {
        match self {
            Self::Dense(frozen, network) => network.query(frozen, sentences, DenseChart::viterbi),
            Self::Factored(grammar) => grammar.viterbi(sentences),
        }
    }
}
