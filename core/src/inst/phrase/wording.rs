//! An instruction to a phrase with its values: the last alias that gives the instruction back.

use alloc::vec::Vec;
use core::fmt;

use arrayvec::ArrayVec;

use super::encode::{Encoder, Item};
use super::{Holes, Sentence};
use crate::expr::{AllDeferred, Operation, Scope, Term};
use crate::inst::rivals::Text;
use crate::inst::trailer::Trailer;
use crate::table::{Action, Constant, Demand, Given, OperandSlot, Phrasebook, Reading};
use crate::text::{Cursor, Line, Out};
use crate::{Instruction, Operand, Printed, Result, Span};

/// The most wordings that are tried for one instruction.
const MAX_WORDINGS: usize = 6;

/// What is printed in a hole.
#[derive(Clone, Copy)]
pub(super) enum Shown {
    Operand(&'static OperandSlot, Operand),
    Constant(&'static Constant),
}

impl Shown {
    fn operand(self) -> Operand {
        match self {
            Self::Operand(_, operand) => operand,
            Self::Constant(constant) => constant.value.into(),
        }
    }
}

/// One way to write an instruction.
struct Wording {
    phrase: u16,
    values: Holes<Shown>,
}

impl Wording {
    /// The phrase of `reading`, in whose free holes `find` says what goes.
    #[inline]
    fn of(reading: &Reading, find: impl Fn(u8) -> Option<Shown>) -> Option<Self> {
        let mut values = Holes::new();
        for (hole, demand) in (0..).zip(reading.holes) {
            values.push(match *demand {
                Demand::Any => find(hole)?,
                Demand::Same { hole } => values[usize::from(hole)],
                Demand::Only { constant } => Shown::Constant(constant),
            });
        }
        Some(Self { phrase: reading.phrase, values })
    }

    /// The first alias that stands for it.
    fn alias(&self, book: &Phrasebook) -> Option<Self> {
        book.phrases[usize::from(self.phrase)].aliases.iter().find_map(|&alias| {
            let reading = &book.readings[usize::from(alias)];
            let Action::Steps { steps: [step] } = reading.action else { return None };
            let pairs = || step.values.iter().zip(&self.values);
            let find = |wanted| {
                let is_it = |given| matches!(given, &Given::Hole { hole, .. } if hole == wanted);
                pairs().find(|(given, _)| is_it(given)).map(|(_, &shown)| shown)
            };
            let agrees = |(given, shown): (&Given, &Shown)| match *given {
                Given::Constant { constant } => shown.operand() == constant.value.into(),
                Given::Hole { hole, .. } => {
                    find(hole).is_some_and(|it| it.operand() == shown.operand())
                }
                Given::End => false,
            };
            pairs().all(agrees).then(|| Self::of(reading, find))?
        })
    }
}

/// How a branch target is written.
#[derive(Clone, Copy)]
enum Target {
    Number,
    /// As a label at this distance, or at any.
    Label(Option<i64>),
}

impl Instruction {
    /// The ways to write it, the best first: for each template, its aliases and then itself.
    fn wordings(&self, book: &Phrasebook, all: &mut ArrayVec<Wording, MAX_WORDINGS>) {
        let source = self.source(self.shape);
        for &reading in book.of_forms[usize::from(self.form)] {
            let reading = &book.readings[usize::from(reading)];
            let Action::Form { holes, .. } = reading.action else { continue };
            let slots = || self.shape.slots.iter().zip(holes);
            let is_usual = |slot: &OperandSlot| slot.field.get(self.bits) == slot.omitted_code();
            let find = |wanted| {
                let slot =
                    slots().find(|(_, hole)| **hole == Some(wanted))?.0.selected(self.bits)?;
                Some(Shown::Operand(slot, slot.decode(&source)?))
            };
            let applies = slots().all(|(slot, hole)| hole.is_some() || is_usual(slot));
            let (first, mut next) =
                (all.len(), applies.then(|| Wording::of(reading, find)).flatten());
            while let Some(wording) = next.take().filter(|_| !all.is_full()) {
                next = wording.alias(book);
                all.push(wording);
            }
            all[first..].reverse();
        }
    }

    /// The values of `wording`, as the assembler will have them.
    fn items(&self, wording: &Wording, target: Target) -> Holes<Item> {
        let item = |shown: &Shown| match (*shown, target) {
            (Shown::Operand(slot, _), Target::Label(distance)) if slot.is_branch() => {
                Item::label(distance)
            }
            (Shown::Operand(slot, _), _) if slot.is_written_as_address() => {
                Item::label(self.branch_offset())
            }
            _ => Item::new(shown.operand()),
        };
        wording.values.iter().map(item).collect()
    }

    /// Whether the parser takes the text of `wording` for its own phrase.
    fn is_matched(&self, book: &Phrasebook, wording: &Wording, symbol: Option<&str>) -> bool {
        if !book.phrases[usize::from(wording.phrase)].is_contested {
            return true;
        }
        // Which symbol it is makes no difference to the choice of a phrase.
        let (mut text, values) = (Text::new(), (wording.phrase, &wording.values[..]));
        let is_own = |sentence: Sentence| {
            let mut pairs = sentence.values.iter().zip(&wording.values);
            sentence.phrase == wording.phrase
                && pairs.all(|((read, _), shown)| {
                    *read == shown.operand()
                        || matches!(shown, Shown::Operand(it, _) if it.is_branch())
                })
        };
        self.write_phrase(book, values, symbol.and(Some(".L")), &mut text).is_ok()
            && Sentence::parse(self.arch, &mut Cursor::new(&text), &mut AllUnknown)
                .is_ok_and(|sentence| sentence.is_some_and(is_own))
    }

    /// Prints it, if its form has a template, and returns whether the text is portable. With
    /// `is_pinned`, the text gives this form wherever `symbol` is.
    #[inline(never)]
    pub(in crate::inst) fn print_phrase(
        &self,
        book: &'static Phrasebook,
        symbol: Option<&str>,
        is_pinned: bool,
        out: &mut impl Out,
    ) -> Option<Result<bool, fmt::Error>> {
        let mut wordings = ArrayVec::new();
        self.wordings(book, &mut wordings);
        let (form, shape) = self.arch.form(self.form);
        let spare = if (self.bits ^ form.bits) & !shape.owned == 0 { 0 } else { self.spare_bits() };
        let target = match symbol {
            Some(_) => Target::Label(self.branch_offset().filter(|_| !is_pinned)),
            None => Target::Number,
        };
        let comes_back = |wording: &Wording, form| {
            let mut encoder = Encoder::new(self.arch, book, None, form);
            encoder.phrase(wording.phrase, &self.items(wording, target), 0, 0)
                && encoder.has_made(self, spare)
                && self.is_matched(book, wording, symbol)
        };
        let [format, signature, both] = shape.names.map(Some);
        let found = [None, format, signature, both].into_iter().find_map(|form| {
            wordings.iter().find(|wording| comes_back(wording, form)).map(|it| (it, form))
        });
        let (wording, form) = found.or(wordings.last().map(|last| (last, both)))?;
        let breach = self.any_breach(shape);
        let trailer =
            Trailer { spare, is_unchecked: breach.is_some_and(|it| it.is_illegal()), form };
        let is_portable = breach.is_none() && trailer == Trailer::default();
        let written = self.write_phrase(book, (wording.phrase, &wording.values), symbol, out);
        Some(
            written
                .and_then(|()| if is_portable { Ok(()) } else { trailer.print(out) })
                .map(|()| is_portable),
        )
    }

    /// As [`Self::print`], but the text gives this form of a branch however near `label` is.
    #[doc(hidden)]
    pub fn print_pinned(&self, line: &mut Line, label: &str) -> Printed {
        let printed =
            self.arch.isa.phrasebook.and_then(|it| self.print_phrase(it, Some(label), true, line));
        printed.map_or_else(
            || self.print(line, Some(label)),
            |it| Printed { portable: it == Ok(true) },
        )
    }

    /// The shorter branches that its text may give where its label is near enough.
    #[doc(hidden)]
    pub fn shorter_branches(&self) -> Vec<Self> {
        let (mut wordings, mut found) = (ArrayVec::new(), Vec::new());
        let Some(book) = self.arch.isa.phrasebook else { return found };
        self.wordings(book, &mut wordings);
        for wording in &wordings {
            let (items, mut at_least) = (self.items(wording, Target::Label(None)), 0);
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

impl OperandSlot {
    fn is_written_as_address(&self) -> bool {
        self.mapping().is_some_and(|mapping| mapping.is_address)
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
