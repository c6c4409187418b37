//! Reads folders of TOML into one spanned tree per folder, with inheritance applied.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::report::{Name, Report, Span};

/// The newest version of the schema, and so far the only one.
const SCHEMA: u32 = 1;
/// Keys that describe a folder itself and so are not passed on to those that extend it.
const NOT_INHERITED: [&str; 1] = ["processors"];

type Tree = DeTable<'static>;
type Node = Spanned<DeValue<'static>>;

/// The entries of a top-level table, in the order written.
pub type Section<T> = IndexMap<Name, T>;

/// A folder's files merged into one tree, on top of the folders it extends.
#[derive(Clone)]
pub struct Folder {
    pub name: String,
    /// The folders named by `extends`.
    bases: Vec<Name>,
    /// Whether another folder extends this one.
    pub is_base: bool,
    tree: Tree,
}

impl Folder {
    pub fn has(&self, key: &str) -> bool {
        self.tree.contains_key(key)
    }

    /// Takes the top-level value `key`.
    pub fn value<T: DeserializeOwned>(&mut self, key: &str, report: &mut Report) -> Option<T> {
        deserialize(self.tree.remove(key)?, report)
    }

    /// Takes the top-level table `key`. Entries are read one by one, so that each can fail.
    pub fn section<T: DeserializeOwned>(&mut self, key: &str, report: &mut Report) -> Section<T> {
        let table = self.tree.remove(key);
        table.map(|table| section(table, report)).unwrap_or_default()
    }

    /// Takes the top-level table `key`, whose entries are sections in turn.
    pub fn sections<T: DeserializeOwned>(
        &mut self,
        key: &str,
        report: &mut Report,
    ) -> Section<Section<T>> {
        let tables = self.tree.remove(key).map(|table| entries(table, report));
        let tables = tables.into_iter().flatten();
        tables.map(|(name, table)| (name, section(table, report))).collect()
    }

    /// Reports the top-level keys that no resolver took.
    pub fn finish(self, report: &mut Report) {
        for key in self.tree.keys() {
            report.error(key.span(), format!("unknown key `{}`", key.get_ref()));
        }
    }
}

fn deserialize<T: DeserializeOwned>(node: Node, report: &mut Report) -> Option<T> {
    let span = node.span();
    T::deserialize(ValueDeserializer::from(node))
        .map_err(|error| report.error(error.span().unwrap_or(span), error.message()))
        .ok()
}

fn entries(node: Node, report: &mut Report) -> Vec<(Name, Node)> {
    let span = node.span();
    let DeValue::Table(table) = node.into_inner() else {
        report.error(span, "expected a table");
        return Vec::new();
    };
    let name = |key: Spanned<_>| Name::new(key.span(), String::from(key.into_inner()));
    table.into_iter().map(|(key, node)| (name(key), node)).collect()
}

fn section<T: DeserializeOwned>(node: Node, report: &mut Report) -> Section<T> {
    let mut section = Section::new();
    for (name, node) in entries(node, report) {
        match deserialize(node, report) {
            Some(entry) => drop(section.insert(name, entry)),
            None => report.mark_broken(&name),
        }
    }
    section
}

/// Loads `root` itself if it holds TOML files, and otherwise each folder in it.
pub fn folders(base: &Path, root: &Path, report: &mut Report) -> Vec<Folder> {
    let (files, folders) = list(base, root, report);
    let paths = if files.is_empty() { folders } else { vec![root.to_owned()] };
    let own: Vec<_> = paths.iter().filter_map(|path| read_folder(base, path, report)).collect();
    if own.is_empty() && report.is_clean() {
        report.error_without_place(format!("{}: no TOML files here", root.display()));
    }
    let inherited = own.iter().map(|folder| {
        let mut tree = Tree::new();
        let mut lineage = Vec::new();
        trace_lineage(folder, &own, &mut Vec::new(), &mut lineage, report);
        for ancestor in lineage {
            for key in NOT_INHERITED {
                tree.remove(key);
            }
            override_with(&mut tree, ancestor.tree.clone());
        }
        let is_base =
            own.iter().flat_map(|other| &other.bases).any(|base| *base.get_ref() == folder.name);
        Folder { name: folder.name.clone(), bases: Vec::new(), is_base, tree }
    });
    inherited.collect()
}

