//! Registers and memory tokens, numbered in one space.

use core::ops::Range;

use super::Rules;
use crate::ir::{Inst, Use};
use crate::{Class, Half};

/// Each register has two units, one for each half. Tokens are numbered after them.
const FIRST_TOKEN: u32 = 2 << u16::BITS;

/// A range of registers or of memory tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Units {
    start: u32,
    end: u32,
}

impl Units {
    /// It overlaps nothing.
    pub const NONE: Self = Self { start: 0, end: 0 };
    pub const REGISTERS: Self = Self { start: 0, end: FIRST_TOKEN - 1 };
    /// What every operation holds, for the instructions that must wait whatever they touch.
    pub const TURN: Self = Self { start: FIRST_TOKEN - 1, end: FIRST_TOKEN };
    pub const TOKENS: Self = Self { start: FIRST_TOKEN, end: u32::MAX };

    /// The registers that `used`, of `inst`, stands for. An index can lead to any later one of the
    /// file that the first operand is in.
    pub fn of(inst: &Inst, used: &Use, rules: Rules) -> Self {
        let (start, end) = (used.units().start as u32, used.units().end as u32);
        let is_indexed = rules == Rules::Strict
            && inst.is(Class::Indirect)
            && inst.uses()[0].register.file == used.register.file;
        let rest = used.register.file.count().saturating_sub(used.register.index);
        Self { start: 2 * start, end: 2 * if is_indexed { start + u32::from(rest) } else { end } }
    }

    /// As [`Self::of`], but only the half that `used` names where the rules tell halves apart.
    pub fn of_half(inst: &Inst, used: &Use, rules: Rules) -> Self {
        let whole = Self::of(inst, used, rules);
        match used.register.half.filter(|_| rules == Rules::Certain) {
            Some(Half::Low) => Self { end: whole.start + 1, ..whole },
            Some(Half::High) => Self { start: whole.start + 1, ..whole },
            None => whole,
        }
    }

    /// Its registers, numbered as in [`Use::units`].
    pub fn registers(self) -> Range<usize> {
        self.start as usize / 2..self.end.div_ceil(2) as usize
    }

    /// The tokens of `inst`, or all of them if it names none.
    pub fn tokens(inst: &Inst) -> impl Iterator<Item = Self> {
        let named = inst.tokens().iter().map(|token| {
            let start = FIRST_TOKEN.saturating_add(*token).min(u32::MAX - 1);
            Self { start, end: start + 1 }
        });
        named.chain(inst.tokens().is_empty().then_some(Self::TOKENS))
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// What is left of it below `other`, and above.
    pub fn without(self, other: Self) -> impl Iterator<Item = Self> {
        let below = Self { end: self.end.min(other.start), ..self };
        let above = Self { start: self.start.max(other.end), ..self };
        [below, above].into_iter().filter(|it| it.start < it.end)
    }

    /// Whether `used` is in one of these files. With none, any will do.
    pub fn is_in(files: &[&str], used: &Use) -> bool {
        files.is_empty() || files.contains(&used.register.file.name())
    }
}
