//! `parse`, `score` and `eval` with a trained model.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use chart::Likelihood;
use grammar_core::{Tree, Unit};
use neural::{Branching, Charted, Decoder, Kind, Vote};
use pcfg_cli::Global;
use pcfg_cli::commands::parse::Decode;
use pcfg_cli::commands::{eval, parse, score};
use pcfg_cli::grammar_file::is_network;
use pcfg_cli::lines::Line;
use pcfg_cli::network_args::DeviceArgs;
use pcfg_cli::records::{Parsed, Scored};

use crate::{backend, open};

pub fn load_vote(
    folders: &[impl AsRef<Path>],
    decode: Option<Decode>,
    device: &DeviceArgs,
) -> Result<Vote> {
    let vote = Vote::load(folders, backend(device)?)?;
    let vote = vote.decoding(decode.map(|decode| match decode {
        Decode::Viterbi => Decoder::Viterbi,
        Decode::Mbr => Decoder::MinimumRisk,
    }))?;
    match (vote.members().len(), vote.branching()) {
        (1, Branching::None) => {}
        (1, prior) => tracing::info!("branching prior: {prior}"),
        (members, prior) => tracing::info!("a vote of {members} models; branching prior: {prior}"),
    }
    Ok(vote)
}

fn tokens<'a>(lines: &[Line<'a>]) -> Vec<Vec<&'a str>> {
    lines.iter().map(Line::tokens).collect()
}

pub fn parse(args: &parse::Args, global: &Global) -> Result<()> {
    if let Some(file) = args.grammars.iter().find(|path| !is_network(path)) {
        bail!(
            "{} is not a model's folder, and only models vote; for a file of sentences, put -i \
             before its name",
            file.display()
        );
    }
    ensure!(
        args.kbest.is_none(),
        "--kbest needs a grammar file; a model gives one tree a sentence"
    );
    let vote = load_vote(&args.grammars, args.decode, &args.device)?;
    let record = |parse: neural::Parsed| Parsed {
        tree: parse.tree,
        logprob: parse.log_probability,
        ..Parsed::default()
    };
    let too_long = |why: &str| args.failure(why);
    args.stream.run(Unit::Words, global, too_long, |lines| {
        let records: Vec<_> = if args.marginals {
            let with_spans = |chart: Charted| record(chart.parsed).with_marginals(chart.spans);
            let charts = vote.marginals(&tokens(lines)).into_iter();
            charts.map(|chart| chart.map(with_spans)).collect()
        } else {
            let parses = vote.parse(&tokens(lines)).into_iter();
            parses.map(|parse| parse.map(record)).collect()
        };
        let records = records.into_iter();
        Ok(records
            .map(|record| record.unwrap_or_else(|problem| args.failure(problem)))
            .collect())
    })?;
    Ok(())
}

pub fn score(args: &score::Args, global: &Global) -> Result<()> {
    ensure!(
        !args.count,
        "--count needs a grammar file; a model allows every tree"
    );
    let options = &args.estimate;
    let model = open::load(&args.grammar, &options.device)?;
    let has_bound = model.config().model.kind == Kind::Compound;
    let (mut total, mut bound) = (Likelihood::default(), Likelihood::default());
    let too_long = |why: &str| args.failure(why, has_bound);
    let over_long = args.stream.run(Unit::Words, global, too_long, |lines| {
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
            Err(problem) => args.failure(problem, has_bound),
        });
        Ok(records.collect())
    })?;
    (0..over_long).for_each(|_| total.add(None, 0));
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
    let vote = load_vote(&[&args.predicted], args.decode, &args.device)?;
    let prior = Some(vote.branching()).filter(|&prior| prior != Branching::None);
    args.run_with(global, prior.map(|prior| prior.to_string()), |sentences| {
        let parses = vote.parse_gold(sentences).into_iter();
        let trees = parses.zip(sentences).map(|(parse, tokens)| {
            parse.map(|parse| parse.tree).unwrap_or_else(|problem| {
                let (first, second) = (tokens[0].0, tokens[1].0);
                tracing::warn!("no parse for \"{first} {second} ...\": {problem}");
                Tree::no_parse()
            })
        });
        Ok(trees.collect())
    })
}
