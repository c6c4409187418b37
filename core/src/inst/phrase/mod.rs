//! Instructions that are written by templates and aliases.
//!
//! Text and bits meet at a [`Sentence`]: a phrase with a value in each hole. `text` goes between
//! that and characters. `encode` finds its instructions, and `wording` and `print` are the reverse.

mod encode;
mod print;
mod refusal;
mod text;
mod wording;

use alloc::format;

use arrayvec::ArrayVec;

pub use self::encode::{Address, Expansion, Linking, Place, Reference};
pub use self::print::Symbol;
pub use self::text::is_in_word;
use super::trailer::Trailer;
use crate::expr::Deferred;
use crate::table::{Fixed, MAX_HOLES, Phrasebook};
use crate::{Arch, Error, ErrorKind, Operand, Result, Span, Statement, Value};

type Holes<T> = ArrayVec<T, MAX_HOLES>;

/// A phrase with its values, which may be out of range or not yet known.
#[derive(Debug, Clone)]
pub struct Sentence {
    arch: &'static Arch,
    book: &'static Phrasebook,
    phrase: u16,
    values: Holes<(Operand, Span)>,
    trailer: Trailer,
    /// That of its first word or value.
    span: Span,
}

impl Sentence {
    /// The processor that it was read for.
    pub fn arch(&self) -> &'static Arch {
        self.arch
    }

    /// The values that come later, each with its place in the text.
    pub fn deferred(&self) -> impl Iterator<Item = (Deferred, Span)> {
        self.values.iter().filter_map(|&(operand, span)| match operand.value {
            Value::Deferred(term) => Some((term, span)),
            _ => None,
        })
    }

    /// The values that are numbers.
    pub(super) fn integers(&self) -> impl Iterator<Item = i64> {
        self.values.iter().filter_map(|(operand, _)| match operand.value {
            Value::Integer(value) => Some(value),
            _ => None,
        })
    }

    /// Its instructions at address 0, with zeros for what comes later.
    pub(super) fn encode_alone(&self) -> Result<Expansion> {
        self.encode(Place { address: Some(0), at_least: 0 }, &mut |_| Err(Address::GUESS))
    }

    pub(super) fn encode_one(&self) -> Result<Expansion> {
        let expansion = self.encode_alone()?;
        match expansion.instructions.len() {
            1 => Ok(expansion),
            count => {
                let message = format!("this stands for {count} instructions, where one is due");
                Err(Error::new(ErrorKind::OperandCount, self.span, message))
            }
        }
    }

    /// The values of the one instruction that it stands for.
    pub fn to_statement(&self) -> Result<Statement> {
        let Expansion { instructions, references } = self.encode_one()?;
        let mut statement = instructions[0].to_statement();
        statement.span = self.span;
        for reference in references {
            let slots = instructions[0].slots(instructions[0].shape);
            let index = { slots }.position(|slot| core::ptr::eq(slot, reference.slot));
            let place = index.and_then(|index| statement.operands.get_mut(index));
            let Some(place) = place.filter(|_| reference.part.is_none()) else {
                return Err(crate::expr::not_constant(reference.span));
            };
            *place = (Value::Deferred(reference.term).into(), reference.span);
        }
        Ok(statement)
    }
}

impl From<Fixed> for Value {
    fn from(fixed: Fixed) -> Self {
        match fixed {
            Fixed::Register { register } => Self::Register(register),
            Fixed::Word { word } => Self::Word(word),
            Fixed::Integer { value } => Self::Integer(value),
        }
    }
}
