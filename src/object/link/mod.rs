//! Links one object into a loadable file, laid out as `ld.lld -shared` would.

mod dynamic;
mod gather;
mod segments;

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::vec::Vec;

use object::elf;
use object::write::elf::SectionHeader;

use self::dynamic::Dynamic;
use self::segments::Protection;
use super::elf::{Chunk, POINTER, RELRO_PADDING, SymbolTable, finish};
use super::{
    Binding, Object, Place, Relocation, Section, SectionFlags, SectionId, SectionKind, Symbol,
    SymbolKind, Visibility, error,
};
use crate::table::{RelocationPart, RelocationValue};
use crate::{Error, ErrorKind, Result};

/// A section of the output. Within one protection, they come in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Note(SectionId),
    Symbols,
    GnuHash,
    Hash,
    Strings,
    Pointers,
    Contents(SectionId),
    Dynamic,
    OffsetTable(SectionId),
    Zeros(SectionId),
    Padding,
}

impl Part {
    fn of(id: SectionId, section: &Section) -> (Protection, Self) {
        let is_relocated = [".data.rel.ro", ".bss.rel.ro", gather::GOT].contains(&&*section.name)
            || [SectionKind::INIT_ARRAY, SectionKind::FINI_ARRAY].contains(&section.kind);
        let protection = match (section.flags.contains(SectionFlags::WRITE), section.is_code()) {
            _ if !section.is_loaded() => return (Protection::NotLoaded, Self::Contents(id)),
            (false, false) => Protection::ReadOnly,
            (false, true) => Protection::Code,
            (true, true) => Protection::WritableCode,
            (true, false) if is_relocated => Protection::Relocated,
            (true, false) => Protection::Writable,
        };
        let part = match section.kind {
            SectionKind::NOTE => Self::Note(id),
            SectionKind::NOBITS => Self::Zeros(id),
            _ if section.name == gather::GOT => Self::OffsetTable(id),
            _ => Self::Contents(id),
        };
        (protection, part)
    }

    fn section(self) -> Option<SectionId> {
        match self {
            Self::Note(id) | Self::Contents(id) | Self::OffsetTable(id) | Self::Zeros(id) => {
                Some(id)
            }
            _ => None,
        }
    }
}

/// The index and address of each part. Before they are known, all are zero.
#[derive(Default)]
struct Layout(BTreeMap<Part, (u32, u64)>);

impl Layout {
    fn new(parts: &[Part], chunks: &[Chunk<'_>]) -> Self {
        let keys = parts.iter().map(|&part| part.section().map_or(part, Part::Contents));
        Self(keys.zip((1..).zip(chunks.iter().map(|chunk| chunk.header.sh_addr))).collect())
    }

    fn get(&self, part: Part) -> (u32, u64) {
        self.0.get(&part).copied().unwrap_or_default()
    }

    fn index(&self, part: Part) -> u32 {
        self.get(part).0
    }

    fn address(&self, part: Part) -> u64 {
        self.get(part).1
    }

    fn home(&self, id: SectionId) -> (u32, u64) {
        self.get(Part::Contents(id))
    }

    fn address_of(&self, symbol: &Symbol) -> u64 {
        match symbol.place {
            Place::Section(id, offset) => self.home(id).1.wrapping_add(offset),
            Place::Absolute(value) => value,
            _ => 0,
        }
    }
}

fn is_exported(symbol: &Symbol) -> bool {
    symbol.binding != Binding::Local
        && matches!(symbol.visibility, Visibility::Default | Visibility::Protected)
        && !matches!(symbol.place, Place::Shared { .. })
}

/// Who fills in a relocation.
enum Filler {
    Linker,
    Loader(Relocation),
}

impl Object {
    /// The object as a loadable ELF file, a `.co` or `.hsaco`. No other linker is needed.
    ///
    /// A symbol that is used must be defined, unless it is declared global or weak and only its
    /// address is stored, in a pointer or in the global offset table: a loader can fill those in.
    pub fn to_loadable(&self) -> Result<Vec<u8>> {
        let object = gather::gather(self)?;
        let (mut fixed, mut pointers) = (Vec::new(), Vec::new());
        for (id, section) in object.sections() {
            for relocation in &section.relocations {
                match object.filler(section, relocation)? {
                    Filler::Linker => fixed.push((id, *relocation)),
                    Filler::Loader(pointer) => pointers.push((id, pointer)),
                }
            }
        }
        let dynamic = Dynamic::new(&object, pointers);

        let (order, mut chunks): (Vec<_>, Vec<_>) = object.parts(&dynamic)?.into_iter().unzip();
        let (protections, parts): (Vec<_>, Vec<_>) = order.into_iter().unzip();
        let segments = segments::lay_out(&mut chunks, &protections, self.target.format.page_size);
        let layout = Layout::new(&parts, &chunks);

        for (part, filled) in dynamic.chunks(&layout)? {
            let chunk = &mut chunks[layout.index(part) as usize - 1];
            (chunk.header.sh_link, chunk.data) = (filled.header.sh_link, filled.data);
        }
        for (id, relocation) in fixed {
            let (index, start) = layout.home(id);
            let data = chunks[index as usize - 1].data.to_mut();
            let bytes = data.get_mut(relocation.offset as usize..).unwrap_or_default();
            let address = layout.address_of(&object[relocation.symbol]);
            let address = address.wrapping_add_signed(relocation.addend);
            let place = start.wrapping_add(relocation.offset);
            let applied = relocation.kind.apply(self.target.arch(), bytes, place, address);
            applied.map_err(|it| {
                object.unlinkable(&object[id], &relocation, it.kind(), it.message())
            })?;
        }
        finish(&self.target, &segments, chunks, object.linked_symbols(&layout)?)
    }

