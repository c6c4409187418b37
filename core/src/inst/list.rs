//! Operands that are written together in brackets: `[v4, v9, v[2:3]]`.

use crate::expr::Scope;
use crate::table::{Separator, Shape};
use crate::text::Cursor;
use crate::{Error, ErrorKind, Operand, Register, Result, Statement};

impl Statement {
    /// Reads a list, each of whose items is one operand. A single item needs no brackets.
    pub(super) fn parse_list(
        &mut self,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<()> {
        let isa = self.mnemonic.opcode.arch.isa;
        let has_brackets = cursor.eat(b'[');
        let mut file = None;
        loop {
            let start = cursor.start();
            let operand = Operand::parse(isa, cursor, scope)?;
            let span = cursor.span_from(start);
            let own = operand.register().map(|register| register.file);
            if *file.get_or_insert(own) != own {
                let message = "the items of a list must be registers of one kind";
                return Err(Error::new(ErrorKind::InvalidOperand, span, message));
            }
            self.operands
                .push((operand, span))
                .ok_or_else(|| Error::new(ErrorKind::OperandCount, span, "too many operands"))?;
            if !has_brackets || !cursor.eat(b',') {
                break;
            }
        }
        if has_brackets {
            cursor.expect(b']')?;
        }
        // The encoder sees no brackets, and would take such a register for one more item.
        let mut ahead = *cursor;
        ahead.eat(b',');
        let start = ahead.start();
        match Register::parse_numbered(isa, &mut ahead, scope)? {
            Some(next) if Some(Some(next.file)) == file => Err(Error::new(
                ErrorKind::InvalidOperand,
                ahead.span_from(start),
                "this register belongs in one pair of brackets with those before it",
            )),
            _ => Ok(()),
        }
    }

    /// What is written before and after the operand at `index`.
    pub(super) fn brackets(&self, index: usize) -> (&'static str, &'static str) {
        let fits = |shape: &&Shape| shape.slots.len() == self.operands.len();
        match self.mnemonic.opcode.shapes().find(fits).map(|shape| shape.slots[index].separator) {
            Some(Separator::ListStart) => ("[", ""),
            Some(Separator::ListEnd) => ("", "]"),
            _ => ("", ""),
        }
    }
}
