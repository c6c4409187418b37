//! Reads a relocatable or loadable ELF file into the model.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::Display;

use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, Sym};
use object::{LittleEndian, SectionIndex, elf};

use super::{BITCODE_MAGIC, ENDIAN, Header, POINTER, RELRO_PADDING, is_alignment, symbol};
use crate::object::places::AddressMap;
use crate::object::platform::{Platform, Platforms};
use crate::object::target::Identity;
use crate::object::{
    Group, Object, Place, Relocation, Section, SectionFlags, SectionId, SectionKind, Symbol,
    SymbolId, Target, error, recover,
};
use crate::table::RelocationValue;
use crate::{Error, ErrorKind, Registry, Result};

type Entry = elf::SectionHeader64<LittleEndian>;

/// The tables that a writer makes again from the model.
const TABLES: [elf::SectionType; 11] = [
    elf::SHT_NULL,
    elf::SHT_SYMTAB,
    elf::SHT_DYNSYM,
    elf::SHT_STRTAB,
    elf::SHT_RELA,
    elf::SHT_HASH,
    elf::SHT_GNU_HASH,
    elf::SHT_DYNAMIC,
    elf::SHT_GROUP,
    elf::SHT_SYMTAB_SHNDX,
    // LLVM's hint about which addresses matter is a list of symbol indices, which will change.
    elf::SectionType(0x6fff_4c03),
];
/// Relocations in forms that no tool writes for these machines by default.
const UNSUPPORTED: [elf::SectionType; 3] = [elf::SHT_REL, elf::SHT_RELR, elf::SHT_CREL];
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

pub fn parse_header(bytes: &[u8]) -> Result<&Header> {
    let header = Header::parse(bytes).ok().filter(|header| header.is_little_endian());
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
    /// again, so that sections may change size before the object is written.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        Self::read_in(Registry::default(), bytes)
    }

    /// As [`Self::read`], for the processors of `registry`.
    pub fn read_in(registry: Registry, bytes: &[u8]) -> Result<Self> {
        if !Self::is_elf(bytes) {
            return Err(not_elf(bytes));
        }
        let header = parse_header(bytes)?;
        let identity = Identity {
            machine: header.e_machine(ENDIAN).0,
            os_abi: header.e_ident.os_abi.0,
            abi_version: header.e_ident.abi_version,
            flags: header.e_flags(ENDIAN).0,
        };
        let target = Target::from_identity(registry, identity)?;
        let table = header.sections(ENDIAN, bytes).map_err(malformed)?;
        if table.is_empty() {
            return Err(malformed("it has no section headers"));
        }
        let mut reader = Reader {
            bytes,
            is_linked: header.e_type(ENDIAN) != elf::ET_REL,
            allowance: bytes.len().saturating_mul(MAX_EXPANSION),
            object: Self::new(target),
            sections: Vec::new(),
            table,
        };
        reader.read_sections()?;
        let symbols = reader.read_symbols()?;
        reader.read_groups(&symbols)?;
        reader.read_relocations(&symbols)?;
        recover::edition(&mut reader.object);
        recover::references(&mut reader.object);
        Ok(reader.object)
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    table: SectionTable<'a, Header>,
    is_linked: bool,
    /// How many more bytes may be copied. Headers that overlap could otherwise fill memory.
    allowance: usize,
    object: Object,
    /// The model's section for each of the file's.
    sections: Vec<Option<SectionId>>,
}

/// The model's symbol for each entry of the table that the file's relocations use.
type Symbols = Vec<Option<SymbolId>>;

