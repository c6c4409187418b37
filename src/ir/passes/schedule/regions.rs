//! What moves, what stays, and what is stripped and put back.

use alloc::vec::Vec;
use core::ops::Range;

use crate::ir::analysis::{Code, Site, hazard_model, wait_model};
use crate::ir::modes::Mode;
use crate::ir::{Inst, Item};
use crate::{Class, Role};

/// The sorts of instruction that stay where they are, and that nothing moves across.
const BOUNDARIES: [Class; 8] = [
    Class::Branch,
    Class::End,
    Class::Barrier,
    Class::Wait,
    Class::Hint,
    Class::Cache,
    Class::Indirect,
    Class::SideEffect,
];

/// What becomes of an instruction if its block gets a new order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Moves,
    Stays,
    /// It only serves the old order, and the new one gets its own.
    Stripped(Service),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Padding,
    Delay,
    HighBits,
}

impl Service {
    pub fn of(inst: &Inst) -> Option<Self> {
        let (role, isa) = (inst.role()?, inst.arch().isa);
        let fillers = hazard_model(inst.arch()).map_or(&[][..], |model| model.fillers);
        if fillers.iter().any(|it| it.role == role) && inst.writes().next().is_none() {
            Some(Self::Padding)
        } else if isa.pipeline.and_then(|it| it.delays.as_ref()).is_some_and(|it| it.role == role) {
            Some(Self::Delay)
        } else {
            (isa.high_bits?.setters.first()?.role == role).then_some(Self::HighBits)
        }
    }
}

/// The instructions of a block that are not stripped, in some order.
pub type Order<'a> = Vec<&'a Site<'a>>;

pub struct Regions<'a> {
    /// By site.
    fates: Vec<Fate>,
    /// By block, as the input has it.
    pub orders: Vec<Order<'a>>,
    /// By block: the parts of its order whose instructions may change places.
    pub spans: Vec<Vec<Range<usize>>>,
}

impl<'a> Regions<'a> {
    pub fn new(code: &'a Code<'a>) -> Self {
        let mut regions = Self { fates: fates(code), orders: Vec::new(), spans: Vec::new() };
        for (index, block) in code.function.blocks.iter().enumerate() {
            let sites = code.block(index).iter();
            let order: Order<'a> = sites.filter(|it| !regions.is_stripped(it)).collect();
            let is_joined = |a: &&Site<'_>, b: &&Site<'_>| {
                let is_passable = |item: &Item| item.is_remark() || item.inst().is_some();
                [a, b].iter().all(|it| regions.fate(it) == Fate::Moves)
                    && block.items[a.item + 1..b.item].iter().all(is_passable)
            };
            let spans = order.chunk_by(is_joined).scan(0, |end, run| {
                *end += run.len();
                Some(*end - run.len()..*end)
            });
            let spans = spans.filter(|span| span.len() > 1).collect();
            regions.spans.push(spans);
            regions.orders.push(order);
        }
        regions
    }

    pub fn fate(&self, site: &Site<'_>) -> Fate {
        self.fates[site.id.index()]
    }

    pub fn is_stripped(&self, site: &Site<'_>) -> bool {
        matches!(self.fate(site), Fate::Stripped(_))
    }
}

/// Whether the high bits must be what they were when it runs, whichever registers it names.
pub fn sees_high_bits(inst: &Inst) -> bool {
    [Class::Branch, Class::Indirect, Class::SideEffect].iter().any(|&it| inst.is(it))
        || inst.setting().is_some()
}

fn fates(code: &Code<'_>) -> Vec<Fate> {
    let (is_pinned, fences) = (code.pinned(), wait_model(code.arch).map(|model| model.fences));
    let modes: Vec<Mode> = code.function.with_modes().map(|(_, mode)| mode).collect();
    let mut fates = Vec::with_capacity(code.sites.len());
    for (index, block) in code.function.blocks.iter().enumerate() {
        let (sites, has_data) = (code.block(index), block.items.iter().any(Item::is_data));
        let is_clear = !sites.iter().any(|it| modes[it.id.index()].is_unclear_for(it.inst));
        let fate = |site: &Site<'_>| {
            let is_known = is_clear && !modes[site.id.index()].is_mixed.contains(&true);
            match Service::of(site.inst) {
                _ if is_pinned[site.id.index()..].iter().take(2).any(|&it| it) => Fate::Stays,
                // Data may be code that counts on any of them.
                Some(_) if has_data => Fate::Stays,
                Some(Service::HighBits) if !is_known => Fate::Stays,
                Some(service) => Fate::Stripped(service),
                None if fences.as_ref().is_ok_and(|&it| code.picks(it, site)) => Fate::Stays,
                None if is_boundary(site.inst) => Fate::Stays,
                None => Fate::Moves,
            }
        };
        let start = fates.len();
        fates.extend(sites.iter().map(fate));
        keep_unexplained_padding(sites, &mut fates[start..]);
    }
    fates
}

fn is_boundary(inst: &Inst) -> bool {
    let touches_memory = [Class::Load, Class::Store, Class::Prefetch].iter().any(|&it| inst.is(it));
    BOUNDARIES.iter().any(|&class| inst.is(class))
        // An instruction with no visible effect matters only by where it is.
        || !touches_memory && inst.writes().next().is_none()
        // A sum with the program counter reads best where it was written.
        || inst.has_role(Role::GetPc)
        || inst.expression().is_some_and(|it| it.sum.counts_from_here())
}

/// Keeps the padding at a block's start and beside a side effect. That is where code guards
/// against what no table describes.
fn keep_unexplained_padding(sites: &[Site<'_>], fates: &mut [Fate]) {
    let is_opaque = |index: usize| {
        let classes = [Class::SideEffect, Class::Indirect, Class::Cache];
        let site = sites.get(index).filter(|site| Service::of(site.inst).is_none());
        site.is_some_and(|site| classes.iter().any(|&it| site.inst.is(it)))
    };
    let (padding, mut start) = (Fate::Stripped(Service::Padding), 0);
    for run in fates.chunk_by_mut(|a, b| *a == padding && *b == padding) {
        if run[0] == padding && (start == 0 || is_opaque(start - 1) || is_opaque(start + run.len()))
        {
            run.fill(Fate::Stays);
        }
        start += run.len();
    }
}
