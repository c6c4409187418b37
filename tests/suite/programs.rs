//! Whole sources, from people and from clang: the same objects as LLVM's, and back through listings.

use std::collections::BTreeSet;
use std::fs;

use isaform::Arch;
use isaform::asm::listing::Options;
use isaform::asm::{Assembler, Format};
use isaform::object::{Binding, Object, Place, Section, Symbol, Target};

use crate::listings::{HOSTILE, REFERENCES, object_with_name, whole};
use crate::objects::{
    EXAMPLE, assert_same_bytes, assert_same_contents, image, kernel_object, llvm_link, llvm_object,
    llvm_objects,
};
use crate::support::run_tool;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");

/// Each source in the folder, with its name. Together they use all that real sources do.
pub fn sources() -> Vec<(String, String)> {
    let paths = fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == "s"));
    let mut sources: Vec<_> =
        paths.map(|path| (path.display().to_string(), fs::read_to_string(path).unwrap())).collect();
    sources.sort();
    sources.push(("vector_add.s".into(), EXAMPLE.into()));
    sources
}

/// An assembler with what the sources expect to be given.
pub fn assembler() -> Assembler {
    Assembler::new().include_from([format!("{FOLDER}/include")]).define("GIVEN", 3)
}

fn emit(name: &str, source: &str, format: Format) -> Vec<u8> {
    assembler().emit(name, source, format).unwrap().output
}

/// Compares what a linker uses of two relocatable files, in whatever order they list it.
pub fn assert_same_object(ours: &[u8], theirs: &[u8], what: &str) {
    let [ours, theirs] = [ours, theirs].map(|file| Object::read(file).unwrap());
    assert_eq!(ours.target, theirs.target, "{what}");
    for section in theirs.sections.iter().filter(is_compared) {
        let own = ours.find_section(&section.name).map_or(&[][..], |id| &ours[id].data);
        assert_same_bytes(own, &section.data, &format!("{what}: {}", section.name));
    }
    let [ours, theirs] = [ours, theirs].map(|object| outline(&object));
    assert_eq!(Vec::from_iter(ours.symmetric_difference(&theirs)), [""; 0], "{what}");
}

/// Each tool writes its own name in `.comment`.
fn is_compared(section: &&Section) -> bool {
    section.size() > 0 && section.name != ".comment"
}

/// A line for each section, exported symbol and relocation.
fn outline(object: &Object) -> BTreeSet<String> {
    let place = |symbol: &Symbol| match symbol.place {
        Place::Section(section, offset) => format!("{}+{offset}", object[section].name),
        place => format!("{place:?}"),
    };
    let mut lines = BTreeSet::new();
    for it in object.sections.iter().filter(is_compared) {
        let group = it.group.map(|group| (&object[group.signature].name, group.comdat));
        lines.insert(format!("{:?}", (&it.name, it.kind, it.flags, it.align, it.size(), group)));
        lines.extend(it.relocations.iter().map(|relocation| {
            let symbol = &object[relocation.symbol];
            let target = (&symbol.name, place(symbol), relocation.addend);
            format!("{:?}", (&it.name, relocation.offset, relocation.kind.name(), target))
        }));
    }
    let exported = object.symbols.iter().filter(|it| it.binding != Binding::Local);
    lines.extend(exported.map(|it| {
        format!("{:?}", (&it.name, place(it), it.size, it.kind, it.binding, it.visibility))
    }));
    lines
}

pub fn relisted(file: &[u8], format: Format) -> Vec<u8> {
    emit("listing", &whole(&Object::read(file).unwrap(), Options::default()).0, format)
}

#[test]
fn every_source_comes_back_through_its_listing() {
    for (name, source) in sources() {
        let file = emit(&name, &source, Format::Relocatable);
        assert_same_object(&relisted(&file, Format::Relocatable), &file, &name);
    }
    let file = emit("example", EXAMPLE, Format::Loadable);
    assert_same_bytes(&relisted(&file, Format::Loadable), &file, "the loadable example");
}

#[test]
fn no_name_in_an_object_becomes_a_directive() {
    for name in HOSTILE {
        let file = object_with_name(name).to_relocatable().unwrap();
        assert_same_object(&relisted(&file, Format::Relocatable), &file, name);
    }
}

#[test]
fn a_line_put_into_a_listing_breaks_no_reference() {
    for lines in REFERENCES {
        let listing = whole(&kernel_object("k", lines), Options::default()).0;
        let label = listing.lines().find(|line| line.starts_with(".L") && line.ends_with(':'));
        let label = format!("\n{}", label.unwrap_or("k:"));
        // Either side of the target, so that it moves whichever way the reference goes.
        let edited = listing.replace(&label, &format!("\ns_nop 1{label}"));
        let edited = edited.replace("s_endpgm\n", "s_endpgm\ns_nop 2\n");
        let object = Object::read(&emit("edited", &edited, Format::Loadable)).unwrap();
        let (again, warnings) = whole(&object, Options::default());
        assert!(again.contains(":\n\ts_endpgm\n\ts_nop 2\n") && warnings.is_empty(), "{again}");
        assert!(again.contains("-.Lpc"), "{again}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn sources_give_llvms_objects() {
    for (name, source) in sources() {
        let include = format!(".include \"{FOLDER}/include/");
        let given = format!(".set GIVEN, 3\n{}", source.replace(".include \"", &include));
        let ours = emit(&name, &source, Format::Relocatable);
        assert_same_object(&ours, &llvm_object("gfx1250", given), &name);
    }
}

fn compile(arch: &Arch, options: &[&str]) -> String {
    let arguments = ["--target=amdgcn-amd-amdhsa", "-nogpulib", "-cl-std=CL2.0", "-S", "-o-"];
    let (cpu, source) = (format!("-mcpu={arch}"), format!("{FOLDER}/kernels.cl"));
    run_tool("clang-22", &[&arguments, options, &[&cpu, &source]].concat(), "")
}

#[test]
#[ignore = "needs LLVM 22"]
fn compiler_output_gives_llvms_objects() {
    for arch in crate::llvm::instruction_sets().filter(|it| it.is_in_usual_mode()) {
        for options in [&["-O0"][..], &["-O3"], &["-O0", "-g"], &["-O3", "-gdwarf-4"]] {
            let (name, source) = (format!("{arch} {options:?}"), compile(arch, options));
            let ours = Assembler::new().target(Target::new(arch).unwrap());
            let ours = ours.emit(&name, &source, Format::Relocatable).unwrap();
            // LLVM 22 does not know of the entry sequence.
            let mut warnings = ours.warnings.iter();
            assert!(warnings.all(|it| it.message.contains("entry sequence")), "{name}");
            let cpu = format!("-mcpu={arch}");
            let arguments = ["-triple=amdgcn-amd-amdhsa", "-filetype=obj", &cpu];
            // Only one dialect of 16-bit registers reads each processor's compiler output.
            let theirs = crate::support::try_tool("llvm-mc-22", &arguments, &source);
            let theirs = match theirs.status.success() {
                true => theirs.stdout,
                false => llvm_object(arch.name(), &source),
            };
            assert_same_object(&ours.output, &theirs, &name);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn loadable_output_is_llds() {
    let theirs = llvm_link(&llvm_object("gfx1250", EXAMPLE));
    assert_same_bytes(
        image(&emit("example", EXAMPLE, Format::Loadable)),
        image(&theirs),
        "example",
    );
    for (name, file) in llvm_objects() {
        let linked = llvm_link(&file);
        for file in [&file, &linked] {
            assert_same_contents(&relisted(file, Format::Loadable), &linked, &name);
        }
    }
}
