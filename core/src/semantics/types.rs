//! The types of values. A value is held as its bits, with zeros above them.

use core::fmt;

use crate::table::{FloatType, Specials};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    Unsigned(u8),
    Signed(u8),
    Float(FloatType),
}

impl Type {
    /// What a comparison gives.
    pub const BOOL: Self = Self::Unsigned(1);
    pub const U32: Self = Self::Unsigned(32);
    pub const I32: Self = Self::Signed(32);
    pub const U64: Self = Self::Unsigned(64);
    pub const I64: Self = Self::Signed(64);
    pub const F16: Self = Self::ieee(5, 10);
    pub const BF16: Self = Self::ieee(8, 7);
    pub const F32: Self = Self::ieee(8, 23);
    pub const F64: Self = Self::ieee(11, 52);
    const FLOATS: [(&str, Self); 4] =
        [("f16", Self::F16), ("bf16", Self::BF16), ("f32", Self::F32), ("f64", Self::F64)];

    const fn ieee(exponent: u8, mantissa: u8) -> Self {
        let bias = (1 << (exponent - 1)) - 1;
        Self::Float(FloatType {
            exponent,
            mantissa,
            bias,
            is_signed: true,
            specials: Specials::Ieee,
        })
    }

    /// One of the four floats, or `u1` to `u64`, or `i1` to `i64`.
    pub fn named(name: &str) -> Option<Self> {
        let bits = || name[1..].parse().ok().filter(|bits| (1..=64).contains(bits));
        match name.as_bytes().first()? {
            b'u' => bits().map(Self::Unsigned),
            b'i' => bits().map(Self::Signed),
            _ => Self::FLOATS.iter().find(|it| it.0 == name).map(|it| it.1),
        }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) => bits.into(),
            Self::Float(it) => u32::from(it.is_signed) + u32::from(it.exponent + it.mantissa),
        }
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    /// The integer type of the same width, with no sign.
    pub fn unsigned(self) -> Self {
        Self::Unsigned(self.bits() as u8)
    }

    /// The low bits of `integer`.
    #[inline]
    pub fn wrap(self, integer: i128) -> u64 {
        integer as u64 & u64::MAX >> (64 - self.bits())
    }

    /// The integer that `bits` stand for.
    #[inline]
    pub fn integer(self, bits: u64) -> i128 {
        match self {
            Self::Signed(width) => (bits.cast_signed() << (64 - width) >> (64 - width)).into(),
            _ => bits.into(),
        }
    }

    /// The least and the greatest value of an integer type.
    #[inline]
    pub fn range(self) -> (i128, i128) {
        match self {
            Self::Signed(bits) => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
            _ => (0, (1 << self.bits()) - 1),
        }
    }

    /// Whether both are integers, and it has every value of `other`.
    pub fn holds(self, other: Self) -> bool {
        let ((least, greatest), (low, high)) = (self.range(), other.range());
        !self.is_float() && !other.is_float() && least <= low && high <= greatest
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, Self::FLOATS.iter().find(|it| it.1 == *self)) {
            (_, Some((name, _))) => f.write_str(name),
            (Self::Unsigned(bits), _) => write!(f, "u{bits}"),
            (Self::Signed(bits), _) => write!(f, "i{bits}"),
            (Self::Float(it), _) => write!(f, "e{}m{}", it.exponent, it.mantissa),
        }
    }
}

impl FloatType {
    const DOUBLE_MANTISSA: u8 = 52;

    /// The bit above the magnitude, which is the sign if there is one.
    #[inline]
    fn top(self) -> u64 {
        1 << (self.exponent + self.mantissa)
    }

    /// The code of the largest number.
    #[inline]
    pub fn largest(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.top() - (1 << self.mantissa) - 1,
            Specials::Highest => self.top() - 2,
            Specials::NegativeZero | Specials::None => self.top() - 1,
        }
    }

    /// The number that `code` stands for, which a double holds exactly.
    #[inline]
    pub fn decode(self, code: u64) -> f64 {
        if self.mantissa == Self::DOUBLE_MANTISSA {
            return f64::from_bits(code);
        }
        let magnitude = code & (self.top() - 1);
        let value = match self.specials {
            Specials::NegativeZero if code == self.top() => f64::NAN,
            Specials::Ieee if magnitude == self.largest() + 1 => f64::INFINITY,
            _ if magnitude > self.largest() => f64::NAN,
            _ => {
                let exponent = (magnitude >> self.mantissa).max(1);
                let digits = magnitude - ((exponent - 1) << self.mantissa);
                let power = 1023 + exponent - u64::from(self.bias) - u64::from(self.mantissa);
                digits as f64 * f64::from_bits(power << Self::DOUBLE_MANTISSA)
            }
        };
        if code & self.top() == 0 { value } else { -value }
    }

    /// The nearest code, or the even one of two.
    #[inline]
    pub fn encode(self, value: f64) -> u64 {
        self.round(value, false)
    }

    pub fn round(self, value: f64, toward_zero: bool) -> u64 {
        if self.mantissa == Self::DOUBLE_MANTISSA {
            return value.to_bits();
        }
        let sign = if self.is_signed && value.is_sign_negative() { self.top() } else { 0 };
        let bits = value.abs().to_bits();
        let biased = (bits >> Self::DOUBLE_MANTISSA).max(1);
        let digits = bits - ((biased - 1) << Self::DOUBLE_MANTISSA);
        let exponent = biased.cast_signed() - 1023 + i64::from(self.bias);
        let dropped = i64::from(Self::DOUBLE_MANTISSA - self.mantissa) + (1 - exponent).max(0);
        let dropped = dropped.min(62);
        let nudge = (1 << (dropped - 1)) - 1 + (digits >> dropped & 1);
        let kept = (digits + if toward_zero { 0 } else { nudge }) >> dropped;
        let magnitude = ((exponent.max(1) - 1).cast_unsigned() << self.mantissa) + kept;
        match self.specials {
            Specials::Ieee if value.is_nan() => {
                sign | (self.largest() + 1) | 1 << (self.mantissa - 1)
            }
            Specials::NegativeZero if magnitude == 0 => 0,
            _ if magnitude <= self.largest() => sign | magnitude,
            _ if toward_zero && value.is_finite() => sign | self.largest(),
            Specials::None => sign | self.largest(),
            Specials::NegativeZero => self.top(),
            Specials::Ieee | Specials::Highest => sign | (self.largest() + 1),
        }
    }
}
