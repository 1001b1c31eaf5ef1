use std::collections::BTreeSet;
use std::ops::Range;

use proptest::prelude::*;
use treebank::eval::{Gold, Protocol, Report};
use treebank::{Error, Normalisation, Treebank, restore};

use crate::trees;

const GOLD: &str = "( (S (NP-SBJ (DT The) (NN dog)) (, ,) (VP (VBD owed) (NP (-NONE- *))
    (NP ($ $) (CD 5) (NNS dollars))) (. .)))\n( (INTJ (UH Oh) (. !)))";

fn score_as(protocol: Protocol, gold: &str, predicted: &str) -> Result<Report, Error> {
    Gold::new(&trees(gold), &Default::default(), protocol)?.score(&trees(predicted))
}

fn score(gold: &str, predicted: &str) -> Report {
    score_as(Protocol::Standard, gold, predicted).unwrap()
}

#[test]
fn punctuation_tags_and_forms_make_no_difference() {
    // Each has the gold spans "The dog" and "5 dollars", and lacks "owed 5 dollars".
    for predicted in [
        "(X (X (X (T The) (T dog) (T ,)) (T owed)) (X (T $) (X (T 5) (T dollars))) (T .))\n(X Oh !)",
        "(X (X (X The dog) owed) (X 5 dollars))\n(X Oh)",
        "(X (X (X the <unk>) owed) (X $ (X N dollars)))",
        "(X `` (X (X The dog ,) owed) (X $ 5 dollars) . '')",
    ] {
        let report = score(GOLD, predicted);
        assert_eq!(report.predicted.sentence_f1, 200.0 / 3.0, "{predicted}");
        assert_eq!((report.sentences, report.skipped), (1, 1));
        let labels: Vec<_> = report
            .labels
            .iter()
            .map(|row| (&*row.label, row.recall))
            .collect();
        assert_eq!(labels, [("NP", 100.0), ("VP", 0.0)]);
    }
}

#[test]
fn a_model_is_given_the_marks_it_was_trained_with() {
    let treebank = trees(GOLD);
    let gold = Gold::new(&treebank, &Default::default(), Protocol::Standard).unwrap();
    let vocabulary = treebank::Vocabulary::commonest([(",", 1)], 9);
    let given = |preset: Normalisation| {
        gold.words_and(|mark| preset.sees_mark(&vocabulary, mark))[0].join(" ")
    };
    assert_eq!(given(Normalisation::Standard), "The dog owed 5 dollars");
    assert_eq!(given(Normalisation::Punctuated), "The dog , owed 5 dollars");
}

#[test]
fn an_unfamiliar_punctuation_tag_is_noticed() {
    let treebank = trees("(S (N a) (Mark ,) (V b) (Sign +) (. .))");
    let gold = Gold::new(&treebank, &Default::default(), Protocol::Standard).unwrap();
    assert_eq!(gold.unlisted_punctuation(), ["Mark"]);
}

#[test]
fn sentence_f1_averages_and_corpus_f1_pools() {
    let gold = "(S a b)\n(S (A a b) c d)\n(S (A a b) c)";
    let report = score(gold, "(X a b)\n(X (X a b) (X c d))\n(())");
    assert_eq!(report.predicted.sentence_f1, (100.0 + 200.0 / 3.0) / 3.0);
    assert_eq!((report.predicted.corpus_f1, report.no_parse), (50.0, 1));
}

#[test]
fn kims_protocol_keeps_a_top_unary_chain() {
    let f1 = |gold| {
        score_as(Protocol::Kim, gold, "(X (X a b) c)")
            .unwrap()
            .predicted
            .sentence_f1
    };
    assert_eq!(f1("( (S (A a b) c))"), 100.0);
    assert_eq!(f1("( (S (VP (A a b) c)))"), 200.0 / 3.0);
}

