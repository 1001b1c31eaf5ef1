//! Chomsky normal form in which every string keeps its probability.
//!
//! The order is: binarise, sum out the empty trees, close the unary rules
//! (Stolcke 1995, "An Efficient Probabilistic Context-Free Parsing Algorithm", for both sums).

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::algebra::{Closure, Semiring, Wide};
use crate::binarised::{Binarisation, Body, CycleError, Reduced};
use crate::nltk::is_one;
use crate::{BuildError, Grammar, GrammarBuilder, Groups, NonterminalId};

/// The most rules that a normal form may have. Closing unary rules can square their number.
pub const MAX_NORMAL_FORM_RULES: usize = 10_000_000;

/// Why a grammar has no normal form.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NormalFormError {
    #[error("the grammar derives no string: its start symbol has no finite tree")]
    EmptyLanguage,
    #[error(transparent)]
    Cycle(#[from] CycleError),
    #[error(
        "the normal form would have more than {MAX_NORMAL_FORM_RULES} rules; the parser takes the grammar as it is"
    )]
    TooLarge,
    #[error("a rule of the normal form has a weight beyond the range of a 64-bit float")]
    WeightOutOfRange,
    #[error(transparent)]
    Build(#[from] BuildError),
}

impl Grammar {
    /// The grammar in Chomsky normal form: each rule has two nonterminals or one terminal, but
    /// for an empty rule at a start symbol that no rule uses.
    pub fn chomsky_normal_form(&self, how: Binarisation) -> Result<Grammar, NormalFormError> {
        let grammar = self.probabilistic();
        let mut bodies = Bodies::new(&grammar, how)?;
        let mut output = Output::new(self);
        let starts: Vec<_> = grammar
            .starts()
            .iter()
            .map(|&(id, weight)| (id.0, Wide::from_probability(weight)))
            .collect();
        let empty = starts.iter().fold(Wide::ZERO, |sum, (id, weight)| {
            sum.plus(&weight.times(&bodies.empties[*id as usize]))
        });

        let first = starts[0].0;
        let is_used = bodies
            .reduced
            .rules
            .iter()
            .any(|rule| rule.children().any(|child| child == first));
        let keeps_name = starts == [(first, Wide::ONE)] && !(is_used && empty != Wide::ZERO);
        let start = if keeps_name {
            output.symbol(first)
        } else {
            output.fresh("START")
        };
        let mut rules = bodies.below(&starts);
        rules.extend((empty != Wide::ZERO).then_some((Body::Empty, empty)));
        if rules.is_empty() {
            return Err(NormalFormError::EmptyLanguage);
        }
        output.add(start, rules)?;
        let mut done = usize::from(keeps_name);
        while let Some((&symbol, &parent)) = output.symbols.get_index(done) {
            let share = Wide::ONE.over(bodies.scale(symbol));
            output.add(parent, bodies.below(&[(symbol, share)]))?;
            done += 1;
        }
        Ok(output.builder.build()?)
    }
}

/// Finds the binary and lexical bodies that a symbol reaches through links.
struct Bodies {
    reduced: Reduced,
    values: Vec<Wide>,
    empties: Vec<Wide>,
    closure: Closure<Wide>,
    links: Groups<u32>,
    rules: Groups<usize>,
    /// All zero between calls.
    paths: Vec<Wide>,
}

impl Bodies {
    fn new(grammar: &Grammar, how: Binarisation) -> Result<Self, CycleError> {
        let reduced = Reduced::new(grammar, how);
        let symbols = reduced.symbols();
        let named = |fault| CycleError::new(grammar, fault, |symbol| symbol);
        let values = reduced.values(grammar);
        let empties = reduced.empties(&values).map_err(named)?;
        let entries = reduced
            .links
            .iter()
            .map(|link| link.entry(&values, &empties));
        let kept = reduced.rules.iter().zip(0..).filter(|(rule, _)| {
            matches!(rule.body, Body::Lexical(_) | Body::Binary(..))
                && rule
                    .children()
                    .all(|child| reduced.nonempty[child as usize])
        });
        Ok(Self {
            closure: Closure::new(symbols, entries).map_err(named)?,
            links: Groups::new(
                symbols,
                reduced.links.iter().map(|link| (link.parent, link.child)),
            ),
            rules: Groups::new(symbols, kept.map(|(rule, at)| (rule.parent, at))),
            paths: vec![Wide::ZERO; symbols],
            reduced,
            values,
            empties,
        })
    }

    /// The chance that a symbol is not empty. Dividing its rules by this, and multiplying the
    /// rules that use it, changes no tree's weight and makes its rules sum to one again.
    fn scale(&self, symbol: u32) -> Wide {
        let rest = 1.0 - self.empties[symbol as usize].to_f64();
        Wide::from_probability(if rest > 0.0 { rest } else { 1.0 })
    }

