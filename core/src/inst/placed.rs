//! Builds a statement from parts that stand apart in another text, each with its place there.

use alloc::format;
use alloc::vec::Vec;

use super::trailer::parse_spare;
use crate::expr::Scope;
use crate::text::Cursor;
use crate::{Error, ErrorKind, Mnemonic, Modifier, Operand, Result, Span, Statement, Value};

impl Statement {
    /// A statement whose mnemonic is at `span`, and whose modifiers may come in any order.
    #[doc(hidden)]
    pub fn placed(mnemonic: Mnemonic, span: Span) -> Self {
        Self { span, is_placed: true, ..Self::new(mnemonic) }
    }

    #[doc(hidden)]
    pub fn push_operand(&mut self, operand: Operand, span: Span) {
        self.has_overflowed |= self.operands.push((operand, span)).is_none();
    }

    #[doc(hidden)]
    pub fn push_modifier(&mut self, modifier: Modifier, span: Span) {
        self.has_overflowed |= self.modifiers.push((modifier, span)).is_none();
    }

    /// Reads `text` as what comes next, which is mostly one operand. All that it adds, and any
    /// error, is put at `span`. Returns the operands whose values come later, with their text.
    #[doc(hidden)]
    pub fn parse_piece<'t>(
        &mut self,
        text: &'t str,
        span: Span,
        scope: &mut dyn Scope,
    ) -> Result<Vec<(Operand, &'t str)>> {
        let (operands, mut cursor) = (self.operands.len(), Cursor::new(text));
        if { cursor }.at_end() && self.mnemonic.opcode.shapes().all(|it| it.fewest_operands > 0) {
            return Err(Error::new(ErrorKind::Syntax, span, "this operand is empty"));
        }
        self.parse_remainder(&mut cursor, span, scope)?;
        let mut deferred = Vec::new();
        for (operand, place) in &mut self.operands[operands..] {
            if matches!(operand.value, Value::Deferred(_)) {
                deferred.push((*operand, &text[place.range()]));
            }
            *place = span;
        }
        Ok(deferred)
    }

    /// Adds the modifier `key`, with `text` as what follows its colon.
    #[doc(hidden)]
    pub fn parse_value(
        &mut self,
        key: &'static str,
        text: &str,
        span: Span,
        scope: &mut dyn Scope,
    ) -> Result<()> {
        let (isa, mut cursor) = (self.mnemonic.opcode.arch.isa, Cursor::new(text));
        let meaning = isa.words.find(key).map(|word| &isa.meanings[word]).filter(|it| it.is_key);
        let refusal =
            || Error::new(ErrorKind::InvalidModifier, span, format!("`{key}` takes no value"));
        let argument =
            Modifier::parse_argument(isa, meaning.ok_or_else(refusal)?, &mut cursor, scope);
        self.push_modifier(Modifier::new(key, argument.map_err(|error| error.at(span))?), span);
        self.parse_remainder(&mut cursor, span, scope)
    }

    /// Sets the spare bits to those that `text` gives.
    #[doc(hidden)]
    pub fn parse_spare(&mut self, text: &str, span: Span) -> Result<()> {
        let mut cursor = Cursor::new(text);
        self.spare = Some((parse_spare(&mut cursor).map_err(|error| error.at(span))?, span));
        expect_nothing_more(cursor, span)
    }

    fn parse_remainder(
        &mut self,
        cursor: &mut Cursor<'_>,
        span: Span,
        scope: &mut dyn Scope,
    ) -> Result<()> {
        let (modifiers, had_spare) = (self.modifiers.len(), self.spare.is_some());
        self.parse_rest(self.span, cursor, scope).map_err(|error| error.at(span))?;
        self.modifiers[modifiers..].iter_mut().for_each(|(_, place)| *place = span);
        self.spare.iter_mut().filter(|_| !had_spare).for_each(|(_, place)| *place = span);
        expect_nothing_more(*cursor, span)
    }
}

/// A comment or a line break in a piece would hide what follows it.
fn expect_nothing_more(mut cursor: Cursor<'_>, span: Span) -> Result<()> {
    cursor.peek();
    match cursor.rest().is_empty() {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::Syntax, span, "this holds more than an operand")),
    }
}
