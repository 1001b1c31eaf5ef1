//! The arguments that only `pcfg-neural` acts on. They name no type of `neural`, so that `pcfg` can
//! parse them without libtorch.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::TypedValueParser;

#[derive(Debug, clap::Args)]
pub struct TrainingArgs {
    /// The kind of grammar [default: compound]
    #[arg(long, value_enum)]
    pub model: Option<ModelKind>,
    /// Settings in TOML; the options here override them
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Train teachers, then students that vote: `best`, or a file of stages in TOML
    #[arg(long, value_name = "NAME", conflicts_with_all = ["model", "config", "batch_size", "teachers"])]
    pub recipe: Option<PathBuf>,
    /// A trained model whose spans to favour in training; repeat it for several
    #[arg(long = "teacher", value_name = "DIR")]
    pub teachers: Vec<PathBuf>,
    /// Known phrases of some training sentences: trees, or lines such as `[the dog] saw [a cat]`
    #[arg(long, value_name = "FILE")]
    pub brackets: Option<PathBuf>,
    /// Favour trees that lean this way [default: none; auto with --recipe best]
    #[arg(long, value_enum, value_name = "WAY")]
    pub branching: Option<Branching>,
    /// Decides the first weights, the batches and the noise [default: 1]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Sentences in a step [default: 4; 16 for simple and rank]
    #[arg(long, value_name = "N")]
    pub batch_size: Option<usize>,
    /// Stop after this many steps in all
    #[arg(long, value_name = "N")]
    pub max_steps: Option<u64>,
    /// Go on with the run in DIR from its last checkpoint, or start it if there is none
    #[arg(long)]
    pub resume: bool,
    /// Delete the run in DIR and start again
    #[arg(long, conflicts_with = "resume")]
    pub overwrite: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ModelKind {
    /// A neural PCFG with a latent vector for each sentence
    Compound,
    /// Rule probabilities from networks over the symbols' embeddings
    Neural,
    /// One free parameter a rule
    Scalar,
    /// Hundreds or thousands of symbols; a parent picks its two children independently
    Simple,
    /// As many symbols, with the binary rules as a product of low rank
    Rank,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Branching {
    /// No prior
    None,
    /// As in English
    Right,
    /// As in Japanese
    Left,
    /// What the sentences' first and last words show, if they clearly do
    Auto,
}

#[derive(Debug, clap::Args)]
pub struct DeviceArgs {
    /// Where a model's networks run: cpu, cuda or cuda:N
    #[arg(long, value_name = "NAME", default_value = "cpu", value_parser = device)]
    pub device: Device,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Cpu,
    Cuda(usize),
}

fn device(name: &str) -> Result<Device, &'static str> {
    match name {
        "cpu" => Some(Device::Cpu),
        "cuda" => Some(Device::Cuda(0)),
        _ => name
            .strip_prefix("cuda:")
            .and_then(|index| index.parse().ok())
            .map(Device::Cuda),
    }
    .ok_or("expected cpu, cuda or cuda:N")
}

#[derive(Debug, clap::Args)]
pub struct EstimateArgs {
    /// Latent vectors that a compound model draws for each sentence; more give a tighter estimate
    #[arg(
        long,
        value_name = "K",
        default_value = "10",
        value_parser = clap::value_parser!(u32).range(1..=100_000).try_map(|count| NonZeroUsize::try_from(count as usize))
    )]
    pub samples: NonZeroUsize,
    /// Decides those draws
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    #[command(flatten)]
    pub device: DeviceArgs,
}
