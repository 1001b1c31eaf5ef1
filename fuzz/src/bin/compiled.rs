//! Compiled grammars, with the checksum put right so that damage reaches the decoder.
#![no_main]

const CHECKSUM: std::ops::Range<usize> = 12..16;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    if let Some(body) = bytes.get(CHECKSUM.end..) {
        let checksum = crc32fast::hash(body).to_le_bytes();
        bytes[CHECKSUM].copy_from_slice(&checksum);
    }
    if let Ok(grammar) = grammar_core::compiled::read(&bytes) {
        // Names and weights may be any that decode, so the text need not read back.
        grammar_core::nltk::write(&grammar);
        grammar_core::gbnf::write(&grammar);
        fuzz::use_grammar(grammar);
    }
});
