//! `[ir]`: the register classes and the `mod.*` attributes of the text IR.

use indexmap::IndexMap;
use serde::Deserialize;

use super::schema::Schema;
use crate::emit::{Shared, mirror};
use crate::load::Section;
use crate::report::{Name, Report};

mirror! {
    struct Ir {
        classes: Vec<RegisterClass>,
        attributes: Vec<Attribute>,
        returning: Option<String>,
        styled_aliases: Vec<String>,
        unsaid: Vec<Unsaid>,
    }

    struct Unsaid { operand: String, file: String, of: Vec<String> }

    struct RegisterClass { name: String, stands_for: String }

    struct Attribute {
        name: String,
        of: Vec<String>,
        keys: Vec<AttributeKey>,
        no_stem: String,
        is_remark: bool,
        last_zero: Option<String>,
    }

    struct AttributeKey {
        name: String,
        meaning: KeyMeaning,
        unset: i64,
        names: Vec<String>,
        counter: Option<String>,
        with: Vec<(String, i64)>,
    }

    enum KeyMeaning {
        Modifier { word: String },
        Code { modifier: String },
        Neg { source: usize },
        Abs { source: usize },
        Half { is_result: bool, index: usize },
        Item { item: String, stems: Vec<(String, String)> },
        Tokens,
        Target,
        Note,
        Retired,
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IrDef {
    registers: Section<String>,
    attributes: Section<AttributeDef>,
    returning: Option<String>,
    styled_aliases: Vec<String>,
    unsaid: Section<UnsaidDef>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UnsaidDef {
    file: Name,
    #[serde(default)]
    of: Vec<Name>,
}

#[derive(Default, Deserialize)]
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
    pub(super) fn resolve(self, schema: &Schema, report: &mut Report) -> Shared<Ir> {
        let classes = self.registers.into_iter();
        let classes =
            classes.map(|(name, stands_for)| RegisterClass { name: name.into_inner(), stands_for });
        let unsaid =
            self.unsaid.iter().map(|(name, it)| it.resolve(name, schema, report)).collect();
        let attributes = self.attributes.iter().map(|(name, it)| it.resolve(name, schema, report));
        Shared::new(Ir {
            classes: classes.collect(),
            attributes: attributes.collect(),
            returning: self.returning,
            styled_aliases: self.styled_aliases,
            unsaid,
        })
    }
}

/// Checks that each word is a format, an effect or a role.
fn selectors(of: &[Name], schema: &Schema, report: &mut Report) -> Vec<String> {
    for word in of {
        let mut rows = schema.instructions.values().flat_map(IndexMap::values);
        if !schema.formats.entries.contains_key(word)
            && !schema.effects.entries.contains_key(word)
            && !rows.any(|row| row.role.as_ref() == Some(word))
        {
            report.error(word.span(), format!("no format, effect or role is named `{word}`"));
        }
    }
    of.iter().map(ToString::to_string).collect()
}

impl UnsaidDef {
    fn resolve(&self, operand: &Name, schema: &Schema, report: &mut Report) -> Unsaid {
        let file = &self.file;
        if !schema.registers.entries.contains_key(file) {
            report.error(file.span(), format!("no register file is named `{file}`"));
        }
        let of = selectors(&self.of, schema, report);
        Unsaid { operand: operand.to_string(), file: file.to_string(), of }
    }
}

impl AttributeDef {
    fn resolve(&self, name: &Name, schema: &Schema, report: &mut Report) -> Attribute {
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
            name: name.to_string(),
            of,
            keys: keys.into_values().collect(),
            no_stem: self.no_stem.clone(),
            is_remark: self.is_remark,
            last_zero: self.last_zero.clone(),
        }
    }

    /// Each key, in the order in which they are printed.
    fn meanings(&self) -> Vec<(&Name, KeyMeaning)> {
        use KeyMeaning as Is;
        let item = |key: &Name, item: &String| Is::Item {
            item: item.clone(),
            stems: self.stems.get(key).cloned().into_iter().flatten().collect(),
        };
        let mut all: Vec<_> = self.notes.iter().map(|key| (key, Is::Note)).collect();
        all.extend(self.neg.iter().zip((0..).map(|source| Is::Neg { source })));
        all.extend(self.abs.iter().zip((0..).map(|source| Is::Abs { source })));
        for (keys, is_result) in [(&self.result_halves, true), (&self.source_halves, false)] {
            all.extend(keys.iter().zip((0..).map(|index| Is::Half { is_result, index })));
        }
        all.extend(self.codes.iter().map(|(key, it)| (key, Is::Code { modifier: it.clone() })));
        all.extend(self.modifiers.iter().map(|(key, it)| (key, Is::Modifier { word: it.clone() })));
        all.extend(self.items.iter().map(|(key, it)| (key, item(key, it))));
        all.extend(self.tokens.iter().map(|key| (key, Is::Tokens)));
        all.extend(self.target.iter().map(|key| (key, Is::Target)));
        all.extend(self.retired.iter().map(|key| (key, Is::Retired)));
        all
    }

    fn key(&self, key: &Name, meaning: KeyMeaning) -> AttributeKey {
        // For a half and for a count, zero is a value like any other.
        let counter = self.counters.get(key).cloned();
        let counts_from_zero = counter.is_some()
            || matches!(meaning, KeyMeaning::Half { .. } | KeyMeaning::Item { .. });
        let with = self.with.get(key).into_iter().flatten();
        AttributeKey {
            name: key.to_string(),
            meaning,
            unset: self.unset.get(key).copied().unwrap_or(-i64::from(counts_from_zero)),
            names: self.names.get(key).cloned().unwrap_or_default(),
            counter,
            with: with.map(|(other, &value)| (other.to_string(), value)).collect(),
        }
    }
}
