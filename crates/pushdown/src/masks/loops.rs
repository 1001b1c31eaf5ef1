//! Finds where the automaton loops over a class of characters, as inside a string or a name.
//!
//! There most tokens need no reading. One made of the class alone is accepted. One that holds no
//! character that could leave the loop is rejected. Both are a few bit operations for 64 tokens.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::dfa::Dfa;
use crate::automaton::{Automaton, Label};
use crate::byte_set::ByteSet;
use crate::stacks::{BOTTOM, FREE, Item};
use crate::utf8::CONTINUATION;
use crate::vocabulary::Columns;

/// Characters, by their first bytes, that bring an item back to itself.
#[derive(Clone, Copy, Debug, Default)]
struct Cycle {
    class: ByteSet,
    weight: usize,
    /// Whether they lead nowhere else.
    is_alone: bool,
}

/// What a state does with a class of characters.
#[derive(Debug)]
pub(super) struct Loop {
    pub class: ByteSet,
    /// How many of them in a row it is sure to accept, if a bound limits that.
    pub allowance: Option<u32>,
    /// Whether one more than the allowance is sure to fail, in a token outside `returning`.
    pub is_strict: bool,
    /// The tokens with a character of the class that can also follow the rule.
    pub returning: Arc<[u64]>,
    /// The tokens with a character outside the class.
    pub mixed: Arc<[u64]>,
    /// The tokens with a character that might leave the loop.
    pub leaving: Arc<[u64]>,
}

#[derive(Debug, Default)]
pub(super) struct Loops {
    of_state: HashMap<u32, Option<Arc<Loop>>>,
    cycles: HashMap<Item, Cycle>,
    exits: HashMap<(ByteSet, Visit), ByteSet>,
    holding: HashMap<ByteSet, Arc<[u64]>>,
    bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Visit {
    State(u32),
    /// The edges of a rule's start, where it cannot yet end.
    Entry(u32),
    /// Everything that a rule may return to.
    End(u32),
}

impl Loops {
    pub fn heap_bytes(&self) -> usize {
        let entries = self.of_state.capacity() + self.cycles.capacity() + self.exits.capacity();
        self.bytes + entries * 80
    }

    pub fn find(
        &mut self,
        automaton: &Automaton,
        columns: &Columns,
        dfa: &mut Dfa,
        state: u32,
    ) -> Option<Arc<Loop>> {
        if let Some(known) = self.of_state.get(&state) {
            return known.clone();
        }
        let items = dfa.stacks.items(state).to_vec();
        let (mut best, mut allowance, mut owner) = (Cycle::default(), None, Item::RETURNED);
        // A cycle inside one rule holds under any stack, so it is looked for once, and first.
        let inside = items.iter().map(|item| (item.on(BOTTOM), false));
        let through_callers = items.iter().map(|&item| (item, true));
        for (item, is_last_resort) in inside.chain(through_callers) {
            if is_last_resort && best.weight > 0 {
                break;
            }
            // A character is at most one iteration, so what loops with no bound loops up to one.
            let bounded = item.bounds(automaton).map(|bounds| {
                let free = Item {
                    count: FREE,
                    ..item
                };
                (free, Some(bounds.max - item.count))
            });
            for (item, limit) in [(item, None)].into_iter().chain(bounded) {
                let cycle = self.cycle(automaton, columns, dfa, item);
                if cycle.weight > best.weight {
                    (best, allowance, owner) = (cycle, limit, item);
                }
            }
        }
        let found = (best.weight > 0).then(|| {
            let class = best.class;
            let mut exits = ByteSet::EMPTY;
            for item in &items {
                exits |= self.exits(automaton, class, Visit::State(item.state));
            }
            let is_strict =
                best.is_alone && items.len() == 1 && automaton.edges(owner.state).is_empty();
            Arc::new(Loop {
                class,
                allowance,
                is_strict,
                returning: self.holding(columns, automaton.rule_of(owner.state).follow & class),
                mixed: self.holding(columns, !class),
                leaving: self.holding(columns, exits),
            })
        });
        self.of_state.insert(state, found.clone());
        found
    }

    fn cycle(
        &mut self,
        automaton: &Automaton,
        columns: &Columns,
        dfa: &mut Dfa,
        item: Item,
    ) -> Cycle {
        *self.cycles.entry(item).or_insert_with(|| {
            let state = dfa.single(automaton, item);
            let (mut class, mut is_alone) = (ByteSet::EMPTY, true);
            let mut first = automaton.first_bytes(item.state);
            if automaton.states[item.state as usize].accepting {
                first = ByteSet::ALL;
            }
            for &(byte, bytes) in automaton
                .classes
                .iter()
                .filter(|class| first.contains(class.0))
            {
                if let Some(next) = dfa.after_character(automaton, state, byte)
                    && dfa.stacks.items(next).binary_search(&item).is_ok()
                {
                    class |= bytes;
                    is_alone &= next == state;
                }
            }
            Cycle {
                class,
                weight: columns.weight(class),
                is_alone,
            }
        })
    }

    /// Every byte outside `class` that could be read after characters of it, under any stack.
    fn exits(&mut self, automaton: &Automaton, class: ByteSet, from: Visit) -> ByteSet {
        if let Some(&known) = self.exits.get(&(class, from)) {
            return known;
        }
        let passable = class | ByteSet::range(CONTINUATION);
        let (mut waiting, mut seen, mut reached) = (vec![from], HashSet::default(), ByteSet::EMPTY);
        while let Some(visit) = waiting.pop() {
            if !seen.insert(visit) {
                continue;
            }
            let state = match (visit, from) {
                (Visit::State(state), _) => state,
                (Visit::Entry(rule), _) => automaton.rules[rule as usize].start,
                // Many states lead to the end of the same rule, so that is worked out once.
                (Visit::End(_), Visit::State(_)) => {
                    reached |= self.exits(automaton, class, visit);
                    continue;
                }
                (Visit::End(rule), _) => {
                    let rule = &automaton.rules[rule as usize];
                    reached |= rule.follow;
                    if let Some(&known) = self.exits.get(&(class, visit)) {
                        reached |= known;
                    } else if rule.follow.meets(passable) {
                        waiting.extend(rule.returns.iter().map(|&back| Visit::State(back)));
                    }
                    continue;
                }
            };
            for edge in automaton.edges(state) {
                let (bytes, next) = match edge.label {
                    Label::Bytes(set) => (automaton.sets[set as usize], Visit::State(edge.target)),
                    Label::Call(rule) => (automaton.rules[rule as usize].first, Visit::Entry(rule)),
                    Label::Token(_) | Label::OtherToken(_) => continue,
                };
                reached |= bytes;
                waiting.extend(bytes.meets(passable).then_some(next));
            }
            let rule = automaton.states[state as usize].rule;
            if visit == Visit::State(state) && automaton.states[state as usize].accepting {
                waiting.push(Visit::End(rule));
                waiting.extend(automaton.rule_of(state).bounds.map(|_| Visit::Entry(rule)));
            }
        }
        let exits = reached & !passable;
        self.exits.insert((class, from), exits);
        exits
    }

    fn holding(&mut self, columns: &Columns, bytes: ByteSet) -> Arc<[u64]> {
        let tokens = self.holding.entry(bytes).or_insert_with(|| {
            let tokens = columns.holding(bytes);
            self.bytes += size_of_val(&*tokens);
            tokens.into()
        });
        tokens.clone()
    }
}
