//! How soon each result is wanted, in later code and in a loop's next trip.

use alloc::collections::VecDeque;
use alloc::vec;
use alloc::vec::Vec;

use super::traces::Traces;
use crate::ir::analysis::{Code, Cost, Site, members};
use crate::ir::register_units;
use crate::table::Hold;

/// Times in a run in which only units stall. Those of one trace can be compared.
pub struct Outlook {
    /// By site: when the next instruction can issue.
    passed: Vec<u64>,
    /// By site: when something first needs it to be done.
    due: Vec<u64>,
}

impl Outlook {
    pub fn new(code: &Code<'_>, costs: &[Cost<'_>], traces: &Traces) -> Self {
        let mut outlook = Self { passed: vec![0; costs.len()], due: vec![0; costs.len()] };
        outlook.follow(code, costs, &Vec::from_iter(0..costs.len()), 1);
        for trace in traces.all.iter().filter(|trace| trace.is_loop) {
            let sites = trace.blocks.iter().flat_map(|&block| code.block(block));
            outlook.follow(code, costs, &Vec::from_iter(sites.map(|it| it.id.index())), 2);
        }
        outlook
    }

    /// Runs `sites` so many times, and notes the times of the first. All is due at the end.
    fn follow(&mut self, code: &Code<'_>, costs: &[Cost<'_>], sites: &[usize], runs: usize) {
        let (mut now, mut units) = (0, [0; Hold::UNITS]);
        let mut writers = vec![None::<usize>; register_units(code.arch)];
        let mut pending: [VecDeque<Option<usize>>; u32::BITS as usize] = Default::default();
        sites.iter().for_each(|&site| self.due[site] = u64::MAX);
        for (run, &site) in (0..runs).flat_map(|run| sites.iter().map(move |site| (run, site))) {
            let (cost, own) = (&costs[site], (run == 0).then_some(site));
            let holds = cost.figures.holds.iter().map(|it| (usize::from(it.unit), it.cycles));
            now = holds.clone().fold(now, |cycle, (unit, _)| cycle.max(units[unit]));
            holds.for_each(|(unit, cycles)| units[unit] = now + u64::from(cycles));
            let mut need = |earlier: usize| self.due[earlier] = self.due[earlier].min(now);
            for used in cost.uses {
                let writers = writers[used.units()].iter().flatten().copied();
                writers.filter(|&it| used.is_read() || costs[it].is_late).for_each(&mut need);
            }
            for (counter, count) in cost.counts.iter() {
                let queue = &mut pending[usize::from(counter)];
                queue
                    .drain(..queue.len().saturating_sub(count.into()))
                    .flatten()
                    .for_each(&mut need);
            }
            for used in cost.uses.iter().filter(|used| used.is_write()) {
                writers[used.units()].fill(own);
            }
            members(cost.counters).for_each(|it| pending[usize::from(it)].push_back(own));
            now += u64::from(cost.figures.issue);
            own.into_iter().for_each(|site| self.passed[site] = now);
        }
        sites.iter().for_each(|&site| self.due[site] = self.due[site].min(now));
    }

    /// When all of `sites` have issued.
    pub fn end_of(&self, sites: &[&Site<'_>]) -> u64 {
        sites.iter().map(|site| self.passed[site.id.index()]).max().unwrap_or(0)
    }

    /// For how many cycles after `end` the code can do without the result of `site`.
    pub fn slack(&self, site: &Site<'_>, end: u64) -> u64 {
        self.due[site.id.index()].saturating_sub(end)
    }
}
