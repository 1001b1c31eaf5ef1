//! A factored grammar with fixed weights: probabilities and marginals of any sentences.

use std::cmp::Reverse;

use chart::SpanTable;
use chart::dense::Marginals;
use tch::{Device, Tensor};

use super::chart::{Chart, Filled};
use super::{Distinct, Rules, Words};
use crate::data::unsorted;
use crate::ops::memory::{Shared, to_vec};
use crate::ops::{Operand, Spans};

/// Every sentence that it is given has two words or more.
pub(crate) struct Grammar {
    pub rules: Rules,
    /// Log probabilities, by word and preterminal.
    pub lexicon: Shared,
}

/// Finds the posteriors of symbols from those of states.
struct Labeller<'a> {
    rules: &'a Rules,
    words: &'a Words,
    preterminals: Operand<'a>,
    /// If states are not nonterminals: from them to the inside weights of nonterminals, and from
    /// the gradient of a child vector to their outside weights.
    nonterminals: Option<[Operand<'a>; 2]>,
}

impl<'a> Labeller<'a> {
    fn new(rules: &'a Rules, words: &'a Words) -> Self {
        let transposed = |matrix: &'a Shared| rules.backend.operand(matrix, true);
        let parents = rules.factors.parents.as_ref();
        Self {
            rules,
            words,
            preterminals: transposed(&rules.preterminals),
            nonterminals: parents.map(|parents| [parents, &rules.nonterminals].map(transposed)),
        }
    }

    fn tags(&self, tokens: &Tensor, gradient: &Tensor) -> Tensor {
        let inside = self.words.tags.index_select(0, tokens);
        let outside = self.preterminals.multiply(gradient);
        self.rules.backend.greatest_products(&inside, &outside)
    }

    /// Whole sentences are no children, and have no `gradient`.
    fn phrases(&self, [inside, outside]: &[Tensor; 2], gradient: Option<&Tensor>) -> Tensor {
        let backend = self.rules.backend;
        let Some([to_inside, to_outside]) = &self.nonterminals else {
            return backend.greatest_products(inside, outside);
        };
        let inside = to_inside.multiply(inside);
        let outside = match gradient {
            Some(gradient) => to_outside.multiply(gradient),
            None => self.rules.factors.root.expand_as(&inside).contiguous(),
        };
        backend.greatest_products(&inside, &outside)
    }
}

fn on_host<T: tch::kind::Element + Copy>(tensor: &Tensor) -> Vec<T> {
    Vec::try_from(tensor.to(Device::Cpu)).expect("one dimension")
}

impl Grammar {
    pub fn log_probabilities(&self, sentences: &[&[u32]]) -> Vec<f64> {
        self.with_words(sentences, |distinct, words| {
            self.for_each_chart(distinct, words, |_, _, filled| {
                on_host(&filled.log_probabilities)
            })
        })
    }

    /// Unless `labelled`, every label is left at zero, which saves time.
    pub fn marginals(&self, sentences: &[&[u32]], labelled: bool) -> Vec<Marginals> {
        self.with_words(sentences, |distinct, words| {
            let labeller = labelled.then(|| Labeller::new(&self.rules, words));
            self.for_each_chart(distinct, words, |chart, tokens, filled| {
                self.posteriors(chart, labeller.as_ref(), tokens, filled)
            })
        })
    }

    fn with_words<R>(
        &self,
        sentences: &[&[u32]],
        answer: impl FnOnce(&Distinct, &Words) -> Vec<R>,
    ) -> Vec<R> {
        if sentences.is_empty() {
            return Vec::new();
        }
        let distinct = Distinct::new(sentences);
        let wanted = self.rules.backend.tensor(&distinct.words);
        let words = self.rules.words(&self.lexicon.index_select(0, &wanted));
        answer(&distinct, &words)
    }

    /// Fills charts with sentences of one length, and puts `answer`'s results back in order.
    fn for_each_chart<R: Send>(
        &self,
        Distinct { sentences, .. }: &Distinct,
        words: &Words,
        answer: impl Fn(&Chart, &Tensor, Filled) -> Vec<R> + Sync,
    ) -> Vec<R> {
        let (rules, backend) = (&self.rules, self.rules.backend);
        let chart = Chart::new(rules, words);
        let length = |index: usize| sentences[index].len();
        let mut order: Vec<usize> = (0..sentences.len()).collect();
        order.sort_by_key(|&index| Reverse(length(index)));
        let size = backend.sentences_in_a_chart(rules.states());
        let jobs = order
            .chunk_by(|&first, &second| length(first) == length(second))
            .flat_map(|all| all.chunks(size.min(rules.sentences_at_once(length(all[0])))));
        let results = chart.map(jobs.collect(), |group| {
            let spans = Spans {
                sentences: group.len(),
                length: length(group[0]),
            };
            let tokens = group.iter().flat_map(|&index| &sentences[index]);
            let tokens = backend.tensor(&tokens.copied().collect::<Vec<_>>());
            let inside = backend.empty(&[spans.phrases() as i64, rules.states() as i64]);
            answer(&chart, &tokens, chart.fill(spans, &tokens, None, inside))
        });
        unsorted(order, results.into_iter().flatten())
    }

    fn posteriors(
        &self,
        chart: &Chart,
        labeller: Option<&Labeller>,
        tokens: &Tensor,
        filled: Filled,
    ) -> Vec<Marginals> {
        let (backend, spans) = (self.rules.backend, filled.spans);
        let log_probabilities = filled.log_probabilities.shallow_clone();
        let columns = 2 * self.rules.states() as i64;
        let room = |width| backend.empty(&[spans.of_width(width).len() as i64, columns]);
        let (mut chances, mut labels) = (Vec::new(), Vec::new());
        chart.unwind(filled, 1.0, room, |width, gradient, vectors| {
            chances.push(match &vectors {
                Some([inside, outside]) => backend.row_products(inside, outside),
                None => backend.zeros(&tokens.size()) + 1.0,
            });
            labels.extend(labeller.map(|labeller| match &vectors {
                Some(vectors) => {
                    labeller.phrases(vectors, (width < spans.length).then_some(gradient))
                }
                None => labeller.tags(tokens, gradient),
            }));
        });
        chances.reverse();
        labels.reverse();
        let chances = to_vec(&Tensor::cat(&chances, 0));
        let labels: Vec<i64> = match labeller {
            Some(_) => on_host(&Tensor::cat(&labels, 0)),
            None => vec![0; spans.count()],
        };
        let each = on_host(&log_probabilities).into_iter().enumerate();
        each.map(|(sentence, log_probability)| {
            let place =
                |span: std::ops::Range<usize>| spans.place(sentence, span.start, span.len());
            Marginals {
                spans: SpanTable::from_fn(spans.length, |span| chances[place(span)]),
                labels: SpanTable::from_fn(spans.length, |span| labels[place(span)] as usize),
                log_probability,
            }
        })
        .collect()
    }
}
