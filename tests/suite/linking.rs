//! Joining several objects, against `ld.lld`.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use isaform::asm::Assembler;
use isaform::object::bundle::Bundles;
use isaform::object::{Binding, Linker, Object, Place, Symbol, Visibility};

use crate::objects::{EXAMPLE, assert_same_bytes, convert, image, llvm_object};
use crate::support::{isaform, output, refusal, run_tool, try_tool};

fn assemble(source: &str) -> Object {
    Assembler::new().assemble("source", source).unwrap().output
}

/// The objects are `1.o`, `2.o` and so on.
fn linker(objects: impl IntoIterator<Item = Object>) -> Linker {
    let mut linker = Linker::new();
    objects.into_iter().zip(1..).for_each(|(it, number)| linker.add(format!("{number}.o"), it));
    linker
}

fn link(sources: &[&str]) -> Result<Object, String> {
    let file = linker(sources.iter().map(|it| assemble(it))).link().map_err(|it| it.to_string())?;
    Ok(Object::read(&file).unwrap())
}

fn symbol<'a>(object: &'a Object, name: &str) -> &'a Symbol {
    &object[object.find_symbol(name).unwrap()]
}

fn data<'a>(object: &'a Object, section: &str) -> &'a [u8] {
    &object[object.find_section(section).unwrap()].data
}

/// Writes each of `files` into `folder`, and returns their paths.
pub fn save(folder: &Path, files: &[Vec<u8>]) -> Vec<String> {
    let paths = (1..=files.len()).map(|it| folder.join(format!("{it}.o")).display().to_string());
    paths.zip(files).map(|(path, file)| fs::write(&path, file).map(|()| path).unwrap()).collect()
}

fn for_target(id: &str, source: &str) -> String {
    format!(".amdgcn_target \"amdgcn-amd-amdhsa--{id}\"\n{source}")
}

#[test]
fn the_firmest_definition_wins() {
    let [weak, weak_too, strong] = [(".weak", 1), (".weak", 2), (".globl", 3)]
        .map(|(binding, value)| format!(".data\n{binding} x\nx: .byte {value}"));
    let value = |sources: &[&str]| {
        let object = link(sources).unwrap();
        let Place::Section(id, offset) = symbol(&object, "x").place else { panic!() };
        object[id].data.get(offset as usize).copied().unwrap_or(0)
    };
    assert_eq!(value(&[&weak, &weak_too]), 1);
    assert_eq!(value(&[&weak, &strong, &weak_too]), 3);
    assert_eq!(value(&[&weak, ".comm x, 4, 4"]), 0);
    assert_eq!(value(&[".comm x, 4, 4", &strong]), 3);

    let object = link(&[".comm x, 4, 6", ".comm x, 12, 4\n.protected x"]).unwrap();
    let (x, zeros) = (symbol(&object, "x"), &object[object.find_section(".bss").unwrap()]);
    assert_eq!((x.size, x.visibility, zeros.align), (12, Visibility::Protected, 64));
    assert_eq!(
        symbol(&link(&[&strong, ".globl x\n.hidden x"]).unwrap(), "x").binding,
        Binding::Local
    );
}

#[test]
fn groups_and_strings_are_kept_once() {
    let source = |value| {
        format!(
            ".section .data.x,\"awG\",@progbits,x,comdat\n.globl x\nx: own: .byte {value}\n\
             .section .rodata.str,\"aMS\",@progbits,1\n.asciz \"same\"\n\
             .section .debug_ranges\n.quad own + 8"
        )
    };
    let object = link(&[&source(1), &source(2)]).unwrap();
    assert_eq!((data(&object, ".data"), data(&object, ".rodata")), (&[1][..], &b"same\0"[..]));
    assert_eq!(data(&object, ".debug_ranges")[8..], 1u64.to_le_bytes());
    let error = link(&[&source(1), &(source(2) + "\n.data\n.quad own")]).unwrap_err();
    assert!(error.contains("`own`, used at .data+0x0 of 2.o: its section is left out"), "{error}");
}

