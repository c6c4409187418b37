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
#[derive(Clone, Default)]
pub(super) struct Wording {
    pub phrase: u16,
    pub values: Holes<Shown>,
}

impl Wording {
    /// Takes the phrase of `reading`, in whose free holes `find` says what goes. A wording is
    /// large, so it is made where it will stay.
    #[inline]
    fn fill(&mut self, reading: &Reading, find: impl Fn(u8) -> Option<Shown>) -> Option<()> {
        self.phrase = reading.phrase;
        self.values.clear();
        for (hole, demand) in (0..).zip(reading.holes) {
            self.values.push(match *demand {
                Demand::Any => find(hole)?,
                Demand::Same { hole } => self.values[usize::from(hole)],
                Demand::Only { constant } => Shown::Constant(constant),
            });
        }
        Some(())
    }

    /// Becomes the first alias that stands for `other`, if there is one.
    fn fill_with_alias(&mut self, other: &Self, book: &Phrasebook) -> Option<()> {
        book.phrases[usize::from(other.phrase)].aliases.iter().find_map(|&alias| {
            let reading = &book.readings[usize::from(alias)];
            let Action::Steps { steps: [step] } = reading.action else { return None };
            let pairs = || step.values.iter().zip(&other.values);
            let find = |wanted| {
                let is_it = |given| matches!(given, &Given::Hole { hole, .. } if hole == wanted);
                pairs().find(|(given, _)| is_it(given)).map(|(_, &shown)| shown)
            };
            let has_constant = |(given, shown): (&Given, &Shown)| match *given {
                Given::Constant { constant } => shown.operand() == Some(constant.value.into()),
                Given::Hole { .. } => true,
                Given::End => false,
            };
            let has_one_value = |(given, shown): (&Given, &Shown)| match *given {
                Given::Hole { hole, .. } => {
                    find(hole).is_some_and(|it| it.operand() == shown.operand())
                }
                _ => true,
            };
            (pairs().all(has_constant) && pairs().all(has_one_value))
                .then(|| self.fill(reading, find))?
        })
    }

    /// Puts the symbol in place of each operand that `is_it` picks, and says whether there is one.
    pub fn put_symbol(&mut self, is_it: impl Fn(&OperandSlot) -> bool) -> bool {
        let mut is_found = false;
        for shown in &mut self.values {
            if matches!(*shown, Shown::Operand(slot, _) if is_it(slot)) {
                (*shown, is_found) = (Shown::Symbol, true);
            }
        }
        is_found
    }

    /// The same as a copy, if there is such an operand.
    pub fn with_symbol(&self, is_it: impl Fn(&OperandSlot) -> bool) -> Option<Self> {
        let mut copy = self.clone();
        copy.put_symbol(is_it).then_some(copy)
    }

    /// Its values as the assembler will have them, if it knows `symbol` of the symbol.
    #[inline]
    pub fn items(&self, instruction: &Instruction, symbol: Address) -> impl Iterator<Item = Item> {
        let item = move |shown: &Shown| match *shown {
            Shown::Symbol => Item::symbol(symbol),
            Shown::Operand(slot, _) if slot.mapping().is_some_and(|it| it.is_address) => {
                Item::symbol(Address::at(None, instruction.branch_offset()))
            }
            Shown::Operand(_, operand) => Item::new(operand),
            Shown::Constant(constant) => Item::new(constant.value.into()),
        };
        self.values.iter().map(item)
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
            if !slots().all(|(slot, hole)| hole.is_some() || is_usual(slot)) {
                continue;
            }
            let first = all.len();
            while all.try_push(Wording::default()).is_ok() {
                let filled = match &mut all[first..] {
                    [.., last, new] => new.fill_with_alias(last, book),
                    own => own[0].fill(reading, find),
                };
                if filled.is_none() {
                    all.truncate(all.len() - 1);
                    break;
                }
            }
            all[first..].reverse();
        }
    }
}
