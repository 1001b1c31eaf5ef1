//! The figures of an unlabelled evaluation, all from 0 to 100.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::Protocol;

const LABELS_SHOWN: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub predicted: Scores,
    pub protocol: Protocol,
    /// The sentences scored.
    pub sentences: usize,
    /// Gold trees with fewer than two words.
    pub skipped: usize,
    /// Scored sentences whose prediction is `(())`. Each has an F1 of zero.
    pub no_parse: usize,
    pub baselines: Baselines,
    /// The commonest first.
    pub labels: Vec<LabelRecall>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Scores {
    /// The mean of each sentence's F1.
    pub sentence_f1: f64,
    /// The F1 of the pooled counts.
    pub corpus_f1: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Baselines {
    pub left: Scores,
    pub right: Scores,
    /// The mean over trees made by splitting each span at a uniformly random point.
    pub random: Scores,
    /// The best that binary trees can do.
    pub binarised_gold: Scores,
}

/// The share of the gold spans with one label that were predicted.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LabelRecall {
    pub label: String,
    pub spans: usize,
    pub recall: f64,
}

impl LabelRecall {
    pub(super) fn ranked(counts: BTreeMap<&str, (usize, usize)>) -> Vec<Self> {
        let rows = counts.into_iter().map(|(label, (matched, spans))| Self {
            label: label.into(),
            spans,
            recall: 100.0 * matched as f64 / spans as f64,
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_key(|row| Reverse(row.spans));
        rows
    }
}

#[derive(Default)]
pub(super) struct Tally {
    sentences: usize,
    f1_sum: f64,
    matched: f64,
    /// Gold and predicted together.
    spans: usize,
}

impl Tally {
    pub fn add(&mut self, matched: f64, gold: usize, predicted: usize) {
        self.sentences += 1;
        self.f1_sum += f1(matched, gold + predicted);
        self.matched += matched;
        self.spans += gold + predicted;
    }

    pub fn add_failure(&mut self, gold: usize) {
        self.sentences += 1;
        self.spans += gold;
    }

    pub fn scores(&self) -> Scores {
        Scores {
            sentence_f1: self.f1_sum / self.sentences as f64,
            corpus_f1: f1(self.matched, self.spans),
        }
    }
}

/// Two empty sets agree fully.
fn f1(matched: f64, spans: usize) -> f64 {
    match spans {
        0 => 100.0,
        _ => 200.0 * matched / spans as f64,
    }
}

impl fmt::Display for Scores {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (sentence, corpus) = (self.sentence_f1, self.corpus_f1);
        writeln!(out, "Sentence F1 {sentence:.1}, corpus F1 {corpus:.1}")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "Unlabelled F1 on {} sentences ({} with no parse; {} more have under two words)\n",
            self.sentences, self.no_parse, self.skipped
        )?;
        writeln!(out, "{:16}{:>12}{:>11}", "", "Sentence F1", "Corpus F1")?;
        for (name, scores) in [
            ("Predicted", self.predicted),
            ("Left branching", self.baselines.left),
            ("Right branching", self.baselines.right),
            ("Random", self.baselines.random),
            ("Binarised gold", self.baselines.binarised_gold),
        ] {
            writeln!(
                out,
                "{name:16}{:12.1}{:11.1}",
                scores.sentence_f1, scores.corpus_f1
            )?;
        }
        writeln!(out, "\n{:16}{:>12}{:>11}", "Gold label", "Recall", "Spans")?;
        for row in self.labels.iter().take(LABELS_SHOWN) {
            writeln!(out, "{:16}{:12.1}{:11}", row.label, row.recall, row.spans)?;
        }
        Ok(())
    }
}
