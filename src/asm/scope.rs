//! What names, labels and calls mean in an expression.

use alloc::format;

use super::functions::{self, Builtin, Call};
use super::scan;
use super::sections::Sections;
use super::symbols::{Definition, SymbolId, Symbols};
use super::terms::{self, Fault, Node, Terms};
use super::trail::Trail;
use crate::expr::{self, Notation, Operation, Scope, Term};
use crate::object::Target;
use crate::text::{Cursor, Number};
use crate::{Error, ErrorKind, Result, Span};

/// Reads and works out expressions at the current place in the source.
pub struct Evaluator<'a> {
    pub symbols: &'a mut Symbols,
    pub terms: &'a mut Terms,
    pub sections: &'a Sections,
    pub target: &'a Target,
    /// Hears of each constant that is read. Whatever else an expression reads must raise a doubt.
    pub trail: &'a Trail,
    /// The functions that the platform adds.
    pub functions: &'static [Builtin],
}

impl Scope for Evaluator<'_> {
    fn constant(&self, name: &str) -> Option<i64> {
        let value = self.symbols.find(name).and_then(|id| self.read(id));
        if value.is_none() {
            self.trail.doubt();
        }
        value
    }

    fn symbol(&mut self, name: &str, span: Span) -> Result<Term> {
        let id = match name {
            "." => self.symbols.nameless(self.sections.here().into()),
            _ => self.symbols.intern(name),
        };
        self.read(id).map_or_else(|| self.unsettled(id, span), |value| Ok(Term::Constant(value)))
    }

    fn defer(&mut self, operation: Operation, _: Span) -> Result<Term> {
        Ok(Term::Deferred(self.terms.add(Node::Operation(operation))))
    }

    #[inline]
    fn special(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<Term>> {
        match cursor.byte(0) {
            b'0'..=b'9' | b'.' if cursor.at_number() => self.numeral(cursor),
            b'"' => {
                let (name, span) = scan::symbol_name(cursor)?;
                self.symbol(&name, span).map(Some)
            }
            b'\'' => {
                let Some(length) = scan::quoted_length(cursor.rest()) else { return Ok(None) };
                let (byte, _) = scan::character(&cursor.rest()[1..], cursor.position() + 1)?;
                cursor.advance(length);
                Ok(Some(Term::Constant(byte.into())))
            }
            _ => Ok(None),
        }
    }

    fn notation(&self) -> Option<&'static Notation> {
        self.target.arch().dialect().map(|dialect| &dialect.expressions)
    }

    fn is_function(&self, name: &str) -> bool {
        self.function(name).is_some()
    }

    fn call(&mut self, name: &str, arguments: &[Term], span: Span) -> Result<Term> {
        let function = self.function(name).ok_or_else(|| expr::not_constant(span))?;
        self.trail.doubt();
        let Self { terms, symbols, target, .. } = self;
        Call { terms, symbols, target, span }.evaluate(function, arguments)
    }

    fn specified(&mut self, term: Term, cursor: &mut Cursor<'_>) -> Result<Term> {
        let (name, span) = scan::specifier(cursor);
        self.trail.doubt();
        let target = self.target;
        let kind = target.relocation(name).ok_or_else(|| {
            let message = format!("`@{name}` is not a kind of relocation");
            Error::new(ErrorKind::UnknownName, span, message)
                .suggesting(name, target.relocations().filter_map(|kind| kind.specifier()))
        })?;
        Ok(Term::Deferred(self.terms.add(Node::Specified(kind, term))))
    }
}

