//! Which instructions of a straight run must stay before which.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;
use core::{iter, mem};

use super::{Code, Site, WaitForms, set_of};
use crate::Class;
use crate::ir::register_units;
use crate::table::{Selector, WaitCounter, Waits};

/// Memory tokens that differ by a multiple of this count as one region, which bounds the edges.
const REGIONS: usize = 32;

/// That an instruction must come after another, by so many cycles.
#[derive(Clone, Copy)]
pub struct Edge {
    pub later: u32,
    pub cycles: u16,
}

/// The edges of a run, in one allocation: those that leave an instruction form a chain.
pub struct Graph {
    /// For each instruction, the place of its latest edge.
    latest: Vec<Option<u32>>,
    /// Each with the place of the one before it in its chain.
    edges: Vec<(Edge, Option<u32>)>,
}

impl Graph {
    /// The edges from the instruction at `index` to later ones.
    pub fn edges(&self, index: usize) -> impl Iterator<Item = Edge> {
        let at = |place: Option<u32>| Some(self.edges[place? as usize]);
        iter::successors(at(self.latest[index]), move |it| at(it.1)).map(|(edge, _)| edge)
    }

    /// Edges are added in the order of where they end, so only the latest can be the same one.
    fn link(&mut self, earlier: u32, edge: Edge) {
        let latest = &mut self.latest[earlier as usize];
        match latest.map(|place| &mut self.edges[place as usize].0) {
            _ if earlier == edge.later => {}
            Some(same) if same.later == edge.later => same.cycles = same.cycles.max(edge.cycles),
            _ => self.edges.push((edge, latest.replace(self.edges.len() as u32))),
        }
    }
}

/// A register, a region of memory or the order of a counter.
#[derive(Clone, Default)]
struct Resource {
    writer: Option<u32>,
    readers: Vec<u32>,
}

/// Builds graphs for the runs of one function, each in time linear in its length.
pub struct Dependences<'a> {
    code: &'a Code<'a>,
    /// The regions of memory that instructions tell apart.
    memories: &'static [Selector],
    regions: usize,
    counters: &'static [WaitCounter],
    /// By site: the counters whose operations keep their order there.
    ordered: Vec<u32>,
    resources: Vec<Resource>,
    touched: Vec<usize>,
    registers: usize,
}

impl<'a> Dependences<'a> {
    pub fn new(code: &'a Code<'a>) -> Self {
        let (model, registers) = (super::wait_model(code.arch).ok(), register_units(code.arch));
        let any = |test: fn(&Site<'_>) -> bool| code.sites.iter().any(test);
        let memories = model.map_or(&[][..], |model| model.memories);
        let regions = if any(|site| !site.inst.tokens().is_empty()) { REGIONS } else { 1 };
        let counters = model.map_or(&[][..], |model| model.counters);
        let ordered = model.map_or_else(|| vec![0; code.sites.len()], |it| counted_on(code, it));
        let count = registers + counters.len() + memories.len().max(1) * regions;
        let resources = vec![Resource::default(); count];
        Self {
            code,
            memories,
            regions,
            counters,
            ordered,
            resources,
            touched: Vec::new(),
            registers,
        }
    }

    /// The edges between `sites`, by their places there.
    pub fn graph(&mut self, sites: &[&Site<'_>]) -> Graph {
        let mut graph = Graph { latest: vec![None; sites.len()], edges: Vec::new() };
        let mut accesses = Vec::new();
        for (later, site) in (0..).zip(sites) {
            self.accesses(site, &mut accesses);
            let mut link = |earlier, cycles| graph.link(earlier, Edge { later, cycles });
            for (indices, is_read, is_write) in accesses.drain(..) {
                for index in indices {
                    let resource = &mut self.resources[index];
                    if resource.writer.is_none() && resource.readers.is_empty() {
                        self.touched.push(index);
                    }
                    if let Some(writer) = resource.writer {
                        let inst = sites[writer as usize].inst;
                        let is_awaited = is_read && index < self.registers;
                        link(writer, if is_awaited { inst.latency } else { inst.issue });
                    }
                    if is_write {
                        resource.readers.drain(..).for_each(|reader| link(reader, 0));
                        resource.writer = Some(later);
                    } else {
                        resource.readers.push(later);
                    }
                }
            }
        }
        for index in mem::take(&mut self.touched) {
            self.resources[index] = Resource::default();
        }
        graph
    }

    /// Appends each range of resources that `site` touches, and whether it reads and writes them.
    fn accesses(&self, site: &Site<'_>, accesses: &mut Vec<(Range<usize>, bool, bool)>) {
        let inst = site.inst;
        accesses.extend(inst.uses().iter().map(|it| (it.units(), it.is_read(), it.is_write())));
        if let ordered @ 1.. = self.ordered[site.id.index()] {
            let joined = ordered & set_of(self.counters, |it| inst.counters().contains(&it.name));
            let places = super::members(joined).map(|it| self.registers + usize::from(it));
            accesses.extend(places.map(|place| (place..place + 1, false, true)));
        }
        let (is_read, is_write) = (inst.is(Class::Load), inst.is(Class::Store));
        if !is_read && !is_write {
            return;
        }
        let reached = set_of(self.memories, |&it| self.code.picks(it, site));
        for memory in
            (0..self.memories.len().max(1)).filter(|it| reached == 0 || reached >> it & 1 != 0)
        {
            let base = self.registers + self.counters.len() + memory * self.regions;
            let named = inst.tokens().iter().map(|&token| base + token as usize % REGIONS);
            let all = inst.tokens().is_empty().then_some(base..base + self.regions);
            accesses
                .extend(named.map(|it| it..it + 1).chain(all).map(|it| (it, is_read, is_write)));
        }
    }
}

/// For each site, the counters whose order a later wait counts on: on some path, a wait for more
/// than zero comes before any for zero.
fn counted_on(code: &Code<'_>, model: &'static Waits) -> Vec<u32> {
    let (forms, blocks) = (WaitForms::new(code.arch, model), code.function.blocks.len());
    let (mut by_site, mut at_start) = (vec![0; code.sites.len()], vec![0; blocks]);
    let (mut waiting, mut is_waiting) = (Vec::from_iter(0..blocks), vec![true; blocks]);
    while let Some(block) = waiting.pop() {
        is_waiting[block] = false;
        let mut set = code.cfg.successors(block).iter().fold(0, |set, &it| set | at_start[it]);
        for site in code.block(block).iter().rev() {
            by_site[site.id.index()] = set;
            set = match forms.read(site.inst) {
                Some(counts) => (counts.iter().filter(|&(_, count)| count != 0))
                    .fold(set & !counts.counters(), |set, (counter, _)| set | 1 << counter),
                None if site.inst.is(Class::Wait) => u32::MAX,
                None => set,
            };
        }
        if mem::replace(&mut at_start[block], set) != set {
            let before = code.cfg.predecessors(block).iter();
            waiting.extend(before.filter(|&&it| !mem::replace(&mut is_waiting[it], true)));
        }
    }
    by_site
}
