//! An encoding while it is written, and while it is read.

use crate::expr::Deferred;
use crate::table::Field;

/// Why a value does not go into a slot. It is cheap, since the encoder meets many on its way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Misfit {
    /// The slot takes no value of this sort.
    Kind,
    Range,
    /// A float that the operand's format cannot hold.
    Precision,
    /// A register range of the wrong length.
    Width,
    /// `-x`, `|x|`, `sext(x)` or a half, where there is no bit for it.
    Decoration,
    /// It disagrees with something else that sets the same bits.
    Conflict,
    SecondLiteral,
    /// One 16-bit register names its half and another does not.
    MixedHalves,
    /// A symbol with no value yet, where only a constant will do.
    Unresolved,
}

/// A value to be filled in later.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pending {
    Branch(Deferred),
    Literal(Deferred),
}

/// An encoding in the making.
///
/// Bits that are written twice must agree. That one rule lets two operands share a literal or a
/// bit, and lets `v1.h` and `op_sel` say the same thing.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Bits {
    pub value: u128,
    pub written: u128,
    pub literal: u64,
    /// Zero if there is no literal.
    pub literal_size: u8,
    pub pending: Option<Pending>,
    /// Whether the 16-bit registers so far name their halves.
    pub names_halves: Option<bool>,
}

impl Bits {
    #[inline]
    pub fn new(value: u128, written: u128) -> Self {
        Self { value, written, literal: 0, literal_size: 0, pending: None, names_halves: None }
    }

    #[inline]
    pub fn write(&mut self, field: Field, value: u64) -> Result<(), Misfit> {
        self.write_in_place(field.mask(), field.place(value))
    }

    #[inline]
    pub fn write_in_place(&mut self, mask: u128, bits: u128) -> Result<(), Misfit> {
        let changed = (self.value ^ bits) & mask;
        if changed & self.written != 0 {
            return Err(Misfit::Conflict);
        }
        self.value ^= changed;
        self.written |= mask;
        Ok(())
    }

    #[inline]
    pub fn write_literal(
        &mut self,
        value: u64,
        size: u8,
        pending: Option<Pending>,
    ) -> Result<(), Misfit> {
        if self.literal_size != 0
            && (self.literal, self.literal_size, self.pending) != (value, size, pending)
        {
            return Err(Misfit::SecondLiteral);
        }
        (self.literal, self.literal_size, self.pending) = (value, size, pending);
        Ok(())
    }
}

/// A whole encoding, to read values from.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Source {
    pub bits: u128,
    pub literal: u64,
}
