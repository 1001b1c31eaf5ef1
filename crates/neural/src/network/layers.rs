//! Linear and residual layers. Each `backward` sets the layer's gradients and returns its input's.

use tch::Tensor;

use super::parameter::{Factory, Parameter, bias_bound, sum_over, xavier_bound};
use crate::Error;
use crate::ops::Backend;
use crate::ops::memory::Shared;

impl Parameter {
    /// Each row of `input` times this matrix, which has a row for each output.
    pub(super) fn apply(&self, backend: Backend, input: &Tensor) -> Tensor {
        backend.product(input, &self.value.tr())
    }

    pub(super) fn backward(
        &mut self,
        backend: Backend,
        input: &Tensor,
        gradient: &Tensor,
    ) -> Tensor {
        let (input, transposed, gradient) = (
            input.shallow_clone(),
            gradient.tr(),
            gradient.shallow_clone(),
        );
        let value = &self.value;
        let (of_input, own) = backend.join(
            move || backend.product(&gradient, value),
            move || backend.product_gradient(transposed, input),
        );
        self.gradient = Some(own);
        of_input
    }

    pub(super) fn set_gradient(&mut self, backend: Backend, gradient: Tensor) {
        self.gradient = Some(backend.dense_gradient(gradient));
    }
}

pub(crate) struct Linear {
    pub weight: Parameter,
    pub bias: Parameter,
}

impl Linear {
    pub(super) fn new(
        factory: &mut Factory,
        name: &str,
        inputs: usize,
        outputs: usize,
    ) -> Result<Self, Error> {
        Ok(Self {
            weight: factory.matrix(format!("{name}.weight"), outputs, inputs)?,
            bias: factory.uniform(format!("{name}.bias"), &[outputs], bias_bound(inputs))?,
        })
    }

    pub(super) fn parameters(&mut self) -> [&mut Parameter; 2] {
        [&mut self.weight, &mut self.bias]
    }

    pub(super) fn forward(&self, backend: Backend, input: &Tensor) -> Tensor {
        backend.affine(input, &self.weight.value, &self.bias.value)
    }

    pub(super) fn backward(
        &mut self,
        backend: Backend,
        input: &Tensor,
        gradient: &Tensor,
    ) -> Tensor {
        self.bias.set_gradient(backend, sum_over(gradient, 0));
        self.weight.backward(backend, input, gradient)
    }
}

/// A linear layer over each symbol's embedding joined to each sentence's latent vector.
///
/// Its two halves are applied apart, so that their costs add and do not multiply: the output for a
/// symbol in a sentence is the symbol's part plus the sentence's shift.
pub(super) struct Joint {
    pub symbols: Parameter,
    pub weight: Parameter,
    latent_weight: Option<Parameter>,
    bias: Parameter,
}

impl Joint {
    pub fn new(
        factory: &mut Factory,
        name: &str,
        [symbols, width, latent, outputs]: [usize; 4],
    ) -> Result<Self, Error> {
        let bound = xavier_bound(outputs, width + latent);
        Ok(Self {
            symbols: factory.matrix(format!("{name}.symbols"), symbols, width)?,
            weight: factory.uniform(format!("{name}.weight"), &[outputs, width], bound)?,
            latent_weight: (latent > 0)
                .then(|| {
                    factory.uniform(format!("{name}.latent_weight"), &[outputs, latent], bound)
                })
                .transpose()?,
            bias: factory.uniform(
                format!("{name}.bias"),
                &[outputs],
                bias_bound(width + latent),
            )?,
        })
    }

    pub fn parameters(&mut self) -> impl Iterator<Item = &mut Parameter> {
        [&mut self.symbols, &mut self.weight, &mut self.bias]
            .into_iter()
            .chain(&mut self.latent_weight)
    }

    /// A row for each latent vector, or one row if the model has none.
    pub fn shifts(&self, backend: Backend, latent: Option<&Shared>) -> Tensor {
        match self.latent_weight.as_ref().zip(latent) {
            Some((weight, latent)) => backend.affine(latent, &weight.value, &self.bias.value),
            None => self.bias.value.unsqueeze(0),
        }
    }

    /// Takes the gradients of the symbols' parts and of the shifts, and returns the latent's.
    pub fn backward(
        &mut self,
        backend: Backend,
        latent: Option<&Shared>,
        parts: &Tensor,
        shifts: &Tensor,
    ) -> Option<Tensor> {
        // A copy, since the optimiser changes the symbols while it still needs their old values.
        let of_symbols = self
            .weight
            .backward(backend, &self.symbols.value.copy(), parts);
        self.symbols.set_gradient(backend, of_symbols);
        self.bias.set_gradient(backend, sum_over(shifts, 0));
        Some(
            self.latent_weight
                .as_mut()?
                .backward(backend, latent?, shifts),
        )
    }
}

/// `x + relu(W2 relu(W1 x + b1) + b2)`.
pub(super) struct Residual([Linear; 2]);

/// A residual layer's input and its two activations.
pub(super) struct ResidualTape([Tensor; 3]);

impl Residual {
    pub fn new(factory: &mut Factory, name: &str, width: usize) -> Result<Self, Error> {
        let mut layer = |index| Linear::new(factory, &format!("{name}.{index}"), width, width);
        Ok(Self([layer(0)?, layer(1)?]))
    }

    pub fn parameters(&mut self) -> impl Iterator<Item = &mut Parameter> {
        self.0.iter_mut().flat_map(Linear::parameters)
    }

    pub fn forward(&self, backend: Backend, input: Tensor) -> (Tensor, ResidualTape) {
        let first = self.0[0].forward(backend, &input).relu_();
        let second = self.0[1].forward(backend, &first).relu_();
        (&input + &second, ResidualTape([input, first, second]))
    }

    pub fn backward(&mut self, backend: Backend, tape: &ResidualTape, gradient: &Tensor) -> Tensor {
        let [input, first, second] = &tape.0;
        let inner = self.0[1].backward(backend, first, &second.threshold_backward(gradient, 0.0));
        let mut outer = self.0[0].backward(backend, input, &first.threshold_backward(&inner, 0.0));
        outer += gradient;
        outer
    }
}
