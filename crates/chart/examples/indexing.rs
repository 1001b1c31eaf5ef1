//! Times textbook CYK, with and without an index of the rules, beside the sparse chart.
//!
//! `cargo run --release -p chart --example indexing -- GRAMMAR SENTENCES`
//!
//! The textbook parser is only a yardstick: it finds scores, not trees, and takes no empty rules.

use std::collections::HashMap;
use std::error::Error;
use std::time::Instant;
use std::{env, fs};

use chart::sparse::Parser;
use grammar_core::binarised::{Binarisation, Body, Reduced};
use grammar_core::{Grammar, Groups, Terminal, nltk};

const IMPOSSIBLE: f32 = f32::NEG_INFINITY;

struct Textbook<'a> {
    start: usize,
    /// Each rule's parent, children and log weight. Binary ones are grouped by their left child.
    binary: Groups<(usize, usize, usize, f32)>,
    unary: Vec<(usize, usize, f32)>,
    lexical: HashMap<&'a str, Vec<(usize, f32)>>,
}

impl<'a> Textbook<'a> {
    fn new(grammar: &'a Grammar) -> Self {
        let reduced = Reduced::new(grammar, Binarisation::Greedy);
        let (mut binary, mut unary, mut lexical) =
            (Vec::new(), Vec::new(), HashMap::<_, Vec<_>>::new());
        for rule in &reduced.rules {
            let (parent, weight) = (rule.parent as usize, rule.weight(grammar).ln() as f32);
            match rule.body {
                Body::Binary(left, right) => {
                    binary.push((left, (parent, left as usize, right as usize, weight)))
                }
                Body::Unary(child) => unary.push((parent, child as usize, weight)),
                Body::Lexical(id) => {
                    if let Terminal::Word(word) = grammar.terminal(id) {
                        lexical.entry(&**word).or_default().push((parent, weight));
                    }
                }
                Body::Empty => {}
            }
        }
        Self {
            start: grammar.starts()[0].0.index(),
            binary: Groups::new(reduced.symbols(), binary),
            unary,
            lexical,
        }
    }

    fn best_score(&self, tokens: &[&str], is_indexed: bool) -> f64 {
        let n = tokens.len();
        // Each cell's scores, and its live symbols.
        let mut chart = vec![vec![(Vec::<f32>::new(), Vec::new()); n + 1]; n];
        for (start, end) in (1..=n).flat_map(|width| (width..=n).map(move |end| (end - width, end)))
        {
            let mut cell = vec![IMPOSSIBLE; self.binary.keys()];
            let offer = |cell: &mut [f32], symbol: usize, score: f32| {
                (score > cell[symbol])
                    .then(|| cell[symbol] = score)
                    .is_some()
            };
            for &(tag, weight) in self
                .lexical
                .get(tokens[start])
                .filter(|_| end == start + 1)
                .into_iter()
                .flatten()
            {
                offer(&mut cell, tag, weight);
            }
            for (split, later) in chart.iter().enumerate().take(end).skip(start + 1) {
                let ((lefts, live), (rights, _)) = (&chart[start][split], &later[end]);
                let mut attempt = |rules: &[(usize, usize, usize, f32)]| {
                    for &(parent, left, right, weight) in rules {
                        offer(&mut cell, parent, lefts[left] + rights[right] + weight);
                    }
                };
                if is_indexed {
                    live.iter().for_each(|&left| attempt(&self.binary[left]));
                } else {
                    attempt(self.binary.values());
                }
            }
            let mut changed = true;
            while std::mem::take(&mut changed) {
                for &(parent, child, weight) in &self.unary {
                    let score = cell[child] + weight;
                    changed |= offer(&mut cell, parent, score);
                }
            }
            let live = (0..cell.len() as u32)
                .filter(|&symbol| cell[symbol as usize] > IMPOSSIBLE)
                .collect();
            chart[start][end] = (cell, live);
        }
        chart[0][n].0[self.start].into()
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let texts: Vec<String> = env::args()
        .skip(1)
        .map(fs::read_to_string)
        .collect::<Result<_, _>>()?;
    let [grammar, sentences] = &texts[..] else {
        return Err("expected a grammar in NLTK's syntax and a file of sentences".into());
    };
    let parser = Parser::with_binarisation(
        nltk::read(grammar, Default::default())?,
        Binarisation::Greedy,
    )?;
    let textbook = Textbook::new(parser.grammar());
    let mut sentences: Vec<_> = sentences.lines().map(|line| parser.tokens(line)).collect();
    sentences.retain(|tokens| !tokens.is_empty() && parser.parse(tokens).is_ok());
    let time = |name: &str, score: &dyn Fn(&[&str]) -> f64| {
        let start = Instant::now();
        let total: f64 = sentences.iter().map(|tokens| score(tokens)).sum();
        println!(
            "| {name} | {:.0} | {total:.1} |",
            sentences.len() as f64 / start.elapsed().as_secs_f64()
        );
    };
    println!("| Method | Sentences/s | Sum of scores |\n|---|---|---|");
    time("Every rule at every split", &|tokens| {
        textbook.best_score(tokens, false)
    });
    time("Rules indexed by a live left child", &|tokens| {
        textbook.best_score(tokens, true)
    });
    time("The sparse chart", &|tokens| {
        parser.parse(tokens).map_or(f64::NAN, |parse| parse.logprob)
    });
    Ok(())
}
