//! Where an operand is stored, and what its bits can mean.

use macro_rules_attribute::derive;

use super::stored::Store;
use super::{Condition, Field, Half, Layout, RegisterFile};

/// Whether an instruction reads an operand, writes it, or both.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Store!)]
pub enum Access {
    /// A source.
    Read,
    /// A destination.
    Write,
    /// A destination whose old value matters.
    ReadWrite,
}

#[derive(Debug, Clone, Copy, Store!)]
pub struct OperandSlot {
    pub name: &'static str,
    pub field: Field,
    pub kind: Kind,
    pub access: Access,
    pub separator: Separator,
    pub presence: Presence,
    /// The bits for `-x`, `|x|`, `sext(x)` and `x.h`. Each may be empty.
    pub neg: Field,
    pub abs: Field,
    pub sext: Field,
    pub half: Field,
    /// Whether `-x` and `|x|` of a constant are worked out, for want of bits.
    pub folds_sign: bool,
}

#[derive(Debug, Clone, Copy, Store!)]
pub enum Kind {
    Coded {
        codes: &'static Codes,
    },
    Number {
        number: &'static Number,
    },
    Layout {
        layout: &'static Layout,
    },
    /// A plain register, whose code is this byte of the instruction's tail. The slot has no field.
    InTail {
        codes: &'static Codes,
        byte: u8,
    },
    /// The first case whose condition on another field holds.
    Selected {
        cases: &'static [(Condition, &'static OperandSlot)],
    },
}

/// What sets an operand off from the one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Store!)]
pub enum Separator {
    Comma,
    Space,
    Parentheses,
    /// A comma, where other forms have a list in brackets.
    ListOfOne,
    /// The first and the last of several operands in brackets.
    ListStart,
    ListEnd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Store!)]
pub enum Presence {
    Required,
    /// Always printed, but may be left out if its code is 0.
    Implied,
    /// Neither written nor printed when it has this code.
    Optional {
        code: u64,
    },
}

/// The meanings of a field's values, for one type of operand.
#[derive(Debug, Store!)]
pub struct Codes {
    /// For each code, the index of its choice; out of range if it has none.
    pub index: &'static [u8],
    /// In the order that the encoder tries them.
    pub choices: &'static [&'static Choice],
    /// The first few choices again, where they are plain registers, as most operands are.
    pub plain: &'static [RegisterRun],
    /// How many registers the operand takes up.
    pub registers: u8,
    pub constants: Option<Constants>,
}

/// `length` codes from `first` on, for whole registers from `start` on that are written by number.
#[derive(Debug, Store!)]
pub struct RegisterRun {
    pub file: &'static RegisterFile,
    pub first: u16,
    pub start: u16,
    pub length: u16,
}

/// The codes `first` to `last`.
#[derive(Debug, Store!)]
pub struct Choice {
    pub first: u16,
    pub last: u16,
    /// One bit, for rules to test.
    pub class: u32,
    pub meaning: Meaning,
}

#[derive(Debug, Store!)]
pub enum Meaning {
    /// Registers from `start` on, `step` apart. A legal index is a multiple of `align`.
    Registers {
        file: &'static RegisterFile,
        start: u16,
        step: u16,
        align: u16,
        half: Option<Half>,
    },
    /// Integers from `start` on, `step` apart.
    Integers {
        start: i64,
        step: i64,
    },
    /// `bits` is what the operand reads.
    Float {
        text: &'static str,
        value: f64,
        bits: u64,
    },
    /// The value follows the instruction, in `size` bytes.
    Literal {
        size: u8,
    },
    Word {
        word: &'static str,
    },
}

