//! Classes that stand in for words a grammar has not seen, after Klein and Manning (2003),
//! "Accurate unlexicalized parsing".
//!
//! A class is a word's shape and its last few characters, so no list of English endings is
//! involved: the grammar holds just those classes that its treebank showed often enough.
//! Grammar files name their scheme, so a scheme never changes once it is released.

use std::borrow::Cow;

use crate::{Grammar, spelling};

/// The class that every word belongs to.
pub const ANY: &str = "<unk>";

/// The scheme with [`ANY`] as its only class.
pub const SINGLE: &str = "single";

/// The scheme of shapes and endings.
pub const SHAPE: &str = "shape";

/// The scheme of a grammar exported from a model: the word's normal [`spelling`], or else [`ANY`].
/// Punctuation is not read.
pub const STANDARD: &str = "standard";

/// As [`STANDARD`], but case is kept.
pub const CASED: &str = "cased";

/// As [`STANDARD`], but punctuation is read.
pub const PUNCTUATED: &str = "punctuated";

/// The scheme of a model that takes every token as it is.
pub const VERBATIM: &str = "verbatim";

impl Grammar {
    /// Whether the grammar came from a model that skips the punctuation in its input.
    pub fn skips_punctuation(&self) -> bool {
        matches!(self.conventions.unknown.as_deref(), Some(STANDARD | CASED))
    }

    /// The `tokens` that the grammar reads: all of them, unless it skips punctuation.
    pub fn words_among<'a>(&self, tokens: Vec<&'a str>) -> Vec<&'a str> {
        match self.skips_punctuation() {
            true => spelling::kept(&tokens, true).map(|at| tokens[at]).collect(),
            false => tokens,
        }
    }
}

/// The terminal for a model's word. NLTK cannot read a word with both kinds of quote in it, so
/// there the apostrophe is curled.
pub fn exported(word: &str) -> Cow<'_, str> {
    match word.contains('"') {
        true => word.replace('\'', "’").into(),
        false => word.into(),
    }
}

/// The terminals to try, in order, for a `word` that the grammar lacks; `None` if there is no
/// such scheme.
pub fn classes(scheme: &str, word: &str, first_in_sentence: bool) -> Option<Vec<String>> {
    match scheme {
        SINGLE => Some(vec![ANY.into()]),
        SHAPE => {
            let mut classes = other_spellings(word, first_in_sentence);
            classes.extend(shape_classes(word, first_in_sentence));
            Some(classes)
        }
        STANDARD | CASED | PUNCTUATED => {
            let forms = [spelling::form, spelling::fallback].map(|of| of(word, scheme == CASED));
            let terminals = forms.iter().map(|form| exported(form).into());
            Some(terminals.chain([ANY.into()]).collect())
        }
        VERBATIM => Some(vec![exported(word).into(), ANY.into()]),
        _ => None,
    }
}

/// The Penn Treebank's name for a bracket.
pub fn penn_spelling(word: &str) -> Option<&'static str> {
    Some(match word {
        "(" => "-LRB-",
        ")" => "-RRB-",
        "[" => "-LSB-",
        "]" => "-RSB-",
        "{" => "-LCB-",
        "}" => "-RCB-",
        _ => return None,
    })
}

fn other_spellings(word: &str, first_in_sentence: bool) -> Vec<String> {
    let lower = first_in_sentence.then(|| word.to_lowercase());
    let penn = penn_spelling(word).map(String::from);
    lower.into_iter().chain(penn).collect()
}

/// A word's classes in the [`SHAPE`] scheme, from the narrowest to [`ANY`].
pub fn shape_classes(word: &str, first_in_sentence: bool) -> Vec<String> {
    let has = |test: fn(char) -> bool| word.chars().any(test);
    let case = if !has(char::is_alphabetic) {
        "sign"
    } else if !has(char::is_uppercase) {
        "lower"
    } else if !has(char::is_lowercase) {
        "upper"
    } else if !word.starts_with(char::is_uppercase) {
        "mixed"
    } else if first_in_sentence {
        "first"
    } else {
        "title"
    };
    let digit = if has(char::is_numeric) { "-digit" } else { "" };
    let dash = if word.contains('-') { "-dash" } else { "" };
    let shape = format!("{case}{digit}{dash}");

    let lower = word.to_lowercase();
    let endings = lower.char_indices().rev().take(3);
    let mut classes: Vec<String> = endings
        .take_while(|&(at, character)| at > 0 && character.is_alphabetic())
        .map(|(at, _)| format!("<unk-{shape}:{}>", &lower[at..]))
        .collect();
    classes.reverse();
    classes.extend([format!("<unk-{shape}>"), ANY.into()]);
    classes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(word: &str, first: bool) -> String {
        classes(SHAPE, word, first).unwrap().join(" ")
    }

    #[test]
    fn classes_go_from_narrow_to_wide() {
        assert_eq!(
            shown("Zorbing", true),
            "zorbing <unk-first:ing> <unk-first:ng> <unk-first:g> <unk-first> <unk>"
        );
        assert_eq!(shown("3-4", false), "<unk-sign-digit-dash> <unk>");
        assert_eq!(shown("走る", false), "<unk-lower:る> <unk-lower> <unk>");
        assert_eq!(shown("(", false), "-LRB- <unk-sign> <unk>");
    }

    #[test]
    fn a_models_schemes_try_its_spellings() {
        let shown = |scheme, word| classes(scheme, word, false).unwrap().join(" ");
        assert_eq!(shown(STANDARD, "B52,"), "bN, bN <unk>");
        assert_eq!(shown(CASED, "B52,"), "BN, BN <unk>");
        assert_eq!(shown(VERBATIM, "5'9\""), "5’9\" <unk>");
    }

    #[test]
    fn only_named_schemes_exist() {
        assert_eq!(classes(SINGLE, "Zorbing", true).unwrap(), [ANY]);
        assert_eq!(classes("later", "word", false), None);
    }
}
