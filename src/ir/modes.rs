//! Follows the high bits of register numbers through a function.

use alloc::vec;
use alloc::vec::Vec;

use super::{Cfg, Function, Inst, Item};
use crate::high_bits::HighBits;

/// The high bits at some place.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Mode {
    /// What they are on the first path there.
    pub high: HighBits,
    /// The slots that hold something else on another path.
    pub is_mixed: [bool; HighBits::SLOTS],
}

impl Mode {
    pub fn after(self, inst: &Inst) -> Self {
        inst.setting().map_or(self, |high| Self { high, ..Self::default() })
    }

    fn join(self, other: Self) -> Self {
        let differs = |slot: usize| other.is_mixed[slot] || self.high.0[slot] != other.high.0[slot];
        Self { is_mixed: core::array::from_fn(|slot| self.is_mixed[slot] || differs(slot)), ..self }
    }

    /// Whether `inst` uses a slot that depends on the path.
    pub fn is_unclear_for(self, inst: &Inst) -> bool {
        inst.high_bits().iter().zip(self.is_mixed).any(|(high, mixed)| high.is_some() && mixed)
    }
}

impl Function {
    /// The high bits at the start of each block. Where the function starts they are zero.
    pub(super) fn modes(&self) -> Vec<Mode> {
        let set_in = |block: &super::Block| block.instructions().rev().find_map(Inst::setting);
        let last_set: Vec<_> = self.blocks.iter().map(set_in).collect();
        if last_set.iter().all(Option::is_none) {
            return vec![Mode::default(); self.blocks.len()];
        }
        let cfg = Cfg::new(self);
        let mut modes = vec![None::<Mode>; self.blocks.len()];
        // Unreachable code must not affect the high bits of reachable code.
        let mut owners = vec![None; self.blocks.len()];
        for &root in cfg.roots() {
            (modes[root], owners[root]) = (Some(Mode::default()), Some(root));
            let mut work = vec![root];
            while let Some(block) = work.pop() {
                let set = last_set[block].map(|high| Mode { high, ..Mode::default() });
                let end = set.or(modes[block]).unwrap_or_default();
                for &next in cfg.successors(block).iter().rev() {
                    let joined = Some(modes[next].map_or(end, |mode| mode.join(end)));
                    if *owners[next].get_or_insert(root) == root && joined != modes[next] {
                        modes[next] = joined;
                        work.push(next);
                    }
                }
            }
        }
        modes.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// Each instruction with the high bits that the instructions before it have set.
    pub(super) fn with_modes(&self) -> impl Iterator<Item = (&Inst, Mode)> {
        self.blocks.iter().zip(self.modes()).flat_map(|(block, start)| {
            block
                .instructions()
                .scan(start, |mode, inst| Some((inst, core::mem::replace(mode, mode.after(inst)))))
        })
    }

    /// The instructions whose registers depend on the path that leads to them, because paths leave
    /// different high bits. [`Inst::uses`] has the registers of one of those paths.
    pub fn ambiguous_instructions(&self) -> impl Iterator<Item = &Inst> {
        self.with_modes().filter(|(inst, mode)| mode.is_unclear_for(inst)).map(|(inst, _)| inst)
    }

    /// The instructions that name registers which the high bits do not reach where they stand.
    pub(super) fn stranded_instructions(&self) -> impl Iterator<Item = &Inst> {
        let is_stranded = |(inst, mode): &(&Inst, Mode)| {
            !inst.is_reached_by(mode.high) && !mode.is_unclear_for(inst)
        };
        self.with_modes().filter(is_stranded).map(|(inst, _)| inst)
    }

    /// Gives each operand the high bits that are set where it stands, unless it names its own.
    pub(super) fn apply_modes(&mut self) {
        for (mut mode, block) in self.modes().into_iter().zip(&mut self.blocks) {
            for inst in block.items.iter_mut().filter_map(Item::inst_mut) {
                let own = inst.high_bits();
                let high = core::array::from_fn(|slot| match own[slot] {
                    Some(0) => Some(mode.high.0[slot]),
                    other => other,
                });
                if high != own {
                    inst.set_high_bits(HighBits(high.map(Option::unwrap_or_default)));
                }
                mode = mode.after(inst);
            }
        }
    }
}
