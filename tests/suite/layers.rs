//! Each room of the library uses only those before it, so no two use each other.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::source_tokens::{rust_files, tokens};

type File = (PathBuf, Vec<String>);

const LIBRARY: [&str; 10] = [
    "diagnostics",
    "object",
    "asm",
    "ir",
    "amdgpu",
    "ptx",
    "data_layout",
    "explain",
    "testing",
    "platforms",
];

fn room_of(path: &Path) -> &str {
    path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs")
}

fn starts(tokens: &[String], text: &str) -> bool {
    tokens.iter().map(String::as_str).take(text.split(' ').count()).eq(text.split(' '))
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
    let rests = (0..tokens.len()).map(|at| &tokens[at..]);
    rests.filter(move |it| starts(it, "crate") || starts(it, &to_root)).flat_map(names_in_path)
}

/// The type and the name of each public function in an `impl Type` block.
fn methods(tokens: &[String]) -> Vec<(&str, &str)> {
    let (mut owner, mut methods) = (None, Vec::new());
    for rest in (0..tokens.len()).map(|at| &tokens[at..]) {
        if starts(rest, "impl") && rest[2] == "{" {
            owner = Some(&*rest[1]);
        } else if starts(rest, "pub fn") || starts(rest, "pub ( crate ) fn") {
            let name = rest.iter().skip_while(|it| *it != "fn").nth(1).unwrap();
            methods.extend(owner.map(|owner| (owner, &**name)));
        }
    }
    methods
}

/// Each use of a later room: by its name, by a name that the root re-exports from it, or by a
/// function that it adds to an earlier room's type.
fn upward_uses(files: &[File], order: &[&str]) -> BTreeSet<String> {
    let rank = |room: &str| order.iter().position(|&it| it == room);
    let mut homes: HashMap<_, _> = order.iter().map(|&room| (room, rank(room))).collect();
    let root = &files.iter().find(|it| it.0 == Path::new("lib.rs")).unwrap().1;
    for at in (0..root.len()).filter(|&at| starts(&root[at..], "pub use")) {
        let path = &root[at + if root[at + 2] == "crate" { 5 } else { 2 }..];
        homes.extend(names_in_path(path).into_iter().map(|name| (name, rank(&path[0]))));
    }
    homes.retain(|name, _| name.starts_with(char::is_alphabetic));
    let rooms = || files.iter().filter_map(|file| Some((rank(room_of(&file.0))?, file)));
    let mut uses = BTreeSet::new();
    for (own, file) in rooms() {
        let has = |text: &str| (0..file.1.len()).any(|at| starts(&file.1[at..], text));
        let imported = imports(file).filter(|name| homes.get(name) > Some(&Some(own)));
        uses.extend(imported.map(|name| format!("{} uses {name}", file.0.display())));
        let added = rooms().filter(|it| it.0 > own).flat_map(|(_, later)| methods(&later.1));
        for (owner, name) in added.filter(|it| ["Object", "Target"].contains(&it.0)) {
            let is_method = owner == "Object" && has(&format!(". {name} ("));
            if is_method || has(&format!("{owner} : : {name}")) {
                uses.insert(format!("{} uses {owner}::{name}", file.0.display()));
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
    let found =
        upward_uses(&files.map(|(path, text)| (path.into(), tokens(text))), &["low", "high"]);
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
    assert_eq!(upward_uses(&rust_files("src"), &LIBRARY), [].into());
}
