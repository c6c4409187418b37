//! Works out what each hole takes, and in which order phrases and readings are tried.

use std::cmp::Reverse;
use std::collections::HashSet;

use indexmap::IndexMap;
use isaform_core::table::{
    Action, Demand, Fixed, Given, Kind, Meaning, OperandSlot, Piece, Reading, Sorts,
};

use super::Book;
use super::template::HOLE;

/// How often facts are passed from a phrase to those that stand for it. The encoder goes no deeper.
pub const ROUNDS: usize = 16;

fn join(a: Sorts, b: Sorts) -> Sorts {
    Sorts {
        registers: a.registers || b.registers,
        words: a.words || b.words,
        numbers: a.numbers || b.numbers,
        decorated: a.decorated || b.decorated,
        layout: a.layout.or(b.layout),
        mapped: a.mapped.or(b.mapped),
    }
}

fn sorts_of(slot: &OperandSlot) -> Sorts {
    let of_case = |case: &OperandSlot| {
        let plain = Sorts { numbers: case.takes_numbers(), ..Sorts::default() };
        match case.kind {
            Kind::Coded { codes } | Kind::InTail { codes, .. } => {
                let has =
                    |test: fn(&Meaning) -> bool| codes.choices.iter().any(|it| test(&it.meaning));
                let has_literal =
                    has(|it| matches!(it, Meaning::Float { .. } | Meaning::Literal { .. }));
                Sorts {
                    registers: has(|it| matches!(it, Meaning::Registers { .. })),
                    words: has(|it| matches!(it, Meaning::Word { .. })),
                    decorated: has_literal || case.sign_bits() != 0 || codes.registers > 1,
                    ..plain
                }
            }
            Kind::Number { number } => {
                let mapped = number.mapping.filter(|it| it.set.is_some() || !it.names.is_empty());
                Sorts { mapped, numbers: mapped.is_none_or(|it| it.set.is_none()), ..plain }
            }
            Kind::Layout { layout } => Sorts { layout: Some(layout), ..plain },
            Kind::Selected { .. } => plain,
        }
    };
    slot.cases().map(of_case).fold(Sorts::default(), join)
}

impl Book<'_> {
    /// Gives each hole the sorts that any of its phrase's readings takes there.
    pub fn gather_sorts(&mut self) {
        let holes = self.phrases.values().map(|it| vec![Sorts::default(); it.split.fillers.len()]);
        let mut all: Vec<_> = holes.collect();
        for reading in self.readings.iter().cycle().take(ROUNDS * self.readings.len()) {
            let phrase = usize::from(reading.phrase);
            for (hole, sorts) in self.sorts_in(reading, &all) {
                all[phrase][hole] = join(all[phrase][hole], sorts);
            }
        }
        for (entry, sorts) in self.phrases.values_mut().zip(all) {
            let mut sorts = sorts.into_iter();
            for piece in &mut entry.split.pieces {
                if let Piece::Hole { takes, .. } = piece {
                    *takes = sorts.next().unwrap_or_default();
                }
            }
        }
    }

    /// Holes of `reading`, each with something that it takes. `known` is what is known so far.
    fn sorts_in(&self, reading: &Reading, known: &[Vec<Sorts>]) -> Vec<(usize, Sorts)> {
        let number = Sorts { numbers: true, ..Sorts::default() };
        let mut found = Vec::new();
        match reading.action {
            Action::Form { form, holes } => {
                let slots = self.forms[usize::from(form)].0.slots.iter().zip(holes);
                found.extend(
                    slots.filter_map(|(slot, hole)| Some(((*hole)?.into(), sorts_of(slot)))),
                );
            }
            Action::Steps { steps } => {
                let values = steps
                    .iter()
                    .flat_map(|it| it.values.iter().zip(&known[usize::from(it.phrase)]));
                found.extend(values.filter_map(|(&given, &sorts)| match given {
                    Given::Hole { hole, part } => {
                        Some((hole.into(), part.map_or(sorts, |_| number)))
                    }
                    _ => None,
                }));
            }
        }
        let demanded = reading.holes.iter().enumerate().filter_map(|(own, &demand)| match demand {
            Demand::Any => None,
            Demand::Same { hole } => {
                Some((own, known[usize::from(reading.phrase)][usize::from(hole)]))
            }
            Demand::Only { constant } => match constant.value {
                Fixed::Integer { .. } => Some((own, number)),
                Fixed::Register { .. } => {
                    Some((own, Sorts { registers: true, ..Sorts::default() }))
                }
                Fixed::Word { .. } => Some((own, Sorts { words: true, ..Sorts::default() })),
            },
        });
        found.extend(demanded);
        found
    }

    /// Puts the readings that can be shortest first, and those of several instructions last.
    pub fn order_readings(&mut self) {
        let mut least = vec![u8::MAX; self.phrases.len()];
        let size = |reading: &Reading, least: &[u8]| match reading.action {
            Action::Form { form, .. } => self.forms[usize::from(form)].0.size,
            Action::Steps { steps: [step] } if reading.guards.is_empty() => {
                least[usize::from(step.phrase)]
            }
            Action::Steps { .. } => u8::MAX,
        };
        for reading in self.readings.iter().cycle().take(ROUNDS * self.readings.len()) {
            let phrase = usize::from(reading.phrase);
            least[phrase] = least[phrase].min(size(reading, &least));
        }
        for entry in self.phrases.values_mut() {
            entry
                .readings
                .sort_by_key(|&reading| size(&self.readings[usize::from(reading)], &least));
        }
    }

    /// The phrases of each first word. `(5),y` is also `_,y`, so more fixed text goes first.
    pub fn groups(&self) -> IndexMap<Option<String>, Vec<u16>> {
        let mut groups = IndexMap::<_, Vec<u16>>::new();
        for (index, entry) in (0..).zip(self.phrases.values()) {
            groups.entry(entry.split.head().map(String::from)).or_default().push(index);
        }
        for group in groups.values_mut() {
            group.sort_by_key(|&phrase| {
                let split = &self.phrases[usize::from(phrase)].split;
                Reverse(split.tokens.len() - split.fillers.len())
            });
        }
        groups
    }

    /// Whether `phrase` could match another's text, or two of its forms have one name. Plain values
    /// between commas and parentheses cannot, since they print none of those.
    pub fn may_be_mistaken(&self, phrase: u16) -> bool {
        let entry = &self.phrases[usize::from(phrase)];
        let tokens = entry.split.tokens.get(1..).unwrap_or_default();
        let is_structured = |piece: &Piece| match piece {
            Piece::Hole { takes, .. } => {
                takes.decorated || takes.layout.is_some() || takes.mapped.is_some()
            }
            Piece::Text { .. } => false,
        };
        let mut names = HashSet::new();
        let has_taken_name = |&reading: &u16| match self.readings[usize::from(reading)].action {
            Action::Form { form, .. } => !names.insert(self.forms[usize::from(form)].0.names),
            Action::Steps { .. } => false,
        };
        tokens.iter().any(|token| ![HOLE, ",", "(", ")"].contains(&token.as_str()))
            || tokens.windows(2).any(|pair| pair == [HOLE; 2])
            || entry.split.pieces.iter().any(is_structured)
            || entry.readings.iter().any(has_taken_name)
    }
}
