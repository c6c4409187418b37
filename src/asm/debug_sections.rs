//! Writes the sections of debug information, once the source has ended.

use alloc::string::String;
use alloc::vec::Vec;
use core::mem;

use super::fixups::Reference;
use super::program::Program;
use super::scan;
use super::symbols::{Definition, Position, SymbolId};
use crate::Span;
use crate::object::dwarf::frames::{self, Purpose};
use crate::object::dwarf::lines::{LineTable, Strings};
use crate::object::dwarf::unit::{self, Unit};
use crate::object::dwarf::{self, Pointer, Writer};
use crate::object::places::Spot;
use crate::object::{Section, SectionFlags, SectionId};

/// The alignment of a section of frames.
const FRAME_ALIGN: u64 = 8;

impl Program<'_> {
    /// Appends the tables to their sections, and gives the places in them that a linker fills in.
    pub fn write_debug_sections(&mut self) -> Vec<Reference> {
        if let Some((_, site)) = self.debug.open_frame.take() {
            let message = "this `.cfi_startproc` has no `.cfi_endproc`";
            self.drop_debug(site, &scan::syntax(Span::default(), message));
        }
        let mut references = Vec::new();
        let facts = self.target.format.dwarf.as_ref();
        let Some(facts) = facts.filter(|_| !self.debug.is_dropped) else { return references };
        let (given, own) = (mem::take(&mut self.debug.lines), self.debug.own_lines.take());
        if let Some(table) = own.filter(|it| !it.rows.is_empty()) {
            let lines = self.write_lines(&table, facts.code_unit, &mut references);
            self.write_unit(&table, lines, &mut references);
        } else if !given.files.is_empty() {
            self.write_lines(&given, facts.code_unit, &mut references);
        }
        let frames = mem::take(&mut self.debug.frames);
        for (purpose, name, flags) in [
            (Purpose::Unwinding, dwarf::UNWIND_FRAMES, SectionFlags::ALLOC),
            (Purpose::Debugging, dwarf::DEBUG_FRAMES, SectionFlags::empty()),
        ] {
            if !frames.is_empty() && self.debug.frame_sections.contains(&purpose) {
                let id = self.sections.generated(name, flags);
                self.sections[id].align = self.sections[id].align.max(FRAME_ALIGN);
                self.append(id, &mut references, |_, out| frames::write(&frames, purpose, id, out));
            }
        }
        references
    }

    fn write_lines(&mut self, table: &LineTable, unit: u8, all: &mut Vec<Reference>) -> Spot {
        let id = self.sections.generated(dwarf::LINES, SectionFlags::empty());
        let flags = SectionFlags::MERGE | SectionFlags::STRINGS;
        let names = table.has_root().then(|| self.sections.generated(dwarf::LINE_STRINGS, flags));
        let mut data = names.map(|id| mem::take(&mut self.sections[id].data));
        let mut breaks = Vec::new();
        let start = self.append(id, all, |sections, out| {
            let strings = names.zip(data.as_mut()).map(|(section, data)| Strings { section, data });
            breaks = table.write(sections, unit, strings, out);
        });
        if let Some((names, data)) = names.zip(data) {
            self.sections[names].data = data;
        }
        for (label, offset) in breaks {
            let label = &mut self.symbols[SymbolId(label)];
            if label.definition == Definition::Undefined {
                label.definition = Position { section: id, offset }.into();
            }
        }
        start
    }

    fn write_unit(&mut self, table: &LineTable, lines: Spot, all: &mut Vec<Reference>) {
        let [info, abbreviations, ranges] = [unit::INFO, unit::ABBREVIATIONS, unit::RANGES]
            .map(|name| self.sections.generated(name, SectionFlags::empty()));
        let name = String::from(self.sources.main_name());
        let unit = Unit {
            name: &name,
            directory: self.options.debug_directory.as_deref().unwrap_or_default(),
            lines,
            abbreviations: self.append(abbreviations, all, |_, out| unit::write_abbreviations(out)),
            ranges: self.append(ranges, all, |sections, out| {
                unit::write_ranges(sections, table.rows.keys().copied(), out);
            }),
        };
        self.append(info, all, |_, out| unit.write(out));
    }

    /// Lets `write` go on with a section, and gives the place where it started.
    fn append(
        &mut self,
        section: SectionId,
        references: &mut Vec<Reference>,
        write: impl FnOnce(&[Section], &mut Writer),
    ) -> Spot {
        let mut out = Writer { data: self.sections[section].data.clone(), pointers: Vec::new() };
        let start = out.len();
        write(&self.sections.list, &mut out);
        self.sections[section].data = out.data;
        for Pointer { offset, size, is_relative, target } in out.pointers {
            let label = Position { section: target.0, offset: target.1 };
            let (at, symbol) =
                (Position { section, offset }, Some(self.symbols.nameless(label.into())));
            let kind = self.target.plain_relocation(size.into(), is_relative);
            references.extend(kind.map(|kind| Reference { at, kind, symbol, addend: 0 }));
        }
        (section, start)
    }
}
