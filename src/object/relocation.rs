//! The kinds of relocation, and how each is computed.

use alloc::format;

use super::error;
use crate::table::{self, RelocationPart, RelocationValue};
use crate::{Arch, ErrorKind, Result};

/// How a relocation's value is computed, and how wide it is. A [`Target`](super::Target) has them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RelocationKind(pub(crate) &'static table::Relocation);

impl RelocationKind {
    /// Its name in ELF.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// What follows the first `@` after a symbol to ask for it.
    pub fn specifier(self) -> Option<&'static str> {
        self.0.specifier
    }

    /// How many bytes it fills.
    pub fn size(self) -> usize {
        self.0.size.into()
    }

    /// Whether its value is counted from the place that it fills.
    pub fn is_relative(self) -> bool {
        !matches!(self.0.value, RelocationValue::Absolute | RelocationValue::LoadBase)
    }

    /// Whether it holds all of a value, and not one half.
    pub fn is_whole(self) -> bool {
        self.0.part == RelocationPart::Whole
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
        if self.0.value == RelocationValue::Branch {
            let branch = arch.decode(bytes)?.with_branch_offset(value.cast_signed())?;
            return branch.encode_into(bytes).map(drop);
        }
        let bits = 8 * self.size() as u32;
        let is_signed = matches!(value.cast_signed() >> (bits - 1), 0 | -1);
        let is_unsigned = !self.is_relative() && value.unbounded_shr(bits) == 0;
        let value = match self.0.part {
            RelocationPart::High => value.unbounded_shr(bits),
            RelocationPart::Whole if !is_signed && !is_unsigned => {
                let message = format!("{value:#x} does not fit {}", self.name());
                return Err(error(ErrorKind::OutOfRange, message));
            }
            _ => value,
        };
        let cut_off = || error(ErrorKind::Truncated, "the relocation runs past its section");
        let field = bytes.get_mut(..self.size()).ok_or_else(cut_off)?;
        arch.byte_order().write(value, field);
        Ok(())
    }
}
