//! What a platform adds to plain ELF. Each method's default is right for one that adds nothing.

use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use super::places::Spot;
use super::{Object, SectionId, Target};
use crate::Arch;

/// Finds platforms. The crate's root implements it, so that no layer has to name one above itself.
pub trait Platforms: 'static {
    const ALL: &'static [&'static Self];

    fn of(arch: &Arch) -> &'static Self;
}

/// The conventions of a family of machines and of the runtime that loads their code.
pub trait Platform: Sync {
    /// Writes the name that sources and messages have for `target`.
    fn write_target_id(&self, target: &Target, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(target.arch().name())
    }

    /// The code that a runtime starts by name, such as a GPU's kernels, in the order of the code.
    fn entry_points<'a>(&self, _: &'a Object) -> Vec<EntryPoint<'a>> {
        Vec::new()
    }

    /// How many bytes of data come before the code at a symbol of the kind `Kernel`.
    fn header_size(&self, _: &Object) -> u64 {
        0
    }

    /// The fields in its data that hold a distance to code.
    fn code_offsets(&self, _: &Object) -> Vec<CodeOffset> {
        Vec::new()
    }

    /// The processor as the object's notes name it, which may be in another edition.
    fn arch_in_notes(&self, _: &Object) -> Option<&'static Arch> {
        None
    }

    /// What to tell a user who gives one of the platform's other files where an object is wanted.
    fn explain_file(&self, _bytes: &[u8]) -> Option<&'static str> {
        None
    }
}

pub struct EntryPoint<'a> {
    pub name: &'a str,
    /// The processor, in the mode that this code runs in.
    pub arch: &'static Arch,
    pub section: SectionId,
    pub range: Range<usize>,
}

/// A field of a record, which holds the distance from the record's start to some code.
pub struct CodeOffset {
    pub record: Spot,
    /// The field's bytes within the record.
    pub field: Range<usize>,
    pub distance: u64,
}

impl Target {
    pub(crate) fn platform(&self) -> &'static dyn Platform {
        <dyn Platform>::of(self.arch())
    }
}

impl Object {
    pub(crate) fn entry_points(&self) -> Vec<EntryPoint<'_>> {
        self.target.platform().entry_points(self)
    }
}
