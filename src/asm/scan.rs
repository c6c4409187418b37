//! Pieces of text that only whole programs have: strings, quoted names, and lines passed over.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use super::source::Input;
use crate::text::Cursor;
use crate::{Error, ErrorKind, Result, Span};

pub fn syntax(span: Span, message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Syntax, span, message)
}

pub fn out_of_range(span: Span, message: &str) -> Error {
    Error::new(ErrorKind::OutOfRange, span, message)
}

/// Moves to the next line break, whatever comes before it.
pub fn skip_comment(cursor: &mut Cursor<'_>) {
    let rest = cursor.rest();
    cursor.advance(memchr::memchr(b'\n', rest).unwrap_or(rest.len()));
}

/// Moves to the first byte of a statement. False at the end of the text.
#[inline(always)]
pub fn next_statement(cursor: &mut Cursor<'_>) -> bool {
    // Nearly always it is on the next line, after no indent or a usual one.
    let indent = match cursor.rest() {
        [b'\n', b'A'..=u8::MAX | b'.', ..] => 0,
        [b'\n', b'\t', b'A'..=u8::MAX | b'.', ..] => 1,
        [b'\n', b' ', b' ', b' ', b' ', b'A'..=u8::MAX | b'.', ..] => 4,
        _ => return skip_to_statement(cursor),
    };
    cursor.advance(1 + indent);
    true
}

#[inline(never)]
fn skip_to_statement(cursor: &mut Cursor<'_>) -> bool {
    loop {
        let is_blank = |byte: &&u8| matches!(**byte, b' ' | b'\t' | b'\n' | b'\r' | b'\x0c');
        cursor.advance(cursor.rest().iter().take_while(is_blank).count());
        match cursor.peek() {
            b'\n' if cursor.rest().is_empty() => return false,
            b'\n' | b'\x0c' => {}
            b';' | b'#' => skip_comment(cursor),
            b'/' if cursor.byte(1) == b'/' => skip_comment(cursor),
            _ => return true,
        }
    }
}

/// Takes the rest of the statement, without the blanks and the comment after it.
pub fn rest_of_statement<'t>(cursor: &mut Cursor<'t>) -> &'t str {
    text_before(cursor, None)
}

/// Takes what comes before `stop` or the end of the statement, without the blanks around it.
pub fn text_before<'t>(cursor: &mut Cursor<'t>, stop: Option<u8>) -> &'t str {
    let start = cursor.start();
    let mut end = start;
    while !cursor.at_end() && Some(cursor.byte(0)) != stop {
        if cursor.byte(0) == b'/' && cursor.byte(1) == b'*' {
            // It is never closed, and looking for its end at each line would take quadratic time.
            cursor.advance(cursor.rest().len());
            break;
        }
        cursor.advance(quoted_length(cursor.rest()).unwrap_or(1));
        cursor.take_while(Cursor::is_name_byte);
        end = cursor.position();
    }
    &cursor.text()[start..end]
}

/// Moves to the line break after the statement, which a block comment may put on a later line.
pub fn skip_statement(cursor: &mut Cursor<'_>) {
    let rest = cursor.rest();
    match memchr::memchr2(b'\n', b'/', rest) {
        Some(slash) if rest[slash] == b'/' => {
            rest_of_statement(cursor);
            skip_comment(cursor);
        }
        end => cursor.advance(end.unwrap_or(rest.len())),
    }
}

/// The length of the string or the character constant that `text` starts with, if it is closed.
pub fn quoted_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'\'', b'\\', b' '..=b'~', b'\'', ..] => return Some(4),
        [b'\'', b' '..=b'~', b'\'', ..] => return Some(3),
        [b'"', ..] => {}
        _ => return None,
    }
    let mut at = 1;
    loop {
        at += memchr::memchr3(b'"', b'\\', b'\n', text.get(at..)?)?;
        match text[at] {
            b'"' => return Some(at + 1),
            b'\\' if text.get(at + 1) != Some(&b'\n') => at += 2,
            _ => return None,
        }
    }
}

