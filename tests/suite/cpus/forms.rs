//! Every form's text and bytes, against `llvm-mc`.

use isaform::testing::{Form, Spare};
use isaform::text::parse_hex;
use isaform::{Arch, Instruction};

use super::{BPF, MIPS32, RV64GC, llvm_options};
use crate::support::try_tool;

/// The bytes that LLVM gives each line, or `None` if it refuses the line.
fn theirs(arch: &Arch, lines: &[String]) -> Vec<Option<Vec<u8>>> {
    let preamble = arch.dialect().unwrap().preamble.join("\n");
    let marked = lines.iter().enumerate().map(|(index, line)| format!("\nline{index}:\n{line}"));
    let arguments = [llvm_options(arch), &["-show-encoding"]].concat();
    let output = try_tool("llvm-mc-22", &arguments, preamble + &marked.collect::<String>() + "\n");
    let output = String::from_utf8(output.stdout).unwrap();
    let bytes = |shown: &str| {
        let encodings = shown.lines().filter_map(|line| line.split_once("# encoding:"));
        let all: Option<Vec<_>> = encodings.map(|(_, hex)| parse_hex(hex).ok()).collect();
        all.map(|all| all.concat()).filter(|bytes| !bytes.is_empty())
    };
    let all = Vec::from_iter(format!("\n{output}").split("\nline").skip(1).map(bytes));
    assert_eq!(all.len(), lines.len());
    all
}

/// `is_known` picks the instructions that LLVM refuses or reads in another way.
fn agrees(arch: &'static Arch, is_known: fn(&Instruction) -> bool) {
    let samples = Form::all(arch).flat_map(|form| {
        let random = (0..12).filter_map(move |seed| form.sample(Spare::Usual, seed));
        random.flat_map(move |sample| form.bounds(sample).step_by(5).chain([sample]))
    });
    // With `form:`, the line is one that LLVM has no text for.
    let (ours, lines): (Vec<_>, Vec<_>) = samples
        .map(|sample| (sample, sample.to_string()))
        .filter(|(sample, line)| !line.contains("form:") && !is_known(sample))
        .unzip();
    assert!(lines.len() > 2000);
    let pairs = ours.iter().zip(theirs(arch, &lines));
    let wrong = pairs.filter(|(ours, theirs)| theirs.as_deref() != Some(&ours.to_bytes()));
    let mut wrong = Vec::from_iter(wrong);
    wrong.dedup_by_key(|(ours, _)| ours.opcode());
    assert!(
        wrong.is_empty(),
        "{}",
        String::from_iter(wrong.iter().map(|it| format!("{it:02x?}\n")))
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn risc_v_is_llvms() {
    agrees(RV64GC, |_| false);
}

#[test]
#[ignore = "needs LLVM 22"]
fn mips_is_llvms() {
    // LLVM has no text for a count whose two results differ, and refuses one that is unpredictable.
    agrees(MIPS32, |it| match it.opcode().name() {
        "clz" | "clo" => it.field("rd") != it.field("rt"),
        "jalr.hb" => it.field("rd") == it.field("rs"),
        _ => false,
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn bpf_is_llvms() {
    // LLVM's parser takes only 16 bits of a distance, where this instruction has 32.
    agrees(BPF, |it| it.opcode().name() == "gotol" && it.branch_offset().unwrap().abs() > 1 << 17);
}

#[test]
#[ignore = "needs LLVM 22"]
fn pseudo_instructions_are_llvms() {
    let numbers =
        [0, 31, -32, 2047, -2048, 2049, 0x1000, 0x1f000, 0x12345678, 0x7fffffff, -0x80000000_i64];
    let words = "add a0, a1, a0; add a0, zero, a1; and s0, a1, s0; addiw a0, zero, 3; beq zero, a0, 8; \
        bgt a0, a1, 16; bleu a0, a1, -4; sgtu a0, a1, a2; fge.d a0, fa1, fa2; zext.w a0, a1; sext.h a0, a1; \
        lw a0, (a1); sd ra, (sp); jalr a0, a1, 4; fmv.x.s a0, f1; unimp";
    let mips = "li $4, -1; li $4, 0xffff; li $a0, 0x12340000; li $t9, 0x12345678; not $2, $3; lw $2, ($sp)";
    let loads = numbers.map(|number| format!("li a0, {number}"));
    let lines = |text: &str| Vec::from_iter(text.split("; ").map(String::from));
    for (arch, lines) in [(RV64GC, [lines(words), loads.into()].concat()), (MIPS32, lines(mips))] {
        for (line, theirs) in lines.iter().zip(theirs(arch, &lines)) {
            let ours =
                arch.expand(line).unwrap().iter().flat_map(|it| it.to_bytes().to_vec()).collect();
            assert_eq!(Some(ours), theirs, "{line}");
        }
    }
}
