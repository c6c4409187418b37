//! Registers and memory tokens, numbered in one space.

use super::Rules;
use crate::Class;
use crate::ir::{Inst, Use};

/// Tokens are numbered after every register.
const FIRST_TOKEN: u32 = 1 << u16::BITS;

/// A range of [`Use::units`], or of memory tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Units {
    start: u32,
    end: u32,
}

impl Units {
    /// It overlaps nothing.
    pub const NONE: Self = Self { start: 0, end: 0 };
    pub const REGISTERS: Self = Self { start: 0, end: FIRST_TOKEN };
    pub const TOKENS: Self = Self { start: FIRST_TOKEN, end: u32::MAX };

    /// The registers that `used`, of `inst`, stands for. An index can lead to any later one of the
    /// file that the first operand is in.
    pub fn of(inst: &Inst, used: &Use, rules: Rules) -> Self {
        let (start, end) = (used.units().start as u32, used.units().end as u32);
        let is_indexed = rules == Rules::Strict
            && inst.is(Class::Indirect)
            && inst.uses()[0].register.file == used.register.file;
        let rest = used.register.file.count().saturating_sub(used.register.index);
        Self { start, end: if is_indexed { start + u32::from(rest) } else { end } }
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

    /// Whether `used` is in one of these files. With none, any will do.
    pub fn is_in(files: &[&str], used: &Use) -> bool {
        files.is_empty() || files.contains(&used.register.file.name())
    }
}
