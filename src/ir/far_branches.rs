//! Lengthens the branches that passes have pushed out of reach.
//!
//! Such a branch goes to a relay on its way: an unconditional branch, which the code around it
//! steps over. That takes no register, so it is right wherever it is needed.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem;

use hashbrown::HashMap;

use super::analysis::{Code, blank};
use super::{Block, Function, Inst, Item, Label, Module};
use crate::asm::DirectiveKind;
use crate::diagnostics::{Diagnostic, Diagnostics, Severity};
use crate::object::pc_relative::takes_counter;
use crate::{Arch, Class, Role};

/// The most relays for one branch. Each round adds one.
const MAX_ROUNDS: usize = 64;

/// Where a relay can go: before this item of a function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RelayPlace {
    item: usize,
    /// Whether the code before it falls through, and so needs a branch over the relay.
    needs_step: bool,
}

/// A branch that may not reach.
struct FarBranch {
    function: usize,
    item: usize,
    /// An upper bound on the distance to its target.
    bytes: i64,
}

impl Module {
    pub(super) fn lengthen_branches(&mut self, arch: &'static Arch) -> Result<(), Diagnostics> {
        for round in 0.. {
            let offsets = self.largest_offsets(arch);
            let far = self.far_branches(&offsets);
            if far.is_empty() {
                break;
            }
            let mut fresh = self.fresh_labels();
            for own in far.chunk_by(|a, b| a.function == b.function) {
                let (function, offsets) =
                    (&mut self.functions[own[0].function], &offsets[own[0].function]);
                let stuck = match round {
                    MAX_ROUNDS => Err(own[0].item),
                    _ => function.add_relays(arch, own, offsets, &mut fresh),
                };
                if let Some(origin) =
                    stuck.err().and_then(|it| Some(function.items().nth(it)?.origin()))
                {
                    let message = "this branch does not reach its target, and cannot be lengthened";
                    return Err(self
                        .place(origin, Diagnostic::new(Severity::Error, message))
                        .into());
                }
            }
        }
        Ok(())
    }

    /// An upper bound on the offset of each item of each function: every alignment pads its most.
    fn largest_offsets(&self, arch: &'static Arch) -> Vec<Vec<i64>> {
        let (mut end, mut measured) = (0, HashMap::new());
        let mut all = Vec::new();
        for function in &self.functions {
            let offsets = all.push_mut(Vec::new());
            for item in function.items() {
                // A label comes after its padding.
                let padding =
                    |it: &Label| usize::from(it.alignment).saturating_sub(arch.word_size());
                end += item.label().map_or(0, padding) as i64;
                offsets.push(end);
                end += item.inst().map_or(0, |inst| inst.instruction().len() as i64);
                if let Some(it) = item.directive() {
                    let size = measured.entry((&it.text, it.size()));
                    end += size.or_insert_with(|| it.largest_size(arch)).cast_signed();
                }
            }
        }
        all
    }

    fn far_branches(&self, offsets: &[Vec<i64>]) -> Vec<FarBranch> {
        let (mut labels, mut branches, mut switches) = (HashMap::new(), Vec::new(), 0);
        for (function, offsets) in offsets.iter().enumerate() {
            for (index, (item, &offset)) in
                self.functions[function].items().zip(offsets).enumerate()
            {
                match item {
                    Item::Label(label) => {
                        _ = labels.insert(&*label.name, (function, switches, offset))
                    }
                    Item::Inst(inst) if inst.target().is_some() => {
                        branches.push((inst, index, (function, switches, offset)));
                    }
                    Item::Directive(it) => {
                        switches += usize::from(matches!(
                            it.kind(),
                            DirectiveKind::Section | DirectiveKind::Return
                        ));
                    }
                    _ => {}
                }
            }
        }
        let far = branches.into_iter().filter_map(|(inst, item, (function, switches, from))| {
            let &(home, switches_there, to) = labels.get(inst.target()?)?;
            // How far away another section lies is for a linker to say.
            let is_known = home == function || switches == switches_there;
            (is_known && !reaches(inst, to - from)).then_some(FarBranch {
                function,
                item,
                bytes: to - from,
            })
        });
        far.collect()
    }
}

fn reaches(branch: &Inst, bytes: i64) -> bool {
    let word = branch.arch().word_size() as i64;
    branch.instruction().with_branch_offset(bytes - bytes % word).is_ok()
}

