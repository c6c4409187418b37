//! The distance between two addresses, on machines whose linkers can work one out.

use super::Format;
use super::fixups::{Fixup, Reference, Slot};
use super::program::Program;
use super::symbols::Definition;
use super::terms::Relocatable;
use crate::expr::Term;
use crate::object::RelocationKind;

impl Program<'_> {
    /// The relocations that add one address to a word of data and subtract another, if that is
    /// what `fixup` needs. Whatever is wrong with its value is for `resolve` to report.
    pub fn difference(&mut self, fixup: &Fixup) -> Option<[Reference; 2]> {
        let (Slot::Data(size), Format::Relocatable) = (fixup.slot, self.format) else {
            return None;
        };
        let [add, subtract] = RelocationKind::pair(self.target.format, size.into())?;
        let Relocatable { plus, minus, addend, specifier } =
            self.terms.evaluate(Term::Deferred(fixup.term), &mut self.symbols).ok()?;
        let can_be_linked = |id| {
            self.symbols[id].definition != Definition::Undefined || !self.symbols.is_temporary(id)
        };
        let reference = |kind, symbol, addend| Reference { at: fixup.at, kind, symbol, addend };
        (specifier.is_none() && can_be_linked(plus?) && can_be_linked(minus?))
            .then(|| [reference(add, plus, addend), reference(subtract, minus, 0)])
    }
}
