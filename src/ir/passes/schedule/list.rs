//! The list scheduler, which orders one region.

use alloc::collections::{BTreeSet, BinaryHeap};
use alloc::vec;
use alloc::vec::Vec;
use core::cmp::Reverse;

use super::regions::Order;
use super::wave::{Machine, Prospect, Wave};
use crate::ir::analysis::{Dependences, Graph, Site, View};
use crate::table::Hold;

/// How many of the most urgent instructions of each unit are tried. It keeps the time linear.
const BREADTH: usize = 6;

/// How many cycles ahead an instruction is tried, since a wait and a setting may go before it.
const LEAD: u64 = 2;

/// How much more urgent an instruction must be to be worth a setting of the high bits.
const SETTING_PENALTY: u64 = 32;

/// Instructions that may change places, as far as their dependences allow.
pub struct Region<'a> {
    sites: &'a [&'a Site<'a>],
    graph: Graph,
    /// For each, how many must come before it.
    blockers: Vec<u32>,
    /// For each, how long before the region's end it must issue.
    urgencies: Vec<u64>,
}

impl<'a> Region<'a> {
    /// The users of a slow unit count as a chain, in the order of the input. So each is more urgent
    /// than the next, and so are the loads that feed it.
    pub fn new(
        sites: &'a [&'a Site<'a>],
        machine: &Machine<'_>,
        dependences: &mut Dependences<'_>,
    ) -> Self {
        let (graph, end) = (dependences.graph(sites), machine.outlook.end_of(sites));
        let (mut blockers, mut urgencies) = (vec![0; sites.len()], vec![0; sites.len()]);
        let mut queued = [0; Hold::UNITS];
        for (index, site) in sites.iter().enumerate().rev() {
            let (own, mut urgency) =
                (machine.cost(site).figures, machine.tail(site, end, View::Tables));
            for edge in graph.edges(index) {
                let later = edge.later as usize;
                let is_chained = machine.cost(sites[later]).figures.unit() == own.unit();
                let cycles = if is_chained { edge.cycles.min(own.chained) } else { edge.cycles };
                urgency = urgency.max(u64::from(cycles.max(own.issue)) + urgencies[later]);
                blockers[later] += 1;
            }
            for hold in own.holds.iter().filter(|hold| hold.cycles > own.issue) {
                urgency = urgency.max(queued[usize::from(hold.unit)] + u64::from(hold.cycles));
                queued[usize::from(hold.unit)] = urgency;
            }
            urgencies[index] = urgency;
        }
        Self { sites, graph, blockers, urgencies }
    }

    /// An order that wastes few cycles from the state `wave` on, by that wave's first clock.
    pub fn order(&self, machine: &Machine<'_>, mut wave: Wave) -> Order<'a> {
        let mut queue = Queue::default();
        let (mut blockers, mut order) = (self.blockers.clone(), Vec::new());
        let entry = |index: usize, wave: &Wave| {
            Reverse((wave.clocks[0].supplied(machine.cost(self.sites[index])), index))
        };
        let roots = (0..self.sites.len()).filter(|&index| blockers[index] == 0);
        queue.stalled.extend(roots.map(|index| entry(index, &wave)));
        while let Some(index) = queue.take(self, machine, &wave) {
            machine.run(&mut wave, self.sites[index]);
            order.push(self.sites[index]);
            for later in self.graph.edges(index).map(|edge| edge.later as usize) {
                blockers[later] -= 1;
                queue.stalled.extend((blockers[later] == 0).then(|| entry(later, &wave)));
            }
        }
        order
    }
}

/// An instruction by its urgency and then its place, so that the least goes first.
type Entry = (Reverse<u64>, usize);

/// The instructions whose predecessors have all issued.
#[derive(Default)]
struct Queue {
    /// Each with the cycle in which its operands are there.
    stalled: BinaryHeap<Reverse<(u64, usize)>>,
    /// By unit. The last has those of no unit.
    ready: [BTreeSet<Entry>; Hold::UNITS + 1],
    /// Room for the entries that are tried.
    tried: Vec<(Entry, usize)>,
}

struct Choice {
    entry: Entry,
    unit: usize,
    prospect: Prospect,
}

impl Choice {
    /// The least is the best.
    fn key(&self) -> (u64, Entry) {
        let (Reverse(urgency), index) = self.entry;
        let bonus = if self.prospect.sets_high_bits { 0 } else { SETTING_PENALTY };
        (self.prospect.waste, (Reverse(urgency + bonus), index))
    }
}

impl Queue {
    /// Removes the instruction that is to issue next.
    fn take(&mut self, region: &Region<'_>, machine: &Machine<'_>, wave: &Wave) -> Option<usize> {
        let mut horizon = wave.clocks[0].now + LEAD;
        let choice = loop {
            while let Some(&Reverse((_, index))) =
                self.stalled.peek().filter(|it| it.0.0 <= horizon)
            {
                let unit = machine.cost(region.sites[index]).figures.unit();
                let entry = (Reverse(region.urgencies[index]), index);
                self.ready[unit.map_or(Hold::UNITS, usize::from)].insert(entry);
                self.stalled.pop();
            }
            let best = self.best(|index| machine.prospect(wave, region.sites[index]));
            let is_sooner = |cycle| best.as_ref().is_none_or(|it| cycle < it.prospect.start);
            match self.stalled.peek() {
                Some(&Reverse((cycle, _))) if is_sooner(cycle) => horizon = cycle,
                _ => break best?,
            }
        };
        self.ready[choice.unit].remove(&choice.entry);
        Some(choice.entry.1)
    }

    /// Of those that waste the least, the most urgent.
    fn best(&mut self, prospect: impl Fn(usize) -> Prospect) -> Option<Choice> {
        self.tried.clear();
        for (unit, ready) in self.ready.iter().enumerate().filter(|it| !it.1.is_empty()) {
            self.tried.extend(ready.iter().take(BREADTH).map(|&entry| (entry, unit)));
        }
        self.tried.sort_unstable();
        let mut best = None::<Choice>;
        for &(entry, unit) in &self.tried {
            let choice = Choice { entry, unit, prospect: prospect(entry.1) };
            let is_ideal = choice.prospect.waste == 0 && !choice.prospect.sets_high_bits;
            if best.as_ref().is_none_or(|best| choice.key() < best.key()) {
                best = Some(choice);
            }
            if is_ideal {
                break;
            }
        }
        best
    }
}
