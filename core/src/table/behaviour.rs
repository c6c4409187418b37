//! What an instruction does besides naming its operands.

use alloc::format;
use core::fmt;

use macro_rules_attribute::derive;

use super::Register;
use super::stored::Store;

#[derive(Debug, Clone, Copy, Store!)]
pub struct Behaviour {
    pub classes: &'static [Class],
    pub reads: &'static [Register],
    pub writes: &'static [Register],
    pub counters: &'static [&'static str],
    /// The names of the effects that add up to it.
    pub effects: &'static [&'static str],
    pub role: Option<&'static str>,
    pub timing: Timing,
    pub occupation: Occupation,
    /// What it does instead when named fields hold certain values.
    pub cases: &'static [(&'static [FieldValues], &'static Behaviour)],
}

/// An operand's or a modifier's name, with inclusive ranges of its values.
pub type FieldValues = (&'static str, &'static [(u64, u64)]);

/// A sort of instruction. One instruction can be of several.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Store!)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "snake_case"))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Class {
    /// Runs on the scalar unit.
    Scalar,
    /// Runs on the vector arithmetic unit.
    Vector,
    /// A slow function such as a reciprocal or a sine.
    Transcendental,
    /// A matrix product.
    Matrix,
    /// Reads memory.
    Load,
    /// Writes memory.
    Store,
    /// Reads and writes memory in one step.
    Atomic,
    /// Fetches into a cache, and changes no state that a program can see.
    Prefetch,
    /// Writes back or invalidates a cache.
    Cache,
    /// May go on somewhere other than the next instruction.
    Branch,
    /// A branch that may also fall through.
    Conditional,
    /// A branch that saves where to come back to.
    Call,
    /// Ends the program.
    End,
    /// Synchronises with other threads.
    Barrier,
    /// Stalls until earlier work is done.
    Wait,
    /// Changes only timing.
    Hint,
    /// Names registers through an index, so its operands do not say which it touches.
    Indirect,
    /// Does something that registers and memory do not show.
    SideEffect,
}

/// Writes the word that the definitions use.
impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SideEffect => f.write_str("side_effect"),
            _ => f.write_str(&format!("{self:?}").to_lowercase()),
        }
    }
}

/// How many cycles an instruction takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Store!)]
pub struct Timing {
    /// Until the next instruction can issue.
    pub issue: u16,
    /// Until its result can be used.
    pub latency: u16,
    /// Where the figures come from.
    pub source: &'static str,
}

impl Timing {
    /// What every instruction has where the definitions give no timings.
    pub const UNKNOWN: Self =
        Self { issue: 1, latency: 1, source: "the definitions have no timings" };
}

/// What an instruction takes of the execution units.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Store!)]
pub struct Occupation {
    /// The first is the unit that runs it.
    pub holds: &'static [Hold],
    /// The latency for a reader on the same unit, where that is shorter.
    pub chained: Option<u16>,
    /// What another source says instead.
    pub disputed_by: Option<&'static (Timing, Occupation)>,
}

impl Occupation {
    pub const NONE: Self = Self { holds: &[], chained: None, disputed_by: None };
}

/// That a unit takes no other instruction for some cycles.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Store!)]
pub struct Hold {
    pub name: &'static str,
    /// The unit's place among all of its processor.
    pub unit: u8,
    pub order: ResultOrder,
    pub cycles: u16,
}

impl Hold {
    /// The most units that a processor has.
    pub const UNITS: usize = 16;
}

/// Whether a unit's results may overtake earlier ones.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Store!)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "snake_case"))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub enum ResultOrder {
    /// They come as soon as they are there.
    #[default]
    Free,
    /// They come after the earlier ones of every unit that keeps its order.
    Kept,
    /// One source says that they are free, and another that they keep their order.
    Disputed,
}
