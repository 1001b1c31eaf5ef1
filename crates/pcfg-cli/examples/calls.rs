//! Times the library crates' own calls on the files in the current folder, and prints each call's
//! name and seconds. `cargo xtask bench crates` makes the files, at two sizes.

use std::fs::read_to_string;
use std::hint::black_box;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use chart::sparse::Parser;
use grammar_core::{Sampler, compiled, gbnf, nltk};
use neural::{Backend, Decoder, Model};
use pushdown::{Automaton, Recogniser};
use rand::SeedableRng;
use rayon::prelude::*;
use report::TreeDrawing;
use treebank::eval::{Gold, Protocol};
use treebank::{Corpus, Normalisation, ReadOptions, Treebank, extract};

fn time<R>(name: &str, call: impl FnOnce() -> R) -> R {
    let start = Instant::now();
    let result = black_box(call());
    println!("{name}\t{}", start.elapsed().as_secs_f64());
    result
}

fn tokenised(text: &str) -> Vec<Vec<&str>> {
    let lines = text.lines().map(str::split_ascii_whitespace);
    lines.map(Iterator::collect).collect()
}

fn grammars() -> Result<()> {
    let text = read_to_string("grammar.pcfg")?;
    let grammar = time("nltk::read", || nltk::read(&text, Default::default()))?;
    time("nltk::write", || nltk::write(&grammar));
    let bytes = time("compiled::write", || compiled::write(&grammar));
    time("compiled::read", || compiled::read(&bytes))?;
    time("Sampler::new", || Sampler::new(&grammar, None))?;
    time("Parser::new", || Parser::new(grammar))?;
    Ok(())
}

fn sentences() -> Result<()> {
    let grammar = nltk::read(&read_to_string("demo.pcfg")?, Default::default())?;
    let text = read_to_string("sentences.txt")?;
    let (sampler, parser) = (Sampler::new(&grammar, None)?, Parser::new(grammar)?);
    let (sentences, mut random) = (tokenised(&text), rand_chacha::ChaCha8Rng::seed_from_u64(1));
    time("Sampler::sentence", || {
        (0..sentences.len()).try_for_each(|_| sampler.sentence(&mut random).map(drop))
    })?;
    let each = || sentences.par_iter();
    time("Parser::parse", || {
        each().try_for_each(|tokens| parser.parse(tokens).map(drop))
    })?;
    time("Parser::logprob", || {
        each().try_for_each(|tokens| parser.logprob(tokens).map(drop))
    })?;
    Ok(())
}

fn trees() -> Result<()> {
    let options = ReadOptions::default();
    let read = time("Treebank::read", || {
        Treebank::read(&["trees.mrg"], &options)
    })?;
    time("extract::grammar", || {
        extract::grammar(read.trees(), &Default::default())
    })?;
    time("Gold::new, then score", || {
        Gold::new(&read, &options.punctuation, Protocol::Standard)?.score(&read)
    })?;
    time("TreeDrawing::new, then text", || {
        let draw = |tree| TreeDrawing::new(tree).map(|drawing| drop(black_box(drawing.text(100))));
        read.trees().par_iter().try_for_each(draw)
    })?;
    Ok(())
}

fn characters() -> Result<()> {
    let (grammar, text) = (read_to_string("sums.gbnf")?, read_to_string("sum.txt")?);
    let automaton = Automaton::new(&gbnf::read(&grammar)?, None)?;
    let mut recogniser = Recogniser::new(Arc::new(automaton));
    time("Recogniser::take", || recogniser.take(text.as_bytes()));
    ensure!(recogniser.is_complete(), "sum.txt is not a sum");
    Ok(())
}

fn models() -> Result<()> {
    let text = read_to_string("train.txt")?;
    time("Corpus::add_text", || {
        Corpus::new(Normalisation::Standard).add_text(&text);
    });
    let model = time("Model::load", || {
        Model::load("model".as_ref(), Backend::cpu())
    })?;
    let text = read_to_string("newspaper.txt")?;
    let sentences = tokenised(&text);
    time("Model::parse", || model.parse(&sentences, Decoder::Viterbi));
    time("Model::score", || {
        model.score(&sentences, NonZeroUsize::MIN, 0)
    });
    Ok(())
}

fn main() -> Result<()> {
    [grammars, sentences, trees, characters, models]
        .iter()
        .try_for_each(|part| part())
}
