//! A small table of results that are likely to be needed again, since kernels repeat themselves.

use alloc::vec::Vec;
use core::cell::Cell;
use core::hash::{BuildHasher, Hasher};

use hashbrown::{DefaultHashBuilder, HashTable};

/// With these, 94% of the lines of AMD's kernels are found. Twice as much would add 1%.
const MAX_ENTRIES: usize = 7168;
const MAX_BYTES: usize = 512 << 10;
/// The longest key, and the longest result.
const MAX_LENGTH: usize = 2048;

/// Finding a result saves about as much time as it takes to store this many.
const CREDIT_PER_HIT: usize = 8;
/// How many results in a row are stored though none is found.
const MAX_CREDIT: usize = 2048;
/// After those, only one key in so many is stored. That is enough to notice new repeats.
const SAMPLE: u64 = 16;

/// What a result is stored under.
#[derive(Clone, Copy)]
pub struct Key<'k> {
    pub bytes: &'k [u8],
    hash: u64,
}

struct Entry<T> {
    /// Where its key is in [`Memo::bytes`]. The result follows the key.
    start: u32,
    key_length: u16,
    result_length: u16,
    notes: T,
}

impl<T> Entry<T> {
    #[inline]
    fn split<'a>(&self, bytes: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        let (key, rest) = bytes[self.start as usize..].split_at(self.key_length.into());
        (key, &rest[..self.result_length.into()])
    }
}

/// Maps bytes to bytes, with notes of type `T`. It may decline to store a result.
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

impl<T: Copy> Memo<T> {
    #[inline]
    pub fn key<'k>(&self, bytes: &'k [u8]) -> Key<'k> {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(bytes);
        Key { bytes, hash: hasher.finish() }
    }

    /// The result for `key`, if there is one and `is_valid` accepts its notes.
    #[inline(always)]
    pub fn get(&self, key: Key<'_>, is_valid: impl FnOnce(T) -> bool) -> Option<(&[u8], T)> {
        let entry = |index: &u16| &self.entries[usize::from(*index)];
        let index = self.indices.find(key.hash, |it| entry(it).split(&self.bytes).0 == key.bytes);
        let found = index.map(entry).filter(|found| is_valid(found.notes))?;
        self.credit.update(|credit| MAX_CREDIT.min(credit + CREDIT_PER_HIT));
        Some((found.split(&self.bytes).1, found.notes))
    }

    /// Whether a result of this length is worth storing under `key`.
    #[inline]
    pub fn wants(&self, key: Key<'_>, length: usize) -> bool {
        // The table itself goes by the bits at both ends of the hash.
        (self.credit.get() > 0 || (key.hash >> 24).is_multiple_of(SAMPLE))
            && key.bytes.len().max(length) <= MAX_LENGTH
    }

    /// Whether it must be cleared before anything more is stored.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.entries.len() == MAX_ENTRIES || self.bytes.len() + 2 * MAX_LENGTH > MAX_BYTES
    }

    pub fn clear(&mut self) {
        self.indices.clear();
        self.entries.clear();
        self.bytes.clear();
    }

    /// Stores a result that it [wants](Self::wants), in place of any other for `key`.
    pub fn insert(&mut self, key: Key<'_>, result: &[u8], notes: T) {
        debug_assert!(self.wants(key, result.len()) && !self.is_full());
        let Self { indices, entries, bytes, .. } = self;
        if entries.capacity() == 0 {
            // Nothing ever moves, and pages that stay unused cost nothing.
            *indices = HashTable::with_capacity(MAX_ENTRIES);
            entries.reserve(MAX_ENTRIES);
            bytes.reserve(MAX_BYTES);
        }
        let is_same = |index: &u16| entries[usize::from(*index)].split(bytes).0 == key.bytes;
        let rehash = |_: &u16| unreachable!("the table has room for every entry");
        indices.entry(key.hash, is_same, rehash).insert(entries.len() as u16);
        let (key_length, result_length) = (key.bytes.len() as u16, result.len() as u16);
        entries.push(Entry { start: bytes.len() as u32, key_length, result_length, notes });
        bytes.extend_from_slice(key.bytes);
        bytes.extend_from_slice(result);
        self.credit.update(|credit| credit.saturating_sub(1));
    }
}
