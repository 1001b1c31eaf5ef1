//! Removes empty moves and merges common beginnings by the subset construction of Rabin and Scott
//! (1959). Where subsets multiply, as for `.* "a" . . . .`, it stops merging and leaves a choice.

use super::nfa::Nfa;
use super::{Automaton, CompileError, Edge, Label, MAX_COMPILE_STEPS, State};
use crate::byte_set::ByteSet;
use crate::interner::Interner;

const NONE: u32 = u32::MAX;

pub(super) fn determinise(nfa: Nfa) -> Result<Automaton, CompileError> {
    let mut builder = Builder {
        merges_left: 4 * nfa.len() + 256,
        after: vec![NONE; nfa.len()],
        visited: vec![0; nfa.len()],
        nfa,
        subsets: Interner::default(),
        states: Vec::new(),
        edges: Vec::new(),
        steps: 0,
        members: Vec::new(),
        waiting: Vec::new(),
    };
    let (mut moves, mut targets) = (Vec::new(), Vec::new());
    for rule in 0..builder.nfa.rules.len() {
        let start = builder.nfa.rules[rule].start;
        let context = Context {
            rule: rule as u32,
            accepting: start + 1,
        };
        let mut state = builder.states.len();
        // The first rule is no more than its accepting state, which becomes `RETURNED`.
        let entry = if rule == 0 { context.accepting } else { start };
        builder.nfa.rules[rule].start = builder.state(&[entry], context);
        while state < builder.states.len() {
            builder.expand(state, context, &mut moves, &mut targets);
            if builder.steps > MAX_COMPILE_STEPS {
                return Err(CompileError::TooLarge);
            }
            state += 1;
        }
    }
    let is_token = |edge: &Edge| matches!(edge.label, Label::Token(_) | Label::OtherToken(_));
    Ok(Automaton {
        names_tokens: builder.edges.iter().any(is_token),
        rules: builder.nfa.rules,
        states: builder.states,
        edges: builder.edges,
        sets: builder.nfa.sets.all,
        class_of: [0; 256],
        classes: Vec::new(),
    })
}

#[derive(Clone, Copy)]
struct Context {
    rule: u32,
    accepting: u32,
}

struct Builder {
    nfa: Nfa,
    /// State `s` is subset `s + 1`.
    subsets: Interner<u32>,
    states: Vec<State>,
    edges: Vec<Edge>,
    /// The state for each single NFA state, once known.
    after: Vec<u32>,
    merges_left: usize,
    steps: usize,
    visited: Vec<u32>,
    members: Vec<u32>,
    waiting: Vec<u32>,
}

impl Builder {
    /// The state for all that empty moves reach from `targets`.
    fn state(&mut self, targets: &[u32], context: Context) -> u32 {
        if let &[only] = targets
            && self.after[only as usize] != NONE
        {
            return self.after[only as usize];
        }
        self.steps += 1;
        let stamp = self.steps as u32;
        self.members.clear();
        self.waiting.extend_from_slice(targets);
        while let Some(member) = self.waiting.pop() {
            if std::mem::replace(&mut self.visited[member as usize], stamp) == stamp {
                continue;
            }
            let mut matters = member == context.accepting;
            for one in self.nfa.moves(member) {
                self.steps += 1;
                match one.label {
                    Some(_) => matters = true,
                    None => self.waiting.push(one.target),
                }
            }
            self.members.extend(matters.then_some(member));
        }
        self.members.sort_unstable();
        // A repetition of something that derives nothing has no member; its start stands in.
        if self.members.is_empty() {
            self.members.push(targets[0]);
        }
        let state = self.subsets.intern(&self.members) - 1;
        if state as usize == self.states.len() {
            self.merges_left = self
                .merges_left
                .saturating_sub(usize::from(targets.len() > 1));
            self.states.push(State {
                rule: context.rule,
                accepting: self.members.contains(&context.accepting),
                edges: 0..0,
            });
        }
        if let &[only] = targets {
            self.after[only as usize] = state;
        }
        state
    }

    fn expand(
        &mut self,
        state: usize,
        context: Context,
        moves: &mut Vec<Edge>,
        targets: &mut Vec<u32>,
    ) {
        moves.clear();
        for &member in &self.subsets[state as u32 + 1] {
            moves.extend(self.nfa.moves(member).filter_map(|one| {
                let (label, target) = (one.label?, one.target);
                Some(Edge { label, target })
            }));
        }
        self.steps += moves.len();
        let merges = self.merges_left > 0 && self.steps < MAX_COMPILE_STEPS / 10;
        if merges && moves.len() > 1 {
            self.separate_overlaps(moves);
        }
        moves.sort_unstable();
        moves.dedup();
        let first = self.edges.len() as u32;
        for alike in moves.chunk_by(|a, b| merges && a.label == b.label) {
            targets.clear();
            targets.extend(alike.iter().map(|one| one.target));
            let (label, target) = (alike[0].label, self.state(targets, context));
            self.edges.push(Edge { label, target });
            if self.steps > MAX_COMPILE_STEPS {
                break;
            }
        }
        self.states[state].edges = first..self.edges.len() as u32;
    }

    /// Splits moves until any two sets of bytes are equal or disjoint.
    fn separate_overlaps(&mut self, moves: &mut Vec<Edge>) {
        let sets = &mut self.nfa.sets;
        let mut blocks = vec![ByteSet::ALL];
        moves.sort_unstable();
        for alike in moves.chunk_by(|a, b| a.label == b.label) {
            if let Label::Bytes(set) = alike[0].label {
                super::lookahead::refine(&mut blocks, sets.all[set as usize]);
            }
        }
        for one in std::mem::take(moves) {
            match one.label {
                Label::Bytes(set @ 256..) => {
                    let set = sets.all[set as usize];
                    let parts = blocks.iter().filter(|block| block.meets(set));
                    let labels = parts.map(|&block| sets.label(block));
                    moves.extend(labels.map(|label| Edge { label, ..one }));
                }
                _ => moves.push(one),
            }
        }
    }
}
