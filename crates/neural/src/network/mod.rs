//! The scalar, neural and compound PCFGs (Kim, Dyer and Rush, 2019), as one network whose parts
//! depend on the kind.
//!
//! Backward passes are written out. libtorch's autograd cannot pass through the chart or the fused
//! operations, and would allocate every gradient anew at each step.

mod encoder;
mod factored;
mod head;
mod inference;
mod layers;
mod lstm;
mod open;
mod output;
mod parameter;
mod rules;
mod step;

#[cfg(test)]
mod tests;

use chart::dense::Shape;

pub(crate) use encoder::Posterior;
pub(crate) use factored::FactoredNetwork;
pub use inference::Estimate;
pub(crate) use inference::Frozen;
pub(crate) use layers::Linear;
pub(crate) use parameter::{Parameter, Source};
pub(crate) use step::StepBuffers;

use crate::Architecture;
use crate::Error;
use crate::ops::Backend;
use encoder::Encoder;
use head::Head;
use parameter::Factory;
use rules::Rules;

pub(crate) struct Network {
    pub backend: Backend,
    shape: Shape,
    vocabulary: usize,
    /// Zero for a model with no latent vector.
    pub latent: usize,
    root: Head,
    rules: Rules,
    words: Head,
    encoder: Option<Encoder>,
}

impl Network {
    pub fn new(
        backend: Backend,
        sizes: &Architecture,
        vocabulary: usize,
        source: Source,
    ) -> Result<Self, Error> {
        let factory = &mut Factory { backend, source };
        let latent = sizes.latent_size();
        Ok(Self {
            backend,
            shape: sizes.shape(),
            vocabulary,
            latent,
            root: Head::new(factory, "root", sizes, 1, sizes.nonterminals)?,
            rules: Rules::new(factory, sizes)?,
            words: Head::new(factory, "words", sizes, sizes.preterminals, vocabulary)?,
            encoder: (latent > 0)
                .then(|| Encoder::new(factory, sizes, vocabulary))
                .transpose()?,
        })
    }

    pub fn parameters(&mut self) -> Vec<&mut Parameter> {
        let mut all = self.root.parameters();
        all.extend(self.rules.parameters());
        all.extend(self.words.parameters());
        all.extend(self.encoder.iter_mut().flat_map(Encoder::parameters));
        all
    }

    /// Every nonterminal, once for each grammar: what the root's head is asked for.
    fn root_outcomes(&self, grammars: usize) -> Vec<i64> {
        (0..self.shape.nonterminals as i64)
            .collect::<Vec<_>>()
            .repeat(grammars)
    }
}
