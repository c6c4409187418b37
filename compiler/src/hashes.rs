//! Builds the perfect hashes from names.

use isaform_core::table::{NameMap, NameTable};
use phf_shared::Hashes;

use crate::keep::{Keep, KeepAll};

/// The names must be distinct.
pub fn name_map<T>(entries: impl IntoIterator<Item = (impl AsRef<str>, T)>) -> NameMap<T> {
    let entries = entries.into_iter().map(|(name, value)| (name.keep(), value)).keep_all();
    let names: Vec<_> = entries.iter().map(|(name, _)| *name).collect();
    let state = phf_generator::generate_hash(&names);
    NameMap { key: state.key, disps: state.disps.keep_all(), idxs: state.map.keep_all(), entries }
}

/// The names must be distinct.
pub fn name_table<'a>(names: impl IntoIterator<Item = &'a str>) -> NameTable {
    let names: Vec<_> = names.into_iter().collect();
    let state = phf_generator::generate_hash_with_hash_fn(&names, hash);
    let words = |words: Vec<u32>| words.into_iter().flat_map(u32::to_le_bytes).keep_all();
    let ends = names.iter().scan(0, |end, name| {
        *end += name.len() as u32;
        Some(*end)
    });
    NameTable {
        seed: state.key,
        text: names.concat().leak(),
        reciprocals: [state.disps.len(), names.len()].map(NameTable::reciprocal),
        displacements: state.disps.keep_all(),
        slots: words(state.map.iter().map(|&index| index as u32).collect()),
        ends: words([0].into_iter().chain(ends).collect()),
    }
}

fn hash(name: &&str, seed: &u64) -> Hashes {
    // The generator takes any hash, but `Hashes` has no constructor other than this.
    let mut hashes = phf_shared::hash(&0u8, &0);
    [hashes.g, hashes.f1, hashes.f2] = NameTable::hashes(name.as_bytes(), *seed);
    hashes
}
