//! A number stored in some of an encoding's bits.

/// Up to four runs of bits, least significant first, 16 bits each: the lowest bit's position, then
/// the width in 7 bits, then whether the run is stored inverted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Field(pub u64);

const INVERTED: u64 = 0x8000;

#[inline]
fn ones(width: u32) -> u64 {
    !u64::MAX.unbounded_shl(width)
}

impl Field {
    pub const fn new(low: u32, width: u32) -> Self {
        Self((width << 8 | low) as u64)
    }

    /// Most fields are one run, and take the short way in each method.
    #[inline]
    fn is_plain(self) -> bool {
        self.0 < INVERTED
    }

    #[inline]
    fn first_run(self) -> (u32, u32) {
        (self.0 as u32 & 0x7f, self.0 as u32 >> 8 & 0x7f)
    }

    /// Each run's lowest bit and width, and the mask that undoes its inversion.
    pub fn runs(self) -> impl Iterator<Item = (u32, u32, u64)> {
        let runs = (0..4).map(move |index| self.0 >> (16 * index)).take_while(|&rest| rest != 0);
        runs.map(|run| {
            let (low, width) = Self(run).first_run();
            (low, width, if run & INVERTED == 0 { 0 } else { u64::MAX })
        })
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn width(self) -> u32 {
        if self.is_plain() {
            self.first_run().1
        } else {
            self.runs().map(|(_, width, _)| width).sum()
        }
    }

    /// The largest value it holds.
    #[inline]
    pub fn max(self) -> u64 {
        ones(self.width())
    }

    #[inline]
    pub fn mask(self) -> u128 {
        if self.is_plain() {
            self.place(u64::MAX)
        } else {
            self.place_scattered(0) ^ self.place_scattered(u64::MAX)
        }
    }

    #[inline]
    pub fn get(self, bits: u128) -> u64 {
        if !self.is_plain() {
            return self.get_scattered(bits);
        }
        let (low, width) = self.first_run();
        (bits >> low) as u64 & ones(width)
    }

    /// The bits that store the low bits of `value`.
    #[inline]
    pub fn place(self, value: u64) -> u128 {
        if !self.is_plain() {
            return self.place_scattered(value);
        }
        let (low, width) = self.first_run();
        u128::from(value & ones(width)) << low
    }

    /// `bits` with this field replaced.
    #[inline]
    pub fn set(self, bits: u128, value: u64) -> u128 {
        bits & !self.mask() | self.place(value)
    }

    fn get_scattered(self, bits: u128) -> u64 {
        let (mut value, mut filled) = (0, 0);
        for (low, width, flip) in self.runs() {
            value |= (((bits >> low) as u64 ^ flip) & ones(width)) << filled;
            filled += width;
        }
        value
    }

    fn place_scattered(self, mut value: u64) -> u128 {
        let mut bits = 0;
        for (low, width, flip) in self.runs() {
            bits |= u128::from((value ^ flip) & ones(width)) << low;
            value = value.unbounded_shr(width);
        }
        bits
    }
}