#[test]
fn each_objects_metadata_is_kept() {
    let object = link(&[EXAMPLE, &EXAMPLE.replace("vector_add", "other")]).unwrap();
    let (kernels, all) = (object.kernels(), object.all_metadata().unwrap());
    assert_eq!((kernels.len(), all.len()), (2, 2));
    assert!(kernels.iter().zip(&all).all(|(kernel, own)| kernel.metadata(own).is_some()));
}

#[test]
fn errors_name_the_files() {
    let twice = ".globl f, g\nf: g: s_endpgm";
    let [on, off] = ["gfx1250:xnack+", "gfx1250:xnack-"].map(|id| for_target(id, ""));
    let cases: [(&[&str], &[&str]); 5] = [
        (&[twice, "", twice], &["`f` is defined in both 1.o and 3.o", "`g` is defined in both"]),
        (
            &["s_nop 0", "s_mov_b32 s0, f@rel32@lo\ns_mov_b32 s0, g@rel32@lo", "f: s_endpgm"],
            &["`f`, used at .text+0x4 of 2.o: it is not defined", "`g`, used at .text+0xc of 2.o"],
        ),
        (&[".hidden x\n.globl x", ".data\n.quad x"], &["`x`, used at .data+0x0 of 2.o"]),
        (&["", &on, &off], &["2.o is for amdgcn-amd-amdhsa--gfx1250:xnack+, and 3.o for"]),
        (&["", ".amdhsa_code_object_version 4"], &["1.o has code object version 6, and 2.o has 4"]),
    ];
    for (sources, messages) in cases {
        let error = link(sources).unwrap_err();
        assert!(messages.iter().all(|it| error.contains(it)), "{error}");
    }
    assert_eq!(link(&["", &on, ""]).unwrap().target, assemble(&on).target);
    let linked = link(&["s_endpgm"]).unwrap();
    assert!(linker([linked]).link().unwrap_err().to_string().contains("1.o is linked already"));
}

#[test]
fn an_address_that_is_only_stored_is_left_to_the_loader() {
    let object = assemble("s_mov_b32 s0, x@gotpcrel32@lo\n.data\n.quad y");
    let linked = Object::read(&object.to_loadable().unwrap()).unwrap();
    for name in ["x", "y"] {
        let Symbol { place, binding, .. } = *symbol(&linked, name);
        assert_eq!((place, binding), (Place::Undefined, Binding::Global));
    }
    let errors = linker([object]).no_undefined(true).link().unwrap_err().to_string();
    assert!(errors.contains("`x`, used at .text+0x4 of 1.o") && errors.contains("`y`"), "{errors}");
    assert!(linker([assemble(".weak y\n.data\n.quad y")]).no_undefined(true).link().is_ok());
}

#[test]
fn the_command_takes_the_flags_of_lld() {
    let folder = tempfile::tempdir().unwrap();
    let sources = ["s_endpgm\n.section .debug_str\n.byte 0", ".data\n.quad x"];
    let paths = save(folder.path(), &sources.map(|it| assemble(it).to_relocatable().unwrap()));
    let run = |flags: &str| {
        let files = paths.iter().map(String::as_str);
        isaform(&Vec::from_iter(["link"].into_iter().chain(flags.split(' ')).chain(files)), "")
    };
    let plain = linker(sources.map(assemble)).link().unwrap();
    let flags = "-flavor gnu -m elf64_amdgpu -shared -plugin-opt=mcpu=gfx1250 -O3 --gc-sections";
    assert_eq!(run(flags).stdout, plain);
    assert_eq!(Object::read(&run("-S").stdout).unwrap().find_section(".debug_str"), None);
    for (flags, status) in [("--no-undefined", 1), ("-z defs", 1), ("-r", 2), ("-Bsymbolic", 2)] {
        let done = run(flags);
        assert_eq!((done.status.code(), done.stdout.len()), (Some(status), 0), "{flags}");
    }
    assert!(refusal(&["link", "-"], b"BC\xc0\xde\x35\x14").contains("bitcode"));
}

