//! Replaces the commonest pair of neighbours with a helper until none repeats
//! (Larsson and Moffat 2000, "Off-line dictionary-based compression").

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::{Body, LongRule, Maker};

type Pair = (u32, u32);

/// One child of a long rule, linked to its neighbours.
struct Slot {
    symbol: u32,
    rule: usize,
    before: Option<usize>,
    after: Option<usize>,
}

#[derive(Default)]
struct Pairs {
    slots: Vec<Slot>,
    /// How often each pair stands in a rule that is still long, and where it has ever stood.
    seen: HashMap<Pair, (usize, Vec<usize>)>,
    /// Counts here may be out of date, but each repeated pair has one that is not too low.
    queue: BinaryHeap<(usize, Reverse<Pair>)>,
}

impl Pairs {
    fn at(&self, slot: usize) -> Option<Pair> {
        Some((
            self.slots[slot].symbol,
            self.slots[self.slots[slot].after?].symbol,
        ))
    }

    fn count(&mut self, slot: usize) {
        if let Some(pair) = self.at(slot) {
            let (count, places) = self.seen.entry(pair).or_default();
            *count += 1;
            places.push(slot);
            self.queue
                .extend((*count > 1).then_some((*count, Reverse(pair))));
        }
    }

    fn forget(&mut self, slot: usize) {
        if let Some((count, _)) = self.at(slot).and_then(|pair| self.seen.get_mut(&pair)) {
            *count -= 1;
        }
    }

    fn commonest(&mut self) -> Option<(Pair, Vec<usize>)> {
        loop {
            let (queued, Reverse(pair)) = self.queue.pop()?;
            // Every count from 2 up to a pair's highest was queued, so the true one will come.
            if let Some((_, places)) = self.seen.get_mut(&pair).filter(|seen| seen.0 == queued) {
                return Some((pair, std::mem::take(places)));
            }
        }
    }
}

/// Shortens the rules, to no fewer than two children.
pub(super) fn share_pairs(rules: &mut [LongRule], maker: &mut Maker) {
    let mut pairs = Pairs::default();
    let mut lengths: Vec<usize> = rules.iter().map(|rule| rule.children.len()).collect();
    let mut heads = Vec::new();
    for (rule, LongRule { children, .. }) in rules.iter().enumerate() {
        let places = pairs.slots.len()..pairs.slots.len() + children.len();
        heads.push(places.start);
        pairs
            .slots
            .extend(places.clone().zip(children).map(|(at, &symbol)| Slot {
                symbol,
                rule,
                before: (at > places.start).then(|| at - 1),
                after: (at + 1 < places.end).then_some(at + 1),
            }));
        places.for_each(|at| pairs.count(at));
    }
    while let Some((pair, places)) = pairs.commonest() {
        for at in places {
            let Slot {
                rule,
                before,
                after,
                ..
            } = pairs.slots[at];
            let Some(gone) = after.filter(|_| lengths[rule] > 2 && pairs.at(at) == Some(pair))
            else {
                continue;
            };
            before
                .into_iter()
                .chain([at, gone])
                .for_each(|slot| pairs.forget(slot));
            let next = pairs.slots[gone].after.take();
            pairs.slots[at].symbol = maker.helper(Body::Binary(pair.0, pair.1));
            pairs.slots[at].after = next;
            if let Some(next) = next {
                pairs.slots[next].before = Some(at);
            }
            lengths[rule] -= 1;
            if lengths[rule] > 2 {
                before
                    .into_iter()
                    .chain([at])
                    .for_each(|slot| pairs.count(slot));
            }
        }
    }
    for (rule, head) in rules.iter_mut().zip(heads) {
        let slots = std::iter::successors(Some(head), |&at| pairs.slots[at].after);
        rule.children = slots.map(|at| pairs.slots[at].symbol).collect();
    }
}
