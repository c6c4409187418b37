//! `[elf]`: the ELF files of a machine that needs nothing beyond the common standard.

use isaform_core::table::{ByteOrder, CodeObject, Elf, RelocationValue};
use serde::Deserialize;

use crate::code_object::refuse_repeats;
use crate::folder::{Folder, Section};
use crate::keep::shared;
use crate::object_contents::DwarfDef;
use crate::relocations::{self, RelocationDef};
use crate::report::{Report, Spanned};

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct ElfDef {
    class: Spanned<u8>,
    machine: u16,
    #[serde(default)]
    flags: u32,
    addends: Option<bool>,
    #[serde(default)]
    keep_symbols: bool,
    #[serde(default)]
    relocations: Section<RelocationDef>,
    dwarf: Option<Spanned<DwarfDef>>,
}

pub fn resolve(
    folder: &mut Folder,
    order: ByteOrder,
    report: &Report,
) -> Option<&'static CodeObject> {
    let def: ElfDef = folder.value("elf", report)?;
    let class = *def.class.get_ref();
    if folder.has("code_object") {
        return report.fail(def.class.span(), "a folder has `[elf]` or `[code_object]`, not both");
    } else if ![32, 64].contains(&class) {
        return report.fail(def.class.span(), "the class is 32 or 64");
    }
    refuse_repeats(&def.relocations, "value` and `bytes", RelocationDef::purpose, report);
    for (name, relocation) in &def.relocations {
        if class == 32 && u8::try_from(relocation.number()).is_err() {
            report.error(name.span(), "in ELF32, a relocation's number is at most 255");
        }
        let other_half = match relocation.purpose() {
            Some((RelocationValue::Add, size)) => (RelocationValue::Subtract, size),
            Some((RelocationValue::Subtract, size)) => (RelocationValue::Add, size),
            _ => continue,
        };
        if !def.relocations.values().any(|it| it.purpose() == Some(other_half)) {
            report.error(name.span(), "`add` and `subtract` come in pairs with the same `bytes`");
        }
    }
    if let Some(dwarf) = def.dwarf.as_ref().filter(|_| class != 64 || order != ByteOrder::Little) {
        return report.fail(dwarf.span(), "DWARF is written only for little-endian ELF64");
    }
    let has_addends = def.addends.unwrap_or(true);
    Some(shared(CodeObject {
        machine: def.machine,
        is_plain: true,
        elf: Elf { address_size: class / 8, flags: def.flags, has_addends },
        relocations: relocations::resolve(&def.relocations, def.keep_symbols, report),
        dwarf: def.dwarf.map(|dwarf| dwarf.into_inner().resolve()),
        ..CodeObject::NONE
    }))
}
