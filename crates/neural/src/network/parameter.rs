//! Named weights, and where their first values come from.

use rand::Rng;
use tch::Tensor;

use crate::Error;
use crate::ops::memory::Shared;
use crate::ops::{Backend, Gradient};
use crate::tensor_file::TensorFile;

pub(crate) struct Parameter {
    pub name: String,
    pub value: Shared,
    /// Set by each backward pass, and taken by the optimiser.
    pub gradient: Option<Gradient>,
    /// Whether this is a table of which a batch uses a few rows.
    pub is_embedding: bool,
}

pub(crate) enum Source<'a> {
    Random(&'a mut dyn rand::RngCore),
    File(&'a TensorFile),
}

/// Makes a network's parameters.
pub(crate) struct Factory<'a> {
    pub backend: Backend,
    pub source: Source<'a>,
}

/// The bound of Xavier's uniform initialisation (Glorot and Bengio, 2010).
pub(super) fn xavier_bound(rows: usize, columns: usize) -> f32 {
    (6.0 / (rows + columns) as f32).sqrt()
}

/// The bound of PyTorch's initial biases.
pub(super) fn bias_bound(inputs: usize) -> f32 {
    (inputs as f32).sqrt().recip()
}

impl Factory<'_> {
    pub fn matrix(
        &mut self,
        name: String,
        rows: usize,
        columns: usize,
    ) -> Result<Parameter, Error> {
        self.uniform(name, &[rows, columns], xavier_bound(rows, columns))
    }

    /// A parameter whose random values, if it is new, lie within `bound` of zero.
    pub fn uniform(
        &mut self,
        name: String,
        shape: &[usize],
        bound: f32,
    ) -> Result<Parameter, Error> {
        let shape: Vec<i64> = shape.iter().map(|&size| size as i64).collect();
        let mut value = self.backend.empty(&shape);
        match &mut self.source {
            Source::File(file) => file.read_into(&name, &mut value)?,
            Source::Random(random) => {
                let draw = |_| (2.0 * random.random::<f32>() - 1.0) * bound;
                let values: Vec<f32> = (0..value.numel()).map(draw).collect();
                value.copy_(&Tensor::from_slice(&values).view(&shape[..]));
            }
        }
        Ok(Parameter {
            name,
            value: Shared(value),
            gradient: None,
            is_embedding: false,
        })
    }
}

/// The sums over one dimension.
pub(super) fn sum_over(tensor: &Tensor, dimension: i64) -> Tensor {
    tensor.sum_dim_intlist(dimension, false, None)
}
