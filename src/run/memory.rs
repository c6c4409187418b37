//! Global memory: buffers that all cores share, each far from the others.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::io;
use std::sync::Mutex;

use super::Fault;
use super::arithmetic::{Row, WIDTH};
use super::fault::{FaultKind, Outcome, trouble};

/// Each region is in the middle of so many bits of addresses, so that a miss says which was meant.
const REGION_BITS: u32 = 36;
const MIDDLE: u64 = 1 << (REGION_BITS - 1);
/// That leaves addresses of 48 bits.
const MAX_REGIONS: usize = 1 << 12;
/// How many bytes are read from a file, or written to one, at a time.
const CHUNK: usize = 1 << 16;

/// Memory that a kernel can read and write.
pub struct Buffer {
    words: Box<[AtomicU32]>,
    length: usize,
}

impl Buffer {
    /// So many zeros. It fails if there is no room for them.
    pub fn zeroed(length: usize) -> Result<Self, Fault> {
        let mut words = Vec::new();
        if length as u64 >= MIDDLE || words.try_reserve_exact(length.div_ceil(4)).is_err() {
            return Err(Fault::launch(format!("there is no room for a buffer of {length} bytes")));
        }
        words.resize_with(length.div_ceil(4), AtomicU32::default);
        Ok(Self { words: words.into(), length })
    }

    /// A copy of `bytes`.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Fault> {
        Self::zeroed(bytes.len()).inspect(|buffer| buffer.fill(0, bytes))
    }

    /// The next `length` bytes of `reader`, with no second copy of them in memory.
    pub fn read_from(mut reader: impl io::Read, length: usize) -> io::Result<Self> {
        let (buffer, mut chunk) = (Self::zeroed(length).map_err(io::Error::other)?, [0; CHUNK]);
        for start in (0..length).step_by(CHUNK) {
            let chunk = &mut chunk[..CHUNK.min(length - start)];
            reader.read_exact(chunk)?;
            buffer.fill(start, chunk);
        }
        Ok(buffer)
    }

    /// Its size in bytes.
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// A copy of its bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.bytes(0..self.length)
    }

    /// Writes its bytes.
    pub fn write_to(&self, mut writer: impl io::Write) -> io::Result<()> {
        let mut starts = (0..self.length).step_by(CHUNK);
        starts.try_for_each(|start| {
            writer.write_all(&self.bytes(start..self.length.min(start + CHUNK)))
        })
    }

    /// `range` starts at a word.
    fn bytes(&self, range: Range<usize>) -> Vec<u8> {
        let words = self.words[range.start / 4..range.end.div_ceil(4)].iter();
        let mut bytes: Vec<u8> = words.flat_map(|it| it.load(Acquire).to_le_bytes()).collect();
        bytes.truncate(range.len());
        bytes
    }

    pub(super) fn fill(&self, start: usize, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        for (at, word) in (start..).step_by(4).zip(words) {
            self.put(at, 4, u32::from_le_bytes(*word).into());
        }
        for (at, byte) in (start + 4 * words.len()..).zip(rest) {
            self.put(at, 1, (*byte).into());
        }
    }

    #[inline(always)]
    fn get(&self, at: usize, size: usize) -> u64 {
        let word = |at: usize| u64::from(self.words[at / 4].load(Acquire));
        match (size, at % 4) {
            (4, 0) => word(at),
            (8, 0) => word(at) | word(at + 4) << 32,
            _ => (at..at + size)
                .rev()
                .fold(0, |all, at| all << 8 | word(at) >> (8 * (at % 4)) & 0xff),
        }
    }

    #[inline(always)]
    fn put(&self, at: usize, size: usize, value: u64) {
        if size >= 4 && at.is_multiple_of(4) {
            let words = self.words[at / 4..][..size / 4].iter();
            return words
                .zip([value, value >> 32])
                .for_each(|(word, it)| word.store(it as u32, Release));
        }
        // Another core may be writing the other bytes of the same word.
        for (at, byte) in (at..at + size).zip(value.to_le_bytes()) {
            let shift = 8 * (at % 4);
            let merge = |word: u32| Some(word & !(0xff << shift) | u32::from(byte) << shift);
            _ = self.words[at / 4].fetch_update(AcqRel, Acquire, merge);
        }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a buffer of {} bytes", self.length)
    }
}

