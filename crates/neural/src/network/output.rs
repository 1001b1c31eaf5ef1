//! A linear layer with a softmax, of which only some outcomes are wanted. The rest enter through
//! their sum.

use tch::Tensor;

use super::layers::Linear;
use super::parameter::sum_over;
use crate::ops::{Backend, Normaliser};

/// What the backward pass needs.
pub(super) struct OutputTape {
    /// By grammar, symbol and feature.
    features: Tensor,
    normaliser: Normaliser,
}

impl Linear {
    /// Takes features by grammar, symbol and feature. Returns the log probabilities of the `wanted`
    /// outcomes, of which each grammar has as many, by grammar, outcome and symbol.
    pub(super) fn log_softmax(
        &self,
        backend: Backend,
        features: Tensor,
        wanted: &Tensor,
        for_backward: bool,
    ) -> (Tensor, OutputTape) {
        let (grammars, symbols, width) = features.size3().expect("three dimensions");
        let normaliser = backend.normaliser(self, &features.flatten(0, 1), for_backward);
        let rows = self.weight.value.index_select(0, wanted);
        let mut logs =
            backend.products(&rows.view([grammars, -1, width]), &features.transpose(1, 2));
        logs += self
            .bias
            .value
            .index_select(0, wanted)
            .view([grammars, -1, 1]);
        logs -= normaliser.logs.view([grammars, 1, symbols]);
        (
            logs,
            OutputTape {
                features,
                normaliser,
            },
        )
    }

    /// Takes the gradient of those, and returns the features', a row for each grammar and symbol.
    pub(super) fn log_softmax_backward(
        &mut self,
        backend: Backend,
        wanted: &Tensor,
        OutputTape {
            features,
            normaliser,
        }: OutputTape,
        gradient: &Tensor,
    ) -> Tensor {
        let of_normaliser = -sum_over(gradient, 1).view(-1);
        let (logits, mut bias) = backend.normaliser_backward(normaliser, &of_normaliser);
        let (grammars, _, symbols) = gradient.size3().expect("three dimensions");
        for (grammar, wanted) in (0..).zip(wanted.chunk(grammars, 0)) {
            let _ = logits.narrow(1, grammar * symbols, symbols).index_add_(
                0,
                &wanted,
                &gradient.get(grammar),
            );
        }
        self.bias.set_gradient(
            backend,
            bias.index_add_(0, wanted, &sum_over(gradient, 2).view(-1)),
        );
        self.weight
            .backward(backend, &features.flatten(0, 1), &logits.tr())
    }
}
