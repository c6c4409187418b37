//! Typed values to bits: the first form of the mnemonic that takes them all.

use alloc::format;

use arrayvec::ArrayVec;

use super::mismatch::Mismatch;
use super::statement::CAPACITY;
use crate::expr::{Deferred, Scope};
use crate::syntax::{Bits, Misfit, Pending};
use crate::table::{Condition, Form, OperandSlot, Presence, Shape, Usage};
use crate::text::Cursor;
use crate::{Error, ErrorKind, Instruction, Literal, Mnemonic, Result, Span, Statement, Value};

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
pub enum FixupPlace {
    /// It is the target, for [`Instruction::with_branch_offset`].
    Branch,
    /// It is this literal.
    Literal(Literal),
}

impl Mnemonic {
    /// Parses and encodes what follows this mnemonic, which the caller has read at `span`.
    ///
    /// It is [`Statement::parse_after`] and then [`Statement::encode_deferred`], without moving the
    /// statement in between.
    pub fn assemble(
        self,
        span: Span,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<(Instruction, Option<Fixup>)> {
        let mut statement = Statement::new(self);
        statement.span = span;
        statement.parse_rest(cursor, scope)?;
        statement.encode_deferred()
    }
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
        let arch = self.mnemonic.opcode.arch;
        for index in self.candidates() {
            let (form, shape) = arch.form(index);
            let mut bits = Bits::new(form.bits, shape.fixed);
            if self.fit(shape, &mut bits).is_ok() {
                let instruction =
                    self.finish(Instruction::from_bits(arch, index, shape.size, &bits), shape)?;
                return Ok((
                    instruction,
                    bits.pending.map(|pending| self.fixup(pending, &instruction)),
                ));
            }
        }
        Err(self.explain_mismatch())
    }

    /// The forms that have its suffix and its partner.
    #[inline]
    pub(super) fn candidates(&self) -> impl Iterator<Item = u16> {
        let Mnemonic { opcode, suffix } = self.mnemonic;
        let partner = self.partner.map(|(partner, _)| partner.row_in(opcode.arch));
        let is_wanted = move |(form, shape): (&Form, &Shape)| {
            form.partner.map(|row| Some(row.into())) == partner
                && (suffix.is_none() || suffix == shape.suffix)
        };
        opcode.forms().filter(move |&index| is_wanted(opcode.arch.form(index)))
    }

    #[inline]
    pub(super) fn fit(&self, shape: &'static Shape, bits: &mut Bits) -> Result<(), Mismatch> {
        let is_short = self.operands.len() != shape.slots.len();
        if is_short && self.operands.len() != shape.fewest_operands.into()
            || self.partner.is_some_and(|(_, after)| after != shape.own_operands)
            || self.has_overflowed
        {
            return Err(Mismatch::Count);
        }
        if is_short {
            self.omit_operands(shape, bits)?;
        }
        let places = self.place_modifiers(shape)?;
        let slots =
            || shape.slots.iter().filter(|slot| !is_short || slot.presence == Presence::Required);
        let encode = |index: usize, slot: &'static OperandSlot, bits: &mut Bits| {
            slot.encode(&self.operands[index].0, bits).map_err(|misfit| Mismatch::Operand {
                index,
                slot,
                misfit,
            })
        };
        let mut has_selected = false;
        for (index, slot) in slots().enumerate() {
            has_selected |= slot.is_selected();
            if !slot.is_selected() {
                encode(index, slot, bits)?;
            }
        }
        if !places.is_empty() {
            self.encode_modifiers(shape, &places, bits)?;
        }
        if has_selected {
            // These depend on other fields, so they come last. An omitted modifier has had its say.
            bits.written |= shape.modifier_bits;
            for (index, slot) in slots().enumerate().filter(|(_, slot)| slot.is_selected()) {
                encode(index, slot, bits)?;
            }
        }
        Ok(())
    }

    fn omit_operands(&self, shape: &Shape, bits: &mut Bits) -> Result<(), Mismatch> {
        for (index, slot) in shape.slots.iter().enumerate() {
            let is_ambiguous = match slot.presence {
                Presence::Required => false,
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
        Ok(())
    }

    /// The index in the shape of each modifier. This turns down most wrong forms, cheaply.
    #[inline]
    fn place_modifiers(&self, shape: &'static Shape) -> Result<ArrayVec<u8, CAPACITY>, Mismatch> {
        let mut places = ArrayVec::new();
        let mut given = 0u32;
        for (index, (modifier, _)) in self.modifiers.iter().enumerate() {
            let place = shape.modifiers.iter().position(|slot| slot.keys.contains(&modifier.key));
            let place = place.ok_or(Mismatch::UnknownModifier { index })?;
            if given >> place & 1 != 0 {
                return Err(Mismatch::RepeatedModifier { index });
            }
            given |= 1 << place;
            places.push(place as u8);
        }
        match (0..)
            .zip(shape.modifiers)
            .find(|(place, slot)| slot.usage == Usage::Required && given >> place & 1 == 0)
        {
            Some((_, slot)) => Err(Mismatch::MissingModifier { slot }),
            None => Ok(places),
        }
    }

    fn encode_modifiers(
        &self,
        shape: &'static Shape,
        places: &[u8],
        bits: &mut Bits,
    ) -> Result<(), Mismatch> {
        let mut conditions = ArrayVec::<(usize, &Condition), CAPACITY>::new();
        let mut latest = 0;
        for (index, ((modifier, span), &place)) in self.modifiers.iter().zip(places).enumerate() {
            let (place, slot) = (usize::from(place), shape.modifiers[usize::from(place)]);
            // Text keeps LLVM's order, so that what assembles here assembles there.
            let passed = shape.modifiers.get(place + 1..=latest).unwrap_or_default();
            if *span != Span::default() && passed.iter().any(|other| !other.is_unordered) {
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
        match conditions.iter().find(|(_, condition)| !condition.holds(bits.value)) {
            Some(&(index, _)) => Err(Mismatch::Modifier {
                index,
                slot: shape.modifiers[usize::from(places[index])],
                misfit: Misfit::Conflict,
            }),
            None => Ok(()),
        }
    }

    /// Applies the trailer, and the rules.
    #[inline]
    fn finish(
        &self,
        mut instruction: Instruction,
        mut shape: &'static Shape,
    ) -> Result<Instruction> {
        if shape.is_input_only {
            instruction = instruction
                .arch
                .decode(&instruction.to_bytes())
                .map_err(|error| error.at(self.span))?;
            shape = instruction.shape();
        }
        if let Some((spare, span)) = self.spare {
            let owned = spare & instruction.owned_bits(shape);
            if owned != 0 {
                return Err(Error::new(
                    ErrorKind::InvalidModifier,
                    span,
                    format!("the bits {owned:#x} are not spare in this instruction"),
                ));
            }
            instruction.bits ^= spare;
        }
        match instruction.breach(shape) {
            Some(breach) if !self.is_unchecked => {
                let operand = breach.operand.filter(|_| self.operands.len() == shape.slots.len());
                Err(breach.into_error(operand.map_or(self.span, |index| self.operands[index].1)))
            }
            _ => Ok(instruction),
        }
    }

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
