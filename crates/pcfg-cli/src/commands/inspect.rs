//! `pcfg inspect`: what a trained model has learned.

use std::path::PathBuf;

use super::parse::Decode;
use crate::network_args::DeviceArgs;
use crate::treebanks::TreebankArgs;

/// Show what a trained model's symbols and its latent vector z stand for
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  \
    pcfg inspect runs/first\n  \
    pcfg inspect runs/first test.mrg --html first.html --z-table z.tsv\n  \
    pcfg inspect runs/first valid.txt --near 'shares fell sharply'")]
pub struct Args {
    /// A trained model's folder
    pub model: PathBuf,
    /// Text with a sentence a line, or gold trees, to which the symbols are then compared too
    pub corpus: Option<PathBuf>,
    /// Write one self-contained page with pictures, instead of printing
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write each sentence's z, with tabs between the columns
    #[arg(long, value_name = "FILE", requires = "corpus")]
    pub z_table: Option<PathBuf>,
    /// Show the corpus's nearest sentences to this one by z; may be repeated [default: three of its own]
    #[arg(
        long,
        value_name = "SENTENCE",
        requires = "corpus",
        allow_hyphen_values = true
    )]
    pub near: Vec<String>,
    /// Show where these two sentences' grammars differ [default: the ends of z's main direction]
    #[arg(long, num_args = 2, value_names = ["A", "B"], action = clap::ArgAction::Set)]
    pub compare: Vec<String>,
    /// List the rules and words of this sentence's grammar [default: at the prior mean]
    #[arg(long, value_name = "SENTENCE", allow_hyphen_values = true)]
    pub given: Option<String>,
    /// Rules, phrases or sentences in each list; lists of words are twice as long
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub top: u16,
    /// Symbols of each kind to show, the most used first
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = clap::value_parser!(u16).range(1..))]
    pub symbols: u16,
    /// Which of the model's trees to use [default: as `pcfg parse`]
    #[arg(long, value_enum, requires = "corpus")]
    pub decode: Option<Decode>,
    #[command(flatten)]
    pub treebank: TreebankArgs,
    #[command(flatten)]
    pub device: DeviceArgs,
}
