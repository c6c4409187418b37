//! What the compiler works out ahead about each value of a field, so that most encodings need no
//! closer look. A precheck may doubt a good encoding, but never passes a bad one.

use macro_rules_attribute::derive;

use super::Field;
use super::stored::Store;

#[derive(Debug, Store!)]
pub struct Precheck {
    pub probes: &'static [Probe],
    /// What holds whatever the fields are.
    pub flags: u8,
    /// How many operands may have `Precheck::COUNTED` before a rule could be broken.
    pub free_reads: u8,
}

#[derive(Debug, Clone, Copy, Store!)]
pub struct Probe {
    pub field: Field,
    /// For each value. One past the end is in doubt.
    pub flags: &'static [u8],
}

/// What a precheck makes of an encoding.
#[derive(Debug, Clone, Copy)]
pub struct Verdict {
    /// The size of its literal, if every field surely has a meaning.
    pub literal_size: Option<u8>,
    /// Whether it surely breaks no rule.
    pub is_legal: bool,
}

impl Precheck {
    /// The size of the literal that the value calls for.
    pub const LITERAL: u8 = 0x0f;
    /// Some rule limits how many operands have such a value.
    pub const COUNTED: u8 = 0x10;
    pub const MAY_BE_ILLEGAL: u8 = 0x20;
    pub const MAY_BE_RESERVED: u8 = 0x40;

    #[inline(always)]
    pub fn check(&self, bits: u128) -> Verdict {
        let (mut all, mut counted) = (u32::from(self.flags), 0);
        for probe in self.probes {
            let flags = probe.flags.get(probe.field.get(bits) as usize).copied().unwrap_or(u8::MAX);
            all |= u32::from(flags);
            counted += u32::from(flags & Self::COUNTED);
        }
        let (all, size) = (all as u8, all as u8 & Self::LITERAL);
        // Two different sizes leave two bits set.
        let is_sure = all & Self::MAY_BE_RESERVED == 0 && size & size.wrapping_sub(1) == 0;
        let is_within = counted <= u32::from(self.free_reads) * u32::from(Self::COUNTED);
        Verdict {
            literal_size: is_sure.then_some(size),
            is_legal: all & Self::MAY_BE_ILLEGAL == 0 && is_within,
        }
    }
}
