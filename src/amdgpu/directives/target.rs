//! The directives that say what the code is for.

use alloc::format;

use crate::asm::program::Program;
use crate::asm::scan;
use crate::asm::source::Input;
use crate::object::{Setting, Target};
use crate::{Arch, Error, ErrorKind, Result, Span};

/// `.amdgcn_target "id"`. It returns the edition that the id stands for.
pub fn target(program: &mut Program<'_>, input: &mut Input<'_>) -> Result<Option<&'static str>> {
    let start = input.cursor.start();
    let id = scan::text(&mut input.cursor)?;
    let span = input.cursor.span_from(start);
    let current = program.target;
    let merged =
        current.parse_beside(program.options.registry.processors(), &id).and_then(|named| {
            check_system(program, named)?;
            let named = if current.version() == 0 {
                named
            } else {
                named.with_version(current.version().into())?
            };
            if program.is_target_fixed { reconcile(program, named) } else { Ok(named) }
        });
    // Reading on for the wrong processor would bury this error under others.
    let merged = merged.map_err(|error| error.at(span)).inspect_err(|_| program.abandon())?;
    let named_edition = merged.named_edition();
    let merged = in_asked_edition(program, merged);
    retarget(program, merged.with_arch(current.arch()));
    if !core::mem::replace(&mut program.is_target_fixed, true)
        && merged.arch().name() != program.arch.name()
    {
        program.target = merged;
        program.predefine();
    }
    Ok(named_edition)
}

/// `named` in the edition of the options: the one they ask for, or one that their target names.
fn in_asked_edition(program: &Program<'_>, named: Target) -> Target {
    let given = program.options.target.or(program.options.default_target).map(|it| it.arch());
    let given = given.filter(|arch| !arch.is_in_usual_edition()).and_then(Arch::edition);
    let asked = program.options.edition.as_deref().or(given);
    asked.and_then(|edition| named.with_edition(edition).ok()).unwrap_or(named)
}

/// Goes on with another target, in the same mode.
fn retarget(program: &mut Program<'_>, target: Target) {
    program.target = target;
    let edition = target.arch().edition().and_then(|it| program.arch.in_edition(it));
    program.arch = edition.unwrap_or(program.arch);
}

/// `.amdgcn_edition llvm24` picks the encodings alone. The ELF flags are those of the target id.
pub fn edition(
    program: &mut Program<'_>,
    input: &mut Input<'_>,
    named: Option<&str>,
) -> Result<()> {
    let (written, span) = scan::symbol_name(&mut input.cursor)?;
    let current = program.target;
    let named = named.map_or(Ok(current), |it| current.with_edition(it));
    let target = named.and_then(|it| it.with_encodings(&written)).map_err(|it| it.at(span))?;
    let asked = program.options.edition.as_ref().and_then(|it| target.with_encodings(it).ok());
    retarget(program, asked.unwrap_or(target));
    program.is_target_fixed = true;
    Ok(())
}

fn check_system(program: &Program<'_>, named: Target) -> Result<()> {
    match &program.options.system {
        Some(asked) if asked != named.system() => {
            let message = format!("this does not agree with the options' system, `{asked}`");
            Err(Error::new(ErrorKind::Repeated, Span::default(), message))
        }
        _ => Ok(()),
    }
}

/// `named` with the features that are settled already, if the two agree.
fn reconcile(program: &Program<'_>, named: Target) -> Result<Target> {
    let current = program.target;
    let clash = || {
        let message = format!("this does not agree with the target `{current}`");
        let advice = match program.options.target {
            Some(_) => "leave out `--arch`, or make the two the same",
            None => "name the target once, before the first instruction",
        };
        Error::new(ErrorKind::Repeated, Span::default(), message).with_help(advice)
    };
    if named.arch().name() != current.arch().name() {
        return Err(clash());
    }
    let mut settled = current.features().filter(|&(_, setting)| setting != Setting::Any);
    settled.try_fold(named, |merged, (name, setting)| match merged.feature(name) {
        own if own == setting || own == Setting::Any => merged.with_feature(name, setting),
        _ => Err(clash()),
    })
}

/// `.amdgcn_mode wave64`
pub fn mode(program: &mut Program<'_>, input: &mut Input<'_>) -> Result<()> {
    let (mode, span) = scan::symbol_name(&mut input.cursor)?;
    program.arch = program.in_mode(&mode, span)?;
    program.is_target_fixed = true;
    Ok(())
}

pub fn code_object_version(program: &mut Program<'_>, input: &mut Input<'_>) -> Result<()> {
    let (version, span) = program.evaluator().count(&mut input.cursor, u64::MAX)?;
    program.target = program.target.with_version(version).map_err(|it| it.at(span))?;
    Ok(())
}
