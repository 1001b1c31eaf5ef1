mod baseline;
mod factored;
mod reference;

use std::collections::HashMap;

use chart::kernels::Isa;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tch::nn::OptimizerConfig;
use tch::{Device, Kind as Element, Tensor};

use super::*;
use crate::ops::Gradient;
use crate::optimiser::Optimiser;
use crate::random;
use crate::{Kind, Recipe};
use reference::Reference;

const KINDS: [Kind; 3] = [Kind::Scalar, Kind::Neural, Kind::Compound];

/// Sizes that leave part of a vector, a tile and a slice over everywhere.
fn small(kind: Kind) -> Architecture {
    Architecture {
        kind,
        nonterminals: 5,
        preterminals: 7,
        width: 19,
        latent: 3,
        encoder_width: 11,
        rank: 6,
    }
}

fn backends() -> impl Iterator<Item = Backend> {
    Isa::all()
        .into_iter()
        .map(Backend::fused)
        .chain([Backend::libtorch_cpu()])
        .chain(Backend::cuda(0))
}

fn network(backend: Backend, sizes: &Architecture, vocabulary: usize) -> Network {
    Network::new(
        backend,
        sizes,
        vocabulary,
        Source::Random(&mut random::for_weights(7)),
    )
    .unwrap()
}

/// Low numbers are likelier, so that words repeat.
fn sentences(seed: u64, vocabulary: usize, lengths: &[usize]) -> Vec<Vec<u32>> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut word = || (random.random::<f32>().powi(4) * vocabulary as f32) as u32;
    lengths
        .iter()
        .map(|&length| (0..length).map(|_| word()).collect())
        .collect()
}

fn slices(sentences: &[Vec<u32>]) -> Vec<&[u32]> {
    sentences.iter().map(Vec::as_slice).collect()
}

fn weights(network: &mut Network) -> HashMap<String, Tensor> {
    let copy = |parameter: &mut Parameter| {
        (
            parameter.name.clone(),
            parameter.value.to(Device::Cpu).copy(),
        )
    };
    network.parameters().into_iter().map(copy).collect()
}

fn dense_gradient(parameter: &Parameter) -> Tensor {
    parameter
        .gradient
        .as_ref()
        .unwrap()
        .form
        .to_dense(&parameter.value)
        .to(Device::Cpu)
}

/// At the first weights the root's gradient is a tiny difference of numbers near 1 / 30.
const FLOOR: f64 = 2e-6;

#[track_caller]
fn assert_close(name: &str, actual: &Tensor, expected: &Tensor, tolerance: f64) {
    let error = (actual - expected).norm().double_value(&[]);
    let size = expected.norm().double_value(&[]);
    assert!(
        size > 0.0 && error <= tolerance * size + FLOOR,
        "{name}: off by {error} in {size}"
    );
}

fn check_gradients(
    sizes: &Architecture,
    vocabulary: usize,
    lengths: &[usize],
    backends: impl Iterator<Item = Backend>,
) {
    let batch = sentences(1, vocabulary, lengths);
    let noise = random::step_noise(1, 1, batch.len() * sizes.latent_size());
    let reference = Reference::new(
        sizes,
        weights(&mut network(Backend::cpu(), sizes, vocabulary)),
    );
    let expected = reference.loss(&batch, &noise);
    expected.backward();
    for backend in backends {
        let mut network = network(backend, sizes, vocabulary);
        let loss =
            network.loss_and_gradients(&slices(&batch), None, &noise, &mut StepBuffers::default());
        assert_close("loss", &Tensor::from(loss), &expected, 1e-6);
        for parameter in network.parameters() {
            let (name, expected) = (&parameter.name, reference.weight(&parameter.name).grad());
            assert_close(name, &dense_gradient(parameter), &expected, 1e-4);
            let norm = Gradient::norm(parameter.gradient.as_slice());
            assert_close(name, &Tensor::from(norm), &expected.norm(), 5e-4);
        }
    }
}

#[test]
fn loss_and_gradients_match_autograd() {
    for kind in KINDS {
        for lengths in [&[6, 6, 6][..], &[2]] {
            check_gradients(&small(kind), 613, lengths, backends());
        }
    }
}

#[test]
fn loss_and_gradients_match_autograd_at_the_papers_sizes() {
    for kind in [Kind::Neural, Kind::Compound] {
        let sizes = Architecture {
            kind,
            ..Architecture::default()
        };
        check_gradients(&sizes, 2500, &[5; 4], [Backend::cpu()].into_iter());
    }
}

