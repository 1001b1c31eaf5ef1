//! What a job stores: what it was asked, where it ran, and what came out. No file here holds a path.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::corpus::{Data, checksum};
use super::pcfg::{Pcfg, Scores};
use super::systems::Output;
use crate::shell;

const FORMAT: u32 = 1;

/// All that decides a job's result, but for its seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    /// The configuration or the recipe, with its defaults filled in.
    pub settings: Value,
    pub options: Vec<String>,
    pub rows: Vec<Output>,
    pub data: Data,
    /// The checksum of the development trees, for a recipe.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dev: Option<String>,
}

/// How a job's inputs differ from those of its stored run.
#[derive(Clone, Debug)]
pub struct Change {
    pub what: String,
    /// The model would come out the same, and only its scores would not.
    pub keeps_model: bool,
}

impl Inputs {
    pub fn change_from(&self, earlier: &Self, pcfg: &Pcfg) -> Option<Change> {
        let (now, then) = (&self.data, &earlier.data);
        let settings = difference("", &self.settings, &earlier.settings).and_then(|found| {
            let completed = pcfg.complete(&earlier.settings);
            completed.map_or(Some(found), |then| difference("", &self.settings, &then))
        });
        let changes = [
            (
                self.options != earlier.options,
                "the options or the prior",
                false,
            ),
            (now.train != then.train, "the training text", false),
            (now.valid != then.valid, "the validation text", false),
            (now.reading != then.reading, "the corpus's options", false),
            (now.test != then.test, "the test trees", true),
            (now.protocol != then.protocol, "the protocol", true),
            (self.dev != earlier.dev, "the development trees", true),
            (self.rows != earlier.rows, "the rows", true),
        ];
        let changes = changes.into_iter().filter(|change| change.0);
        let changes = changes.map(|(_, what, keeps)| (format!("{what} changed"), keeps));
        // Keys are compared in order, so a difference in the vote means none in the stages.
        let settings = settings.map(|what| {
            let keeps_model = what.starts_with("`vote.");
            (what, keeps_model)
        });
        let changes = settings.into_iter().chain(changes);
        let (what, keeps_model) = changes.min_by_key(|change| change.1)?;
        Some(Change { what, keeps_model })
    }
}

/// The first setting that differs and bears on the result.
fn difference(key: &str, now: &Value, then: &Value) -> Option<String> {
    let inside = |inner: &dyn Display, now, then| {
        difference(format!("{key}.{inner}").trim_start_matches('.'), now, then)
    };
    match (now, then) {
        _ if now == then || key.ends_with("training.checkpoint_seconds") => None,
        (Value::Object(keys), Value::Object(earlier)) => {
            let mut keys = keys.keys().chain(earlier.keys());
            keys.find_map(|inner| inside(inner, &now[inner], &then[inner]))
        }
        (Value::Array(items), Value::Array(earlier)) if items.len() == earlier.len() => {
            (0..items.len()).find_map(|at| inside(&(at + 1), &now[at], &then[at]))
        }
        (Value::Array(_), _) => Some(format!("`{key}` has another length")),
        _ => Some(format!("`{key}` was {then} and is now {now}")),
    }
}

/// One process's work on a job. A job that was stopped and taken up again has several.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sitting {
    /// Of the checkout; `-dirty` follows it if tracked files were changed.
    pub commit: Option<String>,
    /// False if the binary was given, and so may not be of that commit.
    pub built_from_commit: bool,
    pub binary_sha256: Option<String>,
    pub hardware: String,
    pub device: String,
    pub threads: usize,
    /// Already done when it began. None if there was no run yet.
    pub epochs_found: Option<usize>,
}

impl Sitting {
    pub fn here(pcfg: &Pcfg, built_from_commit: bool) -> Self {
        let mut git = Command::new("git");
        git.current_dir(shell::root());
        git.args("describe --always --dirty --abbrev=40 --exclude=*".split(' '));
        let trainer = format!("pcfg-neural{}", std::env::consts::EXE_SUFFIX);
        Self {
            commit: shell::capture(&mut git).ok().map(|name| name.trim().into()),
            built_from_commit,
            binary_sha256: checksum(&pcfg.binary.with_file_name(trainer)).ok(),
            hardware: hardware(&pcfg.device),
            device: pcfg.device.clone(),
            threads: pcfg.threads,
            epochs_found: None,
        }
    }
}

