//! Lines of assembly in a builder, which is what each folder's `asm!` comes to when it runs.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::ToString;
use alloc::vec::Vec;
use core::fmt;

use super::builder::{Address, Pending};
use super::{CodeBuilder, Label};
use crate::expr::{Base, Binary, Deferred, Operation, Scope, Term, not_constant};
use crate::inst::phrase::{self, Place, Sentence};
use crate::text::Cursor;
use crate::{Error, ErrorKind, Operand, Result, Span, Statement, Value};

/// What comes before the number of a [`Label`] that is spliced into a line.
const SPLICED_LABEL: &str = "__label_";

/// A value that can stand between the braces of `asm!`.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be spliced into assembly",
    note = "a register, a number, a label, an immediate or an `Operand` can"
)]
pub trait Splice {
    #[doc(hidden)]
    fn spliced(self) -> Spliced;
}

/// Prints a value so that a builder reads it back.
#[derive(Debug, Clone, Copy)]
pub struct Spliced(Operand);

#[diagnostic::do_not_recommend]
impl<T: Into<Operand>> Splice for T {
    fn spliced(self) -> Spliced {
        Spliced(self.into())
    }
}

macro_rules! splice_integers {
    ($($ty:ty)*) => {$(
        impl Splice for $ty {
            fn spliced(self) -> Spliced {
                // As in text, a number of 64 bits is its bits.
                Spliced((self as i64).into())
            }
        }
    )*};
}

splice_integers!(i8 u8 i16 u16 u64 isize usize);

impl fmt::Display for Spliced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.value {
            // It may be part of a register's name, so it is never in hex.
            Value::Integer(value) => self.0.print_around(f, |f| write!(f, "{value}")),
            Value::Deferred(Deferred(label)) => write!(f, "{SPLICED_LABEL}{label}"),
            _ => self.0.fmt(f),
        }
    }
}

/// Takes `name:` if it is next.
fn eat_label<'t>(cursor: &mut Cursor<'t>) -> Option<(&'t str, Span)> {
    let (start, mut ahead) = (cursor.start(), *cursor);
    let (name, span) = (ahead.name()?, ahead.span_from(start));
    ahead.eat(b':').then(|| *cursor = ahead).map(|()| (name, span))
}

/// The labels that `line` starts with.
pub fn defined_labels(line: &str) -> impl Iterator<Item = &str> {
    let mut cursor = Cursor::new(line);
    core::iter::from_fn(move || eat_label(&mut cursor)).map(|(name, _)| name)
}

fn spliced_label(name: &str) -> Option<Label> {
    name.strip_prefix(SPLICED_LABEL)?.parse().ok().map(Label)
}

/// One text on its way into a builder.
struct Source<'a> {
    code: &'a mut CodeBuilder,
    /// The labels that the text defines, which no other text sees.
    labels: BTreeMap<&'a str, Label>,
    placed: Vec<Label>,
}

impl CodeBuilder {
    /// Appends lines of instructions, aliases and pseudo-instructions. If one is wrong, none is added.
    ///
    /// `name:` is a label for this text alone. There are no directives.
    pub fn assemble(&mut self, text: &str) -> Result<()> {
        let (instructions, pending) = (self.instructions.len(), self.pending.len());
        let names = text.lines().flat_map(defined_labels).filter(|it| spliced_label(it).is_none());
        let labels = names.map(|name| (name, self.label(name))).collect();
        let mut source = Source { code: self, labels, placed: Vec::new() };
        let mut start = 0;
        let outcome = text.split_inclusive('\n').try_for_each(|line| {
            let mut cursor = Cursor::new(&text[..start + line.trim_end().len()]);
            cursor.advance(start);
            start += line.len();
            source.line(&mut cursor)
        });
        if outcome.is_err() {
            source.placed.into_iter().for_each(|label| self.labels[label.0 as usize].1 = None);
            self.instructions.truncate(instructions);
            self.pending.truncate(pending);
        }
        outcome
    }

