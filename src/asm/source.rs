//! Where text comes from, so that a place in an expansion can be shown in the file behind it.
//!
//! The files lie end to end in one range of offsets. A span in that range is called an origin.

use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::HashMap;

use super::dialect::in_common_marks;
use super::limits::{self, MAX_SOURCES};
use crate::diagnostics::{Location, SourceFile};
use crate::table::Dialect;
use crate::text::Cursor;
use crate::{Result, Span};

/// From the offset `at` on, a text stands for the files from `origin` on.
#[derive(Debug, Clone, Copy)]
pub struct Anchor {
    pub at: u32,
    pub origin: u32,
}

/// A text that is being read: a file, an expansion, or a part of one.
#[derive(Debug, Clone, Copy)]
pub struct Input<'t> {
    pub cursor: Cursor<'t>,
    /// Ascending in both fields. The first is at zero.
    pub anchors: &'t [Anchor],
    /// The first word of the current statement.
    pub head: Span,
}

impl<'t> Input<'t> {
    pub fn new(text: &'t str, anchors: &'t [Anchor]) -> Self {
        Self { cursor: Cursor::new(text), anchors, head: Span::default() }
    }

    /// The part `range` alone, with the same offsets.
    pub fn part(&self, range: Range<usize>) -> Self {
        let mut part = Self::new(&self.cursor.text()[..range.end], self.anchors);
        part.cursor.advance(range.start);
        part
    }

    pub fn text(&self, span: Span) -> &'t str {
        &self.cursor.text()[span.range()]
    }

    /// From the first word of the statement to the last thing read.
    pub fn statement(&self) -> Span {
        let start = self.head.start();
        Span::new(start, start + self.text(self.cursor.span_from(start)).trim_end().len())
    }

    /// The anchors that lie strictly inside `range`.
    pub fn anchors_in(&self, range: Range<usize>) -> impl Iterator<Item = Anchor> + use<'t> {
        let first = self.anchors.partition_point(|anchor| anchor.at as usize <= range.start);
        self.anchors[first..].iter().copied().take_while(move |it| (it.at as usize) < range.end)
    }

    pub fn origin_of(&self, offset: usize) -> usize {
        let next = self.anchors.partition_point(|anchor| anchor.at as usize <= offset);
        let Anchor { at, origin } = self.anchors[next - 1];
        let origin = origin as usize + (offset - at as usize);
        // An argument may be longer than the name that it replaces.
        self.anchors.get(next).map_or(origin, |next| origin.min(next.origin as usize))
    }

    pub fn origin(&self, span: Span) -> Span {
        Span::new(self.origin_of(span.start()), self.origin_of(span.end()))
    }
}

/// An origin, and the innermost call that led there.
#[derive(Debug, Clone, Copy, Default)]
pub struct Site {
    pub origin: Span,
    pub call: CallId,
}

/// A call, counted from one. Zero stands for the main file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CallId(u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CallKind {
    Macro,
    Repetition,
    Include,
}

/// A file and the origin of its first byte.
#[derive(Debug)]
pub struct File<'s> {
    pub source: SourceFile<'s>,
    /// Its text with the common marks, if its dialect has others.
    translated: Option<String>,
    anchor: [Anchor; 1],
}

impl File<'_> {
    pub fn input(&self) -> Input<'_> {
        Input::new(self.translated.as_deref().unwrap_or(self.source.text()), &self.anchor)
    }
}

/// The files read so far, and the calls that are under way or that a [`Site`] refers to.
#[derive(Debug, Default)]
pub struct Sources<'s> {
    dialect: Option<&'static Dialect>,
    files: Vec<Rc<File<'s>>>,
    /// The included files, by the name of the file that asked and the name that it gave.
    pub included: HashMap<(String, String), Rc<File<'s>>>,
    size: usize,
    calls: Vec<(CallKind, Site)>,
    current: CallId,
    /// How many of the calls must outlive their end.
    kept: usize,
    depth: usize,
}

impl<'s> Sources<'s> {
    pub fn new(dialect: Option<&'static Dialect>) -> Self {
        Self { dialect, ..Self::default() }
    }

    pub fn add(&mut self, source: SourceFile<'s>, span: Span) -> Result<Rc<File<'s>>> {
        let anchor = [Anchor { at: 0, origin: self.size as u32 }];
        // One more, so that the end of a file is not the start of the next.
        self.size += source.text().len() + 1;
        if self.size > MAX_SOURCES {
            return Err(limits::exceeded(span, "the sources are larger than 2 GiB"));
        }
        let translated = self.dialect.map(|dialect| in_common_marks(dialect, source.text()));
        let file = Rc::new(File { source, translated, anchor });
        self.files.push(file.clone());
        Ok(file)
    }

    pub fn copies(&self) -> Vec<SourceFile<'static>> {
        let copy = |it: &SourceFile<'_>| SourceFile::new(it.name(), String::from(it.text()));
        self.files.iter().map(|file| copy(&file.source)).collect()
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The name of the file that assembly started with.
    pub fn main_name(&self) -> &str {
        self.files[0].source.name()
    }

    pub fn file_at(&self, origin: Span) -> &File<'s> {
        let is_before = |file: &Rc<File<'_>>| file.anchor[0].origin as usize <= origin.start();
        &self.files[self.files.partition_point(is_before) - 1]
    }

    pub fn locate(&self, origin: Span) -> Location {
        let file = self.file_at(origin);
        let base = file.anchor[0].origin as usize;
        file.source.locate(Span::new(origin.start() - base, origin.end().saturating_sub(base)))
    }

    /// A place that stays valid after the current call has ended.
    pub fn site(&mut self, input: &Input<'_>, span: Span) -> Site {
        self.kept = self.calls.len();
        Site { origin: input.origin(span), call: self.current }
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn enter(&mut self, kind: CallKind, origin: Span) {
        self.calls.push((kind, Site { origin, call: self.current }));
        self.current = CallId(self.calls.len() as u32);
        self.depth += 1;
    }

    pub fn leave(&mut self) {
        let index = self.current.0 as usize - 1;
        self.current = self.calls[index].1.call;
        self.calls.truncate(index.max(self.kept));
        self.depth -= 1;
    }

    /// The origin of the outermost call of a macro that is under way.
    pub fn outermost_call(&self) -> Option<Span> {
        let calls = self.chain(self.current).filter(|(kind, _)| *kind == CallKind::Macro);
        calls.last().map(|(_, origin)| origin)
    }

    /// The origin of the outermost macro or repetition that is under way.
    pub fn outermost_expansion(&self) -> Option<Span> {
        let calls = self.chain(self.current).filter(|(kind, _)| *kind != CallKind::Include);
        calls.last().map(|(_, origin)| origin)
    }

    /// `call` and those that led to it, each with its origin.
    pub fn chain(&self, call: CallId) -> impl Iterator<Item = (CallKind, Span)> {
        let find = |call: CallId| Some(self.calls[(call.0 as usize).checked_sub(1)?]);
        let chain = core::iter::successors(find(call), move |(_, site)| find(site.call));
        chain.map(|(kind, site)| (kind, site.origin))
    }
}
