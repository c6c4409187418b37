//! An instruction set: its names, forms and decoding tree.

use macro_rules_attribute::derive;

use super::stored::Store;
use super::{
    Behaviour, Format, HighBits, Layout, Lazy, NameTable, Packed, RecordLayout, Register,
    RegisterFile, Short,
};

#[derive(Debug, Store!)]
pub struct Isa {
    /// The size in bytes of the shortest format, and so of an undecodable word.
    pub word_size: u8,
    pub byte_order: super::ByteOrder,
    /// Printed mnemonics, in the order of `rows`, then aliases.
    pub mnemonics: NameTable,
    pub rows: Packed<10>,
    /// The row of each alias.
    pub aliases: &'static [u16],
    /// The endings that pick an encoding, longest first.
    pub suffixes: &'static [Short],
    pub tree: Packed<4>,
    /// The forms that the leaves of `tree` point into.
    pub candidates: Packed<2>,
    /// Most specific first.
    pub formats: Lazy<&'static [&'static Format]>,
    pub behaviours: &'static [Lazy<Behaviour>],
    pub register_files: &'static [&'static RegisterFile],
    /// What goes before a register's number. One comes before any that it starts with.
    pub prefixes: &'static [(Short, &'static RegisterFile)],
    /// Every other name that operands and modifiers use, and what each is.
    pub words: NameTable,
    pub meanings: Lazy<&'static [WordMeaning]>,
    /// What stands between the two halves of a paired instruction.
    pub joiner: Option<&'static str>,
    pub warnings: super::Warnings,
    /// The definition files that rows come from.
    pub files: &'static [&'static str],
    pub overrides: Lazy<&'static [Override]>,
    pub layouts: &'static [&'static Layout],
    /// Those of all its layouts, which every source needs at its start.
    pub constants: &'static [(&'static str, u64)],
    pub records: &'static [&'static RecordLayout],
    pub high_bits: Option<&'static HighBits>,
    pub pipeline: Option<&'static Lazy<super::Pipeline>>,
    pub ir: Option<&'static Lazy<super::Ir>>,
    pub semantics: Option<&'static Lazy<super::Semantics>>,
    pub phrasebook: Option<&'static super::Phrasebook>,
    /// The size of the units whose bytes are turned round in memory; or 0, if none are.
    pub turned_unit: u8,
}

/// A place where a folder changes a row that it inherits.
#[derive(Debug, Store!)]
pub struct Override {
    pub row: u16,
    pub file: u16,
    pub line: u16,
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

impl Row {
    pub fn pack(self) -> [u8; 10] {
        pack_words([self.first_form, self.end_form, self.behaviour, self.file, self.line])
    }

    #[inline(always)]
    fn unpack(bytes: &[u8; 10]) -> Self {
        let [first_form, end_form, behaviour, file, line] = unpack_words(bytes);
        Self { first_form, end_form, behaviour, file, line }
    }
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
    suffix: u8,
    pub rivals: Rivals,
}

/// How the other forms of a mnemonic bear on the text of one.
#[derive(Debug, Clone, Copy, Default)]
pub struct Rivals(u8);

impl Rivals {
    const MIXED: u8 = 0x40;
    const SHADOWED: u8 = 0x80;

    pub fn new(fewest_operands: u8, have_other_syntax: bool, may_take_its_text: bool) -> Self {
        let flags = (Self::MIXED * u8::from(have_other_syntax))
            | (Self::SHADOWED * u8::from(may_take_its_text));
        Self(fewest_operands | flags)
    }

    /// The fewest operands that any of them is written with.
    #[inline]
    pub fn fewest_operands(self) -> usize {
        (self.0 % Self::MIXED).into()
    }

    /// Whether they differ in `Shape::syntax`, so that the parser must try each.
    #[inline]
    pub fn have_other_syntax(self) -> bool {
        self.0 & Self::MIXED != 0
    }

    /// Whether its text may be read as another form, so that the printer must find out.
    #[inline]
    pub fn may_take_its_text(self) -> bool {
        self.0 & Self::SHADOWED != 0
    }
}

impl Form {
    const NO_PARTNER: u16 = u16::MAX;
    pub const NO_SUFFIX: u8 = u8::MAX;

