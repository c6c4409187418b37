//! The unit tests of `src/asm/check.rs`. They name mnemonics, which nothing in `src/` may.

use std::path::Path;

use isaform_compiler::{Source, compile};
use proc_macro2::Span;
use syn::LitStr;

use super::*;

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

fn processors(folder: &str, only: &str) -> &'static [&'static Arch] {
    let source = Source::Disk { base: root().into(), root: folder.into() };
    compile(&source, None, Some(&[only.into()])).outcome.ok().unwrap().processors
}

fn errors(processors: &[&'static Arch], text: &str) -> Vec<String> {
    let template = Template::parse(&[LitStr::new(text, Span::call_site())]);
    let error = template.and_then(|template| lines(processors, &template)).err();
    error.into_iter().flatten().map(|it| it.to_string()).collect()
}

/// `line` with a hole for each operand that `is_picked` picks.
fn with_holes(arch: &Arch, line: &str, mut is_picked: impl FnMut() -> bool) -> String {
    let line = line.replace('{', "{{").replace('}', "}}");
    let words = line.split_inclusive(' ').enumerate().map(|(index, word)| {
        let operand = word.trim_end_matches([' ', ',']);
        match index > 0 && arch.parse_operand(operand).is_ok() && is_picked() {
            true => word.replacen(operand, &format!("{{hole{index}}}"), 1),
            false => word.into(),
        }
    });
    words.collect()
}

#[test]
fn no_line_that_llvm_has_printed_is_refused_for_its_holes() {
    let processors = processors("defs", "gfx1250");
    let golden = std::fs::read_to_string(root().join("tests/golden/gfx1250.tsv")).unwrap();
    let texts = golden.lines().filter_map(|line| line.split('\t').nth(1));
    let (mut state, mut refused, mut count) = (1_u32, Vec::new(), 0);
    for text in texts.filter(|text| processors[0].parse(text).is_ok()) {
        let coin = || {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            state >> 31 == 0
        };
        for line in
            [with_holes(processors[0], text, || true), with_holes(processors[0], text, coin)]
        {
            count += usize::from(line.contains("{hole"));
            refused.extend(errors(processors, &line));
        }
    }
    assert!(count > 1000, "{count}");
    assert!(refused.is_empty(), "{refused:#?}");

    for line in ["v_mov_b64 v[{a}:{b}], s[{c}:{c}+1]", "ds_load_b32 v{a}, v0 offset:{b}"] {
        assert_eq!(errors(processors, line), [""; 0]);
    }
    for (line, message) in [
        ("v_ad_f32 {a}, {b}, {c}", "did you mean `v_add_f32`"),
        ("v_add_f32 {a}, {b}", "3 operands"),
        ("v_add_f32 {a}, {b}, {c} clam", "did you mean `clamp`"),
        ("v_add_f32 s0, {b}, {c}", "`s0`"),
        ("ds_load_b64 {a}, {a}", "wrong number of registers for `addr`"),
        ("ds_load_b64 {a}, {b} offset:70000", "offset"),
    ] {
        let errors = errors(processors, line);
        assert!(matches!(&errors[..], [only] if only.contains(message)), "{errors:?}");
    }
}

#[test]
fn each_bad_line_gets_its_message() {
    let processors = processors("examples/riscv/rv32im", "rv32im");
    let good = "again: lw {a}, {b}({c})\n{here}: beq {a}, x{b}, again\njal {a}, {here}";
    assert_eq!(errors(processors, good), [""; 0]);
    let lines = [
        ("addi {a}, {a}, 5000", "-2048 to 2047"),
        ("add {a}, {b}", "3 operands"),
        ("top: beq {a}, {b}, tip", "`tip` is not defined; did you mean `top`?"),
        ("top: ecall", "the label `top` is defined twice"),
        ("add {a}, {a}, {a} {a}", "operands"),
    ];
    let found = errors(processors, &lines.map(|it| it.0).join("\n"));
    assert_eq!(found.len(), lines.len(), "{found:#?}");
    for (error, (line, message)) in found.iter().zip(lines) {
        assert!(error.starts_with(&format!("`{line}`: ")) && error.contains(message), "{error}");
    }
    assert!(errors(processors, "addi a0, a0, {1}")[0].contains("a value is `{name}`"));
}

#[test]
fn holes_stand_in_templates_aliases_and_pseudo_instructions() {
    for (folder, good, bad) in [
        (
            "rv64gc",
            "li {a}, {n}\ncall {f}\nlui {a}, %hi({f})\nfadd.d {d}, {d}, {e}, {mode}\nret",
            "mv {a}, {b}, {c}",
        ),
        ("mos6502", "lda ({a}),y\nlda #<{f}\nsta {a},x\nbne {f}", "lda #{a},x"),
    ] {
        let processors = processors(&format!("examples/{folder}"), folder);
        assert_eq!(errors(processors, good), [""; 0]);
        assert_eq!(errors(processors, bad).len(), 1, "{bad}");
    }
}
