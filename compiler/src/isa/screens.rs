//! Works out, for each value of a shape's small fields, whether it can make an encoding reserved or
//! illegal. `isaform::table::Screen` says how the result is read.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::model::{
    Access, Choice, Codes, Condition, Kind, Meaning, ModifierSlot, ModifierStyle, OperandSlot,
    Probe, Rule, Screen, Spelling, Test, Usage,
};
use crate::emit::{Rows, Shared, SharedBytes};
use crate::field::{Field, ones};

const COUNTED: u8 = 0x10;
const MAY_BE_ILLEGAL: u8 = 0x20;
const MAY_BE_RESERVED: u8 = 0x40;
const IN_DOUBT: u8 = MAY_BE_ILLEGAL | MAY_BE_RESERVED;

/// The widest field that gets a table.
const MAX_WIDTH: u32 = 9;

/// Runs of values with the signs that they add.
type Marks = Vec<(u64, u64, u8)>;

/// Remembers the tables that it has filled in.
#[derive(Default)]
pub struct Screens {
    tables: HashMap<(u32, Marks), SharedBytes>,
}

/// One shape's screen in the making.
#[derive(Default)]
struct Draft {
    fields: IndexMap<Field, Marks>,
    signs: u8,
}

impl Screens {
    pub fn screen(
        &mut self,
        slots: &[Shared<OperandSlot>],
        modifiers: &[Shared<ModifierSlot>],
        rules: &[Shared<Rule>],
    ) -> Screen {
        let mut draft = Draft::default();
        let (mut counted, mut free_reads) = (0, u8::MAX);
        for rule in rules {
            match &rule.test {
                Test::AtMost { limit, classes, implicit } if implicit.len() <= (*limit).into() => {
                    counted |= classes;
                    free_reads = free_reads.min(limit - implicit.len() as u8);
                }
                // All its conditions must hold, so one is enough to look at.
                Test::Never { conditions } if !conditions.is_empty() => {
                    let Condition { field, values } = &conditions[0];
                    let marks = values.iter().map(|&(first, last)| (first, last, MAY_BE_ILLEGAL));
                    draft.mark(field, marks.collect());
                }
                _ => draft.signs |= MAY_BE_ILLEGAL,
            }
        }
        slots.iter().for_each(|slot| draft.operand(slot, counted));
        modifiers.iter().for_each(|slot| draft.modifier(slot));
        let probes = draft.fields.into_iter().map(|(field, marks)| {
            let table = self.tables.entry((field.width(), marks));
            Probe { field, signs: table.or_insert_with_key(|(width, it)| fill(*width, it)).clone() }
        });
        Screen { probes: Rows(probes.collect()), signs: draft.signs, free_reads }
    }
}

impl Draft {
    fn mark(&mut self, field: &Field, mut marks: Marks) {
        marks.retain(|&(.., signs)| signs != 0);
        if marks.is_empty() {
            return;
        }
        if field.width() > MAX_WIDTH {
            self.signs |= IN_DOUBT;
            return;
        }
        let known = self.fields.entry(field.clone()).or_default();
        // Two operands in one field would be counted once.
        if [&*known, &marks].iter().all(|marks| marks.iter().any(|mark| mark.2 & COUNTED != 0)) {
            self.signs |= MAY_BE_ILLEGAL;
        }
        known.extend(marks);
    }

    fn operand(&mut self, slot: &OperandSlot, counted: u32) {
        match &slot.kind {
            Kind::Coded { codes } => {
                let counted = if slot.access == Access::Write { 0 } else { counted };
                let known = codes.choices.iter().map(|it| (it.first.into(), it.last.into()));
                let mut marks = reserved(&slot.field, known.collect());
                marks.extend(codes.choices.iter().flat_map(|it| choice_marks(codes, it, counted)));
                self.mark(&slot.field, marks);
            }
            Kind::Number { number } if number.max.is_some() => self.signs |= MAY_BE_RESERVED,
            Kind::Number { .. } | Kind::Layout { .. } => {}
            Kind::Selected { .. } => self.signs |= IN_DOUBT,
        }
    }

    fn modifier(&mut self, slot: &ModifierSlot) {
        match &slot.style {
            ModifierStyle::Number { number, .. } if number.max.is_some() => {
                self.signs |= MAY_BE_RESERVED;
            }
            ModifierStyle::Spelt { field, spellings } => {
                let sure = |it: &Spelling| it.when.is_none().then_some((it.first, it.last));
                let default = (slot.usage == Usage::Optional).then(|| field.get(slot.default));
                let known = spellings.iter().filter_map(sure).chain(default.map(|it| (it, it)));
                self.mark(field, reserved(field, known.collect()));
            }
            ModifierStyle::Number { .. }
            | ModifierStyle::Layout { .. }
            | ModifierStyle::Bits { .. } => {}
        }
    }
}

/// The values of `field` that lie in none of the `known` ranges.
fn reserved(field: &Field, mut known: Vec<(u64, u64)>) -> Marks {
    known.sort_unstable();
    let (mut marks, mut next) = (Marks::new(), 0);
    let end = ones(field.width()) + 1;
    for (first, last) in known.into_iter().map(|(a, b)| (a.into(), b.into())).chain([(end, end)]) {
        if first > next {
            marks.push((next as u64, (first - 1) as u64, IN_DOUBT));
        }
        next = next.max(last + 1);
    }
    marks
}

fn choice_marks(codes: &Codes, choice: &Choice, counted: u32) -> Marks {
    let (first, last) = (u64::from(choice.first), u64::from(choice.last));
    let mut marks = vec![(first, last, if choice.class & counted == 0 { 0 } else { COUNTED })];
    match choice.meaning {
        Meaning::Registers { start, step, align: align @ 2.., .. } => {
            let index = |code| u64::from(start) + (code - first) * u64::from(step);
            let misaligned = (first..=last).filter(|&code| index(code) % u64::from(align) != 0);
            marks.extend(misaligned.map(|code| (code, code, MAY_BE_ILLEGAL)));
        }
        Meaning::Literal { size } => {
            let is_too_long = codes.constants.is_some_and(|it| it.bits.min(it.range) < 8 * size);
            marks.push((first, last, if is_too_long { size | MAY_BE_ILLEGAL } else { size }));
        }
        _ => {}
    }
    marks
}

fn fill(width: u32, marks: &Marks) -> SharedBytes {
    let mut table = vec![0; 1 << width];
    for &(first, last, signs) in marks {
        let values = table.iter_mut().take((last as usize).saturating_add(1)).skip(first as usize);
        values.for_each(|value| *value |= signs);
    }
    SharedBytes::new(table)
}
