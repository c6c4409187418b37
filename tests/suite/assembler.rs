//! What the assembler says about bad sources, and the faults of other assemblers that it lacks.

use std::fs;

use isaform::asm::listing::Options;
use isaform::asm::{Assembler, Format};
use isaform::diagnostics::Diagnostics;
use isaform::gfx1250::ARCH;
use isaform::object::{Object, Target};
use isaform::{ARCHITECTURES, ErrorKind};
use proptest::prelude::*;

use crate::listings::whole;
use crate::objects::{code, seeded};
use crate::support::isaform;

pub fn raw(source: &str) -> Vec<u8> {
    Assembler::new().emit("test.s", source, Format::Raw).unwrap().output
}

pub fn errors(source: &str) -> Diagnostics {
    Assembler::new().emit("test.s", source, Format::Loadable).unwrap_err()
}

fn object(source: &str) -> Object {
    Assembler::new().assemble("test.s", source).unwrap().output
}

#[test]
fn a_constant_defined_later_is_a_literal_and_not_a_distance() {
    assert_eq!(raw("s_mov_b32 s0, n\n.set n, 4"), code(&["s_mov_b32 s0, lit(4)"]));
    assert_eq!(raw("s_mov_b32 s0, n + m\nm = 1\nn = m * 2"), code(&["s_mov_b32 s0, lit(3)"]));
    assert_eq!(raw(".set n, 4\ns_mov_b32 s0, n"), code(&["s_mov_b32 s0, 4"]));
}

#[test]
fn symbols_that_differ_in_one_byte_or_in_length_stay_apart() {
    let with_b = |length, at| format!("{}b{}", "x".repeat(at), "x".repeat(length - at - 1));
    let names = (1..=21).flat_map(|length| {
        (0..length).map(move |at| with_b(length, at)).chain(["x".repeat(length)])
    });
    let names: Vec<_> = names.zip(0_u8..=255).collect();
    let sets = names.iter().map(|(name, value)| format!(".set {name}, {value}\n"));
    let uses = names.iter().map(|(name, _)| format!(".byte {name}\n"));
    assert_eq!(raw(&sets.chain(uses).collect::<String>()), Vec::from_iter(0..252));
}

#[test]
fn code_is_aligned_after_a_stray_byte() {
    assert_eq!(raw(".byte 1\n.p2align 3"), [&[1, 0, 0, 0], &*code(&["s_nop 0"])].concat());
}

#[test]
fn a_user_sgpr_count_comes_back() {
    let source = "k: s_endpgm\n.rodata\n.amdhsa_kernel k\n.amdhsa_user_sgpr_count 32\n\
        .amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel";
    assert!(whole(&object(source), Options::default()).0.contains(".amdhsa_user_sgpr_count 32\n"));
}

#[test]
fn the_old_kernel_header_is_accepted_for_amdhsa() {
    let source = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx1250\"\n.amdgpu_hsa_kernel k\nk:\n\
        .amd_kernel_code_t\nkernarg_segment_byte_size = 0x100000008\n.end_amd_kernel_code_t\ns_endpgm";
    let code = raw(source);
    assert_eq!((code.len(), &code[72..80]), (260, &0x1_0000_0008_u64.to_le_bytes()[..]));
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn any_descriptor_assembles_from_its_listing(bytes in prop::collection::vec(any::<u8>(), 64)) {
        for arch in ARCHITECTURES {
            let assembler = Assembler::new().target(Target::new(arch).unwrap());
            let source = format!(
                ".globl k, k.kd\n.type k,@function\nk:\n.rodata\n.type k.kd,@object\n\
                 .size k.kd, 64\nk.kd: .byte {}",
                format!("{bytes:?}").trim_matches(['[', ']'])
            );
            let object = assembler.assemble("test.s", &source).unwrap().output;
            let listing = whole(&object, Options::default()).0;
            let again = assembler.assemble("listing", &listing).unwrap().output;
            prop_assert_eq!(&again[again.find_section(".rodata").unwrap()].data, &bytes);
        }
    }
}

