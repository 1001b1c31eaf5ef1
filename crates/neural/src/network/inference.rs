//! A network with fixed weights, handing each sentence's tables to the chart.

use std::cell::RefCell;
use std::cmp::Reverse;

use chart::dense::{DenseChart, RuleTable, Tables};
use rayon::prelude::*;

use super::Network;
use super::encoder::{Encoder, Posterior};
use crate::data::unsorted;
use crate::ops::memory::{Shared, floats, to_vec};
use crate::ops::softmax::fill_rules;
use crate::random;

/// Words that the encoder reads at once.
const ENCODED_WORDS: usize = 4096;
/// Grammars that are computed at once: enough to pay for streaming the output layer.
const GRAMMARS_AT_ONCE: usize = 4;

/// What can be computed once for all sentences.
pub(crate) enum Frozen {
    /// The one grammar of a model with no latent vector. Its lexicon is by word and preterminal.
    Grammar {
        root: Vec<f32>,
        rules: RuleTable,
        lexicon: Vec<f32>,
    },
    RuleLogits(Shared),
}

/// A sentence's log probability.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// How many words the model saw.
    pub words: usize,
    /// Exact, or for a compound model the importance-weighted estimate (Burda et al., 2016).
    pub log_probability: f64,
    /// For a compound model, the evidence lower bound.
    pub bound: Option<f64>,
}

/// A sentence, and the latent vector of the grammar to read it with.
type Conditioned<'a> = (&'a [u32], Vec<f32>);

impl Network {
    pub fn freeze(&self) -> Frozen {
        let backend = self.backend;
        let logits = self.rules.logits(backend, self.shape);
        if self.encoder.is_some() {
            return Frozen::RuleLogits(logits);
        }
        let mut rules = RuleTable::new(self.shape);
        fill_rules(
            backend.isa(),
            &mut rules,
            floats(&logits),
            &self.rules.shifts(backend, None),
        );
        let words: Vec<i64> = (0..self.vocabulary as i64).collect();
        Frozen::Grammar {
            root: self.roots(None, 1),
            rules,
            lexicon: to_vec(
                &self
                    .words
                    .forward(backend, None, &backend.tensor(&words), false)
                    .0,
            ),
        }
    }

    /// Puts `query` to the chart of each sentence, with the latent vector at its posterior mean.
    /// No sentence is empty.
    pub fn query<R: Send>(
        &self,
        frozen: &Frozen,
        sentences: &[&[u32]],
        query: impl Fn(&mut DenseChart, Tables) -> R + Sync,
    ) -> Vec<R> {
        let logits = match frozen {
            Frozen::RuleLogits(logits) => logits,
            Frozen::Grammar {
                root,
                rules,
                lexicon,
            } => {
                let tags = self.shape.preterminals;
                let answer = |sentence: &&[u32]| {
                    let rows = sentence
                        .iter()
                        .flat_map(|&word| &lexicon[word as usize * tags..][..tags]);
                    let words: Vec<f32> = rows.copied().collect();
                    DenseChart::local(|chart| {
                        query(
                            chart,
                            Tables {
                                root,
                                rules,
                                words: &words,
                            },
                        )
                    })
                };
                return sentences.par_iter().with_max_len(4).map(answer).collect();
            }
        };
        self.for_each_encoded(sentences, |sentences, posteriors| {
            let means = posteriors.into_iter().map(|posterior| posterior.mean);
            let items: Vec<Conditioned> = sentences.iter().copied().zip(means).collect();
            self.query_conditioned(logits, &items, &query)
        })
    }

    /// Each sentence's probability, from `samples` latent vectors if the model has them. The draws
    /// depend on `seed` and the sentence alone.
    pub fn estimate(
        &self,
        frozen: &Frozen,
        sentences: &[&[u32]],
        samples: usize,
        seed: u64,
    ) -> Vec<Estimate> {
        let Frozen::RuleLogits(logits) = frozen else {
            return self.query(frozen, sentences, |chart, tables| Estimate {
                words: tables.length(),
                log_probability: chart.log_probability(tables),
                bound: None,
            });
        };
        let estimate = |sentences: &[&[u32]], posteriors: &[Posterior]| {
            let (mut items, mut log_weights) = (Vec::new(), Vec::new());
            for (&sentence, posterior) in sentences.iter().zip(posteriors) {
                for noise in random::sentence_noise(seed, sentence, samples * self.latent)
                    .chunks(self.latent)
                {
                    items.push((sentence, posterior.sample(noise).collect()));
                    log_weights.push(posterior.log_weight(noise));
                }
            }
            let logs = self.query_conditioned(logits, &items, &DenseChart::log_probability);
            let each = logs
                .chunks(samples)
                .zip(log_weights.chunks(samples))
                .zip(sentences.iter().zip(posteriors));
            each.map(|((logs, log_weights), (sentence, posterior))| {
                let weighted = || {
                    logs.iter()
                        .zip(log_weights)
                        .map(|(log, weight)| log + weight)
                };
                let peak = weighted().fold(f64::MIN, f64::max);
                let mean = weighted().map(|log| (log - peak).exp()).sum::<f64>() / samples as f64;
                let bound = logs.iter().sum::<f64>() / samples as f64 - posterior.divergence();
                Estimate {
                    words: sentence.len(),
                    log_probability: peak + mean.ln(),
                    bound: Some(bound),
                }
            })
            .collect::<Vec<_>>()
        };
        // Many samples of many sentences would not fit in memory at once.
        let size = (ENCODED_WORDS / samples).max(1);
        self.for_each_encoded(sentences, |sentences, posteriors| {
            let parts = sentences.chunks(size).zip(posteriors.chunks(size));
            parts
                .flat_map(|(sentences, posteriors)| estimate(sentences, posteriors))
                .collect()
        })
    }

