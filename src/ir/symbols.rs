//! Symbols in the operands of the text IR. Their values are left to the assembler where they can be.

use alloc::string::String;

use hashbrown::HashMap;

use super::Inst;
use crate::asm::{DirectiveKind, StatementSummary, scan};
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

impl Symbols {
    /// Takes note of each `.set name, value` and `name = value` in `text`.
    pub fn read_assignments(&mut self, text: &str) {
        self.resolves = true;
        for StatementSummary { kind, name, mut rest } in StatementSummary::all(text) {
            let Some(name) = name else { continue };
            match (kind == DirectiveKind::Assignment).then(|| expr::parse(&mut rest, self)) {
                Some(Ok(Term::Constant(value))) => self.set(&name, value),
                _ => _ = self.constants.remove(&*name),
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
        let is_quoted = cursor.byte(0) == b'"';
        is_quoted.then(|| scan::symbol_name(cursor).map(|_| UNKNOWN)).transpose()
    }

    fn specified(&mut self, _: Term, cursor: &mut Cursor<'_>) -> Result<Term> {
        scan::specifier(cursor);
        Ok(UNKNOWN)
    }
}
