//! The gradient of a batch's log probabilities with respect to the factors and the words.

use chart::SpanTable;
use chart::kernels::Update;
use tch::Tensor;

use super::chart::Chart;
use super::{Distinct, Factors, Rules};
use crate::ops::Spans;
use crate::ops::memory::Shared;

pub(crate) struct Gradients {
    /// What was differentiated. It is a tensor, so that a GPU need not wait for it to be read.
    pub value: Tensor,
    pub factors: Factors,
    /// Of the log probabilities, by word and preterminal.
    pub words: Tensor,
}

impl Rules {
    /// Differentiates `weight` times the summed log probability of sentences of one length. `logs`
    /// has the log probability of each distinct word under each preterminal.
    pub fn gradients(
        &self,
        batch: &Distinct,
        logs: &Tensor,
        bonuses: Option<&[SpanTable<f32>]>,
        weight: f64,
    ) -> Gradients {
        let (backend, states) = (self.backend, self.states() as i64);
        let length = batch.sentences[0].len();
        let spans = |sentences| Spans { sentences, length };
        let words = self.words(logs);
        let chart = Chart::new(self, &words);

        let of_children = self.factors.children.empty_like();
        let count = self.nonterminals.size()[0];
        let [mut of_nonterminals, mut of_preterminals] =
            [(0, count), (count, self.preterminals.size()[0])]
                .map(|(first, count)| of_children.narrow(0, first, count));
        let mut of_phrases = match self.factors.parents {
            Some(_) => self.phrases.empty_like(),
            None => of_nonterminals.shallow_clone(),
        };
        let mut of_words = words.children.zeros_like();
        let (mut log_probabilities, mut tops) = (Vec::new(), Vec::new());

        let at_once = self.sentences_at_once(length);
        for (pass, sentences) in batch.sentences.chunks(at_once).enumerate() {
            // The charts write to parts of these, so that one large product serves them all.
            let tokens = backend.tensor(&sentences.concat());
            let rows = spans(sentences.len()).phrases() as i64;
            let inside = backend.empty(&[rows, states]);
            let of_spans = backend.empty(&[rows, 2 * states]);
            let of_tokens = backend.empty(&[tokens.size()[0], 2 * states]);

            let size = backend.sentences_in_a_chart(self.states());
            let job = |first: usize| {
                let count = size.min(sentences.len() - first);
                let part = |all: &Tensor| {
                    let each = all.size()[0] / sentences.len() as i64;
                    all.narrow(0, first as i64 * each, count as i64 * each)
                };
                (
                    spans(count),
                    bonuses.map(|all| &all[pass * at_once + first..][..count]),
                    [&tokens, &inside, &of_spans, &of_tokens].map(part),
                )
            };
            let jobs = (0..sentences.len()).step_by(size).map(job).collect();
            let results = chart.map(jobs, |(spans, bonuses, parts)| {
                let [tokens, inside, of_spans, of_tokens] = parts;
                let filled = chart.fill(spans, &tokens, bonuses, inside);
                let log_probabilities = filled.log_probabilities.shallow_clone();
                let tops = filled.inside(length) / &filled.totals;
                let room = |width| match width {
                    1 => of_tokens.shallow_clone(),
                    _ => spans.phrase_rows(&of_spans, width),
                };
                chart.unwind(filled, weight, room, |_, _, _| {});
                (log_probabilities, tops)
            });
            for (logs, top) in results {
                log_probabilities.push(logs);
                tops.push(top);
            }
            let update = if pass == 0 { Update::Set } else { Update::Add };
            backend.product_into(update, &mut of_phrases, &inside.tr(), &of_spans);
            let _ = of_words.index_add_(0, &tokens, &of_tokens);
        }

        backend.product_into(
            Update::Set,
            &mut of_preterminals,
            &words.tags.tr(),
            &of_words,
        );
        let of_top = Tensor::cat(&tops, 0).sum_dim_intlist(0, true, None) * weight;
        let (of_root, of_parents) = match &self.factors.parents {
            Some(parents) => {
                backend.product_into(Update::Set, &mut of_nonterminals, parents, &of_phrases);
                let mut of_parents = backend.product(&self.nonterminals, &of_phrases.tr());
                let _ = of_parents.addcmul_(&self.factors.root.tr(), &of_top);
                (backend.product(&of_top, &parents.tr()), Some(of_parents))
            }
            None => (of_top, None),
        };
        let mut of_logs = backend.product(&of_words, &self.preterminals.tr());
        of_logs *= &*words.tags;
        Gradients {
            value: Tensor::cat(&log_probabilities, 0).sum(None) * weight,
            factors: Factors {
                root: Shared(of_root),
                parents: of_parents.map(Shared),
                children: Shared(of_children),
            },
            words: of_logs,
        }
    }
}