    /// Encodes the sentences in batches of like length, and puts `answer`'s results back in order.
    pub(super) fn for_each_encoded<R>(
        &self,
        sentences: &[&[u32]],
        answer: impl Fn(&[&[u32]], Vec<Posterior>) -> Vec<R>,
    ) -> Vec<R> {
        let encoder: &Encoder = self.encoder.as_ref().expect("a compound model");
        let mut order: Vec<usize> = (0..sentences.len()).collect();
        order.sort_by_key(|&index| Reverse(sentences[index].len()));
        let sorted: Vec<&[u32]> = order.iter().map(|&index| sentences[index]).collect();
        let (mut results, mut rest) = (Vec::new(), &sorted[..]);
        while let Some(longest) = rest.first() {
            let batch;
            (batch, rest) = rest.split_at(ENCODED_WORDS.div_ceil(longest.len()).min(rest.len()));
            results.extend(answer(batch, encoder.forward(self.backend, batch, false).0));
        }
        unsorted(order, results)
    }

    /// The items come longest first.
    pub(super) fn query_conditioned<R: Send>(
        &self,
        logits: &Shared,
        items: &[Conditioned],
        query: &(impl Fn(&mut DenseChart, Tables) -> R + Sync),
    ) -> Vec<R> {
        thread_local! {
            static TABLE: RefCell<Option<RuleTable>> = const { RefCell::new(None) };
        }
        let (backend, shape) = (self.backend, self.shape);
        let answer = |items: &[Conditioned]| {
            let (grammars, longest) = (items.len(), items[0].0.len());
            let (mut tokens, mut latent) = (Vec::new(), Vec::new());
            for (index, (sentence, vector)) in items.iter().enumerate() {
                tokens.extend(sentence.iter().map(|&word| i64::from(word)));
                tokens.resize((index + 1) * longest, 0);
                latent.extend_from_slice(vector);
            }
            let latent = Shared(backend.tensor(&latent).view([grammars as i64, -1]));
            let words = to_vec(
                &self
                    .words
                    .forward(backend, Some(&latent), &backend.tensor(&tokens), false)
                    .0,
            );
            let (roots, shifts) = (
                self.roots(Some(&latent), grammars),
                self.rules.shifts(backend, Some(&latent)),
            );
            let parts = roots
                .par_chunks(shape.nonterminals)
                .zip(shifts.par_chunks(shifts.len() / grammars));
            let parts = parts.zip(words.par_chunks(longest * shape.preterminals).zip(items));
            parts
                .map(|((root, shifts), (words, (sentence, _)))| {
                    TABLE.with_borrow_mut(|table| {
                        table.take_if(|table| table.shape() != shape);
                        let rules = table.get_or_insert_with(|| RuleTable::new(shape));
                        fill_rules(backend.isa(), rules, floats(logits), shifts);
                        let words = &words[..sentence.len() * shape.preterminals];
                        DenseChart::local(|chart| query(chart, Tables { root, rules, words }))
                    })
                })
                .collect::<Vec<_>>()
        };
        items
            .par_chunks(GRAMMARS_AT_ONCE)
            .with_max_len(1)
            .flat_map_iter(answer)
            .collect()
    }

    /// By grammar and nonterminal.
    pub(super) fn roots(&self, latent: Option<&Shared>, grammars: usize) -> Vec<f32> {
        let outcomes = self.backend.tensor(&self.root_outcomes(grammars));
        to_vec(
            &self
                .root
                .forward(self.backend, latent, &outcomes, false)
                .0
                .exp(),
        )
    }
}
