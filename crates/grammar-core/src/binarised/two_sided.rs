//! Binarises from the left with two kinds of helper: "has read these children", shared by rules
//! that begin alike, and "lacks these children to be an A", shared by rules that end alike.
//! A rule crosses from one kind to the other at one child, which carries its weight.
//!
//! It is the automaton encoding of Klein and Manning 2001, "Parsing with Treebank Grammars".

use foldhash::HashMap;

use super::{Body, LongRule, Maker};

/// A helper that lacks children is live in more cells than one that has read some.
const LACKING_COST: f32 = 2.0;

/// Numbers the nodes of a trie and counts the rules through each.
#[derive(Default)]
struct Trie {
    nodes: HashMap<(Result<usize, u32>, u32), usize>,
    users: Vec<f32>,
}

impl Trie {
    fn insert(&mut self, root: u32, path: impl Iterator<Item = u32>) -> Vec<usize> {
        let mut from = Err(root);
        let step = |symbol| {
            let node = *self.nodes.entry((from, symbol)).or_insert(self.users.len());
            self.users.resize(self.users.len().max(node + 1), 0.0);
            from = Ok(node);
            self.users[node] += 1.0;
            node
        };
        path.map(step).collect()
    }
}

pub(super) fn binarise(rules: &[LongRule], maker: &mut Maker) {
    let (mut read, mut lacking) = (Trie::default(), Trie::default());
    // At each inner gap of a rule after the first, one of two helpers must stand.
    let mut choices: Vec<_> = rules
        .iter()
        .map(
            |LongRule {
                 parent, children, ..
             }| {
                let heads =
                    read.insert(children[0], children[1..children.len() - 1].iter().copied());
                let mut tails = lacking.insert(*parent, children[2..].iter().rev().copied());
                tails.reverse();
                (heads, tails, None::<usize>)
            },
        )
        .collect();
    // Each rule in turn crosses where its share of the helpers it uses is least.
    for _ in 0..3 {
        for (heads, tails, crossing) in &mut choices {
            let (kept_heads, kept_tails) = crossing.map_or((heads.len(), 0), |at| (at, at));
            heads[..kept_heads]
                .iter()
                .for_each(|&node| read.users[node] -= 1.0);
            tails[kept_tails..]
                .iter()
                .for_each(|&node| lacking.users[node] -= 1.0);
            let (mut cost, mut best) = (0.0, (0.0, 0));
            for (at, (&head, &tail)) in heads.iter().zip(&*tails).enumerate() {
                cost += 1.0 / (1.0 + read.users[head]) - LACKING_COST / (1.0 + lacking.users[tail]);
                if cost <= best.0 {
                    best = (cost, at + 1);
                }
            }
            heads[..best.1]
                .iter()
                .for_each(|&node| read.users[node] += 1.0);
            tails[best.1..]
                .iter()
                .for_each(|&node| lacking.users[node] += 1.0);
            *crossing = Some(best.1);
        }
    }
    let mut helpers = vec![None; lacking.users.len()];
    for (rule, (_, tails, crossing)) in rules.iter().zip(choices) {
        let crossing = crossing.unwrap_or_default();
        let mut parent = rule.parent;
        for (&node, &child) in tails.iter().zip(&rule.children[2..]).skip(crossing).rev() {
            parent = *helpers[node].get_or_insert_with(|| {
                let helper = maker.symbol();
                maker.add(parent, Body::Binary(helper, child), None);
                helper
            });
        }
        let left = maker.beginning(&rule.children[..=crossing]);
        maker.add(
            parent,
            Body::Binary(left, rule.children[crossing + 1]),
            Some(rule.origin),
        );
    }
}
