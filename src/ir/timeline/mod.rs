//! When each instruction issues and is done, as the tables' cycles have it.

mod draw;
mod pick;

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::fmt;

use super::analysis::{Clock, Costs, Times, View, longest_trip, trips_to_settle};
use super::{Cfg, Function, Inst, Item};
use crate::{Arch, Class, Timing};

/// An estimate for one wave that runs a function, or one trip round a loop.
///
/// Instructions issue in order. One stalls until its units are free and the results that it reads
/// are there, and a wait until its counters have fallen. `Display` draws it.
///
/// ```
/// use isaform::gfx1250::ARCH;
/// use isaform::ir::{Bound, Module, Timeline};
///
/// let code = ["ds_load_b32 v1, v0", "v_mov_b32 v2, v1"].map(|line| ARCH.parse(line).unwrap());
/// let module = Module::from_instructions(code);
/// let timeline = Timeline::new(ARCH, &module.functions[0]);
/// assert_eq!((timeline.cycles(), timeline.stalls(), timeline.bound()), (57, 51, Bound::Latency));
/// ```
#[derive(Debug, Clone)]
pub struct Timeline<'a> {
    function: &'a Function,
    blocks: Vec<usize>,
    rows: Vec<(&'a Inst, Times)>,
    cycles: u64,
    is_loop: bool,
}

/// What takes the most cycles of a [`Timeline`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Bound {
    /// The unit of this name.
    Unit(&'static str),
    /// Issuing the instructions, one after the other.
    Issue,
    /// Stalling for results.
    Latency,
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Unit(name) => name,
            Self::Issue => "issue",
            Self::Latency => "latency",
        })
    }
}

impl<'a> Timeline<'a> {
    /// Whether the definitions of `arch` have timings. Without them an estimate says nothing.
    pub fn is_known(arch: &'static Arch) -> bool {
        arch.opcodes().any(|opcode| opcode.timing() != Timing::UNKNOWN)
    }

    /// The estimate for each block of `function` once, in the order of the code. The padding after
    /// the code is left out.
    pub fn new(arch: &'static Arch, function: &'a Function) -> Self {
        let (mut costs, mut clock) = (Costs::new(arch), Clock::new(arch, View::Tables));
        let rows = without_padding(function).map(|it| (it, clock.issue(&costs.of(it)))).collect();
        let blocks = (0..function.blocks.len()).collect();
        Self { function, blocks, rows, cycles: clock.end, is_loop: false }
    }

    /// The estimate for one trip round a loop in its steady state. `blocks` are those of the loop,
    /// with its header first. Where the body branches, the trip takes the longest way, and it runs
    /// an inner loop at most once.
    ///
    /// # Panics
    ///
    /// If `cfg` is not the graph of `function`, or that has no such blocks.
    pub fn of_loop(
        arch: &'static Arch,
        function: &'a Function,
        cfg: &Cfg,
        blocks: &[usize],
    ) -> Self {
        let blocks = longest_trip(function, cfg, blocks);
        let (mut costs, mut clock) = (Costs::new(arch), Clock::new(arch, View::Tables));
        let body = || blocks.iter().flat_map(|&block| function.blocks[block].instructions());
        let costs: Vec<_> = body().map(|inst| costs.of(inst)).collect();
        let trips = trips_to_settle(costs.len());
        let mut run = |trips| {
            (0..trips).flat_map(|_| &costs).for_each(|cost| _ = clock.issue(cost));
            clock.now
        };
        let (settled, start) = (run(trips + 1), run(trips - 1));
        let from_start = |mut times: Times| {
            (times.issue, times.done) = (times.issue - start, times.done - start);
            times
        };
        let rows = body().zip(costs.iter().map(|cost| from_start(clock.issue(cost)))).collect();
        let cycles = (clock.now - settled).div_ceil(trips);
        Self { function, blocks, rows, cycles, is_loop: true }
    }

    /// How long it takes until all is done; of a loop, the mean time from one trip to the next.
    pub fn cycles(&self) -> u64 {
        self.cycles
    }

    /// How many of those cycles an instruction was held back.
    pub fn stalls(&self) -> u64 {
        match self.is_loop {
            true => self.cycles.saturating_sub(self.issuing()),
            false => self.total(|times| times.stall),
        }
    }

    /// The indices of the blocks that run, in their order.
    pub fn blocks(&self) -> &[usize] {
        &self.blocks
    }

    /// Each instruction with its times. Those of a loop count from the start of the trip.
    pub fn rows(&self) -> impl Iterator<Item = (&'a Inst, Times)> {
        self.rows.iter().copied()
    }

    /// Each unit that is held, and for how many cycles, from the busiest on.
    pub fn units(&self) -> Vec<(&'static str, u64)> {
        let mut units = BTreeMap::new();
        for (unit, cycles) in self.rows.iter().flat_map(|(_, times)| times.holds()) {
            *units.entry(unit).or_default() += cycles.end - cycles.start;
        }
        let mut units = Vec::from_iter(units);
        units.sort_by_key(|&(_, cycles)| Reverse(cycles));
        units
    }

    /// What takes the most cycles.
    pub fn bound(&self) -> Bound {
        let starved = self.stalls().saturating_sub(self.total(|it| it.stall - it.starved));
        let unit = self.units().first().map(|&(name, cycles)| (cycles, Bound::Unit(name)));
        // Of equals, the last wins.
        let all = [(starved, Bound::Latency), (self.issuing(), Bound::Issue)].into_iter();
        all.chain(unit).max_by_key(|&(cycles, _)| cycles).map_or(Bound::Issue, |(_, bound)| bound)
    }

    fn issuing(&self) -> u64 {
        self.total(|times| times.issuing.into())
    }

    fn total(&self, part: impl Fn(&Times) -> u64) -> u64 {
        self.rows.iter().map(|(_, times)| part(times)).sum()
    }
}

/// The instructions of `function`, less those that only fill the space after an end or a jump.
fn without_padding(function: &Function) -> impl Iterator<Item = &Inst> {
    let mut is_past_code = false;
    function.items().filter_map(move |item| {
        is_past_code &= !matches!(item, Item::Label(_));
        let inst = item.inst()?;
        let is_padding = is_past_code && (inst.is(Class::End) || inst.is(Class::Hint));
        is_past_code = is_padding || !inst.falls_through();
        (!is_padding).then_some(inst)
    })
}
