//! `pcfg score`: each sentence's probability.

use std::path::PathBuf;

use anyhow::Result;
use chart::Likelihood;
use chart::sparse::{NoParse, Parser};
use serde_json::value::RawValue;

use crate::Global;
use crate::grammar_file::{Reading, answer_each};
use crate::lines::Stream;
use crate::network_args::EstimateArgs;
use crate::records::{Format, Scored};

/// Print each sentence's log probability, and the perplexity of them all
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  pcfg score english.pcfg -i sentences.txt")]
pub struct Args {
    /// A grammar file or a trained model's folder
    #[arg(value_name = "G")]
    pub grammar: PathBuf,
    #[command(flatten)]
    pub stream: Stream,
    /// Also count each sentence's parses under a grammar file
    #[arg(long)]
    pub count: bool,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub estimate: EstimateArgs,
}

impl Args {
    pub fn run(&self, global: &Global) -> Result<()> {
        let parser = self.reading.parser(&self.grammar, global)?;
        let mut total = Likelihood::default();
        let too_long = |why: &str| self.failure(why, false);
        let over_long = self
            .stream
            .run(parser.grammar().unit(), global, too_long, |lines| {
                let scored = answer_each(&parser, lines, |tokens| {
                    let record = self.score(&parser, tokens).unwrap_or_else(|reason| {
                        let mut failure = self.failure(&reason, false);
                        // Past a limit the sentence may well have parses.
                        failure.parses.take_if(|_| !reason.is_rejection());
                        failure
                    });
                    (record, tokens.len())
                });
                scored
                    .iter()
                    .for_each(|(record, tokens)| total.add(record.logprob, *tokens));
                Ok(scored.into_iter().map(|(record, _)| record).collect())
            })?;
        (0..over_long).for_each(|_| total.add(None, 0));
        tracing::info!("{total}");
        Ok(())
    }

    /// A line with no probability keeps the columns of the others. In JSON it has no parses.
    pub fn failure(&self, reason: impl ToString, has_bound: bool) -> Scored {
        let is_text = self.stream.format == Format::Text;
        let none = RawValue::from_string("0".into()).ok();
        Scored {
            logprob: None,
            parses: none.filter(|_| self.count || !is_text),
            bound: (has_bound && is_text).then_some(f64::NEG_INFINITY),
            problem: Some(reason.to_string()),
        }
    }

    fn score(&self, parser: &Parser, tokens: &[&str]) -> Result<Scored, NoParse> {
        let mut record = Scored {
            logprob: Some(parser.logprob(tokens)?),
            ..Scored::default()
        };
        match self.count.then(|| parser.count(tokens)) {
            Some(Ok(count)) if count.is_infinite() => {
                record.parses = RawValue::from_string(format!("\"{count}\"")).ok()
            }
            Some(Ok(count)) => record.parses = RawValue::from_string(count.to_string()).ok(),
            Some(Err(reason)) => record.problem = Some(reason.to_string()),
            None => {}
        }
        Ok(record)
    }
}
