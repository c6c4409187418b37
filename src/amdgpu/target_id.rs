//! A target id, in both directions: `amdgcn-amd-amdhsa--gfx942:xnack-`, or in another edition
//! `amdgpu9.42-amd-amdhsa-unknown-gfx942:xnack-`.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use crate::object::target::{format_of, naming_of, no_definitions};
use crate::object::{Setting, Target, error};
use crate::table::Naming;
use crate::{Arch, Error, ErrorKind, Registry, Result};

impl Target {
    /// Reads a target id: a processor, which a triple may precede and `:feature+` may follow.
    ///
    /// A triple in the way of an [edition](Arch::edition) gives that edition's encodings.
    pub fn parse(id: &str) -> Result<Self> {
        Self::parse_in(Registry::default(), id)
    }

    /// As [`Self::parse`], for the processors of `registry`.
    pub fn parse_in(registry: Registry, id: &str) -> Result<Self> {
        Self::parse_among(registry.processors(), id)
    }

    /// As [`Self::parse`], for the processor of this target and then for `others`.
    pub(super) fn parse_beside(&self, others: &[&'static Arch], id: &str) -> Result<Self> {
        let own = self.arch().modes().first().unwrap_or(self.arch());
        let own = own.editions().next().unwrap_or(own);
        let others = others.iter().copied().filter(|it| it.name() != own.name());
        Self::parse_among(&Vec::from_iter([own].into_iter().chain(others)), id)
    }

    fn parse_among(known: &[&'static Arch], id: &str) -> Result<Self> {
        let mut features = id.split(':');
        let head = features.next().unwrap_or_default();
        // A processor's name may have hyphens of its own.
        let parts = if by_name(known, head).is_ok() { 1 } else { 5 };
        let head: Vec<_> = head.splitn(parts, '-').collect();
        let target = match head[..] {
            [name] => Self::new(by_name(known, name)?)?,
            [machine, _vendor, system, ref rest @ ..] => {
                let arch = in_triple(known, machine, rest.get(1).copied().unwrap_or_default(), id)?;
                let system = if system.is_empty() { "unknown" } else { system };
                Self::on_system(arch, Some(system), naming_of(arch))?
            }
            _ => return Err(not_an_id(id)),
        };
        features.try_fold(target, |target, feature| {
            let on = feature.strip_suffix('+').map(|name| (name, Setting::On));
            let off = feature.strip_suffix('-').map(|name| (name, Setting::Off));
            let (name, setting) = on.or(off).ok_or_else(|| not_an_id(id))?;
            if matches!(target.feature(name), Setting::On | Setting::Off) {
                return Err(error(ErrorKind::Repeated, format!("`{name}` is set twice")));
            }
            target.with_feature(name, setting)
        })
    }
}

fn by_name(known: &[&'static Arch], name: &str) -> Result<&'static Arch> {
    let found = known.iter().copied().find(|arch| arch.name().eq_ignore_ascii_case(name));
    found.ok_or_else(|| no_definitions(known, name))
}

/// The processor `name`, in the edition whose triples start with `machine`. A triple with a whole
/// version in it needs no name.
fn in_triple(
    known: &[&'static Arch],
    machine: &str,
    name: &str,
    id: &str,
) -> Result<&'static Arch> {
    let own = |arch: &Arch| naming_of(arch).map(|naming| versioned(naming, arch));
    if name.is_empty() {
        let mut all = known.iter().flat_map(|arch| arch.editions());
        return all.find(|arch| own(arch).as_deref() == Some(machine)).ok_or_else(|| not_an_id(id));
    }
    let arch = by_name(known, name)?;
    if machine == format_of(arch).triple[0] {
        return Ok(arch);
    }
    // A version that is cut short names a family.
    let is_own = |arch: &&Arch| {
        let rest = own(arch).and_then(|own| Some(String::from(own.strip_prefix(machine)?)));
        rest.is_some_and(|rest| rest.starts_with('.') || !rest.contains('.'))
    };
    arch.editions().find(is_own).ok_or_else(|| match arch.editions().find_map(own) {
        Some(own) => not_an_id(id).with_help(format!("for {arch}, the triple starts with `{own}`")),
        None => not_an_id(id),
    })
}

/// The first part of a triple that has the processor's version in it.
fn versioned(naming: &Naming, arch: &Arch) -> String {
    if let Some((_, version)) = naming.versions.iter().find(|it| it.0 == arch.name()) {
        return format!("{}{version}", naming.architecture);
    }
    let [major, minor, stepping] = arch.version();
    format!("{}{major}.{minor}{stepping:x}", naming.architecture)
}

fn not_an_id(id: &str) -> Error {
    error(ErrorKind::Syntax, format!("`{}` is not a target id", id.escape_debug()))
        .with_help("write a triple, `--` and a processor, then any `:feature+` or `:feature-`")
}

pub fn write(target: &Target, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let ([machine, vendor, _], arch) = (target.format.triple, target.arch());
    let (machine, environment) = match target.naming {
        Some(naming) => (versioned(naming, arch), naming.environment),
        None => (machine.into(), ""),
    };
    write!(f, "{machine}-{vendor}-{}-{environment}-{arch}", target.system())?;
    target.set_features().try_for_each(|feature| write!(f, ":{feature}"))
}
