//! What is made for a processor that is defined at run time reads back.

use std::fs;

use isaform::asm::{Assembler, Format};
use isaform::definitions::Definitions;
use isaform::ir::Converter;
use isaform::object::bundle::Bundles;
use isaform::object::{Object, Target};

use crate::support::{output, refusal};

const DEFINITION: &str = r#"
schema = 1
extends = ["gfx942"]
processors.gfx949.version = [9, 4, 9]
code_object.processors.gfx949 = { number = 0xee, features = ["xnack"] }
instructions.sopp.s_relax = { op = 0x7f, signature = "none" }
"#;
const ID: &str = "amdgcn-amd-amdhsa--gfx949:xnack-";

fn source() -> String {
    format!(".amdgcn_target \"{ID}\"\ns_relax\ns_endpgm\n")
}

#[test]
fn the_library_finds_it_through_its_registry() {
    // On a machine of its own, only the registry tells its objects from a host's.
    let definition = format!("{DEFINITION}code_object.machine = 0x1234");
    let registry = Definitions::parse("gfx949", &definition).unwrap().registry();
    let target = Target::parse_in(registry, ID).unwrap();
    let emit = |assembler: Assembler| assembler.emit("k.s", &source(), Format::Loadable);
    let file = emit(Assembler::new().registry(registry)).unwrap().output;
    assert_eq!(emit(Assembler::new().target(target)).unwrap().output, file);
    assert_eq!(Object::read_in(registry, &file).unwrap().target, target);
    assert!(!Bundles::recognises_in(registry, &file));

    assert!(Target::parse(ID).is_err() && emit(Assembler::new()).is_err());
    assert!(Object::read(&file).is_err() && Bundles::recognises(&file));

    let directive = format!(".amdgcn_target \"{ID}\"");
    let ir = format!("\"st.asm_directive\"(\"TEXTBLOCK\", {directive:?})\n\"st.s_relax\"()");
    let context = Converter::for_arch(target.arch()).convert(&ir).unwrap();
    assert!(context.warnings().is_empty(), "{}", context.warnings());
}

#[test]
fn the_command_finds_it_through_defs() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let [defs, object, bundle] = ["gfx949", "k.o", "k.bundle"].map(path);
    fs::create_dir(&defs).unwrap();
    fs::write(path("gfx949/arch.toml"), DEFINITION).unwrap();
    let run = |words: &[&str], input: &str| output(&[words, &["--defs", &defs]].concat(), input);

    run(&["asm", "--arch", "gfx949:xnack-", "-o", &object], &source());
    run(&["link", "--bundle", &object, "-o", &bundle], "");
    for file in [&object, &bundle] {
        let listing = run(&["disasm", file], "");
        assert!(listing.contains(ID) && listing.contains("\ts_relax\n"), "{listing}");
        let ir = run(&["ir", "--emit", "ir"], &listing);
        run(&["asm", "-o", &path("again.o")], &run(&["ir", "--passes", "all"], &ir));
        assert!(run(&["disasm", &path("again.o")], "").contains("\ts_relax\n"));
        run(&["check", file], "");
    }
    assert!(refusal(&["disasm", &object], "").contains("unknown processor"));
}
