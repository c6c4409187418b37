//! What a wave does to memory: loads, stores, atomics and tiles.

use alloc::format;
use alloc::vec::Vec;
use std::sync::PoisonError;

use isaform_core::semantics::Space;

use super::arithmetic::{Slot, WIDTH};
use super::fault::{FaultKind, Outcome, trouble};
use super::flight::AT_ONCE;
use super::races::{Manner, Visitor, get};
use super::translate::{Action, Reach};
use super::wave::{Surroundings, Wave};
use crate::ir::members;

/// The most bytes in a tile, which is more than any local memory has.
const MAX_TILE: u64 = 1 << 24;

fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

/// Says which lane it was, where there is more than one.
fn in_lane<T>(reach: &Reach, lane: usize, outcome: Outcome<T>) -> Outcome<T> {
    outcome.map_err(|mut trouble| {
        if reach.varies {
            trouble.message.insert_str(0, &format!("in lane {lane} "));
        }
        trouble
    })
}

/// The bytes that `lane` has at `address` of its private memory.
fn private(
    all: &mut [u8],
    each: usize,
    lane: usize,
    address: u64,
    size: usize,
) -> Outcome<&mut [u8]> {
    if address.saturating_add(size as u64) <= each as u64 {
        return Ok(&mut all[lane * each + address as usize..][..size]);
    }
    let message = format!(
        "reaches offset {} of private memory, which has {each} bytes",
        address.cast_signed()
    );
    trouble(FaultKind::OutOfBounds, message, None)
}

/// The visitor of local memory. It is a macro, so that the wave's rows can still be written.
macro_rules! visitor {
    ($wave:expr, $around:expr, $manner:expr) => {{
        let (step, model) = ($around.step, $around.program.waits);
        let orders_memory =
            |&it: &u8| model.is_some_and(|all| !all.queues[usize::from(it)].tokens.any.is_empty());
        Visitor {
            wave: $wave.index,
            address: step.map_or(super::Memory::FIRST, |it| it.address),
            manner: if step.is_some_and(|it| it.is_copy) { Manner::Copy } else { $manner },
            queue: step
                .and_then(|it| members(it.queueing.joins).find(orders_memory))
                .map_or(AT_ONCE, usize::from),
            flight: &$wave.flight,
            seen: &$wave.seen,
            model,
        }
    }};
}

impl Wave {
    pub fn load(&mut self, around: &mut Surroundings<'_>, reach: &Reach, to: Slot) -> Outcome {
        let (mask, size) = (self.once(reach.mask), reach.size);
        let visitor = visitor!(self, around, Manner::Plain);
        for (first, rows) in (0..).step_by(WIDTH).zip(&mut self.banks) {
            let mask = mask >> first & u64::from(u32::MAX);
            if mask != u64::from(u32::MAX) {
                (rows[to.low as usize], rows[to.high as usize]) = ([0; WIDTH], [0; WIDTH]);
            } else if (reach.space, size) == (Space::Global, 4)
                && let Slot { low, high } = reach.address
                && let Some(row) = around.memory.gather(&rows[low as usize], &rows[high as usize])
            {
                (rows[to.high as usize], rows[to.low as usize]) = ([0; WIDTH], row);
                continue;
            }
            for lane in lanes(mask) {
                let address = reach.address.get(rows, lane);
                let value = match reach.space {
                    Space::Global => around.memory.load(address, size, !reach.varies),
                    Space::Local => around.local.load(address, size, &visitor),
                    Space::Private => {
                        private(&mut self.private, self.private_size, first + lane, address, size)
                            .map(|it| get(it))
                    }
                };
                to.set(rows, lane, in_lane(reach, first + lane, value)?);
            }
        }
        Ok(())
    }

    pub fn store(&mut self, around: &mut Surroundings<'_>, reach: &Reach, from: Slot) -> Outcome {
        self.store_in(self.once(reach.mask), around, reach, from, Manner::Plain)
    }

