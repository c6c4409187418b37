//! Prints the first wording of an instruction that the assembler would give it back for.

use alloc::vec::Vec;
use core::fmt;

use super::encode::{Address, Encoder};
use super::wording::{Shown, Wording, Wordings};
use super::{Holes, Sentence};
use crate::expr::{AllDeferred, Operation, Part, Scope, Term};
use crate::inst::rivals::Text;
use crate::inst::trailer::Trailer;
use crate::table::{Kind, OperandSlot, Phrasebook, Relocation};
use crate::text::{Cursor, Line, Out};
use crate::{Instruction, Printed, Result, Span, Value};

/// Stands for any symbol, since which it is makes no difference to the choice of a phrase.
const ANY_SYMBOL: &str = ".L";

/// What is printed in place of a number.
#[derive(Debug, Clone, Copy)]
pub struct Symbol<'a> {
    pub text: &'a str,
    /// What the assembler will know of it.
    pub address: Address,
    /// The relocation that it must give, if any.
    pub relocation: Option<&'static Relocation>,
    /// Where that is, in bytes from the start of the instruction.
    pub offset: usize,
}

impl<'a> Symbol<'a> {
    /// A label that may be anywhere.
    pub fn label(text: &'a str) -> Self {
        Self { text, address: Address::GUESS, relocation: None, offset: 0 }
    }
}

impl Instruction {
    /// Prints it, if its form has a template, and returns whether the text is portable.
    #[inline(never)]
    pub(in crate::inst) fn print_phrase(
        &self,
        book: &'static Phrasebook,
        label: Option<&str>,
        out: &mut impl Out,
    ) -> Option<Result<bool, fmt::Error>> {
        let mut wordings = Wordings::new();
        self.wordings(book, &mut wordings);
        if label.is_some() {
            wordings.iter_mut().for_each(|it| _ = it.put_symbol(OperandSlot::is_branch));
        }
        let address = Address::at(None, self.branch_offset());
        let symbol = label.map(|text| Symbol { address, ..Symbol::label(text) });
        // The compiler refuses a definition in which none would do.
        let last = || Some((wordings.last()?, Some(self.shape.names[2])));
        let (wording, form) = self.choose(book, &wordings, symbol).or_else(last)?;
        Some(self.write_line(book, wording, form, symbol, out))
    }

    /// Prints it with `symbol` for an operand, if there is such a text that gives it back.
    #[doc(hidden)]
    pub fn print_symbolic(&self, line: &mut Line, symbol: Symbol<'_>) -> Option<Printed> {
        let (book, mut plain) = (self.arch.isa.phrasebook?, Wordings::new());
        self.wordings(book, &mut plain);
        let is_wanted = |slot: &OperandSlot| match symbol.relocation {
            Some(relocation) => {
                matches!(slot.kind, Kind::Number { .. })
                    && slot.relocation_offset(self.arch, relocation.size.into()) == symbol.offset
            }
            None => slot.is_branch() || slot.mapping().is_some_and(|it| it.is_label),
        };
        self.shape.slots.iter().filter(|slot| is_wanted(slot)).find_map(|&slot| {
            let wordings =
                plain.iter().filter_map(|it| it.with_symbol(|own| core::ptr::eq(own, slot)));
            let wordings = Wordings::from_iter(wordings);
            let (wording, form) = self.choose(book, &wordings, Some(symbol))?;
            let portable = self.write_line(book, wording, form, Some(symbol), line).ok()?;
            Some(Printed { portable })
        })
    }

