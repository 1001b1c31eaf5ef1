//! Phrases tend to begin and end where sentences do, and at punctuation. In a language that
//! branches one way, many phrases share the edge on that side.

use std::fmt;

use chart::SpanTable;
use serde::{Deserialize, Serialize};

use crate::Data;

/// Fewer sentences than this say little.
const MIN_SENTENCES: usize = 500;
/// The gap between the two edges, in bits, that shows a direction.
const MIN_GAP: f64 = 0.5;

/// Which way a language's trees lean: knowledge about it that no model is given unasked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Branching {
    /// No prior.
    #[default]
    None,
    /// As English does.
    Right,
    /// As Japanese does.
    Left,
    /// What [`Data::direction`] finds.
    Auto,
}

impl fmt::Display for Branching {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// How strongly the text's common words avoid each edge of a sentence: the divergence, in bits, of
/// all words from the words at that edge. Function words lean on a phrase to one side of them, so
/// `of` ends few English sentences, and `が` begins no Japanese one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Direction {
    pub first_words: f64,
    pub last_words: f64,
    /// None, unless the gap is clear.
    pub branching: Branching,
}

impl Data {
    /// What the text says about its branching.
    pub fn direction(&self) -> Direction {
        let count = |words: &mut dyn Iterator<Item = u32>| {
            let mut counts = vec![0.0f64; self.vocabulary.len()];
            words.for_each(|word| counts[word as usize] += 1.0);
            counts
        };
        let all = count(&mut self.training.iter().flatten().copied());
        let (tokens, sentences) = (all.iter().sum::<f64>(), self.training.len() as f64);
        let divergence = |word: fn(&[u32]) -> u32| {
            let pairs = all.iter().zip(count(&mut self.training.iter().map(word)));
            let terms = pairs.map(|(anywhere, at_edge)| {
                let share = anywhere / tokens;
                share * ((share * sentences + 1.0) / (at_edge + 1.0)).log2()
            });
            terms.sum::<f64>()
        };
        let first_words = divergence(|words| words[0]);
        let last_words = divergence(|words| words[words.len() - 1]);
        // Where punctuation counts as words, the last is a full stop in any language.
        let is_evidence =
            self.training.len() >= MIN_SENTENCES && self.normalisation.drops_punctuation();
        let branching = match last_words - first_words {
            gap if is_evidence && gap >= MIN_GAP => Branching::Right,
            gap if is_evidence && gap <= -MIN_GAP => Branching::Left,
            _ => Branching::None,
        };
        Direction {
            first_words,
            last_words,
            branching,
        }
    }

    pub(crate) fn resolve(&self, branching: Branching) -> Branching {
        match branching {
            Branching::Auto => self.direction().branching,
            named => named,
        }
    }
}

/// The bonuses for starting and for ending at the sentence's edge or a pause.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Edges {
    pub start: f32,
    pub end: f32,
}

impl Edges {
    pub fn both(weight: f32) -> Self {
        Self {
            start: weight,
            end: weight,
        }
    }

    /// `pauses` are the words that a pause stands before.
    pub fn table(self, length: usize, pauses: &[u32]) -> SpanTable<f32> {
        let mut edges = vec![0.0; length + 1];
        (edges[0], edges[length]) = (1.0, 1.0);
        pauses.iter().for_each(|&word| edges[word as usize] = 1.0);
        SpanTable::from_fn(length, |span| {
            self.start * edges[span.start] + self.end * edges[span.end]
        })
    }
}

#[cfg(test)]
mod tests {
    use treebank::Corpus;

    use super::*;
    use crate::Config;

    #[test]
    fn the_avoided_edge_gives_the_direction_if_the_text_is_long_enough() {
        let direction = |lines: usize, line: fn(char) -> String| {
            let config = Config::default();
            let mut corpus = Corpus::new(config.text.normalisation);
            corpus.add_text(&String::from_iter(
                ('a'..='z').cycle().take(lines).map(line),
            ));
            Data::new(corpus, None, &config)
                .unwrap()
                .direction()
                .branching
        };
        assert_eq!(
            direction(900, |word| format!("the {word} .\n")),
            Branching::Right
        );
        assert_eq!(
            direction(900, |word| format!("{word} desu .\n")),
            Branching::Left
        );
        assert_eq!(
            direction(900, |word| format!("{word} and {word}\n")),
            Branching::None
        );
        assert_eq!(
            direction(90, |word| format!("the {word} .\n")),
            Branching::None
        );
    }
}
