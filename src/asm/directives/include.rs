//! `.include` and `.incbin`, which read only what the caller's reader gives.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::asm::program::Program;
use crate::asm::source::{CallKind, Input};
use crate::asm::{report, scan};
use crate::diagnostics::SourceFile;
use crate::{Error, ErrorKind, Result, Span, text};

/// What looking for a file counts as, in bytes of text.
const SEARCH_COST: usize = 4096;

impl Program<'_> {
    pub fn include(&mut self, input: &mut Input<'_>) -> Result<()> {
        let (key, span) = self.file_name(input)?;
        input.cursor.expect_end()?;
        let file = match self.sources.included.get(&key).cloned() {
            Some(file) => {
                self.spend_expansion(file.source.text().len() + SEARCH_COST / 16, span)?;
                file
            }
            None => {
                let (path, bytes) = self.read(&key, span)?;
                let text = text::decode(&bytes).into_owned();
                if let Some(cause) = report::not_a_source(&text) {
                    return Err(scan::syntax(span, cause.message));
                }
                text::check_line_breaks(&text).map_err(|error| error.at(span))?;
                let file = self.sources.add(SourceFile::new(path, text), span)?;
                self.sources.included.insert(key, file.clone());
                file
            }
        };
        self.nested(CallKind::Include, input, |this| {
            this.run(file.input());
            Ok(())
        })
    }

    /// `.incbin "file", skip, count`
    pub fn include_bytes(&mut self, input: &mut Input<'_>) -> Result<()> {
        let (key, span) = self.file_name(input)?;
        let (_, bytes) = self.read(&key, span)?;
        self.sections.spend_filling(bytes.len() as u64, span)?;
        let mut bytes = &bytes[..];
        if input.cursor.eat(b',') && input.cursor.peek() != b',' {
            bytes =
                &bytes[self.evaluator().count(&mut input.cursor, bytes.len() as u64)?.0 as usize..];
        }
        if input.cursor.eat(b',') {
            bytes = &bytes[..self
                .evaluator()
                .count(&mut input.cursor, u64::MAX)?
                .0
                .min(bytes.len() as u64) as usize];
        }
        self.emit(bytes, span)
    }

    /// Takes the name of a file, and gives it after that of the file where it is written.
    fn file_name(&self, input: &mut Input<'_>) -> Result<((String, String), Span)> {
        let start = input.cursor.start();
        let name = scan::text(&mut input.cursor)?.into_owned();
        let from = self.sources.file_at(input.origin(input.head)).source.name();
        Ok(((from.into(), name), input.cursor.span_from(start)))
    }

    fn read(&mut self, (from, name): &(String, String), span: Span) -> Result<(String, Vec<u8>)> {
        self.spend_expansion(SEARCH_COST, span)?;
        let error = |cause: &dyn core::fmt::Display| {
            Error::new(ErrorKind::UnknownName, span, format!("cannot read `{name}`: {cause}"))
        };
        let reader = self.options.reader.as_ref();
        let reader = reader.ok_or_else(|| error(&"this assembler is not allowed to read files"))?;
        reader(name, from).map_err(|cause| error(&cause))
    }
}
