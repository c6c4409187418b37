//! Structured immediates: every value in every style, known texts, refusals, and LLVM's opinion.

use std::collections::HashSet;

use isaform::ARCHITECTURES;
use isaform::ErrorKind::{self, OutOfRange, Repeated, Syntax, UnknownName};
use isaform::expr::Scope;
use isaform::gfx1250::{Hwreg, SDelayAlu, SVersion, SWaitAlu, SWaitLoadcntDscnt, Sendmsg, Swizzle};
use isaform::layout::{Layout, Style};
use isaform::text::Cursor;

use crate::support::run_tool;

const WAIT: &Layout = SWaitAlu::LAYOUT;
const DELAY: &Layout = SDelayAlu::LAYOUT;

#[test]
fn every_value_comes_back_in_every_style() {
    let all = ARCHITECTURES.iter().flat_map(|arch| arch.layouts()).chain(isaform::ptx::LAYOUTS);
    // Processors share the layouts that are equal.
    let mut seen = HashSet::new();
    for layout in all.filter(|&&layout| seen.insert(std::ptr::from_ref(layout))) {
        for style in layout.styles().filter(|&style| style != Style::Number) {
            for value in (0..=layout.max().min(0xffff)).filter(|&it| layout.check(it).is_ok()) {
                let text = layout.display(value, style).to_string();
                assert_eq!(layout.parse(&text), Ok(value), "{} `{text}`", layout.name());
            }
        }
    }
}

#[test]
fn values_print_as_documented() {
    let cases = [
        (WAIT, Style::Mir, 8167, ".VaVdst_1_VmVsrc_1"),
        (WAIT, Style::Mir, 8071, ".VaVdst_1_VmVsrc_1_Spare_0"),
        (WAIT, Style::Mir, 65535, ".AllOff"),
        (WAIT, Style::Mir, 96, ".VaVdst_0_VaSdst_0_VaSsrc_0_HoldCnt_0_VmVsrc_0_VaVcc_0_SaSdst_0"),
        (WAIT, Style::Asm, 8071, "depctr_va_vdst(1) depctr_vm_vsrc(1)"),
        (WAIT, Style::Asm, 8167, "0x1fe7"),
        (WAIT, Style::Number, 8167, "8167"),
        (DELAY, Style::Mir, 0x91, ".id0_VALU_DEP_1_skip_NEXT_id1_VALU_DEP_1"),
        (DELAY, Style::Mir, 2048, "2048"),
        (DELAY, Style::Asm, 0x91, "instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)"),
        (DELAY, Style::Asm, 12, "12"),
        (SWaitLoadcntDscnt::LAYOUT, Style::Mir, 0x102, ".Loadcnt_1_Dscnt_2"),
        (Hwreg::LAYOUT, Style::Asm, 0xf801, "hwreg(HW_REG_WAVE_MODE)"),
        (Hwreg::LAYOUT, Style::Asm, 0x3f, "hwreg(63, 0, 1)"),
        (Sendmsg::LAYOUT, Style::Asm, 0x101, "257"),
        (Swizzle::LAYOUT, Style::Asm, 0x906, "swizzle(BITMASK_PERM,\"01pi0\")"),
        (SVersion::LAYOUT, Style::Asm, 0x4009, "UC_VERSION_GFX12|UC_VERSION_W32_BIT"),
    ];
    for (layout, style, value, text) in cases {
        assert_eq!(layout.display(value, style).to_string(), text);
        assert_eq!(layout.parse(text), Ok(value));
    }
}

