//! Definitions that are read at run time, or that extend the built-in ones from outside.

use std::fs;

use isaform::asm::{Assembler, Format};
use isaform::definitions::Definitions;
use isaform::ir::{Converter, Emitter, PassContext};
use isaform::object::{Object, Target};
use isaform::{Arch, Registry, testing};

use crate::support::{output, refusal};

#[path = "../../compiler/tests/random/generate.rs"]
mod generate;

isaform::define!("tests/defs/gfx1259");

const SIBLING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/defs/gfx1259");

fn toy(body: &str) -> &'static Arch {
    let text = format!("schema = 1\nprocessors.toy = {{}}\nnumbers.n = {{}}\n{body}");
    Definitions::parse("toy", &text).unwrap_or_else(|faults| panic!("{faults}")).arch().unwrap()
}

fn texts(arch: &'static Arch, code: &[u8]) -> Vec<String> {
    testing::check_bytes(arch, code).unwrap();
    arch.decoder(code).map(|it| it.to_string()).collect()
}

#[test]
fn loading_and_the_macro_give_the_same_tables() {
    let (built, loaded) = (gfx1259::ARCH, Definitions::load(SIBLING).unwrap().arch().unwrap());
    let dump = |arch: &'static Arch| {
        let shapes: Vec<_> = arch.shapes.iter().step_by(16).collect();
        format!("{:?}{shapes:?}{:?}{:?}", arch.forms, arch.isa.pipeline, arch.code_object)
    };
    assert!(dump(built) == dump(loaded));
    assert_eq!(loaded.opcodes().len(), isaform::gfx1250::ARCH.opcodes().len() + 1);
}

#[test]
fn the_objects_of_a_new_processor_read_back() {
    let folder = tempfile::tempdir().unwrap();
    let object = folder.path().join("new.co").display().to_string();
    output(&["asm", "--defs", SIBLING, "-o", &object], "s_relax\ns_endpgm");
    let listing = output(&["--defs", SIBLING, "disasm", &object], "");
    assert!(listing.contains("gfx1259") && listing.contains("\ts_relax\n"), "{listing}");
    let (bytes, own) = (fs::read(object).unwrap(), Registry::new(ARCHITECTURES));
    assert!(Object::read(&bytes).is_err() && Object::read_in(own, &bytes).is_ok());
}

#[test]
fn the_command_runs_the_laws_and_reports_faults() {
    let toy = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/defs/toy");
    assert!(output(&["laws", "--defs", toy], "").contains("instructions come back"));
    let faulty = concat!(env!("CARGO_MANIFEST_DIR"), "/compiler/tests/refused/toy");
    let message = refusal(&["list", &format!("--defs={faulty}")], "");
    assert!(message.contains("did you mean `update`?"), "{message}");
}

#[test]
fn forms_are_listed_with_each_line_that_defines_them() {
    let forms = output(&["list", "forms", "--defs", SIBLING], "");
    let line = forms.lines().find(|line| line.contains(" s_nop ")).unwrap();
    assert!(line.starts_with("sopp            0  s_nop"), "{line}");
    assert!(
        line.contains(" defs/rdna/scalar.toml:") && line.ends_with("gfx1259/arch.toml:7"),
        "{line}"
    );
    assert!(output(&["explain", "s_nop", "--defs", SIBLING], "").contains("gfx1259/arch.toml:7"));
}

#[test]
fn a_form_is_named_only_where_another_would_take_its_text() {
    let arch = toy(r#"
        formats.short = { bits = 16, op = "7:0", operands.a.at = "15:8" }
        formats.long = { bits = 24, op = "7:0", operands.a.at = "23:8" }
        families.f.encodings = [{ format = "short", op = 4 }, { format = "long", op = 12 }]
        signatures.address.operands = ["a: n"]
        instructions.f.lda = { op = 0xa1, signature = "address" }"#);
    let code = [0xa5, 5, 0xad, 5, 0, 0xad, 0, 1];
    assert_eq!(texts(arch, &code), ["lda 5", "lda 5 form:long", "lda 256"]);
    assert_eq!(arch.parse("lda 5 form:lng").unwrap_err().help(), Some("did you mean `long`?"));
    let assembler = Assembler::new().target(Target::new(arch).unwrap());
    let ir = PassContext::from_assembly(&assembler, "a.s", "lda 5 form:long")
        .unwrap()
        .module()
        .to_string();
    let back = Converter::for_arch(arch).convert(&ir).unwrap();
    assert!(Emitter::new().emit(back.module()).unwrap().contains("lda 5 form:long"), "{ir}");
}

#[test]
fn parentheses_tell_forms_apart() {
    let arch = toy(r#"
        formats.f = { bits = 16, op = "5:0", operands.k.at = "15:8" }
        signatures.direct = { operands = ["k: n"], fixed = { "7:6" = 0 }, or = ["indirect", "twin"] }
        signatures.indirect = { operands = ["(k: n)"], fixed = { "7:6" = 2 } }
        signatures.twin = { operands = ["k: n"], fixed = { "7:6" = 1 } }
        instructions.f.jmp = { op = 1, signature = "direct" }"#);
    assert_eq!(texts(arch, &[1, 5, 0x81, 5, 0x41, 5]), ["jmp 5", "jmp(5)", "jmp 5 form:twin"]);
    assert_eq!(*arch.parse("jmp (2) + 3").unwrap().to_bytes(), [1, 5]);
}

#[test]
fn a_label_may_be_named_like_a_register_and_64_bits_print_unsigned() {
    let arch = toy(r#"
        registers.t = { prefixes = ["t"], count = 4, names = { eq = 0 } }
        numbers.target = { sign = "signed", branch = { from = 0 } }
        numbers.wide = { sign = "either" }
        formats.f = { bits = 16, op = "7:0", operands.k.at = "15:8" }
        formats.g = { bits = 72, op = "7:0", operands.k.at = "71:8" }
        signatures = { jump.operands = ["k: target"], load.operands = ["k: wide"] }
        instructions.f.go = { op = 1, signature = "jump" }
        instructions.g.ld = { op = 255, signature = "load" }"#);
    let assembler = Assembler::new().target(Target::new(arch).unwrap());
    let code = assembler.emit("toy.s", "t1: go eq\neq: go t1", Format::Raw).unwrap().output;
    assert_eq!(code, [1, 2, 1, 0xfe]);
    assert_eq!(texts(arch, &[0xff; 9]), ["ld 18446744073709551615"]);
}

#[test]
fn items_of_a_list_may_stand_apart_by_blanks() {
    let text = r#"schema = 1
        [layouts.two]
        bits = 8
        fields = { a = { at = "3:0", asm = "a" }, b = { at = "7:4", asm = "b" } }
        styles.asm = { item = "{name}={value}", join = " " }"#;
    assert_eq!(Definitions::parse("two", text).unwrap().layouts()[0].parse("a=1 b=2"), Ok(0x21));
}

/// The compiler's own test tries instructions alone.
#[test]
fn any_bytes_of_random_definitions_come_back_through_a_listing() {
    let texts = (0..150).map(generate::definition);
    let built =
        texts.filter_map(|text| Some((Definitions::parse("toy", &text).ok()?.arch()?, text)));
    let tried = built.map(|(arch, text)| {
        testing::try_any_bytes(arch).unwrap_or_else(|it| panic!("{it}\n{text}"))
    });
    assert!(tried.count() > 40);
}
