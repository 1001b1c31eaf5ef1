//! Each preterminal's distribution over words: a linear layer, residual blocks and a softmax.

use tch::Tensor;

use crate::network::layers::{Linear, Residual, ResidualTape};
use crate::network::output::OutputTape;
use crate::network::parameter::{Factory, Parameter};
use crate::ops::Backend;
use crate::{Architecture, Error, Kind};

pub(super) struct Lexicon {
    input: Linear,
    body: Vec<Residual>,
    /// Whether the embedding itself is added to the features.
    skips: bool,
    output: Linear,
}

pub(super) struct LexiconTape(Vec<ResidualTape>, OutputTape);

impl Lexicon {
    pub fn new(factory: &mut Factory, sizes: &Architecture, words: usize) -> Result<Self, Error> {
        let (width, is_simple) = (sizes.width, sizes.kind == Kind::Simple);
        Ok(Self {
            input: Linear::new(factory, "words.input", width, width)?,
            body: (0..if is_simple { 3 } else { 2 })
                .map(|index| Residual::new(factory, &format!("words.residual{index}"), width))
                .collect::<Result<_, _>>()?,
            skips: is_simple,
            output: Linear::new(factory, "words.output", width, words)?,
        })
    }

    pub fn parameters(&mut self) -> impl Iterator<Item = &mut Parameter> {
        let body = self.body.iter_mut().flat_map(Residual::parameters);
        let input = self.input.parameters().into_iter();
        input.chain(body).chain(self.output.parameters())
    }

    /// The log probabilities of the `wanted` words, by word and preterminal.
    pub fn forward(
        &self,
        backend: Backend,
        preterminals: &Tensor,
        wanted: &Tensor,
        for_backward: bool,
    ) -> (Tensor, LexiconTape) {
        let (mut hidden, mut tapes) = (self.input.forward(backend, preterminals), Vec::new());
        for layer in &self.body {
            let (next, tape) = layer.forward(backend, hidden);
            hidden = next;
            tapes.push(tape);
        }
        if self.skips {
            hidden += preterminals;
        }
        let (logs, tape) =
            self.output
                .log_softmax(backend, hidden.unsqueeze(0), wanted, for_backward);
        (logs.get(0), LexiconTape(tapes, tape))
    }

    /// Takes the gradient of those, and returns the embeddings'.
    pub fn backward(
        &mut self,
        backend: Backend,
        preterminals: &Tensor,
        wanted: &Tensor,
        LexiconTape(tapes, tape): LexiconTape,
        gradient: &Tensor,
    ) -> Tensor {
        let of_features =
            self.output
                .log_softmax_backward(backend, wanted, tape, &gradient.unsqueeze(0));
        let mut hidden = of_features.shallow_clone();
        for (layer, tape) in self.body.iter_mut().zip(&tapes).rev() {
            hidden = layer.backward(backend, tape, &hidden);
        }
        let mut of_preterminals = self.input.backward(backend, preterminals, &hidden);
        if self.skips {
            of_preterminals += of_features;
        }
        of_preterminals
    }
}
