//! `parse`, `score` and `eval` with a trained model.

use anyhow::{Context, Result, bail};
use neural::{Decoder, Model, Perplexity};
use pcfg_cli::Global;
use pcfg_cli::commands::parse::Decode;
use pcfg_cli::commands::{eval, parse, score};
use pcfg_cli::lines::Line;
use pcfg_cli::records::{Parsed, Record, Scored};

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
    let options = &args.estimate;
    let model = Model::load(&args.grammar, backend(&options.device)?)?;
    let (mut perplexity, mut total) = (Perplexity::default(), 0);
    args.stream.run(global, |lines| {
        let estimates = model.score(&tokens(lines), options.samples, options.seed);
        total += lines.len();
        estimates
            .iter()
            .flatten()
            .for_each(|estimate| perplexity.add(estimate));
        let records = estimates.into_iter().map(|estimate| match estimate {
            Ok(estimate) => Scored {
                logprob: Some(estimate.log_probability),
                bound: estimate.bound,
                ..Scored::default()
            },
            Err(problem) => Scored::failure(problem.to_string()),
        });
        Ok(records.collect())
    })?;
    let (value, scored) = (perplexity.value(), perplexity.sentences());
    match perplexity.bound() {
        _ if scored == 0 => {}
        None => tracing::info!("perplexity {value:.2} over {scored} of {total} sentences"),
        Some(bound) => tracing::info!(
            "perplexity {value:.2} (importance-weighted, K = {}), bound {bound:.2}, over {scored} of {total} sentences",
            options.samples
        ),
    }
    Ok(())
}

pub fn eval(args: &eval::Args, global: &Global) -> Result<()> {
    let model = Model::load(&args.predicted, backend(&args.device)?)?;
    args.run_with(global, |sentences| {
        let parses = model
            .parse_words(sentences, decoder(args.decode))
            .into_iter()
            .zip(sentences);
        parses
            .map(|(parse, words)| {
                let start = || words[..words.len().min(8)].join(" ");
                Ok(parse
                    .with_context(|| {
                        format!("{}: the tree of \"{} ...\"", args.gold.display(), start())
                    })?
                    .tree)
            })
            .collect()
    })
}
