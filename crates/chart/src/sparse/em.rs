//! Re-estimates a grammar's weights by expectation maximisation
//! (Lari and Young 1990, "The estimation of stochastic context-free grammars").

use grammar_core::Grammar;
use grammar_core::algebra::{Closure, Semiring, Step, Wide};
use grammar_core::binarised::CycleError;
use rayon::prelude::*;

use super::outside::{Goal, Uses};
use super::{NoParse, Parser};

/// The corpus is cut into this many pieces on any number of threads, so that sums round alike.
const PIECES: usize = 64;

/// What a grammar makes of a corpus.
#[derive(Clone, Debug)]
pub struct Expectation {
    /// For each sentence, its log probability. Those with no parse add nothing to the counts.
    pub logprobs: Vec<Result<f64, NoParse>>,
    /// The expected number of uses of each rule of the grammar.
    pub rules: Vec<f64>,
    /// The same for each start symbol.
    pub starts: Vec<f64>,
}

impl Expectation {
    /// The grammar under which these counts are likeliest. If the old weights summed to at most
    /// one for each parent, the corpus is at least as likely under the new ones.
    pub fn maximise(&self, grammar: &Grammar) -> Grammar {
        grammar.with_counts(&self.rules, &self.starts)
    }
}

impl Parser {
    /// Runs inside and outside over a corpus, on all of rayon's threads.
    pub fn expectation(&self, sentences: &[Vec<&str>]) -> Result<Expectation, CycleError> {
        let pieces = sentences
            .par_chunks(sentences.len().div_ceil(PIECES).max(1))
            .map(|piece| {
                let mut uses = Uses::new(&self.index);
                let logprobs = piece.iter().map(|tokens| {
                    let mut inside = self.inside(&self.look_up(tokens)?)?;
                    inside.outside(Goal::Uses(&mut uses));
                    Ok(inside.logprob())
                });
                (logprobs.collect::<Vec<_>>(), uses)
            });
        let (logprobs, pieces): (Vec<_>, Vec<_>) = pieces.unzip();
        let mut uses = Uses::new(&self.index);
        for piece in pieces {
            let totals = uses
                .rules
                .iter_mut()
                .chain(&mut uses.links)
                .chain(&mut uses.starts)
                .chain(&mut uses.empties);
            let parts = [piece.rules, piece.links, piece.starts, piece.empties]
                .into_iter()
                .flatten();
            totals.zip(parts).for_each(|(total, part)| *total += part);
        }
        self.spread_over_empty_trees(&mut uses)?;

        let mut rules = vec![0.0; self.grammar.rules().len()];
        for (rule, count) in self.index.reduced.rules.iter().zip(uses.rules) {
            rule.origin
                .into_iter()
                .for_each(|origin| rules[origin as usize] += count);
        }
        let mut starts = vec![0.0; self.grammar.starts().len()];
        self.index
            .starts
            .iter()
            .zip(uses.starts)
            .for_each(|(start, count)| starts[start.place] = count);
        Ok(Expectation {
            logprobs: logprobs.concat(),
            rules,
            starts,
        })
    }

    /// Credits each link to its rule, and to the rules of the empty trees that it erased.
    fn spread_over_empty_trees(&self, uses: &mut Uses) -> Result<(), CycleError> {
        let (reduced, weights) = (&self.index.reduced, self.wide_sums.weights(self)?);
        for (link, &count) in reduced.links.iter().zip(&uses.links) {
            uses.rules[link.rule as usize] += count;
            link.erased()
                .into_iter()
                .for_each(|symbol| uses.empties[symbol as usize] += count);
        }
        // The chance of each rule, given that its parent is empty.
        let chances: Vec<_> = reduced
            .empty_rules()
            .map(|at| {
                let term = reduced.term::<Wide>(at, &weights.rules);
                (
                    at,
                    term.value(&weights.empties)
                        .over(weights.empties[term.target as usize])
                        .to_f64(),
                )
            })
            .collect();
        let entries = chances.iter().flat_map(|&(at, weight)| {
            let rule = reduced.rules[at];
            rule.children().map(move |child| Step {
                target: child,
                source: rule.parent,
                weight,
            })
        });
        let closure = Closure::new(reduced.symbols(), entries).map_err(|fault| {
            CycleError::new(&self.grammar, fault, |symbol| {
                self.index.original[symbol as usize]
            })
        })?;
        closure
            .steps()
            .iter()
            .for_each(|step| step.apply(&mut uses.empties));
        for (at, chance) in chances {
            uses.rules[at].add_product(&chance, &uses.empties[reduced.rules[at].parent as usize]);
        }
        Ok(())
    }
}
