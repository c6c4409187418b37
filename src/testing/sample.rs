//! Makes an instruction of a given form at random.

use core::fmt;

use fastrand::Rng;

use crate::table::{Field, Kind, ModifierSlot, ModifierStyle, OperandSlot, Presence, Tail};
use crate::{Arch, Instruction};

/// How often to draw again when fields clash, before giving a form up.
const ATTEMPTS: usize = 200;

/// Literals on which the choice between a code, a literal and `lit()` turns.
const EDGE_LITERALS: [u64; 12] = [
    0,
    1,
    65,
    0x3c00,
    0x3f80,
    0xffff,
    0x3f80_0000,
    0x3ff0_0000,
    0x8000_0000,
    0xffff_fff0,
    0x3ff0 << 48,
    u64::MAX,
];

/// One mnemonic in one encoding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Form {
    arch: &'static Arch,
    index: u16,
}

/// What a sample has in the bits that no operand owns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spare {
    /// The usual fill.
    Usual,
    /// Anything.
    Random,
}

impl Form {
    /// Every form that the decoder of `arch` can give.
    pub fn all(arch: &'static Arch) -> impl Iterator<Item = Self> {
        let indices = 0..arch.forms.len() as u16;
        indices
            .filter(move |&index| !arch.form(index).1.is_input_only && arch.has(arch.form(index).1))
            .map(move |index| Self { arch, index })
    }

    /// The form of `instruction`.
    pub fn of(instruction: &Instruction) -> Self {
        Self { arch: instruction.arch(), index: instruction.form_index() }
    }

    /// A number that no other form of its architecture has.
    pub fn index(self) -> usize {
        self.index.into()
    }

    /// An instruction of this form, legal or not. `None` means that the definitions leave it no bits.
    pub fn sample(self, spare: Spare, seed: u64) -> Option<Instruction> {
        let mut random = Rng::with_seed(seed);
        (0..ATTEMPTS).find_map(|_| {
            let (bits, tail) = (self.draw(&mut random), self.draw_tail(&mut random));
            let decode = |bits: u128| {
                self.arch.decode(&[&self.arch.turn_units(bits).to_le_bytes()[..], &tail].concat())
            };
            let instruction = decode(bits).ok().filter(|it| Self::of(it) == self)?;
            let flipped = if spare == Spare::Usual { instruction.spare_bits() } else { 0 };
            decode(instruction.bits() ^ flipped).ok()
        })
    }

    fn draw_tail(self, random: &mut Rng) -> Tail {
        let mut tail = Tail::default();
        for slot in self.arch.form(self.index).1.slots.iter().flat_map(|slot| slot.cases()) {
            if let Kind::InTail { byte, .. } = slot.kind {
                tail[usize::from(byte)] = random.u8(..);
            }
        }
        tail
    }

    /// The instruction of this form whose fields are all zero, if there is one.
    pub fn zero(self) -> Option<Instruction> {
        let (form, shape) = self.arch.form(self.index);
        self.decode(form.bits & (shape.fixed | !shape.owned))
    }

    /// `sample` with each field in turn at each of its bounds, where that is an instruction.
    pub fn bounds(self, sample: Instruction) -> impl Iterator<Item = Instruction> {
        let (shape, bits) = (sample.shape(), sample.bits());
        let operands =
            shape.slots.iter().filter_map(move |slot| slot.selected(bits)).flat_map(|slot| {
                let choices = slot.codes().into_iter().flat_map(|codes| {
                    codes.choices.first().into_iter().chain(codes.choices.last())
                });
                let codes = choices.flat_map(|choice| [choice.first, choice.last].map(u64::from));
                edges(slot.field).into_iter().chain(codes).map(|value| (slot.field, value))
            });
        let modifiers = shape.modifiers.iter().filter_map(|slot| slot.field());
        let modifiers = modifiers.flat_map(|field| edges(field).map(|value| (field, value)));
        operands
            .chain(modifiers)
            .filter_map(move |(field, value)| self.decode(field.set(bits, value)))
    }

    fn decode(self, bits: u128) -> Option<Instruction> {
        self.arch.decode_bits(bits).filter(|it| Self::of(it) == self)
    }

    fn draw(self, random: &mut Rng) -> u128 {
        let (form, shape) = self.arch.form(self.index);
        let mut bits = random.u128(..);
        if random.bool() {
            let literal = u128::from(random.choice(EDGE_LITERALS).unwrap_or(0));
            let size = 8 * u32::from(shape.size);
            bits = bits & !u128::MAX.unbounded_shl(size) | literal.unbounded_shl(size);
        }
        for modifier in shape.modifiers {
            bits = draw_modifier(modifier, bits, random);
        }
        // A selected operand comes last, as it depends on the others.
        for is_selected in [false, true] {
            for slot in shape.slots.iter().filter(|slot| slot.is_selected() == is_selected) {
                bits = slot.selected(bits).map_or(bits, |slot| draw_operand(slot, bits, random));
            }
        }
        bits & !shape.fixed | form.bits & shape.fixed
    }
}

/// The least and the greatest value of `field`, with a sign and without.
fn edges(field: Field) -> [u64; 4] {
    [0, field.max() >> 1, (field.max() >> 1) + 1, field.max()]
}

fn draw_operand(slot: &OperandSlot, bits: u128, random: &mut Rng) -> u128 {
    match (slot.presence, &slot.kind) {
        (Presence::Optional { code }, _) if random.u8(..3) == 0 => slot.field.set(bits, code),
        (_, Kind::Coded { codes }) => {
            // Half the time the first choice, which is the widest set of registers.
            let choice =
                if random.bool() { codes.choices.first() } else { random.choice(codes.choices) };
            let Some(choice) = choice else { return bits };
            let steps = u64::from(choice.last - choice.first);
            // Mostly a multiple of four, so that most ranges are aligned.
            let step = random.u64(..=steps)
                & if codes.registers > 1 && random.u8(..8) != 0 { !3 } else { !0 };
            slot.field.set(bits, u64::from(choice.first) + step)
        }
        (_, Kind::Number { number }) => number.max.map_or(bits, |max| {
            slot.field.set(bits, random.u64(..=max.unsigned_abs() / u64::from(number.scale)))
        }),
        _ => bits,
    }
}

fn draw_modifier(slot: &ModifierSlot, bits: u128, random: &mut Rng) -> u128 {
    match slot.style {
        _ if slot.usage != crate::table::Usage::Required && random.bool() => {
            bits & !slot.mask | slot.default
        }
        ModifierStyle::Spelt { field, spellings } => random
            .choice(spellings)
            .map_or(bits, |it| field.set(bits, random.u64(it.first..=it.last))),
        _ => bits,
    }
}

impl fmt::Debug for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (form, shape) = self.arch.form(self.index);
        let name = |row: u16| self.arch.isa.mnemonics.name(row.into());
        write!(f, "{} {}", name(form.row), form.partner().map_or("", name))?;
        write!(f, " in {} of {:?}", shape.format.name, self.arch)
    }
}
