//! The order of a number's bytes in memory.

use macro_rules_attribute::derive;

use super::stored::Store;

/// Which byte of a number has the lowest address.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Store!)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "snake_case"))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub enum ByteOrder {
    /// The least significant.
    #[default]
    Little,
    /// The most significant.
    Big,
}

impl ByteOrder {
    /// The number that `bytes` hold, of which there are at most eight.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> u64 {
        let append = |value: u64, &byte: &u8| value << 8 | u64::from(byte);
        match self {
            Self::Little => bytes.iter().rev().fold(0, append),
            Self::Big => bytes.iter().fold(0, append),
        }
    }

    /// Fills `bytes`, of which there are at most eight, with the low bits of `value`.
    #[inline]
    pub fn write(self, value: u64, bytes: &mut [u8]) {
        bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
        self.arrange(bytes);
    }

    /// Puts the bytes of a little-endian number in this order, or back.
    #[inline]
    pub fn arrange(self, bytes: &mut [u8]) {
        if self == Self::Big {
            bytes.reverse();
        }
    }
}
