//! Gives each document a rule table of its own, and parses all their sentences in one batch.
//!
//! `cargo run -p chart --example per_document`

use chart::dense::{DenseChart, RuleTable, Shape, Tables};

const SHAPE: Shape = Shape {
    nonterminals: 1,
    preterminals: 1,
};
const PHRASE: usize = 0;
const WORD: usize = 1;

/// A grammar whose phrases grow to the right with this share of their probability.
fn table(rightward: f32) -> RuleTable {
    RuleTable::from_fn(SHAPE, |_parent, left, right| match (left, right) {
        (WORD, PHRASE) => 0.5 * rightward,
        (PHRASE, WORD) => 0.5 * (1.0 - rightward),
        (PHRASE, PHRASE) => 0.05,
        _ => 0.45,
    })
}

fn main() {
    // Each document: its name, its table and the lengths of its sentences.
    let documents = [
        ("rightward", table(0.9), [3, 5]),
        ("leftward", table(0.1), [4, 5]),
    ];
    let words = [0.01f32.ln(); 5];

    let (mut names, mut sentences) = (Vec::new(), Vec::new());
    for (name, rules, lengths) in &documents {
        for &length in lengths {
            names.push(name);
            sentences.push(Tables {
                root: &[1.0],
                rules,
                words: &words[..length],
            });
        }
    }
    let parses = DenseChart::map(&sentences, |chart, tables| chart.viterbi(tables));
    for (name, parse) in names.into_iter().zip(parses) {
        let parse = parse.expect("every sentence here has a tree");
        let spans: Vec<_> = parse.phrases.iter().map(|(span, _)| span).collect();
        println!("{name:>9}  {:7.2}  {spans:?}", parse.log_probability);
    }
}
