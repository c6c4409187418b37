//! `[elf]`: objects of both classes and byte orders, against LLVM's and through `ld.lld`.

use std::fs;

use isaform::Registry;
use isaform::asm::listing::{self, Options};
use isaform::asm::{Assembler, Format};
use isaform::definitions::Definitions;
use isaform::object::{Object, Place, SymbolKind, Target};

use crate::support::{isaform, refusal, run_tool, try_tool};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each folder of `tests/defs/elf`, with LLVM's triple for its machine.
const MACHINES: [(&str, &str); 5] = [
    ("mips", "mips-linux-gnu"),
    ("powerpc", "powerpc"),
    ("bpfel", "bpfel"),
    ("sparcv9", "sparcv9"),
    ("riscv64", "riscv64-linux-gnu"),
];

const DATA: &str = r#"
    .section .data.table,"aw",@progbits
    .p2align 3
    .globl table
table:
    .short 0x1234, later
    .long 0x01020304, outside + 8, table - 4, local + 1
    .quad 0x0102030405060708
    .float 1.5
    .fill 2, 2, 0xabcd
local:
    .byte 1, 2, 3, 4
    .set later, 0x5678
    .comm shared, 24, 16
    .section .data.once,"awG",@progbits,once,comdat
    .weak once
once:
    .long local
"#;

fn folder(name: &str) -> String {
    format!("{ROOT}/tests/defs/elf/{name}")
}

fn machine(name: &str) -> Registry {
    Definitions::load(folder(name)).unwrap().registry()
}

fn try_assemble(registry: Registry, source: &str, format: Format) -> Result<Vec<u8>, String> {
    let assembled = Assembler::new().registry(registry).emit("a.s", source, format);
    assembled.map(|it| it.output).map_err(|errors| errors.to_string())
}

fn assemble(registry: Registry, source: &str) -> Vec<u8> {
    try_assemble(registry, source, Format::Relocatable).unwrap()
}

