//! A field whose values are codes: some for registers, some for constants, some for words.

use super::constant::Stored;
use super::{Bits, Half, Misfit, Operand, Pending, Register, Source, Value};
use crate::table::{Choice, Codes, Meaning, OperandSlot};

impl Codes {
    /// The choice that `code` belongs to, unless it is reserved.
    #[inline]
    pub(crate) fn choice(&self, code: u64) -> Option<&'static Choice> {
        self.choices.get(usize::from(*self.index.get(code as usize)?)).copied()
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

    #[inline]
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
            let steps = if step == 1 { distance } else { distance / step };
            if steps > choice.last - choice.first || steps * step != distance {
                misfit = Misfit::Range;
                continue;
            }
            let (has_halves, is_named) = (
                half.is_some() || !slot.half.is_empty() && file.halves.is_some(),
                register.half.is_some(),
            );
            if has_halves && *bits.names_halves.get_or_insert(is_named) != is_named {
                return Err(Misfit::MixedHalves);
            }
            match (register.half, half) {
                (Some(_), None) if !has_halves => {
                    return Err(Misfit::Decoration);
                }
                (Some(written), None) => bits.write(slot.half, written as u64)?,
                _ => {}
            }
            return Ok(choice.first + steps);
        }
        Err(misfit)
    }

    /// The operand that `code`, which belongs to `choice`, stands for.
    #[inline]
    pub(super) fn decode(
        &self,
        slot: &OperandSlot,
        choice: &Choice,
        code: u64,
        source: &Source,
    ) -> Operand {
        let steps = code as u16 - choice.first;
        match choice.meaning {
            Meaning::Registers { file, start, step, mut half, .. } => {
                if !slot.half.is_empty() && file.halves.is_some() {
                    half =
                        Some(if slot.half.get(source.bits) == 0 { Half::Low } else { Half::High });
                }
                Register { file, index: start + steps * step, count: self.registers, half }.into()
            }
            Meaning::Integers { start, step } => (start + i64::from(steps) * step).into(),
            Meaning::Float { value, .. } => value.into(),
            Meaning::Literal { size } => self.load_literal(choice, size, source.literal),
            Meaning::Word { word } => Value::Word(word).into(),
        }
    }
}
