//! Measures what each binarisation of a grammar costs the sparse chart, on one thread.
//!
//! `cargo run --release -p chart --example binarisations -- GRAMMAR SENTENCES`

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;
use std::{env, fs};

use chart::sparse::{Cost, Parser};
use grammar_core::binarised::{Binarisation, Binarised};
use grammar_core::nltk;

/// Each timing is the fastest of this many passes.
const PASSES: usize = 5;

fn main() -> Result<(), Box<dyn Error>> {
    let texts: Vec<String> = env::args()
        .skip(1)
        .map(fs::read_to_string)
        .collect::<Result<_, _>>()?;
    let [grammar, sentences] = &texts[..] else {
        return Err("expected a grammar in NLTK's syntax and a file of sentences".into());
    };
    let grammar = nltk::read(grammar, Default::default())?;
    println!(
        "| Binarisation | Binary rules | Tried a cell | Fire a cell | Applications a cell | Vector operations a cell | Viterbi/s | Inside/s |"
    );
    println!("{}|", "|---".repeat(8));
    for how in [
        Binarisation::Left,
        Binarisation::Right,
        Binarisation::Greedy,
        Binarisation::TwoSided,
    ] {
        let rules = Binarised::new(&grammar, how).binary_rules() as u64;
        let parser = Parser::with_binarisation(grammar.clone(), how)?;
        let sentences: Vec<_> = sentences.lines().map(|line| parser.tokens(line)).collect();
        let costs = sentences
            .iter()
            .filter_map(|tokens| parser.cost(tokens).ok());
        let cost = costs.fold(Cost::default(), |total, cost| total + cost);
        let [tried, fired, applications, operations] = [
            rules * cost.splits,
            cost.rules_fired,
            cost.applications,
            cost.vector_operations,
        ]
        .map(|total| total / cost.cells.max(1));
        let speed = |answer: &dyn Fn(&[&str]) -> bool| {
            let passes = (0..PASSES).map(|_| {
                let start = Instant::now();
                sentences
                    .iter()
                    .for_each(|tokens| _ = black_box(answer(tokens)));
                sentences.len() as f64 / start.elapsed().as_secs_f64()
            });
            passes.fold(0.0, f64::max)
        };
        let viterbi = speed(&|tokens| parser.parse(tokens).is_ok());
        let inside = speed(&|tokens| parser.logprob(tokens).is_ok());
        println!(
            "| {how:?} | {rules} | {tried} | {fired} | {applications} | {operations} | {viterbi:.0} | {inside:.0} |"
        );
    }
    Ok(())
}
