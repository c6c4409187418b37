//! Remembers the code that a line has made, so that the same line need not be read again.
//!
//! It holds instructions and whole calls of macros, but only those that the [trail](super::trail)
//! shows to be pure. Each entry lists the constants that it read, and is used only while they have
//! the same values. A change of the processor or of the macros empties it.

use alloc::vec::Vec;
use core::hash::Hasher;
use core::mem;
use core::ops::Range;

use super::memo::Memo;
use super::program::{Flow, Program};
use super::scan;
use super::source::Input;
use super::symbols::Symbols;
use super::trail::Read;
use super::usage::Reach;
use crate::object::SectionKind;
use crate::text::Cursor;
use crate::{Arch, Result};

/// How many different constants one line may read, and all the lines together.
const MAX_LINE_READS: usize = 32;
const MAX_READS: usize = 16 << 10;

/// What is kept of a line besides its text and, after that, its code.
struct Notes {
    reach: Reach,
    text_length: u16,
    /// An index of [`LineCache::contexts`]. Most lines need none.
    context: Option<u16>,
}

/// A guess at a statement, which counts only once the parser has stopped at its end too.
#[derive(Clone, Copy)]
struct Line<'t> {
    /// Up to the line break or the comment, with that mark.
    text: &'t [u8],
    /// Without the mark.
    length: usize,
    hash: u64,
}

/// What a line with symbols or macros depends on, and what it counts as.
struct Context {
    /// In [`LineCache::reads`].
    reads: Range<usize>,
    /// How many macros it called, and how much text they made.
    calls: u64,
    expanded: usize,
    /// How deep the calls around it were. Any deeper, its own might pass the limit.
    depth: usize,
}

#[derive(Default)]
pub struct LineCache {
    memo: Memo<Notes>,
    contexts: Vec<Context>,
    reads: Vec<Read>,
    /// The processor that the code is for.
    arch: Option<&'static Arch>,
}

impl LineCache {
    pub fn clear(&mut self) {
        self.memo.clear();
        self.contexts.clear();
        self.reads.clear();
    }

    #[inline(always)]
    fn line<'t>(&self, cursor: &Cursor<'t>) -> Option<Line<'t>> {
        let (rest, mut from) = (cursor.rest(), 0);
        let (text, length) = loop {
            let end = from + memchr::memchr3(b'\n', b';', b'/', &rest[from..])?;
            match rest[end..] {
                [b'/', b'/', ..] => break (&rest[..end + 2], end),
                [b'/', ..] => from = end + 1,
                _ => break (&rest[..=end], end),
            }
        };
        let mut hasher = self.memo.hasher();
        hasher.write(text);
        Some(Line { text, length, hash: hasher.finish() })
    }

    fn insert(
        &mut self,
        line: Line<'_>,
        code: &[u8],
        reach: Reach,
        reads: &[Read],
        calls: Context,
    ) {
        if self.memo.is_full() || self.reads.len() + MAX_LINE_READS > MAX_READS {
            self.clear();
        }
        let first = self.reads.len();
        for read in reads {
            if self.reads[first..].contains(read) {
                continue;
            }
            if self.reads.len() == first + MAX_LINE_READS {
                return self.reads.truncate(first);
            }
            self.reads.push(*read);
        }
        let context = (!reads.is_empty() || calls.calls != 0).then(|| {
            self.contexts.push(Context { reads: first..self.reads.len(), ..calls });
            self.contexts.len() as u16 - 1
        });
        let notes = Notes { reach, text_length: line.text.len() as u16, context };
        self.memo.insert(line.hash, |_| true, [line.text, code], notes);
    }
}

/// A symbol that a term refers to can lose its name to a later definition.
fn still_holds(&(id, value): &Read, symbols: &Symbols) -> bool {
    symbols.constant(id) == Some(value) && !symbols[id].is_captured
}

