//! A processor in one of its modes: where all work with instructions starts.

use alloc::vec::Vec;
use core::fmt;
use core::panic::{RefUnwindSafe, UnwindSafe};

use super::phrase::Sentence;
use crate::expr::NoSymbols;
use crate::layout::{Layout, RecordLayout};
use crate::table::{Cell, CodeObject, Dialect, Isa, Lazy, LazyList, Packed, Shape};
use crate::text::Cursor;
use crate::{ByteOrder, Instruction, Opcode, Operand, Register, RegisterFile, Result};

/// A processor, in one mode and one edition if it has several.
///
/// ```
/// use isaform::Arch;
///
/// let arch = Arch::by_name("gfx1250").unwrap();
/// assert_eq!(Arch::by_version([12, 5, 0]), Some(arch));
///
/// let instruction = arch.parse("v_add_f32 v0, 1.0, v1")?;
/// assert_eq!(*instruction.to_bytes(), [0xf2, 0x02, 0x00, 0x06]);
/// assert_eq!(arch.decode(&instruction.to_bytes())?.to_string(), "v_add_f32_e32 v0, 1.0, v1");
/// # Ok::<(), isaform::Error>(())
/// ```
pub struct Arch {
    #[doc(hidden)]
    pub name: &'static str,
    #[doc(hidden)]
    pub version: [u8; 3],
    #[doc(hidden)]
    pub is_default: bool,
    /// A bit for each feature of its instruction set that it does not have.
    #[doc(hidden)]
    pub lacks: u16,
    #[doc(hidden)]
    pub mode: Option<&'static str>,
    #[doc(hidden)]
    pub edition: Option<&'static str>,
    #[doc(hidden)]
    pub relatives: Link<Relatives>,
    #[doc(hidden)]
    pub isa: &'static Lazy<Isa>,
    /// Apart from `isa`, so that a search for an object's processor unpacks little.
    #[doc(hidden)]
    pub code_object: Option<&'static Lazy<CodeObject>>,
    /// Grouped by row, in the order that the parser prefers them.
    #[doc(hidden)]
    pub forms: Packed<24>,
    #[doc(hidden)]
    pub shapes: LazyList<Shape>,
}

/// The architectures that one processor leads to.
pub struct Relatives {
    /// For each edition, the same processor in each of its modes.
    pub editions: &'static [&'static [Arch]],
    /// The processors that were defined with it.
    pub peers: &'static [&'static Arch],
}