/// The TOML files and the folders in `folder`, sorted by name.
fn list(base: &Path, folder: &Path, report: &mut Report) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let entries = fs::read_dir(base.join(folder)).and_then(Iterator::collect);
    let entries: Vec<fs::DirEntry> = entries.unwrap_or_else(|error| {
        report.error_without_place(format!("{}: {error}", folder.display()));
        Vec::new()
    });
    // Editors and archivers leave hidden files such as `._scalar.toml` beside the real ones.
    let visible = entries.iter().map(fs::DirEntry::file_name);
    let visible = visible.filter(|name| !name.as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = visible.map(|name| folder.join(name)).collect();
    paths.sort();
    let (folders, mut files): (Vec<_>, Vec<_>) =
        paths.into_iter().partition(|path| base.join(path).is_dir());
    files.retain(|path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml")));
    (files, folders)
}

fn read_folder(base: &Path, path: &Path, report: &mut Report) -> Option<Folder> {
    let (files, _) = list(base, path, report);
    let first = files.first()?.clone();
    let name = path.file_name()?.to_string_lossy().into_owned();
    let mut folder = Folder { name, bases: Vec::new(), is_base: false, tree: Tree::new() };
    for file in files {
        match fs::read_to_string(base.join(&file)) {
            Ok(text) => {
                let tree = parse(file, text, report);
                join(&mut folder.tree, tree, report);
            }
            Err(error) => report.error_without_place(format!("{}: {error}", file.display())),
        }
    }
    if !folder.has("schema") {
        let place = first.display();
        report.error_without_place(format!(
            "{place}:1:1: one file of this folder must say `schema = {SCHEMA}`"
        ));
    }
    if let Some(schema) = folder.value::<Spanned<u32>>("schema", report)
        && *schema.get_ref() != SCHEMA
    {
        report.error(schema.span(), format!("this version of isaform reads schema {SCHEMA}"));
    }
    folder.bases = folder.value("extends", report).unwrap_or_default();
    Some(folder)
}

fn parse(path: PathBuf, text: String, report: &mut Report) -> Tree {
    let start = report.add_file(path, text.clone());
    // The parsed tree borrows its text, and must outlive every resolver.
    let text = text.leak();
    let (tree, errors) = DeTable::parse_recoverable(text);
    for error in errors {
        report.error(shift(error.span().unwrap_or(0..0), start), error.message());
    }
    shift_table(tree.into_inner(), start)
}

fn shift(span: Span, by: usize) -> Span {
    span.start + by..span.end + by
}

/// Moves a file's spans to its place among all files, so that a span also says which file.
fn shift_table(table: Tree, by: usize) -> Tree {
    let shift_key = |key: Spanned<_>| Spanned::new(shift(key.span(), by), key.into_inner());
    table.into_iter().map(|(key, node)| (shift_key(key), shift_node(node, by))).collect()
}

fn shift_node(node: Node, by: usize) -> Node {
    let span = shift(node.span(), by);
    let value = match node.into_inner() {
        DeValue::Table(table) => DeValue::Table(shift_table(table, by)),
        DeValue::Array(items) => {
            DeValue::Array(items.into_iter().map(|item| shift_node(item, by)).collect())
        }
        other => other,
    };
    Spanned::new(span, value)
}

/// Adds a file to its folder. Files may add to one table, but not set one key twice.
fn join(tree: &mut Tree, file: Tree, report: &mut Report) {
    for (key, node) in file {
        let span = node.span();
        match (tree.get_mut(&key).map(Spanned::get_mut), node.into_inner()) {
            (Some(DeValue::Table(old)), DeValue::Table(new)) => join(old, new, report),
            (Some(_), _) => {
                report.error(key.span(), format!("another file also sets `{}`", key.get_ref()))
            }
            (None, value) => drop(tree.insert(key, Spanned::new(span, value))),
        }
    }
}

/// Lays a folder over its base: tables merge, `false` removes a table, and anything else replaces.
fn override_with(tree: &mut Tree, changes: Tree) {
    for (key, node) in changes {
        let span = node.span();
        match (tree.get_mut(&key).map(Spanned::get_mut), node.into_inner()) {
            (Some(DeValue::Table(old)), DeValue::Table(new)) => override_with(old, new),
            (Some(old), DeValue::Boolean(false)) if !old.is_bool() => drop(tree.remove(&key)),
            (_, value) => drop(tree.insert(key, Spanned::new(span, value))),
        }
    }
}

/// Lists `folder` after all that it extends, each once.
fn trace_lineage<'a>(
    folder: &'a Folder,
    all: &'a [Folder],
    descendants: &mut Vec<&'a str>,
    lineage: &mut Vec<&'a Folder>,
    report: &mut Report,
) {
    descendants.push(&folder.name);
    for name in &folder.bases {
        match all.iter().find(|other| other.name == *name.get_ref()) {
            None => report.error(name.span(), format!("no folder is named `{name}`")),
            Some(base) if descendants.contains(&base.name.as_str()) => {
                report.error(name.span(), format!("`{name}` extends itself"));
            }
            Some(base) if lineage.iter().any(|seen| seen.name == base.name) => {}
            Some(base) => trace_lineage(base, all, descendants, lineage, report),
        }
    }
    descendants.pop();
    lineage.push(folder);
}
