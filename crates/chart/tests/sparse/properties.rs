//! Every answer on seeded random grammars.

use std::collections::{HashMap, HashSet};

use chart::sparse::Parser;
use grammar_core::binarised::Binarisation;
use grammar_core::{Grammar, Symbol, nltk};

use crate::oracle::{self, Measure};
use crate::{assert_close, read};

const BINARISATIONS: [Binarisation; 4] = [
    Binarisation::Left,
    Binarisation::Right,
    Binarisation::Greedy,
    Binarisation::TwoSided,
];

/// The grammar is printed, so that a failure shows it.
fn grammars(count: u64) -> impl Iterator<Item = Grammar> {
    (0..count)
        .map(oracle::grammar)
        .inspect(|grammar| println!("{}", nltk::write(grammar)))
}

fn logprob(parser: &Parser, tokens: &[&str]) -> f64 {
    parser.logprob(tokens).unwrap_or_else(|reason| {
        assert!(reason.is_rejection(), "{reason}");
        f64::NEG_INFINITY
    })
}

#[test]
fn sums_best_trees_and_counts_match_the_definitions() {
    let (mut parsed, mut infinite) = (0, 0);
    for grammar in grammars(300) {
        let parsers =
            BINARISATIONS.map(|how| Parser::with_binarisation(grammar.clone(), how).unwrap());
        for tokens in oracle::sentences(&grammar) {
            let [sum, best, count] = [Measure::Sum, Measure::Best, Measure::Count]
                .map(|measure| oracle::value(&grammar, &tokens, measure));
            for parser in &parsers {
                assert_close(logprob(parser, &tokens), sum.ln(), 1e-9);
                assert_eq!(parser.parse(&tokens).is_ok(), sum > 0.0);
                let Ok(parse) = parser.parse(&tokens) else {
                    continue;
                };
                assert_close(parse.logprob, best.ln(), 1e-4);
                assert_close(
                    parse.logprob,
                    oracle::tree_logprob(&grammar, &parse.tree),
                    1e-9,
                );
                assert!(parse.tree.tokens().eq(tokens.iter().copied()));
                let found = parser.count(&tokens).unwrap();
                assert_eq!(found.is_infinite(), count.is_infinite());
                assert_close(
                    found.to_string().parse().unwrap_or(f64::INFINITY),
                    count,
                    count * 1e-12,
                );
                (parsed, infinite) = (parsed + 1, infinite + usize::from(found.is_infinite()));
            }
        }
    }
    assert!(
        parsed > 4000 && infinite > 500,
        "{parsed} parsed, {infinite} infinitely"
    );
}

#[test]
fn the_normal_form_keeps_every_probability_and_reads_back() {
    for grammar in grammars(300) {
        let strings = oracle::all_strings(4);
        let before: Vec<_> = strings
            .iter()
            .map(|tokens| oracle::value(&grammar, tokens, Measure::Sum))
            .collect();
        for how in BINARISATIONS {
            let text = nltk::write(&grammar.chomsky_normal_form(how).unwrap());
            assert!(
                how == Binarisation::TwoSided || !text.contains("#%pcfg"),
                "NLTK would refuse the weights of\n{text}"
            );
            let normal = read(&text);
            let &[(start, 1.0)] = normal.starts() else {
                panic!("{text}")
            };
            let is_start_used = normal
                .rules()
                .any(|rule| rule.children.contains(&start.into()));
            assert!(normal.rules().all(|rule| match rule.children {
                [] => rule.parent == start && !is_start_used,
                children => matches!(
                    children,
                    [Symbol::Terminal(_)] | [Symbol::Nonterminal(_), Symbol::Nonterminal(_)]
                ),
            }));
            assert_eq!(normal.useless_symbols().unreachable, []);
            for (tokens, before) in strings.iter().zip(&before) {
                assert_close(
                    oracle::value(&normal, tokens, Measure::Sum).ln(),
                    before.ln(),
                    1e-9,
                );
            }
            assert_close(
                normal.finite_mass().unwrap(),
                grammar.finite_mass().unwrap(),
                1e-6,
            );
        }
    }
}

#[test]
fn the_k_best_are_the_enumerated_trees_in_order() {
    const FLOOR: f64 = 1e-4;
    let mut compared = 0;
    for grammar in grammars(200) {
        let parser = Parser::new(grammar.clone()).unwrap();
        for tokens in oracle::all_strings(3) {
            let mut expected = oracle::trees(&grammar, &tokens, FLOOR);
            let mut previous = 0.0;
            let found = parser
                .kbest(&tokens)
                .into_iter()
                .flatten()
                .map(Result::unwrap);
            for parse in found.take_while(|parse| parse.logprob >= FLOOR.ln()) {
                assert!(parse.logprob <= previous + 1e-12);
                previous = parse.logprob;
                let weight = expected
                    .remove(&parse.tree.to_string())
                    .expect("a tree that is new and right");
                assert_close(parse.logprob, weight.ln(), 1e-9);
                compared += 1;
            }
            assert!(expected.is_empty(), "missed {expected:?}");
        }
    }
    assert!(compared > 1500, "{compared}");
}

