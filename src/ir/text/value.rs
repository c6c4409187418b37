//! The values of attributes, and the words and strings that they are made of, in both directions.

use alloc::format;
use alloc::vec::Vec;
use core::fmt::{self, Write};
use core::ops::Deref;

use compact_str::{CompactString, ToCompactString};

use crate::text::Cursor;
use crate::{Error, ErrorKind, Result, Span};

/// Each character that a string cannot hold, with what follows a backslash in its place.
const ESCAPES: [(char, char); 5] =
    [('\\', '\\'), ('"', '"'), ('\n', 'n'), ('\t', 't'), ('\r', 'r')];

/// A value and its place in the text. Equality ignores the place.
#[derive(Debug, Clone, Eq)]
pub struct Placed<T>(pub T, pub Span);

impl<T: PartialEq> PartialEq for Placed<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Deref for Placed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> From<T> for Placed<T> {
    fn from(value: T) -> Self {
        Self(value, Span::default())
    }
}

/// A number, a name or a string, spelt as it was written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Scalar {
    Bare(CompactString),
    Quoted(CompactString),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AttributeValue {
    Scalar(Scalar),
    List(Vec<Scalar>),
    Table(Vec<Entry>),
}

/// `key = value`
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub key: Placed<CompactString>,
    pub value: AttributeValue,
}

pub fn is_word_byte(byte: u8) -> bool {
    Cursor::is_name_byte(byte) || byte == b'+'
}

/// Takes a name or a number. A minus sign may start it, or the exponent of a number.
pub fn word<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    let (start, mut ahead) = (cursor.start(), *cursor);
    ahead.advance((ahead.byte(0) == b'-').into());
    let part = Some(ahead.take_while(is_word_byte)).filter(|part| !part.is_empty())?;
    let is_number = part.starts_with(|it: char| it.is_ascii_digit());
    if is_number && part.ends_with(['e', 'E']) && ahead.byte(0) == b'-' {
        ahead.advance(1);
        ahead.take_while(is_word_byte);
    }
    *cursor = ahead;
    Some(&cursor.text()[start..cursor.position()])
}

/// Skips the rest of each line that has only a comment left.
pub fn skip_lines(cursor: &mut Cursor<'_>) {
    while at_line_end(cursor) && !cursor.rest().is_empty() {
        cursor.skip_line();
    }
}

pub fn at_line_end(cursor: &mut Cursor<'_>) -> bool {
    cursor.peek() == b'#' || cursor.byte(0) != b';' && cursor.at_end()
}

/// As [`Cursor::expected`], which would take `;` for a comment and `#` for none.
pub fn expected(cursor: &mut Cursor<'_>, what: &str) -> Error {
    let span = Span::new(cursor.start(), cursor.start() + 1);
    match cursor.byte(0) {
        b';' => Error::new(ErrorKind::Syntax, span, format!("expected {what}, found `;`"))
            .with_help("a comment starts with `//` or `#`"),
        b'#' => Error::new(ErrorKind::Syntax, span, format!("expected {what} before the comment")),
        _ => cursor.expected(what),
    }
}

/// Reads items up to `close`, with commas between them and perhaps after the last.
pub fn list<'a, T>(
    cursor: &mut Cursor<'a>,
    close: u8,
    mut item: impl FnMut(&mut Cursor<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    // Only braces may span lines.
    let skip = |cursor: &mut Cursor<'_>| (close == b'}').then(|| skip_lines(cursor));
    loop {
        skip(cursor);
        if cursor.eat(close) {
            return Ok(items);
        }
        items.push(item(cursor)?);
        let mut end = *cursor;
        skip(cursor);
        if !cursor.eat(b',') && cursor.byte(0) != close {
            *cursor = end;
            return Err(expected(&mut end, &format!("`,` or `{}`", char::from(close))));
        }
    }
}

/// Writes items with a comma between each two.
pub struct Commas<I>(pub I);

impl<I: Iterator<Item: fmt::Display> + Clone> fmt::Display for Commas<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let leads = [""].into_iter().chain(core::iter::repeat(", "));
        leads.zip(self.0.clone()).try_for_each(|(lead, item)| write!(f, "{lead}{item}"))
    }
}

/// Writes text as a string.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.0.chars().try_for_each(|next| match ESCAPES.iter().find(|it| it.0 == next) {
            Some((_, escape)) => write!(f, "\\{escape}"),
            None => f.write_char(next),
        })?;
        f.write_char('"')
    }
}

