//! A perfect hash from a name to its index, and back.
#![allow(missing_docs)]

/// `phf`'s algorithm with a cheaper hash than its SipHash, for the look-ups that each line needs.
#[derive(Debug)]
pub struct NameTable {
    pub seed: u64,
    pub text: &'static str,
    pub displacements: &'static [(u32, u32)],
    /// The [`Self::reciprocal`] of the number of displacements, and that of the number of names.
    pub reciprocals: [u64; 2],
    /// The index of the name in each slot. This and `ends` hold little-endian `u32`s.
    pub slots: &'static [u8],
    /// Zero, then where each name ends.
    pub ends: &'static [u8],
}

#[inline]
fn word(words: &[u8], index: usize) -> usize {
    u32::from_le_bytes(words.as_chunks().0[index]) as usize
}

/// `value % count`. Two divisions would take half the time of a look-up.
#[inline(always)]
fn remainder(value: u32, count: usize, reciprocal: u64) -> usize {
    ((u128::from(reciprocal.wrapping_mul(value.into())) * count as u128) >> 64) as usize
}

impl NameTable {
    /// The bucket of a name, and the two numbers from which its slot is worked out.
    #[inline(always)]
    pub fn hashes(name: &[u8], seed: u64) -> [u32; 3] {
        let hash = xxhash_rust::xxh3::xxh3_64_with_seed(name, seed);
        [(hash >> 32) as u32, hash as u32, (hash >> 16) as u32]
    }

    /// 2 to the 64th over `count`, rounded up. With it, a remainder takes no division.
    pub fn reciprocal(count: usize) -> u64 {
        (u64::MAX / count.max(1) as u64).wrapping_add(1)
    }

    pub fn len(&self) -> usize {
        self.slots.len() / size_of::<u32>()
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    #[inline]
    pub fn name(&self, index: usize) -> &'static str {
        &self.text[word(self.ends, index)..word(self.ends, index + 1)]
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        (0..self.len()).map(|index| self.name(index))
    }

    #[inline]
    pub fn find(&self, name: &str) -> Option<usize> {
        self.find_bytes(name.as_bytes())
    }

    pub fn find_bytes(&self, name: &[u8]) -> Option<usize> {
        if self.is_empty() {
            return None;
        }
        let [bucket, low, middle] = Self::hashes(name, self.seed);
        let bucket = remainder(bucket, self.displacements.len(), self.reciprocals[0]);
        let (first, second) = self.displacements[bucket];
        let slot = phf_shared::displace(low, middle, first, second);
        let index = word(self.slots, remainder(slot, self.len(), self.reciprocals[1]));
        let found = &self.text.as_bytes()[word(self.ends, index)..word(self.ends, index + 1)];
        (found == name).then_some(index)
    }
}
