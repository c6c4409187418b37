//! A workgroup's local memory, which remembers who last touched each part of it.
//!
//! An access by one wave comes before another wave's if it was done when the first signalled a
//! barrier that the second has passed.

use alloc::format;
use alloc::vec::Vec;

use super::Memory;
use super::fault::{FaultKind, Outcome, trouble};
use super::flight::{AT_ONCE, Flight, Progress};
use crate::table::Waits;

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Manner {
    #[default]
    Plain,
    Atomic,
    /// It goes on beside the wave's own later accesses.
    Copy,
}

#[derive(Clone, Copy, Default)]
struct Touch {
    /// Its place in its queue. Zero if there has been none.
    serial: u32,
    /// The address of its instruction, less that of the object.
    by: u32,
    /// How often its wave had signalled, as far as a byte tells.
    signals: u8,
    wave: u8,
    queue: u8,
    manner: Manner,
}

#[derive(Clone, Copy, Default)]
struct History {
    write: Touch,
    /// The waves that have since written the same value, and so may read it.
    twins: u32,
    /// The last read, and the last by another wave than that.
    reads: [Touch; 2],
}

/// Who is accessing local memory.
pub struct Visitor<'a> {
    pub wave: u8,
    pub address: u64,
    pub manner: Manner,
    /// The queue that the instruction is in until it is done.
    pub queue: usize,
    pub flight: &'a Flight,
    /// For each wave, what was done at the last barrier that this one has passed.
    pub seen: &'a [Progress],
    pub model: Option<&'a Waits>,
}

#[derive(Default)]
pub struct Local {
    bytes: Vec<u8>,
    is_watched: bool,
    /// It reaches only as far as has been touched.
    histories: Vec<History>,
    /// Each history is of two to this many bytes: a word, until something touches less.
    grain: u32,
}

impl Local {
    pub fn reset(&mut self, size: usize, is_watched: bool) {
        self.bytes.clear();
        self.bytes.resize(size, 0);
        self.histories.clear();
        (self.is_watched, self.grain) = (is_watched, 2);
    }

    fn start(&self, verb: &str, address: u64, size: usize) -> Outcome<usize> {
        let length = self.bytes.len();
        if address.saturating_add(size as u64) <= length as u64 {
            return Ok(address as usize);
        }
        let message = format!(
            "{verb} {size} bytes at offset {address} of local memory, which has {length} bytes"
        );
        trouble(FaultKind::OutOfBounds, message, None)
    }

    /// The indices of the histories of some bytes.
    fn cover(&mut self, start: usize, size: usize) -> core::ops::Range<usize> {
        if !self.is_watched {
            return 0..0;
        } else if self.grain != 0 && !(start | size).is_multiple_of(4) {
            self.histories = self.histories.iter().flat_map(|&it| [it; 4]).collect();
            self.grain = 0;
        }
        let range = start >> self.grain..(start + size) >> self.grain;
        self.histories.resize(self.histories.len().max(range.end), History::default());
        range
    }

    pub fn load(&mut self, address: u64, size: usize, visitor: &Visitor<'_>) -> Outcome<u64> {
        let start = self.start("reads", address, size)?;
        // Only a copy reads late.
        let touch =
            visitor.touch(if visitor.manner == Manner::Copy { visitor.queue } else { AT_ONCE });
        for index in self.cover(start, size) {
            let history = &mut self.histories[index];
            if history.twins >> visitor.wave & 1 == 0 && !visitor.follows(history.write) {
                return visitor.clash("reads", index << self.grain, history.write, "written");
            }
            let [last, other] = history.reads;
            let is_late = last.manner == Manner::Copy && !visitor.follows(last);
            history.reads =
                [touch, if last.wave == visitor.wave && !is_late { other } else { last }];
        }
        Ok(get(&self.bytes[start..start + size]))
    }

    pub fn store(
        &mut self,
        address: u64,
        size: usize,
        value: u64,
        visitor: &Visitor<'_>,
    ) -> Outcome {
        let (start, value) = (self.start("writes", address, size)?, &value.to_le_bytes()[..size]);
        let touch = visitor.touch(visitor.queue);
        for index in self.cover(start, size) {
            let (history, at, width) =
                (&mut self.histories[index], index << self.grain, 1 << self.grain);
            // To write what is there already changes nothing, in whatever order it is done.
            if history.write.serial != 0
                && self.bytes[at..][..width] == value[at - start..][..width]
            {
                history.twins |= u32::from(visitor.manner == Manner::Plain) << visitor.wave;
                continue;
            }
            let earlier = [
                (history.write, "written"),
                (history.reads[0], "read"),
                (history.reads[1], "read"),
            ];
            if let Some((other, what)) = earlier.into_iter().find(|it| !visitor.follows(it.0)) {
                return visitor.clash("writes", at, other, what);
            }
            *history = History { write: touch, ..History::default() };
        }
        self.bytes[start..start + size].copy_from_slice(value);
        Ok(())
    }
}

/// The number whose bytes these are.
pub fn get(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(word) if bytes.len() == 4 => u32::from_le_bytes(*word).into(),
        _ => bytes.iter().rev().fold(0, |all, &byte| all << 8 | u64::from(byte)),
    }
}

impl Visitor<'_> {
    fn touch(&self, queue: usize) -> Touch {
        let signals = self.flight.done[AT_ONCE];
        let serial = if queue == AT_ONCE { signals + 1 } else { self.flight.issued[queue] };
        let by = (self.address - Memory::FIRST) as u32;
        Touch {
            serial,
            by,
            signals: signals as u8,
            wave: self.wave,
            queue: queue as u8,
            manner: self.manner,
        }
    }

    #[inline(always)]
    fn follows(&self, earlier: Touch) -> bool {
        let queue = usize::from(earlier.queue);
        if earlier.serial == 0 || earlier.manner == Manner::Atomic && self.manner == Manner::Atomic
        {
            true
        } else if earlier.wave == self.wave {
            let is_in_step = earlier.manner != Manner::Copy && self.manner != Manner::Copy;
            is_in_step
                || queue == AT_ONCE
                || queue == self.queue
                || earlier.serial <= self.flight.done[queue]
        } else {
            earlier.serial <= self.seen[usize::from(earlier.wave)][queue]
        }
    }

    #[cold]
    fn clash<T>(&self, verb: &str, at: usize, earlier: Touch, what: &str) -> Outcome<T> {
        let (queue, wave, by) =
            (usize::from(earlier.queue), earlier.wave, Some(Memory::FIRST + u64::from(earlier.by)));
        let start = format!("{verb} offset {at} of local memory");
        let passed = self.seen[usize::from(wave)][AT_ONCE] as u8;
        match self.model.filter(|_| queue != AT_ONCE) {
            Some(model) if wave == self.wave => {
                let wait = self.flight.remedy(model, queue, earlier.serial);
                trouble(FaultKind::MissingWait, format!("{start} before {wait}"), by)
            }
            Some(model) if passed.wrapping_sub(earlier.signals).cast_signed() > 0 => {
                let counter = model.counters[usize::from(model.queues[queue].counter)].name;
                let why = format!("wave {wave} came to the barrier with no wait for `{counter}`");
                trouble(FaultKind::MissingWait, format!("{start}, and {why}"), by)
            }
            _ => trouble(
                FaultKind::Race,
                format!("{start}, which wave {wave} has {what} with no barrier between"),
                by,
            ),
        }
    }
}
