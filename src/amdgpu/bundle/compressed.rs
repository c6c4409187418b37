//! A compressed bundle: a header, and a whole plain bundle as one zlib or zstd stream.
//!
//! The header has the magic, a version, the method, its own length with the stream's (from version
//! 2 on), the plain bundle's size, and its hash. The sizes have 32 bits, or 64 in version 3.

use alloc::boxed::Box;
use alloc::format;
use alloc::vec::Vec;
use std::io::{self, Read};

use flate2::bufread::{ZlibDecoder, ZlibEncoder};
use md5::{Digest, Md5};
use ruzstd::decoding::{DEFAULT_MAX_WINDOW_SIZE, FrameDecoder, StreamingDecoder};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::{damaged, read_number, truncated, unreadable};
use crate::amdgpu::magic::COMPRESSED_BUNDLE_MAGIC;
use crate::object::error;
use crate::{ErrorKind, Result};

/// How a bundle is compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// What clang uses if it was built without zstd.
    Zlib = 0,
    /// What clang uses as a rule.
    Zstd = 1,
}

pub struct Compressed<'a> {
    method: Compression,
    /// The stream. In version 1, which does not say where that ends, all that follows it too.
    stream: &'a [u8],
    header_length: usize,
    has_length: bool,
    /// Of the plain bundle.
    pub size: u64,
    hash: u64,
}

impl<'a> Compressed<'a> {
    /// Reads the header at the start of `bytes`.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let rest = &mut &bytes[COMPRESSED_BUNDLE_MAGIC.len()..];
        let unknown = |what| error(ErrorKind::Unsupported, what);
        let (version, method) = (read_number::<2>(rest)?, read_number::<2>(rest)?);
        let (length, size) = match version {
            1 => (None, read_number::<4>(rest)?),
            2 => (Some(read_number::<4>(rest)?), read_number::<4>(rest)?),
            3 => (Some(read_number::<8>(rest)?), read_number::<8>(rest)?),
            _ => return Err(unknown(format!("has version {version}, and only 1 to 3 are known"))),
        };
        let known =
            [Compression::Zlib, Compression::Zstd].into_iter().find(|&it| it as u64 == method);
        let method = known.ok_or_else(|| unknown(format!("has unknown compression ({method})")))?;
        let hash = read_number::<8>(rest)?;
        let (header_length, present) = (bytes.len() - rest.len(), bytes.len() as u64);
        let end = length.unwrap_or(present);
        if end > present {
            return Err(truncated(format!("it has {present} of its {end} bytes")));
        }
        let stream = bytes.get(header_length..end as usize);
        let stream = stream.ok_or_else(|| damaged("its length is less than its header's"))?;
        Ok(Self { method, stream, header_length, has_length: length.is_some(), size, hash })
    }

    pub fn decoder(&self) -> Result<Decoder<'a>> {
        match self.method {
            Compression::Zlib => Ok(Decoder::Zlib(ZlibDecoder::new(self.stream))),
            Compression::Zstd => {
                // A window is filled before anything can be read, so it is bounded as the size is.
                let window = self.size.max(DEFAULT_MAX_WINDOW_SIZE);
                let decoder = StreamingDecoder::new_with_max_window_size(self.stream, window);
                let decoder = decoder.map_err(|cause| unreadable(io::Error::other(cause)))?;
                Ok(Decoder::Zstd(Box::new(decoder)))
            }
        }
    }

    /// Checks the whole stream against the header, while `read` takes what it wants of its start.
    /// Returns that, and the length of the compressed bundle.
    pub fn verify<T>(
        &self,
        read: impl FnOnce(&mut Hashed<io::Take<Decoder<'a>>>) -> Result<T>,
    ) -> Result<(T, usize)> {
        // One byte more shows a stream that goes on, without following it to its end.
        let allowed = self.size.saturating_add(1);
        let mut plain = Hashed { reader: self.decoder()?.take(allowed), hasher: Md5::new() };
        let found = read(&mut plain)?;
        io::copy(&mut plain, &mut io::sink()).map_err(unreadable)?;
        if allowed - plain.reader.limit() != self.size {
            let size = self.size;
            return Err(damaged(format!("it does not expand to the {size} bytes that it claims")));
        }
        // LLVM's reader ignores the hash, so a writer may leave it zero.
        if self.hash != 0 && self.hash != short_hash(plain.hasher) {
            return Err(damaged("its contents do not match its hash"));
        }
        let unread = if self.has_length { 0 } else { plain.reader.get_ref().unread() };
        Ok((found, self.header_length + self.stream.len() - unread))
    }
}

pub enum Decoder<'a> {
    Zlib(ZlibDecoder<&'a [u8]>),
    Zstd(Box<StreamingDecoder<&'a [u8], FrameDecoder>>),
}

impl Decoder<'_> {
    /// How many compressed bytes are left.
    fn unread(&self) -> usize {
        match self {
            Self::Zlib(decoder) => decoder.get_ref().len(),
            Self::Zstd(decoder) => decoder.get_ref().len(),
        }
    }
}

impl Read for Decoder<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Zlib(decoder) => decoder.read(buffer),
            Self::Zstd(decoder) => decoder.read(buffer),
        }
    }
}

/// Hashes all that is read through it.
pub struct Hashed<R> {
    reader: R,
    hasher: Md5,
}

impl<R: Read> Read for Hashed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        Ok(count)
    }
}

/// The half of the digest that a header holds.
fn short_hash(hasher: Md5) -> u64 {
    u128::from_le_bytes(hasher.finalize().into()) as u64
}

/// Writes version 2, which more runtimes read, unless the sizes need version 3.
pub fn write(plain: &[u8], method: Compression) -> Vec<u8> {
    let mut stream = Vec::new();
    match method {
        Compression::Zlib => {
            let mut encoder = ZlibEncoder::new(plain, flate2::Compression::default());
            encoder.read_to_end(&mut stream).expect("reading from memory cannot fail");
        }
        Compression::Zstd => stream = compress_to_vec(plain, CompressionLevel::Fastest),
    }
    let file = |version: u16, width: usize| {
        let start =
            [COMPRESSED_BUNDLE_MAGIC, &version.to_le_bytes(), &(method as u16).to_le_bytes()];
        let (start, hash) = (start.concat(), short_hash(Md5::new_with_prefix(plain)).to_le_bytes());
        let sizes = [start.len() + 2 * width + hash.len() + stream.len(), plain.len()];
        let [length, size] = sizes.map(|it| (it as u64).to_le_bytes());
        let fits = length[width..].iter().chain(&size[width..]).all(|&byte| byte == 0);
        fits.then(|| [&start, &length[..width], &size[..width], &hash, &stream].concat())
    };
    file(2, 4).or_else(|| file(3, 8)).expect("every size fits 64 bits")
}
