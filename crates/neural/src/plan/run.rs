//! Carries a plan out, a stage at a time. Each stage is an ordinary run in a folder of its own.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

use super::Plan;
use crate::data::check_lengths;
use crate::focus::Teacher;
use crate::folder::{self, METRICS, PlanManifest, RunFolder};
use crate::{Backend, Data, Error, Existing, Trainer};

/// A plan under way.
pub struct PlanRun {
    folder: RunFolder,
    plan: Plan,
    data: Data,
    backend: Backend,
    /// A stage parses the text once, however many students it has.
    teachers: HashMap<String, Arc<Teacher>>,
}

/// A stage that is not finished.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    /// In [`Plan::stages`].
    pub index: usize,
    teaching_seconds: f64,
}

impl PlanRun {
    /// Starts the plan in `path`, or takes it up there.
    pub fn open(
        path: &Path,
        mut plan: Plan,
        data: Data,
        backend: Backend,
        existing: Existing,
    ) -> Result<Self, Error> {
        plan.check()?;
        for stage in &plan.stages {
            stage.config.check_with(data.vocabulary.len())?;
            check_lengths(data.training.iter(), &stage.config.training)?;
        }
        plan.branching = data.resolve(plan.prior());
        let manifest = PlanManifest::new(plan.clone(), &data);
        Ok(Self {
            folder: RunFolder::open_plan(path, &manifest, existing)?,
            plan,
            data,
            backend,
            teachers: HashMap::new(),
        })
    }

    /// The plan, with the branching prior that it uses.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The first stage that is not finished.
    pub fn next_stage(&self) -> Option<Stage> {
        let mut stages = self.plan.stages.iter();
        let index = stages.position(|stage| !folder::is_sealed(&self.folder.file(&stage.name)))?;
        Some(Stage {
            index,
            teaching_seconds: 0.0,
        })
    }

    /// Has the stage's teachers parse the text, and opens its run.
    pub fn trainer(&mut self, stage: &mut Stage) -> Result<Trainer, Error> {
        let started = Instant::now();
        let (current, remaining) = (
            &self.plan.stages[stage.index],
            &self.plan.stages[stage.index..],
        );
        self.teachers
            .retain(|name, _| remaining.iter().any(|stage| stage.teachers.contains(name)));
        let mut data = self.data.clone();
        for name in &current.teachers {
            if !self.teachers.contains_key(name) {
                let path = self.folder.file(name);
                let students = (stage.index..self.plan.stages.len())
                    .filter(|&at| self.plan.stages[at].teachers.contains(name));
                let wanted = data.read_by(students.map(|at| self.plan.config(at).training));
                let teacher = Teacher::new(&path, &data, &wanted, self.backend)?;
                self.teachers.insert(name.clone(), Arc::new(teacher));
            }
            data.hints.teachers.push(self.teachers[name].clone());
        }
        stage.teaching_seconds = started.elapsed().as_secs_f64();
        let (path, config) = (
            self.folder.file(&current.name),
            self.plan.config(stage.index),
        );
        Trainer::open(&path, config, data, self.backend, Existing::Resume)
    }

    /// Records a stage whose trainer has finished, and deletes its checkpoint.
    pub fn finish(&mut self, stage: Stage) -> Result<(), Error> {
        let name = &self.plan.stages[stage.index].name;
        let path = self.folder.file(name);
        let mut lines = read_lines(&self.folder.file(METRICS))?;
        lines.retain(|line| line["stage"] != **name);
        for (number, mut line) in read_lines(&path.join(METRICS))?.into_iter().enumerate() {
            line["stage"] = name.as_str().into();
            line["teaching_seconds"] = if number == 0 {
                stage.teaching_seconds
            } else {
                0.0
            }
            .into();
            lines.push(line);
        }
        let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
        self.folder.write(METRICS, text.as_bytes())?;
        folder::seal(&path)
    }
}

fn read_lines(path: &Path) -> Result<Vec<Value>, Error> {
    if !path.exists() {
        return Ok(Vec::new());
    }
    let text = fs::read_to_string(path).map_err(Error::io("read", path))?;
    let lines = text
        .lines()
        .map(|line| serde_json::from_str(line).map(Value::Object));
    lines
        .collect::<Result<_, _>>()
        .map_err(|error| Error::damaged(path, error))
}
