//! Reads a relocatable or loadable ELF file into the model.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::Display;

use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};
use object::{Endianness, SectionIndex, elf};

use super::{BITCODE_MAGIC, RELRO_PADDING, is_alignment, symbol};
use crate::object::platform::{Platform, Platforms};
use crate::object::target::Identity;
use crate::object::{
    Group, Object, Place, Section, SectionFlags, SectionId, SectionKind, Symbol, SymbolId, Target,
    error, recover,
};
use crate::{ByteOrder, Error, ErrorKind, Registry, Result};

/// The tables that a writer makes again from the model.
const TABLES: [elf::SectionType; 15] = [
    elf::SHT_NULL,
    elf::SHT_SYMTAB,
    elf::SHT_DYNSYM,
    elf::SHT_STRTAB,
    elf::SHT_REL,
    elf::SHT_RELA,
    elf::SHT_GNU_VERSYM,
    elf::SHT_GNU_VERDEF,
    elf::SHT_GNU_VERNEED,
    elf::SHT_HASH,
    elf::SHT_GNU_HASH,
    elf::SHT_DYNAMIC,
    elf::SHT_GROUP,
    elf::SHT_SYMTAB_SHNDX,
    // LLVM's hint about which addresses matter is a list of symbol indices, which will change.
    elf::SectionType(0x6fff_4c03),
];
/// How many times its own size a file's sections and names may add up to. Names can share bytes.
const MAX_EXPANSION: usize = 4;

pub fn malformed(cause: impl Display) -> Error {
    error(ErrorKind::InvalidEncoding, format!("this ELF file is malformed: {cause}"))
}

/// Says what a file is, when it is not ELF.
fn not_elf(bytes: &[u8]) -> Error {
    let start = &bytes[..bytes.len().min(256)];
    let is_text = start.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace());
    let message = match bytes {
        [] => "this is empty, not a code object",
        _ if bytes.starts_with(BITCODE_MAGIC) => "this is LLVM bitcode, not yet a code object",
        _ if bytes.starts_with(b"!<arch>\n") => "this is an archive; `ar x` takes it apart",
        _ if is_text => "this is text, not a code object",
        _ => "this is not a code object: it has no ELF header",
    };
    let known = <dyn Platform>::ALL.iter().find_map(|platform| platform.explain_file(bytes));
    error(ErrorKind::InvalidEncoding, known.unwrap_or(message))
}

#[cfg(feature = "bundles")]
pub fn parse_header(bytes: &[u8]) -> Result<&super::Header> {
    let header = super::Header::parse(bytes).ok().filter(|header| header.is_little_endian());
    header.ok_or_else(|| malformed("it has no 64-bit little-endian header"))
}

impl Object {
    /// Whether `bytes` start as an ELF file does.
    pub fn is_elf(bytes: &[u8]) -> bool {
        bytes.starts_with(&elf::ELFMAG)
    }

    /// Reads a relocatable or a loadable ELF file.
    ///
    /// Linking is undone where it can be: each descriptor's entry offset, each pointer, and each
    /// reference that code makes to another section through the program counter is a relocation
    /// again, so that sections may change size before the object is written. On a machine that
    /// `[elf]` describes, only the pointers are, and code keeps its numbers.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        Self::read_in(Registry::default(), bytes)
    }

    /// As [`Self::read`], for the processors of `registry`.
    pub fn read_in(registry: Registry, bytes: &[u8]) -> Result<Self> {
        if !Self::is_elf(bytes) {
            return Err(not_elf(bytes));
        }
        let mut object = match elf::FileHeader32::<Endianness>::parse(bytes) {
            Ok(header) => Reader::read(registry, bytes, header),
            Err(_) => {
                let header = elf::FileHeader64::<Endianness>::parse(bytes);
                let header = header.map_err(|_| malformed("its header is cut off or invalid"))?;
                Reader::read(registry, bytes, header)
            }
        }?;
        recover::edition(&mut object);
        recover::references(&mut object);
        Ok(object)
    }
}

pub(super) struct Reader<'a, Elf: FileHeader> {
    pub bytes: &'a [u8],
    pub endian: Endianness,
    pub table: SectionTable<'a, Elf>,
    pub is_linked: bool,
    /// How many more bytes may be copied. Headers that overlap could otherwise fill memory.
    allowance: usize,
    pub object: Object,
    /// The model's section for each of the file's.
    sections: Vec<Option<SectionId>>,
}

