//! Symbols in the operands of the text IR. Their values are left to the assembler where they can be.

use alloc::string::String;

use hashbrown::HashMap;

use super::Inst;
use crate::expr::{self, Deferred, Operation, Scope, Term};
use crate::text::Cursor;
use crate::{Result, Span};

const UNKNOWN: Term = Term::Deferred(Deferred(0));

/// The constants that directives have set so far.
#[derive(Default)]
pub struct Symbols {
    constants: HashMap<String, i64>,
    /// Whether constants stand for their values, and not for themselves.
    resolves: bool,
}

/// Reads `.set name,` or `name =`.
fn assigned<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    let is_directive = [".set", ".equ"].iter().any(|word| cursor.eat_name(word));
    cursor.name().filter(|_| cursor.eat(if is_directive { b',' } else { b'=' }))
}

/// Reads `name:`.
fn label<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    cursor.name().filter(|_| cursor.eat(b':'))
}

/// The symbols that the lines of `text` start by defining.
pub fn defined_names(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().map(Cursor::new);
    lines.filter_map(|line| assigned(&mut { line }).or_else(|| label(&mut { line })))
}

impl Symbols {
    /// Takes note of each `.set name, value` and `name = value` in `text`.
    pub fn hear(&mut self, text: &str) {
        self.resolves = true;
        for mut cursor in text.lines().map(Cursor::new) {
            if let Some(name) = label(&mut { cursor }) {
                self.constants.remove(name);
            } else if let Some(name) = assigned(&mut cursor) {
                match expr::parse(&mut cursor, self) {
                    Ok(Term::Constant(value)) => self.set(name, value),
                    _ => _ = self.constants.remove(name),
                }
            }
        }
    }

    pub fn set(&mut self, name: &str, value: i64) {
        self.constants.insert(name.into(), value);
    }

    pub fn value(&self, name: &str) -> Option<i64> {
        self.constants.get(name).copied()
    }

    /// The instruction that `encode` makes. A symbol stays one unless only its value fits.
    pub fn encode(&mut self, encode: impl Fn(&mut dyn Scope) -> Result<Inst>) -> Result<Inst> {
        self.resolves = false;
        encode(self).or_else(|error| {
            self.resolves = true;
            if self.constants.is_empty() { Err(error) } else { encode(self) }
        })
    }
}

impl Scope for Symbols {
    fn constant(&self, name: &str) -> Option<i64> {
        self.value(name).filter(|_| self.resolves)
    }

    fn symbol(&mut self, name: &str, _: Span) -> Result<Term> {
        Ok(self.constant(name).map_or(UNKNOWN, Term::Constant))
    }

    fn defer(&mut self, _: Operation, _: Span) -> Result<Term> {
        Ok(UNKNOWN)
    }

    fn special(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<Term>> {
        if !cursor.eat(b'"') {
            return Ok(None);
        }
        while !matches!(cursor.byte(0), b'"' | b'\n') {
            cursor.advance(if cursor.bytes() == *b"\\\"" || cursor.bytes() == *b"\\\\" {
                2
            } else {
                1
            });
        }
        cursor.expect(b'"').map(|()| Some(UNKNOWN))
    }

    fn specified(&mut self, _: Term, cursor: &mut Cursor<'_>) -> Result<Term> {
        cursor.peek();
        cursor.take_while(|byte| byte == b'@' || Cursor::is_name_byte(byte));
        Ok(UNKNOWN)
    }
}
