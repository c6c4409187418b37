//! Several objects as one loadable file, or as one for each of their targets.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::{Context, frames, join, merge};
use crate::diagnostics::{Diagnostic, Diagnostics};
use crate::object::{Object, SectionFlags, Setting, Target, error};
use crate::{Error, ErrorKind, Result};

/// How many errors are shown. One missing file can cause thousands.
const MAX_ERRORS: usize = 20;

/// Joins relocatable objects, as `ld.lld -shared` does.
///
/// ```
/// use isaform::asm::Assembler;
/// use isaform::object::{Linker, Object};
///
/// let assemble = |source| Assembler::new().assemble("source", source).unwrap().output;
/// let mut linker = Linker::new();
/// linker.add("caller.o", assemble("s_mov_b32 s0, done@rel32@lo"));
/// let missing = linker.link().unwrap_err().to_string();
/// assert!(missing.contains("`done`, used at .text+0x4 of caller.o"));
///
/// linker.add("callee.o", assemble(".globl done\n.protected done\ndone: s_endpgm"));
/// assert!(Object::read(&linker.link()?)?.find_symbol("done").is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Linker {
    inputs: Vec<Input>,
    no_undefined: bool,
    strip_debug: bool,
}

#[derive(Debug, Clone)]
pub struct Input {
    pub name: String,
    pub object: Object,
}

impl Linker {
    /// A linker with no objects.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to refuse a missing symbol that a loader could fill in. A weak one may be missing.
    #[must_use]
    pub fn no_undefined(self, no_undefined: bool) -> Self {
        Self { no_undefined, ..self }
    }

    /// Whether to leave out debug information.
    #[must_use]
    pub fn strip_debug(self, strip_debug: bool) -> Self {
        Self { strip_debug, ..self }
    }

    /// Adds an object, which messages call `name`. Its code comes after that of those before it.
    pub fn add(&mut self, name: impl Into<String>, object: Object) {
        self.inputs.push(Input { name: name.into(), object });
    }

    /// The objects as one loadable ELF file. They must be for one target.
    pub fn link(&self) -> Result<Vec<u8>, Diagnostics> {
        self.link_these(&Vec::from_iter(&self.inputs)).map(|(_, file)| file).map_err(diagnose)
    }

    /// A loadable ELF file for each target among the objects, as a bundle wants them.
    ///
    /// An object that leaves a feature open goes into the file for each of that feature's settings.
    pub fn link_each_target(&self) -> Result<Vec<(Target, Vec<u8>)>, Diagnostics> {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for (index, seed) in self.inputs.iter().enumerate() {
            if groups.iter().flatten().any(|&member| member == index) {
                continue;
            }
            let mut target = seed.object.target;
            let members = self.inputs.iter().enumerate().filter_map(|(index, input)| {
                target = common_target(target, input.object.target)?;
                Some(index)
            });
            groups.push(members.collect());
        }
        let inputs = |group: &[usize]| Vec::from_iter(group.iter().map(|&it| &self.inputs[it]));
        groups.iter().map(|group| self.link_these(&inputs(group)).map_err(diagnose)).collect()
    }

    fn link_these(&self, inputs: &[&Input]) -> Result<(Target, Vec<u8>), Vec<Error>> {
        let target = target_of(inputs).map_err(|error| [error])?;
        let join::Joined { mut object, mut files, common_order, .. } = join::join(target, inputs)?;
        for section in object.sections.iter_mut().filter(|it| self.strip_debug && it.is_debug()) {
            section.flags |= SectionFlags::EXCLUDE;
        }
        merge::merge(&mut object, &files).map_err(|error| [error])?;
        frames::join(&mut object, &mut files).map_err(|error| [error])?;
        let context =
            Context { files: &files, common_order: &common_order, no_undefined: self.no_undefined };
        Ok((target, object.link(context)?))
    }
}

/// The target on which code for both runs, if there is one. It keeps the version of `ours`.
fn common_target(ours: Target, theirs: Target) -> Option<Target> {
    if (ours.arch().name(), ours.system()) != (theirs.arch().name(), theirs.system()) {
        return None;
    }
    let mut set = theirs.features().filter(|&(_, setting)| setting != Setting::Any);
    set.try_fold(ours, |ours, (name, setting)| match ours.feature(name) {
        Setting::Any => ours.with_feature(name, setting).ok(),
        own => (own == setting).then_some(ours),
    })
}

fn target_of(inputs: &[&Input]) -> Result<Target> {
    let first =
        inputs.first().ok_or_else(|| error(ErrorKind::Illegal, "there is nothing to link"))?;
    inputs.iter().try_fold(first.object.target, |target, Input { name, object }| {
        if object.is_linked() {
            let message = format!("{name} is linked already");
            return Err(error(ErrorKind::Illegal, message).with_help("give the `.o` of its source"));
        }
        let (own, version) = (object.target, target.version());
        let Some(common) = common_target(target, own) else {
            let disagrees = |it: &&&Input| common_target(it.object.target, own).is_none();
            let other = inputs.iter().find(disagrees).unwrap_or(first);
            let message =
                format!("{} is for {}, and {name} for {own}", other.name, other.object.target);
            return Err(error(ErrorKind::Illegal, message)
                .with_help("a code object has one target; a bundle holds one for each"));
        };
        if own.version() != version {
            let (first, own) = (&first.name, own.version());
            let message =
                format!("{first} has code object version {version}, and {name} has {own}");
            return Err(error(ErrorKind::Illegal, message));
        }
        Ok(common)
    })
}

fn diagnose(errors: Vec<Error>) -> Diagnostics {
    let mut shown: Vec<_> = errors.iter().take(MAX_ERRORS).map(Diagnostic::from).collect();
    if let more @ 1.. = errors.len() - shown.len() {
        let last = shown.pop().map(|it| it.with_note(format!("and {more} more errors"), None));
        shown.extend(last);
    }
    shown.into_iter().collect()
}
