//! The directives of debug information: `.file`, `.loc` and `.cfi_*`.
//!
//! The code matters more than what is said about it. A fault here is a warning, and the object
//! then has no debug information.

use alloc::format;
use alloc::vec::Vec;

use crate::asm::program::Program;
use crate::asm::scan;
use crate::asm::source::{Input, Site};
use crate::diagnostics::{Diagnostic, Severity};
use crate::object::SectionId;
use crate::object::dwarf::frames::{self, Frame, Purpose};
use crate::object::dwarf::lines::{File, LineTable, Loc, Row};
use crate::object::dwarf::{DEBUG_FRAMES, UNWIND_FRAMES};
use crate::table::Dwarf;
use crate::text::Cursor;
use crate::{Error, ErrorKind, Result, Span};

/// The largest number of a file. The table has an entry for each one below it.
const MAX_FILE: u64 = 1 << 20;

/// What the directives have said so far.
#[derive(Debug)]
pub struct DebugInfo {
    /// Whether the source has any such directive.
    pub is_given: bool,
    /// Whether a fault has been found.
    pub is_dropped: bool,
    /// Whether the next instruction or datum needs a row: `pending`, or one for its own line.
    pub wants_row: bool,
    pending: Option<Loc>,
    is_stmt: bool,
    pub lines: LineTable,
    /// The lines of this very source, where they are asked for.
    pub own_lines: Option<LineTable>,
    pub frames: Vec<Frame>,
    pub open_frame: Option<(Frame, Site)>,
    pub frame_sections: Vec<Purpose>,
}

impl DebugInfo {
    pub fn new(wants_own_lines: bool) -> Self {
        Self {
            is_given: false,
            is_dropped: false,
            wants_row: wants_own_lines,
            pending: None,
            is_stmt: true,
            lines: LineTable::default(),
            own_lines: wants_own_lines.then(LineTable::default),
            frames: Vec::new(),
            open_frame: None,
            frame_sections: [Purpose::Unwinding].into(),
        }
    }

    /// Gives the `.loc` that is waiting, if any, its place.
    #[cold]
    pub fn place_loc(&mut self, section: SectionId, offset: u64) {
        if let Some(loc) = self.pending.take() {
            self.lines.rows.entry(section).or_default().push((offset, Row::Loc(loc)));
        }
        self.wants_row = self.own_lines.is_some();
    }

    /// A `.loc` does not outlast its section.
    pub fn forget_loc(&mut self) {
        self.pending = None;
    }
}

fn invalid(span: Span, message: impl Into<alloc::string::String>) -> Error {
    Error::new(ErrorKind::InvalidOperand, span, message)
}

