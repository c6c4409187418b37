//! Checks what passes have done, by comparing their output with their input.
//!
//! It reads the same tables as they do, and shares no logic with them: it has its own layout of the
//! code, its own arithmetic for addresses and its own walk along the branches. It numbers the
//! input's items, takes a snapshot of what each depends on, and compares that after the passes.

mod high_bits;
mod layout;
mod snapshots;
mod targets;

use alloc::vec::Vec;

use self::high_bits::Reach;
use self::snapshots::{Importance, Snapshot};
use super::analysis::Code;
use super::check::Checker;
use super::{Function, Item, Module, Origin, Promises};
use crate::Arch;
use crate::diagnostics::{Diagnostic, Severity};

pub struct Verifier {
    arch: &'static Arch,
    promises: Promises,
    /// By serial number, from 1.
    before: Vec<Snapshot>,
}

impl Verifier {
    /// Takes note of `module`. `promises` says what will hold, given what holds now.
    pub fn new(
        arch: &'static Arch,
        module: &mut Module,
        promises: impl Fn(Promises) -> Promises,
    ) -> Self {
        let items = module.functions.iter_mut().flat_map(Function::items_mut);
        items.filter_map(Item::origin_mut).zip(1..).for_each(|(it, serial)| it.serial = serial);
        let mut held = Promises::MEANING;
        // A promise that the passes merely preserve counts only if it holds of their input.
        let kept =
            (promises(Promises::all()) - promises(held)) & (Promises::WAITS | Promises::PADDING);
        if !kept.is_empty() {
            let mut labelled = Module::new(module.functions.clone());
            labelled.label_branches();
            labelled.functions.iter_mut().for_each(Function::split_blocks);
            held.extend(kept.iter().filter(|&it| finding(arch, &labelled, it).is_none()));
        }
        Self {
            arch,
            promises: promises(held),
            before: snapshots::take(arch, module, |snapshots| snapshots.collect()),
        }
    }

    /// An error at the first item of `module` that breaks a promise, if any does.
    pub fn fault(self, module: &Module) -> Option<Diagnostic> {
        let fault = snapshots::take(self.arch, module, |snapshots| self.first_change(snapshots));
        match fault {
            Some((origin, what)) => {
                Some(module.place(origin, Diagnostic::new(Severity::Error, what)))
            }
            None => finding(self.arch, module, self.promises),
        }
    }

    fn first_change(
        &self,
        snapshots: impl Iterator<Item = Snapshot>,
    ) -> Option<(Origin, &'static str)> {
        let mut unseen: Vec<_> = self.before.iter().map(Some).collect();
        // A new item has no origin, so its error points at the last old one.
        let mut last = Origin::default();
        for now in snapshots {
            let index = (now.origin.serial as usize).checked_sub(1);
            last = index.map_or(last, |_| now.origin);
            let fault = match index.and_then(|it| unseen.get_mut(it)).map(Option::take) {
                Some(Some(before)) => self.difference(before, &now),
                _ if now.importance == Importance::Incidental && now.reach != Reach::No => None,
                Some(None) => Some("the passes wrote this twice"),
                None => Some("the passes put something that has an effect after this"),
            };
            if let Some(fault) = fault {
                return Some((last, fault));
            }
        }
        let lost =
            unseen.into_iter().flatten().find(|it| it.importance == Importance::Essential)?;
        Some((lost.origin, "the passes lost this"))
    }

    fn difference(&self, before: &Snapshot, now: &Snapshot) -> Option<&'static str> {
        let must_reach = self.promises.contains(Promises::HIGH_BITS) && now.reach == Reach::No;
        Some(if (before.importance, before.bits) != (now.importance, now.bits) {
            "the passes made another instruction of this"
        } else if before.writers != now.writers {
            "after the passes, a register of this holds another instruction's result"
        } else if before.stores != now.stores {
            "the passes changed the order of this and a store to the same memory"
        } else if before.position != now.position {
            "the passes moved code across this"
        } else if before.target != now.target {
            "after the passes, this leads somewhere else"
        } else if must_reach || before.reach == Reach::Yes && now.reach != Reach::Yes {
            "after the passes, the high bits make this use other registers"
        } else if before.is_in_entry && !now.is_in_entry {
            "after the passes, this entry sequence does not start its kernel"
        } else {
            return None;
        })
    }
}

/// The first finding of `check` that breaks `promises`.
fn finding(arch: &'static Arch, module: &Module, promises: Promises) -> Option<Diagnostic> {
    if !promises.intersects(Promises::WAITS | Promises::PADDING) {
        return None;
    }
    module.functions.iter().find_map(|function| {
        match Checker::new(arch).breaches_of(promises, &Code::new(arch, function)) {
            Ok(findings) => Some(findings.first()?.diagnostic(module)),
            Err(error) => Some(Diagnostic::from(&error)),
        }
    })
}

/// Spreads the bits of `value`, so that sums of such numbers tell sets of values apart.
fn mix(value: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&value.to_le_bytes())
}
