//! The parts of masks that one constraint remembers for all its matchers, and the descent through
//! a matcher's stacks that gathers them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use foldhash::{HashMap, HashSet};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::explorer::Explorer;
use super::token_set::{self, TokenSet};
use crate::automaton::RETURNED;
use crate::interner::Interner;
use crate::stacks::{BOTTOM, Item};
use crate::vocabulary::Branch;
use crate::{Recogniser, Vocabulary};

/// In place of a set of remainders: every token, whole.
const WHOLE: u32 = u32::MAX;

/// What a constraint's cache holds and what filling it has cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CacheStatistics {
    /// The memory that it holds now.
    pub bytes: usize,
    /// How many parts of masks have been worked out.
    pub parts: u64,
    /// How many tokens and trie branches were read for them.
    pub work: u64,
}

#[derive(Debug)]
struct Part {
    tokens: TokenSet,
    /// The remainders that go on to the callers; 0 if there are none.
    left: u32,
}

#[derive(Debug, Default)]
struct Tables {
    /// A key is an item with a set of remainders in place of its node.
    index: HashMap<Item, u32>,
    parts: Vec<Part>,
    remainders: Interner<Branch>,
}

/// Everything since the cache was last emptied. It only grows, so numbers into it stay good for a
/// mask that is under way when another thread empties the cache.
#[derive(Debug, Default)]
struct Generation {
    tables: RwLock<Tables>,
    /// One for each thread that has missed at the same time, so that misses run in parallel.
    idle_explorers: Mutex<Vec<Explorer>>,
    bytes: AtomicUsize,
}

#[derive(Debug)]
pub(crate) struct Cache {
    generation: RwLock<Arc<Generation>>,
    limit: usize,
    parts: AtomicU64,
    work: AtomicU64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnMiss {
    Compute,
    GiveUp,
}

/// A matcher's working space for gathering parts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Descent {
    waiting: Vec<(u32, Item)>,
    /// Remainders, node and rule of each return already followed.
    returned: HashSet<(u32, u32, u32)>,
    parts: Vec<u32>,
    /// Items looked at so far.
    pub work: u64,
}

impl Cache {
    pub fn new(limit: usize) -> Self {
        Self {
            generation: RwLock::default(),
            limit,
            parts: AtomicU64::new(0),
            work: AtomicU64::new(0),
        }
    }

    pub fn statistics(&self) -> CacheStatistics {
        CacheStatistics {
            bytes: self.generation.read().bytes.load(Relaxed),
            parts: self.parts.load(Relaxed),
            work: self.work.load(Relaxed),
        }
    }

    /// Writes the mask for where `recogniser` stands, and tells whether it did.
    pub fn fill(
        &self,
        vocabulary: &Vocabulary,
        recogniser: &Recogniser,
        descent: &mut Descent,
        on_miss: OnMiss,
        mask: &mut [u32],
    ) -> bool {
        let (automaton, stacks) = (&*recogniser.automaton, &recogniser.stacks);
        let generation = self.generation.read().clone();
        let mut tables = generation.tables.read();
        descent.waiting.clear();
        descent.returned.clear();
        descent.parts.clear();
        let tops = stacks.items(recogniser.configuration).iter();
        descent.waiting.extend(tops.map(|&item| (WHOLE, item)));
        let mut is_complete = false;
        while let Some((remainders, item)) = descent.waiting.pop() {
            descent.work += 1;
            let passes_whole = remainders == WHOLE && item.can_end(automaton);
            is_complete |= passes_whole && item.node == BOTTOM;
            if item.state == RETURNED {
                continue;
            }
            let key = item
                .within(automaton, vocabulary.trie.longest)
                .on(remainders);
            let part = match tables.index.get(&key) {
                Some(&part) => part,
                None if on_miss == OnMiss::GiveUp => return false,
                None => {
                    let branches =
                        (remainders != WHOLE).then(|| tables.remainders[remainders].to_vec());
                    RwLockReadGuard::unlocked(&mut tables, || {
                        self.compute(
                            &generation,
                            recogniser,
                            vocabulary,
                            key,
                            branches.as_deref(),
                        )
                    })
                }
            };
            descent.parts.push(part);
            let left = tables.parts[part as usize].left;
            let rule = automaton.states[item.state as usize].rule;
            for (remainders, goes_on) in [(left, left != 0), (WHOLE, passes_whole)] {
                if goes_on
                    && item.node != BOTTOM
                    && descent.returned.insert((remainders, item.node, rule))
                {
                    let callers = stacks.callers(automaton, item);
                    descent
                        .waiting
                        .extend(callers.map(|caller| (remainders, caller)));
                }
            }
        }
        descent.parts.sort_unstable();
        descent.parts.dedup();
        let sets = descent
            .parts
            .iter()
            .map(|&part| &tables.parts[part as usize].tokens);
        token_set::write_union(sets, mask);
        if is_complete {
            token_set::allow(vocabulary.ends(), mask);
        }
        drop(tables);
        if generation.bytes.load(Relaxed) > self.limit {
            let mut current = self.generation.write();
            if Arc::ptr_eq(&current, &generation) {
                *current = Arc::default();
            }
        }
        true
    }

    #[cold]
    fn compute(
        &self,
        generation: &Generation,
        recogniser: &Recogniser,
        vocabulary: &Vocabulary,
        key: Item,
        remainders: Option<&[Branch]>,
    ) -> u32 {
        let automaton = &*recogniser.automaton;
        let idle = generation.idle_explorers.lock().pop();
        let counted = idle.as_ref().map_or(0, Explorer::heap_bytes);
        let mut explorer = idle.unwrap_or_else(|| Explorer::new(automaton, vocabulary));
        let (tokens, left) = explorer.part(automaton, vocabulary, key.on(BOTTOM), remainders);
        self.parts.fetch_add(1, Relaxed);
        self.work
            .fetch_add(std::mem::take(&mut explorer.work), Relaxed);
        let mut bytes = explorer.heap_bytes().saturating_sub(counted);
        generation.idle_explorers.lock().push(explorer);

        let tables = &mut *generation.tables.write();
        let counted = tables.remainders.heap_bytes();
        let part = *tables.index.entry(key).or_insert_with(|| {
            // Twice, for the room that growing tables keep free.
            bytes += tokens.ids.capacity() * size_of::<u32>() + 2 * size_of::<(Part, Item, u32)>();
            let is_same = remainders == Some(&left);
            let left = if is_same {
                key.node
            } else {
                tables.remainders.intern(&left)
            };
            tables.parts.push(Part { tokens, left });
            tables.parts.len() as u32 - 1
        });
        bytes += tables.remainders.heap_bytes() - counted;
        generation.bytes.fetch_add(bytes, Relaxed);
        part
    }
}
