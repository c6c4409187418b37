//! Numbers as assemblers write them.

use alloc::format;

use super::Cursor;
use crate::{Error, ErrorKind, Result};

/// What may follow an integer, and means nothing: generators paste constants from C.
const C_SUFFIXES: [&str; 6] = ["", "u", "l", "ul", "ll", "ull"];

/// A number without a sign.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Number {
    /// Decimal, `0x` hexadecimal, `0b` binary, or octal after a leading zero.
    Integer(u64),
    /// With a decimal point or an exponent.
    Float(f64),
}

/// A few decimal digits.
pub(crate) struct Digits {
    pub value: u32,
    pub count: usize,
    after: [u8; 2],
    has_leading_zero: bool,
}

impl Cursor<'_> {
    /// Whether a number is next.
    #[inline]
    pub fn at_number(&mut self) -> bool {
        let first = self.peek();
        first.is_ascii_digit() || first == b'.' && self.byte(1).is_ascii_digit()
    }

    /// Looks at up to six decimal digits, all at once. Skips nothing.
    #[inline(always)]
    pub(crate) fn digits(&self) -> Option<Digits> {
        const EACH: u64 = u64::MAX / 0xff;
        let text = u64::from_le_bytes(self.bytes());
        let digits = text ^ (EACH * 0x30);
        let others = (digits | digits.wrapping_add(EACH * (0x80 - 10))) & (EACH * 0x80);
        let bits = (others | 1 << 55).trailing_zeros() - 7;
        // Joins neighbours: digits into pairs, pairs into fours, and those into one.
        let value = match bits {
            0 => return None,
            1..=32 => {
                let digits = (digits as u32) << (32 - bits);
                let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff;
                pairs.wrapping_mul(100 << 16 | 1) >> 16
            }
            _ => {
                let digits = digits << (64 - bits);
                let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
                let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
                (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32
            }
        };
        let (count, after) = (bits as usize / 8, ((text >> bits) as u16).to_le_bytes());
        Some(Digits { value, count, after, has_leading_zero: text as u8 == b'0' && count > 1 })
    }

    /// Takes a decimal or hexadecimal integer that is too short to overflow, if `may_follow` allows
    /// the two bytes after it. Skips nothing.
    #[inline(always)]
    pub(crate) fn short_integer(&mut self, may_follow: impl Fn([u8; 2]) -> bool) -> Option<u64> {
        let digits = self.digits().filter(|digits| !digits.has_leading_zero)?;
        if may_follow(digits.after) {
            self.advance(digits.count);
            return Some(digits.value.into());
        }
        let mut ahead = *self;
        let value = ahead.hex_digits().filter(|_| may_follow(ahead.bytes()))?;
        *self = ahead;
        Some(value)
    }

    /// Takes `0x` and up to 14 digits.
    #[inline]
    fn hex_digits(&mut self) -> Option<u64> {
        let bytes = self.bytes::<16>();
        let digits =
            bytes.strip_prefix(b"0x")?.iter().map_while(|&byte| char::from(byte).to_digit(16));
        let (value, end) =
            digits.fold((0, 2), |(all, end), it| (all << 4 | u64::from(it), end + 1));
        self.advance(end);
        (end > 2).then_some(value)
    }

    /// Takes a number, or fails.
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
        let mut ahead = *self;
        let suffix = ahead.take_while(Self::is_name_byte);
        match value {
            Some(value)
                if C_SUFFIXES.iter().any(|it| it.eq_ignore_ascii_case(suffix))
                    && self.position() > start + prefix =>
            {
                *self = ahead;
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
