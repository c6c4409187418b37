//! What decoding finds out, kept in three bytes so that a second pass need not do it again.

use crate::{Arch, Decoded, Instruction};

/// Stands for bytes that are no instruction. Forms are counted in 16 bits, so none has it.
const NO_FORM: u16 = u16::MAX;

/// The form and the length of an instruction, without its bits.
#[derive(Clone, Copy)]
pub(crate) struct Outline {
    form: [u8; 2],
    length: u8,
}

impl Decoded<'_> {
    #[inline]
    pub(crate) fn outline(&self) -> Outline {
        let form = self.instruction.map_or(NO_FORM, |instruction| instruction.form);
        Outline { form: form.to_le_bytes(), length: self.bytes.len() as u8 }
    }
}

impl Outline {
    /// What `arch` decoded at `offset` in `code`, where this was taken.
    #[inline]
    pub fn fill<'a>(self, arch: &'static Arch, code: &'a [u8], offset: usize) -> Decoded<'a> {
        let (form, length, rest) = (u16::from_le_bytes(self.form), self.length, &code[offset..]);
        let bytes = &rest[..length.into()];
        let bits = match rest.first_chunk() {
            Some(&chunk) => {
                u128::from_le_bytes(chunk) & !u128::MAX.unbounded_shl(8 * u32::from(length))
            }
            None => bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)),
        };
        let instruction = (form != NO_FORM).then_some(Instruction { bits, arch, form, length });
        Decoded { offset, bytes, instruction }
    }
}
