//! Remembers the code that a line has made, so that the same line need not be read again.
//!
//! It holds instructions and whole calls of macros, but only those that the [trail](super::trail)
//! shows to be pure. Each entry lists the constants that it read, and is used only while they have
//! the same values. A change of the processor or of the macros empties it.

use alloc::vec::Vec;
use core::mem;
use core::ops::Range;

use super::memo::{Key, Memo};
use super::program::{Flow, Program};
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

/// What is kept of a line besides its code.
#[derive(Clone, Copy)]
struct Notes {
    reach: Reach,
    /// An index of [`LineCache::contexts`]. Most lines need none.
    context: Option<u16>,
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

    fn insert(&mut self, key: Key<'_>, code: &[u8], reach: Reach, reads: &[Read], calls: Context) {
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
        self.memo.insert(key, code, Notes { reach, context });
    }
}

/// The text up to the line break or the comment, with that mark, and its length without.
///
/// This is a guess at the statement, which counts only once the parser has stopped there too.
#[inline]
fn line<'t>(cursor: &Cursor<'t>) -> Option<(&'t [u8], usize)> {
    let (rest, mut from) = (cursor.rest(), 0);
    loop {
        let end = from + memchr::memchr3(b'\n', b';', b'/', &rest[from..])?;
        match rest[end..] {
            [b'/', b'/', ..] => return Some((&rest[..end + 2], end)),
            [b'/', ..] => from = end + 1,
            _ => return Some((&rest[..=end], end)),
        }
    }
}

/// A symbol that a term refers to can lose its name to a later definition.
fn still_holds(&(id, value): &Read, symbols: &Symbols) -> bool {
    symbols.constant(id) == Some(value) && !symbols[id].is_captured
}

impl Program<'_> {
    /// Reads a statement, unless its code is known.
    #[inline]
    pub fn cached_statement(&mut self, input: &mut Input<'_>) -> Result<()> {
        if self.sources.depth() == 0 {
            self.trail.restart();
        }
        let Some((text, length)) = self.cacheable_line(input.cursor) else {
            return self.statement(input);
        };
        let key = self.cache.memo.key(text);
        if self.replay(key) {
            input.cursor.advance(length);
            return Ok(());
        }
        self.record_line(input, key, length)
    }

    #[inline]
    fn cacheable_line<'t>(&mut self, cursor: Cursor<'t>) -> Option<(&'t [u8], usize)> {
        let is_directive = cursor.byte(0) == b'.' && { cursor }
            .name()
            .is_none_or(|word| !self.macros.may_have(word));
        // A listener, a table of the source's own lines and an error each need the statement.
        let must_be_read = self.options.is_uncached
            || self.listener.is_some()
            || self.debug.own_lines.is_some()
            || self.sections[self.sections.current].kind == SectionKind::NOBITS;
        if is_directive || must_be_read {
            return None;
        }
        if self.cache.arch.replace(self.arch) != Some(self.arch) {
            self.cache.clear();
        }
        line(&cursor)
    }

    /// Does what the line did before, if that is known and still right.
    #[inline]
    fn replay(&mut self, key: Key<'_>) -> bool {
        let Self { sources, symbols, .. } = &*self;
        let room = |expanded| expanded == 0 || self.has_room_for(expanded);
        let LineCache { memo, contexts, reads, .. } = &self.cache;
        let is_valid = |notes: Notes| {
            notes.context.map(|index| &contexts[usize::from(index)]).is_none_or(|context| {
                reads[context.reads.clone()].iter().all(|read| still_holds(read, symbols))
                    && (context.calls == 0 || sources.depth() <= context.depth)
                    && room(context.expanded)
            })
        };
        let Some((code, notes)) = memo.get(key, is_valid) else { return false };
        if let Some(context) = notes.context.map(|index| &contexts[usize::from(index)]) {
            self.macros.calls += context.calls;
            self.expanded += context.expanded;
            if self.sources.depth() > 0 {
                reads[context.reads.clone()].iter().for_each(|&read| self.trail.read(read));
            }
        }
        let here = self.sections.here();
        if self.debug.wants_row {
            self.debug.place_loc(here.section, here.offset);
        }
        self.usage.note(notes.reach, self.arch, here, code.len(), &mut self.symbols);
        self.sections.current_mut().data.extend_from_slice(code);
        true
    }

    /// Reads a statement, and remembers its code if it was pure and had this length.
    #[inline(never)]
    fn record_line(&mut self, input: &mut Input<'_>, key: Key<'_>, length: usize) -> Result<()> {
        let (end, mark, errors) =
            (input.cursor.position() + length, self.trail.mark(), self.errors);
        let (calls, expanded) = (self.macros.calls, self.expanded);
        let start = self.sections.current_mut().data.len();
        let outer = mem::take(&mut self.usage.of_statement);
        let result = self.statement(input);
        let reach = self.usage.of_statement;
        self.usage.of_statement = reach.max(outer);
        result?;

        let is_clean = self.errors == errors && self.flow == Flow::Continue;
        // In an argument, what a quote means depends on text after the line's supposed end.
        let is_doubtful =
            self.macros.calls != calls && memchr::memchr2(b'"', b'\'', key.bytes).is_some();
        if let Some(reads) = self.trail.since(mark)
            && is_clean
            && !is_doubtful
            && input.cursor.position() == end
            && let code @ [_, ..] = &self.sections[self.sections.current].data[start..]
            && self.cache.memo.wants(key, code.len())
        {
            let (calls, expanded) = (self.macros.calls - calls, self.expanded - expanded);
            let context = Context { reads: 0..0, calls, expanded, depth: self.sources.depth() };
            self.cache.insert(key, code, reach, &reads, context);
        }
        Ok(())
    }
}
