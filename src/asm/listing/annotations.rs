//! What a listing says about places in one section, besides their bytes.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::fmt::{self, Write};
use core::ops::Range;

use super::outline::Outline;
use super::pins::Pins;
use super::warning::Warnings;
use crate::object::RelocationKind;
use crate::object::dwarf::lines::Loc;
use crate::table::RelocationPart;

pub enum Annotation {
    /// The symbol of this name ends here.
    End(String),
    /// What follows is aligned to this many bytes.
    Align(u64),
    /// A symbol, and the directives that come before it.
    Symbol {
        name: String,
        directives: String,
    },
    Warning(String),
    /// A row of the line table.
    Loc(Loc),
    /// An instruction that takes the program counter. Its label is on its own line, so that no
    /// edit comes between the two.
    Anchor,
    /// A literal that holds `target - anchor - less`. Both are offsets in this section.
    Distance {
        target: usize,
        anchor: usize,
        less: i64,
        part: RelocationPart,
    },
    /// With an `anchor`, the code counts from there and not from the relocated bytes.
    Relocation {
        kind: RelocationKind,
        symbol: String,
        addend: i64,
        anchor: Option<usize>,
        referent: Referent,
    },
}

/// What the assembler will know of a relocation's symbol.
#[derive(Clone, Copy)]
pub enum Referent {
    Constant,
    /// A local one, at this offset in the relocation's own section.
    Near(u64),
    /// A local one elsewhere.
    Far,
    Global,
}

impl Annotation {
    /// The order of annotations at one offset.
    pub fn rank(&self) -> u8 {
        match self {
            Self::End(_) => 0,
            Self::Align(_) => 1,
            Self::Symbol { .. } => 2,
            _ => 3,
        }
    }
}

/// A section's bytes, and all that is known about them.
pub struct Annotations<'a> {
    pub data: &'a [u8],
    /// The name of the section; raw code has none.
    pub section: Option<&'a str>,
    /// The address of the first byte, for comments.
    pub address: u64,
    /// Whether the section says that it holds only strings.
    pub is_text: bool,
    pub labels: Labels,
    pub pins: Pins,
    /// One for each line of code, in order.
    pub outlines: Vec<Outline>,
    pub list: Vec<(u64, Annotation)>,
    /// For each relocated literal, the anchor of the reference it is part of, once that is known.
    pub anchors: BTreeMap<usize, Option<usize>>,
}

impl<'a> Annotations<'a> {
    pub fn new(data: &'a [u8], section: Option<&'a str>, prefix: String) -> Self {
        let labels = Labels {
            prefix,
            origin: 0,
            bits: vec![0; data.len() / 64 + 2],
            names: BTreeMap::new(),
        };
        Self {
            data,
            section,
            address: 0,
            is_text: false,
            labels,
            pins: Pins::default(),
            outlines: Vec::new(),
            list: Vec::new(),
            anchors: BTreeMap::new(),
        }
    }

    /// Adds a warning, which the listing also has as a comment.
    pub fn warn(&mut self, warnings: &mut Warnings, offset: usize, message: fmt::Arguments<'_>) {
        let message = warnings.add(self.section, Some(offset as u64), message);
        self.list
            .extend(message.map(|message| (offset as u64, Annotation::Warning(message.into()))));
    }
}

/// The places that something refers to. One with no symbol is named after its offset.
pub struct Labels {
    prefix: String,
    /// It is added to the offset in a name.
    pub origin: u64,
    /// A bit for each byte, which is all the memory that a label takes.
    bits: Vec<u64>,
    /// The local symbols, which serve as labels.
    pub names: BTreeMap<u64, String>,
}

impl Labels {
    /// Asks for a label at `offset`, which is at most the length of the data.
    #[inline]
    pub fn add(&mut self, offset: usize) {
        if !self.names.contains_key(&(offset as u64)) {
            self.bits[offset / 64] |= 1 << (offset % 64);
        }
    }

    /// The first offset in `range` that needs a made-up label.
    pub fn first_in(&self, range: Range<usize>) -> Option<usize> {
        let words = range.start / 64..range.end.div_ceil(64).min(self.bits.len());
        let mut found = words.filter_map(|word| {
            let bits = self.bits[word] & u64::MAX << range.start.saturating_sub(word * 64);
            (bits != 0).then(|| word * 64 + bits.trailing_zeros() as usize)
        });
        found.next().filter(|offset| range.contains(offset))
    }

    /// Appends the name of the label at `offset`.
    pub fn write(&self, offset: u64, out: &mut impl Write) {
        _ = match self.names.get(&offset) {
            Some(name) => out.write_str(name),
            None => write!(out, "{}{:x}", self.prefix, self.origin.wrapping_add(offset)),
        };
    }

    /// The label of a [`Annotation::Anchor`].
    pub fn anchor(&self, offset: usize) -> String {
        alloc::format!("{}pc{offset:x}", self.prefix)
    }

    pub fn name(&self, offset: u64) -> String {
        let mut name = String::new();
        self.write(offset, &mut name);
        name
    }
}
