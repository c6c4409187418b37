//! Kinds of mistake that other tools make, each with the right answer.

use isaform::ErrorKind;
use isaform::gfx1250::ARCH;

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Checks that `words` are one instruction, which prints as `text` and parses back.
#[track_caller]
fn both_ways(words: &[u32], text: &str) {
    let listing: Vec<_> = ARCH.decoder(&bytes(words)).map(|it| it.to_string()).collect();
    assert_eq!(listing, [text]);
    assert_eq!(*ARCH.parse(text).unwrap().to_bytes(), bytes(words));
}

#[track_caller]
fn refused(text: &str) -> ErrorKind {
    ARCH.parse(text).unwrap_err().kind()
}

#[test]
fn spare_bits_do_not_split_an_instruction() {
    both_ways(
        &[0xCC35_0000, 0x0002_5328, 0xCC33_0000, 0x0402_3108],
        "v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[0:7], v40, v41 spare:0x400000000000000",
    );
    both_ways(
        &[0xD031_0000, 0, 0x7C7C_2824],
        "tensor_load_to_lds s[36:39], s[40:47] spare:0x7c00000000400001",
    );
}

#[test]
fn an_unused_field_is_kept() {
    both_ways(&[0x7E00_0100], "v_nop spare:0x100");
    assert_eq!(refused("v_mov_b32 v0, v1 spare:0x1"), ErrorKind::InvalidModifier);
    assert_eq!(refused("v_nop spare:0x100000000"), ErrorKind::InvalidModifier);
}

#[test]
fn a_long_literal_on_a_short_operand_stays_in_one_piece() {
    let code = bytes(&[0x7E02_02FE, 1, 2]);
    let listing: Vec<_> = ARCH.decoder(&code).map(|it| it.to_string()).collect();
    assert_eq!(listing, [".long 0x7e0202fe, 0x00000001, 0x00000002"]);
}

#[test]
fn an_unknown_opcode_has_the_length_of_its_format() {
    // VOP3 with a literal, VOP1 with DPP, VOP1 alone, and global memory.
    for words in
        [&[0xD7FF_0000, 0xFF, 7][..], &[0x7E01_FEFA, 0], &[0x7E01_FEEB], &[0xEE3F_C000, 0, 0]]
    {
        let code = bytes(&[words, &[0xBFB0_0000]].concat());
        let lengths: Vec<_> =
            ARCH.decoder(&code).map(|it| (it.bytes.len(), it.instruction.is_some())).collect();
        assert_eq!(lengths, [(4 * words.len(), false), (4, true)]);
    }
}

#[test]
fn the_high_half_shows() {
    both_ways(&[0xD532_0801, 0x0002_0702], "v_add_f16_e64 v1.l, v2.h, v3.l op_sel:[1,0,0]");
    assert_eq!(refused("v_add_f16 v1.l, v2.l, v3.l op_sel:[1,0,0]"), ErrorKind::InvalidModifier);
}

#[test]
fn a_literal_has_the_size_asked_for() {
    both_ways(&[0xBE82_01FF, 7], "s_mov_b64 s[2:3], lit(0x7)");
    both_ways(&[0xBE82_01FE, 7, 0], "s_mov_b64 s[2:3], lit64(0x7)");
    assert_eq!(ARCH.parse("s_mov_b64 s[2:3], lit(7)"), ARCH.parse("s_mov_b64 s[2:3], lit(0x7)"));
    assert_eq!(refused("v_fma_f64 v[2:3], lit64(2.0), v[4:5], v[6:7]"), ErrorKind::InvalidOperand);
}

#[test]
fn an_unnamed_delay_parses_back() {
    both_ways(&[0xBF87_000C], "s_delay_alu 12");
    assert_eq!(
        refused("s_delay_alu instid0(VALU_DEP_1) | instid0(VALU_DEP_2)"),
        ErrorKind::Repeated
    );
}

#[test]
fn nothing_is_masked_or_lost() {
    for text in [
        "s_prefetch_data s[0:1], 0, null, 32",
        "s_nop 0x10000",
        "s_setreg_imm32_b32 hwreg(1), 0x100000000",
        "s_mov_b64 s[0:1], lit(0x100000000)",
        "v_add_f64_e64 v[0:1], 0.1, v[0:1]",
        "v_add_nc_u16 v0.l, 1.5, v0.l",
        "v_add_f16 v0.l, 1e10, v0.l",
        "ds_load_b32 v0, v0 offset:65536",
    ] {
        assert_eq!(refused(text), ErrorKind::OutOfRange, "{text}");
    }
    assert_eq!(refused("v_fmamk_f32 v0, lit(0), 1.5, v0"), ErrorKind::InvalidOperand);
    both_ways(&[0xBF56_FF80, 0x3E00], "s_cmp_ge_f16 0, 0x3e00");
    assert_eq!(ARCH.parse("s_cmp_ge_f16 0, 1.5"), ARCH.parse("s_cmp_ge_f16 0, 0x3e00"));
}

#[test]
fn what_llvm_lets_slip_is_refused() {
    assert_eq!(refused("v_cmp_eq_f32 src_scc, v0, v0"), ErrorKind::InvalidOperand);
    assert_eq!(refused("v_cmp_eq_f32 vcc_lo, v0"), ErrorKind::OperandCount);
    assert_eq!(refused("v_s_rcp_f16 s0, v0"), ErrorKind::InvalidOperand);
    assert_eq!(refused("v_lshrrev_b64 v[0:1], s0, s[2:3]"), ErrorKind::Illegal);
    assert_eq!(
        refused("v_dual_dot2acc_f32_f16 v0, v1, v2 :: v_dual_mov_b32 v1, v2"),
        ErrorKind::UnknownMnemonic
    );
}

#[test]
fn a_broken_rule_needs_the_word_unchecked() {
    for text in [
        "v_pk_mul_f32 v[0:1], v[2:3], s[4:5]",
        "v_fma_f32 v0, s0, s1, s2",
        "s_mov_b64 s[1:2], 0",
        "v_dual_mul_f32 v0, v1, v2 :: v_dual_mul_f32 v1, v5, v3",
        "global_load_b32 v0, v[0:1], off scale_offset",
    ] {
        assert_eq!(refused(text), ErrorKind::Illegal, "{text}");
        let marked = format!("{text} unchecked");
        assert_eq!(
            ARCH.decode(&ARCH.parse(&marked).unwrap().to_bytes()).unwrap().to_string(),
            marked
        );
    }
}

#[test]
fn a_long_encoding_of_what_a_short_one_says_keeps_its_length() {
    both_ways(&[0xD580_0000, 0], "v_nop_e64");
    both_ways(
        &[0xCF20_8000, 0x80, 0x0100_0000],
        "v_dual_mov_b32_e96 v0, s0 :: v_dual_mov_b32 v1, 0",
    );
}

#[test]
fn what_only_llvm_refuses_is_legal_but_not_portable() {
    for (scope, portable) in [("SCOPE_SYS", false), ("SCOPE_DEV", true)] {
        let text =
            format!("flat_atomic_add_u32 v0, v[2:3], v1 th:TH_ATOMIC_NT_RETURN scope:{scope}");
        let mut line = isaform::text::Line::new();
        let printed = ARCH.parse(&text).unwrap().print(&mut line, None);
        assert_eq!((line.as_str(), printed.portable), (&*text, portable));
    }
}
