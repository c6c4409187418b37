//! Parses an expression and folds it in the same pass.

use alloc::format;
use alloc::vec::Vec;

use super::{Base, Binary, Notation, Operation, Scope, Term, Unary, not_constant};
use crate::text::{Cursor, Number};
use crate::{Error, ErrorKind, Result};

/// How deep parentheses, calls and unary operators may nest. It bounds the stack.
const MAX_DEPTH: u32 = 200;

/// The bytes that most often end an expression.
const ENDS: [bool; 256] = {
    let mut ends = [false; 256];
    (ends[b',' as usize], ends[b'\n' as usize], ends[b':' as usize]) = (true, true, true);
    (ends[b']' as usize], ends[b')' as usize]) = (true, true);
    ends
};

/// Reads an expression.
#[inline]
pub fn parse(cursor: &mut Cursor<'_>, scope: &mut dyn Scope) -> Result<Term> {
    match lone_integer(cursor) {
        Some(value) => Ok(Term::Constant(value)),
        None => Parser { cursor, scope, depth: 0 }.binary(),
    }
}

/// Takes an integer that no operator follows, which is what most expressions are.
#[inline(always)]
pub(crate) fn lone_integer(cursor: &mut Cursor<'_>) -> Option<i64> {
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

/// The operator that comes next.
#[derive(Clone, Copy)]
struct Next {
    operator: Binary,
    precedence: u8,
    /// With the blanks before it.
    length: usize,
}

#[inline(always)]
fn next_operator(mut cursor: Cursor<'_>) -> Option<Next> {
    let start = cursor.position();
    let (operator, length) = match cursor.byte(0) {
        b'+' => (Binary::Add, 1),
        end if ENDS[usize::from(end)] => return None,
        _ => Binary::spelt(cursor.peek(), cursor.byte(1))?,
    };
    Some(Next {
        operator,
        precedence: operator.precedence(),
        length: cursor.position() - start + length,
    })
}

struct Parser<'p, 'a> {
    cursor: &'p mut Cursor<'a>,
    scope: &'p mut dyn Scope,
    depth: u32,
}

impl Parser<'_, '_> {
    #[inline(never)]
    fn constant(&mut self) -> Result<i64> {
        let start = self.cursor.start();
        match self.binary()? {
            Term::Constant(value) => Ok(value),
            Term::Deferred(_) => Err(not_constant(self.cursor.span_from(start))),
        }
    }

    /// Reads terms joined by operators.
    #[inline(always)]
    fn binary(&mut self) -> Result<Term> {
        let start = self.cursor.start();
        let first = self.term()?;
        match next_operator(*self.cursor) {
            Some(next) => self.rest(start, first, next, 0),
            None => Ok(first),
        }
    }

    /// Goes on after `left`, which begins at `start`, for as long as operators are above `weakest`.
    fn rest(&mut self, start: usize, mut left: Term, mut next: Next, weakest: u8) -> Result<Term> {
        loop {
            self.cursor.advance(next.length);
            let (operator, right_start) = (next.operator, self.cursor.start());
            let mut right = self.term()?;
            let mut after = next_operator(*self.cursor);
            if let Some(tighter) = after.filter(|it| it.precedence > next.precedence) {
                right = self.rest(right_start, right, tighter, next.precedence)?;
                after = next_operator(*self.cursor);
            }
            left = self.join(left, operator, right, start)?;
            match after {
                Some(after) if after.precedence > weakest => next = after,
                _ => return Ok(left),
            }
        }
    }

    /// As [`Self::primary`], but quicker for the short integers and constants that most terms are.
    #[inline(always)]
    fn term(&mut self) -> Result<Term> {
        let (first, mut ahead) = (self.cursor.byte(0), *self.cursor);
        let value = if first.is_ascii_digit() {
            ahead.short_integer(|[it, _]| !Cursor::is_name_byte(it)).map(u64::cast_signed)
        } else if first.is_ascii_alphabetic() {
            self.scope.constant(ahead.name_bytes())
        } else {
            None
        };
        match value {
            Some(value) if !matches!({ ahead }.peek(), b'(' | b'@') => {
                self.cursor.advance(ahead.position() - self.cursor.position());
                Ok(Term::Constant(value))
            }
            _ => self.primary(),
        }
    }

    /// Applies an operator whose text goes from `start` to here.
    #[inline(always)]
    fn join(&mut self, left: Term, operator: Binary, right: Term, start: usize) -> Result<Term> {
        let (Term::Constant(a), Term::Constant(b)) = (left, right) else {
            let operation = Operation::Binary(operator, left, right);
            return self.scope.defer(operation, self.cursor.span_from(start));
        };
        operator.apply(a, b).map(Term::Constant).ok_or_else(|| {
            let message = format!("cannot divide or shift by {b}");
            Error::new(ErrorKind::OutOfRange, self.cursor.span_from(start), message)
        })
    }

    #[inline(never)]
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
        if self.cursor.eat(b'(') {
            let inner = self.nested(start, Self::binary)?;
            return self.cursor.expect(b')').map(|()| inner);
        }
        if let Some(notation) = self.scope.notation()
            && let Some(term) = self.in_notation(notation, start)?
        {
            return Ok(term);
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

    /// Reads what only `notation` has, if such a term is next.
    #[inline(never)]
    fn in_notation(&mut self, notation: &Notation, start: usize) -> Result<Option<Term>> {
        if let Some(&part) = notation.parts.iter().find(|part| self.cursor.eat_str(part.text[0])) {
            let closer = part.text[1];
            let term =
                self.nested(start, if closer.is_empty() { Self::primary } else { Self::binary })?;
            if !closer.is_empty() && !self.cursor.eat_str(closer) {
                return Err(self.cursor.expected(&format!("`{closer}`")));
            }
            return match (term, part.base) {
                (Term::Constant(value), Base::Absolute) => Ok(Term::Constant(part.of(value))),
                _ => self.scope.defer(Operation::Part(part, term), self.cursor.span_from(start)),
            }
            .map(Some);
        }
        if let Some(value) = notation.number(self.cursor)? {
            return Ok(Some(Term::Constant(value)));
        }
        match notation.here.is_some_and(|here| self.cursor.eat_str(here)) {
            true => self.scope.symbol(".", self.cursor.span_from(start)).map(Some),
            false => Ok(None),
        }
    }

    fn call(&mut self, name: &str, start: usize) -> Result<Term> {
        self.cursor.expect(b'(')?;
        let mut arguments = Vec::new();
        while arguments.is_empty() || self.cursor.eat(b',') {
            arguments.push(self.nested(start, Self::binary)?);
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
