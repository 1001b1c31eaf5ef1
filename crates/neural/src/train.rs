//! The training loop: epochs, validation, checkpoints, and going on after a stop.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use chart::{Likelihood, SpanTable};
use tch::Tensor;

use crate::data::check_lengths;
use crate::family::Family;
use crate::folder::{CHECKPOINT, Existing, METRICS, Manifest, RunFolder, SET_ASIDE, WEIGHTS};
use crate::network::{Source, StepBuffers};
use crate::optimiser::Optimiser;
use crate::position::{EpochReport, Position};
use crate::tensor_file::{self, TensorFile};
use crate::{Backend, Config, Data, Error, Focus, Recipe, random};

/// Validation sentences between two chances to stop.
const VALIDATED_AT_ONCE: usize = 256;

/// What a running trainer tells its caller.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A step is done: `step` of `steps` in the whole run.
    Step {
        epoch: usize,
        step: u64,
        steps: u64,
        sentences: usize,
    },
    /// This many validation sentences are done, of `total`.
    Validating { done: usize, total: usize },
    /// An epoch is validated and saved. `is_best` says that the folder's model is now this one.
    Epoch {
        report: &'a EpochReport,
        is_best: bool,
    },
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// All steps are done, and the folder holds the model of this report.
    Finished(EpochReport),
    /// The caller asked to stop, and a checkpoint was written.
    Interrupted,
}

/// A run that is ready to go on.
pub struct Trainer {
    recipe: Recipe,
    focus: Focus,
    data: Data,
    state: State,
}

struct State {
    folder: RunFolder,
    network: Family,
    optimiser: Optimiser,
    buffers: StepBuffers,
    position: Position,
    /// Longer sentences are left out of validation.
    longest: usize,
}

impl Trainer {
    /// Starts a run in `path`, or takes up the one there.
    pub fn open(
        path: &Path,
        mut config: Config,
        data: Data,
        backend: Backend,
        existing: Existing,
    ) -> Result<Self, Error> {
        let words = data.vocabulary.len();
        config.check_with(words)?;
        check_lengths(data.training.iter(), &config.training)?;
        let longest = config.model.longest_sentence();
        if data.validation.iter().all(|words| words.len() > longest) {
            return Err(Error::Setting {
                key: "--valid",
                wanted: format!("text with a sentence of at most {longest} words"),
            });
        }
        config.focus.branching = data.resolve(config.focus.branching);
        let manifest = Manifest::new(config.clone(), &data);
        let folder = RunFolder::open(path, &manifest, &data.vocabulary, existing)?;
        let checkpoint = folder
            .has(CHECKPOINT)
            .then(|| TensorFile::read(&folder.file(CHECKPOINT)))
            .transpose()?;
        let mut random = random::for_weights(config.training.seed);
        let source = checkpoint
            .as_ref()
            .map_or(Source::Random(&mut random), Source::File);
        let mut network = Family::new(backend, &config.model, words, source)?;
        let mut optimiser = Optimiser::new(&config.training, backend, network.parameters());
        let mut position = Position::default();
        if let Some(checkpoint) = checkpoint {
            optimiser.restore(&checkpoint)?;
            position = checkpoint.note()?;
        }
        let state = State {
            folder,
            network,
            optimiser,
            buffers: StepBuffers::default(),
            position,
            longest,
        };
        let mut trainer = Self {
            recipe: config.training,
            focus: config.focus,
            data,
            state,
        };
        if trainer.steps() < trainer.steps_done() {
            return Err(Error::DifferentRun {
                path: path.into(),
                difference: format!(
                    "it has taken {} steps, and these settings end at {}",
                    trainer.steps_done(),
                    trainer.steps()
                ),
            });
        }
        trainer.state.folder.write_manifest(&manifest)?;
        // A kill may have come between a checkpoint and the files that follow from it.
        if trainer.state.position.is_validated() {
            trainer.state.publish()?;
        }
        Ok(trainer)
    }

    /// The steps already taken.
    pub fn steps_done(&self) -> u64 {
        self.state.position.steps
    }

    /// The steps of the whole run.
    pub fn steps(&self) -> u64 {
        let all: u64 = self.data.batch_counts(&self.recipe).sum();
        all.min(self.recipe.max_steps.unwrap_or(u64::MAX))
    }

    /// The number of weights.
    pub fn parameters(&mut self) -> usize {
        self.state
            .network
            .parameters()
            .iter()
            .map(|parameter| parameter.value.numel())
            .sum()
    }

    /// Trains to the end, or until `observe` breaks.
    pub fn run(
        mut self,
        mut observe: impl FnMut(Event) -> ControlFlow<()> + Send,
    ) -> Result<Outcome, Error> {
        // On one of rayon's own threads, handing out work costs no wake-up.
        rayon::scope(|_| {
            if self.train(&mut observe)?.is_break() {
                self.state.save_checkpoint()?;
                return Ok(Outcome::Interrupted);
            }
            let best = self
                .state
                .position
                .best()
                .expect("the last step was validated");
            Ok(Outcome::Finished(best.clone()))
        })
    }

