//! One walk of the token trie under the automaton, from one item on an empty stack.

use std::sync::Arc;

use super::explorer::{Explorer, Unbounded};
use super::loops::Loop;
use crate::Vocabulary;
use crate::automaton::{Automaton, Label};
use crate::byte_set::{ByteSet, ones};
use crate::stacks::{DEAD, Item};
use crate::utf8;
use crate::vocabulary::{Branch, LONGEST_COUNTED};

/// A smaller branch is cheaper to read than to find a loop for.
const LARGE_BRANCH: u32 = 48;

/// Reading this many tokens one by one takes about as long as a walk.
const MANY_TOKENS: usize = 2048;

pub(super) struct Walk<'a> {
    automaton: &'a Automaton,
    vocabulary: &'a Vocabulary,
    item: Item,
    start: u32,
    /// The bytes that can come after the rule that the walk began in.
    follow: ByteSet,
    explorer: &'a mut Explorer,
    waiting: Vec<(&'a [Branch], u32)>,
    left: Vec<Branch>,
}

impl<'a> Walk<'a> {
    pub fn new(
        explorer: &'a mut Explorer,
        automaton: &'a Automaton,
        vocabulary: &'a Vocabulary,
        item: Item,
    ) -> Self {
        Self {
            automaton,
            vocabulary,
            item,
            start: explorer.dfa.single(automaton, item),
            follow: automaton.rule_of(item.state).follow,
            explorer,
            waiting: Vec::new(),
            left: Vec::new(),
        }
    }

    pub fn run(&mut self, branches: &[Branch]) {
        self.visit(branches, self.start);
        while let Some((branches, state)) = self.waiting.pop() {
            self.visit(branches, state);
        }
    }

    /// The remainders left to the callers.
    pub fn finish(mut self) -> Vec<Branch> {
        // Any fixed order will do: it only lets equal sets be seen to be equal.
        let key = |branch: &Branch| u64::from(branch.depth) << 32 | u64::from(branch.low);
        if !self.left.is_sorted_by(|a, b| key(a) < key(b)) {
            self.left.sort_unstable_by_key(key);
            // Of two with one key, the smaller is the first token of the larger.
            self.left.dedup_by(|next, kept| {
                let overlaps = key(next) == key(kept);
                if overlaps && next.high > kept.high {
                    *kept = *next;
                }
                overlaps
            });
        }
        self.left
    }

    /// Sorts what this walk, which had no bounds, found by how a maximum would bear on it.
    pub fn into_unbounded(mut self) -> Unbounded {
        let Vocabulary { trie, columns, .. } = self.vocabulary;
        let accepted = self.explorer.accepted.take_ranks();
        let (mut uneven, mut longest) = (accepted.clone(), Vec::new());
        if let Some(strict) = self.loop_of(self.start).filter(|found| found.is_strict) {
            let roots = trie
                .roots()
                .iter()
                .filter(|root| strict.class.contains(root.byte));
            for (word, inside) in roots.flat_map(Branch::words) {
                let even = inside & accepted[word] & !strict.mixed[word] & !strict.returning[word];
                uneven[word] &= !even;
                let long = even & !columns.at_most(LONGEST_COUNTED)[word];
                longest.extend(ones(word, long).map(|rank| rank as u32));
            }
        }
        let left = self.finish();
        Unbounded {
            deepest: left.iter().map(|branch| branch.depth).max().unwrap_or(0),
            accepted,
            uneven,
            longest,
            left,
        }
    }

    /// Puts a repetition's bounds on what a walk without them found, unless a new walk is faster.
    /// An iteration is at least a character, so the maximum matters only to longer tokens.
    pub fn bound(&mut self, unbounded: &Unbounded) -> bool {
        let (Vocabulary { trie, columns, .. }, item) = (self.vocabulary, self.item);
        let allowance = item
            .bounds(self.automaton)
            .map_or(u32::MAX, |bounds| bounds.max - item.count);
        let has_minimum = item.has_minimum(self.automaton);
        let (standing, doubtful) = if has_minimum && unbounded.deepest <= allowance {
            (unbounded.left.clone(), Vec::new())
        } else {
            unbounded
                .left
                .iter()
                .partition(|branch| has_minimum && branch.depth <= allowance)
        };
        let short = columns.at_most(allowance as usize);
        let mut again: Vec<_> = doubtful
            .iter()
            .flat_map(|branch| branch.low..branch.high)
            .collect();
        for (word, (uneven, short)) in unbounded.uneven.iter().zip(short).enumerate() {
            if uneven & !short != 0 {
                again.extend(ones(word, uneven & !short).map(|rank| rank as u32));
            }
            if again.len() > MANY_TOKENS {
                return false;
            }
        }
        let accepted = &mut self.explorer.accepted;
        accepted.add_both(&unbounded.accepted, short);
        let fitting = unbounded
            .longest
            .iter()
            .filter(|&&rank| columns.characters(rank) <= allowance);
        fitting.for_each(|&rank| accepted.add(rank));
        self.left = standing;
        for rank in again {
            match self
                .explorer
                .dfa
                .next(self.automaton, self.start, trie.token(rank)[0])
            {
                DEAD => {}
                next => self.read(rank, 1, next),
            }
        }
        true
    }

    fn visit(&mut self, branches: &[Branch], state: u32) {
        let trie = &self.vocabulary.trie;
        self.explorer.work += branches.len() as u64;
        if self.explorer.dfa.can_end(state) {
            let passes = |branch: &&Branch| branch.depth > 0 && self.follow.contains(branch.byte);
            self.left.reserve(branches.len());
            self.left.extend(branches.iter().filter(passes));
        }
        for branch in branches {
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
    #[inline(never)]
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

        // Where much leaves the loop, as after white space, the children's own loops do better.
        let sample = branch
            .words()
            .step_by(1 + (branch.high - branch.low) as usize / 4096);
        let (mut leaving, mut seen) = (0, 0);
        for (word, inside) in sample {
            leaving += (inside & found.leaving[word]).count_ones();
            seen += inside.count_ones();
        }
        if leaving > seen / 8 {
            return false;
        }
        for (word, inside) in branch.words() {
            let (mixed, short) = (
                found.mixed[word],
                short.map_or(u64::MAX, |short| short[word]),
            );
            self.explorer
                .accepted
                .add_word(word, inside & !mixed & short);
            let doubtful = if long_ones_fail {
                found.returning[word]
            } else {
                u64::MAX
            };
            let long = doubtful & !mixed & !short;
            for rank in ones(word, inside & (found.leaving[word] | long)) {
                self.read(rank as u32, branch.depth + 1, next);
            }
        }
        true
    }

    /// Accepts what `!<token>` allows in this state, and gives the tokens that `<token>` does.
    pub fn named_tokens(&mut self) -> Vec<u32> {
        let explorer = &mut *self.explorer;
        let mut named = Vec::new();
        for label in explorer.dfa.stacks.next_tokens(self.automaton, self.start) {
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
