//! The sparse chart and the normal form, against slow and independent oracles.

mod oracle;
mod properties;
mod traps;

use chart::sparse::Parser;
use grammar_core::{Grammar, nltk};

fn read(text: &str) -> Grammar {
    nltk::read(text, Default::default()).unwrap_or_else(|error| panic!("{error}"))
}

fn parser(text: &str) -> Parser {
    Parser::new(read(text)).unwrap()
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!(
        found == expected || (found - expected).abs() <= tolerance,
        "{found} is not {expected}"
    );
}