#[test]
fn expected_counts_are_the_derivatives_of_the_likelihood() {
    const STEP: f64 = 1e-5;
    for grammar in grammars(200) {
        let parser = Parser::new(grammar.clone()).unwrap();
        let mut corpus = oracle::sentences(&grammar);
        corpus.retain(|tokens| parser.logprob(tokens).is_ok());
        let expectation = parser.expectation(&corpus).unwrap();
        assert_close(expectation.starts.iter().sum(), corpus.len() as f64, 1e-9);
        for (id, &count) in expectation.rules.iter().enumerate() {
            let [above, below] = [STEP, -STEP].map(|step| {
                let parser = Parser::new(oracle::nudged(&grammar, id, step.exp())).unwrap();
                corpus
                    .iter()
                    .map(|tokens| logprob(&parser, tokens))
                    .sum::<f64>()
            });
            assert_close(count, (above - below) / (2.0 * STEP), 1e-5 * (1.0 + count));
        }
    }
}

#[test]
fn the_likelihood_never_falls_under_em() {
    let mut rises = 0;
    for mut grammar in grammars(100) {
        let corpus = oracle::sentences(&grammar);
        let mut previous: Option<(usize, f64)> = None;
        for _ in 0..12 {
            let expectation = Parser::new(grammar.clone())
                .unwrap()
                .expectation(&corpus)
                .unwrap();
            let parsed = expectation.logprobs.iter().flatten();
            let (count, likelihood) = (parsed.clone().count(), parsed.sum::<f64>());
            if let Some((count_before, before)) = previous.replace((count, likelihood)) {
                assert!(count == count_before && likelihood >= before - 1e-9);
                rises += usize::from(likelihood > before + 1e-6);
            }
            grammar = expectation.maximise(&grammar);
        }
    }
    assert!(rises > 300, "{rises}");
}

#[test]
fn bracket_posteriors_and_least_risk_match_all_the_trees() {
    let mut ambiguous = 0;
    for grammar in grammars(300) {
        let parser = Parser::new(grammar.clone()).unwrap();
        for tokens in oracle::sentences(&grammar)
            .into_iter()
            .filter(|tokens| !tokens.is_empty())
        {
            let Some(count @ ..=2000) = parser.count(&tokens).ok().and_then(|count| count.to_u64())
            else {
                continue;
            };
            let (total, brackets) = parser.brackets(&tokens).unwrap();
            let mut expected = HashMap::new();
            for parse in parser.kbest(&tokens).unwrap().map(Result::unwrap) {
                for node in parse
                    .tree
                    .nodes()
                    .filter(|node| !node.is_leaf() && !node.span().is_empty())
                {
                    *expected
                        .entry((node.text().to_owned(), node.span()))
                        .or_insert(0.0) += (parse.logprob - total).exp();
                }
            }
            assert_eq!(brackets.len(), expected.len());
            let tree = parser.minimum_risk(&tokens).unwrap().tree;
            assert!(tree.tokens().eq(tokens.iter().copied()));
            let is_binary = grammar.rules().all(|rule| rule.children.len() <= 2);
            for bracket in brackets {
                assert_close(
                    bracket.count,
                    expected[&(bracket.label.into(), bracket.span.clone())],
                    1e-9,
                );
                let is_kept = tree.nodes().any(|node| {
                    (node.text(), node.span()) == (bracket.label, bracket.span.clone())
                });
                let is_forced = bracket.span.len() == 1 || bracket.span.len() == tokens.len();
                assert!(
                    is_binary
                        || (bracket.count - 0.5).abs() < 1e-6
                        || is_kept == (bracket.count > 0.5)
                        || (is_kept && is_forced)
                );
            }
            ambiguous += usize::from(count > 1);
        }
    }
    assert!(ambiguous > 100, "{ambiguous}");
}

#[test]
fn span_marginals_count_the_nodes_that_trees_show() {
    let (mut compared, mut cyclic) = (0, 0);
    for (seed, grammar) in grammars(200).enumerate() {
        let names = Vec::from_iter(grammar.nonterminals().map(|id| grammar.name(id)));
        let hidden = names[seed % names.len()];
        let text = format!("#%pcfg hidden-prefix {hidden}\n{}", nltk::write(&grammar));
        let parser = Parser::new(read(&text)).unwrap();
        for tokens in oracle::all_strings(3) {
            let Ok(total) = parser.logprob(&tokens) else {
                continue;
            };
            let (mut expected, mut missing) = (HashMap::new(), 1.0);
            for parse in parser.kbest(&tokens).unwrap().take(300).map(Result::unwrap) {
                let share = (parse.logprob - total).exp();
                let spans = parse.tree.nodes().map(|node| node.span());
                for span in HashSet::<_>::from_iter(spans.filter(|span| span.len() > 1)) {
                    *expected.entry(span).or_insert(0.0) += share;
                }
                missing -= share;
            }
            for (span, chance) in parser.span_marginals(&tokens).unwrap() {
                let expected = expected.remove(&span).unwrap_or(0.0);
                assert_close(chance.into(), expected, missing + 1e-6);
                compared += usize::from(span.len() < tokens.len() && missing < 1e-3);
            }
            assert!(expected.is_empty(), "missed {expected:?}");
            cyclic += usize::from(missing < 1e-3 && parser.count(&tokens).unwrap().is_infinite());
        }
    }
    assert!(compared > 100 && cyclic > 20, "{compared}, {cyclic}");
}
