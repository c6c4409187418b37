//! What `[dialect]` changes in a source: comments, the ends of statements, directives and padding.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::program::Program;
use super::scan;
use super::source::{Anchor, Input};
use crate::table::Dialect;
use crate::text::Cursor;
use crate::{Error, ErrorKind, Result, Span};

/// `text` with blanks for the dialect's comments and a line break for each separator, so that the
/// rest of the assembler needs to know of neither. Every offset stays as it is.
pub fn in_common_marks(dialect: &Dialect, text: &str) -> String {
    let (mut bytes, mut cursor) = (Vec::from(text), Cursor::new(text));
    let marks = || dialect.comments.iter().chain(&dialect.separator);
    let mut may_start = [false; 256];
    for first in marks().map(|mark| mark.as_bytes()[0]).chain(*b"\"'/") {
        may_start[usize::from(first)] = true;
    }
    while let Some(plain) = cursor.rest().iter().position(|&byte| may_start[usize::from(byte)]) {
        cursor.advance(plain);
        let (start, rest) = (cursor.position(), cursor.rest());
        match marks().find(|mark| rest.starts_with(mark.as_bytes())) {
            Some(&mark) if Some(mark) == dialect.separator => {
                cursor.advance(mark.len());
                bytes[start..cursor.position()].fill(b'\n');
            }
            Some(_) => {
                scan::skip_comment(&mut cursor);
                bytes[start..cursor.position()].fill(b' ');
            }
            None if rest.starts_with(b"//") => scan::skip_comment(&mut cursor),
            None if rest.starts_with(b"/*") => {
                cursor.advance(
                    memchr::memmem::find(&rest[2..], b"*/").map_or(rest.len(), |it| it + 4),
                );
            }
            None => cursor.advance(scan::quoted_length(rest).unwrap_or(1)),
        }
    }
    // Only whole characters have been replaced.
    String::from_utf8(bytes).unwrap_or_default()
}

impl Program<'_> {
    /// Obeys the directive `word`, if the dialect has its own meaning for it.
    pub fn dialect_directive(&mut self, input: &mut Input<'_>, word: &str) -> Option<Result<()>> {
        let directives = self.arch.dialect()?.directives;
        let (common, after) = directives.iter().find_map(|&(own, common)| {
            let (name, words) = own.split_once(' ').unwrap_or((own, ""));
            let mut ahead = input.cursor;
            let has_words = || words.is_empty() || ahead.eat_str(words) && ahead.at_end();
            (name.eq_ignore_ascii_case(word) && { has_words }()).then_some((common, ahead))
        })?;
        input.cursor = after;
        Some(match common.split_once(' ') {
            _ if common.is_empty() => {
                scan::rest_of_statement(&mut input.cursor);
                Ok(())
            }
            None => self.common_directive(input, common),
            Some((name, words)) => {
                let anchors = [Anchor { at: 0, origin: input.origin(input.head).start() as u32 }];
                let obeyed = self.common_directive(&mut Input::new(words, &anchors), name);
                obeyed.map_err(|error| error.at(input.head))
            }
        })
    }

    /// The directives that the dialect has, each by its first word.
    pub fn dialect_directives(&self) -> impl Iterator<Item = &'static str> + use<> {
        let all = self.arch.dialect().into_iter().flat_map(|dialect| dialect.directives);
        all.filter_map(|(own, _)| own.split(' ').next())
    }

    /// Fills `gap` bytes of code: with the longest padding, after as little of the others as will do.
    pub fn pad_code(&mut self, gap: u64, span: Span) -> Result<()> {
        let mut patterns = Vec::new();
        match self.arch.dialect() {
            // A processor may lack some of its siblings' instructions.
            Some(dialect) => {
                let own = dialect.padding.iter().filter_map(|text| self.arch.parse(text).ok());
                patterns.extend(own.map(|instruction| instruction.to_bytes().to_vec()));
            }
            None => patterns.push(self.target.code_padding().to_vec()),
        }
        patterns.insert(0, Vec::from([0]));
        patterns.sort_by_key(Vec::len);
        let mut rest = gap;
        let counts = patterns.iter().rev().map(|pattern| {
            let count = rest / pattern.len() as u64;
            rest %= pattern.len() as u64;
            (pattern, count)
        });
        let counts = Vec::from_iter(counts).into_iter().rev();
        { counts }.try_for_each(|(pattern, count)| self.sections.fill(pattern, count, span))
    }

    /// `.processor name`: goes on with a processor that has the same tables.
    pub fn processor(&mut self, input: &mut Input<'_>) -> Result<()> {
        let (name, span) = scan::symbol_name(&mut input.cursor)?;
        let peers = self.arch.relatives().peers.iter().copied();
        let siblings = peers
            .filter(|peer| core::ptr::eq(peer.isa, self.arch.isa) && self.arch.dialect().is_some());
        let found = siblings.clone().find(|peer| peer.name() == name).ok_or_else(|| {
            let message = format!("a source for {} cannot go on with `{name}`", self.arch);
            Error::new(ErrorKind::UnknownName, span, message)
                .suggesting(&name, siblings.map(|it| it.name()))
        })?;
        self.arch = self.arch.mode().and_then(|mode| found.in_mode(mode)).unwrap_or(found);
        Ok(())
    }

    pub fn push_processor(&mut self) -> Result<()> {
        self.pushed_processors.push(self.arch);
        Ok(())
    }

    pub fn pop_processor(&mut self, input: &Input<'_>) -> Result<()> {
        let opener = self.arch.dialect().map_or(PUSH_PROCESSOR, |it| it.spelling(PUSH_PROCESSOR));
        self.arch =
            self.pushed_processors.pop().ok_or_else(|| super::directives::stray(input, opener))?;
        Ok(())
    }
}

const PUSH_PROCESSOR: &str = ".pushprocessor";
