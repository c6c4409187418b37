//! The ways to write an instruction: its templates, and the aliases that stand for those.

use arrayvec::ArrayVec;

use super::Holes;
use super::encode::{Address, Item};
use crate::table::{Action, Constant, Demand, Given, OperandSlot, Phrasebook, Reading};
use crate::{Instruction, Operand};

/// The most wordings that are tried for one instruction.
const MAX_WORDINGS: usize = 6;

pub(super) type Wordings = ArrayVec<Wording, MAX_WORDINGS>;

/// What is printed in a hole.
#[derive(Clone, Copy)]
pub(super) enum Shown {
    Operand(&'static OperandSlot, Operand),
    Constant(&'static Constant),
    /// The symbol that the printer has been given.
    Symbol,
}

impl Shown {
    pub fn operand(self) -> Option<Operand> {
        match self {
            Self::Operand(_, operand) => Some(operand),
            Self::Constant(constant) => Some(constant.value.into()),
            Self::Symbol => None,
        }
    }
}

/// One way to write an instruction.
#[derive(Clone)]
pub(super) struct Wording {
    pub phrase: u16,
    pub values: Holes<Shown>,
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
                Given::Constant { constant } => shown.operand() == Some(constant.value.into()),
                Given::Hole { hole, .. } => {
                    find(hole).is_some_and(|it| it.operand() == shown.operand())
                }
                Given::End => false,
            };
            pairs().all(agrees).then(|| Self::of(reading, find))?
        })
    }

    /// The same with the symbol in place of each operand that `is_it` picks, if there is one.
    pub fn with_symbol(&self, is_it: impl Fn(&OperandSlot) -> bool) -> Option<Self> {
        let (mut copy, mut is_found) = (self.clone(), false);
        for shown in &mut copy.values {
            if matches!(*shown, Shown::Operand(slot, _) if is_it(slot)) {
                (*shown, is_found) = (Shown::Symbol, true);
            }
        }
        is_found.then_some(copy)
    }

    /// Its values as the assembler will have them, if it knows `symbol` of the symbol.
    #[inline]
    pub fn items(&self, instruction: &Instruction, symbol: Address) -> Holes<Item> {
        let item = |shown: &Shown| match *shown {
            Shown::Symbol => Item::symbol(symbol),
            Shown::Operand(slot, _) if slot.mapping().is_some_and(|it| it.is_address) => {
                Item::symbol(Address::at(None, instruction.branch_offset()))
            }
            Shown::Operand(_, operand) => Item::new(operand),
            Shown::Constant(constant) => Item::new(constant.value.into()),
        };
        self.values.iter().map(item).collect()
    }
}

impl Instruction {
    /// The ways to write it, the best first: for each template, its aliases and then itself.
    pub(super) fn wordings(&self, book: &Phrasebook, all: &mut Wordings) {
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
}
