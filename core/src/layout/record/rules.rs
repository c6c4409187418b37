//! From a field's value to its bits and back, and the rules that tie one field to another.

use alloc::format;

use super::{Record, RecordField};
use crate::table::{Granule, RecordDefault};
use crate::{Error, ErrorKind, Result, Span};

fn refuse<T>(field: RecordField, rule: impl core::fmt::Display, value: u64) -> Result<T> {
    let message = format!("`{field}` must be {rule}, not {}", value.cast_signed());
    Err(Error::new(ErrorKind::OutOfRange, Span::default(), message))
}

impl Record {
    pub(super) fn encode(&self, field: RecordField, value: u64) -> Result<u64> {
        let (rules, mask) = (field.rules(), field.mask());
        if let Some(granule) = &rules.granule {
            let (size, max) = (self.block_size(granule), self.decode(field, mask));
            if granule.exact && !(value.is_multiple_of(size) && (size..=max).contains(&value)) {
                return refuse(field, format!("a multiple of {size} from {size} to {max}"), value);
            }
            if value > max {
                return refuse(field, format!("0 to {max}"), value);
            }
            return Ok((value + granule.extra).max(1).div_ceil(size) - 1);
        }
        let max = if field.width() == 0 { rules.max } else { rules.max.min(mask) };
        if value <= max && value & !mask == 0 || rules.signed && !value <= mask >> 1 {
            Ok(value & mask)
        } else if field.width() == 0 && value <= max {
            Ok(0)
        } else if field.row().is_none() && mask & mask.wrapping_add(1) != 0 {
            refuse(field, format!("made of the bits {mask:#x}"), value)
        } else {
            let min = if rules.signed { (!(mask >> 1)).cast_signed() } else { 0 };
            refuse(field, format!("{min} to {max}"), value)
        }
    }

    pub(super) fn decode(&self, field: RecordField, stored: u64) -> u64 {
        let (rules, mask) = (field.rules(), field.mask());
        match &rules.granule {
            Some(granule) => {
                let filled = (stored + 1) * self.block_size(granule);
                filled.saturating_sub(granule.extra).min(rules.max)
            }
            None if rules.signed && stored > mask >> 1 => stored | !mask,
            None => stored,
        }
    }

    /// Stores a count to which its extra has been added already.
    pub(super) fn store_total(&mut self, field: RecordField, total: u64) {
        if let Some(granule) = &field.rules().granule {
            self.store(field, total.max(1).div_ceil(self.block_size(granule)) - 1);
        }
    }

    fn block_size(&self, granule: &Granule) -> u64 {
        let choice = granule.by.map_or(0, |row| self.stored(self.layout.field_at(row)));
        granule.sizes[choice as usize]
    }

    /// What the other fields raise a count to.
    pub(super) fn floor(&self, field: RecordField) -> u64 {
        let get = |row| self.get(self.layout.field_at(row));
        let floor = field.rules().granule.as_ref().and_then(|granule| granule.at_least.as_ref());
        floor.filter(|floor| get(floor.when) != 0).map_or(0, |floor| get(floor.field))
    }

    /// The value of `field`, and for a count what more the hardware hands out with it.
    pub(super) fn allocated(&self, field: RecordField) -> u64 {
        let (rules, count) = (field.rules(), self.get(field));
        rules.granule.as_ref().map_or(count, |Granule { extra, extra_if, allocated, .. }| {
            // The bits do not tell which extras a kernel asked for, so it may have had none.
            let least = if extra_if.is_empty() { *extra } else { 0 };
            ((count + extra).next_multiple_of(*allocated) - least).min(rules.max)
        })
    }

    /// The least value that the other fields imply for `field`, if they do.
    pub(super) fn implied(&self, field: RecordField) -> Option<u64> {
        let RecordDefault::Sum { terms } = field.rules().default else { return None };
        let weighted = |&(row, weight)| self.get(self.layout.field_at(row)).saturating_mul(weight);
        Some(terms.iter().map(weighted).fold(0, u64::saturating_add))
    }

    /// Checks `field` against the others, whose values `get` supplies.
    pub(super) fn check(&self, field: RecordField, get: impl Fn(RecordField) -> u64) -> Result<()> {
        let value = get(field);
        if let Some(least) = self.implied(field).filter(|&least| value < least) {
            return refuse(field, format!("at least the {least} that other fields imply"), value);
        }
        let Some(within) = &field.rules().within else { return Ok(()) };
        let limit = self.layout.field_at(within.limit);
        let room = match (&field.rules().granule, get(limit)) {
            (Some(granule), total) => total.max(1).next_multiple_of(self.block_size(granule)),
            // A size of zero is one that was not stated.
            (None, 0) => return Ok(()),
            (None, total) => total / within.unit,
        };
        let before = within.plus.map_or(0, |row| get(self.layout.field_at(row)));
        match room.saturating_sub(before) {
            room if value > room => {
                refuse(field, format!("at most {room} to fit `{limit}`"), value)
            }
            _ => Ok(()),
        }
    }

    /// Whether the value of `field` would be accepted, and give the same bits.
    pub(super) fn obeys_rules(&self, field: RecordField) -> bool {
        self.encode(field, self.get(field)) == Ok(self.stored(field))
            && self.get(field) >= self.floor(field)
            && self.check(field, |other| self.get(other)).is_ok()
    }
}