    pub fn new(bits: u128, shape: u16, row: u16, partner: Option<u16>, suffix: Option<u8>) -> Self {
        let (partner, suffix) =
            (partner.unwrap_or(Self::NO_PARTNER), suffix.unwrap_or(Self::NO_SUFFIX));
        Self { bits, shape, row, partner, suffix, rivals: Rivals::default() }
    }

    pub fn pack(self) -> [u8; 24] {
        let mut bytes = [0; 24];
        bytes[..16].copy_from_slice(&self.bits.to_le_bytes());
        bytes[16..22].copy_from_slice(&pack_words::<6>([self.shape, self.row, self.partner]));
        bytes[22..].copy_from_slice(&[self.suffix, self.rivals.0]);
        bytes
    }

    #[inline(always)]
    pub fn unpack(bytes: &[u8; 24]) -> Self {
        let bits = u128::from_le_bytes(bytes.as_chunks().0[0]);
        let [shape, row, partner] = unpack_words(&bytes[16..22]);
        Self { bits, shape, row, partner, suffix: bytes[22], rivals: Rivals(bytes[23]) }
    }

    #[inline(always)]
    pub fn partner(self) -> Option<u16> {
        Some(self.partner).filter(|&row| row != Self::NO_PARTNER)
    }

    /// Whether it has this partner, and this suffix if one is asked for.
    #[inline(always)]
    pub fn is_for(self, partner: Option<u16>, suffix: Option<u8>) -> bool {
        self.partner == partner.unwrap_or(Self::NO_PARTNER)
            && suffix.is_none_or(|it| self.suffix == it)
    }
}

/// A node of the decoding tree.
#[derive(Debug, Clone, Copy)]
pub enum Node {
    /// Its children, from `first` on, are for the values of these bits, which lie in one word.
    Branch { low: u8, width: u8, first: u16 },
    /// Its forms are so many candidates from `first` on.
    Leaf { count: u8, first: u16 },
}

impl Node {
    pub fn pack(self) -> [u8; 4] {
        let (width, byte, first) = match self {
            Self::Branch { low, width, first } => (width, low, first),
            Self::Leaf { count, first } => (0, count, first),
        };
        pack_words([u16::from_le_bytes([width, byte]), first])
    }

    #[inline(always)]
    fn unpack([width, byte, first @ ..]: [u8; 4]) -> Self {
        let first = u16::from_le_bytes(first);
        match width {
            0 => Self::Leaf { count: byte, first },
            _ => Self::Branch { low: byte, width, first },
        }
    }
}

fn pack_words<const N: usize>(words: impl AsRef<[u16]>) -> [u8; N] {
    core::array::from_fn(|index| words.as_ref()[index / 2].to_le_bytes()[index % 2])
}

#[inline(always)]
fn unpack_words<const N: usize>(bytes: &[u8]) -> [u16; N] {
    // `array::from_fn` is not inlined here, which would make assembling a quarter slower.
    let mut words = [0; N];
    let mut index = 0;
    while index < N {
        words[index] = u16::from_le_bytes([bytes[2 * index], bytes[2 * index + 1]]);
        index += 1;
    }
    words
}

impl Isa {
    #[inline(always)]
    pub fn row(&self, index: u16) -> Row {
        Row::unpack(&self.rows[usize::from(index)])
    }

    /// The forms that `bits` may be, found by walking [`Self::tree`].
    #[inline(always)]
    pub fn candidates_for(&self, bits: u128) -> impl Iterator<Item = u16> {
        let (words, mut index) = ([bits as u64, (bits >> 64) as u64], 0);
        loop {
            match Node::unpack(self.tree[index]) {
                Node::Branch { low, width, first } => {
                    let value = words[usize::from(low >> 6 & 1)] >> (low & 63) & ((1 << width) - 1);
                    index = usize::from(first) + value as usize;
                }
                Node::Leaf { count, first } => {
                    let forms =
                        &self.candidates[first.into()..usize::from(first) + usize::from(count)];
                    return forms.iter().map(|&form| u16::from_le_bytes(form));
                }
            }
        }
    }
}

/// What a word can stand for. One word can have several meanings.
#[derive(Debug, Clone, Copy, Default, Store!)]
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
