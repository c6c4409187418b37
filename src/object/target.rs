//! The processor that a code object is for: its features, and its flags in ELF.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use super::{RelocationKind, error};
use crate::table::{CodeObject, Naming, ObjectProcessor, RelocationPart, RelocationValue, System};
use crate::{Arch, ByteOrder, ErrorKind, Registry, Result};

/// Whether code needs a feature of the processor, such as `xnack`, to be on or off.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Setting {
    /// The processor does not have the feature.
    Unsupported,
    /// The code runs either way.
    Any,
    /// `:feature-`
    Off,
    /// `:feature+`
    On,
}

/// In the order of [`System::settings`].
const SETTINGS: [Setting; 3] = [Setting::Any, Setting::Off, Setting::On];

/// A processor, the settings of its features, an operating system and a code object version.
///
/// ```
/// use isaform::object::{Setting, Target};
///
/// let target = Target::parse("gfx1250:xnack-")?;
/// assert_eq!(target.feature("xnack"), Setting::Off);
/// assert_eq!(target.to_string(), "amdgcn-amd-amdhsa--gfx1250:xnack-");
/// # Ok::<(), isaform::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Target {
    arch: &'static Arch,
    pub(crate) format: &'static CodeObject,
    /// None if the definitions say nothing of its code objects.
    processor: Option<&'static ObjectProcessor>,
    system: &'static System,
    /// How its id is written, if not in the usual way. The encodings are those of `arch`.
    pub(crate) naming: Option<&'static Naming>,
    version: u8,
    /// In the order of [`System::feature_flags`].
    settings: [Setting; 4],
    /// Where the flags of the file it came from differ from those that its id gives.
    pub(crate) stray_flags: u32,
}

/// The fields of an ELF header that say what the file is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Identity {
    pub machine: u16,
    pub address_size: u8,
    pub byte_order: ByteOrder,
    pub os_abi: u8,
    pub abi_version: u8,
    pub flags: u32,
}

impl Target {
    /// `arch` with the default system, the newest version and every feature left open.
    pub fn new(arch: &'static Arch) -> Result<Self> {
        Self::on_system(arch, None, naming_of(arch))
    }

    pub(crate) fn on_system(
        arch: &'static Arch,
        system: Option<&str>,
        naming: Option<&'static Naming>,
    ) -> Result<Self> {
        let format = format_of(arch);
        let processor = format.processors.iter().find(|it| it.name == arch.name());
        let name = system.unwrap_or(format.triple[2]);
        let system = format.systems.iter().find(|it| it.name == name).ok_or_else(|| {
            let known = format.systems.iter().map(|it| it.name);
            unknown(format!("`{}` is not an operating system", name.escape_debug()))
                .suggesting(name, known)
        })?;
        let revised = naming.and_then(|it| it.features.iter().find(|it| it.0 == arch.name()));
        let features = revised.map(|it| it.1).or(processor.map(|it| it.features));
        let settings = core::array::from_fn(|index| match system.feature_flags.get(index) {
            Some((feature, _)) if features.unwrap_or_default().contains(feature) => Setting::Any,
            _ => Setting::Unsupported,
        });
        let version = system.versions.last().map_or(0, |&(version, _)| version);
        Ok(Self { arch, format, processor, system, naming, version, settings, stray_flags: 0 })
    }

