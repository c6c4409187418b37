//! Text that fits a machine word, so that comparing or copying it is one operation.
#![allow(missing_docs)]

/// Up to eight ASCII characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Short {
    /// Zero after the text.
    bytes: [u8; Self::CAPACITY],
    length: u8,
    /// How many bits of a word the text leaves.
    unused: u8,
}

impl Short {
    pub const CAPACITY: usize = 8;
    pub const EMPTY: Self = Self::new("");

    pub const fn new(text: &str) -> Self {
        let mut bytes = [0; Self::CAPACITY];
        bytes.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        Self::from_word(u64::from_le_bytes(bytes), text.len() as u8)
    }

    /// The first character is the lowest byte of `word`.
    #[inline(always)]
    pub const fn from_word(word: u64, length: u8) -> Self {
        Self { bytes: word.to_le_bytes(), length, unused: 64_u8.wrapping_sub(8 * length) }
    }

    #[inline(always)]
    pub(crate) fn word(self) -> u64 {
        u64::from_le_bytes(self.bytes)
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.length.into()
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.length == 0
    }

    #[inline(always)]
    pub fn padded(self) -> [u8; Self::CAPACITY] {
        self.bytes
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.len()]).unwrap_or_default()
    }

    /// This and then `other`. Together they must fit.
    #[inline(always)]
    pub fn then(self, other: Self) -> Self {
        let word = self.word() | other.word() << (8 * self.length);
        Self::from_word(word, self.length + other.length)
    }

    /// Whether `text` starts with it. It is not empty.
    #[inline(always)]
    pub fn starts(self, text: [u8; Self::CAPACITY]) -> bool {
        (u64::from_le_bytes(text) ^ self.word()) << self.unused == 0
    }

    /// Whether `text` ends with it. It is not empty.
    #[inline(always)]
    pub fn ends(self, text: [u8; Self::CAPACITY]) -> bool {
        u64::from_le_bytes(text) >> self.unused == self.word()
    }
}
