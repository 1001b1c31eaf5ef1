//! The part of a grammar above the words: the root's distribution and the binary rules, which a
//! factored model multiplies out only as far as they are wanted.

use chart::dense::{RuleTable, Shape};
use tch::{Device, Tensor};

use super::greatest;
use crate::Backend;
use crate::factored::Factors;
use crate::ops::memory::{Shared, floats, to_vec};

/// Parents whose children are weighed in one product.
const PARENTS_AT_ONCE: usize = 64;
/// Children on each side that are tried whatever the floor, so that every parent has some rules.
const FEWEST_CHILDREN: usize = 8;

pub(super) struct Phrases {
    pub root: Vec<f32>,
    pub rules: Binary,
}

pub(super) enum Binary {
    Dense(RuleTable),
    /// A parent picks a state, and the state picks each child.
    Factored {
        /// By nonterminal and state; none if the states are the nonterminals.
        parents: Option<Shared>,
        /// The left and the right child's, by state and symbol.
        sides: [Shared; 2],
    },
}

/// Some of one parent's rules: each of the `lefts` with each of the `rights`.
pub(super) struct Block {
    lefts: Vec<usize>,
    rights: Vec<usize>,
    pub chances: Vec<f32>,
}

impl Block {
    /// The children of the rule at this place in `chances`.
    pub fn children(&self, at: usize) -> [usize; 2] {
        [
            self.lefts[at / self.rights.len()],
            self.rights[at % self.rights.len()],
        ]
    }

    /// All of a parent's rules.
    pub fn whole(table: &RuleTable, parent: usize) -> Self {
        let shape: Shape = table.shape();
        let all = Vec::from_iter(0..shape.symbols());
        let mut chances = Vec::with_capacity(all.len() * all.len());
        for &left in &all {
            chances.extend(all.iter().map(|&right| table.parents(left, right)[parent]));
        }
        Self {
            lefts: all.clone(),
            rights: all,
            chances,
        }
    }
}

impl Phrases {
    pub fn dense(root: Vec<f32>, rules: RuleTable) -> Self {
        Self {
            root,
            rules: Binary::Dense(rules),
        }
    }

    pub fn factored(factors: &Factors) -> Self {
        let on_host = |tensor: &Tensor| Shared(tensor.to(Device::Cpu).contiguous());
        let sides = factors.children.chunk(2, 1);
        Self {
            root: to_vec(&factors.root),
            rules: Binary::Factored {
                parents: factors.parents.as_deref().map(on_host),
                sides: [0, 1].map(|side| on_host(&sides[side].tr())),
            },
        }
    }

    /// For each of `parents`, a block that holds all its rules of probability `floor` or more,
    /// unless they have more than `most` different children on one side.
    pub fn blocks<'a>(
        &'a self,
        parents: &'a [usize],
        floor: f32,
        most: usize,
    ) -> Box<dyn Iterator<Item = Block> + 'a> {
        let (states, sides) = match &self.rules {
            Binary::Dense(table) => {
                return Box::new(parents.iter().map(|&parent| Block::whole(table, parent)));
            }
            Binary::Factored { parents, sides } => (parents.as_ref(), sides),
        };
        let backend = Backend::cpu();
        let peaks = [0, 1].map(|side| sides[side].amax(1, false));
        let choose = move |bounds: &Tensor| {
            let bounds = floats(bounds);
            let wanted = bounds.iter().filter(|&&bound| bound >= floor).count();
            let mut chosen = greatest(bounds, wanted.min(most).max(FEWEST_CHILDREN));
            chosen.sort_unstable();
            chosen
        };
        Box::new(parents.chunks(PARENTS_AT_ONCE).flat_map(move |parents| {
            let picked = indices(parents);
            let weights = states.map(|states| states.index_select(0, &picked));
            // No rule of a child is likelier than it would be with each state's best other child.
            let bounds = [0, 1].map(|side| match &weights {
                Some(weights) => backend.product(&(weights * &peaks[1 - side]), &sides[side]),
                None => {
                    let others = peaks[1 - side].index_select(0, &picked).unsqueeze(1);
                    sides[side].index_select(0, &picked) * others
                }
            });
            (0..).zip(parents).map(move |(row, &parent)| {
                let [lefts, rights] = [0, 1].map(|side| choose(&bounds[side].get(row)));
                let [left, right] =
                    [(0, &lefts), (1, &rights)].map(|(side, children)| match weights {
                        Some(_) => sides[side].index_select(1, &indices(children)),
                        None => sides[side]
                            .get(parent as i64)
                            .index_select(0, &indices(children)),
                    });
                let chances = match &weights {
                    Some(weights) => backend.product(
                        &(left * weights.get(row).unsqueeze(1)).tr().contiguous(),
                        &right,
                    ),
                    None => left.outer(&right),
                };
                Block {
                    lefts,
                    rights,
                    chances: to_vec(&chances),
                }
            })
        }))
    }
}

fn indices(values: &[usize]) -> Tensor {
    Tensor::from_slice(&Vec::from_iter(values.iter().map(|&value| value as i64)))
}
