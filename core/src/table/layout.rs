//! Immediates: named fields over bits, and the notations that spell them.

use core::ops::Deref;

use macro_rules_attribute::derive;

use super::stored::Store;
use super::{Field, Lazy};

/// A perfect hash from a name to a value, which keeps the order of its names.
pub type NameMap<T> = phf::OrderedMap<&'static str, T>;

/// An immediate made of named fields, and the styles it is written in.
#[derive(Debug)]
pub struct Layout(#[doc(hidden)] pub Lazy<LayoutTable>);

#[doc(hidden)]
impl Deref for Layout {
    type Target = LayoutTable;

    #[inline]
    fn deref(&self) -> &LayoutTable {
        &self.0
    }
}

#[derive(Debug, Store!)]
pub struct LayoutTable {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub bits: u32,
    /// Whether a value that assembly has no other text for is written in hexadecimal.
    pub hex: bool,
    /// Whether a value that no style has text for is invalid.
    pub closed: bool,
    pub fields: &'static [LayoutField],
    /// The index of each field.
    pub field_names: NameMap<usize>,
    pub notations: &'static [Notation],
}

/// One field of a [`Layout`].
#[derive(Debug, Store!)]
pub struct LayoutField {
    #[doc(hidden)]
    pub name: &'static str,
    #[doc(hidden)]
    pub bits: Field,
    /// The value that all zeros stand for.
    #[doc(hidden)]
    pub min: u64,
    #[doc(hidden)]
    pub spare: bool,
    #[doc(hidden)]
    pub names: Option<&'static ValueNames>,
}

/// A way to write an immediate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Store!)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "snake_case"))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Style {
    /// Decimal.
    #[cfg_attr(feature = "serde", serde(skip))]
    Number,
    /// As in assembly.
    Asm,
    /// As in LLVM's machine IR.
    Mir,
    /// As in PTX.
    Ptx,
}

#[derive(Debug, Store!)]
pub struct Notation {
    /// `None` if it is read but never written.
    pub style: Option<Style>,
    /// The bits of all that the text leaves out.
    pub default: u64,
    /// The first that can show a value is written.
    pub forms: &'static [Template],
    pub list: Option<ItemList>,
    pub union: Option<Union>,
}

/// Items in any order, each at most once.
#[derive(Debug, Store!)]
pub struct ItemList {
    pub prefix: &'static [TemplatePiece],
    pub items: &'static [Template],
    /// Items that are only read.
    pub other_items: &'static [Template],
    /// The bits of the items that are never left out.
    pub required: u64,
    /// The first is written.
    pub joins: &'static [&'static str],
    pub suffix: &'static [TemplatePiece],
    /// Whether all items are written when none differs from its default.
    pub full_when_empty: bool,
    pub last_wins: bool,
}

/// Named constants joined by `|`, and read as an expression.
#[derive(Debug, Store!)]
pub struct Union {
    pub base: Slot,
    pub flags: &'static ValueNames,
}

/// Text with slots for values.
#[derive(Debug, Clone, Copy, Store!)]
pub struct Template {
    pub pieces: &'static [TemplatePiece],
    /// The bits that it gives a value.
    pub owns: u64,
    /// Those of them that are in no slot, and their value.
    pub fixed_mask: u64,
    pub fixed: u64,
}

#[derive(Debug, Clone, Copy, Store!)]
pub struct TemplatePiece {
    pub token: TemplateToken,
    /// Whether a blank is written before it.
    pub spaced: bool,
    /// Whether it continues a word, so that no blank may come before it.
    pub glued: bool,
    pub boundary: Boundary,
}

#[derive(Debug, Clone, Copy, Store!)]
pub enum TemplateToken {
    Text {
        text: &'static str,
    },
    /// Any expression of this value is read.
    Constant {
        value: u64,
    },
    Slot {
        slot: Slot,
    },
}

/// What may not come straight after a piece.
#[derive(Debug, Clone, Copy, Store!)]
pub enum Boundary {
    Nothing,
    Alphanumeric,
    /// An underscore either.
    Word,
}

#[derive(Debug, Clone, Copy, Store!)]
pub struct Slot {
    pub bits: Field,
    pub names: Option<&'static ValueNames>,
    pub digits: Option<Digits>,
    /// The value that all zeros stand for.
    pub min: u64,
    pub max: u64,
    /// Whether a larger number is read as `max`.
    pub saturates: bool,
}

/// How a slot takes a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Store!)]
pub enum Digits {
    Expression,
    /// An expression, stored in two's complement.
    Signed,
    Decimal,
    Hex,
}

/// Names for numbers. Of several names for one number, the first is written.
#[derive(Debug, Store!)]
pub struct ValueNames {
    pub values: NameMap<u64>,
    /// How many of them can be written. Those come first, in ascending order.
    pub printed: usize,
    pub longest: usize,
}

impl ValueNames {
    #[inline]
    pub fn value(&self, name: &str) -> Option<u64> {
        self.values.get(name).copied()
    }

    #[inline]
    pub fn name(&self, value: u64) -> Option<&'static str> {
        let printed = &self.values.entries[..self.printed];
        let index = printed.partition_point(|&(_, known)| known < value);
        printed.get(index).filter(|(_, known)| *known == value).map(|(name, _)| *name)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&'static str, u64)> + Clone + use<> {
        self.values.entries.iter().copied()
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.entries().map(|(name, _)| name)
    }
}
