//! `pcfg parse`: a tree for each sentence.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use chart::sparse::{NoParse, Parser};

use crate::Global;
use crate::grammar_file::{Reading, answer_each};
use crate::lines::Stream;
use crate::network_args::DeviceArgs;
use crate::records::{Parsed, Record};

/// Print a tree for each sentence
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  echo 'the dog saw a cat' | pcfg parse english.pcfg")]
pub struct Args {
    /// A grammar file or a trained model's folder
    #[arg(required = true, value_name = "G")]
    pub grammars: Vec<PathBuf>,
    #[command(flatten)]
    pub stream: Stream,
    /// Which tree to choose
    #[arg(long, value_enum, default_value_t)]
    pub decode: Decode,
    /// Print up to K trees of a grammar file, best first: with tabs between them, or as the key `kbest`
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub kbest: Option<u32>,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub device: DeviceArgs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Decode {
    /// The most probable derivation
    #[default]
    Viterbi,
    /// Minimum Bayes risk: the tree with the most spans right, in expectation
    Mbr,
}

impl Decode {
    pub fn parse(self, parser: &Parser, tokens: &[&str]) -> Result<chart::sparse::Parse, NoParse> {
        match self {
            Self::Viterbi => parser.parse(tokens),
            Self::Mbr => parser.minimum_risk(tokens),
        }
    }
}

impl Args {
    pub fn run(&self, global: &Global) -> Result<()> {
        let [path] = &self.grammars[..] else {
            bail!(
                "expected one grammar file; give the sentences with -i FILE or on standard input"
            );
        };
        ensure!(
            self.kbest.is_none() || self.decode == Decode::Viterbi,
            "--kbest lists the most probable derivations, so it does not go with --decode mbr"
        );
        let parser = self.reading.parser(path, global)?;
        self.stream
            .run_over(parser.grammar().unit(), global, |lines| {
                Ok(answer_each(&parser, lines, |tokens| {
                    self.parse(&parser, tokens).unwrap_or_else(|reason| Parsed {
                        kbest: self.kbest.map(|_| Vec::new()),
                        ..Parsed::failure(reason.to_string())
                    })
                }))
            })
    }

    fn parse(&self, parser: &Parser, tokens: &[&str]) -> Result<Parsed, NoParse> {
        let record = |parse: chart::sparse::Parse| Parsed::new(parse.tree, parse.logprob);
        let Some(k) = self.kbest else {
            return self.decode.parse(parser, tokens).map(record);
        };
        let best: Vec<_> = parser
            .kbest(tokens)?
            .take(k as usize)
            .collect::<Result<_, _>>()?;
        let first = record(best[0].clone());
        Ok(Parsed {
            kbest: Some(best.into_iter().map(record).collect()),
            ..first
        })
    }
}
