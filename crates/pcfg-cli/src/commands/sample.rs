//! `pcfg sample`: sentences or trees drawn from a grammar.

use std::path::PathBuf;

use anyhow::{Context, Result};
use grammar_core::{Grammar, Sampler};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::grammar_file::Reading;
use crate::records::Format;
use crate::{Global, files};

/// How many are drawn in parallel before they are printed.
const BATCH: u64 = 4096;

/// Draw sentences or trees from a grammar
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  pcfg sample english.pcfg -n 1000 --seed 1 > corpus.txt")]
pub struct Args {
    /// A grammar file
    #[arg(value_name = "G")]
    pub grammar: PathBuf,
    /// How many to draw
    #[arg(long = "number", short, value_name = "N", default_value_t = 10)]
    pub number: u64,
    /// The same seed gives the same sentences, with or without --trees
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub seed: u64,
    /// Print trees instead of sentences
    #[arg(long)]
    pub trees: bool,
    /// The most rules between the root and a leaf [default: 100 more than the shallowest tree has]
    #[arg(long, value_name = "D")]
    pub max_depth: Option<usize>,
    /// With jsonl, each is an object with the key `text` or `tree`: one line, whatever it holds
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub reading: Reading,
}

impl Args {
    pub fn run(&self, global: &Global) -> Result<()> {
        let grammar = self.reading.read(&self.grammar, global)?;
        self.sample(&grammar)
            .with_context(|| self.grammar.display().to_string())
    }

    /// Prints what the arguments ask for, drawn from `grammar`.
    pub fn sample(&self, grammar: &Grammar) -> Result<()> {
        let sampler = Sampler::new(grammar, self.max_depth)?;
        if sampler.coverage() < 0.99 {
            tracing::info!(
                "drawing among the trees of depth {} or less (--max-depth), which hold {:.1}% of the probability",
                sampler.max_depth(),
                100.0 * sampler.coverage()
            );
        }
        let seeded = ChaCha8Rng::seed_from_u64(self.seed);
        // Each draw has a stream of its own, so the result does not depend on the threads.
        let draw = |index| {
            let mut random = seeded.clone();
            random.set_stream(index);
            let (key, text) = match self.trees {
                true => ("tree", sampler.tree(&mut random)?.to_string()),
                false => ("text", sampler.sentence(&mut random)?),
            };
            Ok(match self.format {
                Format::Text => text + "\n",
                Format::Jsonl => format!("{}\n", serde_json::json!({ key: text })),
            })
        };
        for first in (0..self.number).step_by(BATCH as usize) {
            let batch = first..self.number.min(first.saturating_add(BATCH));
            files::print(
                batch
                    .into_par_iter()
                    .map(draw)
                    .collect::<Result<String>>()?,
            )?;
        }
        Ok(())
    }
}
