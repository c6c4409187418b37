//! The operations that may be pending, and how issuing and waiting change that.

use alloc::vec::Vec;

use super::{Counts, Facts, SiteId, Units, has, members, set_of, unite};
use crate::table::{Queue, Waits};

/// In [`Guard::links`], a queue that the operation never joined.
const UNLINKED: u8 = u8::MAX;
/// In [`Guard::links`], a queue that the operation has left.
const LEFT: u8 = u8::MAX - 1;

/// How many tokens of one queue are told apart. Beyond that the oldest stand for all memory, which
/// keeps time and space linear.
const MAX_TOKENS: usize = 64;

/// Registers or tokens that an operation holds until it leaves a queue.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Guard {
    pub units: Units,
    pub by: SiteId,
    pub queue: u8,
    /// The fewest operations that have joined the queue since, on any path. In a queue that is not
    /// in order it stays zero.
    pub behind: u8,
    /// The same for each queue in [`Queue::before`].
    links: [u8; Queue::MAX_BEFORE],
    /// Whether operations of its counter's other queues are behind it too.
    leads_counter: bool,
}

impl Guard {
    /// For an operation that has just joined `queue`, and all of the set `joined`.
    pub fn new(model: &Waits, queue: u8, joined: u32, units: Units, by: SiteId) -> Self {
        let mut links = [UNLINKED; Queue::MAX_BEFORE];
        let before = links.iter_mut().zip(model.queues[usize::from(queue)].before);
        before.filter(|(_, other)| has(joined, **other)).for_each(|(link, _)| *link = 0);
        Self { units, by, queue, behind: 0, links, leads_counter: false }
    }

    /// Of guards with one key only the latest matters, which bounds how many there can be.
    /// Those that hold no units only mark a place in their queue, and are all kept.
    fn key(&self) -> impl Ord + use<> {
        let marker = (self.units == Units::NONE).then_some(self.by);
        (self.units, self.queue, set_of(&self.links, |&link| link != UNLINKED), marker)
    }

    /// Merges `other`, which has the same key, into it.
    fn absorb(&mut self, other: &Self) {
        (self.behind, self.by) = (self.behind, self.by).min((other.behind, other.by));
        self.links = core::array::from_fn(|link| self.links[link].min(other.links[link]));
        self.leads_counter &= other.leads_counter;
    }

    fn is_of_tokens(&self) -> bool {
        Units::TOKENS.contains(self.units)
    }

    /// Each queue that it is linked to and still in, with its place there.
    fn links_mut(&mut self, model: &Waits) -> impl Iterator<Item = (u8, &mut u8)> {
        let before = model.queues[usize::from(self.queue)].before.iter().copied();
        before.zip(&mut self.links).filter(|(_, link)| **link < LEFT)
    }
}

/// All that may be pending at some place.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct InFlight {
    pub guards: Vec<Guard>,
    /// The queues that may hold an operation, even one that guards nothing.
    pub busy: u32,
    /// The modes that may be on.
    pub modes: u8,
}

impl Facts for InFlight {
    fn join(&mut self, other: &Self) {
        self.busy |= other.busy;
        self.modes |= other.modes;
        unite(&mut self.guards, &other.guards, Guard::key, Guard::absorb);
        self.limit_tokens();
    }
}

impl InFlight {
    /// The highest count at which a wait ensures that the operation of `guard` is done.
    pub fn count_for(&self, model: &Waits, guard: &Guard) -> u8 {
        let is_disturbed = model.queues[usize::from(guard.queue)].disturbed_by & self.busy != 0;
        if is_disturbed { 0 } else { guard.behind }
    }

    /// Stalls until the counters have fallen to `counts`.
    pub fn wait(&mut self, model: &Waits, counts: &Counts) {
        let busy = self.busy;
        self.retire(model, |_, queue| {
            counts.get(queue.counter).filter(|&count| count == 0 || queue.disturbed_by & busy == 0)
        });
    }

    /// Empties a set of queues.
    pub fn drain(&mut self, model: &Waits, queues: u32) {
        if self.busy & queues != 0 {
            self.retire(model, |index, _| has(queues, index).then_some(0));
        }
    }

    /// Ends the operation of `guard`, and those ahead of it in its queue.
    pub fn retire_through(&mut self, model: &Waits, guard: &Guard) {
        self.retire(model, |index, _| (index == guard.queue).then_some(guard.behind));
    }

