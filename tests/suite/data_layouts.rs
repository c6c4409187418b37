//! Data-layout strings: round trips, queries, the import to DLTI, and LLVM's and MLIR's opinion.

use isaform::data_layout::{Alignment, DataLayout, Type};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::support::{run_tool, try_tool};

fn layout(text: &str) -> DataLayout {
    text.parse().unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn warnings(text: &str) -> Vec<String> {
    layout(text).to_dlti().warnings().iter().map(ToString::to_string).collect()
}

/// Seeded strings that LLVM accepts, with many duplicates.
fn valid(count: usize) -> impl Iterator<Item = String> {
    let token = "[eE]|m:[elmoxwa]|[PGA]0?[0-2]|S(8|128)|F[in](8|32)|n8(:16|:64){0,2}|ni(:[1-3]){1,2}|s0:64\
        |(i1|i24|i64|i128|f16|f32|f80|f128|v64|v96):(8|32|64)(:64|:128)?|a0?:(0|8|32)(:32|:64)?\
        |p(0?|1|[ue]{1,2}2):(32|48|64):(16|32)(:(32|64)(:(16|32))?)?";
    let tokens = prop::collection::vec(prop::string::string_regex(token).unwrap(), 0..10);
    let mut runner = TestRunner::deterministic();
    (0..count).map(move |_| tokens.new_tree(&mut runner).unwrap().current().join("-"))
}

const REFUSED: &str = "ee e1 E:1 x m m: m:z m:ee S S0 S12 S24 S65536 i i8 i8:16 i0:8 i16:0 i16:24 \
    i16:32:16 i16:16:16:16 i16777216:8 i99999999999:8 i16:65536 i16:+16 i16::16 f16:0 v0:8 ve a a:0:0 \
    a1:8 a:4 a:8:16:32 p p:0:8 p:32 p:32:0 p:32:32:16 p:32:32:32:64 p:32:32:32:0 p:32:32::16 \
    p:32:32:32:32:1 p16777216:32:32 pu:32:32 pe0:32:32 pn1:32:32 n n0 n8: n8:0 n:8 ni ni: ni:0 ni1 \
    ni:1:0 F Fi Fi0 Fi12 Fx8 Fn8:8 P P16777216 A1:2 é p():8:8 p1(A):8:8 p(G):8:8 p(P):8:8 \
    p1(x:8:8 p1x):8:8 p(x)1:8:8 pu(x):8:8 p1(a:b):8:8 p(x) P1(x) ni:1(x) i(x)8:8";

const NAMED: [&str; 5] = [
    "p(x):64:64",
    "pu01(a b):32:32",
    "p1(AB):8:8-p1(é):16:16",
    "p1((x)):8:8",
    "p1(x)(y):8:8-p2(x):8:8",
];
/// Even a token that a later one replaces keeps its name from others.
const NAMED_TWICE: &str = "p1(x):8:8-p1(y):8:8-p2(x):8:8";

#[test]
fn strings_come_back_as_written() {
    for text in
        valid(500).chain(["e-i64:64-v96:128-ni:7", "f24:32", "i016:016", ""].map(String::from))
    {
        assert_eq!(layout(&text).to_string(), text);
    }
}

#[test]
fn the_failing_token_is_named() {
    for token in REFUSED.split(' ').chain([""]) {
        let text = format!("e-{token}-S64");
        let error = text.parse::<DataLayout>().expect_err(token);
        assert_eq!(&text[error.span().range()], token);
        assert!(error.message().contains(token));
    }
    let message = "i8".parse::<DataLayout>().unwrap_err().to_string();
    assert_eq!(message, "bad token `i8`: expected `i<size>:<abi>[:<preferred>]`");
}

#[test]
fn an_address_space_may_have_a_name() {
    NAMED.into_iter().for_each(|text| assert_eq!(layout(text).to_string(), text));
    let named = layout("p3(local):32:32");
    assert_eq!((named.tokens()[0].name(), named.pointer_bits(3)), (Some("local"), 32));
    assert!(named.to_table().contains("name=local space=3"));
    assert_eq!(warnings("p(x):32:32"), ["unhandled data layout token: p(x):32:32"]);
    let error = NAMED_TWICE.parse::<DataLayout>().unwrap_err();
    assert_eq!(&NAMED_TWICE[error.span().range()], "p2(x):8:8");
}

#[test]
fn the_import_follows_mlir() {
    let dlti = layout("E-e-p1:32:16-i64:64-i64:128-A0-A5-G0").to_dlti().to_string();
    let start = "#dlti.dl_spec<!llvm.ptr<1> = dense<[32, 16, 16, 32]> : vector<4xi64>, \
                 i64 = dense<64> : vector<2xi64>, !llvm.ptr = dense<64> : vector<4xi64>, i1 = ";
    assert!(dlti.starts_with(start), "{dlti}");
    assert!(dlti.ends_with(r#""dlti.endianness" = "big", "dlti.alloca_memory_space" = 5 : ui64>"#));
}

#[test]
fn what_the_import_loses_is_reported() {
    let unhandled = ["f24:32", "v96:128", "pu7:64:64"];
    let expected = unhandled.map(|token| format!("unhandled data layout token: {token}"));
    assert_eq!(warnings(&unhandled.join("-")), expected);
    assert_eq!(warnings("e-E"), ["duplicate tokens: MLIR keeps only `e`, but LLVM obeys `E`"]);
    for disputed in ["i32:32-i32:64", "A5-A0", "n8-n16"] {
        assert_eq!(warnings(disputed).len(), 1, "{disputed}");
    }
    for agreed in ["e-E-e", "i32:32-i32:32:32", "A0-A5", "E-p:32:32-i64:64"] {
        assert_eq!(warnings(agreed), [""; 0], "{agreed}");
    }
}

#[test]
fn queries_follow_llvm() {
    let layout = layout("e-E-p:32:32-p7:160:256:256:32-i64:32-i64:64:128-n8-n32-ni:7");
    assert!(layout.is_big_endian() && layout.is_non_integral(7) && !layout.is_non_integral(1));
    assert!(layout.is_native_integer(8) && layout.is_native_integer(32));
    assert_eq!(
        (layout.pointer_bits(7), layout.index_bits(7), layout.pointer_bits(9)),
        (160, 32, 32)
    );
    assert_eq!(layout.alignment(Type::Integer(256)), Alignment { abi: 8, preferred: 16 });
    assert_eq!(
        (layout.store_size(Type::Float(80)), layout.size(Type::Float(80))),
        (Some(10), Some(16))
    );
    assert_eq!(
        layout.size(Type::Struct(&[Type::Integer(1), Type::Pointer { space: 7 }])),
        Some(64)
    );
    assert_eq!(layout.size(Type::Array(&Type::Integer(16), u64::MAX)), None);
    let table = layout.to_table();
    assert!(
        table.contains("size=64 abi=64 preferred=128\n") && !table.contains("i64:32"),
        "{table}"
    );
}

fn clang_layouts() -> Vec<String> {
    let targets = "x86_64-linux-gnu i686-linux-gnu x86_64-pc-windows-msvc i686-pc-windows-msvc \
        aarch64-linux-gnu arm64-apple-macos aarch64_be-linux-gnu armv7-linux-gnueabihf riscv32 riscv64 \
        powerpc-linux-gnu powerpc64le-linux-gnu powerpc64-ibm-aix s390x-linux-gnu mips-linux-gnu \
        mips64el-linux-gnu sparcv9 wasm32 wasm64 amdgcn-amd-amdhsa r600 nvptx64 avr msp430 hexagon bpf \
        loongarch64 spir64";
    let layouts = targets.split(' ').map(|target| {
        let target = format!("--target={target}");
        let options = [&target, "-nogpulib", "-S", "-emit-llvm", "-xc", "-", "-o", "-"];
        let module = run_tool("clang-22", &options, "");
        let (_, rest) = module.split_once("target datalayout = \"").unwrap();
        rest.split('"').next().unwrap().to_owned()
    });
    layouts.collect()
}

fn module(layout: &str) -> String {
    format!("target datalayout = \"{layout}\"\n")
}

#[test]
#[ignore = "needs LLVM 22"]
fn mlir_and_llvm_agree_with_us() {
    for text in clang_layouts().into_iter().chain(valid(40)) {
        assert_eq!(layout(&text).to_string(), text);
        compare_import(&text);
        compare_queries(&text);
    }
    NAMED.into_iter().for_each(compare_queries);
}

fn compare_import(text: &str) {
    let output = try_tool("mlir-translate-22", &["--import-llvm"], module(text));
    let [theirs, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    let ours = format!("dlti.dl_spec = {}, ", layout(text).to_dlti());
    assert!(theirs.contains(&ours), "{text}\n{ours}\n{theirs}{errors}");
    let theirs: Vec<_> =
        errors.lines().filter_map(|it| Some(it.split_once("warning: ")?.1)).collect();
    let mut ours = warnings(text);
    ours.retain(|warning| warning.starts_with("unhandled"));
    assert_eq!(ours, theirs, "{text}");
}

/// A load gets the ABI alignment and an `alloca` the preferred one; a folded address gives the size.
fn compare_queries(text: &str) {
    let pair = [Type::Integer(8), Type::Integer(64), Type::Integer(8)];
    let types = [
        ("i1", Type::Integer(1)),
        ("i24", Type::Integer(24)),
        ("i48", Type::Integer(48)),
        ("i256", Type::Integer(256)),
        ("half", Type::Float(16)),
        ("double", Type::Float(64)),
        ("x86_fp80", Type::Float(80)),
        ("<3 x i32>", Type::Vector(96)),
        ("<8 x i8>", Type::Vector(64)),
        ("ptr", Type::Pointer { space: 0 }),
        ("ptr addrspace(2)", Type::Pointer { space: 2 }),
        ("[3 x i24]", Type::Array(&Type::Integer(24), 3)),
        ("{i8}", Type::Struct(&pair[..1])),
        ("{i8, i64, i8}", Type::Struct(&pair)),
    ];
    let layout = layout(text);
    let stack = layout.find("alloca_space", None).and_then(|it| it.get("space")).unwrap_or(0);
    let functions = types.iter().enumerate().map(|(index, (name, _))| {
        format!(
            "define i16 @f{index}(ptr %p) {{\n %a = load volatile {name}, ptr %p\n\
             %b = alloca {name}, addrspace({stack})\n store volatile ptr addrspace({stack}) %b, ptr %p\n\
             %end = getelementptr {name}, ptr null, i16 1\n %size = ptrtoint ptr %end to i16\n ret i16 %size\n}}\n"
        )
    });
    let source = module(text) + &functions.collect::<String>();
    let output = run_tool("opt-22", &["-S", "-passes=instsimplify"], source);
    let functions: Vec<_> = output.split("define ").skip(1).collect();
    assert_eq!(functions.len(), types.len());
    for ((name, ty), function) in types.into_iter().zip(functions) {
        let number = |line: &str, word: &str| -> u64 {
            let line = function.lines().find(|it| it.contains(line)).unwrap();
            line.split_once(word).unwrap().1.split(',').next().unwrap().parse().unwrap()
        };
        let theirs =
            Alignment { abi: number("%a =", "align "), preferred: number("%b =", "align ") };
        assert_eq!(layout.alignment(ty), theirs, "{name} in {text}");
        assert_eq!(layout.size(ty), Some(number("ret ", "i16 ")), "{name} in {text}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_refuses_what_we_refuse() {
    for token in REFUSED.split(' ').chain([NAMED_TWICE]) {
        assert!(!try_tool("opt-22", &["-S"], module(token)).status.success(), "{token}");
    }
}
