//! `[high_bits]`: where register numbers that are wider than their fields get the rest.

use isaform_core::table::{Field, HighBits, Setter, SlotRule};
use serde::Deserialize;

use crate::folder::{Folder, Section};
use crate::keep::{Keep, KeepAll, shared};
use crate::report::{Name, Report};

const SLOTS: usize = isaform_core::high_bits::HighBits::SLOTS;

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct HighBitsDef {
    registers: Name,
    low_bits: u32,
    /// The operands of each slot, as `name`, `format.name` or `role.name`.
    slots: [Vec<Name>; SLOTS],
    /// By role.
    setters: Section<SetterDef>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct SetterDef {
    at: [Field; SLOTS],
    #[serde(default)]
    previous: [Field; SLOTS],
    #[serde(default)]
    when: Field,
    #[serde(default)]
    equals: u64,
}

pub fn resolve(folder: &mut Folder, report: &Report) -> Option<&'static HighBits> {
    let def: HighBitsDef = folder.value("high_bits", report)?;
    let mut slots: Vec<SlotRule> = Vec::new();
    for (slot, name) in
        (0..).zip(&def.slots).flat_map(|(slot, all)| all.iter().map(move |it| (slot, it)))
    {
        let (within, operand) = match name.get_ref().split_once('.') {
            Some((within, operand)) => (Some(within.keep()), operand.keep()),
            None => (None, name.keep()),
        };
        if slots.iter().any(|other| (&other.within, &other.operand) == (&within, &operand)) {
            report.error(name.span(), format!("`{name}` has a slot already"));
        }
        slots.push(SlotRule { within, operand, slot });
    }
    slots.sort_by_key(|rule| rule.within.is_none());
    let setters =
        def.setters.into_iter().map(|(role, SetterDef { at, previous, when, equals })| {
            if at.iter().any(|field| {
                field.width() > u8::BITS || field.width().saturating_add(def.low_bits) > u16::BITS
            }) {
                report.error(role.span(), "a slot has at most 8 bits, and a register's number 16");
            }
            if !when.holds(equals) {
                report.error(role.span(), "`equals` does not fit the bits of `when`");
            }
            Setter { role: role.keep(), at, previous, when, equals }
        });
    let (registers, setters) = (def.registers.keep(), setters.keep_all());
    Some(shared(HighBits { registers, low_bits: def.low_bits, slots: slots.keep_all(), setters }))
}
