//! Builds `isaform::table::NameTable`, a perfect hash from a name to its index.

use phf_shared::Hashes;

use crate::emit::{Bytes, mirror};

mirror! {
    struct NameTable { seed: u64, text: String, displacements: Vec<(u32, u32)>, reciprocals: [u64; 2], slots: Bytes, ends: Bytes }
}

/// Must agree with `NameTable::find`.
fn hash(name: &&str, seed: &u64) -> Hashes {
    let hash = xxhash_rust::xxh3::xxh3_64_with_seed(name.as_bytes(), *seed);
    let mut hashes = phf_shared::hash(&0u8, &0);
    (hashes.g, hashes.f1, hashes.f2) = ((hash >> 32) as u32, hash as u32, (hash >> 16) as u32);
    hashes
}

/// 2 to the 64th over `count`, rounded up.
fn reciprocal(count: usize) -> u64 {
    (u64::MAX / count.max(1) as u64).wrapping_add(1)
}

impl NameTable {
    /// `names` must be distinct.
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let names: Vec<_> = names.into_iter().collect();
        let state = phf_generator::generate_hash_with_hash_fn(&names, hash);
        let words = |words: Vec<u32>| Bytes(words.into_iter().flat_map(u32::to_le_bytes).collect());
        let ends = names.iter().scan(0, |end, name| {
            *end += name.len() as u32;
            Some(*end)
        });
        Self {
            seed: state.key,
            text: names.concat(),
            reciprocals: [state.disps.len(), names.len()].map(reciprocal),
            displacements: state.disps,
            slots: words(state.map.iter().map(|&index| index as u32).collect()),
            ends: words([0].into_iter().chain(ends).collect()),
        }
    }
}
