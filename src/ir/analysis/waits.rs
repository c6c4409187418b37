//! Finds the instructions that touch what a pending operation holds.

use alloc::vec::Vec;

use super::{Code, Counts, Guard, InFlight, Rules, Site, SiteId, Units, WaitForms};
use super::{has, members, set_of};
use crate::Class;
use crate::ir::Use;
use crate::table::{Guarded, Queue, Selector, WaitMode, Waits};

/// A wait that is missing.
#[derive(Debug, Clone, Copy)]
pub struct Need {
    /// It belongs just before this.
    pub at: SiteId,
    pub pending: SiteId,
    /// What the two share, unless it is a token or the function returns.
    pub used: Option<Use>,
    pub guarded: Guarded,
    /// Whether what the two share is a token.
    pub orders_memory: bool,
    pub counter: u8,
    pub count: u8,
}

/// What one sort of instruction does to queues and modes, each as a set of bits.
struct QueueEffects {
    joins: u32,
    joins_twice: u32,
    exempt: u32,
    overwrites: u32,
    drains: u32,
    orders: u32,
    blocked: u32,
    holds_tokens: u32,
    shares_tokens: u32,
    merges: bool,
    turns_on: u8,
    turns_off: u8,
}

impl QueueEffects {
    /// Whether it needs the old value of `used`, and does not just leave part of it in place.
    fn reads(&self, used: &Use) -> bool {
        used.is_read() && !(self.merges && used.is_write())
    }
}

pub struct WaitAnalysis<'a> {
    code: &'a Code<'a>,
    model: &'static Waits,
    pub forms: WaitForms,
    rules: Rules,
    /// By sort.
    effects_by_sort: Vec<QueueEffects>,
    /// The queues that guard results.
    results: u32,
    /// The queues that the calling convention wants empty at a function's start and at its return.
    conventional: u32,
    /// The queues that guard tokens. If the function names no token, only the strict rules have
    /// any.
    tokened: u32,
    /// The queues that block some instruction of the function.
    blocking: u32,
}

impl<'a> WaitAnalysis<'a> {
    pub fn new(code: &'a Code<'a>, model: &'static Waits, rules: Rules) -> Self {
        let effects = |&groups: &u128| {
            let groups = groups | rules.group(code.arch);
            let queues = |key: fn(&Queue) -> Selector| {
                set_of(model.queues, |it| rules.cover(it.strict) && key(it).picks(groups))
            };
            let modes = |key: fn(&WaitMode) -> Selector| {
                set_of(model.modes, |it| key(it).picks(groups)) as u8
            };
            QueueEffects {
                joins: queues(|it| it.of),
                joins_twice: queues(|it| it.twice),
                exempt: queues(|it| it.exempt),
                overwrites: queues(|it| it.may_overwrite),
                drains: queues(|it| it.drained_by),
                orders: queues(|it| it.ordered_by),
                blocked: queues(|it| it.blocks),
                holds_tokens: queues(|it| it.tokens_of),
                shares_tokens: queues(|it| it.tokens),
                merges: model.merging.picks(groups),
                turns_on: modes(|it| it.on),
                turns_off: modes(|it| it.off),
            }
        };
        let results = set_of(model.queues, |it| it.guards == Guarded::Results);
        let is_for_registers =
            |it: &Queue| it.modes == 0 && !model.counters[usize::from(it.counter)].orders_memory;
        let orders_memory =
            rules == Rules::Strict || code.sites.iter().any(|it| !it.inst.tokens().is_empty());
        let effects_by_sort: Vec<QueueEffects> = code.sorts.iter().map(effects).collect();
        let any = |key: fn(&QueueEffects) -> u32| {
            effects_by_sort.iter().fold(0, |set, effects| set | key(effects))
        };
        Self {
            code,
            model,
            forms: WaitForms::new(code.arch, model),
            rules,
            results,
            conventional: results & set_of(model.queues, is_for_registers),
            tokened: if orders_memory { any(|it| it.shares_tokens) } else { 0 },
            blocking: any(|it| it.blocked),
            effects_by_sort,
        }
    }

