//! The functions that expressions can call. Each is made of operations on two terms, so that its
//! arguments need not be known yet.

use alloc::format;

use super::symbols::Symbols;
use super::terms::{Fault, Function, Node, Terms};
use crate::expr::{Binary, Term};
use crate::object::Target;
use crate::{Error, ErrorKind, Result, Span};

/// A function's name, its number of arguments (`None` is one or more), and what computes it.
pub type Builtin = (&'static str, Option<usize>, fn(&mut Call<'_>, &[Term]) -> Result<Term>);

/// The functions that every platform has.
pub const COMMON: [Builtin; 4] = [
    ("max", None, |call, all| all[1..].iter().try_fold(all[0], |a, &b| call.max(a, b))),
    ("min", None, |call, all| all[1..].iter().try_fold(all[0], |a, &b| call.min(a, b))),
    ("or", None, |call, all| {
        Ok(all[1..].iter().fold(all[0], |a, &b| call.terms.binary(Binary::Or, a, b)))
    }),
    ("alignto", Some(2), |call, both| call.align(both[0], both[1])),
];

/// One call on its way to a term.
pub struct Call<'a> {
    pub terms: &'a mut Terms,
    pub symbols: &'a Symbols,
    pub target: &'a Target,
    pub span: Span,
}

impl Call<'_> {
    pub fn evaluate(
        &mut self,
        &(name, count, compute): &Builtin,
        arguments: &[Term],
    ) -> Result<Term> {
        if count.map_or(!arguments.is_empty(), |count| count == arguments.len()) {
            return compute(self, arguments);
        }
        let count = count.unwrap_or(1);
        let message =
            format!("`{name}` takes {count} argument{}", if count == 1 { "" } else { "s" });
        Err(Error::new(ErrorKind::OperandCount, self.span, message))
    }

    pub fn align(&mut self, value: Term, to: Term) -> Result<Term> {
        self.function(Function::AlignTo, value, to)
    }

    pub fn max(&mut self, a: Term, b: Term) -> Result<Term> {
        self.function(Function::Max, a, b)
    }

    pub fn min(&mut self, a: Term, b: Term) -> Result<Term> {
        self.function(Function::Min, a, b)
    }

    fn function(&mut self, function: Function, a: Term, b: Term) -> Result<Term> {
        let (Term::Constant(a), Term::Constant(b)) = (a, b) else {
            return Ok(Term::Deferred(self.terms.add(Node::Call(function, a, b))));
        };
        let fault = || Fault::Arithmetic.error(self.span, self.symbols);
        function.apply(a, b).map(Term::Constant).ok_or_else(fault)
    }
}
