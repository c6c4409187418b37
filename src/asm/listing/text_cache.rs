//! Remembers the text of each plain instruction, so that a repeat is neither decoded nor printed.

use core::hash::Hasher;

use crate::Arch;
use crate::asm::memo::Memo;
use crate::high_bits::HighBits;

/// All that the text of a plain instruction depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Encoding {
    words: [u64; 2],
    length: u32,
    high: HighBits,
}

impl Encoding {
    /// That of the first `length` bytes of `code`. There is none for the longest instructions, nor
    /// near the end of the code.
    #[inline]
    pub fn new(code: &[u8], length: usize, high: HighBits) -> Option<Self> {
        let unused = u128::BITS.checked_sub(u8::BITS * length as u32)?;
        let bits = u128::from_le_bytes(*code.first_chunk()?) << unused;
        Some(Self { words: [bits as u64, (bits >> 64) as u64], length: length as u32, high })
    }
}

/// With each text it keeps the high bits that hold after the instruction.
#[derive(Default)]
pub struct TextCache {
    memo: Memo<(Encoding, HighBits)>,
    arch: Option<&'static Arch>,
}

impl TextCache {
    /// Gets ready for the code of `arch`.
    pub fn enter(&mut self, arch: &'static Arch) {
        if self.arch.replace(arch) != Some(arch) {
            self.memo.clear();
        }
    }

    /// The high bits are left out, since they come from the line before, whose search would then
    /// have to end before this one could start.
    #[inline(always)]
    fn hash(&self, encoding: Encoding) -> u64 {
        let mut hasher = self.memo.hasher();
        hasher.write_u64(encoding.words[0]);
        hasher.write_u64(encoding.words[1]);
        hasher.finish()
    }

    #[inline(always)]
    pub fn get(&self, encoding: Encoding) -> Option<(&[u8], HighBits)> {
        let (text, notes) = self.memo.get(self.hash(encoding), |_, notes| notes.0 == encoding)?;
        self.memo.reward();
        Some((text, notes.1))
    }

    pub fn insert(&mut self, encoding: Encoding, text: &[u8], after: HighBits) {
        let hash = self.hash(encoding);
        if self.memo.wants(hash, text.len()) {
            if self.memo.is_full() {
                self.memo.clear();
            }
            self.memo.insert(hash, |old| old.0 == encoding, [text], (encoding, after));
        }
    }
}
