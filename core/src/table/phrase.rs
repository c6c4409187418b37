//! The text of an architecture that has templates or aliases.
//!
//! A *phrase* is fixed text with holes for values, such as `addi _, _, _`. Its *readings* say what
//! those values can mean: one form, or other phrases.

use macro_rules_attribute::derive;

use super::stored::Store;
use super::{Dialect, Layout, Mapping, NameTable, Register};
use crate::expr::Part;

/// The most holes that a phrase has.
pub const MAX_HOLES: usize = 8;

/// Phrases and readings are given by their indices.
#[derive(Debug, Store!)]
pub struct Phrasebook {
    pub dialect: Dialect,
    /// The words that phrases start with.
    pub heads: NameTable,
    /// The phrases that start with each of those, in the order that they are tried.
    pub by_head: &'static [&'static [u16]],
    /// Those that start with a value or with punctuation.
    pub headless: &'static [u16],
    pub phrases: &'static [Phrase],
    pub readings: &'static [Reading],
    /// The readings that give each form, in the order that the printer tries them.
    pub of_forms: &'static [&'static [u16]],
    /// All that `form:` can name.
    pub form_names: &'static [&'static str],
}

#[derive(Debug, Store!)]
pub struct Phrase {
    pub pieces: &'static [Piece],
    /// The shortest first.
    pub readings: &'static [u16],
    /// The readings of other phrases that stand for this one, and are printed in its place.
    pub aliases: &'static [u16],
    /// Whether another phrase might match its text, so that the printer must find out.
    pub is_contested: bool,
}

#[derive(Debug, Clone, Copy, Store!)]
pub enum Piece {
    /// Words and punctuation. On input, their case and the blanks between them are free.
    Text { text: &'static str },
    /// `plus` is a `+` before it with any blanks after that, which a negative number turns to `-`.
    Hole { takes: Sorts, plus: &'static str },
}

/// What a hole can hold in any of its phrase's readings.
#[derive(Debug, Clone, Copy, Default, Store!)]
pub struct Sorts {
    pub registers: bool,
    pub words: bool,
    pub numbers: bool,
    /// Floats, and what is written around a value.
    pub decorated: bool,
    pub layout: Option<&'static Layout>,
    /// A number that has names or is a set of registers.
    pub mapped: Option<&'static Mapping>,
}

#[derive(Debug, Store!)]
pub struct Reading {
    pub phrase: u16,
    /// What each hole must hold.
    pub holes: &'static [Demand],
    /// Values that must be in one of some inclusive ranges.
    pub guards: &'static [(Given, &'static [(i64, i64)])],
    pub action: Action,
}

#[derive(Debug, Clone, Copy, Store!)]
pub enum Demand {
    Any,
    /// What an earlier hole holds.
    Same {
        hole: u8,
    },
    Only {
        constant: &'static Constant,
    },
}

/// A value that a template spells out.
#[derive(Debug, Store!)]
pub struct Constant {
    pub text: &'static str,
    pub value: Fixed,
}

#[derive(Debug, Clone, Copy, PartialEq, Store!)]
pub enum Fixed {
    Register { register: Register },
    Word { word: &'static str },
    Integer { value: i64 },
}

#[derive(Debug, Clone, Copy, Store!)]
pub enum Action {
    /// `holes` has the hole of each slot. One with none has the code that it has when left out.
    Form { form: u16, holes: &'static [Option<u8>] },
    /// These, one after the other.
    Steps { steps: &'static [Step] },
}

/// A phrase with a value for each hole.
#[derive(Debug, Store!)]
pub struct Step {
    pub phrase: u16,
    pub values: &'static [Given],
}

#[derive(Debug, Clone, Copy, Store!)]
pub enum Given {
    Hole {
        hole: u8,
        part: Option<&'static Part>,
    },
    Constant {
        constant: &'static Constant,
    },
    /// The address after the last step.
    End,
}
