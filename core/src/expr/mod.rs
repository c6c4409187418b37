//! Constant and symbolic expressions, with the GNU assembler's operators and precedence.

mod notation;
mod operator;
mod parse;

use alloc::format;

#[doc(hidden)]
pub use notation::{Base, Notation, Part};
pub use operator::{Binary, Unary};
pub(crate) use parse::lone_integer;
pub use parse::{parse, parse_constant, parse_primary};

use crate::text::Cursor;
use crate::{Error, ErrorKind, Result, Span};

/// The value of an expression.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Term {
    /// Known now.
    Constant(i64),
    /// Not known yet, such as a label.
    Deferred(Deferred),
}

/// A [`Scope`]'s handle for a value that it does not know yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Deferred(pub u32);

/// An operation on terms of which at least one is deferred.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// `-a`, `~a` or `!a`.
    Unary(Unary, Term),
    /// `a + b` and its kin.
    Binary(Binary, Term, Term),
    #[doc(hidden)]
    Part(&'static Part, Term),
}

/// Gives symbols their meaning. The parser folds constants itself and builds no tree.
pub trait Scope {
    /// The value of `name`, if it is a constant at this point. Has no side effects.
    fn constant(&self, name: &str) -> Option<i64>;

    /// The term for a use of `name`.
    fn symbol(&mut self, name: &str, span: Span) -> Result<Term> {
        let undefined =
            || Error::new(ErrorKind::UndefinedSymbol, span, format!("`{name}` is not defined"));
        self.constant(name).map(Term::Constant).ok_or_else(undefined)
    }

    /// The term for an operation that cannot be worked out yet.
    fn defer(&mut self, _operation: Operation, span: Span) -> Result<Term> {
        Err(not_constant(span))
    }

    /// Reads a term in a notation of the scope's own, such as `1b` or `"quoted name"`, if one is next.
    /// Such a notation cannot start with a letter, nor be a plain integer.
    fn special(&mut self, _cursor: &mut Cursor<'_>) -> Result<Option<Term>> {
        Ok(None)
    }

    /// Whether `name` before `(` starts a call.
    fn is_function(&self, _name: &str) -> bool {
        false
    }

    /// The term for a call of a name that [`is_function`](Self::is_function) has accepted.
    fn call(&mut self, _name: &str, _arguments: &[Term], span: Span) -> Result<Term> {
        Err(not_constant(span))
    }

    /// Reads what starts with `@` after `term`, such as `@rel32@lo`.
    fn specified(&mut self, _term: Term, cursor: &mut Cursor<'_>) -> Result<Term> {
        Err(cursor.expected("an operator"))
    }

    #[doc(hidden)]
    fn notation(&self) -> Option<&'static Notation> {
        None
    }
}

/// The scope in which no symbol is defined.
#[derive(Debug, Clone, Copy, Default)]
pub struct NoSymbols;

impl Scope for NoSymbols {
    fn constant(&self, _: &str) -> Option<i64> {
        None
    }
}

/// The scope in which every name is a symbol whose value comes later.
#[doc(hidden)]
pub struct AllDeferred;

impl Scope for AllDeferred {
    fn constant(&self, _: &str) -> Option<i64> {
        None
    }

    fn symbol(&mut self, _: &str, _: Span) -> Result<Term> {
        Ok(Term::Deferred(Deferred(0)))
    }
}

#[doc(hidden)]
pub fn not_constant(span: Span) -> Error {
    Error::new(ErrorKind::UndefinedSymbol, span, "this must be a constant that is known here")
}
