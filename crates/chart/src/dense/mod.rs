//! The chart for grammars in which every rule `A -> B C` has a weight, as in neural PCFGs.
//!
//! Such a grammar has rules `root -> A`, `A -> B C` and `P -> word`, where `A` is a nonterminal,
//! `P` a preterminal, and `B` and `C` are either. A sentence of fewer than two words has no tree.
//!
//! ```
//! use chart::dense::{DenseChart, RuleTable, Shape, Tables};
//!
//! // One nonterminal, symbol 0, and one preterminal, symbol 1.
//! let shape = Shape { nonterminals: 1, preterminals: 1 };
//! let rules = RuleTable::from_fn(shape, |_, left, right| [[0.1, 0.1], [0.4, 0.4]][left][right]);
//! let tables = Tables { root: &[1.0], rules: &rules, words: &[0.0; 3] };
//!
//! let mut chart = DenseChart::new();
//! assert!((chart.log_probability(tables).exp() - 0.2).abs() < 1e-6);
//! assert_eq!(chart.viterbi(tables).unwrap().phrases, [(0..3, 0), (1..3, 0)]);
//! ```
//!
//! Results are exact whatever the length and the weights. The fast path keeps one scale for each
//! span; when it sees a symbol fall out of that range, the sentence is done again in logarithms, a
//! hundred times slower. Tables with many exact zeros take that path, and are better written as
//! sparse grammars.

mod decode;
mod inside;
mod number;
mod outside;
mod tables;

#[cfg(test)]
mod tests;

use std::cell::RefCell;

use rayon::prelude::*;

pub use decode::{Marginals, Parse, greatest};
pub use tables::{Counts, RuleTable, Shape, Tables};

use crate::SpanTable;
use crate::kernels::{Isa, Semiring};
use inside::{Inside, InsideBuffers, Scratch};
use number::{Log, Number};
use outside::Outside;

/// Reusable memory for one sentence at a time. It grows with the square of the length.
pub struct DenseChart {
    isa: Isa,
    scaled: Workspace<f32>,
    logarithmic_sentences: usize,
}

struct Workspace<T> {
    inside: InsideBuffers<T>,
    outside: Outside<T>,
    scratch: Scratch<T>,
}

/// What to compute, with the place for the answer.
enum Query<'a> {
    Probability,
    Counts(&'a mut Counts, Option<&'a SpanTable<f32>>),
    Marginals(&'a mut Option<Marginals>),
    Viterbi(&'a mut Option<Parse>),
}

impl<T: Number> Workspace<T> {
    fn new() -> Self {
        Self {
            inside: InsideBuffers::default(),
            outside: Outside::default(),
            scratch: Scratch::default(),
        }
    }

    /// The log probability; `None` if `T` has too little range.
    fn answer(&mut self, isa: Isa, tables: Tables, query: &mut Query) -> Option<f64> {
        let Self {
            inside,
            outside,
            scratch,
        } = self;
        let semiring = if matches!(query, Query::Viterbi(_)) {
            Semiring::Max
        } else {
            Semiring::Sum
        };
        let bonuses = match query {
            Query::Counts(_, bonuses) => *bonuses,
            _ => None,
        };
        let chart = Inside::new(isa, semiring, tables, bonuses, inside, scratch)?;
        if chart.log_probability.is_finite() {
            match query {
                Query::Probability => {}
                Query::Counts(counts, _) => chart.counts(outside, scratch, counts),
                Query::Marginals(marginals) => {
                    **marginals = Some(Marginals::new(
                        &chart,
                        &chart.posterior(outside, scratch, None),
                    ));
                }
                Query::Viterbi(parse) => **parse = Some(chart.best_parse(scratch)),
            }
        }
        Some(chart.log_probability)
    }
}

impl Default for DenseChart {
    fn default() -> Self {
        Self::new()
    }
}

/// Every query panics if the tables' sizes do not agree with the rules' shape.
impl DenseChart {
    /// A chart that uses the widest vectors available.
    pub fn new() -> Self {
        Self::with_isa(Isa::best())
    }

    /// A chart that uses the given instruction set.
    pub fn with_isa(isa: Isa) -> Self {
        Self {
            isa,
            scaled: Workspace::new(),
            logarithmic_sentences: 0,
        }
    }

    /// Lends `work` this thread's own chart. `work` must not wait on rayon, which may run another
    /// borrower on this thread meanwhile.
    pub fn local<R>(work: impl FnOnce(&mut Self) -> R) -> R {
        thread_local! {
            static CHART: RefCell<DenseChart> = RefCell::default();
        }
        CHART.with_borrow_mut(work)
    }

    /// Applies `query` to the sentences in parallel, and keeps their order.
    pub fn map<R: Send>(
        sentences: &[Tables],
        query: impl Fn(&mut Self, Tables) -> R + Sync,
    ) -> Vec<R> {
        let answer = |&tables| Self::local(|chart| query(chart, tables));
        sentences.par_iter().with_max_len(1).map(answer).collect()
    }

    /// The log of the summed probability of all trees; minus infinity if there is none.
    pub fn log_probability(&mut self, tables: Tables) -> f64 {
        self.answer(tables, Query::Probability)
    }

    /// Overwrites `counts`, with zeros if there is no tree, and returns the log probability.
    pub fn counts(&mut self, tables: Tables, counts: &mut Counts) -> f64 {
        self.focused_counts(tables, None, counts)
    }

    /// As [`Self::counts`], with each tree's weight times the exponential of its spans' `bonuses`
    /// (Park and Kim, 2024). Those of single words are not read.
    pub fn focused_counts(
        &mut self,
        tables: Tables,
        bonuses: Option<&SpanTable<f32>>,
        counts: &mut Counts,
    ) -> f64 {
        assert_eq!(counts.rules.shape(), tables.rules.shape());
        assert!(bonuses.is_none_or(|bonuses| bonuses.length() == tables.length()));
        let log_probability = self.answer(tables, Query::Counts(counts, bonuses));
        if !log_probability.is_finite() {
            *counts = Counts::new(tables.rules.shape());
            counts.words.resize(tables.words.len(), 0.0);
        }
        log_probability
    }

    /// Each span's probability of being a constituent, if there is a tree.
    pub fn marginals(&mut self, tables: Tables) -> Option<Marginals> {
        let mut marginals = None;
        self.answer(tables, Query::Marginals(&mut marginals));
        marginals
    }

    /// The likeliest labelled tree, if there is one.
    pub fn viterbi(&mut self, tables: Tables) -> Option<Parse> {
        let mut parse = None;
        self.answer(tables, Query::Viterbi(&mut parse));
        parse
    }

    /// How many sentences had to be done again in logarithms.
    pub fn logarithmic_sentences(&self) -> usize {
        self.logarithmic_sentences
    }

    fn answer(&mut self, tables: Tables, mut query: Query) -> f64 {
        let shape = tables.rules.shape();
        assert_eq!(
            tables.root.len(),
            shape.nonterminals,
            "one root weight a nonterminal"
        );
        assert_eq!(
            tables.words.len() % shape.preterminals,
            0,
            "one word weight a preterminal"
        );
        if tables.length() < 2 {
            return f64::NEG_INFINITY;
        }
        self.scaled
            .answer(self.isa, tables, &mut query)
            .unwrap_or_else(|| {
                self.logarithmic_sentences += 1;
                let answer = Workspace::<Log>::new().answer(self.isa, tables, &mut query);
                answer.expect("logarithms have enough range")
            })
    }
}
