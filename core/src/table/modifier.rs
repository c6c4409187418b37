//! Where a modifier is stored, and how its values are spelt.

use macro_rules_attribute::derive;

use super::stored::Store;
use super::{Condition, Field, Layout, Number};

#[derive(Debug, Store!)]
pub struct ModifierSlot {
    pub name: &'static str,
    /// The words that can start it.
    pub keys: &'static [&'static str],
    pub mask: u128,
    /// In place, as `mask` is.
    pub default: u128,
    pub usage: Usage,
    /// Whether it may come before the modifier that is printed before it.
    pub is_unordered: bool,
    pub style: ModifierStyle,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Store!)]
pub enum Usage {
    /// Left out when it has its default.
    Optional,
    /// May be left out, but is always printed.
    Printed,
    Required,
}

#[derive(Debug, Store!)]
pub enum ModifierStyle {
    /// `key:N`
    Number { field: Field, number: &'static Number },
    /// `key:name(…)`
    Layout { field: Field, layout: &'static Layout },
    /// `key:[0,1,0]`. An empty field is an item that is always 0.
    Bits { items: &'static [Field] },
    /// A value prints as the first spelling that has it.
    Spelt { field: Field, spellings: &'static [Spelling] },
}

/// A way to write the codes `first` to `last`.
#[derive(Debug, Store!)]
pub struct Spelling {
    pub key: &'static str,
    pub first: u64,
    pub last: u64,
    pub pattern: Pattern,
    /// What another field must hold.
    pub when: Option<Condition>,
}

#[derive(Debug, Store!)]
pub enum Pattern {
    /// `key`
    Flag,
    /// `key:NAME`
    Name { name: &'static str },
    /// `key:N`, with `N` counting from `start`.
    Integers { start: i64 },
    /// `key:[a,b,…]`, the first lane in the lowest bits.
    Lanes { count: u8, width: u8 },
}
