//! `[value_names.SET]`: names for the values of a field.

use indexmap::IndexMap;

use crate::emit::{Shared, mirror};
use crate::load::Folder;
use crate::name_table::NameTable;
use crate::report::Report;

mirror! {
    struct ValueNames { table: NameTable, values: Vec<u64>, longest: usize }
}

impl ValueNames {
    /// The names must be distinct. Of those for one value, the first is printed.
    pub fn new<'a>(entries: impl IntoIterator<Item = (&'a str, u64)>) -> Self {
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by_key(|&(_, value)| value);
        Self {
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

/// A set as the tables hold it, and as it was written.
pub struct NameSet {
    pub shared: Shared<ValueNames>,
    pub entries: IndexMap<String, u64>,
}

pub struct NameSets(IndexMap<String, NameSet>);

impl NameSets {
    pub fn resolve(folder: &mut Folder, report: &mut Report) -> Self {
        let sets = folder.sections::<u64>("value_names", report).into_iter().map(|(set, names)| {
            for name in names.keys().filter(|name| name.get_ref().is_empty()) {
                report.error(name.span(), "a name cannot be empty");
            }
            let entries: IndexMap<_, _> =
                names.into_iter().map(|(name, value)| (name.into_inner(), value)).collect();
            let names = ValueNames::new(entries.iter().map(|(name, &value)| (&**name, value)));
            (set.into_inner(), NameSet { shared: Shared::new(names), entries })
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
