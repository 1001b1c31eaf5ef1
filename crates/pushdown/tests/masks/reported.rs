//! Faults that users met in other engines. Those about cost and tokenizers have their own files.

use std::sync::Arc;

use pushdown::{CompileError, Constraint, Token, Vocabulary};

use crate::{accepts, allowed, compile, read, vocabulary};

#[test]
fn left_recursion_and_stars_over_empty_things() {
    let sum = "root ::= root \"+\" root | \"1\"";
    assert!(accepts(sum, "1+1+1") && !accepts(sum, "1++1"));
    let hidden = "root ::= gap other \"x\" | \"y\"\nother ::= root\ngap ::= \" \"?";
    assert!(accepts(hidden, "  yxx") && !accepts(hidden, "  yx"));
    let star = "root ::= (\"a\"* | \"\")* (\"b\"?)+ root?";
    assert!(accepts(star, "") && accepts(star, "aabba") && !accepts(star, "c"));
}

#[test]
fn no_greedy_lexer() {
    assert!(accepts("root ::= a \"x\"\na ::= [a-z]*", "abx"));
}

#[test]
fn a_character_split_over_tokens() {
    let texts: [&[u8]; 6] = [b"\xE6", b"\x9D", b"\x9D\xB1", b"\xB1!", b"\xB2", b"!"];
    let mut matcher = compile("root ::= \"東!\"", &vocabulary(texts)).matcher();
    for (expected, next) in [(&[0][..], 0), (&[1, 2], 1), (&[3], 3), (&[6], 6)] {
        assert_eq!(allowed(&mut matcher), expected);
        matcher.advance(next).unwrap();
    }
}

#[test]
fn large_bounds_are_exact() {
    let grammar = "root ::= [a-z]{2500,3000}";
    for (length, is_in) in [(2499, false), (2500, true), (3000, true), (3001, false)] {
        assert_eq!(accepts(grammar, &"a".repeat(length)), is_in, "{length}");
    }
    let mut matcher = compile(grammar, &vocabulary(["a", "aa", "aaa"])).matcher();
    (0..2998).for_each(|_| matcher.advance(0).unwrap());
    assert_eq!(allowed(&mut matcher), [0, 1, 3]);
    assert!(!accepts("root ::= (\"a\"{1000000000}){1000000000}", "aaa"));
}

#[test]
fn a_negated_class_excludes_its_non_ascii_ranges() {
    let texts: [&[u8]; 6] = [
        "я".as_bytes(),
        "é".as_bytes(),
        b"\xD0",
        b"\xD2",
        b"\xED\xA0",
        b"\xC0",
    ];
    let mut matcher = compile("root ::= [^\\u0400-\\u047F]", &vocabulary(texts)).matcher();
    assert_eq!(allowed(&mut matcher), [1, 3]);
}

fn with_specials(ends: &[u32]) -> Arc<Vocabulary> {
    let texts = ["a", "b", "<", "</s>"].map(|text| Token::Text(text.into()));
    let specials = ["</s>", "<|im_end|>", "<think>"].map(|name| Token::Special(name.into()));
    Arc::new(Vocabulary::new([&texts[..], &specials].concat(), ends).unwrap())
}

#[test]
fn all_end_tokens_exactly_when_complete() {
    let mut matcher =
        compile("root ::= \"a\" (\"</s>\" \"b\")?", &with_specials(&[4, 5])).matcher();
    for (expected, next) in [
        (&[0][..], 0),
        (&[2, 3, 4, 5], 3),
        (&[1], 1),
        (&[4, 5], 5),
        (&[4, 5], 4),
    ] {
        assert_eq!(allowed(&mut matcher), expected);
        matcher.advance(next).unwrap();
    }
    assert!(matcher.has_ended());
}

#[test]
fn an_end_token_that_the_grammar_names_ends_the_text_that_it_completes() {
    let mut matcher =
        compile("root ::= <|im_end|> \"a\" <|im_end|>", &with_specials(&[5])).matcher();
    for (token, has_ended) in [(5, false), (0, false), (5, true)] {
        matcher.advance(token).unwrap();
        assert_eq!(matcher.has_ended(), has_ended);
    }
}

#[test]
fn an_end_token_that_spells_a_terminal_is_not_text() {
    let mut matcher = compile("root ::= \"</s>\"", &with_specials(&[3])).matcher();
    assert_eq!(allowed(&mut matcher), [2]);
    assert!(matcher.advance(3).is_err());
}

#[test]
fn special_tokens_only_where_named() {
    let vocabulary = with_specials(&[4]);
    assert_eq!(
        allowed(&mut compile("root ::= .+", &vocabulary).matcher()),
        [0, 1, 2, 3]
    );
    let grammar = "root ::= open !<[1]>* <[1]> \"a\"? <|im_end|>\nopen ::= <think>";
    let mut matcher = compile(grammar, &vocabulary).matcher();
    for (expected, next) in [
        (&[6][..], 6),
        (&[0, 1, 2, 3], 3),
        (&[0, 1, 2, 3], 1),
        (&[0, 5], 5),
        (&[4], 4),
    ] {
        assert_eq!(allowed(&mut matcher), expected);
        assert!((0..7).all(|id| matcher.fork().advance(id).is_ok() == expected.contains(&id)));
        matcher.advance(next).unwrap();
    }
    let unknown = Constraint::new(&read("root ::= <nope>"), vocabulary, Default::default());
    assert_eq!(
        unknown.unwrap_err(),
        CompileError::UnknownToken("<nope>".into())
    );
}

#[test]
fn bracketed_arithmetic_is_taken_as_written() {
    let grammar = include_str!("../../../../scripts/grammars/arithmetic.gbnf");
    assert!(accepts(grammar, "(3+(5*2))"));
    assert!(!accepts(grammar, "(3 + (5 * 2))") && !accepts(grammar, "(7-5)+3"));
}

#[test]
fn a_loose_string_rule_lets_through_what_json_forbids() {
    let loose = r#"
root ::= "{" "\"title\":" string ",\"link\":" link_value "}"
link_value ::= root | "null"
string ::= "\"" ([^"\\] | "\\" .)* "\""
"#;
    let strict = include_str!("../../../../scripts/grammars/pages.gbnf");
    for (title, is_json) in [("a\\n\\u00e9", true), ("\\q", false), ("a\nb", false)] {
        let page = format!(r#"{{"title":"x","link":{{"title":"{title}","link":null}}}}"#);
        assert_eq!(
            serde_json::from_str::<serde_json::Value>(&page).is_ok(),
            is_json
        );
        assert!(accepts(loose, &page));
        assert_eq!(accepts(strict, &page), is_json);
    }
}
