//! `parse`, `score` and `eval` with a trained model.

use anyhow::{Result, bail, ensure};
use chart::Likelihood;
use grammar_core::Tree;
use neural::{Decoder, Kind, Model};
use pcfg_cli::Global;
use pcfg_cli::commands::parse::Decode;
use pcfg_cli::commands::{eval, parse, score};
use pcfg_cli::lines::Line;
use pcfg_cli::records::{Format, Parsed, Record, Scored};

use crate::backend;

fn decoder(decode: Decode) -> Decoder {
    match decode {
        Decode::Viterbi => Decoder::Viterbi,
        Decode::Mbr => Decoder::MinimumRisk,
    }
}

fn tokens<'a>(lines: &[Line<'a>]) -> Vec<Vec<&'a str>> {
    lines.iter().map(Line::tokens).collect()
}

pub fn parse(args: &parse::Args, global: &Global) -> Result<()> {
    let [folder] = &args.grammars[..] else {
        bail!("give one model; for a file of sentences, put -i before its name");
    };
    ensure!(
        args.kbest.is_none(),
        "--kbest needs a grammar file; a model gives one tree a sentence"
    );
    let model = Model::load(folder, backend(&args.device)?)?;
    args.stream.run(global, |lines| {
        let parses = model
            .parse(&tokens(lines), decoder(args.decode))
            .into_iter();
        let records = parses.map(|parse| match parse {
            Ok(parse) => Parsed {
                tree: parse.tree,
                logprob: parse.log_probability,
                ..Parsed::default()
            },
            Err(problem) => Parsed::failure(problem.to_string()),
        });
        Ok(records.collect())
    })
}

pub fn score(args: &score::Args, global: &Global) -> Result<()> {
    ensure!(
        !args.count,
        "--count needs a grammar file; a model allows every tree"
    );
    let options = &args.estimate;
    let model = Model::load(&args.grammar, backend(&options.device)?)?;
    let has_bound = model.config().model.kind == Kind::Compound;
    let (mut total, mut bound) = (Likelihood::default(), Likelihood::default());
    args.stream.run(global, |lines| {
        let estimates = model.score(&tokens(lines), options.samples, options.seed);
        for estimate in estimates.iter().map(|estimate| estimate.ok()) {
            let words = estimate.map_or(0, |estimate| estimate.words);
            total.add(estimate.map(|estimate| estimate.log_probability), words);
            bound.add(estimate.and_then(|estimate| estimate.bound), words);
        }
        let records = estimates.into_iter().map(|estimate| match estimate {
            Ok(estimate) => Scored {
                logprob: Some(estimate.log_probability),
                bound: estimate.bound,
                ..Scored::default()
            },
            // The text format keeps its columns.
            Err(problem) if args.stream.format == Format::Text => Scored {
                bound: has_bound.then_some(f64::NEG_INFINITY),
                problem: Some(problem.to_string()),
                ..Scored::default()
            },
            Err(problem) => Scored::failure(problem.to_string()),
        });
        Ok(records.collect())
    })?;
    match bound.perplexity() {
        None => tracing::info!("{total}"),
        Some(bound) => tracing::info!(
            "{total} (importance-weighted, K = {}); variational bound {bound:.3}",
            options.samples
        ),
    }
    Ok(())
}

pub fn eval(args: &eval::Args, global: &Global) -> Result<()> {
    let model = Model::load(&args.predicted, backend(&args.device)?)?;
    args.run_with(
        global,
        |mark| model.sees_mark(mark),
        |sentences| {
            let parses = model.parse_words(sentences, decoder(args.decode));
            let trees = parses.into_iter().zip(sentences).map(|(parse, words)| {
                parse.map(|parse| parse.tree).unwrap_or_else(|problem| {
                    tracing::warn!("no parse for \"{} ...\": {problem}", words[..2].join(" "));
                    Tree::no_parse()
                })
            });
            Ok(trees.collect())
        },
    )
}