/// Passes over lines up to the next that has a directive, and takes the directive's name.
pub fn next_directive<'t>(cursor: &mut Cursor<'t>) -> Option<(&'t str, Span)> {
    skip_statement(cursor);
    while next_statement(cursor) {
        let (start, rest) = (cursor.position(), cursor.rest());
        // Most lines have no directive, no label before one, and no comment that could go on.
        if rest[0] != b'.'
            && let Some(end) = memchr::memchr3(b'\n', b':', b'/', rest)
            && rest[end] == b'\n'
        {
            cursor.advance(end);
            continue;
        }
        let word = cursor.take_while(Cursor::is_name_byte);
        let span = cursor.span_from(start);
        if cursor.eat(b':') {
            continue;
        }
        if word.starts_with('.') {
            return Some((word, span));
        }
        skip_statement(cursor);
    }
    None
}

/// Whether `word` is one of `names`, in any case.
pub fn is_any(word: &str, names: &[&str]) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(word))
}

/// Takes the lines after this one and the directive that closes them. Gives those in between.
pub fn block(input: &mut Input<'_>, openers: &[&str], closers: &[&str]) -> Result<Range<usize>> {
    let cursor = &mut input.cursor;
    skip_statement(cursor);
    let start = cursor.position() + 1;
    let mut depth = 0_usize;
    while let Some((word, span)) = next_directive(cursor) {
        if is_any(word, closers) {
            let Some(outer) = depth.checked_sub(1) else { return Ok(start..span.start()) };
            depth = outer;
        }
        depth += usize::from(is_any(word, openers));
    }
    Err(unclosed(input, closers[0]))
}

/// The error for a statement that opens something which `closer` never closes.
pub fn unclosed(input: &Input<'_>, closer: &str) -> Error {
    syntax(input.head, format!("this `{}` has no `{closer}`", input.text(input.head)))
}

/// Takes a string, and gives the bytes that it stands for.
pub fn string<'t>(cursor: &mut Cursor<'t>) -> Result<Cow<'t, [u8]>> {
    if cursor.peek() != b'"' {
        return Err(cursor.expected("a string"));
    }
    let (start, rest) = (cursor.position(), cursor.rest());
    let unclosed = || syntax(Span::new(start, start + 1), "this string is never closed");
    let length = quoted_length(rest).ok_or_else(unclosed)?;
    cursor.advance(length);
    let body = &rest[1..length - 1];
    // Decoding has put it where the file was not UTF-8, so the bytes meant are lost.
    if !body.is_ascii() && cursor.text()[start..start + length].contains('\u{fffd}') {
        let error = syntax(cursor.span_from(start), "this string is not valid UTF-8");
        return Err(error.with_help("write other bytes as escapes, such as `\\xe9`"));
    }
    if !body.contains(&b'\\') {
        return Ok(body.into());
    }
    let (mut bytes, mut at) = (Vec::with_capacity(body.len()), 0);
    while at < body.len() {
        let (byte, length) = character(&body[at..], start + 1 + at)?;
        bytes.push(byte);
        at += length;
    }
    Ok(bytes.into())
}

