//! Derivations in order of probability, each found only when it is asked for.
//!
//! A derivation is the best one but for a few *detours*: nodes at which it takes a worse edge.
//! The next derivation has the detours of an earlier one and one more, later in preorder
//! (Lawler 1972, "A procedure for computing the K best solutions"). So cycles need no care.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::engine::Filled;
use super::forest::{Edge, Node};
use super::values::Best;
use super::{NoParse, Parse};

/// A derivation that has not been given out yet.
#[derive(Clone, Copy)]
struct Candidate {
    score: f64,
    root: usize,
    /// The last detour.
    detour: Option<Detour>,
}

#[derive(Clone, Copy)]
struct Detour {
    /// The node's place in preorder.
    place: usize,
    /// The edge's rank among the node's.
    rank: usize,
    /// An index into the detours taken so far.
    earlier: Option<usize>,
}

impl Ord for Candidate {
    fn cmp(&self, other: &Self) -> Ordering {
        self.score.total_cmp(&other.score)
    }
}

impl PartialOrd for Candidate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Candidate {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Candidate {}

/// A sentence's derivations, the most probable first. With a cycle there is no last one.
pub struct Derivations<'a> {
    forest: Filled<'a, Best>,
    tokens: Vec<String>,
    edges: HashMap<Node, Vec<Edge<Best>>>,
    candidates: BinaryHeap<Candidate>,
    taken: Vec<Detour>,
}

impl<'a> Derivations<'a> {
    pub(super) fn new(forest: Filled<'a, Best>, tokens: &[&str]) -> Self {
        let roots = forest
            .roots()
            .enumerate()
            .filter(|(_, score)| score.0.is_finite());
        Self {
            candidates: roots
                .map(|(root, score)| Candidate {
                    score: score.0,
                    root,
                    detour: None,
                })
                .collect(),
            tokens: tokens.iter().map(|&token| token.into()).collect(),
            edges: HashMap::default(),
            taken: Vec::new(),
            forest,
        }
    }
}

impl Iterator for Derivations<'_> {
    type Item = Result<Parse, NoParse>;

    fn next(&mut self) -> Option<Self::Item> {
        let Self {
            forest,
            tokens,
            edges,
            candidates,
            taken,
        } = self;
        let Candidate {
            score,
            root,
            detour: last,
        } = candidates.pop()?;
        let this = last.map(|_| taken.len());
        taken.extend(last);
        // From the last detour to the first, so that they pop off in preorder.
        let mut detours: Vec<_> =
            std::iter::successors(last, |detour| Some(taken[detour.earlier?])).collect();
        let mut place = 0;
        Some(forest.tree(tokens, root, |node| {
            let ranked = edges
                .entry(node)
                .or_insert_with(|| forest.ranked_edges(node));
            let here = detours.pop_if(|detour| detour.place == place);
            let rank = here.map_or(0, |detour| detour.rank);
            if let Some(worse) = ranked.get(rank + 1).filter(|_| detours.is_empty()) {
                let earlier = here.map_or(this, |detour| detour.earlier);
                candidates.push(Candidate {
                    score: score + (worse.score.0 - ranked[rank].score.0),
                    root,
                    detour: Some(Detour {
                        place,
                        rank: rank + 1,
                        earlier,
                    }),
                });
            }
            place += 1;
            ranked[rank]
        }))
    }
}
