//! Comments that give the real number of each register that has high bits.

use alloc::vec::Vec;

use crate::high_bits::HighBits;
use crate::text::Line;
use crate::{Arch, Instruction, Printed, Register, RegisterFile};

/// Follows the high bits down a listing, as its lines come and not as branches go.
pub struct HighNotes {
    pub bits: HighBits,
    file: Option<(&'static RegisterFile, u32)>,
    /// For each form that has been met: finding slots by name is slow.
    slots: Vec<Option<Slots>>,
}

/// The slot of each operand, in four bits. The one after the last stands for none.
#[derive(Clone, Copy)]
struct Slots(u64);

impl Slots {
    #[cold]
    fn of(instruction: &Instruction) -> Self {
        let slot = |name| HighBits::slot(instruction, name).unwrap_or(HighBits::SLOTS) as u64;
        Self(instruction.shape().slots.iter().rev().fold(0, |all, it| all << 4 | slot(it.name)))
    }

    #[inline]
    fn high_bits(self, operand: usize, high: HighBits) -> u8 {
        let slot = self.0.wrapping_shr(4 * operand as u32) & 7;
        (u64::from(u32::from_le_bytes(high.0)) >> (8 * slot)) as u8
    }
}

impl HighNotes {
    pub fn new(arch: &Arch) -> Self {
        let (bits, file) = (HighBits::default(), HighBits::file(arch));
        Self { bits, file, slots: Vec::new() }
    }

    /// Starts a function.
    pub fn reset(&mut self) {
        self.bits = HighBits::default();
    }

    #[inline]
    pub fn step(&mut self, instruction: &Instruction) {
        self.bits = self.bits.after(instruction);
    }

    #[inline(always)]
    pub fn print(
        &mut self,
        instruction: &Instruction,
        symbol: Option<&str>,
        out: &mut Line,
    ) -> Printed {
        let (high, form) = (self.bits, usize::from(instruction.form_index()));
        let Some((file, low_bits)) = self.file.filter(|_| high != HighBits::default()) else {
            return instruction.print(out, symbol);
        };
        if self.slots.len() <= form {
            self.slots.resize(form + 1, None);
        }
        let slots = *self.slots[form].get_or_insert_with(|| Slots::of(instruction));
        instruction.print_with_notes(out, symbol, move |operand, register| {
            let added = u16::from(slots.high_bits(operand, high)) << low_bits;
            (added != 0 && register.file == file)
                .then_some(Register { index: register.index + added, ..register })
        })
    }
}
