//! The tables that a loader reads: exported symbols, their hashes, and what it must relocate.

use alloc::vec::Vec;
use std::collections::HashMap;

use object::elf;
use object::write::elf::{GnuHashTable, Rel, SectionHeader};

use super::{Layout, OutputSection, is_exported};
use crate::Result;
use crate::object::elf::{Chunk, SymbolTable, encoder};
use crate::object::{Object, Place, Relocation, SectionId, SectionKind, SymbolId};
use crate::table::RelocationValue;

/// The shape that `ld.lld` gives a GNU hash table.
const SYMBOLS_PER_BUCKET: u32 = 4;
const BLOOM_BITS_PER_SYMBOL: u32 = 12;
const BLOOM_SHIFT: u32 = 26;

pub struct Dynamic<'a> {
    object: &'a Object,
    /// The exported symbols: undefined ones first, then the rest by bucket.
    order: Vec<SymbolId>,
    hashed: GnuHashTable,
    /// The pointers that the loader fills in. Those to this object's own contents are `LoadBase`.
    pub pointers: Vec<(SectionId, Relocation)>,
}

impl<'a> Dynamic<'a> {
    pub fn new(object: &'a Object, pointers: Vec<(SectionId, Relocation)>) -> Self {
        let mut order: Vec<_> =
            object.symbols().filter(|it| is_exported(it.1)).map(|it| it.0).collect();
        let is_defined = |id: SymbolId| object[id].place != Place::Undefined;
        let symbol_count = order.iter().filter(|&&id| is_defined(id)).count() as u32;
        let hashed = GnuHashTable {
            bucket_count: (symbol_count / SYMBOLS_PER_BUCKET).max(1),
            bloom_count: (symbol_count * BLOOM_BITS_PER_SYMBOL / u64::BITS + 1).next_power_of_two(),
            bloom_shift: BLOOM_SHIFT,
            symbol_base: order.len() as u32 - symbol_count + 1,
            symbol_count,
        };
        order.sort_by_cached_key(|&id| {
            is_defined(id).then(|| elf::gnu_hash(object[id].name.as_bytes()) % hashed.bucket_count)
        });
        Self { object, order, hashed, pointers }
    }

    /// The loader's sections. Their sizes do not depend on `layout`.
    pub fn chunks(&self, layout: &Layout) -> Result<Vec<(OutputSection, Chunk<'static>)>> {
        let elf = encoder();
        let symbols = self.symbols(layout)?;
        let name = |index: u32| self.object[self.order[index as usize - 1]].name.as_bytes();
        let (mut gnu_hash, mut hash) = (Vec::new(), Vec::new());
        let base = self.hashed.symbol_base;
        elf.gnu_hash_table(&mut gnu_hash, &self.hashed, |index| elf::gnu_hash(name(base + index)));
        let hash_of = |index| (index != 0).then(|| elf::hash(name(index)));
        elf.hash_table(&mut hash, symbols.count, symbols.count, hash_of);

        let (table, strings) =
            (layout.index(OutputSection::Symbols), layout.index(OutputSection::Strings));
        let relocations = SectionHeader {
            sh_flags: elf::SHF_ALLOC,
            sh_link: table,
            ..elf.relocation_section_header(true)
        };
        let entries = self.entries(layout, symbols.strings.0.len() as u64);
        let chunks = [
            (
                OutputSection::Symbols,
                ".dynsym",
                elf.dynsym_section_header(strings, 1),
                symbols.entries,
            ),
            (OutputSection::GnuHash, ".gnu.hash", elf.gnu_hash_section_header(table), gnu_hash),
            (OutputSection::Hash, ".hash", elf.hash_section_header(table), hash),
            (OutputSection::Strings, ".dynstr", elf.dynstr_section_header(), symbols.strings.0),
            (OutputSection::Pointers, ".rela.dyn", relocations, self.relocations(layout)),
            (OutputSection::Dynamic, ".dynamic", elf.dynamic_section_header(strings), entries),
        ];
        let chunks = chunks.into_iter().filter(|(.., data)| !data.is_empty());
        Ok(chunks
            .map(|(part, name, header, data)| (part, Chunk::new(name, header, data)))
            .collect())
    }

    fn symbols(&self, layout: &Layout) -> Result<SymbolTable> {
        let mut table = SymbolTable::new(encoder());
        let mut names = HashMap::new();
        for (id, symbol) in self.object.symbols().filter(|it| is_exported(it.1)) {
            names.insert(id, table.strings.add(&symbol.name)?);
        }
        for id in &self.order {
            let symbol = &self.object[*id];
            table.add_named(names[id], symbol, symbol.binding, |id| layout.home(id));
        }
        Ok(table)
    }

    fn relocations(&self, layout: &Layout) -> Vec<u8> {
        let indices: HashMap<_, _> = self.order.iter().zip(1..).collect();
        let entries = self.pointers.iter().map(|(id, it)| {
            let (r_sym, base) = match it.kind.0.value {
                RelocationValue::LoadBase => (0, layout.address_of(&self.object[it.symbol])),
                _ => (indices[&it.symbol], 0),
            };
            Rel {
                r_offset: layout.home(*id).1 + it.offset,
                r_sym,
                r_type: elf::RelocationType(it.kind.0.number),
                r_addend: it.addend.wrapping_add_unsigned(base),
            }
        });
        let mut entries: Vec<_> = entries.collect();
        entries.sort_by_key(|entry| (entry.r_sym, entry.r_offset));
        let mut data = Vec::new();
        entries.iter().for_each(|entry| encoder().relocation(&mut data, true, entry));
        data
    }

    fn entries(&self, layout: &Layout, strings_size: u64) -> Vec<u8> {
        let elf = encoder();
        let mut entries = Vec::new();
        if !self.pointers.is_empty() {
            let own =
                self.pointers.iter().filter(|it| it.1.kind.0.value == RelocationValue::LoadBase);
            entries.extend([
                (elf::DT_RELA, layout.address(OutputSection::Pointers)),
                (elf::DT_RELASZ, self.pointers.len() as u64 * elf.rel_size(true)),
                (elf::DT_RELAENT, elf.rel_size(true)),
            ]);
            entries.extend(Some((elf::DT_RELACOUNT, own.count() as u64)).filter(|it| it.1 != 0));
        }
        entries.extend([
            (elf::DT_SYMTAB, layout.address(OutputSection::Symbols)),
            (elf::DT_SYMENT, elf.sym_size()),
            (elf::DT_STRTAB, layout.address(OutputSection::Strings)),
            (elf::DT_STRSZ, strings_size),
            (elf::DT_GNU_HASH, layout.address(OutputSection::GnuHash)),
            (elf::DT_HASH, layout.address(OutputSection::Hash)),
        ]);
        for (kind, start, size) in [
            (SectionKind::INIT_ARRAY, elf::DT_INIT_ARRAY, elf::DT_INIT_ARRAYSZ),
            (SectionKind::FINI_ARRAY, elf::DT_FINI_ARRAY, elf::DT_FINI_ARRAYSZ),
        ] {
            if let Some((id, section)) = self.object.sections().find(|it| it.1.kind == kind) {
                entries.extend([(start, layout.home(id).1), (size, section.size())]);
            }
        }
        entries.push((elf::DT_NULL, 0));
        let mut data = Vec::new();
        for (tag, value) in entries {
            elf.dynamic(&mut data, tag, value).expect("every tag fits 64 bits");
        }
        data
    }
}
