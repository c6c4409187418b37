//! Errors and warnings about a source text, shown with their lines as a compiler shows them.
//!
//! ```
//! use isaform::Span;
//! use isaform::diagnostics::{Diagnostic, Diagnostics, Severity, SourceFile};
//!
//! let file = SourceFile::new("kernel.s", "s_nop 0\ns_nop 99\n");
//! let mut diagnostics = Diagnostics::new();
//! diagnostics.push(Diagnostic::new(Severity::Warning, "a long wait").at(file.locate(Span::new(14, 16))));
//! assert!(diagnostics.to_string().contains("--> kernel.s:2:7"));
//! ```

use alloc::borrow::Cow;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;
use std::sync::OnceLock;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::{Error, ErrorKind, Span};

/// How much of a line is kept on each side of a place, in bytes.
const CONTEXT: usize = 1024;

/// A text and what messages call it.
#[derive(Debug, Clone)]
pub struct SourceFile<'a> {
    name: String,
    text: Cow<'a, str>,
    /// Found only when there is something to report.
    line_breaks: OnceLock<Vec<u32>>,
}

impl<'a> SourceFile<'a> {
    /// A file with this name and text.
    pub fn new(name: impl Into<String>, text: impl Into<Cow<'a, str>>) -> Self {
        Self { name: name.into(), text: text.into(), line_breaks: OnceLock::new() }
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The place of `span`, cut off at the end of its first line.
    pub fn locate(&self, span: Span) -> Location {
        let text = self.text();
        let breaks = self.line_breaks.get_or_init(|| {
            memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at as u32).collect()
        });
        let start = text.floor_char_boundary(span.start());
        let index = breaks.partition_point(|&at| (at as usize) < start);
        let line_start = index.checked_sub(1).map_or(0, |before| breaks[before] as usize + 1);
        let line_end = breaks.get(index).map_or(text.len(), |&at| at as usize);
        let from = text.ceil_char_boundary(line_start.max(start.saturating_sub(CONTEXT)));
        let to = text.floor_char_boundary(line_end.min(start + CONTEXT));
        let excerpt = text[from..to].trim_end_matches('\r');
        let within = |offset: usize| excerpt.ceil_char_boundary(offset.max(start) - from);
        Location {
            file: self.name.clone(),
            line: index + 1,
            column: text[line_start..start].chars().count() + 1,
            excerpt: excerpt.into(),
            marked: within(start)..within(span.end()),
        }
    }

    /// The diagnostic for an error whose span is in this file.
    pub fn diagnose(&self, error: &Error) -> Diagnostic {
        Diagnostic::from(error).at(self.locate(error.span()))
    }
}

/// A place in a file, with a copy of its line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    /// The name of the file.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
    excerpt: String,
    marked: Range<usize>,
}

impl Location {
    /// The text that the place covers.
    pub fn text(&self) -> &str {
        &self.excerpt[self.marked.clone()]
    }

    fn snippet(&self, kind: AnnotationKind) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
        let snippet = Snippet::source(&*self.excerpt).path(&*self.file).line_start(self.line);
        snippet.annotation(kind.span(self.marked.clone()))
    }
}

/// How much a [`Diagnostic`] matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// Something that the input asked to have shown.
    Note,
    /// The output may not be what was meant.
    Warning,
    /// There is no output.
    Error,
}

/// Writes the word that a message starts with.
impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// One message about the input.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How much it matters.
    pub severity: Severity,
    /// What sort of error it is, if it came from an [`Error`].
    pub kind: Option<ErrorKind>,
    /// What is the matter.
    pub message: String,
    /// Where, unless it is about the input as a whole.
    pub location: Option<Location>,
    /// How to mend it.
    pub help: Option<String>,
    /// What else bears on it, such as the calls of macros that led there, the innermost first.
    pub notes: Vec<(String, Option<Location>)>,
}

impl Diagnostic {
    /// A message with no place yet. It starts in lower case and has no full stop.
    pub fn new(severity: Severity, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { severity, kind: None, message, location: None, help: None, notes: Vec::new() }
    }

    /// Gives it a place.
    #[must_use]
    pub fn at(self, location: Location) -> Self {
        Self { location: Some(location), ..self }
    }

    /// Adds advice on how to mend the input.
    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Adds a remark, which may have a place of its own.
    #[must_use]
    pub fn with_note(mut self, note: impl Into<String>, at: impl Into<Option<Location>>) -> Self {
        self.notes.push((note.into(), at.into()));
        self
    }

    fn render(&self, renderer: &Renderer) -> String {
        let level = match self.severity {
            Severity::Note => Level::NOTE,
            Severity::Warning => Level::WARNING,
            Severity::Error => Level::ERROR,
        };
        let remarks = self.notes.iter().filter(|(_, at)| at.is_none());
        let main = Group::with_title(level.primary_title(&*self.message))
            .elements(self.location.iter().map(|at| at.snippet(AnnotationKind::Primary)))
            .elements(remarks.map(|(note, _)| Level::NOTE.message(printable(note))))
            .elements(self.help.iter().map(|help| Level::HELP.message(printable(help))));
        let places = self.notes.iter().filter_map(|(note, at)| {
            let snippet = at.as_ref()?.snippet(AnnotationKind::Primary);
            Some(Level::NOTE.secondary_title(printable(note)).element(snippet))
        });
        renderer.render(&[main].into_iter().chain(places).collect::<Vec<_>>())
    }
}

/// The renderer passes notes through as they are, and they may quote the input.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// An error with no place.
impl From<&Error> for Diagnostic {
    fn from(error: &Error) -> Self {
        let help = error.help().map(ToString::to_string);
        Self { kind: Some(error.kind()), help, ..Self::new(Severity::Error, error.message()) }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}

/// All the messages of one run, in the order in which they arose. It derefs to a slice of them.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// No messages.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a message.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    /// Whether any is an error.
    pub fn has_errors(&self) -> bool {
        self.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// The text of all, with or without a terminal's colours. A blank line follows each.
    pub fn render(&self, colour: bool) -> String {
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        self.iter().map(|diagnostic| diagnostic.render(&renderer) + "\n\n").collect()
    }
}

impl core::ops::Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self([diagnostic].into())
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        Self(diagnostics.into_iter().collect())
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, diagnostics: I) {
        self.0.extend(diagnostics);
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.render(false).trim_end())
    }
}

/// The rendered text, as that is what `unwrap` and a `main` that fails should show.
impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl core::error::Error for Diagnostics {}
