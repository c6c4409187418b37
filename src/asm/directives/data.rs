//! Numbers, strings, filling and alignment.

use alloc::format;

use crate::asm::Format;
use crate::asm::fixups::{LEB_SIZE, Slot, check_fits};
use crate::asm::program::Program;
use crate::asm::scan::{self, out_of_range};
use crate::asm::source::Input;
use crate::asm::terms::{Node, Origin, Terms};
use crate::asm::usage::Reach;
use crate::expr::Term;
use crate::object::SectionFlags;
use crate::object::dwarf::leb128;
use crate::text::Cursor;
use crate::{Error, ErrorKind, Result, Span};

/// The largest alignment, as a power of two.
pub const MAX_ALIGN: u64 = 31;

/// How an alignment is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Bytes,
    PowerOfTwo,
}

impl Program<'_> {
    /// Appends to the current section.
    #[inline]
    pub fn emit(&mut self, bytes: &[u8], span: Span) -> Result<()> {
        if self.debug.wants_row {
            self.place_loc();
        }
        self.sections.append(bytes, span)
    }

    /// Appends a number, which is given with its least significant byte first.
    #[inline]
    fn emit_number(&mut self, bytes: &mut [u8], span: Span) -> Result<()> {
        self.arch.byte_order().arrange(bytes);
        self.emit(bytes, span)
    }

    pub fn integers(&mut self, input: &mut Input<'_>, size: usize) -> Result<()> {
        self.list(input, |this, input| this.integer(input, size))
    }

    /// `.bytes`: numbers and strings.
    pub fn bytes(&mut self, input: &mut Input<'_>) -> Result<()> {
        self.list(input, |this, input| match input.cursor.peek() {
            b'"' => this.emit(&scan::string(&mut input.cursor)?, input.head),
            _ => this.integer(input, 1),
        })
    }

    #[inline]
    fn integer(&mut self, input: &mut Input<'_>, size: usize) -> Result<()> {
        let (term, span) = self.evaluator().term(&mut input.cursor)?;
        let value = match term {
            Term::Constant(value) => check_fits(value, size, span).map(|()| value)?,
            Term::Deferred(term) => {
                self.fix_later(input, span, term, 0, Slot::Data(size as u8)).map(|()| 0)?
            }
        };
        self.emit_number(&mut value.to_le_bytes()[..size], span)
    }

    /// `.octa`, which takes plain numbers, as expressions have 64 bits.
    pub fn wide_integers(&mut self, input: &mut Input<'_>) -> Result<()> {
        self.list(input, |this, input| {
            let (value, span) = scan::wide_integer(&mut input.cursor)?;
            this.emit_number(&mut value.to_le_bytes(), span)
        })
    }

    /// Each is read at its own width, as going through a wider one would round twice.
    pub fn floats<F, E, const SIZE: usize>(
        &mut self,
        input: &mut Input<'_>,
        parse: fn(&str) -> Result<F, E>,
        to_bytes: fn(F) -> [u8; SIZE],
    ) -> Result<()> {
        self.list(input, |this, input| {
            let start = input.cursor.start();
            let text =
                input.cursor.take_while(|it| Cursor::is_name_byte(it) || b"+-".contains(&it));
            let span = input.cursor.span_from(start);
            let value = parse(text).map_err(|_| scan::syntax(span, "expected a decimal number"))?;
            this.emit_number(&mut to_bytes(value), span)
        })
    }

    pub fn leb_numbers(&mut self, input: &mut Input<'_>, is_signed: bool) -> Result<()> {
        self.list(input, |this, input| match this.evaluator().term(&mut input.cursor)? {
            (Term::Constant(value), span) => {
                leb128(value, is_signed, 1).try_for_each(|byte| this.emit(&[byte], span))
            }
            (Term::Deferred(term), span) => {
                this.fix_later(input, span, term, 0, Slot::Leb { is_signed })?;
                this.emit(&[0; LEB_SIZE], span)
            }
        })
    }

    pub fn strings(&mut self, input: &mut Input<'_>, terminator: &[u8]) -> Result<()> {
        self.list(input, |this, input| {
            this.emit(&scan::string(&mut input.cursor)?, input.head)?;
            while terminator.is_empty() && input.cursor.peek() == b'"' {
                this.emit(&scan::string(&mut input.cursor)?, input.head)?;
            }
            this.emit(terminator, input.head)
        })
    }

    /// `.space size, byte`
    pub fn space(&mut self, input: &mut Input<'_>) -> Result<()> {
        let (size, span) = self.evaluator().count(&mut input.cursor, u64::MAX)?;
        let pattern = self.pattern(&mut input.cursor, 1)?.unwrap_or_default();
        self.sections.fill(&pattern[..1], size, span)
    }

    /// `.fill count, size, value`
    pub fn fill(&mut self, input: &mut Input<'_>) -> Result<()> {
        let (count, span) = self.evaluator().count(&mut input.cursor, u64::MAX)?;
        let size = if input.cursor.eat(b',') {
            self.evaluator().count(&mut input.cursor, 8)?.0 as usize
        } else {
            1
        };
        // In every assembler of this family, only four bytes of the value count.
        let pattern = self.pattern(&mut input.cursor, size.clamp(1, 4))?.unwrap_or_default();
        self.sections.fill(&pattern[..size], count, span)
    }

    /// Reads a comma and a value of `size` bytes, if they are there. Zeros follow its bytes.
    fn pattern(&mut self, cursor: &mut Cursor<'_>, size: usize) -> Result<Option<[u8; 8]>> {
        if !cursor.eat(b',') || cursor.peek() == b',' {
            return Ok(None);
        }
        let (value, span) = self.evaluator().integer(cursor)?;
        check_fits(value, size, span)?;
        let mut bytes = [0; 8];
        self.arch.byte_order().write(value.cast_unsigned(), &mut bytes[..size]);
        Ok(Some(bytes))
    }

    /// `.org place, byte`
    pub fn origin(&mut self, input: &mut Input<'_>) -> Result<()> {
        let (term, span) = self.evaluator().term(&mut input.cursor)?;
        let pattern = self.pattern(&mut input.cursor, 1)?.unwrap_or_default();
        let here = self.sections.here();
        let value = self.terms.evaluate(term, &mut self.symbols).ok();
        let offset = match value.and_then(|value| value.position(&self.symbols)) {
            Some(position) if position.section == here.section => position.offset.cast_signed(),
            _ => self.evaluator().constant_of(term, span)?,
        };
        let gap = u64::try_from(offset).ok().and_then(|offset| offset.checked_sub(here.offset));
        let behind =
            || out_of_range(span, &format!("the section already has {} bytes", here.offset));
        self.sections.fill(&pattern[..1], gap.ok_or_else(behind)?, span)
    }

    /// `.origin address`: says where raw code is loaded.
    pub fn load_address(&mut self, input: &mut Input<'_>) -> Result<()> {
        let (address, span) = self.evaluator().integer(&mut input.cursor)?;
        let here = self.sections.here();
        if self.format != Format::Raw {
            let error = out_of_range(input.statement(), "only raw code has an origin");
            return Err(error.with_help("write a `.bin`, or leave the address to a linker"));
        }
        match self.terms.origin.address_of(here) {
            _ if here.offset == 0 => {
                self.terms.origin = Origin(Some((here.section, address.cast_unsigned())))
            }
            Some(own) if own == address => {}
            Some(own) => {
                let error = out_of_range(span, &format!("the address here is {own:#x}"));
                return Err(
                    error.with_help("this does not pad, so reserve the bytes up to it first")
                );
            }
            None => return Err(out_of_range(span, "the origin must come before the code")),
        }
        Ok(())
    }

    /// Reads an alignment in bytes. Zero means one.
    pub fn alignment(&mut self, cursor: &mut Cursor<'_>, unit: Unit) -> Result<(u64, Span)> {
        if let Unit::PowerOfTwo = unit {
            return self
                .evaluator()
                .count(cursor, MAX_ALIGN)
                .map(|(power, span)| (1 << power, span));
        }
        let (bytes, span) = self.evaluator().count(cursor, 1 << MAX_ALIGN)?;
        match bytes.max(1) {
            bytes if bytes.is_power_of_two() => Ok((bytes, span)),
            _ => Err(out_of_range(span, "an alignment must be a power of two")),
        }
    }

    /// `.p2align alignment, value, most`, where the value has `size` bytes.
    pub fn align(&mut self, input: &mut Input<'_>, unit: Unit, size: usize) -> Result<()> {
        let cursor = &mut input.cursor;
        let (align, span) = self.alignment(cursor, unit)?;
        let pattern = self.pattern(cursor, size)?;
        let most = if cursor.eat(b',') { self.evaluator().count(cursor, u64::MAX)?.0 } else { 0 };
        let gap = self.sections.raise_alignment(align, span)?;
        if most != 0 && gap > most {
            return Ok(());
        }
        if pattern.is_none() && self.sections[self.sections.current].is_code() {
            // Padding names no register, so a kernel that has some need not be decoded for that.
            if gap.is_multiple_of(self.target.code_padding().len() as u64) {
                let here = self.sections.here();
                self.usage.note(Reach::default(), self.arch, here, gap as usize, &mut self.symbols);
            }
            return self.pad_code(gap, span);
        }
        if !gap.is_multiple_of(size as u64) {
            return Err(out_of_range(
                span,
                &format!("values of {size} bytes cannot fill a gap of {gap}"),
            ));
        }
        self.sections.fill(&pattern.unwrap_or_default()[..size], gap / size as u64, span)
    }

    /// `.reloc place, kind, value`
    pub fn relocation(&mut self, input: &mut Input<'_>) -> Result<()> {
        let cursor = &mut input.cursor;
        let place = match self.evaluator().term(cursor)?.0 {
            Term::Deferred(place) => place,
            Term::Constant(offset) => {
                let offset =
                    self.symbols.nameless(crate::asm::symbols::Definition::Constant(offset));
                Terms::symbol(offset, &mut self.symbols)
            }
        };
        cursor.expect(b',')?;
        let start = cursor.start();
        let name = cursor.name().ok_or_else(|| cursor.expected("a kind of relocation"))?;
        let kinds = || self.target.relocations();
        let kind = kinds().find(|kind| kind.name() == name).ok_or_else(|| {
            let message = format!("`{name}` is not a kind of relocation");
            Error::new(ErrorKind::UnknownName, cursor.span_from(start), message)
                .suggesting(name, kinds().map(|kind| kind.name()))
        })?;
        let value =
            if cursor.eat(b',') { self.evaluator().term(cursor)?.0 } else { Term::Constant(0) };
        let term = self.terms.add(Node::Specified(kind, value));
        self.fix_later(input, input.statement(), term, 0, Slot::Explicit(place))
    }

    /// `.ident "text"`
    pub fn ident(&mut self, input: &mut Input<'_>) -> Result<()> {
        let text = scan::string(&mut input.cursor)?;
        let comment =
            self.sections.generated(".comment", SectionFlags::MERGE | SectionFlags::STRINGS);
        let data = &mut self.sections[comment].data;
        if data.is_empty() {
            data.push(0);
        }
        data.extend(text.iter().chain(&[0]));
        Ok(())
    }
}
