//! `pcfg sample`: sentences or trees drawn from a grammar or a model.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use grammar_core::{Grammar, Sampler};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::grammar_file::Reading;
use crate::network_args::DeviceArgs;
use crate::records::Format;
use crate::{Global, files};

/// How many are drawn in parallel before they are printed.
const BATCH: u64 = 4096;

/// Draw sentences or trees from a grammar or a trained model
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  \
    pcfg sample english.pcfg -n 1000 --seed 1 > corpus.txt\n  \
    pcfg sample runs/first --given 'shares fell sharply' --trees")]
pub struct Args {
    /// A grammar file or a trained model's folder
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
    /// Draw from a compound model's grammar for this sentence [default: a new z from the prior each time]
    #[arg(long, value_name = "SENTENCE", allow_hyphen_values = true)]
    pub given: Option<String>,
    /// With jsonl, each is an object with the key `text` or `tree`: one line, whatever it holds
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub device: DeviceArgs,
}

impl Args {
    pub fn run(&self, global: &Global) -> Result<()> {
        ensure!(
            self.given.is_none(),
            "--given needs a compound model; a grammar file has no z"
        );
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
            Ok(match self.trees {
                true => sampler.tree(&mut random)?.to_string(),
                false => sampler.sentence(&mut random)?,
            })
        };
        self.print(BATCH, |numbers| numbers.into_par_iter().map(draw).collect())
    }

    /// Prints the sentences or trees that `draw` gives for their numbers, `batch` at a time.
    pub fn print(
        &self,
        batch: u64,
        draw: impl Fn(Range<u64>) -> Result<Vec<String>>,
    ) -> Result<()> {
        let key = if self.trees { "tree" } else { "text" };
        let line = |text: String| match self.format {
            Format::Text => text + "\n",
            Format::Jsonl => format!("{}\n", serde_json::json!({ key: text })),
        };
        for first in (0..self.number).step_by(batch as usize) {
            let drawn = draw(first..self.number.min(first.saturating_add(batch)))?;
            files::print(drawn.into_par_iter().map(line).collect::<String>())?;
        }
        Ok(())
    }
}