impl Program<'_> {
    /// Obeys a directive through `read`, and turns its error into a warning.
    pub fn debug_directive(
        &mut self,
        input: &mut Input<'_>,
        read: impl FnOnce(&mut Self, &mut Input<'_>, &'static Dwarf) -> Result<()>,
    ) -> Result<()> {
        self.debug.is_given = true;
        let start = input.cursor;
        let result = match &self.target.format.dwarf {
            Some(facts) => read(self, input, facts).and_then(|()| input.cursor.expect_end()),
            None => {
                Err(invalid(input.head, format!("the definitions of {} have no DWARF", self.arch)))
            }
        };
        match result {
            Err(error) if error.kind() != ErrorKind::LimitExceeded => {
                input.cursor = start;
                scan::skip_statement(&mut input.cursor);
                let site = self.sources.site(input, error.span());
                self.drop_debug(site, &error);
                Ok(())
            }
            result => result,
        }
    }

    /// Warns of the first fault in debug information.
    pub fn drop_debug(&mut self, site: Site, error: &Error) {
        if !core::mem::replace(&mut self.debug.is_dropped, true) {
            let mut warning =
                Diagnostic::from(error).with_note("no debug information is written", None);
            warning.severity = Severity::Warning;
            self.report(site, warning);
        }
    }

    /// `.file number "directory" "name" md5 0x… source "text"`
    pub fn numbered_file(&mut self, input: &mut Input<'_>) -> Result<()> {
        let cursor = &mut input.cursor;
        let (number, span) = self.debug_number(cursor, MAX_FILE)?;
        let mut file = File { name: name(cursor)?, ..File::default() };
        if cursor.peek() == b'"' {
            file.directory = core::mem::replace(&mut file.name, name(cursor)?);
        }
        if file.name.is_empty() {
            file.name = b"<stdin>".into();
        }
        while !cursor.at_end() {
            match scan::keyword(cursor, &[("md5", true), ("source", false)], "`md5` or `source`")? {
                true => file.md5 = Some(scan::wide_integer(cursor)?.0.to_be_bytes()),
                false => file.source = Some(name(cursor)?),
            }
        }
        // The source tells where its code came from, which is better than its own lines.
        self.debug.own_lines = None;
        match self.debug.lines.files.insert(number, file.clone()) {
            Some(old) if old != file && number != 0 => {
                Err(invalid(span, format!("file {number} already has another name")))
            }
            _ => Ok(()),
        }
    }

    /// `.loc file line column`, then flags.
    pub fn loc(&mut self, input: &mut Input<'_>) -> Result<()> {
        let cursor = &mut input.cursor;
        let (file, span) = self.debug_number(cursor, MAX_FILE)?;
        if !self.debug.lines.files.contains_key(&file) {
            return Err(invalid(span, format!("no `.file` has the number {file}")));
        }
        let mut loc = Loc { file, is_stmt: self.debug.is_stmt, ..Loc::default() };
        for number in [&mut loc.line, &mut loc.column] {
            if cursor.peek().is_ascii_digit() {
                *number = self.debug_number(cursor, u32::MAX.into())?.0;
            }
        }
        while !cursor.at_end() {
            let start = cursor.position();
            let word = cursor.name().ok_or_else(|| cursor.expected("a flag of `.loc`"))?;
            match (word, Loc::MARKS.iter().position(|&(name, _)| name == word)) {
                (_, Some(mark)) => loc.marks[mark] = true,
                ("is_stmt", _) => loc.is_stmt = self.debug_number(cursor, 1)?.0 == 1,
                ("isa", _) => loc.isa = self.debug_number(cursor, u32::MAX.into())?.0,
                ("discriminator", _) => {
                    loc.discriminator = self.debug_number(cursor, u32::MAX.into())?.0
                }
                _ => {
                    return Err(invalid(
                        cursor.span_from(start),
                        format!("`.loc` has no `{word}`"),
                    ));
                }
            }
        }
        self.place_loc();
        (self.debug.pending, self.debug.is_stmt, self.debug.wants_row) =
            (Some(loc), loc.is_stmt, true);
        Ok(())
    }

    /// `.loc_label name`: a new sequence of rows starts, and the label is at its place in the table.
    pub fn loc_label(&mut self, input: &mut Input<'_>) -> Result<()> {
        let label = self.symbols.intern(&scan::symbol_name(&mut input.cursor)?.0);
        let here = self.sections.here();
        self.debug
            .lines
            .rows
            .entry(here.section)
            .or_default()
            .push((here.offset, Row::Break(label.0)));
        Ok(())
    }

    fn debug_number(&mut self, cursor: &mut Cursor<'_>, most: u64) -> Result<(u32, Span)> {
        self.evaluator().count(cursor, most).map(|(number, span)| (number as u32, span))
    }

    pub fn place_loc(&mut self) {
        let here = self.sections.here();
        self.debug.place_loc(here.section, here.offset);
    }

    /// Gives the instruction that is about to be written its row.
    #[cold]
    pub fn add_row(&mut self, input: &Input<'_>) {
        self.place_loc();
        let here = self.sections.here();
        let Some(table) = &mut self.debug.own_lines else { return };
        let origin = self.sources.outermost_expansion().unwrap_or_else(|| input.origin(input.head));
        let at = self.sources.locate(origin);
        let known = table.files.iter().find(|(_, file)| file.name == at.file.as_bytes());
        let file = known.map_or(table.files.len() as u32 + 1, |(&number, _)| number);
        table.files.entry(file).or_insert_with(|| File { name: at.file.into(), ..File::default() });
        let loc = Loc { file, line: at.line as u32, ..Loc::START };
        table.rows.entry(here.section).or_default().push((here.offset, Row::Loc(loc)));
    }

    /// Any directive that starts with `.cfi_`.
    pub fn frame_directive(
        &mut self,
        input: &mut Input<'_>,
        word: &str,
        facts: &'static Dwarf,
    ) -> Result<()> {
        let here = self.sections.here();
        if word == ".cfi_sections" {
            let known = [(UNWIND_FRAMES, Purpose::Unwinding), (DEBUG_FRAMES, Purpose::Debugging)];
            self.debug.frame_sections.clear();
            return self.list(input, |this, input| {
                let purpose = scan::keyword(&mut input.cursor, &known, "a section of frames")?;
                this.debug.frame_sections.push(purpose);
                Ok(())
            });
        }
        if word == ".cfi_startproc" {
            input.cursor.eat_name("simple");
            let frame = Frame::new((here.section, here.offset), facts);
            let opened = (frame, self.sources.site(input, input.head));
            let is_nested = self.debug.open_frame.replace(opened).is_some();
            let message = "the last `.cfi_startproc` has no `.cfi_endproc`";
            return if is_nested { Err(invalid(input.head, message)) } else { Ok(()) };
        }
        let open = self.debug.open_frame.take().filter(|(it, _)| it.start.0 == here.section);
        let (mut frame, site) = open.ok_or_else(|| super::stray(input, ".cfi_startproc"))?;
        if word == ".cfi_endproc" {
            frame.size = here.offset - frame.start.1;
            self.debug.frames.push(frame);
            return Ok(());
        }
        let directive = frames::DIRECTIVES.iter().find(|it| it.name == word).ok_or_else(|| {
            invalid(input.head, format!("`{word}` is not supported"))
                .suggesting(word, frames::DIRECTIVES.iter().map(|it| it.name))
        })?;
        let operands = self.frame_operands(&mut input.cursor, directive, facts)?;
        frame.add(here.offset, directive, &operands);
        self.debug.open_frame = Some((frame, site));
        Ok(())
    }

    fn frame_operands(
        &mut self,
        cursor: &mut Cursor<'_>,
        directive: &frames::Directive,
        facts: &Dwarf,
    ) -> Result<Vec<i64>> {
        let (mut kinds, mut operands) = (directive.operands, Vec::new());
        while !kinds.is_empty() {
            for kind in kinds.chars() {
                if !operands.is_empty() {
                    cursor.expect(b',')?;
                }
                let register = if kind == 'r' { self.dwarf_register(cursor, facts)? } else { None };
                operands.push(
                    register.map_or_else(|| self.evaluator().integer(cursor).map(|it| it.0), Ok)?,
                );
            }
            let again = if cursor.at_end() { 0 } else { directive.repeats };
            kinds = &directive.operands[directive.operands.len() - again..];
        }
        Ok(operands)
    }

    /// Takes the name of a register, if one is next, and gives the number that DWARF has for it.
    fn dwarf_register(&self, cursor: &mut Cursor<'_>, facts: &Dwarf) -> Result<Option<i64>> {
        let (start, mut ahead) = (cursor.start(), *cursor);
        let Some(Ok(register)) = ahead.name().map(|it| self.arch.parse_register(it)) else {
            return Ok(None);
        };
        *cursor = ahead;
        let mut runs = facts.registers.iter().filter(|it| it.file == register.file.name());
        let run = runs.rfind(|it| it.from <= register.index).filter(|_| register.count == 1);
        let unknown = || invalid(ahead.span_from(start), "write this register's DWARF number");
        run.map(|it| Some(i64::from(it.number) + i64::from(register.index - it.from)))
            .ok_or_else(unknown)
    }
}

/// Takes a string that goes into a table where a zero byte ends it.
fn name(cursor: &mut Cursor<'_>) -> Result<Vec<u8>> {
    let start = cursor.start();
    let bytes = scan::string(cursor)?;
    match bytes.contains(&0) {
        true => Err(invalid(cursor.span_from(start), "this cannot have a zero byte")),
        false => Ok(bytes.into_owned()),
    }
}
