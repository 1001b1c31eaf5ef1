//! From the tokens a user types to the words a model knows, after Kim, Dyer and Rush (2019),
//! "Compound probabilistic context-free grammars for grammar induction".

use std::borrow::Cow;
use std::str::FromStr;

use grammar_core::{Tree, spelling, unknown};
use serde::de::value::{Error as NameError, StrDeserializer};
use serde::{Deserialize, Serialize};

use crate::transform::tagged_tokens;
use crate::{Punctuation, Vocabulary};

/// A named way to treat text. Models store the name, so a preset never changes its meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Normalisation {
    /// Drops punctuation and currency signs, lower-cases, and writes [`NUMBER`](crate::NUMBER) for digits.
    #[default]
    Standard,
    /// As `Standard`, but keeps case.
    Cased,
    /// As `Standard`, but keeps punctuation.
    Punctuated,
    /// Takes every token as it is.
    Verbatim,
}

/// A sentence as a model sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Encoded {
    pub ids: Vec<u32>,
    /// Where each word stands among the user's tokens.
    pub positions: Vec<usize>,
}

impl Normalisation {
    pub fn drops_punctuation(self) -> bool {
        matches!(self, Self::Standard | Self::Cased)
    }

    /// The unknown-word scheme under which a grammar file reads text in this way.
    pub fn scheme(self) -> &'static str {
        match self {
            Self::Standard => unknown::STANDARD,
            Self::Cased => unknown::CASED,
            Self::Punctuated => unknown::PUNCTUATED,
            Self::Verbatim => unknown::VERBATIM,
        }
    }

    /// The positions of the tokens that a model sees.
    pub fn kept(self, tokens: &[&str]) -> impl Iterator<Item = usize> {
        spelling::kept(tokens, self.drops_punctuation())
    }

    /// As [`Self::kept`], for a tree, whose tags say what is punctuation.
    pub(crate) fn kept_of(self, tree: &Tree, punctuation: &Punctuation) -> Vec<usize> {
        let is_dropped = |(tag, token)| self.drops_punctuation() && punctuation.covers(tag, token);
        let tokens = tagged_tokens(tree).enumerate();
        tokens
            .filter_map(|(at, token)| (!is_dropped(token)).then_some(at))
            .collect()
    }

    /// Whether a model with this vocabulary was trained with this punctuation mark in its text.
    pub fn sees_mark(self, vocabulary: &Vocabulary, mark: &str) -> bool {
        !self.drops_punctuation() && vocabulary.id(&self.form(mark)).is_some()
    }

    /// A kept token's spelling in a vocabulary.
    pub fn form(self, token: &str) -> Cow<'_, str> {
        match self {
            Self::Verbatim => token.into(),
            _ => spelling::form(token, self == Self::Cased),
        }
    }

    /// A kept token's id. One that the vocabulary lacks counts as a number if it has no letter,
    /// and is otherwise tried without the punctuation that clings to it, as in `dog,`.
    pub fn id(self, vocabulary: &Vocabulary, token: &str) -> u32 {
        let fallback = || match self {
            Self::Verbatim => None,
            _ => vocabulary.id(&spelling::fallback(token, self == Self::Cased)),
        };
        let known = vocabulary.id(&self.form(token));
        known.or_else(fallback).unwrap_or(Vocabulary::UNKNOWN)
    }

    /// A sentence of plain text.
    pub fn encode(self, vocabulary: &Vocabulary, tokens: &[&str]) -> Encoded {
        self.encode_at(vocabulary, tokens, self.kept(tokens).collect())
    }

    /// The words of a gold tree, whose tags have already said what to drop: all are kept.
    pub fn encode_all(self, vocabulary: &Vocabulary, words: &[&str]) -> Encoded {
        self.encode_at(vocabulary, words, (0..words.len()).collect())
    }

    /// The tokens at `positions`, whatever they are.
    pub fn encode_at(
        self,
        vocabulary: &Vocabulary,
        tokens: &[&str],
        positions: Vec<usize>,
    ) -> Encoded {
        let ids = positions.iter().map(|&at| self.id(vocabulary, tokens[at]));
        Encoded {
            ids: ids.collect(),
            positions,
        }
    }
}

impl FromStr for Normalisation {
    type Err = NameError;

    fn from_str(name: &str) -> Result<Self, NameError> {
        Self::deserialize(StrDeserializer::new(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn forms(preset: &str, text: &str) -> String {
        let preset: Normalisation = preset.parse().unwrap();
        let tokens: Vec<_> = text.split(' ').collect();
        let forms = preset.kept(&tokens).map(|at| preset.form(tokens[at]));
        forms.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_preset_does_what_it_says() {
        let text = "Ann paid US$ 1,200.50 , .5 % in 1990s .";
        assert_eq!(forms("standard", text), "ann paid N N % in Ns");
        assert_eq!(forms("cased", text), "Ann paid N N % in Ns");
        assert_eq!(forms("punctuated", text), "ann paid us$ N , N % in Ns .");
        assert_eq!(forms("verbatim", text), text);
        let error = "lower".parse::<Normalisation>().unwrap_err();
        assert!(error.to_string().contains("`standard`"));
    }

    #[test]
    fn both_unicode_forms_and_all_scripts_agree() {
        let text = "CAFE\u{301} café n’t 「 ３．５ ΟΔΟΣ ٣ 。";
        assert_eq!(forms("standard", text), "café café n't N．N οδος N");
    }

    #[test]
    fn an_apostrophe_is_a_word_only_as_a_possessive() {
        assert_eq!(
            forms("standard", "dogs ' ` big ' bowls"),
            "dogs ' big bowls"
        );
        assert_eq!(forms("standard", "' go ' , ' he said"), "go he said");
    }

    #[test]
    fn mikolovs_text_passes_unchanged_and_gold_words_meet_it() {
        let text = "<unk> ' N N stake in a & b inc.";
        assert_eq!(forms("standard", text), text);
        let vocabulary = Vocabulary::commonest(text.split(' ').map(|word| (word, 1)), 99);
        let words = ["5", "%", r"1\/2", "Inc.", "&", "(stake),", "Zorb", "<unk>"];
        let encoded = Normalisation::Standard.encode_all(&vocabulary, &words);
        let found: Vec<_> = encoded.ids.iter().map(|&id| vocabulary.word(id)).collect();
        assert_eq!(found.join(" "), "N N N inc. & stake <unk> <unk>");
    }
}
