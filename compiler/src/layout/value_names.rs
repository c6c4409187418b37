//! `[value_names.SET]`: names for the values of a field.

use indexmap::IndexMap;
use isaform_core::table::ValueNames;

use crate::folder::Folder;
use crate::hashes::name_map;
use crate::keep::shared;
use crate::report::{Report, suggestion};

/// The names must be distinct. Of the `entries` for one value, the first is printed. The `aliases`
/// are only read.
pub fn value_names<'a>(
    entries: impl IntoIterator<Item = (&'a str, u64)>,
    aliases: impl IntoIterator<Item = (&'a str, u64)>,
) -> ValueNames {
    let mut entries: Vec<_> = entries.into_iter().collect();
    entries.sort_by_key(|&(_, value)| value);
    let printed = entries.len();
    entries.extend(aliases);
    let longest = entries.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    ValueNames { values: name_map(entries), printed, longest }
}

#[derive(serde::Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(untagged, deny_unknown_fields, expecting = "a number, or a table with `alias_of`")]
enum Value {
    Printed(u64),
    Alias { alias_of: u64 },
}

impl Value {
    fn is_printed(&self) -> bool {
        matches!(self, Self::Printed(_))
    }

    fn number(&self) -> u64 {
        let (Self::Printed(number) | Self::Alias { alias_of: number }) = *self;
        number
    }
}

pub struct NameSets(IndexMap<String, &'static ValueNames>);

impl NameSets {
    pub fn resolve(folder: &mut Folder, report: &Report) -> Self {
        let sets =
            folder.sections::<Value>("value_names", report).into_iter().map(|(set, names)| {
                for name in names.keys().filter(|name| name.get_ref().is_empty()) {
                    report.error(name.span(), "a name cannot be empty");
                }
                let names = names.iter().map(|(name, value)| (name.get_ref().as_str(), value));
                let (printed, aliases): (Vec<_>, Vec<_>) = names.partition(|it| it.1.is_printed());
                let [printed, aliases] = [printed, aliases]
                    .map(|it| it.into_iter().map(|(name, it)| (name, it.number())));
                (set.into_inner(), shared(value_names(printed, aliases)))
            });
        Self(sets.collect())
    }

    /// The set called `name`, whose values must lie from `min` to `max`.
    pub fn fitting(&self, name: &str, min: u64, max: u64) -> Result<&'static ValueNames, String> {
        let hint = || suggestion(name, self.0.keys().map(String::as_str));
        let set = self
            .0
            .get(name)
            .ok_or_else(|| format!("there is no `value_names.{name}`{}", hint()))?;
        match set.entries().find(|(_, value)| !(min..=max).contains(value)) {
            Some((misfit, value)) => {
                Err(format!("`{misfit}` is {value}, but this field holds {min} to {max}"))
            }
            None => Ok(set),
        }
    }
}
