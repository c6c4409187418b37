//! What the first pass learns of each instruction, and how it avoids decoding a repeat.

use alloc::vec;
use alloc::vec::Vec;
use core::hash::BuildHasher;
use core::mem;

use hashbrown::DefaultHashBuilder;

use crate::Instruction;

/// Decoding looks at no more than so many bytes.
const WINDOW: usize = Instruction::MAX_LEN;

/// More would find a few more repeats, and lose that gain in the processor's cache.
const MAX_SLOTS: usize = 1 << 13;

/// The length of an instruction, and whether it is *plain*: its text and its meaning are the same
/// wherever it stands. Data and branches are not.
#[derive(Debug, Clone, Copy)]
pub struct Outline(u8);

impl Outline {
    const PLAIN: u8 = 0x80;

    pub fn new(length: usize, is_plain: bool) -> Self {
        Self(length as u8 | if is_plain { Self::PLAIN } else { 0 })
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.0 & !Self::PLAIN).into()
    }

    #[inline]
    pub fn is_plain(self) -> bool {
        self.0 & Self::PLAIN != 0
    }
}

/// Finds an earlier place where the code is the same, as a compressor does.
pub struct Repeats<'a> {
    code: &'a [u8],
    /// By the hash of a window, the offset where it was last seen and the index of that outline.
    slots: Vec<[u32; 2]>,
    hasher: DefaultHashBuilder,
}

impl<'a> Repeats<'a> {
    pub fn new(code: &'a [u8]) -> Self {
        let slots = vec![[u32::MAX; 2]; (code.len() / 8).next_power_of_two().min(MAX_SLOTS)];
        Self { code, slots, hasher: DefaultHashBuilder::default() }
    }

    /// Appends the outlines of the plain instructions at `offset` that repeat earlier ones, and
    /// gives the offset after them. The caller appends the outline of what is there.
    #[inline]
    pub fn skip(&mut self, mut offset: usize, outlines: &mut Vec<Outline>) -> usize {
        let window = |offset: usize| self.code.get(offset..)?.first_chunk::<WINDOW>();
        while let Some(&first) = window(offset).and_then(|it| it.first_chunk())
            && let (Ok(here), Ok(index)) = (u32::try_from(offset), u32::try_from(outlines.len()))
        {
            let slot = self.hasher.hash_one(u128::from_ne_bytes(first)) as usize;
            let slot = slot & (self.slots.len() - 1);
            let [mut earlier, mut index] =
                mem::replace(&mut self.slots[slot], [here, index]).map(|it| it as usize);
            while let (Some(old), Some(new)) = (window(earlier), window(offset))
                && old == new
                && let Some(&outline) = outlines.get(index).filter(|it| it.is_plain())
            {
                outlines.push(outline);
                (offset, earlier, index) =
                    (offset + outline.len(), earlier + outline.len(), index + 1);
            }
            if offset == here as usize {
                break;
            }
        }
        offset
    }
}
