//! Reading, lowering and writing GBNF.

use std::collections::BTreeSet;

use grammar_core::gbnf::{self, LowerError, Node};
use grammar_core::{CharSet, Grammar, Symbol, Terminal};

fn lower(text: &str) -> Grammar {
    let syntax = gbnf::read(text).unwrap_or_else(|error| panic!("{error}"));
    syntax.to_grammar().unwrap()
}

/// The strings of up to five characters, each set standing for its first three members.
fn language(grammar: &Grammar) -> Vec<String> {
    let mut strings = vec![BTreeSet::new(); grammar.nonterminals().len()];
    loop {
        let before = strings.clone();
        for rule in grammar.rules() {
            let mut heads = BTreeSet::from([String::new()]);
            for &child in rule.children {
                let tails: BTreeSet<String> = match child {
                    Symbol::Nonterminal(id) => before[id.index()].clone(),
                    Symbol::Terminal(id) => match grammar.terminal(id) {
                        Terminal::Chars(set) => (0..3)
                            .filter_map(|at| set.nth(at))
                            .map(String::from)
                            .collect(),
                        other => panic!("{other:?}"),
                    },
                };
                let joined = heads
                    .iter()
                    .flat_map(|head| tails.iter().map(move |tail| format!("{head}{tail}")));
                heads = joined.filter(|text| text.chars().count() <= 5).collect();
            }
            strings[rule.parent.index()].extend(heads);
        }
        if strings == before {
            return strings
                .swap_remove(grammar.starts()[0].0.index())
                .into_iter()
                .collect();
        }
    }
}

