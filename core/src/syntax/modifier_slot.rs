//! A modifier's place in an instruction: value to bits, and bits to value or text.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::fmt;

use super::operand_slot::describe_number;
use super::{Argument, Bits, List, Misfit, Modifier};
use crate::table::{
    Condition, Field, ModifierSlot, ModifierStyle, Number, Pattern, Spelling, Usage,
};
use crate::text::Out;

/// What a structured value takes when it is written as a number.
const UNSIGNED: Number = Number { sign: crate::table::Sign::Unsigned, ..Number::RAW };

impl ModifierSlot {
    /// Whether the text of `bits` has it.
    #[inline]
    #[doc(hidden)]
    pub fn is_written(&self, bits: u128) -> bool {
        self.usage != Usage::Optional || bits & self.mask != self.default
    }

    /// Writes the modifier. Returns what other fields must hold, to be checked once all are written.
    #[inline]
    pub(crate) fn encode(
        &self,
        modifier: &Modifier,
        bits: &mut Bits,
    ) -> Result<Option<&'static Condition>, Misfit> {
        match (&self.style, modifier.argument) {
            (&ModifierStyle::Number { field, number }, Argument::Integer(value)) => {
                bits.write(field, number.encode(field, value, bits)?)
            }
            (&ModifierStyle::Layout { field, .. }, Argument::Integer(value)) => {
                bits.write(field, UNSIGNED.encode(field, value, bits)?)
            }
            (&ModifierStyle::Layout { field, .. }, Argument::Structured(value))
                if value <= field.max() =>
            {
                bits.write(field, value)
            }
            (ModifierStyle::Bits { items }, Argument::List(list)) => {
                bits.write_in_place(self.mask, self.place_bits(items, &list)?)
            }
            (&ModifierStyle::Spelt { field, spellings }, argument) => {
                let own = spellings.iter().filter(|spelling| spelling.key == modifier.key);
                let (spelling, code) = { own }
                    .find_map(|spelling| Some((spelling, spelling.encode(argument)?)))
                    .ok_or(Misfit::Range)?;
                return bits.write(field, code).map(|()| spelling.when.as_ref());
            }
            _ => Err(Misfit::Kind),
        }
        .map(|()| None)
    }

    /// A short list is padded with zeros. An item with no bit of its own must change nothing.
    fn place_bits(&self, items: &[Field], list: &[u8]) -> Result<u128, Misfit> {
        let mut placed = 0;
        let mut seen = 0;
        // Backwards, so that of two items for one bit the last decides.
        for (index, &value) in list.iter().enumerate().rev() {
            let mask = items.get(index).map_or(0, |item| item.mask());
            match value {
                0 => {}
                1 if mask == 0 && self.default == self.mask => {}
                1 if mask != 0 && (seen & !placed) & mask == 0 => placed |= mask,
                _ => return Err(Misfit::Range),
            }
            seen |= mask;
        }
        Ok(placed)
    }

    /// Whether `bits` hold a value that can be written.
    #[inline]
    pub(crate) fn is_valid(&self, bits: u128) -> bool {
        match self.style {
            ModifierStyle::Number { field, number } => number.is_valid(field, bits),
            ModifierStyle::Spelt { field, spellings } => {
                !self.is_written(bits) || spelling_of(spellings, field, bits).is_some()
            }
            _ => true,
        }
    }

    /// The modifier in a valid encoding.
    #[inline]
    #[doc(hidden)]
    pub fn decode(&self, bits: u128) -> Option<Modifier> {
        let argument = match self.style {
            ModifierStyle::Number { field, number } => {
                Argument::Integer(number.decode(field, bits))
            }
            ModifierStyle::Layout { field, .. } => Argument::Structured(field.get(bits)),
            ModifierStyle::Bits { items } => Argument::List(
                items
                    .iter()
                    .try_fold(List::default(), |list, item| list.with(item.get(bits) as u8))?,
            ),
            ModifierStyle::Spelt { field, spellings } => {
                let spelling = spelling_of(spellings, field, bits)?;
                return Some(Modifier::new(spelling.key, spelling.decode(field.get(bits))?));
            }
        };
        Some(Modifier::new(self.keys[0], argument))
    }

    /// Prints what [`Self::decode`] gives, in the slot's notation.
    #[inline]
    pub(crate) fn print(&self, bits: u128, out: &mut impl Out) -> fmt::Result {
        let modifier = self.decode(bits).ok_or(fmt::Error)?;
        let key = |out: &mut _| {
            Modifier::flag(modifier.key).print(out).and_then(|()| Out::ascii(out, b":"))
        };
        match (&self.style, modifier.argument) {
            (ModifierStyle::Number { number, .. }, Argument::Integer(value)) => {
                key(out).and_then(|()| number.print(value, out))
            }
            (ModifierStyle::Layout { layout, .. }, Argument::Structured(value)) => {
                key(out).and_then(|()| layout.print_asm(value, out))
            }
            _ => modifier.print(out),
        }
    }

    /// The field that holds it. A list of bits has none.
    #[doc(hidden)]
    pub fn field(&self) -> Option<Field> {
        match self.style {
            ModifierStyle::Number { field, .. }
            | ModifierStyle::Layout { field, .. }
            | ModifierStyle::Spelt { field, .. } => Some(field),
            ModifierStyle::Bits { .. } => None,
        }
    }

    /// How it can be written: one phrase for each way.
    #[doc(hidden)]
    pub fn accepts(&self) -> Vec<String> {
        let key = self.keys[0];
        match self.style {
            ModifierStyle::Number { field, number } => {
                vec![format!("{key}: and {}", describe_number(number, field))]
            }
            ModifierStyle::Layout { field, layout } => {
                vec![format!(
                    "{key}: and a `{}` value or {}",
                    layout.name,
                    describe_number(&UNSIGNED, field)
                )]
            }
            ModifierStyle::Bits { items } => {
                let items: Vec<_> =
                    items.iter().map(|item| if item.is_empty() { "0" } else { "0..1" }).collect();
                vec![format!("{key}:[{}]", items.join(","))]
            }
            ModifierStyle::Spelt { spellings, .. } => {
                spellings.iter().map(Spelling::describe).collect()
            }
        }
    }
}

