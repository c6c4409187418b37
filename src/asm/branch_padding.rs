//! Keeps branches from a distance that the processor gets wrong, by a `nop` after each that has it.
//!
//! That distance is known only at the end, and padding moves labels, so the source is read again.

use alloc::collections::BTreeSet;

use super::fixups::{Fixup, Slot};
use super::program::Program;
use crate::diagnostics::{Diagnostic, Severity};

/// Padding can push another branch to that distance. Real code is done after two or three rounds.
const MAX_ROUNDS: u8 = 64;

/// Branches, each by its index among the fix-ups.
#[derive(Debug, Default)]
pub struct BranchPadding {
    padded: BTreeSet<usize>,
    /// Those that this round has found to need padding.
    wanted: BTreeSet<usize>,
    rounds: u8,
}

impl BranchPadding {
    /// Takes up what the last round has found, and returns whether another is needed.
    pub fn grow(&mut self) -> bool {
        let is_needed = !self.wanted.is_empty();
        self.padded.append(&mut self.wanted);
        self.rounds += 1;
        is_needed
    }
}

impl Program<'_> {
    /// Pads the instruction with the latest fix-up, if an earlier round has asked for that.
    pub fn pad_branch(&mut self) {
        if self.padding.padded.contains(&(self.fixups.len() - 1)) {
            self.sections.current_mut().data.extend_from_slice(&self.target.code_padding());
        }
    }

    /// Asks for padding if the fix-up with this index, now filled in, needs it.
    pub fn check_distance(&mut self, index: usize, fixup: &Fixup) {
        let bytes = || &self.sections[fixup.at.section].data[fixup.at.offset as usize..];
        if fixup.slot != Slot::Branch
            || !self.arch.decode(bytes()).is_ok_and(|it| it.has_faulty_distance())
        {
            return;
        }
        // An alignment before the label can swallow the padding.
        if self.padding.rounds == MAX_ROUNDS || self.padding.padded.contains(&index) {
            let message = "the processor gets this distance wrong, and padding does not change it";
            self.report(fixup.site, Diagnostic::new(Severity::Warning, message));
        } else {
            self.padding.wanted.insert(index);
        }
    }
}
