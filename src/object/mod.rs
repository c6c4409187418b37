//! ELF objects for any machine: the model, its reader and writers, the linker and DWARF.

pub(crate) mod dwarf;
pub(crate) mod elf;
mod link;
mod model;
pub(crate) mod pc_relative;
pub(crate) mod places;
pub(crate) mod platform;
pub(crate) mod prologue;
pub(crate) mod recover;
mod relocation;
pub(crate) mod target;

pub use link::Linker;
pub use model::{
    Binding, Group, Object, Place, Relocation, Section, SectionFlags, SectionId, SectionKind,
    Symbol, SymbolId, SymbolKind, Visibility,
};
pub use relocation::RelocationKind;
pub use target::{Setting, Target};

use crate::{Error, ErrorKind, Span};

/// An error that belongs to no place in a text.
pub(crate) fn error(kind: ErrorKind, message: impl Into<alloc::string::String>) -> Error {
    Error::new(kind, Span::default(), message)
}
