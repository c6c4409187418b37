//! Labels and relocations as operands of instructions that are written by templates.

use alloc::format;
use alloc::string::String;

use super::annotations::{Annotation, Annotations, Referent};
use super::printer::{Plus, SectionPrinter};
use crate::expr::Base;
use crate::inst::phrase::{Address, Linking, Symbol};
use crate::{Instruction, Printed};

impl Annotations<'_> {
    /// The offset that an operand of the instruction at `offset` holds the address of. Only in raw
    /// code does the assembler know addresses.
    #[inline]
    pub fn addressed(&self, instruction: &Instruction, offset: usize) -> Option<usize> {
        let address = instruction.label_address(self.address.wrapping_add(offset as u64))?;
        let target = usize::try_from(address.checked_sub(self.address)?).ok()?;
        (self.section.is_none() && target <= self.data.len()).then_some(target)
    }
}

impl SectionPrinter<'_, '_> {
    /// Prints `instruction` with a label that must not decide its form, if it has such a one.
    #[inline]
    pub fn print_with_label(
        &mut self,
        instruction: &Instruction,
        offset: usize,
        branch: Option<&str>,
    ) -> Option<Printed> {
        let label = match branch {
            Some(label) => self.annotations.pins.has(offset).then(|| String::from(label))?,
            None => self
                .annotations
                .labels
                .name(self.annotations.addressed(instruction, offset)? as u64),
        };
        instruction.print_symbolic(&mut self.printer.out, Symbol::label(&label))
    }

    /// Prints the line of `instruction` with the relocation in this annotation as an operand, if the
    /// assembler will make that very relocation of it. Returns whether it has.
    pub fn print_relocated(
        &mut self,
        instruction: &Instruction,
        offset: usize,
        annotation: usize,
    ) -> bool {
        let (at, Annotation::Relocation { kind, symbol, addend, referent, .. }) =
            &self.annotations.list[annotation]
        else {
            return false;
        };
        let (part, arch) = (instruction.part_for(kind.name()), instruction.arch());
        let has_addends = arch.code_object().is_none_or(|format| format.elf.has_addends);
        let is_kept = match (part.map(|part| part.base), *referent) {
            (_, Referent::Constant) => false,
            (Some(Base::Paired), Referent::Near(partner)) => {
                *addend == 0 && self.relative_parts.contains(&partner)
            }
            (Some(Base::Paired), _) => false,
            (_, Referent::Global) | (Some(Base::Linker), _) => true,
            // The assembler would put the symbol's offset in the bytes.
            _ if !has_addends && kind.0.addend.is_empty() => false,
            // It would work the distance out itself.
            (Some(Base::Relative), Referent::Near(_)) => false,
            (None, Referent::Near(_)) => instruction.branch_offset().is_none(),
            _ => true,
        };
        if !is_kept || self.printer.options.portable {
            return false;
        }
        let linking = if has_addends { Linking::Relocated } else { Linking::InPlace(0) };
        let address = Address { part, linking, ..Address::GUESS };
        let (text, out) = (format!("{symbol}{}", Plus(*addend)), &mut self.printer.out);
        let (start, symbol) = (
            out.len(),
            Symbol {
                text: &text,
                address,
                relocation: Some(kind.0),
                offset: *at as usize - offset,
            },
        );
        out.push_str("\t");
        let is_printed = instruction.print_symbolic(out, symbol).is_some();
        if !is_printed {
            out.truncate(start);
        } else if part.is_some_and(|part| matches!(part.base, Base::Relative | Base::Linker)) {
            self.relative_parts.insert(offset as u64);
        }
        is_printed
    }
}
