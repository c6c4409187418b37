//! Keeps one copy of each string or constant in mergeable sections, in the order of `ld.lld`.

use alloc::format;
use alloc::vec::Vec;
use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

use super::gather::{MAX_FILLED, family, is_dropped, too_large};
use crate::object::{Binding, Object, Place, Section, SectionFlags, SectionId, Symbol, error};
use crate::{ErrorKind, Result};

/// `ld.lld` sorts pieces into shards by this many bits of a hash. Addresses in code depend on that.
const SHARD_BITS: u32 = 5;

/// A string or a constant.
struct Piece<'a> {
    section: SectionId,
    offset: u64,
    bytes: &'a [u8],
    shard: u32,
}

/// Where the pieces of one section went.
struct Moves {
    /// The first section of its class, which gets them all.
    into: SectionId,
    size: u64,
    /// The old and the new offset of each, in order.
    offsets: Vec<(u64, u64)>,
}

impl Moves {
    fn find(&self, offset: u64) -> Option<Place> {
        let (old, new) = self.offsets[self.offsets.partition_point(|it| it.0 <= offset) - 1];
        (offset <= self.size).then(|| Place::Section(self.into, new + (offset - old)))
    }
}

/// `files` names the file of each section.
pub fn merge(object: &mut Object, files: &[&str]) -> Result<()> {
    let mut moves = HashMap::new();
    for class in classes(object) {
        let align = class.iter().fold(1, |align, &id| object[id].align.max(align));
        let data = pack(object, &class, align, &mut moves)?;
        class[1..].iter().for_each(|&id| object[id].flags |= SectionFlags::EXCLUDE);
        (object[class[0]].data, object[class[0]].align) = (data, align);
    }
    let moved = |object: &Object, place, addend| {
        let Place::Section(id, offset) = place else { return Ok(None) };
        let Some(moves) = moves.get(&id) else { return Ok(None) };
        moves.find(offset.wrapping_add_signed(addend)).map(Some).ok_or_else(|| {
            let (name, file) = (object[id].name.escape_debug(), files[id.0]);
            error(ErrorKind::OutOfRange, format!("{file} refers to a place outside `{name}`"))
        })
    };

    // A reference that counts from a section, and not from a name, picks its piece by the addend.
    let mut added = Vec::new();
    for id in (0..object.sections.len()).map(SectionId) {
        for index in 0..object[id].relocations.len() {
            let relocation = object[id].relocations[index];
            let symbol = &object[relocation.symbol];
            if symbol.name.is_empty()
                && symbol.binding == Binding::Local
                && let Some(place) = moved(object, symbol.place, relocation.addend)?
            {
                added.push((id, index, place));
            }
        }
    }
    for index in 0..object.symbols.len() {
        if let Some(place) = moved(object, object.symbols[index].place, 0)? {
            object.symbols[index].place = place;
        }
    }
    for (id, index, place) in added {
        let symbol = object.add_symbol(Symbol::new("", place));
        let relocation = &mut object[id].relocations[index];
        (relocation.symbol, relocation.addend) = (symbol, 0);
    }
    Ok(())
}

/// The mergeable sections, in sets that can share pieces.
fn classes(object: &Object) -> Vec<Vec<SectionId>> {
    let (mut classes, mut indices) = (Vec::new(), HashMap::new());
    for (id, section) in object.sections().filter(|(_, section)| is_mergeable(section)) {
        let align = section.flags.contains(SectionFlags::STRINGS).then_some(section.align);
        let key = (family(&section.name), section.flags, section.entry_size, align);
        let index = *indices.entry(key).or_insert_with(|| {
            classes.push(Vec::new());
            classes.len() - 1
        });
        classes[index].push(id);
    }
    classes
}

/// A section that says it is mergeable and is not made of whole pieces is kept as it is.
fn is_mergeable(section: &Section) -> bool {
    let Section { flags, data, entry_size, .. } = section;
    let last = || data.rchunks(*entry_size as usize).next();
    flags.contains(SectionFlags::MERGE)
        && !flags.contains(SectionFlags::WRITE)
        && !is_dropped(section)
        && section.relocations.is_empty()
        && (data.len() as u64).checked_rem(*entry_size) == Some(0)
        && last().is_some_and(|last| !flags.contains(SectionFlags::STRINGS) || is_zero(last))
}

fn is_zero(entry: &[u8]) -> bool {
    entry.iter().all(|&byte| byte == 0)
}

fn pieces(id: SectionId, section: &Section) -> impl Iterator<Item = Piece<'_>> {
    let (size, mut start) = (section.entry_size as usize, 0);
    let terminator = if section.flags.contains(SectionFlags::STRINGS) { size } else { 0 };
    let entries = section.data.chunks(size).zip((size..).step_by(size));
    entries.filter(move |(entry, _)| terminator == 0 || is_zero(entry)).map(move |(_, end)| {
        let (offset, bytes) = (start as u64, &section.data[start..end]);
        let hash = xxh3_64(&bytes[..bytes.len() - terminator]) as u32;
        start = end;
        Piece { section: id, offset, bytes, shard: hash >> (u32::BITS - SHARD_BITS) }
    })
}

/// The distinct pieces of `class`, each aligned. Adds where each went to `moves`.
fn pack(
    object: &Object,
    class: &[SectionId],
    align: u64,
    moves: &mut HashMap<SectionId, Moves>,
) -> Result<Vec<u8>> {
    let pieces: Vec<_> = class.iter().flat_map(|&id| pieces(id, &object[id])).collect();
    let mut sorted: Vec<_> = pieces.iter().collect();
    sorted.sort_by_key(|piece| piece.shard);
    let (mut data, mut offsets) = (Vec::new(), HashMap::new());
    for Piece { bytes, section, .. } in sorted {
        let start = (data.len() as u64).next_multiple_of(align);
        if *offsets.entry(bytes).or_insert(start) == start {
            if start > MAX_FILLED {
                return Err(too_large(&object[*section]));
            }
            data.resize(start as usize, 0);
            data.extend_from_slice(bytes);
        }
    }
    for own in pieces.chunk_by(|a, b| a.section == b.section) {
        let offsets = own.iter().map(|piece| (piece.offset, offsets[&piece.bytes])).collect();
        let id = own[0].section;
        moves.insert(id, Moves { into: class[0], size: object[id].size(), offsets });
    }
    Ok(data)
}
