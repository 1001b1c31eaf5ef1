//! The least solution of a system of quadratic equations over a semiring, by Newton's method
//! without subtraction (Esparza, Kiefer and Luttenberger 2010, "Newtonian Program Analysis").

use super::{Closure, Semiring, Step, Unsolvable, components};
use crate::Groups;

/// Sums gain a bit a round at worst; maxima need no more rounds than the best tree has levels
/// of full branching.
const MAX_ROUNDS: usize = 200;

/// One summand of the equation for `target`: `weight` times up to two variables.
#[derive(Clone, Debug)]
pub struct Term<S> {
    pub target: u32,
    pub weight: S,
    pub factors: [Option<u32>; 2],
}

impl<S: Semiring> Term<S> {
    /// The term's value at this point.
    pub fn value(&self, point: &[S]) -> S {
        let factors = self.factors.iter().flatten();
        factors.fold(self.weight.clone(), |value, &factor| {
            value.times(&point[factor as usize])
        })
    }

    /// The term's entries in the system's Jacobian at this point, zeros left out.
    pub fn slopes(&self, point: &[S]) -> impl Iterator<Item = Step<S>> {
        let [left, right] = self.factors;
        [(left, right), (right, left)]
            .into_iter()
            .filter_map(move |(source, other)| {
                let weight = self
                    .weight
                    .times(other.map_or(&S::ONE, |other| &point[other as usize]));
                (weight != S::ZERO).then_some(Step {
                    target: self.target,
                    source: source?,
                    weight,
                })
            })
    }
}

/// The least values that equal the sums of their terms.
pub fn least_solution<S: Semiring>(
    variables: usize,
    terms: &[Term<S>],
) -> Result<Vec<S>, Unsolvable> {
    let mut values = vec![S::ZERO; variables];
    if terms.is_empty() {
        return Ok(values);
    }
    let equations = Groups::new(variables, terms.iter().map(|term| (term.target, term)));
    let edges = terms.iter().flat_map(|term| {
        term.factors
            .iter()
            .flatten()
            .map(|&factor| (term.target, factor))
    });
    let mut places = vec![None; variables];
    for members in components(variables, edges) {
        members
            .iter()
            .zip(0..)
            .for_each(|(&member, at)| places[member as usize] = Some(at));
        // Variables of earlier components are known, so they join the weights.
        let localise = |term: &&Term<S>| {
            let known = term
                .factors
                .map(|factor| factor.filter(|&factor| places[factor as usize].is_none()));
            Term {
                target: places[term.target as usize].unwrap_or_default(),
                weight: Term {
                    factors: known,
                    ..(*term).clone()
                }
                .value(&values),
                factors: term.factors.map(|factor| places[factor? as usize]),
            }
        };
        let local: Vec<_> = members
            .iter()
            .flat_map(|&member| &equations[member])
            .map(localise)
            .collect();
        let solution = newton(members.len(), &local)
            .map_err(|fault| fault.renamed(|at| members[at as usize]))?;
        for (&member, value) in members.iter().zip(solution) {
            values[member as usize] = value;
            places[member as usize] = None;
        }
    }
    Ok(values)
}

fn newton<S: Semiring>(variables: usize, terms: &[Term<S>]) -> Result<Vec<S>, Unsolvable> {
    let sum_of_degree = |degree: usize, point: &[S]| {
        let mut sums = vec![S::ZERO; variables];
        for term in terms
            .iter()
            .filter(|term| term.factors.iter().flatten().count() == degree)
        {
            sums[term.target as usize] = sums[term.target as usize].plus(&term.value(point));
        }
        sums
    };
    let mut values = vec![S::ZERO; variables];
    let mut residual = sum_of_degree(0, &values);
    if terms.iter().all(|term| term.factors == [None; 2]) {
        return Ok(residual);
    }
    let mut nearly_there = false;
    for _ in 0..MAX_ROUNDS {
        let closure = match Closure::new(
            variables,
            terms.iter().flat_map(|term| term.slopes(&values)),
        ) {
            // At a double root the Jacobian turns singular just as the values arrive.
            Err(Unsolvable::Diverges(_)) if nearly_there => break,
            closure => closure?,
        };
        let mut change = residual;
        closure
            .steps()
            .iter()
            .for_each(|step| step.apply(&mut change));
        let next: Vec<S> = values
            .iter()
            .zip(&change)
            .map(|(value, change)| value.plus(change))
            .collect();
        if next == values {
            break;
        }
        nearly_there = change
            .iter()
            .zip(&next)
            .all(|(change, next)| change.is_rounding_error_of(next));
        // The linear step was exact, so what it missed is the quadratic part of the change.
        residual = sum_of_degree(2, &change);
        values = next;
        if residual.iter().all(|rest| *rest == S::ZERO) {
            break;
        }
    }
    Ok(values)
}
