//! What forms with the same signature and encoding have in common.

use macro_rules_attribute::derive;

use super::stored::Store;
use super::{Field, ModifierSlot, OperandSlot, Precheck, Register};

/// The most operands, and the most modifiers, that an instruction can have.
pub const CAPACITY: usize = 16;

/// The bytes of an instruction that fields can reach.
pub const HEAD_SIZE: usize = size_of::<u128>();

/// The bytes after those, which can only hold the last registers of a list.
pub type Tail = [u8; 4];

/// A family of encodings with one length and one place for the opcode.
#[derive(Debug, Store!)]
pub struct Format {
    pub name: &'static str,
    pub size: u8,
    pub mask: u128,
    pub bits: u128,
    /// What else holds in every encoding of the format.
    pub when: &'static [Condition],
    pub opcode: Field,
    /// The field values that call for a literal, with its size.
    pub literals: &'static [(Condition, u8)],
    /// The results that keep part of their old value, each with when it does.
    pub keeps: &'static [(&'static str, &'static [Condition])],
}

#[derive(Debug, Store!)]
pub struct Shape {
    pub format: &'static Format,
    /// The format of the second half of a pair.
    pub partner_format: Option<&'static Format>,
    /// In bytes, without a literal.
    pub size: u8,
    /// The bits that identify a form.
    pub fixed: u128,
    /// The bits that the text always accounts for. Halves and selected operands add to them.
    pub owned: u128,
    pub modifier_bits: u128,
    /// The bits for `-x`, `|x|` and `sext(x)`.
    pub sign_bits: u128,
    pub slots: &'static [&'static OperandSlot],
    /// How many operands remain when those that may be left out are.
    pub fewest_operands: u8,
    /// How many operands the first half of a pair has.
    pub own_operands: u8,
    /// A bit for each operand that only its slot knows how to read.
    pub special_operands: u32,
    /// Shapes with the same number have the same punctuation, and structured text in the same places.
    /// Of several that could read a text, the lowest number does.
    pub syntax: u16,
    /// What `form:` can call it: by its format, by its signature, or by both.
    pub names: [&'static str; 3],
    /// Whether the last operand is a branch target.
    pub is_branch: bool,
    pub modifiers: &'static [&'static ModifierSlot],
    /// A bit for each modifier that must be given.
    pub required_modifiers: u32,
    /// Whether a modifier is printed even if the bits are the form's own.
    pub always_has_modifier: bool,
    pub precheck: Precheck,
    pub rules: &'static [&'static Rule],
    pub suffix: Option<u8>,
    /// Whether the suffix is left out where the text is clear without it.
    pub is_bare: bool,
    /// Another spelling of bits that some other form decodes.
    pub is_input_only: bool,
    /// A bit for each feature that a processor must have.
    pub needs: u16,
}

/// Holds when a field has a value in one of some inclusive ranges.
#[derive(Debug, Clone, Copy, Store!)]
pub struct Condition {
    pub field: Field,
    pub values: &'static [(u64, u64)],
}

impl Condition {
    #[inline]
    pub fn holds(&self, bits: u128) -> bool {
        let value = self.field.get(bits);
        self.values.iter().any(|&(first, last)| (first..=last).contains(&value))
    }
}

/// Something that an encodable instruction must obey to be legal.
#[derive(Debug, Store!)]
pub struct Rule {
    pub message: &'static str,
    pub test: Test,
    /// To break it is legal, but not portable. Such rules are a shape's last.
    pub is_tolerated: bool,
}

/// Operands are given by index. `classes` is a mask of operand classes.
#[derive(Debug, Store!)]
pub enum Test {
    /// At most `limit` distinct values of these classes are read, the implicit ones included.
    AtMost { limit: u8, classes: u32, implicit: &'static [Register] },
    /// Two registers of these classes share no bank. With no `banks`, each register is its own.
    Apart { first: u8, second: u8, classes: u32, banks: Option<u16>, unless_same: bool },
    /// These do not all hold at once.
    Never { conditions: &'static [Condition] },
}
