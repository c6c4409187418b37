//! Registers in braces, with a bit for each: `{r0-r2, r5}`.

use alloc::format;
use core::fmt;

use crate::table::{Isa, RegisterSet};
use crate::text::{Cursor, Out};
use crate::{Error, ErrorKind, Result, Value};

impl RegisterSet {
    /// Each member's bit in the field, and in the number.
    fn places(self) -> impl Iterator<Item = (usize, u32)> {
        (0..u64::BITS).filter(move |index| self.members >> index & 1 != 0).enumerate()
    }

    /// The number for what the field holds.
    pub(super) fn spread(self, held: i64) -> i64 {
        self.places().fold(0, |set, (bit, index)| set | (held >> bit & 1) << index)
    }

    /// The reverse of [`Self::spread`], if the set has only members.
    pub(super) fn gather(self, set: i64) -> Option<i64> {
        let held = self.places().fold(0, |held, (bit, index)| held | (set >> index & 1) << bit);
        (set.cast_unsigned() & !self.members == 0).then_some(held)
    }

    pub(super) fn parse(self, isa: &Isa, cursor: &mut Cursor<'_>) -> Result<Option<i64>> {
        if !cursor.eat(b'{') {
            return Ok(None);
        }
        let (mut set, mut is_due) = (0, cursor.peek() != b'}');
        while is_due {
            let start = cursor.start();
            let first = self.parse_index(isa, cursor)?;
            let last = if cursor.eat(b'-') { self.parse_index(isa, cursor)? } else { first };
            if last < first {
                let message = "a range goes from its lowest register to its highest";
                return Err(Error::new(ErrorKind::OutOfRange, cursor.span_from(start), message));
            }
            set = (first..=last).fold(set, |set, index| set | 1 << index);
            is_due = cursor.eat(b',');
        }
        cursor.expect(b'}').map(|()| Some(set))
    }

    fn parse_index(self, isa: &Isa, cursor: &mut Cursor<'_>) -> Result<u16> {
        let mut start = *cursor;
        match Value::parse_name(isa, cursor, true) {
            Some(Value::Register(it)) if it == self.file.at(it.index) && it.index < 64 => {
                Ok(it.index)
            }
            _ => Err(start.expected(&format!("one of the `{}` registers", self.file.name))),
        }
    }

    pub(super) fn print(self, set: i64, out: &mut impl Out) -> fmt::Result {
        let (mut rest, mut lead) = (set.cast_unsigned(), "");
        out.write_str("{")?;
        while rest != 0 {
            let first = rest.trailing_zeros();
            let neighbours = (rest >> first).trailing_ones();
            let count = if self.has_ranges && neighbours > 2 { neighbours } else { 1 };
            write!(out, "{lead}{}", self.file.at(first as u16))?;
            if count > 1 {
                write!(out, "-{}", self.file.at((first + count - 1) as u16))?;
            }
            (rest, lead) = (rest & u64::MAX.unbounded_shl(first + count), ", ");
        }
        out.write_str("}")
    }
}