    /// The target that an ELF header describes.
    pub(super) fn from_identity(registry: Registry, identity: Identity) -> Result<Self> {
        let Identity { machine, os_abi, flags, .. } = identity;
        let of_machine = || {
            registry
                .iter()
                .filter(|arch| arch.code_object().is_some_and(|it| it.machine == machine))
        };
        let other = of_machine().next().ok_or_else(|| {
            unknown(format!("this ELF file is for another kind of machine (e_machine {machine})"))
        })?;
        let layout = (identity.address_size, identity.byte_order);
        let fitting = || of_machine().filter(|arch| layout_of(arch) == layout);
        fitting().next().ok_or_else(|| {
            let [file, own] = [layout, layout_of(other)].map(describe_layout);
            unknown(format!("this file is {file}, and those of {other} are {own}"))
        })?;
        let plain = fitting().filter(|arch| format_of(arch).is_plain);
        if let Some(arch) =
            plain.min_by_key(|it| (format_of(it).elf.flags != flags, !it.is_default))
        {
            return Self::new(arch)?.read(identity);
        }
        let mut formats = fitting().map(format_of);
        let found = formats.find_map(|format| {
            let number = format.processor_flags.get(flags.into());
            Some((format, format.processors.iter().find(|it| u64::from(it.number) == number)?))
        });
        let (format, processor) = found.ok_or_else(|| {
            unknown(format!("this object is for an unknown processor (ELF flags {flags:#x})"))
                .with_help(known_processors(registry.processors()))
        })?;
        let arch = registry
            .by_name(processor.name)
            .ok_or_else(|| no_definitions(registry.processors(), processor.name))?;
        let system = format.systems.iter().find(|it| it.os_abi == os_abi).ok_or_else(|| {
            unknown(format!("this object is for an unknown operating system (OS ABI {os_abi})"))
        })?;
        let read = |arch| Self::on_system(arch, Some(system.name), naming_of(arch))?.read(identity);
        // Flags that only one edition writes tell which it is.
        let mut fitting = arch.editions().flat_map(read).filter(|it| it.stray_flags == 0);
        fitting.next().map_or_else(|| read(arch), Ok)
    }

    /// The same processor and system with the version and the features that a header gives.
    fn read(mut self, Identity { abi_version, flags, .. }: Identity) -> Result<Self> {
        let system = self.system;
        if !system.versions.is_empty() {
            let known = system.versions.iter().find(|&&(_, abi)| abi == abi_version);
            let what = format!("the code object version of this file (ABI version {abi_version})");
            self.version = known.ok_or_else(|| self.unknown_version(&what))?.0;
        }
        for (setting, (_, field)) in self.settings.iter_mut().zip(system.feature_flags) {
            let stored =
                system.settings.iter().position(|&it| field.get(flags.into()) == it.into());
            if let Some(stored) = stored.filter(|_| *setting != Setting::Unsupported) {
                *setting = SETTINGS[stored];
            }
        }
        self.stray_flags = self.identity()?.flags ^ flags;
        Ok(self)
    }

    pub(super) fn identity(&self) -> Result<Identity> {
        let (address_size, byte_order) = layout_of(self.arch);
        let (machine, flags) = (self.format.machine, self.format.elf.flags ^ self.stray_flags);
        let plain =
            Identity { machine, address_size, byte_order, os_abi: 0, abi_version: 0, flags };
        if self.is_plain() {
            return Ok(plain);
        }
        let processor = self.processor.ok_or_else(|| {
            unknown(format!("the definitions give {} no code object format", self.arch))
                .with_help("only raw code can be written for it until they have `[elf]`")
        })?;
        let System { os_abi, versions, feature_flags, settings: values, .. } = *self.system;
        let features =
            feature_flags.iter().zip(self.settings).filter_map(|((_, field), setting)| {
                Some(field.place(values[SETTINGS.iter().position(|&it| it == setting)?].into()))
            });
        let generic = self.format.generic.as_ref().filter(|it| self.version >= it.since);
        let processor = self.format.processor_flags.place(processor.number.into())
            | generic.map_or(0, |it| it.flags.place(processor.generic.into()));
        let flags = features.fold(processor, |flags, feature| flags | feature) as u32;
        let abi = versions.iter().find(|&&(version, _)| version == self.version);
        Ok(Identity {
            os_abi,
            abi_version: abi.map_or(0, |&(_, abi)| abi),
            flags: flags ^ self.stray_flags,
            ..plain
        })
    }

    /// Whether its files are plain ELF, with no platform's systems, kernels or metadata.
    pub(crate) fn is_plain(&self) -> bool {
        self.format.is_plain
    }

    /// The same target for another processor, if an ELF header cannot tell the two apart.
    pub fn with_processor(self, arch: &'static Arch) -> Option<Self> {
        let (identity, other) = (self.identity().ok()?, Self::new(arch).ok()?);
        let is_alike = self.is_plain()
            && other.is_plain()
            && self.format.machine == other.format.machine
            && layout_of(self.arch) == layout_of(arch);
        other.read(identity).ok().filter(|_| is_alike)
    }