#[inline]
fn spelling_of(
    spellings: &'static [Spelling],
    field: Field,
    bits: u128,
) -> Option<&'static Spelling> {
    let code = field.get(bits);
    spellings.iter().find(|it| {
        (it.first..=it.last).contains(&code) && it.when.as_ref().is_none_or(|when| when.holds(bits))
    })
}

impl Spelling {
    #[inline]
    fn encode(&self, argument: Argument) -> Option<u64> {
        let distance = match (&self.pattern, argument) {
            (Pattern::Flag, Argument::None) => 0,
            (Pattern::Name { name }, Argument::Name(written)) if *name == written => 0,
            (Pattern::Integers { start }, Argument::Integer(value)) => {
                value.checked_sub(*start)?.try_into().ok()?
            }
            (&Pattern::Lanes { count, width }, Argument::List(lanes))
                if lanes.len() == usize::from(count) =>
            {
                lanes.iter().rev().try_fold(0, |all, &lane| {
                    (u64::from(lane) >> width == 0).then_some(all << width | u64::from(lane))
                })?
            }
            _ => return None,
        };
        (distance <= self.last - self.first).then(|| self.first + distance)
    }

    #[inline]
    fn decode(&self, code: u64) -> Option<Argument> {
        let distance = code - self.first;
        Some(match self.pattern {
            Pattern::Flag => Argument::None,
            Pattern::Name { name } => Argument::Name(name),
            Pattern::Integers { start } => Argument::Integer(start + distance.cast_signed()),
            Pattern::Lanes { count, width } => {
                let lane = |index: u8| (distance >> (index * width) & ((1 << width) - 1)) as u8;
                Argument::List(
                    (0..count).try_fold(List::default(), |list, index| list.with(lane(index)))?,
                )
            }
        })
    }

    fn describe(&self) -> String {
        let key = self.key;
        match self.pattern {
            Pattern::Flag => key.into(),
            Pattern::Name { name } => format!("{key}:{name}"),
            Pattern::Integers { start } if self.first == self.last => format!("{key}:{start}"),
            Pattern::Integers { start } => {
                format!("{key}:{start}..{}", start + (self.last - self.first).cast_signed())
            }
            Pattern::Lanes { count, width } => format!("{key}:[0..{}; {count}]", (1 << width) - 1),
        }
    }
}
