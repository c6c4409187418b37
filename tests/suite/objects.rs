//! Reading, writing and linking code objects.

use std::collections::BTreeMap;
use std::fs;

use isaform::ErrorKind;
use isaform::gfx1250::{ARCH, KernelDescriptor};
use isaform::layout::Record;
use isaform::object::{
    Binding, Metadata, Object, Place, Relocation, Section, SectionId, Setting, Symbol, SymbolKind,
    Target, Visibility,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{run_tool, try_tool};

pub const SECTIONS: &str = include_str!("../objects/sections.s");
pub const EXAMPLE: &str = include_str!("../../examples/vector_add.s");

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Runs `program` on a file that holds `input`, and returns the file that it writes.
pub fn convert(program: &str, arguments: &[&str], input: impl AsRef<[u8]>) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let [from, to] = ["in", "out"].map(|name| folder.path().join(name).display().to_string());
    fs::write(&from, input).unwrap();
    run_tool(program, &[arguments, &[&from, "-o", &to]].concat(), "");
    fs::read(to).unwrap()
}

pub fn llvm_object(processor: &str, source: impl AsRef<[u8]>) -> Vec<u8> {
    let mut arguments = vec!["-triple=amdgcn-amd-amdhsa", "-filetype=obj", "-mcpu", processor];
    // Only the processors with four digits have halves of registers.
    arguments.extend((processor.len() > "gfx999".len()).then_some("-mattr=+real-true16"));
    convert("llvm-mc-22", &arguments, source)
}

pub fn llvm_link(object: &[u8]) -> Vec<u8> {
    convert("ld.lld-22", &["-shared"], object)
}

/// What clang makes of a program with calls, tables and pointers.
pub fn compiled(processor: &str, options: &[&str]) -> Vec<u8> {
    let cpu = format!("-mcpu={processor}");
    let arguments =
        ["--target=amdgcn-amd-amdhsa", "-nogpulib", "-cl-std=CL2.0", "-c", &cpu, "-xcl"];
    convert("clang-22", &[&arguments, options].concat(), include_str!("../objects/linked.cl"))
}

pub fn code(lines: &[&str]) -> Vec<u8> {
    lines.iter().flat_map(|line| ARCH.parse(line).unwrap().to_bytes().to_vec()).collect()
}

pub fn section(name: &str, align: u64, data: Vec<u8>) -> Section {
    let mut section = Section::new(name);
    (section.align, section.data) = (align, data);
    section
}

pub fn global(name: &str, place: Place, kind: SymbolKind, size: u64) -> Symbol {
    let mut symbol = Symbol::new(name, place);
    (symbol.binding, symbol.kind, symbol.size) = (Binding::Global, kind, size);
    symbol
}

fn descriptor(vgprs: u32) -> Record {
    let text = format!(".amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr 8");
    KernelDescriptor::LAYOUT.builder(ARCH.version(), &[]).parse(&text).unwrap()
}

/// An object whose one kernel has these instructions, and asks for 16 vector registers.
pub fn kernel_object(name: &str, lines: &[&str]) -> Object {
    let mut object = Object::new(Target::new(ARCH).unwrap());
    let text = object.add_section(section(".text", 256, code(lines)));
    let data = object.add_section(section(".rodata", 64, descriptor(16).as_bytes().into()));
    let symbol = object.add_symbol(global(name, Place::Section(text, 0), SymbolKind::Function, 0));
    object[symbol].visibility = Visibility::Protected;
    object.add_symbol(global(
        &format!("{name}.kd"),
        Place::Section(data, 0),
        SymbolKind::Object,
        64,
    ));
    let kind = object.target.relocation("rel64").unwrap();
    object[data].relocations.push(Relocation { offset: 16, kind, symbol, addend: 16 });
    object.add_metadata(
        &Metadata::from_yaml("amdhsa.kernels: [{ .symbol: k.kd, .own: 7 }]").unwrap(),
    );
    object
}

/// The program headers and all that they load.
pub fn image(file: &[u8]) -> &[u8] {
    let word = |at: usize| u64::from_le_bytes(file[at..at + 8].try_into().unwrap()) as usize;
    let headers = (0..usize::from(file[56])).map(|index| 64 + 56 * index);
    &file[64..headers.map(|at| word(at + 8) + word(at + 32)).max().unwrap()]
}

pub fn assert_same_bytes(ours: &[u8], theirs: &[u8], what: &str) {
    let first = ours.iter().zip(theirs).position(|(a, b)| a != b);
    assert!(
        ours == theirs,
        "{what}: {} and {} bytes differ at {first:x?}",
        ours.len(),
        theirs.len()
    );
}

