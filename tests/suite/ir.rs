//! The text IR: its grammar, its attributes, and the way to assembly and back.

use isaform::asm::Format;
use isaform::gfx1250::{ARCH, VGPR};
use isaform::ir::{Converter, Emitter, ErrorCode, Function, Inst, Item, Module, Op};
use isaform::ir::{Pass, PassContext, PassManager};
use isaform::testing::{Form, Spare, distinct};
use isaform::{ARCHITECTURES, Arch, ErrorKind};

use crate::ordinary_files::as_saved;
use crate::pipeline::{lines, read};
use crate::programs::{assembler, sources};
use crate::support::{isaform, output, refusal};

#[path = "../../examples/convert.rs"]
#[expect(dead_code, reason = "its `main` only prints")]
mod example;

pub const TOUR: &str = include_str!("../programs/tour.stir");

pub fn converter() -> Converter {
    Converter::for_arch(ARCH)
}

/// Each line is an op, `=>`, and the assembly that it stands for.
fn assert_converts(arch: &'static Arch, cases: &str) {
    for (op, assembly) in cases.trim().lines().map(|line| line.split_once("=>").unwrap()) {
        let context = Converter::for_arch(arch).convert(op).unwrap();
        let expected = Inst::parse(arch, assembly).unwrap();
        assert_eq!(lines(context.module()), [expected.to_string()], "{op}");
    }
}

#[test]
fn the_example_prints_what_the_guide_expects() {
    let rule = "// ==================================================";
    let expected = format!(
        "Converted 2 instructions\n\nGenerated Assembly:\n\
         {rule}\n// StinkyTofu Assembly Output\n// Instructions: 2\n{rule}\n\n\
         ds_read_b128 v[0:3], v[40] // issue=4 latency=52\n\
         ds_read_b128 v[4:7], v[40] // issue=4 latency=52\n\n"
    );
    assert_eq!(example::report().unwrap(), expected);
}

#[test]
fn an_op_that_is_no_instruction_prints_back_and_does_not_emit() {
    let op = r#"acc[0:15] = "st.v_mfma_f32_16x16x16_f16"(v6:7, v22:23, acc0:15)"#;
    let printed = r#"acc[0:15] = "st.v_mfma_f32_16x16x16_f16"(v[6:7], v[22:23], acc[0:15])"#;
    assert_eq!(
        output(&["ir", "--emit", "ir"], op),
        format!("st.func @() {{\n^entry:\n  {printed}\n}}\n")
    );
    assert!(
        refusal(&["ir"], op).contains("`v_mfma_f32_16x16x16_f16` is not a gfx1250 instruction")
    );
}

