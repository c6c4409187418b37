//! The listing of a whole object: its target, then each section with its symbols.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::ops::Range;
use std::collections::HashSet;
use std::io;

use super::marks::{Mark, Marks};
use super::names::Names;
use super::printer::{Printer, SectionPrinter};
use super::warning::Warnings;
use super::{declarations, lines, survey};
use crate::Arch;
use crate::amdgpu::listing::{self as records, Spelling};
use crate::layout::Record;
use crate::object::dwarf::lines::{LineTable, Row};
use crate::object::places::{Holds, Places, Spot};
use crate::object::{
    Binding, Kernel, Object, Place, Relocation, Section, SectionFlags, SectionId, SectionKind,
    SymbolId, SymbolKind,
};

/// What a part of a section is written as. What no part covers is data.
enum Part {
    Code(&'static Arch),
    Record(&'static Arch, Spelling),
}

/// All that is decided before the first line is written.
struct Plan<'a> {
    object: &'a Object,
    places: Places<'a>,
    names: Names,
    is_portable: bool,
    marks: Vec<Marks<'a>>,
    parts: Vec<Vec<(Range<usize>, Part)>>,
    /// The mode of the code that starts at each kernel.
    modes: BTreeMap<Spot, &'static Arch>,
    /// What the directives of descriptors take care of.
    described: BTreeSet<SymbolId>,
    entries: BTreeSet<SymbolId>,
    entry_offsets: BTreeSet<Spot>,
}

pub fn write(object: &Object, table: &LineTable, printer: &mut Printer<'_>) -> io::Result<()> {
    let mut order: Vec<_> = object.sections().collect();
    order.sort_by_key(|(_, it)| (!it.is_code(), !it.is_loaded(), it.kind == SectionKind::NOTE));
    let first = order.first().map(|&(id, _)| id);
    let mut plan = Plan::new(object, first, printer.options.portable, &mut printer.warnings);
    plan.add_lines(table);

    let target = &object.target;
    printer.target(target);
    if target.version() != 0 {
        printer.line(format_args!("\t.amdhsa_code_object_version {}", target.version()));
    }
    if target.stray_flags != 0 {
        let message = format_args!(
            "no target id gives the ELF flags {:#x}, which will change",
            target.stray_flags
        );
        printer.warnings.add(None, None, message);
    }
    for (&number, file) in &table.files {
        printer.line(format_args!("{}", lines::file(number, file)));
    }

    let mut contents: Vec<_> = plan.marks.into_iter().zip(plan.parts).map(Some).collect();
    let mut opened = HashSet::new();
    for (id, section) in order {
        let is_new = opened.insert((&section.name, section.group));
        let unique = (!is_new || declarations::clashes_with_first(section)).then_some(id.0);
        printer.line(format_args!("\n{}", declarations::section(section, &plan.names, unique)));
        if let Some((marks, parts)) = contents[id.0].take() {
            write_section(printer.section(marks), parts, section.reserved)?;
        }
    }
    // Constants come last, where none can stand in for a word of an instruction.
    for (id, symbol) in object.symbols() {
        printer.out.push_str(&declarations::unplaced(symbol, plan.names.of(id)));
        printer.flush_if_full()?;
    }
    Ok(())
}

fn write_section(
    mut out: SectionPrinter<'_, '_>,
    parts: Vec<(Range<usize>, Part)>,
    reserved: u64,
) -> io::Result<()> {
    let mut done = 0;
    for (range, part) in parts {
        out.data(done..range.start)?;
        done = range.end;
        match part {
            Part::Code(arch) => out.code(arch, range)?,
            Part::Record(arch, Spelling::Text(text)) => {
                out.printer.enter_mode(arch);
                out.text(range, &text)?;
            }
            Part::Record(_, Spelling::Data(comment)) => {
                out.printer.out.push_str(&comment);
                out.data(range)?;
            }
        }
    }
    let length = out.marks.data.len();
    out.data(done..length)?;
    out.reserved(reserved)?;
    out.finish(length as u64 + reserved);
    Ok(())
}

impl<'a> Plan<'a> {
    fn new(
        object: &'a Object,
        first: Option<SectionId>,
        is_portable: bool,
        warnings: &mut Warnings,
    ) -> Self {
        let names = Names::new(object, warnings);
        let marks = object.sections().map(|(id, section)| {
            let prefix = names.label_prefix(id, Some(id) == first);
            let mut marks = Marks::new(&section.data, Some(&section.name), prefix);
            marks.address = section.address.unwrap_or(0);
            marks.is_text = section.flags.contains(SectionFlags::STRINGS);
            marks.list.extend((section.align > 1).then_some((0, Mark::Align(section.align))));
            marks
        });
        let mut plan = Self {
            object,
            places: Places::new(object),
            is_portable,
            marks: marks.collect(),
            parts: object.sections.iter().map(|_| Vec::new()).collect(),
            names,
            modes: BTreeMap::new(),
            described: BTreeSet::new(),
            entries: BTreeSet::new(),
            entry_offsets: BTreeSet::new(),
        };
        let mut taken = BTreeSet::new();
        for kernel in object.kernels() {
            plan.add_kernel(&kernel, &mut taken, warnings);
        }
        plan.add_symbols();
        // A relocation may ask for a label in any section, so they come before any code is surveyed.
        plan.add_relocations();
        let notes = object.find_section(crate::amdgpu::note::SECTION);
        for (id, section) in object.sections() {
            match section.is_code() {
                true => plan.add_code(id, warnings),
                false => plan.add_notes(id, Some(id) == notes, warnings),
            }
            plan.parts[id.0].sort_by_key(|(range, _)| range.start);
            let unknown = section.flags.difference(SectionFlags::all()).bits();
            if unknown != 0 {
                let message =
                    format_args!("no letter gives the flags {unknown:#x}, which will be lost");
                warnings.add(Some(&section.name), None, message);
            }
            let added = Section::new(&*section.name).flags.difference(section.flags).bits();
            if added != 0 {
                let message =
                    format_args!("its name gives it the flags {added:#x}, which it lacks");
                warnings.add(Some(&section.name), None, message);
            }
        }
        plan
    }