/// Takes a string, if one is next.
pub fn string(cursor: &mut Cursor<'_>) -> Result<Option<CompactString>> {
    let start = cursor.start();
    if !cursor.eat(b'"') {
        return Ok(None);
    }
    let mut text = CompactString::default();
    loop {
        text += cursor.take_while(|byte| !matches!(byte, b'"' | b'\\' | b'\n'));
        let escape = ESCAPES.iter().find(|it| it.1 == char::from(cursor.byte(1)));
        let (message, span) = match (cursor.byte(0), escape) {
            (b'"', _) => {
                cursor.advance(1);
                return Ok(Some(text));
            }
            (b'\\', Some(&(escaped, _))) => {
                text.push(escaped);
                cursor.advance(2);
                continue;
            }
            (b'\\', None) => {
                (r#"the escapes are `\\`, `\"`, `\n`, `\t` and `\r`"#, cursor.position())
            }
            _ => ("this string is never closed", start),
        };
        return Err(Error::new(ErrorKind::Syntax, Span::new(span, span + 1), message));
    }
}

impl Scalar {
    /// `text`, in quotes only if it needs them.
    pub fn new(text: impl Into<CompactString>) -> Self {
        let text = text.into();
        match word(&mut Cursor::new(&text)) == Some(&*text) {
            true => Self::Bare(text),
            false => Self::Quoted(text),
        }
    }

    pub fn parse(cursor: &mut Cursor<'_>, what: &str) -> Result<Self> {
        match string(cursor)? {
            Some(text) => Ok(Self::Quoted(text)),
            None => {
                word(cursor).map(|it| Self::Bare(it.into())).ok_or_else(|| expected(cursor, what))
            }
        }
    }

    pub fn text(&self) -> &str {
        let (Self::Bare(text) | Self::Quoted(text)) = self;
        text
    }

    /// Its value if it is a whole number, `true` or `false`.
    pub fn integer(&self) -> Option<i64> {
        match self.text() {
            "true" => Some(1),
            "false" => Some(0),
            text => match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
                Some(digits) => i64::from_str_radix(digits, 16).ok(),
                None => text.parse().ok(),
            },
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bare(text) => f.write_str(text),
            Self::Quoted(text) => Quoted(text).fmt(f),
        }
    }
}

impl AttributeValue {
    /// A number or a name.
    pub fn of(value: impl fmt::Display) -> Self {
        Self::Scalar(Scalar::new(value.to_compact_string()))
    }

    pub fn list(items: &[impl fmt::Display]) -> Self {
        Self::List(items.iter().map(|item| Scalar::new(item.to_compact_string())).collect())
    }

    pub fn scalar(&self) -> Option<&Scalar> {
        match self {
            Self::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    pub fn integer(&self) -> Option<i64> {
        self.scalar()?.integer()
    }

    /// Whether it is empty, or the number `unset`.
    pub fn is_unset(&self, unset: i64) -> bool {
        match self {
            Self::Scalar(scalar) => scalar.text().is_empty() || scalar.integer() == Some(unset),
            Self::List(items) => items.is_empty(),
            Self::Table(entries) => entries.is_empty(),
        }
    }
}

impl fmt::Display for AttributeValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => scalar.fmt(f),
            Self::List(items) => write!(f, "[{}]", Commas(items.iter())),
            Self::Table(entries) if entries.is_empty() => f.write_str("{}"),
            Self::Table(entries) => write!(f, "{{ {} }}", Commas(entries.iter())),
        }
    }
}

impl Entry {
    pub fn new(key: impl Into<CompactString>, value: AttributeValue) -> Self {
        Self { key: key.into().into(), value }
    }

    /// Reads what follows `{`. Tables nest `depth` more times at most.
    pub fn parse_table(cursor: &mut Cursor<'_>, depth: usize) -> Result<Vec<Self>> {
        let entries = list(cursor, b'}', |cursor| Self::parse(cursor, depth))?;
        let mut keys: Vec<_> = entries.iter().map(|entry| &entry.key).collect();
        keys.sort_by_key(|key| key.as_str());
        match keys.windows(2).find(|pair| pair[0] == pair[1]) {
            Some([_, Placed(key, span)]) => {
                Err(Error::new(ErrorKind::Repeated, *span, format!("`{key}` is given twice")))
            }
            _ => Ok(entries),
        }
    }

    fn parse(cursor: &mut Cursor<'_>, depth: usize) -> Result<Self> {
        let start = cursor.start();
        let key = cursor.name().ok_or_else(|| expected(cursor, "a key"))?;
        let key = Placed(key.into(), cursor.span_from(start));
        cursor.expect(b'=')?;
        let value = if cursor.eat(b'[') {
            AttributeValue::List(list(cursor, b']', |cursor| Scalar::parse(cursor, "a value"))?)
        } else if depth > 0 && cursor.eat(b'{') {
            AttributeValue::Table(Self::parse_table(cursor, depth - 1)?)
        } else {
            AttributeValue::Scalar(Scalar::parse(cursor, "a value")?)
        };
        Ok(Self { key, value })
    }

    pub fn number(&self) -> Result<i64> {
        self.value.integer().ok_or_else(|| self.needs("a number"))
    }

    /// The error for a value that is not `what`.
    pub fn needs(&self, what: &str) -> Error {
        let message = format!("`{}` must be {what}, not `{}`", *self.key, self.value);
        Error::new(ErrorKind::InvalidModifier, self.key.1, message)
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", *self.key, self.value)
    }
}
