//! PTX: the numbers of its modifiers, statements, whole files, and what LLVM emits.

use isaform::ErrorKind::{InvalidModifier, InvalidOperand, OperandCount, Repeated, Syntax};
use isaform::layout::Style;
use isaform::ptx::{
    self, Access, Address, Cmp, Mma, Operand, Register, Scope, Sem, Space, Statement, Symbol,
};
use proptest::prelude::*;

use crate::support::run_tool;

#[test]
fn modifiers_have_llvms_numbers() {
    let counted = [
        ("cvt", ",.rni,.rzi,.rmi,.rpi,.rn,.rz,.rm,.rp,.rna"),
        ("cmp", ".eq,.ne,.lt,.le,.gt,.ge,.lo,.ls,.hi,.hs,.equ,.neu,.ltu,.leu,.gtu,.geu,.num,.nan"),
        ("prmt", ",.f4e,.b4e,.rc8,.ecl,.ecr,.rc16"),
        ("reduction", ".add,.min,.max,.inc,.dec,.and,.or,.xor"),
        ("scope", ",.cta,.cluster,.gpu,.sys"),
        ("sign", "u,s,f,b"),
        ("aligned", ",.aligned"),
    ];
    let counted = counted.iter().flat_map(|&(layout, texts)| {
        texts.split(',').zip(0..).map(move |(text, value)| (layout, value, text))
    });
    let others = [
        ("cvt", 0x75, ".rn.ftz.sat.relu"),
        ("cvt", 0x20, ".sat"),
        ("cmp", 0x100, ".eq.ftz"),
        ("sem", 0, ""),
        ("sem", 2, ".relaxed"),
        ("sem", 4, ".acquire"),
        ("sem", 5, ".release"),
        ("sem", 8, ".volatile"),
        ("sem", 9, ".mmio.relaxed"),
        ("space", 3, ".shared"),
        ("space", 101, ".param"),
        ("vec", 1, ""),
        ("vec", 4, ".v4"),
        ("mma", 63, "63"),
        ("register", 0x4000_0007, "%rd7"),
        ("register", 0x7fff_ffff, "%rq268435455"),
        ("register", 3, "%SPL"),
        ("hex", 0xabcd, "0xabcdU"),
        ("offset", 0, ""),
        ("offset", 0xffff_fff8, "+-8"),
        ("addend", 0, ", 0"),
    ];
    for (name, value, text) in counted.chain(others) {
        let layout = ptx::layout(name).unwrap();
        assert_eq!(layout.display(value, Style::Ptx).to_string(), text);
        assert_eq!(layout.parse(text), Ok(value), "{name} {text}");
    }
    let aligned = |version| Mma::from_bits(version).unwrap().aligned().to_string();
    assert_eq!((aligned(62), aligned(63)), ("".into(), ".aligned".into()));
}

#[test]
fn values_without_text_are_errors() {
    assert!(Sem::from_bits(6).is_err() && ".acq_rel".parse::<Sem>().is_err());
    assert!("6".parse::<Sem>().is_err() && Sem::default().with_ordering(7).is_err());
    assert!(Scope::from_bits(5).is_err() && Space::from_bits(2).is_err());
    assert!(
        Register::from_bits(0x8000_0000).is_err() && "%r268435456".parse::<Register>().is_err()
    );
    assert!(".ftz".parse::<Cmp>().is_err() && "".parse::<Cmp>().is_err());
    assert!(Symbol::parse("prototype_0").is_ok() && Symbol::parse("0x").is_err());
}

#[test]
fn statements_become_typed_values() {
    let text = "ld.mmio.relaxed.sys.global.v2.s16 {%rs1, _}, [%rd4+-8];";
    let load = Statement::parse(text).unwrap();
    assert_eq!((load.mnemonic(), load.to_string().as_str()), ("ld", text));
    assert_eq!((load.value::<Sem>().bits(), load.value::<Scope>().bits()), (9, 4));
    assert_eq!((load.value::<Space>().bits(), load.value::<ptx::Vector>().bits()), (1, 2));
    assert_eq!((load.value::<Access>().sign(), load.value::<Access>().width()), (1, 16));
    let base = Operand::Register("%rd4".parse().unwrap());
    assert_eq!(load.operands()[1], Operand::Memory(Address { base, offset: -8 }.into(), vec![]));

    let compare = Statement::parse("setp.ltu.and.ftz.f32 %p1|%p2, %f1, 0f3F800000, !%p3;").unwrap();
    assert_eq!(compare.value::<Cmp>().bits(), 0x10c);
    assert_eq!(compare.value::<Sem>(), Sem::default());
}

