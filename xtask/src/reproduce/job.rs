//! One system and seed: its folder, its state, and running it to a result.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::Grid;
use super::record::{self, Change, Failure, Inputs, Progress, Record};
use super::systems::{Output, System};
use crate::shell;

const MODEL: &str = "model";
const RESULT: &str = "result.json";
const PROGRESS: &str = "progress.json";
const LOG: &str = "log.txt";
const LOCK: &str = ".lock";

/// How `pcfg induce` says that it was asked to stop, and that it cannot use the model's folder.
const INTERRUPTED: i32 = 130;
const BUSY: &str = "another process is training";
const DIFFERENT_RUN: &str = "use what it was started with";

pub struct Job<'a> {
    pub grid: &'a Grid,
    pub system: &'a System,
    pub inputs: &'a Inputs,
    pub seed: u64,
}

pub enum State {
    Pending,
    Unfinished {
        epochs: usize,
    },
    /// Known only to a process that has tried to run the job.
    Busy,
    Failed(String),
    Stale(Change),
    Finished(Box<Record>),
}

impl State {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Unfinished { .. } | Self::Busy => "unfinished",
            Self::Failed(_) => "failed",
            Self::Stale(_) => "stale",
            Self::Finished(_) => "finished",
        }
    }

    pub fn needs_attention(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::Stale(_))
    }
}

impl fmt::Display for State {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.word())?;
        match self {
            Self::Unfinished { epochs } => write!(out, ": {epochs} epoch(s) done"),
            Self::Busy => write!(out, ": another process is running it"),
            Self::Failed(why) | Self::Stale(Change { what: why, .. }) => write!(out, ": {why}"),
            Self::Pending | Self::Finished(_) => Ok(()),
        }
    }
}

