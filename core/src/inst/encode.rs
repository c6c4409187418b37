//! Typed values to bits: the first form of the mnemonic that takes them all.

use alloc::format;

use arrayvec::ArrayVec;

use super::few::{CAPACITY, Few};
use super::mismatch::Mismatch;
use crate::expr::Deferred;
use crate::syntax::{Bits, Misfit, Pending, same_word};
use crate::table::{Condition, OperandSlot, Presence, Shape};
use crate::{Error, ErrorKind, Instruction, Literal, Result, Span, Statement, Value};

type Slots = ArrayVec<&'static OperandSlot, CAPACITY>;

/// A part of an instruction whose value was not known when it was encoded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fixup {
    /// The value that belongs there.
    pub term: Deferred,
    /// Where it is written.
    pub span: Span,
    /// Where it goes.
    pub place: FixupPlace,
}

/// Where a [`Fixup`] goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FixupPlace {
    /// It is the target, for [`Instruction::with_branch_offset`].
    Branch,
    /// It is this literal.
    Literal(Literal),
}

impl Statement {
    /// Encodes it, in the first encoding that takes its operands and modifiers.
    #[inline]
    pub fn encode(&self) -> Result<Instruction> {
        match self.encode_deferred()? {
            (instruction, None) => Ok(instruction),
            (_, Some(fixup)) => Err(crate::expr::not_constant(fixup.span)),
        }
    }

    /// Encodes it, leaving zeros for a value that is not known yet.
    pub fn encode_deferred(&self) -> Result<(Instruction, Option<Fixup>)> {
        let encoded = self.fit_first(|instruction, pending| {
            let instruction = self.finish(instruction)?;
            Ok((instruction, pending.map(|pending| self.fixup(pending, &instruction))))
        });
        encoded.unwrap_or_else(|| Err(self.explain_mismatch()))
    }

    /// Encodes it in the first form that takes it, and hands that to `then`.
    #[inline(always)]
    pub(super) fn fit_first<T>(
        &self,
        then: impl FnOnce(Instruction, Option<Pending>) -> T,
    ) -> Option<T> {
        let opcode = self.mnemonic.opcode;
        let (partner, suffix) = (self.partner_row(), self.mnemonic.suffix);
        for index in opcode.forms() {
            if !opcode.arch.bare_form(index).is_for(partner, suffix) {
                continue;
            }
            let (form, shape) = opcode.arch.form(index);
            let mut bits = Bits::new(form.bits, shape.fixed);
            if self.admits(shape) && self.fit(shape, &mut bits).is_ok() {
                return Some(then(Instruction::from_bits(opcode.arch, index, &bits), bits.pending));
            }
        }
        None
    }

    /// Whether its processor has forms of this shape, and it does not ask for others.
    #[inline(always)]
    pub(super) fn admits(&self, shape: &Shape) -> bool {
        self.mnemonic.opcode.arch.has(shape)
            && self.syntax.is_none_or(|syntax| syntax == shape.syntax)
            && self.form.is_none_or(|name| shape.names.contains(&name))
    }

    /// A partner from another instruction set has a row that no form has.
    #[inline(always)]
    pub(super) fn partner_row(&self) -> Option<u16> {
        let (partner, _) = self.partner?;
        Some(partner.row_in(self.mnemonic.opcode.arch).map_or(u16::MAX - 1, |row| row as u16))
    }