#[test]
fn modifiers_have_no_order() {
    let values = |modifiers: &str| {
        let text = format!("ld{modifiers} %r1, [%rd1];");
        assert_eq!(ptx::reprint(&text).as_ref(), Ok(&text));
        let load = Statement::parse(&text).unwrap();
        assert_eq!(Statement::parse(&load.to_string()).as_ref(), Ok(&load));
        (load.value::<Sem>(), load.value::<Scope>(), load.value::<Space>(), load.value::<Access>())
    };
    for (usual, other) in [
        (".acquire.gpu.global.b32", ".global.acquire.gpu.b32"),
        (".global.cg.b32", ".cg.global.b32"),
        (".global.nc.L2::128B.s16", " .s16/* c */.L2::128B\n.nc .global"),
        (".mmio.relaxed.sys.global.u32", ".relaxed.sys.global.mmio.u32"),
    ] {
        assert_eq!(values(usual), values(other));
    }
    let conversion = Statement::parse("cvt.f32.ftz.f64.rn %f1, %fd1;").unwrap();
    let types: Vec<_> = conversion.values::<ptx::Type>().map(|it| it.to_string()).collect();
    assert_eq!((types.concat(), conversion.value::<ptx::Cvt>().bits()), (".f32.f64".into(), 0x15));
}

/// `ptxas` 13.4 accepts each of these.
#[test]
fn operands_may_be_elements_sums_and_expressions() {
    for text in [
        "ld.global.u32 %r1, g[3];",
        "ld.global.u32 %r1, g[%r2+1];",
        "ld.global.L2::cache_hint.u32 %r1, [%rd1+4].unified, %rd2;",
        "ld.global.u32 %r1, [%rd1+0x100000000];",
        "ld.local.u32 %r1, [2*4];",
        "ld.local.u32 %r1, [16+4];",
        "st.global.u32 g[1+2], 1+2;",
        "st.global.u64 [%rd1], g+0;",
        "st.global.v2.u32 [%rd1], {WARP_SZ*2, !0};",
        "st.global.u32 [%rd1], (.s64)~0 > 7 % 2 ? 1 : -(2);",
        "st.global.f32 [%rd1], -1.5e-3*2.;",
    ] {
        assert_eq!(ptx::reprint(text).as_deref(), Ok(text));
        assert_eq!(Statement::parse(text).unwrap().to_string(), text);
    }
    let index = Address { base: Operand::Integer(3), offset: 0 }.into();
    assert_eq!(Operand::parse("g[3]"), Ok(Operand::Element(Symbol::parse("g").unwrap(), index)));
    assert_eq!(Operand::parse("1|2"), Ok(Operand::Expression("1|2")));
    assert!(Operand::parse(&"(".repeat(100_000)).is_err());
}

/// The values are those of `ptxas` 13.4.
#[test]
fn an_offset_is_computed_as_in_c() {
    for (text, offset) in [
        ("1+1<<2", 8),
        ("1|2+1", 3),
        ("(2>1)*4", 4),
        ("010+0b11+4U", 15),
        ("WARP_SZ/2", 16),
        ("-8>>1", -4),
        ("-8U>>60", 15),
        ("-7 % 5", 4),
        ("0?1:1.5<2.", 1),
    ] {
        assert_eq!(Address::parse(&format!("%rd1+{text}")).unwrap().offset, offset, "{text}");
    }
    assert_eq!(Address::parse("4+4<<1").unwrap().base, Operand::Expression("4+4<<1"));
}

#[test]
fn a_file_comes_back_but_for_a_zero_offset() {
    let source = "// ld.bogus größer\r\n.file 1 \"a;ld.bogus\"\r\n/* x\r\nst.bogus */\r\n\
        .entry k() { ld.u8 a,[b];\r\nst: @!%p1 st.shared::cta.v2.f32\t[ %r1+4 ],\r\n {%f1,-1.5e-3} ;\r\n\
        cvta.to.global.u64 %rd1, %rd2; call.uni\r\nset,\r\n(a);\r\n\
        {cvt.pack.sat.u8.s32.b32 %r01, 0x10, 0x10U, -0;}ld.param.b32 %r1, [p+0];}";
    assert_eq!(ptx::reprint(source), Ok(source.replace("p+0", "p")));
}

