//! How a model's own symbols line up with gold labels and tags, as in Kim, Dyer and Rush (2019).

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use grammar_core::Tree;
use rayon::prelude::*;

use super::Gold;
use crate::transform::{base_label, is_wrapper, keep_tokens, tagged_tokens};
use crate::{Error, Treebank};

/// A sentence's two trees, over the same words and without punctuation.
#[derive(Clone, Debug, PartialEq)]
pub struct Pair {
    /// The gold tree's place in its treebank.
    pub index: usize,
    pub gold: Tree,
    /// It may be [`Tree::no_parse`].
    pub predicted: Tree,
}

impl Gold<'_> {
    /// Each scored gold tree with its prediction. It takes what [`Self::score`] takes.
    pub fn pairs(&self, predicted: &Treebank) -> Result<Vec<Pair>, Error> {
        let indices = self.pair_with(predicted)?.into_par_iter();
        let pairs = indices.map(|(gold_index, index)| {
            let gold = &self.sentences[gold_index];
            let found = self.prediction(gold_index, predicted, index)?;
            Ok(Pair {
                index: gold_index,
                gold: only_words(&gold.tree, &gold.is_word),
                predicted: found
                    .map(|(tree, is_word)| only_words(&tree, &is_word))
                    .unwrap_or_default(),
            })
        });
        // Collected first, so that the error reported is the earliest one.
        pairs.collect::<Vec<_>>().into_iter().collect()
    }
}

fn only_words(tree: &Tree, is_word: &[bool]) -> Tree {
    keep_tokens(
        tree,
        &Vec::from_iter((0..is_word.len()).filter(|&at| is_word[at])),
    )
}

/// How often each predicted symbol meets each gold label. Both come commonest first.
#[derive(Clone, Debug, PartialEq)]
pub struct Confusion {
    pub symbols: Vec<String>,
    pub labels: Vec<String>,
    /// By symbol and label.
    pub counts: Vec<Vec<usize>>,
    /// Each symbol's uses, those that meet no label included.
    pub totals: Vec<usize>,
}

impl Confusion {
    fn new(meetings: &[(&str, Option<&str>)]) -> Self {
        let symbols = ranked(meetings.iter().map(|meeting| meeting.0));
        let labels = ranked(meetings.iter().filter_map(|meeting| meeting.1));
        let (rows, columns): (HashMap<_, usize>, HashMap<_, usize>) = (
            symbols.iter().copied().zip(0..).collect(),
            labels.iter().copied().zip(0..).collect(),
        );
        let mut counts = vec![vec![0; labels.len()]; symbols.len()];
        let mut totals = vec![0; symbols.len()];
        for (symbol, label) in meetings {
            totals[rows[symbol]] += 1;
            if let Some(label) = label {
                counts[rows[symbol]][columns[label]] += 1;
            }
        }
        Self {
            symbols: symbols.into_iter().map(String::from).collect(),
            labels: labels.into_iter().map(String::from).collect(),
            counts,
            totals,
        }
    }

    /// The accuracy, from 0 to 100, when each symbol stands for the label that it meets most.
    pub fn many_to_one(&self) -> f64 {
        let best = self.counts.iter().filter_map(|row| row.iter().max());
        100.0 * best.sum::<usize>() as f64 / self.totals.iter().sum::<usize>().max(1) as f64
    }
}

fn ranked<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    let mut ranked: Vec<_> = counts.keys().copied().collect();
    ranked.sort_by_key(|name| Reverse(counts[name]));
    ranked
}

/// Predicted symbols against gold labels, which lose their function tags.
#[derive(Clone, Debug, PartialEq)]
pub struct Alignment {
    /// Over the predicted spans that F1 counts. Of a gold unary chain, the highest label counts.
    pub phrases: Confusion,
    /// Over the words that have a tag in both trees.
    pub tags: Confusion,
}

impl Alignment {
    pub fn new(pairs: &[Pair]) -> Self {
        let (mut phrases, mut tags) = (Vec::new(), Vec::new());
        for Pair {
            gold, predicted, ..
        } in pairs
        {
            let labels: HashMap<_, _> = inner_spans(gold).rev().collect();
            let label = |span| labels.get(&span).map(|label| base_label(label));
            phrases.extend(inner_spans(predicted).map(|(span, symbol)| (symbol, label(span))));
            let words = tagged_tokens(predicted).zip(tagged_tokens(gold));
            tags.extend(
                words.filter_map(|(word, gold)| Some((word.0?, Some(base_label(gold.0?))))),
            );
        }
        Self {
            phrases: Confusion::new(&phrases),
            tags: Confusion::new(&tags),
        }
    }
}

fn inner_spans(tree: &Tree) -> impl DoubleEndedIterator<Item = (Range<usize>, &str)> {
    let nodes = tree.nodes().filter(|node| !is_wrapper(*node));
    let spans = nodes.map(|node| (node.span(), node.text()));
    spans.filter(|(span, _)| (2..tree.token_count()).contains(&span.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ReadOptions;
    use crate::eval::Protocol;

    #[test]
    fn symbols_are_counted_against_the_labels_of_their_spans() {
        let options = ReadOptions::default();
        let read = |text| Treebank::from_text("trees", text, &options).unwrap();
        let gold = read(
            "( (S (NP-SBJ (NX (D a) (N dog))) (, ,) (VP (V saw) (N cats)))) (S (N Yes) (. !))
             (S (NP (D a) (N cat)) (V slept)) (S (N dogs) (V bark))",
        );
        let predicted =
            read("(R (A (x a) (y dog)) (A (y saw) (y cats))) (R (x a) (A (y cat) (z slept))) (())");
        let gold = Gold::new(&gold, &options.punctuation, Protocol::Standard).unwrap();
        let pairs = gold.pairs(&predicted).unwrap();
        assert_eq!(pairs[0].gold.token_count(), 4);
        assert!(pairs[2].predicted.is_no_parse() && pairs[2].index == 3);

        let Alignment { phrases, tags } = Alignment::new(&pairs);
        assert_eq!(phrases.labels, ["NP", "VP"]);
        assert_eq!(
            (phrases.counts, phrases.totals),
            (vec![vec![1, 1]], vec![3])
        );
        assert_eq!(
            (tags.symbols.concat(), tags.labels.concat()),
            ("yxz".into(), "NDV".into())
        );
        assert_eq!(tags.many_to_one(), 100.0 * 6.0 / 7.0);
    }
}
