//! Where an item came from, and how to show that in a message.

use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use crate::Span;
use crate::diagnostics::{Diagnostic, Location, SourceFile};
use crate::object::dwarf::lines::LineTable;
use crate::object::{Object, SectionId};

/// Where an item came from. One that a pass has made has the default, which is nowhere.
///
/// Items that differ only in their origins are equal.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Origin {
    /// Its text. A module's sources count as lying end to end, one byte apart.
    pub span: Span,
    /// The outermost call of a macro that led to it, or an empty span.
    pub call: Span,
    /// Where it lay before any pass ran.
    pub address: Option<Address>,
    pub(super) extent: Extent,
    /// The number by which the verifier knows it, or zero.
    pub(super) serial: u32,
}

/// Whether `span` points at some text. The public types have an empty span for "nowhere".
pub(super) fn is_in_text(span: Span) -> bool {
    span != Span::default()
}

/// What a directive added to the code when it was read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Extent {
    #[default]
    Unknown,
    /// It stood in a section that holds no code.
    Outside {
        is_loaded: bool,
    },
    Bytes(u32),
}

/// A place in code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Address {
    /// The index of a section. In the text IR, of a run of instructions between directives.
    pub section: u32,
    /// In bytes from its start.
    pub offset: u32,
}

impl Address {
    /// The place `bytes` further on.
    pub(super) fn plus(self, bytes: i64) -> Option<Self> {
        Some(Self { offset: i64::from(self.offset).checked_add(bytes)?.try_into().ok()?, ..self })
    }
}

impl From<Span> for Origin {
    fn from(span: Span) -> Self {
        Self { span, ..Self::default() }
    }
}

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Origin {}

/// The files and sections that a module's origins refer to. Equality ignores them.
#[derive(Debug, Clone, Default)]
pub(super) struct Sources {
    pub files: Vec<SourceFile<'static>>,
    /// For machine code, the name of each section and the address where it starts.
    pub sections: Vec<(String, u64)>,
    /// The functions that a descriptor makes kernels.
    pub kernels: hashbrown::HashSet<String>,
    /// Whether the functions lie in sections, as the assembler has placed them.
    pub is_assembled: bool,
    /// Whether relocations and data were left out, so that addresses in the code lead nowhere.
    pub is_partial: bool,
    /// Where a compiler says that the code came from.
    lines: Option<Arc<LineTable>>,
}

impl Sources {
    /// Takes note of the kernels and the line table of `object`. A table that cannot be read only
    /// leaves messages without their source lines.
    pub fn read_object(&mut self, object: &Object) {
        self.is_assembled = true;
        self.kernels = object.entry_points().iter().map(|kernel| kernel.name.into()).collect();
        self.lines = object.line_table().ok().flatten().map(|(table, _)| Arc::new(table));
    }

    /// Such as `kernel.py:12:5`.
    pub fn source_line(&self, Address { section, offset }: Address) -> Option<String> {
        let lines = self.lines.as_ref()?;
        let loc =
            lines.loc_at((SectionId(section as usize), offset.into())).filter(|it| it.line != 0)?;
        let column = if loc.column == 0 { String::new() } else { format!(":{}", loc.column) };
        Some(format!("{}:{}{column}", lines.files.get(&loc.file)?.path(), loc.line))
    }

    /// Where the spans of one more file would start.
    pub fn end(&self) -> usize {
        self.files.iter().map(|file| file.text().len() + 1).sum()
    }

    pub fn locate(&self, span: Span) -> Option<Location> {
        self.find(span).map(|(file, span)| file.locate(span))
    }

    /// The text from the start of `span` to the end of the line where it ends.
    pub fn rest_of_line(&self, span: Span) -> Option<&str> {
        let (file, span) = self.find(span)?;
        let after = file.text().get(span.end()..)?;
        file.text().get(span.start()..span.end() + after.find('\n').unwrap_or(after.len()))
    }

    /// The file that `span` lies in, and its place there.
    fn find(&self, span: Span) -> Option<(&SourceFile<'static>, Span)> {
        let mut base = 0;
        for file in self.files.iter().filter(|_| is_in_text(span)) {
            if span.start() - base <= file.text().len() {
                return Some((file, Span::new(span.start() - base, span.end() - base)));
            }
            base += file.text().len() + 1;
        }
        None
    }

    pub fn describe(&self, address: Address) -> Option<String> {
        let (name, start) = self.sections.get(address.section as usize)?;
        Some(format!("{:#x} in {name}", start.wrapping_add(address.offset.into())))
    }

    pub fn place(&self, origin: Origin, mut diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.location = self.locate(origin.span);
        if let Some(call) = self.locate(origin.call) {
            diagnostic = diagnostic.with_note(format!("in this call of `{}`", call.text()), call);
        }
        if let Some(line) = origin.address.and_then(|address| self.source_line(address)) {
            diagnostic = diagnostic.with_note(format!("compiled from {line}"), None);
        }
        match origin.address.and_then(|address| self.describe(address)) {
            Some(address) => diagnostic.with_note(format!("at {address}"), None),
            None => diagnostic,
        }
    }
}

impl PartialEq for Sources {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Sources {}