    fn align(&mut self, (id, offset): Spot, align: u64) {
        if offset != 0 && offset.is_multiple_of(align) && self.object[id].align >= align {
            self.marks[id.0].list.push((offset, Mark::Align(align)));
        }
    }

    /// `taken` holds the places of the descriptors so far, since two symbols may share one.
    fn add_kernel(
        &mut self,
        kernel: &Kernel<'_>,
        taken: &mut BTreeSet<Spot>,
        warnings: &mut Warnings,
    ) {
        let start = (kernel.section(), kernel.range().start as u64);
        if self.modes.insert(start, kernel.arch()).is_none() {
            self.align(start, self.object.target.format.kernels.align);
            for excess in kernel.excess_registers() {
                let message =
                    format_args!("the kernel `{}` {excess}", kernel.name().escape_debug());
                self.marks[start.0.0].warn(warnings, kernel.range().start, message);
            }
        }
        let found =
            records::descriptor(self.object, kernel, &self.places, &self.names, self.is_portable);
        let found = found
            .filter(|it| self.object[it.spot.0].kind != SectionKind::NOTE && taken.insert(it.spot));
        let Some(descriptor) = found else { return };
        let ((id, offset), size) = (descriptor.spot, kernel.descriptor().as_bytes().len());
        if let Spelling::Text(_) = descriptor.spelling {
            self.described.insert(kernel.symbol());
            self.entries.insert(descriptor.entry);
            self.entry_offsets.insert((id, descriptor.entry_offset));
        }
        self.align(descriptor.spot, size as u64);
        let range = offset as usize..offset as usize + size;
        self.parts[id.0].push((range, Part::Record(kernel.arch(), descriptor.spelling)));
    }

    fn add_lines(&mut self, table: &LineTable) {
        for (id, rows) in &table.rows {
            for &(offset, row) in rows {
                if let Row::Loc(loc) = row {
                    self.marks[id.0].list.push((offset, Mark::Loc(loc)));
                }
            }
        }
    }

