//! Parses an expression and folds it in the same pass.

use alloc::format;
use alloc::vec::Vec;

use super::{Binary, Operation, Scope, Term, Unary, not_constant};
use crate::text::{Cursor, Number};
use crate::{Error, ErrorKind, Result};

/// How deep parentheses, calls and unary operators may nest. It bounds the stack.
const MAX_DEPTH: u32 = 200;

/// Reads an expression.
#[inline]
pub fn parse(cursor: &mut Cursor<'_>, scope: &mut dyn Scope) -> Result<Term> {
    match lone_integer(cursor) {
        Some(value) => Ok(Term::Constant(value)),
        None => Parser { cursor, scope, depth: 0 }.binary(0),
    }
}

/// Takes an integer that no operator follows, which is what most expressions are.
#[inline(always)]
pub(crate) fn lone_integer(cursor: &mut Cursor<'_>) -> Option<i64> {
    const ENDS: [bool; 256] = {
        let mut ends = [false; 256];
        (ends[b',' as usize], ends[b'\n' as usize], ends[b':' as usize]) = (true, true, true);
        (ends[b']' as usize], ends[b')' as usize]) = (true, true);
        ends
    };
    let is_alone = |[first, second]: [u8; 2]| {
        ENDS[usize::from(first)] || first == b' ' && second.is_ascii_lowercase()
    };
    cursor.short_integer(is_alone).map(u64::cast_signed)
}

/// Reads one term with its unary operators, and leaves any binary operator after it.
pub fn parse_primary(cursor: &mut Cursor<'_>, scope: &mut dyn Scope) -> Result<Term> {
    Parser { cursor, scope, depth: 0 }.primary()
}

/// Reads an expression whose value must be known now.
#[inline(always)]
pub fn parse_constant(cursor: &mut Cursor<'_>, scope: &mut dyn Scope) -> Result<i64> {
    if let Some(value) = lone_integer(cursor) {
        return Ok(value);
    }
    // Lending a copy lets the caller keep its own cursor in registers.
    let mut lent = *cursor;
    let value = Parser { cursor: &mut lent, scope, depth: 0 }.constant();
    *cursor = lent;
    value
}

struct Parser<'p, 'a> {
    cursor: &'p mut Cursor<'a>,
    scope: &'p mut dyn Scope,
    depth: u32,
}

impl Parser<'_, '_> {
    fn constant(&mut self) -> Result<i64> {
        let start = self.cursor.start();
        match self.binary(0)? {
            Term::Constant(value) => Ok(value),
            Term::Deferred(_) => Err(not_constant(self.cursor.span_from(start))),
        }
    }

    /// Reads terms joined by operators that bind tighter than `weakest`.
    fn binary(&mut self, weakest: u8) -> Result<Term> {
        let start = self.cursor.start();
        let mut left = self.primary()?;
        loop {
            let mut ahead = *self.cursor;
            let operator = Binary::spelt(ahead.peek(), ahead.byte(1));
            let Some((operator, length)) =
                operator.filter(|(operator, _)| operator.precedence() > weakest)
            else {
                return Ok(left);
            };
            ahead.advance(length);
            *self.cursor = ahead;
            let right = self.binary(operator.precedence())?;
            let span = self.cursor.span_from(start);
            left = match (left, right) {
                (Term::Constant(a), Term::Constant(b)) => {
                    Term::Constant(operator.apply(a, b).ok_or_else(|| {
                        Error::new(
                            ErrorKind::OutOfRange,
                            span,
                            format!("cannot divide or shift by {b}"),
                        )
                    })?)
                }
                _ => self.scope.defer(Operation::Binary(operator, left, right), span)?,
            };
        }
    }

    fn primary(&mut self) -> Result<Term> {
        let start = self.cursor.start();
        let operator = match self.cursor.byte(0) {
            b'-' => Some(Unary::Negate),
            b'~' => Some(Unary::Complement),
            b'!' => Some(Unary::Not),
            b'+' => None,
            _ => {
                let term = self.atom(start)?;
                let is_specified = self.cursor.byte(0) == b'@';
                return if is_specified {
                    self.scope.specified(term, self.cursor)
                } else {
                    Ok(term)
                };
            }
        };
        self.cursor.advance(1);
        match (operator, self.nested(start, Self::primary)?) {
            (None, term) => Ok(term),
            (Some(operator), Term::Constant(value)) => Ok(Term::Constant(operator.apply(value))),
            (Some(operator), term) => {
                self.scope.defer(Operation::Unary(operator, term), self.cursor.span_from(start))
            }
        }
    }

    fn atom(&mut self, start: usize) -> Result<Term> {
        if self.cursor.byte(0).is_ascii_digit()
            && let Some(value) = self.cursor.short_integer(|[next, _]| !Cursor::is_name_byte(next))
        {
            return Ok(Term::Constant(value.cast_signed()));
        }
        if self.cursor.eat(b'(') {
            let inner = self.nested(start, |parser| parser.binary(0))?;
            return self.cursor.expect(b')').map(|()| inner);
        }
        if let Some(term) = self.scope.special(self.cursor)? {
            return Ok(term);
        }
        if self.cursor.at_number() {
            return match self.cursor.number()? {
                Number::Integer(value) => Ok(Term::Constant(value.cast_signed())),
                Number::Float(_) => Err(Error::new(
                    ErrorKind::Syntax,
                    self.cursor.span_from(start),
                    "expected an integer",
                )),
            };
        }
        let name = self.cursor.name().ok_or_else(|| self.cursor.expected("a value"))?;
        if { *self.cursor }.peek() == b'(' && self.scope.is_function(name) {
            return self.call(name, start);
        }
        self.scope.symbol(name, self.cursor.span_from(start))
    }

    fn call(&mut self, name: &str, start: usize) -> Result<Term> {
        self.cursor.expect(b'(')?;
        let mut arguments = Vec::new();
        while arguments.is_empty() || self.cursor.eat(b',') {
            arguments.push(self.nested(start, |parser| parser.binary(0))?);
        }
        self.cursor.expect(b')')?;
        self.scope.call(name, &arguments, self.cursor.span_from(start))
    }

    fn nested(&mut self, start: usize, read: impl Fn(&mut Self) -> Result<Term>) -> Result<Term> {
        if self.depth == MAX_DEPTH {
            let message = format!("expressions nest at most {MAX_DEPTH} deep");
            return Err(Error::new(
                ErrorKind::LimitExceeded,
                self.cursor.span_from(start),
                message,
            ));
        }
        self.depth += 1;
        let term = read(self);
        self.depth -= 1;
        term
    }
}
