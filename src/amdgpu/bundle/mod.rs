//! Offload bundles: a code object for each of several processors, in one file or in a host binary.
//!
//! ```
//! use isaform::object::bundle::{self, Bundles, Compression};
//! use isaform::object::{Object, Target};
//!
//! let target = Target::parse("gfx1250:xnack-")?;
//! let code = Object::new(target).to_loadable()?;
//! let file = bundle::write(&[(bundle::id(&target), &code)], Some(Compression::Zstd))?;
//!
//! let bundles = Bundles::read(&file)?;
//! let entry = &bundles.entries()[0];
//! assert_eq!((entry.processor(), entry.target()), ("gfx1250", "gfx1250:xnack-"));
//! assert_eq!(bundles.contents(entry)?, code);
//! # Ok::<(), isaform::Error>(())
//! ```

mod compressed;
mod entry;
mod host;
mod plain;

use alloc::borrow::Cow;
use alloc::format;
use alloc::vec::Vec;
use core::fmt::{self, Display};
use std::io::{self, Read};

pub use compressed::Compression;
pub use entry::{Entry, id};

use self::compressed::Compressed;
use super::magic::{BUNDLE_MAGIC, is_bundle};
use crate::object::{Object, error};
use crate::{Error, ErrorKind, Registry, Result};

/// What the compressed bundles of any file may expand to, in bytes.
const MAX_EXPANSION: u64 = 1 << 30;
/// How many times its size those of a large file may expand to.
const MAX_RATIO: u64 = 256;

/// The bundles of one file, checked and ready to be taken apart.
pub struct Bundles<'a> {
    bundles: Vec<Bundle<'a>>,
    entries: Vec<Entry>,
}

enum Bundle<'a> {
    Plain(&'a [u8]),
    Compressed(Compressed<'a>),
}

impl<'a> Bundles<'a> {
    /// Whether `bytes` are a bundle, or an ELF file for a host, which may hold some.
    pub fn recognises(bytes: &[u8]) -> bool {
        Self::recognises_in(Registry::default(), bytes)
    }

    /// As [`Self::recognises`], where any machine that `registry` lacks is a host.
    pub fn recognises_in(registry: Registry, bytes: &[u8]) -> bool {
        is_bundle(bytes) || host::is_host(registry, bytes)
    }

    /// Reads one bundle, several in a row, or those of a host's executable, library or object.
    ///
    /// Compressed ones are checked against their sizes and hashes, and not kept in memory. Together
    /// they may expand to 1 GiB, or to 256 times the size of `file` if that is more.
    pub fn read(file: &'a [u8]) -> Result<Self> {
        Self::read_in(Registry::default(), file, None)
    }

    /// As [`Self::read`], where compressed bundles may expand to `limit` bytes in all.
    pub fn read_within(file: &'a [u8], limit: u64) -> Result<Self> {
        Self::read_in(Registry::default(), file, Some(limit))
    }

    /// As [`Self::read`] or [`Self::read_within`], where any machine that `registry` lacks is a host.
    pub fn read_in(registry: Registry, file: &'a [u8], limit: Option<u64>) -> Result<Self> {
        let limit = limit.unwrap_or(MAX_EXPANSION.max(MAX_RATIO.saturating_mul(file.len() as u64)));
        let mut this = Self { bundles: Vec::new(), entries: Vec::new() };
        let mut budget = Budget { limit, spent: 0 };
        if is_bundle(file) {
            this.add_row(file, 0, &mut budget)?;
        } else if host::is_host(registry, file) {
            let host::Sections { rows, entries } = host::sections(file)?;
            for row in rows {
                this.add_row(&file[..row.end], row.start, &mut budget)?;
            }
            this.add(Bundle::Plain(file), entries);
        } else {
            let message = match Object::is_elf(file) {
                true => "this is a code object, not a bundle of them",
                false => "this is neither an offload bundle nor a host's ELF file",
            };
            return Err(error(ErrorKind::InvalidEncoding, message));
        }
        Ok(this)
    }

    /// Adds the bundles from `start` to the end of `bytes`. Zeros may pad each.
    fn add_row(&mut self, bytes: &'a [u8], mut start: usize, budget: &mut Budget) -> Result<()> {
        while let Some(padding) = bytes[start..].iter().position(|&byte| byte != 0) {
            start += padding;
            start += self.add_first(&bytes[start..], budget).map_err(|cause| {
                error(cause.kind(), format!("the bundle at {start:#x} {}", cause.message()))
            })?;
        }
        Ok(())
    }

    /// Adds the bundle that starts `bytes`, and returns its length.
    fn add_first(&mut self, bytes: &'a [u8], budget: &mut Budget) -> Result<usize> {
        if bytes.starts_with(BUNDLE_MAGIC) || !is_bundle(bytes) {
            let table = plain::read_table(&mut &*bytes, bytes.len() as u64)?;
            self.add(Bundle::Plain(bytes), table.entries);
            return Ok(table.end as usize);
        }
        let bundle = Compressed::parse(bytes)?;
        budget.spend(bundle.size)?;
        let (table, length) = bundle.verify(|plain| plain::read_table(plain, bundle.size))?;
        self.add(Bundle::Compressed(bundle), table.entries);
        Ok(length)
    }

    fn add(&mut self, bundle: Bundle<'a>, entries: Vec<Entry>) {
        let index = self.bundles.len();
        let entries = entries.into_iter().filter(Entry::is_device_code);
        self.entries.extend(entries.map(|entry| Entry { bundle: index, ..entry }));
        self.bundles.push(bundle);
    }

    /// The entries in the order of their contents. Empty ones and the host's are left out.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The contents of one of [`Self::entries`].
    pub fn contents(&self, entry: &Entry) -> Result<Cow<'a, [u8]>> {
        self.extractor().contents(entry)
    }

    /// A faster way to the contents of many entries.
    pub fn extractor(&self) -> Extractor<'_, 'a> {
        Extractor { bundles: &self.bundles, open: None }
    }
}