#[test]
fn a_bundle_has_a_code_object_for_each_target() {
    let folder = tempfile::tempdir().unwrap();
    let sources = [
        for_target("gfx1250", "shared: s_nop 0"),
        for_target("gfx1250:xnack+", "on: s_endpgm"),
        for_target("gfx1250:xnack-", "off: s_endpgm"),
    ];
    let paths = save(folder.path(), &sources.map(|it| assemble(&it).to_relocatable().unwrap()));
    let out = folder.path().join("out").display().to_string();
    let [a, b, c] = [0, 1, 2].map(|it| &*paths[it]);
    assert!(refusal(&["link", a, b, c, "-o", &out], "").contains("a bundle holds one for each"));
    assert!(!Path::new(&out).exists());

    output(&["link", "--bundle", "--compress", a, b, c, "-o", &out], "");
    let file = fs::read(&out).unwrap();
    let bundles = Bundles::read(&file).unwrap();
    let found = bundles.entries().iter().map(|entry| {
        let object = Object::read(&bundles.contents(entry).unwrap()).unwrap();
        (entry.target(), ["shared", "on", "off"].map(|name| object.find_symbol(name).is_some()))
    });
    let expected =
        [("gfx1250:xnack+", [true, true, false]), ("gfx1250:xnack-", [true, false, true])];
    assert_eq!(Vec::from_iter(found), expected);

    let linked = bundles.contents(&bundles.entries()[0]).unwrap();
    let again = isaform(&["link", "--bundle", "-", c], &linked).stdout;
    let again = Bundles::read(&again).unwrap();
    assert_eq!(again.contents(&again.entries()[0]).unwrap(), linked);
    assert!(refusal(&["link", "--bundle", "-", b], &linked).contains("two entries have the id"));
}

/// Checks that both linkers refuse `files`, or that both make the same of them. True if they link.
fn assert_links_as_lld(files: &[Vec<u8>], what: &str) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let paths = save(folder.path(), files);
    let arguments = ["-shared", "-o", "-"].into_iter().chain(paths.iter().map(String::as_str));
    let theirs = try_tool("ld.lld-22", &Vec::from_iter(arguments), "");
    let ours = linker(files.iter().map(|it| Object::read(it).unwrap())).link();
    let errors = String::from_utf8_lossy(&theirs.stderr);
    assert_eq!(ours.is_ok(), theirs.status.success(), "{what}\n{errors}{:?}", ours.as_ref().err());
    let Ok(ours) = ours else { return false };
    // What is loaded has the code, the dynamic symbols and the loader's relocations.
    assert_same_bytes(image(&ours), image(&theirs.stdout), what);
    let [ours, theirs] = [&ours, &theirs.stdout].map(|file| Object::read(file).unwrap());
    assert_eq!(ours.target, theirs.target, "{what}");
    // lld signs its work in `.comment`.
    for section in theirs.sections.iter().filter(|it| !it.is_loaded() && it.name != ".comment") {
        let what = format!("{what}: {}", section.name);
        assert_same_bytes(data(&ours, &section.name), &section.data, &what);
    }
    true
}

#[test]
#[ignore = "needs LLVM 22"]
fn clangs_objects_that_call_each_other_link_as_with_lld() {
    let compile = |source, processor: &str, options: &[&str]| {
        let include = concat!("-I", env!("CARGO_MANIFEST_DIR"), "/tests/objects");
        let cpu = format!("-mcpu={processor}");
        let always = ["--target=amdgcn-amd-amdhsa", "-nogpulib", "-c", "-xc++", include, &cpu];
        convert("clang-22", &[&always, options].concat(), source)
    };
    let sources = [include_str!("../objects/caller.cpp"), include_str!("../objects/callee.cpp")];
    let options: [&[&str]; 3] = [
        &["-O2"],
        &["-O0", "-g", "-ffunction-sections", "-fdata-sections"],
        &["-O2", "-gdwarf-4", "-fvisibility=default", "-fPIC"],
    ];
    for (arch, options) in crate::llvm::processors().zip(options.iter().cycle()) {
        let files = sources.map(|source| compile(source, arch.name(), options));
        assert!(assert_links_as_lld(&files, &format!("{arch} {options:?}")));
    }
    let mixed = [("gfx942:xnack+", 0), ("gfx942:sramecc-", 1)];
    let files = mixed.map(|(processor, index)| compile(sources[index], processor, &["-O1"]));
    assert!(assert_links_as_lld(&files, "features"));

    // So does our object of the second with LLVM's of the first.
    let text = compile(sources[1], "gfx1250", &["-O2", "-S"]);
    let ours = assemble(str::from_utf8(&text).unwrap()).to_relocatable().unwrap();
    let files = [compile(sources[0], "gfx1250", &["-O2"]), ours];
    assert!(assert_links_as_lld(&files, "ours"));
    let linked = linker(files.map(|it| Object::read(&it).unwrap())).link().unwrap();
    assert!(run_tool("llvm-readelf-22", &["--all", "-"], linked).contains("second.kd"));
}

