//! Small notations inside TOML strings: `"0..63, 127"` and `"11, 12, _"`.

use isaform_core::table::Field;
use serde::Deserialize;

/// Inclusive ranges, each as written: a range may run downwards.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(try_from = "WrittenValues")]
pub struct Values(pub Vec<(i64, i64)>);

pub fn parse_integer(text: &str) -> Option<i64> {
    let text = text.trim();
    match text.split_once("0x") {
        Some((sign @ ("" | "-"), digits)) => i64::from_str_radix(&[sign, digits].concat(), 16).ok(),
        _ => text.parse().ok(),
    }
}

impl Values {
    pub fn parse(text: &str) -> Result<Self, String> {
        let ranges = text.split(',').map(|range| {
            let (first, last) = range.split_once("..").unwrap_or((range, range));
            parse_integer(first).zip(parse_integer(last))
        });
        let ranges = ranges.collect::<Option<_>>();
        ranges
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a number or a range such as `0..63`"))
    }

    /// Its only range.
    pub fn range(&self) -> Option<(i64, i64)> {
        (self.0.len() == 1).then(|| self.0[0])
    }

    /// Its ranges, if all run upwards within `field`.
    pub fn within(&self, field: Field) -> Option<Vec<(u64, u64)>> {
        let checked = |&(first, last): &(i64, i64)| {
            let (first, last) = (u64::try_from(first).ok()?, u64::try_from(last).ok()?);
            (first <= last && field.holds(last)).then_some((first, last))
        };
        self.0.iter().map(checked).collect()
    }
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected a number, or a range such as \"0..63\"")]
enum WrittenValues {
    One(i64),
    Ranges(String),
}

impl TryFrom<WrittenValues> for Values {
    type Error = String;

    fn try_from(written: WrittenValues) -> Result<Self, String> {
        match written {
            WrittenValues::One(value) => Ok(Self(vec![(value, value)])),
            WrittenValues::Ranges(text) => Self::parse(&text),
        }
    }
}

/// The bit of each item of a list. `_` is an item with no bit, and so an empty field.
#[derive(Debug, Clone, serde::Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct BitList(pub Vec<Field>);

impl TryFrom<String> for BitList {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let item = |item: &str| match item.trim() {
            "_" => Ok(Field::EMPTY),
            bit => bit
                .parse::<Field>()
                .ok()
                .filter(|field| field.width() == 1)
                .ok_or_else(|| format!("`{bit}` is not a bit number or `_`")),
        };
        text.split(',').map(item).collect::<Result<_, _>>().map(Self)
    }
}
