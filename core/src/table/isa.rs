//! An instruction set: its names, forms and decoding tree.

use super::{
    Behaviour, CodeObject, Format, HighBits, Layout, NameTable, RecordLayout, RegisterFile, Short,
};
use crate::Register;

#[derive(Debug)]
pub struct Isa {
    /// The size in bytes of the shortest format, and so of an undecodable word.
    pub word_size: u8,
    /// Printed mnemonics, in the order of `rows`, then aliases.
    pub mnemonics: NameTable,
    /// Packed, as are `candidates` and the forms, which makes them quick to compile.
    pub rows: &'static [[u8; 10]],
    /// The row of each alias.
    pub aliases: &'static [u16],
    /// The endings that pick an encoding, longest first.
    pub suffixes: &'static [Short],
    pub tree: &'static [u8],
    /// The forms that the leaves of `tree` point into.
    pub candidates: &'static [[u8; 2]],
    /// Most specific first.
    pub formats: &'static [&'static Format],
    pub behaviours: &'static [&'static Behaviour],
    pub register_files: &'static [&'static RegisterFile],
    /// What goes before a register's number. One comes before any that it starts with.
    pub prefixes: &'static [(Short, &'static RegisterFile)],
    /// Every other name that operands and modifiers use, and what each is.
    pub words: NameTable,
    pub meanings: &'static [WordMeaning],
    /// What stands between the two halves of a paired instruction.
    pub joiner: Option<&'static str>,
    pub warnings: super::Warnings,
    /// The definition files that rows come from.
    pub files: &'static [&'static str],
    pub layouts: &'static [&'static Layout],
    pub records: &'static [&'static RecordLayout],
    pub code_object: Option<&'static CodeObject>,
    pub high_bits: Option<&'static HighBits>,
    pub pipeline: Option<&'static super::Pipeline>,
    pub ir: Option<&'static super::Ir>,
}

/// One mnemonic.
#[derive(Debug, Clone, Copy)]
pub struct Row {
    pub first_form: u16,
    pub end_form: u16,
    pub behaviour: u16,
    pub file: u16,
    pub line: u16,
}

/// One mnemonic in one encoding.
#[derive(Debug, Clone, Copy)]
pub struct Form {
    /// Its fixed bits and opcode, with the defaults of modifiers and the usual fill.
    pub bits: u128,
    pub shape: u16,
    pub row: u16,
    /// The row of the second half of a pair.
    partner: u16,
    /// That of its shape again, which spares the encoder a look at each shape.
    suffix: u16,
}

impl Form {
    /// Stands for no partner and for no suffix.
    const NONE: u16 = u16::MAX;

    #[inline(always)]
    pub fn unpack(bytes: &[u8; 24]) -> Self {
        let word = |at: usize| u16::from_le_bytes([bytes[16 + 2 * at], bytes[17 + 2 * at]]);
        let bits = u128::from_le_bytes(bytes.as_chunks().0[0]);
        Self { bits, shape: word(0), row: word(1), partner: word(2), suffix: word(3) }
    }

    #[inline(always)]
    pub fn partner(self) -> Option<u16> {
        Some(self.partner).filter(|&row| row != Self::NONE)
    }

    /// Whether it has this partner, and this suffix if one is asked for.
    #[inline(always)]
    pub fn is_for(self, partner: Option<u16>, suffix: Option<u8>) -> bool {
        self.partner == partner.unwrap_or(Self::NONE)
            && suffix.is_none_or(|it| self.suffix == it.into())
    }
}

impl Isa {
    #[inline(always)]
    pub fn row(&self, index: u16) -> Row {
        let words = self.rows[usize::from(index)].as_chunks().0;
        let word = |at: usize| u16::from_le_bytes(words[at]);
        Row {
            first_form: word(0),
            end_form: word(1),
            behaviour: word(2),
            file: word(3),
            line: word(4),
        }
    }

    /// The forms that `bits` may be, found by walking [`Self::tree`].
    ///
    /// A node is four bytes. A branch has a field's width and lowest bit, and its first child in 16
    /// bits. A leaf has zero, a number of candidates, and the first of them.
    #[inline(always)]
    pub fn candidates_for(&self, bits: u128) -> impl Iterator<Item = u16> {
        let (nodes, words) = (self.tree.as_chunks().0, [bits as u64, (bits >> 64) as u64]);
        let mut index = 0;
        loop {
            let [width, low, first @ ..]: [u8; 4] = nodes[index];
            let (low, first) = (usize::from(low), usize::from(u16::from_le_bytes(first)));
            if width == 0 {
                return self.candidates[first..first + low]
                    .iter()
                    .map(|&it| u16::from_le_bytes(it));
            }
            index = first + (words[low >> 6 & 1] >> (low & 63) & ((1 << width) - 1)) as usize;
        }
    }
}

/// What a word can stand for. One word can have several meanings.
#[derive(Debug)]
pub struct WordMeaning {
    pub register: Option<Register>,
    /// The printed spelling, if it is an operand such as `off`.
    pub operand: Option<&'static str>,
    /// The register that such an operand's value comes from.
    pub reads: Option<Register>,
    /// Whether it is a modifier with no value.
    pub is_flag: bool,
    /// Whether it is a modifier that a colon and a value follow.
    pub is_key: bool,
    /// Whether it is a value that follows a key.
    pub is_argument: bool,
    /// The structured value that may follow it as a key.
    pub layout: Option<&'static Layout>,
}
