//! The files of `defs/` stay easy to read and to search.

use std::fs;
use std::path::{Path, PathBuf};

/// Each line of each file, with its place.
fn lines() -> Vec<(PathBuf, usize, String)> {
    let list = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let folders = list(&Path::new(env!("CARGO_MANIFEST_DIR")).join("defs"));
    let files = folders.filter(|path| path.is_dir()).flat_map(|folder| list(&folder));
    let mut lines = Vec::new();
    for file in files.filter(|path| path.extension().is_some_and(|it| it == "toml")) {
        let text = fs::read_to_string(&file).unwrap();
        lines.extend(text.lines().zip(1..).map(|(line, at)| (file.clone(), at, line.to_owned())));
    }
    assert!(lines.len() > 1000);
    lines
}

#[test]
fn no_line_passes_120_columns() {
    let long = lines().into_iter().filter(|(.., line)| line.chars().count() > 120);
    assert_eq!(long.collect::<Vec<_>>(), []);
}

#[test]
fn formats_are_in_files_named_for_them() {
    let formats = lines().into_iter().filter(|(.., line)| line.starts_with("[formats"));
    let (placed, misplaced): (Vec<_>, Vec<_>) =
        formats.partition(|(file, ..)| file.to_string_lossy().ends_with("formats.toml"));
    assert!(!placed.is_empty());
    assert_eq!(misplaced, []);
}
