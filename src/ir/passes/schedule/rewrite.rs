//! Writes a function in its new order, and puts back what that order needs.

use alloc::vec;
use alloc::vec::Vec;

use hashbrown::HashSet;

use super::plan::Plan;
use super::regions::{Fate, Order, Regions, Service, sees_high_bits};
use crate::ir::analysis::{Breach, Code, Edits, HazardAnalysis, Need, Rules, Site, WaitAnalysis};
use crate::ir::analysis::{hazard_model, wait_model};
use crate::ir::modes::Mode;
use crate::ir::passes::vgpr_msb::longest_lasting;
use crate::ir::passes::{Delays, Hazards, Waits};
use crate::ir::{Block, Function, Item, Promises};
use crate::{Class, Instruction, Result};

pub fn has_padding(code: &Code<'_>) -> bool {
    code.sites.iter().any(|site| Service::of(site.inst) == Some(Service::Padding))
}

/// Something that an instruction lacks, in words that outlast a change to other blocks.
#[derive(PartialEq, Eq, Hash)]
struct Lack {
    block: usize,
    instruction: Instruction,
    /// The hazard; for a wait, nothing.
    hazard: &'static str,
    /// The counter and its count, or the filler and how many units.
    amount: (u8, u8),
}

impl Lack {
    fn of_wait(code: &Code<'_>, need: &Need) -> Self {
        Self::at(&code[need.at], "", (need.counter, need.count))
    }

    fn of_padding(code: &Code<'_>, breach: &Breach) -> Self {
        Self::at(&code[breach.at], breach.hazard.name, (breach.hazard.filler, breach.missing))
    }

    fn at(site: &Site<'_>, hazard: &'static str, amount: (u8, u8)) -> Self {
        Self { block: site.block, instruction: *site.inst.instruction(), hazard, amount }
    }
}

/// What a new order must be given, because the input had it and no later pass will add it.
pub struct Duties {
    has_waits: bool,
    padding: Option<Rules>,
    /// What the input lacked. Its author may know better, so a block that keeps its order keeps this.
    lacks: HashSet<Lack>,
}

impl Duties {
    pub fn new(code: &Code<'_>, to_come: Promises) -> Self {
        let mut duties = Self { has_waits: false, padding: None, lacks: HashSet::new() };
        if let (Ok(model), false) = (wait_model(code.arch), to_come.contains(Promises::WAITS)) {
            let needs = WaitAnalysis::new(code, model, Rules::Certain).needs();
            duties.has_waits =
                needs.is_empty() || code.sites.iter().any(|it| it.inst.is(Class::Wait));
            duties.lacks.extend(needs.iter().map(|need| Lack::of_wait(code, need)));
        }
        if let (Ok(model), false) = (hazard_model(code.arch), to_come.contains(Promises::PADDING)) {
            // It is not known by which rules padding was written, so the strictest replace it.
            let rules = if has_padding(code) { Rules::Strict } else { Rules::Certain };
            let breaches = HazardAnalysis::new(code, model, rules).breaches();
            duties.padding = (breaches.is_empty() || rules == Rules::Strict).then_some(rules);
            duties.lacks.extend(breaches.iter().map(|breach| Lack::of_padding(code, breach)));
        }
        duties
    }

    pub fn rewrite(
        &self,
        code: &Code<'_>,
        regions: &Regions<'_>,
        plan: &Plan<'_>,
    ) -> Result<Function> {
        let (arch, mut function) = (code.arch, reordered(code, regions, plan));
        let lost = |block: usize, service| {
            let is_lost = |site| regions.fate(site) == Fate::Stripped(service);
            plan.order(block).is_some() && code.block(block).iter().any(is_lost)
        };
        let blocks = 0..function.blocks.len();
        let unset: Vec<_> = blocks.clone().filter(|&it| lost(it, Service::HighBits)).collect();
        if !unset.is_empty() {
            set_high_bits(code, plan, &unset, &mut function)?;
        }
        let is_due = |lack: Lack| plan.order(lack.block).is_some() || !self.lacks.contains(&lack);
        if self.has_waits {
            let is_due = |code: &Code<'_>, need: &Need| is_due(Lack::of_wait(code, need));
            Waits::insert_where(arch, &mut function, Rules::Certain, is_due)?;
        }
        if let Some(rules) = self.padding {
            let is_due = |code: &Code<'_>, breach: &Breach| is_due(Lack::of_padding(code, breach));
            Hazards::insert_where(arch, &mut function, rules, is_due)?;
        } else if !unset.is_empty() {
            Hazards::pad_before(arch, &mut function, |inst| inst.setting().is_some())?;
        }
        let unhinted: Vec<_> = blocks.map(|block| lost(block, Service::Delay)).collect();
        if unhinted.contains(&true) {
            Delays::replace_in(arch, &mut function, &unhinted)?;
        }
        Ok(function)
    }
}

