//! The predefined symbols that count how much of each register file the code uses so far.

use alloc::vec::Vec;

use super::symbols::{SymbolId, Symbols};
use crate::{Register, RegisterFile};

const LETTERS: usize = 32;

struct Counter {
    file: &'static RegisterFile,
    symbol: SymbolId,
    /// What the symbol is at least.
    reached: u32,
}

#[derive(Default)]
pub struct Usage {
    counters: Vec<Counter>,
    /// How many registers can be used without raising a symbol, by the first letter of their
    /// prefix. Each operand asks this, and a search by file would cost a mispredicted branch.
    free: [u32; LETTERS],
}

#[inline]
fn letter(file: &RegisterFile) -> usize {
    usize::from(file.prefix.padded()[0]) % LETTERS
}

impl Usage {
    pub fn add(&mut self, file: &'static RegisterFile, symbol: SymbolId) {
        self.counters.push(Counter { file, symbol, reached: 0 });
        self.free = Default::default();
    }

    /// Restarts the count in `new` when the source assigns to the counting symbol `old`.
    pub fn restart(&mut self, old: SymbolId, new: SymbolId) {
        for counter in self.counters.iter_mut().filter(|it| it.symbol == old) {
            (counter.symbol, counter.reached, self.free) = (new, 0, Default::default());
        }
    }

    #[inline]
    pub fn note(&mut self, register: &Register, symbols: &mut Symbols) {
        if register.indices().end > self.free[letter(register.file)] {
            self.raise(*register, symbols);
        }
    }

    #[cold]
    fn raise(&mut self, register: Register, symbols: &mut Symbols) {
        for counter in self.counters.iter_mut().filter(|it| it.file == register.file) {
            counter.reached = counter.reached.max(register.indices().end);
            symbols.raise(counter.symbol, counter.reached.into());
        }
        let alike = self.counters.iter().filter(|it| letter(it.file) == letter(register.file));
        self.free[letter(register.file)] = alike.map(|it| it.reached).min().unwrap_or(u32::MAX);
    }
}
