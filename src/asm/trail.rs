//! What the result of a statement has depended on, besides its text.
//!
//! Each statement starts in doubt, and only one that is known to be *pure* lifts that. A pure
//! statement reads nothing but constants, and does nothing but append code and use registers.

use alloc::vec::Vec;
use core::cell::{Cell, Ref, RefCell};

use super::symbols::SymbolId;

/// How many reads are followed. A statement with more stays in doubt.
const MAX_READS: usize = 1024;

/// A constant, and the value that it had.
pub type Read = (SymbolId, i64);

/// It is written through shared references, since looking a constant up takes no more.
#[derive(Debug, Default)]
pub struct Trail {
    reads: RefCell<Vec<Read>>,
    doubts: Cell<u64>,
}

/// A place on a [`Trail`].
#[derive(Debug, Clone, Copy)]
pub struct Mark {
    reads: usize,
    doubts: u64,
}

impl Trail {
    #[inline]
    pub fn mark(&mut self) -> Mark {
        Mark { reads: self.reads.get_mut().len(), doubts: self.doubts.get() }
    }

    /// The constants that were read since `mark`, if all that happened since was pure.
    #[inline]
    pub fn since(&self, mark: Mark) -> Option<Ref<'_, [Read]>> {
        let is_pure = self.doubts.get() == mark.doubts;
        is_pure.then(|| Ref::map(self.reads.borrow(), |reads| &reads[mark.reads..]))
    }

    #[inline]
    pub fn read(&self, read: Read) {
        let mut reads = self.reads.borrow_mut();
        if reads.len() == MAX_READS {
            reads.clear();
            self.doubt();
        }
        reads.push(read);
    }

    /// Keeps all the statements that are under way from counting as pure.
    #[inline]
    pub fn doubt(&self) {
        self.doubts.set(self.doubts.get() + 1);
    }

    /// Lifts the doubt that the current statement started with, and no other.
    #[inline]
    pub fn vouch(&mut self) {
        *self.doubts.get_mut() -= 1;
    }

    /// Forgets the reads. No statement may be under way.
    #[inline]
    pub fn restart(&mut self) {
        self.reads.get_mut().clear();
    }
}
