//! Reading and writing NLTK's syntax.

use grammar_core::nltk::{self, ReadOptions};
use grammar_core::{CharSet, GrammarBuilder, Symbol, Terminal, Unit};
use proptest::prelude::*;

use crate::{lines, read};

fn error(text: &str) -> String {
    nltk::read(text, ReadOptions::default())
        .unwrap_err()
        .to_string()
}

#[test]
fn reads_what_nltk_reads() {
    let grammar =
        read("# c \\\nA->B -> 'a''b'C|\"it's\" \\\n  | \n% start C\nC -> 'x \\\n  y' '\\' '#'");
    assert_eq!(
        lines(&grammar),
        [
            "A->B ->",
            "A->B -> \"it's\"",
            "A->B -> 'a' 'b' C",
            "C -> 'x y' '\\' '#'"
        ]
    );
    assert_eq!(grammar.name(grammar.starts()[0].0), "C");
    assert!(!grammar.is_weighted());
    let odd_weights = read("S -> [.995] 'a' | 'b'");
    assert_eq!(lines(&odd_weights), ["S -> 'a' [0.995]", "S -> 'b' [0]"]);
}

#[test]
fn reads_what_nltk_users_trip_on() {
    let grammar =
        read("\u{feff}S->'a' [1e-05] # note \\\r\n  | PRP$ -NONE- , [0.99999]\r,->','[1]");
    assert_eq!(
        lines(&grammar),
        [
            ", -> ',' [1.0]",
            "S -> 'a' [0.00001]",
            "S -> PRP$ -NONE- , [0.99999]"
        ]
    );
}

#[test]
fn repeated_rules_merge() {
    assert_eq!(
        lines(&read("S -> 'a' [0.5]\nS -> 'a' [0.5]")),
        ["S -> 'a' [1.0]"]
    );
    assert_eq!(read("S -> 'a' | 'a'").rule(0).weight, 1.0);
}

#[test]
fn counts_need_normalise() {
    let text = "S -> A [1]\nA -> 'a' [3] | 'b' [1]";
    assert_eq!(
        error(text),
        "line 2, column 6: the weights of A sum to 4, not 1; correct them, or pass --normalise to \
         read weights as counts\n  A -> 'a' [3] | 'b' [1]\n       ^"
    );
    let grammar = nltk::read(text, ReadOptions { normalise: true }).unwrap();
    assert_eq!(
        lines(&grammar),
        ["A -> 'a' [0.75]", "A -> 'b' [0.25]", "S -> A [1.0]"]
    );
}

#[test]
fn errors_name_the_cause() {
    for (text, cause) in [
        ("# nothing", "no rules"),
        ("S -> 'a", "not closed"),
        ("S -> ‘a’", "typographic"),
        ("root ::= \"a\"", "GBNF"),
        ("S -> A B -> 'b'", "second `->`"),
        ("S -> 'a' [0,5]", "decimal point"),
        ("S -> 'a' [-1]", "not negative"),
        ("S -> 'a' [1e-999]", "too small"),
        ("S -> NP[NUM=?n]", "feature"),
        ("S -> A [1.0]\nA -> 'a'", "of A has no weight"),
        ("| 'a'", "continues no rule"),
        (
            "%start A [0.2] | B [0.2]\nA -> B [1]",
            "start weights sum to 0.4",
        ),
        ("#%pcfg version 2\nS -> 'a'", "newer pcfg"),
    ] {
        assert!(error(text).contains(cause), "{text}: {}", error(text));
    }
}

#[test]
fn a_version_1_file_reads_back_as_written() {
    let text = "#%pcfg version 1\n#%pcfg hidden-prefix /\n#%pcfg annotation-mark ^\n\
        %start S^X [0.25] \\\n     | \\# [0.75]\n\
        S^X -> \\'\\' ADVP\\|PRT /1 [1.0]\n\\# -> $'\\'\"' [1.0]\n";
    let grammar = read(text);
    assert_eq!(nltk::write(&grammar), text);
    let labels: Vec<_> = grammar.nonterminals().map(|id| grammar.label(id)).collect();
    assert_eq!(
        labels,
        [Some("S"), Some("#"), Some("''"), Some("ADVP|PRT"), None]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn any_symbol_reads_back(texts in prop::array::uniform3("[-#%$>|\\[\\]'\"\\\\ \n\u{a0}“u{}a]{0,4}"), over_characters: bool) {
        let [parent, child, word] = &texts;
        let mut builder = GrammarBuilder::new(if over_characters { Unit::Characters } else { Unit::Words });
        let parent = builder.nonterminal(parent);
        let mut children: Vec<Symbol> = vec![builder.nonterminal(child).into()];
        if over_characters {
            children.push(builder.terminal(Terminal::Chars(CharSet::new(word.chars().map(|c| (c, c))))));
            children.push(builder.terminal(Terminal::Token(word.as_str().into())));
        } else {
            children.push(builder.word(word));
        }
        builder.rule(parent, &children);
        let grammar = builder.build().unwrap();
        prop_assert_eq!(read(&nltk::write(&grammar)), grammar);
    }

    #[test]
    fn any_text_is_read_or_refused(text in "(#%pcfg input characters\n)?(S|->|%start|[-#$|\\[\\]'\"\\\\ \n\r\u{a0}.01u{}]){0,16}") {
        if let Ok(grammar) = nltk::read(&text, ReadOptions::default()) {
            prop_assert_eq!(lines(&read(&nltk::write(&grammar))), lines(&grammar));
        }
    }
}

#[test]
fn a_bar_after_the_start_line_joins_no_earlier_rule() {
    assert!(error("A -> 'a'\n%start A\n | B\nB -> 'b'").contains("continues no rule"));
}
