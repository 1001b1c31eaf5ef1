//! The models straight from the paper's formulas: one sentence at a time, in double precision and
//! logarithms, with libtorch's own LSTM and autograd. It shares no code with the real ones.

use std::collections::HashMap;

use tch::{Kind as Element, Tensor};

use crate::{Architecture, Kind};

pub struct Reference {
    sizes: Architecture,
    weights: HashMap<String, Tensor>,
}

pub struct Terms {
    /// Given the latent vector.
    pub log_probability: Tensor,
    pub divergence: Tensor,
    /// The prior's log density less the posterior's.
    pub log_weight: Tensor,
}

impl Reference {
    pub fn new(sizes: &Architecture, mut weights: HashMap<String, Tensor>) -> Self {
        for weight in weights.values_mut() {
            *weight = weight.to_kind(Element::Double).set_requires_grad(true);
        }
        Self {
            sizes: sizes.clone(),
            weights,
        }
    }

    pub fn weight(&self, name: &str) -> &Tensor {
        &self.weights[name]
    }

    pub fn loss(&self, sentences: &[Vec<u32>], noise: &[f32]) -> Tensor {
        let latent = self.sizes.latent_size();
        let losses = sentences.iter().enumerate().map(|(index, sentence)| {
            let terms = self.terms(sentence, &noise[index * latent..][..latent]);
            terms.divergence - terms.log_probability
        });
        losses.sum::<Tensor>() / sentences.len() as f64
    }

    pub fn terms(&self, sentence: &[u32], noise: &[f32]) -> Terms {
        let words = Tensor::from_slice(
            &sentence
                .iter()
                .map(|&word| i64::from(word))
                .collect::<Vec<_>>(),
        );
        if self.sizes.kind != Kind::Compound {
            let log_probability = self.inside(&words, None);
            return Terms {
                log_probability,
                divergence: Tensor::from(0.0),
                log_weight: Tensor::from(0.0),
            };
        }
        let [mean, log_variance] = self.encode(&words).chunk(2, 0).try_into().unwrap();
        let latent = &mean + Tensor::from_slice(noise) * (&log_variance / 2).exp();
        let of_posterior = (&latent - &mean).square() / log_variance.exp() + &log_variance;
        Terms {
            log_probability: self.inside(&words, Some(&latent)),
            divergence: (mean.square() + log_variance.exp() - log_variance - 1).sum(None) / 2,
            log_weight: (of_posterior - latent.square()).sum(None) / 2,
        }
    }

    fn linear(&self, name: &str, input: &Tensor) -> Tensor {
        input.linear(
            self.weight(&format!("{name}.weight")),
            Some(self.weight(&format!("{name}.bias"))),
        )
    }

    fn encode(&self, words: &Tensor) -> Tensor {
        let parts = ["input_weight", "hidden_weight", "input_bias", "hidden_bias"];
        let weights = ["forward", "backward"]
            .map(|side| parts.map(|part| self.weight(&format!("encoder.{side}.{part}"))));
        let inputs = self
            .weight("encoder.embedding")
            .index_select(0, words)
            .unsqueeze(0);
        let zeros = inputs.new_zeros(
            [2, 1, self.sizes.encoder_width as i64],
            (Element::Double, inputs.device()),
        );
        let (outputs, ..) = inputs.lstm(
            &[&zeros, &zeros],
            weights.as_flattened(),
            true,
            1,
            0.0,
            false,
            true,
            true,
        );
        self.linear("encoder.posterior", &outputs.get(0).amax(0, false))
    }

    /// A layer over each symbol's embedding joined to the latent vector.
    fn joint(&self, name: &str, latent: Option<&Tensor>) -> Tensor {
        let part = |part| self.weight(&format!("{name}.{part}"));
        let Some(latent) = latent else {
            return self.linear(name, part("symbols"));
        };
        let inputs = Tensor::cat(
            &[
                part("symbols"),
                &latent.repeat([part("symbols").size()[0], 1]),
            ],
            1,
        );
        inputs.linear(
            &Tensor::cat(&[part("weight"), part("latent_weight")], 1),
            Some(part("bias")),
        )
    }

    /// Log probabilities, by symbol and outcome.
    fn table(&self, name: &str, latent: Option<&Tensor>) -> Tensor {
        let logits = match (self.sizes.kind, name) {
            (Kind::Scalar, _) => self.weight(&format!("{name}.logits")).tr(),
            (_, "rules") => self.joint(name, latent),
            _ => {
                let mut hidden = self.joint(&format!("{name}.input"), latent);
                for layer in 0..2 {
                    let inner = self
                        .linear(&format!("{name}.residual{layer}.0"), &hidden)
                        .relu();
                    hidden = self
                        .linear(&format!("{name}.residual{layer}.1"), &inner)
                        .relu()
                        + hidden;
                }
                self.linear(&format!("{name}.output"), &hidden)
            }
        };
        logits.log_softmax(1, None)
    }

    fn inside(&self, words: &Tensor, latent: Option<&Tensor>) -> Tensor {
        let (phrases, tags) = (
            self.sizes.nonterminals as i64,
            self.sizes.preterminals as i64,
        );
        let rules = self
            .table("rules", latent)
            .view([phrases, phrases + tags, phrases + tags]);
        let lexicon = self.table("words", latent).index_select(1, words);
        let children = |rules: &Tensor, side, width| match width {
            1 => rules.narrow(side, phrases, tags),
            _ => rules.narrow(side, 0, phrases),
        };
        let length = words.size()[0];
        let mut chart: HashMap<_, _> = (0..length)
            .map(|word| ((word, word + 1), lexicon.select(1, word)))
            .collect();
        for (start, end) in
            (2..=length).flat_map(|width| (width..=length).map(move |end| (end - width, end)))
        {
            let terms = (start + 1..end).map(|split| {
                let rules = children(&children(&rules, 1, split - start), 2, end - split);
                (rules + chart[&(start, split)].unsqueeze(1) + &chart[&(split, end)]).flatten(1, 2)
            });
            let cell = Tensor::cat(&terms.collect::<Vec<_>>(), 1).logsumexp(1, false);
            chart.insert((start, end), cell);
        }
        (self.table("root", latent).get(0) + &chart[&(0, length)]).logsumexp(0, false)
    }
}
