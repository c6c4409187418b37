//! The processor that a code object is for.

use super::RelocationKind;
use crate::table::{CodeObject, RelocationPart, RelocationValue};

/// A processor, the settings of its features, an operating system and a code object version.
#[derive(Debug, Clone, Copy)]
pub struct Target {
    format: &'static CodeObject,
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        core::ptr::eq(self.format, other.format)
    }
}

impl Target {
    /// Every kind of relocation.
    pub fn relocations(&self) -> impl Iterator<Item = RelocationKind> + use<> {
        self.format.relocations.iter().map(RelocationKind)
    }

    /// The relocation that `symbol@specifier` asks for, in any case.
    pub fn relocation(&self, specifier: &str) -> Option<RelocationKind> {
        let matches = |own: &str| own.eq_ignore_ascii_case(specifier);
        self.relocations().find(|kind| kind.specifier().is_some_and(matches))
    }

    /// The relocation for `size` bytes that hold a symbol's address, or the distance to it.
    pub fn plain_relocation(&self, size: usize, relative: bool) -> Option<RelocationKind> {
        let value = if relative { RelocationValue::Relative } else { RelocationValue::Absolute };
        let wanted = (value, RelocationPart::Whole, size);
        self.relocations().find(|kind| (kind.0.value, kind.0.part, kind.size()) == wanted)
    }

    /// The relocation for a branch out of its section. Its offset is that of the instruction.
    pub fn branch_relocation(&self) -> Option<RelocationKind> {
        self.relocations().find(|kind| kind.0.value == RelocationValue::Branch)
    }

    /// The bytes that alignment repeats in code.
    pub fn code_padding(&self) -> [u8; 4] {
        self.format.padding.to_le_bytes()
    }
}
