//! Puts headers and sections together as a file.

use alloc::borrow::Cow;
use alloc::format;
use alloc::vec::Vec;

use object::elf;
use object::write::elf::{FileHeader, FileHeaderLayout, ProgramHeader, SectionHeader};

use super::symbol::Strings;
use super::{SymbolTable, check_fits};
use crate::object::{Section, Target, error};
use crate::{ErrorKind, Result};

/// How many zeros alignment may add to one file.
const MAX_PADDING: u64 = 256 << 20;

/// A section on its way to a file. One whose header has no offset yet goes after all the others.
pub struct Chunk<'a> {
    pub name: Cow<'a, str>,
    pub header: SectionHeader,
    pub data: Cow<'a, [u8]>,
}

impl<'a> Chunk<'a> {
    pub fn new(name: impl Into<Cow<'a, str>>, header: SectionHeader, data: Vec<u8>) -> Self {
        let header = SectionHeader { sh_size: data.len() as u64, ..header };
        Self { name: name.into(), header, data: data.into() }
    }

    pub fn of(section: &'a Section) -> Self {
        let group = if section.group.is_some() { elf::SHF_GROUP.0 } else { 0 };
        let header = SectionHeader {
            sh_type: elf::SectionType(section.kind.0),
            sh_flags: elf::SectionFlags(section.flags.bits() | group),
            sh_size: section.size(),
            sh_addralign: section.align.max(1),
            sh_entsize: section.entry_size,
            ..SectionHeader::default()
        };
        Self { name: section.name.as_str().into(), header, data: section.data.as_slice().into() }
    }
}

/// The file of `chunks`, whose indices start at one, followed by the symbols and the strings.
pub fn finish(
    target: &Target,
    segments: &[ProgramHeader],
    mut chunks: Vec<Chunk<'_>>,
    symbols: SymbolTable,
) -> Result<Vec<u8>> {
    let elf = target.encoder();
    let symbols_header = elf.symtab_section_header(chunks.len() as u32 + 3, symbols.locals);
    let names_index = chunks.len() + 1;
    chunks.extend([
        Chunk::new(".symtab", symbols_header, symbols.entries),
        Chunk::new(".shstrtab", elf.strtab_section_header(), Vec::new()),
        Chunk::new(".strtab", elf.strtab_section_header(), symbols.strings.0),
    ]);
    if chunks.len() >= elf::SHN_LORESERVE.into() {
        let message = format!("an object has at most {} sections", elf::SHN_LORESERVE - 1);
        return Err(error(ErrorKind::LimitExceeded, message));
    }
    let mut names = Strings::new();
    for chunk in &mut chunks {
        let size = || format!("the size of `{}`", chunk.name.escape_debug());
        check_fits(elf, chunk.header.sh_size, size)?;
        chunk.header.sh_name = names.add(&chunk.name)?;
    }
    chunks[names_index].header.sh_size = names.0.len() as u64;
    chunks[names_index].data = names.0.into();

    let start = elf.file_header_size() + segments.len() as u64 * elf.program_header_size();
    let layout = FileHeaderLayout {
        e_phoff: if segments.is_empty() { 0 } else { elf.file_header_size() },
        segment_num: segments.len() as u32,
        e_shoff: place(&mut chunks, start)?.next_multiple_of(elf.address_size()),
        section_num: chunks.len() as u32 + 1,
        shstrtab_index: names_index as u32 + 1,
    };
    let identity = target.identity()?;
    let header = FileHeader {
        os_abi: elf::OsAbi(identity.os_abi),
        abi_version: identity.abi_version,
        e_type: if segments.is_empty() { elf::ET_REL } else { elf::ET_DYN },
        e_machine: elf::Machine(identity.machine),
        e_entry: 0,
        e_flags: elf::FileFlags(identity.flags),
    };

    let size = layout.e_shoff + u64::from(layout.section_num) * elf.section_header_size();
    check_fits(elf, size, || "the size of the file".into())?;
    let mut file = Vec::with_capacity(size as usize);
    elf.file_header(&mut file, &header, &layout).expect("the counts fit the header");
    segments.iter().for_each(|segment| elf.program_header(&mut file, segment));
    for chunk in chunks.iter().filter(|chunk| !chunk.data.is_empty()) {
        file.resize(chunk.header.sh_offset as usize, 0);
        file.extend_from_slice(&chunk.data);
    }
    file.resize(layout.e_shoff as usize, 0);
    elf.null_section_header(&mut file, &layout);
    chunks.iter().for_each(|chunk| elf.section_header(&mut file, &chunk.header));
    Ok(file)
}

/// Gives an offset to each chunk that has none, and returns where the last one ends.
fn place(chunks: &mut [Chunk<'_>], mut end: u64) -> Result<u64> {
    let mut padding = 0u64;
    for Chunk { header, data, name } in chunks {
        if header.sh_offset == 0 {
            let align = if data.is_empty() { 1 } else { header.sh_addralign.max(1) };
            header.sh_offset = end.checked_next_multiple_of(align).unwrap_or(u64::MAX);
        }
        padding = padding.saturating_add(header.sh_offset.saturating_sub(end));
        if padding > MAX_PADDING {
            let (name, limit) = (name.escape_debug(), MAX_PADDING >> 20);
            let message = format!("placing `{name}` takes more than {limit} MiB of padding");
            return Err(error(ErrorKind::LimitExceeded, message));
        }
        end = end.max(header.sh_offset + data.len() as u64);
    }
    Ok(end)
}
