//! Draws trees from a grammar, exactly by their probabilities among those within a depth limit.

use std::sync::OnceLock;

use rand::Rng;

use crate::algebra::{Semiring, Wide};
use crate::{Grammar, NonterminalId, Symbol, Terminal, Tree, TreeBuilder, Unit};

/// The most nodes that a tree may have, helpers included.
pub const MAX_TREE_NODES: usize = 10_000_000;

/// The most rules that may be weighed, over all depths, to set up a sampler.
const MAX_WORK: usize = 100_000_000;

/// Why nothing can be drawn.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SampleError {
    #[error("the grammar derives no string: its start symbol has no finite tree")]
    EmptyLanguage,
    #[error("the shallowest tree has depth {0}; raise --max-depth to that or more")]
    TooShallow(usize),
    #[error("a grammar of this size can be sampled to a depth of {0} at most; lower --max-depth")]
    TooDeep(usize),
    #[error("a tree grew past {MAX_TREE_NODES} nodes; lower --max-depth")]
    TooLarge,
    #[error("the token {0} has no text without a tokenizer; spell it out in the grammar")]
    Token(String),
}

/// A grammar made ready for drawing. An unweighted one picks among rules with equal chance.
///
/// ```
/// use grammar_core::{Sampler, nltk};
/// use rand::SeedableRng;
///
/// let grammar = nltk::read("S -> 'a' S 'b' | 'c'", Default::default())?;
/// let sampler = Sampler::new(&grammar, Some(1))?;
/// let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
/// assert_eq!(sampler.tree(&mut random)?.to_string(), "(S c)");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Sampler {
    grammar: Grammar,
    max_depth: usize,
    /// For each depth and nonterminal, its trees of at most that depth. Deeper levels than
    /// the last are equal to it.
    levels: Vec<Vec<Level>>,
    starts: Box<[f64]>,
}

struct Level {
    mass: Wide,
    /// The running totals of the rules' chances, made when first needed.
    totals: OnceLock<Box<[f64]>>,
    /// The level that holds the totals: the first if no rule has a nonterminal child, or else this one.
    same_as: usize,
}

impl Sampler {
    /// The depth limit by default is this much more than the shallowest tree's depth.
    pub const DEFAULT_DEPTH: usize = 100;

    /// Prepares to draw trees with at most `max_depth` rules between the root and any leaf.
    pub fn new(grammar: &Grammar, max_depth: Option<usize>) -> Result<Self, SampleError> {
        let grammar = grammar.probabilistic().into_owned();
        let (leaves, inner): (Vec<_>, Vec<_>) = grammar
            .rules()
            .partition(|rule| rule.nonterminals().next().is_none());
        let mut base = vec![0.0; grammar.nonterminals().len()];
        leaves
            .iter()
            .for_each(|rule| base[rule.parent.index()] += rule.weight);
        let level = |mass, same_as| Level {
            mass,
            totals: OnceLock::new(),
            same_as,
        };
        let mut levels: Vec<Vec<Level>> = vec![base.iter().map(|_| level(Wide::ZERO, 0)).collect()];
        let deepest = MAX_WORK / (inner.len() + 4 * base.len());
        let (mut shallowest, mut limit) = (None, max_depth.unwrap_or(usize::MAX));
        while shallowest.is_none() || levels.len() <= limit {
            let (depth, below) = (levels.len(), &levels[levels.len() - 1]);
            if depth > deepest {
                return Err(SampleError::TooDeep(deepest));
            }
            let mut next: Vec<_> = base
                .iter()
                .map(|&mass| level(Wide::from_probability(mass), 1))
                .collect();
            for rule in &inner {
                let parent = &mut next[rule.parent.index()];
                *parent = level(
                    parent
                        .mass
                        .plus(&mass_of(rule.weight, rule.nonterminals(), below)),
                    depth,
                );
            }
            let pairs = || {
                next.iter()
                    .zip(below)
                    .map(|(next, below)| (next.mass, below.mass))
            };
            let is_settled = pairs().all(|(next, below)| next == below);
            if shallowest.is_none() {
                if start_masses(&grammar, &next).any(|mass| mass != Wide::ZERO) {
                    shallowest = Some(depth);
                    limit = max_depth.unwrap_or(depth + Self::DEFAULT_DEPTH);
                } else if pairs().all(|(next, below)| (next == Wide::ZERO) == (below == Wide::ZERO))
                {
                    return Err(SampleError::EmptyLanguage);
                }
            }
            levels.push(next);
            if is_settled {
                break;
            }
        }
        if let Some(depth) = shallowest.filter(|&depth| depth > limit) {
            return Err(SampleError::TooShallow(depth));
        }
        let starts = running_totals(start_masses(&grammar, &levels[levels.len() - 1]));
        Ok(Self {
            grammar,
            max_depth: limit,
            levels,
            starts,
        })
    }

