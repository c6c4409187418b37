//! Says why no form takes a statement. None of this runs for good input.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use crate::syntax::{Bits, Misfit};
use crate::table::{Form, ModifierSlot, OperandSlot, Shape};
use crate::{Error, ErrorKind, Operand, Span, Statement};

/// Why one form does not take a statement. `index` counts the statement's operands or modifiers.
#[derive(Debug, Clone, Copy)]
pub(super) enum Mismatch {
    Count,
    MissingModifier { slot: &'static ModifierSlot },
    UnknownModifier { index: usize },
    RepeatedModifier { index: usize },
    Operand { index: usize, slot: &'static OperandSlot, misfit: Misfit },
    ModifierOrder { index: usize, before: &'static ModifierSlot },
    Modifier { index: usize, slot: &'static ModifierSlot, misfit: Misfit },
}

impl Mismatch {
    /// The form that gets furthest is the one that the writer most likely meant.
    fn progress(&self) -> (u8, usize) {
        match *self {
            Self::Count => (0, 0),
            Self::MissingModifier { .. } => (1, 0),
            Self::UnknownModifier { index } => (2, index),
            Self::RepeatedModifier { index } => (3, index),
            Self::Operand { index, slot, .. } => (if slot.is_selected() { 6 } else { 4 }, index),
            Self::ModifierOrder { index, .. } | Self::Modifier { index, .. } => (5, index),
        }
    }
}

impl Statement {
    fn candidates(&self) -> impl Iterator<Item = (Form, &'static Shape)> {
        let opcode = self.mnemonic.opcode;
        let forms = opcode.forms().map(move |index| opcode.arch.form(index));
        let forms = forms.filter(move |(_, shape)| self.admits(shape));
        forms.filter(|(form, _)| form.is_for(self.partner_row(), self.mnemonic.suffix))
    }

    #[cold]
    pub(super) fn explain_mismatch(&self) -> Error {
        let mnemonic = self.mnemonic;
        let attempts = self.candidates().filter_map(|(form, shape)| {
            let mut bits = Bits::new(form.bits, shape.fixed);
            self.fit(shape, &mut bits).err().map(|mismatch| (mismatch, bits.value()))
        });
        let Some((mismatch, bits)) = attempts.max_by_key(|(mismatch, _)| mismatch.progress())
        else {
            return self.no_such_form();
        };
        let modifier_error = |index: usize, kind, what: &str| {
            let (modifier, span) = &self.modifiers[index];
            Error::new(kind, *span, format!("`{modifier}` {what}"))
        };
        let invalid = ErrorKind::InvalidModifier;
        match mismatch {
            Mismatch::Count => self.count_error(),
            Mismatch::MissingModifier { slot } => Error::new(
                invalid,
                self.span,
                format!("with these operands `{mnemonic}` needs {}", one_of(&slot.accepts())),
            ),
            Mismatch::UnknownModifier { index } => modifier_error(
                index,
                invalid,
                &format!("does not go with this form of `{mnemonic}`"),
            ),
            Mismatch::RepeatedModifier { index } => {
                modifier_error(index, ErrorKind::Repeated, "sets what an earlier modifier has set")
            }
            Mismatch::ModifierOrder { index, before } => modifier_error(
                index,
                invalid,
                &format!("must come before `{}`", before.keys.join("` or `")),
            ),
            Mismatch::Modifier { index, misfit: Misfit::Conflict, .. } => {
                modifier_error(index, invalid, "disagrees with the rest of the instruction")
            }
            Mismatch::Modifier { index, slot, misfit } => {
                let kind = if misfit == Misfit::Range { ErrorKind::OutOfRange } else { invalid };
                modifier_error(index, kind, "is not valid here")
                    .with_help(format!("expected {}", one_of(&slot.accepts())))
            }
            Mismatch::Operand { index, slot, misfit } => {
                let (operand, span) = &self.operands[index];
                operand_error(slot.selected(bits).unwrap_or(slot), operand, misfit, *span)
            }
        }
    }

    fn no_such_form(&self) -> Error {
        let opcode = self.mnemonic.opcode;
        let message = match self.partner {
            Some((partner, _)) => format!("`{opcode}` cannot be paired with `{partner}`"),
            None if !opcode.is_present() => {
                return opcode.arch.unknown_mnemonic(opcode.name(), self.span);
            }
            None if let Some(name) = self.form => {
                format!("`{}` has no form `{name}` that is written so", self.mnemonic)
            }
            None if opcode.shapes().all(|shape| shape.partner_format.is_some()) => {
                format!("`{opcode}` is half of a pair")
            }
            None => format!("`{opcode}` has no `{}` encoding", self.mnemonic.suffix()),
        };
        Error::new(ErrorKind::UnknownMnemonic, self.span, message)
    }

    fn count_error(&self) -> Error {
        let mut counts: Vec<_> = self.candidates().map(|(_, shape)| shape.slots.len()).collect();
        counts.sort_unstable();
        counts.dedup();
        let span = counts
            .last()
            .and_then(|&most| self.operands.get(most))
            .map_or(self.span, |(_, span)| *span);
        let given = self.operands.len();
        let message = match counts.as_slice() {
            _ if self.has_overflowed => "too many operands or modifiers".into(),
            _ if counts.contains(&given) => {
                "one half of this pair has too many operands, and the other too few".into()
            }
            [1] => format!("`{}` takes 1 operand, not {given}", self.mnemonic),
            _ => format!("`{}` takes {} operands, not {given}", self.mnemonic, one_of(&counts)),
        };
        Error::new(ErrorKind::OperandCount, span, message)
    }
}

#[cold]
pub(super) fn operand_error(
    slot: &OperandSlot,
    operand: &Operand,
    misfit: Misfit,
    span: Span,
) -> Error {
    let name = slot.name;
    let (kind, message) = match misfit {
        Misfit::Kind => (ErrorKind::InvalidOperand, format!("`{name}` cannot be `{operand}`")),
        Misfit::Range => {
            (ErrorKind::OutOfRange, format!("`{operand}` is out of range for `{name}`"))
        }
        Misfit::Precision => (
            ErrorKind::OutOfRange,
            format!("`{name}` cannot hold `{operand}` without losing it in part"),
        ),
        Misfit::Width => (
            ErrorKind::InvalidOperand,
            format!("`{operand}` is the wrong number of registers for `{name}`"),
        ),
        Misfit::Decoration => (
            ErrorKind::InvalidOperand,
            format!("`{name}` has no bits for what is written around `{operand}`"),
        ),
        Misfit::Conflict if slot.is_selected() => (
            ErrorKind::InvalidOperand,
            format!("the modifiers call for another number of registers in `{name}`"),
        ),
        Misfit::Conflict => (
            ErrorKind::InvalidOperand,
            format!("`{operand}` needs bits that another operand has set otherwise"),
        ),
        Misfit::SecondLiteral => {
            (ErrorKind::InvalidOperand, "an instruction has room for only one literal".into())
        }
        Misfit::MixedHalves => {
            (ErrorKind::InvalidOperand, "name the half of every 16-bit register, or of none".into())
        }
        Misfit::Unresolved => (
            ErrorKind::UndefinedSymbol,
            format!("`{name}` needs a value that is known at this line"),
        ),
    };
    let error = Error::new(kind, span, message);
    match misfit {
        Misfit::Kind | Misfit::Range | Misfit::Width => {
            error.with_help(format!("expected {}", one_of(&slot.accepts())))
        }
        _ => error,
    }
}

/// `a`, `a or b`, or `a, b or c`.
pub(super) fn one_of(items: &[impl ToString]) -> String {
    let mut items: Vec<_> = items.iter().map(ToString::to_string).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} or {last}", items.join(", ")) }
}
