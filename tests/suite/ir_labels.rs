//! The labels and symbols of the text IR: what it writes must assemble.

use isaform::ErrorKind;
use isaform::asm::Format;
use isaform::gfx1250::ARCH;
use isaform::ir::{Converter, Emitter, Module, PassContext};

use crate::ir::converter;
use crate::pipeline::read;
use crate::programs::assembler;

#[test]
fn what_will_not_assemble_gets_a_warning_at_its_place() {
    let cases = [
        r#""st.asm_directive"(".set", "a b", "1")"#,
        r#""st.asm_directive"(".set", "a", "1 +")"#,
        r#""st.asm_directive"(TEXTBLOCK, ".text\n.bogus")"#,
        r#""st.asm_directive"(IF, ".if 1")"#,
        r#""st.asm_directive"(TEXTBLOCK, "top:")"#,
        r#""st.s_branch"() { mod.label = { label = "no such" } }"#,
        r#""st.s_branch"(far)"#,
        r#""st.s_branch"(nowhere)"#,
        r#"s0 = "st.s_mov_b32"("top@bogus")"#,
        r#"s0 = "st.s_mov_b32"(.Lnowhere)"#,
        r#"s0 = "st.s_mov_b32"(Big)"#,
        r#""":"#,
    ];
    let rest = r#""st.asm_directive"(TEXTBLOCK, ".skip 0x40000\nBig = 1 << 40")"#;
    for case in cases {
        let context = converter().convert(&format!("top:\n{case}\n{rest}\nfar:")).unwrap();
        let places = context.warnings().iter().map(|it| it.location.as_ref().map(|at| at.line));
        assert_eq!(Vec::from_iter(places), [Some(2)], "{case}\n{}", context.warnings());
    }
}

#[test]
fn a_branch_gets_a_warning_only_once_it_is_out_of_range() {
    for (count, warnings) in [(32767, 0), (32768, 1)] {
        let text = format!("\"st.s_branch\"(far)\n{}far:", "\"st.s_nop\"(0)\n".repeat(count));
        assert_eq!(converter().convert(&text).unwrap().warnings().len(), warnings);
    }
}

/// A function that skips one instruction on the way to `head`, which must define `x`.
fn skipping_to(head: &str) -> String {
    let ops = [r#""st.s_cbranch_scc1"(x)"#, r#""st.s_nop"(0)"#, head, r#""st.s_endpgm"()"#];
    format!("st.func @f() {{\n{}\n}}\n", ops.join("\n"))
}

fn code_of(module: &Module) -> Vec<u8> {
    let assembly = Emitter::new().emit(module).unwrap();
    assembler().emit("a.s", &assembly, Format::Raw).unwrap().output
}

#[test]
fn each_function_has_blocks_of_its_own() {
    let expected = crate::objects::code(&["s_cbranch_scc1 1", "s_nop 0", "s_endpgm"]).repeat(3);
    let [block, labelled, label] = ["^x:", "^x: { label }", "x:"];
    for heads in [[block; 3], [labelled; 3], [block, labelled, label], [label, labelled, block]] {
        let texts = heads.map(skipping_to);
        let mut populated = PassContext::new(ARCH);
        texts.iter().for_each(|text| _ = Converter::populate(&mut populated, text).unwrap());
        for context in [converter().convert(&texts.concat()).unwrap(), populated] {
            let module = context.into_module();
            assert_eq!(code_of(&module), expected, "{module}");
            assert_eq!(converter().convert(&module.to_string()).unwrap().into_module(), module);
        }
    }
}

#[test]
fn two_labels_of_one_name_are_an_error_with_both_places() {
    let exported = skipping_to("^x: { label }\n\"st.asm_directive\"(TEXTBLOCK, \".globl x\")");
    let cases = [
        ("x:\n\"st.s_nop\"(0)\nx:".into(), [3, 1]),
        (skipping_to("x:").repeat(2), [10, 4]),
        (exported.repeat(2), [11, 4]),
    ];
    for (text, lines) in cases {
        let error = converter().convert(&text).unwrap_err();
        let first = &error.diagnostics()[0];
        let places = [&first.location, &first.notes[0].1].map(|at| at.as_ref().unwrap().line);
        assert_eq!((first.kind, places), (Some(ErrorKind::Repeated), lines), "{error}");
    }
    let mut context = converter().convert("x:").unwrap();
    let before = context.module().clone();
    assert!(Converter::populate(&mut context, "x:").is_err());
    assert_eq!(*context.module(), before);
    let either = r#""st.asm_directive"(IF, ".if 1")
        x:
        "st.asm_directive"(TEXTBLOCK, ".else")
        x:
        "st.asm_directive"(ENDIF, ".endif")"#;
    assert!(converter().convert(either).unwrap().warnings().is_empty());
}

#[test]
fn a_branch_out_of_a_function_comes_back_whatever_its_blocks_are_called() {
    let source = ".type f, @function\nentry: s_endpgm\nf: s_branch entry";
    let module = read(ARCH, source).into_module();
    let back = converter().convert(&module.to_string()).unwrap().into_module();
    assert_eq!(code_of(&back), crate::objects::code(&["s_endpgm", "s_branch -2"]));
    assert_eq!(back, module);
}