/// How an operand reads numbers.
#[derive(Debug, Clone, Copy, Store!)]
pub struct Constants {
    /// The width of the value.
    pub bits: u8,
    /// The width that an integer must fit, signed or unsigned.
    pub range: u8,
    pub float: FloatFormat,
    /// Whether a float needs a code of its own, and cannot be a literal.
    pub inline_floats_only: bool,
    /// Whether a literal shorter than the value is its high part.
    pub literal_is_high: bool,
    /// The literals that print in decimal.
    pub decimal: (i64, i64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Store!)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "snake_case"))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub enum FloatFormat {
    F16,
    Bf16,
    F32,
    F64,
}

/// A number held in its field.
#[derive(Debug, Store!)]
pub struct Number {
    pub sign: Sign,
    /// The text is the field times this.
    pub scale: u32,
    /// The largest legal value, where it is less than the field holds.
    pub max: Option<i64>,
    /// The values that print in decimal. The rest are hexadecimal.
    pub decimal: (i64, i64),
    pub branch: Option<Branch>,
    /// What few numbers have, kept apart so that the others pay for none of it.
    pub mapping: Option<&'static Mapping>,
}

/// How a number differs from what its field holds, and how it takes an address.
#[derive(Debug, Clone, Copy, Default, PartialEq, Store!)]
pub struct Mapping {
    /// It is added to what the field holds.
    pub bias: i64,
    /// An earlier operand's field, whose value is taken off. It may be empty.
    pub less: Field,
    /// The values that it cannot have.
    pub except: &'static [(i64, i64)],
    /// A negative value is written as its low bits, of which there are so many.
    pub wraps: Option<u8>,
    /// Whether a signed number may also be written as its bits.
    pub takes_bits: bool,
    /// What stands in place of some values.
    pub names: &'static [(&'static str, i64)],
    pub set: Option<RegisterSet>,
    /// Whether it is an address of code, which a listing gives a label.
    pub is_label: bool,
    /// Whether it is never an address.
    pub is_constant: bool,
    /// Whether it holds the low bits of an address, whose others are those of its own place.
    pub is_in_region: bool,
    /// Whether a branch is written with its target's address, and not with a distance.
    pub is_address: bool,
    /// The name of what a linker puts a symbol there with.
    pub relocation: Option<&'static str>,
}

/// Registers in braces. As a number, it has the bit of each one's index.
#[derive(Debug, Clone, Copy, PartialEq, Store!)]
pub struct RegisterSet {
    pub file: &'static RegisterFile,
    /// Those that it can have. Its field has a bit for each, the first lowest.
    pub members: u64,
    /// Whether three or more neighbours print as a range.
    pub has_ranges: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Store!)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "snake_case"))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub enum Sign {
    #[default]
    Unsigned,
    Signed,
    /// Takes both; prints unsigned, save for negative values in `decimal`.
    Either,
}

/// The target is `from + unit × number` bytes after the instruction's first.
#[derive(Debug, Clone, Copy, Store!)]
pub struct Branch {
    pub from: i64,
    pub unit: i64,
    /// Whether its number has no sign, so that it cannot go back.
    pub is_forward: bool,
    /// A number with which the processor goes astray.
    pub avoid: Option<i64>,
}

impl OperandSlot {
    /// Itself, or each of its cases.
    pub fn cases(&self) -> impl Iterator<Item = &Self> + Clone {
        let (own, cases) = match self.kind {
            Kind::Selected { cases } => (None, cases),
            _ => (Some(self), &[][..]),
        };
        own.into_iter().chain(cases.iter().map(|(_, slot)| *slot))
    }

    pub fn codes(&self) -> Option<&'static Codes> {
        match self.kind {
            Kind::Coded { codes } => Some(codes),
            _ => None,
        }
    }

    pub fn is_required(&self) -> bool {
        self.presence == Presence::Required
    }

    pub fn is_branch(&self) -> bool {
        matches!(self.kind, Kind::Number { number } if number.branch.is_some())
    }

    pub fn sign_bits(&self) -> u128 {
        self.neg.mask() | self.abs.mask() | self.sext.mask()
    }

    /// The bits that it always accounts for.
    pub fn owned(&self) -> u128 {
        self.field.mask() | self.sign_bits()
    }
}
