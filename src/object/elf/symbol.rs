//! A symbol's entry in ELF, in both directions.

use alloc::format;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;

use object::write::elf::Sym;
use object::{Endianness, elf, read};

use super::{Encoder, check_fits};
use crate::object::{Binding, Place, SectionId, Symbol, SymbolKind, Target, Visibility, error};
use crate::{ErrorKind, Result};

const KINDS: [(SymbolKind, elf::SymbolType); 7] = [
    (SymbolKind::None, elf::STT_NOTYPE),
    (SymbolKind::Object, elf::STT_OBJECT),
    (SymbolKind::Function, elf::STT_FUNC),
    (SymbolKind::File, elf::STT_FILE),
    (SymbolKind::ThreadLocal, elf::STT_TLS),
    (SymbolKind::Kernel, elf::SymbolType(elf::STT_LOOS)),
    (SymbolKind::IndirectFunction, elf::STT_GNU_IFUNC),
];
const BINDINGS: [(Binding, elf::SymbolBind); 3] = [
    (Binding::Local, elf::STB_LOCAL),
    (Binding::Global, elf::STB_GLOBAL),
    (Binding::Weak, elf::STB_WEAK),
];
const VISIBILITIES: [Visibility; 4] =
    [Visibility::Default, Visibility::Internal, Visibility::Hidden, Visibility::Protected];
/// The section index of [`Place::Shared`].
const SHARED: elf::SymbolSection = elf::SymbolSection(elf::SHN_LOPROC);

fn to_elf<A: PartialEq, B: Copy>(table: &[(A, B)], ours: A) -> B {
    table.iter().find(|row| row.0 == ours).unwrap_or(&table[0]).1
}

fn from_elf<A: Copy, B: PartialEq>(table: &[(A, B)], theirs: B) -> Option<A> {
    table.iter().find(|row| row.1 == theirs).map(|row| row.0)
}

/// The symbol of an entry. `home` is its place if the entry names a section.
pub fn decode(
    target: &Target,
    name: String,
    entry: &impl read::elf::Sym<Endian = Endianness>,
    home: Option<Place>,
) -> Result<Symbol> {
    let unknown = |what| {
        let message = format!("the symbol `{}` has an unknown {what}", name.escape_debug());
        error(ErrorKind::InvalidEncoding, message)
    };
    let (endian, is_plain) = (target.encoder().endian(), target.is_plain());
    let value = entry.st_value(endian).into();
    let place = match entry.st_shndx(endian) {
        elf::SHN_UNDEF => Place::Undefined,
        elf::SHN_ABS => Place::Absolute(value),
        elf::SHN_COMMON | SHARED if !super::is_alignment(value) => {
            return Err(unknown("alignment"));
        }
        elf::SHN_COMMON => Place::Common { align: value },
        SHARED if !is_plain => Place::Shared { align: value },
        _ => home.ok_or_else(|| unknown("section"))?,
    };
    let kind = match entry.st_type() {
        elf::STT_SECTION => SymbolKind::None,
        // A system gives this number its meaning.
        elf::STT_GNU_IFUNC if is_plain => SymbolKind::IndirectFunction,
        kind => from_elf(&KINDS, kind).ok_or_else(|| unknown("type"))?,
    };
    let binding = match entry.st_bind() {
        // To a linker, it is one of several equal definitions.
        elf::STB_GNU_UNIQUE if is_plain => Binding::Weak,
        binding => from_elf(&BINDINGS, binding).ok_or_else(|| unknown("binding"))?,
    };
    let visibility = VISIBILITIES[usize::from(entry.st_visibility().0)];
    Ok(Symbol { name, place, size: entry.st_size(endian).into(), kind, binding, visibility })
}

/// A table of strings, each ended by a zero.
pub struct Strings(pub Vec<u8>);

impl Strings {
    pub fn new() -> Self {
        Self(vec![0])
    }

    pub fn add(&mut self, name: &str) -> Result<u32> {
        if name.contains('\0') {
            let message = format!("the name `{}` has a zero byte", name.escape_debug());
            return Err(error(ErrorKind::Syntax, message));
        }
        let offset = if name.is_empty() { 0 } else { self.0.len() };
        self.0.extend(name.bytes().chain((!name.is_empty()).then_some(0)));
        Ok(offset as u32)
    }
}

/// A symbol table being written. The local symbols must come first.
pub struct SymbolTable {
    elf: Encoder,
    pub entries: Vec<u8>,
    pub strings: Strings,
    /// How many entries there are, the empty first one included.
    pub count: u32,
    pub locals: u32,
}

impl SymbolTable {
    pub fn new(elf: Encoder) -> Self {
        let mut entries = Vec::new();
        elf.null_symbol(&mut entries);
        Self { elf, entries, strings: Strings::new(), count: 1, locals: 1 }
    }

    /// Adds `symbol` and returns its index. `home` gives a section's index and address.
    pub fn add(
        &mut self,
        symbol: &Symbol,
        binding: Binding,
        home: impl Fn(SectionId) -> (u32, u64),
    ) -> Result<u32> {
        let of = |what| format!("the {what} of `{}`", symbol.name.escape_debug());
        if let Place::Absolute(value) | Place::Section(_, value) = symbol.place {
            check_fits(self.elf, value, || of("value"))?;
        }
        check_fits(self.elf, symbol.size, || of("size"))?;
        let name = self.strings.add(&symbol.name)?;
        Ok(self.add_named(name, symbol, binding, home))
    }

    /// As [`Self::add`], for a symbol whose name is in the strings already.
    pub fn add_named(
        &mut self,
        st_name: u32,
        symbol: &Symbol,
        binding: Binding,
        home: impl Fn(SectionId) -> (u32, u64),
    ) -> u32 {
        let (st_shndx, st_value) = match symbol.place {
            Place::Undefined => (elf::SHN_UNDEF, 0),
            Place::Absolute(value) => (elf::SHN_ABS, value),
            Place::Common { align } => (elf::SHN_COMMON, align),
            Place::Shared { align } => (SHARED, align),
            Place::Section(id, offset) => {
                let (index, address) = home(id);
                (elf::SymbolSection::new(index), address.wrapping_add(offset))
            }
        };
        self.push(&Sym {
            section: None,
            st_name,
            st_info: to_elf(&BINDINGS, binding) | to_elf(&KINDS, symbol.kind),
            st_other: elf::SymbolOther(symbol.visibility as u8),
            st_shndx,
            st_value,
            st_size: symbol.size,
        })
    }

    /// Adds the symbol that stands for the section with this index.
    pub fn add_section(&mut self, index: u32) -> u32 {
        self.push(&Sym {
            section: Some(index),
            st_name: 0,
            st_info: elf::STB_LOCAL | elf::STT_SECTION,
            st_other: elf::SymbolOther(0),
            st_shndx: elf::SHN_UNDEF,
            st_value: 0,
            st_size: 0,
        })
    }

    fn push(&mut self, entry: &Sym) -> u32 {
        self.elf.symbol(&mut self.entries, entry);
        self.locals += u32::from(entry.st_info.st_bind() == elf::STB_LOCAL);
        self.count += 1;
        self.count - 1
    }
}
