//! Bytes as hexadecimal digits, in memory order.

use alloc::vec::Vec;
use core::fmt;

use super::Cursor;
use crate::{Error, ErrorKind, Result};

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
    let mut cursor = Cursor::new(text);
    let mut bytes = Vec::new();
    while { cursor }.expect_end_of_text().is_err() {
        if cursor.at_end() {
            cursor.skip_line();
        } else if !b",[]".iter().any(|&separator| cursor.eat(separator)) {
            parse_group(&mut cursor, &mut bytes)?;
        }
    }
    Ok(bytes)
}

fn parse_group(cursor: &mut Cursor<'_>, bytes: &mut Vec<u8>) -> Result<()> {
    let mut start = *cursor;
    let has_prefix = cursor.eat_str("0x") || cursor.eat_str("0X");
    let digits = cursor.take_while(Cursor::is_name_byte).chars().map(|digit| digit.to_digit(16));
    let digits: Option<Vec<_>> = digits.collect();
    match digits
        .filter(|digits| !digits.is_empty())
        .ok_or_else(|| start.expected("hexadecimal digits"))?
        .as_slice()
    {
        &[digit] if has_prefix => bytes.push(digit as u8),
        digits if digits.len() % 2 == 0 => {
            bytes.extend(digits.chunks(2).map(|pair| (pair[0] << 4 | pair[1]) as u8))
        }
        _ => {
            return Err(Error::new(
                ErrorKind::Syntax,
                cursor.span_from(start.position()),
                "a byte is two digits, and here one is left over",
            ));
        }
    }
    Ok(())
}
