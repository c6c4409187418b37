//! The line table: which line of which file each piece of code came from.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use gimli::constants::*;
use indexmap::IndexMap;

use super::writer::{ADDRESS, OFFSET, Writer};
use crate::object::places::Spot;
use crate::object::{Section, SectionId};

/// A special opcode adds `LINE_BASE..LINE_BASE + LINE_RANGE` to the line. The values are LLVM's.
const LINE_BASE: i64 = -5;
const LINE_RANGE: u64 = 14;
/// How many operands each standard opcode has.
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const OPCODE_BASE: u64 = OPERAND_COUNTS.len() as u64 + 1;
/// What `DW_LNS_const_add_pc` adds to the address.
const CONSTANT_STEP: u64 = (255 - OPCODE_BASE) / LINE_RANGE;
/// Stands for a file number that is skipped, since the table is a plain list.
const SKIPPED: &[u8] = b"<unknown>";

/// A file that code came from. Its names need not be UTF-8.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct File {
    pub directory: Vec<u8>,
    pub name: Vec<u8>,
    pub md5: Option<[u8; 16]>,
    pub source: Option<Vec<u8>>,
}

/// What one `.loc` says.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Loc {
    pub file: u32,
    pub line: u32,
    pub column: u32,
    pub isa: u32,
    pub discriminator: u32,
    pub is_stmt: bool,
    /// One for each of [`Loc::MARKS`].
    pub marks: [bool; 3],
}

impl Loc {
    /// The flags that hold for one row only, with the opcode that sets each.
    pub const MARKS: [(&str, DwLns); 3] = [
        ("basic_block", DW_LNS_set_basic_block),
        ("prologue_end", DW_LNS_set_prologue_end),
        ("epilogue_begin", DW_LNS_set_epilogue_begin),
    ];

    /// The state of a line program before its first row.
    pub const START: Self = Self {
        file: 1,
        line: 1,
        column: 0,
        isa: 0,
        discriminator: 0,
        is_stmt: true,
        marks: [false; 3],
    };

    /// What follows `.loc`. A source keeps `is_stmt` from one to the next, so it says a change.
    pub fn display(self, was_stmt: bool) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            write!(f, "{} {} {}", self.file, self.line, self.column)?;
            let mut marks = Self::MARKS.iter().zip(self.marks).filter(|(_, is_set)| *is_set);
            marks.try_for_each(|((name, _), _)| write!(f, " {name}"))?;
            if self.is_stmt != was_stmt {
                write!(f, " is_stmt {}", u8::from(self.is_stmt))?;
            }
            let numbers = [("isa", self.isa), ("discriminator", self.discriminator)];
            numbers
                .iter()
                .filter(|it| it.1 != 0)
                .try_for_each(|(name, it)| write!(f, " {name} {it}"))
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Row {
    Loc(Loc),
    /// A new sequence starts. The number is the caller's, who is told where it is in the table.
    Break(u32),
}

#[derive(Debug, Default)]
pub struct LineTable {
    /// By number. Only DWARF 5 has a file 0, whose directory is the one that the others start from.
    pub files: BTreeMap<u32, File>,
    /// For each section, in the order of their first use, its rows by ascending offset.
    pub rows: IndexMap<SectionId, Vec<(u64, Row)>>,
}

/// The section that DWARF 5 keeps a table's names in.
pub struct Strings<'a> {
    pub section: SectionId,
    pub data: &'a mut Vec<u8>,
}

impl File {
    /// Its path, for a message.
    pub fn path(&self) -> String {
        let path = std::path::Path::new(&*String::from_utf8_lossy(&self.directory))
            .join(&*String::from_utf8_lossy(&self.name));
        path.to_string_lossy().into_owned()
    }
}

impl LineTable {
    /// Whether it is DWARF 5, and not 4.
    pub fn has_root(&self) -> bool {
        self.files.contains_key(&0)
    }

    /// What holds for the code at a place: the last row at or before it.
    pub fn loc_at(&self, (section, offset): Spot) -> Option<Loc> {
        let rows = self.rows.get(&section)?;
        match rows[..rows.partition_point(|it| it.0 <= offset)].last()? {
            (_, Row::Loc(loc)) => Some(*loc),
            (_, Row::Break(_)) => None,
        }
    }