    fn train(
        &mut self,
        observe: &mut impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, Error> {
        let steps = self.steps();
        let Self {
            recipe,
            focus,
            data,
            state,
        } = self;
        let mut saved = Instant::now();
        loop {
            let position = &state.position;
            if position.steps >= steps && position.is_validated() {
                return Ok(ControlFlow::Continue(()));
            }
            let epoch = position.epoch();
            let batches = data.batches(recipe, epoch);
            while let Some(batch) = batches
                .get(state.position.batches)
                .filter(|_| state.position.steps < steps)
            {
                let is_due = saved.elapsed().as_secs_f64() >= recipe.checkpoint_seconds;
                let bonuses = data.bonuses(focus, batch, state.position.steps);
                let batch: Vec<_> = batch.iter().map(|&at| &data.training[at]).collect();
                state.step(&batch, bonuses.as_deref(), recipe.seed, is_due)?;
                if is_due {
                    saved = Instant::now();
                }
                if observe(Event::Step {
                    epoch,
                    step: state.position.steps,
                    steps,
                    sentences: batch.len(),
                })
                .is_break()
                {
                    return Ok(ControlFlow::Break(()));
                }
            }
            let started = Instant::now();
            let ControlFlow::Continue(perplexity) = state.validate(data, observe) else {
                return Ok(ControlFlow::Break(()));
            };
            let complete = state.position.batches == batches.len();
            let (report, is_best) =
                state.report(complete, perplexity, started.elapsed().as_secs_f64())?;
            saved = Instant::now();
            // A request to stop here is met at the next step, if there is one.
            let _ = observe(Event::Epoch {
                report: &report,
                is_best,
            });
        }
    }
}

impl State {
    fn step(
        &mut self,
        batch: &[&[u32]],
        bonuses: Option<&[SpanTable<f32>]>,
        seed: u64,
        saves: bool,
    ) -> Result<(), Error> {
        let (mut started, step) = (Instant::now(), self.position.steps + 1);
        let noise = random::step_noise(seed, step, batch.len() * self.network.latent());
        let loss = self
            .network
            .loss_and_gradients(batch, bonuses, &noise, &mut self.buffers);
        if !loss.is_finite() {
            return Err(Error::NotFinite { what: "loss", step });
        }
        // Weights are saved only once they have given a finite loss.
        if saves {
            let paused = Instant::now();
            self.save_checkpoint()?;
            started += paused.elapsed();
        }
        if !self.optimiser.step(self.network.parameters(), step) {
            return Err(Error::NotFinite {
                what: "gradient",
                step,
            });
        }
        let position = &mut self.position;
        position.steps = step;
        position.batches += 1;
        position.sentences += batch.len();
        position.loss += loss * batch.len() as f64;
        position.seconds += started.elapsed().as_secs_f64();
        Ok(())
    }

    fn validate(
        &self,
        data: &Data,
        observe: &mut impl FnMut(Event) -> ControlFlow<()>,
    ) -> ControlFlow<(), f64> {
        let (frozen, mut total) = (self.network.freeze(), Likelihood::default());
        let mut sentences: Vec<&[u32]> = data.validation.iter().collect();
        sentences.retain(|sentence| sentence.len() <= self.longest);
        sentences.sort_by_key(|sentence| sentence.len());
        for some in sentences.chunks(VALIDATED_AT_ONCE) {
            observe(Event::Validating {
                done: total.sentences,
                total: sentences.len(),
            })?;
            // The same draws in every epoch and run keep their perplexities comparable.
            for estimate in frozen.estimate(some, 1, 0) {
                total.add(
                    estimate.bound.or(Some(estimate.log_probability)),
                    estimate.words,
                );
            }
        }
        ControlFlow::Continue(total.perplexity().expect("there is validation text"))
    }

    /// Records a validation, and keeps the weights if they are the best.
    fn report(
        &mut self,
        complete: bool,
        valid_perplexity: f64,
        valid_seconds: f64,
    ) -> Result<(EpochReport, bool), Error> {
        let position = &mut self.position;
        let (epoch, steps) = (position.epoch(), position.steps);
        if !valid_perplexity.is_finite() {
            return Err(Error::NotFinite {
                what: "validation perplexity",
                step: steps,
            });
        }
        let report = EpochReport {
            epoch,
            complete,
            steps,
            sentences: position.sentences,
            train_seconds: position.seconds,
            train_loss: position.loss / position.sentences as f64,
            valid_perplexity,
            valid_seconds,
        };
        position.reports.push(report.clone());
        if complete {
            *position = Position {
                steps,
                reports: std::mem::take(&mut position.reports),
                ..Position::default()
            };
        }
        let is_best = position.best() == Some(&report);
        self.save_checkpoint()?;
        self.publish()?;
        Ok((report, is_best))
    }

    /// Brings the model and the metrics in line with the checkpoint, just after a validation. It can
    /// be cut short anywhere and run again.
    fn publish(&mut self) -> Result<(), Error> {
        let best = self.position.best().expect("a validation").clone();
        let is_set_aside = self.folder.has(SET_ASIDE);
        if best.steps == self.position.steps {
            if !best.complete && best.epoch > 1 && !is_set_aside {
                self.folder.copy(WEIGHTS, SET_ASIDE)?;
            }
            let note = serde_json::json!({ "epoch": best.epoch, "steps": best.steps });
            let bytes = tensor_file::serialise(&self.weights(), &note);
            self.folder.write(WEIGHTS, &bytes)?;
            if best.complete {
                self.folder.remove(SET_ASIDE)?;
            }
        } else if is_set_aside {
            self.folder.rename(SET_ASIDE, WEIGHTS)?;
        }
        let line = |report| serde_json::to_string(report).expect("plain numbers") + "\n";
        let lines: String = self.position.reports.iter().map(line).collect();
        self.folder.write(METRICS, lines.as_bytes())
    }

    fn weights(&mut self) -> Vec<(String, Tensor)> {
        let parameters = self.network.parameters().into_iter();
        parameters
            .map(|parameter| (parameter.name.clone(), parameter.value.shallow_clone()))
            .collect()
    }

    fn save_checkpoint(&mut self) -> Result<(), Error> {
        let mut tensors = self.weights();
        tensors.extend(self.optimiser.tensors());
        self.folder.write(
            CHECKPOINT,
            &tensor_file::serialise(&tensors, &self.position),
        )
    }
}
