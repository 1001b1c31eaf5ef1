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
    pub ranks: Box<[u64]>,
    /// The words of `ranks` that may be other than zero.
    touched: Vec<u32>,
    recent: VecDeque<RanksAndMask>,
    /// The size of the masks made so far.
    pub mask_bytes: usize,
}

impl Collector {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        Self {
            ranks: vec![0; vocabulary.trie.ids.len().div_ceil(64)].into(),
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

    pub fn heap_bytes(&self) -> usize {
        self.mask_bytes + (self.recent.len() + 1) * size_of_val(&*self.ranks)
    }

    /// The set collected so far, after which the collector is empty.
    pub fn finish(&mut self, vocabulary: &Vocabulary) -> TokenSet {
        // Setting this many bits one by one takes as long as merging a whole mask.
        let few = vocabulary.mask_words() / 8;
        let words = self
            .touched
            .iter()
            .map(|&word| (word as usize, self.ranks[word as usize]));
        let ranks = words.flat_map(|(word, bits)| ones(word, bits));
        let ids: Vec<_> = ranks
            .take(few + 1)
            .map(|rank| vocabulary.trie.ids[rank])
            .collect();
        let set = if ids.len() <= few {
            TokenSet { dense: None, ids }
        } else {
            pulp::Arch::new().dispatch(|| self.finish_large(vocabulary, few))
        };
        self.touched
            .drain(..)
            .for_each(|word| self.ranks[word as usize] = 0);
        set
    }

    #[inline(always)]
    fn finish_large(&mut self, vocabulary: &Vocabulary, few: usize) -> TokenSet {
        let (ranks, ids) = (&self.ranks[..], &vocabulary.trie.ids[..]);
        let distance = |other: &[u64]| -> usize {
            let pairs = ranks.iter().zip(other).step_by(8);
            pairs.map(|(a, b)| (a ^ b).count_ones() as usize).sum()
        };
        let size: usize = ranks
            .iter()
            .step_by(8)
            .map(|word| word.count_ones() as usize)
            .sum();
        let absent = ranks.len().div_ceil(8) * 64 - size;
        let nearest = self
            .recent
            .iter()
            .map(|entry| (distance(&entry.0), entry))
            .min_by_key(|entry| entry.0);
        let nearest = nearest
            .filter(|entry| entry.0 < size.min(absent))
            .map(|entry| entry.1);

        if let Some((other, dense)) = nearest {
            let (mut lost, mut gained) = (0, 0);
            for (new, old) in ranks.iter().zip(other) {
                lost |= old & !new;
                gained += (new & !old).count_ones() as usize;
            }
            if lost == 0 && gained <= few {
                let words = ranks.iter().zip(other).enumerate();
                let gained = words.flat_map(|(word, (new, old))| ones(word, new & !old));
                return TokenSet {
                    dense: Some(dense.clone()),
                    ids: gained.map(|rank| ids[rank]).collect(),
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
        self.recent.truncate(RECENT - 1);
        self.recent.push_front((ranks.into(), dense.clone()));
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
