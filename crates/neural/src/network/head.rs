//! A distribution for each symbol: over words for the preterminals, over nonterminals for the root.
//!
//! A sentence needs the probabilities of a few outcomes only, so the rest enter through their sum.
//! Tensors here are by grammar: one for each latent vector, or one in all if the model has none.

use tch::Tensor;

use super::layers::{Joint, Linear, Residual, ResidualTape};
use super::output::OutputTape;
use super::parameter::{Factory, Parameter, sum_over};
use crate::Error;
use crate::ops::memory::Shared;
use crate::ops::{Backend, Normaliser};
use crate::{Architecture, Kind};

pub(super) enum Head {
    /// The logits themselves, by outcome and symbol.
    Free(Parameter),
    Deep(Box<Deep>),
}

pub(super) struct Deep {
    input: Joint,
    body: [Residual; 2],
    output: Linear,
}

/// What a head keeps for its backward pass.
pub(super) enum HeadTape {
    Free(Normaliser),
    Deep([ResidualTape; 2], OutputTape),
}

impl Deep {
    /// By grammar, symbol and feature.
    fn features(&self, backend: Backend, latent: Option<&Shared>) -> (Tensor, [ResidualTape; 2]) {
        let Self { input, body, .. } = self;
        let joined = input.weight.apply(backend, &input.symbols.value)
            + input.shifts(backend, latent).unsqueeze(1);
        let (grammars, symbols, width) = joined.size3().expect("three dimensions");
        let (hidden, first) = body[0].forward(backend, joined.view([-1, width]));
        let (features, second) = body[1].forward(backend, hidden);
        (features.view([grammars, symbols, width]), [first, second])
    }
}

impl Head {
    pub fn new(
        factory: &mut Factory,
        name: &str,
        sizes: &Architecture,
        symbols: usize,
        outcomes: usize,
    ) -> Result<Self, Error> {
        if sizes.kind == Kind::Scalar {
            return Ok(Self::Free(factory.matrix(
                format!("{name}.logits"),
                outcomes,
                symbols,
            )?));
        }
        let width = sizes.width;
        Ok(Self::Deep(Box::new(Deep {
            input: Joint::new(
                factory,
                &format!("{name}.input"),
                [symbols, width, sizes.latent_size(), width],
            )?,
            body: [
                Residual::new(factory, &format!("{name}.residual0"), width)?,
                Residual::new(factory, &format!("{name}.residual1"), width)?,
            ],
            output: Linear::new(factory, &format!("{name}.output"), width, outcomes)?,
        })))
    }

    pub fn parameters(&mut self) -> Vec<&mut Parameter> {
        match self {
            Self::Free(logits) => vec![logits],
            Self::Deep(deep) => {
                let body = deep.body.iter_mut().flat_map(Residual::parameters);
                deep.input
                    .parameters()
                    .chain(body)
                    .chain(deep.output.parameters())
                    .collect()
            }
        }
    }

    /// The log probabilities of the `wanted` outcomes, of which each grammar has as many, by
    /// grammar, outcome and symbol.
    pub fn forward(
        &self,
        backend: Backend,
        latent: Option<&Shared>,
        wanted: &Tensor,
        for_backward: bool,
    ) -> (Tensor, HeadTape) {
        let deep = match self {
            Self::Free(logits) => {
                let normaliser = backend.column_normaliser(&logits.value, for_backward);
                let logs = logits.value.index_select(0, wanted) - &normaliser.logs;
                return (logs.unsqueeze(0), HeadTape::Free(normaliser));
            }
            Self::Deep(deep) => &**deep,
        };
        let (features, body) = deep.features(backend, latent);
        let (logs, output) = deep
            .output
            .log_softmax(backend, features, wanted, for_backward);
        (logs, HeadTape::Deep(body, output))
    }

    /// The log probabilities of all outcomes, for `rows` that count each grammar's symbols in turn.
    pub fn whole_rows(&self, backend: Backend, latent: &Shared, rows: &Tensor) -> Tensor {
        let Self::Deep(deep) = self else {
            unreachable!("a head that takes a latent vector is deep");
        };
        let features = deep.features(backend, Some(latent)).0.flatten(0, 1);
        let logits = deep
            .output
            .forward(backend, &features.index_select(0, rows));
        logits.log_softmax(1, None)
    }

    /// Takes the gradient of the log probabilities, and returns the latent's.
    pub fn backward(
        &mut self,
        backend: Backend,
        latent: Option<&Shared>,
        wanted: &Tensor,
        tape: HeadTape,
        gradient: &Tensor,
    ) -> Option<Tensor> {
        let (deep, body, output) = match (self, tape) {
            (Self::Free(logits), HeadTape::Free(normaliser)) => {
                let of_normaliser = -sum_over(gradient, 1).view(-1);
                let (mut all, _) = backend.normaliser_backward(normaliser, &of_normaliser);
                logits.set_gradient(backend, all.index_add_(0, wanted, &gradient.get(0)));
                return None;
            }
            (Self::Deep(deep), HeadTape::Deep(body, output)) => (deep, body, output),
            _ => unreachable!("the tape is this head's own"),
        };
        let (grammars, _, symbols) = gradient.size3().expect("three dimensions");
        let mut hidden = deep
            .output
            .log_softmax_backward(backend, wanted, output, gradient);
        for (layer, tape) in deep.body.iter_mut().zip(&body).rev() {
            hidden = layer.backward(backend, tape, &hidden);
        }
        let joined = hidden.view([grammars, symbols, -1]);
        deep.input.backward(
            backend,
            latent,
            &sum_over(&joined, 0),
            &sum_over(&joined, 1),
        )
    }
}