impl Program<'_> {
    /// Appends the code of all the known lines that come next, and then reads at most one statement.
    #[inline]
    pub fn cached_statement(&mut self, input: &mut Input<'_>) -> Result<()> {
        if self.sources.depth() == 0 {
            self.trail.restart();
        }
        let is_directive = input.cursor.byte(0) == b'.' && !self.macros.may_start(input.cursor);
        // A listener, a table of the source's own lines and an error each need the statement.
        let must_be_read = self.options.is_uncached
            || self.listener.is_some()
            || self.debug.own_lines.is_some()
            || self.sections[self.sections.current].kind == SectionKind::NOBITS;
        if is_directive || must_be_read {
            return self.statement(input);
        }
        if self.cache.arch.replace(self.arch) != Some(self.arch) {
            self.cache.clear();
        }
        let Some(line) = self.cache.line(&input.cursor) else { return self.statement(input) };
        self.replay(&mut input.cursor, line).map_or(Ok(()), |line| self.record_line(input, line))
    }

    /// Does what `line` and those after it did before. Gives the first that must be read, unless
    /// it has come to something that is not for the cache.
    #[inline(always)]
    fn replay<'t>(&mut self, cursor: &mut Cursor<'t>, mut line: Line<'t>) -> Option<Line<'t>> {
        let (start, mut reach) = (self.sections.here(), Reach::default());
        let mut output = mem::take(&mut self.sections.current_mut().data);
        let unknown = loop {
            let is_same = |bytes: &[u8], notes: &Notes| {
                bytes.get(..notes.text_length.into()) == Some(line.text)
            };
            let Some((bytes, notes)) = self.cache.memo.get(line.hash, is_same) else {
                break Some(line);
            };
            if let Some(context) = notes.context.map(|it| &self.cache.contexts[usize::from(it)]) {
                if !self.is_as_in(context) {
                    break Some(line);
                }
                self.macros.calls += context.calls;
                self.expanded += context.expanded;
                if self.sources.depth() > 0 {
                    self.cache.reads[context.reads.clone()]
                        .iter()
                        .for_each(|&it| self.trail.read(it));
                }
            }
            self.cache.memo.reward();
            output.extend_from_slice(&bytes[line.text.len()..]);
            reach = reach.max(notes.reach);
            cursor.advance(line.length);
            let goes_on = scan::next_statement(cursor) && cursor.byte(0) != b'.';
            match goes_on.then(|| self.cache.line(cursor)).flatten() {
                Some(next) => line = next,
                None => break None,
            }
        };
        let size = output.len() - start.offset as usize;
        self.sections.current_mut().data = output;
        if size > 0 {
            if self.debug.wants_row {
                self.debug.place_loc(start.section, start.offset);
            }
            self.usage.note(reach, self.arch, start, size, &mut self.symbols);
        }
        unknown
    }

    /// Whether a line would do now what it did in `context`.
    #[inline]
    fn is_as_in(&self, context: &Context) -> bool {
        let reads = &self.cache.reads[context.reads.clone()];
        reads.iter().all(|read| still_holds(read, &self.symbols))
            && (context.calls == 0
                || self.sources.depth() <= context.depth && self.has_room_for(context.expanded))
    }

    /// Reads a statement, and remembers its code if it was pure and was all of `line`.
    #[inline]
    fn record_line(&mut self, input: &mut Input<'_>, line: Line<'_>) -> Result<()> {
        if !self.cache.memo.wants(line.hash, line.text.len()) {
            return self.statement(input);
        }
        let (end, mark) = (input.cursor.position() + line.length, self.trail.mark());
        let (calls, expanded, errors) = (self.macros.calls, self.expanded, self.errors);
        let start = self.sections.current_mut().data.len();
        let outer = mem::take(&mut self.usage.of_statement);
        let result = self.statement(input);
        let reach = self.usage.of_statement;
        self.usage.of_statement = reach.max(outer);
        result?;

        let (calls, expanded) = (self.macros.calls - calls, self.expanded - expanded);
        if let Some(reads) = self.trail.since(mark)
            && (self.errors, self.flow, input.cursor.position()) == (errors, Flow::Continue, end)
            // These change with each instruction, and a replay raises them only at its end.
            && !reads.iter().any(|&(id, _)| self.usage.is_counter(id))
            // In an argument, what a quote means depends on text after the line's supposed end.
            && (calls == 0 || memchr::memchr2(b'"', b'\'', line.text).is_none())
            && let code @ [_, ..] = &self.sections[self.sections.current].data[start..]
            && self.cache.memo.wants(line.hash, line.text.len() + code.len())
        {
            let context = Context { reads: 0..0, calls, expanded, depth: self.sources.depth() };
            self.cache.insert(line, code, reach, &reads, context);
        }
        Ok(())
    }
}
