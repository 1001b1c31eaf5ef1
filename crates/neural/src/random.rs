//! Every random draw. Each use has a stream of its own, named by the seed and by where in the run it
//! stands, so a checkpoint's position is all of the random state.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use sha2::{Digest, Sha256};

fn stream(seed: u64, purpose: &str, place: impl IntoIterator<Item = u64>) -> ChaCha8Rng {
    let mut key = Sha256::new_with_prefix(purpose).chain_update(seed.to_le_bytes());
    place
        .into_iter()
        .for_each(|part| key.update(part.to_le_bytes()));
    ChaCha8Rng::from_seed(key.finalize().into())
}

fn normal(stream: ChaCha8Rng, count: usize) -> Vec<f32> {
    stream.sample_iter(StandardNormal).take(count).collect()
}

pub(crate) fn for_weights(seed: u64) -> ChaCha8Rng {
    stream(seed, "weights", [])
}

pub(crate) fn for_batches(seed: u64, epoch: usize) -> ChaCha8Rng {
    stream(seed, "batches", [epoch as u64])
}

pub(crate) fn for_sample(seed: u64, number: u64) -> ChaCha8Rng {
    stream(seed, "sample", [number])
}

pub(crate) fn step_noise(seed: u64, step: u64, count: usize) -> Vec<f32> {
    normal(stream(seed, "step", [step]), count)
}

pub(crate) fn sentence_noise(seed: u64, sentence: &[u32], count: usize) -> Vec<f32> {
    normal(
        stream(seed, "sentence", sentence.iter().map(|&word| word.into())),
        count,
    )
}
