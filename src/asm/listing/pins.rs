//! Finds the branches whose form a listing must name.
//!
//! The assembler starts every branch short, and lets it grow only if its label is too far. A long
//! branch may be out of a short one's reach only because it, or one that it passes over, is long.
//! Such a branch would stay short, so the assembler's work is done here ahead of it.

use alloc::vec::Vec;

use hashbrown::{HashMap, HashSet};

use crate::Instruction;
use crate::asm::rounds::MAX_ROUNDS;

/// A branch to a label, for which a shorter form has the same text but does not reach.
struct Long {
    offset: usize,
    distance: i64,
    /// How many bytes the shortest of those forms saves.
    saving: i64,
    /// Its index in [`Pins::shorter`].
    kind: usize,
}

#[derive(Default)]
pub struct Pins {
    /// The shorter forms of each branch that has been met, and where in that list they are.
    shorter: Vec<Vec<Instruction>>,
    kinds: HashMap<Instruction, usize>,
    /// In the order of their offsets.
    long: Vec<Long>,
    pinned: HashSet<usize>,
}

impl Pins {
    /// Notes the branch at `offset`, which is printed with a label.
    pub fn note(&mut self, offset: usize, branch: &Instruction, distance: i64) {
        if branch.len() == branch.arch().word_size() || branch.arch().dialect().is_none() {
            return;
        }
        let kind = *self.kinds.entry(branch.without_target()).or_insert_with(|| {
            self.shorter.push(branch.shorter_branches());
            self.shorter.len() - 1
        });
        let least = self.shorter[kind].iter().map(Instruction::len).min();
        // If a shorter form reaches as it is, the printer names the form by itself.
        if let Some(least) = least.filter(|_| !self.reaches(kind, distance)) {
            self.long.push(Long { offset, distance, saving: (branch.len() - least) as i64, kind });
        }
    }

    fn reaches(&self, kind: usize, distance: i64) -> bool {
        self.shorter[kind].iter().any(|shorter| shorter.reaches(distance))
    }

    /// Pins those that would not grow. That only moves labels further, so the others still do.
    pub fn settle(&mut self) {
        let mut short = core::mem::take(&mut self.long);
        short.sort_by_key(|branch| branch.offset);
        for _ in 0..MAX_ROUNDS / 2 {
            let sums = short
                .iter()
                .scan(0, |sum, branch| Some(core::mem::replace(sum, *sum + branch.saving)));
            let places: Vec<_> = short.iter().map(|branch| branch.offset).zip(sums).collect();
            let total: i64 = short.iter().map(|branch| branch.saving).sum();
            let saved_before = |offset: usize| {
                places.get(places.partition_point(|&(at, _)| at < offset)).map_or(total, |it| it.1)
            };
            short.retain(|&Long { offset, distance, kind, .. }| {
                let target = offset.wrapping_add_signed(distance as isize);
                self.reaches(kind, distance - (saved_before(target) - saved_before(offset)))
            });
            if short.len() == places.len() {
                break;
            }
        }
        self.pinned = short.iter().map(|branch| branch.offset).collect();
    }

    #[inline]
    pub fn has(&self, offset: usize) -> bool {
        !self.pinned.is_empty() && self.pinned.contains(&offset)
    }
}
