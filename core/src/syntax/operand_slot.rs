//! An operand's place in an instruction: value to bits, and bits to value or text.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::fmt;
use core::ops::RangeInclusive;

use super::{Bits, Misfit, Operand, Pending, Register, RegisterSpeller, Source, Value};
use crate::table::{Choice, Codes, Field, Kind, Meaning, Number, OperandSlot, Presence};
use crate::text::Out;

/// What printing an instruction's operands needs and finds out.
pub(crate) struct Printing<'a> {
    pub source: Source,
    /// Stands in for the branch distance, or for the literal of what is no branch.
    pub symbol: Option<&'a str>,
    pub is_branch: bool,
    /// The bits that the text has accounted for.
    pub owned: u128,
    /// Whether LLVM would read the text as the same bits.
    pub is_portable: bool,
    /// Whether any operand has `-x`, `|x|` or `sext(x)`.
    pub has_signs: bool,
    /// What a comment shows after the register, inside any signs.
    pub note: Option<Register>,
}

impl OperandSlot {
    /// The slot that the other fields select; itself if it has no cases.
    #[inline]
    #[doc(hidden)]
    pub fn selected(&self, bits: u128) -> Option<&Self> {
        match self.kind {
            Kind::Selected { cases } => {
                cases.iter().find(|(when, _)| when.holds(bits)).map(|(_, slot)| *slot)
            }
            _ => Some(self),
        }
    }

    #[inline]
    #[doc(hidden)]
    pub fn is_selected(&self) -> bool {
        matches!(self.kind, Kind::Selected { .. })
    }

    #[inline]
    pub fn is_optional(&self) -> bool {
        matches!(self.presence, Presence::Optional { .. })
    }

    /// Optional operands are left out all together, so one that is not at its default shows all.
    #[inline]
    pub(crate) fn must_be_written(&self, bits: u128) -> bool {
        matches!(self.presence, Presence::Optional { code } if self.field.get(bits) != code || bits & self.sign_bits() != 0)
    }

    /// The codes and the choice that its field picks, if it is a field of codes.
    #[inline(always)]
    pub(crate) fn choice(&self, bits: u128) -> Option<(&'static Codes, &'static Choice)> {
        let Kind::Coded { codes } = self.kind else { return None };
        Some((codes, codes.choice(self.field.get(bits))?))
    }

    /// All the bits that writing it can change.
    pub(crate) fn mask(&self) -> u128 {
        [self.field, self.neg, self.abs, self.sext, self.half]
            .iter()
            .fold(0, |all, field| all | field.mask())
    }

    #[inline(always)]
    pub(crate) fn encode(&self, operand: &Operand, bits: &mut Bits) -> Result<(), Misfit> {
        // The commonest case, spared a call.
        if let (Kind::Coded { codes }, Value::Register(register)) = (&self.kind, operand.value)
            && operand.is_bare()
            && let Some(code) = codes.plain_code(register)
        {
            return bits.write(self.field, code.into());
        }
        self.encode_any(operand, bits)
    }

    #[inline(never)]
    fn encode_any(&self, operand: &Operand, bits: &mut Bits) -> Result<(), Misfit> {
        let code = match self.kind {
            Kind::Coded { codes } => {
                let fold = operand.is_decorated() && self.encode_decorations(operand, bits)?;
                codes.encode(self, operand, fold, bits)?.into()
            }
            Kind::Selected { .. } => return self.encode_selected(operand, bits),
            _ if !operand.is_bare() => {
                return Err(Misfit::Decoration);
            }
            Kind::InTail { codes, byte } => {
                bits.tail[usize::from(byte)] = codes.encode(self, operand, false, bits)? as u8;
                return Ok(());
            }
            Kind::Number { number } => self.encode_number(number, operand.value, bits)?,
            Kind::Layout { .. } => self.encode_number(&Number::RAW, operand.value, bits)?,
        };
        bits.write(self.field, code)
    }

