use grammar_core::{Grammar, Symbol, nltk};
use treebank::Treebank;
use treebank::extract::{self, Settings, Unknown};

use crate::{shared, trees};

const TREES: &str = "
    ( (S (NP-SBJ (D the) (J old) (J grey) (N dog)) (VP (V barked) (NP (-NONE- *)))))
    ( (S (NP-SBJ (D the) (N dog)) (VP (V saw) (NP (D the) (N cat)))))
    (ROOT (NP (D the) (N dog)))";

/// The rules of `parent`, as the grammar file has them.
fn rules(grammar: &Grammar, parent: &str) -> Vec<String> {
    let start = format!("{parent} -> ");
    let text = nltk::write(grammar);
    let rules = text.lines().filter_map(|line| line.strip_prefix(&start));
    rules.map(String::from).collect()
}

fn extracted(text: &str, settings: Settings) -> Grammar {
    extract::grammar(trees(text).trees(), &settings).unwrap()
}

#[test]
fn plain_weights_are_relative_frequencies() {
    let grammar = extracted(TREES, Settings::plain());
    assert_eq!(rules(&grammar, "NP"), ["D J J N [0.25]", "D N [0.75]"]);
    assert_eq!(rules(&grammar, "VP"), ["V [0.5]", "V NP [0.5]"]);
    assert_eq!(rules(&grammar, "N"), ["'dog' [0.75]", "'cat' [0.25]"]);
    assert_eq!(grammar.conventions(), &Default::default());
}

#[test]
fn parents_and_sisters_split_symbols_that_print_as_before() {
    let settings = Settings {
        parents: 1,
        horizontal: Some(1),
        unknown: Unknown::Single,
        ..Settings::plain()
    };
    let grammar = extracted(TREES, settings);
    assert_eq!(rules(&grammar, "NP^S"), ["D /NP^S<D [0.5]", "D N [0.5]"]);
    assert_eq!(rules(&grammar, "/NP^S<D"), ["J /NP^S<J [1.0]"]);
    assert_eq!(rules(&grammar, "N"), ["'dog' [0.75]", "'<unk>' [0.25]"]);
    let mut labels: Vec<_> = grammar
        .nonterminals()
        .filter_map(|id| grammar.label(id))
        .collect();
    labels.sort_unstable();
    labels.dedup();
    assert_eq!(labels, ["D", "J", "N", "NP", "S", "TOP", "V", "VP"]);
}

#[test]
fn labels_that_look_like_our_marks_survive_the_file() {
    let grammar = extracted("(A^B (/ it's) (C|D \") plus (E \\())", Settings::default());
    let grammar = nltk::read(&nltk::write(&grammar), Default::default()).unwrap();
    let mut labels: Vec<_> = grammar
        .nonterminals()
        .filter_map(|id| grammar.label(id))
        .collect();
    labels.sort_unstable();
    assert_eq!(labels, ["/", "A^B", "C|D", "E", "TOP"]);
}

#[test]
fn a_treebank_without_words_is_an_error() {
    let empty = trees("(())\n( (S (-NONE- *)))");
    assert!(extract::grammar(empty.trees(), &Settings::default()).is_err());
}

#[test]
fn the_raw_penn_sample_has_the_known_counts() {
    let Some(archive) = shared("corpora/treebank.zip") else {
        return;
    };
    let treebank = Treebank::read(&[archive], &Default::default()).unwrap();
    let grammar = extract::raw_grammar(treebank.trees()).unwrap();
    let mut kinds = [0; 4];
    for rule in grammar.rules() {
        kinds[match rule.children {
            [Symbol::Terminal(_)] => 0,
            children => children.len().min(3),
        }] += 1;
    }
    assert_eq!(
        (grammar.nonterminals().len(), kinds),
        (707, [13_781, 666, 1_848, 5_468])
    );
    let reread = nltk::read(&nltk::write(&grammar), Default::default()).unwrap();
    assert_eq!(reread.starts().len(), grammar.starts().len());
}
