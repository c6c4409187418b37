//! `[ir]`: the register classes and the `mod.*` attributes of the text IR.

use indexmap::IndexMap;
use isaform_core::table::{Attribute, AttributeKey, Ir, KeyMeaning, RegisterClass, Unsaid};
use serde::Deserialize;

use super::schema::Schema;
use crate::folder::Section;
use crate::keep::{Keep, KeepAll, shared};
use crate::report::{Name, Report};

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct IrDef {
    registers: Section<String>,
    attributes: Section<AttributeDef>,
    returning: Option<String>,
    styled_aliases: Vec<String>,
    unsaid: Section<UnsaidDef>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct UnsaidDef {
    file: Name,
    #[serde(default)]
    of: Vec<Name>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
struct AttributeDef {
    of: Vec<Name>,
    notes: Vec<Name>,
    neg: Vec<Name>,
    abs: Vec<Name>,
    result_halves: Vec<Name>,
    source_halves: Vec<Name>,
    codes: Section<String>,
    modifiers: Section<String>,
    items: Section<String>,
    tokens: Option<Name>,
    target: Option<Name>,
    retired: Vec<Name>,

    unset: Section<i64>,
    names: Section<Vec<String>>,
    stems: Section<IndexMap<String, String>>,
    with: Section<Section<i64>>,
    counters: Section<String>,

    /// Items are set as values, so nothing goes between them. Older definitions have this key.
    #[serde(rename = "join")]
    _join: Option<String>,
    no_stem: String,
    is_remark: bool,
    last_zero: Option<String>,
}

impl IrDef {
    pub(super) fn resolve(self, schema: &Schema, report: &Report) -> &'static Ir {
        let classes = self.registers.into_iter();
        let classes = classes.map(|(name, stands_for)| RegisterClass {
            name: name.keep(),
            stands_for: stands_for.keep(),
        });
        let unsaid =
            self.unsaid.iter().map(|(name, it)| it.resolve(name, schema, report)).keep_all();
        let attributes = self.attributes.iter().map(|(name, it)| it.resolve(name, schema, report));
        shared(Ir {
            classes: classes.keep_all(),
            attributes: attributes.keep_all(),
            returning: self.returning.as_ref().map(Keep::keep),
            styled_aliases: self.styled_aliases.keep_texts(),
            unsaid,
        })
    }
}

/// Checks that each word is a format, an effect or a role.
fn selectors(of: &[Name], schema: &Schema, report: &Report) -> &'static [&'static str] {
    for word in of {
        let mut rows = schema.instructions.values().flat_map(IndexMap::values);
        if !schema.formats.entries.contains_key(word)
            && !schema.effects.entries.contains_key(word)
            && !rows.any(|row| row.role.as_ref() == Some(word))
        {
            report.error(word.span(), format!("no format, effect or role is named `{word}`"));
        }
    }
    of.keep_texts()
}

impl UnsaidDef {
    fn resolve(&self, operand: &Name, schema: &Schema, report: &Report) -> Unsaid {
        let file = &self.file;
        schema.registers.find(file, report);
        let of = selectors(&self.of, schema, report);
        Unsaid { operand: operand.keep(), file: file.keep(), of }
    }
}

impl AttributeDef {
    fn resolve(&self, name: &Name, schema: &Schema, report: &Report) -> Attribute {
        let of = selectors(&self.of, schema, report);
        let mut keys = IndexMap::new();
        for (key, meaning) in self.meanings() {
            if keys.insert(key, self.key(key, meaning)).is_some() {
                report.error(key.span(), format!("`{key}` has a meaning already"));
            }
        }
        let detailed = self.unset.keys().chain(self.names.keys()).chain(self.stems.keys());
        let detailed = detailed.chain(self.counters.keys());
        let paired = self.with.iter().flat_map(|(key, others)| others.keys().chain([key]));
        for key in detailed.chain(paired).filter(|key| !keys.contains_key(key)) {
            report.error(key.span(), format!("`{name}` has no key `{key}`"));
        }
        Attribute {
            name: name.keep(),
            of,
            keys: keys.into_values().keep_all(),
            no_stem: self.no_stem.keep(),
            is_remark: self.is_remark,
            last_zero: self.last_zero.as_ref().map(Keep::keep),
        }
    }

    /// Each key, in the order in which they are printed.
    fn meanings(&self) -> Vec<(&Name, KeyMeaning)> {
        use KeyMeaning as Is;
        let item = |key: &Name, item: &String| Is::Item {
            item: item.keep(),
            stems: self
                .stems
                .get(key)
                .into_iter()
                .flatten()
                .map(|(kind, stem)| (kind.keep(), stem.keep()))
                .keep_all(),
        };
        let mut all: Vec<_> = self.notes.iter().map(|key| (key, Is::Note)).collect();
        all.extend(self.neg.iter().zip((0..).map(|source| Is::Neg { source })));
        all.extend(self.abs.iter().zip((0..).map(|source| Is::Abs { source })));
        for (keys, is_result) in [(&self.result_halves, true), (&self.source_halves, false)] {
            all.extend(keys.iter().zip((0..).map(|index| Is::Half { is_result, index })));
        }
        all.extend(self.codes.iter().map(|(key, it)| (key, Is::Code { modifier: it.keep() })));
        all.extend(self.modifiers.iter().map(|(key, it)| (key, Is::Modifier { word: it.keep() })));
        all.extend(self.items.iter().map(|(key, it)| (key, item(key, it))));
        all.extend(self.tokens.iter().map(|key| (key, Is::Tokens)));
        all.extend(self.target.iter().map(|key| (key, Is::Target)));
        all.extend(self.retired.iter().map(|key| (key, Is::Retired)));
        all
    }

    fn key(&self, key: &Name, meaning: KeyMeaning) -> AttributeKey {
        // For a half and for a count, zero is a value like any other.
        let counter = self.counters.get(key).map(Keep::keep);
        let counts_from_zero = counter.is_some()
            || matches!(meaning, KeyMeaning::Half { .. } | KeyMeaning::Item { .. });
        let with = self.with.get(key).into_iter().flatten();
        AttributeKey {
            name: key.keep(),
            meaning,
            unset: self.unset.get(key).copied().unwrap_or(-i64::from(counts_from_zero)),
            names: self.names.get(key).into_iter().flatten().keep_texts(),
            counter,
            with: with.map(|(other, &value)| (other.keep(), value)).keep_all(),
        }
    }
}
