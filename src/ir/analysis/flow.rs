//! Carries facts forward along every path of a function.

use alloc::vec;
use alloc::vec::Vec;

use super::{Code, Site};

/// How often the facts at a block's end may shrink. After that they only grow, so every loop
/// reaches a fixed point.
const REVISIONS: u32 = 4;

/// The state of a forward data-flow analysis. The default is the empty state.
pub trait Facts: Clone + Default + PartialEq {
    /// Merges the state of another path. Equal states must end up in the same order.
    fn join(&mut self, other: &Self);
}

/// Joins two lists of facts. Of those with one key, `absorb` makes one.
pub fn unite<T: Copy, K: Ord>(
    ours: &mut Vec<T>,
    theirs: &[T],
    key: impl Fn(&T) -> K,
    absorb: impl Fn(&mut T, &T),
) {
    ours.extend_from_slice(theirs);
    ours.sort_by_key(&key);
    ours.dedup_by(|next, kept| {
        let is_same = key(next) == key(kept);
        if is_same {
            absorb(kept, next);
        }
        is_same
    });
}

impl Code<'_> {
    /// Runs `step` on each instruction, from `start` on, until the facts have settled. It returns
    /// what `step` noted on its last visit to each, in the order of the code.
    ///
    /// A step may go on as if its finding were mended. That can remove findings further on, so
    /// facts can shrink as well as grow.
    pub fn solve<F: Facts, N>(
        &self,
        start: &F,
        mut step: impl FnMut(&mut F, &Site<'_>, &mut Vec<N>),
    ) -> Vec<N> {
        let count = self.function.blocks.len();
        let (nothing, mut ends) = (F::default(), vec![F::default(); count]);
        let mut notes: Vec<Vec<N>> = (0..count).map(|_| Vec::new()).collect();
        let (mut visits, mut is_stale) = (vec![0; count], vec![true; count]);
        while is_stale.contains(&true) {
            for &block in self.cfg.order() {
                if !core::mem::take(&mut is_stale[block]) {
                    continue;
                }
                let mut facts = if block == 0 { start.clone() } else { F::default() };
                let before = self.cfg.predecessors(block).iter();
                before.filter(|&&it| self.carries(it, block)).for_each(|&it| facts.join(&ends[it]));
                notes[block].clear();
                self.block(block).iter().for_each(|site| step(&mut facts, site, &mut notes[block]));
                visits[block] += 1;
                facts.join(if visits[block] > REVISIONS { &ends[block] } else { &nothing });
                if facts != ends[block] {
                    ends[block] = facts;
                    self.cfg.successors(block).iter().for_each(|&next| is_stale[next] = true);
                }
            }
        }
        notes.into_iter().flatten().collect()
    }

    /// Whether [`Self::solve`] would return nothing. It stops at the first note.
    pub fn notes_nothing<F: Facts, N>(
        &self,
        start: &F,
        mut step: impl FnMut(&mut F, &Site<'_>, &mut Vec<N>),
    ) -> bool {
        let mut is_clean = true;
        self.solve(start, |facts, site, notes| {
            if is_clean {
                step(facts, site, notes);
                is_clean = notes.is_empty();
            }
        });
        is_clean
    }
}
