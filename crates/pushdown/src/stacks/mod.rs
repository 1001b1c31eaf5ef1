//! The stacks of a running automaton, shared as a graph, after Tomita (1985), "Efficient parsing
//! for natural language". Equal nodes and equal sets of items are stored once, so a whole
//! configuration is one number, and coming back to a context costs no memory.

mod item;
mod step;

use foldhash::HashSet;

use crate::automaton::{Automaton, Label};
use crate::byte_set::ByteSet;
use crate::interner::Interner;
use crate::utf8::TOKEN_MARK;

pub(crate) use item::{BOTTOM, FREE, Item};
pub(crate) use step::Input;

/// The configuration with no item, from which nothing can be read.
pub(crate) const DEAD: u32 = 0;

/// In a frame: the node that holds the frame, as left recursion needs.
const SAME_NODE: u32 = u32::MAX;

/// Where to go on when `rule` ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Frame {
    rule: u32,
    back: Item,
}

#[derive(Clone, Debug, Default)]
struct Nodes(Interner<Frame>);

impl Nodes {
    /// The items to which `item` returns when its rule ends.
    #[inline]
    fn callers(&self, automaton: &Automaton, item: Item) -> impl Iterator<Item = Item> + use<'_> {
        let rule = automaton.states[item.state as usize].rule;
        let frames = &self.0[item.node];
        let first = frames.partition_point(|frame| frame.rule < rule);
        let frames = frames[first..]
            .iter()
            .take_while(move |frame| frame.rule == rule);
        frames.map(move |&Frame { back, .. }| match back.node {
            SAME_NODE => back.on(item.node),
            _ => back,
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Stacks {
    nodes: Nodes,
    configurations: Interner<Item>,
    /// No more than this many characters will be read from any configuration.
    horizon: u32,
    /// Items looked at so far, so that tests can check cost without a clock.
    pub work: u64,
    scratch: step::Scratch,
}

/// What can come next in a configuration.
#[derive(Default)]
pub(crate) struct Outlook {
    /// With [`TOKEN_MARK`] if the grammar names a token here.
    pub bytes: ByteSet,
    /// Whether the stack can empty without reading more.
    pub can_end: bool,
}

impl Stacks {
    pub fn new(horizon: u32) -> Self {
        Self {
            nodes: Nodes::default(),
            configurations: Interner::default(),
            horizon,
            work: 0,
            scratch: step::Scratch::default(),
        }
    }

    /// The configuration of one item.
    pub fn single(&mut self, item: Item) -> u32 {
        self.configurations.intern(&[item])
    }

    /// The configuration with the items of both.
    pub fn union(&mut self, one: u32, other: u32) -> u32 {
        if one == DEAD || other == DEAD {
            return one.max(other);
        }
        let mut items = [self.items(one), self.items(other)].concat();
        items.sort_unstable();
        items.dedup();
        self.configurations.intern(&items)
    }

    #[inline]
    pub fn items(&self, configuration: u32) -> &[Item] {
        &self.configurations[configuration]
    }

    #[inline]
    pub fn callers(
        &self,
        automaton: &Automaton,
        item: Item,
    ) -> impl Iterator<Item = Item> + use<'_> {
        self.nodes.callers(automaton, item)
    }

    pub fn len(&self) -> usize {
        self.configurations.len()
    }

    pub fn heap_bytes(&self) -> usize {
        self.nodes.0.heap_bytes() + self.configurations.heap_bytes()
    }

    pub fn outlook(&mut self, automaton: &Automaton, configuration: u32) -> Outlook {
        let mut outlook = Outlook::default();
        outlook.can_end = self.visit(automaton, configuration, |state| {
            outlook.bytes |= automaton.first_bytes(state);
        });
        outlook
    }

    pub fn can_end(&mut self, automaton: &Automaton, configuration: u32) -> bool {
        self.visit(automaton, configuration, |_| {})
    }

    /// The token edges that can be taken next.
    pub fn next_tokens(&mut self, automaton: &Automaton, configuration: u32) -> Vec<Label> {
        let (mut states, mut called, mut tokens) = (Vec::new(), HashSet::default(), Vec::new());
        self.visit(automaton, configuration, |state| states.push(state));
        while let Some(state) = states.pop() {
            for edge in automaton.edges(state) {
                match edge.label {
                    Label::Bytes(_) => {}
                    Label::Call(id) => {
                        let rule = &automaton.rules[id as usize];
                        if rule.first.contains(TOKEN_MARK) && called.insert(id) {
                            states.push(rule.start);
                        }
                    }
                    token => tokens.push(token),
                }
            }
        }
        tokens
    }

    /// Shows each state whose edges come next, and tells whether the stack can empty.
    fn visit(
        &mut self,
        automaton: &Automaton,
        configuration: u32,
        mut show: impl FnMut(u32),
    ) -> bool {
        let agenda = &mut self.scratch.agenda;
        agenda.restart(&self.configurations[configuration]);
        let mut can_end = false;
        while let Some(item) = agenda.pop() {
            show(item.state);
            if let Some(again) = item.repeated(automaton) {
                show(again.state);
            }
            if item.can_end(automaton) {
                can_end |= item.node == BOTTOM;
                agenda.add_callers(automaton, &self.nodes, item);
            }
        }
        can_end
    }
}
