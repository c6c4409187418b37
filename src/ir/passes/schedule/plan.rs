//! Picks an order for each trace.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use super::judge::{Cycles, run_trip};
use super::list::Region;
use super::regions::{Order, Regions};
use super::rewrite::has_padding;
use super::traces::{Trace, Traces};
use super::wave::{Machine, Mending, Wave};
use crate::ir::Promises;
use crate::ir::analysis::{Code, Dependences, Rules, View};

/// The new order of each block that has one.
pub struct Plan<'a> {
    orders: Vec<Option<Order<'a>>>,
}

impl<'a> Plan<'a> {
    pub fn new(
        code: &'a Code<'a>,
        regions: &'a Regions<'a>,
        traces: &Traces,
        to_come: Promises,
    ) -> Self {
        let rules = |is_strict| Some(if is_strict { Rules::Strict } else { Rules::Certain });
        let mending = Mending {
            waits: rules(to_come.contains(Promises::WAITS)),
            padding: rules(to_come.contains(Promises::PADDING) || has_padding(code)),
        };
        let machine = Machine::new(code, traces, mending);
        let (mut dependences, mut wave) = (Dependences::new(code), machine.start());
        let mut plan = Self { orders: vec![None; regions.orders.len()] };
        for (block, old) in regions.orders.iter().enumerate() {
            if let Some(trace) = traces.starting_at(block).map(|it| &traces.all[it]) {
                let planner = Planner { machine: &machine, regions, trace, wave: &wave };
                let orders = planner.best(&mut dependences).unwrap_or_default();
                for (&block, order) in trace.blocks.iter().zip(orders) {
                    plan.orders[block] =
                        (!is_same(&order, &regions.orders[block])).then_some(order);
                }
            }
            machine.enter(&mut wave, block);
            plan.order(block).unwrap_or(old).iter().for_each(|site| machine.run(&mut wave, site));
        }
        plan
    }

    pub fn order(&self, block: usize) -> Option<&Order<'a>> {
        self.orders[block].as_ref()
    }

    pub fn is_empty(&self) -> bool {
        self.orders.iter().all(Option::is_none)
    }

    pub fn changes(&self, trace: &Trace) -> bool {
        trace.blocks.iter().any(|&block| self.orders[block].is_some())
    }

    pub fn take_back(&mut self, trace: &Trace) {
        trace.blocks.iter().for_each(|&block| self.orders[block] = None);
    }
}

fn is_same(a: &Order<'_>, b: &Order<'_>) -> bool {
    a.iter().map(|site| site.id).eq(b.iter().map(|site| site.id))
}

/// A region, and where it lies in the order of its block.
type Placed<'a> = (Range<usize>, Region<'a>);

struct Planner<'a, 'p> {
    machine: &'p Machine<'a>,
    regions: &'a Regions<'a>,
    trace: &'p Trace,
    /// The state in which the trace starts.
    wave: &'p Wave,
}

impl<'a> Planner<'a, '_> {
    /// An order for each block of the trace, if some are clearly faster than the input's.
    fn best(&self, dependences: &mut Dependences<'_>) -> Option<Vec<Order<'a>>> {
        let Self { machine, regions, trace, wave } = *self;
        trace.blocks.iter().find(|&&block| !regions.spans[block].is_empty())?;
        let cycles = |orders: &[_]| Cycles::of(machine, &mut wave.clone(), trace, orders);
        let input: Vec<_> = trace.blocks.iter().map(|&it| regions.orders[it].clone()).collect();
        let old = Some(cycles(&input)).filter(Cycles::has_room)?;
        let placed = trace.blocks.iter().map(|&block| {
            let sites = |span: &Range<usize>| &regions.orders[block][span.clone()];
            let spans = regions.spans[block].iter();
            spans.map(|it| (it.clone(), Region::new(sites(it), machine, dependences))).collect()
        });
        let placed: Vec<Vec<_>> = placed.collect();
        let mut best = None::<(Cycles, Vec<_>)>;
        for view in [View::Tables, View::Disputed] {
            let mut orders = input.clone();
            // How a trip starts depends on the order of the one before, so a loop gets a second try.
            for _ in 0..=usize::from(trace.is_loop) {
                let mut start = wave.in_view(view);
                if trace.is_loop {
                    run_trip(machine, &mut start, trace, &orders);
                }
                orders = self.reorder(start, &placed);
                let new = cycles(&orders);
                if new.improves_on(&old) && best.as_ref().is_none_or(|it| new.rank() < it.0.rank())
                {
                    best = Some((new, orders.clone()));
                }
            }
        }
        best.map(|(_, orders)| orders)
    }

    /// Schedules each region in turn. One that would end no sooner keeps the input's order.
    fn reorder(&self, mut wave: Wave, placed: &[Vec<Placed<'a>>]) -> Vec<Order<'a>> {
        let (machine, mut orders) = (self.machine, Vec::new());
        for (&block, placed) in self.trace.blocks.iter().zip(placed) {
            let (mut order, mut done) = (self.regions.orders[block].clone(), 0);
            machine.enter(&mut wave, block);
            for (span, region) in placed {
                order[done..span.start].iter().for_each(|site| machine.run(&mut wave, site));
                let (new, mut changed) = (region.order(machine, wave.clone()), wave.clone());
                let old = &mut order[span.clone()];
                if machine.run_all(&mut changed, &new) < machine.run_all(&mut wave, old) {
                    old.copy_from_slice(&new);
                    wave = changed;
                }
                done = span.end;
            }
            order[done..].iter().for_each(|site| machine.run(&mut wave, site));
            orders.push(order);
        }
        orders
    }
}
