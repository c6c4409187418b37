//! The operands of a statement.

use alloc::boxed::Box;
use alloc::string::ToString;
use alloc::vec::Vec;
use core::fmt::{self, Display};

use super::constant::{Constant, invalid};
use super::{Addend, Hex, Offset, Register, TABLE, in_word, skip_space};
use crate::text::Cursor;
use crate::{Error, ErrorKind, Result, Span};

/// How deep brackets and braces may nest. PTX itself needs two levels.
const MAX_DEPTH: u32 = 8;

/// Is told of each value that is read, and of the text it came from.
pub(super) type Observer<'o> = &'o mut dyn FnMut(Span, &dyn Display);

/// An operand.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operand<'a> {
    /// `%rd4`
    Register(Register),
    /// `-8`
    Integer(i64),
    /// `0x7610U`
    Hex(Hex),
    /// Any other number, as it is written: `0f3F800000`.
    Literal(&'a str),
    /// Any other name: `%tid.x`, `param0`, `_`.
    Symbol(Symbol<'a>),
    /// `!%p1`
    Not(Box<Self>),
    /// `%p1|%p2`
    Pair(Box<[Self; 2]>),
    /// `{%r1, %r2}`
    Vector(Vec<Self>),
    /// `[%rd1+8]`, or `[%rd1, {%r1, %r2}]` with the coordinates in a tensor.
    Memory(Box<Address<'a>>, Vec<Self>),
    /// A constant that is more than a number, as it is written: `1+2`.
    Expression(&'a str),
    /// A name and a constant: `table+4`.
    Sum(Box<[Self; 2]>),
    /// `table[3]` or `table[%r1+1]`. The index, its offset too, counts elements.
    Element(Symbol<'a>, Box<Address<'a>>),
    /// An address and its attribute: `[%rd1].unified`.
    Attributed(Box<Self>, &'static str),
}

/// The name of a variable, a parameter, a call prototype or a register that a program declares.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol<'a>(&'a str);

/// A base and an offset.
///
/// ```
/// use isaform::ptx::Address;
///
/// let address = Address::parse("%rd1, 8")?;
/// assert_eq!(address.to_string(), "%rd1+8");
/// assert_eq!(Address::parse("%SP+0")?.to_string(), "%SP");
/// assert_eq!(Address::parse("table")?.as_addition().to_string(), "table, 0");
/// # Ok::<(), isaform::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address<'a> {
    /// A register, a symbol or a constant. With an offset too wide for `offset`, it is their sum.
    pub base: Operand<'a>,
    /// In bytes.
    pub offset: i32,
}

/// Reads all of `text` with `read`.
pub(super) fn parse_all<'a, T>(
    text: &'a str,
    read: impl FnOnce(&mut Cursor<'a>, Observer<'_>) -> Result<T>,
) -> Result<T> {
    let cursor = &mut Cursor::new(text);
    let value = read(cursor, &mut |_, _| ())?;
    skip_space(cursor);
    if cursor.rest().is_empty() { Ok(value) } else { Err(expected(cursor, "nothing more")) }
}

/// Like [`Cursor::expected`], for a language in which `;` starts no comment.
pub(super) fn expected(cursor: &mut Cursor<'_>, what: &str) -> Error {
    let start = cursor.start();
    if !cursor.eat(b';') {
        return cursor.expected(what);
    }
    Error::new(
        ErrorKind::Syntax,
        cursor.span_from(start),
        alloc::format!("expected {what}, found `;`"),
    )
}

/// Takes `byte` if it is next, even on a later line.
pub(super) fn eat(cursor: &mut Cursor<'_>, byte: u8) -> bool {
    let mut ahead = *cursor;
    let found = skip_space(&mut ahead) == byte && ahead.eat(byte);
    if found {
        *cursor = ahead;
    }
    found
}

impl<'a> Symbol<'a> {
    /// Reads a name.
    pub fn parse(text: &'a str) -> Result<Self> {
        parse_all(text, |cursor, _| Self::read(cursor).ok_or_else(|| expected(cursor, "a name")))
    }

    fn read(cursor: &mut Cursor<'a>) -> Option<Self> {
        let first = skip_space(cursor);
        (in_word(first) && first != b'.' && !first.is_ascii_digit())
            .then(|| Self(cursor.take_while(in_word)))
    }

    /// The name.
    pub fn as_str(self) -> &'a str {
        self.0
    }
}

impl Display for Symbol<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl<'a> Address<'a> {
    /// Reads `base`, `base+8` or `base, 8`.
    pub fn parse(text: &'a str) -> Result<Self> {
        parse_all(text, |cursor, observer| {
            let mut address = Self::read(cursor, observer)?;
            if address.offset == 0 && eat(cursor, b',') {
                address.offset = offset(cursor)?;
            }
            Ok(address)
        })
    }

    fn read(cursor: &mut Cursor<'a>, observer: Observer<'_>) -> Result<Self> {
        skip_space(cursor);
        let base = match Self::numbered_base(*cursor) {
            Some(end) => {
                let base = Operand::number(&cursor.text()[cursor.position()..end.position()]);
                *cursor = end;
                base
            }
            None => Operand::read_word(cursor, observer)?,
        };
        let start = cursor.position();
        if !matches!(skip_space(&mut { *cursor }), b'+' | b'-') {
            return Ok(Self { base, offset: 0 });
        }
        let mut ahead = *cursor;
        let offset = match offset(cursor) {
            Err(error) if error.kind() == ErrorKind::OutOfRange && eat(&mut ahead, b'+') => {
                let base = Operand::Sum([base, Operand::read_constant(&mut ahead)?].into());
                return Ok(Self { base, offset: 0 });
            }
            offset => offset?,
        };
        let address = Self { base, offset };
        observer(cursor.span_from(start), &address.typed_offset());
        Ok(address)
    }

    /// The place after the first number of a constant that is that number plus the rest: `16+4`.
    fn numbered_base(mut cursor: Cursor<'a>) -> Option<Cursor<'a>> {
        (cursor.at_number() || cursor.peek() == b'-').then_some(())?;
        let whole = Constant::read(&mut { cursor }).ok()?.integer().ok()?;
        let base = Constant::read_number(&mut cursor)?.integer().ok()?;
        let rest = offset(&mut { cursor }).ok()?;
        (matches!(skip_space(&mut { cursor }), b'+' | b'-')
            && base.wrapping_add(rest.into()) == whole)
            .then_some(cursor)
    }

    fn typed_offset(&self) -> Offset {
        Offset::from_bits(self.offset.cast_unsigned()).unwrap_or_default()
    }

    /// The form `base, 8`, in which an offset of zero is written too.
    pub fn as_addition(&self) -> impl Display {
        let addend = Addend::from_bits(self.offset.cast_unsigned()).unwrap_or_default();
        fmt::from_fn(move |f| write!(f, "{}{addend}", self.base))
    }
}

fn offset(cursor: &mut Cursor<'_>) -> Result<i32> {
    let start = cursor.start();
    let offset = Constant::read(cursor)?.integer().map_err(|it| invalid(cursor, start, it))?;
    let offset = offset.try_into();
    let message = "an offset is a signed number of 32 bits";
    offset.map_err(|_| Error::new(ErrorKind::OutOfRange, cursor.span_from(start), message))
}

impl Display for Address<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.base, self.typed_offset())
    }
}