/// The model's symbol for each entry of the table that the file's relocations use.
pub(super) type Symbols = Vec<Option<SymbolId>>;

impl<'a, Elf: FileHeader<Endian = Endianness>> Reader<'a, Elf> {
    fn read(registry: Registry, bytes: &'a [u8], header: &'a Elf) -> Result<Object> {
        let endian = header.endian().map_err(malformed)?;
        let identity = Identity {
            machine: header.e_machine(endian).0,
            address_size: if header.is_type_64() { 8 } else { 4 },
            byte_order: if header.is_big_endian() { ByteOrder::Big } else { ByteOrder::Little },
            os_abi: header.e_ident().os_abi.0,
            abi_version: header.e_ident().abi_version,
            flags: header.e_flags(endian).0,
        };
        let target = Target::from_identity(registry, identity)?;
        let table = header.sections(endian, bytes).map_err(malformed)?;
        if table.is_empty() {
            return Err(malformed("it has no section headers"));
        }
        let mut reader = Self {
            bytes,
            endian,
            is_linked: header.e_type(endian) != elf::ET_REL,
            allowance: bytes.len().saturating_mul(MAX_EXPANSION),
            object: Object::new(target),
            sections: Vec::new(),
            table,
        };
        reader.read_sections()?;
        let symbols = reader.read_symbols()?;
        reader.read_groups(&symbols)?;
        reader.read_relocations(&symbols)?;
        Ok(reader.object)
    }