#[test]
fn other_spellings_are_read() {
    let cases = [
        (WAIT, "depctr_vm_vsrc(0) & depctr_va_vdst(3)", 0x3f83),
        (WAIT, "depctr_va_vdst (1+1),depctr_sa_sdst(0)", 0x2f9e),
        (WAIT, "depctr_va_vdst(15)", 0xff9f),
        (WAIT, "\t.VmVsrc_1_VaVdst_1 ; comment\r\n", 8167),
        (WAIT, "-1", 0xffff),
        (DELAY, "instskip(NEXT)|instid0( VALU_DEP_1 )", 0x11),
        (Hwreg::LAYOUT, "hwreg(HW_REG_MODE)", 0xf801),
        (Hwreg::LAYOUT, "hwreg(26,0,2)", 0x81a),
        (Hwreg::LAYOUT, "{size: 3, id: 1, offset: 2}", 0x1081),
        (Sendmsg::LAYOUT, "sendmsg(1)", 1),
        (Sendmsg::LAYOUT, "sendmsg(1,7,3)", 881),
        (Swizzle::LAYOUT, "swizzle(REVERSE, 1+1)", 0x41f),
        (SVersion::LAYOUT, "4 | UC_VERSION_W32_BIT", 0x4004),
    ];
    for (layout, text, value) in cases {
        assert_eq!(layout.parse(text), Ok(value), "{text}");
    }
}

#[test]
fn errors_point_at_the_fault() {
    let cases: [(_, _, ErrorKind, _); 19] = [
        (WAIT, ".VaVdst_15", OutOfRange, "15"),
        (WAIT, ".VaVdst_1_VmVsrc_9", OutOfRange, "9"),
        (WAIT, ".VaVdst_1_Spare_3", OutOfRange, "3"),
        (WAIT, ".VaVdst_1_Bogus_1", UnknownName, "Bogus_1"),
        (WAIT, ".Bogus_1", UnknownName, "Bogus_1"),
        (WAIT, ".VaVdst_1_VaVdst_2", Repeated, "VaVdst_2"),
        (WAIT, "depctr_va_vdst(16)", OutOfRange, "16"),
        (WAIT, "depctr_va_vdst(1/0)", OutOfRange, "1/0"),
        (WAIT, "depctr_va_vdsx(1)", UnknownName, "depctr_va_vdsx"),
        (WAIT, "depctr_va_vdst(1) &", Syntax, ""),
        (WAIT, "65536", OutOfRange, "65536"),
        (DELAY, ".id0_VALU_DEP_5", UnknownName, "VALU_DEP_5"),
        (DELAY, ".id0_VALU_DEP_16", UnknownName, "VALU_DEP_16"),
        (DELAY, ".id0_NONE_skip_NEXT_id1_NONE_x", UnknownName, "NONE_x"),
        (DELAY, "instid0(VALU_DEP_1) | instid0(VALU_DEP_2)", Repeated, "instid0(VALU_DEP_2)"),
        (DELAY, "instid0(VALU_DEP_1) instskip(NEXT)", Syntax, "instskip"),
        (Hwreg::LAYOUT, "hwreg(1, 2, 0)", OutOfRange, "0"),
        (Hwreg::LAYOUT, "hwreg(1, 2)", Syntax, ")"),
        (Swizzle::LAYOUT, "swizzle(SWAP,3)", OutOfRange, "3"),
    ];
    for (layout, text, kind, place) in cases {
        let error = layout.parse(text).expect_err(text);
        assert_eq!((error.kind(), &text[error.span().range()]), (kind, place), "{text}: {error}");
    }
    let message = |layout: &Layout, text| layout.parse(text).unwrap_err().to_string();
    assert_eq!(message(Swizzle::LAYOUT, "swizzle(SWAP,3)"), "expected 1, 2, 4, 8 or 16, found `3`");
    assert!(message(Hwreg::LAYOUT, "hwreg(HW_REG_MOOD)").ends_with("did you mean `HW_REG_MODE`?"));
}

#[test]
fn symbols_stand_for_numbers() {
    struct Three;

    impl Scope for Three {
        fn constant(&self, name: &str) -> Option<i64> {
            matches!(name, "n" | ".VaVdst" | "hwreg").then_some(3)
        }
    }

    let parse = |layout: &Layout, text| layout.parse_at(&mut Cursor::new(text), &mut Three);
    assert_eq!(parse(WAIT, "depctr_va_vdst(n)"), Ok(0x3f9f));
    assert_eq!(parse(WAIT, ".VaVdst + 1"), Ok(4));
    assert_eq!(parse(Hwreg::LAYOUT, "hwreg(hwreg)"), Ok(0xf803));
    assert_eq!(parse(Hwreg::LAYOUT, "hwreg"), Ok(3));
    assert_eq!(parse(SVersion::LAYOUT, "n|UC_VERSION_MDP_BIT"), Ok(0x8003));
}

