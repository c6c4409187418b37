//! Links objects into a loadable file, laid out as `ld.lld -shared` would.
//!
//! A [`Linker`] makes one object of several (`join`, `merge`, `frames`). From there it takes the
//! same steps as a single object: `gather`, `references`, `dynamic` and `segments`.

mod dynamic;
mod frames;
mod gather;
mod join;
mod linker;
mod merge;
mod references;
mod segments;

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::vec::Vec;

use object::elf;
use object::write::elf::SectionHeader;

pub use linker::Linker;

use self::dynamic::Dynamic;
use self::references::{Filler, References};
use self::segments::Protection;
use super::elf::{Chunk, RELRO_PADDING, SymbolTable, encoder, finish};
use super::{
    Binding, Object, Place, Section, SectionFlags, SectionId, SectionKind, Symbol, SymbolId,
    SymbolKind, Visibility, error,
};
use crate::{ByteOrder, Error, ErrorKind, Result};

/// A section of the output. Within one protection, they come in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum OutputSection {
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

impl OutputSection {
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

/// The index and the address of each output section. All are zero until they are known.
#[derive(Default)]
struct Layout(BTreeMap<OutputSection, (u32, u64)>);

impl Layout {
    fn new(parts: &[OutputSection], chunks: &[Chunk<'_>]) -> Self {
        let keys = parts.iter().map(|&part| part.section().map_or(part, OutputSection::Contents));
        Self(keys.zip((1..).zip(chunks.iter().map(|chunk| chunk.header.sh_addr))).collect())
    }

    fn get(&self, part: OutputSection) -> (u32, u64) {
        self.0.get(&part).copied().unwrap_or_default()
    }

    fn index(&self, part: OutputSection) -> u32 {
        self.get(part).0
    }

    fn address(&self, part: OutputSection) -> u64 {
        self.get(part).1
    }

    fn home(&self, id: SectionId) -> (u32, u64) {
        self.get(OutputSection::Contents(id))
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
    let is_seen = match symbol.place {
        Place::Shared { .. } => false,
        // A protected symbol can only be defined in this file.
        Place::Undefined => symbol.visibility == Visibility::Default,
        _ => matches!(symbol.visibility, Visibility::Default | Visibility::Protected),
    };
    is_seen && symbol.binding != Binding::Local
}

/// What a [`Linker`] knows beyond the object that it has joined.
#[derive(Clone, Copy, Default)]
struct Context<'a> {
    /// The file of each section. Empty for an object that is linked alone.
    files: &'a [&'a str],
    common_order: &'a [SymbolId],
    no_undefined: bool,
}

impl Context<'_> {
    fn is_alone(self) -> bool {
        self.files.is_empty()
    }
}

impl Object {
    /// Whether it was read from a loadable file.
    pub fn is_linked(&self) -> bool {
        self.sections.iter().any(|section| section.address.is_some())
    }

    /// The object as a loadable ELF file, a `.co` or `.hsaco`. No other linker is needed.
    ///
    /// A symbol that is used must be defined, unless it has default visibility and only its
    /// address is stored, in a pointer or in the global offset table: a loader can fill those in.
    pub fn to_loadable(&self) -> Result<Vec<u8>> {
        self.link(Context::default()).map_err(|mut errors| errors.swap_remove(0))
    }

    fn link(&self, context: Context<'_>) -> Result<Vec<u8>, Vec<Error>> {
        self.check_linkable().map_err(|error| [error])?;
        let references = References { input: self, context };
        let mut gathered = gather::gather(self, context.common_order).map_err(|error| [error])?;
        references.check(&gathered)?;
        gather::add_table_entries(&mut gathered.object, context.is_alone())
            .map_err(|error| [error])?;
        Ok(self.write_gathered(&gathered, &references).map_err(|error| [error])?)
    }

    fn check_linkable(&self) -> Result<()> {
        let refuse = |message| {
            let help = "write a `.o`, and give it to a linker such as `ld.lld`";
            Err(error(ErrorKind::Illegal, message).with_help(help))
        };
        let arch = self.target.arch();
        if self.target.is_plain() || arch.byte_order() == ByteOrder::Big {
            return refuse(format!("isaform does not link for {arch}"));
        }
        match self.sections.iter().find(|it| it.flags.contains(SectionFlags::THREAD_LOCAL)) {
            Some(it) => refuse(format!("`{}` is thread-local", it.name.escape_debug())),
            None => Ok(()),
        }
    }

