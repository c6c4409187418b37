//! The parts of `[code_object]` that describe what lies beside the code: metadata, the resources
//! of functions, and debug information.

use macro_rules_attribute::derive;

use super::stored::Store;

/// What a runtime expects of the metadata.
#[derive(Debug, Store!)]
pub struct MetadataSchema {
    /// The keys of each sort of map. The first is the whole document's.
    pub maps: &'static [&'static [MetadataKey]],
    /// The key that lists the kernels, and the key by which each names its descriptor.
    pub kernels: &'static str,
    pub symbol: &'static str,
    /// The key that holds the target id.
    pub target: &'static str,
}

#[derive(Debug, Store!)]
pub struct MetadataKey {
    pub name: &'static str,
    pub is_required: bool,
    pub holds: MetadataKind,
    /// How many values it lists, if it is a list. Zero stands for any number.
    pub list: Option<usize>,
    /// The strings that it may be, if not any.
    pub values: &'static [&'static str],
    pub link: Option<DescriptorLink>,
}

#[derive(Debug, Clone, Copy, Store!)]
pub enum MetadataKind {
    Integer,
    Boolean,
    Text,
    /// An index into [`MetadataSchema::maps`].
    Map {
        index: usize,
    },
}

/// The field of the descriptor that says the same as a key.
#[derive(Debug, Store!)]
pub struct DescriptorLink {
    pub field: &'static str,
    /// The key's value for each of the field's, if they are not the same.
    pub meanings: &'static [u64],
    /// Whether a field of zero says nothing.
    pub is_optional: bool,
}

/// The section that tells a linker what each function needs.
#[derive(Debug, Store!)]
pub struct FunctionInfo {
    pub section: &'static str,
    pub strings: &'static str,
    /// The tag of the entry that names the function.
    pub function_tag: u8,
    /// In the order that they are written.
    pub entries: &'static [InfoEntry],
}

#[derive(Debug, Store!)]
pub struct InfoEntry {
    pub directive: &'static str,
    pub tag: u8,
    pub holds: InfoKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Store!)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "snake_case"))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub enum InfoKind {
    /// If a function gives one number, it has them all.
    Number,
    /// A number that is left out when it is zero.
    OptionalNumber,
    Symbol,
    Text,
}

#[derive(Debug, Store!)]
pub struct Dwarf {
    /// What distances in code are counted in, and those on the stack.
    pub code_unit: u8,
    pub stack_unit: i64,
    /// The register that holds where a function returns to.
    pub return_address: u32,
    /// The register that holds a frame's address when its function starts.
    pub stack_pointer: Option<u32>,
    pub registers: &'static [DwarfRegisters],
}

/// The registers of a file from `from` on have the numbers from `number` on.
#[derive(Debug, Store!)]
pub struct DwarfRegisters {
    pub file: &'static str,
    pub from: u16,
    pub number: u32,
}
