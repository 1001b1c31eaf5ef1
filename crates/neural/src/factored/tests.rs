//! The factored chart against the dense one, on the multiplied-out grammar.

use ::chart::SpanTable;
use ::chart::dense::{Counts, DenseChart, RuleTable, Shape, Tables};
use ::chart::kernels::Isa;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tch::Device;

use super::*;
use crate::ops::memory::to_vec;

const SHAPE: Shape = Shape {
    nonterminals: 9,
    preterminals: 5,
};
const WORDS: u32 = 12;

fn backends() -> impl Iterator<Item = Backend> {
    let others = [Backend::libtorch_cpu()]
        .into_iter()
        .chain(Backend::cuda(0));
    Isa::all().into_iter().map(Backend::fused).chain(others)
}

/// Logits are drawn from a range of `spread`.
fn grammar(backend: Backend, ranks: Option<usize>, spread: f32) -> Grammar {
    let mut random = ChaCha8Rng::seed_from_u64(5);
    let mut logits = |rows: usize, columns: usize| {
        let values = (0..rows * columns).map(|_| spread * random.random::<f32>());
        backend
            .tensor(&values.collect::<Vec<_>>())
            .view([rows as i64, -1])
    };
    let floored = |logits: Tensor, along| Shared(logits.softmax(along, None).clamp_min(FLOOR));
    let factors = Factors {
        root: floored(logits(1, SHAPE.nonterminals), 1),
        parents: ranks.map(|ranks| floored(logits(SHAPE.nonterminals, ranks), 1)),
        children: floored(
            logits(SHAPE.symbols(), 2 * ranks.unwrap_or(SHAPE.nonterminals)),
            0,
        ),
    };
    Grammar {
        rules: Rules::new(backend, factors),
        lexicon: Shared(logits(WORDS as usize, SHAPE.preterminals).log_softmax(0, None)),
    }
}

fn multiplied_out(grammar: &Grammar) -> RuleTable {
    let (factors, states) = (&grammar.rules.factors, grammar.rules.states());
    let (children, parents) = (
        to_vec(&factors.children),
        factors.parents.as_deref().map(to_vec),
    );
    RuleTable::from_fn(SHAPE, |parent, left, right| {
        let term = |state: usize| {
            let chosen = parents.as_ref().map(|all| all[parent * states + state]);
            chosen.unwrap_or((state == parent).into())
                * children[2 * left * states + state]
                * children[(2 * right + 1) * states + state]
        };
        (0..states).map(term).sum()
    })
}

fn sentences(lengths: &[usize]) -> Vec<Vec<u32>> {
    let mut random = ChaCha8Rng::seed_from_u64(6);
    let sentence = |&length| (0..length).map(|_| random.random_range(0..WORDS)).collect();
    lengths.iter().map(sentence).collect()
}

fn word_logs(grammar: &Grammar, words: impl IntoIterator<Item = i64>) -> Tensor {
    let words = grammar.rules.backend.tensor(&Vec::from_iter(words));
    grammar.lexicon.index_select(0, &words)
}

#[test]
fn probabilities_marginals_and_labels_match_the_dense_chart() {
    let sentences = sentences(&[3, 9, 2, 9, 30, 9, 9, 9, 4]);
    let slices: Vec<&[u32]> = sentences.iter().map(Vec::as_slice).collect();
    for (ranks, spread) in [
        (None, 6.0),
        (Some(11), 6.0),
        (None, 300.0),
        (Some(11), 300.0),
    ] {
        let first = grammar(Backend::cpu(), ranks, spread);
        let (rules, root) = (&multiplied_out(&first), &to_vec(&first.rules.factors.root));
        let dense = |sentence: &Vec<u32>| {
            let words = &to_vec(&word_logs(&first, sentence.iter().map(|&word| word.into())));
            DenseChart::new()
                .marginals(Tables { root, rules, words })
                .unwrap()
        };
        let expected: Vec<_> = sentences.iter().map(dense).collect();
        for backend in backends() {
            let grammar = grammar(backend, ranks, spread);
            let logs = grammar.log_probabilities(&slices);
            let found = grammar.marginals(&slices, true);
            for ((found, expected), log) in found.iter().zip(&expected).zip(logs) {
                assert_eq!(found.log_probability, log);
                assert!((log - expected.log_probability).abs() < 1e-4, "{log}");
                for (span, chance) in expected.spans.phrases() {
                    assert!(
                        (found.spans[span.clone()] - chance).abs() < 1e-4,
                        "{span:?}"
                    );
                }
                // Entries at the floor tie.
                if spread < 10.0 {
                    assert_eq!(found.labels, expected.labels);
                }
            }
        }
    }
}

