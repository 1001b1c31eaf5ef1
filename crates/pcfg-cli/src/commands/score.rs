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
use crate::records::{Format, Record, Scored};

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
        self.stream
            .run_over(parser.grammar().unit(), global, |lines| {
                let scored = answer_each(&parser, lines, |tokens| {
                    let record = self.score(&parser, tokens).unwrap_or_else(|reason| {
                        let failure = Scored::failure(reason.to_string());
                        let has_count = reason.is_rejection()
                            && (self.count || self.stream.format == Format::Jsonl);
                        Scored {
                            parses: failure.parses.filter(|_| has_count),
                            ..failure
                        }
                    });
                    (record, tokens.len())
                });
                scored
                    .iter()
                    .for_each(|(record, tokens)| total.add(record.logprob, *tokens));
                Ok(scored.into_iter().map(|(record, _)| record).collect())
            })?;
        tracing::info!("{total}");
        Ok(())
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
