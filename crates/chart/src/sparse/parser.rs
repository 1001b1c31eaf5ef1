//! A grammar made ready to parse with, and the questions that it answers.

use std::borrow::Cow;

use grammar_core::algebra::{Semiring, Wide};
use grammar_core::binarised::{Binarisation, CycleError};
use grammar_core::{Grammar, Tree, Unit, unknown};

use super::engine::{Engine, Filled};
use super::index::Index;
use super::inside::{has_moderate_weights, likeliest};
use super::lexicon::{Lexicon, Sentence, Tag};
use super::values::{Best, QuickBest};
use super::{Count, Derivations, NoParse};

/// Longer sentences seldom stay within the range of [`QuickBest`].
const MAX_QUICK_TOKENS: usize = 300;

/// Why a grammar cannot be parsed with.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Cycle(#[from] CycleError),
    #[error("the grammar's unknown-word scheme `{0}` is not one that this pcfg has")]
    UnknownScheme(String),
}

/// What one sentence may cost. It gets a [`NoParse`] once it has used a tenth of a limit, and at
/// that rate would pass it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub tokens: usize,
    /// The size of the chart.
    pub bytes: usize,
    /// Vector multiply-adds, and other work by its like in time.
    pub operations: u64,
}

impl Limits {
    /// The defaults for input of this kind.
    pub fn of(unit: Unit) -> Self {
        let tokens = match unit {
            Unit::Words => 2000,
            Unit::Characters => 200_000,
        };
        Self {
            tokens,
            bytes: 2 << 30,
            operations: 5_000_000_000,
        }
    }
}

/// A tree in the grammar's own symbols.
#[derive(Clone, Debug, PartialEq)]
pub struct Parse {
    pub tree: Tree,
    /// Natural logarithm.
    pub logprob: f64,
}

/// An exact parser. One can serve many threads at once.
///
/// A grammar without weights is taken to choose among each parent's rules with equal chance, and
/// every grammar among the characters of a set.
pub struct Parser {
    pub limits: Limits,
    pub(super) grammar: Grammar,
    pub(super) index: Index,
    lexicon: Lexicon,
    quick_best: Engine<QuickBest>,
    best: Engine<Best>,
    pub(super) sums: Engine<f64>,
    pub(super) wide_sums: Engine<Wide>,
    small_counts: Engine<f64>,
    counts: Engine<Count>,
    /// No parent's weights sum to much more than one.
    pub(super) is_proper: bool,
    pub(super) has_moderate_weights: bool,
    /// No node of a tree has more than two children.
    pub(super) is_binary: bool,
    /// No weight is above one.
    has_probabilities: bool,
}

impl Parser {
    /// Binarises and indexes a grammar.
    pub fn new(grammar: Grammar) -> Result<Self, Error> {
        Self::with_binarisation(grammar, Binarisation::TwoSided)
    }

    /// The same with another binarisation, which changes the speed and no result but ties.
    pub fn with_binarisation(grammar: Grammar, how: Binarisation) -> Result<Self, Error> {
        let grammar = if grammar.is_weighted() {
            grammar
        } else {
            grammar.normalised()
        };
        if let Some(scheme) = &grammar.conventions().unknown {
            unknown::classes(scheme, "", false)
                .ok_or_else(|| Error::UnknownScheme(scheme.clone()))?;
        }
        let index = Index::new(&grammar, how);
        let sums = grammar.nonterminals().map(|id| grammar.total_weight(id));
        let start_sum = grammar.starts().iter().map(|start| start.1).sum();
        let is_binary = grammar
            .rules()
            .all(|rule| rule.children.len() <= 2 && grammar.label(rule.parent).is_some());
        let weights = grammar
            .rules()
            .map(|rule| rule.weight)
            .chain(grammar.starts().iter().map(|start| start.1));
        let has_probabilities = weights.fold(0.0, f64::max) <= 1.0;
        let mut parser = Self {
            limits: Limits::of(grammar.unit()),
            lexicon: Lexicon::new(&grammar, &index.reduced),
            quick_best: Engine::default(),
            best: Engine::default(),
            sums: Engine::default(),
            wide_sums: Engine::default(),
            small_counts: Engine::new(|_| 1.0),
            counts: Engine::default(),
            is_proper: sums.chain([start_sum]).all(|sum| sum < 1.01),
            has_moderate_weights: false,
            is_binary,
            has_probabilities,
            grammar,
            index,
        };
        parser.has_moderate_weights = has_moderate_weights(parser.wide_sums.weights(&parser)?);
        Ok(parser)
    }

