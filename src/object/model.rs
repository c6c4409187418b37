//! A code object in memory: what the assembler builds, the readers give and the writers take.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::{Index, IndexMut};

use object::elf;

use super::{RelocationKind, Target, error};
use crate::{ErrorKind, Instruction, Result};

/// Sections, symbols and relocations for one target.
///
/// Values are relative to their section, even in an object read from a loadable file. The tables
/// that a writer makes by itself (symbols, strings, hashes, relocations) are not among the sections.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Object {
    /// The processor, its features and the code object version.
    pub target: Target,
    /// In file order.
    pub sections: Vec<Section>,
    /// In any order; a writer puts the local ones first.
    pub symbols: Vec<Symbol>,
}

/// An index into [`Object::sections`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SectionId(pub usize);

/// An index into [`Object::symbols`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(pub usize);

impl Object {
    /// An object with nothing in it.
    pub fn new(target: Target) -> Self {
        Self { target, sections: Vec::new(), symbols: Vec::new() }
    }

    /// Appends a section.
    pub fn add_section(&mut self, section: Section) -> SectionId {
        self.sections.push(section);
        SectionId(self.sections.len() - 1)
    }

    /// Appends a symbol.
    pub fn add_symbol(&mut self, symbol: Symbol) -> SymbolId {
        self.symbols.push(symbol);
        SymbolId(self.symbols.len() - 1)
    }

    /// The first section of this name.
    pub fn find_section(&self, name: &str) -> Option<SectionId> {
        self.sections.iter().position(|section| section.name == name).map(SectionId)
    }

    /// The first symbol of this name.
    pub fn find_symbol(&self, name: &str) -> Option<SymbolId> {
        self.symbols.iter().position(|symbol| symbol.name == name).map(SymbolId)
    }

    /// Replaces the instruction at `offset` with one of the same length.
    ///
    /// For an edit that moves code, go through a [listing](crate::asm::listing).
    pub fn patch(&mut self, section: SectionId, offset: usize, new: Instruction) -> Result<()> {
        let section = &mut self[section];
        let bytes = section.data.get_mut(offset..).unwrap_or_default();
        let old = new.arch().decoder(bytes).next().map_or(0, |decoded| decoded.bytes.len());
        if old != new.len() {
            let message =
                format!("`{new}` has {} bytes, and what it replaces has {old}", new.len());
            return Err(error(ErrorKind::OutOfRange, message));
        }
        let range = offset as u64..(offset + old) as u64;
        if section.relocations.iter().any(|relocation| range.contains(&relocation.offset)) {
            let message = format!("the instruction at {offset:#x} refers to a symbol");
            return Err(error(ErrorKind::Illegal, message).with_help("remove its relocation first"));
        }
        new.encode_into(bytes).map(drop)
    }

    /// Each section with its index.
    pub fn sections(&self) -> impl Iterator<Item = (SectionId, &Section)> + Clone {
        self.sections.iter().enumerate().map(|(index, section)| (SectionId(index), section))
    }

    /// Each symbol with its index.
    pub fn symbols(&self) -> impl Iterator<Item = (SymbolId, &Symbol)> + Clone {
        self.symbols.iter().enumerate().map(|(index, symbol)| (SymbolId(index), symbol))
    }
}

macro_rules! index_by {
    ($id:ty => $item:ty, $list:ident) => {
        impl Index<$id> for Object {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$list[id.0]
            }
        }

        impl IndexMut<$id> for Object {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$list[id.0]
            }
        }
    };
}

index_by!(SectionId => Section, sections);
index_by!(SymbolId => Symbol, symbols);