    #[inline(always)]
    pub(super) fn fit(&self, shape: &'static Shape, bits: &mut Bits) -> Result<(), Mismatch> {
        let is_short = self.operands.len() != shape.slots.len();
        if is_short && self.operands.len() != usize::from(shape.fewest_operands)
            || self.partner.is_some_and(|(_, after)| after != shape.own_operands)
            || self.has_overflowed
        {
            return Err(Mismatch::Count);
        }
        let required;
        let mut slots = shape.slots;
        if is_short {
            required = self.omit_operands(shape, bits)?;
            slots = &required;
        }
        let mut places = Few::new(0);
        if !self.modifiers.is_empty() || shape.required_modifiers != 0 {
            self.place_modifiers(shape, &mut places)?;
        }
        let mut has_selected = false;
        for (index, &slot) in slots.iter().enumerate() {
            let Some((operand, _)) = self.operands.get(index) else { break };
            if slot.is_selected() {
                has_selected = true;
            } else if let Err(misfit) = slot.encode(operand, bits) {
                return Err(Mismatch::Operand { index, slot, misfit });
            }
        }
        if !places.is_empty() {
            self.encode_modifiers(shape, &places, bits)?;
        }
        if has_selected {
            // These depend on other fields, so they come last. An omitted modifier has had its say.
            bits.settle(shape.modifier_bits);
            self.encode_selected(slots, bits)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn encode_selected(
        &self,
        slots: &[&'static OperandSlot],
        bits: &mut Bits,
    ) -> Result<(), Mismatch> {
        let pairs = slots.iter().zip(&*self.operands).enumerate();
        for (index, (&slot, (operand, _))) in pairs.filter(|(_, (slot, _))| slot.is_selected()) {
            slot.encode(operand, bits).map_err(|misfit| Mismatch::Operand {
                index,
                slot,
                misfit,
            })?;
        }
        Ok(())
    }

    /// Encodes the operands that are left out, and returns the slots of the others.
    #[inline(never)]
    fn omit_operands(&self, shape: &Shape, bits: &mut Bits) -> Result<Slots, Mismatch> {
        let mut required = Slots::new();
        for (index, &slot) in shape.slots.iter().enumerate() {
            let is_ambiguous = match slot.presence {
                Presence::Required => required.try_push(slot).is_err(),
                Presence::Optional { code } => bits.write(slot.field, code).is_err(),
                // If it is written after all, then the line is cut short.
                Presence::Implied => self
                    .operands
                    .get(index)
                    .is_some_and(|(operand, _)| slot.encode(operand, &mut { *bits }).is_ok()),
            };
            if is_ambiguous {
                return Err(Mismatch::Count);
            }
        }
        Ok(required)
    }

    /// Finds the index in the shape of each modifier. This turns down most wrong forms, cheaply.
    #[inline(never)]
    fn place_modifiers(&self, shape: &'static Shape, places: &mut Few<u8>) -> Result<(), Mismatch> {
        let mut given = 0u32;
        for (index, (modifier, _)) in self.modifiers.iter().enumerate() {
            let place = shape
                .modifiers
                .iter()
                .position(|slot| slot.keys.iter().any(|key| same_word(key, modifier.key)));
            let place = place.ok_or(Mismatch::UnknownModifier { index })?;
            if given >> place & 1 != 0 {
                return Err(Mismatch::RepeatedModifier { index });
            }
            given |= 1 << place;
            places.push(place as u8);
        }
        let missing = (shape.required_modifiers & !given).trailing_zeros() as usize;
        shape.modifiers.get(missing).map_or(Ok(()), |slot| Err(Mismatch::MissingModifier { slot }))
    }

    #[inline(never)]
    fn encode_modifiers(
        &self,
        shape: &'static Shape,
        places: &[u8],
        bits: &mut Bits,
    ) -> Result<(), Mismatch> {
        let mut conditions = ArrayVec::<(usize, &Condition), CAPACITY>::new();
        let mut latest = 0;
        for (index, (modifier, span)) in self.modifiers.iter().enumerate() {
            let place = usize::from(places[index]);
            let slot = shape.modifiers[place];
            // Text keeps LLVM's order, so that what assembles here assembles there.
            let passed = shape.modifiers.get(place + 1..=latest).unwrap_or_default();
            if *span != Span::default()
                && passed.iter().any(|other| !other.is_unordered)
                && !self.is_placed
            {
                return Err(Mismatch::ModifierOrder { index, before: shape.modifiers[latest] });
            }
            latest = latest.max(place);
            let condition = slot.encode(modifier, bits).map_err(|misfit| Mismatch::Modifier {
                index,
                slot,
                misfit,
            })?;
            conditions.extend(condition.map(|condition| (index, condition)));
        }
        match conditions.iter().find(|(_, condition)| !condition.holds(bits.value())) {
            Some(&(index, _)) => Err(Mismatch::Modifier {
                index,
                slot: shape.modifiers[usize::from(places[index])],
                misfit: Misfit::Conflict,
            }),
            None => Ok(()),
        }
    }

    /// Applies the trailer, and the rules.
    #[inline(always)]
    pub(super) fn finish(&self, mut instruction: Instruction) -> Result<Instruction> {
        if instruction.shape.is_input_only || self.spare.is_some() {
            instruction = self.with_all_bits(instruction)?;
        }
        let shape = instruction.shape;
        instruction.is_known_legal = shape.precheck.check(instruction.bits).is_legal;
        match instruction.breach(shape) {
            Some(breach) if !self.is_unchecked => {
                let operand = breach.operand.filter(|_| self.operands.len() == shape.slots.len());
                Err(breach.into_error(operand.map_or(self.span, |index| self.operands[index].1)))
            }
            _ => Ok(instruction),
        }
    }

    /// Moves to the form that its bits decode as, and flips the spare ones.
    #[inline(never)]
    fn with_all_bits(&self, mut instruction: Instruction) -> Result<Instruction> {
        if instruction.shape.is_input_only {
            instruction = instruction
                .arch
                .decode(&instruction.to_bytes())
                .map_err(|error| error.at(self.span))?;
        }
        if let Some((spare, span)) = self.spare {
            let owned = spare & instruction.owned_bits(instruction.shape);
            if owned != 0 {
                return Err(Error::new(
                    ErrorKind::InvalidModifier,
                    span,
                    format!("the bits {owned:#x} are not spare in this instruction"),
                ));
            }
            instruction.bits ^= spare;
        }
        Ok(instruction)
    }

    #[inline(never)]
    fn fixup(&self, pending: Pending, instruction: &Instruction) -> Fixup {
        let (Pending::Branch(term) | Pending::Literal(term)) = pending;
        let written =
            self.operands.iter().find(|(operand, _)| operand.value == Value::Deferred(term));
        let place = match (pending, instruction.literal()) {
            (Pending::Literal(_), Some(literal)) => FixupPlace::Literal(literal),
            _ => FixupPlace::Branch,
        };
        Fixup { term, span: written.map_or(self.span, |(_, span)| *span), place }
    }
}