    fn store_in(
        &mut self,
        mask: u64,
        around: &mut Surroundings<'_>,
        reach: &Reach,
        from: Slot,
        manner: Manner,
    ) -> Outcome {
        let (visitor, size) = (visitor!(self, around, manner), reach.size);
        for lane in lanes(mask) {
            let (address, value) = (self.get(reach.address, lane), self.get(from, lane));
            let outcome = match reach.space {
                Space::Global => around.memory.store(address, size, value),
                Space::Local => around.local.store(address, size, value, &visitor),
                Space::Private => {
                    private(&mut self.private, self.private_size, lane, address, size)
                        .map(|bytes| bytes.copy_from_slice(&value.to_le_bytes()[..size]))
                }
            };
            in_lane(reach, lane, outcome)?;
        }
        Ok(())
    }

    /// Lanes take turns, since several may have one address.
    pub fn update(
        &mut self,
        around: &mut Surroundings<'_>,
        reach: &Reach,
        [old, new]: [Slot; 2],
        body: &[Action],
    ) -> Outcome {
        let (memory, size, mask) = (around.memory, reach.size, self.once(reach.mask));
        let lock = || memory.atomics.lock().unwrap_or_else(PoisonError::into_inner);
        let _alone = (reach.space == Space::Global && mask != 0).then(lock);
        for rows in &mut self.banks {
            (rows[old.low as usize], rows[old.high as usize]) = ([0; WIDTH], [0; WIDTH]);
        }
        for lane in lanes(mask) {
            let address = self.get(reach.address, lane);
            let found = match reach.space {
                _ if !address.is_multiple_of(size as u64) => trouble(
                    FaultKind::OutOfBounds,
                    format!("has the address {address:#x}, which is no multiple of {size}"),
                    None,
                ),
                Space::Global => memory.load(address, size, false),
                Space::Local => {
                    around.local.load(address, size, &visitor!(self, around, Manner::Atomic))
                }
                Space::Private => {
                    private(&mut self.private, self.private_size, lane, address, size)
                        .map(|it| get(it))
                }
            };
            let found = in_lane(reach, lane, found)?;
            self.set(old, lane, found);
            self.perform(around, body)?;
            // A failed comparison must not undo another core's plain store.
            if self.get(new, lane) != found || reach.space == Space::Local {
                self.store_in(1 << lane, around, reach, new, Manner::Atomic)?;
            }
        }
        Ok(())
    }

    /// What lies outside the tensor is loaded as zeros, and is not stored.
    pub fn tile(
        &mut self,
        around: &mut Surroundings<'_>,
        to: Space,
        arguments: &[Slot],
    ) -> Outcome {
        let values: Vec<u64> = arguments.iter().map(|&it| self.once(it)).collect();
        let [1, start, base, size, interval, padding, ref dimensions @ ..] = values[..] else {
            return Ok(());
        };
        let dimensions: &[[u64; 3]] = dimensions.as_chunks().0;
        let total = dimensions.iter().fold(size, |total, it| total.saturating_mul(it[0]));
        if total > MAX_TILE {
            return trouble(
                FaultKind::OutOfBounds,
                format!("copies a tile of {total} bytes"),
                None,
            );
        }
        let (width, inside) =
            (dimensions[0][0].saturating_mul(size), dimensions[0][1].saturating_mul(size));
        let unit = if (start | width | inside.min(width) | interval | padding).is_multiple_of(4) {
            4
        } else {
            1
        };
        let visitor = visitor!(self, around, Manner::Copy);
        for row in 0..total.checked_div(width).unwrap_or(0) {
            let (mut rest, mut address, mut is_inside) = (row, base, true);
            for &[length, extent, stride] in &dimensions[1..] {
                address =
                    address.wrapping_add((rest % length).wrapping_mul(stride).wrapping_mul(size));
                is_inside &= rest % length < extent;
                rest /= length;
            }
            for column in (0..width).step_by(unit) {
                let (copied, address) = (row * width + column, address.wrapping_add(column));
                let gaps = copied.checked_div(interval).unwrap_or(0).wrapping_mul(padding);
                let (local, is_inside) =
                    (start.wrapping_add(copied).wrapping_add(gaps), is_inside && column < inside);
                if to == Space::Local {
                    let value =
                        if is_inside { around.memory.load(address, unit, false)? } else { 0 };
                    around.local.store(local, unit, value, &visitor)?;
                } else if is_inside {
                    around.memory.store(
                        address,
                        unit,
                        around.local.load(local, unit, &visitor)?,
                    )?;
                }
            }
        }
        Ok(())
    }
}
