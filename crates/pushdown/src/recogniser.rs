//! Runs an automaton over bytes, with no vocabulary.

use std::fmt;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use grammar_core::CharSet;

use crate::automaton::{Automaton, ROOT};
use crate::stacks::{BOTTOM, DEAD, FREE, Input, Item, Stacks};
use crate::utf8::{self, TOKEN_MARK};
use grammar_core::gbnf::MAX_REPETITION;

/// The most bytes that [`Recogniser::forced_bytes`] gives at once.
pub const MAX_FORCED_BYTES: usize = 4096;

/// In deep nesting no step ever repeats, and a table of them all would only miss the cache.
const MAX_STEPS: usize = 1 << 16;

/// Follows one text. What it has taken always begins some string of the language.
#[derive(Clone, Debug)]
pub struct Recogniser {
    pub(crate) automaton: Arc<Automaton>,
    pub(crate) stacks: Stacks,
    pub(crate) configuration: u32,
    /// The latest steps, by configuration and byte class.
    steps: HashMap<(u32, u8), u32>,
}

/// A state of a rule's automaton. It prints as `expr:2`, with `#3` in a third iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place<'a> {
    pub rule: &'a str,
    /// Counted from 0, the rule's start.
    pub state: u32,
    /// Which iteration this is, inside a bounded repetition of the rule.
    pub iteration: Option<u32>,
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.rule, self.state)?;
        self.iteration.map_or(Ok(()), |count| write!(f, "#{count}"))
    }
}

impl Recogniser {
    /// A recogniser at the start of a text.
    pub fn new(automaton: Arc<Automaton>) -> Self {
        // Only a repetition with no maximum is further than this from it.
        let mut stacks = Stacks::new(MAX_REPETITION);
        Self {
            configuration: stacks.single(Item::entering(&automaton, ROOT, BOTTOM)),
            steps: HashMap::default(),
            automaton,
            stacks,
        }
    }

    /// Takes bytes up to the first that the grammar does not allow, and tells how many it took.
    pub fn take(&mut self, bytes: &[u8]) -> usize {
        for (taken, &byte) in bytes.iter().enumerate() {
            match self.after_byte(self.configuration, byte) {
                DEAD => return taken,
                next => self.configuration = next,
            }
        }
        bytes.len()
    }

    /// Takes whole characters up to the first that is not allowed, and gives back the rest.
    pub fn take_text<'a>(&mut self, text: &'a str) -> &'a str {
        let mut inside = self.configuration;
        for (at, byte) in text.bytes().enumerate() {
            inside = self.after_byte(inside, byte);
            if inside == DEAD {
                return &text[text.floor_char_boundary(at)..];
            }
            if text.is_char_boundary(at + 1) {
                self.configuration = inside;
            }
        }
        ""
    }

    /// Whether the text so far is in the language.
    pub fn is_complete(&mut self) -> bool {
        self.stacks.can_end(&self.automaton, self.configuration)
    }

    /// Takes `bytes` if the text is then in the language, and otherwise changes nothing.
    pub fn complete_with(&mut self, bytes: &[u8]) -> bool {
        let before = self.configuration;
        let is_complete = self.take(bytes) == bytes.len() && self.is_complete();
        if !is_complete {
            self.configuration = before;
        }
        is_complete
    }

    /// The bytes that every way of going on begins with, up to [`MAX_FORCED_BYTES`].
    pub fn forced_bytes(&mut self) -> Vec<u8> {
        let (mut forced, mut configuration) = (Vec::new(), self.configuration);
        while forced.len() < MAX_FORCED_BYTES {
            let outlook = self.stacks.outlook(&self.automaton, configuration);
            match outlook.bytes.only() {
                Some(byte) if byte != TOKEN_MARK && !outlook.can_end => {
                    forced.push(byte);
                    configuration = self.after_byte(configuration, byte);
                }
                _ => break,
            }
        }
        forced
    }

    /// The characters that may come next; none in the middle of one.
    pub fn next_characters(&mut self) -> CharSet {
        let mut ranges = Vec::new();
        let mut outlooks = HashMap::default();
        let mut waiting = vec![(self.configuration, [0; 4], 0)];
        while let Some((configuration, mut bytes, length)) = waiting.pop() {
            let next = *outlooks
                .entry(configuration)
                .or_insert_with(|| self.stacks.outlook(&self.automaton, configuration).bytes);
            let mut ended = Vec::new();
            for byte in next.iter() {
                bytes[length] = byte;
                match utf8::rest_of_character(bytes[0]) {
                    Some(rest) if rest.len() == length => ended.push(byte),
                    Some(_) => {
                        waiting.push((self.after_byte(configuration, byte), bytes, length + 1))
                    }
                    None => {}
                }
            }
            let mut ending_in = |byte| {
                bytes[length] = byte;
                std::str::from_utf8(&bytes[..=length]).ok()?.chars().next()
            };
            for run in ended.chunk_by(|a, b| a + 1 == *b) {
                ranges.extend(ending_in(run[0]).zip(ending_in(run[run.len() - 1])));
            }
        }
        CharSet::new(ranges)
    }

    /// Up to `count` of the live stacks: the current state, then the states to return to,
    /// innermost first and `depth` in all at most. A rule with nothing left to read is left out.
    pub fn stacks(&self, count: usize, depth: usize) -> Vec<Vec<Place<'_>>> {
        let automaton = &*self.automaton;
        let tops = self.stacks.items(self.configuration).iter().rev();
        let mut waiting: Vec<Vec<Item>> = tops.map(|&item| vec![item]).collect();
        let mut stacks = Vec::new();
        while let Some(path) = waiting.pop().filter(|_| stacks.len() < count) {
            // Left recursion is a cycle in the graph; going round it once shows it.
            let on_path: HashSet<_> = path.iter().collect();
            let callers = self.stacks.callers(automaton, path[path.len() - 1]);
            let callers = callers.filter(|caller| path.len() < depth && !on_path.contains(caller));
            let before = waiting.len();
            waiting.extend(
                callers
                    .take(count)
                    .map(|caller| [&path[..], &[caller]].concat()),
            );
            if waiting.len() == before {
                let items = path.iter().filter(|&&item| item != Item::RETURNED);
                let places = items.map(|item| {
                    let rule = automaton.rule_of(item.state);
                    Place {
                        rule: &rule.name,
                        state: item.state - rule.start,
                        iteration: (item.count != FREE).then_some(item.count),
                    }
                });
                stacks.push(places.collect());
            }
        }
        stacks
    }

    /// How many items all steps so far have looked at: a measure of cost that needs no clock.
    pub fn work(&self) -> u64 {
        self.stacks.work
    }

    #[inline]
    pub(crate) fn after_byte(&mut self, from: u32, byte: u8) -> u32 {
        let class = self.automaton.class_of[usize::from(byte)];
        if let Some(&known) = self.steps.get(&(from, class)) {
            return known;
        }
        if self.steps.len() == MAX_STEPS {
            self.steps.clear();
        }
        let (next, _) = self.stacks.step(&self.automaton, from, Input::Byte(byte));
        self.steps.insert((from, class), next);
        next
    }
}