/// The function with the orders of `plan`, and without what those blocks strip.
fn reordered(code: &Code<'_>, regions: &Regions<'_>, plan: &Plan<'_>) -> Function {
    let (mut blocks, mut sites) = (Vec::new(), Vec::with_capacity(code.sites.len()));
    for (index, block) in code.function.blocks.iter().enumerate() {
        let Some(order) = plan.order(index) else {
            blocks.push(block.clone());
            sites.extend(code.block(index));
            continue;
        };
        let items = items_in_order(code, regions, index, order);
        blocks.push(Block {
            name: block.name.clone(),
            items,
            successors: block.successors.clone(),
        });
        sites.extend(order);
    }
    let mut function = Function { name: code.function.name.clone(), blocks };
    if function.items().any(Item::is_source_line) {
        let lines = code.function.source_lines();
        function.restore_source_lines(sites.into_iter().map(|site| lines[site.id.index()]));
    }
    function
}

/// Comments and source lines go with the instruction after them.
fn items_in_order(
    code: &Code<'_>,
    regions: &Regions<'_>,
    block: usize,
    order: &Order<'_>,
) -> Vec<Item> {
    let (old, mut places) = (&code.function.blocks[block].items, Vec::new());
    for span in &regions.spans[block] {
        let input = &regions.orders[block][span.clone()];
        let own_lines = old[..input[0].item].iter().rev().take_while(|it| it.is_source_line());
        let start = input[0].item - own_lines.count();
        places.extend(places.len()..start);
        for site in &order[span.clone()] {
            let before = input[..input.partition_point(|it| it.id < site.id)].last();
            places.extend(before.map_or(start, |it| it.item + 1)..=site.item);
        }
    }
    places.extend(places.len()..old.len());
    let mut is_kept = vec![true; old.len()];
    code.block(block).iter().for_each(|site| is_kept[site.item] = !regions.is_stripped(site));
    places.into_iter().filter(|&it| is_kept[it]).map(|it| old[it].clone()).collect()
}

/// Sets the high bits in `blocks` as seldom as it can. Each block ends with those that it had.
fn set_high_bits(
    old: &Code<'_>,
    plan: &Plan<'_>,
    blocks: &[usize],
    function: &mut Function,
) -> Result<()> {
    let (arch, code) = (old.arch, Code::new(old.arch, function));
    let modes: Vec<Mode> = old.function.with_modes().map(|(_, mode)| mode).collect();
    let (mut edits, mut ends) = (Edits::default(), Vec::new());
    for &block in blocks {
        let (sites, order) = (code.block(block), plan.order(block).into_iter().flatten());
        let [first, .., last] = old.block(block) else { continue };
        let mut mode = modes[first.id.index()];
        for ((index, site), source) in sites.iter().enumerate().zip(order) {
            let wanted = match site.inst {
                // The setting that first makes them known has stayed, and nothing has crossed it.
                _ if mode.is_mixed.contains(&true) => mode.high,
                inst if sees_high_bits(inst) => modes[source.id.index()].high,
                inst if inst.is_reached_by(mode.high) => mode.high,
                _ => longest_lasting(&sites[index..]),
            };
            if wanted != mode.high {
                edits.insert(&code, site.id, Vec::from([wanted.setter(arch, mode.high)?]));
            }
            mode = Mode { high: wanted, ..mode }.after(site.inst);
        }
        let end = modes[last.id.index()].after(last.inst).high;
        if end != mode.high && !last.inst.is(Class::End) {
            ends.push((block, end.setter(arch, mode.high)?));
        }
    }
    edits.split_clauses(&code)?;
    edits.apply(function);
    ends.into_iter().for_each(|(block, setter)| function.blocks[block].append(setter.into()));
    Ok(())
}
