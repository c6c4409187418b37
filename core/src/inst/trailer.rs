//! What ends a line when the rest would not give back every bit: `spare:`, `unchecked` and `form:`.

use alloc::format;
use core::fmt;

use crate::text::{Cursor, Out};
use crate::{Error, ErrorKind, Result, Statement};

/// Comes before the bits that no operand owns.
pub const SPARE: &str = "spare";
/// Ends an instruction that breaks a rule.
pub const UNCHECKED: &str = "unchecked";
/// Comes before the name of a form whose text another form would take.
pub const FORM: &str = "form";

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Trailer {
    pub spare: u128,
    pub is_unchecked: bool,
    pub form: Option<&'static str>,
}

impl Trailer {
    #[inline(never)]
    pub fn print(&self, out: &mut impl Out) -> fmt::Result {
        if self.spare != 0 {
            write!(out, " {SPARE}:{:#x}", self.spare)?;
        }
        if self.is_unchecked {
            write!(out, " {UNCHECKED}")?;
        }
        self.form.map_or(Ok(()), |name| write!(out, " {FORM}:{name}"))
    }
}

impl Statement {
    /// Reads one word of the trailer, if one is next.
    pub(super) fn parse_trailer(&mut self, cursor: &mut Cursor<'_>) -> Result<bool> {
        let (start, mut ahead) = (cursor.position(), *cursor);
        let (name, name_end) = (ahead.name().unwrap_or_default(), ahead);
        match (name, ahead.eat(b':') && ahead.byte(0) != b':') {
            (SPARE, true) if self.spare.is_none() => {
                self.spare = Some((parse_spare(&mut ahead)?, ahead.span_from(start)));
            }
            (FORM, true) if self.form.is_none() => self.parse_form(&mut ahead)?,
            (UNCHECKED, false) => (self.is_unchecked, ahead) = (true, name_end),
            _ => return Ok(false),
        }
        *cursor = ahead;
        Ok(true)
    }

    /// Reads the name of one of its mnemonic's forms, and asks for that.
    #[doc(hidden)]
    pub fn parse_form(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let (start, opcode) = (cursor.start(), self.mnemonic.opcode);
        let written = cursor.take_while(|byte| Cursor::is_name_byte(byte) || byte == b'-');
        let names = || opcode.shapes().flat_map(|shape| shape.names);
        self.form = Some(names().find(|name| *name == written).ok_or_else(|| {
            let message = format!("`{opcode}` has no form `{written}`");
            Error::new(ErrorKind::UnknownName, cursor.span_from(start), message)
                .suggesting(written, names())
        })?);
        Ok(())
    }
}

/// Spare bits can be wider than any expression.
pub(super) fn parse_spare(cursor: &mut Cursor<'_>) -> Result<u128> {
    let mut start = *cursor;
    let has_prefix = cursor.eat_str("0x") || cursor.eat_str("0X");
    let bits = u128::from_str_radix(cursor.take_while(Cursor::is_name_byte), 16);
    bits.ok()
        .filter(|_| has_prefix)
        .ok_or_else(|| start.expected("bits in hexadecimal, after `0x`"))
}
