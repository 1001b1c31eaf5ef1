//! Finds the gold words among a predicted tree's tokens.
//!
//! A parser may keep all, some or none of the punctuation, and may print its own forms of words.

use foldhash::HashSet;
use grammar_core::Tree;

use super::sentence::Sentence;
use crate::{NUMBER, Normalisation, is_punctuation};

/// For each predicted token, whether it is one of the gold words; `None` for another sentence.
pub(super) fn find_words(gold: &Sentence, predicted: &Tree) -> Option<Vec<bool>> {
    let tokens: Vec<&str> = predicted.tokens().collect();
    let is_word = match tokens.len() == gold.is_word.len() {
        true => gold.is_word.clone(),
        false => without_surplus(gold, &tokens)?,
    };
    let words = tokens.iter().zip(&is_word).filter(|(_, is_word)| **is_word);
    let agreeing = words
        .zip(gold.words())
        .filter(|((word, _), gold)| stands_for(word, gold));
    // Some words may be escaped in ways that we do not know, but not most of them.
    (2 * agreeing.count() >= gold.length).then_some(is_word)
}

fn without_surplus(gold: &Sentence, tokens: &[&str]) -> Option<Vec<bool>> {
    let mut surplus = tokens.len().checked_sub(gold.length)?;
    let marks = gold
        .tree
        .tokens()
        .zip(&gold.is_word)
        .filter(|(_, is_word)| !**is_word);
    let marks: HashSet<&str> = marks.map(|(token, _)| token).collect();
    let mut words = gold.words().peekable();
    let is_word = tokens.iter().map(|token| {
        let extra = surplus > 0
            && words.peek() != Some(token)
            && (is_punctuation(token) || marks.contains(token));
        surplus -= usize::from(extra);
        if extra {
            Some(false)
        } else {
            words.next().map(|_| true)
        }
    });
    is_word.collect()
}

fn stands_for(word: &str, gold: &str) -> bool {
    let form = |token| Normalisation::Standard.form(token);
    word == gold
        || word == NUMBER
        || word.to_lowercase().contains("unk")
        || form(word) == form(gold)
}

/// A tree's first tokens, for a message.
pub(super) fn excerpt(tree: &Tree) -> String {
    let shown: Vec<&str> = tree.tokens().take(30).collect();
    let more = if shown.len() < tree.token_count() {
        " ..."
    } else {
        ""
    };
    format!("{}{more}", shown.join(" "))
}
