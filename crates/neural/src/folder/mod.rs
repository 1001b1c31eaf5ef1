//! A model's folder. Every file is replaced in one step, so a kill at any moment leaves it usable.

mod manifest;

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use treebank::Vocabulary;

use crate::{Error, Plan};
use manifest::Stored;
pub(crate) use manifest::{Manifest, PlanManifest, Voters};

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

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let bytes = fs::read(path).map_err(Error::io("read", path))?;
    serde_json::from_slice(&bytes).map_err(|error| Error::damaged(path, error))
}

pub(crate) fn read_vocabulary(folder: &Path) -> Result<Vocabulary, Error> {
    read_json(&folder.join(VOCABULARY))
}

/// The best weights in a folder, or the latest if none have been validated yet.
pub(crate) fn weights_of(folder: &Path) -> Result<PathBuf, Error> {
    let files = [WEIGHTS, CHECKPOINT].map(|name| folder.join(name));
    let file = files.into_iter().find(|file| file.exists());
    file.ok_or_else(|| Error::Untrained(folder.into()))
}

/// Deletes what a finished run would need only to go on.
pub(crate) fn seal(folder: &Path) -> Result<(), Error> {
    remove_files(folder, &[SET_ASIDE, CHECKPOINT])
}

pub(crate) fn is_sealed(folder: &Path) -> bool {
    folder.join(WEIGHTS).exists() && !folder.join(CHECKPOINT).exists()
}

fn remove_files(folder: &Path, names: &[&str]) -> Result<(), Error> {
    names
        .iter()
        .try_for_each(|name| match fs::remove_file(folder.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => result.map_err(Error::io("remove", &folder.join(name))),
        })
}

/// Deletes a run's own files, with those of a plan's stages.
fn remove_run(folder: &Path) -> Result<(), Error> {
    if let Ok(Stored::Plan(manifest)) = Stored::read(folder) {
        for stage in manifest
            .plan
            .stages
            .iter()
            .map(|stage| folder.join(&stage.name))
        {
            // What a link points to is not this run's.
            if stage.is_symlink() {
                fs::remove_file(&stage).map_err(Error::io("remove", &stage))?;
            }
            remove_run(&stage)?;
            remove_files(&stage, &[PARTIAL, LOCK])?;
            // It stays if the user has put something there.
            let _ = fs::remove_dir(stage);
        }
    }
    remove_files(
        folder,
        &[
            METRICS, SET_ASIDE, WEIGHTS, CHECKPOINT, MANIFEST, VOCABULARY,
        ],
    )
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
        let folder = Self::claim(path, existing, |earlier| manifest.difference_from(earlier))?;
        // Starting again would replace a trained model by a worse one.
        if is_sealed(path) {
            return Err(Error::NoCheckpoint(path.into()));
        }
        if !folder.has(MANIFEST) {
            folder.write_json(VOCABULARY, vocabulary)?;
        }
        Ok(folder)
    }

    /// Claims the folder for a plan.
    pub fn open_plan(
        path: &Path,
        manifest: &PlanManifest,
        existing: Existing,
    ) -> Result<Self, Error> {
        let folder = Self::claim(path, existing, |earlier| {
            manifest.difference_from(earlier, path)
        })?;
        let earlier = Plan::of_run(path)?.map_or(Vec::new(), |plan| plan.stages);
        let new = manifest
            .plan
            .stages
            .iter()
            .filter(|stage| !earlier.contains(stage));
        // The run would take that folder for its own, and `Existing::Overwrite` would empty it.
        if let Some(taken) = new
            .map(|stage| folder.file(&stage.name))
            .find(|stage| stage.exists())
        {
            return Err(Error::Plan(format!(
                "{} is in the way of a stage; move it",
                taken.display()
            )));
        }
        folder.write_json(MANIFEST, manifest)?;
        Ok(folder)
    }

    /// Locks the folder. It then holds no run, or one in which `difference` finds none.
    fn claim(
        path: &Path,
        existing: Existing,
        difference: impl FnOnce(&Stored) -> Option<String>,
    ) -> Result<Self, Error> {
        fs::create_dir_all(path).map_err(Error::io("create the folder", path))?;
        let is_ours = path.join(LOCK).exists() || Stored::read(path).is_ok();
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
            Existing::Resume if holds_run => {
                if let Some(difference) = difference(&Stored::read(path)?) {
                    return Err(Error::DifferentRun {
                        path: path.into(),
                        difference,
                    });
                }
            }
            _ => remove_run(path)?,
        }
        Ok(folder)
    }

    pub fn write_manifest(&self, manifest: &Manifest) -> Result<(), Error> {
        self.write_json(MANIFEST, manifest)
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.file(name).exists()
    }

    pub fn remove(&self, name: &str) -> Result<(), Error> {
        remove_files(&self.path, &[name])
    }

    fn write_json(&self, name: &str, value: &impl Serialize) -> Result<(), Error> {
        self.write(name, format!("{:#}\n", serde_json::json!(value)).as_bytes())
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let path = self.file(name);
        whole_file::replace(&path, bytes, Some(PARTIAL)).map_err(Error::io("write", &path))
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<(), Error> {
        let to = self.file(to);
        whole_file::rename(&self.file(from), &to).map_err(Error::io("replace", &to))
    }

    pub fn copy(&self, from: &str, to: &str) -> Result<(), Error> {
        self.write(
            to,
            &fs::read(self.file(from)).map_err(Error::io("read", &self.file(from)))?,
        )
    }
}