impl Evaluator<'_> {
    fn function(&self, name: &str) -> Option<&'static Builtin> {
        functions::COMMON.iter().chain(self.functions).find(|it| it.0 == name)
    }

    #[inline]
    fn read(&self, id: SymbolId) -> Option<i64> {
        self.symbols.constant(id).inspect(|&value| self.trail.read((id, value)))
    }

    pub fn term_for(&mut self, id: SymbolId) -> Term {
        self.trail.doubt();
        Term::Deferred(Terms::symbol(id, self.symbols))
    }

    /// The term for a symbol that is not a constant yet, but may have become one since it was set.
    #[inline(never)]
    fn unsettled(&mut self, id: SymbolId, span: Span) -> Result<Term> {
        self.trail.doubt();
        if let Definition::Pending(term) = self.symbols[id].definition {
            let value = self.terms.evaluate(Term::Deferred(term), self.symbols);
            match value.map(|it| it.constant()) {
                Ok(Some(value)) => return Ok(Term::Constant(value)),
                Err(Fault::TooLong) => return Err(Fault::TooLong.error(span, self.symbols)),
                _ => {}
            }
        }
        Ok(self.term_for(id))
    }

    /// Reads an expression. Unlike in an operand, a distance that is known already is a constant.
    pub fn term(&mut self, cursor: &mut Cursor<'_>) -> Result<(Term, Span)> {
        let (start, count) = (cursor.start(), self.terms.len());
        let mut term = expr::parse(cursor, self)?;
        if let Term::Deferred(deferred) = term {
            let value = self.terms.fold(deferred, count, self.symbols);
            term = value.ok().and_then(|value| value.constant()).map_or(term, Term::Constant);
        }
        Ok((term, cursor.span_from(start)))
    }

    /// Reads an expression whose value must be known now.
    pub fn integer(&mut self, cursor: &mut Cursor<'_>) -> Result<(i64, Span)> {
        let (term, span) = self.term(cursor)?;
        Ok((self.constant_of(term, span)?, span))
    }

    /// Reads a constant that must be from zero to `most`.
    pub fn count(&mut self, cursor: &mut Cursor<'_>, most: u64) -> Result<(u64, Span)> {
        let (value, span) = self.integer(cursor)?;
        let message = match u64::try_from(value) {
            Ok(count) if count <= most => return Ok((count, span)),
            Ok(_) => format!("this is {value}, and can be {most} at most"),
            Err(_) => format!("this is {value}, and cannot be negative"),
        };
        Err(Error::new(ErrorKind::OutOfRange, span, message))
    }

    #[inline]
    pub fn constant_of(&mut self, term: Term, span: Span) -> Result<i64> {
        if let Term::Constant(value) = term {
            return Ok(value);
        }
        let constant = self.terms.evaluate(term, self.symbols).and_then(|value| {
            let fault = || terms::undefined_among([value.plus, value.minus], self.symbols);
            self.terms.origin.located(value, self.symbols).ok_or_else(fault)
        });
        constant.map_err(|fault| fault.error(span, self.symbols))
    }

    /// Reads `1b`, `1f` or a float, which stands for its bits. Leaves a plain integer.
    fn numeral(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<Term>> {
        let mut ahead = *cursor;
        let digits = ahead.take_while(|byte| byte.is_ascii_digit());
        let suffix = ahead.byte(0);
        let term = match suffix {
            b'.' | b'e' | b'E' => match cursor.number()? {
                Number::Float(value) => Term::Constant(value.to_bits().cast_signed()),
                Number::Integer(value) => Term::Constant(value.cast_signed()),
                _ => return Err(cursor.expected("a number")),
            },
            b'b' | b'f' if !Cursor::is_name_byte(ahead.byte(1)) => {
                let Ok(number) = digits.parse() else { return Ok(None) };
                let start = cursor.position();
                cursor.advance(digits.len() + 1);
                let label = match suffix {
                    b'b' => self.symbols.last_numbered(number),
                    _ => Some(self.symbols.next_numbered(number)),
                };
                self.term_for(label.ok_or_else(|| {
                    let message = format!("there is no `{number}:` before this");
                    Error::new(ErrorKind::UndefinedSymbol, cursor.span_from(start), message)
                })?)
            }
            _ => return Ok(None),
        };
        Ok(Some(term))
    }
}
