//! Where printed text goes.

use alloc::vec::Vec;
use core::fmt;

/// Somewhere to print, with short cuts for the few characters that most operands are made of.
pub(crate) trait Out: fmt::Write {
    /// Writes the first `length` bytes, which are ASCII.
    fn short(&mut self, bytes: [u8; 8], length: usize) -> fmt::Result {
        self.write_str(str::from_utf8(&bytes[..length]).map_err(|_| fmt::Error)?)
    }

    #[inline]
    fn ascii<const N: usize>(&mut self, text: &[u8; N]) -> fmt::Result {
        let mut bytes = [0; 8];
        bytes[..N].copy_from_slice(text);
        self.short(bytes, N)
    }

    #[inline]
    fn decimal(&mut self, value: i64) -> fmt::Result {
        match usize::try_from(value).ok().and_then(|value| SMALL_NUMBERS.get(value)) {
            Some(&[a, b, c, length]) => self.short([a, b, c, 0, 0, 0, 0, 0], length.into()),
            None => self.write_str(itoa::Buffer::new().format(value)),
        }
    }

    /// Lower case, after `0x`.
    #[inline]
    fn hex(&mut self, value: u64) -> fmt::Result {
        self.ascii(b"0x")?;
        let mut left = (value | 1).ilog2() as usize / 4 + 1;
        while left > 0 {
            let length = left.min(8);
            let top = value << (64 - 4 * left);
            let digit = |index: usize| b"0123456789abcdef"[(top >> (60 - 4 * index)) as usize & 15];
            self.short(core::array::from_fn(digit), length)?;
            left -= length;
        }
        Ok(())
    }
}

/// The digits of 0 to 999, and how many there are.
static SMALL_NUMBERS: [[u8; 4]; 1000] = {
    let mut table = [[0; 4]; 1000];
    let mut value = 0;
    while value < 1000 {
        let [a, b, c] =
            [(value / 100) as u8 + b'0', (value / 10 % 10) as u8 + b'0', (value % 10) as u8 + b'0'];
        table[value] = match value {
            0..10 => [c, 0, 0, 1],
            10..100 => [b, c, 0, 2],
            _ => [a, b, c, 3],
        };
        value += 1;
    }
    table
};

impl Out for fmt::Formatter<'_> {}

/// A reusable buffer to print into, for one line or many. It is faster than [`fmt::Display`].
#[derive(Debug, Clone, Default)]
pub struct Line {
    bytes: Vec<u8>,
}

impl Line {
    /// An empty buffer.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends `text`.
    #[inline]
    pub fn push_str(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
    }

    /// The text so far, as UTF-8.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The text so far.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes).unwrap_or_default()
    }

    /// The length of the text in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Whether there is no text.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Goes back to an earlier [`len`](Self::len).
    #[inline]
    pub fn truncate(&mut self, length: usize) {
        self.bytes.truncate(length);
    }

    /// Forgets the text and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
    }
}

impl fmt::Write for Line {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }
}

impl Out for Line {
    /// A copy of constant size is one store, where one of `length` bytes would be a call.
    #[inline]
    fn short(&mut self, bytes: [u8; 8], length: usize) -> fmt::Result {
        let end = self.bytes.len() + length;
        self.bytes.extend_from_slice(&bytes);
        self.bytes.truncate(end);
        Ok(())
    }
}
