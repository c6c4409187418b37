//! Reads the files of each folder, and lays each folder over those that it extends.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use toml::Spanned;
use toml::de::DeValue;

use super::{Folder, Node, Tree, deserialize};
use crate::report::{Name, Report, Span};
use crate::source::Source;

/// The newest version of the schema, and so far the only one.
const SCHEMA: u32 = 1;
/// Keys that describe a folder itself and so are not passed on to those that extend it.
const NOT_INHERITED: [&str; 1] = ["processors"];

/// The most files that are read for one set of definitions.
const MAX_FILES: usize = 1024;
/// The most entries in a table, and items in an array.
const MAX_ENTRIES: usize = 4096;

/// Which folder is meant.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Address {
    is_built_in: bool,
    path: PathBuf,
}

/// What one folder's own files say.
struct Layer {
    name: String,
    /// The folders named by `extends`.
    bases: Vec<Name>,
    tree: Tree,
}

struct Reader<'a> {
    own: &'a Source,
    built_in: Option<&'a Source>,
    /// `None` for a folder with no TOML in it.
    layers: IndexMap<Address, Option<Layer>>,
    report: Report,
}

/// Reads the root of `own` if it holds TOML files, and otherwise each folder in it. After an error
/// it gives no folders, as whatever is missing would show as more errors elsewhere.
pub fn read(own: &Source, built_in: Option<&Source>) -> (Vec<Folder>, Report) {
    let report = Report::new(Arc::default());
    let mut reader = Reader { own, built_in, layers: IndexMap::new(), report };
    let root = own.root();
    let paths = match own.list(root) {
        Ok(listing) if listing.files.is_empty() => listing.folders,
        Ok(_) => vec![root.to_owned()],
        Err(error) => reader.unreadable(root, &error).unwrap_or_default(),
    };
    let addresses = paths.into_iter().map(|path| Address { is_built_in: false, path });
    let wanted: Vec<_> = addresses.filter_map(|address| reader.load(address)).collect();
    if wanted.is_empty() && reader.report.is_clean() {
        reader.unreadable::<()>(root, &"no TOML files here");
    }
    let lineages = wanted.iter().map(|&index| {
        let mut lineage = IndexSet::new();
        reader.trace_lineage(index, &mut Vec::new(), &mut lineage);
        lineage
    });
    let lineages: Vec<_> = lineages.collect();
    let folders = wanted.iter().zip(&lineages).map(|(index, lineage)| {
        let is_base = lineages.iter().any(|other| other.contains(index) && other != lineage);
        reader.inherit(lineage, is_base)
    });
    let mut folders: Vec<_> = folders.collect();
    folders.retain(|_| reader.report.is_clean());
    (folders, reader.report)
}

