//! Narrows an operand kind to the codes that one type of operand can have.

use isaform_core::table::{Choice, Codes, Constants, FloatFormat, Half, Meaning, RegisterRun};

use super::kinds::{Entry, StandsFor};
use super::schema::{InlineBits, Schema, Type};
use super::values::Values;
use crate::keep::{KeepAll, shared};

/// All that decides which codes an operand has.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Narrowing {
    pub kind: String,
    pub ty: String,
    pub registers: u8,
    pub classes: u32,
    /// The field holds the code divided by this.
    pub step: u16,
    /// For want of a bit to pick a half, the top bit of the register number does.
    pub splits_halves: bool,
    pub is_aligned: bool,
}

impl Narrowing {
    pub fn apply(&self, entries: &[Entry], ty: &Type, schema: &Schema) -> Codes {
        // A type with `bits` alone takes integers only.
        let constants = ty.float.or(ty.bits.map(|_| FloatFormat::F32)).map(|float| {
            let bits = ty.bits.unwrap_or(width(float));
            Constants {
                bits,
                range: ty.range.unwrap_or(bits),
                float,
                inline_floats_only: ty.inline_floats_only || ty.float.is_none(),
                literal_is_high: ty.literal_is_high,
                decimal: ty.decimal.as_ref().and_then(Values::range).unwrap_or((0, -1)),
            }
        });
        let allowed = entries
            .iter()
            .filter(|entry| entry.class & self.classes != 0 && self.registers <= entry.widest);
        let mut choices: Vec<_> =
            allowed.flat_map(|entry| self.choices(entry, ty, schema)).collect();
        // The encoder stops at the first that is no register, and takes the shortest literal.
        choices.sort_by_key(|choice| match choice.meaning {
            Meaning::Registers { .. } => (0, u16::MAX - (choice.last - choice.first)),
            Meaning::Integers { .. } | Meaning::Float { .. } => (1, 0),
            Meaning::Literal { size } => (2, size.into()),
            Meaning::Word { .. } => (3, 0),
        });
        let mut index =
            vec![
                u8::MAX;
                choices.iter().map(|choice| usize::from(choice.last) + 1).max().unwrap_or(0)
            ];
        for (number, choice) in (0..u8::MAX).zip(&choices) {
            index[choice.first.into()..=choice.last.into()].fill(number);
        }
        Codes {
            plain: choices.iter().filter(|_| !ty.half).map_while(plain_run).keep_all(),
            index: index.keep_all(),
            choices: choices.into_iter().map(shared).keep_all(),
            registers: self.registers,
            constants,
        }
    }

    fn choices(&self, entry: &Entry, ty: &Type, schema: &Schema) -> Vec<Choice> {
        let whole = |meaning| self.stepped(entry.first, entry.last, entry.class, meaning);
        match (&entry.stands_for, ty.float) {
            (StandsFor::Registers { file, start }, _) => {
                let align = schema
                    .registers
                    .get(file.name)
                    .filter(|_| self.is_aligned)
                    .map_or(1, |it| it.alignment(self.registers));
                let registers =
                    |half| Meaning::Registers { file, start: *start, step: 1, align, half };
                if self.splits_halves && file.halves.is_some() {
                    let middle = entry.first + (entry.last - entry.first) / 2;
                    let halves =
                        [(entry.first, middle, Half::Low), (middle + 1, entry.last, Half::High)];
                    return halves
                        .into_iter()
                        .filter_map(|(first, last, half)| {
                            self.stepped(first, last, entry.class, registers(Some(half)))
                        })
                        .collect();
                }
                // A range must end within its file.
                let room = (file.count - start).checked_sub(self.registers.into());
                room.and_then(|room| {
                    self.stepped(
                        entry.first,
                        entry.last.min(entry.first.saturating_add(room)),
                        entry.class,
                        registers(None),
                    )
                })
            }
            (StandsFor::Word(word), _) => whole(Meaning::Word { word }),
            (StandsFor::Float(_), None) => None,
            (_, None) if ty.bits.is_none() => None,
            (&StandsFor::Integers { start, step }, _) => whole(Meaning::Integers { start, step }),
            (&StandsFor::Literal { size: 8 }, float) if ty.bits.or(float.map(width)) < Some(64) => {
                None
            }
            (&StandsFor::Literal { size }, _) => whole(Meaning::Literal { size }),
            (&StandsFor::Float(value), Some(format)) => {
                whole(inline_float(value, format, ty.inline_bits))
            }
        }
        .into_iter()
        .collect()
    }

    /// The choice for the codes in `first..=last` that a field with this step can hold.
    fn stepped(&self, first: u16, last: u16, class: u32, mut meaning: Meaning) -> Option<Choice> {
        let skipped = first.checked_next_multiple_of(self.step)? - first;
        match &mut meaning {
            Meaning::Registers { start, step, .. } => {
                (*start, *step) = (start.saturating_add(skipped), self.step)
            }
            Meaning::Integers { .. } if self.step > 1 => return None,
            _ => {}
        }
        (first + skipped <= last).then(|| Choice {
            first: first.div_ceil(self.step),
            last: last / self.step,
            class,
            meaning,
        })
    }
}

fn width(format: FloatFormat) -> u8 {
    match format {
        FloatFormat::F16 | FloatFormat::Bf16 => 16,
        FloatFormat::F32 => 32,
        FloatFormat::F64 => 64,
    }
}

/// It prints with the digits of an `f32`, unless the operand has more.
fn inline_float(value: f64, format: FloatFormat, inline_bits: Option<InlineBits>) -> Meaning {
    let single = value as f32;
    let own: u64 = match format {
        FloatFormat::F16 => half::f16::from_f64(value).to_bits().into(),
        FloatFormat::Bf16 => (single.to_bits() >> 16).into(),
        FloatFormat::F32 => single.to_bits().into(),
        FloatFormat::F64 => value.to_bits(),
    };
    let bits = match inline_bits {
        None => own,
        Some(InlineBits::F32) => single.to_bits().into(),
        // As a float it would mean one half alone, so it is written as its bits.
        Some(InlineBits::Repeated) => {
            return Meaning::Integers { start: ((own << 16 | own) as i32).into(), step: 1 };
        }
    };
    let text =
        if format == FloatFormat::F64 { format!("{value:?}") } else { format!("{single:?}") };
    Meaning::Float { value: text.parse().unwrap_or(value), text: text.leak(), bits }
}

fn plain_run(choice: &Choice) -> Option<RegisterRun> {
    let Meaning::Registers { file, start, step: 1, half: None, .. } = choice.meaning else {
        return None;
    };
    let (first, length) = (choice.first, choice.last - choice.first + 1);
    let is_numbered = file.names.is_empty() && !file.prefix.is_empty();
    is_numbered.then_some(RegisterRun { file, first, start, length })
}
