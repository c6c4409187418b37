//! Finds what two versions of some code have in common.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::convert::Infallible;
use core::hash::Hash;

use hashbrown::HashMap;
use similar::algorithms::{DiffHook, myers};

/// The indices of the items that stay, in ascending order.
///
/// They are as many as can be, unless the two differ so much that the search is cut short.
pub fn common<T: Hash + Eq>(
    old: impl Iterator<Item = T>,
    new: impl Iterator<Item = T>,
) -> Vec<[usize; 2]> {
    let mut numbers = HashMap::with_capacity(old.size_hint().0);
    let mut number = |item| {
        let next = numbers.len() as u32;
        *numbers.entry(item).or_insert(next)
    };
    let old: Vec<_> = old.map(&mut number).collect();
    let new: Vec<_> = new.map(number).collect();
    let mut kept = Kept(Vec::new());
    let Ok(()) = myers::diff(&mut kept, &old[..], 0..old.len(), &new[..], 0..new.len());
    kept.0
}

struct Kept(Vec<[usize; 2]>);

impl DiffHook for Kept {
    type Error = Infallible;

    fn equal(&mut self, old: usize, new: usize, count: usize) -> Result<(), Infallible> {
        self.0.extend((0..count).map(|step| [old + step, new + step]));
        Ok(())
    }
}

/// Pairs the indices of equal keys, in the order of `new`, and then lists those that only `old` has.
///
/// If just one is left on each side, it has been renamed.
pub fn pairs<K: Hash + Eq>(
    old: impl Iterator<Item = K>,
    new: impl Iterator<Item = K>,
) -> Vec<[Option<usize>; 2]> {
    let mut unpaired = HashMap::<K, VecDeque<usize>>::new();
    old.enumerate().for_each(|(index, key)| unpaired.entry(key).or_default().push_back(index));
    let pair = |(index, key)| [unpaired.get_mut(&key).and_then(VecDeque::pop_front), Some(index)];
    let mut pairs: Vec<_> = new.enumerate().map(pair).collect();
    let mut gone: Vec<_> = unpaired.into_values().flatten().collect();
    gone.sort_unstable();
    let mut added = pairs.iter_mut().filter(|pair| pair[0].is_none());
    if let (Some(only), None, 1) = (added.next(), added.next(), gone.len()) {
        only[0] = gone.pop();
    }
    pairs.extend(gone.into_iter().map(|index| [Some(index), None]));
    pairs
}
