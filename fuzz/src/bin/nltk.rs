//! NLTK's syntax, with weights read as probabilities and as counts.
#![no_main]

use grammar_core::nltk::{self, ReadOptions};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let read = |normalise| nltk::read(text, ReadOptions { normalise });
    match read(false).or_else(|_| read(true)) {
        Ok(grammar) => fuzz::exercise(grammar),
        Err(error) => drop(error.to_string()),
    }
});
