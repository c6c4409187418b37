//! A folder of TOML as one tree, from which each resolver takes its sections.

mod read;

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

pub use self::read::read;
use crate::report::{Name, Report, Span, suggestion};

type Tree = DeTable<'static>;
type Node = Spanned<DeValue<'static>>;

/// What a key of the definitions can hold.
#[cfg(feature = "schemars")]
pub trait Written: DeserializeOwned + schemars::JsonSchema {}
#[cfg(feature = "schemars")]
impl<T: DeserializeOwned + schemars::JsonSchema> Written for T {}
#[cfg(not(feature = "schemars"))]
pub use serde::de::DeserializeOwned as Written;

/// The entries of a top-level table, in the order written.
pub type Section<T> = IndexMap<Name, T>;

/// A folder's files merged into one tree, on top of the folders it extends.
pub struct Folder {
    pub name: String,
    /// Whether another folder extends this one.
    pub is_base: bool,
    tree: Tree,
    /// By the offset of a table's key, the keys under which heirs change that table.
    overrides: HashMap<usize, Vec<Span>>,
    /// The top-level keys that resolvers have asked for.
    known: Vec<&'static str>,
}

impl Folder {
    pub fn has(&self, key: &str) -> bool {
        self.tree.contains_key(key)
    }

    #[cfg_attr(not(feature = "schemars"), expect(clippy::extra_unused_type_parameters))]
    fn take<T: Written>(&mut self, key: &'static str) -> Option<Node> {
        #[cfg(feature = "schemars")]
        crate::json_schema::note::<T>(key);
        self.known.push(key);
        self.tree.remove(key)
    }

    /// Where heirs change the entry that is called `name` where it is first written.
    pub fn overrides(&self, name: &Name) -> &[Span] {
        self.overrides.get(&name.span().start).map_or(&[], Vec::as_slice)
    }

    /// Drops the top-level table `key` if it lacks several of `required`, and names them all.
    pub fn require(&mut self, key: &'static str, required: &[&str], report: &Report) -> Option<()> {
        let table = self.tree.get(key).and_then(|node| node.get_ref().as_table());
        let is_missing = |name: &&str| table.is_some_and(|table| !table.contains_key(*name));
        let missing: Vec<_> = required.iter().copied().filter(is_missing).collect();
        // One alone may be misspelt, which serde's message shows better.
        if missing.len() < 2 {
            return Some(());
        }
        report.fail(
            self.tree.remove(key)?.span(),
            format!("missing fields `{}`", missing.join("`, `")),
        )
    }

    /// Takes the top-level value `key`.
    pub fn value<T: Written>(&mut self, key: &'static str, report: &Report) -> Option<T> {
        deserialize(self.take::<T>(key)?, report)
    }

    /// Takes the top-level table `key`. Entries are read one by one, so that each can fail.
    pub fn section<T: Written>(&mut self, key: &'static str, report: &Report) -> Section<T> {
        let table = self.take::<Section<T>>(key);
        table.map(|table| section(table, report)).unwrap_or_default()
    }

    /// Takes the top-level table `key`, whose entries are sections in turn.
    pub fn sections<T: Written>(
        &mut self,
        key: &'static str,
        report: &Report,
    ) -> Section<Section<T>> {
        let tables = self.take::<Section<Section<T>>>(key).map(|table| entries(table, report));
        let tables = tables.into_iter().flatten();
        tables.map(|(name, table)| (name, section(table, report))).collect()
    }

    /// Reports the top-level keys that no resolver took.
    pub fn finish(self, report: &Report) {
        for key in self.tree.keys() {
            let hint = suggestion(key.get_ref(), self.known.iter().copied());
            report.error(key.span(), format!("unknown key `{}`{hint}", key.get_ref()));
        }
    }
}

fn deserialize<T: DeserializeOwned>(node: Node, report: &Report) -> Option<T> {
    let span = node.span();
    T::deserialize(ValueDeserializer::from(node))
        .map_err(|error| report.error(error.span().unwrap_or(span), with_hint(error.message())))
        .ok()
}

/// serde quotes an unknown key or word, and then those that it knows.
fn with_hint(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let written = quoted.next().filter(|_| message.starts_with("unknown"));
    let hint = written.map(|written| suggestion(written, quoted)).filter(|it| !it.is_empty());
    match (message.split_once(", expected"), hint) {
        (Some((unknown, _)), Some(hint)) => format!("{unknown}{hint}"),
        _ => message.into(),
    }
}

fn entries(node: Node, report: &Report) -> Vec<(Name, Node)> {
    let span = node.span();
    let DeValue::Table(table) = node.into_inner() else {
        report.error(span, "expected a table");
        return Vec::new();
    };
    let name = |key: Spanned<_>| Name::new(key.span(), String::from(key.into_inner()));
    table.into_iter().map(|(key, node)| (name(key), node)).collect()
}

fn section<T: DeserializeOwned>(node: Node, report: &Report) -> Section<T> {
    let mut section = Section::new();
    for (name, node) in entries(node, report) {
        match deserialize(node, report) {
            Some(entry) => drop(section.insert(name, entry)),
            None => report.mark_broken(&name),
        }
    }
    section
}
