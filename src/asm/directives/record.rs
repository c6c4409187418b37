//! Records: blocks of fields, such as a kernel's descriptor, whose layouts the definitions give.

use alloc::string::String;
use alloc::vec::Vec;
use core::mem;

use crate::asm::program::{Flow, Program};
use crate::asm::scan;
use crate::asm::source::{CallId, Input, Site};
use crate::asm::symbols::Position;
use crate::diagnostics::Diagnostic;
use crate::expr::Term;
use crate::layout::{Builder, Entry, RecordLayout};
use crate::text::Cursor;
use crate::{Error, Result, Span};

/// A record that has its place, and waits for the values of some fields. Its spans are origins.
#[derive(Debug)]
pub struct PendingRecord {
    builder: Builder,
    entries: Vec<Entry>,
    at: Position,
    call: CallId,
    end: Span,
}

impl Program<'_> {
    /// Reads a record up to its closing directive, and appends it.
    ///
    /// `read_header` takes the rest of the first line. `declare` gets its result and the entries,
    /// while the current place is still the record's start.
    pub fn record<'t, H>(
        &mut self,
        input: &mut Input<'t>,
        layout: &'static RecordLayout,
        read_header: impl FnOnce(&mut Cursor<'t>) -> Result<H>,
        declare: impl FnOnce(&mut Self, &Input<'t>, H, &[Entry]) -> Result<()>,
    ) -> Result<()> {
        let mut first_line = input.cursor;
        let block = scan::block(input, &[], &[layout.end()])?;
        let body = input.part(block);
        let end = input.cursor.span_from(body.cursor.text().len());
        self.is_target_fixed = true;
        let header = read_header(&mut first_line)?;
        first_line.expect_end()?;
        self.sections.expect_contents(input.head)?;

        let Site { origin: end, call } = self.sources.site(input, end);
        let (builder, at, errors) = (self.builder(layout), self.sections.here(), self.errors);
        let mut record = PendingRecord { builder, entries: Vec::new(), at, call, end };
        self.each_line(body, |this, cursor| {
            let mut entry = layout.parse_entry(cursor, &mut this.evaluator())?;
            entry.span = input.origin(entry.span);
            cursor.expect_end().map(|()| record.entries.push(entry))
        });
        declare(self, input, header, &record.entries)?;
        self.sections.fill(&[0], layout.size() as u64, input.head)?;
        let is_known = record.entries.iter().all(|entry| matches!(entry.value, Term::Constant(_)));
        match (self.errors == errors, is_known) {
            (true, true) => self.finish_record(record),
            (true, false) => self.records.push(record),
            (false, _) => {}
        }
        Ok(())
    }

    /// Calls `read` at each line of a block. After an error it goes on with the next line.
    pub fn each_line(
        &mut self,
        mut body: Input<'_>,
        mut read: impl FnMut(&mut Self, &mut Cursor<'_>) -> Result<()>,
    ) {
        while self.flow == Flow::Continue && scan::next_statement(&mut body.cursor) {
            if let Err(error) = read(self, &mut body.cursor) {
                self.fail(&body, &error);
                scan::skip_statement(&mut body.cursor);
            }
        }
    }

    fn builder(&self, layout: &'static RecordLayout) -> Builder {
        let features: Vec<_> = self.target.set_features().collect();
        let words = features.iter().chain(&self.options.conditions).map(String::as_str);
        let words = words.chain(self.arch.mode()).chain([self.arch.name()]);
        layout.builder(self.arch.version(), &Vec::from_iter(words))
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
}
