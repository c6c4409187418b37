//! The pass `schedule`.
//!
//! It plans a new order for each trace, writes the function anew, and times what it wrote. Any
//! order that does not keep its promise is taken back.

mod judge;
mod list;
mod outlook;
mod plan;
mod regions;
mod rewrite;
mod traces;
mod wave;

use alloc::vec;
use alloc::vec::Vec;

use self::judge::Survey;
use self::plan::Plan;
use self::regions::Regions;
use self::rewrite::Duties;
use self::traces::Traces;
use crate::ir::analysis::Code;
use crate::ir::{Function, Pass, PassContext, Promises};
use crate::{Class, Result};

/// How often it writes a function and takes orders back before it gives up, which bounds the time.
const ROUNDS: usize = 4;

/// Reorders each block so that it stalls less: a list scheduler on the graph of its dependences,
/// which keeps the slow units fed and counts the waits and padding that its order will need.
///
/// A function that lacked no wait, or no padding, lacks none afterwards. A block or a loop that
/// would not get faster by the [`Timeline`](crate::ir::Timeline) stays as it is.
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
        if let Some(faster) = faster(&Code::new(context.arch(), function), context.to_come)? {
            *function = faster;
        }
        Ok(())
    }
}

/// The function in a better order, if there is one. Later passes make the promises `to_come`.
fn faster(code: &Code<'_>, to_come: Promises) -> Result<Option<Function>> {
    // After such an instruction, the operands of others do not say which registers they use.
    if code.sites.iter().any(|it| it.inst.is(Class::Indirect) && it.inst.is(Class::SideEffect)) {
        return Ok(None);
    }
    let (regions, traces) = (Regions::new(code), Traces::new(code));
    let mut plan = Plan::new(code, &regions, &traces, to_come);
    if plan.is_empty() {
        return Ok(None);
    }
    let (duties, before) = (Duties::new(code, to_come), Survey::new(code, &traces, to_come));
    for _ in 0..ROUNDS {
        let function = duties.rewrite(code, &regions, &plan)?;
        let after = Survey::new(&Code::new(code.arch, &function), &traces, to_come);
        let failures = failures(code, &traces, &plan, &before, &after);
        if failures.is_empty() {
            return Ok(Some(function));
        }
        failures.into_iter().for_each(|trace| plan.take_back(&traces.all[trace]));
        if plan.is_empty() {
            break;
        }
    }
    Ok(None)
}

/// The traces whose new order gains nothing as it is written, or costs elsewhere.
fn failures(
    code: &Code<'_>,
    traces: &Traces,
    plan: &Plan<'_>,
    before: &Survey,
    after: &Survey,
) -> Vec<usize> {
    let (changed, unchanged): (Vec<_>, Vec<_>) =
        (0..traces.all.len()).partition(|&it| plan.changes(&traces.all[it]));
    let gains = |&it: &usize| after.traces[it].improves_on(&before.traces[it]);
    let mut failures: Vec<_> = changed.iter().copied().filter(|it| !gains(it)).collect();
    // A loop can need more waits or padding for what now comes before it.
    let suffers = |&it: &usize| traces.all[it].is_loop && after.traces[it].lags(&before.traces[it]);
    let victims = unchanged.into_iter().filter(suffers).flat_map(|it| &traces.all[it].blocks);
    let (mut waiting, mut is_seen) = (Vec::from_iter(victims), vec![false; traces.owners.len()]);
    while let Some(&block) = waiting.pop() {
        match core::mem::replace(&mut is_seen[block], true) {
            true => {}
            false if plan.order(block).is_some() => failures.push(traces.owners[block]),
            false => waiting.extend(code.cfg.predecessors(block)),
        }
    }
    if failures.is_empty() && after.once > before.once {
        let is_straight = |it: &usize| !traces.all[*it].is_loop;
        let has_straight = changed.iter().any(is_straight);
        failures.extend(changed.iter().filter(|it| is_straight(it) || !has_straight));
    }
    failures
}
