//! What can go wrong, each with its remedy.

use std::path::{Path, PathBuf};

/// An error of this crate.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot {action} {}", path.display())]
    Io {
        action: &'static str,
        path: PathBuf,
        source: std::io::Error,
    },

    #[error(transparent)]
    Toml(#[from] toml::de::Error),

    #[error("`{key}` must be {wanted}")]
    Setting { key: &'static str, wanted: String },

    #[error("{what} would have {size} entries, and the limit is {limit}; lower {keys}")]
    TooLarge {
        what: &'static str,
        size: usize,
        limit: usize,
        keys: &'static str,
    },

    #[error(
        "no training sentence has between 2 and {limit} words; put one sentence on each line, with \
         spaces between its tokens, or raise `training.max_length`"
    )]
    NoTrainingSentence { limit: usize },

    #[error(
        "there is no sentence of 2 to {} words to validate on; give more text, or a file of such \
         sentences with --valid",
        crate::MAX_WORDS
    )]
    NoValidationSentence,

    #[error("{} already holds a run; pass --resume to go on with it, --overwrite to replace it, or another --out", .0.display())]
    RunExists(PathBuf),

    #[error("{} holds other files and no run; choose a new or empty folder", .0.display())]
    NotEmpty(PathBuf),

    #[error("another process is training in {}; stop it, or choose another folder", .0.display())]
    Busy(PathBuf),

    #[error("cannot resume {}: {difference}; use what it was started with, or another folder", path.display())]
    DifferentRun { path: PathBuf, difference: String },

    #[error("cannot resume {}: its checkpoint.safetensors is gone; the model is usable, but more training needs another folder", .0.display())]
    NoCheckpoint(PathBuf),

    #[error("{} is not a model's folder: it has no model.json; `pcfg induce` makes one", .0.display())]
    NotAModel(PathBuf),

    #[error("{} does not fit the other models: either all read punctuation as words, or none does; see `text.normalisation`", .0.display())]
    MixedText(PathBuf),

    #[error("{0}")]
    Plan(String),

    #[error("the recipe has not finished {}; go on with `pcfg induce --resume`, or use the folder of a finished stage", .0.display())]
    UnfinishedPlan(PathBuf),

    #[error("a vote averages span marginals, so it has no likeliest derivation; use --decode mbr")]
    VoteByViterbi,

    #[error(
        "a rank-space model's rules are sums over ranks, so its likeliest derivation cannot be found \
         in reasonable time; use --decode mbr, which is its default"
    )]
    RankByViterbi,

    #[error("{} has no weights yet; finish its training with `pcfg induce --resume`", .0.display())]
    Untrained(PathBuf),

    #[error("{} has format version {found}, and this pcfg reads up to {known}; upgrade pcfg", path.display())]
    NewerFormat {
        path: PathBuf,
        found: u32,
        known: u32,
    },

    #[error("{} is damaged ({problem}); restore it from a copy, or train again", path.display())]
    Damaged { path: PathBuf, problem: String },

    #[error(
        "the {what} is not finite at step {step}, so training stopped; what was saved before is \
         untouched. Start a new run with a lower `training.learning_rate`"
    )]
    NotFinite { what: &'static str, step: u64 },

    #[error(
        "there is no GPU {index}: libtorch sees {count}. A GPU needs its driver and a build against \
         the CUDA libtorch, from `cargo xtask setup --cuda`"
    )]
    NoGpu { index: usize, count: usize },
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |source| Self::Io {
            action,
            path: path.into(),
            source,
        }
    }

    pub(crate) fn damaged(path: &Path, problem: impl ToString) -> Self {
        Self::Damaged {
            path: path.into(),
            problem: problem.to_string(),
        }
    }
}
