//! Sampling.

use grammar_core::{SampleError, Sampler};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::read;

#[test]
fn draws_follow_the_probabilities_within_the_depth_limit() {
    // Up to depth 3: a has 0.4, aa 0.096, aaa 0.04608, and aaaa 0.0055296.
    let sampler = Sampler::new(&read("S -> S S [0.6] | 'a' [0.4]"), Some(3)).unwrap();
    assert!((sampler.coverage() - 0.547_609_6).abs() < 1e-12);
    let (mut random, mut shares) = (ChaCha8Rng::seed_from_u64(1), [0.0; 4]);
    for _ in 0..20_000 {
        shares[sampler.sentence(&mut random).unwrap().len() / 2] += 1.0 / 20_000.0;
    }
    for (share, mass) in shares.into_iter().zip([0.4, 0.096, 0.046_08, 0.005_529_6]) {
        assert!(
            (share - mass / sampler.coverage()).abs() < 0.01,
            "{shares:?}"
        );
    }
}

#[test]
fn the_default_depth_reaches_the_shallowest_tree() {
    let chain: String = (0..300)
        .map(|at| format!("N{at} -> 'a' N{}\n", at + 1))
        .collect();
    let grammar = read(&(chain + "N300 ->"));
    let tree = Sampler::new(&grammar, None)
        .unwrap()
        .tree(&mut ChaCha8Rng::seed_from_u64(1));
    assert_eq!(tree.unwrap().token_count(), 300);
    assert_eq!(
        Sampler::new(&grammar, Some(9)).err(),
        Some(SampleError::TooShallow(301))
    );
    assert_eq!(
        Sampler::new(&read("S -> S 'a'"), None).err(),
        Some(SampleError::EmptyLanguage)
    );
}

#[test]
fn nothing_outside_the_language_is_drawn() {
    let draw = |text, seed| {
        let grammar = grammar_core::gbnf::read(text)
            .unwrap()
            .to_grammar()
            .unwrap();
        Sampler::new(&grammar, None)?.sentence(&mut ChaCha8Rng::seed_from_u64(seed))
    };
    assert!((0..20).all(|seed| draw(r#"root ::= "a" [] | "b""#, seed).unwrap() == "b"));
    assert_eq!(
        draw("root ::= !<[7]>", 0),
        Err(SampleError::Token("!<[7]>".into()))
    );
}
