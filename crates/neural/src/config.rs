//! The settings of a run. The defaults are those of Kim, Dyer and Rush (2019).

use chart::dense::Shape;
use serde::{Deserialize, Serialize};
use treebank::Normalisation;

use crate::{Error, MAX_WORDS};

/// Entries in any one table or matrix of a step.
const MAX_ENTRIES: usize = 1 << 29;

/// Everything that decides a run's result, given its text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub model: Architecture,
    pub text: TextSettings,
    pub training: Recipe,
}

/// Where a grammar's probabilities come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Networks over the symbols' embeddings and a latent vector for each sentence.
    #[default]
    Compound,
    /// The same networks with no latent vector.
    Neural,
    /// One free parameter for each rule.
    Scalar,
}

/// The kind and size of a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Architecture {
    pub kind: Kind,
    pub nonterminals: usize,
    pub preterminals: usize,
    /// Of the symbols' embeddings and the hidden layers.
    pub width: usize,
    /// Dimensions of a compound model's latent vector.
    pub latent: usize,
    /// Of the encoder's word embeddings, and of each direction of its LSTM.
    pub encoder_width: usize,
}

/// How text becomes words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TextSettings {
    pub normalisation: Normalisation,
    /// How many of the commonest words to keep.
    pub vocabulary: usize,
}

/// How to train.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    pub seed: u64,
    pub epochs: usize,
    /// Sentences in a step, all of one length.
    pub batch_size: usize,
    pub learning_rate: f64,
    pub betas: [f64; 2],
    /// The limit on the norm of the whole gradient.
    pub clip: f64,
    /// The first epoch leaves out sentences with more words than this.
    pub max_length: usize,
    /// What each later epoch adds to that limit.
    pub max_length_growth: usize,
    /// Stop after this many steps in all.
    pub max_steps: Option<u64>,
    /// Time between checkpoints. It has no effect on the result.
    pub checkpoint_seconds: f64,
}

impl Default for Architecture {
    fn default() -> Self {
        Self {
            kind: Kind::Compound,
            nonterminals: 30,
            preterminals: 60,
            width: 256,
            latent: 64,
            encoder_width: 512,
        }
    }
}

impl Default for TextSettings {
    fn default() -> Self {
        Self {
            normalisation: Normalisation::Standard,
            vocabulary: 10_000,
        }
    }
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            seed: 1,
            epochs: 10,
            batch_size: 4,
            learning_rate: 0.001,
            betas: [0.75, 0.999],
            clip: 3.0,
            max_length: 30,
            max_length_growth: 1,
            max_steps: None,
            checkpoint_seconds: 120.0,
        }
    }
}

impl Architecture {
    pub(crate) fn shape(&self) -> Shape {
        Shape {
            nonterminals: self.nonterminals,
            preterminals: self.preterminals,
        }
    }

    /// Zero for the kinds that have no latent vector.
    pub(crate) fn latent_size(&self) -> usize {
        if self.kind == Kind::Compound {
            self.latent
        } else {
            0
        }
    }
}

impl Recipe {
    /// The longest sentence of an epoch, counted from one.
    pub(crate) fn length_limit(&self, epoch: usize) -> usize {
        (self.max_length + (epoch - 1) * self.max_length_growth).min(MAX_WORDS)
    }
}

