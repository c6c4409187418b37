//! `[code_object]`: what the ELF file around the code says.

use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;

use crate::emit::{Shared, mirror};
use crate::field::Field;
use crate::load::{Folder, Section};
use crate::object_contents::{
    Dwarf, FunctionInfo, FunctionInfoDef, MetadataSchema, MetadataSchemaDef,
};
use crate::report::{Name, Report};

/// A target keeps its settings in an array of this length.
const MAX_FEATURES: usize = 4;

mirror! {
    struct CodeObject {
        machine: u16,
        triple: [String; 3],
        systems: Vec<System>,
        processor_flags: Field,
        generic: Option<Generic>,
        processors: Vec<ObjectProcessor>,
        namings: Vec<Naming>,
        relocations: Vec<Relocation>,
        kernels: Kernels,
        padding: u32,
        page_size: u64,
        metadata_owner: String,
        metadata_type: u32,
        version_symbols: [String; 3],
        usage_symbols: Vec<(String, String)>,
        register_counts: RegisterCounts,
        instruction_prefetch: Option<InstructionPrefetch>,
        metadata_schema: Option<MetadataSchema>,
        function_info: Option<FunctionInfo>,
        dwarf: Option<Dwarf>,
    }

    struct Naming {
        edition: String,
        architecture: String,
        environment: String,
        features: Vec<(String, Vec<String>)>,
        versions: Vec<(String, String)>,
    }

    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct InstructionPrefetch { line: u16, most: u16 }

    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Prologue { instructions: Vec<String>, after: Option<String> }

    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Generic { flags: Field, since: u8 }

    struct RegisterCounts {
        extra: u8,
        extra_if_used: [u8; 3],
        accumulator_align: Option<u8>,
    }

    struct System {
        name: String,
        os_abi: u8,
        versions: Vec<(u8, u8)>,
        feature_flags: Vec<(String, Field)>,
        settings: [u8; 3],
    }

    struct ObjectProcessor { name: String, number: u32, generic: u8, features: Vec<String> }

    struct Kernels {
        descriptor: String,
        header: String,
        suffix: String,
        entry: String,
        align: u64,
        mode_field: String,
        modes: Vec<String>,
        prologue: Option<Prologue>,
    }

    struct Relocation {
        name: String,
        number: u32,
        specifier: Option<String>,
        value: RelocationValue,
        part: RelocationPart,
        size: u8,
    }

    #[derive(Copy, Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum RelocationValue { Absolute, Relative, Got, Branch, LoadBase }

    #[derive(Copy, Default, Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum RelocationPart { #[default] Whole, Low, High }
}

#[derive(Deserialize)]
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
    dwarf: Option<Spanned<Dwarf>>,
}

