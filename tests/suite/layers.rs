//! Each room of the library uses only those before it, so no two use each other.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::source_tokens::{rust_files, tokens};

type File = (PathBuf, Vec<String>);

/// The rooms of each crate, from the bottom up.
const CORE: &str = "error text expr table syntax layout inst high_bits semantics";
const LIBRARY: &str = "text diagnostics object asm ir run amdgpu info ptx data_layout explain definitions testing platforms";

fn room_of(path: &Path) -> &str {
    path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs")
}

/// The rest of `tokens` at each place that starts with the tokens in `text`.
fn places<'a>(tokens: &'a [String], text: &str) -> Vec<&'a [String]> {
    let wanted: Vec<_> = text.split(' ').map(String::from).collect();
    (0..tokens.len()).map(|at| &tokens[at..]).filter(|rest| rest.starts_with(&wanted)).collect()
}

/// Every name in the path, or the tree of paths, that `tokens` start with.
fn names_in_path(tokens: &[String]) -> Vec<&str> {
    let (mut depth, mut names) = (0, Vec::new());
    for (before, token) in tokens.iter().zip(&tokens[1..]) {
        match &**token {
            ":" => {}
            _ if depth == 0 && before != ":" => break,
            "{" => depth += 1,
            "}" => depth -= 1,
            name => names.push(name),
        }
    }
    names
}

/// The names that a file reaches through the crate's root.
fn imports((path, tokens): &File) -> impl Iterator<Item = &str> {
    let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
    let to_root = vec!["super"; depth].join(" : : ");
    [places(tokens, "crate"), places(tokens, &to_root)].concat().into_iter().flat_map(names_in_path)
}

/// The public functions in the `impl` blocks of `owner`.
fn functions<'a>(tokens: &'a [String], owner: &str) -> Vec<&'a str> {
    let blocks = places(tokens, &format!("impl {owner} {{")).into_iter().map(|rest| {
        let mut depth = 0;
        let length = rest[2..].iter().position(|it| {
            depth += i32::from(it == "{") - i32::from(it == "}");
            depth == 0
        });
        &rest[2..][..length.unwrap()]
    });
    let named = blocks.flat_map(|it| [places(it, "pub fn"), places(it, "crate ) fn")].concat());
    named.map(|rest| &*places(&rest[..4], "fn")[0][1]).collect()
}

/// Each use of a later room: by its name, by a name that the root re-exports from it, or by a
/// function that it adds to an earlier room's type.
fn upward_uses(files: &[File], order: &str) -> BTreeSet<String> {
    let order: Vec<_> = order.split(' ').collect();
    let rank = |room: &str| order.iter().position(|&it| it == room);
    let mut homes: HashMap<_, _> = order.iter().map(|&room| (room, rank(room))).collect();
    let root = &files.iter().find(|it| it.0 == Path::new("lib.rs")).unwrap().1;
    for rest in places(root, "pub use") {
        let path = &rest[if rest[2] == "crate" { 5 } else { 2 }..];
        for name in names_in_path(path) {
            // Of two types with one name, only the lower can be told.
            let home = homes.entry(name).or_insert(rank(&path[0]));
            *home = rank(&path[0]).min(*home);
        }
    }
    homes.retain(|name, _| name.starts_with(char::is_alphabetic));
    let rooms = || files.iter().filter_map(|file| Some((rank(room_of(&file.0))?, file)));
    let mut uses = BTreeSet::new();
    for (own, file) in rooms() {
        let imported = imports(file).filter(|name| homes.get(name) > Some(&Some(own)));
        uses.extend(imported.map(|name| format!("{} uses {name}", file.0.display())));
        for (owner, before) in [("Object", "."), ("Object", "Object : :"), ("Target", "Target : :")]
        {
            for name in functions(&file.1, owner) {
                let calls = |it: &&File| !places(&it.1, &format!("{before} {name} (")).is_empty();
                let callers = rooms().filter(|it| it.0 < own).map(|it| it.1).filter(calls);
                uses.extend(callers.map(|it| format!("{} uses {owner}::{name}", it.0.display())));
            }
        }
    }
    uses
}

#[test]
fn each_way_to_use_a_later_room_is_seen() {
    let files = [
        ("lib.rs", "pub mod low { pub use crate::high::{Kernel, Other}; }"),
        ("low/a.rs", "use crate::{low::Kernel, x}; fn f() { it.kernels(); Target::parse(); }"),
        ("low/b.rs", "use super::super::high; // crate::low::Other"),
        ("high.rs", "impl Object { pub fn kernels() {} } impl Target { pub fn parse() {} }"),
    ];
    let found = upward_uses(&files.map(|(path, text)| (path.into(), tokens(text))), "low high");
    let expected = [
        "a.rs uses Kernel",
        "a.rs uses Object::kernels",
        "a.rs uses Target::parse",
        "b.rs uses high",
    ];
    assert_eq!(found, expected.map(|it| format!("low/{it}")).into());
}

#[test]
fn each_room_uses_only_those_before_it() {
    for (folder, order) in [("core/src", CORE), ("src", LIBRARY)] {
        let files = rust_files(folder);
        for room in files.iter().map(|file| room_of(&file.0)) {
            let is_ranked = order.split(' ').chain(["lib", "bin"]).any(|it| it == room);
            assert!(is_ranked, "{folder}/{room} has no place in the order");
        }
        assert_eq!(upward_uses(&files, order), [].into(), "in {folder}");
    }
}
