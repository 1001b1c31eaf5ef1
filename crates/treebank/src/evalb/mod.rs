//! Labelled bracket scoring with the figures of EVALB (Sekine and Collins, 1997).

mod parameters;
mod report;

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};
use grammar_core::Tree;
use grammar_core::tree::Node;
use rayon::prelude::*;

use crate::transform::{base_label, clean, is_wrapper, tagged_tokens};
use crate::{Error, Treebank};
pub use parameters::{ParameterError, Parameters};
use parameters::{equal, equals};
pub use report::{Counts, Outcome, Report, Row, Summary};

pub fn score(gold: &Treebank, test: &Treebank, parameters: &Parameters) -> Result<Report, Error> {
    if gold.trees().len() != test.trees().len() {
        return Err(Error::TreeCount {
            file: test.name.clone(),
            predicted: test.trees().len(),
            gold: gold.trees().len(),
        });
    }
    let pairs = gold.trees().par_iter().zip(test.trees());
    let rows = pairs.map(|(gold, test)| compare(gold, test, parameters));
    Ok(Report::new(rows.collect(), parameters.cutoff_length))
}

fn compare(gold: &Tree, test: &Tree, parameters: &Parameters) -> Row {
    // These nodes, and the empty elements that no tag marks in their trees, are beyond any parameter file.
    let is_note = |node: Node| !node.is_leaf() && matches!(node.text(), "ID" | "CODE" | "METADATA");
    let cleaned = [gold, test].map(|tree| tree.nodes().any(is_note).then(|| clean(tree)));
    let gold = Bracketing::new(cleaned[0].as_ref().unwrap_or(gold), parameters);
    let test = Bracketing::new(cleaned[1].as_ref().unwrap_or(test), parameters);

    let mut words = gold.words.iter().zip(&test.words);
    let outcome = if test.words.is_empty() {
        Outcome::Skip
    } else if gold.words.len() != test.words.len() {
        Outcome::Error(format!(
            "{} words in the gold tree and {} in the test tree, once punctuation is deleted",
            gold.words.len(),
            test.words.len()
        ))
    } else if let Some((a, b)) = words.find(|(a, b)| !equal(&parameters.equal_words, a.1, b.1)) {
        Outcome::Error(format!(
            "`{}` in the gold tree is `{}` in the test tree",
            a.1, b.1
        ))
    } else {
        let tags = gold.words.iter().zip(&test.words);
        Outcome::Scored(Counts {
            matched: matches(&gold.brackets, &test.brackets, parameters),
            gold: gold.brackets.len(),
            test: test.brackets.len(),
            crossing: crossings(&gold, &test),
            words: gold.words.len(),
            right_tags: tags
                .filter(|(a, b)| equal(&parameters.equal_labels, a.0, b.0))
                .count(),
        })
    };
    Row {
        length: gold.length,
        outcome,
    }
}

type Bracket<'a> = (Range<usize>, &'a str);

struct Bracketing<'a> {
    length: usize,
    /// The tag and token of each word that is not deleted.
    words: Vec<(&'a str, &'a str)>,
    /// Parents before children, left to right.
    brackets: Vec<Bracket<'a>>,
}

impl<'a> Bracketing<'a> {
    fn new(tree: &'a Tree, parameters: &Parameters) -> Self {
        let listed = |list: &[String], label: &str| list.iter().any(|entry| entry == label);
        let mut length = 0;
        let mut words = Vec::new();
        let mut words_before = vec![0];
        for (tag, token) in tagged_tokens(tree) {
            let tag = tag.unwrap_or_default();
            length += usize::from(!listed(&parameters.deleted_for_length, tag));
            if !listed(&parameters.deleted_labels, tag) {
                words.push((tag, token));
            }
            words_before.push(words.len());
        }
        let phrases = tree
            .nodes()
            .filter(|node| !node.is_leaf() && node.word().is_none());
        let brackets = phrases.filter_map(|node| {
            let span = words_before[node.span().start]..words_before[node.span().end];
            // Every kind of wrapper counts as TOP, so that treebank files need no editing.
            let label = if is_wrapper(node) {
                "TOP"
            } else {
                base_label(node.text())
            };
            let deleted = |entry: &String| equal(&parameters.equal_labels, entry, label);
            let counts = !node.text().is_empty() && !parameters.deleted_labels.iter().any(deleted);
            (counts && !span.is_empty()).then_some((span, label))
        });
        Self {
            brackets: brackets.collect(),
            length,
            words,
        }
    }
}

/// The size of the intersection of two multisets.
fn matches(gold: &[Bracket], test: &[Bracket], parameters: &Parameters) -> usize {
    fn key<'a>(span: &Range<usize>, label: &'a str, labelled: bool) -> Bracket<'a> {
        (span.clone(), if labelled { label } else { "" })
    }
    let mut free: HashMap<Bracket, usize> = HashMap::with_capacity(test.len());
    for (span, label) in test {
        *free
            .entry(key(span, label, parameters.labelled))
            .or_default() += 1;
    }
    let matched = gold.iter().filter(|(span, label)| {
        equals(&parameters.equal_labels, label).any(|label| {
            let left = free.get_mut(&key(span, label, parameters.labelled));
            left.filter(|left| **left > 0)
                .map(|left| *left -= 1)
                .is_some()
        })
    });
    matched.count()
}

/// The test brackets that overlap a gold bracket with neither inside the other.
fn crossings(gold: &Bracketing, test: &Bracketing) -> usize {
    // For each gap between words, the smallest gold bracket that has words on both its sides.
    let mut around = vec![0..usize::MAX; gold.words.len() + 1];
    let mut open: Vec<&Range<usize>> = Vec::new();
    let mut brackets = gold.brackets.iter().map(|(span, _)| span).peekable();
    for (gap, smallest) in around.iter_mut().enumerate() {
        while open.pop_if(|span| span.end == gap).is_some() {}
        if let Some(&span) = open.last() {
            *smallest = span.clone();
        }
        open.extend(std::iter::from_fn(|| {
            brackets.next_if(|span| span.start == gap)
        }));
    }
    let crosses = |(span, _): &&Bracket| {
        around[span.start].end < span.end || around[span.end].start > span.start
    };
    test.brackets.iter().filter(crosses).count()
}