fn list(registry: Registry, file: &[u8]) -> String {
    let (object, mut text) = (Object::read_in(registry, file).unwrap(), Vec::new());
    listing::write_object(&object, Options::default(), &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn made_by(program: &str, arguments: &[&str], input: &str) -> Vec<u8> {
    let output = try_tool(program, &[arguments, &["-o", "-"]].concat(), input);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn compiled(triple: &str) -> Vec<u8> {
    let source = format!("{ROOT}/tests/programs/references.c");
    made_by("clang-22", &["-target", triple, "-O2", "-fPIC", "-c", &source], "")
}

/// The bytes of `sections` and all relocations, as LLVM shows them.
fn contents(file: &[u8], sections: &[&str]) -> Vec<String> {
    let sections = sections.iter().flat_map(|name| ["-x", name]);
    let text = run_tool("llvm-readobj-22", &Vec::from_iter(sections.chain(["-r", "-"])), file);
    // A table of relocations starts with the index of its section, which is each writer's own.
    let lines = text.lines().filter(|line| !line.contains("Section ("));
    lines.map(String::from).collect()
}

fn linked(file: &[u8], options: &[&str]) -> Vec<u8> {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("a.o");
    fs::write(&path, file).unwrap();
    made_by("ld.lld-22", &[options, &[path.to_str().unwrap()]].concat(), "")
}

fn code(registry: Registry, file: &[u8]) -> Vec<(String, Vec<u8>)> {
    let sections = Object::read_in(registry, file).unwrap().sections.into_iter();
    let mut code = Vec::from_iter(sections.filter(|it| it.is_code()).map(|it| (it.name, it.data)));
    code.sort();
    code
}

#[test]
fn data_is_in_the_byte_order_of_the_machine() {
    let source = ".short 0x102, two\n.long 0x5060708\n.float 1.0\n.fill 1, 2, 0x90a\ntwo = 0x304";
    let raw = |name| try_assemble(machine(name), source, Format::Raw).unwrap();
    assert_eq!(raw("mips"), [1, 2, 3, 4, 5, 6, 7, 8, 0x3f, 0x80, 0, 0, 9, 10]);
    assert_eq!(raw("bpfel"), [2, 1, 4, 3, 8, 7, 6, 5, 0, 0, 0x80, 0x3f, 10, 9]);
    let arch = machine("mips").default_arch().unwrap();
    assert_eq!(arch.decoder(&[1, 2, 3, 4]).next().unwrap().to_string(), ".long 0x01020304");
}

#[test]
fn an_object_reads_back_and_its_listing_assembles_to_it() {
    for (name, _) in MACHINES {
        let registry = machine(name);
        let file = assemble(registry, &format!("ones\n.long 0x11223344\n{DATA}"));
        let text = list(registry, &file);
        for line in ["\tones\n\t.long 0x11223344\n", "\t.long outside+8\n", "\t.long table-4\n"] {
            assert!(text.contains(line), "{name} lacks {line:?}:\n{text}");
        }
        let again = assemble(registry, &text);
        let data = |file| {
            let sections = Object::read_in(registry, file).unwrap().sections.into_iter();
            Vec::from_iter(sections.map(|it| (it.name, it.data, it.relocations.len())))
        };
        assert_eq!(data(&again), data(&file), "{name}");
        assert_eq!(list(registry, &again), text, "{name}");
    }
}

#[test]
fn relocations_are_found_by_name_and_by_number() {
    let target = Target::new(machine("mips").default_arch().unwrap()).unwrap();
    assert_eq!(target.relocation_named("R_MIPS_HI16").map(|it| it.number()), Some(5));
    assert_eq!(target.relocation_numbered(6).map(|it| it.name()), Some("R_MIPS_LO16"));
    assert_eq!(target.relocation_numbered(7), None);
}

#[test]
fn what_a_file_cannot_hold_is_refused() {
    for (name, source, message) in [
        ("mips", ".data\n.short far + 0x10000", "is 65536, and R_MIPS_16 has no room for it"),
        ("mips", "ones\n.reloc 0, R_MIPS_HI16, far + 4", "R_MIPS_HI16 has no room for it"),
        ("powerpc", ".data\n.long far + (1 << 32)", "is 0x100000000, too much for ELF32"),
        ("powerpc", ".globl big\nbig = 1 << 32", "the value of `big` is 0x100000000"),
        ("powerpc", ".bss\n.zero 1 << 32", "the size of `.bss` is 0x100000000"),
        ("riscv64", ".data\n.long far - .Lnowhere", "`.Lnowhere` is not defined"),
    ] {
        let error = try_assemble(machine(name), source, Format::Relocatable).unwrap_err();
        assert!(error.contains(message), "{source}: {error}");
    }
    let error = try_assemble(machine("riscv64"), "ones", Format::Loadable).unwrap_err();
    assert!(error.contains("does not link for riscv64"), "{error}");
}

#[test]
fn a_file_that_the_definitions_do_not_cover_is_named() {
    let error = |name, file: &[u8]| Object::read_in(machine(name), file).unwrap_err().to_string();
    let mut file = assemble(machine("riscv64"), "ones\n.reloc 0, R_RISCV_RELAX");
    assert!(error("mips", &file).contains("another kind of machine (e_machine 243)"));
    file[18] = 247;
    assert!(error("bpfel", &file).contains("relocation type 51 is unknown"));
    file[18] = 43;
    let expected = "this file is little-endian ELF64, and those of sparcv9 are big-endian ELF64";
    assert!(error("sparcv9", &file).contains(expected));
}

#[test]
fn no_damage_to_a_file_makes_its_listing_panic() {
    for name in ["mips", "riscv64"] {
        let registry = machine(name);
        let file = assemble(registry, &format!("ones\n{DATA}"));
        let objects = (0..file.len()).filter_map(|at| {
            let mut damaged = file.clone();
            damaged[at] ^= 0x83;
            Object::read_in(registry, &damaged).ok()
        });
        let listed = objects.map(|it| listing::write_object(&it, Options::default(), &mut vec![]));
        assert!((100..file.len()).contains(&listed.flatten().count()));
    }
}

#[test]
fn the_command_picks_among_the_processors_of_a_machine() {
    let defs = folder("riscv64");
    let file = assemble(machine("riscv64"), "ones");
    for arch in ["riscv64", "sibling"] {
        let output = isaform(&["disasm", "--defs", &defs, "--arch", arch, "-"], &file);
        assert!(String::from_utf8_lossy(&output.stdout).contains("\tones\n"), "{output:?}");
    }
    assert!(refusal(&["disasm", "-"], &file).contains("e_machine 243"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn data_and_its_relocations_are_as_llvm_writes_them() {
    for (name, triple) in MACHINES {
        let source = match name {
            // Here LLVM takes a late `.short` for a branch, and has two kinds for `.long`.
            "bpfel" => DATA.replace(", later\n", "\n").replace(".long", ".quad"),
            "riscv64" => format!("{DATA}.long outside - table, local - once + 2\n"),
            _ => format!("{DATA}.long outside - ., local - once\n"),
        };
        let theirs = made_by("llvm-mc-22", &["-triple", triple, "-filetype=obj"], &source);
        let ours = assemble(machine(name), &source);
        let shown = |file| contents(file, &[".data.table", ".data.once"]);
        assert_eq!(shown(&ours), shown(&theirs), "{name}");
        let symbols = |file| run_tool("llvm-nm-22", &["-S", "-"], file);
        assert_eq!(symbols(&ours), symbols(&theirs), "{name}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_listing_of_a_compiled_object_links_to_the_same_bytes() {
    for (name, triple) in [MACHINES[0], MACHINES[4]] {
        let (registry, theirs) = (machine(name), compiled(triple));
        let ours = assemble(registry, &list(registry, &theirs));
        let shown = |file| contents(&linked(file, &["-shared"]), &[".text", ".rodata", ".data"]);
        assert_eq!(shown(&ours), shown(&theirs), "{name}");
    }
    // Nothing links these but a loader in the kernel.
    let (registry, theirs) = (machine("bpfel"), compiled("bpfel"));
    let ours = assemble(registry, &list(registry, &theirs));
    assert_eq!(contents(&ours, &[".text", ".data"]), contents(&theirs, &[".text", ".data"]));
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_listing_of_a_linked_file_has_its_code_and_its_symbols() {
    let program = ["-e", "pick", "--unresolved-symbols=ignore-all"];
    for (name, triple) in [MACHINES[0], MACHINES[4]] {
        for options in
            [&["-shared"][..], &["-shared", "-s", "-z", "pack-relative-relocs"], &program]
        {
            let (registry, file) = (machine(name), linked(&compiled(triple), options));
            let text = list(registry, &file);
            let again = assemble(registry, &text);
            assert_eq!(code(registry, &again), code(registry, &file), "{name} {options:?}");
            assert_eq!(text.contains(" other+4\n"), options != program, "{text}");

            let object = Object::read_in(registry, &again).unwrap();
            let second = &object[object.find_symbol("second").unwrap()];
            let start = Place::Section(object.find_section(".tbss").unwrap(), 0);
            assert_eq!((second.kind, second.place), (SymbolKind::ThreadLocal, start));
        }
    }
}