    /// Returns whether the sign must be folded into the value instead.
    fn encode_decorations(&self, operand: &Operand, bits: &mut Bits) -> Result<bool, Misfit> {
        if self.folds_sign && !operand.sext {
            return Ok(true);
        }
        for (is_used, field) in
            [(operand.neg, self.neg), (operand.abs, self.abs), (operand.sext, self.sext)]
        {
            match is_used {
                true if field.is_empty() => return Err(Misfit::Decoration),
                true => bits.write(field, 1)?,
                false => {}
            }
        }
        Ok(false)
    }

    #[inline]
    fn encode_number(&self, number: &Number, value: Value, bits: &mut Bits) -> Result<u64, Misfit> {
        match value {
            Value::Integer(value) => number.encode(self.field, value, bits),
            Value::Deferred(term) if number.branch.is_some() && bits.pending.is_none() => {
                bits.pending = Some(Pending::Branch(term));
                Ok(0)
            }
            Value::Deferred(_) => Err(Misfit::Unresolved),
            _ => Err(Misfit::Kind),
        }
    }

    /// If nothing has set the selecting field yet, the first case that takes the operand sets it.
    fn encode_selected(&self, operand: &Operand, bits: &mut Bits) -> Result<(), Misfit> {
        let Kind::Selected { cases } = self.kind else { return Err(Misfit::Kind) };
        let mut outcome = Err(Misfit::Conflict);
        for (when, slot) in cases {
            let mut attempt = *bits;
            let value = if when.holds(bits.value()) {
                when.field.get(bits.value())
            } else {
                when.values[0].0
            };
            if attempt.write(when.field, value).is_ok() {
                outcome = slot.encode_any(operand, &mut attempt);
                if outcome.is_ok() {
                    *bits = attempt;
                    break;
                }
            }
        }
        outcome
    }

    /// The operand in a valid encoding. `self` is already selected.
    #[inline]
    #[doc(hidden)]
    pub fn decode(&self, source: &Source) -> Option<Operand> {
        let code = self.field.get(source.bits);
        Some(match self.kind {
            Kind::Coded { codes } => {
                self.decorate(codes.decode(self, codes.choice(code)?, code, source)?, source.bits)
            }
            Kind::Number { number } => number.decode(self.field, source.bits).into(),
            Kind::Layout { .. } => code.cast_signed().into(),
            Kind::InTail { .. } => self.register(source)?.into(),
            Kind::Selected { .. } => return None,
        })
    }

    #[inline]
    fn decorate(&self, operand: Operand, bits: u128) -> Operand {
        let is_set = |field: Field| !field.is_empty() && field.get(bits) != 0;
        Operand { neg: is_set(self.neg), abs: is_set(self.abs), sext: is_set(self.sext), ..operand }
    }

    /// The register it names, if any. `self` is already selected.
    #[inline(always)]
    pub(crate) fn register(&self, source: &Source) -> Option<Register> {
        if let Kind::InTail { codes, byte } = self.kind {
            return codes.plain_register(source.tail[usize::from(byte)].into());
        }
        let (codes, choice) = self.choice(source.bits)?;
        codes.register(self, choice, self.field.get(source.bits), source.bits)
    }

    /// The register it names, if that is a whole one that is written by its number.
    #[inline(always)]
    pub(crate) fn plain_register(&self, bits: u128) -> Option<Register> {
        let Kind::Coded { codes } = self.kind else { return None };
        codes.plain_register(self.field.get(bits))
    }

    /// Prints what [`Self::decode`] gives.
    #[inline(never)]
    pub(crate) fn print(
        &self,
        printing: &mut Printing<'_>,
        speller: impl RegisterSpeller,
        out: &mut impl Out,
    ) -> fmt::Result {
        let bits = printing.source.bits;
        let code = self.field.get(bits);
        match self.kind {
            Kind::Coded { codes } => self.print_coded(codes, code, printing, speller, out),
            Kind::Number { number } => match printing.symbol.filter(|_| number.branch.is_some()) {
                Some(symbol) => out.write_str(symbol),
                None => number.print(number.decode(self.field, bits), out),
            },
            Kind::Layout { layout } => layout.print_asm(code, out),
            Kind::InTail { codes, byte } => {
                let code = printing.source.tail[usize::from(byte)].into();
                self.print_coded(codes, code, printing, speller, out)
            }
            Kind::Selected { .. } => {
                let slot = self.selected(bits).ok_or(fmt::Error)?;
                printing.owned |= slot.mask() & !slot.half.mask();
                slot.print(printing, speller, out)
            }
        }
    }

