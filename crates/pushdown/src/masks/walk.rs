//! Works out one part of a mask, by walking the token trie under the automaton.

use std::sync::Arc;

use super::dfa::Dfa;
use super::loops::{Loop, Loops};
use super::token_set::{Collector, TokenSet};
use crate::Vocabulary;
use crate::automaton::{Automaton, Label};
use crate::byte_set::{ByteSet, ones};
use crate::stacks::{DEAD, Item};
use crate::utf8;
use crate::vocabulary::{Branch, LONGEST_COUNTED};

/// A smaller branch is cheaper to read than to find a loop for.
const LARGE_BRANCH: u32 = 48;

/// What walks have learned about one grammar. One thread uses it at a time.
#[derive(Debug)]
pub(super) struct Explorer {
    dfa: Dfa,
    loops: Loops,
    accepted: Collector,
    /// Tokens and branches read so far.
    pub work: u64,
}

impl Explorer {
    pub fn new(automaton: &Automaton, vocabulary: &Vocabulary) -> Self {
        Self {
            dfa: Dfa::new(automaton, vocabulary.trie.longest),
            loops: Loops::default(),
            accepted: Collector::new(vocabulary),
            work: 0,
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.dfa.heap_bytes() + self.loops.heap_bytes() + self.accepted.heap_bytes()
    }

    /// The tokens that `item` accepts among `remainders` (all tokens, whole, if `None`), and the
    /// remainders that its rule leaves to its callers. Whole tokens are never among those.
    pub fn walk(
        &mut self,
        automaton: &Automaton,
        vocabulary: &Vocabulary,
        item: Item,
        remainders: Option<&[Branch]>,
    ) -> (TokenSet, Vec<Branch>) {
        let start = self.dfa.single(automaton, item);
        let mut walk = Walk {
            automaton,
            vocabulary,
            follow: automaton.rule_of(item.state).follow,
            explorer: self,
            waiting: vec![(remainders.unwrap_or(vocabulary.trie.roots()), start)],
            left: Vec::new(),
        };
        while let Some((branches, state)) = walk.waiting.pop() {
            walk.visit(branches, state);
        }
        let named = if remainders.is_none() && automaton.names_tokens {
            walk.named_tokens(start)
        } else {
            Vec::new()
        };
        let mut left = walk.left;
        left.sort_unstable();
        left.dedup();
        let mut tokens = self.accepted.finish(vocabulary);
        tokens.ids.extend(named);
        (tokens, left)
    }
}

struct Walk<'a> {
    automaton: &'a Automaton,
    vocabulary: &'a Vocabulary,
    /// The bytes that can come after the rule that the walk began in.
    follow: ByteSet,
    explorer: &'a mut Explorer,
    waiting: Vec<(&'a [Branch], u32)>,
    left: Vec<Branch>,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, branches: &[Branch], state: u32) {
        let trie = &self.vocabulary.trie;
        let can_end = self.explorer.dfa.can_end(state);
        self.explorer.work += branches.len() as u64;
        for branch in branches {
            if can_end && branch.depth > 0 && self.follow.contains(branch.byte) {
                self.left.push(*branch);
            }
            let next = self.explorer.dfa.next(self.automaton, state, branch.byte);
            if next == DEAD
                || (branch.high - branch.low >= LARGE_BRANCH && self.skim(branch, state))
            {
                continue;
            }
            match trie.children(branch) {
                [] => (branch.low..branch.high)
                    .for_each(|rank| self.read(rank, branch.depth + 1, next)),
                children => {
                    (branch.low..children[0].low).for_each(|rank| self.explorer.accepted.add(rank));
                    self.waiting.push((children, next));
                }
            }
        }
    }

    /// Reads the rest of one token.
    #[inline]
    fn read(&mut self, rank: u32, from: u32, mut state: u32) {
        let left_before = self.left.len();
        let explorer = &mut *self.explorer;
        explorer.work += 1;
        for (&byte, depth) in self.vocabulary.trie.token(rank)[from as usize..]
            .iter()
            .zip(from..)
        {
            if explorer.dfa.can_end(state) && self.follow.contains(byte) {
                self.left.push(Branch::leaf(rank..rank + 1, depth, byte));
            }
            state = explorer.dfa.next(self.automaton, state, byte);
            if state == DEAD {
                return;
            }
        }
        self.left.truncate(left_before);
        explorer.accepted.add(rank);
    }

    fn loop_of(&mut self, state: u32) -> Option<Arc<Loop>> {
        let Explorer { loops, dfa, .. } = &mut *self.explorer;
        loops.find(self.automaton, &self.vocabulary.columns, dfa, state)
    }

    /// Settles a branch by a loop that holds from its byte or from the character after it, if any.
    fn skim(&mut self, branch: &Branch, state: u32) -> bool {
        let before = &self.vocabulary.trie.token(branch.low)[..=branch.depth as usize];
        let characters = utf8::first_bytes(before);
        // The columns speak of every character but the first, those already read included.
        let fits = |found: &Arc<Loop>| {
            characters
                .clone()
                .skip(1)
                .all(|byte| found.class.contains(byte))
        };
        let Some(after) = self
            .explorer
            .dfa
            .after_character(self.automaton, state, branch.byte)
        else {
            return false;
        };
        let here = self
            .loop_of(state)
            .filter(|found| found.class.contains(branch.byte));
        let (found, read) = match here.filter(fits) {
            Some(found) => (found, characters.count() - 1),
            None => match self.loop_of(after).filter(fits) {
                Some(found) => (found, characters.count()),
                None => return false,
            },
        };
        let limit = found.allowance.map(|allowance| read + allowance as usize);
        let limit = limit.filter(|&limit| limit < self.vocabulary.trie.longest as usize);
        let short = limit.map(|limit| self.vocabulary.columns.at_most(limit));
        let long_ones_fail = found.is_strict && limit <= Some(LONGEST_COUNTED);
        let next = self.explorer.dfa.next(self.automaton, state, branch.byte);

        let (low, high) = (branch.low as usize, branch.high as usize);
        for word in low / 64..high.div_ceil(64) {
            let inside = (u64::MAX << low.saturating_sub(word * 64))
                & (u64::MAX >> (word * 64 + 64).saturating_sub(high));
            let (mixed, short) = (
                found.mixed[word],
                short.map_or(u64::MAX, |short| short[word]),
            );
            self.explorer
                .accepted
                .add_word(word, inside & !mixed & short);
            let long = if long_ones_fail { 0 } else { !mixed & !short };
            for rank in ones(word, inside & (found.leaving[word] | long)) {
                self.read(rank as u32, branch.depth + 1, next);
            }
        }
        true
    }

    /// Accepts what `!<token>` allows in this state, and gives the tokens that `<token>` does.
    fn named_tokens(&mut self, state: u32) -> Vec<u32> {
        let explorer = &mut *self.explorer;
        let mut named = Vec::new();
        for label in explorer.dfa.stacks.next_tokens(self.automaton, state) {
            match label {
                Label::OtherToken(excluded) => {
                    let ranks = (0..).zip(&self.vocabulary.trie.ids);
                    let others = ranks.filter(|entry| *entry.1 != excluded);
                    others.for_each(|(rank, _)| explorer.accepted.add(rank));
                }
                Label::Token(id) => named.push(id),
                Label::Bytes(_) | Label::Call(_) => {}
            }
        }
        named
    }
}
