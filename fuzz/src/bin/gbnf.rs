//! GBNF, as an automaton and as plain rules.
#![no_main]

use pushdown::{Automaton, Recogniser};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let syntax = match grammar_core::gbnf::read(text) {
        Ok(syntax) => syntax,
        Err(error) => return drop(error.to_string()),
    };
    if let Ok(automaton) = Automaton::new(&syntax, None) {
        let mut recogniser = Recogniser::new(automaton.into());
        recogniser.take(b"ab1");
        recogniser.next_characters();
        recogniser.is_complete();
    }
    if let Ok(grammar) = syntax.to_grammar() {
        fuzz::exercise(grammar);
    }
});
