//! A compound model's tables at chosen latent vectors, and its posteriors, for `crate::open`.

use chart::dense::{DenseChart, RuleTable, Tables};
use tch::{Device, Tensor};

use super::{Network, Posterior};
use crate::ops::memory::{Shared, floats};
use crate::ops::softmax::fill_rules;

impl Network {
    /// No sentence is empty.
    pub fn posteriors(&self, sentences: &[&[u32]]) -> Vec<Posterior> {
        self.for_each_encoded(sentences, |_, posteriors| posteriors)
    }

    /// As [`Self::query`], with the posteriors that it finds on the way.
    pub fn query_with_posteriors<R: Send>(
        &self,
        logits: &Shared,
        sentences: &[&[u32]],
        query: impl Fn(&mut DenseChart, Tables) -> R + Sync,
    ) -> Vec<(R, Posterior)> {
        self.for_each_encoded(sentences, |sentences, posteriors| {
            let means = posteriors.iter().map(|posterior| posterior.mean.clone());
            let items = Vec::from_iter(sentences.iter().copied().zip(means));
            let answers = self.query_conditioned(logits, &items, &query);
            answers.into_iter().zip(posteriors).collect()
        })
    }

    /// The root's distribution and the binary rules at each of some latent vectors, given back to back.
    pub fn phrases_at(&self, logits: &Shared, latents: &[f32]) -> Vec<(Vec<f32>, RuleTable)> {
        let (grammars, latents) = (latents.len() / self.latent, self.latent_rows(latents));
        let roots = self.roots(Some(&latents), grammars);
        let shifts = self.rules.shifts(self.backend, Some(&latents));
        let parts = roots
            .chunks(self.shape.nonterminals)
            .zip(shifts.chunks(shifts.len() / grammars));
        parts
            .map(|(root, shifts)| {
                let mut rules = RuleTable::new(self.shape);
                fill_rules(self.backend.isa(), &mut rules, floats(logits), shifts);
                (root.into(), rules)
            })
            .collect()
    }

    /// The log probabilities of all words, in main memory, for each of `rows`. Those count the
    /// preterminals of one latent vector's grammar after another's.
    pub fn words_at(&self, latents: &[f32], rows: &[i64]) -> Tensor {
        let (latents, rows) = (self.latent_rows(latents), self.backend.tensor(rows));
        self.words
            .whole_rows(self.backend, &latents, &rows)
            .to(Device::Cpu)
    }

    fn latent_rows(&self, latents: &[f32]) -> Shared {
        Shared(self.backend.tensor(latents).view([-1, self.latent as i64]))
    }
}
