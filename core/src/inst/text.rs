//! A whole line of text, in both directions: mnemonic, operands, modifiers and trailer.

use alloc::format;
use core::fmt;

use super::few::CAPACITY;
use crate::expr::{NoSymbols, Scope};
use crate::syntax::{Printing, RegisterSpeller, Usual};
use crate::table::{Kind, OperandSlot, Presence, Separator, Shape, Short};
use crate::text::{Cursor, Line, Out};
use crate::{
    Arch, Argument, Error, ErrorKind, Instruction, Mnemonic, Modifier, Operand, Register, Result,
    Span, Statement, Value,
};

/// Comes before the bits that no operand owns.
const SPARE: &str = "spare";
/// Ends an instruction that breaks a rule.
const UNCHECKED: &str = "unchecked";

const BLANK: Short = Short::new(" ");
const COMMA: Short = Short::new(", ");

/// What printing an instruction found out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Printed {
    /// Whether LLVM reads the text: it needs none of isaform's additions, nor its tolerance.
    pub portable: bool,
}

/// How the printer writes a mnemonic, and registers.
pub trait Speller: RegisterSpeller {
    /// What stands in place of the mnemonic and its suffix, if anything.
    #[inline(always)]
    fn mnemonic(self, _: &Instruction) -> Option<&'static str> {
        None
    }
}

impl Speller for Usual {}

impl Instruction {
    /// Appends its text to `line`. `symbol` is printed in place of its branch target or literal.
    #[inline]
    pub fn print(&self, line: &mut Line, symbol: Option<&str>) -> Printed {
        self.print_with_notes(line, symbol, |_, _| None)
    }

    /// As [`Self::print`]. `note` is given each register with the index of its slot, and a
    /// comment shows the register that it returns.
    #[inline(always)]
    #[doc(hidden)]
    pub fn print_with_notes(
        &self,
        line: &mut Line,
        symbol: Option<&str>,
        note: impl Fn(usize, Register) -> Option<Register>,
    ) -> Printed {
        self.print_spelt(line, symbol, Usual, note)
    }

    /// As [`Self::print_with_notes`], with `speller` to write the mnemonic and the registers.
    #[inline(always)]
    #[doc(hidden)]
    pub fn print_spelt(
        &self,
        line: &mut Line,
        symbol: Option<&str>,
        speller: impl Speller,
        note: impl Fn(usize, Register) -> Option<Register>,
    ) -> Printed {
        Printed { portable: self.print_to(line, symbol, speller, note).unwrap_or(false) }
    }

    fn print_to<S: Speller>(
        &self,
        out: &mut impl Out,
        symbol: Option<&str>,
        speller: S,
        note: impl Fn(usize, Register) -> Option<Register>,
    ) -> Result<bool, fmt::Error> {
        let (isa, shape, bits) = (self.arch.isa, self.shape, self.bits);
        let form = self.arch.bare_form(self.form);
        let (source, owned, has_signs) =
            (self.source(shape), shape.owned, bits & shape.sign_bits != 0);
        let mut printing =
            Printing { source, symbol, owned, is_portable: true, has_signs, note: None };
        if let Some(mnemonic) = speller.mnemonic(self) {
            out.write_str(mnemonic)?;
        } else {
            out.name(&isa.mnemonics, form.row.into())?;
            if let Some(suffix) = shape.suffix
                && (!shape.is_bare || self.needs_suffix())
            {
                printing.is_portable &= !shape.is_bare;
                out.short(isa.suffixes[usize::from(suffix)])?;
            }
        }
        let is_short = shape.omits_optional(self.bits);
        let has_only_commas = !is_short && form.partner().is_none();
        let mut lead = BLANK;
        for (index, &slot) in shape.slots.iter().enumerate() {
            if !has_only_commas || slot.separator != Separator::Comma {
                if is_short && slot.is_optional() {
                    continue;
                }
                lead = self.unusual_lead(index, lead, out)?;
            }
            match slot.plain_register(bits).filter(|_| S::IS_USUAL && !has_signs) {
                // The commonest case, spared a call.
                Some(register) => {
                    register.print_number([lead, Short::EMPTY], out)?;
                    note(index, register).map_or(Ok(()), |real| real.print_note(out))?;
                }
                None => {
                    let register = slot.selected(bits).and_then(|slot| slot.register(&source));
                    printing.note = register.and_then(|register| note(index, register));
                    out.short(lead).and_then(|()| slot.print(&mut printing, speller, out))?;
                }
            }
            match slot.separator {
                Separator::Parentheses => out.ascii(b")")?,
                Separator::ListEnd => out.ascii(b"]")?,
                _ => {}
            }
            lead = COMMA;
        }
        if (bits ^ form.bits) & shape.modifier_bits != 0 || shape.always_has_modifier {
            self.print_modifiers(out)?;
        }
        let spare = (bits ^ form.bits) & !printing.owned;
        let breach = self.any_breach(shape);
        if spare != 0 || breach.is_some() {
            let is_unchecked = breach.is_some_and(|it| it.is_illegal());
            return print_trailer(spare, is_unchecked, out).map(|()| false);
        }
        Ok(printing.is_portable)
    }

