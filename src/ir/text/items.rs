//! An attribute that stands for an operand of named items, such as `vmcnt(1) lgkmcnt(0)`.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::value::{Entry, Value};
use crate::Result;
use crate::table::{Attribute, AttributeKey, KeyMeaning};

type Stems = &'static [(&'static str, &'static str)];

impl Attribute {
    fn item_keys(&self) -> impl Iterator<Item = (&'static AttributeKey, &'static str, Stems)> {
        self.keys.iter().filter_map(|key| match key.meaning {
            KeyMeaning::Item { item, stems } => Some((key, item, stems)),
            _ => None,
        })
    }

    /// The operand that `entries` stand for, if any of them is about an item.
    pub(super) fn operand(&self, entries: &[Entry]) -> Result<Option<String>> {
        let mut items: Vec<_> = self.item_keys().map(|(_, item, _)| item).collect();
        items.dedup();
        let mut texts = Vec::new();
        for item in items {
            texts.extend(self.item(item, entries)?.map(|value| format!("{item}({value})")));
        }
        Ok((!texts.is_empty()).then(|| texts.join(self.join)))
    }

    fn item(&self, item: &str, entries: &[Entry]) -> Result<Option<String>> {
        let (mut stem, mut sum, mut is_given) = (None, 0_i64, false);
        for (key, _, stems) in self.item_keys().filter(|it| it.1 == item) {
            stem = stem.or(stems.first().map(|_| ""));
            let entry = entries.iter().find(|entry| *entry.key == key.name);
            let Some(entry) = entry.filter(|it| !it.value.is_unset(key.unset)) else { continue };
            is_given = true;
            if !stems.is_empty() {
                let found =
                    stems.iter().find(|it| entry.value.scalar().is_some_and(|v| v.text() == it.0));
                let names = || stems.iter().map(|it| it.0).collect::<Vec<_>>().join(", ");
                stem = Some(found.ok_or_else(|| entry.needs(&format!("one of {}", names())))?.1);
            } else if !key.names.is_empty() {
                return key.text(entry).map(Some);
            } else {
                sum = sum
                    .saturating_add(entry.value.integer().ok_or_else(|| entry.needs("a number"))?);
            }
        }
        Ok(is_given.then(|| match stem {
            None => sum.to_string(),
            Some(stem) if stem.is_empty() || sum == 0 => self.no_stem.into(),
            Some(stem) => format!("{stem}{sum}"),
        }))
    }

    /// The entries that stand for `operand`, if there are keys for all of it.
    pub(super) fn entries(&self, operand: &str) -> Option<Vec<Entry>> {
        let mut entries = Vec::new();
        for text in operand.split(self.join) {
            let (item, mut value) = text.strip_suffix(')')?.split_once('(')?;
            let mut keys = self.item_keys().filter(|it| it.1 == item);
            let (mut key, _, stems) = keys.next()?;
            if !stems.is_empty() {
                let mut stems = stems.iter().filter(|(_, stem)| !stem.is_empty());
                let (name, rest) = stems.find_map(|it| Some((it.0, value.strip_prefix(it.1)?)))?;
                entries.push(Entry::new(key.name, Value::of(name)));
                (key, value) = (keys.next()?.0, rest);
            }
            entries.push(Entry::new(key.name, key.value(Value::of(value))));
        }
        Some(entries)
    }
}
