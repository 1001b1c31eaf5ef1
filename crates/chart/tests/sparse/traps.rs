//! Grammars and sentences that break other parsers, and the edges of number ranges.

use chart::sparse::{Cost, Error, NoParse, Parser};
use grammar_core::binarised::{Binarisation, CycleError};
use grammar_core::{NormalFormError, Tree, nltk};

use crate::{assert_close, parser, read, words};

const CATALAN: &str = "S -> S S [0.25] | 'a' [0.75]";

/// The log of the number of binary trees over `leaves`.
fn ln_catalan(leaves: usize) -> f64 {
    (2..leaves)
        .map(|k| ((leaves - 1 + k) as f64 / k as f64).ln())
        .sum()
}

#[test]
fn terminals_beside_other_symbols_keep_their_own_helpers() {
    let grammar = read("E -> E '+' E | E '*' E '!' | 'x'")
        .chomsky_normal_form(Binarisation::Greedy)
        .unwrap();
    assert!(!grammar.is_weighted());
    let parser = Parser::new(grammar).unwrap();
    let accepted =
        ["x + x", "x * x !", "x * x", "x + x !"].map(|line| parser.parse(&words(line)).is_ok());
    assert_eq!(accepted, [true, true, false, false]);
}

#[test]
fn the_best_derivation_is_not_the_best_of_the_normal_form() {
    // Two ways to X sum to more than the one way to Y, but each is less.
    let parser = parser(
        "S -> A [0.3] | B [0.3] | Y [0.4]\nA -> X [1]\nB -> X [1]\nX -> 'w' [1]\nY -> 'w' [1]",
    );
    assert_eq!(parser.parse(&["w"]).unwrap().tree.to_string(), "(S (Y w))");
}

#[test]
fn empty_rules_and_unit_cycles_close_exactly() {
    let parser = parser("S -> A 'x' [1]\nA -> B [0.5] | [0.25] | 'a' [0.25]\nB -> A [1]");
    assert_close(parser.logprob(&["x"]).unwrap(), 0.5f64.ln(), 1e-15);
    assert!(parser.count(&["x"]).unwrap().is_infinite());
    let trees: Vec<_> = parser
        .kbest(&["x"])
        .unwrap()
        .take(2)
        .map(|parse| parse.unwrap().tree.to_string())
        .collect();
    assert_eq!(trees, ["(S (A) x)", "(S (A (B (A))) x)"]);
    // A double root: the chance of the empty string is exactly 1.
    assert_close(
        crate::parser("S -> S S [0.5] | [0.5]")
            .logprob(&[])
            .unwrap(),
        0.0,
        1e-9,
    );
}

#[test]
fn a_divergent_cycle_is_an_error_that_names_it() {
    let grammar = read("S -> A [1]\nA -> B [1] | 'a' [0.005]\nB -> A [1]");
    let cycle = CycleError::Diverges("A, B".into());
    assert_eq!(
        grammar.chomsky_normal_form(Binarisation::Greedy),
        Err(NormalFormError::Cycle(cycle.clone()))
    );
    assert_eq!(Parser::new(grammar).err(), Some(Error::Cycle(cycle)));
    let empties = Parser::new(read("S -> S S [0.504] | [0.504]"));
    assert_eq!(
        empties.err(),
        Some(Error::Cycle(CycleError::Diverges("S".into())))
    );
}

#[test]
fn a_very_ambiguous_grammar_gives_trees_at_once_and_exact_counts() {
    let (parser, tokens) = (parser(CATALAN), ["a"; 60]);
    let trees: std::collections::HashSet<_> = parser
        .kbest(&tokens)
        .unwrap()
        .take(50)
        .map(|parse| parse.unwrap().tree)
        .collect();
    assert_eq!(trees.len(), 50);
    assert_eq!(
        parser.count(&tokens).unwrap().to_string(),
        "405944995127576985730643443367112"
    );
    assert_eq!(
        parser.count(&tokens[..32]).unwrap().to_u64(),
        Some(14_544_636_039_226_909)
    );
}

#[test]
fn nothing_underflows_at_any_length_or_weight() {
    for (branch, leaf, length) in [
        (0.25, 0.75, 400),
        (0.5, 1e-9, 200),
        (1e-200, 1e-300, 30),
        (1e-30, 0.5, 40),
    ] {
        let parser = parser(&format!(
            "S -> S S [{branch}] | 'a' [{leaf}] | 'b' [{}]",
            1.0 - branch - leaf
        ));
        let (tokens, leaves) = (vec!["a"; length], length as f64);
        let one_tree = (leaves - 1.0) * f64::ln(branch) + leaves * f64::ln(leaf);
        assert_close(parser.parse(&tokens).unwrap().logprob, one_tree, 1e-7);
        assert_close(
            parser.logprob(&tokens).unwrap(),
            one_tree + ln_catalan(length),
            1e-7,
        );
        let counts = parser.expectation(&[tokens]).unwrap().rules;
        counts
            .into_iter()
            .zip([leaves - 1.0, leaves, 0.0])
            .for_each(|(found, expected)| assert_close(found, expected, 1e-7));
    }
}

#[test]
fn a_faint_reading_survives_beside_a_strong_one_that_fails_later() {
    let parser = parser(
        "S -> A 'x' [0.5] | B 'y' [0.5]\nA -> A 'a' [0.5] | 'a' [0.5]\nB -> B 'a' [1e-20] | 'a' [1]",
    );
    let tokens = [vec!["a"; 101], vec!["y"]].concat();
    let expected = 0.5f64.ln() + 100.0 * 1e-20f64.ln();
    assert_close(parser.logprob(&tokens).unwrap(), expected, 1e-8);
    assert_close(parser.parse(&tokens).unwrap().logprob, expected, 1e-8);
}

