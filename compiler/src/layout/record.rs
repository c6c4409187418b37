//! `[records.NAME]`: where a record's fields lie, and what they are called.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;

use super::record_field::{FieldDef, RecordRules};
use super::value_names::{NameSets, ValueNames};
use crate::emit::{Bytes, Rows, Shared, mirror};
use crate::report::{Name, Report};

/// The largest record, in bytes.
const MAX_SIZE: u32 = 4096;

mirror! {
    struct RecordLayout {
        name: String,
        syntax: RecordSyntax,
        rows: Rows<RecordRow>,
        names: ValueNames,
        reserved: Bytes,
    }

    #[derive(Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct RecordSyntax {
        begin: String,
        end: String,
        named: bool,
        prefix: String,
        separator: String,
        last_wins: bool,
    }

    struct RecordRow {
        name: String,
        original_name: Option<String>,
        low: u32,
        width: u32,
        shown: Shown,
        rules: Shared<RecordRules>,
    }

    #[derive(Copy, PartialEq)]
    enum Shown { Always, UnlessZero, Never }
}

impl Default for RecordSyntax {
    fn default() -> Self {
        let (begin, end, prefix) = Default::default();
        Self { begin, end, named: false, prefix, separator: " = ".into(), last_wins: false }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecordDef {
    pub doc: Option<String>,
    bytes: Spanned<u32>,
    #[serde(default)]
    syntax: RecordSyntax,
    /// The names that every one-bit field takes.
    flag_values: Option<Name>,
    fields: IndexMap<Name, FieldDef>,
}

/// A record's fields in the order of its text.
pub struct Fields<'a> {
    pub ordered: IndexMap<&'a str, (&'a Name, &'a FieldDef)>,
    pub flag_values: Option<&'a Name>,
    pub sets: &'a NameSets,
}

impl Fields<'_> {
    pub fn index(&self, name: &Name, report: &mut Report) -> Option<usize> {
        let index = self.ordered.get_index_of(name.get_ref().as_str());
        index.or_else(|| report.fail(name.span(), format!("no field is named `{name}`")))
    }

    /// The first bit and the width of the field at `index`.
    pub fn place(&self, index: usize, report: &mut Report) -> Option<(u32, u32)> {
        let (name, field) = self.ordered[index];
        match (field.byte, field.size, &field.inside, &field.at) {
            (None, None, None, None) => Some((0, 0)),
            (Some(byte), Some(size @ 1..=8), None, None) => {
                Some((u32::from(byte) * u8::BITS, u32::from(size) * u8::BITS))
            }
            (None, None, Some(outer), Some(at)) => {
                let index = self.index(outer, report)?;
                if self.ordered[index].1.byte.is_none() {
                    return report.fail(outer.span(), format!("`{outer}` is not whole bytes"));
                }
                let (low, width) = self.place(index, report)?;
                match at.get_ref().runs[..] {
                    [run] if run.low + run.width <= width && !run.inverted => {
                        Some((low + run.low, run.width))
                    }
                    _ => report.fail(at.span(), format!("expected adjacent bits below {width}")),
                }
            }
            _ => report.fail(name.span(), "give `byte` and a `size` of 1 to 8, or `in` and `at`"),
        }
    }
}

impl RecordDef {
    pub fn resolve(
        &self,
        name: &Name,
        sets: &NameSets,
        report: &mut Report,
    ) -> Option<RecordLayout> {
        let size = *self.bytes.get_ref();
        if !(1..=MAX_SIZE).contains(&size) {
            return report.fail(self.bytes.span(), format!("a record has 1 to {MAX_SIZE} bytes"));
        }
        super::expand::check_accessor_names(self.fields.keys(), report);
        let fields = self.ordered(sets, report);
        let rows = (0..fields.ordered.len()).map(|index| row(&fields, index, report));
        let rows = rows.collect::<Vec<_>>().into_iter().collect::<Option<Vec<_>>>()?;

        let mut owners = vec![None; (size * u8::BITS) as usize];
        for (row, (name, _)) in rows.iter().zip(fields.ordered.values()) {
            let Some(bits) = owners.get_mut(row.low as usize..(row.low + row.width) as usize)
            else {
                return report.fail(name.span(), format!("this record has only {size} bytes"));
            };
            if row.shown != Shown::Never {
                if let Some(other) = bits.iter().flatten().next() {
                    report.error(name.span(), format!("`{name}` overlaps `{other}`"));
                }
                bits.fill(Some(name));
            }
        }
        let free = |bits: &[Option<_>]| {
            bits.iter().rev().fold(0, |mask, owner| mask << 1 | u8::from(owner.is_none()))
        };
        Some(RecordLayout {
            name: name.to_string(),
            syntax: self.syntax.clone(),
            rows: Rows(rows),
            names: names(&fields, report),
            reserved: Bytes(owners.chunks(u8::BITS as usize).map(free).collect()),
        })
    }

    /// A field that a folder adds would come last, unless it says what it comes `after`.
    fn ordered<'a>(&'a self, sets: &'a NameSets, report: &mut Report) -> Fields<'a> {
        let all = self.fields.iter().map(|(name, field)| (name.get_ref().as_str(), (name, field)));
        let mut fields =
            Fields { ordered: all.collect(), flag_values: self.flag_values.as_ref(), sets };
        for (name, field) in &self.fields {
            let target = field.after.as_ref().and_then(|after| fields.index(after, report));
            if let Some((target, index)) = target.zip(fields.index(name, report)) {
                fields.ordered.move_index(index, target + usize::from(target < index));
            }
        }
        fields
    }
}

fn row(fields: &Fields<'_>, index: usize, report: &mut Report) -> Option<RecordRow> {
    let (name, field) = fields.ordered[index];
    let (low, width) = fields.place(index, report)?;
    let has_views = fields.ordered.values().any(|(_, other)| other.inside.as_ref() == Some(name));
    let shown = match field.extension {
        _ if has_views || width == 0 && !field.required => Shown::Never,
        true => Shown::UnlessZero,
        false => Shown::Always,
    };
    let rules = field.rules(name, width, fields, report)?;
    if shown != Shown::Always && width > 0 && !rules.defaults_to_zero() {
        return report.fail(name.span(), "a field that is not always printed must default to 0");
    }
    let original_name = field.was.as_ref().map(Name::to_string);
    let rules = Shared::new(rules);
    Some(RecordRow { name: name.to_string(), original_name, low, width, shown, rules })
}

fn names(fields: &Fields<'_>, report: &mut Report) -> ValueNames {
    let mut seen = HashSet::new();
    let mut entries = Vec::new();
    for (index, &(name, field)) in fields.ordered.values().enumerate() {
        for name in [name].into_iter().chain(&field.was).chain(&field.aliases) {
            let offset = name.get_ref().strip_prefix("reserved_");
            let is_implied = name.get_ref().starts_with("raw_")
                || offset.is_some_and(|offset| offset.parse::<usize>().is_ok());
            if is_implied || !seen.insert(name) {
                report.error(name.span(), format!("`{name}` already names other bits"));
            } else {
                entries.push((name.get_ref().as_str(), index as u64));
            }
        }
    }
    ValueNames::new(entries)
}