impl<'a> Operand<'a> {
    /// Reads one operand.
    pub fn parse(text: &'a str) -> Result<Self> {
        parse_all(text, |cursor, observer| Self::read(cursor, 0, observer))
    }

    pub(super) fn read(
        cursor: &mut Cursor<'a>,
        depth: u32,
        observer: Observer<'_>,
    ) -> Result<Self> {
        if depth > MAX_DEPTH {
            let message = alloc::format!("operands nest at most {MAX_DEPTH} deep");
            return Err(Error::new(
                ErrorKind::LimitExceeded,
                cursor.span_from(cursor.position()),
                message,
            ));
        }
        let mut ahead = *cursor;
        if eat(&mut ahead, b'!') && Constant::read(&mut { *cursor }).is_err() {
            *cursor = ahead;
            Ok(Self::Not(Self::read_word(cursor, observer)?.into()))
        } else if eat(cursor, b'{') {
            let first = Self::read(cursor, depth + 1, observer)?;
            Self::read_rest([first].into(), b'}', cursor, depth, observer).map(Self::Vector)
        } else if eat(cursor, b'[') {
            let address = Address::read(cursor, observer)?;
            let rest = Self::read_rest(Vec::new(), b']', cursor, depth, observer)?;
            Ok(Self::Memory(address.into(), rest))
        } else {
            let first = Self::read_word(cursor, observer)?;
            if eat(cursor, b'|') {
                Ok(Self::Pair([first, Self::read_word(cursor, observer)?].into()))
            } else if eat(cursor, b'+') {
                Ok(Self::Sum([first, Self::read_constant(cursor)?].into()))
            } else if let Self::Symbol(array) = first
                && eat(cursor, b'[')
            {
                let index = Address::read(cursor, observer)?;
                let element = eat(cursor, b']').then(|| Self::Element(array, index.into()));
                element.ok_or_else(|| expected(cursor, "`]`"))
            } else {
                Ok(first)
            }
        }
    }

