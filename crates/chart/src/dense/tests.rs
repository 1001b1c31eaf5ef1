use std::ops::Range;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::SpanTable;

#[derive(Clone)]
struct Case {
    root: Vec<f32>,
    rules: RuleTable,
    words: Vec<f32>,
}

impl Case {
    /// Log weights are drawn from `-spread..0`, and `zeros` of the rules are removed.
    fn random(seed: u64, sizes: [usize; 3], spread: f32, zeros: f64) -> Self {
        let [nonterminals, preterminals, length] = sizes;
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut weight = |zeros| match random.random_bool(zeros) {
            true => 0.0,
            false => (-spread * random.random::<f32>()).exp(),
        };
        Self {
            root: (0..nonterminals).map(|_| weight(0.0)).collect(),
            rules: RuleTable::from_fn(
                Shape {
                    nonterminals,
                    preterminals,
                },
                |_, _, _| weight(zeros),
            ),
            words: (0..length * preterminals)
                .map(|_| weight(0.0).ln() - 9.0)
                .collect(),
        }
    }

    fn tables(&self) -> Tables<'_> {
        Tables {
            root: &self.root,
            rules: &self.rules,
            words: &self.words,
        }
    }

    /// Every labelled tree, with its probability.
    fn enumerate(&self) -> Vec<Derivation> {
        let mut trees = self.subtrees(0..self.tables().length());
        trees
            .iter_mut()
            .for_each(|tree| tree.log_weight += f64::from(self.root[tree.top]).ln());
        trees
    }

    fn subtrees(&self, span: Range<usize>) -> Vec<Derivation> {
        let Shape {
            nonterminals,
            preterminals,
        } = self.rules.shape();
        if span.len() == 1 {
            let leaf = |tag| Derivation {
                top: nonterminals + tag,
                nodes: vec![],
                tags: vec![tag],
                log_weight: self.words[span.start * preterminals + tag].into(),
            };
            return (0..preterminals).map(leaf).collect();
        }
        let mut trees = Vec::new();
        for split in span.start + 1..span.end {
            let rights = self.subtrees(split..span.end);
            for left in self.subtrees(span.start..split) {
                for right in &rights {
                    for (top, &rule) in self.rules.parents(left.top, right.top).iter().enumerate() {
                        let node = [(span.clone(), [top, left.top, right.top])];
                        trees.push(Derivation {
                            top,
                            nodes: [&node[..], &left.nodes, &right.nodes].concat(),
                            tags: [&left.tags[..], &right.tags].concat(),
                            log_weight: f64::from(rule).ln() + left.log_weight + right.log_weight,
                        });
                    }
                }
            }
        }
        trees
    }
}

struct Derivation {
    top: usize,
    nodes: Vec<(Range<usize>, [usize; 3])>,
    tags: Vec<usize>,
    log_weight: f64,
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(actual.len(), expected.len());
    for (actual, expected) in actual.iter().zip(expected) {
        assert!(
            (actual - expected).abs() <= tolerance,
            "{actual} is not {expected}"
        );
    }
}

fn log_sum(trees: &[Derivation]) -> f64 {
    let logs = || trees.iter().map(|tree| tree.log_weight);
    let best = logs().fold(f64::MIN, f64::max);
    best + logs().map(|log| (log - best).exp()).sum::<f64>().ln()
}

/// Returns the trees' span marginals.
fn assert_counts(counts: &Counts, trees: &[Derivation]) -> SpanTable<f32> {
    let (shape, length, total) = (counts.rules.shape(), trees[0].tags.len(), log_sum(trees));
    let mut expected = Counts::new(shape);
    expected.words.resize(length * shape.preterminals, 0.0);
    let mut spans = SpanTable::new(length, 0.0);
    for tree in trees {
        let share = (tree.log_weight - total).exp() as f32;
        expected.root[tree.top] += share;
        for (span, [parent, left, right]) in &tree.nodes {
            expected.rules.parents_mut(*left, *right)[*parent] += share;
            expected.parents[*parent] += share;
            spans[span.clone()] += share;
        }
        for (word, tag) in tree.tags.iter().enumerate() {
            expected.words[word * shape.preterminals + tag] += share;
        }
    }
    assert_close(&counts.root, &expected.root, 1e-3);
    assert_close(&counts.parents, &expected.parents, 2e-3);
    assert_close(&counts.rules.values, &expected.rules.values, 1e-3);
    assert_close(&counts.words, &expected.words, 1e-3);
    spans
}

