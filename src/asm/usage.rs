//! Counts the registers that the code uses: for the predefined symbols that say how many it has
//! used so far, and for the check of each kernel against its descriptor.

use alloc::vec::Vec;
use core::cmp::Reverse;
use core::ops::Range;

use super::symbols::{Position, SymbolId, Symbols};
use crate::object::SectionId;
use crate::{Arch, Register, RegisterFile};

/// How many register files are followed.
const FILES: usize = 3;
/// Kernels that come after so many stretches are decoded to be checked.
const MAX_STRETCHES: usize = 1 << 16;

/// For each file that is followed, one more than the highest register that some code names. The
/// last number is 1 if the code may mean higher registers than it names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Reach([u16; FILES + 1]);

impl Reach {
    /// That of an instruction which sets the high bits of register numbers.
    pub const UNKNOWN: Self = Self([0, 0, 0, 1]);

    #[inline]
    pub fn max(self, other: Self) -> Self {
        let (Self([a, b, c, d]), Self([e, f, g, h])) = (self, other);
        Self([a.max(e), b.max(f), c.max(g), d.max(h)])
    }
}

/// Instructions with nothing between them.
struct Stretch {
    arch: &'static Arch,
    section: SectionId,
    range: Range<u64>,
    reach: Reach,
}

#[derive(Default)]
pub struct Usage {
    files: [Option<&'static RegisterFile>; FILES],
    /// The symbol that counts each of the files, if one does.
    counters: [Option<SymbolId>; FILES],
    /// What those symbols are at least.
    counted: Reach,
    /// The counting symbols of files that are not followed, if there are that many.
    others: Vec<(&'static RegisterFile, SymbolId)>,
    /// Of all instructions since the line cache last cleared it.
    pub of_statement: Reach,
    current: Option<Stretch>,
    finished: Vec<Stretch>,
}

impl Usage {
    /// Follows the files that have a counting symbol, and then the largest of the others.
    pub fn new(arch: &Arch, counters: &[(&'static RegisterFile, SymbolId)]) -> Self {
        let counter = |file| counters.iter().find(|it| it.0 == file).map(|it| it.1);
        let mut files = arch.register_files().to_vec();
        files.sort_by_key(|&file| (counter(file).is_none(), Reverse(file.count())));
        let files = core::array::from_fn(|index| files.get(index).copied());
        let others = counters.iter().copied().filter(|it| !files.contains(&Some(it.0))).collect();
        Self { files, others, counters: files.map(|file| counter(file?)), ..Self::default() }
    }

    /// Restarts the count in `new` when the source assigns to the counting symbol `old`.
    #[inline]
    pub fn restart(&mut self, old: SymbolId, new: SymbolId) {
        for (counter, counted) in self.counters.iter_mut().zip(&mut self.counted.0) {
            if *counter == Some(old) {
                (*counter, *counted) = (Some(new), 0);
            }
        }
        self.others.iter_mut().filter(|it| it.1 == old).for_each(|it| it.1 = new);
    }

    /// Counts `register` if a [`Reach`] has no place for it, and says whether that was so.
    #[inline]
    pub fn note_other(&self, register: &Register, symbols: &mut Symbols) -> bool {
        let counter = self.others.iter().find(|it| it.0 == register.file);
        counter.inspect(|it| symbols.raise(it.1, register.indices().end.into())).is_some()
    }

    #[inline]
    pub fn reach_of(&self, register: &Register) -> Reach {
        let end = register.index.saturating_add(register.count.into());
        let within = |index: usize| if self.files[index] == Some(register.file) { end } else { 0 };
        Reach([within(0), within(1), within(2), 0])
    }

    /// Takes note of `size` bytes of instructions that are about to go at `at`.
    #[inline]
    pub fn note(
        &mut self,
        reach: Reach,
        arch: &'static Arch,
        at: Position,
        size: usize,
        symbols: &mut Symbols,
    ) {
        self.of_statement = self.of_statement.max(reach);
        if self.counted.max(reach) != self.counted {
            self.raise(reach, symbols);
        }
        let (Position { section, offset }, end) = (at, at.offset + size as u64);
        match &mut self.current {
            Some(it) if (it.range.end, it.section, it.arch) == (offset, section, arch) => {
                (it.range.end, it.reach) = (end, it.reach.max(reach));
            }
            _ => self.start(Stretch { arch, section, range: offset..end, reach }),
        }
    }

    #[cold]
    fn raise(&mut self, reach: Reach, symbols: &mut Symbols) {
        for ((counter, counted), end) in self.counters.iter().zip(self.counted.0).zip(reach.0) {
            if let Some(symbol) = counter.filter(|_| end > counted) {
                symbols.raise(symbol, end.into());
            }
        }
        self.counted = self.counted.max(reach);
    }

    #[cold]
    fn start(&mut self, stretch: Stretch) {
        self.split();
        self.current = Some(stretch);
    }

    /// Counts what follows apart, since a function may start here.
    pub fn split(&mut self) {
        self.finished.extend(self.current.take().filter(|_| self.finished.len() < MAX_STRETCHES));
    }

    /// Ends the counting, for [`Self::stays_within`].
    pub fn finish(&mut self) {
        self.split();
        self.finished.sort_unstable_by_key(|it| (it.section, it.range.start));
    }

    /// Whether `range` surely holds only instructions of `arch` that keep within these counts.
    pub fn stays_within(
        &self,
        arch: &'static Arch,
        (section, range): (SectionId, Range<u64>),
        limits: impl IntoIterator<Item = (&'static str, u64)>,
    ) -> bool {
        let start = (section, range.start);
        let first = self.finished.partition_point(|it| (it.section, it.range.start) < start);
        let (mut reach, mut end) = (Reach::default(), range.start);
        for stretch in &self.finished[first..] {
            if end >= range.end
                || (stretch.range.start, stretch.section, stretch.arch) != (end, section, arch)
            {
                break;
            }
            (reach, end) = (reach.max(stretch.reach), stretch.range.end);
        }
        let is_within = |(name, limit)| {
            let index = self.files.iter().position(|&it| it == arch.register_file(name));
            index.is_some_and(|index| u64::from(reach.0[index]) <= limit)
        };
        end >= range.end && reach.0[FILES] == 0 && limits.into_iter().all(is_within)
    }
}