    /// Adds to `items` those that follow, each after a comma, up to `close`.
    fn read_rest(
        mut items: Vec<Self>,
        close: u8,
        cursor: &mut Cursor<'a>,
        depth: u32,
        observer: Observer<'_>,
    ) -> Result<Vec<Self>> {
        while eat(cursor, b',') {
            items.push(Self::read(cursor, depth + 1, observer)?);
        }
        if eat(cursor, close) {
            return Ok(items);
        }
        Err(expected(cursor, &alloc::format!("`,` or `{}`", char::from(close))))
    }

    fn read_word(cursor: &mut Cursor<'a>, observer: Observer<'_>) -> Result<Self> {
        skip_space(cursor);
        let start = cursor.position();
        let mut ahead = *cursor;
        // A constant's name is a symbol like any other, unless an operator follows it.
        let name = Symbol::read(&mut ahead).filter(|name| {
            let mut end = *cursor;
            TABLE.constants.iter().all(|it| it.0 != name.0)
                || Constant::read(&mut end).is_ok() && end.position() == ahead.position()
        });
        let operand = match name {
            Some(name) => {
                *cursor = ahead;
                spelt(name.0).map_or(Self::Symbol(name), Self::Register)
            }
            None if b",;]}\0".contains(&skip_space(cursor)) => {
                return Err(expected(cursor, "an operand"));
            }
            None => Self::read_constant(cursor)?,
        };
        observer(cursor.span_from(start), &operand);
        Ok(operand)
    }

    fn read_constant(cursor: &mut Cursor<'a>) -> Result<Self> {
        skip_space(cursor);
        let (start, mut number) = (cursor.position(), *cursor);
        Constant::read(cursor)?;
        let text = &cursor.text()[start..cursor.position()];
        match Constant::read_number(&mut number) {
            Some(_) if number.position() == cursor.position() => Ok(Self::number(text)),
            _ => Ok(Self::Expression(text)),
        }
    }

    fn number(text: &'a str) -> Self {
        let hex = || spelt(text).map(Self::Hex);
        spelt(text).map(Self::Integer).or_else(hex).unwrap_or(Self::Literal(text))
    }
}

/// The value that prints as `text`. Another spelling, such as `%r01`, is another name.
fn spelt<T: core::str::FromStr + Display>(text: &str) -> Option<T> {
    text.parse().ok().filter(|value: &T| value.to_string() == text)
}

pub(super) fn separated(items: &[Operand<'_>]) -> impl Display {
    fmt::from_fn(move |f| {
        let separator = |index| if index == 0 { "" } else { ", " };
        items
            .iter()
            .enumerate()
            .try_for_each(|(index, item)| write!(f, "{}{item}", separator(index)))
    })
}

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(register) => register.fmt(f),
            Self::Integer(integer) => integer.fmt(f),
            Self::Hex(hex) => hex.fmt(f),
            Self::Literal(text) | Self::Expression(text) => f.write_str(text),
            Self::Symbol(symbol) => symbol.fmt(f),
            Self::Not(operand) => write!(f, "!{operand}"),
            Self::Pair(pair) => write!(f, "{}|{}", pair[0], pair[1]),
            Self::Sum(terms) => write!(f, "{}+{}", terms[0], terms[1]),
            Self::Element(array, index) => write!(f, "{array}[{index}]"),
            Self::Attributed(address, attribute) => write!(f, "{address}{attribute}"),
            Self::Vector(items) => write!(f, "{{{}}}", separated(items)),
            Self::Memory(address, rest) if rest.is_empty() => write!(f, "[{address}]"),
            Self::Memory(address, rest) => write!(f, "[{address}, {}]", separated(rest)),
        }
    }
}