/// Compares two loadable files' sections and exported symbols, in whatever order they list them.
pub fn assert_same_contents(ours: &[u8], theirs: &[u8], what: &str) {
    let [ours, theirs] = [ours, theirs].map(|file| Object::read(file).unwrap());
    let loaded = |object: &Object| {
        Vec::from_iter(object.sections.iter().filter(|it| it.is_loaded()).cloned())
    };
    assert_eq!(
        (ours.target, loaded(&ours).len()),
        (theirs.target, loaded(&theirs).len()),
        "{what}"
    );
    for (ours, theirs) in loaded(&ours).iter().zip(&loaded(&theirs)) {
        let header = |it: &Section| {
            (it.name.clone(), it.kind, it.flags, it.address, it.size(), it.relocations.len())
        };
        assert_eq!(header(ours), header(theirs), "{what}");
        assert_same_bytes(&ours.data, &theirs.data, &format!("{what}: {}", ours.name));
    }
    let exported = |object: &Object| {
        let symbols = object.symbols.iter().filter(|it| it.binding != Binding::Local);
        BTreeMap::from_iter(symbols.map(|it| (it.name.clone(), it.clone())))
    };
    assert_eq!(exported(&ours), exported(&theirs), "{what}");
}

#[test]
fn target_ids_come_back_through_text_and_through_elf() {
    for id in ["amdhsa--gfx1250", "amdhsa--gfx1250:sramecc+:xnack-", "amdpal--gfx1250:xnack-"] {
        let id = format!("amdgcn-amd-{id}");
        for version in 4..=6 {
            let target = Target::parse(&id).unwrap().with_version(version).unwrap();
            assert_eq!(target.to_string(), id);
            let file = Object::new(target).to_relocatable().unwrap();
            assert_eq!(Object::read(&file).unwrap().target, target);
        }
    }
    assert_eq!(Target::parse("gfx1250").unwrap().feature("xnack"), Setting::Any);
    for (id, message) in [
        ("gfx1250:xnak+", "did you mean `xnack`"),
        ("gfx1250:xnack", "not a target id"),
        ("gfx1250:xnack+:xnack-", "twice"),
        ("x86_64-amd-amdhsa--gfx1250", "not a target id"),
        ("amdgcn-amd-amdhsa--gfx9000", "no definitions for the processor `gfx9000`"),
    ] {
        let error = Target::parse(id).unwrap_err().to_string();
        assert!(error.contains(message), "{id}: {error}");
    }
    assert!(Target::new(ARCH).unwrap().with_version(3).is_err());
}

#[test]
fn a_kernel_is_found_patched_and_written_again() {
    let built = kernel_object("k", &["v_mov_b32 v20, 0", "s_endpgm"]);
    for file in [built.to_relocatable().unwrap(), built.to_loadable().unwrap()] {
        let mut object = Object::read(&file).unwrap();
        let metadata = object.metadata().unwrap().unwrap();
        let kernel = object.kernel("k").unwrap();
        let text: Vec<_> = kernel.instructions().map(|it| it.to_string()).collect();
        assert_eq!(text, ["v_mov_b32_e32 v20, 0", "s_endpgm"]);
        assert_eq!(kernel.metadata(&metadata).unwrap().get(".own"), Some(&Metadata::Unsigned(7)));
        assert_eq!(
            kernel.excess_registers()[0].to_string(),
            "uses 21 vgprs, and its descriptor declares 16"
        );

        let section = kernel.section();
        assert!(object.patch(section, 0, ARCH.parse("v_mov_b32 v20, 1000").unwrap()).is_err());
        object.patch(section, 0, ARCH.parse("v_mov_b32 v20, 1").unwrap()).unwrap();
        object.set_descriptor("k", &descriptor(32)).unwrap();
        // A longer note moves the code, which the entry offset must follow.
        let long = Metadata::from_yaml(&format!("a: {}", "x".repeat(5000))).unwrap();
        object.set_metadata(&long).unwrap();

        let object = Object::read(&object.to_loadable().unwrap()).unwrap();
        let kernel = object.kernel("k").unwrap();
        assert_eq!(kernel.code(), code(&["v_mov_b32 v20, 1", "s_endpgm"]));
        assert_eq!(kernel.excess_registers(), []);
        assert_eq!(object.metadata().unwrap(), Some(long));
    }
}

#[test]
fn what_cannot_be_linked_is_named() {
    let link = |specifier, place, binding| {
        let mut object = kernel_object("k", &["s_mov_b32 s0, 1000"]);
        let symbol = object.add_symbol(Symbol::new("there", place));
        object[symbol].binding = binding;
        let kind = object.target.relocation(specifier).unwrap();
        object[SectionId(0)].relocations.push(Relocation { offset: 4, kind, symbol, addend: 0 });
        object.to_loadable().map(drop).map_err(|error| error.message().to_owned())
    };
    let undefined = Err("cannot link `there`, used at .text+0x4: it is not defined".into());
    assert_eq!(link("rel32@lo", Place::Undefined, Binding::Global), undefined);
    assert!(
        link("gotpcrel", Place::Undefined, Binding::Local).unwrap_err().contains("not defined")
    );
    assert_eq!(link("gotpcrel", Place::Undefined, Binding::Global), Ok(()));
    let in_data = Place::Section(SectionId(1), 0);
    assert!(link("abs32@lo", in_data, Binding::Local).unwrap_err().contains("until it is loaded"));
}

