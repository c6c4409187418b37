//! The pass `schedule`.

use alloc::collections::BinaryHeap;
use alloc::vec;
use alloc::vec::Vec;
use core::cmp::Reverse;

use super::guarantees::Guarantees;
use crate::ir::analysis::{Clock, Code, Costs, Dependences, Graph, Rules, Site, View, wait_model};
use crate::ir::{Block, Function, Item, Pass, PassContext, Promises, Timeline};
use crate::{Arch, Class, Result, Role};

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

/// Reorders each block so that it stalls less: a list scheduler on the graph of its dependences,
/// which takes the longest path to the end first.
///
/// A function that lacked no wait, or no padding, lacks none afterwards. One that would not get
/// faster by the [`Timeline`](crate::ir::Timeline) stays as it is.
#[derive(Debug, Clone, Copy, Default)]
pub struct Schedule;

impl Pass for Schedule {
    fn name(&self) -> &str {
        "schedule"
    }

    fn promises(&self, before: Promises) -> Promises {
        before
    }

    fn run(&self, function: &mut Function, context: &mut PassContext) -> Result<()> {
        let arch = context.arch();
        let code = Code::new(arch, function);
        // After such an instruction, the operands of others do not say which registers they use.
        if code.sites.iter().any(|it| it.inst.is(Class::Indirect) && it.inst.is(Class::SideEffect))
        {
            return Ok(());
        }
        let ((mut reordered, mut cycles), guarantees) =
            (reorder(&code), Guarantees::of(&code, Rules::Certain));
        if !guarantees.is_empty() {
            guarantees.restore(arch, &mut reordered)?;
            cycles = estimate(arch, &reordered);
        }
        if cycles < estimate(arch, function) {
            *function = reordered;
        }
        Ok(())
    }
}

fn estimate(arch: &'static Arch, function: &Function) -> u64 {
    Timeline::new(arch, function).cycles()
}

/// The function in its new order, and the [`estimate`] of that.
fn reorder(code: &Code<'_>) -> (Function, u64) {
    let (mut clock, mut dependences) =
        (Clock::new(code.arch, View::Tables), Dependences::new(code));
    let mut costs = Costs::new(code.arch);
    let (is_pinned, fences) = (code.pinned(), wait_model(code.arch).map(|model| model.fences));
    let stays = |site: &Site<'_>| {
        let inst = site.inst;
        let touches_memory =
            [Class::Load, Class::Store, Class::Prefetch].iter().any(|&it| inst.is(it));
        BOUNDARIES.iter().any(|&class| inst.is(class))
            // An instruction with no visible effect, such as padding, matters only by where it is.
            || !touches_memory && inst.writes().next().is_none()
            // A sum with the program counter reads best where it was written.
            || inst.has_role(Role::GetPc)
            || inst.expression().is_some_and(|it| it.sum.counts_from_here())
            || fences.as_ref().is_ok_and(|&fences| code.picks(fences, site))
            || is_pinned[site.id.index()..].iter().take(2).any(|&it| it)
    };
    let is_staying: Vec<_> = code.sites.iter().map(stays).collect();
    let (mut blocks, mut order) = (Vec::new(), Vec::with_capacity(code.sites.len()));
    for (index, Block { name, items: old, successors }) in code.function.blocks.iter().enumerate() {
        let mut items = Vec::with_capacity(old.len());
        let is_joined = |a: &Site<'_>, b: &Site<'_>| {
            !is_staying[a.id.index()]
                && !is_staying[b.id.index()]
                && old[a.item + 1..b.item].iter().all(Item::is_remark)
        };
        for run in code.block(index).chunk_by(is_joined) {
            if let [site] = run {
                clock.issue(&costs.of(site.inst));
                order.push(site.id);
                continue;
            }
            let own_lines = old[..run[0].item].iter().rev().take_while(|it| it.is_source_line());
            let start = run[0].item - own_lines.count();
            items.extend_from_slice(&old[items.len()..start]);
            let places = list_schedule(run, &dependences.graph(run), &mut costs, &mut clock);
            order.extend(places.iter().map(|&it| run[it].id));
            // Comments and source lines go with the instruction after them.
            for place in places {
                let first = place.checked_sub(1).map_or(start, |before| run[before].item + 1);
                items.extend_from_slice(&old[first..=run[place].item]);
            }
        }
        items.extend_from_slice(&old[items.len()..]);
        blocks.push(Block { name: name.clone(), items, successors: successors.clone() });
    }
    let mut function = Function { name: code.function.name.clone(), blocks };
    if function.items().any(Item::is_source_line) {
        let lines = code.function.source_lines();
        function.restore_source_lines(order.into_iter().map(|site| lines[site.index()]));
    }
    (function, clock.end)
}

/// The indices of `sites`, in the order in which they are to issue.
fn list_schedule(
    sites: &[Site<'_>],
    graph: &Graph,
    costs: &mut Costs,
    clock: &mut Clock,
) -> Vec<usize> {
    let costs: Vec<_> = sites.iter().map(|site| costs.of(site.inst)).collect();
    let (mut heights, mut blockers) = (vec![0_u64; sites.len()], vec![0_u32; sites.len()]);
    for (index, site) in sites.iter().enumerate().rev() {
        heights[index] = graph.edges(index).fold(site.inst.latency.into(), |height, edge| {
            blockers[edge.later as usize] += 1;
            height.max(u64::from(edge.cycles) + heights[edge.later as usize])
        });
    }
    let entry = |index: usize, clock: &Clock| Reverse((clock.supplied(&costs[index]), index));
    let roots = (0..sites.len()).filter(|&index| blockers[index] == 0);
    let mut stalled: BinaryHeap<_> = roots.map(|index| entry(index, clock)).collect();
    let (mut ready, mut order) = (BinaryHeap::new(), Vec::with_capacity(sites.len()));
    loop {
        let soonest = stalled.peek().filter(|_| ready.is_empty()).map(|Reverse((cycle, _))| *cycle);
        let now = clock.now.max(soonest.unwrap_or(0));
        while let Some(&Reverse((_, index))) = stalled.peek().filter(|it| it.0.0 <= now) {
            stalled.pop();
            ready.push((heights[index], Reverse(index)));
        }
        let Some((_, Reverse(index))) = ready.pop() else { return order };
        clock.issue(&costs[index]);
        order.push(index);
        for later in graph.edges(index).map(|edge| edge.later as usize) {
            blockers[later] -= 1;
            stalled.extend((blockers[later] == 0).then(|| entry(later, clock)));
        }
    }
}
