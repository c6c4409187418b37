//! A number that is not just what its field holds: it has a bias, gaps or names, or is a set.

use alloc::format;
use alloc::string::String;
use core::fmt;

use super::Misfit;
use super::number::sign_extend;
use super::operand_slot::describe_range;
use crate::Result;
use crate::table::{Field, Isa, Mapping, Number, Sign};
use crate::text::{Cursor, Out};

impl Mapping {
    /// The number, given what its field holds in `bits`.
    #[inline(never)]
    pub(super) fn decode(&self, held: i64, bits: u128) -> i64 {
        let value = held.wrapping_add(self.bias).wrapping_sub_unsigned(self.less.get(bits));
        match (self.set, self.wraps) {
            (Some(set), _) => set.spread(held),
            (_, Some(width)) => value & Field::new(0, width.into()).max().cast_signed(),
            _ => value,
        }
    }

    /// The reverse of [`Self::decode`].
    #[inline(never)]
    pub(super) fn encode(
        &self,
        number: &Number,
        field: Field,
        value: i64,
        bits: u128,
    ) -> Result<u64, Misfit> {
        let unwrapped = match (self.set, self.wraps) {
            (Some(set), _) => set.gather(value).ok_or(Misfit::Range)?,
            (_, Some(width)) if value.cast_unsigned().unbounded_shr(width.into()) == 0 => {
                sign_extend(value.cast_unsigned(), width.into())
            }
            (_, Some(_)) => return Err(Misfit::Range),
            _ => value,
        };
        let held = unwrapped.wrapping_sub(self.bias).wrapping_add_unsigned(self.less.get(bits));
        let code = self.plain(number).encode_held(field, held)?;
        let is_valid = !number.has_gaps() || number.is_valid(field, field.set(bits, code));
        if is_valid { Ok(code) } else { Err(Misfit::Range) }
    }

    /// `number` as its field holds it.
    fn plain(&self, number: &Number) -> Number {
        let sign = if self.takes_bits { Sign::Either } else { number.sign };
        Number { sign, max: None, mapping: None, ..*number }
    }

    pub(super) fn allows(&self, value: i64) -> bool {
        !self.except.iter().any(|&(first, last)| (first..=last).contains(&value))
    }

    /// Reads a set of registers or the name of a value, if one is next.
    pub(crate) fn parse(&self, isa: &Isa, cursor: &mut Cursor<'_>) -> Result<Option<i64>> {
        if let Some(set) = self.set {
            return set.parse(isa, cursor);
        }
        Ok(self.names.iter().find(|(name, _)| cursor.eat_name(name)).map(|&(_, value)| value))
    }

    /// The reverse of [`Self::parse`], if `value` has such a text.
    pub(crate) fn print(&self, value: i64, out: &mut impl Out) -> Option<fmt::Result> {
        if let Some(set) = self.set {
            return Some(set.print(value, out));
        }
        self.names.iter().find(|&&(_, own)| own == value).map(|(name, _)| out.write_str(name))
    }

    pub(super) fn describe(&self, number: &Number, field: Field) -> String {
        if let Some(set) = self.set {
            let mut text = String::from("some of ");
            _ = set.print(set.members.cast_signed(), &mut text);
            return text;
        }
        let (low, high) = self.plain(number).range(field).into_inner();
        let [low, high] = [low, high].map(|end| end.saturating_add(self.bias));
        let mut text = describe_range(number, low..=number.max.unwrap_or(high));
        if let Some(width) = self.wraps {
            text += &format!(" as {width} bits with no sign");
        }
        if !self.less.is_empty() {
            text += " less an earlier operand";
        }
        text.extend(self.except.iter().map(|&(first, last)| match first == last {
            true => format!(" but not {first}"),
            false => format!(" but not {first} to {last}"),
        }));
        text
    }
}