#[test]
fn no_parse_comes_with_its_reason() {
    let parser = parser("S -> NP VP\nNP -> 'the' 'dog'\nVP -> 'saw' NP");
    let reason = |line| parser.parse(&words(line)).unwrap_err().to_string();
    assert_eq!(
        reason("the cat"),
        "no parse: \"cat\" (token 2) is not in the grammar"
    );
    assert_eq!(
        reason("the dog the saw the dog"),
        "no parse: token 3 cannot stand where it does; the longest spans that parse are NP over tokens 1-2, VP over tokens 4-6"
    );
    assert!(reason("the dog saw").contains("no start symbol covers the whole line"));
    assert_eq!(reason(""), "no parse: the line is empty");
}

#[test]
fn printed_trees_read_back_to_the_same_tokens() {
    let tokens = ["(", "f(x)", ")", "\\"];
    let tree = parser("S -> '(' 'f(x)' ')' '\\'")
        .parse(&tokens)
        .unwrap()
        .tree;
    assert!(
        tree.to_string()
            .parse::<Tree>()
            .unwrap()
            .tokens()
            .eq(tokens)
    );
}

#[test]
fn trees_show_the_users_labels_and_words() {
    let parser = parser(
        "#%pcfg hidden-prefix /\n#%pcfg annotation-mark ^\n#%pcfg unknown single\n\
         S -> N^S /rest\n/rest -> V N^S\nN^S -> 'caf\u{e9}' | '<unk>'\nV -> 'is'",
    );
    let tokens = ["cafe\u{301}", "is", "new"];
    for parse in [parser.parse(&tokens), parser.minimum_risk(&tokens)] {
        assert_eq!(
            parse.unwrap().tree.to_string(),
            "(S (N cafe\u{301}) (V is) (N new))"
        );
    }
    assert!(
        crate::parser("S -> 'cafe\u{301}'")
            .parse(&["caf\u{e9}"])
            .is_ok()
    );
}

#[test]
fn a_character_matches_every_set_that_holds_it() {
    let parser = parser("#%pcfg input characters\nS -> $[a-d] | 'b' | 'é '");
    assert_close(parser.logprob(&["b"]).unwrap(), (1.25f64 / 3.0).ln(), 1e-15);
    assert_eq!(
        parser.count(&parser.tokens("é ")).unwrap().to_u64(),
        Some(1)
    );
}

#[test]
fn least_risk_over_a_binary_grammar_can_beat_the_best_tree() {
    let parser = parser(
        "S -> L W [0.4] | W R [0.35] | W Q [0.25]\nL -> W W [1]\nR -> W W [1]\nQ -> W W [1]\nW -> 'w' [1]",
    );
    assert_eq!(
        parser.parse(&["w"; 3]).unwrap().tree.to_string(),
        "(S (L (W w) (W w)) (W w))"
    );
    assert_eq!(
        parser.minimum_risk(&["w"; 3]).unwrap().tree.to_string(),
        "(S (W w) (R (W w) (W w)))"
    );
}

#[test]
fn long_chains_cycles_and_nullable_rules_stay_small_and_need_no_stack() {
    let ring: String = (0..50_000)
        .map(|at| format!("N{at} -> N{}\n", at + 1))
        .collect();
    let parser = parser(&(ring + "N50000 -> N0 | 'a'"));
    assert_close(parser.logprob(&["a"]).unwrap(), 0.0, 1e-9);
    assert_eq!(parser.parse(&["a"]).unwrap().tree.nodes().len(), 50_002);

    let optional = read(&format!("S -> {}\nA -> 'a' |", "A ".repeat(40)));
    let normal = optional.chomsky_normal_form(Binarisation::Left).unwrap();
    assert!(normal.rules().len() < 1000, "{}", nltk::write(&normal));
}

#[test]
fn limits_are_errors_and_leave_the_parser_usable() {
    let mut catalan = parser(CATALAN);
    assert!(matches!(
        catalan.parse(&["a"; 2001]),
        Err(NoParse::TooLong { .. })
    ));
    catalan.limits.bytes = 10_000;
    assert!(matches!(
        catalan.parse(&["a"; 100]),
        Err(NoParse::TooCostly { .. })
    ));
    assert!(catalan.parse(&["a"; 3]).is_ok());

    let doubling: String = (0..40)
        .map(|at| format!("N{at} -> N{0} N{0} | M{at}\nM{at} -> N{0} N{0}\n", at + 1))
        .collect();
    assert_eq!(
        parser(&(doubling + "N40 ->")).count(&[]),
        Err(NoParse::CountTooLarge)
    );
}

#[test]
fn cost_counts_cells_and_firings() {
    let cost = parser(CATALAN).cost(&["a"; 12]).unwrap();
    assert_eq!(
        cost,
        Cost {
            cells: 66,
            splits: 286,
            rules_fired: 66,
            applications: 286,
            ..cost
        }
    );
}

#[test]
fn work_grows_linearly_on_a_left_recursive_list() {
    let mut parser = parser("#%pcfg input characters\nS -> S $[a-z] |");
    parser.limits.operations = 50 * 50_000;
    assert_eq!(
        parser.parse(&vec!["q"; 50_000]).unwrap().tree.token_count(),
        50_000
    );
}

#[test]
fn a_long_bounded_repetition_fits_the_chart() {
    let syntax = grammar_core::gbnf::read("root ::= \"a\"{0,1000}").unwrap();
    let parser = Parser::new(syntax.to_grammar().unwrap()).unwrap();
    assert_close(
        parser.logprob(&["a"; 1000]).unwrap(),
        1000.0 * 0.5f64.ln(),
        1e-6,
    );
}
