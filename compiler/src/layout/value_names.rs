//! `[value_names.SET]`: names for the values of a field.

use indexmap::IndexMap;

use crate::emit::{Shared, mirror};
use crate::load::Folder;
use crate::name_table::NameTable;
use crate::report::Report;

mirror! {
    struct ValueNames { table: NameTable, values: Vec<u64>, printed: usize, longest: usize }
}

impl ValueNames {
    /// The names must be distinct. Of those for one value, the first is printed.
    pub fn new<'a>(entries: impl IntoIterator<Item = (&'a str, u64)>) -> Self {
        Self::with_aliases(entries, [])
    }

    /// As [`Self::new`]. The `aliases` are only read.
    fn with_aliases<'a>(
        entries: impl IntoIterator<Item = (&'a str, u64)>,
        aliases: impl IntoIterator<Item = (&'a str, u64)>,
    ) -> Self {
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by_key(|&(_, value)| value);
        let printed = entries.len();
        entries.extend(aliases);
        Self {
            printed,
            table: NameTable::new(entries.iter().map(|&(name, _)| name)),
            values: entries.iter().map(|&(_, value)| value).collect(),
            longest: entries.iter().map(|(name, _)| name.len()).max().unwrap_or(0),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let ends = self.table.ends.0.as_chunks().0.iter().map(|&end| u32::from_le_bytes(end));
        let spans = ends.clone().zip(ends.skip(1));
        spans.map(|(start, end)| &self.table.text[start as usize..end as usize])
    }
}

#[derive(serde::Deserialize)]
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

/// A set as the tables hold it, and as it was written.
pub struct NameSet {
    pub shared: Shared<ValueNames>,
    pub entries: IndexMap<String, u64>,
}

pub struct NameSets(IndexMap<String, NameSet>);

impl NameSets {
    pub fn resolve(folder: &mut Folder, report: &mut Report) -> Self {
        let sets =
            folder.sections::<Value>("value_names", report).into_iter().map(|(set, names)| {
                for name in names.keys().filter(|name| name.get_ref().is_empty()) {
                    report.error(name.span(), "a name cannot be empty");
                }
                let names = names.iter().map(|(name, value)| (name.get_ref().as_str(), value));
                let (printed, aliases): (Vec<_>, Vec<_>) = names.partition(|it| it.1.is_printed());
                let [printed, aliases] = [printed, aliases]
                    .map(|it| it.into_iter().map(|(name, it)| (name, it.number())));
                let all = printed.clone().chain(aliases.clone());
                let entries = all.map(|(name, value)| (name.to_owned(), value)).collect();
                let shared = Shared::new(ValueNames::with_aliases(printed, aliases));
                (set.into_inner(), NameSet { shared, entries })
            });
        Self(sets.collect())
    }

    /// The set called `name`, whose values must lie from `min` to `max`.
    pub fn fitting(&self, name: &str, min: u64, max: u64) -> Result<&NameSet, String> {
        let set = self.0.get(name).ok_or_else(|| format!("there is no `value_names.{name}`"))?;
        match set.entries.iter().find(|(_, value)| !(min..=max).contains(value)) {
            Some((misfit, value)) => {
                Err(format!("`{misfit}` is {value}, but this field holds {min} to {max}"))
            }
            None => Ok(set),
        }
    }
}
