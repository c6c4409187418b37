//! Numbers in a source operand, which become either a short code or a literal.

use half::{bf16, f16};

use super::number::sign_extend;
use super::{LiteralSize, Misfit, Operand, Value};
use crate::table::{Choice, Codes, Constants, FloatFormat, Meaning};

/// How a number is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stored {
    Inline { code: u16 },
    Literal { code: u16, size: u8, value: u64 },
}

fn low_bits(value: u64, width: u32) -> u64 {
    value & !u64::MAX.unbounded_shl(width)
}

/// Whether `width` bits hold `value`, taken as signed or as unsigned.
#[inline]
fn fits(value: i64, width: u32) -> bool {
    let bits = value.cast_unsigned();
    sign_extend(bits, width) == value || low_bits(bits, width) == bits
}

impl FloatFormat {
    fn sign_bit(self) -> u64 {
        match self {
            Self::F16 | Self::Bf16 => 1 << 15,
            Self::F32 => 1 << 31,
            Self::F64 => 1 << 63,
        }
    }

    /// Rounding is expected, but not overflow, nor digits lost to underflow.
    fn bits_of(self, value: f64) -> Result<u64, Misfit> {
        let (bits, rounded, is_normal) = match self {
            Self::F16 => Some(f16::from_f64(value))
                .map(|it| (it.to_bits().into(), it.to_f64(), it.is_normal())),
            Self::Bf16 => Some(bf16::from_f64(value))
                .map(|it| (it.to_bits().into(), it.to_f64(), it.is_normal())),
            Self::F32 => {
                Some(value as f32).map(|it| (it.to_bits().into(), it.into(), it.is_normal()))
            }
            Self::F64 => None,
        }
        .unwrap_or((value.to_bits(), value, true));
        if is_normal || rounded == value { Ok(bits) } else { Err(Misfit::Precision) }
    }
}

impl Codes {
    /// The code and size of each kind of literal, shortest first.
    #[inline]
    pub(super) fn literals(&self) -> impl DoubleEndedIterator<Item = (u16, u8)> {
        self.choices.iter().filter_map(|choice| match choice.meaning {
            Meaning::Literal { size } => Some((choice.first, size)),
            _ => None,
        })
    }

    /// Stores a number. With `fold`, the operand's `neg` and `abs` are applied to it.
    #[inline]
    pub(super) fn store(&self, operand: &Operand, fold: bool) -> Result<Stored, Misfit> {
        let constants = self.constants.ok_or(Misfit::Kind)?;
        let width = u32::from(constants.bits);
        let (mut bits, float) = match operand.value {
            Value::Float(value) => (constants.float.bits_of(value)?, Some(value)),
            // `lit()` takes any bits that a literal can hold. Legality is checked apart.
            Value::Integer(value)
                if operand.literal.is_some() && !fits(value, constants.range.into()) =>
            {
                return self.store_exactly(value, operand.literal);
            }
            Value::Integer(value) if fits(value, constants.range.into()) => {
                (low_bits(value.cast_unsigned(), width), None)
            }
            _ => return Err(Misfit::Range),
        };
        if fold {
            if constants.literal_is_high && float.is_none() {
                return Err(Misfit::Decoration);
            }
            let sign = constants.float.sign_bit();
            bits = bits & !(sign * u64::from(operand.abs)) ^ (sign * u64::from(operand.neg));
        }
        // An integer that fills only a short literal is the high part that the literal stands for.
        let is_high_part =
            constants.literal_is_high && float.is_none() && fits(bits.cast_signed(), width / 2);
        if operand.literal.is_none() {
            let inline = self.inline(bits, width, float.filter(|_| !fold));
            if let Some(code) = inline
                .or_else(|| self.inline(bits << (width / 2), width, None).filter(|_| is_high_part))
            {
                return Ok(Stored::Inline { code });
            }
        }
        if float.is_some() && constants.inline_floats_only {
            return Err(Misfit::Precision);
        }
        if is_high_part && operand.literal != Some(LiteralSize::Long) {
            bits <<= width / 2;
        }
        let misfit = if float.is_some() { Misfit::Precision } else { Misfit::Range };
        self.literal(bits, constants, operand.literal)
            .map_err(|it| if it == Misfit::Range { misfit } else { it })
    }

    #[inline]
    fn inline(&self, bits: u64, width: u32, float: Option<f64>) -> Option<u16> {
        let integer = sign_extend(bits, width);
        self.choices.iter().find_map(|choice| match choice.meaning {
            Meaning::Integers { start, step } => {
                let distance =
                    u16::try_from(integer.checked_sub(start)?.checked_mul(step)?).ok()?;
                (distance <= choice.last - choice.first).then(|| choice.first + distance)
            }
            Meaning::Float { bits: own, value, .. } => {
                (own == bits || Some(value) == float).then_some(choice.first)
            }
            _ => None,
        })
    }

