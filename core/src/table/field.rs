//! A number stored in some of an encoding's bits.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::str::FromStr;

use super::{Packer, Stored, Unpacker};

/// Its runs, and the largest value it holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Field {
    /// Up to four runs, least significant first, of 16 bits each: the lowest bit's position in 7
    /// bits, `SCATTERED`, the width in 7 bits, and `INVERTED`.
    packed: u64,
    max: u64,
    /// The runs after those, which few fields have.
    higher: Option<&'static Field>,
}

/// Adjacent bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Run {
    pub low: u32,
    pub width: u32,
    /// Written `!7`: the field holds the complement of these bits.
    pub is_inverted: bool,
}

impl Run {
    fn flip(self) -> u64 {
        if self.is_inverted { u64::MAX } else { 0 }
    }
}

/// Set unless the field is one plain run within one 64-bit word, which takes the short way below.
const SCATTERED: u64 = 0x80;
const INVERTED: u64 = 0x8000;

#[inline]
const fn ones(width: u32) -> u64 {
    !u64::MAX.unbounded_shl(width)
}

impl Field {
    pub const EMPTY: Self = Self::new(0, 0);
    const PACKED_RUNS: usize = 4;

    #[inline]
    pub const fn new(low: u32, width: u32) -> Self {
        let scattered = if low % 64 + width > 64 { SCATTERED } else { 0 };
        Self { packed: (width << 8 | low) as u64 | scattered, max: ones(width), higher: None }
    }

    /// Which word it is in and how far up, if it is one plain run.
    #[inline(always)]
    pub fn in_word(self) -> Option<(usize, u32)> {
        let packed = self.packed;
        (packed & SCATTERED == 0).then_some(((packed >> 6 & 1) as usize, packed as u32 & 63))
    }

    /// The field of these runs, least significant first, unless it would pass a limit.
    pub fn of_runs(runs: impl IntoIterator<Item = Run>) -> Option<Self> {
        Self::of_slice(&Vec::from_iter(runs))
    }

    fn of_slice(runs: &[Run]) -> Option<Self> {
        let total: u64 = runs.iter().map(|run| u64::from(run.width)).sum();
        if total > u64::BITS.into() || runs.iter().any(|run| run.low + run.width > u128::BITS) {
            return None;
        }
        let (own, rest) = runs.split_at(runs.len().min(Self::PACKED_RUNS));
        let mut packed = 0;
        for (index, &Run { low, width, is_inverted }) in own.iter().enumerate() {
            let run = u64::from(width << 8 | low) | (INVERTED * u64::from(is_inverted));
            let is_plain = index == 0 && !is_inverted;
            packed |= run << (16 * index);
            packed |= if is_plain { Self::new(low, width).packed } else { SCATTERED };
        }
        let higher = match rest {
            [] => None,
            _ => Some(&*Box::leak(Box::new(Self::of_slice(rest)?))),
        };
        Some(Self { packed, max: ones(total as u32), higher })
    }

    /// The reverse of [`Self::of_runs`].
    pub fn runs(self) -> impl Iterator<Item = Run> {
        let (mut packed, mut higher) = (self.packed, self.higher);
        core::iter::from_fn(move || {
            if packed == 0 {
                Self { packed, higher, .. } = *higher?;
            }
            let run = packed;
            packed >>= 16;
            let (low, width) = (run as u32 & 0x7f, run as u32 >> 8 & 0x7f);
            Some(Run { low, width, is_inverted: run & INVERTED != 0 })
        })
    }

    /// The same field `offset` bits higher, if it stays within an encoding.
    pub fn moved_by(self, offset: u32) -> Option<Self> {
        Self::of_runs(self.runs().map(|run| Run { low: run.low + offset, ..run }))
    }

    /// One past its highest bit.
    pub fn end(self) -> u32 {
        u128::BITS - self.mask().leading_zeros()
    }

    pub fn holds(self, value: u64) -> bool {
        value <= self.max()
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.packed == 0
    }

    #[inline]
    pub fn width(self) -> u32 {
        self.max().trailing_ones()
    }

    /// The largest value it holds.
    #[inline]
    pub fn max(self) -> u64 {
        self.max
    }

    #[inline]
    pub fn mask(self) -> u128 {
        self.place(0) ^ self.place(u64::MAX)
    }

