//! Labels, growth, parts and dialects in whole sources.

use fastrand::Rng;
use isaform::asm::Format;
use isaform::testing::check_bytes;
use isaform::{Arch, Statement};

use super::{BPF, MIPS32, MOS6502, RV64GC, assembler, code, listed, refusal, try_assemble};

fn lines(arch: &'static Arch, code: &[u8]) -> Vec<String> {
    arch.decoder(code).map(|it| it.to_string()).collect()
}

#[test]
fn a_branch_grows_as_its_target_moves_away() {
    let first = |gap: usize| {
        let code = code(RV64GC, &format!("beqz a0, far\n.space {gap}\nfar:"));
        lines(RV64GC, &code[..code.len() - gap])
    };
    assert_eq!(first(252), ["beqz a0, 254"]);
    assert_eq!(first(254), ["beqz a0, 258"]);
    assert_eq!(first(4092), ["bnez a0, 6", "j 4096"]);
    assert!(refusal(RV64GC, "j far\n.space 1 << 20\nfar:").contains("too far for this branch"));
    assert!(refusal(MOS6502, "bne far\n.res 128\nfar:").contains("130 bytes away"));
}

#[test]
fn a_long_branch_that_only_its_own_length_keeps_long_comes_back() {
    let bytes = code(RV64GC, "beqz a0, end form:b\n.rept 126\nnop\n.endr\nend:");
    assert!(listed(RV64GC, &bytes, None).starts_with("\tbeqz a0, .L100 form:b\n"));
    let mut random = Rng::with_seed(0);
    for _ in 0..40 {
        let line = |index: usize| {
            let (to, form) =
                (index.saturating_add_signed(random.isize(-90..90)).min(299), random.u8(..4));
            format!(
                "l{index}: {}\n",
                [&format!("bnez s0, l{to} form:b"), &format!("bnez s0, l{to}"), "nop", "nop"]
                    [usize::from(form)]
            )
        };
        check_bytes(RV64GC, &code(RV64GC, &String::from_iter((0..300).map(line)))).unwrap();
    }
}

#[test]
fn any_number_may_be_a_label_or_come_later() {
    let source = "li a0, end - start\nstart: addi a1, a1, SMALL\nli a2, LARGE\nend:\nSMALL = 3\nLARGE = 0x12345";
    let expected = ["li a0, 0x8", "addi a1, a1, 0x3", "lui a2, 0x12", "addi a2, a2, 0x345"];
    assert_eq!(lines(RV64GC, &code(RV64GC, source)), expected);
    assert_eq!(
        code(MOS6502, "lda late\nlda later\nlate = $12\nlater = $1234"),
        [0xa5, 0x12, 0xad, 0x34, 0x12]
    );
}

#[test]
fn li_loads_any_number() {
    let mut random = Rng::with_seed(0);
    for number in (0..2000)
        .map(|_| random.i64(..) >> random.u32(..64) << random.u32(..30))
        .chain([i64::MAX, i64::MIN])
    {
        let steps = RV64GC.expand(&format!("li t1, {number}")).unwrap();
        let loaded = steps.iter().fold(0_i64, |old, step| {
            let isaform::Value::Integer(value) = step.operands().last().unwrap().operand.value
            else {
                panic!()
            };
            match step.to_string().split(' ').next().unwrap() {
                "li" => value,
                "lui" => i64::from((value << 12) as i32),
                "addi" => old.wrapping_add(value),
                "addiw" => i64::from(old.wrapping_add(value) as i32),
                "slli" => old << value,
                other => panic!("{other}"),
            }
        });
        assert_eq!(loaded, number, "{steps:?}");
    }
}

#[test]
fn raw_code_has_an_origin() {
    let at = |arch, address, source| {
        assembler(arch).origin(address).emit("a.s", source, Format::Raw).map(|it| it.output)
    };
    let source = "lui a0, %hi(data)\nlw a0, %lo(data)(a0)\n1: auipc a1, %pcrel_hi(data)\naddi a1, a1, %pcrel_lo(1b)\ndata: .word data";
    let bytes = at(RV64GC, 0x8000_07f0, source).unwrap();
    assert_eq!(
        lines(RV64GC, &bytes[..16]),
        ["lui a0, 0x80001", "lw a0, -0x800(a0)", "auipc a1, 0x0", "addi a1, a1, 0x8 form:i"]
    );
    assert_eq!(bytes[16..], [0, 8, 0, 0x80]);
    assert_eq!(at(MIPS32, 0x8000_0100, "self: j self").unwrap(), [8, 0, 0, 0x40]);
    assert!(at(MIPS32, 0x8000_0100, "j 0x90000000").is_err());
    assert_eq!(at(MOS6502, 0x8000, "bne $8000\njmp *").unwrap(), [0xd0, 0xfe, 0x4c, 2, 0x80]);
    assert_eq!(
        listed(MOS6502, &[0xd0, 0xfe, 2], Some(0x8000)),
        "\t.org $8000\nL8000:\n\tbne L8000\n\t.byte $02\n"
    );
    assert_eq!(listed(MOS6502, &[0x20, 3, 0, 0x60], None), "\tjsr L3\nL3:\n\trts\n");
    assert!(listed(MIPS32, &[8, 0, 0, 0x40], Some(0x8000_0100)).ends_with("\tj .L80000100\n"));
    let gpu = isaform::Arch::by_name("gfx1250").unwrap();
    assert_eq!(at(gpu, 0x100, ".long here\nhere:").unwrap(), [4, 1, 0, 0]);
}