#[test]
fn each_error_has_its_line_and_one_run_finds_all() {
    let source = "s_mov_b32 s0\nv_ad_f32 v0, v1, v2\ns_branch nowhere\n.lung 1\na:\na:\n.byte 256";
    let found: Vec<_> = errors(source)
        .iter()
        .map(|it| (it.location.as_ref().unwrap().line, it.kind.unwrap()))
        .collect();
    let expected = [
        (1, ErrorKind::OperandCount),
        (2, ErrorKind::UnknownMnemonic),
        (4, ErrorKind::UnknownName),
        (6, ErrorKind::Repeated),
        (7, ErrorKind::OutOfRange),
        (3, ErrorKind::UndefinedSymbol),
    ];
    assert_eq!(found, expected);
}

#[test]
fn an_error_in_a_macro_shows_the_calls() {
    let source =
        ".macro inner r\n  v_mov_b32 \\r, 0\n.endm\n.macro outer\n  inner s1\n.endm\nouter";
    let shown = errors(source).to_string();
    let parts = [
        "test.s:2:13",
        "expected v0 to v255",
        "the line expands to `v_mov_b32 s1, 0`",
        "in this call of `inner`",
        "test.s:5:3",
        "in this call of `outer`",
        "test.s:7:1",
    ];
    assert!(parts.iter().all(|part| shown.contains(part)), "{shown}");
}

#[test]
fn what_is_left_open_or_cannot_fit_is_named() {
    for (source, cause) in [
        (".macro m\ns_nop 0", "has no `.endm`"),
        (".if 1\ns_nop 0", "has no `.endif`"),
        (".endr", "has no `.rept`"),
        (".amdgpu_metadata\na: 1", "has no `.end_amdgpu_metadata`"),
        ("/* s_nop 0", "never closed"),
        (".macro m a:req\n.endm\nm", "`a`"),
        ("s_branch far\n.fill 0x8000, 4\nfar:", "too far"),
        (".byte later\nlater = 256", "256"),
        (".quad missing", "`missing`"),
        (".include \"Cargo.toml\"", "not allowed to read files"),
        ("s_nop 0\n.amdgcn_target \"amdgcn-amd-amdhsa--gfx9999\"", "`gfx9999`"),
    ] {
        let shown = errors(source).to_string();
        assert!(shown.contains(cause), "{source}\n{shown}");
    }
}

#[test]
fn using_more_registers_than_declared_is_warned_of() {
    let source = "k: v_mov_b32 v40, 0\ns_endpgm\n.rodata\n.amdhsa_kernel k\n\
        .amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel";
    let warnings = Assembler::new().assemble("test.s", source).unwrap().warnings.to_string();
    assert!(warnings.contains("`k`") && warnings.contains("41 vgprs"), "{warnings}");
}

#[test]
fn the_command_writes_by_extension_and_keeps_the_old_file_on_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    fs::write(path("nop.inc"), "s_nop N").unwrap();
    let run = |output: &str, source: &str| {
        let arguments = ["asm", "-I", &path(""), "--defsym", "N=2+1", "-o", &path(output)];
        isaform(&arguments, source).status.code()
    };
    for (output, elf_type) in [("a.o", 1), ("a.co", 3), ("a.hsaco", 3)] {
        assert_eq!(run(output, ".include \"nop.inc\""), Some(0));
        assert_eq!(fs::read(path(output)).unwrap()[16], elf_type);
    }
    assert_eq!(run("a.bin", ".include \"nop.inc\""), Some(0));
    assert_eq!((run("a.bin", "s_nop 0\nwrong"), run("a.txt", "s_nop 0")), (Some(1), Some(2)));
    assert_eq!(fs::read(path("a.bin")).unwrap(), *ARCH.parse("s_nop 3").unwrap().to_bytes());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 5);
}

#[test]
fn names_that_differ_in_any_one_byte_are_different_symbols() {
    let name = |length, at| format!("{}y{}", "x".repeat(at), "x".repeat(length - at - 1));
    let names: Vec<_> = (1..=20).flat_map(|it| (0..it).map(move |at| name(it, at))).collect();
    let sets = names.iter().enumerate().map(|(value, name)| format!("{name} = {value}\n"));
    let source = String::from_iter(sets) + ".byte " + &names.join(", ");
    let bytes = Assembler::new().emit("names", &source, Format::Raw).unwrap().output;
    assert_eq!(bytes, Vec::from_iter(0..names.len() as u8));
}