/// A reference to something that refers back. Only a `static` can be made so in one step.
pub enum Link<T: 'static> {
    Static(&'static T),
    /// The compiler fills it in before it hands anything out.
    Later(&'static Cell<T>),
}

// The cell never changes once it can be seen.
impl<T> RefUnwindSafe for Link<T> {}
impl<T> UnwindSafe for Link<T> {}

impl Arch {
    #[doc(hidden)]
    pub fn relatives(&self) -> &'static Relatives {
        match self.relatives {
            Link::Static(relatives) => relatives,
            Link::Later(cell) => cell.get().unwrap_or(&Relatives { editions: &[], peers: &[] }),
        }
    }

    #[doc(hidden)]
    #[inline]
    pub fn code_object(&self) -> Option<&'static CodeObject> {
        self.code_object.map(Lazy::force)
    }

    /// The word that pads code, in memory order.
    #[doc(hidden)]
    pub fn code_padding(&self) -> [u8; 4] {
        let mut bytes = self.code_object().map_or(0, |it| it.padding).to_le_bytes();
        self.byte_order().arrange(&mut bytes);
        bytes
    }

    /// Unpacks now the tables that parsing, encoding, decoding and printing would unpack as they
    /// came to need them. After this, those allocate only to report an error.
    pub fn preload(&self) {
        self.shapes.iter().for_each(drop);
        self.isa.behaviours.iter().for_each(|behaviour| _ = behaviour.force());
        _ = (
            self.isa.formats.force(),
            self.isa.meanings.force(),
            self.isa.warnings.of_forms.force(),
        );
        self.layouts().iter().for_each(|layout| _ = layout.0.force());
    }

    /// The processor's name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its major, minor and stepping number.
    pub fn version(&self) -> [u8; 3] {
        self.version
    }

    /// The order of the bytes of its instructions and its data.
    #[inline]
    pub fn byte_order(&self) -> ByteOrder {
        self.isa.byte_order
    }

    /// The mode it is in, such as `wave32`, if its definitions have modes.
    pub fn mode(&self) -> Option<&'static str> {
        self.mode
    }

    /// The same processor in each of its modes, the usual one first.
    pub fn modes(&self) -> &'static [Self] {
        let mut editions = self.relatives().editions.iter().copied();
        editions.find(|modes| modes[0].edition == self.edition).unwrap_or_default()
    }

    /// Whether it is in the first of its modes, or has none.
    pub fn is_in_usual_mode(&self) -> bool {
        self.modes().first().is_none_or(|usual| usual == self)
    }

    /// The same processor in another mode, if it has that mode.
    pub fn in_mode(&self, mode: &str) -> Option<&'static Self> {
        self.modes().iter().find(|arch| arch.mode == Some(mode))
    }

    /// The size in bytes of its shortest instruction.
    pub fn word_size(&self) -> usize {
        self.isa.word_size.into()
    }

    /// Every instruction it has, in the order of the definitions.
    pub fn opcodes(&'static self) -> impl ExactSizeIterator<Item = Opcode> {
        let all = (0..self.isa.rows.len() as u16).map(move |row| Opcode::from_row(self, row));
        Vec::from_iter(all.filter(|opcode| opcode.is_present())).into_iter()
    }

    /// Whether it has the features that forms of this shape need.
    #[inline(always)]
    #[doc(hidden)]
    pub fn has(&self, shape: &Shape) -> bool {
        shape.needs & self.lacks == 0
    }

    /// The instruction that the definitions give this `role`, such as `nop`.
    pub fn with_role(&'static self, role: &str) -> Option<Opcode> {
        let mut all = (0..self.isa.rows.len() as u16).map(|row| Opcode::from_row(self, row));
        all.find(|opcode| opcode.role() == Some(role) && opcode.is_present())
    }

    /// Its sets of registers.
    pub fn register_files(&self) -> &'static [&'static RegisterFile] {
        self.isa.register_files
    }

    /// The set of registers that the definitions call `name`.
    pub fn register_file(&self, name: &str) -> Option<&'static RegisterFile> {
        self.register_files().iter().copied().find(|file| file.name() == name)
    }

    /// Its structured immediates.
    pub fn layouts(&self) -> &'static [&'static Layout] {
        self.isa.layouts
    }

    /// The structured immediate that the definitions call `name`.
    pub fn layout(&self, name: &str) -> Option<&'static Layout> {
        self.layouts().iter().copied().find(|layout| layout.is_named(name))
    }

    /// Its records.
    pub fn records(&self) -> &'static [&'static RecordLayout] {
        self.isa.records
    }

    /// The record that the definitions call `name`.
    pub fn record(&self, name: &str) -> Option<&'static RecordLayout> {
        self.records().iter().copied().find(|record| record.name() == name)
    }

    /// Parses a register or a range, such as `v[0:3]` or `vcc_lo`.
    pub fn parse_register(&self, text: &str) -> Result<Register> {
        self.parse_operand(text)?.register().ok_or_else(|| Cursor::new(text).expected("a register"))
    }

    /// Parses one operand, such as `-|v1|`.
    pub fn parse_operand(&self, text: &str) -> Result<Operand> {
        let mut cursor = Cursor::new(text);
        cursor.peek();
        let operand = Operand::parse(self.isa, &mut cursor, &mut NoSymbols)?;
        cursor.expect_end_of_text().map(|()| operand)
    }

    /// Parses and encodes one instruction. A comment may follow it.
    pub fn parse(&'static self, text: &str) -> Result<Instruction> {
        let mut cursor = Cursor::new(text);
        let instruction = match Sentence::parse(self, &mut cursor, &mut NoSymbols)? {
            Some(sentence) => sentence.encode_one()?.instructions[0],
            None => crate::Statement::parse(self, &mut cursor, &mut NoSymbols)?.encode()?,
        };
        cursor.expect_end_of_text().map(|()| instruction)
    }

    /// As [`Self::parse`], but the line may be a pseudo-instruction that stands for several.
    pub fn expand(&'static self, text: &str) -> Result<Vec<Instruction>> {
        let mut cursor = Cursor::new(text);
        let Some(sentence) = Sentence::parse(self, &mut cursor, &mut NoSymbols)? else {
            return self.parse(text).map(|instruction| Vec::from([instruction]));
        };
        cursor.expect_end_of_text()?;
        Ok(sentence.encode_alone()?.instructions.to_vec())
    }

    #[doc(hidden)]
    #[inline]
    pub fn dialect(&self) -> Option<&'static Dialect> {
        self.isa.phrasebook.map(|book| &book.dialect)
    }
}

impl PartialEq for Arch {
    fn eq(&self, other: &Self) -> bool {
        core::ptr::eq(self, other)
    }
}

impl Eq for Arch {}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Debug for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        let edition = self.edition.filter(|_| !self.is_in_usual_edition());
        self.mode.into_iter().chain(edition).try_for_each(|name| write!(f, " ({name})"))
    }
}
