//! Remembers the text of each plain instruction, so that a repeat is neither decoded nor printed.

use crate::asm::memo::Memo;
use crate::high_bits::HighBits;
use crate::{Arch, Instruction};

/// All that the text of a plain instruction depends on: its bytes, their number and the high bits.
pub struct Encoding([u8; Instruction::MAX_LEN + 1 + HighBits::SLOTS]);

impl Encoding {
    /// That of the first `length` bytes of `code`. Near the end of the code there is none.
    #[inline]
    pub fn new(code: &[u8], length: usize, high: HighBits) -> Option<Self> {
        const SIZE: usize = Instruction::MAX_LEN;
        // Masking takes a few operations, where a copy of any length would be a call.
        static MASKS: [[u8; SIZE]; 2] = [[u8::MAX; SIZE], [0; SIZE]];
        let mask = MASKS.as_flattened()[SIZE - length..].first_chunk::<SIZE>()?;
        let mut key = [length as u8; _];
        for ((key, byte), mask) in key.iter_mut().zip(code.first_chunk::<SIZE>()?).zip(mask) {
            *key = byte & mask;
        }
        key[SIZE..][..HighBits::SLOTS].copy_from_slice(&high.0);
        Some(Self(key))
    }
}

/// With each text it keeps the high bits that hold after the instruction.
#[derive(Default)]
pub struct TextCache {
    memo: Memo<HighBits>,
    arch: Option<&'static Arch>,
}

impl TextCache {
    /// Gets ready for the code of `arch`.
    pub fn enter(&mut self, arch: &'static Arch) {
        if self.arch.replace(arch) != Some(arch) {
            self.memo.clear();
        }
    }

    #[inline]
    pub fn get(&self, encoding: &Encoding) -> Option<(&[u8], HighBits)> {
        self.memo.get(self.memo.key(&encoding.0), |_| true)
    }

    #[inline]
    pub fn insert(&mut self, encoding: &Encoding, text: &[u8], after: HighBits) {
        let key = self.memo.key(&encoding.0);
        if self.memo.wants(key, text.len()) {
            if self.memo.is_full() {
                self.memo.clear();
            }
            self.memo.insert(key, text, after);
        }
    }
}
