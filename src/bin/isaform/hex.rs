//! Hex that people give: bytes in memory order, or words.

use isaform::text::{self, Cursor};
use isaform::{Arch, Instruction, Result};

#[derive(clap::Args, Clone, Copy)]
pub struct HexOptions {
    /// Hex is words as listings and debuggers print them, not bytes in memory order
    #[arg(long)]
    pub words: bool,
}

impl HexOptions {
    pub fn read(self, arch: &Arch, text: &str) -> Result<Vec<u8>> {
        if self.words { text::parse_words(text, arch.word_size()) } else { text::parse_hex(text) }
    }

    /// The bytes that `--words` would give, if it is missing and `text` could be words.
    pub fn as_words(self, arch: &Arch, text: &str) -> Option<Vec<u8>> {
        let words = (!self.words).then(|| text::parse_words(text, arch.word_size()).ok())??;
        // `0x80` could be a word too, but nobody means that.
        let is_other = |bytes: Vec<u8>| bytes.len() == words.len() && bytes != words;
        text::parse_hex(text).ok().is_none_or(is_other).then_some(words)
    }

    /// What to tell of one instruction's hex, if it may well have been meant as words. `read`
    /// is what it was taken for.
    pub fn doubt(
        self,
        arch: &'static Arch,
        text: &str,
        read: Option<Instruction>,
    ) -> Option<String> {
        let is_plain = |it: Instruction| it.spare_bits() == 0 && it.check().is_ok();
        if self.words || !is_spelt_as_words(text) && read.is_some_and(is_plain) {
            return None;
        }
        let words = self.as_words(arch, text)?;
        let other =
            arch.decode_exactly(&words).ok()?.instruction.filter(|it| it.check().is_ok())?;
        Some(format!("hex is read as bytes in memory order; with `--words` this is `{other}`"))
    }
}

/// Listings and debuggers use capitals, `0x` or a blank between words, and `encode` never does.
fn is_spelt_as_words(text: &str) -> bool {
    let mut cursor = Cursor::new(text);
    cursor.peek();
    cursor.take_while(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    !cursor.at_end()
}