impl<'a> Reader<'a> {
    fn source(&self, is_built_in: bool) -> &'a Source {
        self.built_in.filter(|_| is_built_in).unwrap_or(self.own)
    }

    fn unreadable<T>(&self, path: &Path, why: &dyn std::fmt::Display) -> Option<T> {
        self.report.error_without_place(format!("{}: {why}", path.display()));
        None
    }

    /// The index in `layers` of a folder that has TOML files.
    fn load(&mut self, address: Address) -> Option<usize> {
        if !self.layers.contains_key(&address) {
            let layer = self.read_layer(&address);
            self.layers.insert(address.clone(), layer);
        }
        let (index, _, layer) = self.layers.get_full(&address)?;
        layer.as_ref().and(Some(index))
    }

    fn read_layer(&mut self, &Address { is_built_in, ref path }: &Address) -> Option<Layer> {
        let source = self.source(is_built_in);
        let files = source.list(path).map_or_else(|it| self.unreadable(path, &it), Some)?.files;
        let (first, name, mut tree) = (files.first()?, source.name_of(path), Tree::new());
        if self.report.files().len() + files.len() > MAX_FILES {
            return self.unreadable(path, &format!("definitions have at most {MAX_FILES} files"));
        }
        let was_clean = self.report.is_clean();
        for file in &files {
            let Some(text) = source.read(file).map_or_else(|it| self.unreadable(file, &it), Some)
            else {
                continue;
            };
            let own_folder = (!is_built_in).then(|| name.clone());
            let start = self.report.files_mut().add(file, source.on_disk(file), own_folder, text);
            join(&mut tree, parse(text, start, &self.report), &self.report);
        }
        let report = &self.report;
        match tree.remove("schema").map(|node| deserialize::<Spanned<u32>>(node, report)) {
            None if was_clean && report.is_clean() => report.error_without_place(format!(
                "{}:1:1: one file of this folder must say `schema = {SCHEMA}`",
                first.display()
            )),
            Some(Some(schema)) if *schema.get_ref() != SCHEMA => {
                report
                    .error(schema.span(), format!("this version of isaform reads schema {SCHEMA}"));
            }
            _ => {}
        }
        let bases = tree.remove("extends").and_then(|node| deserialize(node, report));
        Some(Layer { name, bases: bases.unwrap_or_default(), tree })
    }

    /// The folder that `heir` means by `name`: one beside it, or else a built-in one.
    fn base(&mut self, heir: &Address, name: &Name) -> Option<usize> {
        let beside = (heir.is_built_in, Source::parent_of(&heir.path));
        let built_in = self.built_in.map(|source| (true, source.root().to_owned()));
        let mut all = Vec::new();
        for (is_built_in, parent) in [beside].into_iter().chain(built_in) {
            let folders =
                self.source(is_built_in).list(&parent).into_iter().flat_map(|it| it.folders);
            all.extend(folders.map(|path| Address { is_built_in, path }));
        }
        let own_name = self.source(heir.is_built_in).name_of(&heir.path);
        let name_of = |address: &Address| Source::name_of(self.own, &address.path);
        let names: Vec<_> = all.iter().map(name_of).collect();
        let mut named: Vec<_> =
            all.iter().zip(&names).filter(|it| it.1 == name.get_ref()).collect();
        // A folder may extend the built-in one whose name it has taken.
        named.sort_by_key(|(it, name)| it.is_built_in == heir.is_built_in && **name == own_name);
        let found = named.into_iter().find_map(|(address, _)| self.load(address.clone()));
        found.or_else(|| {
            self.report.unknown("folder", name, names.iter().filter(|it| *it != name.get_ref()))
        })
    }

    /// Lists the folder at `index` after all that it extends, each once.
    fn trace_lineage(&mut self, index: usize, open: &mut Vec<Name>, lineage: &mut IndexSet<usize>) {
        let Some((address, Some(layer))) = self.layers.get_index(index) else { return };
        let address = address.clone();
        for name in layer.bases.clone() {
            let base = self.base(&address, &name).filter(|base| !lineage.contains(base));
            if let Some(base) = base.filter(|_| self.report.is_clean())
                && self.report.enter(open, &name, "extends").is_some()
            {
                self.trace_lineage(base, open, lineage);
                open.pop();
            }
        }
        lineage.insert(index);
    }

    fn inherit(&self, lineage: &IndexSet<usize>, is_base: bool) -> Folder {
        let (mut name, mut tree, mut overrides) = ("", Tree::new(), HashMap::new());
        for layer in lineage.iter().flat_map(|&index| &self.layers[index]) {
            for key in NOT_INHERITED {
                tree.remove(key);
            }
            override_with(&mut tree, layer.tree.clone(), &mut overrides);
            name = &layer.name;
        }
        check_sizes(&tree, &self.report);
        Folder { name: name.into(), is_base, tree, overrides, known: vec!["schema", "extends"] }
    }
}

/// After a first error in a file the parser is out of step, so the rest would mislead.
fn parse(text: &'static str, start: usize, report: &Report) -> Tree {
    let tree = Tree::parse(text).map(Spanned::into_inner).unwrap_or_else(|error| {
        report.error(shift(error.span().unwrap_or(0..0), start), error.message());
        Tree::new()
    });
    shift_table(tree, start)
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
fn join(tree: &mut Tree, file: Tree, report: &Report) {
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
fn override_with(tree: &mut Tree, changes: Tree, overrides: &mut HashMap<usize, Vec<Span>>) {
    for (key, node) in changes {
        if let Some((first, _)) = tree.get_key_value(&key) {
            overrides.entry(first.span().start).or_default().push(key.span());
        }
        let span = node.span();
        match (tree.get_mut(&key).map(Spanned::get_mut), node.into_inner()) {
            (Some(DeValue::Table(old)), DeValue::Table(new)) => override_with(old, new, overrides),
            (Some(old), DeValue::Boolean(false)) if !old.is_bool() => drop(tree.remove(&key)),
            (_, value) => drop(tree.insert(key, Spanned::new(span, value))),
        }
    }
}

/// Some checks compare each entry of a table with every other.
fn check_sizes(tree: &Tree, report: &Report) {
    let mut open: Vec<&Node> = tree.values().collect();
    while let Some(node) = open.pop() {
        let before = open.len();
        open.extend(node.get_ref().as_table().into_iter().flat_map(|table| table.values()));
        open.extend(node.get_ref().as_array().into_iter().flatten());
        if open.len() - before > MAX_ENTRIES {
            report.error(
                node.span(),
                format!("a table or an array has at most {MAX_ENTRIES} entries"),
            );
        }
    }
}
