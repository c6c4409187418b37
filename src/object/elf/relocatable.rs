//! Writes a relocatable object, with the symbols and relocations that LLVM would.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use alloc::{format, vec};

use object::elf;
use object::write::elf::{Rel, SectionHeader};

use super::{Chunk, SymbolTable, encoder, finish};
use crate::Result;
use crate::object::{
    Binding, Group, Object, Place, Relocation, SectionFlags, SectionId, Symbol, SymbolId,
    SymbolKind,
};
use crate::table::RelocationValue;

/// What a relocation or a group names in the file.
#[derive(Clone, Copy)]
enum Base {
    Section(SectionId),
    Symbol(SymbolId),
    Nothing,
}

/// The index that each section and symbol has in the file. Zero stands for none.
struct Indices {
    sections: Vec<u32>,
    section_symbols: Vec<u32>,
    symbols: Vec<u32>,
    symbol_table: u32,
}

impl Indices {
    fn of(&self, base: Base) -> u32 {
        match base {
            Base::Section(id) => self.section_symbols[id.0],
            Base::Symbol(id) => self.symbols[id.0],
            Base::Nothing => 0,
        }
    }
}

impl Object {
    /// The object as a relocatable ELF file, a `.o`.
    pub fn to_relocatable(&self) -> Result<Vec<u8>> {
        // Groups come first, as they must precede their members. Relocations follow their section.
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (id, section) in self.sections() {
            if let Some(Group { signature, comdat }) = section.group {
                groups.entry((signature, comdat)).or_default().push(id);
            }
        }
        let mut next = groups.len() as u32 + 1;
        let sections = self.sections.iter().map(|section| {
            let index = next;
            next += if section.relocations.is_empty() { 1 } else { 2 };
            index
        });
        let mut indices = Indices {
            sections: sections.collect(),
            section_symbols: vec![0; self.sections.len()],
            symbols: vec![0; self.symbols.len()],
            symbol_table: next,
        };
        let symbols = self.symbol_table(&mut indices)?;

        let groups = groups.into_iter().map(|((signature, comdat), members)| {
            self.group_chunk(Group { signature, comdat }, &members, &indices)
        });
        let mut chunks: Vec<_> = groups.collect();
        for (id, section) in self.sections() {
            chunks.push(Chunk::of(section));
            if !section.relocations.is_empty() {
                chunks.push(self.relocation_chunk(id, &indices));
            }
        }
        finish(&self.target, &[], chunks, symbols)
    }

    /// What `relocation` names, and its addend: a local symbol gives way to its section.
    fn base(&self, relocation: &Relocation) -> (Base, i64) {
        let (symbol, addend) = (&self[relocation.symbol], relocation.addend);
        let kept = (Base::Symbol(relocation.symbol), addend);
        // A linker finds a table entry or a merged string by the symbol, before the addend.
        let needs_symbol = |id: SectionId| {
            relocation.kind.0.value == RelocationValue::Got
                || addend != 0 && self[id].flags.contains(SectionFlags::MERGE)
        };
        match symbol.place {
            _ if symbol.binding != Binding::Local => kept,
            Place::Section(id, _) if !symbol.name.is_empty() && needs_symbol(id) => kept,
            Place::Section(id, offset) => (Base::Section(id), addend.wrapping_add_unsigned(offset)),
            Place::Absolute(value) => (Base::Nothing, addend.wrapping_add_unsigned(value)),
            _ => kept,
        }
    }

    fn symbol_table(&self, indices: &mut Indices) -> Result<SymbolTable> {
        let relocations = self.sections.iter().flat_map(|section| &section.relocations);
        let groups = self.sections.iter().filter_map(|section| section.group);
        let mut is_used = vec![false; self.symbols.len()];
        let mut needs_symbol = vec![false; self.sections.len()];
        let mut is_signature = is_used.clone();
        groups.for_each(|group| is_signature[group.signature.0] = true);
        for relocation in relocations {
            match self.base(relocation).0 {
                Base::Section(id) => needs_symbol[id.0] = true,
                Base::Symbol(id) => is_used[id.0] = true,
                Base::Nothing => {}
            }
        }
        let binding = |id: SymbolId, symbol: &Symbol| match (symbol.binding, symbol.place) {
            (Binding::Local, Place::Undefined) if is_signature[id.0] && !is_used[id.0] => {
                Binding::Local
            }
            (Binding::Local, Place::Undefined | Place::Common { .. } | Place::Shared { .. }) => {
                Binding::Global
            }
            (binding, _) => binding,
        };
        let written = self
            .symbols()
            .filter(|(id, symbol)| !symbol.is_temporary() || is_used[id.0] || is_signature[id.0]);
        let mut written: Vec<_> = written.map(|(id, it)| (id, it, binding(id, it))).collect();
        written.sort_by_key(|&(_, it, binding)| {
            (binding != Binding::Local, it.kind != SymbolKind::File)
        });

        let mut table = SymbolTable::new();
        for (id, _) in self.sections().filter(|(id, _)| needs_symbol[id.0]) {
            indices.section_symbols[id.0] = table.add_section(indices.sections[id.0]);
        }
        for (id, symbol, binding) in written {
            indices.symbols[id.0] = table.add(symbol, binding, |id| (indices.sections[id.0], 0))?;
        }
        Ok(table)
    }

    fn group_chunk(&self, group: Group, members: &[SectionId], indices: &Indices) -> Chunk<'_> {
        let header = SectionHeader {
            sh_link: indices.symbol_table,
            sh_info: indices.of(Base::Symbol(group.signature)),
            ..encoder().comdat_section_header()
        };
        let members = members.iter().flat_map(|&id| {
            let index = indices.sections[id.0];
            index..=index + u32::from(!self[id].relocations.is_empty())
        });
        let flags = if group.comdat { elf::GRP_COMDAT.0 } else { 0 };
        let words = [flags].into_iter().chain(members);
        Chunk::new(".group", header, words.flat_map(u32::to_le_bytes).collect())
    }

    fn relocation_chunk(&self, id: SectionId, indices: &Indices) -> Chunk<'_> {
        let group = if self[id].group.is_some() { elf::SHF_GROUP.0 } else { 0 };
        let header = SectionHeader {
            sh_flags: elf::SectionFlags(elf::SHF_INFO_LINK.0 | group),
            sh_link: indices.symbol_table,
            sh_info: indices.sections[id.0],
            ..encoder().relocation_section_header(true)
        };
        let mut data = Vec::new();
        for relocation in &self[id].relocations {
            let (base, r_addend) = self.base(relocation);
            let r_type = elf::RelocationType(relocation.kind.0.number);
            let entry =
                Rel { r_offset: relocation.offset, r_sym: indices.of(base), r_type, r_addend };
            encoder().relocation(&mut data, true, &entry);
        }
        Chunk::new(format!(".rela{}", self[id].name), header, data)
    }
}