#[test]
fn accessors_replace_one_field() {
    let register = Hwreg::default().with_id(1).unwrap().with_size(4).unwrap();
    assert_eq!((register.bits(), register.size()), (0x1801, 4));
    assert_eq!(register.with_size(0).unwrap_err().kind(), OutOfRange);
    assert_eq!(register.with_offset(32).unwrap_err().kind(), OutOfRange);
    assert_eq!(WAIT.without_spare(8071, Style::Mir), 8167);
    assert_eq!(WAIT.without_spare(8167, Style::Asm), 8071);
}

/// Wherever LLVM reads its own text back, that text is ours; and LLVM reads all of ours.
#[test]
#[ignore = "needs LLVM 22"]
fn assembly_is_llvms() {
    let llvm = |option, input: &str| {
        run_tool("llvm-mc-22", &["-triple=amdgcn", "-mcpu=gfx1250", option], input)
    };
    let values = |listing: String| -> Vec<u64> {
        let encodings = listing.lines().filter_map(|line| line.split_once("encoding: ["));
        let byte = |text: &str| u64::from_str_radix(&text[2..4], 16).unwrap();
        encodings.map(|(_, bytes)| byte(bytes) | byte(&bytes[5..]) << 8).collect()
    };
    let uses = [
        (WAIT, "s_wait_alu ", "0x88 0xbf"),
        (DELAY, "s_delay_alu ", "0x87 0xbf"),
        (SWaitLoadcntDscnt::LAYOUT, "s_wait_loadcnt_dscnt ", "0xc8 0xbf"),
        (Hwreg::LAYOUT, "s_getreg_b32 s0, ", "0x80 0xb8"),
        (Sendmsg::LAYOUT, "s_sendmsg ", "0xb6 0xbf"),
        (SVersion::LAYOUT, "s_version ", "0x80 0xb0"),
        (Swizzle::LAYOUT, "ds_swizzle_b32 v1, v2 offset:", "0xd4 0xd8 2 0 0 1"),
    ];
    for (layout, before, rest) in uses {
        let all = 0..=0xffff_u64;
        let ours: Vec<_> =
            all.clone().map(|it| format!("{before}{}\n", layout.display(it, Style::Asm))).collect();
        assert!(values(llvm("-show-encoding", &ours.concat())).into_iter().eq(all.clone()));

        let code: String = all.map(|it| format!("{} {} {rest}\n", it & 255, it >> 8)).collect();
        let theirs = llvm("-disassemble", &code);
        let theirs: Vec<_> = theirs.lines().map(str::trim).filter(|it| *it != ".text").collect();
        assert_eq!(theirs.len(), ours.len());
        // LLVM prints a comment for an unnamed value, and nothing for a swizzle of 0.
        let differs = |&value: &usize| {
            let text = theirs[value];
            text != ours[value].trim() && text.starts_with(before) && !text.contains("/*")
        };
        let differing: Vec<_> = (0..theirs.len()).filter(differs).collect();
        let source: String = differing.iter().map(|&it| format!("{}\n", theirs[it])).collect();
        let read_back = values(llvm("-show-encoding", &source));
        assert_eq!(read_back.len(), differing.len());
        for (value, read) in differing.into_iter().zip(read_back) {
            assert_ne!(read, value as u64, "LLVM has `{}`, we `{}`", theirs[value], ours[value]);
            assert_eq!(layout.parse(&theirs[value][before.len()..]), Ok(read));
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn machine_ir_is_llvms() {
    let body: String = (0..2048).map(|value| format!("    S_DELAY_ALU {value}\n")).collect();
    let options = ["-mtriple=amdgcn", "-mcpu=gfx1250", "-run-pass=none", "-x", "mir", "-o", "-"];
    let output = run_tool("llc-22", &options, format!("---\nname: f\nbody: |\n  bb.0:\n{body}"));
    let theirs: Vec<_> =
        output.lines().filter_map(|line| line.trim().strip_prefix("S_DELAY_ALU ")).collect();
    let ours: Vec<_> = (0..2048).map(|it| DELAY.display(it, Style::Mir).to_string()).collect();
    assert_eq!(theirs, ours);
}