/// The processor, and the kinds of GPU beside it if the job uses one.
fn hardware(device: &str) -> String {
    let processor = format!("{}, {} cores", shell::processor(), shell::cores());
    if device == "cpu" {
        return processor;
    }
    // CUDA and `nvidia-smi` number the GPUs differently, so none is singled out.
    let query = ["--query-gpu=name", "--format=csv,noheader"];
    let names = shell::capture(Command::new("nvidia-smi").args(query)).unwrap_or_default();
    let names = BTreeSet::from_iter(names.lines());
    names.iter().fold(processor, |all, name| all + ", " + name)
}

/// `progress.json`: a job that has begun and not finished.
#[derive(Default, Serialize, Deserialize)]
pub struct Progress {
    pub sittings: Vec<Sitting>,
    pub failure: Option<Failure>,
}

#[derive(Serialize, Deserialize)]
pub struct Failure {
    pub inputs: Inputs,
    pub message: String,
    /// `pcfg` found that the model was begun with other settings or text.
    pub is_stale: bool,
}

/// `result.json`: a finished job.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub system: String,
    pub seed: u64,
    pub scores: BTreeMap<Output, Scores>,
    /// For a recipe, the member of its vote that was scored alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub single: Option<String>,
    /// Each member's sentence F1 on the development trees, by which that one was chosen.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub dev_f1: BTreeMap<String, f64>,
    /// The one that was used, so never `auto`.
    pub prior: String,
    /// On the validation text, of the model that was kept; for a recipe, of `single`.
    pub perplexity: Option<f64>,
    /// Of training and validation, and of teachers' parsing.
    pub minutes: f64,
    pub curve: Vec<Epoch>,
    pub inputs: Inputs,
    pub sittings: Vec<Sitting>,
}

impl Record {
    /// How many epochs another command had trained before the job first ran.
    pub fn inherited(&self) -> Option<usize> {
        self.sittings.first()?.epochs_found
    }

    /// What the minutes were spent on.
    pub fn workers(&self) -> String {
        let describe = |sitting: &Sitting| match (sitting.device.as_str(), sitting.threads) {
            ("cpu", 1) => "1 thread".into(),
            ("cpu", threads) => format!("{threads} threads"),
            (device, _) => device.into(),
        };
        let mut all: Vec<String> = self.sittings.iter().map(describe).collect();
        all.sort();
        all.dedup();
        match self.inherited() {
            Some(_) => "threads not recorded".into(),
            None => all.join(" and "),
        }
    }
}

/// A line of a model's `metrics.jsonl`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Epoch {
    /// Only in a recipe's folder, as is `teaching_seconds`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teaching_seconds: Option<f64>,
    pub epoch: usize,
    pub complete: bool,
    pub train_seconds: f64,
    pub valid_seconds: f64,
    pub valid_perplexity: f64,
}

pub fn curve(model: &Path) -> Result<Vec<Epoch>> {
    let path = model.join("metrics.jsonl");
    let text = read_if_present(&path)?.unwrap_or_default();
    let epochs = text.lines().map(serde_json::from_str);
    let epochs: Result<_, _> = epochs.collect();
    epochs.with_context(|| format!("{} is damaged", path.display()))
}

/// An early stop counts only while it is its run's latest line: the next has its seconds too.
pub fn standing(curve: &[Epoch]) -> impl Iterator<Item = &Epoch> {
    let runs = curve.chunk_by(|one, next| one.stage == next.stage);
    runs.flat_map(|run| {
        let (last, earlier) = run.split_last().expect("chunks are not empty");
        earlier.iter().filter(|epoch| epoch.complete).chain([last])
    })
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    contents: T,
}

pub fn store(path: &Path, contents: &impl Serialize) -> Result<()> {
    let format = FORMAT;
    let text = serde_json::to_string_pretty(&Versioned { format, contents })?;
    shell::write(path, text + "\n")
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(text) = read_if_present(path)? else {
        return Ok(None);
    };
    let name = path.file_name().unwrap_or_default().display();
    let damaged = || format!("its {name} is damaged");
    let stored: Versioned<Value> = serde_json::from_str(&text).with_context(damaged)?;
    ensure!(
        stored.format <= FORMAT,
        "its {name} has format version {}, which needs a later release",
        stored.format
    );
    serde_json::from_value(stored.contents).with_context(damaged)
}

fn read_if_present(path: &Path) -> Result<Option<String>> {
    match std::fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        _ => shell::read(path).map(Some),
    }
}