    /// The waits that the function lacks, each as weak as it can be once the others are there.
    pub fn needs(&self) -> Vec<Need> {
        self.code.solve(&self.start(), |state, site, needs| self.visit(state, site, needs))
    }

    pub fn is_clean(&self) -> bool {
        self.code.notes_nothing(&self.start(), |state, site, needs| self.visit(state, site, needs))
    }

    /// Runs `site`, after the waits that it lacks.
    pub fn visit(&self, state: &mut InFlight, site: &Site<'_>, needs: &mut Vec<Need>) {
        if let Some(counts) = self.forms.read(site.inst) {
            state.wait(self.model, &counts);
        }
        self.prepare(state, site, |need| needs.push(need));
        self.issue(state, site);
    }

    /// A kernel starts with nothing pending. A caller may leave any result on its way.
    pub fn start(&self) -> InFlight {
        let mut state = InFlight::default();
        if self.rules == Rules::Strict && self.code.sites.iter().any(|it| self.code.returns(it)) {
            state.busy = self.conventional;
            for (queues, units) in [(u32::MAX, Units::REGISTERS), (self.tokened, Units::TOKENS)] {
                let guard = |queue| Guard::new(self.model, queue, 0, units, SiteId::OUTSIDE);
                state.guards.extend(members(self.conventional & queues).map(guard));
            }
        }
        state
    }

    /// The queues that `site` joins, in these modes.
    pub fn joins(&self, site: &Site<'_>, modes: u8) -> u32 {
        let queues = members(self.effects_by_sort[site.sort].joins);
        queues.filter(|&it| self.queue(it).modes & !modes == 0).fold(0, |set, it| set | 1 << it)
    }

