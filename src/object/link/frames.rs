//! Joins the `.eh_frame` sections, which say how to unwind each function.
//!
//! A record is a CIE, which holds what functions have in common, or an FDE, which describes one
//! function and points back to its CIE. Equal CIEs are shared, and a function that was left out
//! loses its FDE.

use alloc::format;
use alloc::vec::Vec;
use std::collections::HashMap;

use super::gather::is_dropped;
use crate::object::dwarf::UNWIND_FRAMES;
use crate::object::{Object, Place, Relocation, Section, SectionFlags, error};
use crate::{ErrorKind, Result};

/// A record starts with its length, and then the distance back to its CIE, or zero.
const WORD: usize = 4;

struct Record<'a> {
    offset: usize,
    bytes: &'a [u8],
    /// Counted from the record.
    relocations: Vec<Relocation>,
}

/// Replaces the sections with one. `files` names the file of each section.
pub fn join(object: &mut Object, files: &mut Vec<&str>) -> Result<()> {
    let inputs = object.sections().filter(|(_, it)| it.name == UNWIND_FRAMES && !is_dropped(it));
    let inputs: Vec<_> = inputs.map(|(id, _)| id).collect();
    let Some(&first) = inputs.first() else { return Ok(()) };

    // Each CIE with its FDEs.
    let mut families: Vec<(Record<'_>, Vec<Record<'_>>)> = Vec::new();
    let mut distinct = HashMap::new();
    for &id in &inputs {
        let malformed = || {
            error(
                ErrorKind::InvalidEncoding,
                format!("`{UNWIND_FRAMES}` of {} is malformed", files[id.0]),
            )
        };
        let mut by_offset = HashMap::new();
        for record in records(&object[id]).ok_or_else(malformed)? {
            let back = word(record.bytes, WORD).ok_or_else(malformed)?;
            if back == 0 {
                let key = (record.bytes, record.relocations.first().map(|it| it.symbol));
                let index = *distinct.entry(key).or_insert(families.len());
                by_offset.insert(record.offset, index);
                families.extend((index == families.len()).then_some((record, Vec::new())));
            } else if is_live(object, &record) {
                let cie =
                    (record.offset + WORD).checked_sub(back).and_then(|it| by_offset.get(&it));
                families[*cie.ok_or_else(malformed)?].1.push(record);
            }
        }
    }

    let Section { kind, flags, .. } = object[first];
    let align = inputs.iter().fold(1, |align, &id| object[id].align.max(align));
    let mut joined = Section { kind, flags, align, ..Section::new(UNWIND_FRAMES) };
    for (cie, fdes) in families {
        let start = append(&mut joined, &cie);
        for fde in fdes {
            let at = append(&mut joined, &fde) + WORD;
            joined.data[at..at + WORD].copy_from_slice(&((at - start) as u32).to_le_bytes());
        }
    }
    joined.data.extend([0; WORD]);
    inputs.iter().for_each(|&id| object[id].flags |= SectionFlags::EXCLUDE);
    object.add_section(joined);
    files.push("the joined frames");
    Ok(())
}

fn word(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

/// The records up to the section's end, or up to a length of zero.
fn records(section: &Section) -> Option<Vec<Record<'_>>> {
    let mut relocations = section.relocations.clone();
    relocations.sort_by_key(|it| it.offset);
    let (mut records, mut offset, mut rest) = (Vec::new(), 0, &relocations[..]);
    while offset < section.data.len() {
        let length @ 1.. = word(&section.data, offset)? else { break };
        let bytes = section.data.get(offset..)?.get(..WORD + length)?;
        let own;
        (own, rest) =
            rest.split_at(rest.partition_point(|it| it.offset < (offset + bytes.len()) as u64));
        let relocations =
            own.iter().map(|it| Relocation { offset: it.offset - offset as u64, ..*it });
        records.push(Record { offset, bytes, relocations: relocations.collect() });
        offset += bytes.len();
    }
    Some(records)
}

/// Whether the function of an FDE is in the output.
fn is_live(object: &Object, fde: &Record<'_>) -> bool {
    let function = fde.relocations.first().map(|it| object[it.symbol].place);
    matches!(function, Some(Place::Section(id, _)) if !is_dropped(&object[id]))
}

/// Returns where the record starts.
fn append(section: &mut Section, record: &Record<'_>) -> usize {
    let start = section.data.len();
    section.data.extend(record.bytes);
    let moved = |it: &Relocation| Relocation { offset: it.offset + start as u64, ..*it };
    section.relocations.extend(record.relocations.iter().map(moved));
    start
}
