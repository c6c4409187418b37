//! Turns errors into diagnostics, with the calls that led to them.

use alloc::format;
use alloc::vec::Vec;

use super::limits::MAX_MESSAGES;
use super::program::{Flow, Program};
use super::source::{CallKind, Input, Site};
use crate::diagnostics::{Diagnostic, Severity};
use crate::text::is_objdump_output;
use crate::{Error, ErrorKind, Span};

/// How many calls are shown at each end of a long chain.
const CALLS_SHOWN: usize = 4;
/// The longest expanded line that is quoted.
const LONGEST_QUOTE: usize = 300;

impl Program<'_> {
    /// Reports an error whose span is in `input`.
    #[cold]
    pub fn fail(&mut self, input: &Input<'_>, error: &Error) {
        let site = self.sources.site(input, error.span());
        let mut diagnostic = Diagnostic::from(error);
        if let Some(line) = expanded_line(input, error.span()) {
            diagnostic = diagnostic.with_note(format!("the line expands to `{line}`"), None);
        }
        self.report(site, diagnostic);
    }

    /// Reports that `name` at `span` was already defined, at the origin `first` if that is known.
    #[cold]
    pub fn fail_repeated(
        &mut self,
        input: &Input<'_>,
        span: Span,
        name: &str,
        first: Option<Span>,
    ) {
        let error = Error::new(ErrorKind::Repeated, span, format!("`{name}` is already defined"));
        let mut diagnostic = Diagnostic::from(&error);
        if let Some(first) = first {
            diagnostic = diagnostic.with_note("it was defined here", self.sources.locate(first));
        }
        let site = self.sources.site(input, span);
        self.report(site, diagnostic);
    }

    /// Reports something about the current statement.
    pub fn remark(&mut self, input: &Input<'_>, severity: Severity, message: &str) {
        if self.has_room(severity) {
            let site = self.sources.site(input, input.statement());
            self.report(site, Diagnostic::new(severity, message));
        }
    }

    fn has_room(&self, severity: Severity) -> bool {
        match severity {
            Severity::Error => self.errors < MAX_MESSAGES,
            _ => self.diagnostics.len() - self.errors < MAX_MESSAGES,
        }
    }

    #[cold]
    pub fn report(&mut self, site: Site, diagnostic: Diagnostic) {
        let severity = diagnostic.severity;
        if !self.has_room(severity) {
            return;
        }
        if diagnostic.kind == Some(ErrorKind::LimitExceeded) {
            self.flow = Flow::Abort;
        }
        let mut diagnostic = self.with_calls(site, diagnostic.at(self.sources.locate(site.origin)));
        let is_error = severity == Severity::Error;
        let before = if is_error { self.errors } else { self.diagnostics.len() - self.errors };
        if before + 1 == MAX_MESSAGES {
            let what = if is_error { "errors" } else { "warnings and notes" };
            let note = format!("only the first {MAX_MESSAGES} {what} are shown");
            diagnostic = diagnostic.with_note(note, None);
            self.flow = if is_error { Flow::Abort } else { self.flow };
        }
        self.errors += usize::from(is_error);
        self.diagnostics.push(diagnostic);
    }

    fn with_calls(&self, site: Site, mut diagnostic: Diagnostic) -> Diagnostic {
        let chain: Vec<_> = self.sources.chain(site.call).collect();
        let hidden = CALLS_SHOWN..chain.len().saturating_sub(CALLS_SHOWN);
        for (index, (kind, origin)) in chain.into_iter().enumerate() {
            if hidden.contains(&index) {
                continue;
            }
            let at = self.sources.locate(origin);
            let note = match kind {
                CallKind::Macro => format!("in this call of `{}`", at.text()),
                CallKind::Repetition => "in this repetition".into(),
                CallKind::Include => "in the file included here".into(),
            };
            let skipped = if index == hidden.end { hidden.len() } else { 0 };
            diagnostic = match skipped {
                0 => diagnostic.with_note(note, at),
                _ => diagnostic.with_note(format!("{skipped} calls further out, {note}"), at),
            };
        }
        diagnostic
    }
}

/// The line around `span`, if something was substituted in it.
fn expanded_line<'t>(input: &Input<'t>, span: Span) -> Option<&'t str> {
    let text = input.cursor.text();
    let (before, after) = text.split_at_checked(span.start())?;
    let start = before.rfind('\n').map_or(0, |at| at + 1);
    let end = before.len() + after.find('\n').unwrap_or(after.len());
    input.anchors_in(start..end + 1).next()?;
    Some(text[start..end].trim()).filter(|line| line.len() <= LONGEST_QUOTE)
}

/// Says in the message which file it is about, for want of a place.
pub fn about_file(name: &str, mut diagnostic: Diagnostic) -> Diagnostic {
    diagnostic.message = format!("{name}: {}", diagnostic.message);
    diagnostic
}

/// Why `text` is no source at all, if that is so.
pub fn not_a_source(text: &str) -> Option<Diagnostic> {
    let error = |message| Diagnostic::new(Severity::Error, message);
    let start = &text.as_bytes()[..text.len().min(1024)];
    let is_binary = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    if start.starts_with(b"\x7fELF") {
        let advice = "`isaform disasm` turns a code object into a source";
        Some(error("this is an ELF file, not assembly text").with_help(advice))
    } else if start.iter().any(is_binary) {
        let advice = "`isaform disasm --raw` turns machine code into a source";
        Some(error("this is binary data, not assembly text").with_help(advice))
    } else if is_objdump_output(text) {
        let advice =
            "`isaform disasm` turns the code object into a source, with all that this lacks";
        Some(error("this is what `llvm-objdump` prints, not assembly text").with_help(advice))
    } else {
        None
    }
}
