//! The two families of model, dense and factored, as training and parsing see them.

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

/// What [`Family::freeze`] computes once for all sentences.
pub(crate) enum Fixed {
    Dense(Frozen),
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

    pub fn freeze(&self) -> Fixed {
        match self {
            Self::Dense(network) => Fixed::Dense(network.freeze()),
            Self::Factored(network) => Fixed::Factored(network.freeze()),
        }
    }

    /// The network that gave a [`Fixed::Dense`].
    pub fn dense(&self) -> &Network {
        match self {
            Self::Dense(network) => network,
            Self::Factored(_) => unreachable!("a factored network freezes to a factored grammar"),
        }
    }

    /// As [`Network::estimate`].
    pub fn estimate(
        &self,
        fixed: &Fixed,
        sentences: &[&[u32]],
        samples: usize,
        seed: u64,
    ) -> Vec<Estimate> {
        match fixed {
            Fixed::Dense(frozen) => self.dense().estimate(frozen, sentences, samples, seed),
            Fixed::Factored(grammar) => {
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
    pub fn marginals(
        &self,
        fixed: &Fixed,
        sentences: &[&[u32]],
        labelled: bool,
    ) -> Vec<Option<Marginals>> {
        match fixed {
            Fixed::Dense(frozen) => self.dense().query(frozen, sentences, DenseChart::marginals),
            Fixed::Factored(grammar) => {
                let all = grammar.marginals(sentences, labelled).into_iter();
                all.map(|one| one.log_probability.is_finite().then_some(one))
                    .collect()
            }
        }
    }

    /// The likeliest trees, of a kind that has a way to find them.
    pub fn viterbi(&self, fixed: &Fixed, sentences: &[&[u32]]) -> Vec<Option<Parse>> {
        match fixed {
            Fixed::Dense(frozen) => self.dense().query(frozen, sentences, DenseChart::viterbi),
            Fixed::Factored(grammar) => grammar.viterbi(sentences),
        }
    }
}
