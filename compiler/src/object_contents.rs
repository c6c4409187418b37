//! The parts of `[code_object]` that describe metadata, the resources of functions, and DWARF.

use std::num::NonZero;

use isaform_core::table::{
    DescriptorLink, Dwarf, DwarfRegisters, FunctionInfo, InfoEntry, InfoKind, MetadataKey,
    MetadataKind, MetadataSchema,
};
use serde::Deserialize;

use crate::folder::Section;
use crate::keep::{Keep, KeepAll};
use crate::report::{Name, Report};

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct MetadataSchemaDef {
    kernels: String,
    symbol: String,
    target: String,
    maps: Section<Section<KeyDef>>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct KeyDef {
    holds: Name,
    #[serde(default)]
    required: bool,
    list: Option<Length>,
    #[serde(default)]
    values: Vec<String>,
    field: Option<String>,
    #[serde(default)]
    meanings: Vec<u64>,
    #[serde(default)]
    unless_zero: bool,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "a length, or `true` for any")]
enum Length {
    Any(bool),
    Exactly(usize),
}

impl MetadataSchemaDef {
    pub fn resolve(self, report: &Report) -> MetadataSchema {
        let key = |(name, def): (&Name, &KeyDef)| {
            let holds = match def.holds.get_ref().as_str() {
                "integer" => MetadataKind::Integer,
                "boolean" => MetadataKind::Boolean,
                "text" => MetadataKind::Text,
                map => {
                    let message = format!("`{map}` is not `integer`, `boolean`, `text` or a map");
                    let index = self.maps.get_index_of(map);
                    MetadataKind::Map {
                        index: index.or_else(|| report.fail(def.holds.span(), message))?,
                    }
                }
            };
            let list = match def.list {
                None | Some(Length::Any(false)) => None,
                Some(Length::Any(true)) => Some(0),
                Some(Length::Exactly(length)) => Some(length),
            };
            let link = def.field.as_ref().map(|field| DescriptorLink {
                field: field.keep(),
                meanings: def.meanings.clone().keep_all(),
                is_optional: def.unless_zero,
            });
            let (name, values) = (name.keep(), def.values.iter().keep_texts());
            Some(MetadataKey { name, is_required: def.required, holds, list, values, link })
        };
        let maps = self.maps.values().map(|keys| keys.iter().filter_map(&key).keep_all());
        let [kernels, symbol, target] = [&self.kernels, &self.symbol, &self.target].map(Keep::keep);
        MetadataSchema { maps: maps.keep_all(), kernels, symbol, target }
    }
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct FunctionInfoDef {
    section: String,
    strings: String,
    function_tag: u8,
    entries: Section<InfoEntryDef>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct InfoEntryDef {
    tag: u8,
    holds: InfoKind,
}

impl FunctionInfoDef {
    pub fn resolve(self) -> FunctionInfo {
        let Self { section, strings, function_tag, entries } = self;
        let entries = entries.into_iter().map(|(name, InfoEntryDef { tag, holds })| InfoEntry {
            directive: name.keep(),
            tag,
            holds,
        });
        let (section, strings) = (section.keep(), strings.keep());
        FunctionInfo { section, strings, function_tag, entries: entries.keep_all() }
    }
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct DwarfDef {
    code_unit: NonZero<u8>,
    stack_unit: NonZero<i64>,
    return_address: u32,
    stack_pointer: Option<u32>,
    registers: Vec<DwarfRegistersDef>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct DwarfRegistersDef {
    file: String,
    from: u16,
    number: u32,
}

impl DwarfDef {
    pub fn resolve(self) -> Dwarf {
        let registers =
            self.registers.into_iter().map(|DwarfRegistersDef { file, from, number }| {
                DwarfRegisters { file: file.keep(), from, number }
            });
        Dwarf {
            code_unit: self.code_unit.get(),
            stack_unit: self.stack_unit.get(),
            return_address: self.return_address,
            stack_pointer: self.stack_pointer,
            registers: registers.keep_all(),
        }
    }
}
