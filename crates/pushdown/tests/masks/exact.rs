//! Masks against the oracle, bit for bit. `PCFG_TEST_EFFORT=20` tries twenty times as many.

use std::sync::Arc;

use pushdown::{CompileError, Constraint, Limits, Vocabulary};
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

use crate::oracle::Oracle;
use crate::{GPT2, JSON, O200K, allowed, read, shared, tokenise, vocabulary};

fn effort() -> u64 {
    std::env::var("PCFG_TEST_EFFORT").map_or(1, |effort| effort.parse().unwrap())
}

fn sorted_ids(vocabulary: &Vocabulary) -> Vec<u32> {
    let mut ids: Vec<_> = (0..vocabulary.size() as u32).collect();
    ids.sort_by_key(|&id| vocabulary.token(id).unwrap().spelling());
    ids
}

/// Takes `given` and then random allowed tokens, `steps` in all, and asks the oracle at `checks`
/// of the steps. Tells whether the language has any string.
fn compare(
    source: &str,
    vocabulary: &Arc<Vocabulary>,
    given: &[u32],
    steps: usize,
    checks: usize,
    random: &mut impl Rng,
) -> bool {
    let syntax = read(source);
    let plain = syntax.to_grammar().unwrap();
    let mut oracle = Oracle::new(&plain);
    let compiled = Constraint::new(&syntax, vocabulary.clone(), Limits::default());
    if oracle.is_empty() {
        assert_eq!(
            compiled.unwrap_err(),
            CompileError::EmptyLanguage,
            "{source}"
        );
        return false;
    }
    let mut matcher = compiled.unwrap().matcher();
    let (sorted, checked) = (
        sorted_ids(vocabulary),
        (0..steps).choose_multiple(random, checks),
    );
    let mut taken: Vec<u32> = Vec::new();
    for step in 0..steps {
        let spell = |&id: &u32| vocabulary.token(id).unwrap().spelling();
        let text: Vec<u8> = taken.iter().flat_map(spell).copied().collect();
        let mut mask = allowed(&mut matcher);
        let context = || format!("after {:?} in\n{source}", String::from_utf8_lossy(&text));
        if checked.contains(&step) {
            let expected = oracle.allowed(vocabulary, &sorted, &text);
            let only = |one: &[u32], other: &[u32]| -> Vec<_> {
                let ids = one.iter().filter(|id| other.binary_search(id).is_err());
                ids.take(5)
                    .map(|id| String::from_utf8_lossy(spell(id)))
                    .collect()
            };
            assert!(
                mask == expected,
                "extra {:?}, missing {:?} {}",
                only(&mask, &expected),
                only(&expected, &mask),
                context()
            );
        }
        // Each vocabulary here can spell any text, so an empty mask would be a dead end.
        assert!(!mask.is_empty(), "dead end {}", context());
        let probe = random.random_range(0..vocabulary.size() as u32);
        assert_eq!(
            matcher.fork().advance(probe).is_ok(),
            mask.contains(&probe),
            "{probe} {}",
            context()
        );
        mask.retain(|id| !vocabulary.ends().contains(id));
        if let Some(&id) = given.get(step).or_else(|| mask.choose(random)) {
            assert!(mask.contains(&id), "{id} {}", context());
            matcher.advance(id).unwrap();
            taken.push(id);
        } else {
            matcher.rollback(taken.drain(..).len()).unwrap();
        }
    }
    true
}

fn random_expression(random: &mut impl Rng, rules: usize, depth: u32) -> String {
    const LEAVES: [&str; 16] = [
        r#""a""#,
        r#""b""#,
        r#""c""#,
        r#""ab""#,
        r#""é""#,
        r#""""#,
        r#""c€""#,
        "[ab]",
        "[ab]",
        "[a-c]",
        "[^a]",
        "[^cé]",
        "[aé€]",
        ".",
        r"[b\u0080-\u07FF]",
        "[]",
    ];
    const REPEATS: [&str; 12] = [
        "*", "*", "+", "+", "?", "{2}", "{2,}", "{0,3}", "{1,4}", "{3,14}", "{12,}", "{0}",
    ];
    let kind = random.random_range(0..if depth == 0 { 4 } else { 11 });
    let (leaf, repeat) = (
        LEAVES.choose(random).unwrap(),
        REPEATS.choose(random).unwrap(),
    );
    let rule = random.random_range(0..rules);
    let mut part = || random_expression(random, rules, depth - 1);
    match kind {
        0 | 1 => (*leaf).into(),
        2 => format!("r{rule}"),
        3 => format!("{leaf}{repeat}"),
        4..=6 => format!("{} {}", part(), part()),
        7..=9 => format!("({} | {})", part(), part()),
        _ => format!("({}){repeat}", part()),
    }
}

