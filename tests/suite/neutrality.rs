//! No Rust knows an architecture: what it needs of one is a word of the schema.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use isaform::ARCHITECTURES;

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    let is_code = |path: &PathBuf| path.extension().is_some_and(|it| it == "rs");
    files.filter(|path| is_code(path) && !path.ends_with("tests.rs")).collect()
}

/// The words of a file outside its tests, its comments and the examples in its help.
fn words(source: &str) -> impl Iterator<Item = &str> {
    let lines = source.split("#[cfg(test)]").take(1).flat_map(str::lines);
    let code = lines.filter(|it| !it.trim_start().starts_with("//") && !it.contains("Example"));
    code.flat_map(|line| line.split(|it: char| !it.is_ascii_alphanumeric() && it != '_'))
}

fn names() -> HashSet<&'static str> {
    let opcodes = ARCHITECTURES.iter().flat_map(|arch| arch.opcodes());
    let mnemonics = opcodes.flat_map(|opcode| opcode.aliases().chain([opcode.name()]));
    // A mnemonic of one word, such as `exp`, is also plain English.
    let mnemonics = mnemonics.filter(|name| name.contains('_'));
    mnemonics.chain(ARCHITECTURES.iter().map(|arch| arch.name())).collect()
}

#[test]
fn no_mnemonic_or_processor_is_named_in_the_code() {
    let (names, root) = (names(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let named = |source: &str| -> Vec<_> {
        words(source).map(str::to_lowercase).filter(|word| names.contains(&**word)).collect()
    };
    assert_eq!(named("// s_nop\nif name == \"s_nop\" { GFX1250 }"), ["s_nop", "gfx1250"]);
    let files = ["src", "macros/src"].map(|folder| rust_files(&root.join(folder))).concat();
    assert!(files.iter().any(|file| file.ends_with("inst/decode.rs")));
    for file in files {
        assert_eq!(named(&fs::read_to_string(&file).unwrap()), [""; 0], "{}", file.display());
    }
}

#[test]
fn the_definitions_list_each_role_that_the_library_looks_for() {
    let listed = include_str!("../../defs/amdgpu/roles.toml").split("\n\n").nth(1).unwrap();
    let listed = listed.lines().filter_map(|line| Some(line.split_once(" =")?.0.trim()));
    assert!(listed.eq(isaform::Role::ALL.iter().map(|role| role.word())));
}
