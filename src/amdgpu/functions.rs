//! The functions with which compilers work out a kernel's registers and occupancy in expressions.

use alloc::format;

use crate::asm::functions::{Builtin, Call};
use crate::asm::symbols::Symbols;
use crate::asm::terms::Terms;
use crate::expr::{Binary, Term};
use crate::object::Target;
use crate::{Error, ErrorKind, Result, Span};

const ONE: Term = Term::Constant(1);

pub const FUNCTIONS: &[Builtin] = &[
    ("totalnumvgprs", Some(2), |call, both| total_vgprs(call, both[0], both[1])),
    ("extrasgprs", Some(3), extra_sgprs),
    ("instprefsize", Some(1), prefetched_lines),
    ("occupancy", Some(9), occupancy),
];

/// What `function` gives for arguments that are all known, unless it divides by zero.
pub fn evaluate<const N: usize>(
    target: &Target,
    arguments: [u32; N],
    function: impl FnOnce(&mut Call<'_>, [Term; N]) -> Result<Term>,
) -> Option<u32> {
    let (terms, symbols) = (&mut Terms::default(), &Symbols::default());
    let mut call = Call { terms, symbols, target, span: Span::default() };
    match function(&mut call, arguments.map(|it| Term::Constant(it.into()))) {
        Ok(Term::Constant(value)) => value.try_into().ok(),
        _ => None,
    }
}

pub fn total_vgprs(call: &mut Call<'_>, accumulators: Term, vectors: Term) -> Result<Term> {
    let Some(align) = call.target.format.register_counts.accumulator_align else {
        return call.max(accumulators, vectors);
    };
    let start = call.align(vectors, Term::Constant(align.into()))?;
    let end = call.terms.binary(Binary::Add, start, accumulators);
    let end = only_if(call, accumulators, end);
    call.max(end, vectors)
}

pub fn extra_sgprs(call: &mut Call<'_>, uses: &[Term]) -> Result<Term> {
    let counts = call.target.format.register_counts;
    let least = Term::Constant(counts.extra.into());
    uses.iter().zip(counts.extra_if_used).try_fold(least, |most, (&used, count)| {
        let count = only_if(call, used, Term::Constant(count.into()));
        call.max(most, count)
    })
}

fn occupancy(call: &mut Call<'_>, arguments: &[Term]) -> Result<Term> {
    let [most, vgpr_block, vgpr_file, waves, sgpr_file, sgpr_block, trap_sgprs, sgprs, vgprs] =
        core::array::from_fn(|index| arguments[index]);
    let waves = fitting(call, waves, most, sgprs, [sgpr_file, sgpr_block, trap_sgprs])?;
    fitting(call, waves, most, vgprs, [vgpr_file, vgpr_block, Term::Constant(0)])
}

fn prefetched_lines(call: &mut Call<'_>, bytes: &[Term]) -> Result<Term> {
    let prefetch = call.target.format.instruction_prefetch.ok_or_else(|| {
        let message =
            format!("the definitions of {} have no instruction cache", call.target.arch());
        Error::new(ErrorKind::Unsupported, call.span, message)
    })?;
    let line = Term::Constant(prefetch.line.into());
    let whole = call.align(bytes[0], line)?;
    let lines = call.terms.binary(Binary::Divide, whole, line);
    call.min(lines, Term::Constant(prefetch.most.into()))
}

/// `waves`, or as many as fit if each takes `used` registers of a file. A file has a size, the
/// size of its blocks, and what each wave takes besides.
pub fn fitting(
    call: &mut Call<'_>,
    waves: Term,
    most: Term,
    used: Term,
    file: [Term; 3],
) -> Result<Term> {
    let [size, block, reserved] = file;
    let taken = call.align(used, block)?;
    let taken = call.terms.binary(Binary::Add, taken, reserved);
    let taken = call.max(taken, ONE)?;
    let fit = call.terms.binary(Binary::Divide, size, taken);
    let fit = call.max(fit, ONE)?;
    let fit = call.min(fit, most)?;
    let fit = call.min(fit, waves)?;
    let lost = call.terms.binary(Binary::Subtract, waves, fit);
    let lost = only_if(call, used, lost);
    Ok(call.terms.binary(Binary::Subtract, waves, lost))
}

/// `value`, or zero if `condition` is. A true comparison is all ones.
fn only_if(call: &mut Call<'_>, condition: Term, value: Term) -> Term {
    let mask = call.terms.binary(Binary::NotEqual, condition, Term::Constant(0));
    call.terms.binary(Binary::And, mask, value)
}
