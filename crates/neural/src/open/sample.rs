//! Draws trees from a model, from the root down. A compound model first draws the latent vector.
//!
//! `grammar_core::Sampler` weighs every rule at every depth before it draws. That is out of reach
//! with a new grammar for each tree, or with billions of rules, so here a tree that passes the
//! limits is drawn again. The distribution is the same.

use std::ops::Range;
use std::sync::OnceLock;

use grammar_core::{Tree, TreeBuilder};
use rand::Rng;
use rand::distr::weighted::WeightedIndex;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::phrases::{Binary, Block, Phrases};
use super::{OpenError, Pcfg};
use crate::ops::memory::{floats, to_vec};
use crate::{MAX_WORDS, Model, random};

/// Trees that may be given up in a row.
const MAX_ATTEMPTS: usize = 100_000;
/// Latent vectors whose grammars are computed at once: enough to pay for streaming the output layer.
const GRAMMARS_AT_ONCE: usize = 8;

/// Distributions by number, each prepared when it is first drawn from.
struct Choices(Vec<OnceLock<WeightedIndex<f32>>>);

impl Choices {
    fn new(count: usize) -> Self {
        Self(vec![OnceLock::new(); count])
    }

    fn draw(
        &self,
        index: usize,
        random: &mut impl Rng,
        chances: impl FnOnce() -> Vec<f32>,
    ) -> usize {
        let prepare = || WeightedIndex::new(chances()).expect("a softmax gives a distribution");
        random.sample(self.0[index].get_or_init(prepare))
    }
}

/// Draws trees without their words.
struct Skeletons<'a> {
    phrases: &'a Phrases,
    /// The root's, each parent's, and in a factored grammar each state's for either side.
    choices: Choices,
}

impl<'a> Skeletons<'a> {
    fn new(phrases: &'a Phrases) -> Self {
        let states = match &phrases.rules {
            Binary::Dense(_) => 0,
            Binary::Factored { sides, .. } => sides[0].size()[0] as usize,
        };
        Self {
            phrases,
            choices: Choices::new(1 + phrases.root.len() + 2 * states),
        }
    }

    fn children(&self, parent: usize, random: &mut impl Rng) -> [usize; 2] {
        let choices = &self.choices;
        match &self.phrases.rules {
            Binary::Dense(table) => {
                let pair = choices.draw(1 + parent, random, || Block::whole(table, parent).chances);
                [
                    pair / table.shape().symbols(),
                    pair % table.shape().symbols(),
                ]
            }
            Binary::Factored { parents, sides } => {
                let state = parents.as_ref().map_or(parent, |parents| {
                    choices.draw(1 + parent, random, || to_vec(&parents.get(parent as i64)))
                });
                let first = 1 + self.phrases.root.len() + 2 * state;
                [0, 1].map(|side| {
                    choices.draw(first + side, random, || {
                        to_vec(&sides[side].get(state as i64))
                    })
                })
            }
        }
    }

    /// The symbols of a tree, parents first, each with the number of rules down to and including its own.
    fn draw(
        &self,
        max_depth: usize,
        random: &mut impl Rng,
    ) -> Result<Vec<(usize, usize)>, OpenError> {
        let root = &self.phrases.root;
        let mut attempt = || {
            let mut nodes = Vec::new();
            let mut pending = vec![(self.choices.draw(0, random, || root.clone()), 1)];
            while let Some((symbol, depth)) = pending.pop() {
                nodes.push((symbol, depth));
                if depth > max_depth || nodes.len() >= 2 * MAX_WORDS {
                    return None;
                }
                if symbol < root.len() {
                    let [left, right] = self.children(symbol, random);
                    pending.extend([(right, depth + 1), (left, depth + 1)]);
                }
            }
            Some(nodes)
        };
        (0..MAX_ATTEMPTS)
            .find_map(|_| attempt())
            .ok_or(OpenError::NoTree(max_depth))
    }
}

/// Draws trees from one grammar of a model, or from a compound model with a new latent vector for each.
pub struct Sampler<'a> {
    model: &'a Model,
    /// With its choices of rules and of words; none if each tree has a grammar of its own.
    fixed: Option<(&'a Pcfg<'a>, Skeletons<'a>, Choices)>,
    max_depth: usize,
}

