//! The first step of linking: sections of one family become one, and the linker's own are added.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use std::collections::hash_map::{Entry, HashMap};

use super::join::stricter;
use crate::object::elf::POINTER;
use crate::object::{
    Binding, Object, Place, Relocation, Section, SectionFlags, SectionId, SectionKind, Symbol,
    SymbolId, Visibility, error,
};
use crate::table::RelocationValue;
use crate::{Error, ErrorKind, Result};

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
pub const MAX_FILLED: u64 = 1 << 29;
/// Keeps every sum of addresses within 64 bits.
const MAX_SIZE: u64 = 1 << 46;

pub fn family(name: &str) -> &str {
    let is_in = |family: &&str| name.strip_prefix(family).is_some_and(|rest| rest.starts_with('.'));
    FAMILIES.into_iter().find(|it| *it == name || is_in(it)).unwrap_or(name)
}

/// Constructors and destructors run in the order of the number that ends their section's name.
fn priority(section: &Section) -> u32 {
    let is_ordered = [SectionKind::INIT_ARRAY, SectionKind::FINI_ARRAY].contains(&section.kind);
    let number = section.name.rsplit('.').next().and_then(|number| number.parse().ok());
    number.filter(|_| is_ordered).unwrap_or(u32::MAX)
}

/// Whether a section is left out of a linked file.
pub fn is_dropped(section: &Section) -> bool {
    section.flags.contains(SectionFlags::EXCLUDE) || section.name == STACK_NOTE
}

pub struct Gathered {
    /// It has no common symbols. Each symbol keeps its index.
    pub object: Object,
    /// Where each section of the input starts, unless it is left out.
    pub homes: Vec<Option<(SectionId, u64)>>,
}

/// Common symbols that are in `common_order` get their room first.
pub fn gather(input: &Object, common_order: &[SymbolId]) -> Result<Gathered> {
    let mut object = Object::new(input.target);
    let mut by_name = HashMap::new();
    let mut output_for = |object: &mut Object, like: &Section| {
        *by_name.entry(String::from(family(&like.name))).or_insert_with_key(|name| {
            let Section { kind, flags, entry_size, .. } = *like;
            object.add_section(Section { kind, flags, entry_size, ..Section::new(name) })
        })
    };

    let kept = input.sections().filter(|(_, section)| !is_dropped(section));
    let mut kept: Vec<_> = kept.map(|(id, it)| (id, output_for(&mut object, it))).collect();
    kept.sort_by_key(|&(id, _)| priority(&input[id]));
    // Common symbols come before the sections that they join.
    let mut commons = HashMap::new();
    for id in common_order.iter().copied().chain(input.symbols().map(|it| it.0)) {
        if let Place::Common { align } = input[id].place
            && !commons.contains_key(&id)
        {
            let zeros = Section { align, reserved: input[id].size, ..Section::new(".bss") };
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
        let mut symbol = Symbol { place, ..symbol.clone() };
        if place == Place::Undefined && symbol.binding != Binding::Local {
            define_bound(&object, &mut symbol);
        }
        object.add_symbol(symbol);
    }
    Ok(Gathered { object, homes })
}

/// Defines `symbol` if its name is one by which code asks for the start or the end of a section.
fn define_bound(object: &Object, symbol: &mut Symbol) {
    let array = |suffix| {
        let name = symbol.name.strip_prefix("__")?.strip_suffix(suffix)?;
        ["init_array", "fini_array"].contains(&name).then(|| format!(".{name}"))
    };
    let named = |prefix| {
        let is_word = |it: &&str| it.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
        symbol.name.strip_prefix(prefix).filter(is_word).map(String::from)
    };
    let bounds = [
        (array("_start"), false, Visibility::Hidden),
        (array("_end"), true, Visibility::Hidden),
        (named("__start_"), false, Visibility::Protected),
        (named("__stop_"), true, Visibility::Protected),
    ];
    let Some((Some(name), is_end, visibility)) = bounds.into_iter().find(|it| it.0.is_some())
    else {
        return;
    };
    (symbol.place, symbol.binding) = match object.find_section(&name) {
        Some(id) => {
            (Place::Section(id, if is_end { object[id].size() } else { 0 }), Binding::Global)
        }
        // An array that is missing is empty: both its ends are at zero.
        None if visibility == Visibility::Hidden => (Place::Undefined, Binding::Weak),
        None => return,
    };
    symbol.visibility = stricter(symbol.visibility, visibility);
}

pub fn too_large(section: &Section) -> Error {
    let name = section.name.escape_debug();
    error(ErrorKind::LimitExceeded, format!("the section `{name}` is too large to link"))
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
    let start = start.filter(fits).ok_or_else(|| too_large(output))?;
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

/// A global offset table with no entries.
pub fn empty_table() -> Section {
    let flags = SectionFlags::ALLOC | SectionFlags::WRITE;
    Section { flags, align: POINTER as u64, ..Section::new(GOT) }
}

/// Points each relocation that goes through the global offset table at its symbol's entry.
///
/// `ld.lld` orders the entries by symbol, the local ones last. An object that is linked alone has
/// them in the order of their use, so that a stored source keeps its bytes.
pub fn add_table_entries(object: &mut Object, is_alone: bool) -> Result<()> {
    let asks = |it: &Relocation| it.kind.0.value == RelocationValue::Got;
    let Some(kind) = object.target.plain_relocation(POINTER, false) else { return Ok(()) };
    let relocations = object.sections.iter().flat_map(|section| &section.relocations);
    let mut symbols: Vec<_> = relocations.filter(|it| asks(it)).map(|it| it.symbol).collect();
    if !is_alone {
        symbols.sort_by_key(|&id| (object[id].binding == Binding::Local, id));
    }
    let (mut entries, mut table) = (HashMap::new(), object.find_section(GOT));
    for symbol in symbols {
        let Entry::Vacant(entry) = entries.entry(symbol) else { continue };
        let relocations = [Relocation { offset: 0, kind, symbol, addend: 0 }].into();
        let pointer = Section { data: [0; POINTER].into(), relocations, ..empty_table() };
        let table = *table.get_or_insert_with(|| object.add_section(empty_table()));
        let place = Place::Section(table, append(&mut object[table], &pointer)?);
        entry.insert(object.add_symbol(Symbol::new("", place)));
    }
    let relocations = object.sections.iter_mut().flat_map(|section| &mut section.relocations);
    relocations.filter(|it| asks(it)).for_each(|it| it.symbol = entries[&it.symbol]);
    Ok(())
}