    /// The shortest literal that gives the operand `bits`.
    fn literal(
        &self,
        bits: u64,
        constants: Constants,
        forced: Option<LiteralSize>,
    ) -> Result<Stored, Misfit> {
        let width = u32::from(constants.bits);
        let (_, longest) = self.literals().next_back().ok_or(Misfit::Kind)?;
        let stored = self.literals().find_map(|(code, size)| {
            let room = 8 * u32::from(size);
            let value = if room >= width {
                Some(bits)
            } else if forced == Some(LiteralSize::Long) {
                None
            } else if constants.literal_is_high {
                (low_bits(bits, width - room) == 0).then_some(bits >> (width - room))
            } else if size < longest && forced.is_none() {
                // Instructions differ in how they extend a short literal; a long one leaves no doubt.
                (bits >> (room - 1) == 0).then_some(bits)
            } else {
                fits(bits.cast_signed(), room).then_some(low_bits(bits, room))
            };
            let is_wanted = match forced {
                Some(LiteralSize::Short) => self.literals().next() == Some((code, size)),
                Some(LiteralSize::Long) => size == 8,
                None => true,
            };
            Some(Stored::Literal { code, size, value: value.filter(|_| is_wanted)? })
        });
        stored.ok_or(if forced == Some(LiteralSize::Long) && longest < 8 {
            Misfit::Kind
        } else {
            Misfit::Range
        })
    }

    fn store_exactly(&self, value: i64, forced: Option<LiteralSize>) -> Result<Stored, Misfit> {
        let (code, size) = self
            .literals()
            .next()
            .filter(|_| forced == Some(LiteralSize::Short))
            .ok_or(Misfit::Kind)?;
        let value = value.cast_unsigned();
        (low_bits(value, 8 * u32::from(size)) == value && !self.literal_is_legal(size, value))
            .then_some(Stored::Literal { code, size, value })
            .ok_or(Misfit::Range)
    }

    /// The plainest operand that [`Self::store`] turns back into this very literal.
    #[inline]
    pub(super) fn load_literal(&self, choice: &Choice, size: u8, value: u64) -> Operand {
        let wanted = Ok(Stored::Literal { code: choice.first, size, value });
        let unsigned = Operand::from(value.cast_signed());
        if size == 8 {
            // Where there is no short literal, the high half alone stands for a long one.
            let high = Operand::from((value >> 32).cast_signed());
            if value != 0 && self.store(&high, false) == wanted {
                return high;
            }
            // A long literal that looks like a short one always says so.
            let is_plain = value >> 32 != 0 && self.store(&unsigned, false) == wanted;
            return Operand { literal: (!is_plain).then_some(LiteralSize::Long), ..unsigned };
        }
        let negative = sign_extend(value, 8 * u32::from(size));
        if !self.is_decimal(negative) && self.store(&unsigned, false) == wanted {
            return unsigned;
        }
        let signed = Operand::from(negative);
        let forced = |operand| Operand { literal: Some(LiteralSize::Short), ..operand };
        let mut spellings = [signed, forced(unsigned)].into_iter();
        spellings.find(|operand| self.store(operand, false) == wanted).unwrap_or(forced(signed))
    }

    fn is_decimal(&self, value: i64) -> bool {
        self.constants.is_some_and(|it| (it.decimal.0..=it.decimal.1).contains(&value))
    }

    /// Whether a value that [`Self::load_literal`] gave is printed as bits, and not as a number.
    pub(super) fn prints_in_hex(&self, value: i64, size: u8) -> bool {
        (value >= 0 || size == 8) && !self.is_decimal(value)
    }

    /// Whether LLVM 22 reads the text of `operand` as this choice.
    #[inline]
    pub(super) fn is_portable(&self, choice: &Choice, operand: &Operand) -> bool {
        match (&choice.meaning, self.constants) {
            // It gives `lit()` eight bytes, and refuses a sign on the bits of a double.
            (Meaning::Literal { .. }, Some(Constants { bits: 64, .. })) => {
                operand.literal != Some(LiteralSize::Short) && !operand.is_decorated()
            }
            (Meaning::Literal { .. }, _) => operand.literal.is_none() || !operand.is_decorated(),
            // It has no text for a float in a 16-bit integer operand that it reads back alike.
            (Meaning::Float { .. }, Some(constants)) => {
                !constants.inline_floats_only || constants.range == constants.bits
            }
            _ => true,
        }
    }

    /// Whether a literal has no more bits than the operand reads.
    #[inline]
    pub(crate) fn literal_is_legal(&self, size: u8, value: u64) -> bool {
        self.constants.is_none_or(|constants| {
            let width = u32::from(constants.bits).min(8 * size as u32);
            low_bits(value, width) == value
                && fits(sign_extend(value, width), constants.range.into())
        })
    }
}
