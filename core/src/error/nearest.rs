//! Finds the name that a misspelt one probably meant.

use alloc::vec::Vec;

/// No name is this long, and the search takes quadratic time.
const LONGEST: usize = 128;

/// The name fewest edits away from `written`, if at most a third of it must change.
pub fn nearest<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if written.len() > LONGEST {
        return None;
    }
    let allowed = written.len().div_ceil(3);
    let similar = known.into_iter().filter(|name| name.len().abs_diff(written.len()) <= allowed);
    let scored = similar.map(|name| (edits(written.as_bytes(), name.as_bytes()), name));
    let (distance, name) = scored.min_by_key(|&(distance, _)| distance)?;
    (distance <= allowed).then_some(name)
}

/// Levenshtein distance, ignoring case. The crates that offer it need `std`.
fn edits(a: &[u8], b: &[u8]) -> usize {
    let mut row: Vec<_> = (0..=b.len()).collect();
    for (i, x) in a.iter().enumerate() {
        let mut diagonal = core::mem::replace(&mut row[0], i + 1);
        for (j, y) in b.iter().enumerate() {
            let replace = diagonal + usize::from(!x.eq_ignore_ascii_case(y));
            diagonal = row[j + 1];
            row[j + 1] = replace.min(diagonal + 1).min(row[j] + 1);
        }
    }
    row[b.len()]
}
