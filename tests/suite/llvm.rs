//! Asks `llvm-mc` about many single instructions at once.

use std::fmt::Write;

use isaform::testing::distinct;
use isaform::text::parse_hex;
use isaform::{ARCHITECTURES, Arch};

use crate::support::try_tool;

/// Whether LLVM 22 has the processor. It has dropped two, and others came after it.
fn knows(arch: &Arch) -> bool {
    arch.in_edition("llvm22").is_some() && !["gfx940", "gfx941"].contains(&arch.name())
}

/// Each processor that LLVM 22 has.
pub fn processors() -> impl Iterator<Item = &'static Arch> {
    ARCHITECTURES.iter().copied().filter(|arch| knows(arch))
}

/// Enough of those to have every instruction, in each of their modes.
pub fn instruction_sets() -> impl Iterator<Item = &'static Arch> {
    distinct(ARCHITECTURES).filter(|arch| knows(arch))
}

/// Whether only LLVM 24 has the instruction that `text` starts with.
pub fn is_too_new(text: &str) -> bool {
    let name = text.split(' ').next().unwrap();
    name.starts_with("v_pk_") && name.ends_with("64")
        || name.starts_with("v_wmma_f64")
        || name.ends_with("_num_flt")
}

fn mc(arch: &Arch, action: &str, input: &str) -> (String, String) {
    let halves = if arch.version()[0] >= 11 { "+real-true16" } else { "" };
    let wave = if arch.mode() == Some("wave64") { ",+wavefrontsize64" } else { "" };
    let options = [
        "-triple=amdgcn-amd-amdhsa",
        &format!("-mcpu={arch}"),
        &format!("-mattr={halves}{wave}"),
        "-show-encoding",
        action,
    ];
    let output = try_tool("llvm-mc-22", &options, input);
    let [out, errors] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(matches!(output.status.code(), Some(0 | 1)), "llvm-mc crashed: {errors:.2000}");
    (out, errors)
}

/// The text and the bytes of a line that `-show-encoding` wrote.
fn shown(line: &str) -> Option<(String, Vec<u8>)> {
    let (text, bytes) = line.split_once("; encoding:")?;
    Some((text.split_whitespace().collect::<Vec<_>>().join(" "), parse_hex(bytes).ok()?))
}

/// The bytes of each line, or LLVM's message.
pub fn encode(arch: &Arch, lines: &[String]) -> Vec<Result<Vec<u8>, String>> {
    let input: String =
        lines.iter().enumerate().map(|(index, line)| format!("line{index}: {line}\n")).collect();
    let (out, errors) = mc(arch, "-assemble", &input);
    let mut results = vec![Err("nothing".into()); lines.len()];
    let mut index = 0;
    for line in out.lines() {
        index = line
            .strip_prefix("line")
            .and_then(|rest| rest.strip_suffix(':')?.parse().ok())
            .unwrap_or(index);
        if let Some((_, bytes)) = shown(line) {
            results[index] = Ok(bytes);
        }
    }
    for (place, message) in
        errors.lines().filter_map(|line| line.strip_prefix("<stdin>:")?.split_once(": error: "))
    {
        results[place.split(':').next().unwrap().parse::<usize>().unwrap() - 1] =
            Err(message.into());
    }
    results
}

/// The text of each encoding, if LLVM decodes all of it as one instruction and encodes that alike.
pub fn decode(arch: &Arch, codes: &[Vec<u8>]) -> Vec<Option<String>> {
    let mut input = String::new();
    for code in codes {
        // In brackets, bytes that fail to decode do not spoil those that follow.
        writeln!(
            input,
            "[{}]",
            code.iter().map(|byte| format!("{byte:#04x} ")).collect::<String>()
        )
        .unwrap();
    }
    let (out, _) = mc(arch, "-disassemble", &input);
    let texts: std::collections::HashMap<_, _> =
        out.lines().filter_map(shown).map(|(text, bytes)| (bytes, text)).collect();
    codes.iter().map(|code| texts.get(code).cloned()).collect()
}

/// Whether `text` is of a kind that LLVM 22 wrongly refuses or encodes. `docs/llvm.md` lists them.
pub fn is_known_fault(text: &str) -> bool {
    const KINDS: &[&[&str]] = &[
        &["load_b96 ttmp["],
        &["v_wmma_", "0.15915494"],
        &["v_ldexp_f16_e64_dpp", "0.15915494"],
        &["v_dual_mov_b32 ", "neg("],
        &["_atomic_", "_f64 a[", "sc1"],
        &["_atomic_", "_f16 ", " scc"],
        &["_atomic_", "_f32 ", " scc"],
        &["_atomic_", "_f64 ", " scc"],
        &["v_ldexp_f16_", "sext("],
        &["global_atomic_add_f32 a"],
        &["global_atomic_pk_add_f16 a"],
    ];
    is_too_new(text) || KINDS.iter().any(|parts| parts.iter().all(|part| text.contains(part)))
}

/// Whether `text` is of a kind that LLVM 22 takes and should not. `docs/llvm.md` lists them.
pub fn is_wrongly_accepted(arch: &Arch, text: &str) -> bool {
    arch.version()[..2] == [12, 5] && text.contains("v_dual_dot2acc")
}