#[test]
fn a_dialect_has_its_own_marks_and_directives() {
    let source = "# a comment; nop\r\nnop; .ascii \"#;\" # another\r\n/* # */ .half '#' // ; nop\r\n.align 4";
    let expected = [&[1, 0][..], b"#;#\0", &[1, 0, 0x13, 0, 0, 0, 0x13, 0, 0, 0]].concat();
    assert_eq!(code(RV64GC, source), expected);
    let options = "nop\n.option push\n.option norvc\nnop\nj 1f\n1:\n.option pop\nnop";
    assert_eq!(code(RV64GC, options).len(), 12);
    assert_eq!(
        code(BPF, "size = 8\nr1 = size\nexit = 1\nw0 = exit")[4..13],
        [8, 0, 0, 0, 0xb4, 0, 0, 0, 1]
    );
}

#[test]
fn a_symbol_may_be_named_like_a_register_where_none_can_stand() {
    assert_eq!(lines(RV64GC, &code(RV64GC, "f1: j f1\ntime: jal time")), ["j 0", "jal 0"]);
    let object = assembler(BPF).assemble("a.s", "r1 = be16 r1\nr2 = r3").unwrap().output;
    assert_eq!(object.symbols.len(), 0);
}

#[test]
fn mistakes_are_named() {
    for (arch, source, message) in [
        (RV64GC, "lw a0, 8(sp", "expected `)` before the end of the line"),
        (RV64GC, "add a0 a1 a2", "expected `,`, found `a1`"),
        (RV64GC, "addi a0, a1, 2048", "expected a number from -2048 to 2047"),
        (RV64GC, "add a0, a1, fa2", "`rs2` cannot be `fa2`"),
        (RV64GC, "add a0, a1, 5", "expected a register, found `5`"),
        (RV64GC, "adi a0, a1, 5", "did you mean `addi`"),
        (RV64GC, "j nowhere", "`nowhere` is not defined"),
        (RV64GC, "beq a0, a1, 5000", "expected a label or a multiple of 2 from -4096 to 4094"),
        (RV64GC, "x: addi a0, a0, %pcrel_lo(x)", "the instruction that has the other part"),
        (RV64GC, "x: lui a0, %got_pcrel_hi(x)", "cannot hold this address"),
        (RV64GC, "nop form:b", "no form `b` takes these operands"),
        (RV64GC, ".option pic", "this `.option` is not supported"),
        (RV64GC, ".option pop", "has no `.option push`"),
        (MOS6502, "lda ($1234),y", "out of range"),
        (MOS6502, "sta #5", "expected `(`, `a` or a value, found `#`"),
        (MOS6502, "nop\n.org $10", "the address here is 0x1"),
        (BPF, "r1 = *(u64 *)(r2 8)", "expected `+`"),
        (BPF, "r1 = -r2", "this must be `r1` again"),
        (RV64GC, ".option norvc\nc.nop", "rv64g lacks this instruction"),
        (RV64GC, "li a0, 1.5", "expected an integer"),
        (RV64GC, "sext.v a0, a0", "did you mean `sext."),
        (BPF, "r1 += w2", "cannot be `w2`"),
        (MIPS32, "ins $2, $3, 31, 2", "out of range"),
    ] {
        let errors = refusal(arch, source);
        assert!(errors.contains(message), "{source}: {errors}");
    }
    let in_object = |source| try_assemble(RV64GC, source, Format::Relocatable).unwrap_err();
    assert!(in_object("addi a0, a0, outside").contains("cannot hold this address"));
    assert!(in_object(".origin 4").contains("only raw code has an origin"));
}

#[test]
fn an_alias_is_the_instruction_that_it_stands_for() {
    let ret = RV64GC.parse("ret # done").unwrap();
    assert_eq!((ret.opcode().name(), ret), ("c.jr", RV64GC.parse("jalr x0, 0(x1)").unwrap()));
    let long = Statement::new(RV64GC.mnemonic("addi").unwrap());
    let zero = RV64GC.parse_register("zero").unwrap();
    assert_eq!(
        long.operand(zero).operand(zero).operand(0).encode().unwrap().to_string(),
        "nop form:i"
    );
    assert!(RV64GC.parse("li a0, 0x12345").unwrap_err().message().contains("2 instructions"));
}