#[derive(Deserialize)]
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
#[serde(deny_unknown_fields)]
struct RegisterCountsDef {
    extra: u8,
    extra_if_used: [u8; 3],
    accumulator_align: Option<u8>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoteDef {
    owner: String,
    r#type: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KernelsDef {
    descriptor: String,
    header: String,
    suffix: String,
    entry: String,
    align: Spanned<u64>,
    mode: ModeDef,
    prologue: Option<Prologue>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ModeDef {
    field: String,
    values: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SystemDef {
    os_abi: u8,
    #[serde(default)]
    versions: Section<u8>,
    feature_flags: Section<Field>,
    settings: SettingsDef,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SettingsDef {
    any: u8,
    off: u8,
    on: u8,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RelocationDef {
    number: u32,
    bytes: Spanned<u8>,
    value: RelocationValue,
    #[serde(default)]
    part: RelocationPart,
    specifier: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProcessorDef {
    number: u32,
    #[serde(default)]
    generic: u8,
    #[serde(default)]
    features: Vec<Name>,
}

pub fn resolve(
    folder: &mut Folder,
    editions: &[&Name],
    report: &mut Report,
) -> Option<Shared<CodeObject>> {
    let def: CodeObjectDef = folder.value("code_object", report)?;
    for size in [&def.page_size, &def.kernels.align] {
        if !size.get_ref().is_power_of_two() {
            report.error(size.span(), "this must be a power of two");
        }
    }
    refuse_repeats(&def.systems, "os_abi", |it| Some(it.os_abi), report);
    refuse_repeats(&def.processors, "number", |it| Some(it.number), report);
    refuse_repeats(&def.relocations, "number", |it| Some(it.number), report);
    refuse_repeats(&def.relocations, "specifier", |it| it.specifier.clone(), report);

    let systems = def.systems.iter().map(|(name, it)| system(name, it, &def, report)).collect();
    let processors = def.processors.iter().map(|(name, it)| processor(name, it, &def, report));
    let processors = processors.collect();
    let namings = def.editions.iter().map(|(name, it)| naming(name, it, editions, &def, report));
    let namings = namings.collect();
    let has_no_unit =
        |it: &&Spanned<Dwarf>| it.get_ref().code_unit == 0 || it.get_ref().stack_unit == 0;
    if let Some(dwarf) = def.dwarf.as_ref().filter(has_no_unit) {
        report.error(dwarf.span(), "a unit cannot be 0");
    }
    let relocations = def.relocations.into_iter().map(|(name, it)| relocation(name, it, report));
    let relocations = relocations.collect();
    let parts: Vec<_> = def.triple.get_ref().split('-').map(String::from).collect();
    let is_known = |[.., system]: &[String; 3]| def.systems.keys().any(|it| it.get_ref() == system);
    let Some(triple) = parts.try_into().ok().filter(is_known) else {
        return report.fail(def.triple.span(), "a triple has three parts, and ends in a system");
    };
    let KernelsDef { descriptor, header, suffix, entry, align, mode, prologue } = def.kernels;
    let (align, mode_field, modes) = (align.into_inner(), mode.field, mode.values);
    Some(Shared::new(CodeObject {
        machine: def.machine,
        triple,
        systems,
        processor_flags: def.processor_flags,
        generic: def.generic,
        processors,
        namings,
        relocations,
        kernels: Kernels { descriptor, header, suffix, entry, align, mode_field, modes, prologue },
        padding: def.padding,
        page_size: def.page_size.into_inner(),
        metadata_owner: def.metadata.owner,
        metadata_type: def.metadata.r#type,
        version_symbols: def.version_symbols,
        usage_symbols: def.usage_symbols.into_iter().collect(),
        register_counts: RegisterCounts {
            extra: def.register_counts.extra,
            extra_if_used: def.register_counts.extra_if_used,
            accumulator_align: def.register_counts.accumulator_align,
        },
        instruction_prefetch: def.instruction_prefetch,
        metadata_schema: def.metadata_schema.map(|it| it.resolve(report)),
        function_info: def.function_info.map(FunctionInfoDef::resolve),
        dwarf: def.dwarf.map(Spanned::into_inner),
    }))
}

/// What is written as a number must read back as one name.
fn refuse_repeats<T, V: PartialEq>(
    section: &Section<T>,
    key: &str,
    value: impl Fn(&T) -> Option<V>,
    report: &mut Report,
) {
    for (index, (name, entry)) in section.iter().enumerate() {
        let is_same = |other| value(entry).is_some() && value(entry) == value(other);
        if let Some((first, _)) = section.iter().take(index).find(|(_, other)| is_same(other)) {
            report.error(name.span(), format!("`{name}` has the same `{key}` as `{first}`"));
        }
    }
}

fn system(name: &Name, def: &SystemDef, parent: &CodeObjectDef, report: &mut Report) -> System {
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
    let flags = def.feature_flags.iter().map(|(name, field)| (name.to_string(), field.clone()));
    let (versions, feature_flags) = (versions.collect(), flags.collect());
    System { name: name.to_string(), os_abi: def.os_abi, versions, feature_flags, settings }
}

fn processor(
    name: &Name,
    def: &ProcessorDef,
    parent: &CodeObjectDef,
    report: &mut Report,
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
    ObjectProcessor { name: name.to_string(), number: def.number, generic: def.generic, features }
}

fn features(names: &[Name], parent: &CodeObjectDef, report: &mut Report) -> Vec<String> {
    for feature in names {
        if !parent.systems.values().any(|system| system.feature_flags.contains_key(feature)) {
            report.error(feature.span(), format!("no system has flags for `{feature}`"));
        }
    }
    names.iter().map(Name::to_string).collect()
}

fn naming(
    name: &Name,
    def: &NamingDef,
    editions: &[&Name],
    parent: &CodeObjectDef,
    report: &mut Report,
) -> Naming {
    if !editions.contains(&name) {
        report.error(name.span(), format!("no edition is named `{name}`"));
    }
    for processor in def.features.keys().chain(def.versions.keys()) {
        if !parent.processors.contains_key(processor) {
            report.error(processor.span(), format!("no processor is named `{processor}`"));
        }
    }
    let features = def.features.iter();
    let features =
        features.map(|(it, names)| (it.to_string(), self::features(names, parent, report)));
    Naming {
        edition: name.to_string(),
        architecture: def.architecture.clone(),
        environment: def.environment.clone(),
        features: features.collect(),
        versions: def.versions.iter().map(|(it, text)| (it.to_string(), text.clone())).collect(),
    }
}

fn relocation(name: Name, def: RelocationDef, report: &mut Report) -> Relocation {
    let RelocationDef { number, bytes, value, part, specifier } = def;
    if ![1, 2, 4, 8].contains(bytes.get_ref()) {
        report.error(bytes.span(), "a relocation fills 1, 2, 4 or 8 bytes");
    }
    Relocation { name: name.into_inner(), number, specifier, value, part, size: bytes.into_inner() }
}