    /// Every section of the output in its order, with the loader's tables at their final size.
    fn parts(&self, dynamic: &Dynamic<'_>) -> Result<Vec<((Protection, Part), Chunk<'_>)>> {
        let own = self.sections().map(|(id, section)| (Part::of(id, section), Chunk::of(section)));
        let tables =
            dynamic.chunks(&Layout::default())?.into_iter().map(|(part, chunk)| match part {
                Part::Dynamic => ((Protection::Relocated, part), chunk),
                _ => ((Protection::ReadOnly, part), chunk),
            });
        let padding = SectionHeader {
            sh_type: elf::SHT_NOBITS,
            sh_flags: elf::SHF_ALLOC | elf::SHF_WRITE,
            sh_addralign: 1,
            ..SectionHeader::default()
        };
        let padding = Chunk::new(RELRO_PADDING, padding, Vec::new());
        let mut parts: Vec<_> = own.collect();
        parts.extend(tables.chain([((Protection::Relocated, Part::Padding), padding)]));
        parts.sort_by_key(|&(key, _)| key);
        Ok(parts)
    }

    fn filler(&self, section: &Section, relocation: &Relocation) -> Result<Filler> {
        let (symbol, kind) = (&self[relocation.symbol], relocation.kind);
        let fail = |kind, why: &str| self.unlinkable(section, relocation, kind, why);
        let is_pointer = self.target.plain_relocation(POINTER, false) == Some(kind);
        let is_replaceable = is_exported(symbol) && symbol.visibility == Visibility::Default;
        let is_writable = section.flags.contains(SectionFlags::WRITE);
        match symbol.place {
            Place::Shared { .. } => {
                Err(fail(ErrorKind::Illegal, "a linker does not place shared memory").with_help(
                    "give it an offset with `.set`, and its size in the kernel's descriptor",
                ))
            }
            Place::Undefined if !(is_replaceable && is_pointer) => {
                Err(fail(ErrorKind::UndefinedSymbol, "it is not defined"))
            }
            _ if !section.is_loaded() => Ok(Filler::Linker),
            Place::Absolute(_) if kind.is_relative() => Err(fail(
                ErrorKind::Illegal,
                "the distance to a constant depends on where the code is loaded",
            )),
            Place::Absolute(_) => Ok(Filler::Linker),
            _ if kind.is_relative() => Ok(Filler::Linker),
            _ if !is_pointer || !is_writable => {
                Err(fail(ErrorKind::Illegal, "its address is not known until it is loaded")
                    .with_help(
                        "use a relative reference, or a 64-bit pointer in a writable section",
                    ))
            }
            _ if is_replaceable => Ok(Filler::Loader(*relocation)),
            _ => {
                let kind = self.target.relocation_of(
                    RelocationValue::LoadBase,
                    RelocationPart::Whole,
                    POINTER,
                );
                let kind = kind.ok_or_else(|| {
                    fail(ErrorKind::Illegal, "no relocation gives the load address")
                })?;
                Ok(Filler::Loader(Relocation { kind, ..*relocation }))
            }
        }
    }

    fn unlinkable(
        &self,
        section: &Section,
        relocation: &Relocation,
        kind: ErrorKind,
        why: &str,
    ) -> Error {
        let symbol = &self[relocation.symbol];
        let name = match symbol.place {
            Place::Section(id, _) if symbol.name.is_empty() => &self[id].name,
            _ => &symbol.name,
        };
        let (name, place) = (name.escape_debug(), section.name.escape_debug());
        error(
            kind,
            format!("cannot link `{name}`, used at {place}+{:#x}: {why}", relocation.offset),
        )
    }

    /// The table for debuggers. What is not exported is local in it.
    fn linked_symbols(&self, layout: &Layout) -> Result<SymbolTable> {
        let is_placed = |it: &Symbol| matches!(it.place, Place::Section(..) | Place::Absolute(_));
        let locals = self
            .symbols
            .iter()
            .filter(|it| !is_exported(it) && !it.is_temporary() && is_placed(it));
        let mut locals: Vec<_> = locals.collect();
        locals.sort_by_key(|it| (it.kind != SymbolKind::File, it.binding != Binding::Local));
        let mut table = SymbolTable::new();
        for symbol in locals {
            table.add(symbol, Binding::Local, |id| layout.home(id))?;
        }
        let start = Place::Section(SectionId(0), 0);
        let dynamic = Symbol { visibility: Visibility::Hidden, ..Symbol::new("_DYNAMIC", start) };
        table.add(&dynamic, Binding::Local, |_| layout.get(Part::Dynamic))?;
        for symbol in self.symbols.iter().filter(|it| is_exported(it)) {
            table.add(symbol, symbol.binding, |id| layout.home(id))?;
        }
        Ok(table)
    }
}
