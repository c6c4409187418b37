//! Numbers as assemblers write them.

use alloc::format;

use super::Cursor;
use crate::{Error, ErrorKind, Result};

/// A number without a sign.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Number {
    /// Decimal, `0x` hexadecimal, `0b` binary, or octal after a leading zero.
    Integer(u64),
    /// With a decimal point or an exponent.
    Float(f64),
}

impl Cursor<'_> {
    /// Whether a number is next.
    #[inline]
    pub fn at_number(&mut self) -> bool {
        let first = self.peek();
        first.is_ascii_digit() || first == b'.' && self.byte(1).is_ascii_digit()
    }

    /// Takes a number, or fails.
    #[inline]
    pub fn number(&mut self) -> Result<Number> {
        if !self.at_number() {
            return Err(self.expected("a number"));
        }
        let start = self.position();
        let (radix, prefix) = match (self.byte(0), self.byte(1)) {
            (b'0', b'x' | b'X') => (16, 2),
            (b'0', b'b' | b'B') => (2, 2),
            (b'0', b'0'..=b'9') => (8, 1),
            _ => (10, 0),
        };
        self.advance(prefix);
        let mut value = Some(0u64);
        while let Some(digit) = char::from(self.byte(0)).to_digit(radix) {
            value =
                value.and_then(|value| value.checked_mul(radix.into())?.checked_add(digit.into()));
            self.advance(1);
        }
        match value {
            Some(value)
                if !Self::is_name_byte(self.byte(0)) && self.position() > start + prefix =>
            {
                Ok(Number::Integer(value))
            }
            _ => self.float_or_error(start, value.is_none()),
        }
    }

    fn float_or_error(&mut self, start: usize, overflowed: bool) -> Result<Number> {
        let overflowed = overflowed && !Self::is_name_byte(self.byte(0));
        if self.take_while(Self::is_name_byte).ends_with(['e', 'E'])
            && matches!(self.byte(0), b'+' | b'-')
        {
            self.advance(1);
            self.take_while(Self::is_name_byte);
        }
        let span = self.span_from(start);
        let text = &self.text()[span.range()];
        match text.parse::<f64>() {
            _ if overflowed => {
                Err(Error::new(ErrorKind::OutOfRange, span, "this number does not fit in 64 bits"))
            }
            Ok(value) if text.contains(['.', 'e', 'E']) && value.is_finite() => {
                Ok(Number::Float(value))
            }
            _ => Err(Error::new(ErrorKind::Syntax, span, format!("`{text}` is not a number"))),
        }
    }
}
