//! The blocks that describe a kernel: records and metadata.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem;

use crate::amdgpu::metadata::schema::Step;
use crate::asm::fixups::Slot;
use crate::asm::program::{Flow, Program};
use crate::asm::scan;
use crate::asm::source::{Anchor, CallId, Input, Site};
use crate::asm::symbols::{Definition, Position};
use crate::asm::terms::Node;
use crate::diagnostics::Diagnostic;
use crate::expr::{Binary, Term};
use crate::layout::{Builder, Entry, RecordLayout};
use crate::object::{Binding, Metadata, Setting, Visibility};
use crate::text::Cursor;
use crate::{Error, Result, Span};

const METADATA_END: &str = ".end_amdgpu_metadata";

/// A record that has its place, and waits for the values of some fields. Its spans are origins.
#[derive(Debug)]
pub struct PendingRecord {
    builder: Builder,
    entries: Vec<Entry>,
    at: Position,
    call: CallId,
    end: Span,
}

/// The metadata of one directive, and what is needed to find the line of a part of it.
#[derive(Debug)]
pub struct MetadataBlock {
    pub metadata: Metadata,
    /// Where the directive is.
    pub site: Site,
    yaml: String,
    /// The offset of the YAML in the text that `anchors` are for.
    start: usize,
    anchors: Vec<Anchor>,
}

impl MetadataBlock {
    pub fn site_of(&self, path: &[Step]) -> Site {
        let span = Metadata::locate(&self.yaml, path);
        let span = Span::new(self.start + span.start(), self.start + span.end());
        Site { origin: Input::new("", &self.anchors).origin(span), ..self.site }
    }
}

impl Program<'_> {
    /// Reads a record from the rest of its first line to its closing directive.
    pub fn record(&mut self, input: &mut Input<'_>, layout: &'static RecordLayout) -> Result<()> {
        let mut header = *input;
        let block = scan::block(input, &[], &[layout.end()])?;
        let mut body = input.part(block);
        let end = input.cursor.span_from(body.cursor.text().len());
        self.is_target_fixed = true;
        let is_descriptor = layout.name() == self.target.format.kernels.descriptor;
        let kernel = is_descriptor.then(|| scan::symbol_name(&mut header.cursor)).transpose()?;
        header.cursor.expect_end()?;
        self.sections.expect_contents(input.head)?;

        let Site { origin: end, call } = self.sources.site(input, end);
        let builder = self.builder(layout);
        let mut record =
            PendingRecord { builder, entries: Vec::new(), at: self.sections.here(), call, end };
        let errors = self.errors;
        while self.flow == Flow::Continue && scan::next_statement(&mut body.cursor) {
            let entry = layout.parse_entry(&mut body.cursor, &mut self.evaluator());
            match entry.and_then(|entry| body.cursor.expect_end().map(|()| entry)) {
                Ok(mut entry) => {
                    entry.span = input.origin(entry.span);
                    record.entries.push(entry);
                }
                Err(error) => {
                    self.fail(&body, &error);
                    scan::skip_statement(&mut body.cursor);
                }
            }
        }
        if let Some((name, span)) = kernel {
            self.declare_kernel(input, &name, span, layout, &record.entries)?;
        }
        self.sections.fill(&[0], layout.size() as u64, input.head)?;
        let is_known = record.entries.iter().all(|entry| matches!(entry.value, Term::Constant(_)));
        match (self.errors == errors, is_known) {
            (true, true) => self.finish_record(record),
            (true, false) => self.records.push(record),
            (false, _) => {}
        }
        Ok(())
    }

    fn builder(&self, layout: &'static RecordLayout) -> Builder {
        let features = self.target.features().filter_map(|(name, setting)| match setting {
            Setting::On => Some(format!("{name}+")),
            Setting::Off => Some(format!("{name}-")),
            Setting::Any | Setting::Unsupported => None,
        });
        let features: Vec<_> = features.collect();
        let conditions: Vec<_> = features
            .iter()
            .chain(&self.options.conditions)
            .map(String::as_str)
            .chain(self.arch.mode())
            .chain([self.arch.name()])
            .collect();
        layout.builder(self.arch.version(), &conditions)
    }

    /// Gives the descriptor that starts here its symbol, and points it at the kernel's code.
    fn declare_kernel(
        &mut self,
        input: &Input<'_>,
        name: &str,
        span: Span,
        layout: &'static RecordLayout,
        given: &[Entry],
    ) -> Result<()> {
        let kernels = &self.target.format.kernels;
        let code = self.symbols.intern(name);
        let Some(own) = self.definable(input, &format!("{name}{}", kernels.suffix), span) else {
            return Ok(());
        };
        self.descriptor_entries.insert(own, given.into());
        let kernel = self.symbols[code].clone();
        let is_external = kernel.definition == Definition::Undefined;
        self.symbols[own].binding = kernel.binding.or(is_external.then_some(Binding::Global));
        self.symbols[own].visibility = kernel.visibility;
        self.symbols[own].definition = self.sections.here().into();
        self.describe_data(input, own, layout.size() as u64);
        // The distance is fixed at link time, so nothing may replace the code later.
        if kernel.visibility == Visibility::Default {
            self.symbols[code].visibility = Visibility::Protected;
        }

        let entry = layout.field(kernels.entry);
        let Some(entry) =
            entry.filter(|entry| given.iter().all(|it| it.field.bits() != entry.bits()))
        else {
            return Ok(());
        };
        let (offset, size) = (entry.byte_offset(), entry.bits().len() / 8);
        let Some(kind) = self.target.plain_relocation(size, true) else { return Ok(()) };
        let code = self.evaluator().term_for(code);
        let distance = self.terms.binary(Binary::Add, code, Term::Constant(offset as i64));
        let term = self.terms.add(Node::Specified(kind, distance));
        self.fix_later(input, span, term, offset as u64, Slot::Data(size as u8))
    }

    pub fn finish_records(&mut self) {
        for record in mem::take(&mut self.records) {
            if self.flow != Flow::Abort {
                self.finish_record(record);
            }
        }
    }

    fn finish_record(&mut self, record: PendingRecord) {
        let PendingRecord { mut builder, entries, at, call, end } = record;
        let report = |this: &mut Self, error: Error| {
            this.report(Site { origin: error.span(), call }, Diagnostic::from(&error));
        };
        let errors = self.errors;
        for Entry { field, value, span, .. } in entries {
            let value = self.evaluator().constant_of(value, span);
            if let Err(error) = value.and_then(|value| builder.set(field, value, span)) {
                report(self, error);
            }
        }
        match builder.finish(end) {
            Ok(record) => {
                let place = &mut self.sections[at.section].data[at.offset as usize..];
                place[..record.as_bytes().len()].copy_from_slice(record.as_bytes());
            }
            Err(error) if self.errors == errors => report(self, error),
            Err(_) => {}
        }
    }

    /// `.amdgpu_metadata`
    pub fn metadata(&mut self, input: &mut Input<'_>) -> Result<()> {
        input.cursor.expect_end()?;
        scan::skip_comment(&mut input.cursor);
        let start = input.cursor.position();
        let Some(yaml) = yaml_block(&mut input.cursor) else {
            return Err(scan::unclosed(input, METADATA_END));
        };
        let moved = |span: Span| Span::new(start + span.start(), start + span.end());
        // Decoding has put it where the file was not UTF-8, so the bytes meant are lost.
        if let Some((at, found)) = yaml.match_indices('\u{fffd}').next() {
            let error =
                scan::syntax(moved(Span::new(at, at + found.len())), "this is not valid UTF-8");
            return Err(
                error.with_help("save the file as UTF-8, or write an escape such as \"\\u00e9\"")
            );
        }
        let metadata = Metadata::from_yaml(&yaml);
        let metadata = metadata.map_err(|error| error.clone().at(moved(error.span())))?;
        let (site, anchors) = (self.sources.site(input, input.head), input.anchors.into());
        self.metadata.push(MetadataBlock { metadata, site, yaml, start, anchors });
        Ok(())
    }
}

