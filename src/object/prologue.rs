//! The instructions that a processor needs at the start of every kernel.

use alloc::vec::Vec;

use crate::{Arch, Instruction, Opcode, Result};

/// The sequence of one processor.
pub struct Prologue {
    pub instructions: Vec<Instruction>,
    /// One instruction that may come before it.
    pub after: Option<Opcode>,
}

impl Prologue {
    /// That of `arch`, if it needs one.
    pub fn of(arch: &'static Arch) -> Result<Option<Self>> {
        let Some(table) = arch.code_object().and_then(|it| it.kernels.prologue.as_ref()) else {
            return Ok(None);
        };
        let instructions = table.instructions.iter().map(|text| arch.parse(text));
        let after = table.after.and_then(|name| arch.mnemonic(name)).map(|it| it.opcode());
        Ok(Some(Self { instructions: instructions.collect::<Result<_>>()?, after }))
    }

    /// How many of the first instructions of `code` the sequence takes up, if it is there.
    /// Any registers of the same widths will do.
    pub fn length_in(&self, code: impl IntoIterator<Item = Instruction>) -> Option<usize> {
        let mut code = code.into_iter().peekable();
        let before = code.next_if(|first| Some(first.opcode()) == self.after);
        let is_there = self.instructions.iter().all(|model| {
            code.next().is_some_and(|it| it.opcode() == model.opcode() && has_widths(&it, model))
        });
        is_there.then_some(usize::from(before.is_some()) + self.instructions.len())
    }
}

fn has_widths(instruction: &Instruction, model: &Instruction) -> bool {
    instruction.operands().zip(model.operands()).all(|(own, wanted)| {
        let (own, wanted) = (own.operand.register(), wanted.operand.register());
        wanted.is_none_or(|wanted| own.is_some_and(|own| own.count == wanted.count))
    })
}
