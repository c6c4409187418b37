//! Short inputs that ask for unbounded time or memory are refused.

use std::io;

use isaform::ErrorKind;
use isaform::asm::{Assembler, Format};
use isaform::object::Metadata;

use crate::assembler::{errors, raw};

fn assert_exceeds_a_limit(source: &str) {
    let found = errors(source);
    assert!(found.iter().any(|it| it.kind == Some(ErrorKind::LimitExceeded)), "{found}");
}

#[test]
fn recursion_ends() {
    assert_exceeds_a_limit(".macro again\nagain\nagain\n.endm\nagain");
    assert_exceeds_a_limit(".macro grow a\ngrow \\a\\a\\a\\a\\a\\a\\a\\a\n.endm\ngrow x");
    let itself = Assembler::new().include_with(|_| io::Result::Ok(b".include \"a\"".into()));
    let found = itself.emit("a", ".include \"a\"", Format::Raw).unwrap_err();
    assert_eq!(found[0].kind, Some(ErrorKind::LimitExceeded));
}

#[test]
fn a_cycle_of_symbols_is_named() {
    for source in [".set a, b\n.set b, a\n.long a", "a = a + 1\n.long a"] {
        let shown = errors(source).to_string();
        assert!(shown.contains("itself"), "{shown}");
    }
}

#[test]
fn huge_counts_are_refused_at_once() {
    for source in [
        ".rept 4000000000\ns_nop 0\n.endr",
        ".rept 4000000000\n.endr",
        ".fill 4000000000, 8, 1",
        ".zero 1 << 40",
        "s_nop 0\n.p2align 31",
        ".org 1 << 40",
    ] {
        assert_exceeds_a_limit(source);
    }
}

#[test]
fn nested_repetitions_share_one_allowance() {
    let source = ".rept 1000\n.rept 1000\n.rept 1000\ns_nop 0\n.endr\n.endr\n.endr";
    let found = Assembler::new().max_expansion(1 << 20).emit("a", source, Format::Raw).unwrap_err();
    assert_eq!(found[0].kind, Some(ErrorKind::LimitExceeded));
}

#[test]
fn deep_expressions_are_refused_and_long_ones_are_not() {
    for open in ["(", "-", "~(", "max("] {
        assert_exceeds_a_limit(&format!(".long {}1", open.repeat(100_000)));
    }
    let sum = raw(&format!(".long 0{}\nn = 1", "+n".repeat(100_000)));
    assert_eq!(sum, 100_000_u32.to_le_bytes());
    let chain: String = (0..50_000).map(|it| format!("a{it} = a{} + 1\n", it + 1)).collect();
    assert_eq!(raw(&format!(".long a0\n{chain}a50000 = 0")), 50_000_u32.to_le_bytes());
}

#[test]
fn metadata_cannot_multiply_itself() {
    let level = |it| format!("a{}: &a{0} [{}]\n", it + 1, format!("*a{it},").repeat(100));
    let bomb: String = (0..9).map(level).collect();
    for yaml in [
        format!("a0: &a0 [{}]\n{bomb}", "x".repeat(10_000)),
        format!("a: {}{}", "[".repeat(200), "]".repeat(200)),
    ] {
        assert_eq!(Metadata::from_yaml(&yaml).unwrap_err().kind(), ErrorKind::LimitExceeded);
    }
}