    /// The depth limit in force.
    pub fn max_depth(&self) -> usize {
        self.max_depth
    }

    /// The total probability of the trees within the depth limit.
    pub fn coverage(&self) -> f64 {
        start_masses(&self.grammar, &self.levels[self.levels.len() - 1])
            .map(Wide::to_f64)
            .sum()
    }

    /// Draws a tree.
    pub fn tree(&self, random: &mut impl Rng) -> Result<Tree, SampleError> {
        let mut tree = TreeBuilder::new();
        self.draw(random, |piece| {
            match piece {
                Piece::Open(label) => tree.open(label),
                Piece::Leaf(token) => tree.leaf(token),
                Piece::Close => tree.close(),
            };
        })?;
        Ok(tree.finish())
    }

    /// Draws a sentence: the tokens of the tree that the same generator would have given, with
    /// spaces between them if they are words.
    pub fn sentence(&self, random: &mut impl Rng) -> Result<String, SampleError> {
        let mut sentence = String::new();
        self.draw(random, |piece| {
            if let Piece::Leaf(token) = piece {
                if !sentence.is_empty() && self.grammar.unit() == Unit::Words {
                    sentence.push(' ');
                }
                sentence.push_str(token);
            }
        })?;
        Ok(sentence)
    }

    fn draw(&self, random: &mut impl Rng, mut emit: impl FnMut(Piece)) -> Result<(), SampleError> {
        let grammar = &self.grammar;
        let start = grammar.starts()[pick(&self.starts, random)].0;
        emit(Piece::Open(grammar.root_label(start)));
        // For each open node: the children still to draw, and whether it has a bracket.
        let mut open = vec![(self.children(start, self.max_depth, random), true)];
        for _ in 0..2 * MAX_TREE_NODES {
            let depth = self.max_depth - open.len();
            let Some((children, shown)) = open.last_mut() else {
                return Ok(());
            };
            match children.next() {
                Some(&Symbol::Nonterminal(id)) => {
                    let label = grammar.label(id).inspect(|label| emit(Piece::Open(label)));
                    open.push((self.children(id, depth, random), label.is_some()));
                }
                Some(&Symbol::Terminal(id)) => match grammar.terminal(id) {
                    Terminal::Token(name) if name.starts_with('!') || name.starts_with("<[") => {
                        return Err(SampleError::Token(name.to_string()));
                    }
                    Terminal::Word(text) | Terminal::Token(text) => emit(Piece::Leaf(text)),
                    Terminal::Chars(set) => {
                        let character =
                            set.nth(random.random_range(0..set.len().max(1) as u32) as usize);
                        character.inspect(|character| {
                            emit(Piece::Leaf(character.encode_utf8(&mut [0; 4])))
                        });
                    }
                },
                None => {
                    if *shown {
                        emit(Piece::Close);
                    }
                    open.pop();
                }
            }
        }
        Err(SampleError::TooLarge)
    }

    /// Draws a rule whose children all fit below `depth`.
    fn children(
        &self,
        parent: NonterminalId,
        depth: usize,
        random: &mut impl Rng,
    ) -> std::slice::Iter<'_, Symbol> {
        let depth = self.levels[depth.min(self.levels.len() - 1)][parent.index()].same_as;
        let totals = self.levels[depth][parent.index()].totals.get_or_init(|| {
            let rules = self.grammar.rules_of(parent);
            running_totals(
                rules
                    .map(|rule| mass_of(rule.weight, rule.nonterminals(), &self.levels[depth - 1])),
            )
        });
        self.grammar
            .rule(self.grammar.rule_ids(parent).start + pick(totals, random))
            .children
            .iter()
    }
}

enum Piece<'a> {
    Open(&'a str),
    Leaf(&'a str),
    Close,
}

fn mass_of(
    weight: f64,
    children: impl IntoIterator<Item = NonterminalId>,
    level: &[Level],
) -> Wide {
    children
        .into_iter()
        .fold(Wide::from_probability(weight), |mass, child| {
            mass.times(&level[child.index()].mass)
        })
}

fn start_masses(grammar: &Grammar, level: &[Level]) -> impl Iterator<Item = Wide> + Clone {
    grammar
        .starts()
        .iter()
        .map(|&(id, weight)| mass_of(weight, [id], level))
}

/// Running totals of the masses' shares. The last is exactly one.
fn running_totals(masses: impl Iterator<Item = Wide>) -> Box<[f64]> {
    let mut sum = Wide::ZERO;
    let sums: Vec<Wide> = masses
        .map(|mass| {
            sum = sum.plus(&mass);
            sum
        })
        .collect();
    sums.iter()
        .map(|partial| partial.over(sum).to_f64())
        .collect()
}

fn pick(totals: &[f64], random: &mut impl Rng) -> usize {
    if totals.len() == 1 {
        return 0;
    }
    let point: f64 = random.random();
    totals.partition_point(|&total| total <= point)
}
