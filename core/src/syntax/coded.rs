//! A field whose values are codes: some for registers, some for constants, some for words.

use super::constant::Stored;
use super::{Bits, Half, Misfit, Operand, Pending, Register, Source, Value};
use crate::table::{Choice, Codes, Meaning, OperandSlot};

impl Codes {
    /// The choice that `code` belongs to, unless it is reserved.
    #[inline(always)]
    pub fn choice(&self, code: u64) -> Option<&'static Choice> {
        self.choices.get(usize::from(*self.index.get(code as usize)?)).copied()
    }

    /// Whether some code stands for a number.
    pub fn has_numbers(&self) -> bool {
        let is_name =
            |it: &&Choice| matches!(it.meaning, Meaning::Registers { .. } | Meaning::Word { .. });
        !self.choices.iter().all(is_name)
    }

    /// The code of `register`, if it is in a plain run. A short cut for [`Self::encode_register`].
    #[inline(always)]
    pub(super) fn plain_code(&self, register: Register) -> Option<u16> {
        let run = self.plain.iter().find(|run| run.file == register.file)?;
        let distance = register.index.wrapping_sub(run.start);
        (distance < run.length && register.count == self.registers && register.half.is_none())
            .then(|| run.first + distance)
    }

    /// The reverse of [`Self::plain_code`].
    #[inline(always)]
    pub(super) fn plain_register(&self, code: u64) -> Option<Register> {
        self.plain.iter().find_map(|run| {
            let distance = (code as u16).wrapping_sub(run.first);
            let (file, index) = (run.file, run.start.wrapping_add(distance));
            (distance < run.length).then_some(Register {
                file,
                index,
                count: self.registers,
                half: None,
            })
        })
    }

    /// Writes the operand's value, and returns its code.
    #[inline]
    pub(super) fn encode(
        &self,
        slot: &OperandSlot,
        operand: &Operand,
        fold: bool,
        bits: &mut Bits,
    ) -> Result<u16, Misfit> {
        match operand.value {
            Value::Register(_) | Value::Word(_) if operand.literal.is_some() || fold => {
                Err(Misfit::Decoration)
            }
            Value::Register(register) => self.encode_register(slot, register, bits),
            Value::Word(word) => {
                let is_it = |choice: &&&Choice| matches!(choice.meaning, Meaning::Word { word: own } if own == word);
                self.choices.iter().find(is_it).map(|choice| choice.first).ok_or(Misfit::Kind)
            }
            Value::Integer(_) | Value::Float(_) => match self.store(operand, fold)? {
                Stored::Inline { code } => Ok(code),
                Stored::Literal { code, size, value } => {
                    bits.write_literal(value, size, None).map(|()| code)
                }
            },
            Value::Deferred(_) if fold => Err(Misfit::Decoration),
            Value::Deferred(term) => {
                // Its size must be settled now, so it gets room for any value.
                let mut literals = self.literals();
                let is_short = operand.literal == Some(super::LiteralSize::Short);
                let (code, size) = if is_short { literals.next() } else { literals.next_back() }
                    .ok_or(Misfit::Unresolved)?;
                bits.write_literal(0, size, Some(Pending::Literal(term))).map(|()| code)
            }
        }
    }

    fn encode_register(
        &self,
        slot: &OperandSlot,
        register: Register,
        bits: &mut Bits,
    ) -> Result<u16, Misfit> {
        let mut misfit = Misfit::Kind;
        for choice in self.choices {
            let Meaning::Registers { file, start, step, half, .. } = choice.meaning else { break };
            // With no half written, the low one is meant, unless a modifier says otherwise.
            if file != register.file
                || half.is_some_and(|half| half != register.half.unwrap_or(Half::Low))
            {
                continue;
            }
            if register.count != self.registers {
                return Err(Misfit::Width);
            }
            let distance = register.index.wrapping_sub(start);
            let steps = if step == 1 { distance } else { steps_in(distance, step) };
            if steps > choice.last - choice.first {
                misfit = Misfit::Range;
                continue;
            }
            if half.is_some() || !slot.half.is_empty() && file.halves.is_some() {
                write_half(slot, register.half, half.is_some(), bits)?;
            } else if register.half.is_some() {
                return Err(Misfit::Decoration);
            }
            return Ok(choice.first + steps);
        }
        Err(misfit)
    }

    /// The register that `code` stands for, if `choice` is of registers.
    #[inline(always)]
    pub(super) fn register(
        &self,
        slot: &OperandSlot,
        choice: &Choice,
        code: u64,
        bits: u128,
    ) -> Option<Register> {
        let Meaning::Registers { file, start, step, mut half, .. } = choice.meaning else {
            return None;
        };
        if !slot.half.is_empty() && file.halves.is_some() {
            half = Some(if slot.half.get(bits) == 0 { Half::Low } else { Half::High });
        }
        let index = start + (code as u16 - choice.first) * step;
        Some(Register { file, index, count: self.registers, half })
    }

    /// The operand that `code`, which belongs to `choice`, stands for.
    #[inline]
    pub(super) fn decode(
        &self,
        slot: &OperandSlot,
        choice: &Choice,
        code: u64,
        source: &Source,
    ) -> Option<Operand> {
        let steps = code as u16 - choice.first;
        Some(match choice.meaning {
            Meaning::Registers { .. } => self.register(slot, choice, code, source.bits)?.into(),
            Meaning::Integers { start, step } => (start + i64::from(steps) * step).into(),
            Meaning::Float { value, .. } => value.into(),
            Meaning::Literal { size } => self.load_literal(choice, size, source.literal()),
            Meaning::Word { word } => Value::Word(word).into(),
        })
    }
}

/// More than any choice has, if `step` does not divide `distance`.
fn steps_in(distance: u16, step: u16) -> u16 {
    if distance.is_multiple_of(step) { distance / step } else { u16::MAX }
}

/// Notes the half of a 16-bit register, and gives it its bit unless the code already tells it.
fn write_half(
    slot: &OperandSlot,
    written: Option<Half>,
    is_in_code: bool,
    bits: &mut Bits,
) -> Result<(), Misfit> {
    if *bits.names_halves.get_or_insert(written.is_some()) != written.is_some() {
        return Err(Misfit::MixedHalves);
    }
    written.filter(|_| !is_in_code).map_or(Ok(()), |half| bits.write(slot.half, half as u64))
}
