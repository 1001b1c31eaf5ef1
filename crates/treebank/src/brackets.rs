//! Sentences of which some phrases are known (Pereira and Schabes, 1992): text with square
//! brackets, or trees, which may be as flat as the user likes.

use std::ops::Range;
use std::path::Path;

use grammar_core::text;

use crate::transform::clean;
use crate::{Contents, Error, Normalisation, ReadOptions, source};

/// The words that a model sees of a sentence, and some phrases among them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bracketed {
    pub words: Vec<String>,
    /// Of two words or more, and not the whole sentence.
    pub spans: Vec<Range<usize>>,
}

impl Bracketed {
    /// Reads a file, a folder or an archive. Sentences with no phrase are left out.
    pub fn read(
        path: &Path,
        normalisation: Normalisation,
        options: &ReadOptions,
    ) -> Result<Vec<Self>, Error> {
        let treebank = match Contents::read(path, options)? {
            Contents::Text(text) => {
                return Self::from_text(&source::name(path), &text, normalisation);
            }
            Contents::Trees(treebank) => treebank,
        };
        let sentences = treebank.trees().iter().map(clean).filter_map(|tree| {
            let kept = normalisation.kept_of(&tree, &options.punctuation);
            Self::new(
                &Vec::from_iter(tree.tokens()),
                &kept,
                tree.nodes().map(|node| node.span()),
            )
        });
        Ok(sentences.collect())
    }

    /// Reads lines such as `[the dog] saw [ a [big cat] ]`.
    pub fn from_text(
        file: &str,
        text: &str,
        normalisation: Normalisation,
    ) -> Result<Vec<Self>, Error> {
        let mut sentences = Vec::new();
        for (line, content) in (1..).zip(text::lines(text)) {
            let unbalanced = || Error::SquareBrackets {
                file: file.into(),
                line,
            };
            let (mut tokens, mut open, mut spans) = (Vec::new(), Vec::new(), Vec::new());
            for piece in content.split_inclusive(['[', ']']) {
                tokens.extend(text::tokens(piece.trim_end_matches(['[', ']'])));
                if piece.ends_with('[') {
                    open.push(tokens.len());
                } else if piece.ends_with(']') {
                    spans.push(open.pop().ok_or_else(unbalanced)?..tokens.len());
                }
            }
            if !open.is_empty() {
                return Err(unbalanced());
            }
            let kept: Vec<usize> = normalisation.kept(&tokens).collect();
            sentences.extend(Self::new(&tokens, &kept, spans.into_iter()));
        }
        Ok(sentences)
    }

    fn new(
        tokens: &[&str],
        kept: &[usize],
        spans: impl Iterator<Item = Range<usize>>,
    ) -> Option<Self> {
        let spans = spans.map(|span| crate::transform::span_among(kept, span));
        let spans: Vec<_> = spans
            .filter(|span| (2..kept.len()).contains(&span.len()))
            .collect();
        (!spans.is_empty()).then(|| Self {
            words: kept.iter().map(|&at| tokens[at].into()).collect(),
            spans,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_may_touch_words_and_count_no_punctuation() {
        let read = |text| Bracketed::from_text("file", text, Normalisation::Standard);
        let found = read("none here\n[[Oh] , [the dog ,] saw [ a [big cat]].]").unwrap();
        assert_eq!(found.len(), 1);
        assert_eq!(found[0].words.join(" "), "Oh the dog saw a big cat");
        assert_eq!(found[0].spans, [1..3, 5..7, 4..7]);
        for text in ["a\n[b c", "a\nb c] [d"] {
            assert!(
                read(text)
                    .unwrap_err()
                    .to_string()
                    .starts_with("file: line 2")
            );
        }
    }
}
