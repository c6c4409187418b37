//! What the code is for, and the symbols that say so.

use alloc::format;

use crate::asm::program::Program;
use crate::asm::source::Input;
use crate::asm::usage::Usage;
use crate::asm::{Assembler, scan};
use crate::object::{Setting, Target};
use crate::{Arch, Error, ErrorKind, Result, Span};

/// The target before the source has named one.
pub fn initial_target(options: &Assembler) -> Result<Target> {
    let none =
        || Error::new(ErrorKind::UnknownName, Span::default(), "this build has no architecture");
    let default = || Target::new(Arch::default_arch().ok_or_else(none)?);
    let target = options.target.or(options.default_target).map_or_else(default, Ok)?;
    // The source may yet name a processor that has the edition.
    Ok(options.edition.as_ref().and_then(|it| target.with_edition(it).ok()).unwrap_or(target))
}

impl Program<'_> {
    /// Starts over with the mode and the symbols that the target and the options give.
    pub fn predefine(&mut self) {
        let target = self.target;
        let asked = self.options.mode.as_ref().and_then(|mode| target.arch().in_mode(mode));
        self.arch = asked.unwrap_or(target.arch());
        self.target = target.with_arch(self.arch);

        let named = self.arch.layouts().iter().flat_map(|layout| layout.constants());
        let named = named.map(|(name, value)| (name, value.cast_signed()));
        for (name, value) in target.predefined_symbols().chain(named) {
            self.symbols.preset(name, value, true);
        }
        self.usage = Usage::default();
        for &(file, name) in target.usage_symbols() {
            let symbol = self.symbols.preset(name, 0, true);
            if let Some(file) = self.arch.register_file(file) {
                self.usage.add(file, symbol);
            }
        }
        for (name, value) in &self.options.symbols {
            self.symbols.preset(name, *value, false);
        }
    }

    /// Fails if the processor, which only now is certain, lacks the mode or the edition that the options ask for.
    pub fn check_mode(&self) -> Result<()> {
        self.options.edition.as_ref().map(|it| self.target.with_edition(it)).transpose()?;
        let asked = self.options.mode.as_ref();
        asked.map_or(Ok(()), |mode| in_mode(self.arch, mode, Span::default()).map(drop))
    }

    /// `.amdgcn_target "id"`
    pub fn target(&mut self, input: &mut Input<'_>) -> Result<()> {
        let start = input.cursor.start();
        let id = scan::text(&mut input.cursor)?;
        let span = input.cursor.span_from(start);
        let current = self.target;
        let merged = Target::parse(&id).and_then(|named| {
            self.check_system(named)?;
            let named = if current.version() == 0 {
                named
            } else {
                named.with_version(current.version().into())?
            };
            if self.is_target_fixed { self.reconcile(named) } else { Ok(named) }
        });
        // Reading on for the wrong processor would bury this error under others.
        let merged = merged.map_err(|error| error.at(span)).inspect_err(|_| self.abandon())?;
        self.named_edition = merged.named_edition();
        let merged = self.in_asked_edition(merged);
        self.retarget(merged.with_arch(current.arch()));
        if !core::mem::replace(&mut self.is_target_fixed, true)
            && merged.arch().name() != self.arch.name()
        {
            self.target = merged;
            self.predefine();
        }
        Ok(())
    }

    /// `named` in the edition of the options: the one they ask for, or one that their target names.
    fn in_asked_edition(&self, named: Target) -> Target {
        let given = self.options.target.or(self.options.default_target).map(|it| it.arch());
        let given = given.filter(|arch| !arch.is_in_usual_edition()).and_then(Arch::edition);
        let asked = self.options.edition.as_deref().or(given);
        asked.and_then(|edition| named.with_edition(edition).ok()).unwrap_or(named)
    }

    /// Goes on with another target, in the same mode.
    fn retarget(&mut self, target: Target) {
        self.target = target;
        let edition = target.arch().edition().and_then(|it| self.arch.in_edition(it));
        self.arch = edition.unwrap_or(self.arch);
    }

    /// `.amdgcn_edition llvm24` picks the encodings alone. The ELF flags are those of the target id.
    pub fn edition(&mut self, input: &mut Input<'_>) -> Result<()> {
        let (written, span) = scan::symbol_name(&mut input.cursor)?;
        let current = self.target;
        let named = self.named_edition.map_or(Ok(current), |it| current.with_edition(it));
        let target = named.and_then(|it| it.with_encodings(&written)).map_err(|it| it.at(span))?;
        let asked = self.options.edition.as_ref().and_then(|it| target.with_encodings(it).ok());
        self.retarget(asked.unwrap_or(target));
        self.is_target_fixed = true;
        Ok(())
    }

    fn check_system(&self, named: Target) -> Result<()> {
        match &self.options.system {
            Some(asked) if asked != named.system() => {
                let message = format!("this does not agree with the options' system, `{asked}`");
                Err(Error::new(ErrorKind::Repeated, Span::default(), message))
            }
            _ => Ok(()),
        }
    }

    /// `named` with the features that are settled already, if the two agree.
    fn reconcile(&self, named: Target) -> Result<Target> {
        let current = self.target;
        let clash = || {
            let message = format!("this does not agree with the target `{current}`");
            let advice = match self.options.target {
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
    pub fn mode(&mut self, input: &mut Input<'_>) -> Result<()> {
        let (mode, span) = scan::symbol_name(&mut input.cursor)?;
        self.arch = in_mode(self.arch, &mode, span)?;
        self.is_target_fixed = true;
        Ok(())
    }

    pub fn code_object_version(&mut self, input: &mut Input<'_>) -> Result<()> {
        let (version, span) = self.evaluator().count(&mut input.cursor, u64::MAX)?;
        self.target = self.target.with_version(version).map_err(|it| it.at(span))?;
        Ok(())
    }
}

fn in_mode(arch: &'static Arch, mode: &str, span: Span) -> Result<&'static Arch> {
    arch.in_mode(mode).ok_or_else(|| {
        Error::new(ErrorKind::UnknownName, span, format!("{arch} has no {mode} mode"))
    })
}
