//! A record's text: one field to a line.

use alloc::format;
use alloc::string::ToString;
use core::fmt::{self, Display};

use super::{Builder, Record, RecordField, RecordLayout};
use crate::expr::{self, NoSymbols, Scope, Term, not_constant};
use crate::table::Shown;
use crate::text::Cursor;
use crate::{Error, ErrorKind, Result, Span};

/// One line of a record's text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The field it sets.
    pub field: RecordField,
    /// Its value, which may not be known yet.
    pub value: Term,
    /// From the name to the end of the value.
    pub span: Span,
}

impl RecordLayout {
    /// Reads one field and its value, and stops before the end of the line.
    pub fn parse_entry(
        &'static self,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<Entry> {
        let start = cursor.start();
        let name = cursor.name().ok_or_else(|| cursor.expected("the name of a field"))?;
        let lower = name.to_ascii_lowercase();
        let bare = lower.strip_prefix(self.syntax.prefix);
        let Some(field) = bare.and_then(|bare| self.field(bare)) else {
            let message = format!("`{}` has no field `{name}` on this processor", self.name);
            let error = Error::new(ErrorKind::UnknownName, cursor.span_from(start), message);
            let near = crate::text::nearest(bare.unwrap_or(name), self.names.names());
            return Err(match near {
                Some(near) => {
                    error.with_help(format!("did you mean `{}{near}`?", self.syntax.prefix))
                }
                None => error,
            });
        };
        let separator = self.syntax.separator.trim();
        if !cursor.eat_str(separator) {
            return Err(cursor.expected(&format!("`{separator}`")));
        }
        let value = match named_value(field, cursor, scope) {
            Some(value) => Term::Constant(value.cast_signed()),
            None => expr::parse(cursor, scope)?,
        };
        Ok(Entry { field, value, span: cursor.span_from(start) })
    }
}

/// Takes the name of one of the field's values, if that is all there is and no symbol has it.
fn named_value(field: RecordField, cursor: &mut Cursor<'_>, scope: &dyn Scope) -> Option<u64> {
    let mut ahead = *cursor;
    let name = ahead.name().filter(|name| scope.constant(name).is_none() && { ahead }.at_end())?;
    let value = field.rules().names?.value(name)?;
    *cursor = ahead;
    Some(value)
}

/// Moves past blank lines and comments. False at the end of the text.
fn next_statement(cursor: &mut Cursor<'_>) -> bool {
    while cursor.at_end() || cursor.peek() == b'#' {
        cursor.take_while(|byte| byte != b'\n');
        if cursor.rest().is_empty() {
            return false;
        }
        cursor.advance(1);
    }
    true
}

fn eat_directive(cursor: &mut Cursor<'_>, directive: &str) -> bool {
    let mut ahead = *cursor;
    let found = ahead.name().is_some_and(|name| name.eq_ignore_ascii_case(directive));
    if found {
        *cursor = ahead;
    }
    found
}

impl Builder {
    /// Reads the rest of the fields from `text`, with or without the directives around them.
    pub fn parse(mut self, text: &str) -> Result<Record> {
        let syntax = &self.layout.syntax;
        let cursor = &mut Cursor::new(text);
        let opened = next_statement(cursor) && eat_directive(cursor, syntax.begin);
        if opened {
            if syntax.named && cursor.eat(b'"') {
                cursor.take_while(|byte| !matches!(byte, b'"' | b'\n'));
                cursor.expect(b'"')?;
            } else if syntax.named {
                cursor.name();
            }
            cursor.expect_end()?;
        }
        while next_statement(cursor) {
            let start = cursor.position();
            if eat_directive(cursor, syntax.end) {
                let end = cursor.span_from(start);
                if next_statement(cursor) {
                    return Err(cursor.expected(&format!("nothing after `{}`", syntax.end)));
                }
                return self.finish(end);
            }
            let Entry { field, value, span } = self.layout.parse_entry(cursor, &mut NoSymbols)?;
            let Term::Constant(value) = value else { return Err(not_constant(span)) };
            cursor.expect_end()?;
            self.set(field, value, span)?;
        }
        let end = Span::new(text.trim_end().len(), text.trim_end().len());
        if opened {
            return Err(Error::new(
                ErrorKind::Truncated,
                end,
                format!("`{}` is missing", syntax.end),
            ));
        }
        self.finish(end)
    }
}

/// A record's text, in which each bit is stated once. See [`Record::dump`].
#[derive(Debug, Clone, Copy)]
pub struct Dump<'a> {
    record: &'a Record,
    indent: &'a str,
    original_names: bool,
}

impl Record {
    /// All its lines, each after `indent`. They read back as the same bytes.
    pub fn dump<'a>(&'a self, indent: &'a str) -> Dump<'a> {
        Dump { record: self, indent, original_names: false }
    }

    /// The line for one field, without a line break.
    pub fn entry(&self, field: RecordField) -> impl Display {
        fmt::from_fn(move |f| self.write_entry(field, &field.name(), f))
    }

    fn write_entry(
        &self,
        field: RecordField,
        name: &str,
        f: &mut fmt::Formatter<'_>,
    ) -> fmt::Result {
        let (syntax, value) = (&self.layout.syntax, self.get(field));
        let value =
            if field.rules().signed { value.cast_signed().to_string() } else { value.to_string() };
        write!(f, "{}{name}{}{value}", syntax.prefix, syntax.separator)
    }
}

impl Dump<'_> {
    /// Uses the names that the fields first had, where they have since changed.
    #[must_use]
    pub fn with_original_names(self) -> Self {
        Self { original_names: true, ..self }
    }

    /// Whether it has only fields that other assemblers know too.
    pub fn is_portable(&self) -> bool {
        self.fields().all(|field| field.row().is_some_and(|row| row.shown == Shown::Always))
    }

    fn fields(&self) -> impl Iterator<Item = RecordField> {
        let record = self.record;
        let all = record.layout.fields().chain(record.layout.reserved_fields());
        let shown =
            all.filter(|&field| match field.row().map_or(Shown::UnlessZero, |row| row.shown) {
                Shown::Always => true,
                Shown::UnlessZero => record.stored(field) != 0,
                Shown::Never => false,
            });
        shown.map(|field| if record.obeys_rules(field) { field } else { field.raw() })
    }
}

impl Display for Dump<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fields().try_for_each(|field| {
            let original = field.row().and_then(|row| row.original_name);
            let name = original.filter(|_| self.original_names).map_or(field.name(), Into::into);
            f.write_str(self.indent)?;
            self.record.write_entry(field, &name, f)?;
            f.write_str("\n")
        })
    }
}
