//! Rolling back, forking, forced bytes, batches and threads.

use grammar_core::gbnf::show_chars;
use pushdown::{Constraint, Limits, MAX_FORCED_BYTES, MatchError, fill_masks};

use crate::{GPT2, JSON, allowed, compile, ids, read, recogniser, tokenise, vocabulary};

#[test]
fn rollback_and_fork() {
    let mut matcher =
        compile("root ::= \"(\" root* \")\"", &vocabulary(["(", ")", "))"])).matcher();
    let mut masks = Vec::new();
    for id in [0, 0, 2, 3] {
        masks.push(allowed(&mut matcher));
        matcher.advance(id).unwrap();
    }
    let mut fork = matcher.fork();
    assert_eq!(
        matcher.rollback(5),
        Err(MatchError::RollbackTooFar { asked: 5, taken: 4 })
    );
    for mask in masks.iter().rev() {
        matcher.rollback(1).unwrap();
        assert_eq!((&allowed(&mut matcher), matcher.has_ended()), (mask, false));
    }
    assert!(fork.has_ended() && fork.rollback(2).is_ok());
    assert_eq!(allowed(&mut fork), masks[2]);
}

#[test]
fn a_refusal_changes_nothing() {
    let mut matcher = compile("root ::= \"ab\"", &vocabulary(["a", "ac", ""])).matcher();
    for id in [1, 2, 3, 99] {
        assert_eq!(matcher.advance(id), Err(MatchError::NotAllowed(id)));
    }
    assert_eq!((allowed(&mut matcher), matcher.taken()), (vec![0], 0));
    assert_eq!(
        matcher.fill_mask(&mut []),
        Err(MatchError::MaskTooShort {
            given: 0,
            needed: 1
        })
    );
}

#[test]
fn forced_bytes_stop_at_a_choice_or_a_possible_end() {
    let forced = |grammar| recogniser(grammar).forced_bytes();
    assert_eq!(
        forced("root ::= key (\"é\" | \"è\")\nkey ::= \"{k:\""),
        b"{k:\xC3"
    );
    assert_eq!(forced("root ::= \"ab\" \"c\"?"), b"ab");
    assert_eq!(forced("root ::= \"a\"{1000000000}").len(), MAX_FORCED_BYTES);
}

#[test]
fn next_characters_and_stacks() {
    let mut recogniser = recogniser("root ::= \"(\" root \")\" | word\nword ::= [^\\x00-`é]+");
    assert_eq!(recogniser.take_text("((aéb"), "éb");
    assert_eq!(show_chars(&recogniser.next_characters()), r"[^\x00-(*-`é]");
    let stacks = recogniser.stacks(5, 10);
    let rules: Vec<_> = stacks.iter().flatten().map(|place| place.rule).collect();
    assert_eq!(rules, ["word", "root", "root"]);
}

#[test]
fn batches_on_many_threads_agree_with_one_matcher() {
    let tokens = tokenise(&GPT2, r#"{"a": [1, "b c\n", {"d": null}], "é": -20}"#);
    let at = |constraint: &Constraint, length| {
        let mut matcher = constraint.matcher();
        tokens[..length]
            .iter()
            .for_each(|&id| matcher.advance(id).unwrap());
        matcher
    };
    let alone = compile(JSON, &GPT2);
    let expected: Vec<_> = (0..tokens.len())
        .map(|length| allowed(&mut at(&alone, length)))
        .collect();
    for cache_bytes in [0, 1 << 30] {
        let shared = Constraint::new(&read(JSON), GPT2.clone(), Limits { cache_bytes }).unwrap();
        let batch = || {
            let mut matchers: Vec<_> = (0..tokens.len())
                .map(|length| at(&shared, length))
                .collect();
            let mut masks = vec![u32::MAX; tokens.len() * GPT2.mask_words()];
            fill_masks(matchers.iter_mut().zip(masks.chunks_mut(GPT2.mask_words()))).unwrap();
            assert!(
                masks
                    .chunks(GPT2.mask_words())
                    .map(ids)
                    .eq(expected.iter().cloned())
            );
        };
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(batch))));
    }
}
