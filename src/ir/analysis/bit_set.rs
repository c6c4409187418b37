//! A set of small numbers that grows as needed.

use alloc::vec::Vec;
use core::ops::Range;

const WORD: usize = u64::BITS as usize;

/// Its last word is never zero.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct BitSet(Vec<u64>);

/// Each word that `indices` reach, with their bits in it.
#[inline]
fn words(indices: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    let from = |index: usize, word: usize| {
        u64::MAX.unbounded_shl(index.saturating_sub(word * WORD) as u32)
    };
    let reached = indices.start / WORD..indices.end.div_ceil(WORD);
    reached.map(move |word| (word, from(indices.start, word) & !from(indices.end, word)))
}

impl BitSet {
    pub fn insert(&mut self, indices: Range<usize>) {
        if !indices.is_empty() {
            self.0.resize(self.0.len().max(indices.end.div_ceil(WORD)), 0);
            words(indices).for_each(|(word, bits)| self.0[word] |= bits);
        }
    }

    pub fn remove(&mut self, indices: Range<usize>) {
        for (word, bits) in words(indices) {
            self.0.get_mut(word).into_iter().for_each(|it| *it &= !bits);
        }
        // Equal sets must have equal lengths.
        while self.0.pop_if(|word| *word == 0).is_some() {}
    }

    pub fn has_any(&self, indices: Range<usize>) -> bool {
        self.within(indices).any(|bits| bits != 0)
    }

    /// How many of `indices` it has.
    pub fn count(&self, indices: Range<usize>) -> u32 {
        self.within(indices).map(u64::count_ones).sum()
    }

    fn within(&self, indices: Range<usize>) -> impl Iterator<Item = u64> {
        words(indices).map_while(|(word, bits)| Some(self.0.get(word)? & bits))
    }

    pub fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours |= theirs);
    }
}
