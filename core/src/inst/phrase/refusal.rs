//! Says why no reading takes a sentence. None of this runs for good input.

use alloc::format;
use alloc::vec::Vec;

use super::Sentence;
use crate::inst::mismatch::{one_of, operand_error};
use crate::syntax::Misfit;
use crate::table::{Action, Demand, OperandSlot, Reading};
use crate::{Error, ErrorKind, Instruction, Operand, Span, Value};

/// Why a form did not take its values.
#[derive(Clone, Copy)]
pub(super) struct Failure {
    /// The form that takes most values, and of those the longest, is most likely the one meant.
    pub progress: (usize, bool),
    /// The branch, if all but its target has fitted. The operand is then the distance.
    pub branch: Option<Instruction>,
    pub slot: &'static OperandSlot,
    pub operand: Operand,
    pub span: Span,
    pub misfit: Misfit,
}

impl Sentence {
    #[cold]
    pub(super) fn refusal(&self, failure: Option<Failure>) -> Error {
        let Some(Failure { branch, slot, operand, span, misfit, .. }) = failure else {
            return self.no_form();
        };
        let span = if span == Span::default() { self.span } else { span };
        match (misfit, operand.value, branch) {
            (_, Value::Integer(distance), Some(branch))
                if let Err(error) = branch.with_branch_offset(distance) =>
            {
                error.at(span)
            }
            (Misfit::Unresolved, ..) => self.no_relocation(slot, span),
            // The number may be a set of registers, or a part of what is written.
            (Misfit::Range, Value::Integer(_), _) => {
                let message = format!("this is out of range for `{}`", slot.name);
                Error::new(ErrorKind::OutOfRange, span, message)
                    .with_help(format!("expected {}", one_of(&slot.accepts())))
            }
            _ => operand_error(slot, &operand, misfit, span),
        }
    }

    fn no_relocation(&self, slot: &OperandSlot, span: Span) -> Error {
        let message = format!("`{}` cannot hold this address", slot.name);
        let error = Error::new(ErrorKind::UndefinedSymbol, span, message);
        let parts = self.book.dialect.expressions.parts.iter().rev().take(3);
        match &*Vec::from_iter(parts.map(|part| format!("`{}…{}`", part.text[0], part.text[1]))) {
            [] => error.with_help("only a linker knows it, and no relocation fits here"),
            parts => error.with_help(format!("it may hold a part, such as {}", one_of(parts))),
        }
    }

    /// The error where no form has even been tried.
    fn no_form(&self) -> Error {
        let error = |span, message| Error::new(ErrorKind::InvalidOperand, span, message);
        let readings = self.book.phrases[usize::from(self.phrase)].readings.iter();
        let mut readings = readings.map(|&reading| &self.book.readings[usize::from(reading)]);
        if let Some(name) = self.trailer.form {
            return error(self.span, format!("no form `{name}` takes these operands"));
        }
        if readings.clone().all(|reading| self.is_lacked(reading)) {
            let message = format!("{} lacks this instruction", self.arch);
            return Error::new(ErrorKind::UnknownMnemonic, self.span, message);
        }
        let unmet = |(demand, &(operand, span)): (&Demand, &(Operand, Span))| match *demand {
            Demand::Same { hole } if self.values[usize::from(hole)].0 != operand => Some(error(
                span,
                format!("this must be `{}` again", self.values[usize::from(hole)].0),
            )),
            Demand::Only { constant } if operand != constant.value.into() => {
                Some(error(span, format!("this must be `{}`", constant.text)))
            }
            _ => None,
        };
        let last =
            readings.next_back().and_then(|it| it.holes.iter().zip(&self.values).find_map(unmet));
        last.unwrap_or_else(|| {
            error(self.span, format!("no {} instruction takes these operands", self.arch))
        })
    }

    fn is_lacked(&self, reading: &Reading) -> bool {
        matches!(reading.action, Action::Form { form, .. } if !self.arch.has(self.arch.form(form).1))
    }
}
