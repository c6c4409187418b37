//! Descriptors, kernel headers and metadata as the directives that give back their bytes.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use super::{Kernel, Metadata, note};
use crate::Result;
use crate::asm::listing::declarations;
use crate::asm::listing::program::{Plan, RecordText, Region};
use crate::asm::listing::warning::Warnings;
use crate::layout::Record;
use crate::object::places::{Contents, Spot};
use crate::object::{
    Place, Section, SectionFlags, SectionId, SectionKind, SymbolId, SymbolKind, Target,
};

/// Names the target, the edition of its encodings if the id does not, and an object's version.
pub fn target_lines(target: &Target, is_object: bool) -> String {
    let edition = target.arch().edition().filter(|&it| Some(it) != target.named_edition());
    let version = Some(target.version()).filter(|&it| is_object && it != 0);
    let lines = [
        (target.arch().code_object().filter(|it| !it.is_plain))
            .map(|_| format!("\t.amdgcn_target \"{target}\"\n")),
        edition.map(|edition| format!("\t.amdgcn_edition {edition}\n")),
        version.map(|version| format!("\t.amdhsa_code_object_version {version}\n")),
    ];
    lines.into_iter().flatten().collect()
}

pub fn plan(plan: &mut Plan<'_>, warnings: &mut Warnings) {
    let (object, mut taken) = (plan.object, BTreeSet::new());
    for kernel in object.kernels() {
        add_kernel(plan, &kernel, &mut taken, warnings);
    }
    let notes = object.find_section(note::SECTION);
    for (id, section) in object.sections() {
        match section.is_code() {
            true => add_headers(plan, id),
            false => add_notes(plan, id, Some(id) == notes, warnings),
        }
    }
}

/// `taken` holds the places of the descriptors so far, since two symbols may share one.
fn add_kernel(
    plan: &mut Plan<'_>,
    kernel: &Kernel<'_>,
    taken: &mut BTreeSet<Spot>,
    warnings: &mut Warnings,
) {
    let start = (kernel.section(), kernel.range().start as u64);
    if plan.modes.insert(start, kernel.arch()).is_none() {
        plan.align(start, plan.object.target.format.kernels.align);
        for excess in kernel.excess_registers() {
            let message = format_args!("the kernel `{}` {excess}", kernel.name().escape_debug());
            plan.annotations[start.0.0].warn(warnings, kernel.range().start, message);
        }
    }
    let found = descriptor(plan, kernel);
    let found = found
        .filter(|it| plan.object[it.spot.0].kind != SectionKind::NOTE && taken.insert(it.spot));
    let Some(descriptor) = found else { return };
    let ((id, offset), size) = (descriptor.spot, kernel.descriptor().as_bytes().len());
    if let RecordText::Text(_) = descriptor.spelling {
        plan.defined.insert(kernel.symbol());
        plan.made_visible.insert(descriptor.entry);
        plan.relocated.insert((id, descriptor.entry_offset));
    }
    plan.align(descriptor.spot, size as u64);
    let range = offset as usize..offset as usize + size;
    plan.regions[id.0].push((range, Region::Record(kernel.arch(), descriptor.spelling)));
}

fn add_headers(plan: &mut Plan<'_>, id: SectionId) {
    let Some(layout) = plan.object.header_layout() else { return };
    for (range, _) in plan.places.regions(id).into_iter().filter(|it| it.1 == Contents::Header) {
        let arch = plan.modes.get(&(id, range.start as u64)).copied().unwrap_or(plan.usual_mode());
        if let Ok(header) = Record::from_bytes(layout, &plan.object[id].data[range.clone()]) {
            // LLVM refuses the directive on the usual system, and misreads it on the others.
            let spelling = spell(record(&header, ""), plan.is_portable);
            plan.regions[id.0].push((range, Region::Record(arch, spelling)));
        }
    }
}