#[test]
fn cycles_come_from_the_tables_unless_the_text_has_its_own() {
    let cases = [
        ("", (1, 56)),
        ("issueCycles = 4", (4, 56)),
        ("issueCycles = -1, latencyCycles = 7.9", (1, 7)),
    ];
    for (attributes, cycles) in cases {
        let op = format!(r#"v[0:3] = "st.ds_load_b128"(v40) {{ {attributes} }}"#);
        let context = converter().convert(&op).unwrap();
        assert_eq!(
            context.module().instructions().map(|it| (it.issue, it.latency)).next(),
            Some(cycles)
        );
        let printed = format!("{{ issueCycles = {}, latencyCycles = {} }}", cycles.0, cycles.1);
        assert!(output(&["ir", "--emit", "ir"], &op).contains(&printed));
    }
}

#[test]
fn operands_and_attributes_become_assembly() {
    assert_converts(
        ARCH,
        r#"
        v[0] = "st.v_mov_b32"(v 1) => v_mov_b32 v0, v1
        v300 = "st.v_add_f32"(-v[513], 010) => v_add_f32 v300, -v513, 10
        s1, SCC0 = "st.s_addc_u32"(s2, 0xffff0000, SCC0) => s_add_co_ci_u32 s1, s2, 0xffff0000
        exec_lo0, SCC0 = "st.s_and_saveexec_b32"(m0) => s_and_saveexec_b32 exec_lo, m0
        exec_lo0 = "st.v_cmpx_eq_u32"(v0, v1) => v_cmpx_eq_u32 v0, v1
        vcc_lo0 = "st.v_cmp_lt_f32"(0.5, v1) => v_cmp_lt_f32 vcc_lo, 0.5, v1
        v0 = "st.v_cndmask_b32"(v1, v2, vcc_lo) => v_cndmask_b32 v0, v1, v2, vcc_lo
        v0 = "st.v_fmac_f32"(v1, 2e3, v0) => v_fmac_f32 v0, v1, 2000.0
        "st.s_cbranch_vccz"(vcc_lo0, 3) => s_cbranch_vccz 3
        hwreg(1,0,2) = "st.s_setreg_IMM32_b32"(3) => s_setreg_imm32_b32 hwreg(1, 0, 2), 3
        s0 = "st.s_mov_b32"(ttmp9) => s_mov_b32 s0, ttmp9
        v[0:1] = "st.ds_load_2addr_b32"(v2) { mod.ds = { na = 2, offset0 = 1, offset1 = 2 } } => ds_load_2addr_b32 v[0:1], v2 offset0:1 offset1:2
        v0 = "st.flat_atomic_add_u32"(v[2:3], v4) { mod.flat = { offset12 = 8, glc = false } } => flat_atomic_add_u32 v0, v[2:3], v4 offset:8 th:TH_ATOMIC_RETURN
        v0 = "st.global_load_b32"(v[2:3], off) { mod.global = { scope = "SCOPE_SE", th = TH_LOAD_NT, offset = -4 } } => global_load_b32 v0, v[2:3], off offset:-4 th:TH_LOAD_NT scope:SCOPE_SE
        v0 = "st.buffer_load_b32"(off, s[4:7], 0) { mod.mubuf = { offen = false, offset12 = 16, nv = true } } => buffer_load_b32 v0, off, s[4:7], null offset:16 nv
        "st.global_wb"() { mod.cache_scope = { scope = SCOPE_SYS } } => global_wb scope:SCOPE_SYS
        s0 = "st.s_load_b32"(s[2:3], s4) { mod.smem = { offset = 0x10, nv = true } } => s_load_b32 s0, s[2:3], s4 offset:16 nv
        v0 = "st.v_fma_f32"(v1, 1.0, v3) { mod.vop3 = { neg_src1 = true, neg_src2 = true, abs_src2 = true, clamp = true, omod = 3 } } => v_fma_f32 v0, v1, neg(1.0), -|v3| clamp div:2
        v0 = "st.v_pk_add_f16"(v1, v2) { mod.vop3p = { op_sel = [1, 0], op_sel_hi = [0, 0], byte_sel = [] } } => v_pk_add_f16 v0, v1, v2 op_sel:[1,0] op_sel_hi:[0,0]
        v0 = "st.v_mov_b32"(v1) { mod.dpp = { dppCtrl = 0, rowMask = 0, boundCtrl = 1, fi = true } } => v_mov_b32 v0, v1 quad_perm:[0,0,0,0] row_mask:0 bound_ctrl:1 fi:1
        v0 = "st.v_mov_b32"(v1) { mod.dpp = { dppCtrl = 0x153, rowMask = 15 } } => v_mov_b32 v0, v1 row_share:3
        v0 = "st.v_mov_b32"(v1) { mod.dpp = { isDPP8 = true, dpp8 = [7,6,5,4,3,2,1,0], boundCtrl = 0 } } => v_mov_b32 v0, v1 dpp8:[7,6,5,4,3,2,1,0]
        v0 = "st.v_add_f16"(v1, v2) { mod.true16 = { dst0 = 1, dst1 = -1, src0 = 0, src1 = 1 } } => v_add_f16 v0.h, v1.l, v2.h
        v[0:7] = "st.v_wmma_f32_16x16x32_f16"(v[8:15], v[16:23], v[0:7]) { mod.mfma = { negLo = [1, 0, 0], reuseB = true, negStr = "" } } => v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7] matrix_b_reuse neg_lo:[1,0,0]
        v[0:7] = "st.v_wmma_scale_f32_16x16x128_f8f6f4"(v[8:15], v[16:31], 0, v40, v41) { mod.matrix_fmt = { scaleFmtB = MATRIX_SCALE_FMT_E4M3, scaleSelA = 1, fmtA = "MATRIX_FMT_FP4" } } => v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:15], v[16:31], 0, v40, v41 matrix_a_fmt:4 matrix_a_scale:1 matrix_b_scale_fmt:2
        "st.s_delay_alu"() { mod.delayalu = { instid0Type = TRANS, instid0Distance = 2, instSkip = 3, instid1Type = SALU, instid1Distance = 0 } } => s_delay_alu instid0(TRANS32_DEP_2) | instskip(SKIP_2)
        "st.s_wait_alu"() { mod.waitalu = { va_vdst = 0, vm_vsrc = 1 } } => s_wait_alu depctr_va_vdst(0) depctr_vm_vsrc(1)
        "st.s_wait_tensorcnt"(1) { mod.swaittensorcnt = { tlcnt = 1 }, mod.exec = { setHi = false } } => s_wait_tensorcnt 1
        "st.s_wait_alu"(depctr_va_vdst(0), depctr_vm_vsrc(1)) => s_wait_alu depctr_va_vdst(0) depctr_vm_vsrc(1)
        s0 = "st.s_mov_b32"(SCC0) => s_mov_b32 s0, src_scc
        v0 = "st.v_add_f32"("|ttmp1|", v2) { mod.vop3 = { neg_src0 = true } } => v_add_f32 v0, -|ttmp1|, v2
        v0 = "st.ds_swizzle_b32"(v1) { mod.ds = { offset = "swizzle(SWAP,8)" } } => ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,8)
    "#,
    );
}