    fn write_gathered(
        &self,
        gathered: &gather::Gathered,
        references: &References<'_>,
    ) -> Result<Vec<u8>> {
        let object = &gathered.object;
        let (mut fixed, mut pointers) = (Vec::new(), Vec::new());
        for (id, section) in object.sections() {
            for relocation in &section.relocations {
                match references.filler(object, section, relocation)? {
                    Filler::Linker => fixed.push((id, relocation, None)),
                    Filler::Tombstone(value) => fixed.push((id, relocation, Some(value))),
                    Filler::Loader(pointer) => pointers.push((id, pointer)),
                }
            }
        }
        let dynamic = Dynamic::new(object, pointers);

        let (order, mut chunks): (Vec<_>, Vec<_>) = object.parts(&dynamic)?.into_iter().unzip();
        let (protections, parts): (Vec<_>, Vec<_>) = order.into_iter().unzip();
        let segments = segments::lay_out(&mut chunks, &protections, self.target.format.page_size);
        let layout = Layout::new(&parts, &chunks);

        for (part, filled) in dynamic.chunks(&layout)? {
            let chunk = &mut chunks[layout.index(part) as usize - 1];
            (chunk.header.sh_link, chunk.data) = (filled.header.sh_link, filled.data);
        }
        for (id, relocation, tombstone) in fixed {
            let (index, start) = layout.home(id);
            let data = chunks[index as usize - 1].data.to_mut();
            let bytes = data.get_mut(relocation.offset as usize..).unwrap_or_default();
            let address = layout.address_of(&object[relocation.symbol]);
            let address = tombstone.unwrap_or(address.wrapping_add_signed(relocation.addend));
            let place = start.wrapping_add(relocation.offset);
            let applied = relocation.kind.apply(self.target.arch(), bytes, place, address);
            applied.map_err(|cause| references.unlinkable(gathered, id, relocation, &cause))?;
        }
        let symbols = object.linked_symbols(&layout, references.context.is_alone())?;
        finish(&self.target, &segments, chunks, symbols)
    }

    /// Every section of the output in its order, with the loader's tables at their final size.
    fn parts(
        &self,
        dynamic: &Dynamic<'_>,
    ) -> Result<Vec<((Protection, OutputSection), Chunk<'_>)>> {
        let own = self
            .sections()
            .map(|(id, section)| (OutputSection::of(id, section), Chunk::of(section)));
        let tables =
            dynamic.chunks(&Layout::default())?.into_iter().map(|(part, chunk)| match part {
                OutputSection::Dynamic => ((Protection::Relocated, part), chunk),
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
        parts.extend(tables.chain([((Protection::Relocated, OutputSection::Padding), padding)]));
        parts.sort_by_key(|&(key, _)| key);
        Ok(parts)
    }

    /// The table for debuggers. What is not exported is local in it.
    fn linked_symbols(&self, layout: &Layout, is_alone: bool) -> Result<SymbolTable> {
        let is_placed = |it: &Symbol| matches!(it.place, Place::Section(..) | Place::Absolute(_));
        let locals = self
            .symbols
            .iter()
            .filter(|it| !is_exported(it) && !it.is_temporary() && is_placed(it));
        let mut locals: Vec<_> = locals.collect();
        // A file's name comes before its symbols, as it does already where files were joined.
        locals.sort_by_key(|it| {
            (is_alone && it.kind != SymbolKind::File, it.binding != Binding::Local)
        });
        let mut table = SymbolTable::new(encoder());
        for symbol in locals {
            table.add(symbol, Binding::Local, |id| layout.home(id))?;
        }
        let start = Place::Section(SectionId(0), 0);
        let dynamic = Symbol { visibility: Visibility::Hidden, ..Symbol::new("_DYNAMIC", start) };
        table.add(&dynamic, Binding::Local, |_| layout.get(OutputSection::Dynamic))?;
        for symbol in self.symbols.iter().filter(|it| is_exported(it)) {
            table.add(symbol, symbol.binding, |id| layout.home(id))?;
        }
        Ok(table)
    }
}
