//! Sets of token ids in the form that fills a mask fastest, made from sets of ranks.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::Vocabulary;
use crate::byte_set::ones;

/// How many recent masks a new one may be made from.
const RECENT: usize = 16;

type RanksAndMask = (Box<[u64]>, Arc<[u32]>);

/// The union of a mask, which other sets may share, and a few ids.
#[derive(Debug, Default)]
pub(super) struct TokenSet {
    pub dense: Option<Arc<[u32]>>,
    pub ids: Vec<u32>,
}

/// Collects ranks. Moving each to its id is the cost of a large set, so only the difference from
/// the most similar recent set is moved.
#[derive(Debug)]
pub(super) struct Collector {
    ranks: Box<[u64]>,
    /// Setting this many bits one by one takes as long as merging a whole mask.
    few: usize,
    /// The words of `ranks` that are not zero or, if there are more than `few`, enough to show it.
    touched: Vec<u32>,
    recent: VecDeque<RanksAndMask>,
    /// The size of the masks made so far.
    pub mask_bytes: usize,
}

impl Collector {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        Self {
            ranks: vec![0; vocabulary.trie.ids.len().div_ceil(64)].into(),
            few: vocabulary.mask_words() / 8,
            touched: Vec::new(),
            recent: VecDeque::new(),
            mask_bytes: 0,
        }
    }

    #[inline]
    pub fn add_word(&mut self, word: usize, bits: u64) {
        if self.ranks[word] == 0 && bits != 0 {
            self.touched.push(word as u32);
        }
        self.ranks[word] |= bits;
    }

    #[inline]
    pub fn add(&mut self, rank: u32) {
        self.add_word(rank as usize / 64, 1 << (rank % 64));
    }

    /// Adds the ranks that are in both sets, to an empty collector.
    pub fn add_both(&mut self, one: &[u64], other: &[u64]) {
        let both = one.iter().zip(other).map(|(a, b)| a & b);
        self.ranks
            .iter_mut()
            .zip(both)
            .for_each(|(word, bits)| *word = bits);
        let words = (0..).zip(&self.ranks).filter(|word| *word.1 != 0);
        self.touched
            .extend(words.map(|word| word.0).take(self.few + 1));
    }

    /// The ranks collected so far, after which the collector is empty.
    pub fn take_ranks(&mut self) -> Box<[u64]> {
        self.touched.clear();
        let none = vec![0; self.ranks.len()].into();
        std::mem::replace(&mut self.ranks, none)
    }

    pub fn heap_bytes(&self) -> usize {
        self.mask_bytes + (self.recent.len() + 1) * size_of_val(&*self.ranks)
    }

    /// The set collected so far, after which the collector is empty.
    pub fn finish(&mut self, vocabulary: &Vocabulary) -> TokenSet {
        let few = self.few;
        // Each touched word holds a rank, so a long list settles it without counting.
        let words = self
            .touched
            .iter()
            .map(|&word| (word as usize, self.ranks[word as usize]));
        let size = words.clone().map(|word| word.1.count_ones() as usize);
        let set = if self.touched.len() <= few && size.sum::<usize>() <= few {
            let ranks = words.flat_map(|(word, bits)| ones(word, bits));
            let ids = ranks.map(|rank| vocabulary.trie.ids[rank]).collect();
            TokenSet { dense: None, ids }
        } else {
            pulp::Arch::new().dispatch(
                #[inline(always)]
                || self.finish_large(vocabulary),
            )
        };
        if self.touched.len() > few {
            self.ranks.fill(0);
            self.touched.clear();
        }
        self.touched
            .drain(..)
            .for_each(|word| self.ranks[word as usize] = 0);
        set
    }

    #[inline(always)]
    fn finish_large(&mut self, vocabulary: &Vocabulary) -> TokenSet {
        let (ranks, ids, few) = (&self.ranks[..], &vocabulary.trie.ids[..], self.few);
        // Every eighth word is sample enough. Plain loops, so that they are compiled for this
        // processor along with the caller.
        let (mut size, mut closest) = (0, None::<(usize, usize)>);
        for word in ranks.chunks(8) {
            size += word[0].count_ones() as usize;
        }
        let absent = ranks.len().div_ceil(8) * 64 - size;
        for (index, (other, _)) in self.recent.iter().enumerate() {
            let mut distance = 0;
            for (a, b) in ranks.chunks(8).zip(other.chunks(8)) {
                distance += (a[0] ^ b[0]).count_ones() as usize;
            }
            if distance < closest.map_or(size.min(absent), |closest| closest.0) {
                closest = Some((distance, index));
            }
        }
        let replaced = closest
            .filter(|entry| 8 * entry.0 < few)
            .map(|entry| entry.1);
        let nearest = closest.map(|entry| &self.recent[entry.1]);

        if let Some((other, dense)) = nearest {
            let (mut lost, mut gained) = (0, 0);
            for (new, old) in ranks.iter().zip(other) {
                lost |= old & !new;
                gained += (new & !old).count_ones() as usize;
            }
            if lost == 0 && gained <= few {
                let words = ranks
                    .iter()
                    .zip(other)
                    .enumerate()
                    .take_while(|_| gained > 0);
                let extra = words.flat_map(|(word, (new, old))| ones(word, new & !old));
                return TokenSet {
                    dense: Some(dense.clone()),
                    ids: extra.map(|rank| ids[rank]).collect(),
                };
            }
        }
        let from_all = nearest.is_none() && absent < size;
        let mut dense: Arc<[u32]> = match nearest {
            Some((_, dense)) => Arc::from(&**dense),
            None if from_all => Arc::from(&*vocabulary.text_mask),
            None => std::iter::repeat_n(0, vocabulary.mask_words()).collect(),
        };
        let mask = Arc::make_mut(&mut dense);
        for (word, (new, ids)) in ranks.iter().zip(ids.chunks(64)).enumerate() {
            let old = match nearest {
                Some((other, _)) => other[word],
                None if from_all => u64::MAX >> (64 - ids.len()),
                None => 0,
            };
            for id in ones(0, new ^ old).map(|bit| ids[bit]) {
                mask[id as usize / 32] ^= 1 << (id % 32);
            }
        }
        self.mask_bytes += size_of_val(mask);
        // A set that is nearly this one would be of no further use, and its memory is at hand.
        let spare = replaced.or((self.recent.len() == RECENT).then_some(RECENT - 1));
        let copy = match spare.and_then(|index| self.recent.remove(index)) {
            Some((mut copy, _)) => {
                copy.copy_from_slice(ranks);
                copy
            }
            None => ranks.into(),
        };
        self.recent.push_front((copy, dense.clone()));
        TokenSet {
            dense: Some(dense),
            ids: Vec::new(),
        }
    }
}

/// Writes the union of `sets`, and zeros after it.
#[inline]
pub(super) fn write_union<'a>(sets: impl Iterator<Item = &'a TokenSet> + Clone, mask: &mut [u32]) {
    // Sets share masks, and a short list of those already merged catches nearly every repeat.
    let mut merged = [std::ptr::null(); 8];
    let mut count = 0;
    for dense in sets.clone().filter_map(|set| set.dense.as_deref()) {
        if count == 0 {
            let (head, padding) = mask.split_at_mut(dense.len());
            head.copy_from_slice(dense);
            padding.fill(0);
        } else if merged.contains(&dense.as_ptr()) {
            continue;
        } else {
            pulp::Arch::new().dispatch(
                #[inline(always)]
                || mask.iter_mut().zip(dense).for_each(|(a, b)| *a |= b),
            );
        }
        merged[count % merged.len()] = dense.as_ptr();
        count += 1;
    }
    if count == 0 {
        mask.fill(0);
    }
    sets.for_each(|set| allow(&set.ids, mask));
}

#[inline]
pub(super) fn allow(ids: &[u32], mask: &mut [u32]) {
    for id in ids {
        mask[*id as usize / 32] |= 1 << (id % 32);
    }
}
