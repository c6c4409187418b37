//! What one reading of a source finds out for the next: the branches that need a `nop` after them,
//! as the processor gets their distance wrong, and the instructions that need more room.
//!
//! Both are known only at the end, and both move labels. Nothing shrinks again, so the rounds end.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::mem;

use super::fixups::{Fixup, Slot};
use super::limits;
use super::program::Program;
use crate::diagnostics::{Diagnostic, Severity};
use crate::{Result, Span};

/// One change can call for another. Real code is done after a few rounds.
pub const MAX_ROUNDS: u8 = 64;

#[derive(Debug, Default)]
pub struct Rounds {
    /// Branches, each by its index among the fix-ups.
    padded: BTreeSet<usize>,
    /// Those that this round has found to need padding.
    wanted: BTreeSet<usize>,
    /// The room that sentences have asked for, by their index among the late ones.
    sizes: Vec<u16>,
    has_grown: bool,
    count: u8,
}

impl Rounds {
    /// Takes up what the last round has found, and returns whether another is needed. An error may
    /// come of an address that is about to move.
    pub fn go_on(&mut self, is_ok: bool) -> bool {
        let is_needed = mem::take(&mut self.has_grown) || is_ok && !self.wanted.is_empty();
        self.padded.append(&mut self.wanted);
        self.count += 1;
        is_needed
    }

    pub fn size_of(&self, late: usize) -> usize {
        self.sizes.get(late).map_or(0, |&size| size.into())
    }

    pub fn ask_for_room(&mut self, late: usize, size: usize) -> Result<()> {
        if self.count >= MAX_ROUNDS {
            let error =
                limits::exceeded(Span::default(), "the sizes of instructions do not settle");
            return Err(error.with_help("give some of the branches near this a `form:`"));
        }
        self.sizes.resize(self.sizes.len().max(late + 1), 0);
        (self.sizes[late], self.has_grown) = (size as u16, true);
        Ok(())
    }
}

impl Program<'_> {
    /// Pads the instruction with the latest fix-up, if an earlier round has asked for that.
    pub fn pad_branch(&mut self) {
        if self.rounds.padded.contains(&(self.fixups.len() - 1)) {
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
        if self.rounds.count >= MAX_ROUNDS || self.rounds.padded.contains(&index) {
            let message = "the processor gets this distance wrong, and padding does not change it";
            self.report(fixup.site, Diagnostic::new(Severity::Warning, message));
        } else {
            self.rounds.wanted.insert(index);
        }
    }
}
