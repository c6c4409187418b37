//! Line tables: from directives, from `-g`, through listings, and in what `check` says.

use isaform::asm::listing::Options;
use isaform::asm::{Assembler, Format};
use isaform::object::Object;

use crate::listings::whole;
use crate::programs::{assert_same_object, relisted};
use crate::support::{isaform, run_tool, try_tool};

const SOURCE: &str = "
	.file 1 \"/work\" \"add.py\"
	.loc 1 7 3
	global_load_b32 v0, v[2:3], off
	.loc 1 9 5
	v_add_f32 v1, v0, v0
	s_endpgm
";

/// The lines of the listing from its first `.loc` on.
fn code_of(file: &[u8]) -> Vec<String> {
    let (listing, _) = whole(&Object::read(file).unwrap(), Options::default());
    let lines = listing.lines().map(|line| line.trim().to_owned());
    lines.skip_while(|line| !line.starts_with(".loc")).take_while(|line| !line.is_empty()).collect()
}

fn emit(source: &str, format: Format) -> Vec<u8> {
    Assembler::new().emit("k.s", source, format).unwrap().output
}

#[test]
fn the_table_follows_patched_code() {
    for format in [Format::Relocatable, Format::Loadable] {
        let (listing, warnings) =
            whole(&Object::read(&emit(SOURCE, format)).unwrap(), Options::default());
        assert!(warnings.is_empty(), "{warnings:?}");
        let patched = emit(&listing.replace("off\n", "off\ns_wait_loadcnt 0\n"), format);
        let code = code_of(&patched);
        assert_eq!(code[2..5], ["s_wait_loadcnt 0x0", ".loc 1 9 5", "v_add_f32_e32 v1, v0, v0"]);
    }
    let file = emit(SOURCE, Format::Relocatable);
    assert_same_object(&relisted(&file, Format::Relocatable), &file, "the listing");
}

#[test]
fn a_listing_warns_of_what_does_not_follow_the_code() {
    let file = emit(&format!(".cfi_startproc\n{SOURCE}.cfi_endproc"), Format::Relocatable);
    let (_, warnings) = whole(&Object::read(&file).unwrap(), Options::default());
    assert!(warnings.iter().any(|it| it.to_string().contains("stale")), "{warnings:?}");
}

#[test]
fn check_names_the_original_line() {
    for input in [SOURCE.into(), emit(SOURCE, Format::Relocatable), emit(SOURCE, Format::Loadable)]
    {
        let said = String::from_utf8(isaform(&["check"], input).stdout).unwrap();
        assert!(said.contains("missing wait") && said.contains("add.py:9"), "{said}");
    }
}

#[test]
fn a_fault_in_debug_information_costs_only_that() {
    for fault in
        [".loc 2 1", ".loc 1 1 1 sideways", ".cfi_endproc", ".cfi_startproc", ".file 1 \"b\""]
    {
        let source = format!("{SOURCE}{fault}\n");
        let assembly = Assembler::new().emit("k.s", &source, Format::Relocatable).unwrap();
        assert!(assembly.warnings.to_string().contains("no debug information"), "{fault}");
        let object = Object::read(&assembly.output).unwrap();
        assert_eq!(object[object.find_section(".text").unwrap()].size(), 20);
        assert!(object.find_section(".debug_line").is_none());
    }
}

const BY_HAND: &str = ".macro two\ns_nop 1\ns_nop 2\n.endm\ns_nop 0\n\ntwo\ns_endpgm\n";

#[test]
fn a_source_without_lines_gets_its_own() {
    let file = isaform(&["asm", "-g", "--emit", "o"], BY_HAND).stdout;
    let code = code_of(&file);
    let lines: Vec<_> = code.iter().filter_map(|line| line.strip_prefix(".loc 1 ")).collect();
    assert_eq!(lines, ["5 0", "7 0", "7 0", "8 0"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn those_lines_are_llvms() {
    let options = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-filetype=obj", "-g"];
    let theirs = try_tool("llvm-mc-22", &options, BY_HAND).stdout;
    let ours = isaform(&["asm", "-g", "--emit", "o"], BY_HAND).stdout;
    run_tool("llvm-dwarfdump-22", &["--verify", "-"], &ours);
    let [ours, theirs] = [ours, theirs].map(|file| {
        let dump = run_tool("llvm-dwarfdump-22", &["--debug-line", "-"], file);
        dump.lines().filter(|line| line.starts_with("0x")).map(String::from).collect::<Vec<_>>()
    });
    assert!(!theirs.is_empty());
    assert_eq!(ours, theirs);
}
