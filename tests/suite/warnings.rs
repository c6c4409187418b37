//! What assembles, with a warning, because it would not load or run as it reads.

use isaform::asm::{Assembler, Format};
use isaform::diagnostics::Diagnostics;
use isaform::object::{Object, Place, Target};

use crate::objects::EXAMPLE;
use crate::support::{isaform, refusal, try_tool};

fn warnings(source: &str, format: Format) -> Diagnostics {
    Assembler::new().emit("k.s", source, format).unwrap().warnings
}

/// The only warning for the example with `old` replaced, and the lines that it shows.
fn warning_for_edit(old: &str, new: &str) -> String {
    assert!(EXAMPLE.contains(old), "{old}");
    let all = warnings(&EXAMPLE.replacen(old, new, 1), Format::Loadable);
    assert_eq!(all.len(), 1, "{all}");
    all.to_string()
}

#[test]
fn instructions_that_llvm_24_refuses_or_mends() {
    let product = "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]";
    for (arch, line, cause) in [
        ("gfx1250", "v_s_exp_f16 s0, 1.0", Some("lit()")),
        ("gfx1250", "v_s_exp_f16 s0, lit(1.0)", None),
        ("gfx1250", "v_rcp_bf16 v0.l, 2.0", Some("high half")),
        ("gfx1250", "v_rcp_bf16 v0.l, v1.l", None),
        ("gfx1250", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7]", Some("RDNA 4")),
        ("gfx1201", "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7]", None),
        ("gfx1250", &format!("{product} neg_lo:[1,0,0]"), Some("third source")),
        ("gfx1250", &format!("{product} neg_lo:[0,0,1]"), None),
        ("gfx1250", "s_mov_b64 s[0:1], src_private_base", Some("lacks this register")),
        ("gfx942", "v_cubeid_f32 v0, v1, v2, v3", Some("cube map")),
        ("gfx1100", "v_cubeid_f32 v0, v1, v2, v3", None),
    ] {
        let assembler = Assembler::new().target(Target::parse(arch).unwrap());
        let shown = assembler.emit("k.s", line, Format::Raw).unwrap().warnings.to_string();
        assert!(cause.map_or(shown.is_empty(), |it| shown.contains(it)), "{line}: {shown}");
    }
}

#[test]
fn a_kernel_needs_its_entry_sequence() {
    assert!(warnings(EXAMPLE, Format::Loadable).is_empty());
    assert!(warning_for_edit("v_nop", "").contains("lacks the entry sequence"));
}

/// Edits to the example's metadata that LLVM refuses, each with a part of the warning.
const FAULTY_METADATA: [(&str, &str, &str); 4] = [
    (".sgpr_count:", ".sgprs:", "lacks `.sgpr_count`"),
    ("amdhsa.version:", "version:", "lacks `amdhsa.version`"),
    ("by_value", "by_valu", "did you mean `by_value`?"),
    (".vgpr_count: 3", ".vgpr_count: many", "an integer for `.vgpr_count`"),
];

#[test]
fn metadata_is_held_against_its_schema_at_its_line() {
    for (old, new, cause) in FAULTY_METADATA {
        let warning = warning_for_edit(old, new);
        assert!(warning.contains(cause), "{warning}");
        assert!(cause.starts_with("lacks") || warning.contains(new), "{warning}");
    }
    let warning = warning_for_edit("vector_add.kd", "vector_ad.kd");
    assert!(warning.contains(".symbol: vector_ad.kd") && warning.contains("`vector_add.kd`?"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_refuses_that_metadata() {
    let accepts = |source: &str| {
        let options = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1250"];
        try_tool("llvm-mc-22", &options, source).status.success()
    };
    assert!(accepts(EXAMPLE));
    for (old, new, _) in FAULTY_METADATA {
        assert!(!accepts(&EXAMPLE.replacen(old, new, 1)), "{new}");
    }
}

#[test]
fn metadata_is_held_against_the_descriptor() {
    let more = ".amdhsa_group_segment_fixed_size 4096";
    let warning = warning_for_edit(".end_amdhsa_kernel", &format!("{more}\n.end_amdhsa_kernel"));
    let is_shown = |text| warning.lines().any(|line| line.contains('|') && line.contains(text));
    assert!(is_shown(more) && is_shown(".group_segment_fixed_size: 0"), "{warning}");
}

#[test]
fn a_byte_of_metadata_that_is_not_utf_8_is_an_error() {
    let source = b".amdgpu_metadata\n---\nauthor: Ren\xe9\n...\n.end_amdgpu_metadata\n";
    let message = refusal(&["asm", "--emit", "o"], source);
    assert!(message.contains("UTF-8") && message.contains(":3:"), "{message}");
}

#[test]
fn raw_output_names_what_it_leaves_out() {
    let source = "s_endpgm\n.section .rodata\n.asciz \"hi\"\n";
    assert!(warnings(source, Format::Raw).to_string().contains("`.rodata` is left out"));
    assert!(warnings(source, Format::Relocatable).is_empty());
}

#[test]
fn an_external_variable_is_left_to_the_loader() {
    let source = "s_get_pc_i64 s[0:1]\ns_add_nc_u64 s[0:1], s[0:1], outside@gotpcrel+4\n";
    let output = isaform(&["asm", "--emit", "co"], source);
    assert!(output.status.success(), "{output:?}");
    let object = Object::read(&output.stdout).unwrap();
    assert!(object.symbols.iter().any(|it| it.name == "outside" && it.place == Place::Undefined));
}