/// A source that defines and uses a few names in every way, as other such sources do.
fn random_source(random: &mut fastrand::Rng) -> String {
    let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    let mut text = String::new();
    for name in ["a", "b", "c", "d", "e"] {
        let function = "NAME: .cfi_startproc\ns_endpgm\n.cfi_endproc";
        // lld cannot link a name that is in a group in one file, and bound otherwise in the next.
        let is_grouped = name == "a";
        let group = ".section .text.NAME,\"axG\",@progbits,NAME,comdat\n.p2align 4\n";
        let section = pick(&[".text\n", ".section .text.other,\"ax\"\n"]);
        let place = pick(&[
            ".data\n.p2align 3\n",
            ".section .rodata.x,\"a\"\n",
            ".bss\n",
            ".section set,\"aw\"\n",
            ".section .data.rel.ro,\"aw\"\n",
        ]);
        let definition = match pick(&["code", "data", "common", "none", "none"]) {
            "code" | "data" | "common" if is_grouped => [group, function].concat(),
            "code" => [section, function].concat(),
            "data" => [place, "NAME: .zero 3\n.size NAME, 3"].concat(),
            "common" => pick(&[".comm NAME, 4, 2", ".comm NAME, 20, 4"]).into(),
            _ => String::new(),
        };
        let binding = match definition.starts_with(".comm") {
            true => "",
            false if is_grouped => ".weak NAME",
            false => pick(&[".weak NAME", ".weak NAME", ".weak NAME", ".globl NAME", ""]),
        };
        let visibility = pick(&["", "", "", "", ".protected NAME", ".hidden NAME"]);
        let used = pick(&[
            "",
            ".text\ns_mov_b32 s0, NAME@gotpcrel32@lo+4",
            ".data\n.quad NAME+1",
            ".section .debug_info\n.quad NAME+2",
            ".section .debug_ranges\n.quad NAME+2",
            ".section .init_array.7,\"aw\"\n.quad NAME",
            ".section .init_array,\"aw\"\n.quad NAME",
            ".text\ns_mov_b32 s0, __init_array_end@rel32@lo",
            ".weak __stop_set\n.data\n.quad __stop_set",
        ]);
        let piece = pick(&[
            ".section .rodata.str1.1,\"aMS\",@progbits,1\n.LNAME: .asciz \"WORD\"",
            ".section .rodata.str1.4,\"aMS\",@progbits,1\n.p2align 2\n.LNAME: .asciz \"WORD\"",
            ".section .rodata.str2,\"aMS\",@progbits,2\n.LNAME: .ascii \"WORD\"\n.short 0",
            ".section .rodata.cst4,\"aM\",@progbits,4\n.LNAME: .ascii \"WORD\"",
        ]);
        let piece = piece.replace("WORD", pick(&["this", "that", "some", "more"]));
        let bias = pick(&["", "+4", "+12"]);
        let lines = format!(
            "{binding}\n{visibility}\n{definition}\n{used}\n{piece}\n\
             .text\ns_mov_b32 s0, .LNAME@rel32@lo{bias}"
        );
        _ = writeln!(text, "{}", lines.replace("NAME", name));
    }
    text
}

#[test]
#[ignore = "needs LLVM 22"]
fn random_objects_link_as_with_lld() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut linked = 0;
    for _ in 0..100 {
        let sources = Vec::from_iter((0..random.usize(1..=3)).map(|_| random_source(&mut random)));
        let files: Vec<_> = sources.iter().map(|it| llvm_object("gfx1250", it)).collect();
        linked += usize::from(assert_links_as_lld(&files, &sources.join("// The next file\n")));
    }
    assert!((40..100).contains(&linked), "{linked}");
}
