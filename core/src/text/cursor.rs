//! A position in source text, which parsers move forward without making tokens.

use alloc::format;

use crate::{Error, ErrorKind, Result, Span};

/// It has no branches, so that the compiler can apply it to many bytes at once.
#[inline(always)]
const fn is_in_name(byte: u8) -> bool {
    let is_letter = (byte | 0x20).wrapping_sub(b'a') < 26;
    is_letter | (byte.wrapping_sub(b'0') < 10) | (byte == b'_') | (byte == b'.') | (byte == b'$')
}

/// [`is_in_name`] for each byte.
static IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = is_in_name(byte);
        byte += 1;
    }
    table
};

/// A position in source text.
///
/// Blanks and `/* */` comments separate things and are skipped before each. A statement ends at a
/// line break, `;` or `//`, so a cursor can run over a whole file with no splitting beforehand.
#[derive(Debug, Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a str,
    position: usize,
}

impl<'a> Cursor<'a> {
    /// A cursor at the start of `text`.
    #[inline]
    pub fn new(text: &'a str) -> Self {
        Self { text, position: 0 }
    }

    /// The whole text.
    #[inline]
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// The offset of the next byte.
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// The bytes not yet read.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.position..).unwrap_or_default()
    }

    /// Moves forward by `bytes`.
    #[inline]
    pub fn advance(&mut self, bytes: usize) {
        self.position += bytes;
    }

    /// From `start` to here.
    #[inline]
    pub fn span_from(&self, start: usize) -> Span {
        Span::new(start, self.position)
    }

    /// The byte `ahead` bytes from here, or a line break past the end. Skips nothing.
    #[inline(always)]
    pub fn byte(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.position + ahead).copied().unwrap_or(b'\n')
    }

    /// The next `N` bytes, with line breaks past the end.
    #[inline(always)]
    #[doc(hidden)]
    pub fn bytes<const N: usize>(&self) -> [u8; N] {
        #[cold]
        fn padded<const N: usize>(rest: &[u8]) -> [u8; N] {
            let mut bytes = [b'\n'; N];
            bytes[..rest.len()].copy_from_slice(rest);
            bytes
        }

        match self.text.as_bytes().get(self.position..self.position + N).map(<[u8; N]>::try_from) {
            Some(Ok(bytes)) => bytes,
            _ => padded(self.rest()),
        }
    }

    /// Skips blanks and returns the next byte.
    #[inline(always)]
    pub fn peek(&mut self) -> u8 {
        // A `match` would become a jump through a table, which is hard to predict.
        const MAY_BE_SKIPPED: u64 = 1 << b' ' | 1 << b'\t' | 1 << b'\r' | 1 << b'/';
        let byte = self.byte(0);
        if byte > b'/' || MAY_BE_SKIPPED >> byte & 1 == 0 {
            return byte;
        }
        let is_one_space = byte == b' ' && self.byte(1) > b'/';
        self.position += if is_one_space { 1 } else { gap_length(self.rest()) };
        self.byte(0)
    }

    /// Skips blanks and returns the position after them.
    #[inline(always)]
    pub fn start(&mut self) -> usize {
        self.peek();
        self.position
    }

    /// Whether the statement ends here.
    #[inline(always)]
    pub fn at_end(&mut self) -> bool {
        match self.peek() {
            b'\n' | b';' => true,
            b'/' => self.byte(1) == b'/',
            _ => false,
        }
    }

    /// Fails unless the statement ends here.
    #[inline(always)]
    pub fn expect_end(&mut self) -> Result<()> {
        if self.at_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// Moves to the start of the next line.
    pub fn skip_line(&mut self) {
        let line = self.rest().iter().position(|&byte| byte == b'\n');
        self.position += line.map_or(self.rest().len(), |length| length + 1);
    }

    /// Fails unless only comments and blank lines are left.
    pub fn expect_end_of_text(&mut self) -> Result<()> {
        while self.at_end() && !self.rest().is_empty() {
            self.skip_line();
        }
        self.expect_end()
    }

    /// Takes `byte` if it is next.
    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.position += 1;
        }
        found
    }

    /// Takes `text` if it is next.
    #[inline]
    pub fn eat_str(&mut self, text: &str) -> bool {
        self.peek();
        let found = self.rest().starts_with(text.as_bytes());
        if found {
            self.position += text.len();
        }
        found
    }

    /// Takes `byte`, or fails.
    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
    }

    #[cold]
    fn expected_byte(mut self, byte: u8) -> Error {
        self.expected(&format!("`{}`", char::from(byte)))
    }

    /// Whether `byte` can be part of a name: a letter, a digit, `_`, `.` or `$`.
    #[inline]
    pub fn is_name_byte(byte: u8) -> bool {
        IN_NAME[usize::from(byte)]
    }

    /// Takes the longest run of ASCII bytes that `accept` allows. Skips nothing.
    #[inline]
    pub fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'a str {
        let (start, rest) = (self.position, self.rest());
        self.position += rest.iter().position(|&byte| !accept(byte)).unwrap_or(rest.len());
        self.text.get(start..self.position).unwrap_or_default()
    }

    /// Takes a name if one is next. It does not start with a digit.
    #[inline(always)]
    pub fn name(&mut self) -> Option<&'a str> {
        let first = self.peek();
        if Self::is_name_byte(first) && !first.is_ascii_digit() {
            Some(self.name_bytes())
        } else {
            None
        }
    }

    /// Takes all the bytes that can be part of a name. Skips nothing.
    #[inline(always)]
    pub(crate) fn name_bytes(&mut self) -> &'a str {
        const STRIDE: usize = 16;
        let start = self.position;
        loop {
            let mut ends = self.bytes::<STRIDE>();
            for byte in &mut ends {
                *byte = if is_in_name(*byte) { 0 } else { u8::MAX };
            }
            let length = u128::from_le_bytes(ends).trailing_zeros() as usize / 8;
            self.position += length;
            if length < STRIDE {
                return self.text.get(start..self.position).unwrap_or_default();
            }
        }
    }

    /// Takes the whole name `word` if it is next.
    #[inline]
    pub fn eat_name(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.eat_str(word) && !Self::is_name_byte(ahead.byte(0));
        if found {
            *self = ahead;
        }
        found
    }

    /// A syntax error that says what should be here and what is.
    #[cold]
    pub fn expected(&mut self, what: &str) -> Error {
        let start = self.start();
        if self.at_end() {
            let message = format!("expected {what} before the end of the line");
            return Error::new(ErrorKind::Syntax, Span::new(start, start), message);
        }
        let length = if self.rest().starts_with(b"/*") {
            2
        } else {
            { *self }.take_while(Self::is_name_byte).len()
        };
        let end = self.text.ceil_char_boundary(start + length.max(1));
        let message = match self.text.get(start..end).unwrap_or_default() {
            "/*" => "this comment is never closed".into(),
            // The code point shows what a no-break space or a curly quote is.
            found if !found.bytes().all(|byte| byte.is_ascii_graphic()) => {
                format!("expected {what}, found the character `{}`", found.escape_unicode())
            }
            found => format!("expected {what}, found `{found}`"),
        };
        Error::new(ErrorKind::Syntax, Span::new(start, end), message)
    }
}

/// The length of the blanks and `/* */` comments that `text` starts with. An unclosed comment is
/// left in place, for the parser to stumble on.
#[inline(never)]
fn gap_length(text: &[u8]) -> usize {
    let mut rest = text;
    loop {
        rest = match rest {
            // Comments are often lined up in a column, far to the right.
            [b' ', b' ', b' ', b' ', after @ ..] | [b' ' | b'\t' | b'\r', after @ ..] => after,
            [b'/', b'*', inside @ ..] => match inside.windows(2).position(|pair| pair == b"*/") {
                Some(end) => &inside[end + 2..],
                None => break,
            },
            _ => break,
        };
    }
    text.len() - rest.len()
}
