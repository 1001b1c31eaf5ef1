//! The compound PCFG's inference network: from a sentence to a Gaussian over its latent vector.

use rayon::prelude::*;
use tch::Tensor;

use super::layers::Linear;
use super::lstm::{Lstm, LstmTape, Reading};
use super::parameter::{Factory, Parameter};
use crate::Architecture;
use crate::Error;
use crate::ops::Backend;
use crate::ops::memory::{Shared, to_vec};

pub(super) struct Encoder {
    embedding: Parameter,
    directions: [Lstm; 2],
    posterior: Linear,
}

pub(super) struct EncoderTape {
    /// The batch's distinct words, in order, and their embeddings.
    words: Vec<i64>,
    inputs: Shared,
    directions: Vec<(Reading, LstmTape)>,
    features: Tensor,
}

/// One sentence's Gaussian.
pub(crate) struct Posterior {
    pub mean: Vec<f32>,
    pub log_variance: Vec<f32>,
}

impl Posterior {
    /// The latent vector that this draw from a standard normal stands for.
    pub fn sample(&self, noise: &[f32]) -> impl Iterator<Item = f32> {
        let parts = self.mean.iter().zip(&self.log_variance).zip(noise);
        parts.map(|((mean, log_variance), noise)| mean + noise * (log_variance / 2.0).exp())
    }

    /// The Kullback-Leibler divergence from the standard normal prior.
    pub fn divergence(&self) -> f64 {
        let term = |(&mean, &log_variance): (&f32, &f32)| {
            let log_variance = f64::from(log_variance);
            (f64::from(mean).powi(2) + log_variance.exp_m1() - log_variance) / 2.0
        };
        self.mean.iter().zip(&self.log_variance).map(term).sum()
    }

    /// The log of the prior's density over this one's, at the sample that `noise` stands for.
    pub fn log_weight(&self, noise: &[f32]) -> f64 {
        let parts = self.sample(noise).zip(noise).zip(&self.log_variance);
        parts
            .map(|((z, noise), log_variance)| f64::from(noise * noise + log_variance - z * z) / 2.0)
            .sum()
    }

    /// The gradient of the mean, then of the log variance, given that of the sample, for a loss
    /// that also has `weight` times the divergence.
    pub fn gradient(
        &self,
        noise: &[f32],
        of_sample: &[f32],
        weight: f32,
    ) -> impl Iterator<Item = f32> {
        let of_mean = of_sample
            .iter()
            .zip(&self.mean)
            .map(move |(gradient, mean)| gradient + weight * mean);
        let parts = of_sample.iter().zip(noise).zip(&self.log_variance);
        of_mean.chain(parts.map(move |((gradient, noise), log_variance)| {
            (gradient * noise * (log_variance / 2.0).exp() + weight * log_variance.exp_m1()) / 2.0
        }))
    }
}

impl Encoder {
    pub fn new(
        factory: &mut Factory,
        sizes: &Architecture,
        vocabulary: usize,
    ) -> Result<Self, Error> {
        let width = sizes.encoder_width;
        let mut embedding = factory.matrix("encoder.embedding".into(), vocabulary, width)?;
        embedding.is_embedding = true;
        Ok(Self {
            embedding,
            directions: [
                Lstm::new(factory, "encoder.forward", width)?,
                Lstm::new(factory, "encoder.backward", width)?,
            ],
            posterior: Linear::new(factory, "encoder.posterior", 2 * width, 2 * sizes.latent)?,
        })
    }

    pub fn parameters(&mut self) -> impl Iterator<Item = &mut Parameter> {
        let directions = self.directions.iter_mut().flat_map(Lstm::parameters);
        [&mut self.embedding]
            .into_iter()
            .chain(directions)
            .chain(self.posterior.parameters())
    }

    /// Encodes sentences that come longest first. None is empty.
    pub fn forward(
        &self,
        backend: Backend,
        sentences: &[&[u32]],
        for_backward: bool,
    ) -> (Vec<Posterior>, EncoderTape) {
        // Words repeat, and the input product is needed once for each distinct one.
        let mut words: Vec<i64> = sentences
            .iter()
            .copied()
            .flatten()
            .map(|&word| word.into())
            .collect();
        words.sort_unstable();
        words.dedup();
        let row = |&word: &u32| words.partition_point(|&other| other < word.into()) as i64;
        let rows: Vec<Vec<i64>> = sentences
            .iter()
            .map(|words| words.iter().map(row).collect())
            .collect();
        let inputs = Shared(
            self.embedding
                .value
                .index_select(0, &backend.tensor(&words)),
        );

        let read = |(direction, lstm): (usize, &Lstm)| {
            let (reading, mut tape) = (
                Reading::new(backend, &rows, direction == 1),
                LstmTape::default(),
            );
            let peaks = lstm.forward(
                backend,
                &inputs,
                &reading,
                for_backward.then_some(&mut tape),
            );
            (peaks, (reading, tape))
        };
        let (peaks, directions): (Vec<_>, _) =
            self.directions.par_iter().enumerate().map(read).unzip();
        let features = Tensor::cat(&peaks, 1);
        let outputs = to_vec(&self.posterior.forward(backend, &features));
        let posteriors = outputs.chunks(outputs.len() / sentences.len()).map(|row| {
            let (mean, log_variance) = row.split_at(row.len() / 2);
            Posterior {
                mean: mean.to_vec(),
                log_variance: log_variance.to_vec(),
            }
        });
        (
            posteriors.collect(),
            EncoderTape {
                words,
                inputs,
                directions,
                features,
            },
        )
    }

    /// Takes each sentence's [`Posterior::gradient`], as a row.
    pub fn backward(&mut self, backend: Backend, tape: EncoderTape, gradient: &Tensor) {
        let EncoderTape {
            words,
            inputs,
            directions,
            features,
        } = tape;
        let halves = self
            .posterior
            .backward(backend, &features, gradient)
            .chunk(2, 1);
        let work = self.directions.par_iter_mut().zip(directions).zip(halves);
        let parts: Vec<Tensor> = work
            .map(|((lstm, (reading, tape)), half)| {
                lstm.backward(backend, &inputs, &reading, tape, &half)
            })
            .collect();
        self.embedding.gradient = Some(backend.rows_gradient(words, &parts[0] + &parts[1]));
    }
}
