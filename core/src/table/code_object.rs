//! What a code object says about its processor, from `[elf]` or `[code_object]`.

use macro_rules_attribute::derive;

use super::stored::Store;
use super::{Dwarf, Field, FunctionInfo, Lazy, MetadataSchema, Resources};

#[derive(Debug, Store!)]
pub struct CodeObject {
    /// ELF's `e_machine`.
    pub machine: u16,
    /// Whether it comes from `[elf]`, so that there are no systems, kernels or metadata.
    pub is_plain: bool,
    pub elf: Elf,
    /// The three parts of the default target triple.
    pub triple: [&'static str; 3],
    pub systems: &'static [System],
    /// Where `e_flags` holds the processor's number.
    pub processor_flags: Field,
    pub generic: Option<Generic>,
    pub processors: &'static [ObjectProcessor],
    /// The editions that name targets in a way of their own.
    pub namings: &'static [Naming],
    pub relocations: &'static [Relocation],
    pub kernels: Kernels,
    /// What alignment fills code with.
    pub padding: u32,
    pub page_size: u64,
    pub metadata_owner: &'static str,
    pub metadata_type: u32,
    /// The symbols that hold the three parts of the processor's version.
    pub version_symbols: [&'static str; 3],
    /// Register files, each with the symbol that counts how much of it the code has used.
    pub usage_symbols: &'static [(&'static str, &'static str)],
    pub register_counts: RegisterCounts,
    pub instruction_prefetch: Option<InstructionPrefetch>,
    pub metadata_schema: Option<MetadataSchema>,
    pub function_info: Option<FunctionInfo>,
    pub dwarf: Option<Dwarf>,
    pub resources: Option<&'static Lazy<Resources>>,
}

impl CodeObject {
    /// Stands in where the definitions have none, so that raw code can still be assembled.
    pub const NONE: Self = Self {
        machine: 0,
        is_plain: false,
        elf: Elf::LOADABLE,
        triple: ["unknown"; 3],
        systems: &[System {
            name: "unknown",
            os_abi: 0,
            versions: &[],
            feature_flags: &[],
            settings: [0; 3],
        }],
        processor_flags: Field::EMPTY,
        generic: None,
        processors: &[],
        namings: &[],
        relocations: &[],
        kernels: Kernels {
            descriptor: "",
            header: "",
            suffix: "",
            entry: "",
            align: 1,
            mode_field: "",
            modes: &[],
            prologue: None,
        },
        padding: 0,
        page_size: 1,
        metadata_owner: "",
        metadata_type: 0,
        version_symbols: [""; 3],
        usage_symbols: &[],
        register_counts: RegisterCounts {
            extra: 0,
            extra_if_used: [0; 3],
            extra_files: [""; 2],
            accumulator_align: None,
        },
        instruction_prefetch: None,
        metadata_schema: None,
        function_info: None,
        dwarf: None,
        resources: None,
    };

    /// The relocation that ELF calls `name`.
    pub fn relocation_named(&self, name: &str) -> Option<&'static Relocation> {
        self.relocations.iter().find(|it| it.name == name)
    }

    /// The relocation whose `r_type` is `number`.
    pub fn relocation_numbered(&self, number: u32) -> Option<&'static Relocation> {
        self.relocations.iter().find(|it| it.number == number)
    }
}

/// How a machine's ELF files are laid out. Their byte order is that of the instruction set.
#[derive(Debug, Clone, Copy, Store!)]
pub struct Elf {
    /// In bytes: 4 in ELF32, and 8 in ELF64.
    pub address_size: u8,
    /// `e_flags`, where no target id gives them.
    pub flags: u32,
    /// Whether a relocation's entry has its addend (RELA), or the relocated bytes do (REL).
    pub has_addends: bool,
}

impl Elf {
    /// That of every `[code_object]`, and the only one that the linker writes.
    pub const LOADABLE: Self = Self { address_size: 8, flags: 0, has_addends: true };
}

