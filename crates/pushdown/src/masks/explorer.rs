//! Works out the parts of masks, and keeps what that teaches about the grammar.

use foldhash::HashMap;

use super::dfa::Dfa;
use super::loops::Loops;
use super::token_set::{Collector, TokenSet};
use super::walk::Walk;
use crate::Vocabulary;
use crate::automaton::Automaton;
use crate::stacks::{FREE, Item};
use crate::vocabulary::Branch;

/// One thread uses it at a time.
#[derive(Debug)]
pub(super) struct Explorer {
    pub dfa: Dfa,
    pub loops: Loops,
    pub accepted: Collector,
    /// Tokens and branches read so far.
    pub work: u64,
    unbounded: HashMap<u32, Unbounded>,
    unbounded_bytes: usize,
}

/// What a state of a bounded repetition would do with whole tokens if it had no bounds.
#[derive(Debug)]
pub(super) struct Unbounded {
    pub accepted: Box<[u64]>,
    /// Those of them that are not known to take one iteration a character.
    pub uneven: Box<[u64]>,
    /// Those of the rest that are too long for the vocabulary's sets by length.
    pub longest: Vec<u32>,
    pub left: Vec<Branch>,
    /// The greatest depth in `left`.
    pub deepest: u32,
}

impl Explorer {
    pub fn new(automaton: &Automaton, vocabulary: &Vocabulary) -> Self {
        Self {
            dfa: Dfa::new(automaton, vocabulary.trie.longest),
            loops: Loops::default(),
            accepted: Collector::new(vocabulary),
            work: 0,
            unbounded: HashMap::default(),
            unbounded_bytes: 0,
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.dfa.heap_bytes()
            + self.loops.heap_bytes()
            + self.accepted.heap_bytes()
            + self.unbounded_bytes
    }

    /// The tokens that `item` accepts among `remainders` (all tokens, whole, if `None`), and the
    /// remainders that its rule leaves to its callers. Whole tokens are never among those.
    pub fn part(
        &mut self,
        automaton: &Automaton,
        vocabulary: &Vocabulary,
        item: Item,
        remainders: Option<&[Branch]>,
    ) -> (TokenSet, Vec<Branch>) {
        let is_bounded = remainders.is_none() && item.count != FREE;
        let unbounded = is_bounded.then(|| self.take_unbounded(automaton, vocabulary, item));
        let mut walk = Walk::new(self, automaton, vocabulary, item);
        if !unbounded
            .as_ref()
            .is_some_and(|unbounded| walk.bound(unbounded))
        {
            walk.run(remainders.unwrap_or(vocabulary.trie.roots()));
        }
        let named = match remainders {
            None if automaton.names_tokens => walk.named_tokens(),
            _ => Vec::new(),
        };
        let left = walk.finish();
        self.unbounded
            .extend(unbounded.map(|unbounded| (item.state, unbounded)));
        let mut tokens = self.accepted.finish(vocabulary);
        tokens.ids.extend(named);
        (tokens, left)
    }

    fn take_unbounded(
        &mut self,
        automaton: &Automaton,
        vocabulary: &Vocabulary,
        item: Item,
    ) -> Unbounded {
        self.unbounded.remove(&item.state).unwrap_or_else(|| {
            let free = Item {
                count: FREE,
                ..item
            };

            let mut walk = Walk::new(self, automaton, vocabulary, free);
            walk.run(vocabulary.trie.roots());
            let unbounded = walk.into_unbounded();
            self.unbounded_bytes +=
                2 * size_of_val(&*unbounded.accepted) + size_of_val(&*unbounded.left);
            unbounded
        })
    }
}
