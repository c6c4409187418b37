//! Bytes as hexadecimal digits.

use alloc::format;
use alloc::vec::Vec;
use core::{fmt, iter};

use super::Cursor;
use crate::{Error, ErrorKind, Result, Span};

/// Prints bytes as pairs of lower-case digits, with nothing between.
#[derive(Debug, Clone, Copy)]
pub struct Hex<T>(pub T);

impl<T: AsRef<[u8]>> fmt::Display for Hex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_ref().iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// Reads bytes as people type them: `00bf`, `00 BF`, `0x00,0xbf` or `[0x0, 0xbf]`, on any number of
/// lines. Digits are always in memory order.
pub fn parse_hex(text: &str) -> Result<Vec<u8>> {
    parse_groups(text, |cursor, bytes| {
        let Group { digits, has_prefix, span } = Group::read(cursor)?;
        if digits.len() % 2 == 1 && !(has_prefix && digits.len() == 1) {
            let message = "a byte is two digits, and here one is left over";
            return Err(Error::new(ErrorKind::Syntax, span, message));
        }
        bytes.extend(digits.chunks(2).map(byte));
        Ok(())
    })
}

/// Reads little-endian words of `size` bytes as listings and debuggers print them: `7E020280` or
/// `0x7e020280`. An address before them, as in `0x1000 <main+4>:`, is skipped.
pub fn parse_words(text: &str, size: usize) -> Result<Vec<u8>> {
    parse_groups(text, |cursor, bytes| {
        let Group { digits, has_prefix, span } = Group::read(cursor)?;
        let mut ahead = *cursor;
        if ahead.eat(b'<') {
            ahead.take_while(|byte| byte != b'\n' && byte != b'>');
            ahead.eat(b'>');
        }
        if ahead.eat(b':') {
            *cursor = ahead;
            return Ok(());
        }
        if digits.len() > 2 * size || digits.len() < 2 * size && !has_prefix {
            let message = format!("a word is {} digits, and here are {}", 2 * size, digits.len());
            return Err(Error::new(ErrorKind::Syntax, span, message));
        }
        bytes.extend(digits.rchunks(2).map(byte).chain(iter::repeat(0)).take(size));
        Ok(())
    })
}

/// Calls `group` at each thing that is no separator or comment.
fn parse_groups(
    text: &str,
    group: impl Fn(&mut Cursor<'_>, &mut Vec<u8>) -> Result<()>,
) -> Result<Vec<u8>> {
    let mut cursor = Cursor::new(text);
    let mut bytes = Vec::new();
    while !cursor.rest().is_empty() {
        if cursor.at_end() {
            cursor.skip_line();
        } else if !b",[]".iter().any(|&separator| cursor.eat(separator)) {
            group(&mut cursor, &mut bytes)?;
        }
    }
    Ok(bytes)
}

/// Digits with nothing between them.
struct Group<'a> {
    digits: &'a [u8],
    has_prefix: bool,
    span: Span,
}

impl<'a> Group<'a> {
    fn read(cursor: &mut Cursor<'a>) -> Result<Self> {
        let mut start = *cursor;
        let has_prefix = cursor.eat_str("0x") || cursor.eat_str("0X");
        let digits = cursor.take_while(Cursor::is_name_byte).as_bytes();
        if digits.is_empty() || !digits.iter().all(u8::is_ascii_hexdigit) {
            return Err(start.expected("hexadecimal digits"));
        }
        Ok(Self { digits, has_prefix, span: cursor.span_from(start.position()) })
    }
}

/// The value of one or two digits.
fn byte(digits: &[u8]) -> u8 {
    let values = digits.iter().filter_map(|&digit| char::from(digit).to_digit(16));
    values.fold(0, |byte, value| byte << 4 | value as u8)
}
