//! The pass `strip-waits`.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use crate::ir::analysis::{
    Breach, Code, Counts, Edits, Guard, InFlight, Rules, Site, SiteId, Units,
};
use crate::ir::analysis::{
    HazardAnalysis, WaitAnalysis, has, hazard_model, members, set_of, wait_model,
};
use crate::ir::{Function, Pass, PassContext, Promises};
use crate::table::{Guarded, Queue, Waits};
use crate::{Class, Result};

/// How many removed waits are followed at once. Any more stay, which keeps the time linear.
const MAX_CLAIMS: usize = 64;

/// Removes the waits that [`Waits`](super::Waits) can put back.
///
/// It keeps those that order memory: waits for stores and transfers, those beside a fence, a call,
/// a return or the function's start, and any without which one memory operation could overtake
/// another. It also keeps those that keep a hazard apart, and leaves alone a function with data
/// among its code.
#[derive(Debug, Clone, Copy, Default)]
pub struct StripWaits;

impl Pass for StripWaits {
    fn name(&self) -> &str {
        "strip-waits"
    }

    fn promises(&self, before: Promises) -> Promises {
        before - Promises::WAITS
    }

    fn run(&self, function: &mut Function, context: &mut PassContext) -> Result<()> {
        let model = wait_model(context.arch())?;
        if !function.instructions().any(|inst| inst.is(Class::Wait))
            || function.running_data().next().is_some()
        {
            return Ok(());
        }
        let code = Code::new(context.arch(), function);
        let mut stripper = Stripper::new(&code, model);
        if let Ok(hazards) = hazard_model(context.arch()) {
            stripper.keep_for(&HazardAnalysis::new(&code, hazards, Rules::Strict));
        }
        // Keeping one wait changes what `waits` would insert, and so which others are covered.
        while let missed = stripper.missed()
            && !missed.is_empty()
        {
            missed.into_iter().for_each(|wait| stripper.is_removed[wait.index()] = false);
        }
        let mut edits = Edits::default();
        let removed = code.sites.iter().filter(|site| stripper.is_removed[site.id.index()]);
        removed.for_each(|site| edits.remove(site));
        edits.apply(function);
        Ok(())
    }
}

/// Runs the function as `waits` would leave it. Each removed wait leaves a *claim* in the queues of
/// its counters: a guard of no registers, which lasts until a later wait has done the same work.
struct Stripper<'a> {
    code: &'a Code<'a>,
    model: &'static Waits,
    analysis: WaitAnalysis<'a>,
    /// By site.
    is_removed: Vec<bool>,
    /// The queues that hold some operation on memory that others may write.
    shared: u32,
}

impl<'a> Stripper<'a> {
    fn new(code: &'a Code<'a>, model: &'static Waits) -> Self {
        let analysis = WaitAnalysis::new(code, model, Rules::Strict);
        let shared = code.sites.iter().filter(|site| !code.picks(model.read_only, site));
        let shared = shared.fold(0, |set, site| set | analysis.joins(site, 0));
        let mut stripper = Self { code, model, analysis, is_removed: Vec::new(), shared };
        let is_filler = |site: &Site<'_>| site.inst.is(Class::Wait) || site.inst.is(Class::Hint);
        for run in code.sites.chunk_by(|a, b| is_filler(a) && is_filler(b)) {
            let stays = !is_filler(&run[0]) || stripper.orders_memory(run);
            let is_removed = |site: &Site<'_>| !stays && stripper.counts(site).is_some();
            let is_removed: Vec<_> = run.iter().map(is_removed).collect();
            stripper.is_removed.extend(is_removed);
        }
        let pinned = stripper.is_removed.iter_mut().zip(code.pinned());
        pinned.for_each(|(is_removed, is_pinned)| *is_removed &= !is_pinned);
        stripper
    }

    fn counts(&self, site: &Site<'_>) -> Option<Counts> {
        self.analysis.forms.read(site.inst).filter(|_| site.inst.is(Class::Wait))
    }

    fn is_fence(&self, site: &Site<'_>) -> bool {
        let leaves = site.inst.is(Class::Branch) && self.code.cfg.leaves(site.block);
        leaves || site.inst.is(Class::Call) || self.code.picks(self.model.fences, site)
    }