    /// The processor, in the mode that its code is read in unless a descriptor says otherwise.
    pub fn arch(&self) -> &'static Arch {
        self.arch
    }

    /// The same target in the mode of `arch`, if its processor has that mode.
    #[must_use]
    pub fn with_arch(self, arch: &'static Arch) -> Self {
        Self { arch: arch.mode().and_then(|it| self.arch.in_mode(it)).unwrap_or(self.arch), ..self }
    }

    /// The same target as the assembler of an [edition](Arch::edition) has it: with its
    /// encodings, its target id and its ELF flags.
    ///
    /// A feature that is set stays so. If the edition lacks it, only the encodings change.
    pub fn with_edition(self, edition: &str) -> Result<Self> {
        let arch = self.arch.in_edition(edition).ok_or_else(|| {
            unknown(format!("{} has no edition `{}`", self.arch, edition.escape_debug()))
                .suggesting(edition, self.arch.editions().filter_map(Arch::edition))
        })?;
        let open = Self::on_system(arch, Some(self.system.name), naming_of(arch))?;
        let open = Self { version: self.version, stray_flags: self.stray_flags, ..open };
        let mut set = self.features().filter(|&(_, setting)| setting != Setting::Any);
        let renamed = set.try_fold(open, |it, (name, setting)| it.with_feature(name, setting));
        Ok(renamed.unwrap_or(Self { arch, ..self }))
    }

    /// As [`Self::with_edition`], but the ELF flags stay as they are.
    pub fn with_encodings(self, edition: &str) -> Result<Self> {
        let renamed = self.with_edition(edition)?;
        Ok(if renamed.settings == self.settings {
            renamed
        } else {
            Self { arch: renamed.arch, ..self }
        })
    }

    /// The edition that its id stands for, which need not be that of its encodings.
    pub(crate) fn named_edition(&self) -> Option<&'static str> {
        self.naming.map(|it| it.edition).or_else(|| self.arch.editions().next()?.edition())
    }

    /// The operating system, as a triple names it.
    pub fn system(&self) -> &'static str {
        self.system.name
    }

    /// Each feature that the processor has, with its setting.
    pub fn features(&self) -> impl Iterator<Item = (&'static str, Setting)> + use<> {
        let names = self.system.feature_flags.iter().map(|&(name, _)| name);
        names.zip(self.settings).filter(|&(_, setting)| setting != Setting::Unsupported)
    }

    /// Each feature that is on or off, such as `xnack-`.
    pub(crate) fn set_features(&self) -> impl Iterator<Item = String> {
        self.features().filter_map(|(name, setting)| match setting {
            Setting::On => Some(format!("{name}+")),
            Setting::Off => Some(format!("{name}-")),
            Setting::Any | Setting::Unsupported => None,
        })
    }

    /// The setting of one feature.
    pub fn feature(&self, name: &str) -> Setting {
        self.features().find(|it| it.0 == name).map_or(Setting::Unsupported, |it| it.1)
    }

    /// The same target with a feature set. It fails if the processor does not have it.
    pub fn with_feature(mut self, name: &str, setting: Setting) -> Result<Self> {
        let index = self.system.feature_flags.iter().position(|&(own, _)| own == name);
        let index = index.filter(|&index| self.settings[index] != Setting::Unsupported);
        let index = index.ok_or_else(|| {
            unknown(format!("{} has no feature `{}`", self.arch, name.escape_debug()))
                .suggesting(name, self.features().map(|(name, _)| name))
        })?;
        self.settings[index] = if setting == Setting::Unsupported { Setting::Any } else { setting };
        Ok(self)
    }

    /// The code object version, or zero on a system that has none.
    pub fn version(&self) -> u8 {
        self.version
    }

    /// The same target with another code object version. A system that has none ignores it.
    pub fn with_version(self, version: u64) -> Result<Self> {
        match self.system.versions.iter().find(|it| u64::from(it.0) == version) {
            Some(&(version, _)) => Ok(Self { version, ..self }),
            None if self.system.versions.is_empty() => Ok(self),
            None => Err(self.unknown_version(&format!("code object version {version}"))),
        }
    }

    fn unknown_version(&self, what: &str) -> crate::Error {
        let known: Vec<_> = self.system.versions.iter().map(|it| it.0.to_string()).collect();
        error(ErrorKind::OutOfRange, format!("{what} is not supported"))
            .with_help(format!("the versions are {}", known.join(", ")))
    }

    /// The symbols that every source starts with, and their values.
    pub fn predefined_symbols(&self) -> impl Iterator<Item = (&'static str, i64)> + use<> {
        let symbols =
            self.format.version_symbols.into_iter().zip(self.arch.version().map(i64::from));
        symbols.filter(|(name, _)| !name.is_empty())
    }

    /// Register files by name, each with the symbol that counts how much of it the code has used.
    pub fn usage_symbols(&self) -> &'static [(&'static str, &'static str)] {
        self.format.usage_symbols
    }

    /// Every kind of relocation.
    pub fn relocations(&self) -> impl Iterator<Item = RelocationKind> + use<> {
        self.format.relocations.iter().map(RelocationKind)
    }

    /// The relocation that ELF calls `name`.
    pub fn relocation_named(&self, name: &str) -> Option<RelocationKind> {
        self.format.relocation_named(name).map(RelocationKind)
    }

    /// The relocation that has this number in ELF.
    pub fn relocation_numbered(&self, number: u32) -> Option<RelocationKind> {
        self.format.relocation_numbered(number).map(RelocationKind)
    }

    /// The relocation that `symbol@specifier` asks for, in any case.
    pub fn relocation(&self, specifier: &str) -> Option<RelocationKind> {
        let matches = |own: &str| own.eq_ignore_ascii_case(specifier);
        self.relocations().find(|kind| kind.specifier().is_some_and(matches))
    }

    /// The relocation for `size` bytes that hold a symbol's address, or the distance to it.
    pub fn plain_relocation(&self, size: usize, relative: bool) -> Option<RelocationKind> {
        let value = if relative { RelocationValue::Relative } else { RelocationValue::Absolute };
        self.relocation_of(value, RelocationPart::Whole, size)
    }

    pub(super) fn relocation_of(
        &self,
        value: RelocationValue,
        part: RelocationPart,
        size: usize,
    ) -> Option<RelocationKind> {
        self.relocations().find(|it| (it.0.value, it.0.part, it.size()) == (value, part, size))
    }

    /// The relocation for a branch out of its section. Its offset is that of the instruction.
    pub fn branch_relocation(&self) -> Option<RelocationKind> {
        self.relocations().find(|kind| kind.0.value == RelocationValue::Branch)
    }

    /// The bytes that alignment repeats in code.
    pub fn code_padding(&self) -> [u8; 4] {
        self.arch.code_padding()
    }
}

