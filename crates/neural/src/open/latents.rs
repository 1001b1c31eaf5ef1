//! What a compound model's latent vectors capture, over a corpus: their principal directions and
//! nearest neighbours (Kim, Dyer and Rush, 2019), and their active dimensions (Burda et al., 2016).

use std::ops::RangeInclusive;

use tch::{Kind, Tensor};
use treebank::Vocabulary;

use super::greatest;
use crate::ops::memory::Shared;

/// A word must be in this many sentences to stand for an end of a direction.
const FEWEST_SENTENCES: usize = 3;
/// A variance below this is rounding error.
const NO_VARIANCE: f64 = 1e-12;

/// One sentence's posterior.
#[derive(Clone, Debug)]
pub struct Latent {
    /// Its place in the corpus, from zero.
    pub index: usize,
    pub text: String,
    /// The words that the model saw, in its vocabulary.
    pub words: Vec<u32>,
    pub mean: Vec<f32>,
    /// The Kullback-Leibler divergence from the prior, in nats.
    pub divergence: f64,
}

/// The posteriors of a corpus.
pub struct Latents<'a> {
    vocabulary: &'a Vocabulary,
    sentences: Vec<Latent>,
    /// Of the means, in each dimension.
    variances: Vec<f64>,
    /// By principal direction, the widest first, and sentence.
    scores: Shared,
}

