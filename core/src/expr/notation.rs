//! What an architecture adds to expressions: `$12`, `*` and `%hi(x)`.
#![allow(missing_docs)]

use alloc::format;

use crate::text::Cursor;
use crate::{Error, ErrorKind, Result};

#[derive(Debug)]
pub struct Notation {
    /// What comes before digits of each base. Hexadecimal is printed with the first for 16.
    pub radixes: &'static [(&'static str, u32)],
    /// What stands for the address of the line, besides `.`.
    pub here: Option<&'static str>,
    /// One comes before any that its text starts with.
    pub parts: &'static [&'static Part],
}

/// Some bits of an address.
#[derive(Debug, PartialEq, Eq)]
pub struct Part {
    pub name: &'static str,
    /// What is written before and after the address. With nothing after, it is a unary operator.
    pub text: [&'static str; 2],
    pub low: u8,
    pub width: u8,
    pub is_signed: bool,
    /// Whether the address is negated first, and whether the bits are inverted last.
    pub is_negated: bool,
    pub is_inverted: bool,
    /// Whether it makes up for the sign of the bits below it.
    pub rounds: bool,
    pub base: Base,
    /// The formats that can take it of a symbol, each with its relocation. An empty name stands for
    /// that of the instruction before. With no entries, any format can, but no linker.
    pub relocations: &'static [(&'static str, &'static str)],
    /// Its relocation in a word of data.
    pub data: Option<&'static str>,
}

/// What the bits of a [`Part`] are taken from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "snake_case"))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub enum Base {
    /// The address.
    #[default]
    Absolute,
    /// The distance from the instruction to the address.
    Relative,
    /// The distance that an earlier instruction has taken its part of.
    Paired,
    /// Something that only a linker knows.
    Linker,
}

impl Part {
    pub fn of(&self, value: i64) -> i64 {
        let half = if self.rounds { 1 << self.low >> 1 } else { 0 };
        let value = if self.is_negated { value.wrapping_neg() } else { value };
        let bits = (value.wrapping_add(half) >> self.low) ^ -i64::from(self.is_inverted);
        let unused = 64 - u32::from(self.width);
        match self.is_signed {
            true => bits << unused >> unused,
            false => (bits.cast_unsigned() << unused >> unused).cast_signed(),
        }
    }
}

impl Notation {
    /// What hexadecimal numbers are printed after, if not `0x`.
    pub fn hex_prefix(&self) -> Option<&'static str> {
        self.radixes.iter().find(|&&(_, radix)| radix == 16).map(|&(prefix, _)| prefix)
    }

    /// Reads a number with one of its prefixes, if that is next.
    pub(super) fn number(&self, cursor: &mut Cursor<'_>) -> Result<Option<i64>> {
        for &(prefix, radix) in self.radixes {
            let (start, mut ahead) = (cursor.position(), *cursor);
            if !ahead.eat_str(prefix) {
                continue;
            }
            let digits = ahead.take_while(Cursor::is_name_byte);
            if !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix)) {
                *cursor = ahead;
                let value = u64::from_str_radix(digits, radix).map_err(|_| {
                    let message = format!("`{prefix}{digits}` does not fit in 64 bits");
                    Error::new(ErrorKind::OutOfRange, ahead.span_from(start), message)
                });
                return value.map(|value| Some(value.cast_signed()));
            }
        }
        Ok(None)
    }
}
