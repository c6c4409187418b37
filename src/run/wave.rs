//! One wave: its registers, and the loop that runs it.

use alloc::format;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::fmt::Write;

use isaform_core::semantics::{Control, Product, Scope};

use super::Memory;
use super::arithmetic::{Row, Slot, WIDTH};
use super::fault::{Fault, FaultKind, Outcome, trouble};
use super::flight::{Flight, Progress};
use super::program::{Program, Routine, Step};
use super::races::Local;
use super::translate::{Action, LANE};
use crate::high_bits::HighBits;

/// A bit for each lane of a row.
const BITS: Row = {
    let (mut bits, mut lane) = ([0; WIDTH], 0);
    while lane < WIDTH {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

/// What a wave can reach besides its own state.
pub struct Surroundings<'a> {
    pub program: &'a Program<'a>,
    pub memory: &'a Memory<'a>,
    pub local: &'a mut Local,
    pub step: Option<&'a Step>,
    /// How often each step has run. It is empty if nobody asked.
    pub counts: &'a mut [u64],
    pub trace: Option<&'a (dyn Fn(&str) + Sync)>,
}

/// What the last instruction asks of the workgroup.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Requests {
    pub signals: Option<Scope>,
    pub awaits: Option<Scope>,
    pub ends: bool,
}

pub struct Wave {
    /// Its place in its workgroup.
    pub index: u8,
    pub pc: u64,
    /// The address of the last instruction that it ran.
    pub last: u64,
    pub requests: Requests,
    pub banks: Vec<Vec<Row>>,
    pub private: Vec<u8>,
    pub private_size: usize,
    pub flight: Flight,
    /// For each wave of the workgroup, what was done at the last barrier that this one has passed.
    pub seen: Vec<Progress>,
    lanes: usize,
    high: HighBits,
    /// The registers from this row on are still zero.
    dirty: usize,
    /// The result of the last matrix product, by element and then by lane.
    product: Vec<f64>,
}

impl Wave {
    pub fn new(program: &Program<'_>, index: u8, private_size: usize) -> Self {
        let (lanes, rows) = (program.lanes(), program.layout.end as usize);
        let mut banks = vec![vec![[0; WIDTH]; rows]; lanes.div_ceil(WIDTH)];
        for (first, bank) in (0..).step_by(WIDTH).zip(&mut banks) {
            bank[LANE as usize] = core::array::from_fn(|lane| first + lane as u32);
        }
        let (requests, high, seen, product) = Default::default();
        let (private, flight) = (vec![0; private_size * lanes], Flight::new(rows));
        Self {
            index,
            pc: 0,
            last: 0,
            requests,
            banks,
            private,
            private_size,
            flight,
            seen,
            lanes,
            high,
            dirty: 0,
            product,
        }
    }

    /// Makes it as new, so that no result depends on what ran before.
    pub fn reset(&mut self, pc: u64) {
        let first = LANE as usize + 1;
        self.banks.iter_mut().for_each(|rows| rows[first..self.dirty.max(first)].fill([0; WIDTH]));
        self.private.fill(0);
        self.flight.reset();
        (self.pc, self.last, self.dirty, self.requests, self.high) =
            (pc, pc, 0, Requests::default(), HighBits::default());
    }

    #[inline(always)]
    pub fn once(&self, slot: Slot) -> u64 {
        slot.get(&self.banks[0], 0)
    }

    #[inline(always)]
    pub fn get(&self, slot: Slot, lane: usize) -> u64 {
        slot.get(&self.banks[lane / WIDTH], lane % WIDTH)
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, lane: usize, value: u64) {
        slot.set(&mut self.banks[lane / WIDTH], lane % WIDTH, value);
    }

    /// Runs at most `most` instructions, and says how many it ran. It stops after one that asks
    /// something of the workgroup, and where there is no code.
    pub fn run(&mut self, around: &mut Surroundings<'_>, most: u64) -> Result<u64, Fault> {
        let program = around.program;
        for count in 0..most {
            let Some(step) = program.step(self.pc, self.high, &self.banks[0])? else {
                return Ok(count);
            };
            (self.last, self.pc, self.high, around.step) =
                (self.pc, step.next, step.high_after, Some(step));
            let outcome =
                self.flight.admit(program, step).and_then(|()| self.follow(around, &step.routine));
            outcome.map_err(|trouble| program.fault(step, *trouble))?;
            around.counts.get_mut(step.index).into_iter().for_each(|count| *count += 1);
            if let Some(trace) = around.trace {
                trace(&self.describe(program, step));
            }
            if self.requests != Requests::default() {
                return Ok(count + 1);
            }
        }
        Ok(most)
    }

