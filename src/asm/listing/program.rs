//! The listing of a whole object: its target, then each section with its symbols.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::ops::Range;
use std::collections::HashSet;
use std::io;

use super::annotations::{Annotation, Annotations, Referent};
use super::names::Names;
use super::printer::{Printer, SectionPrinter};
use super::warning::Warnings;
use super::{Options, declarations, find_labels, lines};
use crate::Arch;
use crate::object::dwarf::lines::{LineTable, Row};
use crate::object::places::{Contents, Places, Spot};
use crate::object::{
    Binding, Object, Place, Relocation, Section, SectionFlags, SectionId, SectionKind, SymbolId,
    SymbolKind,
};

/// How a range of a section is written. Bytes outside all regions are data.
pub enum Region {
    Code(&'static Arch),
    Record(&'static Arch, RecordText),
}

/// How some bytes are written.
pub enum RecordText {
    /// As directives.
    Text(String),
    /// As data, after these comments.
    Data(String),
}

/// All that is decided before the first line is written. The platform has the first say.
pub struct Plan<'a> {
    pub object: &'a Object,
    pub places: Places<'a>,
    pub names: Names,
    pub is_portable: bool,
    pub annotations: Vec<Annotations<'a>>,
    pub regions: Vec<Vec<(Range<usize>, Region)>>,
    /// The mode of the code that starts at each entry point.
    pub modes: BTreeMap<Spot, &'static Arch>,
    /// The symbols that the text of a record defines, which need no lines of their own.
    pub defined: BTreeSet<SymbolId>,
    /// Likewise, the symbols whose visibility it gives, and the relocations that it makes.
    pub made_visible: BTreeSet<SymbolId>,
    pub relocated: BTreeSet<Spot>,
}

pub fn write(object: &Object, table: &LineTable, printer: &mut Printer<'_>) -> io::Result<()> {
    let mut order: Vec<_> = object.sections().collect();
    order.sort_by_key(|(_, it)| (!it.is_code(), !it.is_loaded(), it.kind == SectionKind::NOTE));
    let first = order.first().map(|&(id, _)| id);
    let mut plan = Plan::new(object, first, printer);
    plan.add_lines(table);

    let target = &object.target;
    printer.out.push_str(&printer.platform.target_lines(target, true));
    warn_of_losses(object, &mut printer.warnings);
    for (&number, file) in &table.files {
        printer.line(format_args!("{}", lines::file(number, file)));
    }

    let mut contents: Vec<_> = plan.annotations.into_iter().zip(plan.regions).map(Some).collect();
    let mut opened = HashSet::new();
    for (id, section) in order {
        let is_new = opened.insert((&section.name, section.group));
        let unique = (!is_new || declarations::clashes_with_first(section)).then_some(id.0);
        printer.line(format_args!(
            "\n{}",
            declarations::section(section, &plan.names, unique, printer.type_mark)
        ));
        if let Some((annotations, regions)) = contents[id.0].take() {
            write_section(printer.section(annotations), regions, section.reserved)?;
        }
    }
    // Constants come last, where none can stand in for a word of an instruction.
    for (id, symbol) in object.symbols() {
        printer.out.push_str(&declarations::unplaced(target, symbol, plan.names.of(id)));
        printer.flush_if_full()?;
    }
    Ok(())
}

/// Says what the file has that no source gives back.
fn warn_of_losses(object: &Object, warnings: &mut Warnings) {
    let (target, stray) = (&object.target, object.target.stray_flags);
    let mut warn = |message: &str| _ = warnings.add(None, None, format_args!("{message}"));
    if stray != 0 && target.is_plain() {
        let own = target.format.elf.flags;
        warn(&format!("its ELF flags {:#x} will become the definitions' {own:#x}", own ^ stray));
    } else if stray != 0 {
        warn(&format!("no target id gives the ELF flags {stray:#x}, which will change"));
    }
    if target.is_plain() && object.is_linked() {
        warn(
            "it is linked, so addresses in its code stay numbers, and the loader's tables are lost",
        );
    }
}

fn write_section(
    mut out: SectionPrinter<'_, '_>,
    regions: Vec<(Range<usize>, Region)>,
    reserved: u64,
) -> io::Result<()> {
    let mut done = 0;
    for (range, region) in regions {
        out.data(done..range.start)?;
        done = range.end;
        match region {
            Region::Code(arch) => out.code(arch, range)?,
            Region::Record(arch, RecordText::Text(text)) => {
                out.printer.enter_mode(arch);
                out.text(range, &text)?;
            }
            Region::Record(_, RecordText::Data(comment)) => {
                out.printer.out.push_str(&comment);
                out.data(range)?;
            }
        }
    }
    let length = out.annotations.data.len();
    out.data(done..length)?;
    out.reserved(reserved)?;
    out.finish(length as u64 + reserved);
    Ok(())
}

impl<'a> Plan<'a> {
    fn new(object: &'a Object, first: Option<SectionId>, printer: &mut Printer<'_>) -> Self {
        let (platform, options, warnings) =
            (printer.platform, printer.options, &mut printer.warnings);
        let names = Names::new(object, warnings);
        let annotations = object.sections().map(|(id, section)| {
            let prefix = names.label_prefix(id, Some(id) == first);
            let mut annotations = Annotations::new(&section.data, Some(&section.name), prefix);
            annotations.address = section.address.unwrap_or(0);
            annotations.is_text = section.flags.contains(SectionFlags::STRINGS);
            annotations
                .list
                .extend((section.align > 1).then_some((0, Annotation::Align(section.align))));
            annotations
        });
        let mut plan = Self {
            object,
            places: Places::new(object),
            is_portable: printer.options.portable,
            annotations: annotations.collect(),
            regions: object.sections.iter().map(|_| Vec::new()).collect(),
            names,
            modes: BTreeMap::new(),
            defined: BTreeSet::new(),
            made_visible: BTreeSet::new(),
            relocated: BTreeSet::new(),
        };
        platform.plan_listing(&mut plan, warnings);
        plan.add_symbols();
        // A relocation may need a label in any section, so they are all added before the code.
        plan.add_relocations();
        for (id, section) in object.sections() {
            if section.is_code() {
                plan.add_code(id, options, warnings);
            }
            plan.regions[id.0].sort_by_key(|(range, _)| range.start);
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

    pub fn align(&mut self, (id, offset): Spot, align: u64) {
        if offset != 0 && offset.is_multiple_of(align) && self.object[id].align >= align {
            self.annotations[id.0].list.push((offset, Annotation::Align(align)));
        }
    }

    fn add_lines(&mut self, table: &LineTable) {
        for (id, rows) in &table.rows {
            for &(offset, row) in rows {
                if let Row::Loc(loc) = row {
                    self.annotations[id.0].list.push((offset, Annotation::Loc(loc)));
                }
            }
        }
    }

    fn add_symbols(&mut self) {
        for (id, symbol) in self.object.symbols().filter(|(id, _)| !self.defined.contains(id)) {
            let (Place::Section(section, offset), name) = (symbol.place, self.names.of(id)) else {
                continue;
            };
            if name.is_empty() {
                continue;
            }
            let annotations = &mut self.annotations[section.0];
            let mut directives = declarations::attributes(&self.object.target, symbol, name);
            if !self.made_visible.contains(&id) {
                directives += &declarations::visibility(symbol, name);
            }
            match offset.checked_add(symbol.size).filter(|&end| end <= self.object[section].size())
            {
                _ if symbol.size == 0 => {}
                Some(end) => annotations.list.push((end, Annotation::End(name.into()))),
                None => directives += &format!("\t.size {name}, {}\n", symbol.size),
            }
            if symbol.binding == Binding::Local && symbol.kind != SymbolKind::Kernel {
                annotations.labels.names.entry(offset).or_insert_with(|| name.into());
            }
            annotations.list.push((offset, Annotation::Symbol { name: name.into(), directives }));
        }
    }

    fn add_relocations(&mut self) {
        for (id, section) in self.object.sections() {
            for relocation in &section.relocations {
                let Relocation { offset, kind, .. } = *relocation;
                if !self.relocated.contains(&(id, offset)) {
                    let (symbol, addend) = self.reference(relocation);
                    let own = &self.object[relocation.symbol];
                    let referent = match own.place {
                        Place::Section(..) if own.binding != Binding::Local => Referent::Global,
                        Place::Section(section, at) if section == id => Referent::Near(at),
                        Place::Section(..) => Referent::Far,
                        Place::Undefined if !own.name.is_empty() => Referent::Global,
                        _ => Referent::Constant,
                    };
                    let annotations = &mut self.annotations[id.0];
                    annotations.list.push((
                        offset,
                        Annotation::Relocation { kind, symbol, addend, anchor: None, referent },
                    ));
                    annotations.anchors.insert(offset as usize, None);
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
                let annotations = &mut self.annotations[id.0];
                let label = if offset <= self.object[id].size() { offset } else { 0 };
                let name = annotations.labels.name(label);
                if label <= annotations.data.len() as u64 {
                    annotations.labels.add(label as usize);
                } else if annotations.labels.names.insert(label, name.clone()).is_none() {
                    annotations.list.push((
                        label,
                        Annotation::Symbol { name: name.clone(), directives: String::new() },
                    ));
                }
                (name, addend.wrapping_add_unsigned(offset - label))
            }
            Place::Absolute(value) => (value.to_string(), addend),
            _ => ("0".into(), addend),
        }
    }

    /// The mode that other functions are taken to be in, which is that of the first entry point.
    pub fn usual_mode(&self) -> &'static Arch {
        self.modes.values().next().copied().unwrap_or(self.object.target.arch())
    }

    fn add_code(&mut self, id: SectionId, options: Options, warnings: &mut Warnings) {
        let usual = self.usual_mode();
        let annotations = &mut self.annotations[id.0];
        for (range, _) in self.places.regions(id).into_iter().filter(|it| it.1 == Contents::Code) {
            let arch = self.modes.get(&(id, range.start as u64)).copied().unwrap_or(usual);
            find_labels::in_code(arch, range.clone(), options, annotations, warnings);
            self.regions[id.0].push((range, Region::Code(arch)));
        }
        for (offset, annotation) in &mut annotations.list {
            if let Annotation::Relocation { anchor, .. } = annotation {
                *anchor = annotations.anchors.get(&(*offset as usize)).copied().flatten();
            }
        }
    }
}
