//! Why a run stopped early.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use crate::diagnostics::{Diagnostic, Severity};
use crate::ir::{Address, Module, Origin};

/// What sort of thing went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// The object, the sizes or the arguments do not allow a launch.
    Launch,
    /// Something is used before a wait has covered it.
    MissingWait,
    /// An address is outside every buffer, or in one that cannot be written.
    OutOfBounds,
    /// Two waves meet in local memory with no barrier between.
    Race,
    /// Every wave that is left waits at a barrier.
    Deadlock,
    /// The limit on steps is reached.
    StepLimit,
    /// The instruction has no semantics, or they say to stop.
    Unsupported,
}

/// An instruction in its place.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// Its section of the object, and its offset there.
    pub address: Address,
    /// Its text.
    pub text: String,
}

/// Why a run stopped early.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    kind: FaultKind,
    message: String,
    at: Option<Site>,
    earlier: Option<Site>,
    notes: Vec<String>,
}

/// A fault as a wave finds it, before it has a place.
pub(super) struct Trouble {
    pub kind: FaultKind,
    /// What follows the mnemonic.
    pub message: String,
    /// The address of the other instruction.
    pub earlier: Option<u64>,
}

pub(super) type Outcome<T = ()> = Result<T, Box<Trouble>>;

#[cold]
pub(super) fn trouble<T>(kind: FaultKind, message: String, earlier: Option<u64>) -> Outcome<T> {
    Err(Box::new(Trouble { kind, message, earlier }))
}

impl Fault {
    pub(crate) fn new(kind: FaultKind, message: impl ToString) -> Self {
        let message = message.to_string();
        Self(Box::new(Details { kind, message, at: None, earlier: None, notes: Vec::new() }))
    }

    pub(crate) fn launch(message: impl ToString) -> Self {
        Self::new(FaultKind::Launch, message)
    }

    pub(super) fn between(mut self, at: Option<Site>, earlier: Option<Site>) -> Self {
        (self.0.at, self.0.earlier) = (at, earlier);
        self
    }

    pub(crate) fn with_note(mut self, note: String) -> Self {
        self.0.notes.push(note);
        self
    }

    /// Its sort.
    pub fn kind(&self) -> FaultKind {
        self.0.kind
    }

    /// The instruction that could not run.
    pub fn at(&self) -> Option<&Site> {
        self.0.at.as_ref()
    }

    /// The instruction that is still pending, or the other side of a race.
    pub fn earlier(&self) -> Option<&Site> {
        self.0.earlier.as_ref()
    }

    fn role_of_earlier(&self) -> &'static str {
        if self.0.kind == FaultKind::Race { "is the other access" } else { "is still pending" }
    }

    /// The fault with the lines of its instructions, if `module` is of the same source or object.
    pub fn diagnostic(&self, module: &Module) -> Diagnostic {
        let origin = |site: &Site| {
            let mut origins = module.instructions().map(|it| it.origin);
            origins.find(|it| it.address == Some(site.address)).unwrap_or(Origin::default())
        };
        let mut error = Diagnostic::new(Severity::Error, &self.0.message);
        if let Some(site) = self.at() {
            error = module.place(origin(site), error);
            if error.location.is_none() {
                error = error.with_note(format!("the instruction is `{}`", site.text), None);
            }
        }
        if let Some(site) = self.earlier() {
            let (role, location) = (self.role_of_earlier(), module.locate(origin(site)));
            let note = match (&location, module.describe(site.address)) {
                (Some(_), _) => format!("this {role}"),
                (None, Some(at)) => format!("`{}`, at {at}, {role}", site.text),
                (None, None) => format!("{site} {role}"),
            };
            error = error.with_note(note, location);
        }
        self.0.notes.iter().fold(error, |error, note| error.with_note(note, None))
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` at offset {:#x}", self.text, self.address.offset)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        self.at().iter().try_for_each(|site| write!(f, "\nthe instruction is {site}"))?;
        self.earlier()
            .iter()
            .try_for_each(|site| write!(f, "\n{site} {}", self.role_of_earlier()))?;
        self.0.notes.iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}

impl core::error::Error for Fault {}