    #[inline]
    fn print_coded(
        &self,
        codes: &Codes,
        code: u64,
        printing: &mut Printing<'_>,
        speller: impl RegisterSpeller,
        out: &mut impl Out,
    ) -> fmt::Result {
        let choice = codes.choice(code).ok_or(fmt::Error)?;
        let mut operand = codes.decode(self, choice, code, &printing.source).ok_or(fmt::Error)?;
        if printing.has_signs {
            operand = self.decorate(operand, printing.source.bits);
        }
        if let Meaning::Literal { size } = choice.meaning {
            let is_short = codes.literals().next_back().is_some_and(|(_, longest)| size < longest);
            if let Some(symbol) = printing.symbol.filter(|_| !printing.is_branch) {
                operand.literal = is_short.then_some(super::LiteralSize::Short);
                return operand.print_around(out, |out| out.write_str(symbol));
            }
        }
        printing.is_portable &= codes.is_portable(choice, &operand);
        if operand.register().is_some_and(|register| register.half.is_some()) {
            printing.owned |= self.half.mask();
        }
        operand.print_around(out, |out| match (operand.value, &choice.meaning) {
            (Value::Register(register), _) => {
                speller.register(register, printing.note.unwrap_or(register), out)?;
                printing.note.map_or(Ok(()), |real| real.print_note(out))
            }
            (Value::Integer(value), &Meaning::Literal { size })
                if codes.prints_in_hex(value, size) =>
            {
                out.hex(value.cast_unsigned())
            }
            (Value::Integer(value), _) => out.decimal(value),
            (_, Meaning::Float { text, .. } | Meaning::Word { word: text }) => out.write_str(text),
            _ => Err(fmt::Error),
        })
    }

    /// What it takes, in words: one phrase for each sort of value.
    #[doc(hidden)]
    pub fn accepts(&self) -> Vec<String> {
        match self.kind {
            Kind::Coded { codes } | Kind::InTail { codes, .. } => {
                let mut phrases: Vec<_> =
                    codes.choices.iter().map(|choice| describe(codes, choice)).collect();
                phrases.dedup();
                phrases
            }
            Kind::Number { number } => vec![describe_number(number, self.field)],
            Kind::Layout { layout } => vec![
                format!("a `{}` value", layout.name),
                describe_number(&Number::RAW, self.field),
            ],
            Kind::Selected { cases } => cases.iter().flat_map(|(_, slot)| slot.accepts()).collect(),
        }
    }
}

pub(super) fn describe_number(number: &Number, field: Field) -> String {
    match number.mapping {
        Some(mapping) => mapping.describe(number, field),
        None => describe_range(number, number.range(field)),
    }
}

pub(super) fn describe_range(number: &Number, range: RangeInclusive<i64>) -> String {
    let (low, high) = range.into_inner();
    let label = if number.branch.is_some() { "a label or " } else { "" };
    match number.scale {
        1 => format!("{label}a number from {low} to {high}"),
        scale => format!("{label}a multiple of {scale} from {low} to {high}"),
    }
}

fn describe(codes: &Codes, choice: &Choice) -> String {
    let steps = choice.last - choice.first;
    match choice.meaning {
        Meaning::Registers { file, start, step, align, half } => {
            let register = |index| Register { file, index, count: codes.registers, half };
            let (first, last) = (
                register(start.next_multiple_of(align)),
                register((start + steps * step) / align * align),
            );
            match step {
                _ if first == last => format!("{first}"),
                2.. if codes.registers == 1 => format!("{first} to {last} in steps of {step}"),
                _ => format!("{first} to {last}"),
            }
        }
        Meaning::Integers { start, step } => {
            format!("{start} to {}", start + i64::from(steps) * step)
        }
        Meaning::Float { .. } => "an inline float".into(),
        Meaning::Literal { size } => format!("a {}-bit literal", 8 * size),
        Meaning::Word { word } => word.into(),
    }
}
