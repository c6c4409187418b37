//! The model of time behind the timeline and the scheduler: one wave that issues in order.

use alloc::collections::VecDeque;
use alloc::vec;
use alloc::vec::Vec;

use super::{WaitForms, has, set_of};
use crate::Arch;
use crate::ir::{Inst, register_units};
use crate::table::Guarded;

/// When an instruction runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Times {
    /// How many cycles nothing could issue before it.
    pub stall: u64,
    /// The cycle in which it issues, counted from 0.
    pub issue: u64,
    /// The first cycle in which its results can be used.
    pub done: u64,
}

#[derive(Clone, Copy, Default)]
struct Result {
    ready: u64,
    /// Whether it comes from memory, so that it must not be overwritten before then either.
    is_late: bool,
}

pub struct Clock {
    /// The first cycle in which the next instruction can issue.
    pub now: u64,
    /// The cycle by which all so far is done.
    pub end: u64,
    /// By register.
    results: Vec<Result>,
    forms: Option<WaitForms>,
    /// The counters that fall when an operation is done. The others fall sooner, at no known time.
    timed: u32,
    /// For each counter and each count, the cycle in which a wait for that count ends.
    counted: Vec<VecDeque<u64>>,
}

impl Clock {
    pub fn new(arch: &'static Arch) -> Self {
        let model = super::wait_model(arch).ok();
        let queues = model.iter().flat_map(|model| model.queues);
        let queues = queues.filter(|queue| queue.guards == Guarded::Results && queue.modes == 0);
        Self {
            now: 0,
            end: 0,
            results: vec![Result::default(); register_units(arch)],
            forms: model.map(|model| WaitForms::new(arch, model)),
            timed: queues.fold(0, |set, queue| set | 1 << queue.counter),
            counted: vec![VecDeque::new(); model.map_or(0, |model| model.counters.len())],
        }
    }

    /// The first cycle in which nothing that has issued holds `inst` back.
    pub fn earliest(&self, inst: &Inst) -> u64 {
        let mut earliest = 0;
        for used in inst.uses() {
            let results = self.results[used.units()].iter();
            let awaited = results.filter(|it| used.is_read() | it.is_late);
            earliest = awaited.fold(earliest, |cycle, result| cycle.max(result.ready));
        }
        let Some(counts) = self.forms.as_ref().and_then(|forms| forms.read(inst)) else {
            return earliest;
        };
        let awaited = counts.iter().filter_map(|(counter, count)| {
            self.counted[usize::from(counter)].get(usize::from(count)).copied()
        });
        awaited.fold(earliest, u64::max)
    }

    pub fn issue(&mut self, inst: &Inst) -> Times {
        let issue = self.earliest(inst).max(self.now);
        let done = issue + u64::from(inst.latency.max(inst.issue));
        let times = Times { stall: issue - self.now, issue, done };
        (self.now, self.end) = (issue + u64::from(inst.issue), self.end.max(done));
        let is_late = !inst.counters().is_empty();
        for used in inst.uses().iter().filter(|used| used.is_write()) {
            self.results[used.units()].fill(Result { ready: done, is_late });
        }
        let counters =
            self.forms.as_ref().filter(|_| is_late).map_or(&[][..], |it| it.model.counters);
        let joined = self.timed & set_of(counters, |it| inst.counters().contains(&it.name));
        for ((index, counter), counted) in (0..).zip(counters).zip(&mut self.counted) {
            if has(joined, index) {
                counted.push_front(counted.front().map_or(done, |&before| before.max(done)));
                counted.truncate(counter.max.into());
            }
        }
        times
    }

    /// The cycles that `instructions` take, each run once in turn.
    pub fn estimate<'a>(arch: &'static Arch, instructions: impl Iterator<Item = &'a Inst>) -> u64 {
        let mut clock = Self::new(arch);
        instructions.for_each(|inst| _ = clock.issue(inst));
        clock.end
    }
}
