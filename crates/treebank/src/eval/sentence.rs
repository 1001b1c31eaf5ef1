//! A tree as unlabelled scoring sees it: spans over the words that are not punctuation.

use std::ops::Range;

use grammar_core::Tree;
use grammar_core::tree::Node;

use super::Protocol;
use crate::Punctuation;
use crate::transform::{base_label, is_wrapper, tagged_tokens};

pub(super) struct Sentence {
    pub tree: Tree,
    /// For each token, whether it is a word rather than punctuation.
    pub is_word: Vec<bool>,
    /// The number of words.
    pub length: usize,
    pub spans: Vec<Range<usize>>,
    unmatchable_span: bool,
}

impl Sentence {
    pub fn new(tree: Tree, punctuation: &Punctuation, protocol: Protocol) -> Self {
        let tokens = tagged_tokens(&tree);
        let is_word: Vec<_> = tokens
            .map(|(tag, token)| !punctuation.covers(tag, token))
            .collect();
        let length = is_word.iter().filter(|&&is_word| is_word).count();
        let unmatchable_span = protocol == Protocol::Kim && {
            let whole = phrases(&tree, &is_word).filter(|(_, span)| span.len() == length);
            whole.count() > 1
        };
        Self {
            spans: span_set(&tree, &is_word),
            tree,
            is_word,
            length,
            unmatchable_span,
        }
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        let tokens = self.tree.tokens().zip(&self.is_word);
        tokens.filter_map(|(token, is_word)| is_word.then_some(token))
    }

    pub fn span_count(&self) -> usize {
        self.spans.len() + usize::from(self.unmatchable_span)
    }

    /// The scored spans, each once for every label it has.
    pub fn labelled_spans(&self) -> Vec<(&str, &Range<usize>)> {
        let found = phrases(&self.tree, &self.is_word).filter_map(|(node, span)| {
            Some((
                base_label(node.text()),
                &self.spans[position(&self.spans, &span)?],
            ))
        });
        let mut found: Vec<_> = found.collect();
        found.sort_unstable_by_key(|&(label, span)| (span.start, span.end, label));
        found.dedup();
        found
    }
}

/// The nodes over two words or more, with their spans counted in words.
fn phrases<'a>(tree: &'a Tree, is_word: &[bool]) -> impl Iterator<Item = (Node<'a>, Range<usize>)> {
    let mut words_before = vec![0];
    for (at, &is_word) in is_word.iter().enumerate() {
        words_before.push(words_before[at] + usize::from(is_word));
    }
    tree.nodes().filter_map(move |node| {
        let tokens = node.span();
        let span = words_before[tokens.start]..words_before[tokens.end];
        (span.len() > 1 && !is_wrapper(node)).then_some((node, span))
    })
}

/// The distinct spans in order, without the whole sentence.
pub(super) fn span_set(tree: &Tree, is_word: &[bool]) -> Vec<Range<usize>> {
    let length = is_word.iter().filter(|&&is_word| is_word).count();
    let spans = phrases(tree, is_word).map(|(_, span)| span);
    let mut spans: Vec<_> = spans.filter(|span| span.len() < length).collect();
    spans.sort_unstable_by_key(order);
    spans.dedup();
    spans
}

pub(super) fn contains(set: &[Range<usize>], span: &Range<usize>) -> bool {
    position(set, span).is_some()
}

fn position(set: &[Range<usize>], span: &Range<usize>) -> Option<usize> {
    set.binary_search_by_key(&order(span), order).ok()
}

fn order(span: &Range<usize>) -> (usize, usize) {
    (span.start, span.end)
}
