//! What must hold of any grammar that a reader accepts.

use chart::sparse::Parser;
use grammar_core::{Grammar, Sampler, compiled, gbnf, nltk};
use rand::SeedableRng;
use rand::rngs::SmallRng;

/// Larger grammars and longer sentences are slow by right, and would pass for hangs.
const MAX_RULES: usize = 300;
const MAX_TOKENS: usize = 12;

/// Every format's writer gives text that reads back, and the grammar can be used.
pub fn exercise(grammar: Grammar) {
    if grammar.rules().len() > MAX_RULES {
        return;
    }
    let (text, bytes) = (nltk::write(&grammar), compiled::write(&grammar));
    if let Err(error) = nltk::read(&text, Default::default()) {
        panic!("{text}\n{error}");
    }
    assert_eq!(compiled::write(&compiled::read(&bytes).unwrap()), bytes);
    let text = gbnf::write(&grammar);
    if let Err(error) = gbnf::read(&text) {
        panic!("{text}\n{error}");
    }
    use_grammar(grammar);
}

/// Analysis, sampling and parsing give a result or an error.
pub fn use_grammar(grammar: Grammar) {
    grammar.warnings();
    let sampler = Sampler::new(&grammar, Some(5)).ok();
    let tree = sampler.and_then(|sampler| sampler.tree(&mut SmallRng::seed_from_u64(1)).ok());
    let (Some(tree), Ok(parser)) = (tree, Parser::new(grammar)) else {
        return;
    };
    let tokens: Vec<&str> = tree.tokens().take(MAX_TOKENS).collect();
    let _ = (parser.parse(&tokens), parser.count(&tokens));
    assert!(!parser.logprob(&tokens).is_ok_and(f64::is_nan));
}
