//! The commands, one file each: its arguments, and how it runs without a network.

pub mod check;
pub mod completions;
pub mod convert;
pub mod draw;
pub mod eval;
pub mod export;
pub mod extract;
pub mod induce;
pub mod inspect;
pub mod mask;
pub mod parse;
mod reestimate;
pub mod sample;
pub mod score;
pub mod sentences;
pub mod settings;
pub mod stats;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, anyhow};

use crate::Global;
use crate::grammar_file::is_network;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    Induce(induce::Args),
    Parse(parse::Args),
    Score(score::Args),
    Stats(stats::Args),
    Convert(convert::Args),
    Sample(sample::Args),
    Check(check::Args),
    Mask(mask::Args),
    Eval(eval::Args),
    Extract(extract::Args),
    Sentences(sentences::Args),
    Settings(settings::Args),
    Export(export::Args),
    Inspect(inspect::Args),
    Draw(draw::Args),
    Completions(completions::Args),
}

impl Command {
    /// Whether this is a job for `pcfg-neural`.
    pub fn needs_network(&self) -> bool {
        match self {
            Self::Induce(args) => args.init.is_none(),
            Self::Parse(args) => args.grammars.iter().any(|path| is_network(path)),
            Self::Score(args) => is_network(&args.grammar),
            Self::Eval(args) => args.is_model(),
            Self::Settings(_) => true,
            Self::Sample(args) => is_network(&args.grammar),
            Self::Export(args) => is_network(&args.model),
            Self::Inspect(args) => is_network(&args.model),
            Self::Draw(args) => args.parser().is_some_and(is_network),
            _ => false,
        }
    }

    pub fn run(&self, global: &Global) -> Result<ExitCode> {
        match self {
            Self::Induce(args) => args.run(global)?,
            Self::Parse(args) => args.run(global)?,
            Self::Score(args) => args.run(global)?,
            Self::Stats(args) => args.run(global)?,
            Self::Convert(args) => args.run(global)?,
            Self::Sample(args) => args.run(global)?,
            Self::Check(args) => return args.run(global),
            Self::Mask(args) => args.run(global)?,
            Self::Eval(args) => args.run(global)?,
            Self::Extract(args) => args.run(global)?,
            Self::Sentences(args) => args.run(global)?,
            Self::Completions(args) => args.run()?,
            Self::Settings(_) => return crate::handover::run(),
            Self::Export(args) => return Err(not_a_model(&args.model, "convert")),
            Self::Inspect(args) => return Err(not_a_model(&args.model, "stats")),
            Self::Draw(args) => args.run(global)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn not_a_model(path: &Path, for_grammars: &str) -> anyhow::Error {
    let name = path.display();
    match path.exists() {
        true => anyhow!(
            "{name} is not a neural model's folder; for a grammar file, use `pcfg {for_grammars}`"
        ),
        false => anyhow!("there is no folder {name}; `pcfg induce` makes a model"),
    }
}
