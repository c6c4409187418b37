//! Decides who fills in each relocation, the linker or the loader, or says why neither can.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use std::collections::HashSet;

use super::gather::{Gathered, empty_table};
use super::{Context, is_exported};
use crate::object::elf::POINTER;
use crate::object::{
    Binding, Object, Place, Relocation, Section, SectionFlags, SectionId, Visibility, error,
};
use crate::table::{RelocationPart, RelocationValue};
use crate::{Error, ErrorKind, Result};

/// Who fills in a relocation.
pub enum Filler {
    Linker,
    /// The linker, with this value: debug information describes something that is not there.
    Tombstone(u64),
    Loader(Relocation),
}

/// Checks the relocations of `input`, after its sections have been gathered.
pub struct References<'a> {
    pub input: &'a Object,
    pub(super) context: Context<'a>,
}

impl References<'_> {
    /// An error for the first use of each symbol that cannot be linked.
    pub fn check(&self, gathered: &Gathered) -> Result<(), Vec<Error>> {
        let (mut errors, mut seen) = (Vec::new(), HashSet::new());
        let (object, table) = (&gathered.object, empty_table());
        let pointer = object.target.plain_relocation(POINTER, false);
        for (id, section) in object.sections() {
            for relocation in &section.relocations {
                // A reference through the offset table can be linked if its entry there can.
                let filler = match pointer
                    .filter(|_| relocation.kind.0.value == RelocationValue::Got)
                {
                    Some(kind) => self.filler(object, &table, &Relocation { kind, ..*relocation }),
                    None => self.filler(object, section, relocation),
                };
                if let Err(cause) = filler
                    && seen.insert(relocation.symbol)
                {
                    errors.push(self.unlinkable(gathered, id, relocation, &cause));
                }
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    pub fn filler(
        &self,
        object: &Object,
        section: &Section,
        relocation: &Relocation,
    ) -> Result<Filler> {
        let (symbol, kind) = (&object[relocation.symbol], relocation.kind);
        let is_pointer = object.target.plain_relocation(POINTER, false) == Some(kind);
        let is_writable = section.flags.contains(SectionFlags::WRITE);
        let is_replaceable = is_exported(symbol) && symbol.visibility == Visibility::Default;
        let is_weak = symbol.binding == Binding::Weak;
        let may_be_missing =
            is_replaceable && is_pointer && (is_weak || !self.context.no_undefined);
        let illegal = |why| error(ErrorKind::Illegal, why);
        match symbol.place {
            Place::Shared { .. } => Err(illegal("a linker does not place shared memory")
                .with_help(
                    "give it an offset with `.set`, and its size in the kernel's descriptor",
                )),
            Place::Undefined if section.is_debug() => Ok(Filler::Tombstone(tombstone(section))),
            _ if !section.is_loaded() => Ok(Filler::Linker),
            // Nothing can define it later, so its address is zero.
            Place::Undefined if is_weak && !is_replaceable => Ok(Filler::Linker),
            Place::Undefined if !may_be_missing => Err(self.missing(relocation)),
            Place::Absolute(_) if kind.is_relative() => {
                Err(illegal("the distance to a constant depends on where the code is loaded"))
            }
            Place::Absolute(_) => Ok(Filler::Linker),
            _ if kind.is_relative() => Ok(Filler::Linker),
            _ if !is_pointer || !is_writable => Err(illegal(
                "its address is not known until it is loaded",
            )
            .with_help("use a relative reference, or a 64-bit pointer in a writable section")),
            _ if is_replaceable => Ok(Filler::Loader(*relocation)),
            _ => {
                let (value, part) = (RelocationValue::LoadBase, RelocationPart::Whole);
                let kind = object.target.relocation_of(value, part, POINTER);
                let kind = kind.ok_or_else(|| illegal("no relocation gives the load address"))?;
                Ok(Filler::Loader(Relocation { kind, ..*relocation }))
            }
        }
    }

    fn missing(&self, relocation: &Relocation) -> Error {
        let why = match self.input.symbols.get(relocation.symbol.0).map(|it| it.place) {
            Some(Place::Section(..)) => "its section is left out",
            _ => "it is not defined",
        };
        error(ErrorKind::UndefinedSymbol, why)
    }

    /// `cause` with the symbol and the place of a relocation in the gathered section `id`.
    pub fn unlinkable(
        &self,
        gathered: &Gathered,
        id: SectionId,
        relocation: &Relocation,
        cause: &Error,
    ) -> Error {
        // Gathering keeps each symbol's index, and adds only the entries of the offset table.
        let is_own = relocation.symbol.0 < self.input.symbols.len();
        let names = if is_own { self.input } else { &gathered.object };
        let name = names.name_of(relocation.symbol).escape_debug();
        let place = self.place(gathered, id, relocation.offset);
        let message = format!("cannot link `{name}`, used at {place}: {}", cause.message());
        cause.help().into_iter().fold(error(cause.kind(), message), Error::with_help)
    }

    /// Where an offset in a gathered section came from.
    fn place(&self, gathered: &Gathered, id: SectionId, offset: u64) -> String {
        let source = self.input.sections().find_map(|(source, section)| {
            let (_, start) = gathered.homes[source.0].filter(|home| home.0 == id)?;
            let within = offset.checked_sub(start).filter(|&it| it < section.size())?;
            Some((section, within, self.context.files.get(source.0)))
        });
        let (section, offset, file) = source.unwrap_or((&gathered.object[id], offset, None));
        let file = file.map(|file| format!(" of {file}")).unwrap_or_default();
        format!("{}+{offset:#x}{file}", section.name.escape_debug())
    }
}

/// The address that tells a debugger to skip an entry. In the old lists, zero would end the list.
fn tombstone(section: &Section) -> u64 {
    match &*section.name {
        ".debug_loc" | ".debug_ranges" => 1,
        ".debug_names" => u64::MAX,
        _ => 0,
    }
}
