//! `[delays]`: the hint that says which earlier result an instruction needs.

use isaform_core::table::{DelayUnit, Delays, Field};
use serde::Deserialize;

use super::groups::Groups;
use crate::folder::Section;
use crate::isa::values::Values;
use crate::keep::KeepAll;
use crate::report::Name;

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct DelaysDef {
    role: Name,
    first: Field,
    skip: Field,
    second: Field,
    longest_skip: u8,
    before: Name,
    drained_by: Option<Name>,
    breaks: Option<Name>,
    units: Section<UnitDef>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct UnitDef {
    of: Name,
    codes: Values,
    #[serde(default)]
    counts_cycles: bool,
}

impl DelaysDef {
    pub fn resolve(&self, groups: &mut Groups<'_>) -> Delays {
        if !self.skip.holds(self.longest_skip.into()) {
            groups.fail::<()>(&self.role, "`longest_skip` does not fit the bits of `skip`");
        }
        let units = self.units.iter().filter_map(|(name, unit)| {
            let codes = unit.codes.within(self.first).and(unit.codes.within(self.second));
            let Some(&[(first @ 1.., last @ ..=0xff)]) = codes.as_deref() else {
                return groups.fail(name, "`codes` is one range, above 0, that fits both fields");
            };
            Some(DelayUnit {
                of: groups.selector(&unit.of),
                first_code: first as u8,
                codes: (last - first + 1) as u8,
                counts_cycles: unit.counts_cycles,
            })
        });
        Delays {
            units: units.keep_all(),
            role: groups.role(&self.role),
            first: self.first,
            skip: self.skip,
            second: self.second,
            longest_skip: self.longest_skip,
            before: groups.selector(&self.before),
            drained_by: groups.optional(self.drained_by.as_ref()),
            breaks: groups.optional(self.breaks.as_ref()),
        }
    }
}
