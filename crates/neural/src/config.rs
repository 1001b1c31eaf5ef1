//! The settings of a run. The defaults are those of Kim, Dyer and Rush (2019).

use serde::{Deserialize, Serialize};
use treebank::Normalisation;

use crate::{Architecture, Error, Focus, Kind, MAX_WORDS};

/// Everything that decides a run's result, given its text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub model: Architecture,
    pub text: TextSettings,
    pub training: Recipe,
    pub focus: Focus,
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

impl Recipe {
    /// The longest sentence of an epoch, counted from one.
    pub(crate) fn length_limit(&self, epoch: usize) -> usize {
        (self.max_length + (epoch - 1) * self.max_length_growth).min(MAX_WORDS)
    }

    /// The longest sentence that any epoch reads.
    pub fn longest(&self) -> usize {
        self.length_limit(self.epochs)
    }
}

impl Config {
    /// The defaults of a kind of model.
    pub fn of_kind(kind: Kind) -> Self {
        let mut config = Self {
            model: Architecture::of_kind(kind),
            ..Self::default()
        };
        if kind.is_factored() {
            config.training.batch_size = 16;
            config.training.learning_rate = 0.002;
        } else if kind == Kind::Scalar {
            // A step moves a free logit by about the rate, where a network's many weights add up.
            config.training.learning_rate = 0.03;
        }
        config
    }

    /// Reads TOML. Keys that it leaves out keep their kind's defaults, and an unknown key is an
    /// error.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        Self::from_toml_as(text, None)
    }

    /// As [`Self::from_toml`], with `kind`, if there is one, in place of the text's.
    pub fn from_toml_as(text: &str, kind: Option<Kind>) -> Result<Self, Error> {
        // This first reading finds the mistakes, with their lines.
        if text.parse::<toml::Table>()?.contains_key("stage") {
            return Err(Error::Plan(
                "this is a recipe of several stages; pass it with --recipe".into(),
            ));
        }
        toml::from_str::<Self>(text)?;
        Self::from_table(text.parse()?, kind)
    }

    pub(crate) fn from_table(table: toml::Table, kind: Option<Kind>) -> Result<Self, Error> {
        let kind = kind.unwrap_or(table.clone().try_into::<Self>()?.model.kind);
        let mut sections = toml::Table::try_from(Self::of_kind(kind)).expect("plain settings");
        for (name, given) in table {
            match (sections.get_mut(&name), given) {
                (Some(toml::Value::Table(keys)), toml::Value::Table(given)) => keys.extend(given),
                (_, given) => drop(sections.insert(name, given)),
            }
        }
        let mut config: Self = sections.try_into()?;
        config.model.kind = kind;
        config.check()?;
        Ok(config)
    }

    /// Whether every value is in its range.
    pub fn check(&self) -> Result<(), Error> {
        let Self {
            model,
            text,
            training,
            focus,
        } = self;
        focus.check()?;
        let ranges = [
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
        if let Some((key, _, range)) = model
            .ranges()
            .into_iter()
            .chain(ranges)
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
        let longest = self.model.longest_sentence();
        if self.training.length_limit(self.training.epochs) > longest {
            return Err(Error::Setting {
                key: "training.max_length",
                wanted: format!("at most {longest} in the last epoch, for a model of this size"),
            });
        }
        self.model
            .check_tables(vocabulary, self.training.batch_size)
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
            (Kind::Simple, include_str!("../../../configs/simple.toml")),
            (Kind::Rank, include_str!("../../../configs/rank.toml")),
        ];
        for (kind, text) in files {
            assert_eq!(Config::from_toml(text).unwrap(), Config::of_kind(kind));
        }
        Config::from_toml(include_str!("../../../configs/demo.toml")).unwrap();
    }

    #[test]
    fn keys_that_are_left_out_follow_the_kind() {
        let mut expected = Config::of_kind(Kind::Rank);
        expected.model.width = 8;
        for (text, kind) in [
            ("[model]\nwidth = 8\nkind = 'rank'", None),
            ("[model]\nwidth = 8\nkind = 'neural'", Some(Kind::Rank)),
        ] {
            assert_eq!(Config::from_toml_as(text, kind).unwrap(), expected);
        }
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
        let mut large = Config::of_kind(Kind::Simple);
        (large.model.nonterminals, large.model.preterminals) = (4096, 8192);
        large.check_with(10_000).unwrap();
        large.training.max_length = 360;
        let message = large.check_with(10_000).unwrap_err().to_string();
        assert!(message.contains("at most 361"), "{message}");
    }
}