fn add_notes(plan: &mut Plan<'_>, id: SectionId, is_default: bool, warnings: &mut Warnings) {
    let arch = plan.modes.values().last().copied().unwrap_or(plan.object.target.arch());
    match notes(&plan.object.target, &plan.object[id], is_default) {
        Ok(notes) => plan.regions[id.0]
            .extend(notes.into_iter().map(|(range, it)| (range, Region::Record(arch, it)))),
        Err(error) => plan.annotations[id.0].warn(
            warnings,
            0,
            format_args!("{error}; the section is kept as data"),
        ),
    }
}

fn spell(text: String, as_data: bool) -> RecordText {
    if as_data { RecordText::Data(commented(&text)) } else { RecordText::Text(text) }
}

fn commented(text: &str) -> String {
    text.lines().map(|line| format!("\t// {}\n", line.trim_start_matches('\t'))).collect()
}

/// `name` follows the opening directive.
fn record(record: &Record, name: &str) -> String {
    let (layout, gap) = (record.layout(), if name.is_empty() { "" } else { " " });
    format!("\t{}{gap}{name}\n{}\t{}\n", layout.begin(), record.dump("\t\t"), layout.end())
}

/// A descriptor whose directive would give the same symbol and the same entry offset.
struct Descriptor {
    spot: Spot,
    spelling: RecordText,
    /// The symbol of the kernel's code.
    entry: SymbolId,
    /// Where the entry offset is.
    entry_offset: u64,
}

fn descriptor(plan: &Plan<'_>, kernel: &Kernel<'_>) -> Option<Descriptor> {
    let Plan { object, places, names, is_portable, .. } = plan;
    let (own, mut fields) = (&object[kernel.symbol()], kernel.descriptor().clone());
    let Place::Section(section, offset) = own.place else { return None };
    let mut at_entry = places.symbols_at((kernel.section(), kernel.range().start as u64));
    let (entry, code) = at_entry.find(|(_, symbol)| symbol.name == kernel.name())?;
    let size = fields.layout().size() as u64;
    let is_usual = (own.kind, own.size, own.binding) == (SymbolKind::Object, size, code.binding)
        && offset.is_multiple_of(size)
        && !object[section].is_code()
        && !names.is_renamed(entry)
        && !names.is_renamed(kernel.symbol());
    let field = fields.layout().field(object.target.format.kernels.entry).filter(|_| is_usual)?;
    fields.set(field, 0).ok()?;
    // On some processors the directive forces a value, and so cannot give any other.
    let (layout, arch) = (fields.layout(), object.target.arch());
    if layout.conditions().any(|word| word == arch.name()) {
        let builder = layout.builder(arch.version(), &[arch.name()]);
        builder.parse(&format!("{}", fields.dump(""))).ok().filter(|read| *read == fields)?;
    }
    let as_data = *is_portable && !fields.dump("").is_portable();
    let mut spelling = spell(record(&fields, names.of(entry)), as_data);
    // The directive gives the descriptor the visibility that the kernel has by then.
    if let RecordText::Text(text) = &mut spelling {
        for id in [entry, kernel.symbol()] {
            *text += &declarations::visibility(&object[id], names.of(id));
        }
    }
    let entry_offset = offset + field.byte_offset() as u64;
    Some(Descriptor { spot: (section, offset), spelling, entry, entry_offset })
}

/// Each metadata note of `section`. It is YAML if that gives the very same bytes.
fn notes(
    target: &Target,
    section: &Section,
    is_default: bool,
) -> Result<Vec<(Range<usize>, RecordText)>> {
    let is_usual =
        is_default && section.name == note::SECTION && section.flags == SectionFlags::ALLOC;
    let notes = note::metadata_notes(target, section)?.into_iter().map(|(range, payload)| {
        let yaml = Metadata::from_msgpack(payload)?.to_yaml();
        let again =
            Metadata::from_yaml(&yaml).map(|it| note::metadata_note(target, &it.to_msgpack()));
        let spelling = if is_usual && again.is_ok_and(|again| again == section.data[range.clone()])
        {
            RecordText::Text(format!("\t.amdgpu_metadata\n{yaml}\t.end_amdgpu_metadata\n"))
        } else {
            RecordText::Data(commented(&format!(
                "As YAML, this note would not give the same bytes:\n{yaml}"
            )))
        };
        Ok((range, spelling))
    });
    notes.collect()
}