#[test]
fn random_grammars_on_random_vocabularies() {
    let mut inhabited = 0;
    for seed in 0..100 * effort() {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        // Every byte, then pieces of text cut anywhere, repeats and all.
        let mut texts: Vec<Vec<u8>> = (0..=255).map(|byte| vec![byte]).collect();
        for _ in 0..if seed % 2 == 0 { 700 } else { 60 } {
            let letters = ["a", "a", "a", "b", "b", "b", "c", "é", "€", "😀"];
            let length = random.random_range(1..7);
            let text: String = (0..length)
                .map(|_| *letters.choose(random).unwrap())
                .collect();
            let mut cut = || usize::from(text.len() > 2 && random.random_bool(0.15));
            texts.push(text.as_bytes()[cut()..text.len() - cut()].into());
        }
        texts.shuffle(random);
        let vocabulary = vocabulary(texts);
        for _ in 0..25 {
            let rules = random.random_range(1..5);
            let define = |rule| format!("\nr{rule} ::= {}", random_expression(random, rules, 3));
            let source = String::from("root ::= r0") + &(0..rules).map(define).collect::<String>();
            inhabited += usize::from(compare(&source, &vocabulary, &[], 8, 8, random));
        }
    }
    assert!(inhabited > 1250, "{inhabited}");
}

#[test]
fn loops_and_bounds_on_real_vocabularies() {
    let cases = [
        (JSON, "{\"a b\": [\"東京\\n\", -12],\n \"é\": {}}"),
        (
            r#"root ::= "\"" [^"]{10,40} "\"," root?"#,
            "\"one two three four five six seven eight\",",
        ),
        ("root ::= (\" \"? word){2,5} [.]\nword ::= [a-z]{1,6}", ""),
        (
            "root ::= name (\"as\" [ (])*\nname ::= name [a-z0-9] | [a-z]",
            "",
        ),
        (r#"root ::= ([^\n\u2028é]{0,5} [ a-f])+"#, ""),
        (r#"root ::= [^\n]{3,16} "." [a-z]*"#, "e.g. a.b.c. end.x"),
        (
            r#"root ::= "/*" ([^*] | "*" [^/])* "*/" [а-я一-龥 ]+"#,
            "/* a **/ б */ да 東",
        ),
    ];
    for (seed, (source, text)) in (0..).zip(cases) {
        for (vocabulary, checks) in [(&*GPT2, 4), (&*O200K, 1)] {
            let random = &mut ChaCha8Rng::seed_from_u64(seed);
            let given = tokenise(vocabulary, text);
            assert!(compare(
                source,
                vocabulary,
                &given,
                given.len() + 6,
                checks * effort() as usize,
                random
            ));
        }
    }
}

#[test]
fn public_grammars_on_real_vocabularies() {
    let Some(folder) = shared("gbnf") else { return };
    let mut loaded = 0;
    for path in folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let source = std::fs::read_to_string(&path).unwrap();
        if grammar_core::gbnf::read(&source).is_ok() {
            let random = &mut ChaCha8Rng::seed_from_u64(1);
            assert!(compare(
                &source,
                &GPT2,
                &[],
                25,
                2 * effort() as usize,
                random
            ));
            assert!(compare(
                &source,
                &O200K,
                &[],
                25,
                effort() as usize / 2,
                random
            ));
            loaded += 1;
        }
    }
    assert_eq!(loaded, 16);
}

#[test]
fn the_timing_documents_are_allowed() {
    let Some(folder) = shared("masks") else {
        return;
    };
    let read = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap();
    for (text, grammar) in [
        ("expr.txt", "expr.gbnf"),
        ("json.txt", "../gbnf/llamacpp_json.gbnf"),
        ("c.txt", "../gbnf/llamacpp_c.gbnf"),
        ("arith.txt", "../gbnf/llamacpp_arithmetic.gbnf"),
    ] {
        let (source, text) = (read(grammar), read(text));
        assert!(crate::accepts(&source, &text));
        let (given, random) = (tokenise(&GPT2, &text), &mut ChaCha8Rng::seed_from_u64(2));
        assert!(compare(
            &source,
            &GPT2,
            &given,
            given.len(),
            8 * effort() as usize,
            random
        ));
    }
}