/// What the functions that count a kernel's registers need to know.
#[derive(Debug, Clone, Copy, Store!)]
pub struct RegisterCounts {
    /// The scalar registers that a kernel has besides its own: the least, and how many if each
    /// argument of `extrasgprs` is true.
    pub extra: u8,
    pub extra_if_used: [u8; 3],
    /// Two register files. Code that uses one makes that argument of `extrasgprs` true.
    pub extra_files: [&'static str; 2],
    /// Where accumulators follow the vector registers in one file, the multiple they start at.
    pub accumulator_align: Option<u8>,
}

#[derive(Debug, PartialEq, Eq, Store!)]
pub struct System {
    pub name: &'static str,
    pub os_abi: u8,
    /// Code object versions with their `EI_ABIVERSION`. The last is the default.
    pub versions: &'static [(u8, u8)],
    /// The bits of `e_flags` for each feature, in the order of a target id.
    pub feature_flags: &'static [(&'static str, Field)],
    /// What those bits hold for any, off and on.
    pub settings: [u8; 3],
}

#[derive(Debug, Store!)]
pub struct ObjectProcessor {
    pub name: &'static str,
    pub number: u32,
    /// The version of a target that stands for a family, or else 0.
    pub generic: u8,
    pub features: &'static [&'static str],
}

/// Where `e_flags` holds the version of a generic target, and from which code object version on.
#[derive(Debug, Store!)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(deny_unknown_fields))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Generic {
    pub flags: Field,
    pub since: u8,
}

/// How an edition writes a target id, and which features it knows.
#[derive(Debug, PartialEq, Eq, Store!)]
pub struct Naming {
    pub edition: &'static str,
    /// The first part of the triple, before the processor's version.
    pub architecture: &'static str,
    pub environment: &'static str,
    /// The processors whose version is written in a way of its own.
    pub versions: &'static [(&'static str, &'static str)],
    /// The processors that have other features in this edition.
    pub features: &'static [(&'static str, &'static [&'static str])],
}

/// What `instprefsize` counts: lines of the instruction cache, up to the most that fit their field.
#[derive(Debug, Clone, Copy, Store!)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(deny_unknown_fields))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct InstructionPrefetch {
    pub line: u16,
    pub most: u16,
}

/// What every kernel must start with.
#[derive(Debug, Store!)]
pub struct Prologue {
    pub instructions: &'static [&'static str],
    /// The mnemonic of one instruction that may come before them.
    pub after: Option<&'static str>,
}

/// How kernels are found. Records and their fields are given by name.
#[derive(Debug, Store!)]
pub struct Kernels {
    pub descriptor: &'static str,
    /// The record that goes before the code of a kernel that has no descriptor.
    pub header: &'static str,
    /// What a descriptor's symbol adds to its kernel's name.
    pub suffix: &'static str,
    /// The field that holds the distance from the descriptor to the code.
    pub entry: &'static str,
    /// The alignment of that code.
    pub align: u64,
    /// The field that picks the processor's mode, and the mode for each of its values.
    pub mode_field: &'static str,
    pub modes: &'static [&'static str],
    pub prologue: Option<Prologue>,
}

#[derive(Debug, PartialEq, Eq, Store!)]
pub struct Relocation {
    pub name: &'static str,
    pub number: u32,
    pub specifier: Option<&'static str>,
    pub value: RelocationValue,
    pub part: RelocationPart,
    /// In bytes. Zero if the definitions do not say.
    pub size: u8,
    /// Where those bytes hold the addend if the entry has none. Empty if that is not known.
    pub addend: Field,
    /// Whether it names even a local symbol, and not that symbol's section.
    pub keeps_symbol: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Store!)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "snake_case"))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub enum RelocationValue {
    /// The symbol's address.
    Absolute,
    /// From the place to the symbol.
    Relative,
    /// From the place to the symbol's entry in the global offset table.
    Got,
    /// The target of the branch that starts at the place.
    Branch,
    /// The address at which the object is loaded.
    LoadBase,
    /// What the place holds, plus the symbol's address.
    Add,
    /// What the place holds, less the symbol's address.
    Subtract,
    /// Only a linker knows.
    #[default]
    Opaque,
}

/// Which bits of a 64-bit value are stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Store!)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "snake_case"))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub enum RelocationPart {
    /// All, so it must fit.
    #[default]
    Whole,
    Low,
    High,
}
