//! Adam (Kingma and Ba, 2015) with the global gradient norm clipped.
//!
//! A batch uses a few rows of the embedding table. An unused row still drifts on its momentum, but
//! that dies below float precision within some dozens of steps. From then on the row is left alone,
//! and its second moment's decay is made up when it is next used.

use tch::{Device, Kind, Tensor};

use crate::Error;
use crate::config::Recipe;
use crate::network::Parameter;
use crate::ops::{AdamStep, Backend, Change, Form, Gradient};
use crate::tensor_file::TensorFile;

const EPSILON: f64 = 1e-8;

pub(crate) struct Optimiser {
    backend: Backend,
    rate: f64,
    betas: [f64; 2],
    clip: f64,
    /// For how many steps after its use a row is updated.
    horizon: i64,
    states: Vec<State>,
}

struct State {
    name: String,
    mean: Tensor,
    square: Tensor,
    /// For each row of an embedding table, the last step that updates it, as things stand.
    last_steps: Option<Vec<i64>>,
}

impl State {
    /// Brings the `used` rows of an embedding table up to date, and returns all that `step` moves.
    fn wake(
        &mut self,
        backend: Backend,
        used: &[i64],
        step: i64,
        betas: [f64; 2],
        horizon: i64,
    ) -> Vec<i64> {
        let last_steps = self.last_steps.as_mut().expect("an embedding table");
        let rows = backend.tensor(used);
        for (moment, beta) in [&mut self.mean, &mut self.square].into_iter().zip(betas) {
            let missed = used
                .iter()
                .map(|&row| (step - 1 - last_steps[row as usize]).max(0));
            let decay: Vec<f32> = missed.map(|steps| beta.powf(steps as f64) as f32).collect();
            let decayed = moment.index_select(0, &rows) * backend.tensor(&decay).unsqueeze(1);
            let _ = moment.index_copy_(0, &rows, &decayed);
        }
        used.iter()
            .for_each(|&row| last_steps[row as usize] = step.saturating_add(horizon));
        (0..)
            .zip(last_steps)
            .filter(|(_, last)| **last >= step)
            .map(|(row, _)| row)
            .collect()
    }
}

impl Optimiser {
    pub fn new(recipe: &Recipe, backend: Backend, parameters: Vec<&mut Parameter>) -> Self {
        let state = |parameter: &mut Parameter| {
            let shape = parameter.value.size();
            State {
                name: parameter.name.clone(),
                mean: backend.zeros(&shape),
                square: backend.zeros(&shape),
                last_steps: parameter.is_embedding.then(|| vec![0; shape[0] as usize]),
            }
        };
        let shrinkage = recipe.betas[0] / recipe.betas[1].sqrt();
        let horizon = (f64::from(f32::EPSILON) / 2.0).ln() / shrinkage.ln();
        Self {
            backend,
            rate: recipe.learning_rate,
            betas: recipe.betas,
            clip: recipe.clip,
            horizon: if shrinkage < 1.0 {
                horizon.ceil() as i64
            } else {
                i64::MAX
            },
            states: parameters.into_iter().map(state).collect(),
        }
    }

    /// Takes the `step`th step, counted from one. If the gradient is not finite, changes nothing and
    /// returns false.
    #[must_use]
    pub fn step(&mut self, mut parameters: Vec<&mut Parameter>, step: u64) -> bool {
        let backend = self.backend;
        let take = |parameter: &mut &mut Parameter| {
            parameter
                .gradient
                .take()
                .expect("a backward pass came first")
        };
        let gradients: Vec<Gradient> = parameters.iter_mut().map(take).collect();
        let norm = Gradient::norm(&gradients);
        if !norm.is_finite() {
            return false;
        }
        let [first, second] = self.betas.map(|beta| 1.0 - beta.powf(step as f64));
        let constants = AdamStep {
            decays: self.betas.map(|beta| (1.0 - beta) as f32),
            rate: (self.rate * second.sqrt() / first) as f32,
            epsilon: (EPSILON * second.sqrt()) as f32,
            scale: (self.clip / (norm + 1e-6)).min(1.0) as f32,
        };
        let (betas, horizon) = (self.betas, self.horizon);
        let mut changes = Vec::new();
        let all = parameters.into_iter().zip(&mut self.states).zip(gradients);
        for ((parameter, state), gradient) in all {
            let moving = match &gradient.form {
                Form::Rows(used, _) => state.wake(backend, used, step as i64, betas, horizon),
                _ => Vec::new(),
            };
            changes.push(Change {
                state: [&mut *parameter.value, &mut state.mean, &mut state.square],
                gradient: gradient.form,
                moving,
            });
        }
        backend.adam(constants, changes);
        true
    }

    /// The state, as a checkpoint stores it.
    pub fn tensors(&self) -> Vec<(String, Tensor)> {
        let mut tensors = Vec::new();
        for State {
            name,
            mean,
            square,
            last_steps,
        } in &self.states
        {
            tensors.push((format!("adam.mean.{name}"), mean.shallow_clone()));
            tensors.push((format!("adam.square.{name}"), square.shallow_clone()));
            if let Some(steps) = last_steps {
                tensors.push((format!("adam.last_steps.{name}"), Tensor::from_slice(steps)));
            }
        }
        tensors
    }

    pub fn restore(&mut self, file: &TensorFile) -> Result<(), Error> {
        for State {
            name,
            mean,
            square,
            last_steps,
        } in &mut self.states
        {
            file.read_into(&format!("adam.mean.{name}"), mean)?;
            file.read_into(&format!("adam.square.{name}"), square)?;
            if let Some(steps) = last_steps {
                let mut stored = Tensor::empty(steps.len() as i64, (Kind::Int64, Device::Cpu));
                file.read_into(&format!("adam.last_steps.{name}"), &mut stored)?;
                let count = steps.len();
                stored.copy_data(steps, count);
            }
        }
        Ok(())
    }
}
