//! Holds metadata against what the runtime expects, and against the kernels' descriptors.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use hashbrown::HashMap;

use super::Metadata;
use crate::layout::{Record, RecordField};
use crate::object::{Object, Place, SymbolId};
use crate::table::{MetadataKey, MetadataKind, MetadataSchema};

/// One step from a value to a part of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Key(&'static str),
    Item(usize),
}

/// Something that a runtime would refuse or misread.
#[derive(Debug)]
pub struct Flaw {
    /// From the whole document to the value at fault.
    pub path: Vec<Step>,
    pub message: String,
    pub help: Option<String>,
    /// The descriptor, and its field, that says otherwise.
    pub against: Option<(SymbolId, RecordField)>,
}

/// Every flaw of `metadata`, which is about the kernels of `object`.
pub fn flaws(object: &Object, metadata: &Metadata) -> Vec<Flaw> {
    let Some(schema) = &object.target.format.metadata_schema else { return Vec::new() };
    let defined = object.symbols.iter().filter(|it| it.place != Place::Undefined);
    let mut symbols: HashMap<_, _> = defined.map(|it| (&*it.name, None)).collect();
    for descriptor in object.descriptors() {
        symbols
            .insert(&object[descriptor.symbol].name, Some((descriptor.symbol, descriptor.record)));
    }
    let mut walk = Walk { schema, symbols: &symbols, path: Vec::new(), flaws: Vec::new() };
    walk.map(metadata, schema.maps.first().copied().unwrap_or_default());
    walk.flaws
}

struct Walk<'a> {
    schema: &'static MetadataSchema,
    /// Each symbol that is defined, with the descriptor that it names, if any.
    symbols: &'a HashMap<&'a str, Option<(SymbolId, Record)>>,
    path: Vec<Step>,
    flaws: Vec<Flaw>,
}

impl Walk<'_> {
    fn report(&mut self, message: String) -> &mut Flaw {
        self.flaws.push_mut(Flaw { path: self.path.clone(), message, help: None, against: None })
    }

    fn within(&mut self, step: Step, visit: impl FnOnce(&mut Self)) {
        self.path.push(step);
        visit(self);
        self.path.pop();
    }

    fn map(&mut self, map: &Metadata, keys: &'static [MetadataKey]) {
        let missing = keys.iter().filter(|key| key.is_required && map.get(key.name).is_none());
        let missing: Vec<_> = missing.map(|key| format!("`{}`", key.name)).collect();
        if !missing.is_empty() {
            self.report(format!(
                "this metadata lacks {}, which a runtime needs",
                missing.join(", ")
            ));
        }
        let name = map.get(self.schema.symbol).and_then(Metadata::as_str);
        let descriptor = name.and_then(|name| self.symbols.get(name)?.as_ref());
        for key in keys {
            let Some(value) = map.get(key.name) else { continue };
            self.within(Step::Key(key.name), |this| {
                this.entry(key, value);
                descriptor.inspect(|descriptor| this.compare(key, value, descriptor));
            });
        }
    }

    fn entry(&mut self, key: &MetadataKey, value: &Metadata) {
        match (key.list, value) {
            (None, _) => self.value(key, value),
            (Some(length), Metadata::List(items)) if length == 0 || length == items.len() => {
                for (index, item) in items.iter().enumerate() {
                    self.within(Step::Item(index), |this| this.value(key, item));
                }
            }
            (Some(0), _) => _ = self.report(format!("`{}` must be a list", key.name)),
            (Some(length), _) => {
                _ = self.report(format!("`{}` must list {length} values", key.name))
            }
        }
    }

    fn value(&mut self, key: &MetadataKey, value: &Metadata) {
        let wanted = match (key.holds, value) {
            (MetadataKind::Integer, Metadata::Signed(_) | Metadata::Unsigned(_))
            | (MetadataKind::Boolean, Metadata::Bool(_)) => return,
            (MetadataKind::Text, Metadata::String(text)) => return self.text(key, text),
            (MetadataKind::Map { index }, Metadata::Map(_)) => {
                return self.map(value, self.schema.maps[index]);
            }
            (MetadataKind::Integer, _) => "an integer",
            (MetadataKind::Boolean, _) => "`true` or `false`",
            (MetadataKind::Text, _) => "a string",
            (MetadataKind::Map { .. }, _) => "a map",
        };
        self.report(format!("a runtime expects {wanted} for `{}`", key.name));
    }

    fn text(&mut self, key: &MetadataKey, text: &str) {
        let suggest = |near: &str| format!("did you mean `{near}`?");
        let shown = text.escape_debug();
        if !key.values.is_empty() && !key.values.contains(&text) {
            let help = crate::text::nearest(text, key.values.iter().copied()).map(suggest);
            self.report(format!("`{shown}` is not a value of `{}`", key.name)).help = help;
        } else if key.name == self.schema.symbol && !self.symbols.contains_key(text) {
            let descriptors = self.symbols.iter().filter(|it| it.1.is_some()).map(|it| *it.0);
            // The search is bounded, as each of many kernels may have this flaw.
            let help = crate::text::nearest(text, descriptors.take(100)).map(suggest);
            self.report(format!("`{}` names `{shown}`, which is not defined", key.name)).help =
                help;
        }
    }

    fn compare(&mut self, key: &MetadataKey, value: &Metadata, (id, record): &(SymbolId, Record)) {
        let Some(link) = &key.link else { return };
        let Some(field) = record.layout().field(link.field) else { return };
        let (said, shown) = match *value {
            Metadata::Unsigned(number) => (number, number.to_string()),
            Metadata::Bool(truth) => (truth.into(), truth.to_string()),
            _ => return,
        };
        let stored = record.get(field);
        let meant = link.meanings.get(stored as usize).copied().unwrap_or(stored);
        if said != meant && !(link.is_optional && stored == 0) {
            let message = format!(
                "the metadata has `{}: {shown}`, and the descriptor has `{field} {stored}`",
                key.name
            );
            self.report(message).against = Some((*id, field));
        }
    }
}
