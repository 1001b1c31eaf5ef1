//! Unlabelled F1, as in Kim, Dyer and Rush (2019) and the TN-PCFG code base.
//!
//! Punctuation is left out and one-word sentences are skipped. A tree is the set of its spans,
//! without single words and the whole sentence.
//!
//! ```
//! use treebank::eval::{Gold, Protocol};
//! use treebank::{ReadOptions, Treebank};
//!
//! let options = ReadOptions::default();
//! let gold = Treebank::from_text("gold", "(S (NP (D a) (N dog)) (V barks) (. !))", &options)?;
//! let gold = Gold::new(&gold, &options.punctuation, Protocol::Standard)?;
//! let report = gold.score(&Treebank::from_text("mine", "(X (X a dog) barks)", &options)?)?;
//! assert_eq!(report.predicted.sentence_f1, 100.0);
//! assert_eq!(gold.baselines().right.sentence_f1, 0.0);
//! # Ok::<(), treebank::Error>(())
//! ```

mod align;
mod report;
mod sentence;
mod symbols;

use std::collections::BTreeMap;
use std::ops::Range;
use std::str::FromStr;

use grammar_core::Tree;
use rayon::prelude::*;
use serde::de::value::{Error as NameError, StrDeserializer};
use serde::{Deserialize, Serialize};

use crate::transform::{clean, tagged_tokens};
use crate::{Error, Punctuation, Treebank, is_punctuation};
use report::Tally;
pub use report::{Baselines, LabelRecall, Report, Scores};
use sentence::Sentence;
pub use symbols::{Alignment, Confusion, Pair};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    #[default]
    Standard,
    /// As Kim's own script: a unary chain at the top of a gold tree leaves a whole-sentence
    /// span, which nothing can match.
    Kim,
}

impl FromStr for Protocol {
    type Err = NameError;

    fn from_str(name: &str) -> Result<Self, NameError> {
        Self::deserialize(StrDeserializer::new(name))
    }
}

/// Gold trees, ready to score any number of predictions.
pub struct Gold<'a> {
    treebank: &'a Treebank,
    protocol: Protocol,
    sentences: Vec<Sentence>,
}

impl<'a> Gold<'a> {
    pub fn new(
        treebank: &'a Treebank,
        punctuation: &Punctuation,
        protocol: Protocol,
    ) -> Result<Self, Error> {
        let trees = treebank.trees().par_iter();
        let sentences = trees.map(|tree| Sentence::new(clean(tree), punctuation, protocol));
        let gold = Self {
            treebank,
            protocol,
            sentences: sentences.collect(),
        };
        if gold.scored().next().is_none() {
            let file = treebank.name.clone();
            return Err(Error::NothingToScore { file });
        }
        Ok(gold)
    }

    fn scored(&self) -> impl Iterator<Item = &Sentence> {
        self.sentences.iter().filter(|sentence| sentence.length > 1)
    }

    /// The words of each scored sentence: what a model should be asked to parse.
    pub fn words(&self) -> Vec<Vec<&str>> {
        self.words_and(|_| false)
    }

    /// The same, with the punctuation that is `wanted`, for a model that was trained with some.
    pub fn words_and(&self, wanted: impl Fn(&str) -> bool) -> Vec<Vec<&str>> {
        let sentences = self.scored().map(|gold| {
            let tokens = gold.tree.tokens().zip(&gold.is_word);
            let kept = tokens.filter(|&(token, &is_word)| is_word || wanted(token));
            kept.map(|(token, _)| token).collect()
        });
        sentences.collect()
    }

    /// All tokens of each scored sentence, with whether each is a word rather than punctuation.
    pub fn tokens(&self) -> Vec<Vec<(&str, bool)>> {
        let sentences = self.scored();
        sentences
            .map(|gold| {
                gold.tree
                    .tokens()
                    .zip(gold.is_word.iter().copied())
                    .collect()
            })
            .collect()
    }

    /// Tags that are scored as words, though they often occur and only ever hold punctuation.
    pub fn unlisted_punctuation(&self) -> Vec<&str> {
        let mut tags: BTreeMap<&str, (usize, bool)> = BTreeMap::new();
        let sample = &self.sentences[..self.sentences.len().min(2000)];
        for gold in sample {
            for ((tag, token), &is_word) in tagged_tokens(&gold.tree).zip(&gold.is_word) {
                if let Some(tag) = tag.filter(|_| is_word) {
                    let (count, has_words) = tags.entry(tag).or_default();
                    *count += 1;
                    *has_words = *has_words || token == "'" || !is_punctuation(token);
                }
            }
        }
        tags.retain(|_, (count, has_words)| !*has_words && 10 * *count >= sample.len());
        tags.into_keys().collect()
    }