    /// The first of `wordings` that gives it back, and what `form:` must then say.
    #[inline]
    fn choose<'w>(
        &self,
        book: &'static Phrasebook,
        wordings: &'w [Wording],
        symbol: Option<Symbol<'_>>,
    ) -> Option<(&'w Wording, Option<&'static str>)> {
        let Symbol { address, relocation, .. } = symbol.unwrap_or(Symbol::label(""));
        let spare = self.spare();
        let comes_back = |wording: &Wording, form| {
            let mut encoder = Encoder::new(self.arch, book, None, form);
            let mut items = Holes::new();
            items.extend(wording.items(self, address));
            encoder.phrase(wording.phrase, &items, 0, 0)
                && encoder.has_made(self, spare, relocation.map(|it| it.name))
                && self.is_matched(book, wording, symbol)
        };
        let [format, signature, both] = self.shape.names.map(Some);
        [None, format, signature, both].into_iter().find_map(|form| {
            wordings.iter().find(|wording| comes_back(wording, form)).map(|it| (it, form))
        })
    }

    /// As [`Self::spare_bits`], but quick where there are none.
    fn spare(&self) -> u128 {
        let unowned = (self.bits ^ self.arch.bare_form(self.form).bits) & !self.shape.owned;
        if unowned == 0 { 0 } else { self.spare_bits() }
    }

    /// Whether the parser takes the text of `wording` for its own phrase.
    fn is_matched(&self, book: &Phrasebook, wording: &Wording, symbol: Option<Symbol<'_>>) -> bool {
        if !book.phrases[usize::from(wording.phrase)].is_contested {
            return true;
        }
        let (mut text, symbol) = (Text::new(), symbol.map(|it| Symbol { text: ANY_SYMBOL, ..it }));
        let is_own = |sentence: Sentence| {
            let mut pairs = sentence.values.iter().zip(&wording.values);
            sentence.phrase == wording.phrase
                && pairs.all(|((read, _), shown)| match (read.value, shown) {
                    (Value::Deferred(_), Shown::Operand(slot, _)) => {
                        slot.is_branch() || symbol.is_some()
                    }
                    (Value::Deferred(_), Shown::Symbol) => true,
                    _ => Some(*read) == shown.operand(),
                })
        };
        self.write_phrase(book, wording, symbol, &mut text).is_ok()
            && Sentence::parse(self.arch, &mut Cursor::new(&text), &mut AllUnknown)
                .is_ok_and(|sentence| sentence.is_some_and(is_own))
    }

    /// Writes the phrase and the trailer, and returns whether there is none.
    fn write_line(
        &self,
        book: &Phrasebook,
        wording: &Wording,
        form: Option<&'static str>,
        symbol: Option<Symbol<'_>>,
        out: &mut impl Out,
    ) -> Result<bool, fmt::Error> {
        self.write_phrase(book, wording, symbol, out)?;
        let breach = self.any_breach(self.shape);
        let is_unchecked = breach.is_some_and(|it| it.is_illegal());
        let trailer = Trailer { spare: self.spare(), is_unchecked, form };
        let is_portable = breach.is_none() && trailer == Trailer::default();
        if is_portable { Ok(true) } else { trailer.print(out).map(|()| false) }
    }

    /// The part that gives `relocation` in its format, if one does.
    #[doc(hidden)]
    pub fn part_for(&self, relocation: &str) -> Option<&'static Part> {
        let mut parts = self.arch.dialect()?.expressions.parts.iter().copied();
        parts.find(|part| part.relocations.contains(&(self.format(), relocation)))
    }

    /// The address of code that an operand holds, if the instruction itself is at `own`.
    #[doc(hidden)]
    #[inline]
    pub fn label_address(&self, own: u64) -> Option<u64> {
        self.arch.isa.phrasebook.and_then(|_| self.find_label_address(own))
    }

    fn find_label_address(&self, own: u64) -> Option<u64> {
        self.shape.slots.iter().find_map(|slot| {
            let Kind::Number { number } = slot.kind else { return None };
            let mapping = number.mapping.filter(|mapping| mapping.is_label)?;
            let high = if mapping.is_in_region { own & slot.region().cast_unsigned() } else { 0 };
            Some(high | number.decode(slot.field, self.bits).cast_unsigned())
        })
    }

    /// The shorter branches that its text may give where its label is near enough.
    #[doc(hidden)]
    pub fn shorter_branches(&self) -> Vec<Self> {
        let (mut wordings, mut found) = (Wordings::new(), Vec::new());
        let Some(book) = self.arch.isa.phrasebook else { return found };
        self.wordings(book, &mut wordings);
        for wording in wordings.iter().filter_map(|it| it.with_symbol(OperandSlot::is_branch)) {
            let (items, mut at_least) = (Holes::from_iter(wording.items(self, Address::GUESS)), 0);
            let mut encoder = Encoder::new(self.arch, book, None, None);
            while encoder.phrase(wording.phrase, &items, at_least, 0)
                && encoder.out.size() < self.len()
            {
                at_least = encoder.out.size() + 1;
                found.extend(core::mem::take(&mut encoder.out).instructions);
            }
        }
        found
    }

    /// Whether it is a branch that can have this target.
    #[doc(hidden)]
    pub fn reaches(&self, offset: i64) -> bool {
        self.branching_by(offset).is_some()
    }

    /// The same branch with zeros for its target.
    #[doc(hidden)]
    pub fn without_target(self) -> Self {
        self.branch().map_or(self, |(slot, ..)| Self { bits: slot.field.set(self.bits, 0), ..self })
    }
}

/// The scope in which any expression with a name in it comes later.
struct AllUnknown;

impl Scope for AllUnknown {
    fn constant(&self, _: &str) -> Option<i64> {
        None
    }

    fn symbol(&mut self, name: &str, span: Span) -> Result<Term> {
        AllDeferred.symbol(name, span)
    }

    fn defer(&mut self, _: Operation, span: Span) -> Result<Term> {
        AllDeferred.symbol("", span)
    }
}