impl<'a> Reader<'a> {
    fn take(&mut self, bytes: object::Result<&'a [u8]>) -> Result<&'a [u8]> {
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

    fn section(&self, index: SectionIndex) -> Option<SectionId> {
        *self.sections.get(index.0)?
    }

    fn read_sections(&mut self) -> Result<()> {
        for entry in self.table.iter() {
            let name = self.name(self.table.section_name(ENDIAN, entry))?;
            let kind = entry.sh_type(ENDIAN);
            // Strings that no linker keeps are not the names of sections or symbols.
            let is_excluded = entry.sh_flags(ENDIAN).0 & elf::SHF_EXCLUDE.0 != 0;
            let is_table = TABLES.contains(&kind) && !(kind == elf::SHT_STRTAB && is_excluded)
                || self.is_linked && name == RELRO_PADDING;
            let section = (!is_table).then(|| self.read_section(name, entry)).transpose()?;
            self.sections.push(section.map(|section| self.object.add_section(section)));
        }
        Ok(())
    }

    fn read_section(&mut self, name: String, entry: &'a Entry) -> Result<Section> {
        let fault = |what| malformed(format!("the section `{}` {what}", name.escape_debug()));
        let (kind, size) = (entry.sh_type(ENDIAN), entry.sh_size(ENDIAN));
        let align = entry.sh_addralign(ENDIAN).max(1);
        if UNSUPPORTED.contains(&kind) {
            return Err(fault("holds relocations that are not in RELA form"));
        } else if !is_alignment(align) {
            return Err(fault("has an alignment that is not a power of two below 4 GiB"));
        } else if entry.sh_addr(ENDIAN).checked_add(size).is_none() {
            return Err(fault("runs past the end of memory"));
        } else if u32::try_from(entry.sh_entsize(ENDIAN)).is_err() {
            return Err(fault("has entries of more than 4 GiB"));
        }
        let data =
            entry.data(ENDIAN, self.bytes).map_err(|_| fault("runs past the end of the file"));
        let data = self.take(Ok(data?))?.to_vec();
        let mut flags =
            SectionFlags::from_bits_retain(entry.sh_flags(ENDIAN).0 & !elf::SHF_GROUP.0);
        let is_placed = self.is_linked && flags.contains(SectionFlags::ALLOC);
        // Once linked, entries must stay where they are.
        if is_placed || entry.sh_entsize(ENDIAN) == 0 {
            flags -= SectionFlags::MERGE | SectionFlags::STRINGS;
        }
        Ok(Section {
            kind: SectionKind(kind.0),
            flags,
            align,
            entry_size: if flags.contains(SectionFlags::MERGE) {
                entry.sh_entsize(ENDIAN)
            } else {
                0
            },
            reserved: if kind == elf::SHT_NOBITS { size } else { 0 },
            address: is_placed.then(|| entry.sh_addr(ENDIAN)),
            data,
            ..Section::new(name)
        })
    }

    /// Each entry of one table. Those in a section that the model leaves out are `None`.
    fn symbol_table(&mut self, kind: elf::SectionType) -> Result<Vec<Option<Symbol>>> {
        let table = self.table.symbols(ENDIAN, self.bytes, kind).map_err(malformed)?;
        let symbols = table.enumerate().map(|(index, entry)| {
            let section = table.symbol_section(ENDIAN, entry, index).map_err(malformed)?;
            let home = section.and_then(|index| self.section(index)).map(|id| {
                let address = self.object[id].address.unwrap_or(0);
                Place::Section(id, entry.st_value(ENDIAN).wrapping_sub(address))
            });
            if index.0 == 0 || home.is_none() && section.is_some_and(|it| it.0 < self.table.len()) {
                return Ok(None);
            }
            let name = self.name(table.symbol_name(ENDIAN, entry))?;
            let is_section = entry.st_type() == elf::STT_SECTION;
            symbol::decode(if is_section { String::new() } else { name }, entry, home).map(Some)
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
            let group = entry.group(ENDIAN, self.bytes).map_err(malformed)?;
            let Some((flags, members)) = group else { continue };
            self.take(entry.data(ENDIAN, self.bytes))?;
            let signature = symbol_at(symbols, entry.sh_info(ENDIAN))?;
            if self.object.name_of(signature).is_empty() {
                return Err(malformed("a group has no name"));
            }
            for member in members {
                if let Some(id) = self.section(SectionIndex(member.get(ENDIAN) as usize)) {
                    let comdat = flags.0 & elf::GRP_COMDAT.0 != 0;
                    self.object[id].group = Some(Group { signature, comdat });
                }
            }
        }
        Ok(())
    }

    fn read_relocations(&mut self, symbols: &Symbols) -> Result<()> {
        let map = AddressMap::new(&self.object);
        for entry in self.table.iter() {
            let table = entry.rela(ENDIAN, self.bytes).map_err(malformed)?;
            // Those that a linker was told to keep have been applied already.
            let is_applied = self.is_linked && entry.sh_flags(ENDIAN).0 & elf::SHF_ALLOC.0 == 0;
            let Some((table, _)) = table.filter(|_| !is_applied) else { continue };
            self.take(entry.data(ENDIAN, self.bytes))?;
            for rela in table.iter().filter(|rela| rela.r_type(ENDIAN, false).0 != 0) {
                let offset = rela.r_offset(ENDIAN);
                let place = match self.is_linked {
                    true => map.find(offset),
                    false => self.section(entry.info_link(ENDIAN)).map(|id| (id, offset)),
                };
                let outside =
                    || malformed(format!("the relocation at {offset:#x} is in no section"));
                let (id, offset) = place.ok_or_else(outside)?;
                let relocation = self.relocation(rela, offset, symbols, &map)?;
                let room = (self.object[id].data.len() as u64).saturating_sub(offset);
                if room < relocation.kind.size() as u64 {
                    return Err(outside());
                }
                self.object[id].relocations.push(relocation);
            }
        }
        Ok(())
    }

    fn relocation(
        &mut self,
        rela: &elf::Rela64<LittleEndian>,
        offset: u64,
        symbols: &Symbols,
        map: &AddressMap,
    ) -> Result<Relocation> {
        let (number, addend) = (rela.r_type(ENDIAN, false).0, rela.r_addend(ENDIAN));
        let target = self.object.target;
        let unknown = || malformed(format!("relocation type {number} is unknown"));
        let kind = target.relocations().find(|kind| kind.0.number == number).ok_or_else(unknown)?;
        let mut nameless = |place| self.object.add_symbol(Symbol::new("", place));
        if kind.0.value == RelocationValue::LoadBase {
            let outside = || malformed(format!("a pointer to {addend:#x} is in no section"));
            let (id, at) = map.nearest(addend.cast_unsigned()).ok_or_else(outside)?;
            let kind = target.plain_relocation(POINTER, false).ok_or_else(unknown)?;
            return Ok(Relocation {
                offset,
                kind,
                symbol: nameless(Place::Section(id, at)),
                addend: 0,
            });
        }
        let symbol = match rela.r_sym(ENDIAN, false) {
            0 => nameless(Place::Absolute(0)),
            index => symbol_at(symbols, index)?,
        };
        Ok(Relocation { offset, kind, symbol, addend })
    }
}

fn symbol_at(symbols: &Symbols, index: u32) -> Result<SymbolId> {
    let symbol = symbols.get(index as usize).copied().flatten();
    symbol.ok_or_else(|| malformed(format!("it refers to symbol {index}, which it does not have")))
}
