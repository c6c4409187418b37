//! Register files, and registers in them.

use core::fmt;
use core::hash::{Hash, Hasher};
use core::ops::{Range, RangeInclusive};

use macro_rules_attribute::derive;

use super::Short;
use super::stored::Store;

/// A set of numbered registers, such as the vector registers or the two halves of a mask.
pub struct RegisterFile {
    #[doc(hidden)]
    pub name: &'static str,
    /// Empty if registers have names only.
    #[doc(hidden)]
    pub prefix: Short,
    #[doc(hidden)]
    pub count: u16,
    /// What follows a register to pick its low or its high half.
    #[doc(hidden)]
    pub halves: Option<[&'static str; 2]>,
    /// Each name with its first register and count. A name is printed in place of a number.
    #[doc(hidden)]
    pub names: &'static [(&'static str, (u16, u8))],
}

impl RegisterFile {
    /// Its name in the definitions, such as `vgpr`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// How many registers it has. An operand's field may reach fewer.
    pub fn count(&self) -> u16 {
        self.count
    }

    /// One register. Whether it exists is checked when it is encoded.
    pub const fn at(&'static self, index: u16) -> Register {
        Register { file: self, index, count: 1, half: None }
    }

    /// Adjacent registers.
    pub fn range(&'static self, range: RangeInclusive<u16>) -> Register {
        Register { count: u8::try_from(range.len()).unwrap_or(u8::MAX), ..self.at(*range.start()) }
    }
}

impl PartialEq for RegisterFile {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        core::ptr::eq(self, other)
    }
}

impl Eq for RegisterFile {}

impl Hash for RegisterFile {
    fn hash<H: Hasher>(&self, state: &mut H) {
        core::ptr::hash(self, state);
    }
}

impl fmt::Debug for RegisterFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// Half of a register.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Store!)]
pub enum Half {
    /// The less significant half.
    Low,
    /// The more significant half.
    High,
}

/// One register, half of one, or several adjacent ones.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Store!)]
pub struct Register {
    /// The file it is in.
    pub file: &'static RegisterFile,
    /// The number of the first register.
    pub index: u16,
    /// How many registers.
    pub count: u8,
    /// Which half, for a 16-bit operand that says.
    pub half: Option<Half>,
}

impl Register {
    /// The same register's low or high half.
    #[must_use]
    pub const fn with_half(self, half: Half) -> Self {
        Self { half: Some(half), ..self }
    }

    /// The numbers of its registers.
    #[inline]
    pub fn indices(self) -> Range<u32> {
        self.index.into()..u32::from(self.index) + u32::from(self.count)
    }

    /// Whether the two have a register in common. Halves count as their whole register.
    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        let (ours, theirs) = (self.indices(), other.indices());
        self.file == other.file && ours.start < theirs.end && theirs.start < ours.end
    }
}