#[test]
fn other_sentences_are_refused() {
    let message = |predicted| {
        score_as(Protocol::Standard, GOLD, predicted)
            .unwrap_err()
            .to_string()
    };
    for predicted in ["(X Quite other words stand here)", "(X The dog owed 5)"] {
        assert!(message(predicted).contains("is not the sentence of text, line 1"));
    }
    assert!(message("(X a)\n(X b)\n(X c)").contains("3 trees for 2 gold trees"));
}

/// Every binary tree over a span, as its spans and its chance under random splitting.
fn binary_trees(span: Range<usize>) -> Vec<(Vec<Range<usize>>, f64)> {
    if span.len() == 1 {
        return vec![(Vec::new(), 1.0)];
    }
    let mut all = Vec::new();
    for split in span.start + 1..span.end {
        for (left, p) in binary_trees(span.start..split) {
            for (right, q) in binary_trees(split..span.end) {
                let spans = [vec![span.clone()], left.clone(), right].concat();
                all.push((spans, p * q / (span.len() - 1) as f64));
            }
        }
    }
    all
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::with_cases(40)
    })]

    /// Scores every binary tree, printed with its punctuation, against plain sets of spans.
    #[test]
    fn scores_and_baselines_agree_with_enumeration(
        gaps in prop::collection::vec(any::<bool>(), 3..7),
        choice: prop::sample::Index,
        dropped: u8,
    ) {
        let length = gaps.len();
        let tokens = gaps.iter().flat_map(|&comma| [",", "w"].into_iter().skip(usize::from(comma)));
        let tokens: Vec<&str> = tokens.collect();
        let positions: Vec<usize> = Normalisation::Standard.kept(&tokens).collect();
        let tree = |spans: &[Range<usize>]| {
            let labelled = spans.iter().map(|span| (span.clone(), "X"));
            restore(&tokens, &positions, labelled, vec!["T"; length])
        };
        let set = |spans: &[Range<usize>]| -> BTreeSet<_> {
            spans.iter().filter(|span| span.len() < length).map(|span| (span.start, span.end)).collect()
        };
        let all = binary_trees(0..length);
        let mut gold_spans = choice.get(&all).0.clone();
        gold_spans.retain(|span| dropped >> span.start & 1 == 0);
        let gold = Treebank::from_trees("gold", vec![tree(&gold_spans)]);
        let gold = Gold::new(&gold, &Default::default(), Protocol::Standard).unwrap();

        let mut scores = Vec::new();
        for (spans, _) in &all {
            let f1 = gold.score(&trees(&tree(spans).to_string())).unwrap().predicted.sentence_f1;
            let (ours, theirs) = (set(spans), set(&gold_spans));
            let matched = ours.intersection(&theirs).count() as f64;
            prop_assert_eq!(f1, 200.0 * matched / (ours.len() + theirs.len()) as f64);
            scores.push(f1);
        }
        let baselines = gold.baselines();
        let mean: f64 = scores.iter().zip(&all).map(|(f1, (_, chance))| f1 * chance).sum();
        prop_assert!((baselines.random.sentence_f1 - mean).abs() < 1e-9);
        prop_assert_eq!(baselines.right.sentence_f1, scores[0]);
        prop_assert_eq!(baselines.left.sentence_f1, scores[scores.len() - 1]);
        prop_assert_eq!(baselines.binarised_gold.sentence_f1, scores.into_iter().fold(0.0, f64::max));
    }
}

#[test]
fn agreement_ignores_the_gold_spans_and_the_punctuation() {
    let treebank = trees(GOLD);
    let gold = Gold::new(&treebank, &Default::default(), Protocol::Kim).unwrap();
    let left = trees("(X (X (X (X The dog ,) owed) $ 5) dollars .)");
    // One of three spans and one of one: "The dog owed".
    for (other, f1) in [("(X (X The dog owed) 5 dollars)", 50.0), ("(())", 0.0)] {
        let other = trees(other);
        assert_eq!(gold.agreement(&left, &other).unwrap().sentence_f1, f1);
        assert_eq!(gold.agreement(&other, &left).unwrap().corpus_f1, f1);
    }
}
