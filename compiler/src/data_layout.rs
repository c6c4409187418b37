//! `[data_layout]`: the kinds of token in a data-layout string.

use std::cmp::Reverse;

use indexmap::IndexMap;
use isaform_core::table::{
    DataLayoutTable, DltiEntry, LayoutParameter, LayoutTokenKind, ParameterDefault, PinnedParameter,
};
use serde::Deserialize;

use crate::folder::Folder;
use crate::keep::{Keep, KeepAll, shared};
use crate::report::{Name, Report};

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct TableDef {
    defaults: String,
    import_defaults: String,
    parameters: IndexMap<String, ParameterDef>,
    tokens: IndexMap<Name, TokenDef>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
struct ParameterDef {
    label: Option<String>,
    min: u32,
    max: u32,
    alignment: bool,
    default: Option<DefaultDef>,
    at_least: Option<String>,
    at_most: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "a default is a number or the name of an earlier parameter")]
enum DefaultDef {
    Number(u32),
    SameAs(String),
}

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
struct TokenDef {
    prefix: String,
    letter: IndexMap<char, String>,
    flags: String,
    flags_need: Option<Name>,
    head: Option<Name>,
    named: Option<NamedDef>,
    parameters: Vec<Name>,
    more: Option<Name>,
    key: Option<Name>,
    pinned: Option<PinnedDef>,
    ignored: bool,
    dlti: Option<DltiDef>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
struct NamedDef {
    reserved: Vec<String>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct PinnedDef {
    key: u32,
    parameter: Name,
    value: u32,
}

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
struct DltiDef {
    key: String,
    zero_key: Option<String>,
    value: String,
    only: Vec<u32>,
    omit_zero: bool,
}

pub fn resolve(folder: &mut Folder, report: &Report) -> Option<&'static DataLayoutTable> {
    let table: TableDef = folder.value("data_layout", report)?;
    let mut kinds: Vec<LayoutTokenKind> = Vec::new();
    for (name, token) in &table.tokens {
        if let Some(other) = kinds.iter().find(|other| other.prefix == token.prefix) {
            report.error(name.span(), format!("`{}` has the same prefix", other.name));
        }
        kinds.push(table.kind(name, token, report));
    }
    kinds.sort_by_key(|kind| Reverse(kind.prefix.len()));
    let [defaults, import_defaults] = [table.defaults, table.import_defaults].map(|it| it.keep());
    Some(shared(DataLayoutTable { defaults, import_defaults, kinds: kinds.keep_all() }))
}

/// The index of the parameter called `label`, which `user` refers to.
fn find(
    parameters: &[LayoutParameter],
    label: &str,
    user: &Name,
    report: &Report,
) -> Option<usize> {
    let index = parameters.iter().position(|parameter| parameter.label == label);
    index.or_else(|| report.fail(user.span(), format!("no parameter `{label}` comes before this")))
}

impl TableDef {
    fn kind(&self, name: &Name, token: &TokenDef, report: &Report) -> LayoutTokenKind {
        let mut parameters = Vec::new();
        for name in token.head.iter().chain(&token.parameters) {
            parameters.extend(self.parameter(name, &parameters, report));
        }
        let more = token.more.as_ref().and_then(|name| self.parameter(name, &parameters, report));
        let mut index = |name: &Name| find(&parameters, name.get_ref(), name, report);
        LayoutTokenKind {
            name: name.keep(),
            prefix: token.prefix.keep(),
            letter: token.letter.iter().map(|(&letter, word)| (letter, word.keep())).keep_all(),
            flags: token.flags.keep(),
            flags_need: token.flags_need.as_ref().and_then(&mut index),
            has_head: token.head.is_some(),
            reserved_names: token.named.as_ref().map(|named| named.reserved.iter().keep_texts()),
            key: token.key.as_ref().and_then(&mut index),
            pinned: token.pinned.as_ref().and_then(|&PinnedDef { key, ref parameter, value }| {
                Some(PinnedParameter { key, parameter: index(parameter)?, value })
            }),
            parameters: parameters.keep_all(),
            more,
            ignored: token.ignored,
            dlti: token.dlti.as_ref().map(|it| DltiEntry {
                key: it.key.keep(),
                zero_key: it.zero_key.as_ref().map(Keep::keep),
                value: it.value.keep(),
                only: it.only.clone().keep_all(),
                omit_zero: it.omit_zero,
            }),
        }
    }

    fn parameter(
        &self,
        name: &Name,
        earlier: &[LayoutParameter],
        report: &Report,
    ) -> Option<LayoutParameter> {
        let Some(parameter) = self.parameters.get(name.get_ref()) else {
            return report.unknown("parameter", name, self.parameters.keys());
        };
        let &ParameterDef { min, max, alignment, .. } = parameter;
        let default = match &parameter.default {
            None => ParameterDefault::Required,
            Some(DefaultDef::Number(value)) if !(min..=max).contains(value) => {
                return report
                    .fail(name.span(), format!("the default of `{name}` is out of range"));
            }
            Some(DefaultDef::Number(value)) => ParameterDefault::Number { value: *value },
            Some(DefaultDef::SameAs(label)) => {
                ParameterDefault::SameAs { parameter: find(earlier, label, name, report)? }
            }
        };
        let bound = |label: &Option<String>| find(earlier, label.as_ref()?, name, report);
        Some(LayoutParameter {
            label: parameter.label.as_ref().unwrap_or(name.get_ref()).keep(),
            min,
            max,
            alignment,
            default,
            at_least: bound(&parameter.at_least),
            at_most: bound(&parameter.at_most),
        })
    }
}
