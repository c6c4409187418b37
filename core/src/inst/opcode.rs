//! Instructions by name.

use alloc::format;
use alloc::vec::Vec;
use core::fmt;
use core::hash::{Hash, Hasher};
use core::ops::Range;

use arrayvec::ArrayString;

use crate::table::{Behaviour, Row, Shape};
use crate::{Arch, Error, ErrorKind, Span};

/// One instruction of an architecture, in whatever encoding.
///
/// Each architecture's module also has an enum `Op`, which converts to this.
#[derive(Clone, Copy)]
pub struct Opcode {
    pub(super) arch: &'static Arch,
    pub(super) row: u16,
}

/// An opcode as written, with the suffix that asks for one encoding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mnemonic {
    pub(super) opcode: Opcode,
    pub(super) suffix: Option<u8>,
}

impl Opcode {
    #[doc(hidden)]
    #[inline]
    pub const fn from_row(arch: &'static Arch, row: u16) -> Self {
        Self { arch, row }
    }

    /// Its row in `arch`, if that has the same instruction set as its own.
    #[doc(hidden)]
    pub fn row_in(self, arch: &Arch) -> Option<usize> {
        core::ptr::eq(self.arch.isa, arch.isa).then_some(self.row.into())
    }

    /// The architecture it belongs to.
    pub fn arch(self) -> &'static Arch {
        self.arch
    }

    /// The instruction of the same name in another architecture or mode.
    pub fn in_arch(self, arch: &'static Arch) -> Option<Self> {
        arch.mnemonic(self.name()).map(Mnemonic::opcode)
    }

    /// The name that is printed, without a suffix.
    #[inline]
    pub fn name(self) -> &'static str {
        self.arch.isa.mnemonics.name(self.row.into())
    }

    /// The other names that the parser takes for it.
    pub fn aliases(self) -> impl Iterator<Item = &'static str> {
        let isa = self.arch.isa;
        let aliases = isa.mnemonics.names().skip(isa.rows.len()).zip(isa.aliases);
        aliases.filter(move |(_, row)| **row == self.row).map(|(name, _)| name)
    }

    /// The definition file and line that it comes from.
    pub fn defined_at(self) -> (&'static str, u32) {
        (self.arch.isa.files[usize::from(self.row().file)], self.row().line.into())
    }

    /// The files and lines that change it after that, in the order in which they apply.
    pub fn overridden_at(self) -> impl Iterator<Item = (&'static str, u32)> {
        let isa = self.arch.isa;
        let own = isa.overrides.iter().filter(move |it| it.row == self.row);
        own.map(|it| (isa.files[usize::from(it.file)], it.line.into()))
    }

    #[inline(always)]
    fn row(self) -> Row {
        self.arch.isa.row(self.row)
    }

    #[inline]
    #[doc(hidden)]
    pub fn behaviour(self) -> &'static Behaviour {
        self.arch.isa.behaviours[usize::from(self.row().behaviour)].force()
    }

    /// Its forms, in the order that the parser prefers them.
    #[inline]
    #[doc(hidden)]
    pub fn forms(self) -> Range<u16> {
        self.row().first_form..self.row().end_form
    }

    #[inline]
    #[doc(hidden)]
    pub fn shapes(self) -> impl Iterator<Item = &'static Shape> {
        self.forms().map(|form| self.arch.form(form).1).filter(|shape| self.arch.has(shape))
    }

    /// Whether its processor has it, and not only a sibling with more features.
    #[inline(always)]
    pub(crate) fn is_present(self) -> bool {
        self.arch.lacks == 0 || self.forms().is_empty() || self.shapes().next().is_some()
    }
}

impl Mnemonic {
    /// The instruction it names.
    pub fn opcode(self) -> Opcode {
        self.opcode
    }

    /// The ending that asks for an encoding, such as `_e64`, or an empty string.
    pub fn suffix(self) -> &'static str {
        self.suffix.map_or("", |suffix| self.opcode.arch.isa.suffixes[usize::from(suffix)].as_str())
    }
}

impl Arch {
    /// Looks up a mnemonic or an alias, in any case, with or without an encoding's suffix.
    #[inline]
    pub fn mnemonic(&'static self, name: &str) -> Option<Mnemonic> {
        self.exact_mnemonic(name.as_bytes()).or_else(|| self.mnemonic_in_any_case(name))
    }

    #[cold]
    fn mnemonic_in_any_case(&'static self, name: &str) -> Option<Mnemonic> {
        let mut lower = ArrayString::<128>::from(name).ok()?;
        lower.make_ascii_lowercase();
        (*lower != *name).then(|| self.exact_mnemonic(lower.as_bytes()))?
    }

    #[inline(always)]
    fn exact_mnemonic(&'static self, name: &[u8]) -> Option<Mnemonic> {
        let end = name.last_chunk().copied().unwrap_or_else(|| {
            name.iter().fold(0, |end, &byte| end >> 8 | u64::from(byte) << 56).to_le_bytes()
        });
        for (index, suffix) in self.isa.suffixes.iter().enumerate() {
            if suffix.ends(end)
                && let Some(opcode) = self.exact_opcode(&name[..name.len() - suffix.len()])
            {
                return Some(Mnemonic { opcode, suffix: Some(index as u8) });
            }
        }
        self.exact_opcode(name).map(Mnemonic::from)
    }

    #[inline]
    fn exact_opcode(&'static self, name: &[u8]) -> Option<Opcode> {
        let isa = self.isa;
        let index = isa.mnemonics.find_bytes(name)?;
        let row =
            index.checked_sub(isa.rows.len()).map_or(index as u16, |alias| isa.aliases[alias]);
        Some(Opcode::from_row(self, row)).filter(|it| it.is_present())
    }

    /// The error for a name that [`Self::mnemonic`] does not know, with a suggestion.
    #[cold]
    pub fn unknown_mnemonic(&self, name: &str, span: Span) -> Error {
        let error = Error::new(
            ErrorKind::UnknownMnemonic,
            span,
            format!("`{name}` is not a {self} instruction"),
        );
        let others = self.relatives().peers.iter().filter(|other| other.mnemonic(name).is_some());
        match &*Vec::from_iter(others.map(|other| other.name)) {
            [other] => error.with_help(format!("{other} has it")),
            [others @ .., last] => {
                error.with_help(format!("{} and {last} have it", others.join(", ")))
            }
            [] => {
                let stem =
                    self.isa.suffixes.iter().find_map(|suffix| name.strip_suffix(suffix.as_str()));
                let heads = self.isa.phrasebook.into_iter().flat_map(|book| book.heads.names());
                error.suggesting(stem.unwrap_or(name), self.isa.mnemonics.names().chain(heads))
            }
        }
    }
}

impl<T: Into<Opcode>> From<T> for Mnemonic {
    fn from(opcode: T) -> Self {
        Self { opcode: opcode.into(), suffix: None }
    }
}

/// Processors and modes that share an instruction set share its opcodes.
impl PartialEq for Opcode {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        other.row_in(self.arch) == Some(self.row.into())
    }
}

impl Eq for Opcode {}

impl Hash for Opcode {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.row.hash(state);
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for Mnemonic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.opcode, self.suffix())
    }
}
