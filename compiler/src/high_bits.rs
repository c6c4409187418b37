//! `[high_bits]`: where register numbers that are wider than their fields get the rest.

use serde::Deserialize;

use crate::emit::{Shared, mirror};
use crate::field::Field;
use crate::load::{Folder, Section};
use crate::report::{Name, Report};

const SLOTS: usize = 4;

mirror! {
    struct HighBits { registers: String, low_bits: u32, slots: Vec<SlotRule>, setters: Vec<Setter> }

    struct SlotRule { within: Option<String>, operand: String, slot: u8 }

    struct Setter {
        role: String,
        at: [Field; SLOTS],
        previous: [Field; SLOTS],
        when: Field,
        equals: u64,
    }
}

#[derive(Deserialize)]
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

pub fn resolve(folder: &mut Folder, report: &mut Report) -> Option<Shared<HighBits>> {
    let def: HighBitsDef = folder.value("high_bits", report)?;
    let mut slots: Vec<SlotRule> = Vec::new();
    for (slot, name) in
        (0..).zip(&def.slots).flat_map(|(slot, all)| all.iter().map(move |it| (slot, it)))
    {
        let (within, operand) = match name.get_ref().split_once('.') {
            Some((within, operand)) => (Some(within.into()), operand.into()),
            None => (None, name.to_string()),
        };
        if slots.iter().any(|other| (&other.within, &other.operand) == (&within, &operand)) {
            report.error(name.span(), format!("`{name}` has a slot already"));
        }
        slots.push(SlotRule { within, operand, slot });
    }
    slots.sort_by_key(|rule| rule.within.is_none());
    let setters =
        def.setters.into_iter().map(|(role, SetterDef { at, previous, when, equals })| {
            if at
                .iter()
                .any(|field| field.width() > u8::BITS || field.width() + def.low_bits > u16::BITS)
            {
                report.error(role.span(), "a slot has at most 8 bits, and a register's number 16");
            }
            if !when.holds(equals) {
                report.error(role.span(), "`equals` does not fit the bits of `when`");
            }
            Setter { role: role.into_inner(), at, previous, when, equals }
        });
    let (registers, setters) = (def.registers.into_inner(), setters.collect());
    Some(Shared::new(HighBits { registers, low_bits: def.low_bits, slots, setters }))
}
