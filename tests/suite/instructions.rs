//! The instruction API, as a user of the library meets it.

use isaform::gfx1250::{ARCH, Op, SGPR, VGPR};
use isaform::{
    Access, Arch, Class, Decoder, Error, ErrorKind, Half, Instruction, List, Modifier, Opcode,
    Operand, Statement,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn parse(text: &str) -> Instruction {
    ARCH.parse(text).unwrap()
}

#[test]
fn an_instruction_is_a_small_plain_value() {
    fn shareable<T: Send + Sync>() {}
    fn plain<T: Copy + Send + Sync>() -> usize {
        size_of::<T>()
    }
    assert!(plain::<Instruction>() <= 40);
    shareable::<(Arch, Opcode, Statement, Error, Decoder<'_>)>();
}

#[test]
fn a_mnemonic_is_found_by_any_of_its_names() {
    for name in ["v_max_num_f32", "v_max_f32", "V_MAX_F32_E64"] {
        assert_eq!(ARCH.mnemonic(name).unwrap().opcode(), Op::VMaxNumF32);
    }
    assert_eq!(Opcode::from(Op::VMaxNumF32).aliases().collect::<Vec<_>>(), ["v_max_f32"]);
    assert_eq!(Op::try_from(parse("s_endpgm").opcode()), Ok(Op::SEndpgm));
    assert_eq!(ARCH.mnemonic("v_max"), None);
}

#[test]
fn the_builder_chooses_the_shortest_encoding() {
    let add = |last: Operand| {
        Statement::new(Op::VAddF32).operand(VGPR.at(0)).operand(1.5).operand(last).encode().unwrap()
    };
    assert_eq!(add(VGPR.at(1).into()), parse("v_add_f32_e32 v0, 1.5, v1"));
    assert_eq!(
        add(Operand::from(SGPR.at(1)).absolute().negated()),
        parse("v_add_f32_e64 v0, 1.5, -|s1|")
    );
}

#[test]
fn the_builder_takes_pairs_and_modifiers_in_any_order() {
    let pair = Statement::new(Op::VDualMovB32)
        .operand(VGPR.at(0))
        .operand(1)
        .paired_with(Op::VDualMovB32)
        .operand(VGPR.at(1))
        .operand(2);
    assert_eq!(pair.encode(), Ok(parse("v_dual_mov_b32 v0, 1 :: v_dual_mov_b32 v1, 2")));

    let packed = (0..3).fold(Statement::new(Op::VPkAddF16), |it, index| it.operand(VGPR.at(index)));
    let packed = packed
        .modifier(Modifier::flag("clamp"))
        .modifier(Modifier::new("neg_lo", List::new(&[0, 1]).unwrap()));
    assert_eq!(packed.encode(), Ok(parse("v_pk_add_f16 v0, v1, v2 neg_lo:[0,1] clamp")));

    let flood = (0..100).fold(Statement::new(Op::SNop), |it, _| it.operand(0));
    assert_eq!(flood.encode().unwrap_err().kind(), ErrorKind::OperandCount);
}

#[test]
fn replacing_an_operand_keeps_the_rest() {
    let cases: [(&str, usize, Operand, &str); 5] = [
        (
            "v_mov_b32_e64 v0, v1 spare:0x20000000000",
            1,
            0x1234.into(),
            "v_mov_b32_e64 v0, 0x1234 spare:0x20000000000",
        ),
        ("v_mov_b32_e32 v0, 0x1234", 1, SGPR.at(3).into(), "v_mov_b32_e32 v0, s3"),
        (
            "v_fma_f32 v0, 0x1234, 0x1234, -v1",
            1,
            VGPR.at(7).into(),
            "v_fma_f32 v0, v7, 0x1234, -v1",
        ),
        (
            "v_add_f16_e64 v0.l, v1.h, v2.l",
            1,
            VGPR.at(3).with_half(Half::Low).into(),
            "v_add_f16_e64 v0.l, v3.l, v2.l",
        ),
        ("s_load_b32 s0, s[0:1], 4", 2, 8.into(), "s_load_b32 s0, s[0:1], 0x8"),
    ];
    for (before, index, operand, after) in cases {
        assert_eq!(parse(before).with_operand(index, operand).unwrap().to_string(), after);
    }
}

#[test]
fn an_operand_that_does_not_fit_is_not_put_in() {
    let kind = |text, index, operand: Operand| {
        parse(text).with_operand(index, operand).unwrap_err().kind()
    };
    assert_eq!(kind("v_add_f32_e32 v0, v1, v2", 2, SGPR.at(0).into()), ErrorKind::InvalidOperand);
    assert_eq!(
        kind("v_fma_f32 v0, 0x1234, 0x1234, v1", 1, 0x999.into()),
        ErrorKind::InvalidOperand
    );
    assert_eq!(kind("v_fma_f32 v0, s0, s1, v1", 3, SGPR.at(2).into()), ErrorKind::Illegal);
    assert_eq!(
        kind("v_dual_mov_b32 v0, 1 :: v_dual_mov_b32 v1, 2", 0, VGPR.at(3).into()),
        ErrorKind::InvalidOperand
    );
    assert_eq!(kind("s_endpgm", 4, 0.into()), ErrorKind::OperandCount);
}

#[test]
fn encoding_into_a_buffer_checks_its_room() {
    let mut buffer = [0xaa; 6];
    assert_eq!(parse("s_endpgm").encode_into(&mut buffer), Ok(4));
    assert_eq!(buffer, [0, 0, 0xb0, 0xbf, 0xaa, 0xaa]);
    assert_eq!(
        parse("s_mov_b32 s0, 100").encode_into(&mut buffer).unwrap_err().kind(),
        ErrorKind::Truncated
    );
    assert_eq!(ARCH.decode(&[0xff, 0, 0x80, 0xbe, 1]).unwrap_err().kind(), ErrorKind::Truncated);
}

#[test]
fn it_knows_what_it_reads_and_writes() {
    for (text, reads, writes) in [
        ("v_fmac_f32 v0, s1, v2", "[v0, s1, v2, exec, mode]", "[v0]"),
        ("v_cmpx_eq_u32 v0, v1", "[v0, v1, exec]", "[exec]"),
        ("v_add_co_ci_u32 v0, v1, v2", "[v1, v2, vcc_lo, exec]", "[v0, vcc_lo]"),
        ("v_mov_b16 v0.h, v1.l", "[v0.h, v1.l, exec]", "[v0.h]"),
        ("s_and_saveexec_b32 s0, s1", "[s1, exec]", "[s0, scc, exec]"),
        ("s_cbranch_vccz 0", "[vcc]", "[]"),
        ("global_store_b64 v[0:1], v[2:3], off", "[v[0:1], v[2:3], exec]", "[]"),
    ] {
        let instruction = parse(text);
        assert_eq!(format!("{:?}", instruction.reads().collect::<Vec<_>>()), reads, "{text}");
        assert_eq!(format!("{:?}", instruction.writes().collect::<Vec<_>>()), writes, "{text}");
    }
    let first = parse("v_writelane_b32 v0, s0, 1").operands().next().unwrap();
    assert_eq!((first.name, first.access), ("vdst", Access::ReadWrite));
}

#[test]
fn counters_and_cycles_can_depend_on_modifiers() {
    let counts = |text, counter| parse(text).counters().contains(&counter);
    let (plain, returning) = (
        "global_atomic_add_u32 v0, v1, s[0:1]",
        "global_atomic_add_u32 v2, v0, v1, s[0:1] th:TH_ATOMIC_RETURN",
    );
    assert!(counts(plain, "storecnt") && !counts(plain, "loadcnt"));
    assert!(counts(returning, "loadcnt") && !counts(returning, "storecnt"));
    assert!(parse(plain).opcode().is(Class::Atomic));

    let latency = |text| parse(text).timing().latency;
    assert_eq!(latency("v_wmma_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], 0"), 8);
    assert_eq!(
        latency(
            "v_wmma_f32_16x16x128_f8f6f4 v[0:7], v[8:15], v[24:31], 0 matrix_a_fmt:4 matrix_b_fmt:4"
        ),
        4
    );
    assert_eq!(latency("ds_load_b128 v[0:3], v0"), 56);
    assert_eq!(parse("global_load_b32 v0, v0, s[0:1]").timing().source, "llvm-mca");
}

#[test]
fn an_error_points_at_its_cause_and_says_what_would_do() {
    for (text, place, words) in [
        ("v_ad_f32 v0, v1, v2", "v_ad_f32", "did you mean `v_add_f32`?"),
        ("v_add_f32 v0, v1, v2 clmap", "clmap", "did you mean `clamp`?"),
        ("v_add_f32 v0, v1, v2 mul:2 clamp", "clamp", "must come before `mul`"),
        ("v_add_f32 v0, v1, v2 clamp clamp", "clamp", "earlier modifier"),
        ("v_add_f32 v0, v1, v2, v3", "v3", "takes 3 operands, not 4"),
        ("v_add_f32 v0, v1, v256", "v256", "v0 to v255"),
        ("s_load_b64 s[0:2], s[0:1], 0", "s[0:2]", "wrong number of registers"),
        ("s_mov_b64 s[0:1], s[3:4]", "s[3:4]", "multiple of 2"),
        ("s_mov_b32 s0, count", "count", "not defined"),
        (
            "global_load_b32 v0, v0, s[0:1] scope:SCOPE_SYSS",
            "SCOPE_SYSS",
            "did you mean `SCOPE_SYS`?",
        ),
        (
            "global_atomic_add_u32 v2, v0, v1, s[0:1]",
            "global_atomic_add_u32",
            "th:TH_ATOMIC_RETURN",
        ),
        ("s_mov_b32\u{a0}s0, 1", "\u{a0}", "\\u{a0}"),
    ] {
        let error = ARCH.parse(text).unwrap_err();
        assert_eq!(&text[error.span().range()], place, "{text}: {error}");
        assert!(error.to_string().contains(words), "{text}: {error}");
    }
}

#[test]
fn expressions_follow_the_gnu_assembler() {
    for (expression, value) in [
        ("1+2<<3", 17),
        ("1|2+1", 4),
        ("2>1", -1),
        ("2&&1", 1),
        ("-8>>60", 15),
        ("010", 8),
        ("0b101", 5),
    ] {
        assert_eq!(
            parse(&format!("s_mov_b32 s0, {expression}")).operand(1),
            Some(value.into()),
            "{expression}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_text_is_refused_or_obeys_the_laws(
        (line, at, cut) in (any::<prop::sample::Index>(), any::<prop::sample::Index>(), 0..6usize),
        patch in "[-|,:()\\[\\] .vs0-9x/*é]{0,4}|lit\\(|99999999999999999999",
    ) {
        static LINES: std::sync::LazyLock<Vec<&str>> = std::sync::LazyLock::new(|| include_str!("../golden/gfx1250.tsv").lines().collect());
        let mut text = line.get(&LINES).split_once('\t').unwrap().1.to_owned();
        let at = at.index(text.len());
        text.replace_range(at..text.len().min(at + cut), &patch);
        match ARCH.parse(&text) {
            Ok(instruction) => isaform::testing::check_instruction(&instruction).unwrap(),
            Err(error) => prop_assert!(text.get(error.span().range()).is_some(), "{text}: {error:?}"),
        }
    }
}

#[test]
fn words_given_for_bytes_are_pointed_out() {
    let arch = isaform::gfx1100::ARCH;
    let words = isaform::text::parse_hex("CC0F0001 18020702").unwrap();
    let error = arch.decode_exactly(&words).unwrap_err();
    assert!(error.help().unwrap().ends_with("write `01000fcc02070218`"), "{error}");
    assert_eq!(arch.decode_exactly(&[0, 0, 0x80, 0xbf, 0]).unwrap_err().help(), None);
}
