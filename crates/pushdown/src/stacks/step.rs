//! One step of the automaton over all its stacks at once, after Scott and Johnstone (2010),
//! "GLL parsing". Calls and returns are put off until the next byte is known, and a call that ends
//! its rule pushes nothing, so right recursion costs what a loop does.

use foldhash::HashSet;

use super::{BOTTOM, Frame, Item, Nodes, SAME_NODE, Stacks};
use crate::automaton::{Automaton, Label};
use crate::byte_set::ByteSet;
use crate::utf8::TOKEN_MARK;

/// With a group's number: the node that this step is still collecting frames for.
const UNFINISHED: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub(crate) enum Input {
    Byte(u8),
    /// A whole token, for the edges that name one.
    Token {
        id: u32,
        is_text: bool,
    },
}

/// Items still to look at. Each rule returns from each node once.
#[derive(Clone, Debug, Default)]
pub(super) struct Agenda {
    waiting: Vec<Item>,
    seen: HashSet<Item>,
}

impl Agenda {
    pub fn restart(&mut self, items: &[Item]) {
        self.waiting.extend_from_slice(items);
        // Clearing costs the capacity, which one large step must not pass on to all later ones.
        if self.seen.capacity() > 64 * self.seen.len().max(16) {
            self.seen = HashSet::default();
        }
        self.seen.clear();
    }

    pub fn pop(&mut self) -> Option<Item> {
        self.waiting.pop()
    }

    fn add(&mut self, item: Item) {
        if self.seen.insert(item) {
            self.waiting.push(item);
        }
    }

    /// Returns from every rule that has nothing left to read, and hands on the items reached.
    fn unwind(&mut self, automaton: &Automaton, nodes: &Nodes, mut keep: impl FnMut(Item)) {
        while let Some(item) = self.pop() {
            if !item.is_spent(automaton) {
                keep(item);
            } else if item.node == BOTTOM {
                keep(Item::RETURNED);
            } else {
                self.add_callers(automaton, nodes, item);
            }
        }
    }

    pub fn add_callers(&mut self, automaton: &Automaton, nodes: &Nodes, item: Item) {
        nodes
            .callers(automaton, item)
            .for_each(|caller| self.add(caller));
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    pub agenda: Agenda,
    next: Vec<Item>,
    /// The frames pushed in this step, each with its callee's group.
    calls: Vec<(u32, Frame)>,
    frames: Vec<Frame>,
    /// The node of each group called in this step, in order.
    finished: Vec<(u32, u32)>,
}

/// The next byte, and the bytes that would have passed and failed the same tests so far.
struct Lookahead {
    byte: u8,
    alike: ByteSet,
}

impl Lookahead {
    #[inline]
    fn is_in(&mut self, set: &ByteSet) -> bool {
        let is_in = set.contains(self.byte);
        self.alike = self.alike & if is_in { *set } else { !*set };
        is_in
    }
}

impl Scratch {
    #[inline]
    fn follow_edges(
        &mut self,
        automaton: &Automaton,
        item: Item,
        input: Input,
        next: &mut Lookahead,
    ) {
        for edge in automaton.edges(item.state) {
            let is_taken = match (edge.label, input) {
                (Label::Bytes(set), _) => next.is_in(&automaton.sets[set as usize]),
                (Label::Call(rule), _) => {
                    let callee = &automaton.rules[rule as usize];
                    if next.is_in(&callee.first) {
                        let back = item.at(edge.target);
                        self.calls.push((callee.group, Frame { rule, back }));
                        self.agenda
                            .add(Item::entering(automaton, rule, UNFINISHED | callee.group));
                    }
                    false
                }
                (Label::Token(named), Input::Token { id, .. }) => id == named,
                (Label::OtherToken(named), Input::Token { id, is_text }) => is_text && id != named,
                (_, Input::Byte(_)) => false,
            };
            if is_taken {
                self.next.push(item.at(edge.target));
            }
        }
    }
}

fn finished(nodes: &[(u32, u32)], item: Item) -> Item {
    if item.node & UNFINISHED == 0 {
        return item;
    }
    let index = nodes.partition_point(|entry| entry.0 < item.node - UNFINISHED);
    item.on(nodes.get(index).map_or(SAME_NODE, |entry| entry.1))
}

impl Stacks {
    /// The configuration after `input`, and other bytes that are sure to lead to it too.
    pub fn step(&mut self, automaton: &Automaton, from: u32, input: Input) -> (u32, ByteSet) {
        let byte = match input {
            Input::Byte(byte) => byte,
            Input::Token { .. } => TOKEN_MARK,
        };
        let alike = ByteSet::ALL;
        let mut next = Lookahead { byte, alike };
        let scratch = &mut self.scratch;
        scratch.agenda.restart(&self.configurations[from]);
        while let Some(item) = scratch.agenda.pop() {
            self.work += 1;
            scratch.follow_edges(automaton, item, input, &mut next);
            // A rule that was called in this step has read nothing, so it cannot end yet.
            if item.node & UNFINISHED != 0 {
                continue;
            }
            if let Some(again) = item.repeated(automaton) {
                scratch.follow_edges(automaton, again, input, &mut next);
            }
            if item.can_end(automaton) && next.is_in(&automaton.rule_of(item.state).follow) {
                scratch.agenda.add_callers(automaton, &self.nodes, item);
            }
        }
        self.finish_nodes(automaton);
        (self.settle(automaton), next.alike)
    }

