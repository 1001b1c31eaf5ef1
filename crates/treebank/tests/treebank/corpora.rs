//! Real treebanks, against counts and baselines from other tools.

use treebank::eval::{Gold, Protocol};
use treebank::transform::{clean, words};
use treebank::{Error, Normalisation, ReadOptions, Treebank};

use crate::shared;

fn read(archive: &str, skip_broken: bool) -> Option<Result<Treebank, Error>> {
    let options = ReadOptions {
        skip_broken,
        ..ReadOptions::default()
    };
    Some(Treebank::read(&[shared(archive)?], &options))
}

fn gold(treebank: &Treebank) -> Gold<'_> {
    Gold::new(treebank, &Default::default(), Protocol::Standard).unwrap()
}

#[test]
fn the_penn_sample_gives_the_known_baselines() {
    let Some(whole) = read("corpora/treebank.zip", false) else {
        return;
    };
    let whole = whole.unwrap();
    assert_eq!(whole.trees().len(), 3914);
    let split = (0..3914).position(|index| whole.origin(index).contains("wsj_0100"));
    let (dev, test) = whole.trees().split_at(split.unwrap());
    let [dev, test] = [dev, test].map(|trees| Treebank::from_trees("part", trees.into()));
    assert_eq!(
        (gold(&dev).words().len(), gold(&test).words().len()),
        (1914, 1987)
    );
    let baselines = gold(&test).baselines();
    let found = format!(
        "{:.1} {:.1}",
        baselines.left.sentence_f1, baselines.right.sentence_f1
    );
    assert_eq!(found, "8.3 39.7");
}

#[test]
fn craft_and_keyaki_read_and_keep_their_words() {
    for (archive, count) in [
        ("corpora/craft.tar.gz", 30_830),
        ("corpora/keyaki.tar.gz", 19_621),
    ] {
        let Some(treebank) = read(archive, false) else {
            return;
        };
        let treebank = treebank.unwrap();
        assert_eq!(treebank.trees().len(), count);
        let gold = gold(&treebank);
        let words = gold.words();
        assert!(words.len() > count * 9 / 10);
        let is_debris =
            |word: &&str| word.starts_with("*T*") || word.ends_with(";JP") || *word == "。";
        assert_eq!(words.concat().into_iter().find(is_debris), None);
        assert!(gold.unlisted_punctuation().is_empty());
    }
}

#[test]
fn masc_names_its_broken_file_and_reads_without_it() {
    let Some(strict) = read("corpora/masc.tar.gz", false) else {
        return;
    };
    let message = strict.unwrap_err().to_string();
    assert!(
        message.contains("enron-thread-159550.mrg: line "),
        "{message}"
    );
    let lenient = read("corpora/masc.tar.gz", true).unwrap().unwrap();
    assert!(lenient.trees().len() > 5700 && (1..10).contains(&lenient.broken()));
    let mut tokens = lenient.trees().iter().flat_map(|tree| tree.tokens());
    assert_eq!(tokens.find(|token| token.trim().is_empty()), None);
}

#[test]
fn spelling_and_tags_nearly_always_drop_the_same_tokens() {
    let Some(treebank) = read("corpora/treebank.zip", false) else {
        return;
    };
    let differing = treebank
        .unwrap()
        .trees()
        .iter()
        .map(clean)
        .filter(|tree| {
            let tokens: Vec<&str> = tree.tokens().collect();
            let by_spelling = Normalisation::Standard.kept(&tokens).map(|at| tokens[at]);
            !by_spelling.eq(words(tree, Some(&Default::default())))
        })
        .count();
    // In that one, a word is tagged as a quotation mark.
    assert_eq!(differing, 1);
}