fn check_against_enumeration(chart: &mut DenseChart, case: &Case) {
    let (tables, shape) = (case.tables(), case.rules.shape());
    let trees = case.enumerate();
    let best = trees
        .iter()
        .map(|tree| tree.log_weight)
        .fold(f64::NEG_INFINITY, f64::max);
    let mut counts = Counts::new(shape);
    let log_probability = chart.counts(tables, &mut counts);
    if best == f64::NEG_INFINITY {
        assert_eq!(log_probability, best);
        assert!(chart.viterbi(tables).is_none() && chart.marginals(tables).is_none());
        return;
    }
    let total = log_sum(&trees);
    assert!(
        (log_probability - total).abs() < 1e-4,
        "{log_probability} is not {total}"
    );
    assert_eq!(chart.log_probability(tables), log_probability);

    let spans = assert_counts(&counts, &trees);

    let parse = chart.viterbi(tables).unwrap();
    let is_parse = |tree: &&Derivation| {
        let phrases = tree
            .nodes
            .iter()
            .map(|(span, rule)| (span.clone(), rule[0]));
        tree.tags == parse.tags && phrases.eq(parse.phrases.iter().cloned())
    };
    assert!((parse.log_probability - best).abs() < 1e-4);
    assert!((trees.iter().find(is_parse).unwrap().log_weight - best).abs() < 1e-4);

    let marginals = chart.marginals(tables).unwrap();
    let gain = |tree: &Derivation| tree.nodes.iter().map(|(span, _)| spans[span.clone()]).sum();
    let safest = marginals.minimum_risk().phrases;
    for (span, _) in &safest {
        assert_close(
            &[marginals.spans[span.clone()]],
            &[spans[span.clone()]],
            1e-3,
        );
    }
    let actual = safest.into_iter().map(|(span, _)| spans[span]).sum();
    assert_close(
        &[actual],
        &[trees.iter().map(gain).fold(0.0, f32::max)],
        1e-3,
    );
}

const SMALL: [[usize; 3]; 7] = [
    [1, 1, 7],
    [2, 1, 6],
    [2, 2, 5],
    [3, 2, 4],
    [2, 3, 3],
    [17, 1, 3],
    [3, 4, 2],
];

#[test]
fn agrees_with_enumeration() {
    let mut chart = DenseChart::new();
    for (seed, sizes) in (0..28).zip(SMALL.into_iter().cycle()) {
        check_against_enumeration(&mut chart, &Case::random(seed, sizes, 5.0, 0.0));
    }
    assert_eq!(chart.logarithmic_sentences(), 0);
}

#[test]
fn agrees_with_enumeration_on_zeros_and_extreme_weights() {
    let mut chart = DenseChart::new();
    for (seed, sizes) in (0..42).zip(SMALL.into_iter().cycle()) {
        let zeros = [0.0, 0.5, 0.8][seed as usize % 3];
        check_against_enumeration(&mut chart, &Case::random(seed, sizes, 80.0, zeros));
    }
    assert!(chart.logarithmic_sentences() > 0);
}

#[test]
fn bonuses_weigh_each_tree_by_its_spans() {
    let mut chart = DenseChart::new();
    for (seed, sizes) in (0..21).zip(SMALL.into_iter().cycle()) {
        let case = Case::random(seed, sizes, 5.0, 0.0);
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let size = [1.0, 10.0, 100.0][seed as usize % 3];
        let bonuses = SpanTable::from_fn(sizes[2], |_| random.random_range(-size..size));
        let mut trees = case.enumerate();
        for tree in &mut trees {
            let spans = tree.nodes.iter().map(|(span, _)| bonuses[span.clone()]);
            tree.log_weight += spans.map(f64::from).sum::<f64>();
        }
        let total = log_sum(&trees);
        let mut counts = Counts::new(case.rules.shape());
        let actual = chart.focused_counts(case.tables(), Some(&bonuses), &mut counts);
        assert!((actual - total).abs() < 1e-4, "{actual} is not {total}");
        assert_counts(&counts, &trees);
    }
}

