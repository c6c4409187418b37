//! What each item of a module depends on, reduced to hashes.
//!
//! A set of items is the sum of the hashes of their serial numbers, so their order does not matter.
//! If every item has the same snapshot in two versions of the code, the two compute the same.

use alloc::vec;
use alloc::vec::Vec;
use core::num::Wrapping;

use hashbrown::{HashMap, HashSet};

use super::high_bits::{self, Reach};
use super::layout::Layout;
use super::{mix, targets};
use crate::ir::analysis::Classifier;
use crate::ir::{Inst, Item, Module, Origin, register_units};
use crate::object::prologue::Prologue;
use crate::table::Selector;
use crate::{Arch, Class, Role};

type Set = Wrapping<u64>;

/// The sorts of instruction whose effects registers and memory do not show.
const IMMOVABLE: [Class; 7] = [
    Class::Branch,
    Class::End,
    Class::Barrier,
    Class::Cache,
    Class::Indirect,
    Class::SideEffect,
    Class::Wait,
];

/// Whether an item is part of the program's meaning.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Importance {
    Essential,
    /// Passes may add and remove it.
    Incidental,
}

pub struct Snapshot {
    pub origin: Origin,
    pub importance: Importance,
    /// Its encoding, unless that holds a distance or a count.
    pub bits: u64,
    /// For each of its registers, the last instruction to write it.
    pub writers: u64,
    /// The earlier stores that may overlap what it loads or stores.
    pub stores: Set,
    /// All the code before it, if nothing may cross it.
    pub position: Option<Set>,
    /// All the code before the place that it leads to.
    pub target: Option<Set>,
    pub reach: Reach,
    /// Whether it is part of an entry sequence that is whole and in its place.
    pub is_in_entry: bool,
}

/// Gives `read` a snapshot of each item that has an origin.
pub fn take<T>(
    arch: &'static Arch,
    module: &Module,
    read: impl FnOnce(&mut dyn Iterator<Item = Snapshot>) -> T,
) -> T {
    let layout = Layout::new(module);
    let addresses = targets::addresses(&layout);
    let places = Places::new(&layout, &addresses);
    let reaches = high_bits::reaches(&layout, &addresses);
    let (mut writers, mut memory) = (vec![0; register_units(arch)], Memory::new(arch));
    let entries = entry_sequences(arch, &layout);
    let snapshot = |(index, &item): (usize, &&Item)| {
        let origin =
            Some(item.origin()).filter(|_| !matches!(item, Item::Comment(_) | Item::Fence))?;
        let (before, target) = (places.before[index], addresses[index].map(|it| places.at(it)));
        let mut snapshot = Snapshot {
            origin,
            importance: places.importances[index],
            bits: 0,
            writers: 0,
            stores: Set::default(),
            position: (!item.is_source_line()).then_some(before),
            target,
            reach: reaches[index],
            is_in_entry: entries.contains(&index),
        };
        let Some(inst) = item.inst() else { return Some(snapshot) };
        snapshot.position = IMMOVABLE.iter().any(|&it| inst.is(it)).then_some(before);
        if is_relay(inst) {
            // The code may run into a relay only if that steps over others.
            let previous = layout.items[..index].iter().rev().find_map(|it| it.inst());
            let is_in_the_way = previous.is_none_or(Inst::falls_through) && target != Some(before);
            snapshot.importance =
                if is_in_the_way { Importance::Essential } else { Importance::Incidental };
        } else if snapshot.importance == Importance::Essential {
            let is_fixed =
                inst.instruction().branch_offset().is_none() && inst.known_role().is_none();
            let bits = inst.instruction().to_bytes();
            snapshot.bits = if is_fixed { xxhash_rust::xxh3::xxh3_64(&bits) } else { 0 };
            snapshot.writers = hash_writers(inst, &mut writers);
            snapshot.stores = memory.access(inst);
        }
        Some(snapshot)
    };
    read(&mut layout.items.iter().enumerate().filter_map(snapshot))
}

fn member(origin: Origin) -> Set {
    Wrapping(mix(origin.serial.into()))
}

/// Whether it is a branch that a pass has made.
fn is_relay(inst: &Inst) -> bool {
    inst.origin.serial == 0 && inst.has_role(Role::Branch)
}

fn importance(item: &Item) -> Importance {
    let is_incidental = match item {
        Item::Inst(inst) if inst.is(Class::Wait) || inst.is(Class::Hint) => true,
        Item::Inst(inst) => {
            let (isa, role) = (inst.arch().isa, inst.role());
            let setter = isa.high_bits.and_then(|rules| rules.setters.first());
            let mut fillers = isa.pipeline.iter().flat_map(|pipeline| pipeline.fillers);
            let changes_nothing = || inst.writes().all(|it| inst.reads().any(|read| read == it));
            // The input's own move of a register onto itself may have another purpose.
            let is_padding = (inst.origin.serial == 0 || inst.writes().next().is_none())
                && fillers.any(|it| role == Some(it.role))
                && changes_nothing();
            is_padding || is_relay(inst) || setter.is_some_and(|it| role == Some(it.role))
        }
        Item::Directive(_) => item.is_source_line(),
        _ => item.origin().serial == 0,
    };
    if is_incidental { Importance::Incidental } else { Importance::Essential }
}

