//! The operations that may be pending, and how issuing and waiting change that.

use alloc::vec::Vec;

use super::{Counts, Facts, SiteId, Units, has, set_of, unite};
use crate::table::{Queue, Waits};

/// In [`Guard::links`], a queue that the operation never joined.
const UNLINKED: u8 = u8::MAX;
/// In [`Guard::links`], a queue that the operation has left.
const LEFT: u8 = u8::MAX - 1;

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
}

impl Guard {
    /// For an operation that has just joined `queue`, and all of the set `joined`.
    pub fn new(model: &Waits, queue: u8, joined: u32, units: Units, by: SiteId) -> Self {
        let mut links = [UNLINKED; Queue::MAX_BEFORE];
        let before = links.iter_mut().zip(model.queues[usize::from(queue)].before);
        before.filter(|(_, other)| has(joined, **other)).for_each(|(link, _)| *link = 0);
        Self { units, by, queue, behind: 0, links }
    }

    /// Of guards with one key only the latest matters, which bounds how many there can be.
    /// Those that hold no units only mark a place in their queue, and are all kept.
    fn key(&self) -> impl Ord + use<> {
        let marker = (self.units == Units::NONE).then_some(self.by);
        (self.units, self.queue, set_of(&self.links, |&link| link != UNLINKED), marker)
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
        unite(&mut self.guards, &other.guards, Guard::key, |ours, theirs| {
            (ours.behind, ours.by) = (ours.behind, ours.by).min((theirs.behind, theirs.by));
            ours.links = core::array::from_fn(|link| ours.links[link].min(theirs.links[link]));
        });
    }
}

impl InFlight {
    /// The highest count that sees `guard` out.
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

    /// Puts one more operation in each of a set of queues. A counter is finite, so one that has a
    /// full counter's worth behind it is done.
    pub fn issue(&mut self, model: &Waits, queues: u32) {
        self.busy |= queues;
        self.advance(model, |index, behind| {
            let queue = &model.queues[usize::from(index)];
            if !has(queues, index) || !queue.in_order {
                return Some(behind);
            }
            Some(behind + 1).filter(|&it| it < model.counters[usize::from(queue.counter)].max)
        });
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
    }
}
