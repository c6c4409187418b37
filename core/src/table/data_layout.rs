//! The kinds of token in a data-layout string.

use macro_rules_attribute::derive;

use super::stored::Store;

#[derive(Debug, Store!)]
pub struct DataLayoutTable {
    pub defaults: &'static str,
    pub import_defaults: &'static str,
    /// Longer prefixes first.
    pub kinds: &'static [LayoutTokenKind],
}

#[derive(Debug, Store!)]
pub struct LayoutTokenKind {
    pub name: &'static str,
    pub prefix: &'static str,
    /// One of these must follow the prefix. Each has its word in DLTI.
    pub letter: &'static [(char, &'static str)],
    /// Any of these may follow the prefix.
    pub flags: &'static str,
    /// The parameter that may not be zero if there are flags.
    pub flags_need: Option<usize>,
    /// Whether the first parameter has no colon before it.
    pub has_head: bool,
    /// If `(name)` may come before the first colon, the names that it cannot be.
    pub reserved_names: Option<&'static [&'static str]>,
    pub parameters: &'static [LayoutParameter],
    /// Any number of these may follow, and tokens of this kind add up.
    pub more: Option<LayoutParameter>,
    pub key: Option<usize>,
    pub pinned: Option<PinnedParameter>,
    /// Whether anything at all may follow the prefix.
    pub ignored: bool,
    pub dlti: Option<DltiEntry>,
}

#[derive(Debug, Store!)]
pub struct LayoutParameter {
    pub label: &'static str,
    pub min: u32,
    pub max: u32,
    /// Whether it is a power of two times the bits of a byte.
    pub alignment: bool,
    pub default: ParameterDefault,
    pub at_least: Option<usize>,
    pub at_most: Option<usize>,
}

#[derive(Debug, Store!)]
pub enum ParameterDefault {
    Required,
    Number { value: u32 },
    SameAs { parameter: usize },
}

/// The only value that `parameter` may have in the token with this `key`.
#[derive(Debug, Store!)]
pub struct PinnedParameter {
    pub key: u32,
    pub parameter: usize,
    pub value: u32,
}

#[derive(Debug, Store!)]
pub struct DltiEntry {
    pub key: &'static str,
    pub zero_key: Option<&'static str>,
    pub value: &'static str,
    /// The keys that DLTI can state; all, if it is empty.
    pub only: &'static [u32],
    pub omit_zero: bool,
}