/// Takes YAML up to the closing directive. Comments of assembly become blanks, so offsets hold.
fn yaml_block(cursor: &mut Cursor<'_>) -> Option<String> {
    let (text, start) = (cursor.text(), cursor.position());
    let mut yaml = String::new();
    let mut copied = start;
    loop {
        let is_special = |byte: &u8| matches!(byte, b'\n' | b';' | b'/' | b'"' | b'\'' | b'#');
        cursor.advance(cursor.rest().iter().position(is_special)?);
        let (at, rest) = (cursor.position(), cursor.rest());
        match rest {
            [b'\n', ..] => {
                cursor.advance(1);
                let mut ahead = *cursor;
                ahead.take_while(|byte| byte == b' ' || byte == b'\t');
                if ahead.take_while(Cursor::is_name_byte).eq_ignore_ascii_case(METADATA_END) {
                    *cursor = ahead;
                    return Some(yaml + &text[copied..=at]);
                }
                continue;
            }
            [b';', ..] | [b'/', b'/', ..] => scan::skip_comment(cursor),
            [b'/', b'*', inside @ ..] => cursor.advance(memchr::memmem::find(inside, b"*/")? + 4),
            [b'#', ..] if text[..at].ends_with(char::is_whitespace) => scan::skip_comment(cursor),
            [b'\'', inside @ ..] => {
                let close = memchr::memchr2(b'\'', b'\n', inside).filter(|&it| inside[it] == b'\'');
                cursor.advance(close.map_or(1, |close| close + 2));
                continue;
            }
            _ => {
                cursor.advance(scan::quoted_length(rest).unwrap_or(1));
                continue;
            }
        }
        yaml.push_str(&text[copied..at]);
        copied = cursor.position();
        yaml.extend(text[at..copied].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
    }
}
