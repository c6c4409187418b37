//! The first step of linking: sections of one family become one, and the linker's own are added.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use std::collections::HashMap;

use crate::object::elf::POINTER;
use crate::object::{
    Object, Place, Relocation, Section, SectionFlags, SectionId, SectionKind, Symbol, error,
};
use crate::table::RelocationValue;
use crate::{ErrorKind, Result};

pub const GOT: &str = ".got";
/// A section whose name goes on from one of these, after a dot, joins the first such.
const FAMILIES: [&str; 8] = [
    ".text",
    ".rodata",
    ".data.rel.ro",
    ".data",
    ".bss.rel.ro",
    ".bss",
    ".init_array",
    ".fini_array",
];
/// Only tells a linker about the stack.
const STACK_NOTE: &str = ".note.GNU-stack";
/// How large a section may become through alignment and reserved space, if its zeros are stored.
const MAX_FILLED: u64 = 1 << 29;
/// Keeps every sum of addresses within 64 bits.
const MAX_SIZE: u64 = 1 << 46;

fn family(name: &str) -> &str {
    let is_in = |family: &&str| name.strip_prefix(family).is_some_and(|rest| rest.starts_with('.'));
    FAMILIES.into_iter().find(|it| *it == name || is_in(it)).unwrap_or(name)
}

/// Constructors and destructors run in the order of the number that ends their section's name.
fn priority(section: &Section) -> u32 {
    let is_ordered = [SectionKind::INIT_ARRAY, SectionKind::FINI_ARRAY].contains(&section.kind);
    let number = section.name.rsplit('.').next().and_then(|number| number.parse().ok());
    number.filter(|_| is_ordered).unwrap_or(u32::MAX)
}

/// `input` with no common symbols, and no relocation that still needs a table entry.
pub fn gather(input: &Object) -> Result<Object> {
    let mut object = Object::new(input.target);
    let mut by_name = HashMap::new();
    let mut output_for = |object: &mut Object, like: &Section| {
        *by_name.entry(String::from(family(&like.name))).or_insert_with_key(|name| {
            let Section { kind, flags, entry_size, .. } = *like;
            object.add_section(Section { kind, flags, entry_size, ..Section::new(name) })
        })
    };

    let is_dropped =
        |it: &Section| it.flags.contains(SectionFlags::EXCLUDE) || it.name == STACK_NOTE;
    let kept = input.sections().filter(|(_, section)| !is_dropped(section));
    let mut kept: Vec<_> = kept.map(|(id, it)| (id, output_for(&mut object, it))).collect();
    kept.sort_by_key(|&(id, _)| priority(&input[id]));
    // Common symbols come before the sections that they join.
    let mut commons = HashMap::new();
    for (id, symbol) in input.symbols() {
        if let Place::Common { align } = symbol.place {
            let zeros = Section { align, reserved: symbol.size, ..Section::new(".bss") };
            let output = output_for(&mut object, &zeros);
            commons.insert(id, Place::Section(output, append(&mut object[output], &zeros)?));
        }
    }
    let mut homes = vec![None; input.sections.len()];
    for (id, output) in kept {
        homes[id.0] = Some((output, append(&mut object[output], &input[id])?));
    }

    for (id, symbol) in input.symbols() {
        let place = match symbol.place {
            Place::Section(id, offset) => homes[id.0]
                .map_or(Place::Undefined, |(output, start)| {
                    Place::Section(output, start.wrapping_add(offset))
                }),
            Place::Common { .. } => commons[&id],
            place => place,
        };
        object.add_symbol(Symbol { place, ..symbol.clone() });
    }

    let flags = SectionFlags::ALLOC | SectionFlags::WRITE;
    let empty = Section { flags, align: POINTER as u64, ..Section::new(GOT) };
    add_table_entries(&mut object, &empty, |object| output_for(object, &empty))?;
    Ok(object)
}

/// Appends `input` to `output`, and returns where it starts.
fn append(output: &mut Section, input: &Section) -> Result<u64> {
    if input.kind != SectionKind::NOBITS && output.kind == SectionKind::NOBITS {
        output.kind = input.kind;
    }
    let is_stored = output.kind != SectionKind::NOBITS;
    let limit = if is_stored { MAX_FILLED } else { MAX_SIZE };
    let start = output.size().checked_next_multiple_of(input.align.max(1));
    let fits = |start: &u64| start.saturating_add(input.reserved).max(input.align) <= limit;
    let start = start.filter(fits).ok_or_else(|| {
        let name = output.name.escape_debug();
        error(ErrorKind::LimitExceeded, format!("the section `{name}` is too large to link"))
    })?;
    if is_stored {
        output.data.resize(start as usize, 0);
        output.data.extend_from_slice(&input.data);
        output.data.resize((start + input.size()) as usize, 0);
    }
    output.reserved = start + input.size() - output.data.len() as u64;
    output.align = output.align.max(input.align);
    output.flags |= input.flags;
    if output.entry_size != input.entry_size {
        output.entry_size = 0;
    }
    let moved = |it: &Relocation| Relocation { offset: it.offset.saturating_add(start), ..*it };
    output.relocations.extend(input.relocations.iter().map(moved));
    Ok(start)
}

/// Points each relocation that goes through the global offset table at its symbol's entry.
fn add_table_entries(
    object: &mut Object,
    empty: &Section,
    mut table: impl FnMut(&mut Object) -> SectionId,
) -> Result<()> {
    let Some(kind) = object.target.plain_relocation(POINTER, false) else { return Ok(()) };
    let mut entries = HashMap::new();
    for id in (0..object.sections.len()).map(SectionId) {
        for index in 0..object[id].relocations.len() {
            let Relocation { kind: asked, symbol, .. } = object[id].relocations[index];
            if asked.0.value != RelocationValue::Got {
                continue;
            }
            let entry = match entries.get(&symbol) {
                Some(&entry) => entry,
                None => {
                    let relocations = [Relocation { offset: 0, kind, symbol, addend: 0 }].into();
                    let pointer =
                        Section { data: [0; POINTER].into(), relocations, ..empty.clone() };
                    let table = table(object);
                    let place = Place::Section(table, append(&mut object[table], &pointer)?);
                    object.add_symbol(Symbol::new("", place))
                }
            };
            entries.insert(symbol, entry);
            object[id].relocations[index].symbol = entry;
        }
    }
    Ok(())
}
