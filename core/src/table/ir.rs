//! The words of the text IR, from `[ir]`.

use macro_rules_attribute::derive;

use super::stored::Store;

#[derive(Debug, Store!)]
pub struct Ir {
    /// A register prints in the first class that has it.
    pub classes: &'static [RegisterClass],
    pub attributes: &'static [Attribute],
    /// The modifier with which an atomic returns the old value.
    pub returning: Option<&'static str>,
    /// How the aliases start that the `stinkytofu` style prefers.
    pub styled_aliases: &'static [&'static str],
    pub unsaid: &'static [Unsaid],
}

/// An operand that an op may leave out.
#[derive(Debug, Store!)]
pub struct Unsaid {
    pub operand: &'static str,
    /// It is then the first registers of this file.
    pub file: &'static str,
    /// The formats, effects and roles of the instructions that it holds for. With none, all.
    pub of: &'static [&'static str],
}

impl Ir {
    /// For definitions with no `[ir]`.
    pub const NONE: Self =
        Self { classes: &[], attributes: &[], returning: None, styled_aliases: &[], unsaid: &[] };
}

#[derive(Debug, PartialEq, Eq, Store!)]
pub struct RegisterClass {
    pub name: &'static str,
    /// The name of a register, or else of a file.
    pub stands_for: &'static str,
}

/// `mod.NAME = { key = value, … }`
#[derive(Debug, Store!)]
pub struct Attribute {
    pub name: &'static str,
    /// The formats, effects and roles of the instructions that print it. With none, all do.
    pub of: &'static [&'static str],
    pub keys: &'static [AttributeKey],
    /// The value of an item whose stem is empty or whose number is zero.
    pub no_stem: &'static str,
    /// Whether its items and counts are ignored where the operand is written too.
    pub is_remark: bool,
    /// What a last source of 0 stands for.
    pub last_zero: Option<&'static str>,
}

#[derive(Debug, Store!)]
pub struct AttributeKey {
    pub name: &'static str,
    pub meaning: KeyMeaning,
    /// The number that says as little as leaving the key out.
    pub unset: i64,
    /// What assembly writes for each number, if not the number.
    pub names: &'static [&'static str],
    /// The wait counter that it gives a count of.
    pub counter: Option<&'static str>,
    /// Other keys that are printed with it.
    pub with: &'static [(&'static str, i64)],
}

#[derive(Debug, PartialEq, Eq, Store!)]
pub enum KeyMeaning {
    /// The value follows this word and a colon.
    Modifier {
        word: &'static str,
    },
    /// The value is what the field of the modifier with this name holds.
    Code {
        modifier: &'static str,
    },
    Neg {
        source: usize,
    },
    Abs {
        source: usize,
    },
    Half {
        is_result: bool,
        index: usize,
    },
    /// The value goes in `item(…)` in the operand. Those for one item add up, after any stem.
    Item {
        item: &'static str,
        stems: &'static [(&'static str, &'static str)],
    },
    Tokens,
    Target,
    /// It says nothing that the rest does not.
    Note,
    /// It is no longer read.
    Retired,
}