/// A named run of code or data.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Section {
    /// Such as `.text`. Two sections may share one.
    pub name: String,
    /// What it holds.
    pub kind: SectionKind,
    /// How it is loaded.
    pub flags: SectionFlags,
    /// A power of two.
    pub align: u64,
    /// The size of one entry of a mergeable section, else zero.
    pub entry_size: u64,
    /// The group that a linker keeps or drops as a whole.
    pub group: Option<Group>,
    /// The contents. Empty for [`SectionKind::NOBITS`].
    pub data: Vec<u8>,
    /// The size of a [`SectionKind::NOBITS`] section, else zero.
    pub reserved: u64,
    /// The places in `data` that a linker or loader fills in.
    pub relocations: Vec<Relocation>,
    /// Where it lay in the loadable file that it was read from. Writers ignore it.
    pub address: Option<u64>,
}

impl Section {
    /// An empty section, of the kind and with the flags that ELF's conventions give `name`.
    pub fn new(name: impl Into<String>) -> Self {
        use SectionFlags as F;
        use SectionKind as K;
        let name = name.into();
        let family = name.match_indices('.').nth(1).map_or(&*name, |(dot, _)| &name[..dot]);
        let (kind, flags) = match family {
            ".text" | ".init" | ".fini" => (K::PROGBITS, F::ALLOC | F::EXECUTE),
            ".rodata" | ".rodata1" => (K::PROGBITS, F::ALLOC),
            ".data" | ".data1" => (K::PROGBITS, F::ALLOC | F::WRITE),
            ".bss" => (K::NOBITS, F::ALLOC | F::WRITE),
            ".init_array" => (K::INIT_ARRAY, F::ALLOC | F::WRITE),
            ".fini_array" => (K::FINI_ARRAY, F::ALLOC | F::WRITE),
            _ if name.starts_with(".note") => (K::NOTE, F::empty()),
            _ => (K::PROGBITS, F::empty()),
        };
        Self {
            name,
            kind,
            flags,
            align: 1,
            entry_size: 0,
            group: None,
            data: Vec::new(),
            reserved: 0,
            relocations: Vec::new(),
            address: None,
        }
    }

    /// Its size in memory.
    pub fn size(&self) -> u64 {
        self.data.len() as u64 + self.reserved
    }

    /// Whether it holds instructions.
    pub fn is_code(&self) -> bool {
        self.flags.contains(SectionFlags::EXECUTE)
    }

    /// Whether it takes up memory when the object is loaded.
    pub fn is_loaded(&self) -> bool {
        self.flags.contains(SectionFlags::ALLOC)
    }
}

/// ELF's `sh_type`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SectionKind(pub u32);

impl SectionKind {
    /// Code or data.
    pub const PROGBITS: Self = Self(elf::SHT_PROGBITS.0);
    /// Zeros that take no room in the file.
    pub const NOBITS: Self = Self(elf::SHT_NOBITS.0);
    /// Notes, such as the metadata.
    pub const NOTE: Self = Self(elf::SHT_NOTE.0);
    /// Strings that other sections refer to by offset.
    pub const STRINGS: Self = Self(elf::SHT_STRTAB.0);
    /// Pointers to constructors.
    pub const INIT_ARRAY: Self = Self(elf::SHT_INIT_ARRAY.0);
    /// Pointers to destructors.
    pub const FINI_ARRAY: Self = Self(elf::SHT_FINI_ARRAY.0);

    /// The kinds that `.section` can name after `@`.
    pub const NAMES: [(&str, Self); 5] = [
        ("progbits", Self::PROGBITS),
        ("nobits", Self::NOBITS),
        ("note", Self::NOTE),
        ("init_array", Self::INIT_ARRAY),
        ("fini_array", Self::FINI_ARRAY),
    ];
}

bitflags::bitflags! {
    /// ELF's `sh_flags`. The flag for a group follows from [`Section::group`].
    #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
    pub struct SectionFlags: u64 {
        /// Loaded into memory.
        const ALLOC = elf::SHF_ALLOC.0;
        /// Writable.
        const WRITE = elf::SHF_WRITE.0;
        /// Holds instructions.
        const EXECUTE = elf::SHF_EXECINSTR.0;
        /// A linker may merge equal entries.
        const MERGE = elf::SHF_MERGE.0;
        /// The entries are strings.
        const STRINGS = elf::SHF_STRINGS.0;
        /// A linker keeps it even if nothing refers to it.
        const RETAIN = elf::SHF_GNU_RETAIN.0;
        /// A linker leaves it out.
        const EXCLUDE = elf::SHF_EXCLUDE.0;
        /// Each thread has a copy.
        const THREAD_LOCAL = elf::SHF_TLS.0;
    }
}