    /// Turns this step's calls into nodes, callers first.
    fn finish_nodes(&mut self, automaton: &Automaton) {
        let scratch = &mut self.scratch;
        scratch.finished.clear();
        scratch.calls.sort_unstable_by_key(|call| call.0);
        for calls in scratch.calls.chunk_by(|a, b| a.0 == b.0) {
            let frames = &mut scratch.frames;
            for &(_, Frame { rule, back }) in calls {
                let back = finished(&scratch.finished, back).within(automaton, self.horizon);
                let frame = |back| Frame { rule, back };
                if back.node == SAME_NODE || !back.is_spent(automaton) {
                    frames.push(frame(back));
                } else {
                    scratch.agenda.restart(&[back]);
                    scratch
                        .agenda
                        .unwind(automaton, &self.nodes, |back| frames.push(frame(back)));
                }
            }
            self.work += frames.len() as u64;
            tidy(automaton, frames);
            let node = match frames[..] {
                [only] if only.back == Item::RETURNED => BOTTOM,
                _ => self
                    .nodes
                    .equivalent(automaton, frames)
                    .unwrap_or_else(|| self.nodes.0.intern(frames)),
            };
            scratch.finished.push((calls[0].0, node));
            frames.clear();
        }
        scratch.calls.clear();
    }

    /// Returns from the rules that are over, and names the items that are left.
    fn settle(&mut self, automaton: &Automaton) -> u32 {
        let scratch = &mut self.scratch;
        for item in &mut scratch.next {
            *item = finished(&scratch.finished, *item);
        }
        scratch.agenda.restart(&scratch.next);
        scratch.next.clear();
        let keep = |item: Item| scratch.next.push(item.within(automaton, self.horizon));
        scratch.agenda.unwind(automaton, &self.nodes, keep);
        scratch.next.sort_unstable();
        scratch.next.dedup_by(|a, b| covers(automaton, *b, *a));
        let configuration = self.configurations.intern(&scratch.next);
        scratch.next.clear();
        configuration
    }
}

impl Nodes {
    /// The newest node under these frames, if it already stands for the same stacks: that is, if
    /// they are its own frames once it is taken for the node that holds them. This is what keeps
    /// `e ::= e "+" e` from adding a node for each operator.
    fn equivalent(&self, automaton: &Automaton, frames: &[Frame]) -> Option<u32> {
        let nodes = frames.iter().map(|frame| frame.back.node);
        let newest = nodes.filter(|&node| node != SAME_NODE).max()?;
        let own = &self.0[newest];
        if own.len() > frames.len() || own.first()?.rule != frames[0].rule {
            return None;
        }
        let mut folded = frames.to_vec();
        for frame in folded.iter_mut().filter(|frame| frame.back.node == newest) {
            frame.back.node = SAME_NODE;
        }
        tidy(automaton, &mut folded);
        (folded == own).then_some(newest)
    }
}

fn tidy(automaton: &Automaton, frames: &mut Vec<Frame>) {
    frames.sort_unstable();
    frames.dedup_by(|a, b| a.rule == b.rule && covers(automaton, b.back, a.back));
}

/// Whether `lower` can do all that `higher`, which sorts after it, can: once a repetition has its
/// minimum, more iterations only use up its allowance.
fn covers(automaton: &Automaton, lower: Item, higher: Item) -> bool {
    (lower.node, lower.state) == (higher.node, higher.state)
        && (lower.count == higher.count || lower.has_minimum(automaton))
}
