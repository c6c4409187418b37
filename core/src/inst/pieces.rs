//! The text of each operand and modifier on its own, for tools that lay them out in another way.

use alloc::string::String;

use crate::Instruction;
use crate::syntax::{Printing, Usual};
use crate::table::{ModifierSlot, OperandSlot};
use crate::text::Line;

impl<'a> Printing<'a> {
    /// For one operand of `instruction` by itself.
    pub(super) fn of(instruction: &Instruction, symbol: Option<&'a str>) -> Self {
        Self {
            source: instruction.source(instruction.shape),
            symbol,
            is_branch: instruction.shape.is_branch,
            owned: 0,
            is_portable: true,
            has_signs: true,
            note: None,
        }
    }
}

impl Instruction {
    /// What it prints for `slot`. `symbol` stands in for its branch target or literal.
    #[doc(hidden)]
    pub fn operand_text(&self, slot: &OperandSlot, symbol: Option<&str>) -> String {
        let mut line = Line::new();
        _ = slot.print(&mut Printing::of(self, symbol), Usual, &mut line);
        line.as_str().into()
    }

    /// What it prints for `slot`.
    #[doc(hidden)]
    pub fn modifier_text(&self, slot: &ModifierSlot) -> String {
        let mut line = Line::new();
        _ = slot.print(self.bits, &mut line);
        line.as_str().into()
    }

    /// Every bit of its encoding that a field can reach.
    #[doc(hidden)]
    pub fn bits(&self) -> u128 {
        self.bits
    }
}