impl SectionFlags {
    /// The letter in `.section` of each flag that every machine has.
    pub const LETTERS: [(char, Self); 7] = [
        ('a', Self::ALLOC),
        ('e', Self::EXCLUDE),
        ('x', Self::EXECUTE),
        ('w', Self::WRITE),
        ('M', Self::MERGE),
        ('S', Self::STRINGS),
        ('R', Self::RETAIN),
    ];

    /// The letter of each flag.
    pub(crate) fn letters() -> impl Iterator<Item = (char, Self)> {
        Self::LETTERS.into_iter().chain([('T', Self::THREAD_LOCAL)])
    }
}

/// The sections with one signature form a group.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Group {
    /// The symbol whose name is the group's. It may be undefined.
    pub signature: SymbolId,
    /// Whether a linker keeps only the first group of this name.
    pub comdat: bool,
}

/// A name for a place or a value.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Symbol {
    /// Empty for the start of a section, or for a place that only a relocation refers to.
    pub name: String,
    /// Where it is.
    pub place: Place,
    /// The size of what it names, or zero.
    pub size: u64,
    /// What it names.
    pub kind: SymbolKind,
    /// Which objects see it. One that is undefined and local is written as global.
    pub binding: Binding,
    /// Whether it is seen, and can be replaced, from outside a loadable object.
    pub visibility: Visibility,
}

impl Symbol {
    /// A local symbol with no size and no kind.
    pub fn new(name: impl Into<String>, place: Place) -> Self {
        Self {
            name: name.into(),
            place,
            size: 0,
            kind: SymbolKind::None,
            binding: Binding::Local,
            visibility: Visibility::Default,
        }
    }

    /// Whether writers leave it out of the symbol table: it is local, and nameless or `.L…`.
    pub fn is_temporary(&self) -> bool {
        self.binding == Binding::Local && (self.name.is_empty() || self.name.starts_with(".L"))
    }
}

/// Where a symbol is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Place {
    /// In another object.
    Undefined,
    /// Nowhere: it is this number.
    Absolute(u64),
    /// At this offset in a section.
    Section(SectionId, u64),
    /// In zeroed memory that a linker allocates, as `.comm` asks.
    Common {
        /// A power of two.
        align: u64,
    },
    /// In a work-group's shared memory, as `.amdgpu_lds` asks.
    Shared {
        /// A power of two.
        align: u64,
    },
}

/// What a symbol names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SymbolKind {
    /// Nothing is said.
    None,
    /// Data.
    Object,
    /// Code.
    Function,
    /// The source file.
    File,
    /// A kernel that starts with an `amd_kernel_code_t`, as `.amdgpu_hsa_kernel` marks it.
    Kernel,
    /// Data of which each thread has a copy.
    ThreadLocal,
    /// Code that a loader calls to learn which function the name stands for.
    IndirectFunction,
}

/// Which objects see a symbol.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Binding {
    /// Only its own.
    Local,
    /// All.
    Global,
    /// All, but a global one of that name wins.
    Weak,
}

/// How a symbol is seen from outside a loadable object. The order is ELF's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Visibility {
    /// Exported, and another object may replace it.
    Default,
    /// As [`Self::Hidden`].
    Internal,
    /// Not exported.
    Hidden,
    /// Exported, and not replaceable.
    Protected,
}

/// A place that is filled in from a symbol's address.
///
/// The symbol may be local or temporary: the writer turns it into an offset from its section.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Relocation {
    /// Of the first byte to fill, in its section.
    pub offset: u64,
    /// How the value is computed, and how wide it is.
    pub kind: RelocationKind,
    /// Whose address.
    pub symbol: SymbolId,
    /// Added to that address.
    pub addend: i64,
}
