//! No Rust knows an architecture: what it needs of one is a word of the schema.

use std::collections::HashSet;

use isaform::ARCHITECTURES;

use crate::source_tokens::{rust_files, tokens};

/// Every processor, and every mnemonic in every mode and edition.
fn names() -> HashSet<&'static str> {
    let variants = ARCHITECTURES.iter().flat_map(|arch| arch.editions());
    let opcodes = variants.flat_map(|it| it.modes().iter().chain([it])).flat_map(|it| it.opcodes());
    let mnemonics = opcodes.flat_map(|opcode| opcode.aliases().chain([opcode.name()]));
    mnemonics.chain(ARCHITECTURES.iter().map(|arch| arch.name())).collect()
}

/// The names that code has. The example that ends a command's help is documentation.
fn named_in(tokens: &[String], names: &HashSet<&str>) -> Vec<String> {
    let code = tokens.iter().zip(0..).filter(|&(_, at)| at < 2 || tokens[at - 2] != "after_help");
    let named = code.flat_map(|(token, _)| {
        let token = token.to_lowercase().replace("\\n", " ").replace("\\t", " ");
        let words = token.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        // A mnemonic such as `exp` is also English, so it counts only as a string's first word.
        let counts = |word: &str| {
            !word.chars().all(char::is_alphabetic) || token.starts_with(&format!("\"{word}"))
        };
        words.filter(|it| names.contains(it) && counts(it)).map(String::from).collect::<Vec<_>>()
    });
    named.collect()
}

#[test]
fn no_mnemonic_or_processor_is_named_in_the_code() {
    let names = names();
    let sample = r#"/// s_nop
        #[cfg(test)] fn exp() { f("Example:\ns_endpgm", "exp", GFX1250, after_help = "v_nop") }"#;
    assert_eq!(named_in(&tokens(sample), &names), ["s_endpgm", "exp", "gfx1250"]);
    for (path, tokens) in
        ["src", "core/src", "compiler/src", "macros/src"].into_iter().flat_map(rust_files)
    {
        assert_eq!(named_in(&tokens, &names), [""; 0], "{}", path.display());
    }
}

#[test]
fn the_rooms_for_any_machine_name_nothing_of_amd() {
    let files = ["src/object", "src/asm", "src/ir"].into_iter().flat_map(rust_files);
    for (path, tokens) in files {
        let named = tokens.iter().find(|token| token.to_lowercase().contains("amd"));
        assert_eq!(named, None, "{}", path.display());
    }
}

#[test]
fn the_definitions_list_each_role_that_the_library_looks_for() {
    let listed = include_str!("../../defs/amdgpu/roles.toml").split("\n\n").nth(1).unwrap();
    let listed = listed.lines().filter_map(|line| Some(line.split_once(" =")?.0.trim()));
    assert!(listed.eq(isaform::Role::ALL.iter().map(|role| role.word())));
}
