//! A short list on the stack.

use core::fmt;
use core::ops::{Deref, DerefMut};

pub(super) use crate::table::CAPACITY;

/// Unlike `ArrayVec` it has no destructor, and its `push` is inlined. Both show in each line's cost.
#[derive(Clone)]
pub(crate) struct Few<T> {
    items: [T; CAPACITY],
    length: usize,
}

impl<T: Copy> Few<T> {
    /// An empty list, whose room holds `filler`.
    #[inline(always)]
    pub const fn new(filler: T) -> Self {
        Self { items: [filler; CAPACITY], length: 0 }
    }

    /// Appends `item`, unless the list is full.
    #[inline(always)]
    pub fn push(&mut self, item: T) -> Option<()> {
        *self.items.get_mut(self.length)? = item;
        self.length += 1;
        Some(())
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.length = 0;
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        let old = self.clone();
        self.clear();
        old.iter().filter(|item| keep(item)).for_each(|&item| _ = self.push(item));
    }
}

impl<T> Deref for Few<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.items[..self.length]
    }
}

impl<T> DerefMut for Few<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[..self.length]
    }
}

impl<T: fmt::Debug> fmt::Debug for Few<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
