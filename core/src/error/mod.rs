//! The error of every parser, encoder and decoder here.

mod nearest;

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::fmt;
use core::ops::Range;

pub use nearest::nearest;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = core::result::Result<T, E>;

/// A range of bytes in the input.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// The bytes from `start` up to `end`. Offsets stop at 4 GiB.
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        #[cold]
        fn clamped(start: usize, end: usize) -> Span {
            let clamp = |offset| u32::try_from(offset).unwrap_or(u32::MAX);
            Span { start: clamp(start), end: clamp(end) }
        }

        match u32::try_from(start | end) {
            Ok(_) => Self { start: start as u32, end: end as u32 },
            Err(_) => clamped(start, end),
        }
    }

    /// The offset of the first byte.
    pub fn start(self) -> usize {
        self.start as usize
    }

    /// The offset after the last byte.
    pub fn end(self) -> usize {
        self.end as usize
    }

    /// The span as a range, for slicing the input.
    pub fn range(self) -> Range<usize> {
        self.start()..self.end()
    }
}

/// What sort of thing went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text does not follow the grammar.
    Syntax,
    /// The architecture has no such instruction.
    UnknownMnemonic,
    /// A name that means nothing in its place.
    UnknownName,
    /// A symbol has no value where one is needed.
    UndefinedSymbol,
    /// Something that may be given once is given again.
    Repeated,
    /// A value does not fit its field.
    OutOfRange,
    /// Too many or too few operands.
    OperandCount,
    /// An operand of a kind that the instruction does not take there.
    InvalidOperand,
    /// A modifier that the instruction does not take, or not with that value.
    InvalidModifier,
    /// Encodable, but it breaks a rule of the architecture. `unchecked` allows it.
    Illegal,
    /// The bytes are no instruction.
    InvalidEncoding,
    /// The input ends in the middle of something.
    Truncated,
    /// The input passes one of the documented limits.
    LimitExceeded,
    /// The architecture's definitions do not describe what was asked for.
    Unsupported,
}

/// What is wrong with some input, and where.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    span: Span,
    message: String,
    help: Option<String>,
}

impl Error {
    /// An error at `span`. The message starts in lower case and has no full stop.
    #[cold]
    pub fn new(kind: ErrorKind, span: Span, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, span, message: message.into(), help: None }))
    }

    /// Adds advice on how to mend the input.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Suggests the name among `known` that is nearest to `written`, if any is near.
    #[must_use]
    pub fn suggesting<'a>(self, written: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(written, known) {
            Some(name) => self.with_help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// The same error at another place.
    #[must_use]
    pub fn at(mut self, span: Span) -> Self {
        self.0.span = span;
        self
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where in the input. It is empty if the input was not text or bytes.
    pub fn span(&self) -> Span {
        self.0.span
    }

    /// What is wrong, without the advice.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// How to mend it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        self.help().map_or(Ok(()), |help| write!(f, "; {help}"))
    }
}

impl core::error::Error for Error {}
