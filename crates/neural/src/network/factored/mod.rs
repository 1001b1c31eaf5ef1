//! The networks of the simple PCFG (Liu et al., 2023) and of the rank-space PCFG (Yang, Liu and Tu,
//! 2022). One table of symbol embeddings feeds both the rules and the lexicon.

mod lexicon;
mod rules;

use chart::SpanTable;

use super::parameter::{Factory, Parameter, Source, xavier_bound};
use crate::factored::{Distinct, Grammar, Rules};
use crate::ops::Backend;
use crate::ops::memory::Shared;
use crate::{Architecture, Error, Kind};
use lexicon::Lexicon;
use rules::RuleNetwork;

/// The bound of a uniform distribution whose variance is one.
const UNIT_VARIANCE: f32 = 1.732;

pub(crate) struct FactoredNetwork {
    backend: Backend,
    nonterminals: i64,
    vocabulary: i64,
    symbols: Parameter,
    rules: RuleNetwork,
    lexicon: Lexicon,
}

impl FactoredNetwork {
    pub fn new(
        backend: Backend,
        sizes: &Architecture,
        vocabulary: usize,
        source: Source,
    ) -> Result<Self, Error> {
        let factory = &mut Factory { backend, source };
        let symbols = sizes.shape().symbols();
        // A rank-space model sees its embeddings only through layers. At Xavier's scale the biases
        // drown them, the symbols become alike, and a small model never gets past word frequencies.
        let bound = match sizes.kind {
            Kind::Rank => UNIT_VARIANCE,
            _ => xavier_bound(symbols, sizes.width),
        };
        Ok(Self {
            backend,
            nonterminals: sizes.nonterminals as i64,
            vocabulary: vocabulary as i64,
            symbols: factory.uniform("symbols".into(), &[symbols, sizes.width], bound)?,
            rules: RuleNetwork::new(factory, sizes)?,
            lexicon: Lexicon::new(factory, sizes, vocabulary)?,
        })
    }

    pub fn parameters(&mut self) -> Vec<&mut Parameter> {
        let mut all = vec![&mut self.symbols];
        all.extend(self.rules.parameters());
        all.extend(self.lexicon.parameters());
        all
    }

    /// The preterminals' rows of a matrix with one for each symbol.
    fn preterminals(&self, symbols: &tch::Tensor) -> Shared {
        Shared(symbols.slice(0, self.nonterminals, None, 1))
    }

    pub fn freeze(&self) -> Grammar {
        let (backend, symbols) = (self.backend, &self.symbols.value);
        let words = backend.tensor(&Vec::from_iter(0..self.vocabulary));
        let preterminals = self.preterminals(symbols);
        Grammar {
            rules: Rules::new(backend, self.rules.forward(backend, symbols).0),
            lexicon: Shared(
                self.lexicon
                    .forward(backend, &preterminals, &words, false)
                    .0,
            ),
        }
    }

    /// Returns the mean negative log probability of sentences of one length, and sets every
    /// gradient. `bonuses` are added to the log weights of each sentence's spans.
    pub fn loss_and_gradients(
        &mut self,
        sentences: &[&[u32]],
        bonuses: Option<&[SpanTable<f32>]>,
    ) -> f64 {
        let (backend, batch) = (self.backend, Distinct::new(sentences));
        let words = Shared(backend.tensor(&batch.words));
        // A copy, since the optimiser changes the symbols while it still needs their old values.
        let symbols = Shared(self.symbols.value.copy());
        let preterminals = self.preterminals(&symbols);
        let ((logs, word_tape), (rules, rule_tape)) = backend.join(
            || self.lexicon.forward(backend, &preterminals, &words, true),
            || {
                let (factors, tape) = self.rules.forward(backend, &symbols);
                (Rules::new(backend, factors), tape)
            },
        );

        let weight = -1.0 / sentences.len() as f64;
        let gradients = rules.gradients(&batch, &logs, bonuses, weight);

        let (of_words, of_factors) = (Shared(gradients.words), gradients.factors);
        let (of_preterminals, of_symbols) = backend.join(
            || {
                self.lexicon
                    .backward(backend, &preterminals, &words, word_tape, &of_words)
            },
            || {
                self.rules
                    .backward(backend, &symbols, rule_tape, &rules.factors, of_factors)
            },
        );
        *self.preterminals(&of_symbols) += of_preterminals;
        self.symbols.set_gradient(backend, of_symbols);
        gradients.value.double_value(&[])
    }
}
