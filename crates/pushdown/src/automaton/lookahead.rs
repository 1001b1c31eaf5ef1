//! Which bytes can begin and follow each rule, and which bytes no edge tells apart.

use grammar_core::algebra::components;

use super::{Automaton, Label, RETURNED};
use crate::byte_set::ByteSet;
use crate::utf8::{self, TOKEN_MARK};

impl Automaton {
    /// The bytes that a state's own edges can begin with.
    pub(crate) fn first_bytes(&self, state: u32) -> ByteSet {
        let bytes = self.edges(state).iter().map(|edge| match edge.label {
            Label::Bytes(set) => self.sets[set as usize],
            Label::Call(rule) => self.rules[rule as usize].first,
            Label::Token(_) | Label::OtherToken(_) => ByteSet::single(TOKEN_MARK),
        });
        bytes.fold(ByteSet::EMPTY, |all, some| all | some)
    }

    fn calls(&self, state: u32) -> impl Iterator<Item = (u32, u32)> {
        self.edges(state)
            .iter()
            .filter_map(|edge| match edge.label {
                Label::Call(rule) => Some((rule, edge.target)),
                _ => None,
            })
    }

    pub(super) fn find_first_sets(&mut self) {
        let links = self.rules.iter().zip(0..).flat_map(|(rule, caller)| {
            self.calls(rule.start)
                .map(move |(callee, _)| (caller, callee))
        });
        // Callees come before their callers.
        let groups = components(self.rules.len(), links);
        for (group, members) in (0..groups.len() as u32).rev().zip(groups) {
            let mut first = ByteSet::EMPTY;
            for &rule in &members {
                first |= self.first_bytes(self.rules[rule as usize].start);
            }
            for rule in members {
                (
                    self.rules[rule as usize].first,
                    self.rules[rule as usize].group,
                ) = (first, group);
            }
        }
    }

    pub(super) fn find_follow_sets(&mut self) {
        self.rules[RETURNED as usize].follow = ByteSet::ALL;
        let mut calls: Vec<_> = (0..self.states.len() as u32)
            .flat_map(|s| self.calls(s))
            .collect();
        calls.sort_unstable_by_key(|&(callee, back)| (back, callee));
        calls.dedup();
        // (callee, caller) where the caller can end as soon as the callee does.
        let mut last_calls = Vec::new();
        for alike in calls.chunk_by(|a, b| a.1 == b.1) {
            let back = alike[0].1;
            let (state, caller) = (&self.states[back as usize], self.rule_of(back));
            let mut next = self.first_bytes(back);
            if state.accepting && caller.bounds.is_some() {
                next |= caller.first;
            }
            for &(callee, _) in alike {
                self.rules[callee as usize].follow |= next;
                self.rules[callee as usize].returns.push(back);
                last_calls.extend(state.accepting.then_some((callee, state.rule)));
            }
        }
        for members in components(self.rules.len(), last_calls.into_iter()) {
            let mut follow = ByteSet::EMPTY;
            for rule in members.iter().map(|&rule| &self.rules[rule as usize]) {
                follow |= rule.follow;
                for &back in &rule.returns {
                    if self.states[back as usize].accepting {
                        follow |= self.rule_of(back).follow;
                    }
                }
            }
            for rule in members {
                self.rules[rule as usize].follow = follow;
            }
        }
    }

    pub(super) fn find_byte_classes(&mut self) {
        let mut is_used = vec![false; self.sets.len()];
        is_used[usize::from(TOKEN_MARK)] = true;
        for edge in &self.edges {
            if let Label::Bytes(set) = edge.label {
                is_used[set as usize] = true;
            }
        }
        let used = self
            .sets
            .iter()
            .zip(is_used)
            .filter(|set| set.1)
            .map(|set| *set.0);
        let mut blocks = vec![ByteSet::ALL];
        let boundaries = utf8::BOUNDARIES.map(|from| ByteSet::range(from..=255));
        for set in used.rev().chain(boundaries) {
            refine(&mut blocks, set);
        }
        self.classes = blocks
            .iter()
            .filter_map(|&set| Some((set.iter().next()?, set)))
            .collect();
        self.classes.sort_unstable_by_key(|class| class.0);
        for (class, (_, bytes)) in self.classes.iter().enumerate() {
            bytes
                .iter()
                .for_each(|byte| self.class_of[usize::from(byte)] = class as u8);
        }
    }
}

/// Splits each block that lies partly inside `set`.
pub(super) fn refine(blocks: &mut Vec<ByteSet>, set: ByteSet) {
    for index in 0..blocks.len() {
        let (inside, outside) = (blocks[index] & set, blocks[index] & !set);
        if !inside.is_empty() && !outside.is_empty() {
            blocks[index] = outside;
            blocks.push(inside);
        }
    }
}
