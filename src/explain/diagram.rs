//! Who owns each bit of an encoding.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::Instruction;
use crate::table::{Form, HEAD_SIZE, Kind, OperandSlot, Shape};

/// The most bits that one run spans, and one line of a diagram shows.
pub(super) const WORD: u32 = 32;

/// Adjacent bits of one word that have one owner.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct BitRun {
    /// Such as `op`, `src0`, `src0.neg` or `clamp`. Bits that identify the format are `fixed`, and
    /// those that nothing owns are `unused`.
    pub name: String,
    /// The lowest of them. Bit 0 is the lowest of the first byte.
    pub low: u32,
    /// How many.
    pub width: u32,
    /// What they hold, unless that varies between the instructions of a mnemonic.
    pub value: Option<u32>,
}

pub(super) fn runs(form: &Form, shape: &Shape, instruction: Option<&Instruction>) -> Vec<BitRun> {
    let bits = instruction.map_or(form.bits, Instruction::bits);
    let size = 8 * instruction.map_or(shape.size.into(), Instruction::len) as u32;
    let opcodes =
        [Some(shape.format), shape.partner_format].map(|it| it.map_or(0, |it| it.opcode.mask()));
    let mut owners = Vec::from([
        (opcodes[0], String::from("op")),
        (opcodes[1], "second op".into()),
        (u128::MAX.unbounded_shl(8 * u32::from(shape.size)), "literal".into()),
    ]);
    for (index, &slot) in shape.slots.iter().enumerate() {
        let half = if index < shape.own_operands.into() { "" } else { "second " };
        let chosen = match slot.kind {
            Kind::Selected { cases } if instruction.is_none() => {
                cases.iter().map(|it| it.1).collect()
            }
            _ => Vec::from_iter(slot.selected(bits)),
        };
        for &OperandSlot { field, neg, abs, sext, .. } in chosen {
            let parts = [(field, ""), (neg, ".neg"), (abs, ".abs"), (sext, ".sext")];
            owners.extend(
                parts.map(|(field, end)| (field.mask(), format!("{half}{}{end}", slot.name))),
            );
        }
    }
    owners.extend(shape.modifiers.iter().map(|slot| (slot.mask, slot.name.into())));
    owners.extend(shape.slots.iter().map(|slot| (slot.half.mask(), format!("{}.h", slot.name))));
    let varying = owners[2..].iter().fold(0, |all, (mask, _)| all | mask) & !shape.fixed;
    owners.extend([(shape.fixed, "fixed".into()), (shape.owned, "selector".into())]);

    let owner = |bit: u32| {
        owners.iter().find(|(mask, _)| mask >> bit & 1 != 0).map_or("unused", |it| &it.1)
    };
    let mut runs = Vec::new();
    for start in (0..size.min(u128::BITS)).step_by(WORD as usize) {
        let word: Vec<_> = (start..size.min(start + WORD)).rev().collect();
        runs.extend(word.chunk_by(|&a, &b| owner(a) == owner(b)).map(|run| {
            let (low, width) = (run[run.len() - 1], run.len() as u32);
            let is_known =
                instruction.is_some() || varying >> low & 1 == 0 && owner(low) != "selector";
            let value = is_known.then(|| (bits >> low) as u32 & u32::MAX >> (WORD - width));
            BitRun { name: owner(low).into(), low, width, value }
        }));
    }
    runs.extend(tail_runs(shape, instruction));
    runs
}

/// Each byte after those that fields can reach, from the highest down.
fn tail_runs(shape: &Shape, instruction: Option<&Instruction>) -> impl Iterator<Item = BitRun> {
    (HEAD_SIZE..shape.size.into()).rev().map(move |at| {
        let is_owner = |slot: &&OperandSlot| matches!(slot.kind, Kind::InTail { byte, .. } if HEAD_SIZE + usize::from(byte) == at);
        let owner = shape.slots.iter().flat_map(|slot| slot.cases()).find(is_owner);
        let value = instruction.map(|it| it.to_bytes()[at].into());
        BitRun {
            name: owner.map_or("fixed", |slot| slot.name).into(),
            low: 8 * at as u32,
            width: u8::BITS,
            value: value.or(owner.is_none().then_some(0)),
        }
    })
}
