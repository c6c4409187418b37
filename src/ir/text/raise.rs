//! An instruction as an op. `lower.rs` goes the other way.

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use compact_str::CompactString;

use super::attributes::Attributes;
use super::lower::returning;
use super::registers::ClassRange;
use super::value::AttributeValue;
use super::{Argument, Call, Op, vocabulary};
use crate::ir::Inst;
use crate::table::{KeyMeaning, OperandSlot};
use crate::{Access, Operand};

/// Nothing is lost: the op converts back to an equal instruction.
impl From<&Inst> for Op {
    fn from(inst: &Inst) -> Self {
        let instruction = inst.instruction();
        let (shape, mut attributes) = (instruction.shape(), Attributes::new(instruction));
        let is_usual = instruction.is_in_usual_encoding();
        let mnemonic =
            if is_usual { inst.opcode().to_string() } else { instruction.mnemonic().to_string() };

        let slots: Vec<_> = instruction.slots(shape).collect();
        let (own, partners) = match instruction.partner() {
            Some(_) => slots.split_at(shape.own_operands.into()),
            None if let [slot] = *slots
                && attributes.set_operand(inst.opcode(), slot.field.get(instruction.bits())) =>
            {
                (&[][..], &[][..])
            }
            None => (&*slots, &[][..]),
        };
        let mut raiser = Raiser { inst, attributes };
        let call = raiser.call(mnemonic, own);
        let partner = instruction.partner().map(|it| raiser.call(it.to_string(), partners));
        for slot in shape.modifiers.iter().filter(|slot| slot.is_written(instruction.bits())) {
            raiser.attributes.add_modifier(instruction, slot);
        }
        Self { call, partner, attributes: raiser.attributes.finish(inst), origin: inst.origin }
    }
}

struct Raiser<'a> {
    inst: &'a Inst,
    attributes: Attributes,
}

impl Raiser<'_> {
    fn call(&mut self, mnemonic: String, slots: &[&'static OperandSlot]) -> Call {
        let instruction = self.inst.instruction();
        // A result would make such an atomic one that returns.
        let is_silent = returning(self.inst.opcode())
            .is_some_and(|(word, _)| instruction.modifiers().all(|it| it.key != word));
        let is_result = |slot: &&&OperandSlot| slot.access != Access::Read && !is_silent;
        let (results, sources) = slots.split_at(slots.iter().take_while(is_result).count());
        let [results, sources] = [(results, true), (sources, false)].map(|(slots, is_result)| {
            let slots = slots.iter().enumerate();
            slots.map(|(index, slot)| self.argument(slot, is_result, index).into()).collect()
        });
        Call { results, mnemonic: CompactString::from(mnemonic).into(), sources }
    }

    fn argument(&mut self, slot: &OperandSlot, is_result: bool, index: usize) -> Argument {
        let (inst, instruction) = (self.inst, self.inst.instruction());
        let source = instruction.source(instruction.shape());
        let operand = slot.selected(source.bits).and_then(|slot| slot.decode(&source));
        let text = match operand.and_then(|operand| Some((operand, operand.register()?))) {
            None => instruction.operand_text(slot, inst.symbol()),
            Some((operand, held)) => {
                let real = inst.real_register(slot.name, held);
                let range = ClassRange::of(inst.arch(), real);
                match range.and_then(|range| self.mark(range, operand, is_result, index)) {
                    Some(range) => return Argument::Registers(range),
                    None => operand.with_value(real).to_string(),
                }
            }
        };
        Argument::verbatim(vocabulary(inst.arch()), &text)
    }

    /// Puts in attributes what is written around `range`, if they have keys for all of it.
    fn mark(
        &mut self,
        mut range: ClassRange,
        operand: Operand,
        is_result: bool,
        index: usize,
    ) -> Option<ClassRange> {
        // The keys count the operands of one instruction.
        let is_paired = self.inst.instruction().partner().is_some();
        range.is_negated = is_paired && operand.neg;
        let half = operand.register()?.half;
        let marks = [
            (operand.neg && !is_paired)
                .then(|| (KeyMeaning::Neg { source: index }, AttributeValue::of(true))),
            operand.abs.then(|| (KeyMeaning::Abs { source: index }, AttributeValue::of(true))),
            half.map(|half| {
                (KeyMeaning::Half { is_result, index }, AttributeValue::of(half as u8))
            }),
        ];
        let has_key = |(meaning, _): &(_, _)| !is_paired && self.attributes.has_key(meaning);
        (!operand.sext && marks.iter().flatten().all(has_key)).then(|| {
            marks.into_iter().flatten().for_each(|(key, value)| self.attributes.set(&key, value));
            range
        })
    }
}