struct Region<'a> {
    name: String,
    buffer: &'a Buffer,
    /// The parts that can be written, if not all.
    writable: Option<Vec<Range<usize>>>,
}

#[derive(Default)]
pub(crate) struct Memory<'a> {
    regions: Vec<Region<'a>>,
    /// Held for each atomic, since one may be wider than a word.
    pub(super) atomics: Mutex<()>,
}

impl<'a> Memory<'a> {
    /// Where the first buffer lies, which is the code.
    pub const FIRST: u64 = 1 << REGION_BITS | MIDDLE;

    /// Gives `buffer` an address. Messages call it `name`.
    pub fn add(
        &mut self,
        name: String,
        buffer: &'a Buffer,
        writable: Option<Vec<Range<usize>>>,
    ) -> Result<u64, Fault> {
        let known = self.regions.iter().position(|it| core::ptr::eq(it.buffer, buffer));
        let index = known.unwrap_or(self.regions.len());
        if index + 1 == MAX_REGIONS {
            return Err(Fault::launch(format!("there are fewer than {MAX_REGIONS} buffers")));
        }
        self.regions.extend(known.is_none().then_some(Region { name, buffer, writable }));
        Ok(Self::FIRST + ((index as u64) << REGION_BITS))
    }

    #[inline(always)]
    fn find(&self, address: u64) -> Option<(&Region<'a>, i64)> {
        let region = self.regions.get(((address >> REGION_BITS) as usize).wrapping_sub(1))?;
        Some((region, (address % (2 * MIDDLE)).cast_signed() - MIDDLE.cast_signed()))
    }

    /// A load for a whole wave may take the rest of the last word, as compilers count on.
    #[inline(always)]
    pub(super) fn load(&self, address: u64, size: usize, is_for_wave: bool) -> Outcome<u64> {
        if let Some((Region { buffer, .. }, at @ 0..)) = self.find(address)
            && at as usize + size
                <= if is_for_wave { 4 * buffer.words.len() } else { buffer.length }
        {
            return Ok(buffer.get(at as usize, size));
        }
        self.miss("reads", address, size)
    }

    /// The word at each lane's address, if all are whole words of one buffer, as they mostly are.
    /// The addresses are given as their low and their high halves.
    pub(super) fn gather(&self, low: &Row, high: &Row) -> Option<Row> {
        let (Region { buffer, .. }, first) = self.find(u64::from(high[0]) << 32)?;
        let words = buffer.words[..buffer.length / 4].get(usize::try_from(first).ok()? / 4..)?;
        let strays = low.iter().zip(high).fold(0, |all, (low, it)| all | low & 3 | it ^ high[0]);
        let mut row = (strays == 0).then_some([0; WIDTH])?;
        for (word, &offset) in row.iter_mut().zip(low) {
            *word = words.get(offset as usize / 4)?.load(Acquire);
        }
        Some(row)
    }

    #[inline(always)]
    pub(super) fn store(&self, address: u64, size: usize, value: u64) -> Outcome {
        if let Some((Region { buffer, writable, .. }, at @ 0..)) = self.find(address)
            && at as usize + size <= buffer.length
            && writable
                .as_ref()
                .is_none_or(|parts| parts.iter().any(|it| it.contains(&(at as usize))))
        {
            buffer.put(at as usize, size, value);
            return Ok(());
        }
        self.miss("writes", address, size)
    }

    #[cold]
    fn miss<T>(&self, verb: &str, address: u64, size: usize) -> Outcome<T> {
        let place = match self.find(address) {
            None => format!("the address {address:#x}, which is in no buffer"),
            Some((Region { name, buffer, .. }, at)) => match usize::try_from(at) {
                Ok(at) if at + size <= buffer.length => {
                    format!("offset {at} of {name}, which is read-only")
                }
                _ => format!("offset {at} of {name}, which has {} bytes", buffer.length),
            },
        };
        trouble(FaultKind::OutOfBounds, format!("{verb} {size} bytes at {place}"), None)
    }
}
