//! A grammar compiled for one vocabulary.

use std::sync::Arc;

use grammar_core::gbnf::Gbnf;

use crate::masks::Cache;
use crate::{Automaton, CacheStatistics, CompileError, Matcher, Recogniser, Vocabulary};

/// What a constraint may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The cache is emptied after any mask that leaves it larger than this. Masks stay the same.
    pub cache_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            cache_bytes: 128 << 20,
        }
    }
}

/// Serves any number of matchers on any threads. Clones share one cache.
#[derive(Clone, Debug)]
pub struct Constraint {
    pub(crate) automaton: Arc<Automaton>,
    pub(crate) vocabulary: Arc<Vocabulary>,
    pub(crate) cache: Arc<Cache>,
}

impl Constraint {
    /// Compiles a grammar. Masks are worked out when a matcher first needs them.
    pub fn new(
        grammar: &Gbnf,
        vocabulary: Arc<Vocabulary>,
        limits: Limits,
    ) -> Result<Self, CompileError> {
        Ok(Self {
            automaton: Arc::new(Automaton::new(grammar, Some(&vocabulary))?),
            cache: Arc::new(Cache::new(limits.cache_bytes)),
            vocabulary,
        })
    }

    /// A matcher at the start of a text.
    pub fn matcher(&self) -> Matcher {
        Matcher::new(self.clone())
    }

    /// A recogniser for the same grammar, to take text instead of tokens.
    pub fn recogniser(&self) -> Recogniser {
        Recogniser::new(self.automaton.clone())
    }

    /// The vocabulary that the masks are over.
    pub fn vocabulary(&self) -> &Arc<Vocabulary> {
        &self.vocabulary
    }

    /// What the cache holds and what filling it has cost.
    pub fn cache_statistics(&self) -> CacheStatistics {
        self.cache.statistics()
    }
}