#[test]
fn what_is_no_code_object_is_named() {
    let file = kernel_object("k", &["s_endpgm"]).to_loadable().unwrap();
    let with = |at: usize, bytes: &[u8]| [&file[..at], bytes, &file[at + bytes.len()..]].concat();
    let note_header = file.len() - 64 * (usize::from(file[60]) - 1);
    for (bytes, message) in [
        (Vec::new(), "empty"),
        (b"s_endpgm // caf\xc3\xa9\r\n".into(), "this is text"),
        (b"__CLANG_OFFLOAD_BUNDLE__\x02\0".into(), "offload bundle"),
        (code(&["s_endpgm"]), "no ELF header"),
        (with(18, &[62]), "another kind of machine"),
        (with(48, &[0xfe]), "unknown processor"),
        (with(8, &[1]), "code object version"),
        (file[..file.len() - 1].into(), "malformed"),
        (with(note_header + 32, &[0xff; 5]), "`.note` runs past the end of the file"),
    ] {
        let error = Object::read(&bytes).unwrap_err().to_string();
        assert!(error.contains(message), "{message}: {error}");
    }
}

#[test]
fn sizes_that_would_fill_memory_are_refused() {
    let mut object = kernel_object("k", &["s_endpgm"]);
    object.add_section(section(".data", 1, vec![1; 100_000]));
    let mut file = object.to_relocatable().unwrap();
    let data_header = file[file.len() - 4 * 64..][..64].to_vec();
    file.extend(data_header.repeat(200));
    file[60] += 200;
    assert!(Object::read(&file).unwrap_err().message().contains("overlap"));

    for align in [1 << 29, 1 << 40, 1 << 63] {
        object[SectionId(1)].align = align;
        assert_eq!(object.to_relocatable().unwrap_err().kind(), ErrorKind::LimitExceeded);
        assert_eq!(object.to_loadable().unwrap_err().kind(), ErrorKind::LimitExceeded);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn headers_are_llvms() {
    for arch in crate::llvm::processors() {
        let open = Target::new(arch).unwrap();
        let settings =
            open.features().flat_map(|(name, _)| [(name, Setting::On), (name, Setting::Off)]);
        let set = settings.map(|(name, setting)| open.with_feature(name, setting).unwrap());
        for (target, version) in set.chain([open]).zip((4..=6).cycle()) {
            let id = target.to_string();
            let feature = id.split_once(':').map_or(String::new(), |(_, it)| {
                let (name, sign) = it.split_at(it.len() - 1);
                format!("{sign}{name}")
            });
            let arguments = [
                "-triple=amdgcn-amd-amdhsa",
                "-filetype=obj",
                "-mcpu",
                arch.name(),
                &format!("-mattr={feature}"),
            ];
            let source = format!(".amdgcn_target \"{id}\"\n.amdhsa_code_object_version {version}");
            let theirs = Object::read(&convert("llvm-mc-22", &arguments, source)).unwrap().target;
            assert_eq!(theirs, target.with_version(version).unwrap());
        }
    }
}

/// Objects from LLVM, each with a name for messages.
pub fn llvm_objects() -> Vec<(String, Vec<u8>)> {
    let compiled = crate::llvm::instruction_sets().filter(|it| it.is_in_usual_mode());
    let mut objects: Vec<_> =
        compiled.map(|it| (it.to_string(), self::compiled(it.name(), &["-O2"]))).collect();
    objects.extend([
        (
            "debug".into(),
            self::compiled("gfx1250", &["-O0", "-g", "-ffunction-sections", "-fdata-sections"]),
        ),
        ("example".into(), llvm_object("gfx1250", EXAMPLE)),
        // lld has no rule for the halves of an absolute address.
        ("sections".into(), llvm_object("gfx1250", SECTIONS.replace("constant@abs32@lo", "0"))),
    ]);
    objects
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_is_loaded_is_what_lld_gives() {
    for (name, file) in llvm_objects() {
        let (object, linked) = (Object::read(&file).unwrap(), llvm_link(&file));
        let ours = object.to_loadable().unwrap();
        assert_same_bytes(image(&ours), image(&linked), &name);
        let rewritten = llvm_link(&object.to_relocatable().unwrap());
        assert_same_bytes(image(&rewritten), image(&linked), &format!("{name}, written again"));
        let relinked = Object::read(&linked).unwrap().to_loadable().unwrap();
        assert_same_bytes(image(&relinked), image(&linked), &format!("{name}, linked again"));

        for file in [ours, object.to_relocatable().unwrap()] {
            let output = try_tool("llvm-readelf-22", &["--all", "-"], file);
            assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{name}");
        }
    }
}