    /// Whether a run of waits is, by its place or by its counters, part of some ordering of memory.
    fn orders_memory(&self, run: &[Site<'_>]) -> bool {
        let first = run[0].id.index();
        let Some(previous) = first.checked_sub(1) else { return true };
        let neighbours = [previous, first + run.len()].map(|it| self.code.sites.get(it));
        let counters =
            run.iter().filter_map(|it| self.counts(it)).fold(0, |set, it| set | it.counters());
        // No store overwrites a source, so a wait for sources just before one has another purpose.
        let is_for_sources =
            |it: &Queue| it.guards == Guarded::Sources && has(counters, it.counter);
        counters & set_of(self.model.counters, |it| it.orders_memory) != 0
            || neighbours.into_iter().flatten().any(|site| self.is_fence(site))
            || neighbours[1].is_some_and(|next| next.inst.is(Class::Store))
                && self.model.queues.iter().any(|it| it.modes == 0 && is_for_sources(it))
    }

    /// Keeps the waits without which a hazard that is kept apart now would be breached.
    fn keep_for(&mut self, hazards: &HazardAnalysis<'_>) {
        let helps = |site: &Site<'_>| {
            self.is_removed[site.id.index()]
                && self.counts(site).is_some_and(|counts| hazards.can_help(site, &counts))
        };
        let helpers: Vec<_> =
            self.code.sites.iter().filter(|it| helps(it)).map(|it| it.id).collect();
        if helpers.is_empty() {
            return;
        }
        let key = |it: &Breach| (it.at, it.hazard.name, it.missing);
        let old: BTreeSet<_> = hazards.breaches().iter().map(key).collect();
        // Try the waits between the two instructions first. If control takes another path, keep
        // all.
        for is_last_try in [false, true] {
            let breaches = hazards.breaches_without(|site| self.is_removed[site.id.index()]);
            let mut new = breaches.iter().filter(|it| !old.contains(&key(it))).peekable();
            if new.peek().is_none() {
                return;
            } else if is_last_try {
                return helpers.iter().for_each(|it| self.is_removed[it.index()] = false);
            }
            let mut done = 0;
            for breach in new.filter(|it| it.earlier < it.at) {
                let [start, end] =
                    [breach.earlier, breach.at].map(|at| helpers.partition_point(|&it| it < at));
                let between = &helpers[start.max(done).min(end)..end];
                between.iter().for_each(|it| self.is_removed[it.index()] = false);
                done = end;
            }
        }
    }

    /// The removed waits that would be missed.
    fn missed(&self) -> Vec<SiteId> {
        self.code.solve(&self.analysis.start(), |state, site, missed| {
            match self.analysis.forms.read(site.inst) {
                Some(counts) if !self.is_removed[site.id.index()] => {
                    state.wait(self.model, &counts)
                }
                Some(counts) if self.can_put_back(state, &counts) => {
                    self.claim(state, site, &counts)
                }
                Some(_) => missed.push(site.id),
                None => {}
            }
            self.analysis.prepare(state, site, |_| {});
            let is_claim = |guard: &&Guard| guard.units == Units::NONE;
            let is_crowded = state.guards.iter().filter(is_claim).nth(MAX_CLAIMS).is_some();
            let overtaken = if is_crowded { u32::MAX } else { self.overtaken_by(site) };
            while overtaken & state.busy != 0
                && let Some(&claim) =
                    state.guards.iter().filter(is_claim).find(|it| has(overtaken, it.queue))
            {
                missed.push(claim.by);
                state.retire_through(self.model, &claim);
            }
            self.analysis.issue(state, site);
        })
    }

    /// Whether `waits` knows each of these counters here.
    fn can_put_back(&self, state: &InFlight, counts: &Counts) -> bool {
        let open = self.model.queues.iter().filter(|queue| queue.modes & !state.modes == 0);
        counts.counters() & !open.fold(0, |set, queue| set | 1 << queue.counter) == 0
    }

    fn claim(&self, state: &mut InFlight, site: &Site<'_>, counts: &Counts) {
        for index in members(state.busy) {
            let queue = &self.model.queues[usize::from(index)];
            let is_memory = queue.guards == Guarded::Results && queue.modes == 0;
            let count = counts.get(queue.counter).filter(|&it| it == 0 || queue.in_order);
            let Some(count) = count.filter(|_| is_memory) else { continue };
            // Either this wait stays or `waits` puts it back. Both satisfy an older claim.
            state
                .guards
                .retain(|it| it.units != Units::NONE || it.queue != index || it.behind < count);
            let mut claim = Guard::new(self.model, index, 0, Units::NONE, site.id);
            claim.behind = count;
            state.add(claim);
        }
    }

    /// The queues whose operations `site` could overtake if a wait for them were removed.
    fn overtaken_by(&self, site: &Site<'_>) -> u32 {
        if self.is_fence(site) || site.inst.is(Class::Store) {
            u32::MAX
        } else if site.inst.is(Class::Load) && !self.code.picks(self.model.read_only, site) {
            let in_order = set_of(self.model.queues, |queue| queue.in_order);
            self.shared & !(self.analysis.joins(site, 0) & in_order)
        } else {
            0
        }
    }
}