    pub fn take(&mut self, bytes: object::Result<&'a [u8]>) -> Result<&'a [u8]> {
        let bytes = bytes.map_err(malformed)?;
        let left = self.allowance.checked_sub(bytes.len());
        self.allowance = left.ok_or_else(|| malformed("its sections or names overlap"))?;
        Ok(bytes)
    }

    fn name(&mut self, bytes: object::Result<&'a [u8]>) -> Result<String> {
        let bytes = self.take(bytes)?;
        let not_text = |_| malformed(format!("the name `{}` is not UTF-8", bytes.escape_ascii()));
        str::from_utf8(bytes).map(ToString::to_string).map_err(not_text)
    }

    pub fn section(&self, index: SectionIndex) -> Option<SectionId> {
        *self.sections.get(index.0)?
    }

    fn read_sections(&mut self) -> Result<()> {
        for entry in self.table.iter() {
            let name = self.name(self.table.section_name(self.endian, entry))?;
            let kind = entry.sh_type(self.endian);
            if !self.can_read(kind) {
                let name = name.escape_debug();
                let form = if self.object.target.format.elf.has_addends { "RELA" } else { "REL" };
                let cause = format!("holds relocations that are not in {form} form");
                return Err(malformed(format!("the section `{name}` {cause}")));
            }
            // Strings that no linker keeps are not the names of sections or symbols.
            let is_excluded = entry.sh_flags(self.endian).0 & elf::SHF_EXCLUDE.0 != 0;
            let is_table = TABLES.contains(&kind) && !(kind == elf::SHT_STRTAB && is_excluded)
                || self.is_linked && (name == RELRO_PADDING || kind == elf::SHT_RELR);
            let section = (!is_table).then(|| self.read_section(name, entry)).transpose()?;
            self.sections.push(section.map(|section| self.object.add_section(section)));
        }
        Ok(())
    }

    fn read_section(&mut self, name: String, entry: &'a Elf::SectionHeader) -> Result<Section> {
        let fault = |what| malformed(format!("the section `{}` {what}", name.escape_debug()));
        let (endian, kind) = (self.endian, entry.sh_type(self.endian));
        let [address, size, align, entry_size]: [u64; 4] = [
            entry.sh_addr(endian),
            entry.sh_size(endian),
            entry.sh_addralign(endian),
            entry.sh_entsize(endian),
        ]
        .map(Into::into);
        if !is_alignment(align.max(1)) {
            return Err(fault("has an alignment that is not a power of two below 4 GiB"));
        } else if address.checked_add(size).is_none() {
            return Err(fault("runs past the end of memory"));
        } else if u32::try_from(entry_size).is_err() {
            return Err(fault("has entries of more than 4 GiB"));
        }
        let data =
            entry.data(endian, self.bytes).map_err(|_| fault("runs past the end of the file"));
        let data = self.take(Ok(data?))?.to_vec();
        let mut flags =
            SectionFlags::from_bits_retain(entry.sh_flags(endian).0 & !elf::SHF_GROUP.0);
        let is_placed = self.is_linked && flags.contains(SectionFlags::ALLOC);
        // Once linked, entries must stay where they are.
        if is_placed || entry_size == 0 {
            flags -= SectionFlags::MERGE | SectionFlags::STRINGS;
        }
        Ok(Section {
            kind: SectionKind(kind.0),
            flags,
            align: align.max(1),
            entry_size: if flags.contains(SectionFlags::MERGE) { entry_size } else { 0 },
            reserved: if kind == elf::SHT_NOBITS { size } else { 0 },
            address: is_placed.then_some(address),
            data,
            ..Section::new(name)
        })
    }

    /// Each entry of one table. Those in a section that the model leaves out are `None`.
    fn symbol_table(&mut self, kind: elf::SectionType) -> Result<Vec<Option<Symbol>>> {
        let (endian, target) = (self.endian, self.object.target);
        let table = self.table.symbols(endian, self.bytes, kind).map_err(malformed)?;
        let versions = match kind {
            elf::SHT_DYNSYM => self.table.versions(endian, self.bytes).map_err(malformed)?,
            _ => None,
        };
        // Once linked, the value of a thread's variable is counted from the first such section.
        let mut sections = self.object.sections.iter();
        let of_threads = sections.find(|it| it.flags.contains(SectionFlags::THREAD_LOCAL));
        let thread_start = of_threads.and_then(|it| it.address).unwrap_or(0);
        let symbols = table.enumerate().map(|(index, entry)| {
            let section = table.symbol_section(endian, entry, index).map_err(malformed)?;
            let home = section.and_then(|index| self.section(index)).map(|id| {
                let start = if entry.st_type() == elf::STT_TLS { thread_start } else { 0 };
                let address = start.wrapping_add(entry.st_value(endian).into());
                Place::Section(id, address.wrapping_sub(self.object[id].address.unwrap_or(0)))
            });
            if index.0 == 0 || home.is_none() && section.is_some_and(|it| it.0 < self.table.len()) {
                return Ok(None);
            }
            let mut name = self.name(table.symbol_name(endian, entry))?;
            // An older version shares its name with the present one. An object calls it `name@old`.
            if let Some(versions) = &versions
                && let own = versions.version_index(endian, index)
                && own.is_hidden()
                && let Some(version) = versions.version(own.index()).map_err(malformed)?
            {
                name = format!("{name}@{}", self.name(Ok(version.name()))?);
            }
            if entry.st_type() == elf::STT_SECTION {
                name.clear();
            }
            symbol::decode(&target, name, entry, home).map(Some)
        });
        symbols.collect()
    }

    fn read_symbols(&mut self) -> Result<Symbols> {
        let mut symbols = Vec::new();
        for symbol in self.symbol_table(elf::SHT_SYMTAB)? {
            symbols.push(symbol.map(|symbol| self.object.add_symbol(symbol)));
        }
        if !self.is_linked {
            return Ok(symbols);
        }
        // A stripped file has only the dynamic symbols; any other has each of them twice.
        let known = self.object.symbols().map(|(id, symbol)| (symbol.clone(), id));
        let known: std::collections::HashMap<_, _> = known.collect();
        let dynamic = self.symbol_table(elf::SHT_DYNSYM)?.into_iter().map(|symbol| {
            let symbol = symbol?;
            Some(known.get(&symbol).copied().unwrap_or_else(|| self.object.add_symbol(symbol)))
        });
        Ok(dynamic.collect())
    }

    fn read_groups(&mut self, symbols: &Symbols) -> Result<()> {
        for entry in self.table.iter() {
            let group = entry.group(self.endian, self.bytes).map_err(malformed)?;
            let Some((flags, members)) = group else { continue };
            self.take(entry.data(self.endian, self.bytes))?;
            let signature = symbol_at(symbols, entry.sh_info(self.endian))?;
            if self.object.name_of(signature).is_empty() {
                return Err(malformed("a group has no name"));
            }
            for member in members {
                if let Some(id) = self.section(SectionIndex(member.get(self.endian) as usize)) {
                    let comdat = flags.0 & elf::GRP_COMDAT.0 != 0;
                    self.object[id].group = Some(Group { signature, comdat });
                }
            }
        }
        Ok(())
    }
}

pub(super) fn symbol_at(symbols: &Symbols, index: u32) -> Result<SymbolId> {
    let symbol = symbols.get(index as usize).copied().flatten();
    symbol.ok_or_else(|| malformed(format!("it refers to symbol {index}, which it does not have")))
}