impl Job<'_> {
    pub fn name(&self) -> String {
        self.system.job_name(self.seed)
    }

    pub fn folder(&self) -> PathBuf {
        self.grid.folder.join(self.name())
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    /// The trees that it predicted for the test sentences.
    pub fn trees(&self, output: Output) -> PathBuf {
        self.file(&format!("{}.trees", output.name()))
    }

    pub fn state(&self) -> State {
        self.stored_state()
            .unwrap_or_else(|error| State::Failed(self.brief(&error)))
    }

    fn stored_state(&self) -> Result<State> {
        let change = |earlier: &Inputs| self.inputs.change_from(earlier, &self.grid.pcfg);
        if let Some(record) = record::load::<Record>(&self.file(RESULT))? {
            return Ok(match change(&record.inputs) {
                Some(change) => State::Stale(change),
                None => State::Finished(Box::new(record)),
            });
        }
        let progress = self.progress()?;
        // A failure under other inputs says nothing about these.
        let failure = progress.failure.as_ref();
        if let Some(failure) = failure.filter(|failure| change(&failure.inputs).is_none()) {
            return Ok(failure_state(failure));
        }
        Ok(match self.epochs_done()? {
            Some(epochs) => State::Unfinished { epochs },
            None => State::Pending,
        })
    }

    fn progress(&self) -> Result<Progress> {
        Ok(record::load(&self.file(PROGRESS))?.unwrap_or_default())
    }

    fn epochs_done(&self) -> Result<Option<usize>> {
        let model = self.file(MODEL);
        let epochs = record::curve(&model)?.into_iter();
        let epochs = epochs.filter(|epoch| epoch.complete).count();
        Ok(model.is_dir().then_some(epochs))
    }

    /// Does what is left of the job. Only a folder that cannot be used is an error.
    pub fn run(&self, sets_aside: bool) -> Result<State> {
        let lock = shell::lock_file(&self.file(LOCK))?;
        // Some network file systems have no locks, and jobs there are still fine.
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            return Ok(State::Busy);
        }
        let state = match self.file(RESULT).exists() {
            true => self.state(),
            false => self.attempt()?,
        };
        match state {
            State::Stale(change) if sets_aside => {
                self.set_aside(&change)?;
                self.attempt()
            }
            state => Ok(state),
        }
    }

    /// Takes a result from elsewhere, unless work here would be lost. Returns what it did.
    pub fn adopt(&self, record: &Record) -> Result<String> {
        if let Some(change) = self.inputs.change_from(&record.inputs, &self.grid.pcfg) {
            return Ok(format!("not gathered: {}", change.what));
        }
        if !matches!(self.state(), State::Pending) {
            return Ok("not gathered: it has been begun here".into());
        }
        record::store(&self.file(RESULT), record)?;
        Ok("gathered".into())
    }

    fn set_aside(&self, change: &Change) -> Result<()> {
        let places = (1..).map(|number| format!("set-aside/{}.{number}", self.name()));
        let mut places = places.map(|name| self.grid.folder.join(name));
        let place = places.find(|place| !place.exists()).expect("no end");
        eprintln!(
            "{}: {}; moving to {}",
            self.name(),
            change.what,
            place.display()
        );
        fs::create_dir_all(&place)?;
        let mut kept = vec![LOCK];
        if let Some(record) = record::load::<Record>(&self.file(RESULT))?
            && change.keeps_model
        {
            let progress = Progress {
                sittings: record.sittings,
                failure: None,
            };
            record::store(&self.file(PROGRESS), &progress)?;
            kept.extend([MODEL, PROGRESS, LOG]);
        }
        let names = fs::read_dir(self.folder())?.map(|entry| Ok(entry?.file_name()));
        let mut names = names.collect::<Result<Vec<_>>>()?;
        names.retain(|name| !kept.iter().any(|kept| name == kept));
        // Last, so that a move that is cut short leaves a job that is still stale.
        names.sort_by_key(|name| name == RESULT);
        for name in names {
            fs::rename(self.folder().join(&name), place.join(&name))
                .with_context(|| format!("cannot move a file to {}", place.display()))?;
        }
        Ok(())
    }

    fn attempt(&self) -> Result<State> {
        let mut progress = self.progress()?;
        let mut sitting = self.grid.sitting().clone();
        sitting.epochs_found = self.epochs_done()?;
        eprintln!("{}: running; see {}", self.name(), self.file(LOG).display());
        progress.sittings.push(sitting);
        progress.failure = None;
        record::store(&self.file(PROGRESS), &progress)?;

        let outcome = self.train().and_then(|is_trained| match is_trained {
            true => self.finish(&progress),
            false => self.stored_state(),
        });
        let message = match outcome {
            Ok(state) => return Ok(state),
            Err(error) => {
                writeln!(self.log()?, "the job stopped: {error:#}")?;
                self.brief(&error)
            }
        };
        let (is_busy, is_stale) = (message.contains(BUSY), message.contains(DIFFERENT_RUN));
        if is_busy || is_stale {
            progress.sittings.pop();
        }
        let advice = format!("; {DIFFERENT_RUN}");
        progress.failure = (!is_busy).then(|| Failure {
            inputs: self.inputs.clone(),
            message: message.split(&advice).next().unwrap_or_default().into(),
            is_stale,
        });
        record::store(&self.file(PROGRESS), &progress)?;
        Ok(progress.failure.as_ref().map_or(State::Busy, failure_state))
    }

    fn log(&self) -> Result<File> {
        let path = self.file(LOG);
        let file = File::options().create(true).append(true).open(&path);
        file.with_context(|| format!("cannot write {}", path.display()))
    }

    /// False if training was asked to stop.
    fn train(&self) -> Result<bool> {
        let mut induce = self.grid.pcfg.induce(&self.grid.corpus, &self.file(MODEL));
        let is_recipe = self.system.recipe.is_some();
        induce.arg(if is_recipe { "--recipe" } else { "--config" });
        induce.arg(self.system.file());
        induce.args(["--seed", &self.seed.to_string()]);
        induce.args(&self.inputs.options);
        // A grid runs for hours, and the file may have been edited since it began.
        if self.grid.inputs_of(self.system)? != *self.inputs {
            bail!("the configuration changed while the grid ran");
        }
        let mut log = self.log()?;
        writeln!(log, "$ {}", shell::show(&induce))?;
        let status = induce.stdout(log.try_clone()?).stderr(log).status();
        let status = status.with_context(|| shell::cannot_start(&induce))?;
        if status.success() || status.code() == Some(INTERRUPTED) {
            return Ok(status.success());
        }
        let log = shell::read(&self.file(LOG))?;
        let mut own = log.lines().rev().take_while(|line| !line.starts_with("$ "));
        match own.find_map(|line| line.strip_prefix("error: ")) {
            Some(message) => bail!("{message}"),
            None => bail!("training ended with {status}"),
        }
    }

    /// The member of a plan's vote that does best on the development trees, or else the first.
    /// Also returns every member's F1 there.
    fn best_member(&self, plan: &Value) -> Result<(Option<String>, BTreeMap<String, f64>)> {
        let members = plan["vote"]["members"].as_array().into_iter().flatten();
        let (mut best, mut scores) = (None, BTreeMap::new());
        for name in members.filter_map(Value::as_str) {
            let model = self.file(MODEL).join(name);
            let f1 = self.grid.pcfg.dev_f1(&self.grid.corpus, &model)?;
            if best.is_none_or(|(_, earlier)| f1 > earlier) {
                best = Some((name, f1));
            }
            scores.extend(f1.map(|f1| (name.to_owned(), f1)));
        }
        Ok((best.map(|(name, _)| name.into()), scores))
    }

    fn finish(&self, progress: &Progress) -> Result<State> {
        let (grid, model) = (self.grid, self.file(MODEL));
        let manifest: Value = serde_json::from_str(&shell::read(&model.join("model.json"))?)?;
        let plan = &manifest["plan"];
        let (member, dev_f1) = self.best_member(plan)?;
        let single = model.join(member.as_deref().unwrap_or_default());
        let prior = [
            &plan["branching"],
            &manifest["config"]["focus"]["branching"],
        ];
        let prior = prior.into_iter().find_map(Value::as_str).unwrap_or("none");
        let scores = self.system.rows.iter().map(|&output| {
            let model = if output == Output::Single {
                &single
            } else {
                &model
            };
            let scores = grid
                .pcfg
                .test(&grid.corpus, model, output, &self.trees(output))?;
            Ok((output, scores))
        });
        let (curve, single_curve) = (record::curve(&model)?, record::curve(&single)?);
        let kept = record::standing(&single_curve).map(|epoch| epoch.valid_perplexity);
        let seconds =
            record::standing(&curve).map(|epoch| epoch.train_seconds + epoch.valid_seconds);
        let seconds = seconds.chain(curve.iter().filter_map(|epoch| epoch.teaching_seconds));
        let record = Record {
            system: self.system.name.clone(),
            seed: self.seed,
            scores: scores.collect::<Result<_>>()?,
            single: member,
            dev_f1,
            prior: prior.into(),
            perplexity: kept.min_by(f64::total_cmp),
            minutes: seconds.sum::<f64>() / 60.0,
            curve,
            inputs: self.inputs.clone(),
            sittings: progress.sittings.clone(),
        };
        record::store(&self.file(RESULT), &record)?;
        fs::remove_file(self.file(PROGRESS))?;
        Ok(State::Finished(Box::new(record)))
    }

    /// An error's first line, without the folders of this machine: the table shows it.
    fn brief(&self, error: &anyhow::Error) -> String {
        let (corpus, whole) = (&self.grid.corpus, format!("{error:#}"));
        let mut message = whole.lines().next().unwrap_or_default().to_owned();
        let files = corpus.train.iter().chain(&corpus.valid);
        let files = files
            .chain(corpus.dev.iter().map(|dev| &dev.0))
            .chain([&corpus.test, &self.grid.pcfg.binary]);
        let folders = files
            .map(PathBuf::as_path)
            .chain([self.system.file()])
            .filter_map(|file| file.parent());
        let mut folders: Vec<&Path> = folders.chain([&*self.grid.folder]).collect();
        folders.retain(|folder| folder.file_name().is_some());
        folders.sort_by_key(|folder| std::cmp::Reverse(folder.as_os_str().len()));
        for folder in folders {
            message = message.replace(&folder.join("").display().to_string(), "");
        }
        message
    }
}

fn failure_state(failure: &Failure) -> State {
    let what = failure.message.clone();
    match failure.is_stale {
        true => State::Stale(Change {
            what,
            keeps_model: false,
        }),
        false => State::Failed(what),
    }
}