impl Config {
    /// Reads TOML. Keys that it leaves out keep their defaults, and an unknown key is an error.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        let config: Self = toml::from_str(text)?;
        config.check()?;
        Ok(config)
    }

    /// Whether every value is in its range.
    pub fn check(&self) -> Result<(), Error> {
        let Self {
            model,
            text,
            training,
        } = self;
        let ranges = [
            ("model.nonterminals", model.nonterminals, 1..=512),
            ("model.preterminals", model.preterminals, 1..=1024),
            ("model.width", model.width, 1..=4096),
            ("model.latent", model.latent, 1..=4096),
            ("model.encoder_width", model.encoder_width, 1..=4096),
            ("text.vocabulary", text.vocabulary, 1..=1_000_000),
            ("training.epochs", training.epochs, 1..=100_000),
            ("training.batch_size", training.batch_size, 1..=4096),
            ("training.max_length", training.max_length, 2..=MAX_WORDS),
            (
                "training.max_length_growth",
                training.max_length_growth,
                0..=MAX_WORDS,
            ),
        ];
        if let Some((key, _, range)) = ranges
            .iter()
            .find(|(_, value, range)| !range.contains(value))
        {
            return Err(Error::Setting {
                key,
                wanted: format!("from {} to {}", range.start(), range.end()),
            });
        }
        let positive = |value: f64| value > 0.0 && value.is_finite();
        let conditions = [
            (
                "training.learning_rate",
                positive(training.learning_rate),
                "above zero",
            ),
            ("training.clip", positive(training.clip), "above zero"),
            (
                "training.betas",
                training.betas.iter().all(|beta| (0.0..1.0).contains(beta)),
                "at least 0 and below 1",
            ),
            (
                "training.max_steps",
                training.max_steps != Some(0),
                "at least 1",
            ),
            (
                "training.checkpoint_seconds",
                (0.0..1e9).contains(&training.checkpoint_seconds),
                "from 0 to a billion",
            ),
        ];
        match conditions.into_iter().find(|(_, holds, _)| !holds) {
            Some((key, _, wanted)) => Err(Error::Setting {
                key,
                wanted: wanted.into(),
            }),
            None => Ok(()),
        }
    }

    /// Refuses sizes that are each in range, but together would not fit in memory.
    pub(crate) fn check_with(&self, vocabulary: usize) -> Result<(), Error> {
        self.check()?;
        let (model, batch) = (&self.model, self.training.batch_size);
        let pairs = model.shape().symbols().pow(2);
        let (grammars, encoder) = if model.latent_size() > 0 {
            (batch, model.encoder_width)
        } else {
            (1, 0)
        };
        let sizes = [
            (
                "a batch's rule tables",
                pairs * model.shape().padded() * batch,
                "the symbols or the batch size",
            ),
            (
                "the rule layer",
                pairs * (model.width + model.latent_size()),
                "the symbols or the width",
            ),
            (
                "a batch's word tables",
                vocabulary * model.preterminals * grammars,
                "the vocabulary, the preterminals or the batch size",
            ),
            (
                "the word layers",
                vocabulary * (model.width + encoder),
                "the vocabulary or the widths",
            ),
        ];
        match sizes.into_iter().find(|(_, size, _)| *size > MAX_ENTRIES) {
            Some((what, size, keys)) => Err(Error::TooLarge {
                what,
                size,
                limit: MAX_ENTRIES,
                keys,
            }),
            None => Ok(()),
        }
    }

    /// The first setting that keeps a run started with `earlier` from going on with these. Where
    /// the run stops, and how often it is saved, may change.
    pub(crate) fn difference_from(&self, earlier: &Self) -> Option<String> {
        const FREE: [&str; 3] = ["epochs", "max_steps", "checkpoint_seconds"];
        let (now, earlier) = (serde_json::json!(self), serde_json::json!(earlier));
        now.as_object()?.iter().find_map(|(section, values)| {
            let (key, value) = values.as_object()?.iter().find(|(key, value)| {
                earlier[section][key] != **value && !FREE.contains(&key.as_str())
            })?;
            Some(format!(
                "`{section}.{key}` was {} and is now {value}",
                earlier[section][key]
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_files_hold_the_defaults() {
        let files = [
            (
                Kind::Compound,
                include_str!("../../../configs/compound.toml"),
            ),
            (Kind::Neural, include_str!("../../../configs/neural.toml")),
            (Kind::Scalar, include_str!("../../../configs/scalar.toml")),
        ];
        for (kind, text) in files {
            let mut expected = Config::default();
            expected.model.kind = kind;
            assert_eq!(Config::from_toml(text).unwrap(), expected);
        }
        Config::from_toml(include_str!("../../../configs/demo.toml")).unwrap();
    }

    #[test]
    fn mistakes_are_named() {
        let message = |text| Config::from_toml(text).unwrap_err().to_string();
        let mistyped = message("[training]\nepoch = 3");
        assert!(
            mistyped.contains("line 2") && mistyped.contains("`epochs`"),
            "{mistyped}"
        );
        assert_eq!(
            message("[model]\nwidth = 0"),
            "`model.width` must be from 1 to 4096"
        );
        assert_eq!(
            message("[training]\nclip = nan"),
            "`training.clip` must be above zero"
        );
        let large = Config::from_toml("[model]\nnonterminals = 512\npreterminals = 1024").unwrap();
        assert!(matches!(large.check_with(100), Err(Error::TooLarge { .. })));
    }
}