    /// The grammar, with weights even if it came without.
    pub fn grammar(&self) -> &Grammar {
        &self.grammar
    }

    /// Cuts a text into the grammar's units: [words](grammar_core::text::tokens), or characters.
    /// A grammar exported from a model that skips punctuation skips it too.
    pub fn tokens<'a>(&self, line: &'a str) -> Vec<&'a str> {
        self.grammar.words_among(self.grammar.unit().tokens(line))
    }

    /// The most probable derivation.
    pub fn parse(&self, tokens: &[&str]) -> Result<Parse, NoParse> {
        let sentence = self.look_up(tokens)?;
        if self.has_probabilities && tokens.len() <= MAX_QUICK_TOKENS {
            let chart = self.quick_chart(&sentence, true)?;
            if chart.total() != QuickBest::ZERO {
                return chart.best_tree(tokens);
            }
        }
        self.viterbi(&sentence)?.best_tree(tokens)
    }

    /// Every derivation, the most probable first: `take(k)` gives the k best.
    pub fn kbest(&self, tokens: &[&str]) -> Result<Derivations<'_>, NoParse> {
        Ok(Derivations::new(
            self.viterbi(&self.look_up(tokens)?)?,
            tokens,
        ))
    }

    /// The natural logarithm of the sum over all derivations.
    pub fn logprob(&self, tokens: &[&str]) -> Result<f64, NoParse> {
        Ok(self.inside(&self.look_up(tokens)?)?.logprob())
    }

    /// How many derivations of positive weight there are.
    pub fn count(&self, tokens: &[&str]) -> Result<Count, NoParse> {
        let sentence = self.look_up(tokens)?;
        // Floats count exactly below 2^53, where there is no cycle.
        if self.small_counts.weights(self).is_ok() {
            let chart = self
                .small_counts
                .fill(self, &sentence, true, &mut |_, _| 1.0)?;
            match chart.total() {
                0.0 => return Err(self.explain(&sentence, chart)),
                total if total < (1u64 << f64::MANTISSA_DIGITS) as f64 => {
                    return Ok((total as u64).into());
                }
                _ => {}
            }
        }
        let chart = self.counts.fill(self, &sentence, true, &mut |_, _| 1.0)?;
        match chart.total() {
            total if total == Count::ZERO => Err(self.explain(&sentence, chart)),
            total if total.is_huge() => Err(NoParse::CountTooLarge),
            total => Ok(total),
        }
    }

    pub(super) fn look_up(&self, tokens: &[&str]) -> Result<Vec<Cow<'_, [Tag]>>, NoParse> {
        if tokens.len() > self.limits.tokens {
            return Err(NoParse::TooLong {
                tokens: tokens.len(),
                limit: self.limits.tokens,
            });
        }
        self.lexicon.look_up(tokens)
    }

    pub(super) fn quick_chart(
        &self,
        sentence: &Sentence,
        predict: bool,
    ) -> Result<Filled<'_, QuickBest>, NoParse> {
        // Every tree pays for each word's likeliest tag at least. Leaving that out saves range.
        self.quick_best
            .fill(self, sentence, predict, &mut |_, tags| {
                1.0 / likeliest(tags)
            })
    }

    fn viterbi(&self, sentence: &Sentence) -> Result<Filled<'_, Best>, NoParse> {
        let chart = self.best.fill(self, sentence, true, &mut |_, _| 1.0)?;
        if chart.total() == Best::ZERO {
            return Err(self.explain(sentence, chart));
        }
        Ok(chart)
    }
}