/// The items that are part of an entry sequence.
fn entry_sequences(arch: &'static Arch, layout: &Layout<'_>) -> HashSet<usize> {
    let Ok(Some(prologue)) = Prologue::of(arch) else { return HashSet::new() };
    let sequence = |&entry: &usize| {
        let code =
            (entry..layout.items.len()).filter_map(|it| Some((it, layout.items[it].inst()?)));
        let length = prologue.length_in(code.clone().map(|(_, inst)| *inst.instruction()));
        code.take(length.unwrap_or(0)).map(|(index, _)| index)
    };
    layout.entries.iter().flat_map(sequence).collect()
}

/// Gives a hash of the writers of the registers of `inst`, and makes it the writer of its results.
fn hash_writers(inst: &Inst, writers: &mut [u32]) -> u64 {
    let units = inst.uses().iter().flat_map(|used| used.units());
    let hash = |(unit, place): (usize, u64)| {
        mix(u64::from(writers[unit]) << 32 | place << 16 | unit as u64)
    };
    let seen = units.zip(0..).map(hash).fold(0, u64::wrapping_add);
    for used in inst.uses().iter().filter(|used| used.is_write()) {
        writers[used.units()].fill(inst.origin.serial);
    }
    seen
}

/// Identifies each place in the code by the set of essential items before it.
struct Places<'a> {
    layout: &'a Layout<'a>,
    targets: &'a [Option<u64>],
    importances: Vec<Importance>,
    /// For each item, and then for the end.
    before: Vec<Set>,
}

impl<'a> Places<'a> {
    /// The most relays that one branch is followed through.
    const MAX_RELAYS: usize = 1 << 10;

    fn new(layout: &'a Layout<'a>, targets: &'a [Option<u64>]) -> Self {
        let importances: Vec<_> = layout.items.iter().map(|item| importance(item)).collect();
        let mut before = Vec::from([Set::default()]);
        before.extend(layout.items.iter().zip(&importances).scan(
            Set::default(),
            |set, (item, &importance)| {
                if importance == Importance::Essential && (item.inst().is_some() || item.is_data())
                {
                    *set += member(item.origin());
                }
                Some(*set)
            },
        ));
        Self { layout, targets, importances, before }
    }

    fn at(&self, mut address: u64) -> Set {
        for _ in 0..Self::MAX_RELAYS {
            let Some((index, past)) = self.layout.locate(address) else { break };
            let inst = self.layout.items.get(index).and_then(|item| item.inst());
            match inst.filter(|it| past == 0 && is_relay(it)).and_then(|_| self.targets[index]) {
                Some(further) => address = further,
                None => return self.before[index] + Wrapping(past),
            }
        }
        Wrapping(mix(address))
    }
}

/// The stores so far to each sort of memory.
struct Memory {
    classifier: Classifier,
    sorts: &'static [Selector],
    /// For each sort, all stores, and those that name no token.
    all: Vec<[Set; 2]>,
    by_token: HashMap<(usize, u32), Set>,
}

impl Memory {
    fn new(arch: &'static Arch) -> Self {
        let pipeline = arch.isa.pipeline;
        let sorts = pipeline.and_then(|it| it.waits.as_ref()).map_or(&[][..], |it| it.memories);
        let classifier = Classifier::new(pipeline.map_or(&[], |it| it.groups));
        let all = vec![Default::default(); sorts.len().max(1)];
        Self { classifier, sorts, all, by_token: HashMap::new() }
    }

    /// Gives the earlier stores that may overlap what `inst` touches, and adds it if it is one.
    fn access(&mut self, inst: &Inst) -> Set {
        let mut seen = Set::default();
        if !inst.is(Class::Load) && !inst.is(Class::Store) {
            return seen;
        }
        let own = if inst.is(Class::Store) { member(inst.origin) } else { Set::default() };
        let groups = self.classifier.groups_of(inst);
        let is_placed = self.sorts.iter().any(|sort| sort.picks(groups));
        for (sort, [all, anywhere]) in self.all.iter_mut().enumerate() {
            if is_placed && !self.sorts[sort].picks(groups) {
                continue;
            }
            seen += if inst.tokens().is_empty() { *all } else { *anywhere };
            *all += own;
            *anywhere += if inst.tokens().is_empty() { own } else { Set::default() };
            for &token in inst.tokens() {
                let named = self.by_token.entry((sort, token)).or_default();
                seen += core::mem::replace(named, *named + own);
            }
        }
        seen
    }
}
