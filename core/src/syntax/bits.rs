//! An encoding while it is written, and while it is read.

use crate::expr::Deferred;
use crate::table::{Field, Tail};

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
    /// In two words, as a field nearly always touches only one.
    value: [u64; 2],
    written: [u64; 2],
    pub tail: Tail,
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
        let (value, written) = (words(value), words(written));
        Self {
            value,
            written,
            tail: Tail::default(),
            literal: 0,
            literal_size: 0,
            pending: None,
            names_halves: None,
        }
    }

    #[inline(always)]
    pub fn value(&self) -> u128 {
        u128::from(self.value[0]) | u128::from(self.value[1]) << 64
    }

    /// Counts these bits as written, with the values they have.
    pub fn settle(&mut self, mask: u128) {
        self.written = [0, 1].map(|word| self.written[word] | words(mask)[word]);
    }

    #[inline(always)]
    pub fn write(&mut self, field: Field, value: u64) -> Result<(), Misfit> {
        match field.in_word() {
            Some((word, shift)) => self.write_word(word, field.max() << shift, value << shift),
            None => self.write_scattered(field, value),
        }
    }

    #[cold]
    fn write_scattered(&mut self, field: Field, value: u64) -> Result<(), Misfit> {
        self.write_in_place(field.mask(), field.place(value))
    }

    pub fn write_in_place(&mut self, mask: u128, bits: u128) -> Result<(), Misfit> {
        (0..2).try_for_each(|word| self.write_word(word, words(mask)[word], words(bits)[word]))
    }

    #[inline(always)]
    fn write_word(&mut self, word: usize, mask: u64, bits: u64) -> Result<(), Misfit> {
        let changed = (self.value[word] ^ bits) & mask;
        if changed & self.written[word] != 0 {
            return Err(Misfit::Conflict);
        }
        self.value[word] ^= changed;
        self.written[word] |= mask;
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

#[inline(always)]
fn words(bits: u128) -> [u64; 2] {
    [bits as u64, (bits >> 64) as u64]
}

/// A whole encoding, to read values from.
#[derive(Debug, Clone, Copy)]
pub struct Source {
    pub bits: u128,
    pub tail: Tail,
    /// In bytes, without the literal.
    pub size: u8,
}

impl Source {
    #[inline]
    pub fn literal(&self) -> u64 {
        self.bits.unbounded_shr(8 * u32::from(self.size)) as u64
    }
}
