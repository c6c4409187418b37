//! Where printed text goes.

use alloc::vec::Vec;
use core::fmt;

use super::Short;

/// Somewhere to print, with short cuts for the few characters that most operands are made of.
#[doc(hidden)]
pub trait Out: fmt::Write {
    fn shorts<const N: usize>(&mut self, texts: [Short; N]) -> fmt::Result {
        // Joined first, since each write may be a call through a pointer.
        let (mut joined, mut length) = ([[0; Short::CAPACITY]; N], 0);
        let joined = joined.as_flattened_mut();
        for text in texts {
            put(&mut joined[length..], text.padded());
            length += text.len();
        }
        self.write_str(str::from_utf8(&joined[..length]).map_err(|_| fmt::Error)?)
    }

    #[inline(always)]
    fn short(&mut self, text: Short) -> fmt::Result {
        self.shorts([text])
    }

    #[inline(always)]
    fn ascii<const N: usize>(&mut self, text: &[u8; N]) -> fmt::Result {
        let mut bytes = [0; Short::CAPACITY];
        put(&mut bytes, *text);
        self.short(Short::from_word(u64::from_le_bytes(bytes), N as u8))
    }

    #[inline(always)]
    fn decimal(&mut self, value: i64) -> fmt::Result {
        match small_number(value) {
            Some(digits) => self.short(digits),
            None => self.long_decimal(value),
        }
    }

    #[inline(never)]
    fn long_decimal(&mut self, value: i64) -> fmt::Result {
        self.write_str(itoa::Buffer::new().format(value))
    }

    /// Lower case, after `0x`.
    #[inline]
    fn hex(&mut self, value: u64) -> fmt::Result {
        self.padded_hex(value, (value | 1).ilog2() as usize / 4 + 1)
    }

    /// As [`Self::hex`], with exactly so many digits.
    #[inline]
    fn padded_hex(&mut self, value: u64, digits: usize) -> fmt::Result {
        self.ascii(b"0x")?;
        (0..digits).rev().try_for_each(|place| {
            self.ascii(&[b"0123456789abcdef"[(value >> (4 * place) & 0xf) as usize]])
        })
    }
}

/// The digits of 0 to 999.
#[inline(always)]
pub(crate) fn small_number(value: i64) -> Option<Short> {
    /// Three digits, and how many of them count.
    static NUMBERS: [u32; 1000] = {
        let mut table = [0; 1000];
        let mut value = 0;
        while value < 1000 {
            let all = 0x30_30_30 + value / 100 + ((value / 10 % 10) << 8) + ((value % 10) << 16);
            let count = if value == 0 { 1 } else { u32::ilog10(value) + 1 };
            table[value as usize] = all >> (8 * (3 - count)) | count << 24;
            value += 1;
        }
        table
    };
    let entry = *NUMBERS.get(usize::try_from(value).ok()?)?;
    Some(Short::from_word((entry & 0xff_ffff).into(), (entry >> 24) as u8 & 3))
}

impl Out for fmt::Formatter<'_> {}
impl Out for alloc::string::String {}

/// A reusable buffer to print into, for one line or many. It is faster than [`fmt::Display`].
#[derive(Debug, Clone, Default)]
pub struct Line {
    /// The text, and then room that may hold anything.
    bytes: Vec<u8>,
    length: usize,
}

/// So much room that nothing placed at an offset of one byte can overrun it.
const WINDOW: usize = 256 + Short::CAPACITY;

impl Line {
    /// An empty buffer.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends `text`.
    #[inline]
    pub fn push_str(&mut self, text: &str) {
        self.push(text.as_bytes());
    }

    /// The text so far, as UTF-8.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    /// The text so far.
    pub fn as_str(&self) -> &str {
        str::from_utf8(self.as_bytes()).unwrap_or_default()
    }

    /// The length of the text in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether there is no text.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Goes back to an earlier [`len`](Self::len).
    #[inline]
    pub fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }

    /// Forgets the text and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.length = 0;
    }

    /// Appends a part of what [`Self::as_bytes`] has given.
    #[inline(always)]
    #[doc(hidden)]
    pub fn push(&mut self, text: &[u8]) {
        self.append(text.len(), |room| {
            room.copy_from_slice(text);
            text.len()
        });
    }

    /// Lets `fill` write in the next `size` bytes, and say how many of them are text.
    #[inline(always)]
    fn append(&mut self, size: usize, fill: impl FnOnce(&mut [u8]) -> usize) {
        let start = self.length;
        let room = match self.bytes.get_mut(start..start + size) {
            Some(room) => room,
            None => &mut self.grow(size)[..size],
        };
        self.length = start + fill(room);
    }

    #[cold]
    fn grow(&mut self, size: usize) -> &mut [u8] {
        self.bytes.resize(2 * (self.length + size), 0);
        &mut self.bytes[self.length..]
    }
}

impl fmt::Write for Line {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }
}

/// A copy of constant size is a store or two, where one of the exact size would be a call.
#[inline(always)]
fn put<const N: usize>(room: &mut [u8], bytes: [u8; N]) {
    if let Some(place) = room.first_chunk_mut() {
        *place = bytes;
    }
}

impl Out for Line {
    #[inline(always)]
    fn shorts<const N: usize>(&mut self, texts: [Short; N]) -> fmt::Result {
        self.append(WINDOW, |room| {
            let mut at = 0_u8;
            for text in texts {
                put(&mut room[at.into()..], text.padded());
                at += text.len() as u8;
            }
            at.into()
        });
        Ok(())
    }
}
