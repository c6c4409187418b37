//! Code objects: ELF files of kernels, with their descriptors and metadata.
//!
//! An [`Object`] comes from the assembler or from [`Object::read`], and becomes a file through
//! [`Object::to_relocatable`] or [`Object::to_loadable`]. [`Object::kernels`] looks inside it, and
//! a [`Linker`] joins several.

#[cfg(feature = "bundles")]
pub mod bundle;
pub(crate) mod dwarf;
mod elf;
mod kernel;
mod link;
mod magic;
pub(crate) mod metadata;
mod model;
pub(crate) mod note;
pub(crate) mod pc_relative;
pub(crate) mod places;
pub(crate) mod prologue;
mod recover;
mod relocation;
mod target;

pub use kernel::{Excess, Kernel};
pub use link::Linker;
pub use metadata::Metadata;
pub use model::{
    Binding, Group, Object, Place, Relocation, Section, SectionFlags, SectionId, SectionKind,
    Symbol, SymbolId, SymbolKind, Visibility,
};
pub use relocation::RelocationKind;
pub use target::{Setting, Target};

use crate::{Error, ErrorKind, Span};

/// An error that belongs to no place in a text.
fn error(kind: ErrorKind, message: impl Into<alloc::string::String>) -> Error {
    Error::new(kind, Span::default(), message)
}
