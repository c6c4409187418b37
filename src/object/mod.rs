//! Code objects: ELF files of kernels, with their descriptors and metadata.

mod model;
mod relocation;
mod target;

pub use model::{
    Binding, Group, Object, Place, Relocation, Section, SectionFlags, SectionId, SectionKind,
    Symbol, SymbolId, SymbolKind, Visibility,
};
pub use relocation::RelocationKind;
pub use target::Target;