/// The byte that `text` starts with, plain or escaped, and its length. `text` is at `offset`.
pub fn character(text: &[u8], offset: usize) -> Result<(u8, usize)> {
    let digits = |skip: usize, radix: u32, most: usize| {
        let digits = text[skip..].iter().take(most).map_while(|&it| char::from(it).to_digit(radix));
        digits.fold((0_u32, skip), |(value, end), digit| (value << radix.ilog2() | digit, end + 1))
    };
    let wrong = |length, message| Err(syntax(Span::new(offset, offset + length), message));
    let byte = match *text {
        [b'\\', b'0'..=b'7', ..] => {
            let (value, length) = digits(1, 8, 3);
            let too_large = |_| wrong(length, "this escape does not fit in a byte");
            return u8::try_from(value).map_or_else(too_large, |byte| Ok((byte, length)));
        }
        // As in the GNU assembler, it takes every digit and keeps the last two.
        [b'\\', b'x' | b'X', first, ..] if first.is_ascii_hexdigit() => {
            let (value, length) = digits(2, 16, usize::MAX);
            return Ok((value as u8, length));
        }
        [b'\\', b'b', ..] => 8,
        [b'\\', b'f', ..] => 12,
        [b'\\', b'n', ..] => b'\n',
        [b'\\', b'r', ..] => b'\r',
        [b'\\', b't', ..] => b'\t',
        [b'\\', byte @ (b'"' | b'\'' | b'\\'), ..] => byte,
        [b'\\', ..] | [] => return wrong(2, "this is not an escape"),
        [byte, ..] => return Ok((byte, 1)),
    };
    Ok((byte, 2))
}

/// Takes a string that is a name or a message, and so must be text.
pub fn text<'t>(cursor: &mut Cursor<'t>) -> Result<Cow<'t, str>> {
    let start = cursor.start();
    let text = match string(cursor)? {
        Cow::Borrowed(bytes) => str::from_utf8(bytes).ok().map(Cow::Borrowed),
        Cow::Owned(bytes) => String::from_utf8(bytes).ok().map(Cow::Owned),
    };
    let wrong = || syntax(cursor.span_from(start), "this must be UTF-8 with no zero byte");
    text.filter(|text| !text.contains('\0')).ok_or_else(wrong)
}

/// Takes a plain number of up to 128 bits, which no expression has.
pub fn wide_integer(cursor: &mut Cursor<'_>) -> Result<(u128, Span)> {
    let start = cursor.start();
    let text = cursor.take_while(Cursor::is_name_byte);
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', b'b' | b'B', ..] => (&text[2..], 2),
        [b'0', ..] => (text, 8),
        _ => (text, 10),
    };
    let span = cursor.span_from(start);
    let wrong = |_| syntax(span, "expected a number of up to 128 bits");
    Ok((u128::from_str_radix(digits, radix).map_err(wrong)?, span))
}

/// Takes the name of a symbol, which may be in quotes.
pub fn symbol_name<'t>(cursor: &mut Cursor<'t>) -> Result<(Cow<'t, str>, Span)> {
    let start = cursor.start();
    let name = match cursor.name() {
        Some(name) => name.into(),
        None if cursor.byte(0) == b'"' => text(cursor)?,
        None => return Err(cursor.expected("the name of a symbol")),
    };
    if name.is_empty() {
        return Err(syntax(cursor.span_from(start), "a name cannot be empty"));
    }
    Ok((name, cursor.span_from(start)))
}

/// Takes one of the words in `known`, which are each `what`, and gives its meaning.
pub fn keyword<T: Copy>(cursor: &mut Cursor<'_>, known: &[(&str, T)], what: &str) -> Result<T> {
    if cursor.peek() != b'"' && { *cursor }.name().is_none() {
        return Err(cursor.expected(what));
    }
    let (word, span) = symbol_name(cursor)?;
    let found = known.iter().find(|(name, _)| name.eq_ignore_ascii_case(&word));
    found.map(|&(_, meaning)| meaning).ok_or_else(|| {
        let names: Vec<_> = known.iter().map(|&(name, _)| name).collect();
        Error::new(ErrorKind::UnknownName, span, format!("`{word}` is not {what}"))
            .with_help(format!("the choices are {}", names.join(", ")))
    })
}

/// Takes an `@` and the kind of relocation after it, such as `rel32@lo`.
pub fn specifier<'t>(cursor: &mut Cursor<'t>) -> (&'t str, Span) {
    cursor.advance(1);
    let start = cursor.position();
    let name = cursor.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'@');
    (name, cursor.span_from(start))
}
