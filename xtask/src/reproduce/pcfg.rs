//! The `pcfg` commands that an experiment runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::corpus::Corpus;
use super::systems::Output;
use crate::shell;

pub struct Pcfg {
    pub binary: PathBuf,
    pub threads: usize,
    pub device: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct F1 {
    pub sentence_f1: f64,
    pub corpus_f1: f64,
}

/// What a record keeps of an evaluation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scores {
    #[serde(flatten)]
    pub f1: F1,
    pub recall: BTreeMap<String, f64>,
}

/// The labels of the paper's table.
pub const LABELS: [&str; 6] = ["NP", "VP", "PP", "SBAR", "ADJP", "ADVP"];

#[derive(Deserialize)]
pub struct Evaluation {
    #[serde(flatten)]
    f1: F1,
    pub sentences: usize,
    pub baselines: BTreeMap<String, F1>,
    labels: Vec<Label>,
}

#[derive(Deserialize)]
struct Label {
    label: String,
    recall: f64,
}

impl Evaluation {
    pub fn scores(self) -> Scores {
        let labels = self.labels.into_iter().map(|row| (row.label, row.recall));
        let recall = labels.filter(|(label, _)| LABELS.contains(&label.as_str()));
        Scores {
            f1: self.f1,
            recall: recall.collect(),
        }
    }
}

impl Pcfg {
    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(&self.binary);
        command.args([name, "--threads", &self.threads.to_string()]);
        command
    }

    /// Every setting that a configuration or a recipe stands for, defaults included.
    pub fn settings(&self, file: &Path, is_recipe: bool) -> Result<Value> {
        let mut command = self.command("settings");
        let text = shell::capture(command.args(is_recipe.then_some("--recipe")).arg(file))?;
        Ok(toml::from_str(&text)?)
    }

    /// An earlier release's settings, with the keys that have been added since.
    pub fn complete(&self, settings: &Value) -> Result<Value> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, toml::to_string(settings)?)?;
        self.settings(file.path(), settings.get("stage").is_some())
    }

    pub fn induce(&self, corpus: &Corpus, model: &Path) -> Command {
        let mut command = self.command("induce");
        command.args(&corpus.train).args(&corpus.data.reading);
        if let Some(valid) = &corpus.valid {
            command.arg("--valid").arg(valid);
        }
        command.args(["--device", &self.device, "--resume", "--out"]);
        command.arg(model);
        command
    }

    /// Scores a model or trees against one of the corpus's treebanks.
    fn eval(&self, corpus: &Corpus, gold: &Path, predicted: &Path) -> Command {
        let mut command = self.command("eval");
        command.args([gold, predicted]);
        command.args(["--json", "--protocol", &corpus.data.protocol]);
        command.args(&corpus.data.reading);
        command
    }

    /// Has a model parse the test sentences into the file `trees`, and scores those.
    pub fn test(
        &self,
        corpus: &Corpus,
        model: &Path,
        output: Output,
        trees: &Path,
    ) -> Result<Scores> {
        let decoding = ["--device", &self.device, "--decode", output.decoder()];
        if output != Output::WordsOnly {
            let mut eval = self.eval(corpus, &corpus.test, model);
            let evaluation: Evaluation = json(eval.args(decoding).arg("--save-trees").arg(trees))?;
            return Ok(evaluation.scores());
        }
        let (mut sentences, text) = (self.command("sentences"), tempfile::NamedTempFile::new()?);
        sentences.arg(&corpus.test).args(&corpus.data.reading);
        std::fs::write(&text, shell::capture(sentences.arg("--words-only"))?)?;
        let mut parse = self.command("parse");
        parse.arg(model).args(decoding).arg("-i").arg(text.path());
        shell::write(trees, shell::capture(&mut parse)?)?;
        Ok(self.score_trees(corpus, trees)?.scores())
    }

    /// The sentence F1 of one model of a vote on the development trees, if there are any.
    pub fn dev_f1(&self, corpus: &Corpus, model: &Path) -> Result<Option<f64>> {
        let Some((dev, _)) = &corpus.dev else {
            return Ok(None);
        };
        let mut eval = self.eval(corpus, dev, model);
        eval.args([
            "--device",
            &self.device,
            "--decode",
            Output::Single.decoder(),
        ]);
        Ok(Some(json::<F1>(&mut eval)?.sentence_f1))
    }

    pub fn score_trees(&self, corpus: &Corpus, trees: &Path) -> Result<Evaluation> {
        json(&mut self.eval(corpus, &corpus.test, trees))
    }

    pub fn agreement(&self, corpus: &Corpus, one: &Path, other: &Path) -> Result<F1> {
        let mut eval = self.eval(corpus, &corpus.test, one);
        json(eval.arg("--agreement").arg(other))
    }
}

fn json<T: serde::de::DeserializeOwned>(command: &mut Command) -> Result<T> {
    Ok(serde_json::from_str(&shell::capture(command)?)?)
}
