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
        let count = |piece: &[Vec<&str>]| {
            let mut uses = Uses::new(&self.index);
            let logprobs = piece.iter().map(|tokens| {
                let mut inside = self.inside(&self.look_up(tokens)?)?;
                inside.outside(Goal::Uses(&mut uses));
                Ok(inside.logprob())
            });
            (logprobs.collect::<Vec<_>>(), uses)
        };
        let size = sentences.len().div_ceil(PIECES).max(1);
        let (mut logprobs, mut uses) = (Vec::new(), Uses::new(&self.index));
        // Each piece's counts are as large as the grammar, so only some are held at once.
        for wave in sentences.chunks(size * 8 * rayon::current_num_threads()) {
            for (found, piece) in wave.par_chunks(size).map(count).collect::<Vec<_>>() {
                logprobs.extend(found);
                uses.add(piece);
            }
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
            logprobs,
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
