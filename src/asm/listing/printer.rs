//! Buffered output, and the labels and symbols that go between a section's lines.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::fmt::{self, Write};
use core::ops::Range;
use std::io;

use super::annotations::{Annotation, Annotations};
use super::high_notes::HighNotes;
use super::text_cache::TextCache;
use super::warning::Warnings;
use super::{Options, Warning};
use crate::asm::platform::{Declaration, Platform};
use crate::object::platform::Platforms;
use crate::object::target::format_of;
use crate::table::CodeObject;
use crate::text::Line;
use crate::{Arch, ByteOrder};

/// How much text is gathered before it is written.
const BUFFER: usize = 64 << 10;

pub struct Printer<'a> {
    pub out: Line,
    pub options: Options,
    pub platform: &'static dyn Platform,
    pub byte_order: ByteOrder,
    pub format: &'static CodeObject,
    /// What starts a comment, and a hexadecimal number.
    pub comment: &'static str,
    pub hex_prefix: &'static str,
    pub type_mark: char,
    /// What the dialect has for the address of a line.
    here: Option<&'static str>,
    /// How many bytes a comment shows as one number.
    pub word_size: usize,
    pub warnings: Warnings,
    pub high: HighNotes,
    pub cache: TextCache,
    sink: &'a mut dyn io::Write,
    /// The mode that the assembler will be in at this point.
    mode: Option<&'static str>,
    /// The `is_stmt` flag that the assembler will have at this point.
    is_stmt: bool,
}

impl<'a> Printer<'a> {
    pub fn new(
        arch: &Arch,
        options: Options,
        sink: &'a mut dyn io::Write,
        warnings: Warnings,
    ) -> Self {
        let mode = arch.modes().first().and_then(Arch::mode);
        let (dialect, mut out) = (arch.dialect(), Line::new());
        for line in dialect.into_iter().flat_map(|dialect| dialect.preamble) {
            _ = writeln!(out, "\t{line}");
        }
        Self {
            out,
            comment: dialect.map_or("//", |dialect| dialect.comment()),
            hex_prefix: dialect.and_then(|it| it.expressions.hex_prefix()).unwrap_or("0x"),
            type_mark: super::declarations::type_mark(arch),
            here: dialect.and_then(|it| it.expressions.here),
            word_size: dialect.map_or(4, |_| arch.word_size()),
            options,
            platform: <dyn Platform>::of(arch),
            byte_order: arch.byte_order(),
            format: format_of(arch),
            warnings,
            high: HighNotes::new(arch),
            cache: TextCache::default(),
            sink,
            mode,
            is_stmt: true,
        }
    }

    pub fn line(&mut self, text: fmt::Arguments<'_>) {
        _ = writeln!(self.out, "{text}");
    }

    /// Has the assembler read what follows in the mode of `arch`.
    pub fn enter_mode(&mut self, arch: &Arch) {
        if let Some(mode) = arch.mode().filter(|_| arch.mode() != self.mode)
            && let Some(directive) = self.platform.directive_for(Declaration::Mode)
        {
            let comment = if self.options.portable { "// " } else { "" };
            self.line(format_args!("\t{comment}{directive} {mode}"));
            self.mode = Some(mode);
        }
    }

    #[inline]
    pub fn flush_if_full(&mut self) -> io::Result<()> {
        if self.out.len() >= BUFFER {
            self.sink.write_all(self.out.as_bytes())?;
            self.out.clear();
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<Vec<Warning>> {
        self.sink.write_all(self.out.as_bytes())?;
        self.sink.flush()?;
        Ok(self.warnings.into_vec())
    }

    pub fn section<'s>(&'s mut self, mut annotations: Annotations<'s>) -> SectionPrinter<'s, 'a> {
        annotations.list.sort_by_key(|(offset, annotation)| (*offset, annotation.rank()));
        annotations.pins.settle();
        let next_label = annotations.labels.first_in(0..usize::MAX).unwrap_or(usize::MAX);
        SectionPrinter {
            printer: self,
            annotations,
            next_outline: 0,
            relative_parts: BTreeSet::new(),
            next_annotation: 0,
            next_label,
        }
    }
}

/// Writes one section from its start to its end, an item at a time.
pub struct SectionPrinter<'s, 'a> {
    pub printer: &'s mut Printer<'a>,
    pub annotations: Annotations<'s>,
    pub next_outline: usize,
    /// The offsets of the instructions that have been printed with a part that another can pair with.
    pub relative_parts: BTreeSet<u64>,
    next_annotation: usize,
    next_label: usize,
}

/// A number that is added to something: nothing, `+4` or `-4`.
pub struct Plus(pub i64);

impl fmt::Display for Plus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 { Ok(()) } else { write!(f, "{:+}", self.0) }
    }
}