    #[inline(always)]
    pub fn get(self, bits: u128) -> u64 {
        match self.in_word() {
            Some((word, shift)) => {
                (if word == 0 { bits } else { bits >> 64 }) as u64 >> shift & self.max()
            }
            None => self.get_scattered(bits),
        }
    }

    /// The bits that store the low bits of `value`.
    #[inline]
    pub fn place(self, value: u64) -> u128 {
        match self.in_word() {
            Some((word, shift)) => u128::from((value & self.max()) << shift) << (64 * word),
            None => self.place_scattered(value),
        }
    }

    /// `bits` with this field replaced.
    #[inline]
    pub fn set(self, bits: u128, value: u64) -> u128 {
        bits & !self.mask() | self.place(value)
    }

    #[inline(never)]
    fn get_scattered(self, bits: u128) -> u64 {
        let (mut value, mut filled) = (0, 0);
        for run @ Run { low, width, .. } in self.runs() {
            value |= (((bits >> low) as u64 ^ run.flip()) & ones(width)) << filled;
            filled += width;
        }
        value
    }

    #[inline(never)]
    fn place_scattered(self, mut value: u64) -> u128 {
        let mut bits = 0;
        for run @ Run { low, width, .. } in self.runs() {
            bits |= u128::from((value ^ run.flip()) & ones(width)) << low;
            value = value.unbounded_shr(width);
        }
        bits
    }
}

/// One plain run, as nearly all fields are, is one number.
impl Stored for Field {
    #[inline]
    fn pack(&self, out: &mut dyn Packer) {
        self.packed.pack(out);
        if self.in_word().is_none() {
            (self.max, self.higher).pack(out);
        }
    }

    fn unpack(from: &mut Unpacker) -> Self {
        let packed = u64::unpack(from);
        let (max, higher) = match packed & SCATTERED {
            0 => (ones(packed as u32 >> 8), None),
            _ => Stored::unpack(from),
        };
        Self { packed, max, higher }
    }
}

/// Reads `15:12`, `7` or `31, !7, 30:25`, with the most significant run first.
impl FromStr for Field {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let run = |run: &str| {
            let inverted = run.trim().strip_prefix('!');
            let run = inverted.unwrap_or(run);
            let (high, low) = run.split_once(':').unwrap_or((run, run));
            let [high, low] = [high, low].map(|bit| bit.trim().parse::<u16>().ok().map(u32::from));
            Some(Run {
                low: low?,
                width: high?.checked_sub(low?)? + 1,
                is_inverted: inverted.is_some(),
            })
        };
        if !text.split(',').all(|text| run(text).is_some()) {
            return Err(format!(
                "`{text}` is not a bit field; write the high bit first, as in `15:12`"
            ));
        }
        let field = Self::of_runs(text.rsplit(',').filter_map(run))
            .ok_or("a field has at most 64 bits, all below bit 128")?;
        match field.runs().fold(0, |all, run| all | Self::new(run.low, run.width).mask()) {
            bits if bits.count_ones() == field.width() => Ok(field),
            _ => Err(format!("`{text}` names a bit twice")),
        }
    }
}

/// The reverse of [`FromStr`].
impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let runs = Vec::from_iter(self.runs()).into_iter().rev();
        runs.enumerate().try_for_each(|(index, Run { low, width, is_inverted })| {
            f.write_str(if index == 0 { "" } else { ", " })?;
            f.write_str(if is_inverted { "!" } else { "" })?;
            if width == 1 { write!(f, "{low}") } else { write!(f, "{}:{low}", low + width - 1) }
        })
    }
}

#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for Field {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(serde::Deserialize)]
        #[serde(untagged, expecting = "expected a bit number, or a bit field such as \"15:12\"")]
        enum Written {
            Bit(i64),
            Bits(String),
        }

        match Written::deserialize(deserializer)? {
            Written::Bit(bit) => format!("{bit}").parse(),
            Written::Bits(text) => text.parse(),
        }
        .map_err(serde::de::Error::custom)
    }
}

#[cfg(feature = "schemars")]
impl schemars::JsonSchema for Field {
    fn schema_name() -> alloc::borrow::Cow<'static, str> {
        "Bits".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": ["integer", "string"], "examples": [7, "15:12"] })
    }
}
