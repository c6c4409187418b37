//! The project's own Rust as lists of tokens, for the tests of its structure.

use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The tokens of `source`, brackets included. Comments and `///` are left out.
pub fn tokens(source: &str) -> Vec<String> {
    flatten(source.parse().unwrap())
}

fn flatten(stream: TokenStream) -> Vec<String> {
    let expand = |tree| match tree {
        TokenTree::Group(group) => match (group.delimiter(), flatten(group.stream())) {
            (Delimiter::Bracket, inside) if inside.starts_with(&["doc", "="].map(String::from)) => {
                Vec::new()
            }
            (Delimiter::Brace, inside) => [vec!["{".into()], inside, vec!["}".into()]].concat(),
            (_, inside) => [vec!["(".into()], inside, vec![")".into()]].concat(),
        },
        other => vec![other.to_string()],
    };
    stream.into_iter().flat_map(expand).collect()
}

/// Each Rust file under `folder` of the project, by its path from there.
pub fn rust_files(folder: &str) -> Vec<(PathBuf, Vec<String>)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let (mut open, mut files) = (vec![root.clone()], Vec::new());
    while let Some(path) = open.pop() {
        if path.is_dir() {
            open.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|it| it == "rs") {
            let tokens = tokens(&fs::read_to_string(&path).unwrap());
            files.push((path.strip_prefix(&root).unwrap().into(), tokens));
        }
    }
    assert!(!files.is_empty(), "{folder}");
    files
}