    /// The caller never sees the text, so an error quotes its line.
    #[doc(hidden)]
    pub fn assemble_spliced(&mut self, text: fmt::Arguments<'_>) -> Result<()> {
        let text = text.to_string();
        self.assemble(&text).map_err(|cause| {
            let before = text.get(..cause.span().start()).unwrap_or_default();
            let line = text.lines().nth(before.matches('\n').count()).unwrap_or_default().trim();
            let error =
                Error::new(cause.kind(), Span::default(), format!("`{line}`: {}", cause.message()));
            cause.help().into_iter().fold(error, Error::with_help)
        })
    }
}

impl Source<'_> {
    fn line(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        while let Some((name, span)) = eat_label(cursor) {
            let label = self.label(name, span)?;
            self.code.place(label).map_err(|error| error.at(span))?;
            self.placed.push(label);
        }
        let (arch, start) = (self.code.arch, cursor.start());
        if !cursor.at_end() {
            let outcome = match Sentence::parse(arch, cursor, self)? {
                Some(sentence) => self.sentence(sentence),
                None => Statement::parse(arch, cursor, self).and_then(|it| self.code.push(&it)),
            };
            let is_placed = |error: &Error| error.span() != Span::default();
            outcome
                .map_err(|it| if is_placed(&it) { it } else { it.at(cursor.span_from(start)) })?;
        }
        cursor.expect_end_of_text()
    }

    fn sentence(&mut self, sentence: Sentence) -> Result<()> {
        let code = &mut *self.code;
        let mut guess = |term| {
            let part = code.address(term).ok().and_then(|it| it.part);
            Err(phrase::Address { part, ..phrase::Address::GUESS })
        };
        let anywhere = sentence.encode(Place::default(), &mut guess);
        let is_settled = anywhere.is_ok() && sentence.deferred().next().is_none();
        // One that holds an address of its own can be judged only at about its place.
        let expansion = anywhere.or_else(|_| {
            let size: usize = code.instructions.iter().map(|it| it.len()).sum();
            let mut at = |it| sentence.encode(Place { address: Some(it), at_least: 0 }, &mut guess);
            let here = at(code.origin.wrapping_add(size as u64).cast_signed());
            let elsewhere = sentence.integers().filter(|_| code.is_trial);
            elsewhere.fold(here, |outcome, address| outcome.or_else(|_| at(address)))
        })?;
        let start = code.instructions.len();
        code.instructions.extend(expansion.instructions);
        if !is_settled {
            let range = start..code.instructions.len();
            code.pending.push((range, Pending::Sentence(Box::new(sentence))));
        }
        Ok(())
    }

    fn label(&self, name: &str, span: Span) -> Result<Label> {
        self.labels.get(name).copied().or_else(|| spliced_label(name)).ok_or_else(|| {
            Error::new(ErrorKind::UndefinedSymbol, span, format!("`{name}` is not defined"))
                .suggesting(name, self.labels.keys().copied())
        })
    }
}

impl Scope for Source<'_> {
    fn constant(&self, _: &str) -> Option<i64> {
        None
    }

    fn symbol(&mut self, name: &str, span: Span) -> Result<Term> {
        let label = match name {
            "." => {
                let here = self.code.label(name);
                self.code.place(here).map(|()| here)
            }
            _ => self.label(name, span),
        };
        label.map(|label| Term::Deferred(Deferred(label.0)))
    }

    fn defer(&mut self, operation: Operation, span: Span) -> Result<Term> {
        use Term::{Constant, Deferred};
        let (term, addend, part) = match operation {
            Operation::Binary(Binary::Add, Deferred(term), Constant(addend))
            | Operation::Binary(Binary::Add, Constant(addend), Deferred(term)) => {
                (term, addend, None)
            }
            Operation::Binary(Binary::Subtract, Deferred(term), Constant(less)) => {
                (term, less.wrapping_neg(), None)
            }
            Operation::Part(part, Deferred(term))
                if matches!(part.base, Base::Absolute | Base::Relative) =>
            {
                (term, 0, Some(part))
            }
            _ => return Err(not_constant(span)),
        };
        let Address { label, addend: before, part: None } = self.code.address(term)? else {
            return Err(not_constant(span));
        };
        Ok(Deferred(self.code.term(Address { label, addend: before.wrapping_add(addend), part })))
    }
}
