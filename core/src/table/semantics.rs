//! What instructions compute, from `[semantics]`. It is kept as text, which is smaller than any
//! tree, and is parsed only for the instructions that run.

use macro_rules_attribute::derive;

use super::stored::Store;

/// A name, and the text that it stands for.
pub type Binding = (&'static str, &'static str);

#[derive(Debug, Store!)]
pub struct Semantics {
    /// How many lanes a wave has.
    pub lanes: u8,
    /// 32 or 64.
    pub register_bits: u8,
    /// The register files that have a value for each lane.
    pub per_lane: &'static [&'static str],
    /// Words of a wave that are in no register file.
    pub state: &'static [&'static str],
    /// What sets up the registers of a new wave.
    pub start: &'static str,
    /// The modifiers of all formats. One that an instruction lacks reads as 0.
    pub modifiers: &'static [&'static str],
    /// The modifiers that change no result.
    pub hints: &'static [&'static str],
    pub floats: &'static [(&'static str, FloatType)],
    /// The values of the operands that are words.
    pub words: &'static [Binding],
    pub functions: &'static [Function],
    /// The first whose effect an instruction has applies to it.
    pub wrappers: &'static [Wrapper],
    /// By row.
    pub lines: &'static [Option<SemanticLine>],
}

#[derive(Debug, Store!)]
pub struct Function {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    pub body: &'static str,
}

/// What all instructions with one effect do around their own lines.
#[derive(Debug, Store!)]
pub struct Wrapper {
    pub effect: &'static str,
    /// The mask of the lanes that run.
    pub lanes: Option<&'static str>,
    /// The value of the operand `x` as the type `V`.
    pub read: Option<&'static str>,
    /// Gives `value` to the operand `x`.
    pub write: Option<&'static str>,
}

/// What one mnemonic computes.
#[derive(Debug, Clone, Copy, Store!)]
pub struct SemanticLine {
    pub text: &'static str,
    /// What each series in its key stands for.
    pub members: &'static [Binding],
}

/// A binary float format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Store!)]
pub struct FloatType {
    pub exponent: u8,
    pub mantissa: u8,
    pub bias: u16,
    pub is_signed: bool,
    pub specials: Specials,
}

/// Which codes of a float format are not numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Store!)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "snake_case"))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub enum Specials {
    /// The highest exponent is for infinity and NaN.
    #[default]
    Ieee,
    /// The highest magnitude is NaN.
    Highest,
    /// The code of negative zero is NaN.
    NegativeZero,
    /// All are numbers, and what is too large becomes the largest.
    None,
}
