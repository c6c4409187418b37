//! The text of registers and of ranges: `v7`, `v[4:7]`, `v1.h`, `vcc_lo`, `[s2,s3]`.

use alloc::format;
use core::fmt;

use crate::expr::{self, Scope};
use crate::table::{Half, Isa, Register, Short};
use crate::text::{Cursor, Out, small_number};
use crate::{Error, ErrorKind, Result, Span};

impl Register {
    #[inline(always)]
    #[doc(hidden)]
    pub fn print(self, out: &mut impl Out) -> fmt::Result {
        let file = self.file;
        if let Some((name, _)) = file.names.iter().find(|it| it.1 == (self.index, self.count)) {
            return out.write_str(name);
        }
        if file.prefix.is_empty() {
            out.write_str(file.name)?;
            if file.count == u16::from(self.count) {
                return Ok(());
            }
        }
        self.print_number([Short::EMPTY; 2], out)?;
        match (self.half, file.halves) {
            (Some(half), Some(halves)) => out.write_str(halves[half as usize]),
            _ => Ok(()),
        }
    }

    /// Writes it in a comment.
    #[inline(always)]
    pub(crate) fn print_note(self, out: &mut impl Out) -> fmt::Result {
        match self.half {
            None => self.print_number(const { [Short::new(" /*"), Short::new("*/")] }, out),
            Some(_) => write!(out, " /*{self}*/"),
        }
    }

    /// Writes its prefix and its number or range, between two texts. The second has up to 4 bytes.
    #[inline(always)]
    pub(crate) fn print_number(
        self,
        [before, after]: [Short; 2],
        out: &mut impl Out,
    ) -> fmt::Result {
        let (prefix, first, last) =
            (self.file.prefix, self.index.into(), i64::from(self.indices().end) - 1);
        if let Some(digits) = small_number(first) {
            if self.count == 1 {
                return out.shorts([before, prefix, digits.then(after)]);
            }
            if let Some(last) = small_number(last) {
                let open = const { Short::new("[") }.then(digits).then(const { Short::new(":") });
                let close = last.then(const { Short::new("]") }.then(after));
                return out.shorts([before, prefix, open, close]);
            }
        }
        out.shorts([before, prefix])?;
        if self.count == 1 { out.decimal(first) } else { write!(out, "[{first}:{last}]") }?;
        out.short(after)
    }

    /// Reads a prefix and a number or a bracketed range, if that is what comes next.
    #[inline(always)]
    pub(crate) fn parse_numbered(
        isa: &Isa,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<Option<Self>> {
        let (start, text) = (cursor.position(), cursor.bytes());
        let Some(&(prefix, file)) = isa.prefixes.iter().find(|(prefix, _)| prefix.starts(text))
        else {
            return Ok(None);
        };
        let mut ahead = *cursor;
        ahead.advance(prefix.len());
        let (first, last) = if let Some(digits) = ahead.digits() {
            ahead.advance(digits.count);
            (digits.value.into(), digits.value.into())
        } else if ahead.eat(b'[') {
            let first = expr::parse_constant(&mut ahead, scope)?;
            let last =
                if ahead.eat(b':') { expr::parse_constant(&mut ahead, scope)? } else { first };
            ahead.expect(b']')?;
            (first, last)
        } else {
            return Ok(None);
        };
        let mut half = None;
        if Cursor::is_name_byte(ahead.byte(0)) {
            half = match (file.halves, ahead.take_while(Cursor::is_name_byte)) {
                (Some([low, _]), rest) if rest == low => Some(Half::Low),
                (Some([_, high]), rest) if rest == high => Some(Half::High),
                (_, rest) if rest.bytes().all(|byte| byte.is_ascii_digit()) => {
                    return Err(bad_range(ahead.span_from(start), first, last));
                }
                // A symbol that starts as a register does, such as `v0_offset`.
                _ => return Ok(None),
            };
        }
        *cursor = ahead;
        match (u16::try_from(first), u8::try_from(last.wrapping_sub(first).wrapping_add(1))) {
            (Ok(index), Ok(count @ 1..)) => Ok(Some(Self { file, index, count, half })),
            _ => Err(bad_range(ahead.span_from(start), first, last)),
        }
    }

    /// Reads `[s2,s3]`, a range written as its registers.
    pub(crate) fn parse_list(
        isa: &Isa,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<Self> {
        cursor.expect(b'[')?;
        let mut list = Self::parse_listed(isa, cursor, scope)?;
        while cursor.eat(b',') {
            let start = cursor.start();
            let next = Self::parse_listed(isa, cursor, scope)?;
            let follows = next.file == list.file && u32::from(next.index) == list.indices().end;
            list.count =
                list.count.checked_add(next.count).filter(|_| follows).ok_or_else(|| {
                    Error::new(
                        ErrorKind::InvalidOperand,
                        cursor.span_from(start),
                        format!("`{next}` does not follow `{list}`"),
                    )
                })?;
        }
        cursor.expect(b']').map(|()| list)
    }

    fn parse_listed(isa: &Isa, cursor: &mut Cursor<'_>, scope: &mut dyn Scope) -> Result<Self> {
        cursor.peek();
        let mut start = *cursor;
        let register = match Self::parse_numbered(isa, cursor, scope)? {
            None => cursor.name().and_then(|name| isa.meanings[isa.words.find(name)?].register),
            numbered => numbered,
        };
        register.ok_or_else(|| start.expected("a register"))
    }
}

#[cold]
fn bad_range(span: Span, first: i64, last: i64) -> Error {
    let message = match first > last {
        true => "a range goes from its lowest register to its highest",
        false => "there is no such register",
    };
    Error::new(ErrorKind::OutOfRange, span, message)
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.print(f)
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.print(f)
    }
}
