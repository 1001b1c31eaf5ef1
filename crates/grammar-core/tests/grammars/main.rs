//! Grammars through the crate's public interface.

mod analysis;
mod compiled;
mod gbnf;
mod nltk;
mod sample;

use grammar_core::Grammar;

fn read(text: &str) -> Grammar {
    grammar_core::nltk::read(text, Default::default()).unwrap_or_else(|error| panic!("{error}"))
}

/// The rules as sorted lines, which do not depend on how symbols are numbered.
fn lines(grammar: &Grammar) -> Vec<String> {
    let mut lines: Vec<_> = grammar
        .rules()
        .map(|rule| grammar.show_rule(rule).to_string())
        .collect();
    lines.sort();
    lines
}