    /// Appends the table, and gives the offset of each [`Row::Break`] with its number.
    /// `strings` is for DWARF 5.
    pub fn write(
        &self,
        sections: &[Section],
        unit: u8,
        strings: Option<Strings<'_>>,
        out: &mut Writer,
    ) -> Vec<(u32, u64)> {
        let mut breaks = Vec::new();
        out.with_length(|out| {
            match strings {
                Some(_) => out.number(5, 2).bytes(&[ADDRESS, 0]),
                None => out.number(4, 2),
            };
            out.with_length(|out| {
                out.bytes(&[unit, 1, 1, LINE_BASE as u8, LINE_RANGE as u8, OPCODE_BASE as u8]);
                out.bytes(&OPERAND_COUNTS);
                self.write_files(strings, out);
            });
            for (&section, rows) in &self.rows {
                let mut program = Program { out, unit: unit.into(), state: None };
                for &(offset, row) in rows {
                    match row {
                        Row::Loc(loc) => program.row((section, offset), loc),
                        Row::Break(number) => {
                            program.end_sequence(offset);
                            breaks.push((number, program.out.len()));
                        }
                    }
                }
                program.end_sequence(sections[section.0].size());
            }
        });
        breaks
    }

    fn write_files(&self, strings: Option<Strings<'_>>, out: &mut Writer) {
        let root = self.files.get(&0).map_or(&[][..], |root| &root.directory);
        let skipped = File { name: SKIPPED.into(), ..File::default() };
        let last = self.files.keys().next_back().copied().unwrap_or(0);
        let mut directories = Vec::from([root]);
        let files = (u32::from(!self.has_root())..=last).map(|number| {
            let file = self.files.get(&number).unwrap_or(&skipped);
            let (directory, name) =
                if number == 0 { (root, &*file.name) } else { split(file, root) };
            let known = directories.iter().position(|&it| it == directory);
            let index = known.unwrap_or(directories.len());
            directories.extend(known.is_none().then_some(directory));
            (file, name, index as u64)
        });
        let files: Vec<_> = files.collect();

        let Some(mut strings) = strings else {
            directories[1..].iter().for_each(|directory| _ = out.string(directory));
            out.byte(0);
            for (_, name, directory) in files {
                out.string(name).unsigned(directory).bytes(&[0, 0]);
            }
            out.byte(0);
            return;
        };
        out.byte(1).unsigned(DW_LNCT_path.0).unsigned(DW_FORM_line_strp.0);
        out.unsigned(directories.len() as u64);
        directories.iter().for_each(|directory| _ = out.pointer(strings.add(directory), OFFSET));
        let has_md5 = files.iter().all(|(file, ..)| file.md5.is_some());
        let has_source = files.iter().any(|(file, ..)| file.source.is_some());
        let columns = [
            Some((DW_LNCT_path, DW_FORM_line_strp)),
            Some((DW_LNCT_directory_index, DW_FORM_udata)),
            has_md5.then_some((DW_LNCT_MD5, DW_FORM_data16)),
            has_source.then_some((DW_LNCT_LLVM_source, DW_FORM_line_strp)),
        ];
        out.byte(columns.iter().flatten().count() as u8);
        columns
            .iter()
            .flatten()
            .for_each(|(content, form)| _ = out.unsigned(content.0).unsigned(form.0));
        out.unsigned(files.len() as u64);
        for (file, name, directory) in files {
            out.pointer(strings.add(name), OFFSET).unsigned(directory);
            if let Some(md5) = file.md5.filter(|_| has_md5) {
                out.bytes(&md5);
            }
            if has_source {
                out.pointer(strings.add(file.source.as_deref().unwrap_or_default()), OFFSET);
            }
        }
    }
}

/// The directory and the name of a file. With no directory of its own, its name supplies one.
fn split<'a>(file: &'a File, root: &'a [u8]) -> (&'a [u8], &'a [u8]) {
    if !file.directory.is_empty() && file.directory != root {
        return (&file.directory, &file.name);
    }
    match file.name.iter().rposition(|&byte| byte == b'/') {
        Some(slash) if slash + 1 < file.name.len() => {
            (&file.name[..slash.max(1)], &file.name[slash + 1..])
        }
        _ => (root, &file.name),
    }
}

