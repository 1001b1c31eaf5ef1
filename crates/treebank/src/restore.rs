//! Turns a model's tree over the words it saw into a tree over all of the user's tokens.

use std::cmp::Reverse;
use std::ops::Range;

use grammar_core::{Tree, TreeBuilder};

const PUNCTUATION_TAG: &str = "PUNCT";
/// The root of a sentence too short for the model to give it one.
const DEFAULT_ROOT: &str = "X";

/// `positions` says where the model's words stand among `tokens`. `spans` are nested ranges of
/// those words, in any order, and `tags` has one for each word.
///
/// A dropped token joins the lowest node that covers the words on both its sides, or the root,
/// so removing it again gives back the model's spans exactly.
pub fn restore<L: AsRef<str>, T: AsRef<str>>(
    tokens: &[&str],
    positions: &[usize],
    spans: impl IntoIterator<Item = (Range<usize>, L)>,
    tags: impl IntoIterator<Item = T>,
) -> Tree {
    if tokens.is_empty() {
        return Tree::no_parse();
    }
    let mut spans: Vec<_> = spans.into_iter().collect();
    spans.sort_by_key(|(span, _)| (span.start, Reverse(span.end)));
    let mut spans = spans.into_iter().peekable();
    let mut builder = TreeBuilder::new();
    let root = spans.next_if(|(span, _)| *span == (0..positions.len()));
    builder.open(root.as_ref().map_or(DEFAULT_ROOT, |root| root.1.as_ref()));

    let mut tags = tags.into_iter();
    let mut ends = Vec::new();
    let mut word = 0;
    for (position, token) in tokens.iter().enumerate() {
        if positions.get(word) != Some(&position) {
            builder.tagged(PUNCTUATION_TAG, token);
            continue;
        }
        while let Some((span, label)) = spans.next_if(|(span, _)| span.start == word) {
            builder.open(label.as_ref());
            ends.push(span.end);
        }
        builder.tagged(tags.next().expect("a tag for each word").as_ref(), token);
        word += 1;
        while ends.pop_if(|end| *end == word).is_some() {
            builder.close();
        }
    }
    builder.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_goes_as_high_as_it_must() {
        let tokens = ["(", "a", "-", "b", ")", "c", "."];
        let tree = restore(&tokens, &[1, 3, 5], [(0..2, "A"), (0..3, "S")], ["T"; 3]);
        let expected = r"(S (PUNCT \() (A (T a) (PUNCT -) (T b)) (PUNCT \)) (T c) (PUNCT .))";
        assert_eq!(tree.to_string(), expected);
    }

    #[test]
    fn sentences_too_short_to_parse_still_get_a_tree() {
        let tree = |tokens, positions| restore::<&str, _>(tokens, positions, [], ["T"]).to_string();
        assert_eq!(tree(&["Yes", "!"], &[0]), "(X (T Yes) (PUNCT !))");
        assert_eq!(tree(&["?"], &[]), "(X (PUNCT ?))");
        assert_eq!(tree(&[], &[]), "(())");
    }
}
