//! `[code_object]`: what the ELF file around the code says.

use indexmap::IndexMap;
use isaform_core::table::{
    CodeObject, Elf, Field, Generic, InstructionPrefetch, Kernels, Lazy, Naming, ObjectProcessor,
    Prologue, RegisterCounts, System,
};
use serde::Deserialize;

use crate::folder::{Folder, Section};
use crate::keep::{Keep, KeepAll, shared};
use crate::object_contents::{DwarfDef, FunctionInfoDef, MetadataSchemaDef};
use crate::relocations::{self, RelocationDef};
use crate::report::{Name, Report, Spanned};
use crate::resources::ResourcesDef;

/// A target keeps its settings in an array of this length.
const MAX_FEATURES: usize = 4;

/// serde would name only the first of these that is missing.
const REQUIRED: [&str; 13] = [
    "machine",
    "triple",
    "processor_flags",
    "page_size",
    "padding",
    "metadata",
    "version_symbols",
    "usage_symbols",
    "register_counts",
    "kernels",
    "systems",
    "relocations",
    "processors",
];

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct CodeObjectDef {
    machine: u16,
    triple: Name,
    processor_flags: Field,
    generic: Option<Generic>,
    page_size: Spanned<u64>,
    padding: u32,
    metadata: NoteDef,
    version_symbols: [String; 3],
    usage_symbols: IndexMap<String, String>,
    register_counts: RegisterCountsDef,
    kernels: KernelsDef,
    systems: Section<SystemDef>,
    relocations: Section<RelocationDef>,
    processors: Section<ProcessorDef>,
    #[serde(default)]
    editions: Section<NamingDef>,
    instruction_prefetch: Option<InstructionPrefetch>,
    metadata_schema: Option<MetadataSchemaDef>,
    function_info: Option<FunctionInfoDef>,
    dwarf: Option<DwarfDef>,
    resources: Option<ResourcesDef>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct NamingDef {
    architecture: String,
    environment: String,
    #[serde(default)]
    features: Section<Vec<Name>>,
    #[serde(default)]
    versions: Section<String>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct RegisterCountsDef {
    extra: u8,
    extra_if_used: [u8; 3],
    #[serde(default)]
    extra_files: [String; 2],
    accumulator_align: Option<u8>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct NoteDef {
    owner: String,
    r#type: u32,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct KernelsDef {
    descriptor: String,
    header: String,
    suffix: String,
    entry: String,
    align: Spanned<u64>,
    mode: ModeDef,
    prologue: Option<PrologueDef>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct PrologueDef {
    instructions: Vec<String>,
    after: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct ModeDef {
    field: String,
    values: Vec<String>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct SystemDef {
    os_abi: u8,
    #[serde(default)]
    versions: Section<u8>,
    feature_flags: Section<Field>,
    settings: SettingsDef,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct SettingsDef {
    any: u8,
    off: u8,
    on: u8,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct ProcessorDef {
    number: u32,
    #[serde(default)]
    generic: u8,
    #[serde(default)]
    features: Vec<Name>,
}

/// What `[code_object]` or `[elf]` says, if the folder has either.
pub fn resolve(
    folder: &mut Folder,
    editions: &[&Name],
    order: isaform_core::ByteOrder,
    report: &Report,
) -> Option<&'static CodeObject> {
    let plain = crate::elf::resolve(folder, order, report);
    whole(folder, editions, report).or(plain)
}

fn whole(folder: &mut Folder, editions: &[&Name], report: &Report) -> Option<&'static CodeObject> {
    folder.require("code_object", &REQUIRED, report)?;
    let def: CodeObjectDef = folder.value("code_object", report)?;
    for size in [&def.page_size, &def.kernels.align] {
        if !size.get_ref().is_power_of_two() {
            report.error(size.span(), "this must be a power of two");
        }
    }
    refuse_repeats(&def.systems, "os_abi", |it| Some(it.os_abi), report);
    refuse_repeats(&def.processors, "number", |it| Some(it.number), report);

    let systems = def.systems.iter().map(|(name, it)| system(name, it, &def, report)).keep_all();
    let processors = def.processors.iter().map(|(name, it)| processor(name, it, &def, report));
    let processors = processors.keep_all();
    let namings = def.editions.iter().map(|(name, it)| naming(name, it, editions, &def, report));
    let namings = namings.keep_all();
    let conditions: Vec<_> = def.processors.keys().chain(editions.iter().copied()).collect();
    let resources = def.resources.as_ref().map(|it| it.resolve(&conditions, report));
    let relocations = relocations::resolve(&def.relocations, false, report);
    let parts: Vec<_> = def.triple.get_ref().split('-').map(Keep::keep).collect();
    let is_known = |[.., system]: &[&str; 3]| def.systems.keys().any(|it| it.get_ref() == system);
    let Some(triple) = parts.try_into().ok().filter(is_known) else {
        return report.fail(def.triple.span(), "a triple has three parts, and ends in a system");
    };
    Some(shared(CodeObject {
        machine: def.machine,
        is_plain: false,
        elf: Elf::LOADABLE,
        triple,
        systems,
        processor_flags: def.processor_flags,
        generic: def.generic,
        processors,
        namings,
        relocations,
        kernels: kernels(def.kernels),
        padding: def.padding,
        page_size: def.page_size.into_inner(),
        metadata_owner: def.metadata.owner.keep(),
        metadata_type: def.metadata.r#type,
        version_symbols: def.version_symbols.map(|it| it.keep()),
        usage_symbols: def
            .usage_symbols
            .iter()
            .map(|(file, it)| (file.keep(), it.keep()))
            .keep_all(),
        register_counts: RegisterCounts {
            extra: def.register_counts.extra,
            extra_if_used: def.register_counts.extra_if_used,
            extra_files: def.register_counts.extra_files.map(|it| it.keep()),
            accumulator_align: def.register_counts.accumulator_align,
        },
        instruction_prefetch: def.instruction_prefetch,
        metadata_schema: def.metadata_schema.map(|it| it.resolve(report)),
        function_info: def.function_info.map(FunctionInfoDef::resolve),
        dwarf: def.dwarf.map(DwarfDef::resolve),
        resources: resources.map(|it| shared(Lazy::ready(shared(it)))),
    }))
}

fn kernels(def: KernelsDef) -> Kernels {
    Kernels {
        descriptor: def.descriptor.keep(),
        header: def.header.keep(),
        suffix: def.suffix.keep(),
        entry: def.entry.keep(),
        align: def.align.into_inner(),
        mode_field: def.mode.field.keep(),
        modes: def.mode.values.keep_texts(),
        prologue: def.prologue.map(|it| Prologue {
            instructions: it.instructions.keep_texts(),
            after: it.after.as_ref().map(Keep::keep),
        }),
    }
}

/// What is written as a number must read back as one name.
pub fn refuse_repeats<T, V: PartialEq>(
    section: &Section<T>,
    key: &str,
    value: impl Fn(&T) -> Option<V>,
    report: &Report,
) {
    for (index, (name, entry)) in section.iter().enumerate() {
        let is_same = |other| value(entry).is_some() && value(entry) == value(other);
        if let Some((first, _)) = section.iter().take(index).find(|(_, other)| is_same(other)) {
            report.error(name.span(), format!("`{name}` has the same `{key}` as `{first}`"));
        }
    }
}

fn system(name: &Name, def: &SystemDef, parent: &CodeObjectDef, report: &Report) -> System {
    let settings = [def.settings.any, def.settings.off, def.settings.on];
    if def.feature_flags.len() > MAX_FEATURES {
        report.error(name.span(), format!("a system has at most {MAX_FEATURES} features"));
    }
    let mut taken = parent.processor_flags.mask() | u128::MAX << u32::BITS;
    for (feature, field) in &def.feature_flags {
        if taken & field.mask() != 0 {
            report.error(feature.span(), "these bits are taken, or are not among the 32 flags");
        } else if !settings.iter().all(|&value| field.holds(value.into())) {
            report.error(feature.span(), "these bits cannot hold every one of `settings`");
        }
        taken |= field.mask();
    }
    refuse_repeats(&def.versions, "ABI version", |&abi| Some(abi), report);
    let versions = def.versions.iter().filter_map(|(version, &abi)| {
        let number = version.get_ref().parse().ok();
        Some((number.or_else(|| report.fail(version.span(), "a version is a small number"))?, abi))
    });
    let flags = def.feature_flags.iter().map(|(name, field)| (name.keep(), *field));
    let (versions, feature_flags) = (versions.keep_all(), flags.keep_all());
    System { name: name.keep(), os_abi: def.os_abi, versions, feature_flags, settings }
}

fn processor(
    name: &Name,
    def: &ProcessorDef,
    parent: &CodeObjectDef,
    report: &Report,
) -> ObjectProcessor {
    if !parent.processor_flags.holds(def.number.into()) {
        report.error(name.span(), "its number does not fit `processor_flags`");
    }
    if def.generic != 0
        && !parent.generic.as_ref().is_some_and(|it| it.flags.holds(def.generic.into()))
    {
        report.error(name.span(), "its generic version does not fit `generic.flags`");
    }
    let features = features(&def.features, parent, report);
    ObjectProcessor { name: name.keep(), number: def.number, generic: def.generic, features }
}

fn features(names: &[Name], parent: &CodeObjectDef, report: &Report) -> &'static [&'static str] {
    for feature in names {
        if !parent.systems.values().any(|system| system.feature_flags.contains_key(feature)) {
            report.error(feature.span(), format!("no system has flags for `{feature}`"));
        }
    }
    names.keep_texts()
}

fn naming(
    name: &Name,
    def: &NamingDef,
    editions: &[&Name],
    parent: &CodeObjectDef,
    report: &Report,
) -> Naming {
    if !editions.contains(&name) {
        report.unknown::<()>("edition", name, editions);
    }
    for processor in def.features.keys().chain(def.versions.keys()) {
        if !parent.processors.contains_key(processor) {
            report.unknown::<()>("processor", processor, parent.processors.keys());
        }
    }
    let features =
        def.features.iter().map(|(it, names)| (it.keep(), features(names, parent, report)));
    Naming {
        edition: name.keep(),
        architecture: def.architecture.keep(),
        environment: def.environment.keep(),
        features: features.keep_all(),
        versions: def.versions.iter().map(|(it, text)| (it.keep(), text.keep())).keep_all(),
    }
}
