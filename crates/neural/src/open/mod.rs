//! A trained model, opened up: its grammar as plain tables, samples from it, and what its symbols
//! and its latent vector stand for.

mod difference;
mod export;
mod latents;
mod phrases;
mod sample;
mod survey;
mod symbols;

#[cfg(test)]
mod tests;

use chart::dense::Shape;

pub use difference::{Change, Difference};
pub use export::{Export, Loss, MAX_EXPORTED_RULES};
pub use latents::{Direction, Latent, Latents, LengthBand};
pub use sample::Sampler;
pub use survey::Survey;
pub use symbols::{Nonterminal, Preterminal, Symbols, Uses};

use crate::family::Fixed;
use crate::model::on_usable;
use crate::network::{Frozen, Network};
use crate::ops::memory::{Shared, to_vec};
use crate::{MAX_WORDS, Model, Unusable};
use phrases::Phrases;

/// Why a model cannot be shown as asked.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    #[error("only a compound model has a grammar for each sentence; this one has a single grammar")]
    NoLatent,
    #[error("the sentence has no z: {0}")]
    Sentence(Unusable),
    #[error(
        "the whole grammar has {0} rules, and the limit is {MAX_EXPORTED_RULES}; drop the unlikely ones with --prune"
    )]
    TooManyRules(usize),
    #[error("too many rules are left to write out; raise --prune above {0}")]
    PrunedTooLittle(f64),
    #[error("the rules that are left derive no sentence; lower --prune below {0}")]
    PrunedTooMuch(f64),
    #[error(
        "almost none of the model's trees has a depth of {0} or less and at most {MAX_WORDS} words; \
         raise --max-depth, or train for longer"
    )]
    NoTree(usize),
}

/// One grammar of a model: its only one, or a compound model's at one latent vector.
///
/// Symbols are numbered as in the chart, nonterminals first, and named as in the model's trees.
pub struct Pcfg<'a> {
    model: &'a Model,
    phrases: Phrases,
    /// Log probabilities, by preterminal and word.
    lexicon: Shared,
}

impl Model {
    /// The model's grammar; for a compound model, the one at the prior mean.
    pub fn grammar(&self) -> Pcfg<'_> {
        let (phrases, lexicon) = match &self.network {
            Fixed::Dense(Frozen::RuleLogits(_), _) => {
                return self.grammar_at(&vec![0.0; self.config().model.latent]);
            }
            Fixed::Dense(
                Frozen::Grammar {
                    root,
                    rules,
                    lexicon,
                },
                _,
            ) => (
                Phrases::dense(root.clone(), rules.clone()),
                tch::Tensor::from_slice(lexicon).view([self.vocabulary.len() as i64, -1]),
            ),
            Fixed::Factored(grammar) => (
                Phrases::factored(&grammar.rules.factors),
                grammar.lexicon.shallow_clone(),
            ),
        };
        Pcfg {
            model: self,
            phrases,
            lexicon: Shared(lexicon.tr()),
        }
    }

    /// A compound model's grammar at a latent vector.
    ///
    /// # Panics
    /// Unless the model has latent vectors of this size.
    pub fn grammar_at(&self, latent: &[f32]) -> Pcfg<'_> {
        let (network, logits) = self.compound().expect("a compound model");
        assert_eq!(
            latent.len(),
            network.latent,
            "the size of the latent vector"
        );
        let (root, rules) = network.phrases_at(logits, latent).remove(0);
        let tags = Vec::from_iter(0..rules.shape().preterminals as i64);
        Pcfg {
            model: self,
            phrases: Phrases::dense(root, rules),
            lexicon: Shared(network.words_at(latent, &tags)),
        }
    }

    /// The mean of a compound model's posterior over the latent vector of a tokenised sentence.
    pub fn latent_of(&self, tokens: &[&str]) -> Result<Vec<f32>, OpenError> {
        let (network, _) = self.compound().ok_or(OpenError::NoLatent)?;
        let mut found = on_usable(self, &self.encode(&[tokens.into()]), |sentences| {
            network
                .posteriors(sentences)
                .into_iter()
                .map(Some)
                .collect()
        });
        Ok(found.remove(0).map_err(OpenError::Sentence)?.mean)
    }

    /// The network of a model with a latent vector, and the rule logits that its grammars share.
    fn compound(&self) -> Option<(&Network, &Shared)> {
        match &self.network {
            Fixed::Dense(Frozen::RuleLogits(logits), network) => Some((network, logits)),
            _ => None,
        }
    }

    fn shape(&self) -> Shape {
        self.config().model.shape()
    }

    fn symbol_name(&self, symbol: usize) -> String {
        match symbol.checked_sub(self.shape().nonterminals) {
            None => format!("N{symbol}"),
            Some(tag) => format!("T{tag}"),
        }
    }

    /// The symbol that a label in the model's trees names, if any.
    fn symbol_named(&self, label: &str) -> Option<usize> {
        let shape = self.shape();
        let (kind, number) = label.split_at_checked(1)?;
        match (kind, number.parse().ok()?) {
            ("N", number) if number < shape.nonterminals => Some(number),
            ("T", number) if number < shape.preterminals => Some(shape.nonterminals + number),
            _ => None,
        }
    }
}

impl Pcfg<'_> {
    /// Each word's probability under a preterminal, which is counted from zero.
    fn words(&self, tag: usize) -> Vec<f32> {
        to_vec(&self.lexicon.get(tag as i64).contiguous().exp())
    }
}

/// The indices of the `count` greatest values, greatest first. Ties go to the earlier.
fn greatest<T: Copy + Into<f64>>(values: &[T], count: usize) -> Vec<usize> {
    let order = |&a: &usize, &b: &usize| {
        values[b]
            .into()
            .total_cmp(&values[a].into())
            .then(a.cmp(&b))
    };
    let mut indices = Vec::from_iter(0..values.len());
    if count < indices.len() {
        indices.select_nth_unstable_by(count, order);
        indices.truncate(count);
    }
    indices.sort_unstable_by(order);
    indices
}
