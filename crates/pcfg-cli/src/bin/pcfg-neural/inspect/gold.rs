//! How the induced symbols and trees line up with gold ones.

use std::cmp::Reverse;

use pcfg_cli::commands::draw;
use pcfg_cli::commands::inspect::Args;
use report::{Document, HeatMap, Picture, Table};
use treebank::eval::{Alignment, Confusion, Pair, Report};

use super::{examples, percent};

/// The gold labels and tags with a column of their own in a heat map.
const LABELS_SHOWN: usize = 10;
const TAGS_SHOWN: usize = 22;

pub fn add(document: &mut Document, report: &Report, pairs: &[Pair], args: &Args) {
    let Alignment { phrases, tags } = Alignment::new(pairs);
    let (most, top) = (usize::from(args.symbols), usize::from(args.top));
    document
        .section("Nonterminals and gold labels")
        .paragraph(format!(
            "Sentence F1 is {:.1} and corpus F1 {:.1}; right branching gives {:.1} and {:.1}. Precision is the share \
             of a symbol's spans that are gold constituents. As in F1, whole sentences are left out.",
            report.predicted.sentence_f1,
            report.predicted.corpus_f1,
            report.baselines.right.sentence_f1,
            report.baselines.right.corpus_f1
        ))
        .figure(heat_map(&phrases, most, LABELS_SHOWN), "The gold labels of each nonterminal's spans, in percent.")
        .table(table(&phrases, ["Spans", "Precision", "Gold labels"], most, top, |row| row.iter().sum()));
    document
        .section("Preterminals and gold tags")
        .paragraph(format!(
            "Many-to-one tagging accuracy is {:.1}%: each preterminal stands for the tag that it meets most in \
             these {} words.",
            tags.many_to_one(),
            tags.totals.iter().sum::<usize>()
        ))
        .figure(heat_map(&tags, most, TAGS_SHOWN), "The gold tags of each preterminal's words, in percent.")
        .table(table(&tags, ["Words", "Accuracy", "Gold tags"], most, top, |row| row.iter().copied().max().unwrap_or(0)));
    if args.html.is_some() {
        document
            .section("Predicted and gold trees")
            .paragraph("A phrase that the other tree lacks is orange, with dashed edges.");
        for pair in examples(pairs, |pair| pair.gold.token_count()) {
            let pictures = draw::both(pair)
                .into_iter()
                .flatten()
                .map(|(title, tree)| tree.picture().titled(title));
            document.figures(pictures, &format!("Tree {}", pair.index + 1));
        }
    }
}

/// `right` says how many of a symbol's uses, counted by label, are right.
fn table(
    confusion: &Confusion,
    headings: [&str; 3],
    most: usize,
    top: usize,
    right: fn(&[usize]) -> usize,
) -> Table {
    let mut table = Table::new(["Symbol"].into_iter().chain(headings));
    let rows = confusion
        .symbols
        .iter()
        .zip(&confusion.counts)
        .zip(&confusion.totals);
    for ((symbol, counts), &total) in rows.take(most) {
        let share = |count: usize| count as f64 / total as f64;
        let mut met = Vec::from_iter(
            confusion
                .labels
                .iter()
                .zip(counts)
                .filter(|met| share(*met.1) >= 0.01),
        );
        met.sort_by_key(|met| Reverse(met.1));
        let met = met
            .iter()
            .take(top)
            .map(|&(label, &count)| format!("{label} {:.0}%", 100.0 * share(count)));
        table.row([
            symbol.clone(),
            total.to_string(),
            percent(share(right(counts))),
            Vec::from_iter(met).join(", "),
        ]);
    }
    table
}

/// Symbols are grouped by the label that they meet most, so that the matches form a diagonal.
fn heat_map(confusion: &Confusion, most: usize, shown: usize) -> Picture {
    let shown = shown.min(confusion.labels.len());
    let has_other = shown < confusion.labels.len();
    let has_none = confusion.counts.iter().flatten().sum::<usize>() < confusion.totals.iter().sum();
    let extras = [has_other.then_some("other"), has_none.then_some("no label")];
    let rows = confusion
        .symbols
        .iter()
        .zip(&confusion.counts)
        .zip(&confusion.totals);
    let rows = rows.take(most).map(|((symbol, counts), &total)| {
        let other = has_other.then(|| counts[shown..].iter().sum());
        let none = has_none.then(|| total - counts.iter().sum::<usize>());
        let counts = Vec::from_iter(counts[..shown].iter().copied().chain(other).chain(none));
        let best = (0..shown + usize::from(has_other)).min_by_key(|&at| Reverse(counts[at]));
        // A symbol that seldom meets any label goes last.
        let best = best
            .filter(|&at| 5 * counts[at] >= total)
            .unwrap_or(usize::MAX);
        let shares = Vec::from_iter(counts.iter().map(|&count| count as f64 / total as f64));
        (best, (symbol.clone(), shares))
    });
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|row| row.0);
    let columns = confusion.labels[..shown]
        .iter()
        .cloned()
        .chain(extras.into_iter().flatten().map(String::from));
    HeatMap {
        columns: columns.collect(),
        rows: rows.into_iter().map(|row| row.1).collect(),
    }
    .picture()
}
