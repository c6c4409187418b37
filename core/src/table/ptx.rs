//! The PTX statements whose modifiers are checked.

use macro_rules_attribute::derive;

use super::stored::Store;
use super::{Layout, ValueNames};

#[derive(Debug, Store!)]
pub struct PtxTable {
    pub aligned_since: u8,
    /// The names that a constant expression may use.
    pub constants: &'static [(&'static str, u32)],
    /// Each mnemonic, to the index of its rule.
    pub mnemonics: ValueNames,
    pub rules: &'static [PtxRule],
}

#[derive(Debug, Store!)]
pub struct PtxRule {
    pub mnemonic: &'static str,
    pub modifiers: &'static [PtxSlot],
    pub refuses: &'static [&'static str],
    /// What may follow an address.
    pub attributes: &'static [&'static str],
    /// Whether each operand is an address.
    pub operands: &'static [bool],
    pub required_operands: usize,
}

/// The place for one modifier.
#[derive(Debug, Store!)]
pub struct PtxSlot {
    pub name: &'static str,
    pub layout: &'static Layout,
    pub mask: u64,
    pub required: bool,
}
