//! Works out, for each value of a shape's small fields, whether it can make an encoding reserved or
//! illegal. `Precheck` says how the result is read.

use std::collections::HashMap;
use std::ptr;

use isaform_core::table::{
    Access, Choice, Codes, Condition, Field, Kind, Meaning, ModifierSlot, ModifierStyle,
    OperandSlot, Precheck, Probe, Rule, Spelling, Test, Usage,
};

use crate::keep::KeepAll;

const IN_DOUBT: u8 = Precheck::MAY_BE_ILLEGAL | Precheck::MAY_BE_RESERVED;

/// The widest field that gets a table.
const MAX_WIDTH: u32 = 9;

/// Runs of values with the flags that they add.
type Ranges = Vec<(u64, u64, u8)>;

/// What one operand, modifier or rule adds to a precheck: a table, or flags that always hold.
#[derive(Clone, Copy)]
enum Share {
    Probe(Probe),
    Always(u8),
}

/// Remembers the share of each operand and modifier, by its address and the classes that count.
#[derive(Default)]
pub struct Prechecks(HashMap<(*const (), u32), Share>);

impl Prechecks {
    pub fn precheck(
        &mut self,
        slots: &[&'static OperandSlot],
        modifiers: &[&'static ModifierSlot],
        rules: &[&'static Rule],
    ) -> Precheck {
        let mut shares = Vec::new();
        let (mut counted, mut free_reads) = (0, u8::MAX);
        for rule in rules {
            match &rule.test {
                Test::AtMost { limit, classes, implicit } if implicit.len() <= (*limit).into() => {
                    counted |= classes;
                    free_reads = free_reads.min(limit - implicit.len() as u8);
                }
                // All its conditions must hold, so one is enough to look at.
                Test::Never { conditions } if !conditions.is_empty() => {
                    let Condition { field, values } = conditions[0];
                    let ranges =
                        values.iter().map(|&(first, last)| (first, last, Precheck::MAY_BE_ILLEGAL));
                    shares.push(share(field, ranges.collect()));
                }
                _ => shares.push(Share::Always(Precheck::MAY_BE_ILLEGAL)),
            }
        }
        for &slot in slots {
            let known = self.0.entry((ptr::from_ref(slot).cast(), counted));
            shares.push(*known.or_insert_with(|| of_operand(slot, counted)));
        }
        for &slot in modifiers {
            shares.push(
                *self.0.entry((ptr::from_ref(slot).cast(), 0)).or_insert_with(|| of_modifier(slot)),
            );
        }
        let (mut probes, mut flags) = (Vec::new(), 0);
        for share in shares {
            match share {
                Share::Probe(probe) => probes.push(probe),
                Share::Always(always) => flags |= always,
            }
        }
        Precheck { probes: probes.keep_all(), flags, free_reads }
    }
}

fn share(field: Field, ranges: Ranges) -> Share {
    if ranges.iter().all(|&(.., flags)| flags == 0) {
        return Share::Always(0);
    }
    if field.width() > MAX_WIDTH {
        return Share::Always(IN_DOUBT);
    }
    let mut table = vec![0; 1 << field.width()];
    for (first, last, flags) in ranges.into_iter().filter(|&(.., flags)| flags != 0) {
        let values = table.iter_mut().take((last as usize).saturating_add(1)).skip(first as usize);
        values.for_each(|value| *value |= flags);
    }
    Share::Probe(Probe { field, flags: table.leak() })
}

fn of_operand(slot: &OperandSlot, counted: u32) -> Share {
    match slot.kind {
        Kind::Coded { codes } => {
            let counted = if slot.access == Access::Write { 0 } else { counted };
            let known = codes.choices.iter().map(|it| (it.first.into(), it.last.into()));
            let mut ranges = reserved(slot.field, known.collect());
            ranges.extend(codes.choices.iter().flat_map(|it| choice_ranges(codes, it, counted)));
            share(slot.field, ranges)
        }
        Kind::Number { number } if number.has_gaps() => Share::Always(Precheck::MAY_BE_RESERVED),
        Kind::Number { .. } | Kind::Layout { .. } | Kind::InTail { .. } => Share::Always(0),
        Kind::Selected { .. } => Share::Always(IN_DOUBT),
    }
}

fn of_modifier(slot: &ModifierSlot) -> Share {
    match slot.style {
        ModifierStyle::Number { number, .. } if number.has_gaps() => {
            Share::Always(Precheck::MAY_BE_RESERVED)
        }
        ModifierStyle::Spelt { field, spellings } => {
            let sure = |it: &Spelling| it.when.is_none().then_some((it.first, it.last));
            let default = (slot.usage == Usage::Optional).then(|| field.get(slot.default));
            let known = spellings.iter().filter_map(sure).chain(default.map(|it| (it, it)));
            share(field, reserved(field, known.collect()))
        }
        ModifierStyle::Number { .. }
        | ModifierStyle::Layout { .. }
        | ModifierStyle::Bits { .. } => Share::Always(0),
    }
}

/// The values of `field` that lie in none of the `known` ranges.
fn reserved(field: Field, mut known: Vec<(u64, u64)>) -> Ranges {
    known.sort_unstable();
    let (mut ranges, mut next) = (Ranges::new(), 0);
    let end = u128::from(field.max()) + 1;
    for (first, last) in known.into_iter().map(|(a, b)| (a.into(), b.into())).chain([(end, end)]) {
        if first > next {
            ranges.push((next as u64, (first - 1) as u64, IN_DOUBT));
        }
        next = next.max(last + 1);
    }
    ranges
}

fn choice_ranges(codes: &Codes, choice: &Choice, counted: u32) -> Ranges {
    let (first, last) = (u64::from(choice.first), u64::from(choice.last));
    let mut ranges =
        vec![(first, last, if choice.class & counted == 0 { 0 } else { Precheck::COUNTED })];
    match choice.meaning {
        Meaning::Registers { start, step, align: align @ 2.., .. } => {
            let index = |code| u64::from(start) + (code - first) * u64::from(step);
            let misaligned = (first..=last).filter(|&code| index(code) % u64::from(align) != 0);
            ranges.extend(misaligned.map(|code| (code, code, Precheck::MAY_BE_ILLEGAL)));
        }
        Meaning::Literal { size } => {
            let is_too_long = codes.constants.is_some_and(|it| it.bits.min(it.range) < 8 * size);
            ranges.push((
                first,
                last,
                if is_too_long { size | Precheck::MAY_BE_ILLEGAL } else { size },
            ));
        }
        _ => {}
    }
    ranges
}
