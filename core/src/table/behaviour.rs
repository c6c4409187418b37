//! What an instruction does besides naming its operands.

use crate::{Register, Timing};

#[derive(Debug)]
pub struct Behaviour {
    pub classes: &'static [crate::Class],
    pub reads: &'static [Register],
    pub writes: &'static [Register],
    pub counters: &'static [&'static str],
    /// The names of the effects that add up to it.
    pub effects: &'static [&'static str],
    pub role: Option<&'static str>,
    pub timing: Timing,
    /// What it does instead when named fields hold certain values.
    pub cases: &'static [(&'static [FieldValues], &'static Behaviour)],
}

/// An operand's or a modifier's name, with inclusive ranges of its values.
pub type FieldValues = (&'static str, &'static [(u64, u64)]);
