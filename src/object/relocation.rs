//! The kinds of relocation, and how each is computed.

use alloc::format;

use super::error;
use crate::table::{self, CodeObject, RelocationPart, RelocationValue};
use crate::{Arch, ByteOrder, ErrorKind, Result};

/// How a relocation's value is computed, and how wide it is. A [`Target`](super::Target) has them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RelocationKind(pub(crate) &'static table::Relocation);

impl RelocationKind {
    /// Its name in ELF.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// Its number in ELF.
    pub fn number(self) -> u32 {
        self.0.number
    }

    /// What follows the first `@` after a symbol to ask for it.
    pub fn specifier(self) -> Option<&'static str> {
        self.0.specifier
    }

    /// How many bytes it fills, or zero if the definitions do not say.
    pub fn size(self) -> usize {
        self.0.size.into()
    }

    /// Whether its value is counted from the place that it fills.
    pub fn is_relative(self) -> bool {
        use RelocationValue::{Branch, Got, Relative};
        matches!(self.0.value, Relative | Got | Branch)
    }

    /// Whether it holds all of a value, and not one half.
    pub fn is_whole(self) -> bool {
        self.0.part == RelocationPart::Whole
    }

    /// The relocations that add an address to `size` bytes, and that subtract one.
    pub(crate) fn pair(format: &CodeObject, size: usize) -> Option<[Self; 2]> {
        let kinds = || format.relocations.iter().map(Self);
        let find = |value| kinds().find(|it| it.0.value == value && it.size() == size);
        Some([find(RelocationValue::Add)?, find(RelocationValue::Subtract)?])
    }

    /// Takes the addend out of the start of `bytes`, where a file with REL entries has it. If the
    /// definitions do not say which bits those are, it stays there and this gives zero.
    pub(super) fn take_addend(self, order: ByteOrder, bytes: &mut [u8]) -> i64 {
        let field = self.0.addend;
        let Some(bytes) = bytes.get_mut(..self.size()).filter(|_| !field.is_empty()) else {
            return 0;
        };
        let (word, unused) = (order.read(bytes).into(), u64::BITS - field.width());
        order.write(field.set(word, 0) as u64, bytes);
        (field.get(word) << unused).cast_signed() >> unused
    }

    /// The inverse of [`Self::take_addend`]. It adds to what is there, and fails if there is no room.
    pub(super) fn put_addend(self, order: ByteOrder, bytes: &mut [u8], addend: i64) -> Option<()> {
        let field = self.0.addend;
        if addend == 0 {
            return Some(());
        } else if field.is_empty() || !matches!(addend >> (field.width() - 1), -1..=1) {
            return None;
        }
        let bytes = bytes.get_mut(..self.size())?;
        let word = order.read(bytes).into();
        let sum = field.get(word).wrapping_add_signed(addend) & field.max();
        order.write(field.set(word, sum) as u64, bytes);
        Some(())
    }

    /// Fills in the start of `bytes`, which lies at the address `place`, to refer to `address`.
    ///
    /// The addend is part of `address`. For a kind that goes through the global offset table,
    /// the address is that of the table's entry.
    pub fn apply(
        self,
        arch: &'static Arch,
        bytes: &mut [u8],
        place: u64,
        address: u64,
    ) -> Result<()> {
        let value = if self.is_relative() { address.wrapping_sub(place) } else { address };
        if self.0.value == RelocationValue::Opaque {
            let message = format!("the definitions do not say how {} is computed", self.name());
            return Err(error(ErrorKind::Illegal, message));
        } else if self.0.value == RelocationValue::Branch {
            let branch = arch.decode(bytes)?.with_branch_offset(value.cast_signed())?;
            return branch.encode_into(bytes).map(drop);
        }
        let bits = 8 * self.size() as u32;
        let is_signed = matches!(value.cast_signed() >> (bits - 1), 0 | -1);
        let is_unsigned = !self.is_relative() && value.unbounded_shr(bits) == 0;
        let cut_off = || error(ErrorKind::Truncated, "the relocation runs past its section");
        let field = bytes.get_mut(..self.size()).ok_or_else(cut_off)?;
        let value = match (self.0.value, self.0.part) {
            (RelocationValue::Add, _) => arch.byte_order().read(field).wrapping_add(value),
            (RelocationValue::Subtract, _) => arch.byte_order().read(field).wrapping_sub(value),
            (_, RelocationPart::High) => value.unbounded_shr(bits),
            (_, RelocationPart::Whole) if !is_signed && !is_unsigned => {
                let message = format!("{value:#x} does not fit {}", self.name());
                return Err(error(ErrorKind::OutOfRange, message));
            }
            _ => value,
        };
        arch.byte_order().write(value, field);
        Ok(())
    }
}
