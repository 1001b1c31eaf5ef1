//! One place in the grammar with the stacks under it, and the counter of a bounded repetition.

use crate::automaton::{Automaton, Bounds, RETURNED};

/// The node with no frames: the bottom of the stack.
pub(crate) const BOTTOM: u32 = 0;

/// The count where no bound can matter.
pub(crate) const FREE: u32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Item {
    pub node: u32,
    pub state: u32,
    /// Which iteration of a bounded repetition this is, from 1, or [`FREE`].
    pub count: u32,
}

impl std::hash::Hash for Item {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        let place = u64::from(self.node) << 32 | u64::from(self.state);
        hasher.write_u64(place ^ u64::from(self.count).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    }
}

impl Item {
    pub const RETURNED: Self = Self {
        node: BOTTOM,
        state: RETURNED,
        count: FREE,
    };

    /// The start of a rule.
    pub fn entering(automaton: &Automaton, rule: u32, node: u32) -> Self {
        let rule = &automaton.rules[rule as usize];
        Self {
            node,
            state: rule.start,
            count: rule.bounds.map_or(FREE, |_| 1),
        }
    }

    pub fn on(self, node: u32) -> Self {
        Self { node, ..self }
    }

    pub fn at(self, state: u32) -> Self {
        Self { state, ..self }
    }

    /// The bounds that the count is still measured against.
    #[inline]
    pub fn bounds(self, automaton: &Automaton) -> Option<Bounds> {
        (self.count != FREE).then(|| automaton.rule_of(self.state).bounds)?
    }

    #[inline]
    pub fn has_minimum(self, automaton: &Automaton) -> bool {
        self.bounds(automaton)
            .is_none_or(|bounds| self.count >= bounds.min)
    }

    /// Whether the rule may end here.
    #[inline]
    pub fn can_end(self, automaton: &Automaton) -> bool {
        automaton.states[self.state as usize].accepting && self.has_minimum(automaton)
    }

    /// The start of the next iteration, if one may begin here.
    #[inline]
    pub fn repeated(self, automaton: &Automaton) -> Option<Self> {
        if !automaton.states[self.state as usize].accepting {
            return None;
        }
        let rule = automaton.rule_of(self.state);
        let count = self.count + u32::from(self.count != FREE);
        (count <= rule.bounds?.max).then_some(Self {
            count,
            ..self.at(rule.start)
        })
    }

    /// Whether all that is left is to return.
    #[inline]
    pub fn is_spent(self, automaton: &Automaton) -> bool {
        automaton.edges(self.state).is_empty() && self.repeated(automaton).is_none()
    }

    /// The plainest item that behaves like this one for `horizon` more characters.
    #[inline]
    pub fn within(self, automaton: &Automaton, horizon: u32) -> Self {
        let Some(Bounds { min, max }) = self.bounds(automaton) else {
            return self;
        };
        let count = match self.count {
            count if count >= min && max - count > horizon => FREE,
            count if min.saturating_sub(count) > horizon => 1,
            count => count,
        };
        Self { count, ..self }
    }
}
