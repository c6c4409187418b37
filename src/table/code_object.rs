//! What a code object says about its processor, from `[code_object]`.

use super::Field;

#[derive(Debug)]
pub struct CodeObject {
    /// ELF's `e_machine`.
    pub machine: u16,
    /// The first two parts of a target triple.
    pub triple: &'static str,
    /// The first is the default.
    pub systems: &'static [System],
    /// Where `e_flags` holds the processor's number, and the number of each.
    pub processor_field: Field,
    pub processors: &'static [(&'static str, u32)],
    /// In the order of a target id.
    pub features: &'static [TargetFeature],
    pub relocations: &'static [Relocation],
    /// What alignment fills code with, and what ends a code section.
    pub padding: u32,
    pub page_size: u64,
    pub metadata_owner: &'static str,
    pub metadata_type: u32,
    /// The symbols that hold the three parts of the processor's version.
    pub version_symbols: [&'static str; 3],
    /// Register files, each with the symbol that counts how much of it the code has used.
    pub usage_symbols: &'static [(&'static str, &'static str)],
}

#[derive(Debug)]
pub struct System {
    pub name: &'static str,
    pub os_abi: u8,
    /// Code object versions with their `EI_ABIVERSION`. The last is the default.
    pub versions: &'static [(u8, u8)],
}

#[derive(Debug)]
pub struct TargetFeature {
    pub name: &'static str,
    /// The bits of `e_flags` that hold its setting.
    pub field: Field,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Relocation {
    pub name: &'static str,
    pub number: u32,
    pub specifier: Option<&'static str>,
    pub value: RelocationValue,
    pub part: RelocationPart,
    /// In bytes.
    pub size: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RelocationValue {
    /// The symbol's address.
    Absolute,
    /// From the place to the symbol.
    Relative,
    /// From the place to the symbol's entry in the global offset table.
    GotRelative,
    /// From the end of a branch to the symbol, in words.
    Branch,
    /// The address at which the object is loaded.
    LoadBase,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RelocationPart {
    Whole,
    Low,
    High,
}