#[test]
fn notation_and_its_round_trip() {
    let cases: [(&str, &[&str]); 13] = [
        (r#"root ::= "a"{2} "b"? | "#, &["", "aa", "aab"]),
        (r#"root ::= "ab"{ 1 , }"#, &["ab", "abab"]),
        (r#"root ::= "a"{2,4}"#, &["aa", "aaa", "aaaa"]),
        (
            r#"root ::= ("abc" | "de")* "x"{0}"#,
            &["", "abc", "abcde", "de", "deabc", "dede"],
        ),
        (r#"root ::= "\x41\u00e9\U0001F600\"\\""#, &["Aé😀\"\\"]),
        (r"root ::= [\]\-^] | [#-]", &["#", "-", "]", "^"]),
        (
            r"root ::= [^\x00-\uD7FE\uE001-\U0010FFFF]",
            &["\u{d7ff}", "\u{e000}"],
        ),
        (
            "root ::=\n  a_1 |\n  b-2 # why\n  | (\"c\"\n \"d\")\na_1 ::= \"a\"\nb-2 ::= \"b\"",
            &["a", "b", "cd"],
        ),
        (
            "\u{feff}# note\r\nroot ::= x\r\n\r\nx ::= \"a\r\nb\"\r\n",
            &["a\nb"],
        ),
        ("root\t::=\u{a0}x\rx ::= \"#\"", &["#"]),
        ("root ::= \"a\"\nroot ::= ( \"a\" )", &["a"]),
        ("root ::= | root \"ab\"", &["", "ab", "abab"]),
        ("root ::= root", &[]),
    ];
    for (text, expected) in cases {
        let grammar = lower(text);
        assert_eq!(language(&grammar), expected, "{text}");
        assert_eq!(language(&lower(&gbnf::write(&grammar))), expected, "{text}");
    }
    let dot = gbnf::read("root ::= .").unwrap();
    assert_eq!(
        dot.nodes(),
        [Node::Chars(CharSet::new([('\0', char::MAX)]))]
    );
    assert!(gbnf::write(&lower("root ::= [a-z]+")).ends_with("::= [a-z]*\n"));
    let tokens = "root ::= <[7]> !<think> \"a\"\n";
    assert_eq!(gbnf::write(&lower(tokens)), tokens);
}

#[test]
fn words_are_written_one_space_apart() {
    let grammar =
        crate::read("S -> A E B | root\nA -> 'a' |\nE ->\nB -> 'b' A |\nroot -> '\"' dead | 'c'");
    let expected = ["", "a", "a b", "a b a", "b", "b a", "c"];
    assert_eq!(language(&lower(&gbnf::write(&grammar))), expected);
}

#[test]
fn faults_have_a_place_and_a_name() {
    for (text, line, column, word) in [
        ("root ::= a\nb ::= \"b\"", 1, 10, "a is undefined"),
        ("root ::= \"a\"\nroot ::= \"b\"", 2, 1, "defined twice"),
        ("root ::= [az-a]", 1, 12, "reversed"),
        ("root ::= \"a\"{3,2}", 1, 13, "above the maximum"),
        ("root ::= \"a\"{99999999999}", 1, 14, "at most"),
        ("root ::= \"a\"{,2}", 1, 13, "{m,n}"),
        ("start ::= \"a\"", 1, 1, "root"),
        ("", 1, 1, "root"),
        ("root ::= \"a\nb ::= \"c\"", 1, 10, "literal is not closed"),
        ("root ::= [a", 1, 10, "class is not closed"),
        ("root ::= (\"a\"\nb ::= \"c\"", 1, 10, "group is not closed"),
        ("root ::= \"a\")", 1, 13, "closes nothing"),
        ("root ::= * \"a\"", 1, 10, "repeat"),
        ("root ::= \"\\d\"", 1, 11, "unknown escape"),
        ("root ::= \"\\uD83D\"", 1, 11, "surrogate"),
        ("root ::= \"\\xé\"", 1, 11, "hex digits"),
        ("root ::= 'a'", 1, 10, "double quotes"),
        ("root ::= \"a\"\n  \"b\"", 2, 3, "parentheses"),
        ("root ::= \"a\" |\nb ::= \"c\"", 2, 3, "empty alternative"),
        ("S -> 'a'", 1, 2, "::="),
        ("root ::= !\"a\"", 1, 11, "<[id]>"),
    ] {
        let error = gbnf::read(text).unwrap_err();
        let fault = &error.faults[0];
        assert_eq!((fault.line, fault.column), (line, column), "{error}");
        assert!(
            fault.message.contains(word) && error.to_string().contains('^'),
            "{error}"
        );
    }
}

#[test]
fn depth_is_free_and_expansion_is_limited() {
    let deep = format!(
        "root ::= {}\"a\"{}",
        "(\"b\" | ".repeat(50_000),
        ")".repeat(50_000)
    );
    assert_eq!(lower(&deep).rules().len(), 100_000);
    let wide = gbnf::read("root ::= \"a\"{2000000}").unwrap();
    assert_eq!(
        wide.to_grammar(),
        Err(LowerError::TooManyRepetitions(2_000_000))
    );
}

#[test]
fn public_grammars_load_but_for_the_faulty_two() {
    let Ok(folder) = std::fs::read_dir(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../../shared/cases/gbnf"
    )) else {
        return println!("skipped: ../shared is absent");
    };
    for path in folder.map(|entry| entry.unwrap().path()) {
        let text = std::fs::read_to_string(&path).unwrap();
        let fault = || gbnf::read(&text).unwrap_err().to_string();
        match path.file_name().unwrap().to_str().unwrap() {
            "SOURCES.tsv" => {}
            "sqlite_select.gbnf" => assert!(fault().contains("select-stmt is undefined")),
            "sparql11.gbnf" => assert!(fault().contains("WS is defined twice")),
            _ => drop(lower(&gbnf::write(&lower(&text)))),
        }
    }
}

#[test]
fn a_start_symbol_of_weight_zero_is_not_written() {
    let grammar = crate::read("%start A [1.0] | B [0.0]\nA -> 'a' [1.0]\nB -> 'b' [1.0]");
    assert_eq!(language(&lower(&gbnf::write(&grammar))), ["a"]);
}

#[test]
fn rules_with_one_body_each_count_towards_the_repetition_limit() {
    let syntax = gbnf::read("root ::= a b\na ::= \"x\"{600000}\nb ::= \"x\"{600000}").unwrap();
    assert_eq!(
        syntax.to_grammar().unwrap_err(),
        LowerError::TooManyRepetitions(1_200_000)
    );
}

#[test]
fn a_tokens_name_never_becomes_syntax() {
    let grammar = crate::read("#%pcfg input characters\nS -> 'a' | $\"<b> | (\" | $\"<c>\"");
    let text = gbnf::write(&grammar);
    assert!(
        gbnf::read(&text).is_ok() && text.contains("<c>") && !text.contains("<b>"),
        "{text}"
    );
}
