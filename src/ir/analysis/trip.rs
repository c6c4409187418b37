//! One trip round a loop: which blocks it runs, and how many trips show the steady state.

use alloc::vec;
use alloc::vec::Vec;
use core::iter;

use hashbrown::HashMap;

use crate::ir::{Cfg, Function};

/// The way from the first of `blocks` back to it that has the most instructions, and has no block
/// twice. If there is none, it is all of them.
pub fn longest_trip(function: &Function, cfg: &Cfg, blocks: &[usize]) -> Vec<usize> {
    let Some(&header) = blocks.first() else { return Vec::new() };
    let mut is_seen: HashMap<_, _> = blocks.iter().map(|&it| (it, it == header)).collect();
    // For each block that is finished and leads back: how far it is, and through which block.
    let mut ways = HashMap::<usize, (usize, usize)>::new();
    let mut stack = vec![(header, cfg.successors(header).iter())];
    while let Some((block, rest)) = stack.last_mut() {
        if let Some(&next) = rest.find(|it| is_seen.get(*it) == Some(&false)) {
            is_seen.insert(next, true);
            stack.push((next, cfg.successors(next).iter()));
            continue;
        }
        let onward = cfg
            .successors(*block)
            .iter()
            .filter_map(|&next| Some((if next == header { 0 } else { ways.get(&next)?.0 }, next)));
        if let Some((length, next)) = onward.max() {
            ways.insert(*block, (length + function.blocks[*block].instructions().count(), next));
        }
        stack.pop();
    }
    if !ways.contains_key(&header) {
        return blocks.to_vec();
    }
    iter::successors(Some(header), |it| Some(ways[it].1).filter(|&next| next != header)).collect()
}

/// How many trips of so many instructions settle the clock, and then how many to take the mean of.
/// A short loop can have several trips in flight, which need not take equally long.
pub fn trips_to_settle(instructions: usize) -> u64 {
    /// Short periods divide these.
    const TRIPS: [(usize, u64); 3] = [(16, 60), (64, 12), (256, 2)];
    TRIPS.iter().find(|&&(most, _)| instructions <= most).map_or(1, |&(_, trips)| trips)
}