    /// What goes before operand `index` in place of `usual`, after any partner's mnemonic.
    #[inline(never)]
    fn unusual_lead(
        &self,
        index: usize,
        mut usual: Short,
        out: &mut impl Out,
    ) -> Result<Short, fmt::Error> {
        if let Some(partner) = self.partner().filter(|_| index == self.shape.own_operands.into()) {
            let joiner = self.arch.isa.joiner.unwrap_or_default();
            [" ", joiner, " ", partner.name()].iter().try_for_each(|text| out.write_str(text))?;
            usual = BLANK;
        }
        Ok(match self.shape.slots[index].separator {
            Separator::Parentheses => Short::new("("),
            Separator::ListStart => usual.then(Short::new("[")),
            Separator::Space => BLANK,
            _ => usual,
        })
    }

    #[inline(never)]
    fn print_modifiers(&self, out: &mut impl Out) -> fmt::Result {
        for modifier in self.shape.modifiers.iter().filter(|it| it.is_written(self.bits)) {
            out.ascii(b" ")?;
            modifier.print(self.bits, out)?;
        }
        Ok(())
    }

    /// Whether its text with no suffix would be taken for an encoding that the parser prefers.
    #[inline]
    fn needs_suffix(&self) -> bool {
        let is_preferred = self.form == self.opcode().forms().start;
        !is_preferred && !self.is_in_usual_encoding()
    }
}

pub(super) fn print_trailer(spare: u128, is_unchecked: bool, out: &mut impl Out) -> fmt::Result {
    if spare != 0 {
        out.ascii(b" ")?;
        out.write_str(SPARE)?;
        out.ascii(b":")?;
        match u64::try_from(spare) {
            Ok(spare) => out.hex(spare)?,
            Err(_) => write!(out, "{spare:#x}")?,
        }
    }
    if is_unchecked {
        out.ascii(b" ")?;
        out.write_str(UNCHECKED)?;
    }
    Ok(())
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.print_to(f, None, Usual, |_, _| None).map(drop)
    }
}

impl fmt::Debug for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{self}` {:02x?}", &*self.to_bytes())
    }
}

impl Statement {
    /// Parses an instruction, up to the end of its statement.
    #[inline]
    pub fn parse(
        arch: &'static Arch,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<Self> {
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
        // The forms of one mnemonic agree on punctuation and on where structured text stands.
        let (_, shape) = opcode.arch.form(opcode.forms().start);
        let (isa, mut special) = (opcode.arch.isa, shape.special_operands | 1 << CAPACITY);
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
        !self.modifiers.is_empty() || self.spare.is_some() || self.is_unchecked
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
        if !has_colon
            && self.partner.is_none()
            && self.operands.len() < shape.fewest_operands.into()
        {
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
            _ => {
                return self.parse_trailer(
                    shape,
                    name,
                    has_colon.then_some(ahead),
                    name_end,
                    cursor,
                    scope,
                );
            }
        };
        *cursor = ahead;
        let span = cursor.span_from(start);
        self.modifiers
            .push((modifier, span))
            .ok_or_else(|| Error::new(ErrorKind::InvalidModifier, span, "too many modifiers"))?;
        Ok(true)
    }

    /// Handles a name that is no modifier. `after_colon` is past its colon, if it has one.
    fn parse_trailer<'a>(
        &mut self,
        shape: &Shape,
        name: &str,
        after_colon: Option<Cursor<'a>>,
        name_end: Cursor<'a>,
        cursor: &mut Cursor<'a>,
        scope: &dyn Scope,
    ) -> Result<bool> {
        let start = cursor.position();
        match after_colon {
            Some(mut ahead) if name == SPARE && self.spare.is_none() => {
                self.spare = Some((parse_spare(&mut ahead)?, ahead.span_from(start)));
                *cursor = ahead;
            }
            None if name == UNCHECKED => {
                self.is_unchecked = true;
                *cursor = name_end;
            }
            None if self.modifiers.is_empty()
                && self.may_be_operand(shape, name, name_end, scope) =>
            {
                return Ok(false);
            }
            _ => {
                return Err(self.unknown_modifier(
                    name,
                    after_colon.is_some(),
                    name_end.span_from(start),
                ));
            }
        }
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

/// Spare bits can be wider than any expression.
pub(super) fn parse_spare(cursor: &mut Cursor<'_>) -> Result<u128> {
    let mut start = *cursor;
    let has_prefix = cursor.eat_str("0x") || cursor.eat_str("0X");
    let bits = u128::from_str_radix(cursor.take_while(Cursor::is_name_byte), 16);
    bits.ok()
        .filter(|_| has_prefix)
        .ok_or_else(|| start.expected("bits in hexadecimal, after `0x`"))
}
