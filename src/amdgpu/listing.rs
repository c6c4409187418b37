//! Descriptors, kernel headers and metadata as the directives that give back their bytes.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use super::note;
use crate::Result;
use crate::asm::listing::declarations;
use crate::asm::listing::names::Names;
use crate::layout::Record;
use crate::object::places::{Places, Spot};
use crate::object::{
    Kernel, Metadata, Object, Place, Section, SectionFlags, SymbolId, SymbolKind, Target,
};

/// How some bytes are written.
pub enum Spelling {
    /// As directives.
    Text(String),
    /// As data, after these comments.
    Data(String),
}

impl Spelling {
    pub fn commented_if(self, condition: bool) -> Self {
        match self {
            Self::Text(text) if condition => Self::Data(commented(&text)),
            spelling => spelling,
        }
    }
}

fn commented(text: &str) -> String {
    text.lines().map(|line| format!("\t// {}\n", line.trim_start_matches('\t'))).collect()
}

/// `name` follows the opening directive.
pub fn record(record: &Record, name: &str, must_be_portable: bool) -> Spelling {
    let (layout, dump) = (record.layout(), record.dump("\t\t"));
    let gap = if name.is_empty() { "" } else { " " };
    let text = format!("\t{}{gap}{name}\n{dump}\t{}\n", layout.begin(), layout.end());
    Spelling::Text(text).commented_if(must_be_portable && !dump.is_portable())
}

/// A descriptor whose directive would give the same symbol and the same entry offset.
pub struct Descriptor {
    pub spot: Spot,
    pub spelling: Spelling,
    /// The symbol of the kernel's code.
    pub entry: SymbolId,
    /// Where the entry offset is.
    pub entry_offset: u64,
}

pub fn descriptor(
    object: &Object,
    kernel: &Kernel<'_>,
    places: &Places<'_>,
    names: &Names,
    must_be_portable: bool,
) -> Option<Descriptor> {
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
    let mut spelling = record(&fields, names.of(entry), must_be_portable);
    // The directive gives the descriptor the visibility that the kernel has by then.
    if let Spelling::Text(text) = &mut spelling {
        for id in [entry, kernel.symbol()] {
            *text += &declarations::visibility(&object[id], names.of(id));
        }
    }
    let entry_offset = offset + field.byte_offset() as u64;
    Some(Descriptor { spot: (section, offset), spelling, entry, entry_offset })
}

/// Each metadata note of `section`. It is YAML if that gives the very same bytes.
pub fn notes(
    target: &Target,
    section: &Section,
    is_default: bool,
) -> Result<Vec<(Range<usize>, Spelling)>> {
    let is_usual =
        is_default && section.name == note::SECTION && section.flags == SectionFlags::ALLOC;
    let notes = note::metadata_notes(target, section)?.into_iter().map(|(range, payload)| {
        let yaml = Metadata::from_msgpack(payload)?.to_yaml();
        let again =
            Metadata::from_yaml(&yaml).map(|it| note::metadata_note(target, &it.to_msgpack()));
        let spelling = if is_usual && again.is_ok_and(|again| again == section.data[range.clone()])
        {
            Spelling::Text(format!("\t.amdgpu_metadata\n{yaml}\t.end_amdgpu_metadata\n"))
        } else {
            Spelling::Data(commented(&format!(
                "As YAML, this note would not give the same bytes:\n{yaml}"
            )))
        };
        Ok((range, spelling))
    });
    notes.collect()
}
