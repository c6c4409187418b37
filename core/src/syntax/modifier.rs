//! A modifier as a typed value, apart from any instruction: `clamp`, `offset:16`, `op_sel:[0,1]`.

use alloc::format;
use core::fmt;
use core::ops::Deref;

use crate::expr::{self, Scope};
use crate::table::{Isa, WordMeaning};
use crate::text::{Cursor, Out};
use crate::{Error, ErrorKind, Result};

/// A word after an instruction's operands, with any value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Modifier {
    /// The word before the colon.
    pub key: &'static str,
    /// What follows the colon.
    pub argument: Argument,
}

/// What follows a modifier's colon.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Argument {
    /// There is no colon.
    None,
    /// A number.
    Integer(i64),
    /// A named value, as in `scope:SCOPE_SYS`.
    Name(&'static str),
    /// Small numbers in brackets.
    List(List),
    /// The bits of a structured value, as in `offset:swizzle(SWAP,8)`.
    Structured(u64),
}

/// Up to eight small numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct List {
    items: [u8; Self::CAPACITY],
    length: u8,
}

impl List {
    /// The most items that a list holds.
    pub const CAPACITY: usize = 8;

    /// A list of `items`, unless there are too many.
    pub fn new(items: &[u8]) -> Option<Self> {
        items.iter().try_fold(Self::default(), |list, &item| list.with(item))
    }

    #[inline]
    #[doc(hidden)]
    pub fn with(mut self, item: u8) -> Option<Self> {
        *self.items.get_mut(usize::from(self.length))? = item;
        self.length += 1;
        Some(self)
    }

    #[inline]
    fn print(&self, out: &mut impl Out) -> fmt::Result {
        for (index, &item) in self.iter().enumerate() {
            out.ascii(if index == 0 { b"[" } else { b"," })?;
            out.decimal(item.into())?;
        }
        out.ascii(b"]")
    }

    fn parse(cursor: &mut Cursor<'_>, scope: &mut dyn Scope) -> Result<Self> {
        cursor.expect(b'[')?;
        let mut list = Self::default();
        loop {
            let start = cursor.start();
            let item = u8::try_from(expr::parse_constant(cursor, scope)?).ok();
            list = item.and_then(|item| list.with(item)).ok_or_else(|| {
                let message = if item.is_some() {
                    "this list is too long"
                } else {
                    "this item is out of range"
                };
                Error::new(ErrorKind::OutOfRange, cursor.span_from(start), message)
            })?;
            if !cursor.eat(b',') {
                return cursor.expect(b']').map(|()| list);
            }
        }
    }
}

impl Deref for List {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.items[..self.length.into()]
    }
}

impl Modifier {
    /// `key:argument`
    pub fn new(key: &'static str, argument: impl Into<Argument>) -> Self {
        Self { key, argument: argument.into() }
    }

    /// A modifier with no value.
    pub fn flag(key: &'static str) -> Self {
        Self::new(key, Argument::None)
    }

    #[inline]
    pub(super) fn print(&self, out: &mut impl Out) -> fmt::Result {
        out.write_str(self.key)?;
        if self.argument != Argument::None {
            out.ascii(b":")?;
        }
        match self.argument {
            Argument::None => Ok(()),
            Argument::Integer(value) => out.decimal(value),
            Argument::Name(name) => out.write_str(name),
            Argument::List(list) => list.print(out),
            Argument::Structured(value) => out.hex(value),
        }
    }

    /// Reads what follows the colon after `key`.
    #[inline]
    pub(crate) fn parse_argument(
        isa: &Isa,
        key: &WordMeaning,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<Argument> {
        let first = cursor.peek();
        if !first.is_ascii_digit() {
            if let Some(layout) = key.layout
                && let Some(value) = layout.parse_structured(cursor, scope)?
            {
                return Ok(Argument::Structured(value));
            }
            if first == b'[' {
                return List::parse(cursor, scope).map(Argument::List);
            }
            if let Some(name) = parse_name(isa, cursor, scope)? {
                return Ok(Argument::Name(name));
            }
        }
        let mut ahead = *cursor;
        expr::parse_constant(cursor, scope).map(Argument::Integer).or_else(|error| {
            // A name may start with a digit, as `2D` does.
            let word = isa.words.find(ahead.take_while(Cursor::is_name_byte));
            let word = word.filter(|&word| isa.meanings[word].is_argument).ok_or(error)?;
            *cursor = ahead;
            Ok(Argument::Name(isa.words.name(word)))
        })
    }
}

/// Compares two keys or names. Those that differ nearly always do so in length or at their end.
#[inline(always)]
pub(crate) fn same_word(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.bytes().rev().zip(b.bytes().rev()).all(|(a, b)| a == b)
}

/// Reads a named value. A name that is a symbol or a function is left for an expression.
fn parse_name(
    isa: &Isa,
    cursor: &mut Cursor<'_>,
    scope: &dyn Scope,
) -> Result<Option<&'static str>> {
    let mut ahead = *cursor;
    let Some(name) = ahead.name() else { return Ok(None) };
    if let Some(word) = isa.words.find(name).filter(|&word| isa.meanings[word].is_argument) {
        *cursor = ahead;
        return Ok(Some(isa.words.name(word)));
    }
    if scope.constant(name).is_some() || ahead.byte(0) == b'(' {
        return Ok(None);
    }
    let message = format!("`{name}` is neither a named value nor a constant that is known here");
    let names =
        isa.words.names().zip(*isa.meanings).filter(|(_, it)| it.is_argument).map(|(name, _)| name);
    Err(Error::new(ErrorKind::UnknownName, ahead.span_from(cursor.position()), message)
        .suggesting(name, names))
}

impl fmt::Display for Modifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.print(f)
    }
}

impl From<i64> for Argument {
    fn from(value: i64) -> Self {
        Self::Integer(value)
    }
}

impl From<&'static str> for Argument {
    fn from(name: &'static str) -> Self {
        Self::Name(name)
    }
}

impl From<List> for Argument {
    fn from(list: List) -> Self {
        Self::List(list)
    }
}
