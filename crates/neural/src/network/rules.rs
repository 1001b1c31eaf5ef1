//! The distribution of each nonterminal over pairs of children.
//!
//! A latent vector shifts a pair's logit equally for every parent, so the large product is needed
//! once a step and not once a sentence. The softmax runs on the processor, beside the chart.

use chart::dense::{Counts, RuleTable, Shape};
use rayon::prelude::*;
use tch::{Device, Kind as Element, Tensor};

use super::layers::Joint;
use super::parameter::{Factory, Parameter};
use crate::Error;
use crate::ops::Backend;
use crate::ops::memory::{Shared, floats_mut, to_vec};
use crate::ops::softmax::{RuleTerm, add_rule_gradient};
use crate::{Architecture, Kind};

pub(super) enum Rules {
    /// The logits themselves, by pair and parent.
    Free(Parameter),
    Linear(Box<Joint>),
}

impl Rules {
    pub fn new(factory: &mut Factory, sizes: &Architecture) -> Result<Self, Error> {
        let (parents, pairs) = (sizes.nonterminals, sizes.shape().symbols().pow(2));
        if sizes.kind == Kind::Scalar {
            return Ok(Self::Free(factory.matrix(
                "rules.logits".into(),
                pairs,
                parents,
            )?));
        }
        let layer = Joint::new(
            factory,
            "rules",
            [parents, sizes.width, sizes.latent_size(), pairs],
        )?;
        Ok(Self::Linear(Box::new(layer)))
    }

    pub fn parameters(&mut self) -> Vec<&mut Parameter> {
        match self {
            Self::Free(logits) => vec![logits],
            Self::Linear(layer) => layer.parameters().collect(),
        }
    }

    /// The part of the logits that all sentences share, in main memory, by pair and padded parent.
    pub fn logits(&self, backend: Backend, shape: Shape) -> Shared {
        let padding = [0, (shape.padded() - shape.nonterminals) as i64];
        let logits = match self {
            Self::Free(logits) => logits.value.constant_pad_nd(padding),
            Self::Linear(layer) => {
                let symbols = layer
                    .symbols
                    .value
                    .tr()
                    .constant_pad_nd(padding)
                    .contiguous();
                backend.product(&layer.weight.value, &symbols)
            }
        };
        Shared(logits.to(Device::Cpu))
    }

    /// What each grammar adds to those, by grammar and pair.
    pub fn shifts(&self, backend: Backend, latent: Option<&Shared>) -> Vec<f32> {
        match self {
            Self::Free(logits) => vec![0.0; logits.value.size()[0] as usize],
            Self::Linear(layer) => to_vec(&layer.shifts(backend, latent)),
        }
    }

    /// Sets the gradients of `weight` times the sentences' log probabilities, and returns the
    /// latent's. Each table served an equal share of the sentences, in order.
    pub fn backward(
        &mut self,
        backend: Backend,
        latent: Option<&Shared>,
        tables: &[RuleTable],
        counts: &[Counts],
        weight: f32,
    ) -> Option<Tensor> {
        let (shape, grammars) = (tables[0].shape(), tables.len());
        let symbols = shape.symbols();
        let empty = |size: &[usize]| {
            let size: Vec<i64> = size.iter().map(|&size| size as i64).collect();
            Tensor::empty(size, (Element::Float, Device::Cpu))
        };
        let mut logits = empty(&[symbols * symbols, shape.padded()]);
        let mut shifts = empty(&[symbols, grammars, symbols]);
        let by_left = floats_mut(&mut logits).par_chunks_mut(symbols * shape.padded());
        let by_left = by_left.zip(floats_mut(&mut shifts).par_chunks_mut(grammars * symbols));
        by_left.enumerate().for_each(|(left, (logits, shifts))| {
            logits.fill(0.0);
            let uses = tables.iter().zip(counts.chunks(counts.len() / grammars));
            for ((table, counts), shifts) in uses.zip(shifts.chunks_mut(symbols)) {
                add_rule_gradient(
                    backend.isa(),
                    logits,
                    left,
                    RuleTerm {
                        table,
                        counts,
                        shifts,
                    },
                    weight,
                );
            }
        });
        let logits = backend
            .upload(logits)
            .narrow(1, 0, shape.nonterminals as i64);
        match self {
            Self::Free(free) => {
                free.set_gradient(backend, logits);
                None
            }
            Self::Linear(layer) => {
                let shifts = backend.upload(shifts.transpose(0, 1).flatten(1, 2));
                layer.backward(backend, latent, &logits.tr(), &shifts)
            }
        }
    }
}
