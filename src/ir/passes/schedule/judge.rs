//! How long a trace takes, and when one order counts as faster than another.

use alloc::vec;
use alloc::vec::Vec;

use super::regions::Order;
use super::traces::{Trace, Traces};
use super::wave::{Machine, Mending, Wave};
use crate::ir::Promises;
use crate::ir::analysis::{Code, Rules, View, trips_to_settle};
use crate::table::Hold;

/// A gain below this part of a trace's work is within the error of the tables.
const MARGIN: f64 = 1.0 / 32.0;

/// The part of its cycles that a trace may lose without counting as slower.
const TOLERANCE: f64 = 0.01;

/// The cycles that a block may lose besides by the second source. That charges for each change from
/// one unit to another, and those at a block's ends depend on the path.
const EDGES: f64 = 16.0;

/// An order that saves this part of a trace's cycles need only gain more than it loses.
const DECISIVE: f64 = 1.0 / 3.0;

/// The cycles of a trace in each view.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cycles {
    tables: f64,
    free: f64,
    disputed: f64,
    /// What its busiest unit, or issuing, takes. No order of it is faster.
    work: f64,
    is_loop: bool,
}

impl Cycles {
    /// Those of `trace`, with these orders of its blocks, when it starts in the state `wave`. The
    /// wave is left at its end.
    pub fn of(machine: &Machine<'_>, wave: &mut Wave, trace: &Trace, orders: &[Order<'_>]) -> Self {
        let times = |wave: &Wave| Vec::from_iter(wave.clocks.iter().map(|clock| clock.now));
        let (start, end, trips) = if trace.is_loop {
            let trips = trips_to_settle(orders.iter().map(Vec::len).sum());
            let mut run = |trips| {
                (0..trips).for_each(|_| run_trip(machine, wave, trace, orders));
                times(wave)
            };
            (run(trips + 1), run(trips), trips)
        } else {
            machine.enter(wave, trace.first);
            (times(wave), machine.run_all(wave, &orders[0]), 1)
        };
        let of = |view: View| (end[view as usize] - start[view as usize]) as f64 / trips as f64;
        Self {
            tables: of(View::Tables),
            free: of(View::Free),
            disputed: of(View::Disputed),
            work: work(machine, orders) as f64,
            is_loop: trace.is_loop,
        }
    }

    /// Whether another order might gain enough.
    pub fn has_room(&self) -> bool {
        self.tables.min(self.free) - self.work > self.work * MARGIN
    }

    /// Whether it is clearly faster than `old`, also if results keep no order, and loses little
    /// enough by the second source.
    pub fn improves_on(&self, old: &Self) -> bool {
        let gain = (old.tables - self.tables).min(old.free - self.free);
        let tolerated = old.disputed * TOLERANCE + if old.is_loop { 0.0 } else { EDGES };
        let earned = if gain >= old.tables * DECISIVE { gain } else { 0.0 };
        gain > old.work * MARGIN && self.disputed - old.disputed <= tolerated.max(earned)
    }

    /// Whether it is slower than `old`, by either source.
    pub fn lags(&self, old: &Self) -> bool {
        let lags = |new: f64, old: f64| new - old > old * TOLERANCE;
        lags(self.tables, old.tables) || lags(self.disputed, old.disputed)
    }

    /// Of two orders that both gain, the one with the lower rank is taken.
    pub fn rank(&self) -> f64 {
        self.tables + self.disputed
    }
}

pub fn run_trip(machine: &Machine<'_>, wave: &mut Wave, trace: &Trace, orders: &[Order<'_>]) {
    for (&block, order) in trace.blocks.iter().zip(orders) {
        machine.enter(wave, block);
        order.iter().for_each(|site| machine.run(wave, site));
    }
}

fn work(machine: &Machine<'_>, orders: &[Order<'_>]) -> u64 {
    let (mut issuing, mut units) = (0, [0; Hold::UNITS]);
    for figures in orders.iter().flatten().map(|site| machine.cost(site).figures) {
        issuing += u64::from(figures.issue);
        figures.holds.iter().for_each(|it| units[usize::from(it.unit)] += u64::from(it.cycles));
    }
    units.into_iter().fold(issuing, u64::max)
}

/// The cycles of a function as it is written, with only what later passes will add.
pub struct Survey {
    pub traces: Vec<Cycles>,
    /// By the tables, for each block once.
    pub once: u64,
}

impl Survey {
    pub fn new(code: &Code<'_>, traces: &Traces, to_come: Promises) -> Self {
        let rules = |promise| to_come.contains(promise).then_some(Rules::Strict);
        let mending = Mending { waits: rules(Promises::WAITS), padding: rules(Promises::PADDING) };
        let machine = Machine::new(code, traces, mending);
        let (mut wave, mut all) = (machine.start(), vec![Cycles::default(); traces.all.len()]);
        for (block, &owner) in traces.owners.iter().enumerate() {
            let trace = &traces.all[owner];
            let orders =
                || Vec::from_iter(trace.blocks.iter().map(|&it| code.block(it).iter().collect()));
            if !trace.is_loop {
                all[owner] = Cycles::of(&machine, &mut wave, trace, &orders());
                continue;
            } else if block == trace.first {
                all[owner] = Cycles::of(&machine, &mut wave.clone(), trace, &orders());
            }
            machine.enter(&mut wave, block);
            code.block(block).iter().for_each(|site| machine.run(&mut wave, site));
        }
        Self { traces: all, once: wave.clocks[View::Tables as usize].end }
    }
}
