//! The functions that expressions can call. Each is made of operations on two terms, so that its
//! arguments need not be known yet.

use alloc::format;

use super::symbols::Symbols;
use super::terms::{Fault, Function, Node, Terms};
use crate::expr::{Binary, Term};
use crate::object::Target;
use crate::{Error, ErrorKind, Result, Span};

/// Each function, with its number of arguments unless it takes any.
const FUNCTIONS: [(&str, Option<usize>); 8] = [
    ("max", None),
    ("min", None),
    ("or", None),
    ("alignto", Some(2)),
    ("totalnumvgprs", Some(2)),
    ("extrasgprs", Some(3)),
    ("instprefsize", Some(1)),
    ("occupancy", Some(9)),
];

const ONE: Term = Term::Constant(1);

pub fn is_function(name: &str) -> bool {
    FUNCTIONS.iter().any(|&(own, _)| own == name)
}

/// One call on its way to a term.
pub struct Call<'a> {
    pub terms: &'a mut Terms,
    pub symbols: &'a Symbols,
    pub target: &'a Target,
    pub span: Span,
}

impl Call<'_> {
    pub fn evaluate(&mut self, name: &str, arguments: &[Term]) -> Result<Term> {
        let number = |value: u8| Term::Constant(value.into());
        let counts = self.target.format.register_counts;
        match (name, arguments) {
            ("max", [first, rest @ ..]) => rest.iter().try_fold(*first, |a, &b| self.max(a, b)),
            ("min", [first, rest @ ..]) => rest.iter().try_fold(*first, |a, &b| self.min(a, b)),
            ("or", [first, rest @ ..]) => {
                Ok(rest.iter().fold(*first, |a, &b| self.terms.binary(Binary::Or, a, b)))
            }
            ("alignto", &[value, to]) => self.function(Function::AlignTo, value, to),
            ("totalnumvgprs", &[accumulators, vectors]) => match counts.accumulator_align {
                None => self.max(accumulators, vectors),
                Some(align) => {
                    let start = self.function(Function::AlignTo, vectors, number(align))?;
                    let end = self.terms.binary(Binary::Add, start, accumulators);
                    let end = self.only_if(accumulators, end);
                    self.max(end, vectors)
                }
            },
            ("extrasgprs", uses @ [_, _, _]) => uses.iter().zip(counts.extra_if_used).try_fold(
                number(counts.extra),
                |most, (&used, count)| {
                    let count = self.only_if(used, number(count));
                    self.max(most, count)
                },
            ),
            ("instprefsize", &[bytes]) => self.prefetched_lines(bytes),
            (
                "occupancy",
                &[
                    most,
                    vgpr_block,
                    vgpr_file,
                    waves,
                    sgpr_file,
                    sgpr_block,
                    trap_sgprs,
                    sgprs,
                    vgprs,
                ],
            ) => {
                let files = [
                    (sgprs, [sgpr_file, sgpr_block, trap_sgprs]),
                    (vgprs, [vgpr_file, vgpr_block, number(0)]),
                ];
                files
                    .into_iter()
                    .try_fold(waves, |waves, (used, file)| self.fitting(waves, most, used, file))
            }
            _ => {
                let count =
                    FUNCTIONS.iter().find(|it| it.0 == name).and_then(|it| it.1).unwrap_or(1);
                let message =
                    format!("`{name}` takes {count} argument{}", if count == 1 { "" } else { "s" });
                Err(Error::new(ErrorKind::OperandCount, self.span, message))
            }
        }
    }

    fn prefetched_lines(&mut self, bytes: Term) -> Result<Term> {
        let prefetch = self.target.format.instruction_prefetch.ok_or_else(|| {
            let message =
                format!("the definitions of {} have no instruction cache", self.target.arch());
            Error::new(ErrorKind::Unsupported, self.span, message)
        })?;
        let line = Term::Constant(prefetch.line.into());
        let whole = self.function(Function::AlignTo, bytes, line)?;
        let lines = self.terms.binary(Binary::Divide, whole, line);
        self.min(lines, Term::Constant(prefetch.most.into()))
    }

    /// `waves`, or as many as fit if each takes `used` registers of a file. A file has a size, the
    /// size of its blocks, and what each wave takes besides.
    fn fitting(&mut self, waves: Term, most: Term, used: Term, file: [Term; 3]) -> Result<Term> {
        let [size, block, reserved] = file;
        let taken = self.function(Function::AlignTo, used, block)?;
        let taken = self.terms.binary(Binary::Add, taken, reserved);
        let taken = self.max(taken, ONE)?;
        let fit = self.terms.binary(Binary::Divide, size, taken);
        let fit = self.max(fit, ONE)?;
        let fit = self.min(fit, most)?;
        let fit = self.min(fit, waves)?;
        let lost = self.terms.binary(Binary::Subtract, waves, fit);
        let lost = self.only_if(used, lost);
        Ok(self.terms.binary(Binary::Subtract, waves, lost))
    }

    /// `value`, or zero if `condition` is. A true comparison is all ones.
    fn only_if(&mut self, condition: Term, value: Term) -> Term {
        let mask = self.terms.binary(Binary::NotEqual, condition, Term::Constant(0));
        self.terms.binary(Binary::And, mask, value)
    }

    fn max(&mut self, a: Term, b: Term) -> Result<Term> {
        self.function(Function::Max, a, b)
    }

    fn min(&mut self, a: Term, b: Term) -> Result<Term> {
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