    /// Leaves in each queue at most as many operations as `most` says.
    fn retire(&mut self, model: &Waits, most: impl Fn(u8, &Queue) -> Option<u8>) {
        let mut limits = [u8::MAX; u32::BITS as usize];
        for ((index, queue), limit) in (0..).zip(model.queues).zip(&mut limits) {
            *limit = most(index, queue).unwrap_or(u8::MAX);
        }
        self.busy &= set_of(&limits, |&limit| limit != 0);
        self.advance(model, |queue, behind| {
            (behind < limits[usize::from(queue)]).then_some(behind)
        });
    }

    /// Adds an operation to each of a set of queues. A counter has a maximum, so an operation with
    /// that many after it is done.
    pub fn issue(&mut self, model: &Waits, queues: u32) {
        self.busy |= queues;
        let counter_of = |queue: u8| model.queues[usize::from(queue)].counter;
        let is_passed = |it: &&mut Guard| {
            it.leads_counter
                && !has(queues, it.queue)
                && members(queues).any(|queue| counter_of(queue) == counter_of(it.queue))
        };
        self.guards.iter_mut().filter(is_passed).for_each(|guard| guard.behind += 1);
        self.advance(model, |index, behind| {
            let queue = &model.queues[usize::from(index)];
            let behind = behind + u8::from(has(queues, index) && queue.in_order);
            (behind < model.counters[usize::from(queue.counter)].max).then_some(behind)
        });
    }

    /// From now on, what is in these queues finishes before any later operation on its counter.
    pub fn order(&mut self, queues: u32) {
        if self.busy & queues != 0 {
            self.guards.iter_mut().for_each(|it| it.leads_counter |= has(queues, it.queue));
        }
    }

    /// Gives each operation a new place in each of its queues, or none, and drops the guards of
    /// those that are done.
    fn advance(&mut self, model: &Waits, place: impl Fn(u8, u8) -> Option<u8>) {
        self.guards.retain_mut(|guard| {
            let Some(behind) = place(guard.queue, guard.behind) else { return false };
            guard.behind = behind;
            for (queue, link) in guard.links_mut(model) {
                *link = place(queue, *link).unwrap_or(LEFT);
            }
            !guard.links.contains(&LEFT)
                || model.queues[usize::from(guard.queue)].unless & self.busy != 0
        });
    }

    pub fn add(&mut self, guard: Guard) {
        let is_same = |it: &&mut Guard| it.units == guard.units && it.key() == guard.key();
        match self.guards.iter_mut().find(is_same) {
            Some(older) => *older = guard,
            None => self.guards.push(guard),
        }
        if guard.is_of_tokens() {
            self.limit_tokens();
        }
    }

    /// Takes `units` out of the guards of a set of queues.
    pub fn release(&mut self, queues: u32, units: Units) {
        let is_hit = |it: &Guard| has(queues, it.queue) && it.units.overlaps(units);
        while let Some(index) = self.guards.iter().position(is_hit) {
            let guard = self.guards.remove(index);
            for units in guard.units.without(units) {
                let rest = Guard { units, ..guard };
                match self.guards.iter_mut().find(|it| it.key() == rest.key()) {
                    Some(other) => other.absorb(&rest),
                    None => self.guards.push(rest),
                }
            }
        }
    }

    /// Keeps to [`MAX_TOKENS`], and drops the tokens that a later guard of all memory covers.
    fn limit_tokens(&mut self) {
        let tokened =
            self.guards.iter().filter(|it| it.is_of_tokens() && it.units != Units::TOKENS);
        for queue in members(tokened.fold(0, |set, it| set | 1 << it.queue)) {
            let is_ours = |it: &Guard| it.queue == queue && it.is_of_tokens();
            let is_named = |it: &Guard| is_ours(it) && it.units != Units::TOKENS;
            let is_full = self.guards.iter().filter(|it| is_named(it)).nth(MAX_TOKENS).is_some();
            let oldest = is_full.then(|| {
                let mut named: Vec<_> = self.guards.iter().copied().filter(is_named).collect();
                *named.select_nth_unstable_by_key(MAX_TOKENS, |it| (it.behind, it.by)).1
            });
            let all = self.guards.iter().copied().find(|it| is_ours(it) && !is_named(it));
            if let Some(cover) = all.into_iter().chain(oldest).min_by_key(|it| it.behind) {
                self.guards.retain(|it| !is_ours(it) || is_named(it) && it.behind < cover.behind);
                let cover = Guard { units: Units::TOKENS, ..cover };
                self.guards.insert(self.guards.partition_point(|it| it.key() < cover.key()), cover);
            }
        }
    }
}
