//! A function as the analyses see it: numbered instructions, their groups, and the edges that
//! carry state.

use alloc::vec::Vec;
use core::ops::{Index, Range};

use hashbrown::HashMap;

use super::groups::Classifier;
use crate::ir::{Cfg, Function, Inst};
use crate::table::{Pipeline, Selector};
use crate::{Arch, Class};

/// The index of an instruction in its function.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SiteId(u32);

impl SiteId {
    /// Whatever ran before the function started.
    pub const OUTSIDE: Self = Self(u32::MAX);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An instruction in its place.
pub struct Site<'a> {
    pub id: SiteId,
    pub inst: &'a Inst,
    pub block: usize,
    /// Its index among the block's items.
    pub item: usize,
    /// The index in [`Code::sorts`] of the groups that it is in.
    pub sort: usize,
}

pub struct Code<'a> {
    pub arch: &'static Arch,
    pub function: &'a Function,
    pub cfg: Cfg,
    /// In the order of the code.
    pub sites: Vec<Site<'a>>,
    /// Each set of groups that some instruction has. Analyses work out their rules once for each.
    pub sorts: Vec<u128>,
    blocks: Vec<Range<usize>>,
    returns: Selector,
    /// Whether it calls code of its own, other than itself.
    has_subroutines: bool,
}

impl<'a> Code<'a> {
    pub fn new(arch: &'static Arch, function: &'a Function) -> Self {
        let pipeline = arch.isa.pipeline;
        let mut classifier = Classifier::new(pipeline.map_or(&[], |it| it.groups));
        let mut sites = Vec::with_capacity(function.blocks.iter().map(|it| it.items.len()).sum());
        let (mut sorts, mut blocks) = (Vec::new(), Vec::new());
        let mut places = HashMap::new();
        for (block, items) in function.blocks.iter().enumerate() {
            let start = sites.len();
            for (item, inst) in items.indexed() {
                let groups = classifier.groups_of(inst);
                let sort = *places.entry(groups).or_insert_with(|| {
                    sorts.push(groups);
                    sorts.len() - 1
                });
                sites.push(Site { id: SiteId(sites.len() as u32), inst, block, item, sort });
            }
            blocks.push(start..sites.len());
        }
        let returns = |it: &Pipeline| Some(it.waits.as_ref()?.returns);
        let returns = pipeline.and_then(|it| returns(it)).unwrap_or(Selector { any: &[] });
        let cfg = Cfg::new(function);
        let mut code =
            Self { arch, function, cfg, sites, sorts, blocks, returns, has_subroutines: false };
        code.has_subroutines = (0..code.blocks.len()).any(|block| code.calls_within(block));
        code
    }

    pub fn block(&self, block: usize) -> &[Site<'a>] {
        &self.sites[self.blocks[block].clone()]
    }

    /// The instruction there, unless that is outside.
    pub fn inst(&self, id: SiteId) -> Option<&'a Inst> {
        self.sites.get(id.index()).map(|site| site.inst)
    }

    pub fn picks(&self, selector: Selector, site: &Site<'_>) -> bool {
        selector.picks(self.sorts[site.sort])
    }

    /// Whether `earlier` comes before `site` in one block, and so has run on every path.
    pub fn is_just_before(&self, earlier: SiteId, site: &Site<'_>) -> bool {
        (self.blocks[site.block].start..site.id.index()).contains(&earlier.index())
    }

    /// Whether it calls a function, which then keeps to the calling convention.
    pub fn calls_out(&self, site: &Site<'_>) -> bool {
        site.inst.is(Class::Call) && !self.calls_within(site.block)
    }

    /// Whether it is a return, from the function or from a subroutine inside it.
    pub fn is_return(&self, site: &Site<'_>) -> bool {
        self.picks(self.returns, site)
            || self.has_subroutines
                && !site.inst.falls_through()
                && site.inst.instruction().branch_offset().is_none()
    }

    /// Whether it returns to a caller that counts on the calling convention.
    pub fn returns(&self, site: &Site<'_>) -> bool {
        !self.has_subroutines && self.picks(self.returns, site)
    }

    fn calls_within(&self, block: usize) -> bool {
        let Some(call) = self.block(block).last().filter(|it| it.inst.is(Class::Call)) else {
            return false;
        };
        let is_inside = |&next: &usize| next != 0 && next != call.block + 1;
        self.cfg.successors(block).iter().any(is_inside)
    }

    /// Whether what is in flight at the end of `from` still is at the start of its successor `to`.
    pub fn carries(&self, from: usize, to: usize) -> bool {
        match self.block(from).last() {
            Some(last) if self.calls_out(last) => to == from + 1,
            // It comes back through the subroutine.
            Some(last) if last.inst.is(Class::Call) => to != from + 1,
            Some(last) => !self.returns(last),
            None => true,
        }
    }
}

impl<'a> Index<SiteId> for Code<'a> {
    type Output = Site<'a>;

    fn index(&self, id: SiteId) -> &Site<'a> {
        &self.sites[id.index()]
    }
}