#[test]
fn each_bad_statement_is_reported_at_its_fault() {
    let cases = [
        ("cvt.ftz.rn.f32.f64.ftz %f1, %fd1;", Repeated, ".ftz"),
        ("cvt.rn.rz.f32.f64 %f1, %fd1;", Repeated, ".rz"),
        ("cvt.rn.f32 %f1, %fd1;", InvalidModifier, "cvt.rn.f32"),
        ("@%p1 ld.acq_rel.gpu.u32 %r1, [%rd1];", InvalidModifier, ".acq_rel"),
        ("L: ld.release.gpu.u32 %r1, [%rd1];", InvalidModifier, ".release"),
        ("ld.mmio.global.u32 %r1, [%rd1];", InvalidModifier, ".mmio"),
        ("ld.shared::warp.u32 %r1, [%rd1];", InvalidModifier, ".shared::warp"),
        ("{ ld.v3.u32 %r1, [%rd1]; }", InvalidModifier, ".v3"),
        ("ld. u32 %r1, [%rd1];", InvalidModifier, "."),
        ("ld %r1, [%rd1];", InvalidModifier, "ld"),
        ("mov.b32 a, b; st.u33 [%rd1], %r1;", InvalidModifier, ".u33"),
        ("setp.f32 %p1, %f1, %f2;", InvalidModifier, "setp.f32"),
        ("st.u32 [%rd1].unified, %r1;", Syntax, ".unified"),
        ("st.u32 [%rd1], g[3];", InvalidOperand, "g[3]"),
        ("st.u32 [%rd1], 2+1/0;", InvalidOperand, "1/0"),
        ("st.u32 [%rd1], 1+2.0;", InvalidOperand, "1+2.0"),
        ("st.u32 [%rd1], 1abc;", InvalidOperand, "1abc"),
        ("st.u32 [%rd1], 4+%r1;", Syntax, "%"),
        ("ld.u32 %r1, g[1][2];", Syntax, "["),
        ("st.u32 %r1, [%rd1];", InvalidOperand, "%r1"),
        ("prmt.b32 a, b, c, d, e;", OperandCount, "e"),
        ("ld.u32 %r1, [%rd1;", Syntax, ";"),
    ];
    let source = cases.map(|(line, ..)| line).join("\n");
    let errors = ptx::reprint(&source).unwrap_err();
    assert_eq!(errors.len(), cases.len(), "{errors:#?}");
    for (index, (error, (line, kind, place))) in errors.iter().zip(cases).enumerate() {
        assert_eq!((error.kind(), &source[error.span().range()]), (kind, place), "{line}: {error}");
        assert_eq!(source[..error.span().start()].matches('\n').count(), index);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn wide_values_come_back(bits: u32) {
        for layout in ptx::LAYOUTS.iter().filter(|layout| layout.check(bits.into()).is_ok()) {
            let text = layout.display(bits.into(), Style::Ptx).to_string();
            prop_assert_eq!(layout.parse(&text), Ok(bits.into()));
        }
        let address = Address { base: Operand::parse("%SP").unwrap(), offset: bits.cast_signed() };
        for text in [address.to_string(), address.as_addition().to_string()] {
            prop_assert_eq!(&Address::parse(&text).unwrap(), &address);
        }
    }

    #[test]
    fn reprinting_settles_and_never_panics(source in r#"(ld\.u8 |st\.b32 |%r1|\[a\]|\+0|/\*|[]\[{}.,;:@!"é\n /-]){0,24}"#) {
        if let Ok(printed) = ptx::reprint(&source) {
            prop_assert_eq!(ptx::reprint(&printed), Ok(printed));
        }
    }
}

/// A function for each conversion, comparison and access that IR can ask for.
fn exercises() -> String {
    let mut functions = Vec::new();
    let mut add = |result: &str, parameters: &str, operation: String| {
        let body = match result {
            "void" => format!("{operation}\n ret void"),
            _ => format!("%r = {operation}\n ret {result} %r"),
        };
        functions
            .push(format!("define {result} @f{}({parameters}) {{\n {body}\n}}\n", functions.len()));
    };
    for float in ["half", "bfloat", "float", "double"] {
        for (integer, sign) in [("i16", 's'), ("i32", 'u'), ("i64", 's')] {
            add(integer, &format!("{float} %a"), format!("fpto{sign}i {float} %a to {integer}"));
            add(float, &format!("{integer} %a"), format!("{sign}itofp {integer} %a to {float}"));
        }
        for test in ["oeq", "olt", "uge", "une", "ord", "uno"] {
            add("i1", &format!("{float} %a, {float} %b"), format!("fcmp {test} {float} %a, %b"));
        }
    }
    add("<2 x i1>", "<2 x half> %a, <2 x half> %b", "fcmp ogt <2 x half> %a, %b".into());
    add("i32", "i32 %a", "call i32 @llvm.bswap(i32 %a)".into());
    for space in [0, 1, 3, 5, 7] {
        let pointer = format!("ptr addrspace({space}) %p");
        for ty in ["i8", "double", "<2 x i16>", "<4 x float>", "<8 x float>", "<4 x i64>"] {
            add(ty, &pointer, format!("load volatile {ty}, {pointer}, align 32"));
            add(ty, &pointer, format!("load {ty}, {pointer}, align 32, !invariant.load !{{}}"));
            add(
                "void",
                &format!("{pointer}, {ty} %a"),
                format!("store {ty} %a, {pointer}, align 32"),
            );
        }
        for scope in ["", "block", "cluster", "device"] {
            let scope = format!("{pointer} syncscope(\"{scope}\")");
            add("i32", &pointer, format!("load atomic i32, {scope} acquire, align 4"));
            add("void", &pointer, format!("store atomic i64 1, {scope} release, align 8"));
            add(
                "void",
                &pointer,
                format!("store atomic volatile i8 1, {scope} monotonic, align 1"),
            );
        }
    }
    let intrinsics = [
        ("<2 x half>", "ff2f16x2.rs.relu.satfinite", "float %a, float %b, i32 %c", ""),
        ("i32", "f2tf32.rna.satfinite", "float %a", ""),
        ("i16", "ff.to.e4m3x2.rn.relu", "float %a, float %b", ""),
        ("i16", "ff.to.e2m1x2.rn.relu.satfinite", "float %a, float %b", ""),
        ("i16", "f32x4.to.e2m1x4.rs.satfinite", "<4 x float> %a, i32 %b", ""),
        ("<2 x bfloat>", "ue8m0x2.to.bf16x2", "i16 %a", ""),
        ("i32", "f2i.rm.ftz", "float %a", ""),
        ("i32", "prmt.rc16", "i32 %a, i32 %b", ""),
        ("void", "st.bulk.shared.cta", "ptr addrspace(3) %p, i64 %n", ", i64 0"),
        (
            "void",
            "cp.async.bulk.tensor.reduce.xor.im2col.3d",
            "ptr addrspace(3) %s, ptr %m, i32 %x, i32 %y, i32 %z, i64 %h",
            ", i1 1",
        ),
    ];
    for (result, name, parameters, constants) in intrinsics {
        add(
            result,
            parameters,
            format!("call {result} @llvm.nvvm.{name}({parameters}{constants})"),
        );
    }
    functions.concat()
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_llvm_emits_comes_back_unchanged() {
    let options = ["-mtriple=nvptx64", "-mcpu=sm_100a", "-mattr=+ptx88"];
    let mut outputs = vec![run_tool("llc-22", &options, exercises())];
    let program =
        "struct S { char c; double d[3]; }; extern int st(struct S), (*ld)(long), table[9];
        float f(struct S *s, short n) { volatile int a[9]; a[n] = st(s[-1]) + ld(table[2]);
        return a[3] < s->d[n] ? (unsigned char)s->c : __builtin_floorf(n * 0.3f); }";
    for level in ["-O0", "-O2"] {
        let options = [
            "--target=nvptx64",
            "-march=sm_80",
            "--cuda-feature=+ptx80",
            level,
            "-g",
            "-S",
            "-xc",
            "-",
            "-o",
            "-",
        ];
        outputs.push(run_tool("clang-22", &options, program));
    }
    for output in outputs {
        assert_eq!(ptx::reprint(&output).as_ref(), Ok(&output));
        // Each load is really looked at.
        let spoilt = ptx::reprint(&output.replace("\tld.", "\tld.bogus.")).unwrap_err();
        assert_eq!(spoilt.len(), output.matches("\tld.").count());
    }
}
