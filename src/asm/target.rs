//! What the code is for, and the predefined symbols that say so.

use alloc::format;
use alloc::vec::Vec;

use super::Assembler;
use super::program::Program;
use super::usage::Usage;
use crate::object::Target;
use crate::{Arch, Error, ErrorKind, Result, Span};

impl Assembler {
    /// The target before the source has named one.
    pub(super) fn initial_target(&self) -> Result<Target> {
        let none = || {
            Error::new(ErrorKind::UnknownName, Span::default(), "this build has no architecture")
        };
        let default = || Target::new(self.registry.default_arch().ok_or_else(none)?);
        let target = self.target.or(self.default_target).map_or_else(default, Ok)?;
        // The source may yet name a processor that has the edition.
        Ok(self.edition.as_ref().and_then(|it| target.with_edition(it).ok()).unwrap_or(target))
    }
}

impl Program<'_> {
    /// Starts over with the mode and the symbols that the target and the options give.
    pub fn predefine(&mut self) {
        let target = self.target;
        let asked = self.options.mode.as_ref().and_then(|mode| target.arch().in_mode(mode));
        self.arch = asked.unwrap_or(target.arch());
        self.target = target.with_arch(self.arch);

        let named =
            self.arch.isa.constants.iter().map(|&(name, value)| (name, value.cast_signed()));
        for (name, value) in target.predefined_symbols().chain(named) {
            self.symbols.preset(name, value, true);
        }
        let counters = target.usage_symbols().iter().filter_map(|&(file, name)| {
            let symbol = self.symbols.preset(name, 0, true);
            Some((self.arch.register_file(file)?, symbol))
        });
        self.usage = Usage::new(self.arch, &Vec::from_iter(counters));
        for (name, value) in &self.options.symbols {
            self.symbols.preset(name, *value, false);
        }
    }

    /// Fails if the processor lacks the mode or the edition that the options ask for. Only the
    /// whole source tells which processor it is.
    pub fn check_mode(&self) -> Result<()> {
        self.options.edition.as_ref().map(|it| self.target.with_edition(it)).transpose()?;
        let asked = self.options.mode.as_ref();
        asked.map_or(Ok(()), |mode| self.in_mode(mode, Span::default()).map(drop))
    }

    /// The processor in another mode.
    pub fn in_mode(&self, mode: &str, span: Span) -> Result<&'static Arch> {
        let unknown = || format!("{} has no {mode} mode", self.arch);
        self.arch.in_mode(mode).ok_or_else(|| Error::new(ErrorKind::UnknownName, span, unknown()))
    }
}