    fn below(&mut self, tops: &[(u32, Wide)]) -> Vec<(Body, Wide)> {
        let mut reached = IndexMap::<_, _, RandomState>::default();
        let seeds = tops.iter().map(|top| top.0);
        self.links.search(seeds, |symbol| {
            reached.insert(symbol, self.closure.share(symbol)).is_none()
        });
        tops.iter()
            .for_each(|&(symbol, weight)| self.paths[symbol as usize] = weight);
        let mut shares: Vec<_> = reached.values().cloned().collect();
        shares.sort_by_key(|share| share.start);
        for step in shares.into_iter().flatten().rev() {
            self.closure.steps()[step].apply_transposed(&mut self.paths);
        }
        let mut bodies = IndexMap::<_, _, RandomState>::default();
        for &symbol in reached.keys() {
            let path = std::mem::replace(&mut self.paths[symbol as usize], Wide::ZERO);
            for &at in self.rules[symbol].iter().filter(|_| path != Wide::ZERO) {
                let rule = &self.reduced.rules[at];
                let weight = rule.children().fold(self.values[at], |weight, child| {
                    weight.times(&self.scale(child))
                });
                bodies
                    .entry(rule.body)
                    .or_insert(Wide::ZERO)
                    .add_product(&path, &weight);
            }
        }
        bodies.into_iter().collect()
    }
}

/// The normal form so far, with names for its helpers.
struct Output<'a> {
    source: &'a Grammar,
    builder: GrammarBuilder,
    taken: HashSet<&'a str>,
    helpers: usize,
    /// The symbols met so far, in the order in which their rules are written.
    symbols: IndexMap<u32, NonterminalId, RandomState>,
    dead_end: Option<NonterminalId>,
    rules: usize,
}

impl<'a> Output<'a> {
    fn new(source: &'a Grammar) -> Self {
        let mut builder = GrammarBuilder::new(source.unit());
        builder.conventions(source.conventions().clone());
        let taken = source.nonterminals().map(|id| source.name(id)).collect();
        Self {
            source,
            builder,
            taken,
            helpers: 0,
            symbols: IndexMap::default(),
            dead_end: None,
            rules: 0,
        }
    }

    fn fresh(&mut self, stem: &str) -> NonterminalId {
        let mut name = stem.to_owned();
        while self.taken.contains(&*name) {
            name.push('_');
        }
        self.builder.nonterminal(&name)
    }

    fn symbol(&mut self, symbol: u32) -> NonterminalId {
        if let Some(&known) = self.symbols.get(&symbol) {
            return known;
        }
        let id = if (symbol as usize) < self.source.nonterminals().len() {
            self.builder
                .nonterminal(self.source.name(NonterminalId(symbol)))
        } else {
            self.helpers += 1;
            let prefix = self
                .source
                .conventions()
                .hidden_prefix
                .as_deref()
                .unwrap_or_default();
            self.fresh(&format!("{prefix}X{}", self.helpers))
        };
        self.symbols.insert(symbol, id);
        id
    }

    fn add(
        &mut self,
        parent: NonterminalId,
        rules: Vec<(Body, Wide)>,
    ) -> Result<(), NormalFormError> {
        self.rules += rules.len();
        if self.rules > MAX_NORMAL_FORM_RULES {
            return Err(NormalFormError::TooLarge);
        }
        let mut rest = 1.0;
        for (body, weight) in rules {
            let children = match body {
                Body::Lexical(id) => vec![self.builder.terminal(self.source.terminal(id).clone())],
                _ => body
                    .symbols()
                    .into_iter()
                    .flatten()
                    .map(|child| self.symbol(child).into())
                    .collect(),
            };
            let weight = weight.to_f64();
            if !self.source.is_weighted() {
                self.builder.rule(parent, &children);
            } else if weight.is_normal() {
                self.builder.weighted_rule(parent, &children, weight);
                rest -= weight;
            } else {
                return Err(NormalFormError::WeightOutOfRange);
            }
        }
        // Rules that never end were dropped. NLTK refuses weights that sum to less than one, so
        // what they had goes to one symbol that never ends.
        if self.source.is_weighted() && !is_one(1.0 - rest) && rest > 0.0 {
            let dead_end = self.dead_end.unwrap_or_else(|| {
                let id = self.fresh("DEAD_END");
                self.builder.weighted_rule(id, &[id.into(); 2], 1.0);
                id
            });
            self.dead_end = Some(dead_end);
            self.builder
                .weighted_rule(parent, &[dead_end.into(); 2], rest);
        }
        Ok(())
    }
}
