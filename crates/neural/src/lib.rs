//! Scalar, neural, compound, simple and rank-space PCFGs: from raw text to a trained model, and from
//! that to trees.
//!
//! ```
//! use neural::{Backend, Config, Data, Decoder, Existing, Kind, Model, Trainer};
//! use treebank::Corpus;
//!
//! let mut config = Config::default();
//! config.model.kind = Kind::Neural;
//! (config.model.nonterminals, config.model.preterminals, config.model.width) = (3, 4, 16);
//! config.training.epochs = 1;
//!
//! let mut corpus = Corpus::new(config.text.normalisation);
//! corpus.add_text(&"the dog saw a cat\na cat slept\n".repeat(20));
//! let data = Data::new(corpus, None, &config)?;
//!
//! let folder = tempfile::tempdir()?;
//! let trainer = Trainer::open(folder.path(), config, data, Backend::cpu(), Existing::Refuse)?;
//! trainer.run(|_event| std::ops::ControlFlow::Continue(()))?;
//!
//! let model = Model::load(folder.path(), Backend::cpu())?;
//! let parsed = model.parse(&[vec!["The", "dog", "slept", "."]], Decoder::Viterbi);
//! assert_eq!(parsed[0].as_ref().unwrap().tree.token_count(), 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod architecture;
mod config;
mod data;
mod error;
mod factored;
mod family;
mod focus;
mod folder;
mod model;
mod network;
pub mod open;
mod ops;
mod optimiser;
mod plan;
mod position;
mod random;
mod tensor_file;
mod train;
mod vote;

pub use architecture::{Architecture, Kind};
pub use config::{Config, Recipe, TextSettings};
pub use data::Data;
pub use error::Error;
pub use focus::{Branching, Direction, Focus};
pub use folder::Existing;
pub use model::{Decoder, Model, Parsed, Unusable};
pub use network::Estimate;
pub use ops::Backend;
pub use plan::{Plan, PlanRun, Stage, StagePlan, VotePlan};
pub use position::EpochReport;
pub use train::{Event, Outcome, Trainer};
pub use vote::{Charted, Vote};

/// The longest sentence that a model reads. The chart's time is cubic in the length.
pub const MAX_WORDS: usize = 1000;
