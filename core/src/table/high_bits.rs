//! Where register numbers get their high bits, from `[high_bits]`.

use macro_rules_attribute::derive;

use super::Field;
use super::stored::Store;

#[derive(Debug, Store!)]
pub struct HighBits {
    /// The name of the register file.
    pub registers: &'static str,
    pub low_bits: u32,
    /// Those that are limited come first.
    pub slots: &'static [SlotRule],
    /// The first is the one that tools insert.
    pub setters: &'static [Setter],
}

#[derive(Debug, Store!)]
pub struct SlotRule {
    /// The format or the role that it is limited to.
    pub within: Option<&'static str>,
    pub operand: &'static str,
    pub slot: u8,
}

/// An instruction that sets every slot. Fields count from the start of its encoding.
#[derive(Debug, Store!)]
pub struct Setter {
    pub role: &'static str,
    pub at: [Field; 4],
    /// Where it repeats the setting that it replaces. These may be empty.
    pub previous: [Field; 4],
    /// It sets them only if this field, which may be empty, holds `equals`.
    pub when: Field,
    pub equals: u64,
}