#[test]
fn the_likeliest_tree_matches_the_dense_chart() {
    for (spread, backend) in backends().flat_map(|backend| [(6.0, backend), (300.0, backend)]) {
        let grammar = grammar(backend, None, spread);
        let (rules, root) = (
            &multiplied_out(&grammar),
            &to_vec(&grammar.rules.factors.root),
        );
        for sentence in sentences(&[2, 3, 9, 25]) {
            let words = &to_vec(&word_logs(
                &grammar,
                sentence.iter().map(|&word| word.into()),
            ));
            let expected = DenseChart::new()
                .viterbi(Tables { root, rules, words })
                .unwrap();
            let found = grammar.viterbi(&[&sentence]).remove(0).unwrap();
            // Trees can tie, so the tree is checked by its own probability.
            let symbol = |span: std::ops::Range<usize>| match span.len() {
                1 => SHAPE.nonterminals + found.tags[span.start],
                _ => {
                    found
                        .phrases
                        .iter()
                        .find(|phrase| phrase.0 == span)
                        .unwrap()
                        .1
                }
            };
            let mut own = f64::from(root[symbol(0..sentence.len())]).ln();
            for (at, (span, parent)) in found.phrases.iter().enumerate() {
                let next = found
                    .phrases
                    .get(at + 1)
                    .filter(|next| next.0.start == span.start);
                let split = next.map_or(span.start + 1, |next| next.0.end);
                let parents = rules.parents(symbol(span.start..split), symbol(split..span.end));
                own += f64::from(parents[*parent]).ln();
            }
            let tags = words.chunks(SHAPE.preterminals).zip(&found.tags);
            own += tags.map(|(logs, &tag)| f64::from(logs[tag])).sum::<f64>();
            for log in [own, found.log_probability] {
                assert!(
                    (log - expected.log_probability).abs() < 1e-3,
                    "{found:?} {expected:?}"
                );
            }
        }
    }
}

#[test]
fn focused_counts_match_the_dense_chart_at_peaked_weights() {
    let sentence = &sentences(&[14])[0];
    let mut random = ChaCha8Rng::seed_from_u64(8);
    let bonuses = [SpanTable::from_fn(14, |_| random.random_range(-8.0..8.0))];
    for (ranks, backend) in backends().flat_map(|backend| [(None, backend), (Some(11), backend)]) {
        let grammar = grammar(backend, ranks, 100.0);
        let factors = &grammar.rules.factors;
        let tables = Tables {
            root: &to_vec(&factors.root),
            rules: &multiplied_out(&grammar),
            words: &to_vec(&word_logs(
                &grammar,
                sentence.iter().map(|&word| word.into()),
            )),
        };
        let mut counts = Counts::new(SHAPE);
        let expected = DenseChart::new().focused_counts(tables, Some(&bonuses[0]), &mut counts);

        let batch = Distinct::new(&[sentence]);
        let logs = word_logs(&grammar, batch.words.iter().copied());
        let found = grammar.rules.gradients(&batch, &logs, Some(&bonuses), 1.0);
        assert!((found.value.double_value(&[]) - expected).abs() < 1e-4);
        let as_child = (&*found.factors.children * &*factors.children).to(Device::Cpu);
        for symbol in 0..SHAPE.symbols() {
            let rules = (0..SHAPE.symbols()).flat_map(|right| counts.rules.parents(symbol, right));
            let as_left = as_child.get(symbol as i64).chunk(2, 0)[0].sum(None);
            assert!((as_left.double_value(&[]) - f64::from(rules.sum::<f32>())).abs() < 1e-3);
        }
    }
}

#[test]
fn the_longest_sentence_neither_underflows_nor_loses_mass() {
    // Rank space has the wider range of values.
    for (ranks, length) in [(None, 200), (Some(8), crate::MAX_WORDS)] {
        let sentence = &sentences(&[length])[0];
        let grammar = grammar(Backend::cpu(), ranks, 300.0);
        let marginals = &grammar.marginals(&[sentence], true)[0];
        assert!((-1e6..-200.0).contains(&marginals.log_probability));
        // Every binary tree has one phrase fewer than words.
        let chances = marginals
            .spans
            .phrases()
            .map(|(_, &chance)| f64::from(chance));
        assert!((chances.sum::<f64>() - (length - 1) as f64).abs() < 0.05);
    }
}

#[test]
fn a_long_sentence_has_its_closed_form() {
    // Each child is the nonterminal or the preterminal, so all trees are equally likely.
    let (length, phrase, word) = (120, 1e-6f64, -40.0);
    let catalan: f64 = (2..length)
        .map(|k| (f64::from(length - 1 + k) / f64::from(k)).ln())
        .sum();
    let expected = catalan
        + f64::from(length - 2) * phrase.ln()
        + f64::from(length) * ((1.0 - phrase).ln() + word);
    for backend in [Backend::cpu(), Backend::libtorch_cpu()] {
        let matrix = |values: &[f64], rows: i64| {
            Shared(
                backend
                    .tensor(values)
                    .to_kind(tch::Kind::Float)
                    .view([rows, -1]),
            )
        };
        let factors = Factors {
            root: matrix(&[1.0], 1),
            parents: None,
            children: matrix(&[phrase, phrase, 1.0 - phrase, 1.0 - phrase], 2),
        };
        let grammar = Grammar {
            rules: Rules::new(backend, factors),
            lexicon: matrix(&[word], 1),
        };
        let found = grammar.log_probabilities(&[&vec![0; length as usize]])[0];
        assert!((found - expected).abs() < 1e-3, "{found} {expected}");
    }
}
