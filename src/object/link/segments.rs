//! Addresses, file offsets and program headers, by the rules of `ld.lld`.

use alloc::vec::Vec;
use core::ops::Range;

use object::elf;
use object::write::elf::{ProgramHeader, SectionHeader};

use crate::object::elf::{Chunk, POINTER, encoder};

/// What a loader does with a section. Sections are sorted by it, and each gets a segment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    ReadOnly,
    Code,
    WritableCode,
    /// Written by the loader, and read-only from then on.
    Relocated,
    Writable,
    NotLoaded,
}

impl Protection {
    fn flags(self) -> elf::ProgramFlags {
        match self {
            Self::ReadOnly | Self::NotLoaded => elf::PF_R,
            Self::Code => elf::PF_R | elf::PF_X,
            Self::WritableCode => elf::PF_R | elf::PF_W | elf::PF_X,
            Self::Relocated | Self::Writable => elf::PF_R | elf::PF_W,
        }
    }
}

/// Places the loaded chunks, and returns the program headers.
///
/// `protections` is sorted, and has one for each of `chunks`. The last that is
/// [`Protection::Relocated`] is padding, which is given the size that ends its page.
pub fn lay_out(
    chunks: &mut [Chunk<'_>],
    protections: &[Protection],
    page: u64,
) -> Vec<ProgramHeader> {
    let loaded = protections.partition_point(|&it| it != Protection::NotLoaded);
    let mut headers: Vec<_> = chunks[..loaded].iter_mut().map(|chunk| &mut chunk.header).collect();
    let runs = runs_of(protections[..loaded].iter().map(Some));
    let is_used = |run: &&Range<usize>| headers[(*run).clone()].iter().any(|it| it.sh_size != 0);
    let loads: Vec<_> = runs.iter().filter(is_used).cloned().collect();
    let notes =
        runs_of(headers.iter().map(|it| (it.sh_type == elf::SHT_NOTE).then_some(it.sh_addralign)));

    // The other four are for the headers, the dynamic table, RELRO and the stack.
    let count = (loads.len() + notes.len() + 4) as u64;
    let (start, size) = (encoder().file_header_size(), count * encoder().program_header_size());
    let (mut address, mut offset) = (start + size, start + size);
    let align_of =
        |run: &[&mut SectionHeader]| run.iter().fold(page, |all, it| all.max(it.sh_addralign));
    for run in &runs {
        let (protection, run) = (protections[run.start], &mut headers[run.clone()]);
        if protection != Protection::ReadOnly {
            // A new page, at the same place within it, so that the file needs no gap.
            address = address.next_multiple_of(page) + address % page;
            address = address.next_multiple_of(run[0].sh_addralign);
            offset += address.wrapping_sub(offset) % align_of(run);
        }
        let shift = address - offset;
        for header in run.iter_mut() {
            header.sh_addr = address.next_multiple_of(header.sh_addralign);
            address = header.sh_addr + header.sh_size;
            let is_stored = header.sh_type != elf::SHT_NOBITS;
            header.sh_offset = if is_stored { header.sh_addr - shift } else { offset };
            offset = if is_stored { address - shift } else { offset };
        }
        if let [.., padding] = run
            && protection == Protection::Relocated
        {
            padding.sh_size = address.next_multiple_of(page) - address;
        }
    }

    let over = |kind, run: Range<usize>, flags, align| segment(kind, &headers[run], flags, align);
    let mut segments = Vec::from([ProgramHeader {
        p_offset: start,
        p_vaddr: start,
        p_paddr: start,
        p_filesz: size,
        p_memsz: size,
        ..segment(elf::PT_PHDR, &[], elf::PF_R, POINTER as u64)
    }]);
    segments.extend(loads.iter().map(|run| {
        let (flags, align) = (protections[run.start].flags(), align_of(&headers[run.clone()]));
        over(elf::PT_LOAD, run.clone(), flags, align)
    }));
    // The first segment also maps the headers that come before its sections.
    let first = &mut segments[1];
    (first.p_filesz, first.p_memsz) =
        (first.p_filesz + first.p_offset, first.p_memsz + first.p_vaddr);
    (first.p_offset, first.p_vaddr, first.p_paddr) = (0, 0, 0);

    let writable = Protection::Writable.flags();
    let dynamic = headers.iter().rposition(|it| it.sh_type == elf::SHT_DYNAMIC);
    segments.extend(dynamic.map(|at| over(elf::PT_DYNAMIC, at..at + 1, writable, POINTER as u64)));
    let relocated = runs.iter().find(|run| protections[run.start] == Protection::Relocated);
    segments.extend(relocated.map(|run| over(elf::PT_GNU_RELRO, run.clone(), elf::PF_R, 1)));
    segments.push(segment(elf::PT_GNU_STACK, &[], writable, 0));
    let note = |run: Range<usize>| {
        over(elf::PT_NOTE, run.clone(), elf::PF_R, headers[run.start].sh_addralign)
    };
    segments.extend(notes.into_iter().map(note));
    segments
}

/// The runs of equal keys, without those of `None`.
fn runs_of<K: PartialEq>(keys: impl Iterator<Item = Option<K>>) -> Vec<Range<usize>> {
    let keys: Vec<_> = keys.enumerate().collect();
    let runs = keys.chunk_by(|a, b| a.1 == b.1).filter(|run| run[0].1.is_some());
    runs.map(|run| run[0].0..run[0].0 + run.len()).collect()
}

fn segment(
    p_type: elf::ProgramType,
    sections: &[&mut SectionHeader],
    p_flags: elf::ProgramFlags,
    p_align: u64,
) -> ProgramHeader {
    let (p_offset, p_vaddr) = sections.first().map_or((0, 0), |it| (it.sh_offset, it.sh_addr));
    let size_to =
        |last: Option<&&mut SectionHeader>| last.map_or(0, |it| it.sh_addr + it.sh_size - p_vaddr);
    let p_filesz = size_to(sections.iter().rfind(|it| it.sh_type != elf::SHT_NOBITS));
    let p_memsz = size_to(sections.last());
    ProgramHeader {
        p_type,
        p_flags,
        p_offset,
        p_vaddr,
        p_paddr: p_vaddr,
        p_filesz,
        p_memsz,
        p_align,
    }
}
