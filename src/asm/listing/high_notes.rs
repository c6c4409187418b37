//! Comments that give the real number of each register that has high bits.

use alloc::boxed::Box;
use alloc::vec::Vec;

use crate::high_bits::HighBits;
use crate::text::Line;
use crate::{Arch, Instruction, Printed, Register, RegisterFile};

/// Follows the high bits down a listing, as its lines come and not as branches go.
pub struct HighNotes {
    high: HighBits,
    file: Option<(&'static RegisterFile, u32)>,
    /// The slot of each operand, for each form that has been met: finding it by name is slow.
    slots: Vec<Option<Box<[Option<usize>]>>>,
}

impl HighNotes {
    pub fn new(arch: &Arch) -> Self {
        let (high, file) = (HighBits::default(), HighBits::file(arch));
        Self { high, file, slots: Vec::new() }
    }

    /// Starts a function.
    pub fn reset(&mut self) {
        self.high = HighBits::default();
    }

    #[inline]
    pub fn step(&mut self, instruction: &Instruction) {
        self.high = self.high.after(instruction);
    }

    #[inline]
    pub fn print(
        &mut self,
        instruction: &Instruction,
        symbol: Option<&str>,
        out: &mut Line,
    ) -> Printed {
        let high = self.high;
        let Some((file, low_bits)) = self.file.filter(|_| high != HighBits::default()) else {
            return instruction.print(out, symbol);
        };
        let form = usize::from(instruction.form_index());
        if self.slots.len() <= form {
            self.slots.resize(form + 1, None);
        }
        let slots = self.slots[form].get_or_insert_with(|| {
            instruction
                .shape()
                .slots
                .iter()
                .map(|it| HighBits::slot(instruction, it.name))
                .collect()
        });
        instruction.print_with_notes(out, symbol, |index, operand, source| {
            let added = u16::from(high.0[(*slots.get(index)?)?]) << low_bits;
            let register =
                operand.selected(source.bits).filter(|_| added != 0)?.register(source)?;
            (register.file == file)
                .then_some(Register { index: register.index + added, ..register })
        })
    }
}
