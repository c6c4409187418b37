//! What the first pass learns of each instruction, and how it avoids decoding a repeat.

use alloc::vec;
use alloc::vec::Vec;
use core::hash::BuildHasher;

use hashbrown::DefaultHashBuilder;

use crate::Instruction;

/// Decoding looks at no more than so many bytes.
type Window = [u8; Instruction::MAX_LEN];

const MAX_SLOTS: usize = 1 << 15;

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
    /// By the hash of a window, its offset and the outline of the plain instruction that starts it.
    slots: Vec<Option<([u8; 4], Outline)>>,
    hasher: DefaultHashBuilder,
}

impl<'a> Repeats<'a> {
    pub fn new(code: &'a [u8]) -> Self {
        let slots = vec![None; (code.len() / 8).next_power_of_two().min(MAX_SLOTS)];
        Self { code, slots, hasher: DefaultHashBuilder::default() }
    }

    #[inline]
    fn window(&self, offset: usize) -> Option<&'a Window> {
        self.code[offset..].first_chunk()
    }

    #[inline]
    fn slot(&self, window: &Window) -> usize {
        let start = window.first_chunk().map(|&it| u128::from_ne_bytes(it));
        self.hasher.hash_one(start.unwrap_or_default()) as usize & (self.slots.len() - 1)
    }

    /// The outline at `offset`, if a plain instruction with the same window has been noted.
    #[inline]
    pub fn find(&self, offset: usize) -> Option<Outline> {
        let window = self.window(offset)?;
        let (earlier, outline) = self.slots[self.slot(window)]?;
        (self.window(u32::from_ne_bytes(earlier) as usize)? == window).then_some(outline)
    }

    #[inline]
    pub fn note(&mut self, offset: usize, outline: Outline) {
        if let (Some(window), Ok(offset)) = (self.window(offset), u32::try_from(offset))
            && outline.is_plain()
        {
            let slot = self.slot(window);
            self.slots[slot] = Some((offset.to_ne_bytes(), outline));
        }
    }
}
