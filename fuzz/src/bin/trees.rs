//! Any tree that is read prints as one that reads the same.
#![no_main]

use grammar_core::Tree;
use grammar_core::tree::TreeReader;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = grammar_core::text::decode(bytes, None) else {
        return;
    };
    for (_, tree) in TreeReader::new(&text).flatten() {
        let printed = tree.to_string();
        let again: Tree = printed.parse().expect(&printed);
        assert!(again.tokens().eq(tree.tokens()), "{printed}");
        assert_eq!(again.to_string(), printed);
    }
});
