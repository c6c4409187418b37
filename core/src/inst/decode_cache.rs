//! What decoding finds out, kept in three bytes so that a second pass need not do it again.

use super::decode::{cut, first_bits};
use crate::{Arch, Decoded, Instruction};

/// Stands for bytes that are no instruction. Forms are counted in 16 bits, so none has it.
const NO_FORM: u16 = u16::MAX;
/// Added to the length of an instruction that is known to be legal.
const KNOWN_LEGAL: u8 = 0x80;

/// The form and the length of an instruction, without its bits.
#[derive(Clone, Copy)]
pub struct DecodeCache {
    form: [u8; 2],
    length: u8,
}

impl Decoded<'_> {
    #[inline(always)]
    #[doc(hidden)]
    pub fn to_cache(&self) -> DecodeCache {
        let (form, is_known_legal) =
            self.instruction.map_or((NO_FORM, false), |it| (it.form, it.is_known_legal));
        let length = self.bytes.len() as u8 | if is_known_legal { KNOWN_LEGAL } else { 0 };
        DecodeCache { form: form.to_le_bytes(), length }
    }
}

impl DecodeCache {
    /// What `arch` decoded at `offset` in `code`, where this was taken.
    #[inline(always)]
    pub fn fill<'a>(self, arch: &'static Arch, code: &'a [u8], offset: usize) -> Decoded<'a> {
        let (index, rest) = (u16::from_le_bytes(self.form), &code[offset..]);
        let (length, is_known_legal) = (self.length & !KNOWN_LEGAL, self.length & KNOWN_LEGAL != 0);
        let instruction = (index != NO_FORM).then(|| {
            let ((_, shape), bits) = (arch.form(index), cut(first_bits(rest), length));
            let tail = shape.tail(rest).unwrap_or_default();
            Instruction { bits, tail, arch, shape, form: index, length, is_known_legal }
        });
        Decoded { offset, instruction, ..arch.data(&rest[..length.into()]) }
    }
}