fn unknown(message: String) -> crate::Error {
    error(ErrorKind::UnknownName, message)
}

pub(crate) fn format_of(arch: &Arch) -> &'static CodeObject {
    arch.code_object().unwrap_or(&CodeObject::NONE)
}

/// The size of an address in a processor's ELF files, and their byte order.
fn layout_of(arch: &Arch) -> (u8, ByteOrder) {
    (format_of(arch).elf.address_size, arch.byte_order())
}

fn describe_layout((address_size, order): (u8, ByteOrder)) -> String {
    let end = if order == ByteOrder::Big { "big" } else { "little" };
    format!("{end}-endian ELF{}", 8 * address_size)
}

pub(crate) fn naming_of(arch: &Arch) -> Option<&'static Naming> {
    format_of(arch).namings.iter().find(|naming| Some(naming.edition) == arch.edition())
}

pub(crate) fn no_definitions(known: &[&Arch], processor: &str) -> crate::Error {
    unknown(format!("there are no definitions for the processor `{}`", processor.escape_debug()))
        .with_help(known_processors(known))
}

fn known_processors(known: &[&Arch]) -> String {
    let names: Vec<_> = known.iter().map(|arch| arch.name()).collect();
    format!("this build knows {}", names.join(", "))
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        let key =
            |it: &Self| (it.arch, it.system, it.naming, it.version, it.settings, it.stray_flags);
        key(self) == key(other)
    }
}

impl Eq for Target {}

/// The whole target id, as a source names it.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.platform().write_target_id(self, f)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} (version {})", self.version)
    }
}
