//! How work grows, by the engine's counters and not by a clock.

use pushdown::{Automaton, CompileError, Constraint, Limits};

use crate::{GPT2, JSON, accepts, allowed, compile, read, tokenise, vocabulary};

/// The matcher's work and the cache's, for masking each token of a text.
fn work(grammar: &str, text: &str) -> (u64, u64) {
    let constraint = compile(grammar, &GPT2);
    let (mut matcher, mut mask) = (constraint.matcher(), vec![0; GPT2.mask_words()]);
    for id in tokenise(&GPT2, text) {
        matcher.fill_mask(&mut mask).unwrap();
        matcher.advance(id).unwrap();
    }
    (matcher.work(), constraint.cache_statistics().work)
}

#[test]
fn work_a_token_does_not_grow_with_length_or_depth() {
    for (grammar, open, close) in [
        (JSON, "{\"a\": [1, ", "]}"),
        ("root ::= [a-z]+ (\",\" root)?", "ab,", "c"),
        ("root ::= root \",\" [a-z]+ | [a-z]+", "ab,", "c"),
        (
            "root ::= root [-+] root | \"(\" root \")\" | [a-z]+",
            "(ab+c)-",
            "d",
        ),
        (
            "root ::= sum | [a-z]+\nsum ::= root \" \"? \"+\" \" \"? root",
            "ab + ",
            "c",
        ),
        (
            "root ::= word*\nword ::= letters+\nletters ::= [a-z]+",
            "word",
            "s",
        ),
        (
            "root ::= list*\nlist ::= item*\nitem ::= \"- \" [a-z ]*",
            "- ab ",
            "c",
        ),
        ("root ::= ([a-z]+ \" \"?){1,1000000}", "word ", "s"),
    ] {
        let middle = if grammar == JSON { "0" } else { "" };
        let [short, long] =
            [200, 2000].map(|n| work(grammar, &(open.repeat(n) + middle + &close.repeat(n))));
        assert!(
            long.0 <= 11 * short.0 && long.1 <= 2 * short.1,
            "{short:?} {long:?} {grammar}"
        );
    }
}

#[test]
fn nesting_100_000_deep() {
    let mut matcher = compile(JSON, &vocabulary(["[", "]", "]]"])).matcher();
    for (token, depths) in [(0, 0..100_000), (1, 0..99_999)] {
        for depth in depths {
            assert!(allowed(&mut matcher).contains(&token), "{depth}");
            matcher.advance(token).unwrap();
        }
    }
    assert_eq!(allowed(&mut matcher.fork()), [1]);
    matcher.advance(1).unwrap();
    assert!(matcher.is_complete());
}

#[test]
fn ambiguity_is_cubic_at_worst() {
    for (grammar, piece) in [
        ("root ::= root root | \"a\" | \"\"", "a"),
        ("root ::= root root \"b\"? | \"a\" root \"a\" | \"a\"", "a"),
        ("root ::= \"[\" root* \"]\"? root?", "["),
    ] {
        let [short, long] = [40, 80].map(|n| work(grammar, &piece.repeat(n)).0);
        assert!(long <= 9 * short, "{short} {long} {grammar}");
    }
}

#[test]
fn bounds_cost_little_more_than_a_star() {
    let text = format!("\"{}\"", "some more words here ".repeat(9));
    let [star, bounded] =
        ["*", "{10,200}"].map(|repeat| work(&format!(r#"root ::= "\"" [^"]{repeat} "\"""#), &text));
    assert!(bounded.1 <= 30 * star.1, "{star:?} {bounded:?}");
}

#[test]
fn a_full_cache_changes_no_mask() {
    let limits = Limits {
        cache_bytes: 60_000,
    };
    let small = Constraint::new(&read(JSON), GPT2.clone(), limits).unwrap();
    let large = compile(JSON, &GPT2);
    let (mut one, mut other) = (small.matcher(), large.matcher());
    for id in tokenise(&GPT2, r#"{"a": [1, "b\u00e9"], "c": {"d": null}}"#) {
        assert_eq!(allowed(&mut one), allowed(&mut other));
        assert!(small.cache_statistics().bytes <= limits.cache_bytes);
        one.advance(id).and(other.advance(id)).unwrap();
    }
    assert!(large.cache_statistics().bytes > limits.cache_bytes);
}

#[test]
fn hard_grammars_compile_or_are_refused() {
    let far_letter = format!("root ::= [ab]* \"a\" {}", "[ab] ".repeat(60));
    assert!(
        Automaton::new(&read(&far_letter), None)
            .unwrap()
            .state_count()
            < 2000
    );
    assert!(
        accepts(&far_letter, &("ab".repeat(50) + "a")) && !accepts(&far_letter, &"ab".repeat(50))
    );
    let groups = format!(
        "root ::= {}\"a\"{}",
        "(\"b\" ".repeat(100_000),
        ")?".repeat(100_000)
    );
    assert!(accepts(&groups, "bbb"));
    let chain: String = (0..20_000)
        .map(|n| format!("r{n} ::= r{} \"x\"?\n", n + 1))
        .collect();
    assert!(accepts(&(chain + "r20000 ::= \"a\"\nroot ::= r0"), "ax"));
    let optional = format!("root ::= {}", "\"a\"? ".repeat(20_000));
    assert_eq!(
        Automaton::new(&read(&optional), None).unwrap_err(),
        CompileError::TooLarge
    );
}