#[test]
fn the_optimiser_matches_libtorchs_adam() {
    // Enough steps for embedding rows to fall idle and wake again.
    let (sizes, vocabulary, steps) = (small(Kind::Compound), 613, 90);
    let recipe = Recipe {
        betas: [0.5, 0.9],
        ..Recipe::default()
    };
    for backend in backends() {
        let mut network = network(backend, &sizes, vocabulary);
        let mut optimiser = Optimiser::new(&recipe, backend, network.parameters());
        let first = weights(&mut network);
        let store = tch::nn::VarStore::new(Device::Cpu);
        let theirs: HashMap<_, _> = first
            .iter()
            .map(|(name, value)| {
                (
                    name.clone(),
                    store.root().var_copy(&name.replace('.', "_"), value),
                )
            })
            .collect();
        let mut adam = tch::nn::adam(0.5, 0.9, 0.0)
            .build(&store, recipe.learning_rate)
            .unwrap();
        for step in 1..=steps {
            let (batch, noise) = (
                sentences(step, vocabulary, &[4, 4]),
                random::step_noise(1, step, 6),
            );
            network.loss_and_gradients(&slices(&batch), None, &noise, &mut StepBuffers::default());
            // A loss whose gradient is ours.
            let term = |parameter: &mut Parameter| {
                (&theirs[&parameter.name] * dense_gradient(parameter)).sum(Element::Float)
            };
            adam.backward_step_clip_norm(
                &network.parameters().into_iter().map(term).sum(),
                recipe.clip,
            );
            assert!(optimiser.step(network.parameters(), step));
        }
        for (name, value) in weights(&mut network) {
            assert_close(
                &name,
                &(value - &first[&name]),
                &(&theirs[&name] - &first[&name]),
                1e-3,
            );
        }
    }
}

#[test]
fn inference_matches_the_reference_on_sentences_of_mixed_lengths() {
    let batch = sentences(2, 613, &[3, 7, 2, 7, 4, 5]);
    for (kind, backend) in KINDS
        .into_iter()
        .flat_map(|kind| backends().map(move |backend| (kind, backend)))
    {
        let sizes = small(kind);
        let mut network = network(backend, &sizes, 613);
        let (reference, frozen) = (
            Reference::new(&sizes, weights(&mut network)),
            network.freeze(),
        );
        let at_mean = network.query(&frozen, &slices(&batch), |chart, tables| {
            chart.log_probability(tables)
        });
        let estimates = network.estimate(&frozen, &slices(&batch), 3, 9);
        for ((sentence, at_mean), estimate) in batch.iter().zip(at_mean).zip(estimates) {
            let latent = sizes.latent_size();
            let expected = reference.terms(sentence, &vec![0.0; latent]);
            assert_close(
                "at the mean",
                &Tensor::from(at_mean),
                &expected.log_probability,
                1e-6,
            );

            let noise = random::sentence_noise(9, sentence, 3 * latent);
            let draws =
                [0, 1, 2].map(|draw| reference.terms(sentence, &noise[draw * latent..][..latent]));
            let weighted = draws
                .each_ref()
                .map(|terms| &terms.log_probability + &terms.log_weight);
            let expected = Tensor::stack(&weighted, 0).logsumexp(0, false) - 3f64.ln();
            assert_close(
                "estimate",
                &Tensor::from(estimate.log_probability),
                &expected,
                1e-6,
            );
            let bound = draws
                .iter()
                .map(|terms| &terms.log_probability - &terms.divergence)
                .sum::<Tensor>()
                / 3.0;
            assert_eq!(estimate.bound.is_some(), kind == Kind::Compound);
            assert_close(
                "bound",
                &Tensor::from(estimate.bound.unwrap_or(estimate.log_probability)),
                &bound,
                1e-6,
            );
        }
    }
}

#[test]
fn the_papers_models_have_the_papers_sizes() {
    for (kind, expected) in [(Kind::Neural, 5_341_654), (Kind::Compound, 15_348_566)] {
        let mut network = network(
            Backend::cpu(),
            &Architecture {
                kind,
                ..Architecture::default()
            },
            10_004,
        );
        assert_eq!(
            network
                .parameters()
                .iter()
                .map(|parameter| parameter.value.numel())
                .sum::<usize>(),
            expected
        );
    }
}
