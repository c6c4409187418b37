//! Wait instructions, read as counts and written from them.

use alloc::vec::Vec;
use core::cell::OnceCell;
use core::cmp::Reverse;

use super::{blank, has, members};
use crate::ir::Inst;
use crate::table::{WaitInstruction, Waits};
use crate::{Arch, Instruction, Result};

/// How low each of some counters must fall.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    counters: u32,
    /// Zero for the others.
    values: [u8; u32::BITS as usize],
}

impl Counts {
    /// Each of these counters down to zero.
    pub fn drain(counters: u32) -> Self {
        Self { counters, ..Self::default() }
    }

    /// The set of its counters.
    pub fn counters(&self) -> u32 {
        self.counters
    }

    pub fn get(&self, counter: u8) -> Option<u8> {
        has(self.counters, counter).then(|| self.values[usize::from(counter)])
    }

    /// Each counter with its count.
    pub fn iter(&self) -> impl Iterator<Item = (u8, u8)> {
        members(self.counters).map(|counter| (counter, self.values[usize::from(counter)]))
    }

    /// Only the counters in this set.
    pub fn only(&self, counters: u32) -> Self {
        self.iter().filter(|&(counter, _)| has(counters, counter)).collect()
    }
}

/// The lowest count for a counter wins.
impl FromIterator<(u8, u8)> for Counts {
    fn from_iter<I: IntoIterator<Item = (u8, u8)>>(counts: I) -> Self {
        let mut all = Self::default();
        for (counter, count) in counts {
            all.values[usize::from(counter)] = all.get(counter).map_or(count, |it| it.min(count));
            all.counters |= 1 << counter;
        }
        all
    }
}

/// The wait instructions of an architecture.
pub struct WaitForms {
    arch: &'static Arch,
    pub model: &'static Waits,
    /// The bits of each before it has any counts.
    blanks: Vec<OnceCell<Result<u128>>>,
}

impl WaitForms {
    pub fn new(arch: &'static Arch, model: &'static Waits) -> Self {
        Self { arch, model, blanks: model.instructions.iter().map(|_| OnceCell::new()).collect() }
    }

    /// What `inst` waits for, if it is one of them.
    #[inline]
    pub fn read(&self, inst: &Inst) -> Option<Counts> {
        self.read_in_role(inst, inst.role()?)
    }

    fn read_in_role(&self, inst: &Inst, role: &str) -> Option<Counts> {
        let counters = self.model.counters;
        let form = self.model.instructions.iter().find(|form| form.role == role)?;
        let bits = inst.instruction().source(inst.instruction().shape()).bits;
        if form.counts.is_empty() && form.drains.is_empty() {
            return Some(Counts::drain(super::set_of(counters, |_| true)));
        }
        let counts = form.counts.iter().filter_map(|&(counter, field)| {
            let count = u8::try_from(field.get(bits)).ok()?;
            (count < counters[usize::from(counter)].max).then_some((counter, count))
        });
        let drained = form.drains.iter().filter(|(_, field)| field.get(bits) == 0);
        let counts = counts.chain(drained.map(|&(counter, _)| (counter, 0)));
        // With other operands, such as a register that adds to the count, it promises nothing.
        form.fill.iter().all(|&(field, value)| field.get(bits) == value).then(|| counts.collect())
    }

    /// As few instructions as it takes to wait for `counts`.
    pub fn write(&self, counts: Counts) -> Result<Vec<Instruction>> {
        let (mut left, mut written) = (counts.counters, Vec::new());
        while let Some((index, covered)) = self.best_for(left) {
            written.push(self.encode(index, counts.only(covered))?);
            left &= !covered;
        }
        Ok(written)
    }

    /// The instruction that takes the most of these counters and the fewest others, and which of
    /// them it takes.
    fn best_for(&self, counters: u32) -> Option<(usize, u32)> {
        let forms = self.model.instructions.iter().map(counters_of).enumerate();
        let (index, taken) =
            forms.filter(|(_, taken)| taken & counters != 0).min_by_key(|(_, taken)| {
                (Reverse((taken & counters).count_ones()), taken.count_ones())
            })?;
        Some((index, taken & counters))
    }

    fn encode(&self, index: usize, counts: Counts) -> Result<Instruction> {
        let form = &self.model.instructions[index];
        let bits = self.blanks[index].get_or_init(|| blank(self.arch, form.role)).clone()?;
        let counts = form.counts.iter().map(|&(counter, field)| {
            let max = self.model.counters[usize::from(counter)].max;
            (field, counts.get(counter).unwrap_or(max).into())
        });
        let fields = counts.chain(form.fill.iter().copied());
        let bits = fields.fold(bits, |bits, (field, value)| field.set(bits, value));
        self.arch.decode(&bits.to_le_bytes())
    }
}

/// The counters that `form` may be written for.
fn counters_of(form: &WaitInstruction) -> u32 {
    form.counts.iter().filter(|_| !form.input_only).fold(0, |set, (counter, _)| set | 1 << counter)
}
