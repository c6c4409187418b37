//! The parts of `[code_object]` that describe metadata, the resources of functions, and DWARF.

use serde::Deserialize;

use crate::emit::mirror;
use crate::load::Section;
use crate::report::{Name, Report};

mirror! {
    struct MetadataSchema { maps: Vec<Vec<MetadataKey>>, kernels: String, symbol: String, target: String }

    struct MetadataKey {
        name: String,
        is_required: bool,
        holds: MetadataKind,
        list: Option<usize>,
        values: Vec<String>,
        link: Option<DescriptorLink>,
    }

    enum MetadataKind { Integer, Boolean, Text, Map { index: usize } }

    struct DescriptorLink { field: String, meanings: Vec<u64>, is_optional: bool }

    struct FunctionInfo { section: String, strings: String, function_tag: u8, entries: Vec<InfoEntry> }

    struct InfoEntry { directive: String, tag: u8, holds: InfoKind }

    #[derive(Copy, Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum InfoKind { Number, OptionalNumber, Symbol, Text }

    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Dwarf { code_unit: u8, stack_unit: i64, return_address: u32, registers: Vec<DwarfRegisters> }

    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct DwarfRegisters { file: String, from: u16, number: u32 }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MetadataSchemaDef {
    kernels: String,
    symbol: String,
    target: String,
    maps: Section<Section<KeyDef>>,
}

#[derive(Deserialize)]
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
#[serde(untagged, expecting = "a length, or `true` for any")]
enum Length {
    Any(bool),
    Exactly(usize),
}

impl MetadataSchemaDef {
    pub fn resolve(self, report: &mut Report) -> MetadataSchema {
        let mut key = |(name, def): (&Name, &KeyDef)| {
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
            let link = def.field.clone().map(|field| DescriptorLink {
                field,
                meanings: def.meanings.clone(),
                is_optional: def.unless_zero,
            });
            let (name, values) = (name.to_string(), def.values.clone());
            Some(MetadataKey { name, is_required: def.required, holds, list, values, link })
        };
        let maps = self.maps.values().map(|keys| keys.iter().filter_map(&mut key).collect());
        let maps = maps.collect();
        MetadataSchema { maps, kernels: self.kernels, symbol: self.symbol, target: self.target }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FunctionInfoDef {
    section: String,
    strings: String,
    function_tag: u8,
    entries: Section<InfoEntryDef>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct InfoEntryDef {
    tag: u8,
    holds: InfoKind,
}

impl FunctionInfoDef {
    pub fn resolve(self) -> FunctionInfo {
        let Self { section, strings, function_tag, entries } = self;
        let entries = entries.into_iter().map(|(name, InfoEntryDef { tag, holds })| InfoEntry {
            directive: name.into_inner(),
            tag,
            holds,
        });
        FunctionInfo { section, strings, function_tag, entries: entries.collect() }
    }
}
