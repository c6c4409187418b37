//! Writes a relocatable object, with the symbols and relocations that LLVM would.

use alloc::borrow::Cow;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use alloc::{format, vec};

use object::elf;
use object::write::elf::{Rel, SectionHeader};

use super::{Chunk, SymbolTable, check_fits, finish};
use crate::object::{
    Binding, Group, Object, Place, Relocation, SectionFlags, SectionId, Symbol, SymbolId,
    SymbolKind, error,
};
use crate::{ErrorKind, Result};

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
            let mut contents = Chunk::of(section);
            let relocations = (!section.relocations.is_empty())
                .then(|| self.relocation_chunk(id, &indices, &mut contents.data));
            chunks.push(contents);
            chunks.extend(relocations.transpose()?);
        }
        finish(&self.target, &[], chunks, symbols)
    }

    /// What `relocation` names, and its addend: a local symbol gives way to its section.
    fn base(&self, relocation: &Relocation) -> (Base, i64) {
        let (symbol, addend) = (&self[relocation.symbol], relocation.addend);
        let kept = (Base::Symbol(relocation.symbol), addend);
        let kind = relocation.kind.0;
        let has_addend = self.target.format.elf.has_addends || !kind.addend.is_empty();
        let needs_symbol = |id: SectionId, offset: u64| {
            let is_own =
                kind.keeps_symbol || !has_addend && (offset != 0 || !symbol.is_temporary());
            if symbol.name.is_empty() {
                return is_own && offset != 0 && self.target.is_plain();
            }
            // A linker finds a merged string by the symbol, before the addend.
            is_own
                || addend != 0 && self[id].flags.contains(SectionFlags::MERGE)
                || self[id].flags.contains(SectionFlags::THREAD_LOCAL)
                || symbol.kind == SymbolKind::IndirectFunction
        };
        match symbol.place {
            _ if symbol.binding != Binding::Local => kept,
            Place::Section(id, offset) if needs_symbol(id, offset) => kept,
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

        let mut table = SymbolTable::new(self.target.encoder());
        for (id, _) in self.sections().filter(|(id, _)| needs_symbol[id.0]) {
            indices.section_symbols[id.0] = table.add_section(indices.sections[id.0]);
        }
        for (id, symbol, binding) in written {
            let symbol = self.as_written(symbol);
            indices.symbols[id.0] =
                table.add(&symbol, binding, |id| (indices.sections[id.0], 0))?;
        }
        Ok(table)
    }

    /// Sources call a thread's variable an object, and its section says the rest.
    fn as_written<'s>(&self, symbol: &'s Symbol) -> Cow<'s, Symbol> {
        match symbol.place {
            Place::Section(id, _) if self[id].flags.contains(SectionFlags::THREAD_LOCAL) => {
                Cow::Owned(Symbol { kind: SymbolKind::ThreadLocal, ..symbol.clone() })
            }
            _ => Cow::Borrowed(symbol),
        }
    }

    fn group_chunk(&self, group: Group, members: &[SectionId], indices: &Indices) -> Chunk<'_> {
        let header = SectionHeader {
            sh_link: indices.symbol_table,
            sh_info: indices.of(Base::Symbol(group.signature)),
            ..self.target.encoder().comdat_section_header()
        };
        let members = members.iter().flat_map(|&id| {
            let index = indices.sections[id.0];
            index..=index + u32::from(!self[id].relocations.is_empty())
        });
        let flags = if group.comdat { elf::GRP_COMDAT.0 } else { 0 };
        let mut data =
            Vec::from_iter([flags].into_iter().chain(members).flat_map(u32::to_le_bytes));
        data.chunks_mut(4).for_each(|word| self.target.arch().byte_order().arrange(word));
        Chunk::new(".group", header, data)
    }

    /// The entries of a section's relocations. If they have no addends, those go in `contents`.
    fn relocation_chunk(
        &self,
        id: SectionId,
        indices: &Indices,
        contents: &mut Cow<'_, [u8]>,
    ) -> Result<Chunk<'_>> {
        let (encoder, has_addends) = (self.target.encoder(), self.target.format.elf.has_addends);
        let (name, order) = (&self[id].name, self.target.arch().byte_order());
        let group = if self[id].group.is_some() { elf::SHF_GROUP.0 } else { 0 };
        let header = SectionHeader {
            sh_flags: elf::SectionFlags(elf::SHF_INFO_LINK.0 | group),
            sh_link: indices.symbol_table,
            sh_info: indices.sections[id.0],
            ..encoder.relocation_section_header(has_addends)
        };
        let mut data = Vec::new();
        for relocation @ &Relocation { offset, kind, .. } in &self[id].relocations {
            let (base, r_addend) = self.base(relocation);
            let what = || format!("the addend at {}+{offset:#x}", name.escape_debug());
            check_fits(encoder, r_addend.cast_unsigned(), what)?;
            if !has_addends {
                let bytes = contents.to_mut().get_mut(offset as usize..).unwrap_or_default();
                kind.put_addend(order, bytes, r_addend).ok_or_else(|| {
                    let (what, kind) = (what(), kind.name());
                    let message = format!("{what} is {r_addend}, and {kind} has no room for it");
                    error(ErrorKind::OutOfRange, message)
                })?;
            }
            let r_type = elf::RelocationType(kind.number());
            let entry = Rel { r_offset: offset, r_sym: indices.of(base), r_type, r_addend };
            encoder.relocation(&mut data, has_addends, &entry);
        }
        Ok(Chunk::new(format!(".rel{}{name}", if has_addends { "a" } else { "" }), header, data))
    }
}