/// A principal direction of the posterior means.
#[derive(Clone, Debug)]
pub struct Direction<'a> {
    /// Of their variance.
    pub share: f64,
    /// Where each sentence stands along it.
    pub scores: Vec<f64>,
    /// Pearson's correlation with the sentences' length.
    pub with_length: f64,
    /// The furthest sentences at the low end and at the high end.
    pub sentences: [Vec<&'a Latent>; 2],
    /// The words whose sentences lie most surely toward each end.
    pub words: [Vec<&'a str>; 2],
}

/// The sentences of some lengths.
#[derive(Clone, Debug, PartialEq)]
pub struct LengthBand {
    pub words: RangeInclusive<usize>,
    pub sentences: usize,
    /// The mean divergence, and the mean distance of the posterior mean from zero.
    pub divergence: f64,
    pub norm: f64,
}

fn dot(first: &[f32], second: &[f32]) -> f64 {
    first
        .iter()
        .zip(second)
        .map(|(&a, &b)| f64::from(a) * f64::from(b))
        .sum()
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len();
    values.sum::<f64>() / count as f64
}

fn doubles(tensor: Tensor) -> Vec<f64> {
    Vec::try_from(tensor.contiguous()).expect("one dimension")
}

impl<'a> Latents<'a> {
    /// A dimension is active if its mean varies by more than this over the corpus.
    pub const ACTIVE_VARIANCE: f64 = 0.01;

    pub(super) fn new(vocabulary: &'a Vocabulary, sentences: Vec<Latent>) -> Option<Self> {
        let size = sentences.first()?.mean.len() as i64;
        let means = Vec::from_iter(
            sentences
                .iter()
                .flat_map(|sentence| &sentence.mean)
                .copied(),
        );
        let means = Tensor::from_slice(&means)
            .view([-1, size])
            .to_kind(Kind::Double);
        let centred = &means - means.mean_dim(0, true, None);
        let covariance = centred.tr().matmul(&centred) / sentences.len() as f64;
        let axes = covariance.linalg_eigh("L").1.flip(1);
        // An axis may come out either way round; its greatest entry is made positive.
        let signs = axes.gather(0, &axes.abs().argmax(0, true), false).sign();
        Some(Self {
            vocabulary,
            sentences,
            variances: doubles(covariance.diagonal(0, 0, 1)),
            scores: Shared((axes * signs).tr().matmul(&centred.tr())),
        })
    }

    /// Those of two words or more, in the corpus's order. There is at least one.
    pub fn sentences(&self) -> &[Latent] {
        &self.sentences
    }

    pub fn dimensions(&self) -> usize {
        self.variances.len()
    }

    pub fn active_dimensions(&self) -> usize {
        self.variances
            .iter()
            .filter(|&&variance| variance > Self::ACTIVE_VARIANCE)
            .count()
    }

    /// The mean over the sentences.
    pub fn divergence(&self) -> f64 {
        mean(self.sentences.iter().map(|sentence| sentence.divergence))
    }

    /// The sentences' places along each direction in which they vary at all, with their variance.
    fn spreads(&self) -> impl Iterator<Item = (Vec<f64>, f64)> {
        let spreads = (0..self.dimensions() as i64).map(|direction| {
            let scores = doubles(self.scores.get(direction));
            let variance = mean(scores.iter().map(|score| score * score));
            (scores, variance)
        });
        spreads.take_while(|spread| spread.1 > NO_VARIANCE)
    }

    /// How many principal directions it takes to hold this share of the variance.
    pub fn directions_holding(&self, share: f64) -> usize {
        let mut missing = share * self.variances.iter().sum::<f64>();
        let is_needed = |spread: &(_, f64)| {
            missing -= spread.1;
            missing + spread.1 > 0.0
        };
        self.spreads().take_while(is_needed).count()
    }

    fn with_length(&self, scores: &[f64], variance: f64) -> f64 {
        let lengths = || {
            self.sentences
                .iter()
                .map(|sentence| sentence.words.len() as f64)
        };
        let usual = mean(lengths());
        let spread = mean(lengths().map(|length| (length - usual).powi(2))).max(NO_VARIANCE);
        mean(
            lengths()
                .zip(scores)
                .map(|(length, score)| (length - usual) * score),
        ) / (spread * variance).sqrt()
    }

    /// The principal directions, the widest first, with `top` sentences and twice as many words at each end.
    pub fn directions(&self, top: usize) -> impl Iterator<Item = Direction<'_>> {
        self.spreads().map(move |(scores, variance)| {
            let mut tallies = vec![(0.0, 0); self.vocabulary.len()];
            for (sentence, score) in self.sentences.iter().zip(&scores) {
                let mut words = sentence.words.clone();
                words.sort_unstable();
                for same in words.chunk_by(u32::eq) {
                    let (sum, count) = &mut tallies[same[0] as usize];
                    (*sum, *count) = (*sum + score, *count + 1);
                }
            }
            // In proportion to how many standard errors a word's sentences lie from the middle.
            let lean = |&(sum, count): &(f64, usize)| match count >= FEWEST_SENTENCES {
                true => sum / (count as f64).sqrt(),
                false => 0.0,
            };
            let leans = Vec::from_iter(tallies.iter().map(lean));
            let ends = |values: &[f64], count| {
                [-1.0, 1.0].map(|sign| {
                    let signed = Vec::from_iter(values.iter().map(|value| sign * value));
                    let mut furthest = greatest(&signed, count);
                    furthest.retain(|&at| signed[at] > 0.0);
                    furthest.into_iter()
                })
            };
            Direction {
                share: variance / self.variances.iter().sum::<f64>(),
                with_length: self.with_length(&scores, variance),
                sentences: ends(&scores, top)
                    .map(|end| end.map(|at| &self.sentences[at]).collect()),
                words: ends(&leans, 2 * top)
                    .map(|end| end.map(|id| self.vocabulary.word(id as u32)).collect()),
                scores,
            }
        })
    }

    /// The share of the variance in length that a linear function of the mean explains, adjusted for
    /// the number of dimensions. `None` with too few sentences to tell.
    pub fn length_explained(&self) -> Option<f64> {
        // The directions are uncorrelated, so their squared correlations add up.
        let parts = self
            .spreads()
            .map(|(scores, variance)| self.with_length(&scores, variance).powi(2));
        let parts = Vec::from_iter(parts);
        let (count, fitted) = (self.sentences.len() as f64, parts.len() as f64);
        let unexplained =
            (1.0 - parts.iter().sum::<f64>()) * (count - 1.0) / (count - 1.0 - fitted);
        (count > 2.0 * (fitted + 1.0)).then(|| (1.0 - unexplained).max(0.0))
    }

    /// The sentences in up to `count` bands of length, of about equal size.
    pub fn by_length(&self, count: usize) -> Vec<LengthBand> {
        let mut sorted = Vec::from_iter(&self.sentences);
        sorted.sort_by_key(|sentence| sentence.words.len());
        let band = |of: &Latent| {
            sorted.partition_point(|other| other.words.len() < of.words.len()) * count
                / sorted.len()
        };
        let bands = sorted.chunk_by(|first, second| band(first) == band(second));
        bands
            .map(|band| LengthBand {
                words: band[0].words.len()..=band[band.len() - 1].words.len(),
                sentences: band.len(),
                divergence: mean(band.iter().map(|sentence| sentence.divergence)),
                norm: mean(
                    band.iter()
                        .map(|sentence| dot(&sentence.mean, &sentence.mean).sqrt()),
                ),
            })
            .collect()
    }

    /// The `top` sentences whose means are nearest to `latent` in angle, with the cosines. Those that
    /// read `except` are left out.
    pub fn nearest(&self, latent: &[f32], except: &str, top: usize) -> Vec<(&Latent, f64)> {
        let others = Vec::from_iter(
            self.sentences
                .iter()
                .filter(|sentence| sentence.text != except),
        );
        let cosine = |mean: &[f32]| {
            dot(mean, latent)
                / (dot(mean, mean) * dot(latent, latent))
                    .sqrt()
                    .max(NO_VARIANCE)
        };
        let cosines = Vec::from_iter(others.iter().map(|sentence| cosine(&sentence.mean)));
        greatest(&cosines, top)
            .into_iter()
            .map(|at| (others[at], cosines[at]))
            .collect()
    }
}
