//! A number held in a field: offsets, counts and branch distances.

use core::fmt;
use core::ops::RangeInclusive;

use super::{Bits, Misfit};
use crate::table::{Field, Number, Sign};
use crate::text::Out;

/// The low `width` bits of `value` as a signed number.
#[inline]
pub(super) fn sign_extend(value: u64, width: u32) -> i64 {
    value.cast_signed().unbounded_shl(64 - width).unbounded_shr(64 - width)
}

impl Number {
    /// What a structured immediate takes when it is written as a number.
    pub(crate) const RAW: Self = Self {
        sign: Sign::Either,
        scale: 1,
        max: None,
        decimal: (0, -1),
        branch: None,
        mapping: None,
    };

    /// The values that text may give.
    #[inline]
    pub(crate) fn range(&self, field: Field) -> RangeInclusive<i64> {
        let unsigned = i64::try_from(field.max()).unwrap_or(i64::MAX);
        let signed = (field.max() >> 1).cast_signed();
        let (low, high) = match self.sign {
            Sign::Unsigned => (0, unsigned),
            Sign::Signed => (!signed, signed),
            Sign::Either => (!signed, unsigned),
        };
        let scale = i64::from(self.scale);
        low.saturating_mul(scale)..=self.max.unwrap_or(high.saturating_mul(scale))
    }

    /// `bits` has the operands before it.
    #[inline]
    pub(crate) fn encode(&self, field: Field, value: i64, bits: &Bits) -> Result<u64, Misfit> {
        match self.mapping {
            None => self.encode_held(field, value),
            Some(mapping) => mapping.encode(self, field, value, bits.value()),
        }
    }

    #[inline]
    pub(super) fn encode_held(&self, field: Field, value: i64) -> Result<u64, Misfit> {
        let scale = i64::from(self.scale);
        match scale {
            // Expressions have 64 bits, so one of 2 to the 63rd or more comes as a negative number.
            1 if field.max() == u64::MAX && self.max.is_none() => Ok(value.cast_unsigned()),
            _ if !self.range(field).contains(&value) => Err(Misfit::Range),
            1 => Ok(value.cast_unsigned()),
            _ if value % scale == 0 => Ok((value / scale).cast_unsigned()),
            _ => Err(Misfit::Range),
        }
    }

    #[inline]
    pub(crate) fn decode(&self, field: Field, bits: u128) -> i64 {
        let signed = self.decode_signed(field, bits);
        let held = match self.sign {
            Sign::Signed => signed,
            Sign::Either if (self.decimal.0..0).contains(&signed) => signed,
            _ => field.get(bits).cast_signed().wrapping_mul(self.scale.into()),
        };
        self.mapping.map_or(held, |mapping| mapping.decode(held, bits))
    }

    #[inline]
    pub(crate) fn decode_signed(&self, field: Field, bits: u128) -> i64 {
        sign_extend(field.get(bits), field.width()).wrapping_mul(self.scale.into())
    }

    /// Whether its field can hold a value that it cannot have.
    #[inline]
    pub fn has_gaps(&self) -> bool {
        self.max.is_some() || self.mapping.is_some_and(|mapping| !mapping.except.is_empty())
    }

    #[inline]
    pub fn is_valid(&self, field: Field, bits: u128) -> bool {
        !self.has_gaps() || {
            let value = self.decode(field, bits);
            self.max.is_none_or(|max| value <= max)
                && self.mapping.is_none_or(|mapping| mapping.allows(value))
        }
    }

    /// Whether `value` prints in decimal.
    #[inline]
    pub(crate) fn is_decimal(&self, value: i64) -> bool {
        let is_signed =
            self.sign == Sign::Signed || self.sign == Sign::Either && self.decimal.0 < 0;
        (self.decimal.0..=self.decimal.1).contains(&value) && (is_signed || value >= 0)
    }

    #[inline]
    pub(crate) fn print(&self, value: i64, out: &mut impl Out) -> fmt::Result {
        if self.is_decimal(value) {
            return out.decimal(value);
        }
        // Only a field of 64 bits gives such a value.
        if value < 0 && self.sign != Sign::Signed {
            let is_decimal = self.decimal.1 == i64::MAX;
            return if is_decimal {
                write!(out, "{}", value.cast_unsigned())
            } else {
                out.hex(value.cast_unsigned())
            };
        }
        if value < 0 {
            out.ascii(b"-")?;
        }
        out.hex(value.unsigned_abs())
    }
}