    /// The fault of a wave whose `pc` has left the code.
    pub fn astray(&self, program: &Program<'_>) -> Fault {
        let message = format!("the wave goes on to {:#x}, where there is no code", self.pc);
        Fault::new(FaultKind::OutOfBounds, message).between(program.site_at(self.last), None)
    }

    #[inline(always)]
    pub fn follow(&mut self, around: &mut Surroundings<'_>, routine: &Routine) -> Outcome {
        if self.banks[0].len() < routine.rows {
            self.banks.iter_mut().for_each(|rows| rows.resize(routine.rows, [0; WIDTH]));
        }
        self.dirty = self.dirty.max(routine.dirties);
        self.perform(around, &routine.actions)
    }

    pub fn perform(&mut self, around: &mut Surroundings<'_>, actions: &[Action]) -> Outcome {
        for action in actions {
            let banks = &mut self.banks[..];
            match *action {
                Action::Each(kernel, ref operation) => {
                    banks.iter_mut().for_each(|rows| kernel(rows, operation))
                }
                Action::Once(kernel, ref operation) => kernel(&mut banks[0], operation),
                Action::Set { to, value } => to.set(&mut banks[0], 0, value),
                Action::Fill { to, value } => {
                    banks.iter_mut().for_each(|rows| rows[to as usize] = [value; WIDTH])
                }
                Action::Broadcast { to, from } => {
                    let value = banks[0][from as usize][0];
                    banks.iter_mut().for_each(|rows| rows[to as usize] = [value; WIDTH]);
                }
                Action::Copy { to, from } => {
                    banks.iter_mut().for_each(|rows| rows[to as usize] = rows[from as usize])
                }
                Action::WriteEach { to, from, bits, mask } => {
                    let mask = mask.get(&banks[0], 0);
                    for (rows, mask) in banks.iter_mut().zip([mask as u32, (mask >> 32) as u32]) {
                        write(rows, to as usize, from as usize, bits, mask);
                    }
                }
                Action::WriteOnce { to, from, bits, when } => {
                    let rows = &mut banks[0];
                    let (new, bits) = (
                        rows[from as usize][0],
                        if rows[when as usize][0] == 0 { 0 } else { bits },
                    );
                    rows[to as usize][0] = rows[to as usize][0] & !bits | new & bits;
                }
                Action::Ballot { to, from } => {
                    let of_row = |row: &Row| {
                        row.iter().zip(BITS).fold(0, |all, (it, bit)| all | bit & it.wrapping_neg())
                    };
                    let mask = banks
                        .iter()
                        .rev()
                        .fold(0, |all, rows| all << 32 | u64::from(of_row(&rows[from as usize])));
                    to.set(&mut banks[0], 0, mask & u64::MAX >> (64 - self.lanes));
                }
                Action::Spread { to, mask } => {
                    let mask = mask.get(&banks[0], 0);
                    for (rows, mask) in banks.iter_mut().zip([mask as u32, (mask >> 32) as u32]) {
                        rows[to as usize] = BITS.map(|bit| u32::from(mask & bit != 0));
                    }
                }
                Action::Control { control, mask, target } if mask.get(&banks[0], 0) != 0 => {
                    match control {
                        Control::Jump => self.pc = self.once(target),
                        Control::Signal(scope) => self.requests.signals = Some(scope),
                        Control::Await(scope) => self.requests.awaits = Some(scope),
                        Control::End => self.requests.ends = true,
                        Control::Fail(why) => {
                            return trouble(FaultKind::Unsupported, why.into(), None);
                        }
                    }
                }
                Action::Control { .. } => {}
                _ => self.perform_rare(around, action)?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn perform_rare(&mut self, around: &mut Surroundings<'_>, action: &Action) -> Outcome {
        let lanes = self.lanes;
        let named =
            |wave: &Self, row: u32, lane| wave.get(Slot::narrow(row), lane) as usize & (lanes - 1);
        match *action {
            Action::Load { ref reach, to } => return self.load(around, reach, to),
            Action::Store { ref reach, from } => return self.store(around, reach, from),
            Action::Update { ref reach, old, ref body, new } => {
                return self.update(around, reach, [old, new], body);
            }
            Action::Tile { to, ref arguments } => return self.tile(around, to, arguments),
            Action::Shuffle { to, from, lane: row, varies } => {
                for lane in 0..if varies { lanes } else { 1 } {
                    self.set(to, lane, self.get(from, named(self, row, lane)));
                }
            }
            Action::Scatter { to, mask, from, lane: row } => {
                let mask = self.once(mask);
                (0..lanes).for_each(|lane| self.set(to, lane, 0));
                for lane in (0..lanes).filter(|lane| mask >> lane & 1 != 0) {
                    self.set(to, named(self, row, lane), self.get(from, lane));
                }
            }
            Action::Product { shape, ref from } => self.multiply(shape, from),
            Action::Element { to, index } => {
                (0..lanes).for_each(|lane| {
                    self.set(to, lane, self.product[index * lanes + lane].to_bits())
                });
            }
            _ => {}
        }
        Ok(())
    }

    /// Works out A × B + C, in doubles.
    fn multiply(&mut self, Product { size, depth, runs }: Product, from: &[Slot]) {
        let (lanes, groups) = (self.lanes, self.lanes / size);
        // Each element with its place along a lane's row or column, and that row or column.
        let places = |run: usize, count: usize| {
            let along = move |element: usize, lane: usize| {
                (element / run * groups + lane / size) * run + element % run
            };
            (0..count).flat_map(move |it| {
                (0..lanes).map(move |lane| (it, lane, along(it, lane) * size + lane % size))
            })
        };
        let parts = [&from[..depth], &from[depth..2 * depth], &from[2 * depth..]];
        let [a, b, mut c] = [0, 1, 2].map(|index| {
            let mut matrix = vec![0.0; parts[index].len() * lanes];
            for (element, lane, at) in places(runs[index], parts[index].len()) {
                matrix[at] = f64::from_bits(self.get(parts[index][element], lane));
            }
            matrix
        });
        for (column, row) in a.chunks_exact(size).zip(b.chunks_exact(size)) {
            for (factor, sums) in column.iter().zip(c.chunks_exact_mut(size)) {
                sums.iter_mut().zip(row).for_each(|(sum, other)| *sum += factor * other);
            }
        }
        self.product = places(runs[2], parts[2].len()).map(|(_, _, at)| c[at]).collect();
    }

    /// A line of a trace: an instruction, and the registers that it has written.
    #[cold]
    fn describe(&self, program: &Program<'_>, step: &Step) -> String {
        let site = program.site(step).map(|it| format!("{:6x}  {}", it.address.offset, it.text));
        let (mut text, mut rows) = (site.unwrap_or_default(), step.routine.writes.to_vec());
        rows.dedup();
        for (row, register) in
            rows.into_iter().filter_map(|row| Some((row, program.register(row)?)))
        {
            let lanes =
                if program.table.per_lane.contains(&register.file.name()) { self.lanes } else { 1 };
            let values: Vec<_> = (0..lanes).map(|lane| self.get(Slot::narrow(row), lane)).collect();
            let shown =
                if values.iter().all(|it| *it == values[0]) { &values[..1] } else { &values };
            _ = write!(text, "\n          {register} =");
            shown.iter().for_each(|value| _ = write!(text, " {value:08x}"));
        }
        text
    }
}

/// Copies some bits of some lanes.
#[inline(always)]
fn write(rows: &mut [Row], to: usize, from: usize, bits: u32, mask: u32) {
    let new = rows[from];
    if mask & bits == u32::MAX {
        rows[to] = new;
    } else if mask != 0 {
        for ((old, new), bit) in rows[to].iter_mut().zip(new).zip(BITS) {
            *old ^= (*old ^ new) & if mask & bit != 0 { bits } else { 0 };
        }
    }
}
