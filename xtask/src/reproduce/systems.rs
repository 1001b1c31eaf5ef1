//! The list of systems, as `configs/systems.toml` gives it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::shell;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct List {
    #[serde(default, rename = "baseline")]
    pub baselines: Vec<Baseline>,
    #[serde(default)]
    pub quoted: Vec<Quoted>,
    #[serde(default, rename = "system")]
    pub systems: Vec<System>,
}

/// A row that `pcfg eval` works out from the gold trees.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    pub name: String,
    pub title: String,
    pub published: Option<Published>,
}

/// A row with published figures only.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Quoted {
    pub title: String,
    pub published: Published,
}

/// A row that is trained, once for each seed.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct System {
    pub name: String,
    pub title: String,
    pub config: Option<PathBuf>,
    pub recipe: Option<PathBuf>,
    /// Run only when it is named.
    #[serde(default)]
    pub optional: bool,
    /// More arguments for `pcfg induce`.
    #[serde(default)]
    pub options: Vec<String>,
    #[serde(default = "the_papers_seeds")]
    pub seeds: u64,
    #[serde(default = "both_decoders")]
    pub rows: Vec<Output>,
    /// What it is told about the language's direction of branching.
    #[serde(default = "no_prior")]
    pub prior: String,
    pub quick_steps: Option<u64>,
    pub published: Option<Published>,
}

impl System {
    /// Its configuration or its recipe.
    pub fn file(&self) -> &Path {
        let file = self.recipe.as_ref().or(self.config.as_ref());
        file.expect("checked on reading")
    }

    pub fn has_prior(&self) -> bool {
        self.prior != no_prior()
    }

    /// For `pcfg induce`. A recipe's file may ask for a prior, so "none" is spelled out there.
    pub fn options(&self) -> Vec<String> {
        let names_prior = self.has_prior() || self.recipe.is_some();
        let prior = names_prior.then(|| format!("--branching={}", self.prior));
        self.options.iter().cloned().chain(prior).collect()
    }

    pub fn job_name(&self, seed: u64) -> String {
        format!("{}-{seed}", self.name)
    }
}

/// As printed, since some are bounds and some carry a star.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Published {
    pub mean: String,
    pub best: Option<String>,
}

/// A way to get trees from a job's model, and so a row of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Output {
    Viterbi,
    Mbr,
    /// Given no punctuation, where a recipe's vote would use it.
    WordsOnly,
    /// The member of a recipe's vote that does best on the development trees, alone.
    Single,
}

impl Output {
    pub fn name(self) -> &'static str {
        match self {
            Self::Viterbi => "viterbi",
            Self::Mbr => "mbr",
            Self::WordsOnly => "words-only",
            Self::Single => "single",
        }
    }

    /// As `--decode` takes it.
    pub fn decoder(self) -> &'static str {
        match self {
            Self::Viterbi => "viterbi",
            _ => "mbr",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Viterbi => "Viterbi",
            Self::Mbr => "MBR",
            Self::WordsOnly => "MBR, given no punctuation",
            Self::Single => "MBR, one model alone",
        }
    }
}

fn the_papers_seeds() -> u64 {
    4
}

fn both_decoders() -> Vec<Output> {
    vec![Output::Viterbi, Output::Mbr]
}

fn no_prior() -> String {
    "none".into()
}

/// Names become folders, and words of a Slurm script.
pub fn plain_name(name: &str) -> Result<String> {
    let is_plain = |mark: char| mark.is_ascii_alphanumeric() || "-_.".contains(mark);
    ensure!(
        name.starts_with(char::is_alphanumeric) && name.chars().all(is_plain),
        "`{name}` must start with a letter or digit, and hold only those, `-`, `_` and `.`"
    );
    Ok(name.into())
}

impl List {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&shell::read(path)?, path.parent().unwrap_or(path))
            .with_context(|| path.display().to_string())
    }

    fn parse(text: &str, folder: &Path) -> Result<Self> {
        let mut list: Self = toml::from_str(text)?;
        let mut names = Vec::new();
        for system in &mut list.systems {
            let name = plain_name(&system.name)?;
            ensure!(!names.contains(&name), "`{name}` is listed twice");
            ensure!(
                (1..=1000).contains(&system.seeds) && !system.rows.is_empty(),
                "`{name}` needs 1 to 1,000 seeds, and a row"
            );
            ensure!(
                system.config.is_some() != system.recipe.is_some(),
                "`{name}` needs either a `config` or a `recipe`"
            );
            names.push(name);
            for file in system.config.iter_mut().chain(&mut system.recipe) {
                *file = folder.join(&file);
            }
        }
        Ok(list)
    }

    /// One short run of each system that has one.
    pub fn shorten(&mut self) {
        self.systems.retain_mut(|system| {
            let Some(steps) = system.quick_steps else {
                return false;
            };
            system.seeds = 1;
            system.options.push(format!("--max-steps={steps}"));
            true
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_list_names_files_that_exist() {
        let list = List::read(&shell::root().join("configs/systems.toml")).unwrap();
        assert!(list.systems.len() >= 3);
        assert!(list.systems.iter().all(|system| system.file().is_file()));
    }

    #[test]
    fn names_are_plain_and_distinct() {
        let system = |name| format!("[[system]]\nname = '{name}'\ntitle = 'T'\nconfig = 'c'\n");
        for (text, cause) in [
            (system("../a"), "must start"),
            (system("a b"), "must start"),
            (system("a").repeat(2), "twice"),
            (system("a") + "seeds = 0", "seeds"),
        ] {
            let error = List::parse(&text, Path::new("")).err().unwrap();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}
