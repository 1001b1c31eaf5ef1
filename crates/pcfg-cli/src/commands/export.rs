//! `pcfg export`: a trained model as a grammar file.

use std::path::PathBuf;

use crate::grammar_file::Format;
use crate::network_args::DeviceArgs;

/// Write a trained model as an ordinary PCFG
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  \
    pcfg export runs/first -o first.pcfg\n  \
    pcfg export runs/first --given 'shares fell sharply' --prune 0.001 -o small.pcfg")]
pub struct Args {
    /// A trained model's folder
    pub model: PathBuf,
    /// Where to write; the extension names the format [default: standard output]
    #[arg(long, short, value_name = "G")]
    pub out: Option<PathBuf>,
    /// The format to write, whatever the extension
    #[arg(long, value_enum, value_name = "FORMAT")]
    pub to: Option<Format>,
    /// Write a compound model's grammar for this sentence [default: at the prior mean]
    #[arg(long, value_name = "SENTENCE", allow_hyphen_values = true)]
    pub given: Option<String>,
    /// Drop the rules less likely than P (0.0001 if left out), and renormalise
    #[arg(long, value_name = "P", num_args = 0..=1, default_missing_value = "0.0001", value_parser = probability)]
    pub prune: Option<f64>,
    #[command(flatten)]
    pub device: DeviceArgs,
}

fn probability(text: &str) -> Result<f64, &'static str> {
    let value = text.parse().ok().filter(|value| (0.0..1.0).contains(value));
    value.ok_or("expected a probability below 1, such as 0.001")
}
