//! `[records.NAME]`: where a record's fields lie, and what they are called.

use std::collections::HashSet;

use indexmap::IndexMap;
use isaform_core::table::{RecordDefault, RecordRow, RecordSyntax, RecordTable, Shown, ValueNames};
use serde::Deserialize;

use super::record_field::FieldDef;
use super::value_names::{NameSets, value_names};
use crate::keep::{Keep, KeepAll, shared};
use crate::report::{Name, Report, Spanned};

/// The largest record, in bytes.
const MAX_SIZE: u32 = 4096;

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
struct SyntaxDef {
    begin: String,
    end: String,
    named: bool,
    prefix: String,
    separator: String,
    last_wins: bool,
}

impl SyntaxDef {
    fn resolve(&self) -> RecordSyntax {
        let [begin, end, prefix, separator] =
            [&self.begin, &self.end, &self.prefix, &self.separator].map(Keep::keep);
        RecordSyntax { begin, end, named: self.named, prefix, separator, last_wins: self.last_wins }
    }
}

impl Default for SyntaxDef {
    fn default() -> Self {
        let (begin, end, prefix) = Default::default();
        Self { begin, end, named: false, prefix, separator: " = ".into(), last_wins: false }
    }
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RecordDef {
    pub doc: Option<String>,
    bytes: Spanned<u32>,
    #[serde(default)]
    syntax: SyntaxDef,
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
    pub fn index(&self, name: &Name, report: &Report) -> Option<usize> {
        let index = self.ordered.get_index_of(name.get_ref().as_str());
        index.or_else(|| report.unknown("field", name, self.ordered.keys()))
    }

    /// The first bit and the width of the field at `index`.
    pub fn place(&self, index: usize, report: &Report) -> Option<(u32, u32)> {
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
                match at.get_ref().runs().collect::<Vec<_>>()[..] {
                    [run] if run.low + run.width <= width && !run.is_inverted => {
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
    pub fn resolve(&self, name: &Name, sets: &NameSets, report: &Report) -> Option<RecordTable> {
        let size = *self.bytes.get_ref();
        if !(1..=MAX_SIZE).contains(&size) {
            return report.fail(self.bytes.span(), format!("a record has 1 to {MAX_SIZE} bytes"));
        }
        super::rust_names::check_accessor_names(self.fields.keys(), report);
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
        Some(RecordTable {
            name: name.keep(),
            syntax: self.syntax.resolve(),
            rows: rows.keep_all(),
            names: names(&fields, report),
            reserved: owners.chunks(u8::BITS as usize).map(free).keep_all(),
        })
    }

    /// A field that a folder adds would come last, unless it says what it comes `after`.
    fn ordered<'a>(&'a self, sets: &'a NameSets, report: &Report) -> Fields<'a> {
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

fn row(fields: &Fields<'_>, index: usize, report: &Report) -> Option<RecordRow> {
    let (name, field) = fields.ordered[index];
    let (low, width) = fields.place(index, report)?;
    let has_views = fields.ordered.values().any(|(_, other)| other.inside.as_ref() == Some(name));
    let shown = match field.extension {
        _ if has_views || width == 0 && !field.required => Shown::Never,
        true => Shown::UnlessZero,
        false => Shown::Always,
    };
    let rules = field.rules(name, width, fields, report)?;
    let is_zero =
        matches!(rules.default, RecordDefault::Number { value: 0 }) && rules.when.is_empty();
    if shown != Shown::Always && width > 0 && !is_zero {
        return report.fail(name.span(), "a field that is not always printed must default to 0");
    }
    let original_name = field.was.as_ref().map(Keep::keep);
    let rules = shared(rules);
    Some(RecordRow { name: name.keep(), original_name, low, width, shown, rules })
}

fn names(fields: &Fields<'_>, report: &Report) -> ValueNames {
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
    value_names(entries, [])
}
