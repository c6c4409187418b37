//! Records: named fields over a fixed number of bytes.

use core::ops::Deref;

use macro_rules_attribute::derive;

use super::stored::Store;
use super::{Lazy, ValueNames};

/// The fields of a record, and how its text is written.
#[derive(Debug)]
pub struct RecordLayout(#[doc(hidden)] pub Lazy<RecordTable>);

#[doc(hidden)]
impl Deref for RecordLayout {
    type Target = RecordTable;

    #[inline]
    fn deref(&self) -> &RecordTable {
        &self.0
    }
}

#[derive(Debug, Store!)]
pub struct RecordTable {
    pub name: &'static str,
    pub syntax: RecordSyntax,
    pub rows: &'static [RecordRow],
    /// Every name of a row, to its index.
    pub names: ValueNames,
    /// For each byte, the bits that no printed field covers.
    pub reserved: &'static [u8],
}

#[derive(Debug, Store!)]
pub struct RecordSyntax {
    pub begin: &'static str,
    pub end: &'static str,
    /// Whether the name of a symbol follows `begin`.
    pub named: bool,
    pub prefix: &'static str,
    pub separator: &'static str,
    pub last_wins: bool,
}

#[derive(Debug, Store!)]
pub struct RecordRow {
    pub name: &'static str,
    pub original_name: Option<&'static str>,
    /// The first bit, counted from the start of the record.
    pub low: u32,
    /// Zero for a field that is checked and not stored.
    pub width: u32,
    pub shown: Shown,
    pub rules: &'static RecordRules,
}

/// When a dump has a line for a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Store!)]
pub enum Shown {
    Always,
    /// Only this crate knows the field.
    UnlessZero,
    Never,
}

#[derive(Debug, Store!)]
pub struct RecordRules {
    pub max: u64,
    pub signed: bool,
    pub names: Option<&'static ValueNames>,
    pub default: RecordDefault,
    /// Other defaults, each under a condition.
    pub when: &'static [(&'static str, u64)],
    /// Whether it can only be its default.
    pub fixed: bool,
    pub granule: Option<Granule>,
    pub within: Option<Within>,
    /// The register file whose size it declares.
    pub registers: Option<&'static str>,
}

#[derive(Debug, Store!)]
pub enum RecordDefault {
    Required,
    Number {
        value: u64,
    },
    /// One of the three numbers of the processor's version.
    Version {
        part: usize,
    },
    /// Rows and their weights. It is also the least value allowed.
    Sum {
        terms: &'static [(usize, u64)],
    },
}

/// A count stored as the number of blocks it fills, less one.
#[derive(Debug, Store!)]
pub struct Granule {
    /// The size of a block, by the value of the row `by`.
    pub sizes: &'static [u64],
    pub by: Option<usize>,
    /// Added to the count first.
    pub extra: u64,
    /// If there are any, a text adds the most that those of these rows which are not zero ask for.
    pub extra_if: &'static [(usize, u64)],
    /// Conditions under which a text stores this total, whatever its count.
    pub always: &'static [(&'static str, u64)],
    /// Whether the count must be whole blocks.
    pub exact: bool,
    /// The size of the blocks that the hardware hands out, if it is larger. Otherwise 1.
    pub allocated: u64,
    pub at_least: Option<Floor>,
}

/// A count is raised to the value of the row `field`, while the row `when` is not zero.
#[derive(Debug, Store!)]
pub struct Floor {
    pub field: usize,
    pub when: usize,
}

/// `(value + plus) * unit` may not pass the row `limit`.
#[derive(Debug, Store!)]
pub struct Within {
    pub limit: usize,
    pub plus: Option<usize>,
    pub unit: u64,
    /// The register file that gets what is left.
    pub rest: Option<&'static str>,
}
