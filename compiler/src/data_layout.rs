//! `[data_layout]`: the kinds of token in a data-layout string.

use std::cmp::Reverse;

use indexmap::IndexMap;
use proc_macro2::TokenStream;
use quote::quote;
use serde::Deserialize;

use crate::emit::{Pool, mirror};
use crate::load::Folder;
use crate::report::{Name, Report};

mirror! {
    struct DataLayoutTable { defaults: String, import_defaults: String, kinds: Vec<LayoutTokenKind> }

    struct LayoutTokenKind {
        name: String,
        prefix: String,
        letter: Vec<(char, String)>,
        flags: String,
        flags_need: Option<usize>,
        has_head: bool,
        reserved_names: Option<Vec<String>>,
        parameters: Vec<LayoutParameter>,
        more: Option<LayoutParameter>,
        key: Option<usize>,
        pinned: Option<PinnedParameter>,
        ignored: bool,
        dlti: Option<DltiEntry>,
    }

    struct LayoutParameter {
        label: String,
        min: u32,
        max: u32,
        alignment: bool,
        default: ParameterDefault,
        at_least: Option<usize>,
        at_most: Option<usize>,
    }

    enum ParameterDefault { Required, Number { value: u32 }, SameAs { parameter: usize } }

    struct PinnedParameter { key: u32, parameter: usize, value: u32 }

    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct DltiEntry {
        key: String,
        zero_key: Option<String>,
        value: String,
        only: Vec<u32>,
        omit_zero: bool,
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TableDef {
    defaults: String,
    import_defaults: String,
    parameters: IndexMap<String, ParameterDef>,
    tokens: IndexMap<Name, TokenDef>,
}

#[derive(Default, Deserialize)]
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
#[serde(untagged, expecting = "a default is a number or the name of an earlier parameter")]
enum DefaultDef {
    Number(u32),
    SameAs(String),
}

#[derive(Default, Deserialize)]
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
    dlti: Option<DltiEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct NamedDef {
    reserved: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PinnedDef {
    key: u32,
    parameter: Name,
    value: u32,
}

pub fn expand(folder: &mut Folder, pool: &mut Pool, report: &mut Report) -> TokenStream {
    let Some(table) = folder.value::<TableDef>("data_layout", report) else {
        return TokenStream::new();
    };
    let mut kinds: Vec<LayoutTokenKind> = Vec::new();
    for (name, token) in &table.tokens {
        if let Some(other) = kinds.iter().find(|other| other.prefix == token.prefix) {
            report.error(name.span(), format!("`{}` has the same prefix", other.name));
        }
        kinds.push(table.kind(name, token, report));
    }
    kinds.sort_by_key(|kind| Reverse(kind.prefix.len()));
    let TableDef { defaults, import_defaults, .. } = table;
    let table = pool.expression(&DataLayoutTable { defaults, import_defaults, kinds });
    quote! { pub(crate) static TABLE: ::isaform::table::DataLayoutTable = #table; }
}

/// The index of the parameter called `label`, which `user` refers to.
fn find(
    parameters: &[LayoutParameter],
    label: &str,
    user: &Name,
    report: &mut Report,
) -> Option<usize> {
    let index = parameters.iter().position(|parameter| parameter.label == label);
    index.or_else(|| report.fail(user.span(), format!("no parameter `{label}` comes before this")))
}

impl TableDef {
    fn kind(&self, name: &Name, token: &TokenDef, report: &mut Report) -> LayoutTokenKind {
        let mut parameters = Vec::new();
        for name in token.head.iter().chain(&token.parameters) {
            parameters.extend(self.parameter(name, &parameters, report));
        }
        let more = token.more.as_ref().and_then(|name| self.parameter(name, &parameters, report));
        let mut index = |name: &Name| find(&parameters, name.get_ref(), name, report);
        LayoutTokenKind {
            name: name.to_string(),
            prefix: token.prefix.clone(),
            letter: token.letter.clone().into_iter().collect(),
            flags: token.flags.clone(),
            flags_need: token.flags_need.as_ref().and_then(&mut index),
            has_head: token.head.is_some(),
            reserved_names: token.named.as_ref().map(|named| named.reserved.clone()),
            key: token.key.as_ref().and_then(&mut index),
            pinned: token.pinned.as_ref().and_then(|&PinnedDef { key, ref parameter, value }| {
                Some(PinnedParameter { key, parameter: index(parameter)?, value })
            }),
            parameters,
            more,
            ignored: token.ignored,
            dlti: token.dlti.clone(),
        }
    }

    fn parameter(
        &self,
        name: &Name,
        earlier: &[LayoutParameter],
        report: &mut Report,
    ) -> Option<LayoutParameter> {
        let Some(parameter) = self.parameters.get(name.get_ref()) else {
            return report.fail(name.span(), format!("no parameter is named `{name}`"));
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
        let mut bound = |label: &Option<String>| find(earlier, label.as_ref()?, name, report);
        Some(LayoutParameter {
            label: parameter.label.clone().unwrap_or_else(|| name.to_string()),
            min,
            max,
            alignment,
            default,
            at_least: bound(&parameter.at_least),
            at_most: bound(&parameter.at_most),
        })
    }
}
