//! The registers on which a hazard can start, because of what touched them earlier.

use alloc::vec::Vec;
use core::ops::Range;

const WORD: usize = u64::BITS as usize;

/// A set of places. Each hazard that needs priming has a place for every register.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Primed(Vec<u64>);

impl Primed {
    pub fn insert(&mut self, places: Range<usize>) {
        self.0.resize(self.0.len().max(places.end.div_ceil(WORD)), 0);
        places.for_each(|place| self.0[place / WORD] |= 1 << (place % WORD));
    }

    pub fn remove(&mut self, places: Range<usize>) {
        for place in places {
            self.0.get_mut(place / WORD).into_iter().for_each(|it| *it &= !(1 << (place % WORD)));
        }
        // Equal sets must have equal lengths.
        while self.0.pop_if(|word| *word == 0).is_some() {}
    }

    pub fn has_any(&self, mut places: Range<usize>) -> bool {
        places.any(|it| self.0.get(it / WORD).is_some_and(|word| word >> (it % WORD) & 1 != 0))
    }

    pub fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours |= theirs);
    }
}
