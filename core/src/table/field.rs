//! A number stored in some of an encoding's bits.

/// Its runs, and the largest value it holds.
///
/// There are up to four runs, least significant first, of 16 bits each: the lowest bit's position
/// in 7 bits, `SCATTERED`, the width in 7 bits, and `INVERTED`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Field(pub u64, pub u64);

/// Set unless the field is one plain run within one 64-bit word, which takes the short way below.
const SCATTERED: u64 = 0x80;
const INVERTED: u64 = 0x8000;

#[inline]
const fn ones(width: u32) -> u64 {
    !u64::MAX.unbounded_shl(width)
}

impl Field {
    #[inline]
    pub const fn new(low: u32, width: u32) -> Self {
        let scattered = if low % 64 + width > 64 { SCATTERED } else { 0 };
        Self((width << 8 | low) as u64 | scattered, ones(width))
    }

    /// Which word it is in and how far up, if it is one plain run.
    #[inline(always)]
    pub fn in_word(self) -> Option<(usize, u32)> {
        (self.0 & SCATTERED == 0).then_some(((self.0 >> 6 & 1) as usize, self.0 as u32 & 63))
    }

    /// Each run's lowest bit and width, and the mask that undoes its inversion.
    pub fn runs(self) -> impl Iterator<Item = (u32, u32, u64)> {
        let runs = (0..4).map(move |index| self.0 >> (16 * index)).take_while(|&rest| rest != 0);
        runs.map(|run| {
            let flip = if run & INVERTED == 0 { 0 } else { u64::MAX };
            (run as u32 & 0x7f, run as u32 >> 8 & 0x7f, flip)
        })
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn width(self) -> u32 {
        self.max().trailing_ones()
    }

    /// The largest value it holds.
    #[inline]
    pub fn max(self) -> u64 {
        self.1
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

    #[cold]
    fn get_scattered(self, bits: u128) -> u64 {
        let (mut value, mut filled) = (0, 0);
        for (low, width, flip) in self.runs() {
            value |= (((bits >> low) as u64 ^ flip) & ones(width)) << filled;
            filled += width;
        }
        value
    }

    #[cold]
    fn place_scattered(self, mut value: u64) -> u128 {
        let mut bits = 0;
        for (low, width, flip) in self.runs() {
            bits |= u128::from((value ^ flip) & ones(width)) << low;
            value = value.unbounded_shr(width);
        }
        bits
    }
}