impl Function {
    /// Sends each of `far` to a relay. The error is the item of one for which there is no place.
    fn add_relays(
        &mut self,
        arch: &'static Arch,
        far: &[FarBranch],
        offsets: &[i64],
        fresh: &mut impl Iterator<Item = String>,
    ) -> Result<(), usize> {
        let jump =
            blank(arch, Role::Branch.word()).and_then(|bits| arch.decode(&bits.to_le_bytes()));
        let jump = jump.map_err(|_| far[0].item)?;
        let jump = |label: &str| {
            let mut inst = Inst::new(jump);
            inst.set_target(label);
            Item::Inst(inst)
        };
        let (spots, items) = (spots(&Code::new(arch, self)), Vec::from_iter(self.items()));
        // For each spot, the label of the relay to each target.
        let mut relays: BTreeMap<RelayPlace, BTreeMap<String, String>> = BTreeMap::new();
        let mut redirected = HashMap::new();
        for far in far {
            let branch = items[far.item].inst().filter(|it| !it.is(Class::Call)).ok_or(far.item)?;
            let spot = choose(&spots, offsets, far, branch).ok_or(far.item)?;
            let relay =
                relays.entry(spot).or_default().entry(branch.target().ok_or(far.item)?.into());
            redirected.insert(
                far.item,
                relay.or_insert_with(|| fresh.next().unwrap_or_default()).clone(),
            );
        }
        let (mut relays, mut indices) = (relays.into_iter().peekable(), 0..);
        for mut block in mem::take(&mut self.blocks) {
            for (mut item, index) in mem::take(&mut block.items).into_iter().zip(&mut indices) {
                if let Some((spot, relays)) = relays.next_if(|(spot, _)| spot.item == index) {
                    let relays = relays.into_iter().map(|(target, own)| {
                        Block::new(&own, [Item::Label(Label::new(&own)), jump(&target)].into())
                    });
                    match spot.needs_step.then(|| fresh.next()).flatten() {
                        Some(past) => {
                            block.items.push(jump(&past));
                            block.items.extend(relays.flat_map(|relay| relay.items));
                            block.items.push(Item::Label(Label::new(past)));
                        }
                        // The edges that lead to this block must not come to lead to a relay.
                        None => self.blocks.extend(relays),
                    }
                }
                if let Some((inst, relay)) = item.inst_mut().zip(redirected.get(&index)) {
                    inst.set_target(relay);
                }
                block.items.push(item);
            }
            self.blocks.push(block);
        }
        self.split_blocks();
        Ok(())
    }
}

/// Each place where a relay does no harm, in the order of the code.
fn spots(code: &Code<'_>) -> Vec<RelayPlace> {
    let sizes = code.function.blocks.iter().map(|block| block.items.len());
    let firsts: Vec<_> =
        sizes.scan(0, |next, size| Some(mem::replace(next, *next + size))).collect();
    let is_pinned = code.pinned();
    let spots = code.sites.array_windows().filter_map(|[before, site]| {
        let is_free = !is_pinned[site.id.index()] && code.place_before(site.id).id == site.id;
        let needs_step = before.block == site.block
            || before.inst.falls_through()
            || takes_counter(before.inst.opcode());
        let item =
            if needs_step { firsts[site.block] + site.item } else { firsts[before.block + 1] };
        is_free.then_some(RelayPlace { item, needs_step })
    });
    spots.collect()
}

/// The spot for the relay of `branch`: well on its way, and with room to spare for other relays.
fn choose(
    spots: &[RelayPlace],
    offsets: &[i64],
    far: &FarBranch,
    branch: &Inst,
) -> Option<RelayPlace> {
    let mut stride = far.bytes;
    while stride != 0 && !reaches(branch, stride + stride / 8) {
        stride -= stride / 8 + stride.signum();
    }
    let ends = [stride / 2, stride].map(|bytes| offsets[far.item] + bytes);
    let [first, last] = ends.map(|end| spots.partition_point(|spot| offsets[spot.item] < end));
    let window = &spots[first.min(last)..first.max(last)];
    // A place that needs no branch over it is free. Otherwise the roundest index wins, so that
    // nearby branches choose the same place and share the branch over it.
    window.iter().max_by_key(|spot| (!spot.needs_step, spot.item.trailing_zeros())).copied()
}
