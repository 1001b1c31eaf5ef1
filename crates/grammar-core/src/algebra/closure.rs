//! Solves `x = b + A x` for any `b`, by sparse Gaussian elimination over a semiring
//! (Lehmann 1977, "Algebraic structures for transitive closure").

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use petgraph::graph::DiGraph;

use super::{Semiring, Unsolvable};
use crate::Groups;

/// The most multiplications that one elimination may take.
const MAX_WORK: usize = 500_000_000;

/// The strongly connected components of a graph, each after those that its edges lead to.
pub fn components(nodes: usize, edges: impl Iterator<Item = (u32, u32)>) -> Vec<Vec<u32>> {
    let mut graph = DiGraph::<(), ()>::with_capacity(nodes, 0);
    (0..nodes).for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(edges);
    // Kosaraju's algorithm is the one here that does not recurse.
    let found = petgraph::algo::kosaraju_scc(&graph).into_iter();
    found
        .map(|members| members.iter().map(|node| node.index() as u32).collect())
        .collect()
}

/// `x[target] += weight * x[source]`.
#[derive(Clone, Debug)]
pub struct Step<S> {
    pub target: u32,
    pub source: u32,
    pub weight: S,
}

impl<S: Semiring> Step<S> {
    /// Takes the step.
    #[inline(always)]
    pub fn apply(&self, values: &mut [S]) {
        let source = values[self.source as usize].clone();
        values[self.target as usize].add_product(&self.weight, &source);
    }

    /// Takes the step of the transposed system, whose steps run in reverse order.
    #[inline(always)]
    pub fn apply_transposed(&self, values: &mut [S]) {
        let target = values[self.target as usize].clone();
        values[self.source as usize].add_product(&self.weight, &target);
    }
}

/// The steps that turn `b` into `x`. Without cycles there is one for each entry of `A`.
#[derive(Clone, Debug)]
pub struct Closure<S> {
    steps: Vec<Step<S>>,
    /// A component's steps, listed under one of its variables.
    owned: Vec<Range<u32>>,
}

impl<S: Semiring> Closure<S> {
    /// Factors the matrix with these entries. Entries at one place add up.
    pub fn new(
        variables: usize,
        entries: impl Iterator<Item = Step<S>>,
    ) -> Result<Self, Unsolvable> {
        let entries: Vec<_> = entries.collect();
        let rows = Groups::new(variables, entries.iter().map(|entry| (entry.target, entry)));
        let mut uses = vec![0usize; variables];
        entries
            .iter()
            .for_each(|entry| uses[entry.source as usize] += 1);
        let mut closure = Self {
            steps: Vec::new(),
            owned: vec![0..0; variables],
        };
        let mut places = vec![None; variables];
        let mut work = 0;
        for mut members in components(variables, entries.iter().map(|e| (e.target, e.source))) {
            let from = closure.steps.len() as u32;
            match members[..] {
                [only] if rows[only].iter().all(|entry| entry.source != only) => {
                    closure.steps.extend(rows[only].iter().copied().cloned());
                }
                _ => {
                    // Eliminating the least connected variables first keeps the factors sparse.
                    members.sort_by_key(|&member| rows[member].len() * uses[member as usize]);
                    members
                        .iter()
                        .enumerate()
                        .for_each(|(at, &member)| places[member as usize] = Some(at));
                    closure.eliminate(&members, &rows, &places, &mut work)?;
                    members
                        .iter()
                        .for_each(|&member| places[member as usize] = None);
                }
            }
            closure.owned[members[0] as usize] = from..closure.steps.len() as u32;
        }
        Ok(closure)
    }

    /// Appends one component's forward and backward substitutions.
    fn eliminate(
        &mut self,
        members: &[u32],
        rows: &Groups<&Step<S>>,
        places: &[Option<usize>],
        work: &mut usize,
    ) -> Result<(), Unsolvable> {
        let mut upper: Vec<Vec<(usize, S)>> = Vec::with_capacity(members.len());
        let mut row = SparseRow {
            values: vec![None; members.len()],
            columns: BinaryHeap::new(),
        };
        for (place, &target) in members.iter().enumerate() {
            for &entry in &rows[target] {
                match places[entry.source as usize] {
                    Some(column) => row.add(column, entry.weight.clone()),
                    None => self.steps.push(entry.clone()),
                }
            }
            let (mut star, mut later) = (S::ONE, Vec::new());
            while let Some((column, mut weight)) = row.take_first() {
                if column > place {
                    later.push((column, star.times(&weight)));
                    continue;
                }
                if column == place {
                    star = weight
                        .star()
                        .ok_or_else(|| Unsolvable::Diverges(members.to_vec()))?;
                    weight = weight.times(&star);
                } else {
                    *work += 20 + upper[column].len();
                    upper[column]
                        .iter()
                        .for_each(|(next, factor)| row.add(*next, weight.times(factor)));
                }
                self.steps.push(Step {
                    target,
                    source: members[column],
                    weight,
                });
            }
            *work += 20 * later.len();
            if *work > MAX_WORK {
                return Err(Unsolvable::TooLarge(members.to_vec()));
            }
            upper.push(later);
        }
        for (&target, later) in members.iter().zip(upper).rev() {
            let step = |(column, weight): (usize, S)| Step {
                target,
                source: members[column],
                weight,
            };
            self.steps.extend(later.into_iter().map(step));
        }
        Ok(())
    }

    /// Every step, in order.
    pub fn steps(&self) -> &[Step<S>] {
        &self.steps
    }

    /// This variable's share of the steps: all of its component's, or none. To solve for some
    /// components only, take the shares of all their variables, sources before targets.
    #[inline]
    pub fn share(&self, variable: u32) -> Range<usize> {
        let range = &self.owned[variable as usize];
        range.start as usize..range.end as usize
    }
}

struct SparseRow<S> {
    values: Vec<Option<S>>,
    columns: BinaryHeap<Reverse<usize>>,
}

impl<S: Semiring> SparseRow<S> {
    fn add(&mut self, column: usize, weight: S) {
        match &mut self.values[column] {
            Some(value) => *value = value.plus(&weight),
            empty => {
                *empty = Some(weight);
                self.columns.push(Reverse(column));
            }
        }
    }

    fn take_first(&mut self) -> Option<(usize, S)> {
        let Reverse(column) = self.columns.pop()?;
        Some((column, self.values[column].take()?))
    }
}
