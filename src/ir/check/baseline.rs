//! Tells the findings that a change has added from those that were there before.

use alloc::format;
use alloc::vec;
use alloc::vec::Vec;

use hashbrown::HashMap;

use super::{Finding, Report};
use crate::ir::{Function, Inst, Module, PassContext, align};
use crate::{Encoding, Error, ErrorKind, Result, Span};

impl Report {
    /// Moves to [`Self::in_baseline`] each finding in `code` that `baseline` has too. `found` is
    /// the report on `baseline`. It fails if the two are for different processors.
    ///
    /// Functions are paired by name, and their instructions as a diff pairs lines. A finding is old
    /// if the same instruction had it, or one that has since been moved, edited or deleted.
    pub fn subtract(
        &mut self,
        code: &PassContext,
        baseline: &PassContext,
        found: &Self,
    ) -> Result<()> {
        let (ours, theirs) = (code.arch().name(), baseline.arch().name());
        if ours != theirs {
            let message = format!("this is for {ours}, and the baseline is for {theirs}");
            return Err(Error::new(ErrorKind::Unsupported, Span::default(), message));
        }
        let descents = descents(baseline.module(), code.module());
        let (mut kept, mut displaced) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
        for old in found.findings.iter().chain(&found.allowed) {
            let Some((function, indices)) = descents.get(&old.function) else { continue };
            match indices.get(old.index).copied().flatten() {
                Some(index) => *kept.entry(((*function, index), gist(old))).or_default() += 1,
                None => *displaced.entry((*function, gist(old))).or_default() += 1,
            }
        }
        let take = |left: Option<&mut usize>| left.filter(|it| **it > 0).map(|it| *it -= 1);
        let is_old = |new: &mut Finding| {
            take(kept.get_mut(&((new.function, new.index), gist(new))))
                .or_else(|| take(displaced.get_mut(&(new.function, gist(new)))))
                .is_some()
        };
        self.in_baseline.extend(self.findings.extract_if(.., is_old));
        Ok(())
    }
}

/// What stays the same of a finding while the code around it changes.
fn gist(finding: &Finding) -> impl core::hash::Hash + Eq + use<> {
    let registers = finding.registers().map(|it| (it.file.name(), it.index, it.count));
    let earlier = finding.earlier.as_ref().map(|it| it.opcode().name());
    (finding.rule.name.clone(), finding.inst.opcode().name(), registers, earlier)
}

/// For each function of `old` that `new` has too: its index there, and that of each instruction.
fn descents(old: &Module, new: &Module) -> HashMap<usize, (usize, Vec<Option<usize>>)> {
    let [old, new] = [old, new].map(|module| {
        let functions = module.functions.iter().enumerate();
        functions.filter(|(_, it)| it.instructions().next().is_some()).collect::<Vec<_>>()
    });
    let pairs = align::pairs(old.iter().map(|it| &it.1.name), new.iter().map(|it| &it.1.name));
    let descent = |[before, after]: [Option<usize>; 2]| {
        let ((from, before), (to, after)) = (old[before?], new[after?]);
        let mut indices = vec![None; before.instructions().count()];
        for [old, new] in align::common(keys(before), keys(after)) {
            indices[old] = Some(new);
        }
        Some((from, (to, indices)))
    };
    pairs.into_iter().filter_map(descent).collect()
}

/// Each instruction, less the distances that change when code moves.
fn keys(function: &Function) -> impl Iterator<Item = (&'static str, Option<Encoding>)> {
    let is_fixed = |it: &Inst| it.symbol().is_none() && it.instruction().branch_offset().is_none();
    let bytes = move |inst: &Inst| is_fixed(inst).then(|| inst.instruction().to_bytes());
    function.instructions().map(move |inst| (inst.opcode().name(), bytes(inst)))
}