impl fmt::Debug for Bundles<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(&self.entries).finish()
    }
}

/// Takes out one entry after another. If they are in order, it decompresses each bundle once.
pub struct Extractor<'b, 'a> {
    bundles: &'b [Bundle<'a>],
    open: Option<Stream<'a>>,
}

/// A compressed bundle that has been read up to `offset`.
struct Stream<'a> {
    bundle: usize,
    offset: u64,
    decoder: compressed::Decoder<'a>,
}

impl<'a> Extractor<'_, 'a> {
    /// The contents of one of [`Bundles::entries`].
    pub fn contents(&mut self, entry: &Entry) -> Result<Cow<'a, [u8]>> {
        let (bundle, start, end) = (entry.bundle, entry.offset, entry.offset + entry.size);
        let compressed = match &self.bundles[bundle] {
            Bundle::Plain(bytes) => return Ok(bytes[start as usize..end as usize].into()),
            Bundle::Compressed(compressed) => compressed,
        };
        let open = self.open.take().filter(|it| it.bundle == bundle && it.offset <= start);
        let (offset, mut decoder) = match open {
            Some(stream) => (stream.offset, stream.decoder),
            None => (0, compressed.decoder()?),
        };
        io::copy(&mut (&mut decoder).take(start - offset), &mut io::sink()).map_err(unreadable)?;
        let mut contents = alloc::vec![0; entry.size as usize];
        decoder.read_exact(&mut contents).map_err(unreadable)?;
        self.open = Some(Stream { bundle, offset: end, decoder });
        Ok(contents.into())
    }
}

/// A bundle of `entries`, each an [`id`] and its contents, laid out as clang lays out HIP's.
pub fn write(
    entries: &[(impl AsRef<str>, impl AsRef<[u8]>)],
    compression: Option<Compression>,
) -> Result<Vec<u8>> {
    let entries = entries.iter().map(|(id, contents)| (id.as_ref(), contents.as_ref()));
    let plain = plain::write(entries.collect())?;
    Ok(match compression {
        Some(method) => compressed::write(&plain, method),
        None => plain,
    })
}

/// Keeps a file's compressed bundles within the limit.
struct Budget {
    limit: u64,
    spent: u64,
}

impl Budget {
    fn spend(&mut self, bytes: u64) -> Result<()> {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent <= self.limit {
            return Ok(());
        }
        let (spent, limit) = (self.spent.div_ceil(1 << 20), self.limit >> 20);
        let message = format!("would expand the file to {spent} MiB, past the limit of {limit}");
        Err(error(ErrorKind::LimitExceeded, message))
    }
}

/// The next number of `N` bytes.
fn read_number<const N: usize>(reader: &mut impl Read) -> Result<u64> {
    let mut bytes = [0; 8];
    reader.read_exact(&mut bytes[..N]).map_err(unreadable)?;
    Ok(u64::from_le_bytes(bytes))
}

// These messages go on from "the bundle at …".

fn damaged(cause: impl Display) -> Error {
    error(ErrorKind::InvalidEncoding, format!("is damaged: {cause}"))
}

fn truncated(cause: impl Display) -> Error {
    error(ErrorKind::Truncated, format!("is cut short: {cause}"))
}

fn unreadable(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::UnexpectedEof => truncated("it ends before all that its header promises"),
        _ => damaged(format!("it does not decompress ({cause})")),
    }
}