    pub fn baselines(&self) -> Baselines {
        // Each baseline is a binary tree, given here by the chance that it has a span.
        let baseline = |chance: fn(&Range<usize>, usize) -> f64| {
            let mut tally = Tally::default();
            for gold in self.scored() {
                let matched = gold.spans.iter().map(|span| chance(span, gold.length));
                tally.add(matched.sum(), gold.span_count(), gold.length - 2);
            }
            tally.scores()
        };
        Baselines {
            left: baseline(|span, _| f64::from(span.start == 0)),
            right: baseline(|span, length| f64::from(span.end == length)),
            // Split at random from the top, a span appears when its edges are cut before any
            // gap inside it. F1 is linear in the matches, so this gives its exact mean.
            random: baseline(|span, length| {
                let width = span.len() as f64;
                match span.start == 0 || span.end == length {
                    true => 1.0 / width,
                    false => 2.0 / (width * (width + 1.0)),
                }
            }),
            binarised_gold: baseline(|_, _| 1.0),
        }
    }

    /// The predicted spans of each scored sentence; none where it has no parse.
    fn predicted_spans(
        &self,
        predicted: &Treebank,
    ) -> Result<Vec<Option<Vec<Range<usize>>>>, Error> {
        let pairs = self.pair_with(predicted)?;
        let found = pairs.par_iter().map(|&(gold_index, index)| {
            let found = self.prediction(gold_index, predicted, index)?;
            Ok(found.map(|(tree, is_word)| sentence::span_set(&tree, &is_word)))
        });
        // In order, so that the error is always that of the first sentence.
        found.collect::<Vec<_>>().into_iter().collect()
    }

    /// The F1 between two parsers' trees. The gold trees only say which tokens are words, and a
    /// sentence that either left without a parse scores zero.
    pub fn agreement(&self, one: &Treebank, other: &Treebank) -> Result<Scores, Error> {
        let mut tally = Tally::default();
        let (one, other) = (self.predicted_spans(one)?, self.predicted_spans(other)?);
        for pair in one.into_iter().zip(other) {
            match pair {
                (Some(one), Some(other)) => {
                    let shared = one.iter().filter(|span| sentence::contains(&other, span));
                    tally.add(shared.count() as f64, one.len(), other.len());
                }
                (one, other) => tally.add_failure(one.or(other).map_or(0, |spans| spans.len())),
            }
        }
        Ok(tally.scores())
    }

    /// Scores a tree for each gold tree, or for each scored one, with or without punctuation.
    pub fn score(&self, predicted: &Treebank) -> Result<Report, Error> {
        let found = self.predicted_spans(predicted)?;
        let mut tally = Tally::default();
        let mut labels: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
        let mut no_parse = 0;
        for (spans, gold) in found.iter().zip(self.scored()) {
            let has = |span| {
                spans
                    .as_ref()
                    .is_some_and(|all| sentence::contains(all, span))
            };
            for (label, span) in gold.labelled_spans() {
                let (matched, total) = labels.entry(label).or_default();
                *matched += usize::from(has(span));
                *total += 1;
            }
            if let Some(spans) = &spans {
                let matched = gold.spans.iter().filter(|span| has(span)).count();
                tally.add(matched as f64, gold.span_count(), spans.len());
            } else {
                tally.add_failure(gold.span_count());
                no_parse += 1;
            }
        }
        Ok(Report {
            predicted: tally.scores(),
            protocol: self.protocol,
            sentences: found.len(),
            skipped: self.sentences.len() - found.len(),
            no_parse,
            baselines: self.baselines(),
            labels: LabelRecall::ranked(labels),
        })
    }

    /// A predicted tree, with which of its tokens are the gold tree's words; `None` for no parse.
    fn prediction(
        &self,
        gold_index: usize,
        predicted: &Treebank,
        index: usize,
    ) -> Result<Option<(Tree, Vec<bool>)>, Error> {
        let gold = &self.sentences[gold_index];
        let tree = clean(&predicted.trees()[index]);
        if tree.is_no_parse() {
            return Ok(None);
        }
        let is_word = align::find_words(gold, &tree).ok_or_else(|| Error::WordsDiffer {
            gold_at: self.treebank.origin(gold_index),
            predicted_at: predicted.origin(index),
            gold: align::excerpt(&gold.tree),
            predicted: align::excerpt(&tree),
        })?;
        Ok(Some((tree, is_word)))
    }

    /// Each scored gold tree's index, with that of its prediction.
    fn pair_with(&self, predicted: &Treebank) -> Result<Vec<(usize, usize)>, Error> {
        // Other tools leave out the gold trees that have no tokens, no words or one word.
        let selections: [fn(&Sentence) -> bool; 4] = [
            |_| true,
            |gold| !gold.is_word.is_empty(),
            |gold| gold.length > 0,
            |gold| gold.length > 1,
        ];
        let count = predicted.trees().len();
        let pairs = selections.iter().find_map(|selects| {
            let selected = (0..self.sentences.len()).filter(|&at| selects(&self.sentences[at]));
            let pairs = selected.clone().zip(0..);
            let scored = pairs.filter(|&(at, _)| self.sentences[at].length > 1);
            (selected.count() == count).then(|| scored.collect())
        });
        pairs.ok_or_else(|| Error::TreeCount {
            file: predicted.name.clone(),
            predicted: count,
            gold: self.sentences.len(),
        })
    }
}
