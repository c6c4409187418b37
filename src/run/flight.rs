//! The operations that a wave has issued and not yet waited for.
//!
//! A result is in its register at once, but the register may not be touched until a wait covers
//! the operation. So a missing wait is an error on every run that comes to it.

use alloc::format;
use alloc::vec::Vec;

use super::fault::{FaultKind, Outcome, trouble};
use super::program::{Program, Step};
use crate::ir::members;
use crate::table::Waits;

/// As many queues as a set has bits, and then [`AT_ONCE`].
pub const QUEUES: usize = u32::BITS as usize + 1;
/// The queue of what needs no wait. It moves on each time that the wave signals a barrier.
pub const AT_ONCE: usize = QUEUES - 1;

/// For each queue, a count of its operations.
pub type Progress = [u32; QUEUES];

/// A register that an operation holds until so many of its queue are done.
struct Held {
    row: u32,
    queue: u8,
    serial: u32,
    by: u64,
}

pub struct Flight {
    pub issued: Progress,
    pub done: Progress,
    held: Vec<Held>,
    /// By row, whether `held` has it.
    is_held: Vec<bool>,
}

impl Flight {
    pub fn new(rows: usize) -> Self {
        Self {
            issued: [0; QUEUES],
            done: [0; QUEUES],
            held: Vec::new(),
            is_held: alloc::vec![false; rows],
        }
    }

    /// Ends every operation.
    pub fn drain(&mut self) {
        self.done[..AT_ONCE].copy_from_slice(&self.issued[..AT_ONCE]);
        self.release();
    }

    pub fn reset(&mut self) {
        self.drain();
        (self.issued, self.done) = ([0; QUEUES], [0; QUEUES]);
    }

    /// Checks that `step` may run, and does what it does to the queues.
    #[inline(always)]
    pub fn admit(&mut self, program: &Program<'_>, step: &Step) -> Outcome {
        let (queueing, routine) = (&step.queueing, &step.routine);
        let Some(model) = program.waits else { return Ok(()) };
        if queueing.drains != 0 || queueing.waits_for.is_some() {
            self.wait(model, step);
        }
        if !self.held.is_empty()
            && routine.reads.iter().chain(&routine.writes).any(|&row| self.is_held[row as usize])
        {
            self.check(program, model, step)?;
        }
        if queueing.joins != 0 {
            self.issue(model, step);
        }
        Ok(())
    }

    fn wait(&mut self, model: &Waits, step: &Step) {
        let is_busy = |queue: u8| self.issued[usize::from(queue)] != self.done[usize::from(queue)];
        let busy = (0..model.queues.len() as u8)
            .filter(|&it| is_busy(it))
            .fold(0, |set, it| set | 1 << it);
        for index in members(busy).map(usize::from) {
            let queue = &model.queues[index];
            let count = step.queueing.waits_for.as_ref().and_then(|it| it.get(queue.counter));
            let left = match count {
                _ if step.queueing.drains >> index & 1 != 0 => 0,
                Some(count) if count == 0 || queue.in_order && queue.disturbed_by & busy == 0 => {
                    count
                }
                _ => continue,
            };
            self.leave(index, left);
        }
        self.release();
    }

    /// Ends all but the last `count` operations of a queue.
    fn leave(&mut self, queue: usize, count: u8) {
        self.done[queue] = self.done[queue].max(self.issued[queue].saturating_sub(count.into()));
    }

    fn release(&mut self) {
        self.held.iter().for_each(|it| self.is_held[it.row as usize] = false);
        self.held.retain(|it| it.serial > self.done[usize::from(it.queue)]);
        self.held.iter().for_each(|it| self.is_held[it.row as usize] = true);
    }

    fn check(&mut self, program: &Program<'_>, model: &Waits, step: &Step) -> Outcome {
        let Step { routine, queueing, .. } = step;
        self.release();
        for held in self.held.iter().rev().filter(|it| queueing.exempt >> it.queue & 1 == 0) {
            let verb = match routine.reads.contains(&held.row) {
                true => "reads",
                false
                    if routine.writes.contains(&held.row)
                        && queueing.overwrites >> held.queue & 1 == 0 =>
                {
                    "overwrites"
                }
                false => continue,
            };
            let register =
                program.register(held.row).map_or("its state".into(), |it| format!("{it}"));
            let wait = self.remedy(model, held.queue.into(), held.serial);
            return trouble(
                FaultKind::MissingWait,
                format!("{verb} {register} before {wait}"),
                Some(held.by),
            );
        }
        self.held
            .retain(|it| !routine.writes.contains(&it.row) || queueing.joins >> it.queue & 1 == 0);
        Ok(())
    }

    /// The wait that would end an operation.
    pub fn remedy(&self, model: &Waits, index: usize, serial: u32) -> alloc::string::String {
        let queue = &model.queues[index];
        let count = if queue.in_order { self.issued[index] - serial } else { 0 };
        format!(
            "a wait for `{}` to fall to {count}",
            model.counters[usize::from(queue.counter)].name
        )
    }

    fn issue(&mut self, model: &Waits, step: &Step) {
        for queue in members(step.queueing.joins) {
            let index = usize::from(queue);
            self.issued[index] += 1 + (step.queueing.joins_twice >> queue & 1);
            // A counter has a maximum, so an operation with that many after it is done.
            if model.queues[index].in_order {
                self.leave(index, model.counters[usize::from(model.queues[index].counter)].max);
            }
            for &row in &step.routine.writes {
                self.is_held[row as usize] = true;
                self.held.push(Held { row, queue, serial: self.issued[index], by: step.address });
            }
        }
    }
}
