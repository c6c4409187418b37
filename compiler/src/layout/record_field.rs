//! One field of a record: its default, its range, and how it depends on others.

use indexmap::IndexMap;
use isaform_core::table::{Field, Floor, Granule, RecordDefault, RecordRules, Within};
use serde::Deserialize;

use super::record::Fields;
use crate::keep::{Keep, KeepAll};
use crate::report::{Name, Report, Spanned};

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct FieldDef {
    pub byte: Option<u16>,
    pub size: Option<u8>,
    #[serde(rename = "in")]
    pub inside: Option<Name>,
    pub at: Option<Spanned<Field>>,
    pub after: Option<Name>,
    pub was: Option<Name>,
    pub aliases: Vec<Name>,
    pub extension: bool,
    pub required: bool,
    signed: bool,
    max: Option<u64>,
    values: Option<Name>,
    default: Option<Spanned<DefaultDef>>,
    when: IndexMap<Name, u64>,
    fixed: bool,
    sum: IndexMap<Name, u32>,
    granule: Option<Spanned<GranuleDef>>,
    within: Option<WithinDef>,
    registers: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "a default is a number, \"major\", \"minor\" or \"stepping\"")]
enum DefaultDef {
    Number(i64),
    Version(VersionPart),
}

#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
enum VersionPart {
    Major,
    Minor,
    Stepping,
}

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
struct GranuleDef {
    sizes: Vec<u16>,
    by: Option<Name>,
    extra: u16,
    extra_if: IndexMap<Name, u16>,
    always: IndexMap<String, u16>,
    exact: bool,
    allocated: Option<std::num::NonZeroU16>,
    at_least: Option<FloorDef>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct FloorDef {
    field: Name,
    when: Name,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct WithinDef {
    field: Name,
    plus: Option<Name>,
    unit: Option<std::num::NonZeroU32>,
    rest: Option<String>,
}

impl FieldDef {
    pub fn rules(
        &self,
        name: &Name,
        width: u32,
        fields: &Fields<'_>,
        report: &Report,
    ) -> Option<RecordRules> {
        let max = self.max.unwrap_or(u64::MAX);
        let stores_value = width > 0 && self.granule.is_none();
        let largest = if stores_value { max.min(Field::new(0, width).max()) } else { max };
        for (condition, _) in self.when.iter().filter(|&(_, &value)| value > largest) {
            report.error(condition.span(), format!("this field holds 0 to {largest}"));
        }
        if self.fixed && width > 0 {
            return report
                .fail(name.span(), "stored bits must take any value, so cannot be `fixed`");
        }
        let names = match self.values.as_ref().or(fields.flag_values.filter(|_| largest == 1)) {
            None => None,
            Some(set) => match fields.sets.fitting(set.get_ref(), 0, largest) {
                Ok(set) => Some(set),
                Err(why) => return report.fail(set.span(), why),
            },
        };
        let granule = match &self.granule {
            Some(granule) => Some(resolve_granule(granule, width, fields, report)?),
            None => None,
        };
        let within = match &self.within {
            Some(WithinDef { field, plus, unit, rest }) => Some(Within {
                limit: fields.index(field, report)?,
                plus: plus.as_ref().and_then(|plus| fields.index(plus, report)),
                unit: unit.map_or(1, |unit| unit.get().into()),
                rest: rest.as_ref().map(Keep::keep),
            }),
            None => None,
        };
        Some(RecordRules {
            max,
            signed: self.signed,
            names,
            default: self.resolve_default(name, largest, fields, report)?,
            when: self.when.iter().map(|(word, &value)| (word.keep(), value)).keep_all(),
            fixed: self.fixed,
            granule,
            within,
            registers: self.registers.as_ref().map(Keep::keep),
        })
    }

    fn resolve_default(
        &self,
        name: &Name,
        largest: u64,
        fields: &Fields<'_>,
        report: &Report,
    ) -> Option<RecordDefault> {
        Some(match (&self.default, self.required, self.sum.is_empty()) {
            (None, false, true) => RecordDefault::Number { value: 0 },
            (None, true, true) => RecordDefault::Required,
            (None, false, false) => {
                let term = |(name, &weight)| Some((fields.index(name, report)?, u64::from(weight)));
                RecordDefault::Sum { terms: self.sum.iter().filter_map(term).keep_all() }
            }
            (Some(default), false, true) => match *default.get_ref() {
                DefaultDef::Version(part) => RecordDefault::Version { part: part as usize },
                DefaultDef::Number(number) => {
                    let value = number.cast_unsigned();
                    if value > largest && !(self.signed && !value <= largest >> 1) {
                        return report.fail(default.span(), "the default does not fit its field");
                    }
                    RecordDefault::Number { value }
                }
            },
            _ => return report.fail(name.span(), "give one of `default`, `required` and `sum`"),
        })
    }
}

fn resolve_granule(
    granule: &Spanned<GranuleDef>,
    width: u32,
    fields: &Fields<'_>,
    report: &Report,
) -> Option<Granule> {
    let GranuleDef { sizes, by, extra, extra_if, always, exact, allocated, at_least } =
        granule.get_ref();
    let by = by.as_ref().and_then(|by| fields.index(by, report));
    let choices = 1u128 << by.map_or(Some(0), |by| Some(fields.place(by, report)?.1))?;
    if sizes.len() as u128 != choices || sizes.iter().any(|size| size <= extra) {
        let message = format!("expected {choices} block sizes, each larger than {extra}");
        return report.fail(granule.span(), message);
    }
    if !(1..=32).contains(&width) {
        return report.fail(granule.span(), "a count of blocks is stored in 1 to 32 bits");
    }
    let sizes = sizes.iter().map(|&size| size.into()).keep_all();
    let allocated = allocated.map_or(1, |size| size.get().into());
    let at_least = at_least.as_ref().and_then(|FloorDef { field, when }| {
        Some(Floor { field: fields.index(field, report)?, when: fields.index(when, report)? })
    });
    let reserve = |(name, &count): (_, &u16)| Some((fields.index(name, report)?, count.into()));
    let extra_if = extra_if.iter().filter_map(reserve).keep_all();
    let always = always.iter().map(|(word, &count)| (word.keep(), count.into())).keep_all();
    Some(Granule {
        sizes,
        by,
        extra: (*extra).into(),
        extra_if,
        always,
        exact: *exact,
        allocated,
        at_least,
    })
}
