//! Sequences that add to the program counter, in the form that compilers write: with fixed addends,
//! and no label to count from. They have that form before passes run and after.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use hashbrown::HashMap;

use super::expression::{Expression, HERE, Sum, plus};
use super::labels::{FRESH, quoted};
use super::origin::is_in_text;
use super::{Block, Function, Inst, Item, Label};
use crate::Role;
use crate::object::pc_relative::{Finding, Tracker};

impl Block {
    /// For each index, the nearest one at or before it that is not inside such a sequence. It is
    /// empty if the block has no sequence.
    pub(super) fn sequence_starts(&self) -> Vec<usize> {
        if !self.instructions().any(|inst| inst.has_role(Role::GetPc)) {
            return Vec::new();
        }
        let (mut starts, mut tracker) = (Vec::from_iter(0..=self.items.len()), Tracker::default());
        for (index, inst) in self.indexed() {
            tracker.step(index, inst.instruction(), &mut |finding| {
                if let Finding::Literal { site, anchor, .. } = finding {
                    starts[site.instruction] = starts[site.instruction].min(anchor.start);
                }
            });
        }
        // The sum goes on after a label, which must stay next to the read.
        let last = self.indexed().next_back().filter(|(_, inst)| inst.has_role(Role::GetPc));
        last.into_iter().for_each(|(index, _)| starts[self.items.len()] = index);
        for index in (1..starts.len()).rev() {
            starts[index - 1] = starts[index - 1].min(starts[index]);
        }
        // Sums that overlap are one.
        (0..starts.len()).for_each(|index| starts[index] = starts[starts[index]]);
        starts
    }
}

impl Function {
    /// Writes each relocation's distance from the program counter as a number again, as compilers
    /// do, and takes out the label that was made for it.
    pub(super) fn fold_anchors(&mut self) {
        let mut uses = HashMap::<String, usize>::new();
        let sums = self.instructions().filter_map(Inst::expression).map(|it| &it.sum);
        for (name, _) in sums.filter(|it| it.names.len() > 1).flat_map(|it| &it.names) {
            *uses.entry_ref(name).or_default() += 1;
        }
        if uses.is_empty() {
            return;
        }
        let targets: Vec<_> = self.instructions().filter_map(Inst::target).collect();
        targets.into_iter().for_each(|name| _ = uses.remove(name));
        for mut block in core::mem::take(&mut self.blocks) {
            let is_read = |item: &Item| item.inst().is_some_and(|it| it.has_role(Role::GetPc));
            match self.blocks.last_mut().filter(|last| last.items.last().is_some_and(is_read)) {
                Some(last) if block.fold(&uses).is_some() => {
                    last.items.extend(block.items.drain(1..));
                    last.successors = block.successors;
                }
                _ => self.blocks.push(block),
            }
        }
    }
}

impl Block {
    /// Replaces the block's first label with numbers in all its `uses`, or in none if one cannot
    /// be.
    fn fold(&mut self, uses: &HashMap<String, usize>) -> Option<()> {
        let Label { name, origin, .. } = self.items.first()?.label()?;
        let wanted =
            uses.get(name).filter(|_| !is_in_text(origin.span) && name.starts_with(FRESH))?;
        let (mut distance, mut folded) = (0, Vec::new());
        for (index, item) in self.items.iter().enumerate().skip(1).filter(|it| !it.1.is_remark()) {
            let Some(inst) = item.inst() else { break };
            if let Some(Sum { names, constant, specifier: Some(specifier), .. }) =
                inst.expression().map(|it| &it.sum)
                && let [(symbol, 1), (here, 1), (anchor, -1)] = &names[..]
                && (&**here, anchor) == (HERE, name)
            {
                let addend = plus(constant.wrapping_add(distance));
                folded.push((
                    index,
                    Expression::new(format!("{}@{specifier}{addend}", quoted(symbol))),
                ));
            }
            distance += inst.instruction().len() as i64;
        }
        if folded.len() != *wanted {
            return None;
        }
        for (index, expression) in folded {
            self.items[index].inst_mut()?.details_mut().symbol = Some(expression);
        }
        Some(())
    }
}
