//! `model.json`: the settings of one model, or the plan of several.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{MANIFEST, METRICS, is_sealed, read_json};
use crate::{Config, Data, EpochReport, Error, Plan};

/// Version 2 added plans, focusing and the factored models, and 3 `vote.pause_penalty`. Earlier
/// versions read as they are.
const FORMAT: u32 = 3;

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    format: u32,
    pub config: Config,
    #[serde(flatten)]
    inputs: Inputs,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PlanManifest {
    format: u32,
    pub plan: Plan,
    #[serde(flatten)]
    inputs: Inputs,
}

#[derive(Serialize, Deserialize)]
struct Inputs {
    /// Of the vocabulary and the sentences.
    data_sha256: String,
    /// Of the teachers, the brackets and the pauses, if any are used.
    #[serde(skip_serializing_if = "Option::is_none")]
    focus_sha256: Option<String>,
}

pub(crate) enum Stored {
    Model(Manifest),
    Plan(PlanManifest),
}

impl Stored {
    pub fn read(folder: &Path) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Outline {
            format: u32,
            plan: Option<serde::de::IgnoredAny>,
        }
        let path = folder.join(MANIFEST);
        if !path.exists() {
            return Err(Error::NotAModel(folder.into()));
        }
        let outline: Outline = read_json(&path)?;
        if outline.format > FORMAT {
            return Err(Error::NewerFormat {
                path,
                found: outline.format,
                known: FORMAT,
            });
        }
        if outline.plan.is_none() {
            return read_json(&path).map(Self::Model);
        }
        let manifest: PlanManifest = read_json(&path)?;
        manifest
            .plan
            .check()
            .map_err(|error| Error::damaged(&path, error))?;
        Ok(Self::Plan(manifest))
    }

    fn read_if_any(folder: &Path) -> Result<Option<Self>, Error> {
        match Self::read(folder) {
            Err(Error::NotAModel(_)) => Ok(None),
            stored => stored.map(Some),
        }
    }
}

impl Inputs {
    fn new(data: &Data, is_focused: bool) -> Self {
        Self {
            data_sha256: data.checksum(),
            focus_sha256: is_focused.then(|| data.focus_checksum()),
        }
    }

    fn difference_from(&self, earlier: &Self) -> Option<String> {
        if self.data_sha256 != earlier.data_sha256 {
            return Some("the training or validation text is not the same".into());
        }
        (self.focus_sha256 != earlier.focus_sha256)
            .then(|| "the teachers, the brackets or the text's punctuation are not the same".into())
    }
}

impl Manifest {
    pub fn new(config: Config, data: &Data) -> Self {
        Self {
            format: FORMAT,
            inputs: Inputs::new(data, data.is_focused(&config.focus)),
            config,
        }
    }

    /// The settings in a folder that [`Voters`] named.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        match Stored::read(folder)? {
            Stored::Model(manifest) => Ok(manifest),
            Stored::Plan(_) => Err(Error::damaged(folder, "a stage holds a recipe")),
        }
    }

    /// Why the run of `earlier` cannot go on as this one.
    pub fn difference_from(&self, earlier: &Stored) -> Option<String> {
        let Stored::Model(earlier) = earlier else {
            return Some("it was started with --recipe".into());
        };
        let settings = self.config.difference_from(&earlier.config);
        settings.or_else(|| self.inputs.difference_from(&earlier.inputs))
    }
}

impl PlanManifest {
    pub fn new(plan: Plan, data: &Data) -> Self {
        Self {
            format: FORMAT,
            inputs: Inputs::new(data, true),
            plan,
        }
    }

    /// Why the run of `earlier` cannot go on as this one. The vote may change, and so may
    /// the stages that `folder` holds nothing of.
    pub fn difference_from(&self, earlier: &Stored, folder: &Path) -> Option<String> {
        let Stored::Plan(Self { plan, inputs, .. }) = earlier else {
            return Some("it was not started with --recipe".into());
        };
        let now = &self.plan;
        let has_students = plan.stages.iter().any(|stage| !stage.teachers.is_empty());
        self.inputs.difference_from(inputs).or_else(|| {
            if now.seed != plan.seed {
                Some(format!(
                    "the seed was {} and is now {}",
                    plan.seed, now.seed
                ))
            } else if now.branching != plan.branching && has_students {
                Some(format!(
                    "the branching prior was {} and is now {}",
                    plan.branching, now.branching
                ))
            } else {
                let stages = plan.stages.iter().enumerate();
                let mut begun = stages.filter(|(_, stage)| folder.join(&stage.name).exists());
                let (_, stage) = begun.find(|&(at, stage)| now.stages.get(at) != Some(stage))?;
                Some(format!(
                    "its stage `{}` had other settings or another place (delete that stage's folder to change it)",
                    stage.name
                ))
            }
        })
    }
}

/// The models that parse for a folder: itself, or the members of its plan's vote.
pub(crate) struct Voters {
    pub members: Vec<PathBuf>,
    pub edge_weight: f32,
    pub pause_penalty: f32,
}

impl Voters {
    pub fn of(folder: &Path) -> Result<Self, Error> {
        let Stored::Plan(PlanManifest { plan, .. }) = Stored::read(folder)? else {
            return Ok(Self {
                members: vec![folder.into()],
                edge_weight: 0.0,
                pause_penalty: 0.0,
            });
        };
        let members: Vec<_> = plan
            .vote
            .members
            .iter()
            .map(|name| folder.join(name))
            .collect();
        match members.iter().find(|member| !is_sealed(member)) {
            Some(member) => Err(Error::UnfinishedPlan(member.clone())),
            None => Ok(Self {
                members,
                edge_weight: plan.vote.edge_weight,
                pause_penalty: plan.vote.pause_penalty,
            }),
        }
    }
}

impl Plan {
    /// The plan that `folder` was started with, if it holds one.
    pub fn of_run(folder: &Path) -> Result<Option<Self>, Error> {
        Ok(match Stored::read_if_any(folder)? {
            Some(Stored::Plan(manifest)) => Some(manifest.plan),
            _ => None,
        })
    }
}

impl Config {
    /// The settings that the one model in `folder` was trained with.
    pub fn of_model(folder: &Path) -> Result<Self, Error> {
        Ok(Manifest::read(folder)?.config)
    }

    /// The settings with which the run of one model in `folder` goes on, if there is one. A
    /// `max_steps` that it has reached is dropped.
    pub fn of_run(folder: &Path) -> Result<Option<Self>, Error> {
        let Some(Stored::Model(Manifest { mut config, .. })) = Stored::read_if_any(folder)? else {
            return Ok(None);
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
