//! The model of time behind the timeline and the scheduler: one wave that issues in order.

use alloc::collections::VecDeque;
use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use super::{Cost, Counts, Figures, members};
use crate::Arch;
use crate::ir::register_units;
use crate::table::{Hold, ResultOrder, WaitCounter};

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
    /// The part of the stall in which its units were free, and earlier results held it back.
    pub(in crate::ir) starved: u64,
    /// For how many cycles it issues.
    pub(in crate::ir) issuing: u16,
    holds: &'static [Hold],
}

impl Times {
    /// Each unit that it holds, and in which cycles.
    pub fn holds(&self) -> impl Iterator<Item = (&'static str, Range<u64>)> + use<> {
        let issue = self.issue;
        self.holds.iter().map(move |hold| (hold.name, issue..issue + u64::from(hold.cycles)))
    }
}

/// Which side a clock takes where the sources disagree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// The tables, as the timeline shows them.
    Tables,
    /// Their figures, with no result held back by another.
    Free,
    /// The figures of the second source, with every order of results that some source claims.
    Disputed,
}

impl View {
    /// Each at the place of its number.
    pub const ALL: [Self; 3] = [Self::Tables, Self::Free, Self::Disputed];

    pub fn figures<'a>(self, cost: &'a Cost<'_>) -> &'a Figures {
        if self == Self::Disputed { &cost.disputed } else { &cost.figures }
    }

    /// How long after its issue it takes its turn among the results that keep their order.
    fn turn(self, cost: &Cost<'_>) -> Option<u64> {
        let has_turn = match cost.figures.holds.first()?.order {
            ResultOrder::Free => false,
            ResultOrder::Kept => self != Self::Free,
            ResultOrder::Disputed => self == Self::Disputed,
        };
        // The order is the second source's claim, and so goes by its latencies.
        has_turn.then_some(cost.disputed.latency.into())
    }
}

#[derive(Clone, Copy, Default)]
struct Value {
    ready: u64,
    /// How much sooner a reader on `unit` has it.
    lead: u16,
    unit: Option<u8>,
    is_late: bool,
}

#[derive(Clone)]
pub struct Clock {
    pub view: View,
    /// The first cycle in which the next instruction can issue.
    pub now: u64,
    /// The cycle by which all so far is done.
    pub end: u64,
    /// By register.
    values: Vec<Value>,
    /// The cycle in which each unit is free.
    units: [u64; Hold::UNITS],
    /// When the latest result that keeps its order comes.
    last_turn: u64,
    counters: &'static [WaitCounter],
    /// For each counter and each count, the cycle in which a wait for that count ends.
    counted: Vec<VecDeque<u64>>,
}

impl Clock {
    pub fn new(arch: &'static Arch, view: View) -> Self {
        let counters = super::wait_model(arch).map_or(&[][..], |model| model.counters);
        Self {
            view,
            now: 0,
            end: 0,
            values: vec![Value::default(); register_units(arch)],
            units: [0; Hold::UNITS],
            last_turn: 0,
            counters,
            counted: vec![VecDeque::new(); counters.len()],
        }
    }

    /// The first cycle in which its operands are there, and its counters have fallen.
    pub fn supplied(&self, cost: &Cost<'_>) -> u64 {
        let (unit, mut cycle) = (cost.figures.unit(), self.fallen(&cost.counts));
        for used in cost.uses {
            for value in self.values[used.units()].iter().filter(|it| used.is_read() | it.is_late) {
                let lead = if value.unit == unit { value.lead } else { 0 };
                cycle = cycle.max(value.ready - u64::from(lead));
            }
        }
        cycle
    }

    /// The cycle in which a wait for `counts` ends.
    pub fn fallen(&self, counts: &Counts) -> u64 {
        let end = |(counter, count): (u8, u8)| self.counted[usize::from(counter)].get(count.into());
        counts.iter().filter_map(end).fold(0, |latest, &it| latest.max(it))
    }

    /// The first cycle from now in which its units are free.
    fn vacant(&self, cost: &Cost<'_>) -> u64 {
        let holds = self.view.figures(cost).holds.iter();
        holds.fold(self.now, |cycle, hold| cycle.max(self.units[usize::from(hold.unit)]))
    }

    /// The first cycle from now in which it could issue, if it were supplied.
    pub fn admitted(&self, cost: &Cost<'_>) -> u64 {
        let in_turn = self.view.turn(cost).map_or(0, |turn| self.last_turn.saturating_sub(turn));
        self.vacant(cost).max(in_turn)
    }

    pub fn issue(&mut self, cost: &Cost<'_>) -> Times {
        let figures = self.view.figures(cost);
        let issue = self.supplied(cost).max(self.admitted(cost));
        let done = issue + u64::from(figures.latency);
        let times = Times {
            stall: issue - self.now,
            issue,
            done,
            starved: issue - self.vacant(cost),
            issuing: figures.issue,
            holds: figures.holds,
        };
        (self.now, self.end) = (issue + u64::from(figures.issue), self.end.max(done));
        for hold in figures.holds {
            self.units[usize::from(hold.unit)] = issue + u64::from(hold.cycles);
        }
        self.last_turn = self.view.turn(cost).map_or(self.last_turn, |turn| issue + turn);
        let (lead, unit) = (figures.latency - figures.chained, figures.unit());
        for used in cost.uses.iter().filter(|used| used.is_write()) {
            self.values[used.units()].fill(Value {
                ready: done,
                lead,
                unit,
                is_late: cost.is_late,
            });
        }
        for counter in members(cost.counters).map(usize::from) {
            let counted = &mut self.counted[counter];
            counted.push_front(counted.front().map_or(done, |&before| before.max(done)));
            counted.truncate(self.counters[counter].max.into());
        }
        times
    }
}