    fn add_symbols(&mut self) {
        for (id, symbol) in self.object.symbols().filter(|(id, _)| !self.described.contains(id)) {
            let (Place::Section(section, offset), name) = (symbol.place, self.names.of(id)) else {
                continue;
            };
            if name.is_empty() {
                continue;
            }
            let marks = &mut self.marks[section.0];
            let mut directives = declarations::attributes(symbol, name);
            if !self.entries.contains(&id) {
                directives += &declarations::visibility(symbol, name);
            }
            match offset.checked_add(symbol.size).filter(|&end| end <= self.object[section].size())
            {
                _ if symbol.size == 0 => {}
                Some(end) => marks.list.push((end, Mark::End(name.into()))),
                None => directives += &format!("\t.size {name}, {}\n", symbol.size),
            }
            if symbol.binding == Binding::Local && symbol.kind != SymbolKind::Kernel {
                marks.labels.names.entry(offset).or_insert_with(|| name.into());
            }
            marks.list.push((offset, Mark::Symbol { name: name.into(), directives }));
        }
    }

    fn add_relocations(&mut self) {
        for (id, section) in self.object.sections() {
            for relocation in &section.relocations {
                let Relocation { offset, kind, .. } = *relocation;
                if !self.entry_offsets.contains(&(id, offset)) {
                    let (symbol, addend) = self.reference(relocation);
                    let marks = &mut self.marks[id.0];
                    marks
                        .list
                        .push((offset, Mark::Relocation { kind, symbol, addend, anchor: None }));
                    marks.anchors.insert(offset as usize, None);
                }
            }
        }
    }

    /// The name that a relocation refers to, and what is added to it.
    fn reference(&mut self, relocation: &Relocation) -> (String, i64) {
        let (name, addend) = (self.names.of(relocation.symbol), relocation.addend);
        match self.object[relocation.symbol].place {
            _ if !name.is_empty() => (name.into(), addend),
            Place::Section(id, offset) => {
                let marks = &mut self.marks[id.0];
                let label = if offset <= self.object[id].size() { offset } else { 0 };
                let name = marks.labels.name(label);
                if label <= marks.data.len() as u64 {
                    marks.labels.add(label as usize);
                } else if marks.labels.names.insert(label, name.clone()).is_none() {
                    marks.list.push((
                        label,
                        Mark::Symbol { name: name.clone(), directives: String::new() },
                    ));
                }
                (name, addend.wrapping_add_unsigned(offset - label))
            }
            Place::Absolute(value) => (value.to_string(), addend),
            _ => ("0".into(), addend),
        }
    }

    fn add_code(&mut self, id: SectionId, warnings: &mut Warnings) {
        // A function is taken to be in the mode of the first kernel.
        let usual = self.modes.values().next().copied().unwrap_or(self.object.target.arch());
        let marks = &mut self.marks[id.0];
        for (range, holds) in self.places.parts(id) {
            let arch = self.modes.get(&(id, range.start as u64)).copied().unwrap_or(usual);
            let header = self.object.header_layout().filter(|_| holds == Holds::Header);
            if let Some(Ok(header)) =
                header.map(|it| Record::from_bytes(it, &marks.data[range.clone()]))
            {
                // LLVM refuses the directive on the usual system, and misreads it on the others.
                let spelling = records::record(&header, "", false).commented_if(self.is_portable);
                self.parts[id.0].push((range, Part::Record(arch, spelling)));
            } else if holds == Holds::Code {
                survey::code(arch, range.clone(), marks, warnings);
                self.parts[id.0].push((range, Part::Code(arch)));
            }
        }
        for (offset, mark) in &mut marks.list {
            if let Mark::Relocation { anchor, .. } = mark {
                *anchor = marks.anchors.get(&(*offset as usize)).copied().flatten();
            }
        }
    }

    fn add_notes(&mut self, id: SectionId, is_default: bool, warnings: &mut Warnings) {
        let (target, section) = (&self.object.target, &self.object[id]);
        let arch = self.modes.values().last().copied().unwrap_or(target.arch());
        match records::notes(target, section, is_default) {
            Ok(notes) => self.parts[id.0]
                .extend(notes.into_iter().map(|(range, it)| (range, Part::Record(arch, it)))),
            Err(error) => self.marks[id.0].warn(
                warnings,
                0,
                format_args!("{error}; the section is kept as data"),
            ),
        }
    }
}
