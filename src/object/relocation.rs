//! The kinds of relocation, and how each is computed.

use crate::table::{self, RelocationValue};

/// How a relocation's value is computed, and how wide it is. A [`Target`](super::Target) has them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RelocationKind(pub(super) &'static table::Relocation);

impl RelocationKind {
    /// Its name in ELF.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// What follows the first `@` after a symbol to ask for it.
    pub fn specifier(self) -> Option<&'static str> {
        self.0.specifier
    }

    /// How many bytes it fills.
    pub fn size(self) -> usize {
        self.0.size.into()
    }

    /// Whether its value is counted from the place that it fills.
    pub fn is_relative(self) -> bool {
        !matches!(self.0.value, RelocationValue::Absolute | RelocationValue::LoadBase)
    }
}
