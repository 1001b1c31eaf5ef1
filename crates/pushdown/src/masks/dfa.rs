//! A deterministic automaton over configurations, built as far as tokens lead into it. Its stack
//! begins empty, so what it learns holds under any real stack.

use crate::automaton::Automaton;
use crate::byte_set::ByteSet;
use crate::stacks::{DEAD, Input, Item, Stacks};
use crate::utf8;

const UNKNOWN: u32 = u32::MAX;

#[derive(Debug)]
pub(super) struct Dfa {
    pub stacks: Stacks,
    /// A row a state, a column a byte class.
    table: Vec<u32>,
    classes: usize,
    can_end: Vec<bool>,
}

impl Dfa {
    pub fn new(automaton: &Automaton, horizon: u32) -> Self {
        Self {
            stacks: Stacks::new(horizon),
            table: vec![DEAD; automaton.classes.len()],
            classes: automaton.classes.len(),
            can_end: vec![false],
        }
    }

    pub fn single(&mut self, automaton: &Automaton, item: Item) -> u32 {
        let state = self.stacks.single(item);
        self.add_row(automaton, state);
        state
    }

    /// Whether the rule that the walk began in can end in this state.
    #[inline]
    pub fn can_end(&self, state: u32) -> bool {
        self.can_end[state as usize]
    }

    #[inline]
    pub fn next(&mut self, automaton: &Automaton, state: u32, byte: u8) -> u32 {
        let class = usize::from(automaton.class_of[usize::from(byte)]);
        match self.table[state as usize * self.classes + class] {
            UNKNOWN => self.learn(automaton, state, byte),
            next => next,
        }
    }

    /// The one state that every character with this first byte leads to, if there is one.
    pub fn after_character(&mut self, automaton: &Automaton, state: u32, first: u8) -> Option<u32> {
        let mut state = self.next(automaton, state, first);
        for range in utf8::rest_of_character(first).filter(|_| state != DEAD)? {
            let class = |byte: &u8| usize::from(automaton.class_of[usize::from(*byte)]);
            let next = self.next(automaton, state, *range.start());
            let later = automaton.classes[class(range.start())..].iter();
            for &(byte, _) in later.take_while(|class| class.0 <= *range.end()) {
                if next == DEAD || self.next(automaton, state, byte) != next {
                    return None;
                }
            }
            state = next;
        }
        Some(state)
    }

    pub fn heap_bytes(&self) -> usize {
        self.stacks.heap_bytes()
            + self.table.capacity() * size_of::<u32>()
            + self.can_end.capacity()
    }

    #[cold]
    fn learn(&mut self, automaton: &Automaton, state: u32, byte: u8) -> u32 {
        let (next, alike) = self.stacks.step(automaton, state, Input::Byte(byte));
        self.add_row(automaton, next);
        self.fill(automaton, state, alike, next);
        next
    }

    fn fill(&mut self, automaton: &Automaton, state: u32, bytes: ByteSet, next: u32) {
        let row = &mut self.table[state as usize * self.classes..][..self.classes];
        if let Some(byte) = bytes.only() {
            return row[usize::from(automaton.class_of[usize::from(byte)])] = next;
        }
        for (cell, class) in row.iter_mut().zip(&automaton.classes) {
            *cell = if bytes.contains(class.0) { next } else { *cell };
        }
    }

    fn add_row(&mut self, automaton: &Automaton, state: u32) {
        if self.can_end.len() < self.stacks.len() {
            let outlook = self.stacks.outlook(automaton, state);
            self.can_end.push(outlook.can_end);
            let cell = |class: &(u8, _)| {
                if outlook.bytes.contains(class.0) {
                    UNKNOWN
                } else {
                    DEAD
                }
            };
            self.table.extend(automaton.classes.iter().map(cell));
        }
    }
}
