//! A name's key in the symbol table, which spares most look-ups a comparison of texts.
//!
//! With a plain hash table, a kernel that has a symbol for each register takes a tenth longer.

use core::hash::{BuildHasher, Hasher};

use hashbrown::DefaultHashBuilder;

/// The length of a name and its two ends, which for most names is all of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Key {
    ends: [[u8; 8]; 2],
    length: u32,
}

impl Key {
    #[inline]
    pub fn of(name: &[u8]) -> Self {
        let word = |value: u64| value.to_le_bytes();
        let ends =
            match (name.first_chunk(), name.last_chunk(), name.first_chunk(), name.last_chunk()) {
                (Some(&first), Some(&last), ..) => [first, last],
                (.., Some(&first), Some(&last)) => {
                    [first, last].map(|it| word(u32::from_le_bytes(it).into()))
                }
                _ => [word(name.iter().fold(0, |all, &byte| all << 8 | u64::from(byte))), word(0)],
            };
        Self { ends, length: name.len() as u32 }
    }

    #[inline]
    pub fn is_whole(self) -> bool {
        self.length as usize <= size_of_val(&self.ends)
    }

    /// `name` is asked for only if this is not all of it.
    #[inline]
    pub fn hash<'a>(self, hasher: &DefaultHashBuilder, name: impl FnOnce() -> &'a [u8]) -> u64 {
        let mut hasher = hasher.build_hasher();
        match self.is_whole() {
            true => self.ends.iter().for_each(|&end| hasher.write_u64(u64::from_le_bytes(end))),
            false => hasher.write(name()),
        }
        hasher.finish()
    }
}
