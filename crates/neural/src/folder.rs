//! A model's folder. Every file is replaced in one step, so a kill at any moment leaves it usable.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use treebank::Vocabulary;

use crate::{Config, EpochReport, Error};

const FORMAT: u32 = 1;

/// The settings. A folder with this file holds a run, so it is written last.
const MANIFEST: &str = "model.json";
const VOCABULARY: &str = "vocabulary.json";
/// The model with the best validation perplexity.
pub(crate) const WEIGHTS: &str = "weights.safetensors";
/// The best finished epoch's weights, while those of an early stop stand in their place.
pub(crate) const SET_ASIDE: &str = "best-epoch.safetensors";
/// The latest weights, the optimiser's state and the position in the run.
pub(crate) const CHECKPOINT: &str = "checkpoint.safetensors";
pub(crate) const METRICS: &str = "metrics.jsonl";
const PARTIAL: &str = ".pcfg-partial";
const LOCK: &str = ".pcfg-lock";

/// What to do if the folder already holds a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    /// Fail.
    Refuse,
    /// Go on from its last checkpoint.
    Resume,
    /// Delete it.
    Overwrite,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    format: u32,
    pub config: Config,
    /// Of the vocabulary and the sentences.
    data_sha256: String,
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let bytes = fs::read(path).map_err(Error::io("read", path))?;
    serde_json::from_slice(&bytes).map_err(|error| Error::damaged(path, error))
}

pub(crate) fn read_vocabulary(folder: &Path) -> Result<Vocabulary, Error> {
    read_json(&folder.join(VOCABULARY))
}

impl Manifest {
    pub fn new(config: Config, data_sha256: String) -> Self {
        Self {
            format: FORMAT,
            config,
            data_sha256,
        }
    }

    pub fn read(folder: &Path) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let path = folder.join(MANIFEST);
        if !path.exists() {
            return Err(Error::NotAModel(folder.into()));
        }
        match read_json::<Version>(&path)?.format {
            found if found > FORMAT => Err(Error::NewerFormat {
                path,
                found,
                known: FORMAT,
            }),
            _ => read_json(&path),
        }
    }
}

impl Config {
    /// The settings with which the run in `folder` goes on, if there is one. A `max_steps` that it
    /// has reached is dropped.
    pub fn of_run(folder: &Path) -> Result<Option<Self>, Error> {
        let mut config = match Manifest::read(folder) {
            Err(Error::NotAModel(_)) => return Ok(None),
            manifest => manifest?.config,
        };
        let metrics = fs::read_to_string(folder.join(METRICS)).unwrap_or_default();
        let last = metrics
            .lines()
            .last()
            .and_then(|line| serde_json::from_str::<EpochReport>(line).ok());
        config
            .training
            .max_steps
            .take_if(|limit| last.is_some_and(|report| report.steps >= *limit));
        Ok(Some(config))
    }
}

/// A folder that this process alone trains in.
pub(crate) struct RunFolder {
    path: PathBuf,
    _lock: File,
}

impl RunFolder {
    /// Claims the folder for the run that `manifest` describes.
    pub fn open(
        path: &Path,
        manifest: &Manifest,
        vocabulary: &Vocabulary,
        existing: Existing,
    ) -> Result<Self, Error> {
        fs::create_dir_all(path).map_err(Error::io("create the folder", path))?;
        let is_ours = path.join(LOCK).exists() || Manifest::read(path).is_ok();
        if !is_ours
            && fs::read_dir(path)
                .map_err(Error::io("list", path))?
                .next()
                .is_some()
        {
            return Err(Error::NotEmpty(path.into()));
        }
        let lock = File::create(path.join(LOCK)).map_err(Error::io("write to", path))?;
        // Some network file systems have no locks, and training there is still fine.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::Busy(path.into()));
        }
        let folder = Self {
            path: path.into(),
            _lock: lock,
        };
        let holds_run = [MANIFEST, WEIGHTS, CHECKPOINT]
            .iter()
            .any(|name| folder.has(name));
        match existing {
            Existing::Refuse if holds_run => return Err(Error::RunExists(path.into())),
            Existing::Resume if holds_run => folder.check_resumable(manifest)?,
            _ => {
                for name in [METRICS, SET_ASIDE, WEIGHTS, CHECKPOINT, MANIFEST] {
                    folder.remove(name)?;
                }
                folder.write_json(VOCABULARY, vocabulary)?;
            }
        }
        Ok(folder)
    }

    pub fn write_manifest(&self, manifest: &Manifest) -> Result<(), Error> {
        self.write_json(MANIFEST, manifest)
    }

    fn check_resumable(&self, manifest: &Manifest) -> Result<(), Error> {
        let earlier = Manifest::read(&self.path)?;
        let other_text = || {
            (manifest.data_sha256 != earlier.data_sha256)
                .then(|| "the training or validation text is not the same".into())
        };
        if let Some(difference) = manifest
            .config
            .difference_from(&earlier.config)
            .or_else(other_text)
        {
            return Err(Error::DifferentRun {
                path: self.path.clone(),
                difference,
            });
        }
        // Starting again would replace a trained model by a worse one.
        if self.has(WEIGHTS) && !self.has(CHECKPOINT) {
            return Err(Error::NoCheckpoint(self.path.clone()));
        }
        Ok(())
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.file(name).exists()
    }

    pub fn remove(&self, name: &str) -> Result<(), Error> {
        match fs::remove_file(self.file(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => result.map_err(Error::io("remove", &self.file(name))),
        }
    }

    fn write_json(&self, name: &str, value: &impl Serialize) -> Result<(), Error> {
        self.write(name, format!("{:#}\n", serde_json::json!(value)).as_bytes())
    }

    /// The temporary file has a fixed name, so kills cannot pile up large leftovers.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let written = File::create(self.file(PARTIAL)).and_then(|mut file| {
            file.write_all(bytes)?;
            file.sync_all()
        });
        if let Err(error) = written {
            self.remove(PARTIAL)?;
            return Err(Error::io("write", &self.file(name))(error));
        }
        self.rename(PARTIAL, name)
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<(), Error> {
        fs::rename(self.file(from), self.file(to)).map_err(Error::io("replace", &self.file(to)))?;
        // This keeps renames in order through a power cut. Not every system can sync a folder.
        let _ = File::open(&self.path).and_then(|folder| folder.sync_all());
        Ok(())
    }

    pub fn copy(&self, from: &str, to: &str) -> Result<(), Error> {
        self.write(
            to,
            &fs::read(self.file(from)).map_err(Error::io("read", &self.file(from)))?,
        )
    }
}