impl<'a> Sampler<'a> {
    /// As for a grammar file: a model's shallowest tree has two rules between the root and a word.
    const DEFAULT_DEPTH: usize = 2 + grammar_core::Sampler::DEFAULT_DEPTH;

    /// Draws from `grammar` alone.
    pub fn of(grammar: &'a Pcfg<'a>) -> Self {
        let words = Choices::new(grammar.model.shape().preterminals);
        Self {
            model: grammar.model,
            fixed: Some((grammar, Skeletons::new(&grammar.phrases), words)),
            max_depth: Self::DEFAULT_DEPTH,
        }
    }

    /// Draws each tree's latent vector from the prior. `None` if the model has none.
    pub fn of_prior(model: &'a Model) -> Option<Self> {
        model.compound().map(|_| Self {
            model,
            fixed: None,
            max_depth: Self::DEFAULT_DEPTH,
        })
    }

    /// Sets the most rules between the root and a word.
    pub fn max_depth(self, max_depth: Option<usize>) -> Self {
        Self {
            max_depth: max_depth.unwrap_or(self.max_depth),
            ..self
        }
    }

    /// The trees with these numbers, among all that `seed` gives.
    pub fn trees(&self, seed: u64, numbers: Range<u64>) -> Result<Vec<Tree>, OpenError> {
        let streams = numbers
            .into_par_iter()
            .map(|number| random::for_sample(seed, number));
        let mut streams: Vec<_> = streams.collect();
        let Some((grammar, skeletons, words)) = &self.fixed else {
            let batches = streams.par_chunks_mut(GRAMMARS_AT_ONCE).with_max_len(1);
            let trees: Result<Vec<_>, _> =
                batches.map(|streams| self.with_latents(streams)).collect();
            return Ok(trees?.into_iter().flatten().collect());
        };
        let tree = |random: &mut ChaCha8Rng| {
            let nodes = skeletons.draw(self.max_depth, random)?;
            Ok(self.tree(&nodes, |tag| words.draw(tag, random, || grammar.words(tag))))
        };
        streams.par_iter_mut().map(tree).collect()
    }

    /// The softmax over words is the main cost, so it is taken only for the preterminals that were drawn.
    fn with_latents(&self, streams: &mut [ChaCha8Rng]) -> Result<Vec<Tree>, OpenError> {
        let (network, logits) = self.model.compound().expect("checked by `of_prior`");
        let shape = self.model.shape();
        let mut latents: Vec<f32> = Vec::new();
        for random in &mut *streams {
            latents.extend((0..network.latent).map(|_| random.sample::<f32, _>(StandardNormal)));
        }
        let row = |grammar: usize, tag: usize| (grammar * shape.preterminals + tag) as i64;
        let (mut skeletons, mut rows) = (Vec::new(), Vec::new());
        for ((root, rules), random) in network
            .phrases_at(logits, &latents)
            .into_iter()
            .zip(&mut *streams)
        {
            let nodes =
                Skeletons::new(&Phrases::dense(root, rules)).draw(self.max_depth, random)?;
            let tags = nodes
                .iter()
                .filter_map(|node| node.0.checked_sub(shape.nonterminals));
            rows.extend(tags.map(|tag| row(skeletons.len(), tag)));
            skeletons.push(nodes);
        }
        rows.sort_unstable();
        rows.dedup();
        let chances = network.words_at(&latents, &rows).exp_();
        let (chances, size) = (floats(&chances), self.model.vocabulary.len());
        let words = Choices::new(rows.len());
        let each = skeletons.iter().zip(streams).enumerate();
        let trees = each.map(|(grammar, (nodes, random))| {
            self.tree(nodes, |tag| {
                let at = rows.partition_point(|&known| known < row(grammar, tag));
                words.draw(at, random, || chances[at * size..][..size].into())
            })
        });
        Ok(trees.collect())
    }

    fn tree(&self, nodes: &[(usize, usize)], mut word_of: impl FnMut(usize) -> usize) -> Tree {
        let (model, mut builder) = (self.model, TreeBuilder::new());
        for &(symbol, depth) in nodes {
            while builder.depth() >= depth {
                builder.close();
            }
            builder.open(&model.symbol_name(symbol));
            if let Some(tag) = symbol.checked_sub(model.shape().nonterminals) {
                builder.leaf(model.vocabulary.word(word_of(tag) as u32));
            }
        }
        builder.finish()
    }
}
