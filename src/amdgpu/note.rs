//! ELF notes, and the one that holds the metadata.

use alloc::format;
use alloc::vec::Vec;
use core::ops::Range;

use object::LittleEndian;
use object::read::elf::NoteIterator;

use super::Metadata;
use crate::object::elf::{ENDIAN, Header};
use crate::object::{Object, Section, SectionFlags, SectionId, SectionKind, Target, error};
use crate::{ErrorKind, Result};

/// The section that the metadata directive writes to.
pub const SECTION: &str = ".note";
const ALIGN: usize = 4;

/// The bytes that a note takes up in its section, and its payload.
type Note<'a> = (Range<usize>, &'a [u8]);

/// The note that holds `payload`, the metadata as MessagePack.
pub fn metadata_note(target: &Target, payload: &[u8]) -> Vec<u8> {
    let owner = [target.format.metadata_owner.as_bytes(), b"\0"].concat();
    let header = [owner.len() as u32, payload.len() as u32, target.format.metadata_type];
    let mut note = header.map(u32::to_le_bytes).concat();
    for part in [&owner, payload] {
        note.extend(part);
        note.resize(note.len().next_multiple_of(ALIGN), 0);
    }
    note
}

/// Each metadata note in `section`.
pub fn metadata_notes<'a>(target: &Target, section: &'a Section) -> Result<Vec<Note<'a>>> {
    if section.kind != SectionKind::NOTE {
        return Ok(Vec::new());
    }
    let malformed = |cause| {
        let message = format!("a note in `{}` is malformed: {cause}", section.name.escape_debug());
        error(ErrorKind::InvalidEncoding, message)
    };
    let align = if section.align == 8 { 8 } else { ALIGN };
    let notes = NoteIterator::<Header>::new(ENDIAN, align as u64, &section.data);
    let (mut found, mut start) = (Vec::new(), 0);
    for note in notes.map_err(malformed)? {
        let note = note.map_err(malformed)?;
        let header = size_of::<object::elf::NoteHeader64<LittleEndian>>() + note.name_bytes().len();
        let end =
            start + (header.next_multiple_of(align) + note.desc().len()).next_multiple_of(align);
        if note.name() == target.format.metadata_owner.as_bytes()
            && note.n_type(ENDIAN).0 == target.format.metadata_type
        {
            found.push((start..end.min(section.data.len()), note.desc()));
        }
        start = end;
    }
    Ok(found)
}

impl Object {
    /// The first metadata note, and its section.
    fn metadata_note(&self) -> Result<Option<(SectionId, Note<'_>)>> {
        for (id, section) in self.sections() {
            if let Some(note) = metadata_notes(&self.target, section)?.into_iter().next() {
                return Ok(Some((id, note)));
            }
        }
        Ok(None)
    }

    /// The metadata, if there is any; of several notes, the first.
    pub fn metadata(&self) -> Result<Option<Metadata>> {
        self.metadata_note()?.map(|(_, (_, payload))| Metadata::from_msgpack(payload)).transpose()
    }

    /// The metadata of every note. A linked file has a note from each object that was joined.
    pub fn all_metadata(&self) -> Result<Vec<Metadata>> {
        let mut all = Vec::new();
        for section in &self.sections {
            for (_, payload) in metadata_notes(&self.target, section)? {
                all.push(Metadata::from_msgpack(payload)?);
            }
        }
        Ok(all)
    }

    /// Replaces the first metadata note, or adds one.
    pub fn set_metadata(&mut self, metadata: &Metadata) -> Result<()> {
        let note = metadata_note(&self.target, &metadata.to_msgpack());
        match self.metadata_note()? {
            Some((id, (range, _))) => drop(self[id].data.splice(range, note)),
            None => self.add_metadata(metadata),
        }
        Ok(())
    }

    /// Appends a metadata note to `.note`, which is made if there is none.
    pub fn add_metadata(&mut self, metadata: &Metadata) {
        let note = metadata_note(&self.target, &metadata.to_msgpack());
        let id = self.find_section(SECTION).unwrap_or_else(|| {
            self.add_section(Section { flags: SectionFlags::ALLOC, ..Section::new(SECTION) })
        });
        self[id].align = self[id].align.max(ALIGN as u64);
        self[id].data.extend(note);
    }
}
