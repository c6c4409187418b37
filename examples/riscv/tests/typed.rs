//! A program from constructors and `asm!`, run by an interpreter that matches on views.

use isaform::{CodeBuilder, ErrorKind, Register, Result};
use isaform_riscv::rv32im::typed::names::{A0, A1, FP, S0, SP, T0, ZERO};
use isaform_riscv::rv32im::typed::operands::{RdImmRs1, RdRs1Imm};
use isaform_riscv::rv32im::typed::{Addi, Beq, Ecall, FenceTso, Jal, Lw, View};
use isaform_riscv::rv32im::{ARCH, asm};

/// What `a0` holds at the first `ecall`.
fn run(code: &[u8]) -> i64 {
    let (mut registers, mut counter) = ([0; 32], 0);
    loop {
        let get = |register: Register| registers[usize::from(register.index)];
        let instruction = ARCH.decode(&code[counter as usize..]).unwrap();
        let (result, step) = match View::of(&instruction) {
            View::Addi(RdRs1Imm { rd, rs1, imm }) => (Some((rd, get(rs1) + imm)), 4),
            View::Mul(it) => (Some((it.rd, get(it.rs1) * get(it.rs2))), 4),
            View::Beq(it) => (None, if get(it.rs1) == get(it.rs2) { it.imm } else { 4 }),
            View::Jal(it) => (Some((it.rd, counter + 4)), it.imm),
            View::Ecall => return get(A0),
            _ => panic!("`{instruction}` is not expected"),
        };
        if let Some((register, value)) = result.filter(|it| it.0 != ZERO) {
            registers[usize::from(register.index)] = value;
        }
        counter += step;
    }
}

#[test]
fn a_factorial_is_built_and_run() -> Result<()> {
    let mut code = CodeBuilder::new(ARCH);
    let (count, done) = (T0, code.label("done"));
    code.push(&Addi::new(A0, ZERO, 1))?;
    asm!(
        code,
        "addi {count}, zero, {n}",
        "again: beq {count}, zero, {done}",
        "mul a0, a0, {count}
         addi {count}, {count}, {step}
         jal zero, again",
        n = 2 + 3_u8,
        step = -1,
    )?;
    code.place(done)?;
    code.push(&Ecall::new())?;
    let code = code.finish()?;
    assert_eq!((run(&code), code.offset_of(done)), (120, Some(24)));
    Ok(())
}

#[test]
fn a_constructor_gives_what_its_text_does_and_a_view_gives_it_back() -> Result<()> {
    let load = Lw::new(FP, -8, SP).encode()?;
    assert_eq!(load, ARCH.parse("lw s0, -8(sp)")?);
    assert!(matches!(View::of(&load), View::Lw(it) if it == RdImmRs1 { rd: S0, imm: -8, rs1: SP }));
    assert_eq!(Beq::new(A0, A1, -16).encode()?, ARCH.parse("beq a0, a1, -16")?);
    assert_eq!(FenceTso::new().encode()?, ARCH.parse("fence.tso")?);
    Ok(())
}

#[test]
fn what_only_values_show_is_an_error_that_adds_nothing() -> Result<()> {
    assert_eq!(Addi::new(A0, A0, 2048).encode().unwrap_err().kind(), ErrorKind::OutOfRange);
    let mut code = CodeBuilder::new(ARCH);
    let top = code.label("top");
    let error = asm!(code, "{top}: ecall", "addi a0, a0, {n}", n = 5000).unwrap_err();
    assert!(error.message().starts_with("`addi a0, a0, 5000`: "), "{error}");
    assert_eq!(code.instructions(), []);

    code.push(&Beq::new(A0, A1, top))?;
    assert_eq!(code.finish().unwrap_err().message(), "the label `top` is never placed");
    (0..1024).try_for_each(|_| code.push(&Jal::new(ZERO, 4)))?;
    code.place(top)?;
    assert!(code.finish().unwrap_err().message().contains("`top`: the target is 4100 bytes away"));
    Ok(())
}
