//! Tries one notation after another, and explains the attempt that came furthest.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use arrayvec::ArrayVec;

use crate::expr::{self, Scope, Term};
use crate::table::{Digits, Slot, TemplateToken};
use crate::text::{Cursor, nearest};
use crate::{Error, ErrorKind, Result, Span};

/// A message lists at most this many alternatives.
const LISTED: usize = 12;

pub(super) struct Reader<'a, 's> {
    pub cursor: Cursor<'a>,
    pub scope: &'s mut dyn Scope,
    /// From the furthest place where an attempt failed, to the end of what it read there.
    furthest: Span,
    /// What could have stood there. If nothing, the value should have ended.
    expected: ArrayVec<&'static TemplateToken, 32>,
    /// A fault inside an expression, which says more than what was expected.
    fault: Option<Error>,
}

/// The constants of a scope, and some more. An attempt that fails leaves no symbol behind in it.
pub(super) struct Constants<'a> {
    pub own: &'a dyn Fn(&str) -> Option<i64>,
    pub outer: &'a mut dyn Scope,
}

impl Scope for Constants<'_> {
    fn constant(&self, name: &str) -> Option<i64> {
        (self.own)(name).or_else(|| self.outer.constant(name))
    }

    fn special(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<Term>> {
        self.outer.special(cursor)
    }
}

impl<'a, 's> Reader<'a, 's> {
    #[inline]
    pub fn new(cursor: Cursor<'a>, scope: &'s mut dyn Scope) -> Self {
        Self { cursor, scope, furthest: Span::default(), expected: ArrayVec::new(), fault: None }
    }

    /// Runs `read`, and moves back if it fails.
    #[inline]
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = self.cursor;
        let found = read(self);
        if found.is_none() {
            self.cursor = before;
        }
        found
    }

    /// An attempt that must not stop in the middle of a word, nor read nothing where text is.
    pub fn whole(&mut self, read: impl FnOnce(&mut Self) -> Option<u64>) -> Option<u64> {
        self.attempt(|reader| {
            let start = reader.cursor.start();
            let value = read(reader)?;
            let end = reader.cursor.position();
            if Cursor::is_name_byte(reader.cursor.byte(0))
                || end == start && !reader.cursor.at_end()
            {
                reader.reach(end);
                return None;
            }
            Some(value)
        })
    }

    /// Whether a name is next that is not a modifier of the statement around the value.
    pub fn at_word(&self) -> bool {
        let mut ahead = self.cursor;
        ahead.name().is_some_and(|name| name.starts_with('.') || ahead.peek() == b'(')
    }

    /// Whether what is next is no name, or else that of a constant.
    pub fn at_plain_term(&self) -> bool {
        let mut ahead = self.cursor;
        ahead.name().is_none_or(|name| ahead.peek() != b'(' && self.scope.constant(name).is_some())
    }

    pub fn expression(&mut self) -> Option<u64> {
        let start = self.cursor.start();
        let scope = &mut Constants { own: &|_| None, outer: self.scope };
        match expr::parse_constant(&mut self.cursor, scope) {
            Ok(number) => Some(number.cast_unsigned()),
            Err(error) => {
                if error.span().start() > start || error.kind() == ErrorKind::OutOfRange {
                    self.fault = Some(error);
                }
                None
            }
        }
    }

    /// Notes that `token` is not at `start`.
    pub fn missed(&mut self, start: usize, token: &'static TemplateToken) {
        if self.reach(start) {
            _ = self.expected.try_push(token);
        }
    }

    /// Whether no attempt has come further than `start`.
    fn reach(&mut self, start: usize) -> bool {
        if start < self.furthest.start() {
            return false;
        }
        let mut end = self.cursor.position();
        if start == self.furthest.start() {
            end = end.max(self.furthest.end());
        } else {
            self.expected.clear();
        }
        self.furthest = Span::new(start, end);
        true
    }

    /// After every attempt has failed: an error, unless the text may be a plain expression.
    pub fn verdict(mut self) -> Result<()> {
        let start = self.cursor.start();
        let mut ahead = self.cursor;
        let is_plain = match ahead.name() {
            Some(_) if self.at_plain_term() => true,
            None if ahead.at_number() => true,
            _ if self.furthest.start() > start => false,
            Some(name) if name.starts_with('.') => self.expected.is_empty(),
            Some(name) => nearest(name, self.words()).is_none(),
            None => true,
        };
        if is_plain { Ok(()) } else { Err(self.explain()) }
    }

    /// The words that could have stood at the furthest place.
    fn words(&self) -> impl Iterator<Item = &'static str> {
        self.expected.iter().flat_map(|token| {
            let (text, names) = match token {
                TemplateToken::Text { text } => (Some(*text), None),
                TemplateToken::Slot { slot } => (None, slot.names),
                TemplateToken::Constant { .. } => (None, None),
            };
            text.into_iter().chain(names.into_iter().flat_map(|names| names.names()))
        })
    }

    #[cold]
    fn explain(mut self) -> Error {
        let start = self.furthest.start().max(self.cursor.position());
        if let Some(fault) = self.fault.take().filter(|fault| fault.span().start() >= start) {
            return fault;
        }
        let mut place = self.cursor;
        place.advance(start - place.position());
        let wanted = self.alternatives();
        let word = { place }.take_while(Cursor::is_name_byte);
        let span = Span::new(start, self.furthest.end().max(start + word.len()));
        let found = &place.text()[span.range()];
        let kind = match found.bytes().next() {
            Some(_) if self.expected.is_empty() => ErrorKind::Syntax,
            Some(b'0'..=b'9' | b'-' | b'(') => ErrorKind::OutOfRange,
            Some(_) => ErrorKind::UnknownName,
            None => return place.expected(&wanted),
        };
        let error = Error::new(kind, span, format!("expected {wanted}, found `{found}`"));
        if kind == ErrorKind::UnknownName { error.suggesting(found, self.words()) } else { error }
    }

    fn alternatives(&self) -> String {
        let quoted = |text: &str| format!("`{}`", text.trim_end_matches('_'));
        let mut all = Vec::new();
        let described = self.expected.iter().flat_map(|token| match token {
            TemplateToken::Text { text } if text.starts_with('_') => [format!("`{text}`")].into(),
            TemplateToken::Text { text } => [quoted(text)].into(),
            TemplateToken::Constant { value } => [format!("{value}")].into(),
            TemplateToken::Slot { slot } => describe(slot),
        });
        for each in described {
            if !all.contains(&each) {
                all.push(each);
            }
        }
        match all.split_last() {
            None => "the end of the value".into(),
            Some((only, [])) => only.clone(),
            Some((last, others)) => format!("{} or {last}", others.join(", ")),
        }
    }
}

fn describe(slot: &Slot) -> Vec<String> {
    let names = slot.names.into_iter().flat_map(|names| names.names());
    let mut all: Vec<_> = names.map(|name| format!("`{name}`")).collect();
    if all.len() > LISTED {
        all = [format!("a name such as {}", all[0])].into();
    }
    all.extend(slot.digits.map(|digits| match digits {
        Digits::Hex => format!("hexadecimal digits up to {:x}", slot.max),
        Digits::Signed => format!("a signed number of {} bits", slot.bits.width()),
        _ if slot.min == slot.max => format!("{}", slot.min),
        _ => format!("a number from {} to {}", slot.min, slot.max),
    }));
    all
}
