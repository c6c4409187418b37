//! An instruction to a line of text: mnemonic, operands, modifiers and trailer. `parse` is the
//! reverse.

use core::fmt;

use super::trailer::Trailer;
use crate::syntax::{Printing, RegisterSpeller, Usual};
use crate::table::{Separator, Short};
use crate::text::{Line, Out};
use crate::{Instruction, Register};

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

    #[inline(always)]
    fn print_to(
        &self,
        out: &mut impl Out,
        symbol: Option<&str>,
        speller: impl Speller,
        note: impl Fn(usize, Register) -> Option<Register>,
    ) -> Result<bool, fmt::Error> {
        if let Some(book) = self.arch.isa.phrasebook
            && let Some(printed) = self.print_phrase(book, symbol, out)
        {
            return printed;
        }
        let is_portable = self.print_without_form(out, symbol, speller, note)?;
        match self.form_for_text(symbol) {
            None => Ok(is_portable),
            form => Trailer { form, ..Trailer::default() }.print(out).map(|()| false),
        }
    }

    /// Returns whether the text is portable.
    pub(super) fn print_without_form<S: Speller>(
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
        let mut printing = Printing {
            source,
            symbol,
            is_branch: shape.is_branch,
            owned,
            is_portable: true,
            has_signs,
            note: None,
        };
        if let Some(mnemonic) = speller.mnemonic(self) {
            out.write_str(mnemonic)?;
        } else {
            out.write_str(isa.mnemonics.name(form.row.into()))?;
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
            return Trailer { spare, is_unchecked, form: None }.print(out).map(|()| false);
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
        if let Some(partner) =
            self.partner().filter(|_| index == usize::from(self.shape.own_operands))
        {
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
