//! The loss of one batch and its gradients.
//!
//! The trees are summed out exactly by the chart, and only the latent vector is sampled: collapsed
//! variational inference. The chart's expected counts are the gradient of its log tables.

use chart::SpanTable;
use chart::dense::{Counts, DenseChart, RuleTable, Tables};
use rayon::prelude::*;

use super::Network;
use crate::ops::memory::{Shared, floats, to_vec};
use crate::ops::softmax::fill_rules;

/// The large tables of a step, kept for the next.
#[derive(Default)]
pub(crate) struct StepBuffers {
    tables: Vec<RuleTable>,
    counts: Vec<Counts>,
}

impl Network {
    /// Returns the mean negative bound of sentences of one length, and sets every gradient.
    /// `noise` has a standard normal draw for each sentence and latent dimension. `bonuses` are
    /// added to the log weights of each sentence's spans.
    pub fn loss_and_gradients(
        &mut self,
        sentences: &[&[u32]],
        bonuses: Option<&[SpanTable<f32>]>,
        noise: &[f32],
        buffers: &mut StepBuffers,
    ) -> f64 {
        let (backend, shape, batch) = (self.backend, self.shape, sentences.len());
        let noises = || noise.chunks(self.latent);
        let encoded = self
            .encoder
            .as_ref()
            .map(|encoder| encoder.forward(backend, sentences, true));
        let latent = encoded.as_ref().map(|(posteriors, _)| {
            let samples = posteriors
                .iter()
                .zip(noises())
                .flat_map(|(posterior, noise)| posterior.sample(noise));
            Shared(
                backend
                    .tensor(&samples.collect::<Vec<_>>())
                    .view([batch as i64, -1]),
            )
        });
        let latent = latent.as_ref();
        let grammars = if latent.is_some() { batch } else { 1 };
        buffers
            .tables
            .resize_with(grammars.max(buffers.tables.len()), || RuleTable::new(shape));
        buffers
            .counts
            .resize_with(batch.max(buffers.counts.len()), || Counts::new(shape));
        let (tables, counts) = (
            &mut buffers.tables[..grammars],
            &mut buffers.counts[..batch],
        );

        let tokens: Vec<i64> = sentences
            .iter()
            .copied()
            .flatten()
            .map(|&word| word.into())
            .collect();
        let tokens = Shared(backend.tensor(&tokens));
        let roots = Shared(backend.tensor(&self.root_outcomes(grammars)));
        let ((words, word_tape), (root, root_tape)) = rayon::join(
            || self.words.forward(backend, latent, &tokens, true),
            || {
                let (logits, shifts) = (
                    self.rules.logits(backend, shape),
                    self.rules.shifts(backend, latent),
                );
                let fill =
                    |(table, shifts)| fill_rules(backend.isa(), table, floats(&logits), shifts);
                tables
                    .par_iter_mut()
                    .zip(shifts.par_chunks(shifts.len() / grammars))
                    .for_each(fill);
                self.root.forward(backend, latent, &roots, true)
            },
        );

        let (words, root) = (to_vec(&words), to_vec(&root.exp()));
        let each = counts
            .par_iter_mut()
            .zip(words.par_chunks(words.len() / batch))
            .enumerate();
        let count = |(sentence, (counts, words)): (usize, (&mut Counts, _))| {
            let grammar = sentence % grammars;
            let root = &root[grammar * shape.nonterminals..][..shape.nonterminals];
            DenseChart::local(|chart| {
                chart.focused_counts(
                    Tables {
                        root,
                        rules: &tables[grammar],
                        words,
                    },
                    bonuses.map(|bonuses| &bonuses[sentence]),
                    counts,
                )
            })
        };
        let log_probabilities: Vec<f64> = each.with_max_len(1).map(count).collect();

        let weight = 1.0 / batch as f32;
        let gradient = |part: fn(&Counts) -> &[f32], symbols: usize| {
            let values: Vec<f32> = counts
                .iter()
                .flat_map(part)
                .map(|count| -weight * count)
                .collect();
            backend
                .tensor(&values)
                .view([grammars as i64, -1, symbols as i64])
        };
        let (of_words, of_rest) = rayon::join(
            || {
                let gradient = gradient(|counts| &counts.words, shape.preterminals);
                self.words
                    .backward(backend, latent, &tokens, word_tape, &gradient)
            },
            || {
                let of_rules = self
                    .rules
                    .backward(backend, latent, tables, counts, -weight);
                // Sentences that share a grammar share its root, so their counts add up.
                let gradient = gradient(|counts| &counts.root, shape.nonterminals);
                let gradient = gradient.sum_dim_intlist(1, false, None).unsqueeze(2);
                let of_root = self
                    .root
                    .backward(backend, latent, &roots, root_tape, &gradient);
                Some(of_rules? + of_root?)
            },
        );

        let mut loss = -log_probabilities.iter().sum::<f64>();
        if let Some(((encoder, (posteriors, tape)), (of_words, of_rest))) = self
            .encoder
            .as_mut()
            .zip(encoded)
            .zip(of_words.zip(of_rest))
        {
            let of_samples = to_vec(&(of_words + of_rest));
            let mut gradient = Vec::new();
            for ((posterior, noise), of_sample) in posteriors
                .iter()
                .zip(noises())
                .zip(of_samples.chunks(self.latent))
            {
                loss += posterior.divergence();
                gradient.extend(posterior.gradient(noise, of_sample, weight));
            }
            encoder.backward(
                backend,
                tape,
                &backend.tensor(&gradient).view([batch as i64, -1]),
            );
        }
        loss / batch as f64
    }
}