impl SectionPrinter<'_, '_> {
    /// The next offset that has an annotation.
    #[inline]
    pub fn next_annotation(&self) -> u64 {
        self.annotations.list.get(self.next_annotation).map_or(u64::MAX, |&(offset, _)| offset)
    }

    /// The next offset that has a label or an annotation.
    #[inline]
    pub fn next_stop(&self) -> u64 {
        self.next_annotation().min(self.next_label as u64)
    }

    /// Defines the symbols and labels within `range`, and returns the indices of its annotations.
    pub fn open(&mut self, range: Range<u64>) -> Range<usize> {
        let (out, first) = (&mut self.printer.out, self.next_annotation);
        let here = self.printer.here;
        let within =
            self.annotations.list[first..].iter().take_while(|(offset, _)| *offset < range.end);
        for (offset, annotation) in within {
            let ahead = Plus(offset.wrapping_sub(range.start).cast_signed());
            _ = match annotation {
                Annotation::End(name) => writeln!(out, "\t.size {name}, .{ahead}-{name}"),
                Annotation::Align(align) if ahead.0 == 0 => {
                    writeln!(out, "\t.p2align {}", align.ilog2())
                }
                Annotation::Symbol { name, directives } => {
                    out.write_str(directives).and(define(out, name, ahead, here))
                }
                Annotation::Warning(message) => {
                    writeln!(out, "\t{} warning: {message}", self.printer.comment)
                }
                _ => Ok(()),
            };
            self.next_annotation += 1;
        }
        while self.next_label != usize::MAX && (self.next_label as u64) < range.end {
            let (labels, offset) = (&self.annotations.labels, self.next_label as u64);
            _ = define(out, &labels.name(offset), Plus((offset - range.start).cast_signed()), here);
            self.next_label =
                labels.first_in(self.next_label + 1..usize::MAX).unwrap_or(usize::MAX);
        }
        for (_, annotation) in &self.annotations.list[first..self.next_annotation] {
            if let Annotation::Loc(loc) = annotation {
                let was_stmt = core::mem::replace(&mut self.printer.is_stmt, loc.is_stmt);
                _ = writeln!(out, "\t.loc {}", loc.display(was_stmt));
            }
        }
        first..self.next_annotation
    }

    /// Writes a `.reloc` or a warning for each reference that the line before could not express.
    pub fn close(&mut self, end: u64, annotations: Range<usize>, written: Option<usize>) {
        for index in annotations.filter(|&index| Some(index) != written) {
            match self.annotations.list[index] {
                (offset, Annotation::Relocation { kind, ref symbol, addend, .. }) => {
                    let (back, kind) = (Plus(offset.wrapping_sub(end).cast_signed()), kind.name());
                    self.printer
                        .line(format_args!("\t.reloc .{back}, {kind}, {symbol}{}", Plus(addend)));
                }
                (offset, Annotation::Distance { .. }) => {
                    let message = format_args!(
                        "this distance cannot be written with labels; moving code may break it"
                    );
                    self.printer.warnings.add(self.annotations.section, Some(offset), message);
                }
                _ => {}
            }
        }
    }

    /// Writes `text`, which assembles to the bytes in `range`.
    pub fn text(&mut self, range: Range<usize>, text: &str) -> io::Result<()> {
        let annotations = self.open(range.start as u64..range.end as u64);
        self.printer.out.push_str(text);
        self.close(range.end as u64, annotations, None);
        self.printer.flush_if_full()
    }

    /// Defines what is at the end of the section, or past it.
    pub fn finish(mut self, end: u64) {
        let annotations = self.open(end..u64::MAX);
        self.close(end, annotations, None);
    }
}

/// A quoted name never starts a line, where an assembler might still take it for a directive.
fn define(out: &mut Line, name: &str, ahead: Plus, here: Option<&str>) -> fmt::Result {
    match (name.starts_with('"'), ahead.0, here) {
        (false, 0, _) => writeln!(out, "{name}:"),
        // An assembler with its own mark for that is not of GNU's family, and may have no `.set`.
        (false, _, Some(here)) => writeln!(out, "{name} = {here}{ahead}"),
        _ => writeln!(out, "\t.set {name}, .{ahead}"),
    }
}
