//! Walks along the branches to see which high bits of register numbers each instruction gets.

use alloc::vec;
use alloc::vec::Vec;

use super::layout::Layout;
use crate::Class;
use crate::high_bits::HighBits;
use crate::ir::Inst;

/// Whether the high bits make an instruction's operands the registers that it names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Yes,
    /// It depends on the path.
    Unclear,
    No,
}

/// For each slot its bits, unless paths differ.
type Slots = [Option<u8>; HighBits::SLOTS];

/// The reach of each item. What no direct branch leads to is not judged.
pub fn reaches(layout: &Layout<'_>, targets: &[Option<u64>]) -> Vec<Reach> {
    let is_low =
        |it: &Inst| it.setting().is_none() && it.high_bits().iter().flatten().all(|&it| it == 0);
    if layout.items.iter().filter_map(|item| item.inst()).all(is_low) {
        return vec![Reach::Yes; layout.items.len()];
    }
    let mut states: Vec<Option<Slots>> = vec![None; layout.items.len()];
    let zero = HighBits::default().0.map(Some);
    let mut paths: Vec<_> = layout.entries.iter().map(|&entry| (entry, zero)).collect();
    while let Some((index, arriving)) = paths.pop() {
        let Some(state) = states.get_mut(index) else { continue };
        let known = state.unwrap_or(arriving);
        let slots =
            core::array::from_fn(|slot| known[slot].filter(|_| known[slot] == arriving[slot]));
        if state.replace(slots) == Some(slots) {
            continue;
        }
        let inst = layout.items[index].inst();
        let set = inst.and_then(Inst::setting);
        let leaving = set.map_or(slots, |high| high.0.map(Some));
        let target = targets[index].filter(|_| inst.is_some_and(|it| it.is(Class::Branch)));
        let target = target.and_then(|address| layout.locate(address)).map(|(index, _)| index);
        let next = inst.is_none_or(|it| it.falls_through()).then_some(index + 1);
        // The high bits are zero at each function's start, however it is reached.
        let function = |index: usize| layout.entries.partition_point(|&entry| entry <= index);
        let inside = target.into_iter().chain(next).filter(|&it| function(it) == function(index));
        paths.extend(inside.map(|index| (index, leaving)));
    }
    let judged = layout.items.iter().zip(states).map(|(item, slots)| {
        let slots = item.inst()?.high_bits().into_iter().zip(slots?);
        let reach = |(wanted, set)| match (wanted, set) {
            (None, _) => Reach::Yes,
            (_, None) => Reach::Unclear,
            _ => {
                if wanted == set {
                    Reach::Yes
                } else {
                    Reach::No
                }
            }
        };
        slots.map(reach).max()
    });
    judged.map(|reach| reach.unwrap_or(Reach::Yes)).collect()
}
