//! From a token to the lexical rules that match it.

use std::borrow::Cow;

use foldhash::HashMap;
use grammar_core::binarised::{Body, Reduced};
use grammar_core::{CharSet, Grammar, Groups, Terminal, TerminalId, unknown};
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::NoParse;

/// A lexical rule.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tag {
    pub symbol: u32,
    /// An index into the reduced grammar's rules.
    pub rule: u32,
    /// The chance of one particular token, even where the terminal is a set.
    pub probability: f64,
}

/// The tags of each token.
pub(super) type Sentence<'a> = [Cow<'a, [Tag]>];

pub(super) struct Lexicon {
    tags: Groups<Tag>,
    words: HashMap<Box<str>, u32>,
    sets: Vec<(CharSet, u32)>,
    unknown: Option<String>,
}

/// The chance that a terminal is one particular token of those that it matches.
pub(super) fn share(terminal: &Terminal) -> f64 {
    match terminal {
        Terminal::Chars(set) => 1.0 / set.len().max(1) as f64,
        _ => 1.0,
    }
}

impl Lexicon {
    pub fn new(grammar: &Grammar, reduced: &Reduced) -> Self {
        let tags = reduced.rules.iter().zip(0..).filter_map(|(short, rule)| {
            let Body::Lexical(id) = short.body else {
                return None;
            };
            let probability = short.weight(grammar) * share(grammar.terminal(id));
            Some((
                id.0,
                Tag {
                    symbol: short.parent,
                    rule,
                    probability,
                },
            ))
        });
        let tags = Groups::new(grammar.terminals().len(), tags);
        let (mut words, mut sets) = (HashMap::default(), Vec::new());
        words.reserve(tags.keys());
        for id in (0..tags.keys() as u32).filter(|&id| !tags[id].is_empty()) {
            match grammar.terminal(TerminalId(id)) {
                Terminal::Word(word) => {
                    if !is_nfc(word) {
                        words
                            .entry(word.nfc().collect::<String>().into())
                            .or_insert(id);
                    }
                    words.insert(word.clone(), id);
                }
                Terminal::Chars(set) => match set.only() {
                    Some(only) => _ = words.insert(only.to_string().into(), id),
                    None => sets.push((set.clone(), id)),
                },
                Terminal::Token(_) => {}
            }
        }
        Self {
            tags,
            words,
            sets,
            unknown: grammar.conventions().unknown.clone(),
        }
    }

    pub fn look_up(&self, tokens: &[&str]) -> Result<Vec<Cow<'_, [Tag]>>, NoParse> {
        let mut tags = tokens.iter().enumerate().map(|(position, &token)| {
            let mut tags = Cow::Borrowed(self.listed(token).unwrap_or_default());
            let mut characters = token.chars();
            if let (Some(character), None) = (characters.next(), characters.next()) {
                for (_, id) in self.sets.iter().filter(|(set, _)| set.contains(character)) {
                    tags.to_mut().extend(&self.tags[*id]);
                }
            }
            if !tags.is_empty() {
                return Ok(tags);
            }
            let unknown = || NoParse::Unknown {
                token: token.into(),
                position,
            };
            self.stand_in(token, position)
                .map(Cow::Borrowed)
                .ok_or_else(unknown)
        });
        let mut sentence = Vec::with_capacity(tokens.len());
        tags.try_for_each(|tags| tags.map(|tags| sentence.push(tags)))?;
        Ok(sentence)
    }

    fn listed(&self, word: &str) -> Option<&[Tag]> {
        self.words.get(word).map(|&id| &self.tags[id])
    }

    /// The same word with its accents composed, or else the word's class.
    fn stand_in(&self, word: &str, position: usize) -> Option<&[Tag]> {
        let word: Cow<str> = if word.is_ascii() {
            word.into()
        } else {
            word.nfc().collect()
        };
        self.listed(&word).or_else(|| {
            let classes = unknown::classes(self.unknown.as_deref()?, &word, position == 0)?;
            classes.iter().find_map(|class| self.listed(class))
        })
    }
}
