//! How tables lie in a program: as bytes, in which a number stands for each reference.
//!
//! Real references would have to be relocated each time the program starts, and take the Rust
//! compiler long to build. A table is unpacked when it is first used, and then kept.

use alloc::boxed::Box;
use core::any::Any;
use core::fmt;
use core::ops::Deref;
use core::panic::RefUnwindSafe;

use once_cell::race::{OnceBox, OnceRef};

use super::{Layout, RecordLayout, RegisterFile, Stored};

/// Where a value is kept once it is unpacked.
pub type Cell<T> = OnceRef<'static, T>;

/// The same, for a value of any type.
pub type AnyCell = OnceBox<&'static (dyn Any + Sync)>;

/// All the tables of one `define!`. Equal values are stored once, across architectures too.
pub struct Image {
    pub bytes: &'static [u8],
    pub text: &'static str,
    /// Where in `bytes` the list starts that gives the place of each numbered value.
    pub places: usize,
    /// One for each numbered value.
    pub cells: &'static [AnyCell],
    /// The values that have a `static` of their own, because constants refer to them.
    pub register_files: &'static [RegisterFile],
    pub layouts: &'static [Layout],
    pub records: &'static [RecordLayout],
}

/// What tables that were never packed refer to.
static NO_IMAGE: Image = Image {
    bytes: &[],
    text: "",
    places: 0,
    cells: &[],
    register_files: &[],
    layouts: &[],
    records: &[],
};

impl Image {
    /// An item of the list of 32-bit numbers at `start`.
    fn listed(&self, start: usize, index: usize) -> usize {
        u32::from_le_bytes(self.bytes[start..].as_chunks().0[index]) as usize
    }

    /// The value with this number. Threads that race to unpack it all get the winner's.
    #[cold]
    pub(super) fn value<T: Stored>(&'static self, number: usize) -> &'static T {
        let value = self.any_value(number, |from| Box::leak(Box::new(T::unpack(from))));
        value.downcast_ref().expect("a value is unpacked as the type that it was packed as")
    }

    /// The part of [`Self::value`] that need not be compiled for each type.
    fn any_value(
        &'static self,
        number: usize,
        unpack: fn(&mut Unpacker) -> &'static (dyn Any + Sync),
    ) -> &'static dyn Any {
        *self.cells[number].get_or_init(|| {
            let rest = &self.bytes[self.listed(self.places, number)..];
            Box::new(unpack(&mut Unpacker { image: self, rest }))
        })
    }
}

/// A place in an image.
pub struct Unpacker {
    pub(super) image: &'static Image,
    rest: &'static [u8],
}

impl Unpacker {
    /// Reads seven bits from each byte, up to one whose top bit is clear.
    #[inline(never)]
    pub(super) fn number(&mut self) -> u64 {
        let (mut number, mut shift) = (0, 0);
        while let Some(&byte) = self.rest.split_off_first() {
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
            shift += 7;
        }
        number
    }

    pub(super) fn index(&mut self) -> usize {
        self.number() as usize
    }
}

/// The reverse of `Unpacker::number`.
pub fn number_bytes(number: u64) -> impl Iterator<Item = u8> {
    let rests = core::iter::successors(Some(number), |rest| Some(rest >> 7).filter(|&it| it != 0));
    rests.map(|rest| rest as u8 & 0x7f | u8::from(rest >= 0x80) << 7)
}

/// A value that is unpacked when it is first used.
pub struct Lazy<T: 'static> {
    cell: Cell<T>,
    image: &'static Image,
    number: usize,
}

impl<T: Stored> Lazy<T> {
    pub const fn packed(image: &'static Image, number: usize) -> Self {
        Self { cell: Cell::new(), image, number }
    }

    /// For tables that are compiled at run time.
    pub fn ready(value: &'static T) -> Self {
        let lazy = Self::packed(&NO_IMAGE, 0);
        lazy.cell.get_or_init(|| value);
        lazy
    }

    #[inline(always)]
    pub fn force(&self) -> &'static T {
        self.cell.get().unwrap_or_else(|| self.unpack())
    }

    #[cold]
    fn unpack(&self) -> &'static T {
        self.cell.get_or_init(|| self.image.value(self.number))
    }
}

impl<T: Stored> Deref for Lazy<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.force()
    }
}

impl<T: Stored + fmt::Debug> fmt::Debug for Lazy<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.force().fmt(f)
    }
}

/// Values that are each unpacked when first used.
pub struct LazyList<T: 'static> {
    cells: &'static [Cell<T>],
    image: &'static Image,
    /// Where in the image the list of their numbers starts.
    numbers: usize,
}

impl<T: Stored> LazyList<T> {
    pub const fn packed(cells: &'static [Cell<T>], image: &'static Image, numbers: usize) -> Self {
        Self { cells, image, numbers }
    }

    /// For tables that are compiled at run time.
    pub fn ready(values: impl IntoIterator<Item = &'static T>) -> Self {
        let cells = values.into_iter().map(|value| Lazy::ready(value).cell);
        Self::packed(Box::leak(cells.collect()), &NO_IMAGE, 0)
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &'static T {
        self.cells[index].get().unwrap_or_else(|| self.unpack(index))
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &'static T> {
        (0..self.cells.len()).map(|index| self.get(index))
    }

    #[cold]
    fn unpack(&self, index: usize) -> &'static T {
        self.cells[index].get_or_init(|| self.image.value(self.image.listed(self.numbers, index)))
    }
}

impl<T> Clone for LazyList<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for LazyList<T> {}

// A cell is either empty or whole, so a panic cannot leave one half written.
impl<T> RefUnwindSafe for Lazy<T> {}
impl<T> RefUnwindSafe for LazyList<T> {}
impl<T> core::panic::UnwindSafe for LazyList<T> {}
