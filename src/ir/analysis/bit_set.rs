//! A set of small numbers that grows as needed.

use alloc::vec::Vec;
use core::ops::Range;

const WORD: usize = u64::BITS as usize;

/// Its last word is never zero.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct BitSet(Vec<u64>);

impl BitSet {
    pub fn insert(&mut self, indices: Range<usize>) {
        self.0.resize(self.0.len().max(indices.end.div_ceil(WORD)), 0);
        indices.for_each(|index| self.0[index / WORD] |= 1 << (index % WORD));
    }

    pub fn remove(&mut self, indices: Range<usize>) {
        for index in indices {
            self.0.get_mut(index / WORD).into_iter().for_each(|it| *it &= !(1 << (index % WORD)));
        }
        // Equal sets must have equal lengths.
        while self.0.pop_if(|word| *word == 0).is_some() {}
    }

    pub fn has_any(&self, mut indices: Range<usize>) -> bool {
        indices.any(|it| self.0.get(it / WORD).is_some_and(|word| word >> (it % WORD) & 1 != 0))
    }

    pub fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours |= theirs);
    }
}
