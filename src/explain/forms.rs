//! An architecture with all that its folders inherit and include worked out, as a manual lists it.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::vec::Vec;
use core::fmt;

use crate::{Arch, Opcode};

/// One instruction in one encoding. `Display` writes it as a line of a table.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FormEntry {
    /// What the definitions call its format.
    pub format: &'static str,
    /// What the format's opcode field holds.
    pub number: u64,
    /// The instruction.
    pub opcode: Opcode,
    /// The ending that asks for this encoding, if it has one.
    pub suffix: &'static str,
    /// What the definitions call its signature.
    pub signature: &'static str,
    /// The names of its operands, in the order of the text.
    pub operands: Vec<&'static str>,
    /// The names of its modifiers, in the order of the text.
    pub modifiers: Vec<&'static str>,
}

/// Every form of `arch`, by the name of its format and then by its opcode. Each half of a pair
/// stands once, under its own format.
pub fn forms(arch: &'static Arch) -> Vec<FormEntry> {
    let mut entries = BTreeMap::new();
    for (form, shape) in (0..arch.forms.len() as u16).map(|index| arch.form(index)) {
        let (own, partners) = shape.slots.split_at(shape.own_operands.into());
        let [_, both, _] = shape.names;
        let signatures =
            both.split_once('.').filter(|_| form.partner().is_some()).unwrap_or((both, ""));
        let second = shape.partner_format.zip(form.partner());
        let second = second.map(|(format, row)| (format, row, partners, signatures.1));
        let halves = [(shape.format, form.row, own, signatures.0)].into_iter().chain(second);
        for (format, row, slots, signature) in
            halves.filter(|_| arch.has(shape) && !shape.is_input_only)
        {
            let number = format.opcode.get(form.bits);
            entries.entry((format.name, number, row, signature, slots.len())).or_insert_with(
                || FormEntry {
                    format: format.name,
                    number,
                    opcode: Opcode::from_row(arch, row),
                    suffix: shape
                        .suffix
                        .map_or("", |it| arch.isa.suffixes[usize::from(it)].as_str()),
                    signature,
                    operands: slots.iter().map(|slot| slot.name).collect(),
                    modifiers: shape.modifiers.iter().map(|slot| slot.name).collect(),
                },
            );
        }
    }
    entries.into_values().collect()
}

impl FormEntry {
    /// The file and line of its row, and then of each change to that.
    pub fn places(&self) -> impl Iterator<Item = (&'static str, u32)> + use<> {
        [self.opcode.defined_at()].into_iter().chain(self.opcode.overridden_at())
    }
}

impl fmt::Display for FormEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { format, number, opcode, suffix, signature, operands, modifiers } = self;
        let text = format!("{opcode}{suffix} {} {}", operands.join(", "), modifiers.join(" "));
        write!(f, "{format:12} {number:4}  {:60}  {signature:20}", text.trim_end())?;
        self.places().try_for_each(|(file, line)| write!(f, " {file}:{line}"))
    }
}