#[test]
fn a_wait_with_no_operand_takes_the_counts_of_its_attribute() {
    assert_converts(
        ARCH,
        r#"
        "st.s_wait_tensorcnt"() { mod.swaittensorcnt = { tlcnt = 1 } } => s_wait_tensorcnt 1
        "st.s_wait_tensorcnt"(2) { mod.swaittensorcnt = { tlcnt = 1 } } => s_wait_tensorcnt 2
        "st.s_wait_asynccnt"() { mod.swaitasynccnt = { asynccnt = 0 } } => s_wait_asynccnt 0
        "st.s_wait_storecnt"() { mod.swaitstorecnt = { storecnt = 3 } } => s_wait_storecnt 3
        "st.s_wait_storecnt"() { mod.swaitcnt = { vscnt = 4 } } => s_wait_storecnt 4
        "st.s_wait_dscnt"() { mod.swaitcnt = { vlcnt = -1, dlcnt = 3, dscnt = 1 } } => s_wait_dscnt 4
        "st.s_wait_kmcnt"() { mod.swaitcnt = { kmcnt = 0 } } => s_wait_kmcnt 0
        "st.s_wait_loadcnt_dscnt"() { mod.swaitcnt = { vlcnt = 2, dlcnt = 1 } } => s_wait_loadcnt_dscnt 0x201
        "st.s_wait_loadcnt_dscnt"() { mod.swaitcnt = { vlcnt = 2 } } => s_wait_loadcnt_dscnt 0x23f
    "#,
    );
}