    fn queue(&self, index: u8) -> &'static Queue {
        &self.model.queues[usize::from(index)]
    }

    /// Waits until `site` can run, and tells `note` of each wait that this takes.
    pub fn prepare(&self, state: &mut InFlight, site: &Site<'_>, mut note: impl FnMut(Need)) {
        // The strict rules do not count on a drain for the registers of the instruction itself.
        if self.rules == Rules::Certain {
            state.drain(self.model, self.effects_by_sort[site.sort].drains);
        }
        // One counter at a time, since a wait for a result can spare one for a source.
        while let Some(need) = self.first_need(state, site) {
            state.wait(self.model, &Counts::from_iter([(need.counter, need.count)]));
            note(need);
        }
    }

    /// One wait that `site` lacks, if it lacks any.
    pub fn first_need(&self, state: &InFlight, site: &Site<'_>) -> Option<Need> {
        let (effects, mut first) = (&self.effects_by_sort[site.sort], None::<Need>);
        let mut search = |units: Units, queues: u32, used: Option<&Use>| {
            if queues & state.busy == 0 {
                return;
            }
            for guard in &state.guards {
                if !guard.units.overlaps(units) || !has(queues, guard.queue) {
                    continue;
                }
                let Queue { counter, guards: guarded, .. } = *self.queue(guard.queue);
                let (count, used) = (state.count_for(self.model, guard), used.copied());
                if first.is_none_or(|it| (counter, count) < (it.counter, it.count)) {
                    let (at, pending) = (site.id, guard.by);
                    let orders_memory = Units::TOKENS.contains(units);
                    first =
                        Some(Need { at, pending, used, guarded, orders_memory, counter, count });
                }
            }
        };
        for used in site.inst.uses() {
            let queues = if effects.reads(used) { self.results } else { 0 }
                | if used.is_write() { !effects.overwrites } else { 0 };
            search(Units::of(site.inst, used, self.rules), queues & !effects.exempt, Some(used));
        }
        search(Units::TURN, effects.blocked, None);
        if effects.shares_tokens & self.tokened != 0 {
            Units::tokens(site.inst).for_each(|units| search(units, effects.shares_tokens, None));
        }
        if self.code.returns(site) {
            search(Units::REGISTERS, self.conventional, None);
        }
        first
    }

    /// Runs `site`, which no longer has to wait.
    pub fn issue(&self, state: &mut InFlight, site: &Site<'_>) {
        let (effects, joined) = (&self.effects_by_sort[site.sort], self.joins(site, state.modes));
        state.drain(self.model, effects.drains);
        if effects.overwrites & !self.results & state.busy != 0 {
            self.overwrite_sources(state, site);
        }
        if joined != 0 {
            self.supersede(state, site, joined);
            state.order(effects.orders);
            state.issue(self.model, joined);
        }
        if joined & effects.joins_twice != 0 {
            state.issue(self.model, joined & effects.joins_twice);
        }
        for index in members(joined) {
            self.guard(state, site, index, joined);
        }
        state.order(effects.orders & joined);
        if effects.turns_on | effects.turns_off != 0 {
            state.modes = state.modes & !effects.turns_off | effects.turns_on;
            state.drain(self.model, set_of(self.model.queues, |it| it.modes & !state.modes != 0));
        }
        if self.code.calls_out(site) {
            let for_memory = self.results & !self.conventional;
            state.drain(self.model, !for_memory | set_of(self.model.queues, |it| it.modes != 0));
        }
    }

    /// Guards what `site` holds while it is in the queue `index`, one of those that it has `joined`.
    fn guard(&self, state: &mut InFlight, site: &Site<'_>, index: u8, joined: u32) {
        let (queue, effects, inst) =
            (self.queue(index), &self.effects_by_sort[site.sort], site.inst);
        let is_guarded = |used: &&Use| match queue.guards {
            Guarded::Results => used.is_write() && Units::is_in(queue.files, used),
            Guarded::Sources => effects.reads(used) && Units::is_in(queue.files, used),
        };
        let registers = inst.uses().iter().filter(is_guarded);
        let registers = registers.map(|used| Units::of(inst, used, self.rules));
        for units in registers.chain(has(self.blocking, index).then_some(Units::TURN)) {
            state.add(Guard::new(self.model, index, joined, units, site.id));
        }
        if has(self.tokened & effects.holds_tokens, index)
            && (inst.is(Class::Load) || inst.is(Class::Store))
        {
            for units in Units::tokens(inst) {
                state.add(Guard::new(self.model, index, 0, units, site.id));
            }
        }
    }

    /// The hardware keeps an instruction in order with the operations that it is exempt from. So
    /// once it guards a register on their counter, their older guards of that register can go.
    fn supersede(&self, state: &mut InFlight, site: &Site<'_>, joined: u32) {
        let exempt = self.effects_by_sort[site.sort].exempt & state.busy;
        if exempt == 0 || site.inst.is(Class::Indirect) {
            return;
        }
        for used in site.inst.uses().iter().filter(|used| used.is_write()) {
            let own = members(joined & self.results).map(|it| self.queue(it));
            let own = own.filter(|it| Units::is_in(it.files, used));
            let counters = own.fold(0, |set, it| set | 1 << it.counter);
            let queues = exempt & set_of(self.model.queues, |it| has(counters, it.counter));
            state.release(queues, Units::of(site.inst, used, self.rules));
        }
    }

    /// The hardware holds back an instruction that may overwrite the source of a pending operation
    /// until that operation, and so each one ahead of it, has left the queue.
    fn overwrite_sources(&self, state: &mut InFlight, site: &Site<'_>) {
        let queues = self.effects_by_sort[site.sort].overwrites & !self.results;
        for used in site.inst.uses().iter().filter(|used| used.is_write()) {
            let units = Units::of(site.inst, used, self.rules);
            // One from another block may be pending on some paths only, and says nothing of the
            // others. LLVM counts on it all the same.
            let is_certain =
                |it: &Guard| self.rules == Rules::Certain || self.code.is_just_before(it.by, site);
            let is_hit =
                |it: &&Guard| it.units.overlaps(units) && has(queues, it.queue) && is_certain(it);
            while let Some(&guard) = state.guards.iter().find(is_hit) {
                state.retire_through(self.model, &guard);
            }
        }
    }
}
