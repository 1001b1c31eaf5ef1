//! `pcfg parse`: a tree for each sentence.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use chart::sparse::{NoParse, Parser};

use crate::Global;
use crate::grammar_file::{Reading, answer_each};
use crate::lines::Stream;
use crate::network_args::DeviceArgs;
use crate::records::Parsed;

/// Print a tree for each sentence
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  \
    echo 'the dog saw a cat' | pcfg parse english.pcfg\n  \
    pcfg parse runs/first runs/second runs/third -i more.txt --marginals")]
pub struct Args {
    /// A grammar file or a trained model's folder; several models vote
    #[arg(required = true, value_name = "G")]
    pub grammars: Vec<PathBuf>,
    #[command(flatten)]
    pub stream: Stream,
    /// Which tree to choose [default: viterbi; mbr for votes and factored models]
    #[arg(long, value_enum)]
    pub decode: Option<Decode>,
    /// Print each span's probability too: after a tab as START:END=P, or as the key `marginals`
    #[arg(long, conflicts_with = "kbest")]
    pub marginals: bool,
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
                "expected one grammar file, as only trained models vote; give the sentences with -i FILE or on standard input"
            );
        };
        ensure!(
            self.kbest.is_none() || self.decode != Some(Decode::Mbr),
            "--kbest lists the most probable derivations, so it does not go with --decode mbr"
        );
        let parser = self.reading.parser(path, global)?;
        self.stream.run(
            parser.grammar().unit(),
            global,
            |why| self.failure(why),
            |lines| {
                Ok(answer_each(&parser, lines, |tokens| {
                    self.parse(&parser, tokens)
                        .unwrap_or_else(|reason| self.failure(reason))
                }))
            },
        )?;
        Ok(())
    }

    /// A line with no tree keeps the keys and columns of the others.
    pub fn failure(&self, reason: impl ToString) -> Parsed {
        Parsed {
            kbest: self.kbest.map(|_| Vec::new()),
            marginals: self.marginals.then(Vec::new),
            problem: Some(reason.to_string()),
            ..Parsed::default()
        }
    }

    fn parse(&self, parser: &Parser, tokens: &[&str]) -> Result<Parsed, NoParse> {
        let record = |parse: chart::sparse::Parse| Parsed::new(parse.tree, parse.logprob);
        let Some(k) = self.kbest else {
            let parsed = record(self.decode.unwrap_or_default().parse(parser, tokens)?);
            return Ok(match self.marginals {
                true => parsed.with_marginals(parser.span_marginals(tokens)?),
                false => parsed,
            });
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