#[test]
fn counts_are_the_finite_differences_of_the_log_probability() {
    const STEP: f32 = 0.02;
    // Long enough that a width has more spans than are held at once.
    let case = Case::random(1, [3, 2, 60], 4.0, 0.0);
    let mut chart = DenseChart::new();
    let mut counts = Counts::new(case.rules.shape());
    chart.counts(case.tables(), &mut counts);
    let mut check = |count: f32, nudge: &dyn Fn(&mut Case, f32)| {
        let [down, up] = [-STEP, STEP].map(|step| {
            let mut nudged = case.clone();
            nudge(&mut nudged, step);
            chart.log_probability(nudged.tables())
        });
        assert_close(
            &[count],
            &[(up - down) as f32 / (2.0 * STEP)],
            2e-3 * (1.0 + count),
        );
    };
    for parent in 0..3 {
        check(counts.root[parent], &|case, step| {
            case.root[parent] *= step.exp()
        });
        for (left, right) in (0..25).map(|pair| (pair / 5, pair % 5)) {
            check(counts.rules.parents(left, right)[parent], &|case, step| {
                case.rules.parents_mut(left, right)[parent] *= step.exp();
            });
        }
    }
    for entry in (0..case.words.len()).step_by(7) {
        check(counts.words[entry], &|case, step| case.words[entry] += step);
    }
}

#[test]
fn every_instruction_set_agrees_with_the_portable_path() {
    for (seed, sizes) in (0..).zip([[30, 60, 14], [33, 5, 9], [7, 19, 55], [64, 3, 8]]) {
        let case = Case::random(seed, sizes, 12.0, 0.0);
        let run = |isa| {
            let (mut chart, mut counts) =
                (DenseChart::with_isa(isa), Counts::new(case.rules.shape()));
            (
                chart.counts(case.tables(), &mut counts),
                counts,
                chart.viterbi(case.tables()),
            )
        };
        let expected = run(Isa::portable());
        for actual in Isa::all().into_iter().map(run) {
            assert!((actual.0 - expected.0).abs() < 1e-4);
            assert_close(&actual.1.rules.values, &expected.1.rules.values, 1e-4);
            assert_close(&actual.1.words, &expected.1.words, 1e-4);
            assert_eq!(actual.2, expected.2);
        }
    }
}

#[test]
fn five_hundred_words_do_not_underflow() {
    // With equal weights every tree is as likely, and the Catalan numbers count them.
    let (length, shape) = (
        500,
        Shape {
            nonterminals: 2,
            preterminals: 3,
        },
    );
    let rules = RuleTable::from_fn(shape, |_, _, _| 0.04);
    let tables = Tables {
        root: &[0.5, 0.5],
        rules: &rules,
        words: &[-9.0; 1500],
    };
    let words = f64::from(length);
    let one_tree = 0.5f64.ln() + (words - 1.0) * f64::from(0.04f32).ln() - 9.0 * words;
    let shapes: f64 = (2..length)
        .map(f64::from)
        .map(|k| ((words - 1.0 + k) / k).ln())
        .sum();
    let labellings = (words - 1.0) * 2f64.ln() + words * 3f64.ln();

    let (mut chart, mut counts) = (DenseChart::new(), Counts::new(shape));
    assert!((chart.counts(tables, &mut counts) - (one_tree + shapes + labellings)).abs() < 1e-3);
    assert_close(&[counts.rules.values.iter().sum()], &[499.0], 0.05);
    assert!((chart.viterbi(tables).unwrap().log_probability - one_tree).abs() < 1e-3);
    assert_eq!(chart.logarithmic_sentences(), 0);
}

#[test]
fn a_symbol_that_trails_far_behind_can_still_win() {
    // Two left-branching chains that never meet. The first suits the opening, the second the rest.
    let shape = Shape {
        nonterminals: 2,
        preterminals: 2,
    };
    let rules = RuleTable::from_fn(shape, |parent, left, right| {
        if left % 2 == parent && right == 2 + parent {
            0.5
        } else {
            0.0
        }
    });
    let words = [[0.0, -10.0].repeat(30), [-10.0, 0.0].repeat(31)].concat();
    let parse = DenseChart::new().viterbi(Tables {
        root: &[0.5, 0.5],
        rules: &rules,
        words: &words,
    });
    let parse = parse.unwrap();
    assert_eq!(parse.tags, [1; 61]);
    assert!((parse.log_probability - (61.0 * 0.5f64.ln() - 300.0)).abs() < 1e-6);
}

#[test]
fn short_sentences_and_broken_weights_have_no_tree() {
    let mut chart = DenseChart::new();
    let mut broken = Case::random(0, [2, 2, 5], 1.0, 0.0);
    broken.words[..2].fill(f32::NAN);
    for case in [
        Case::random(0, [2, 2, 0], 1.0, 0.0),
        Case::random(0, [2, 2, 1], 1.0, 0.0),
        broken,
    ] {
        assert!(!chart.log_probability(case.tables()).is_finite());
        assert!(chart.viterbi(case.tables()).is_none());
    }
}
