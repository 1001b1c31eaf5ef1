//! `pcfg induce --init`: re-estimates a grammar file's weights by EM.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use chart::Likelihood;
use chart::sparse::{NoParse, Parser};
use grammar_core::text;
use rayon::prelude::*;
use treebank::{Contents, ReadOptions, transform};

use super::induce::Args;
use crate::grammar_file::{self, Format, IN_FOLDER};
use crate::{Global, files};

const DEFAULT_EPOCHS: usize = 10;
const METRICS: &str = "metrics.jsonl";

pub(super) fn run(args: &Args, init: &Path, global: &Global) -> Result<()> {
    let (out, metrics_file) = match Format::of(&args.out) {
        Some(Format::Gbnf) => bail!("GBNF has no weights; give --out a folder or a .pcfg file"),
        Some(_) if !args.out.is_dir() => (args.out.clone(), None),
        _ => (args.out.join(IN_FOLDER), Some(args.out.join(METRICS))),
    };
    ensure!(
        !args.out.join("model.json").exists(),
        "{} holds a trained model; choose another --out",
        args.out.display()
    );
    let has_result = out.exists() || metrics_file.as_deref().is_some_and(Path::exists);
    ensure!(
        args.training.overwrite || !has_result,
        "{} already holds a result; pass --overwrite to replace it, or another --out",
        args.out.display()
    );
    // The likelihood is sure to rise only from weights that sum to one.
    let grammar = args.reading.read(init, global)?.normalised();
    let mut parser = Parser::new(grammar).with_context(|| init.display().to_string())?;

    let options = args.treebank.options(global);
    let train_text = lines_of(&args.corpora, &options)?;
    let valid_text = args
        .valid
        .as_ref()
        .map(|path| lines_of(&[path], &options))
        .transpose()?;
    let train = sentences(&parser, &train_text);
    let valid = valid_text.as_deref().map(|text| sentences(&parser, text));

    let mut clock = Instant::now();
    let mut expectation = parser.expectation(&train)?;
    let before = likelihood(&expectation.logprobs, &train);
    let failure = expectation
        .logprobs
        .iter()
        .zip(&train)
        .find_map(|(result, tokens)| {
            Some(format!(
                "the first, {:?}, has {}",
                tokens[..tokens.len().min(12)].join(" "),
                result.as_ref().err()?
            ))
        });
    match failure {
        None => ensure!(before.sentences > 0, "the corpus has no sentences"),
        Some(failure) if before.sentences == 0 => bail!(
            "{} parses no sentence of the corpus; {failure}",
            init.display()
        ),
        Some(failure) => tracing::warn!(
            "{} of {} sentences are left out; {failure}",
            before.unparsed,
            train.len()
        ),
    }
    tracing::info!("before: {before}");

    let save = |parser: &Parser, metrics: &str| {
        grammar_file::write(parser.grammar(), Some(&out), None)?;
        metrics_file
            .iter()
            .try_for_each(|path| files::write(Some(path), metrics))
    };
    let mut metrics = String::new();
    for epoch in 1..=args.epochs.unwrap_or(DEFAULT_EPOCHS) {
        parser = Parser::new(expectation.maximise(parser.grammar()))?;
        let seconds = std::mem::replace(&mut clock, Instant::now())
            .elapsed()
            .as_secs_f64();
        // The next epoch's counts come with this epoch's likelihood.
        expectation = parser.expectation(&train)?;
        let (after, paused) = (likelihood(&expectation.logprobs, &train), Instant::now());
        tracing::info!("epoch {epoch}: {after}");
        let validation = valid.as_ref().map_or(after, |valid| {
            let logprobs: Vec<_> = valid
                .par_iter()
                .map(|tokens| parser.logprob(tokens))
                .collect();
            let validation = likelihood(&logprobs, valid);
            tracing::info!("  validation: {validation}");
            validation
        });
        let line = serde_json::json!({
            "epoch": epoch,
            "sentences": after.sentences,
            "train_seconds": seconds,
            "train_logprob": after.logprob,
            "train_perplexity": after.perplexity(),
            "valid_perplexity": validation.perplexity(),
            "valid_unparsed": validation.unparsed,
        });
        metrics += &format!("{line}\n");
        save(&parser, &metrics)?;
        clock += paused.elapsed();
    }
    if metrics.is_empty() {
        save(&parser, "")?;
    }
    tracing::info!("wrote {}", out.display());
    Ok(())
}

/// The files' text, with a line for each tree of a treebank.
fn lines_of(paths: &[impl AsRef<Path>], options: &ReadOptions) -> Result<String> {
    let mut all = String::new();
    for path in paths {
        match Contents::read(path.as_ref(), options)? {
            Contents::Text(text) => all.extend(text::lines(&text).flat_map(|line| [line, "\n"])),
            Contents::Trees(treebank) => {
                all.extend(
                    treebank
                        .trees()
                        .iter()
                        .map(|tree| transform::line(tree, None)),
                );
            }
        }
    }
    Ok(all)
}

/// A blank line is a sentence only if the grammar derives the empty string.
fn sentences<'a>(parser: &Parser, text: &'a str) -> Vec<Vec<&'a str>> {
    let keeps_blank = parser.logprob(&[]).is_ok();
    text.lines()
        .map(|line| parser.tokens(line))
        .filter(|tokens| keeps_blank || !tokens.is_empty())
        .collect()
}

fn likelihood(logprobs: &[Result<f64, NoParse>], sentences: &[Vec<&str>]) -> Likelihood {
    let mut total = Likelihood::default();
    for (logprob, tokens) in logprobs.iter().zip(sentences) {
        total.add(logprob.as_ref().ok().copied(), tokens.len());
    }
    total
}
