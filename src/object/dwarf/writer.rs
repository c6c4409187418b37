//! The numbers, strings and addresses that DWARF is made of.

use alloc::vec::Vec;

use crate::object::places::Spot;

/// The size of an address, and of an offset into another section.
pub const ADDRESS: u8 = 8;
pub const OFFSET: u8 = 4;

/// `value` in LEB128, in at least `least` bytes.
pub fn leb128(value: i64, is_signed: bool, least: usize) -> impl ExactSizeIterator<Item = u8> {
    let wide = if is_signed { i128::from(value) } else { value.cast_unsigned().into() };
    let bits = 128 - (wide ^ (wide >> 127)).leading_zeros() as usize + usize::from(is_signed);
    let length = bits.div_ceil(7).max(least);
    (0..length).map(move |at| (wide >> (7 * at)) as u8 & 0x7f | u8::from(at + 1 < length) << 7)
}

/// Bytes that a linker fills in.
#[derive(Debug, Clone, Copy)]
pub struct Pointer {
    pub offset: u64,
    pub size: u8,
    pub is_relative: bool,
    pub target: Spot,
}

/// The contents of a section, or of a part of one.
#[derive(Debug, Default)]
pub struct Writer {
    pub data: Vec<u8>,
    pub pointers: Vec<Pointer>,
}

impl Writer {
    pub fn len(&self) -> u64 {
        self.data.len() as u64
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.data.extend_from_slice(bytes);
        self
    }

    pub fn byte(&mut self, byte: u8) -> &mut Self {
        self.bytes(&[byte])
    }

    pub fn number(&mut self, value: u64, size: u8) -> &mut Self {
        self.bytes(&value.to_le_bytes()[..size.into()])
    }

    pub fn unsigned(&mut self, value: impl Into<u64>) -> &mut Self {
        self.data.extend(leb128(value.into().cast_signed(), false, 1));
        self
    }

    pub fn signed(&mut self, value: i64) -> &mut Self {
        self.data.extend(leb128(value, true, 1));
        self
    }

    pub fn string(&mut self, text: &[u8]) -> &mut Self {
        self.bytes(text).byte(0)
    }

    pub fn pointer(&mut self, target: Spot, size: u8) -> &mut Self {
        self.pointers.push(Pointer { offset: self.len(), size, is_relative: false, target });
        self.number(0, size)
    }

    /// The distance from here to `target`.
    pub fn distance(&mut self, target: Spot, size: u8) -> &mut Self {
        self.pointers.push(Pointer { offset: self.len(), size, is_relative: true, target });
        self.number(0, size)
    }

    /// What `fill` writes, after its length.
    pub fn with_length(&mut self, fill: impl FnOnce(&mut Self)) {
        let start = self.number(0, OFFSET).data.len();
        fill(self);
        let length = (self.data.len() - start) as u32;
        self.data[start - usize::from(OFFSET)..start].copy_from_slice(&length.to_le_bytes());
    }

    pub fn align(&mut self, bytes: u8) {
        self.data.resize(self.data.len().next_multiple_of(bytes.into()), 0);
    }
}
