//! A small table of results that are likely to be needed again, since kernels repeat themselves.

use alloc::vec::Vec;
use core::cell::Cell;
use core::hash::{BuildHasher, Hasher};
use core::ops::Range;

use hashbrown::{DefaultHashBuilder, HashTable};

/// With these, 94% of the lines of AMD's kernels are found. Twice as much would add 1%.
const MAX_ENTRIES: usize = 7168;
const MAX_BYTES: usize = 512 << 10;
/// The most bytes in one entry.
const MAX_LENGTH: usize = 4096;

/// Finding a result saves about as much time as it takes to store this many.
const CREDIT_PER_HIT: usize = 8;
/// How many results in a row are stored though none is found.
const MAX_CREDIT: usize = 2048;
/// After those, only one key in so many is stored. That is enough to notice new repeats.
const SAMPLE: u64 = 16;

struct Entry<T> {
    /// In [`Memo::bytes`].
    range: Range<u32>,
    /// A part of its hash.
    check: u32,
    notes: T,
}

/// Holds strings of bytes, each with notes of type `T`. Its user says which of the two are the key.
pub struct Memo<T> {
    indices: HashTable<u16>,
    entries: Vec<Entry<T>>,
    bytes: Vec<u8>,
    hasher: DefaultHashBuilder,
    credit: Cell<usize>,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        let (indices, entries, bytes, hasher) = Default::default();
        Self { indices, entries, bytes, hasher, credit: MAX_CREDIT.into() }
    }
}

impl<T> Memo<T> {
    #[inline]
    pub fn hasher(&self) -> impl Hasher + use<T> {
        self.hasher.build_hasher()
    }

    /// The entry with this hash that `is_wanted` accepts.
    #[inline(always)]
    pub fn get(&self, hash: u64, is_wanted: impl Fn(&[u8], &T) -> bool) -> Option<(&[u8], &T)> {
        let mut found = None;
        self.indices.find(
            hash,
            #[inline(always)]
            |&index| {
                let Entry { range, notes, .. } = &self.entries[usize::from(index)];
                let bytes = &self.bytes[range.start as usize..range.end as usize];
                found = Some((bytes, notes));
                is_wanted(bytes, notes)
            },
        )?;
        found
    }

    /// Tells it that an entry has saved work.
    #[inline]
    pub fn reward(&self) {
        self.credit.update(|credit| credit.saturating_add(CREDIT_PER_HIT));
    }

    /// Whether an entry with this hash and so many bytes is worth storing.
    #[inline]
    pub fn wants(&self, hash: u64, length: usize) -> bool {
        // The table itself goes by the bits at both ends of the hash.
        (self.credit.get() > 0 || (hash >> 24).is_multiple_of(SAMPLE)) && length <= MAX_LENGTH
    }

    /// Whether it must be cleared before anything more is stored.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.entries.len() == MAX_ENTRIES || self.bytes.len() + MAX_LENGTH > MAX_BYTES
    }

    pub fn clear(&mut self) {
        self.indices.clear();
        self.entries.clear();
        self.bytes.clear();
    }

    /// Stores an entry that it [wants](Self::wants), whose bytes are `parts` joined. It takes the
    /// place of any that has the same hash, if `replaces` says so.
    #[inline]
    pub fn insert<const N: usize>(
        &mut self,
        hash: u64,
        replaces: impl Fn(&T) -> bool,
        parts: [&[u8]; N],
        notes: T,
    ) {
        debug_assert!(!self.is_full());
        if self.entries.capacity() == 0 {
            // Nothing ever moves, and pages that stay unused cost nothing.
            self.indices = HashTable::with_capacity(MAX_ENTRIES);
            self.entries.reserve(MAX_ENTRIES);
            self.bytes.reserve(MAX_BYTES);
        }
        let rehash = |_: &u16| unreachable!("the table has room for every entry");
        let check = (hash >> 32) as u32;
        let is_same = |&index: &u16| {
            let old = &self.entries[usize::from(index)];
            old.check == check && replaces(&old.notes)
        };
        self.indices.entry(hash, is_same, rehash).insert(self.entries.len() as u16);
        let start = self.bytes.len() as u32;
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
        self.entries.push(Entry { range: start..self.bytes.len() as u32, check, notes });
        self.credit.update(|credit| credit.min(MAX_CREDIT).saturating_sub(1));
    }
}
