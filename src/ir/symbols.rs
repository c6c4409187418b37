//! Symbols in the operands of the text IR. Their values are left to the assembler where they can be.

use alloc::string::String;

use hashbrown::HashMap;

use super::Inst;
use super::labels::bare_symbol;
use crate::expr::{self, Deferred, Operation, Scope, Term};
use crate::text::Cursor;
use crate::{Result, Span, Statement};

const UNKNOWN: Term = Term::Deferred(Deferred(0));

/// The constants that directives have set so far.
#[derive(Default)]
pub struct Symbols {
    constants: HashMap<String, i64>,
    /// Whether constants stand for their values, and not for themselves.
    resolves: bool,
}

impl Symbols {
    /// Takes note of each `.set name, value` and `name = value` in `text`.
    pub fn hear(&mut self, text: &str) {
        for mut cursor in text.lines().map(Cursor::new) {
            let is_directive = [".set", ".equ"].iter().any(|word| cursor.eat_name(word));
            let Some(name) = cursor.name() else { continue };
            if cursor.eat(if is_directive { b',' } else { b'=' }) {
                self.resolves = true;
                match expr::parse(&mut cursor, self) {
                    Ok(Term::Constant(value)) => self.constants.insert(name.into(), value),
                    _ => self.constants.remove(name),
                };
            }
        }
    }

    /// The instruction that `parse` reads from `line`. A symbol stays one unless only its value fits.
    pub fn encode(
        &mut self,
        line: &str,
        parse: impl Fn(&mut dyn Scope) -> Result<Statement>,
    ) -> Result<Inst> {
        let has_constants = !self.constants.is_empty();
        let mut attempt = |resolves| {
            self.resolves = resolves;
            let statement = parse(self)?;
            let symbolic = super::labels::symbolic_operand(&statement);
            let (inst, fixup) = Inst::encode(statement)?;
            let symbol = fixup
                .zip(symbolic)
                .map(|(it, operand)| bare_symbol(&line[it.span.range()], operand));
            Ok(symbol.into_iter().fold(inst, Inst::with_symbol))
        };
        attempt(false).or_else(|error| if has_constants { attempt(true) } else { Err(error) })
    }
}

impl Scope for Symbols {
    fn constant(&self, name: &str) -> Option<i64> {
        self.constants.get(name).copied().filter(|_| self.resolves)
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