impl Strings<'_> {
    /// The offset of `text`. It is reused if the section has it already, as a listing's does.
    fn add(&mut self, text: &[u8]) -> Spot {
        let mut offset = 0;
        for known in self.data.split_inclusive(|&byte| byte == 0) {
            if known.strip_suffix(&[0]) == Some(text) {
                return (self.section, offset);
            }
            offset += known.len() as u64;
        }
        self.data.extend(text.iter().chain(&[0]));
        (self.section, offset)
    }
}

/// The instructions that lead a reader from one row to the next.
struct Program<'a> {
    out: &'a mut Writer,
    unit: u64,
    /// The last row of the current sequence.
    state: Option<(u64, Loc)>,
}

impl Program<'_> {
    fn extended(&mut self, opcode: DwLne, length: u64) -> &mut Writer {
        self.out.byte(0).unsigned(length + 1).byte(opcode.0)
    }

    fn row(&mut self, (section, offset): Spot, loc: Loc) {
        let last = self.state.map_or(Loc::START, |(_, last)| last);
        let changes =
            [(DW_LNS_set_file, last.file, loc.file), (DW_LNS_set_column, last.column, loc.column)];
        for (opcode, _, value) in changes.into_iter().filter(|(_, old, new)| old != new) {
            self.out.byte(opcode.0).unsigned(value);
        }
        if loc.discriminator != 0 {
            let length = super::leb128(loc.discriminator.into(), false, 1).len();
            self.extended(DW_LNE_set_discriminator, length as u64).unsigned(loc.discriminator);
        }
        if loc.isa != last.isa {
            self.out.byte(DW_LNS_set_isa.0).unsigned(loc.isa);
        }
        let marks = Loc::MARKS.iter().zip(loc.marks).map(|(&(_, opcode), is_set)| (opcode, is_set));
        let flags = [(DW_LNS_negate_stmt, loc.is_stmt != last.is_stmt)].into_iter().chain(marks);
        flags.filter(|it| it.1).for_each(|(opcode, _)| _ = self.out.byte(opcode.0));
        if self.state.is_none() {
            self.extended(DW_LNE_set_address, ADDRESS.into()).pointer((section, offset), ADDRESS);
        }
        let steps = self.steps_to(offset);
        self.advance(i64::from(loc.line) - i64::from(last.line), steps);
        self.state = Some((offset, loc));
    }

    /// The distance to `offset` in instruction units. Any remainder is written here, in bytes.
    fn steps_to(&mut self, offset: u64) -> u64 {
        let distance = self.state.map_or(0, |(last, _)| offset - last);
        if !distance.is_multiple_of(self.unit) {
            self.out.byte(DW_LNS_fixed_advance_pc.0).number(distance % self.unit, 2);
        }
        distance / self.unit
    }

    /// Moves on and adds a row, in as few bytes as LLVM does.
    fn advance(&mut self, lines: i64, steps: u64) {
        let is_far = !(LINE_BASE..LINE_BASE + LINE_RANGE as i64).contains(&lines);
        if is_far {
            self.out.byte(DW_LNS_advance_line.0).signed(lines);
        }
        let lines = if is_far { 0 } else { lines };
        let base = (lines - LINE_BASE) as u64 + OPCODE_BASE;
        let special = |steps: u64| u8::try_from(steps.checked_mul(LINE_RANGE)? + base).ok();
        if lines == 0 && steps == 0 {
            self.out.byte(DW_LNS_copy.0);
        } else if let Some(opcode) = special(steps) {
            self.out.byte(opcode);
        } else if let Some(opcode) = steps.checked_sub(CONSTANT_STEP).and_then(special) {
            self.out.bytes(&[DW_LNS_const_add_pc.0, opcode]);
        } else {
            let add_row = if is_far { DW_LNS_copy.0 } else { base as u8 };
            self.out.byte(DW_LNS_advance_pc.0).unsigned(steps).byte(add_row);
        }
    }

    fn end_sequence(&mut self, offset: u64) {
        if self.state.is_none() {
            return;
        }
        match self.steps_to(offset) {
            0 => {}
            CONSTANT_STEP => _ = self.out.byte(DW_LNS_const_add_pc.0),
            steps => _ = self.out.byte(DW_LNS_advance_pc.0).unsigned(steps),
        }
        self.extended(DW_LNE_end_sequence, 0);
        self.state = None;
    }
}
