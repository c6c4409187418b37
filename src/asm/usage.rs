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

/// For each file that is followed, one more than the highest register that some code names.
///
/// The numbers share one word, each with a spare bit above it, so that all are compared at once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Reach(u64);

impl Reach {
    const WIDTH: usize = 20;
    const SPARE_BITS: u64 = (1 | 1 << Self::shift(1) | 1 << Self::shift(2)) << Self::WIDTH;
    /// That of code which may mean higher registers than it names.
    pub const UNKNOWN: Self = Self(1 << Self::shift(FILES));

    const fn shift(file: usize) -> usize {
        file * (Self::WIDTH + 1)
    }

    fn end(self, file: usize) -> u64 {
        self.0 >> Self::shift(file) & !(u64::MAX << Self::WIDTH)
    }

    #[inline]
    pub fn max(self, other: Self) -> Self {
        // A spare bit stays set where the subtraction does not borrow it.
        let is_larger = (self.0 | Self::SPARE_BITS).wrapping_sub(other.0) & Self::SPARE_BITS;
        let mask = is_larger - (is_larger >> Self::WIDTH);
        Self(self.0 & (mask | Self::UNKNOWN.0) | other.0 & !mask)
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
        if let Some(counter) = self.counters.iter_mut().find(|it| **it == Some(old)) {
            (*counter, self.counted) = (Some(new), Reach::default());
        }
        self.others.iter_mut().filter(|it| it.1 == old).for_each(|it| it.1 = new);
    }

    #[inline]
    pub fn is_counter(&self, id: SymbolId) -> bool {
        self.counters.contains(&Some(id)) || self.others.iter().any(|it| it.1 == id)
    }

    /// Counts `register` if a [`Reach`] has no place for it, and says whether that was so.
    #[inline]
    pub fn note_other(&self, register: &Register, symbols: &mut Symbols) -> bool {
        let counter = self.others.iter().find(|it| it.0 == register.file);
        counter.inspect(|it| symbols.raise(it.1, register.indices().end.into())).is_some()
    }

    #[inline]
    pub fn reach_of(&self, register: &Register) -> Reach {
        let place = |file| u64::from(self.files[file] == Some(register.file)) << Reach::shift(file);
        Reach((place(0) | place(1) | place(2)) * u64::from(register.indices().end))
    }

    /// Takes note of `size` bytes of instructions that are about to go at `at`.
    #[inline(always)]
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
            _ if size == 0 => {}
            _ => self.start(Stretch { arch, section, range: offset..end, reach }),
        }
    }

    #[cold]
    fn raise(&mut self, reach: Reach, symbols: &mut Symbols) {
        for (file, counter) in self.counters.iter().enumerate() {
            if let Some(symbol) = counter.filter(|_| reach.end(file) > self.counted.end(file)) {
                symbols.raise(symbol, reach.end(file).cast_signed());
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
            index.is_some_and(|index| reach.end(index) <= limit)
        };
        end >= range.end && reach.end(FILES) == 0 && limits.into_iter().all(is_within)
    }
}
