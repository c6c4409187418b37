//! A line of text to typed values. `print` is the reverse.

use alloc::format;

use super::few::CAPACITY;
use super::phrase::Sentence;
use crate::expr::{self, NoSymbols, Scope};
use crate::table::{Kind, OperandSlot, Presence, Separator, Shape};
use crate::text::Cursor;
use crate::{
    Arch, Argument, Error, ErrorKind, Mnemonic, Modifier, Operand, Result, Span, Statement, Value,
};

impl Statement {
    /// Parses an instruction, up to the end of its statement.
    #[inline]
    pub fn parse(
        arch: &'static Arch,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<Self> {
        if let Some(sentence) = Sentence::parse(arch, cursor, scope)? {
            return sentence.to_statement();
        }
        let (mnemonic, span) = parse_mnemonic(arch, cursor)?;
        Self::parse_after(mnemonic, span, cursor, scope)
    }

    /// Parses what follows a mnemonic that the caller has read, at `span`.
    #[inline]
    pub fn parse_after(
        mnemonic: Mnemonic,
        span: Span,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<Self> {
        let mut statement = Self::new(mnemonic);
        statement.parse_rest(span, cursor, scope)?;
        Ok(statement)
    }

    /// As [`Self::parse_after`], in place: a statement is too large to move for each line.
    #[doc(hidden)]
    pub fn parse_rest(
        &mut self,
        span: Span,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<()> {
        self.span = span;
        let opcode = self.mnemonic.opcode;
        if opcode.forms().is_empty() {
            return Err(self.explain_mismatch());
        }
        let (form, shape) = opcode.arch.form(opcode.forms().start);
        match form.rivals.have_other_syntax() && !self.is_placed {
            true => self.parse_in_each_syntax(cursor, scope),
            false => self.parse_as(shape, cursor, scope),
        }
    }

    /// Reads the rest with the punctuation and the structured text that `shape` has.
    pub(super) fn parse_as(
        &mut self,
        shape: &Shape,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<()> {
        let (isa, mut special) =
            (self.mnemonic.opcode.arch.isa.force(), shape.special_operands | 1 << CAPACITY);
        // A copy, which can stay in registers.
        let mut ahead = *cursor;
        let mut is_due = !ahead.at_end();
        while is_due {
            let start = ahead.position();
            if special >> self.operands.len() & 1 == 0
                && let Some(value) = Value::parse_bare(isa, &mut ahead, scope)?
            {
                self.operands.push((value.into(), ahead.span_from(start)));
            } else {
                *cursor = ahead;
                self.parse_item(shape, cursor, scope)?;
                ahead = *cursor;
                if self.is_past_operands() {
                    special = u32::MAX;
                }
            }
            let [first, second, third, _] = ahead.bytes();
            if [first, second] == *b", " && third >= b'0' {
                ahead.advance(2);
            } else if first == b'\n' {
                is_due = false;
            } else if ahead.eat(b',') {
                ahead.peek();
            } else if ahead.at_end() {
                is_due = false;
            } else if let Some(joiner) = isa.joiner.filter(|it| it.as_bytes()[0] == ahead.byte(0)) {
                *cursor = ahead;
                self.parse_partner(joiner, cursor)?;
                ahead = *cursor;
            }
        }
        *cursor = ahead;
        Ok(())
    }

    #[inline(never)]
    fn parse_partner(&mut self, joiner: &str, cursor: &mut Cursor<'_>) -> Result<()> {
        if self.partner.is_none() && cursor.eat_str(joiner) {
            let (partner, _) = parse_mnemonic(self.mnemonic.opcode.arch, cursor)?;
            self.partner = Some((partner.opcode, self.operands.len() as u8));
            cursor.peek();
        }
        Ok(())
    }

    #[inline]
    fn is_past_operands(&self) -> bool {
        !self.modifiers.is_empty()
            || self.spare.is_some()
            || self.is_unchecked
            || self.form.is_some()
    }

    /// Reads one operand or modifier. Commas are optional, so only its spelling tells which.
    #[inline(never)]
    fn parse_item(
        &mut self,
        shape: &Shape,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<()> {
        let isa = self.mnemonic.opcode.arch.isa;
        let start = cursor.position();
        let is_past_operands = self.is_past_operands();
        let slot = self.next_slot(shape, *cursor);
        let operand = match slot {
            _ if is_past_operands => None,
            Some(OperandSlot {
                separator: Separator::ListOfOne | Separator::ListStart, ..
            }) => {
                return self.parse_list(cursor, scope);
            }
            Some(OperandSlot { separator: Separator::Parentheses, .. })
                if self.is_placed && cursor.byte(0) != b'(' =>
            {
                None
            }
            // An operand that may be left out can shift the rest, so a modifier may be next.
            Some(OperandSlot { separator: Separator::Parentheses, .. })
                if self.parse_modifier(shape, cursor, scope)? =>
            {
                return Ok(());
            }
            Some(
                OperandSlot { separator: Separator::Parentheses, .. }
                | OperandSlot { kind: Kind::Layout { .. }, .. },
            ) => slot
                .map(|slot| parse_special(self.mnemonic.opcode.arch, slot, cursor, scope))
                .transpose()?
                .flatten(),
            _ => None,
        };
        let operand = match operand {
            Some(operand) => operand,
            None if self.parse_modifier(shape, cursor, scope)? => return Ok(()),
            None if is_past_operands => return Err(cursor.expected("a modifier")),
            // A label may be named like a register.
            None if slot.is_some_and(OperandSlot::is_branch) && !{ *cursor }.at_number() => {
                Value::from(expr::parse(cursor, scope)?).into()
            }
            None => Operand::parse(isa, cursor, scope)?,
        };
        let span = cursor.span_from(start);
        self.operands
            .push((operand, span))
            .ok_or_else(|| Error::new(ErrorKind::OperandCount, span, "too many operands"))
    }

    /// The slot of the next operand. `(sp)` may stand with no offset before it.
    #[inline]
    fn next_slot(&self, shape: &Shape, mut cursor: Cursor<'_>) -> Option<&'static OperandSlot> {
        match *shape.slots.get(self.operands.len()..)? {
            [slot, next, ..]
                if cursor.byte(0) == b'('
                    && slot.presence == Presence::Implied
                    && next.separator == Separator::Parentheses =>
            {
                let operand =
                    parse_special(self.mnemonic.opcode.arch, next, &mut cursor, &mut NoSymbols);
                Some(if operand.is_ok_and(|it| it.is_some_and(|it| it.register().is_some())) {
                    next
                } else {
                    slot
                })
            }
            [slot, ..] => Some(slot),
            [] => None,
        }
    }

    /// Reads a modifier or a word of the trailer, if one is next.
    #[inline]
    fn parse_modifier(
        &mut self,
        shape: &Shape,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<bool> {
        let isa = self.mnemonic.opcode.arch.isa;
        let (start, mut ahead) = (cursor.position(), *cursor);
        let Some(name) = ahead.name() else { return Ok(false) };
        let name_end = ahead;
        let has_colon = ahead.eat(b':') && ahead.byte(0) != b':';
        // Where an operand is still due, a flag's name is a symbol, such as the label `done`.
        let opcode = self.mnemonic.opcode;
        let fewest = opcode.arch.bare_form(opcode.forms().start).rivals.fewest_operands();
        if !has_colon && self.partner.is_none() && self.operands.len() < fewest {
            return Ok(false);
        }
        let word = isa.words.find(name).map(|word| (isa.words.name(word), &isa.meanings[word]));
        let modifier = match word {
            Some((key, meaning)) if has_colon && meaning.is_key => {
                Modifier::new(key, Modifier::parse_argument(isa, meaning, &mut ahead, scope)?)
            }
            Some((key, meaning)) if !has_colon && meaning.is_flag => {
                ahead = name_end;
                Modifier::new(key, Argument::None)
            }
            _ if self.parse_trailer(cursor)? => return Ok(true),
            _ if !has_colon
                && self.modifiers.is_empty()
                && self.may_be_operand(shape, name, name_end, scope) =>
            {
                return Ok(false);
            }
            _ => return Err(self.unknown_modifier(name, has_colon, name_end.span_from(start))),
        };
        *cursor = ahead;
        let span = cursor.span_from(start);
        self.modifiers
            .push((modifier, span))
            .ok_or_else(|| Error::new(ErrorKind::InvalidModifier, span, "too many modifiers"))?;
        Ok(true)
    }

    /// After the last operand, a name that means nothing is more likely a misspelt modifier.
    fn may_be_operand(
        &self,
        shape: &Shape,
        name: &str,
        name_end: Cursor<'_>,
        scope: &dyn Scope,
    ) -> bool {
        let isa = self.mnemonic.opcode.arch.isa;
        let is_operand = |word: usize| {
            isa.meanings[word].register.is_some() || isa.meanings[word].operand.is_some()
        };
        self.operands.len() < shape.slots.len()
            || self.partner.is_some()
            || matches!(name_end.byte(0), b'(' | b'[')
            || isa.words.find(name).is_some_and(is_operand)
            || scope.constant(name).is_some()
            || self.mnemonic.opcode.shapes().any(|other| self.operands.len() < other.slots.len())
    }

    #[cold]
    fn unknown_modifier(&self, name: &str, has_colon: bool, span: Span) -> Error {
        let opcode = self.mnemonic.opcode;
        let keys = || {
            opcode.shapes().flat_map(|shape| shape.modifiers).flat_map(|slot| slot.keys).copied()
        };
        let error = |message| Error::new(ErrorKind::InvalidModifier, span, message);
        match keys().any(|key| key == name) {
            true if has_colon => error(format!("`{name}` takes no value")),
            true => error(format!("`{name}` needs a colon and a value")),
            false => error(format!("`{opcode}` has no modifier `{name}`")).suggesting(name, keys()),
        }
    }
}

fn parse_mnemonic(arch: &'static Arch, cursor: &mut Cursor<'_>) -> Result<(Mnemonic, Span)> {
    let start = cursor.start();
    let name = cursor.name().ok_or_else(|| cursor.expected("a mnemonic"))?;
    let span = cursor.span_from(start);
    arch.mnemonic(name)
        .map(|mnemonic| (mnemonic, span))
        .ok_or_else(|| arch.unknown_mnemonic(name, span))
}

/// Reads an operand that only its slot knows how to: one in parentheses, or structured text.
fn parse_special(
    arch: &Arch,
    slot: &OperandSlot,
    cursor: &mut Cursor<'_>,
    scope: &mut dyn Scope,
) -> Result<Option<Operand>> {
    if let Kind::Layout { layout } = slot.kind {
        return Ok(layout.parse_structured(cursor, scope)?.map(|value| value.cast_signed().into()));
    }
    cursor.expect(b'(')?;
    cursor.peek();
    let operand = Operand::parse(arch.isa, cursor, scope)?;
    cursor.expect(b')').map(|()| Some(operand))
}