#[test]
fn a_carry_or_a_mask_that_goes_unsaid_is_in_vcc() {
    assert_converts(
        ARCH,
        r#"
        v0 = "st.v_add_co_u32"(v0, s10) => v_add_co_u32 v0, vcc_lo, v0, s10
        v0 = "st.v_add_co_ci_u32"(v1, s2) => v_add_co_ci_u32 v0, vcc_lo, v1, s2, vcc_lo
        v0 = "st.v_add_co_ci_u32"(v1, v2, s3) => v_add_co_ci_u32 v0, vcc_lo, v1, v2, s3
        v0, s4 = "st.v_add_co_ci_u32"(v1, v2) => v_add_co_ci_u32 v0, s4, v1, v2, vcc_lo
        v0 = "st.v_cndmask_b32"(v1, 0) => v_cndmask_b32 v0, v1, 0, vcc_lo
        "st.v_cmp_lt_f32"(v0, s1) => v_cmp_lt_f32 vcc_lo, v0, s1
        v0 = "st.v_div_scale_f32"(v1, v2, v1) => v_div_scale_f32 v0, vcc_lo, v1, v2, v1
    "#,
    );
    assert!(converter().convert(r#""st.s_mov_b32"(s1)"#).is_err());
}

#[test]
#[cfg(feature = "all-architectures")]
fn older_processors_have_attributes_of_their_own() {
    assert_converts(
        isaform::gfx942::ARCH,
        r#"
        acc0:3 = "st.v_mfma_f32_16x16x16_f16"(v6:7, v22:23, AGPR[0:3]) => v_mfma_f32_16x16x16_f16 a[0:3], v[6:7], v[22:23], a[0:3]
        "st.s_waitcnt"() { mod.swaitcnt = { vlcnt = 1, vscnt = 2, dlcnt = 0, dscnt = -1 } } => s_waitcnt vmcnt(3) lgkmcnt(0)
        v0 = "st.v_mov_b32"(v1) { mod.sdwa = { dst_sel = 7, dst_unused = 1, src0_sel = 2 } } => v_mov_b32 v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:BYTE_0
        v0 = "st.buffer_load_dword"(v1, s[4:7], 0) { mod.mubuf = { offen = true, glc = true, nt = true } } => buffer_load_dword v0, v1, s[4:7], 0 offen sc0 nt
        v0 = "st.v_add_co_u32"(v0, s10) => v_add_co_u32 v0, vcc, v0, s10
    "#,
    );
}

#[test]
fn each_fault_has_its_code_and_its_place() {
    use ErrorCode::{Convert, Parse};
    let cases = [
        ("", Parse, "", "no IR"),
        ("# a\r\"st.s_nop\"(0)\r", Parse, "", "carriage return"),
        (r#"v0 = "st.v_mov_b32"(q[0])"#, Parse, "q", "no class of registers"),
        (r#"v[3:1] = "st.v_mov_b32"(v1)"#, Parse, "v[3:1]", "lowest"),
        (r#"v0 = "st.v_mov_b32"(v1) ; note"#, Parse, ";", "found `;`"),
        ("v0 = v_mov_b32(v1)", Parse, "v_mov_b32", "in quotes"),
        (r#"v0 = "st.v_mov_b32(v1)"#, Parse, "\"", "never closed"),
        (r#""st.s_nop"(0) { issueCycles = 1, issueCycles = 2 }"#, Parse, "issueCycles", "twice"),
        ("st.func @f() {\n^a: { alignment = 4 }\n}", Parse, "a", "only a label"),
        ("st.func @f() {\n^a:\n^a:\n}", Parse, "a", "already"),
        ("st.func @f() {\n^a:\n Successors: ^b\n}", Convert, "b", "no block"),
        (r#"v0 = "st.v_mov_b33"(v1)"#, Convert, r#""st.v_mov_b33""#, "not a gfx1250 instruction"),
        (r#"acc0 = "st.v_mov_b32"(v1)"#, Convert, "acc0", "no register"),
        (r#""st.v_mov_b32"(v0, v1)"#, Convert, "v0", "no source"),
        (r#"v0 = "st.ds_store_b32"(v1)"#, Convert, "v0", "no result"),
        (r#"v0 = "st.v_add_f32"(v1, v2, v0)"#, Convert, "", "operand"),
        (
            r#"v0 = "st.v_mov_b32"("v1 // lost") { mod.vop3 = { clamp = false } }"#,
            Convert,
            r#""v1 // lost""#,
            "more than",
        ),
        (
            r#"v0 = "st.ds_load_b32"(v1) { mod.ds = { gds = true } }"#,
            Convert,
            "gds",
            "no modifier `gds`",
        ),
        (r#"v0 = "st.ds_load_b32"(v1) { mod.ds = { ofset = 4 } }"#, Convert, "ofset", "no key"),
        (r#"v0 = "st.ds_load_b32"(v1) { mod.lds = { offset = 4 } }"#, Convert, "mod.lds", "has no"),
        (
            r#"v0 = "st.v_rcp_f32"(v1) { mod.vop3 = { neg_src1 = true } }"#,
            Convert,
            "neg_src1",
            "no such operand",
        ),
        (r#""st.s_nop"() { mod.waitalu = { va_vdst = 0 } }"#, Convert, "mod.waitalu", "is not for"),
        (
            r#""st.s_delay_alu"() { mod.delayalu = { instid0Type = VALU, instid0Distance = 5 } }"#,
            Convert,
            "mod.delayalu",
            "",
        ),
        (r#""st.s_nop"(0) { latencyCycles = 70000 }"#, Convert, "latencyCycles", "65535"),
        (
            r#"v0 = "st.ds_load_b32"(v1) { mod.ds = { offset = 70000 } }"#,
            Convert,
            "offset",
            "not valid",
        ),
        (r#"v0 = "st.v_add_f32"(v1, v[2:3])"#, Convert, "v[2:3]", "wrong number"),
        (r#"v0 = "st.v_fma_f32"(one, two, v1)"#, Convert, "two", "only one symbol"),
        (
            r#""st.s_wait_dscnt"() { mod.swaitcnt = { vlcnt = 0 } }"#,
            Convert,
            "vlcnt",
            "does not wait",
        ),
        (
            r#""st.s_wait_loadcnt_dscnt"() { mod.swaitcnt = { dlcnt = 64 } }"#,
            Convert,
            "dlcnt",
            "0 to 63",
        ),
        (
            r#""st.asm_directive"(".set", "sym")"#,
            Convert,
            r#""st.asm_directive"(".set", "sym")"#,
            "no value",
        ),
    ];
    for (text, code, marked, phrase) in cases {
        let error = converter().convert(text).expect_err(text);
        let first = &error.diagnostics()[0];
        assert_eq!(error.code(), code, "{error}");
        assert!(first.message.contains(phrase), "{error}");
        assert!(marked.is_empty() || first.location.as_ref().unwrap().text() == marked, "{error}");
    }
    let error = converter().convert("\"st.a\"()\n\"st.s_nop\"(0)\n  \"st.b\"()").unwrap_err();
    let places = error.diagnostics().iter().map(|it| (it.kind, it.location.as_ref().unwrap().line));
    assert_eq!(Vec::from_iter(places), [1, 3].map(|line| (Some(ErrorKind::UnknownMnemonic), line)));
    assert_eq!(Converter::by_version([9, 9, 9]).unwrap_err().code() as u8, 1);
}

#[test]
fn what_is_ignored_gets_a_warning() {
    let cases = [
        (r#""st.s_nop"(0) { latency = 3 }"#, "`latency` is ignored"),
        (r#""st.s_nop"(0) { mod.mfma = { negStr = "x" } }"#, "retired"),
        (r#""st.s_branch"(nowhere)"#, "no label `nowhere`"),
    ];
    for (text, phrase) in cases {
        assert!(
            converter().convert(text).unwrap().warnings().to_string().contains(phrase),
            "{text}"
        );
    }
}

#[test]
fn a_set_with_no_value_prints_back() {
    let op = r#""st.asm_directive"(".set", "sym")"#;
    assert!(output(&["ir", "--emit", "ir"], op).contains(op));
}

#[test]
fn a_module_comes_back_through_its_text() {
    let parsed = converter().parse(TOUR).unwrap();
    assert_eq!((parsed.name.as_deref(), parsed.functions.len()), (Some("a tour"), 2));
    assert_eq!(converter().parse(&parsed.to_string()).unwrap(), parsed);
    let checked = converter().check(&parsed).unwrap().into_module();
    assert_eq!(converter().convert(&checked.to_string()).unwrap().into_module(), checked);
    assert_eq!(checked.instructions().filter(|it| it.tokens() == [1, 3]).count(), 1);
    let empty = Module::<Op>::default();
    assert_eq!(converter().parse(&empty.to_string()).unwrap(), empty);
}

#[test]
fn every_form_comes_back_through_the_ir() {
    for arch in distinct(ARCHITECTURES).filter(|arch| arch.is_in_usual_mode()) {
        let converter = Converter::for_arch(arch);
        for form in Form::all(arch) {
            let spare = if form.index() % 4 == 0 { Spare::Random } else { Spare::Usual };
            let inst = Inst::new(form.sample(spare, form.index() as u64).unwrap());
            let text = Op::from(&inst).to_string();
            let back = converter.convert(&text).unwrap_or_else(|error| panic!("{inst}\n{error}"));
            assert_eq!(back.module().instructions().next(), Some(&inst), "{arch}: {text}");
        }
    }
}

#[test]
fn whole_sources_come_back_through_the_ir() {
    let wrapped = (
        "wrapped".into(),
        "v_add_f32_e64 v0, -|late|, v1\ns_mov_b64 s[0:1], lit(late)\nlate = 99".into(),
    );
    for (name, source) in sources().into_iter().chain([wrapped]) {
        let module =
            PassContext::from_assembly(&assembler(), &name, &source).unwrap().into_module();
        let back = converter().convert(&module.to_string()).unwrap();
        assert!(!back.warnings().to_string().contains("not assemble"), "{}", back.warnings());
        let back = back.into_module();
        assert_eq!(back, module, "{name}");
        let object =
            |text: &str| assembler().emit(&name, text, Format::Relocatable).unwrap().output;
        let [ours, theirs] =
            [&Emitter::new().emit(&back).unwrap(), &source].map(|text| object(text));
        crate::programs::assert_same_object(&ours, &theirs, &name);
    }
}

#[test]
fn the_emitter_has_its_options() {
    let context = read(ARCH, "top: // here\nv_nop spare:0x100\nv_mov_b64 v[6:7], v[8:9] // copy\n");
    let emit = |change: fn(&mut Emitter)| {
        let mut emitter = Emitter::new();
        change(&mut emitter);
        emitter.emit(context.module()).unwrap()
    };
    let usual = format!(
        "{:51}/// here\n    v_nop spare:0x100\n{:51}// copy\n",
        "top:", "    v_mov_b64_e32 v[6:7], v[8:9]"
    );
    assert_eq!(emit(|_| {}), usual);
    assert_eq!(
        emit(|it| (it.comments, it.blank_lines, it.indent) = (false, true, 0)),
        "top:\nv_nop spare:0x100\n\nv_mov_b64_e32 v[6:7], v[8:9]\n\n"
    );
    let text = emit(|it| {
        (it.cycles, it.portable, it.comment_column) = (true, true, 0);
        it.names.push(("sum".into(), VGPR.range(4..=7)));
    });
    assert_eq!(
        text,
        ".set sum, 4\ntop: /// here\n    .long 0x7e000100 // v_nop spare:0x100, issue=1 latency=5\n    \
         v_mov_b64_e32 v[sum+2:sum+3], v[8:9] // issue=1 latency=5, copy\n"
    );
}

#[test]
fn registers_are_spelt_and_nothing_else_is() {
    let cases = [
        (r#"v_add_f32 v0, "v1", v1"#, r#"v_add_f32 v[r+0], "v1", v[r+1]"#),
        ("v_fma_f32 v1, -v1, |v1|, s1", "v_fma_f32 v[r+1], -v[r+1], |v[r+1]|, s[1]"),
        ("v_add_f16 v1.h, v1.l, v2.h", "v_add_f16 v1.h, v1.l, v2.h"),
        (
            "v_dual_mov_b32 v0, v9 :: v_dual_mov_b32 v9, v0",
            "v_dual_mov_b32 v[r+0], v[9] :: v_dual_mov_b32 v[9], v[r+0]",
        ),
        ("s_set_vgpr_msb 0x40\nv_mov_b32 v256, v0", "v_mov_b32 v[far+0-256] /*v256*/, v[r+0]"),
    ];
    let mut emitter = Emitter::stinkytofu();
    emitter.cycles = false;
    emitter.names = vec![("r".into(), VGPR.range(0..=3)), ("far".into(), VGPR.at(256))];
    for (source, expected) in cases {
        let text = emitter.emit(read(ARCH, source).module()).unwrap();
        assert_eq!(text.lines().last(), Some(expected));
    }
}

#[test]
fn a_name_for_registers_keeps_its_number() {
    let named = ["ir", "--name", "sum=v[4:7]"];
    for source in ["sum: v_mov_b32 v4, 0", ".set sum, 9\nv_mov_b32 v4, 0"] {
        assert!(refusal(&named, source).contains("another value"), "{source}");
    }
    let twice = [&named[..], &["--name", "sum=s0"]].concat();
    assert!(refusal(&twice, "v_mov_b32 v4, s0").contains("another number"));
    let once = output(&named, "v_mov_b32 v4, 0");
    assert!(output(&named, once).contains("v[sum+0]"));
}

#[test]
fn text_in_comments_and_labels_stays_text() {
    let ir = r#""a\n.byte 1":
        "st.s_nop"(0) { comment = "\n.byte 2" }
        "st.comment"("\r.byte 3")"#;
    let assembly = Emitter::new().emit(converter().convert(ir).unwrap().module()).unwrap();
    assert_eq!(assembler().emit("a.s", &assembly, Format::Raw).unwrap().output, [0, 0, 0x80, 0xbf]);
}

#[test]
fn populating_appends_all_or_nothing() {
    let mut context = PassContext::new(ARCH);
    assert_eq!(Converter::populate(&mut context, r#""st.s_nop"(1)"#), Ok(1));
    assert!(Converter::populate(&mut context, "\"st.s_nop\"(2)\n\"st.s_nope\"()").is_err());
    assert_eq!(Converter::populate(&mut context, "\n\"st.s_nop\"(3)"), Ok(1));
    let module = context.module();
    assert_eq!(
        (lines(module), module.functions.len()),
        (vec!["s_nop 1".into(), "s_nop 3".into()], 1)
    );
    let last = module.locate(module.instructions().last().unwrap().origin).unwrap();
    assert_eq!((last.line, last.text()), (2, r#""st.s_nop"(3)"#));
}

#[test]
fn a_pass_of_ones_own_runs_on_another_thread() {
    struct DropNops;
    impl Pass for DropNops {
        fn name(&self) -> &str {
            "drop-nops"
        }
        fn run(&self, function: &mut Function, _: &mut PassContext) -> isaform::Result<()> {
            let is_nop = |item: &Item| item.inst().is_some_and(|it| it.role() == Some("nop"));
            function.blocks.iter_mut().for_each(|block| block.items.retain(|it| !is_nop(it)));
            Ok(())
        }
    }
    let (converter, mut manager) = (converter(), PassManager::new());
    manager.add(DropNops);
    let work = || {
        let mut context = converter.convert("\"st.s_nop\"(0)\n\"st.s_endpgm\"()").unwrap();
        manager.run(&mut context).map(|()| context)
    };
    let context = std::thread::scope(|scope| scope.spawn(work).join().unwrap()).unwrap();
    assert_eq!(lines(context.module()), ["s_endpgm"]);
}

#[test]
fn ir_converts_however_it_is_saved() {
    let clean = output(&["ir"], TOUR);
    let more = [
        ("Latin-1 in a comment", [b"# gr\xf6\xdfe\n", TOUR.as_bytes()].concat()),
        ("tabs and blank lines", TOUR.replace("\n  ", "\n\n\t").into()),
        ("upper case", TOUR.replace("st.ds_load_b64", "st.DS_LOAD_B64").into()),
    ];
    for (how, bytes) in as_saved(TOUR).into_iter().chain(more) {
        assert_eq!(output(&["ir"], bytes), clean, "{how}");
    }
    assert_eq!(isaform(&["ir", "--passes", "shedule"], TOUR).status.code(), Some(2));
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_reads_what_is_emitted() {
    let high = "v300 = \"st.v_add_f32\"(v513, v1)\n\"st.s_endpgm\"()";
    for ir in [TOUR, include_str!("../../examples/matrix_loop.stir"), high] {
        for options in [&["--cycles"][..], &["--style", "stinkytofu"], &["--name", "tile=v[0:200]"]]
        {
            let text = output(&[&["ir", "--passes", "all"], options].concat(), ir);
            let ours = assembler().emit("a.s", &text, Format::Relocatable).unwrap().output;
            crate::programs::assert_same_object(
                &ours,
                &crate::objects::llvm_object("gfx1250", &text),
                &text,
            );
        }
    }
}

#[test]
fn a_range_that_high_bits_take_past_the_last_register_comes_back_unchecked() {
    let code = crate::objects::code(&["s_set_vgpr_msb 0xff", "ds_load_b128 v[254:257], v0"]);
    let text = Module::from_code(ARCH, &code).to_string();
    assert!(text.contains("v[1022:1025]") && text.contains("unchecked = true"), "{text}");
    let converter = Converter::for_arch(ARCH);
    assert_eq!(converter.convert(&text).unwrap().module().to_string(), text);
    for wrong in [text.replace("unchecked = true", ""), text.replace("1022:1025", "1024:1027")] {
        let error = converter.convert(&wrong).unwrap_err().to_string();
        assert!(error.contains("goes past the last register"), "{error}");
    }
}
