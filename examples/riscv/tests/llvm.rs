//! Compares bytes and text with LLVM's.

use std::io::Write;
use std::process::{Command, Stdio};

use isaform::testing::{Form, Spare};
use isaform::text::parse_hex;
use isaform::{ErrorKind, Instruction, Statement};
use isaform_riscv::rv32im::{ARCH, Op, X};

#[test]
#[ignore = "needs LLVM 22"]
fn every_form_agrees_with_llvm() {
    let samples: Vec<_> = Form::all(ARCH)
        .flat_map(|form| (0..40).map(move |seed| form.sample(Spare::Usual, seed).unwrap()))
        .collect();
    let source: String = samples.iter().map(|sample| format!("{sample}\n")).collect();
    let mut llvm = Command::new("llvm-mc-22")
        .args(["-triple=riscv32", "-mattr=+m", "-M", "no-aliases", "-show-encoding"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("llvm-mc-22 is installed");
    llvm.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = String::from_utf8(llvm.wait_with_output().unwrap().stdout).unwrap();

    let shown = output.lines().filter_map(|line| line.split_once("# encoding:"));
    let theirs: Vec<_> = shown
        .map(|(text, bytes)| (text.trim().replace('\t', " "), parse_hex(bytes).unwrap()))
        .collect();
    assert_eq!(theirs.len(), samples.len());
    for (ours, theirs) in samples.iter().zip(theirs) {
        assert_eq!((ours.to_string(), ours.to_bytes().to_vec()), theirs);
    }
}

fn word(instruction: Instruction) -> u32 {
    u32::from_le_bytes((*instruction.to_bytes()).try_into().unwrap())
}

#[test]
fn a_branch_scatters_and_scales_its_offset() {
    let branch = Statement::new(Op::Beq)
        .operand(X.at(10))
        .operand(X.at(11))
        .operand(-4096)
        .encode()
        .unwrap();
    assert_eq!((word(branch), branch.branch_offset()), (0x80b5_0063, Some(-4096)));
    assert_eq!(word(branch.with_branch_offset(2046).unwrap()), 0x7eb5_0f63);
    for offset in [4096, 3] {
        assert_eq!(
            ARCH.parse(&format!("beq a0, a1, {offset}")).unwrap_err().kind(),
            ErrorKind::OutOfRange
        );
    }
}

#[test]
fn registers_have_numbers_and_names() {
    assert_eq!(ARCH.parse("sw fp, -4(x2)").unwrap().to_string(), "sw s0, -4(sp)");
    assert_eq!(ARCH.parse("lw a0, (sp)").unwrap().to_string(), "lw a0, 0(sp)");
    assert_eq!(ARCH.parse("add x32, x0, x0").unwrap_err().kind(), ErrorKind::OutOfRange);
}
