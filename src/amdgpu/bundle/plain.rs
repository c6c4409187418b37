//! A bundle as it is uncompressed: a table of offsets, sizes and ids, and then the contents.

use alloc::vec::Vec;
use alloc::{format, vec};
use std::collections::HashSet;
use std::io::Read;

use super::entry::is_hosts;
use super::{Entry, damaged, read_number, truncated, unreadable};
use crate::amdgpu::magic::BUNDLE_MAGIC;
use crate::object::error;
use crate::{ErrorKind, Result};

const NUMBER: usize = size_of::<u64>();
/// The magic and the count of entries.
const HEADER: usize = BUNDLE_MAGIC.len() + NUMBER;
/// An entry's offset, its size and the length of its id, which follows them.
const ROW: usize = 3 * NUMBER;
const MAX_ENTRIES: u64 = 4096;
const MAX_ID: u64 = 1024;
/// HIP's runtime uses a code object where it lies, so each starts a page.
const ALIGN: usize = 4096;
/// clang starts each bundle with an empty entry for the host. No runtime reads its triple.
const HOST: &str = "host-x86_64-unknown-linux-gnu-";

pub struct Table {
    /// In the order of their contents.
    pub entries: Vec<Entry>,
    /// The length of the bundle.
    pub end: u64,
}

/// Reads the table of a bundle that has at most `size` bytes.
pub fn read_table(reader: &mut impl Read, size: u64) -> Result<Table> {
    let mut magic = Vec::new();
    reader.take(BUNDLE_MAGIC.len() as u64).read_to_end(&mut magic).map_err(unreadable)?;
    if !BUNDLE_MAGIC.starts_with(&magic) {
        return Err(damaged("it does not start as a bundle does"));
    }
    let count = read_number::<NUMBER>(reader)?;
    if count > MAX_ENTRIES {
        return Err(damaged(format!("it claims {count} entries, and the limit is {MAX_ENTRIES}")));
    }
    let (mut entries, mut end) = (Vec::new(), HEADER as u64);
    for _ in 0..count {
        let mut number = || read_number::<NUMBER>(reader);
        let (offset, size, length) = (number()?, number()?, number()?);
        if !(1..=MAX_ID).contains(&length) {
            return Err(damaged(format!("an entry's id has {length} bytes, not 1 to {MAX_ID}")));
        }
        let mut id = vec![0; length as usize];
        reader.read_exact(&mut id).map_err(unreadable)?;
        entries.push(Entry::new(&id, offset, size));
        end += ROW as u64 + length;
    }
    entries.retain(|entry| entry.size != 0);
    entries.sort_by_key(|entry| entry.offset);
    for entry in &entries {
        let id = entry.id.escape_debug();
        if entry.offset < end {
            return Err(damaged(format!("`{id}` overlaps what comes before it")));
        }
        end = entry.offset.saturating_add(entry.size);
        if end > size {
            return Err(truncated(format!("`{id}` ends at byte {end} of {size}")));
        }
    }
    Ok(Table { entries, end })
}

pub fn write(mut entries: Vec<(&str, &[u8])>) -> Result<Vec<u8>> {
    if !entries.iter().any(|(id, _)| is_hosts(id)) {
        entries.insert(0, (HOST, &[]));
    }
    check(&entries)?;
    let table = entries.iter().map(|(id, _)| ROW + id.len()).sum::<usize>();
    let mut file = [BUNDLE_MAGIC, &(entries.len() as u64).to_le_bytes()].concat();
    let mut end = HEADER + table;
    for (id, contents) in &entries {
        let offset = end.next_multiple_of(ALIGN);
        file.extend(
            [offset, contents.len(), id.len()].map(|it| (it as u64).to_le_bytes()).concat(),
        );
        file.extend(id.as_bytes());
        end = offset + contents.len();
    }
    for (_, contents) in entries {
        file.resize(file.len().next_multiple_of(ALIGN), 0);
        file.extend(contents);
    }
    Ok(file)
}

/// Refuses entries that could not be read back, or told apart.
fn check(entries: &[(&str, &[u8])]) -> Result<()> {
    let is_readable = |id: &str| (1..=MAX_ID).contains(&(id.len() as u64));
    if entries.len() as u64 > MAX_ENTRIES || !entries.iter().all(|(id, _)| is_readable(id)) {
        let message =
            format!("a bundle has at most {MAX_ENTRIES} entries, with ids of 1 to {MAX_ID} bytes");
        return Err(error(ErrorKind::LimitExceeded, message));
    }
    let mut seen = HashSet::new();
    entries.iter().find(|(id, _)| !seen.insert(id)).map_or(Ok(()), |(id, _)| {
        Err(error(ErrorKind::Repeated, format!("two entries have the id `{}`", id.escape_debug())))
    })
}
