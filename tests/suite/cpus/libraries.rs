//! Debian's C libraries for other machines: their code comes back, and reads as `llvm-objdump`'s.

use std::collections::{BTreeMap, HashMap};

use isaform::asm::listing::{self, Options};
use isaform::object::Object;
use isaform::{Arch, Registry};

use super::{MIPS32, RV64GC, assembler, mips, riscv};
use crate::support::run_tool;

fn code_of(object: Object) -> BTreeMap<String, Vec<u8>> {
    object.sections.into_iter().filter(|it| it.is_code()).map(|it| (it.name, it.data)).collect()
}

/// The text of each instruction by its address, with single blanks and no note of a symbol.
fn objdump(path: &str) -> HashMap<u64, String> {
    let text = run_tool("llvm-objdump-22", &["-dz", "--no-show-raw-insn", path], "");
    // Some instructions stand between directives, on lines of their own.
    let text = text.replace(".set\tpush\n\t.set\tmips32r2\n\t", "");
    let line = |line: &str| {
        let (address, rest) = line.split_once(':')?;
        let words = rest
            .split_whitespace()
            .take_while(|word| !word.starts_with('<') || *word == "<unknown>");
        Some((u64::from_str_radix(address.trim(), 16).ok()?, Vec::from_iter(words).join(" ")))
    };
    text.lines().filter_map(line).collect()
}

/// Returns how many lines differ from LLVM's in each way, and how many there are in all.
fn compare(
    arch: &'static Arch,
    registry: Registry,
    path: &str,
) -> (BTreeMap<&'static str, usize>, usize) {
    let object = Object::read_in(registry, &std::fs::read(path).unwrap()).unwrap();
    let (mut text, mut options) = (Vec::new(), Options::default());
    options.addresses = true;
    listing::write_object(&object, options, &mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    let again =
        assembler(arch).assemble("libc.s", &text).unwrap_or_else(|errors| panic!("{errors}"));
    assert!(code_of(again.output) == code_of(object));

    let (theirs, mut kinds, mut count) = (objdump(path), BTreeMap::new(), 0);
    let lines = text.lines().filter_map(|line| line.strip_suffix(':')?.rsplit_once(" # "));
    for (ours, address) in
        lines.map(|(ours, address)| (ours.trim(), u64::from_str_radix(address, 16).unwrap()))
    {
        let (ours, form) = ours.split_once(" form:").unwrap_or((ours, ""));
        let theirs = &theirs[&address];
        let head = |text: &'_ str| text.rsplit_once(' ').map(|it| it.0.to_owned());
        let is_branch = || arch.parse(&format!("{} 0", head(ours)?)).ok()?.branch_offset();
        let kind = match () {
            _ if ours.starts_with('.') => "data",
            _ if ours != theirs && (head(ours) != head(theirs) || is_branch().is_none()) => {
                println!("{address:x}: {ours} | {theirs}");
                "other"
            }
            _ if !form.is_empty() => "form",
            _ if ours != theirs => "label",
            _ => "same",
        };
        *kinds.entry(kind).or_default() += 1;
        count += 1;
    }
    println!("{path}: {count} lines, {kinds:?}");
    assert!(count > 250_000 && 1000 * kinds.get("data").unwrap_or(&0) < count);
    (kinds, count)
}

#[test]
#[ignore = "needs LLVM 22 and libc6-riscv64-cross"]
fn the_risc_v_library_comes_back() {
    let registry = Registry::new(riscv::ARCHITECTURES);
    let (kinds, count) = compare(RV64GC, registry, "/usr/riscv64-linux-gnu/lib/libc.so.6");
    assert!(!kinds.contains_key("other") && 500 * kinds["form"] < count);
}

#[test]
#[ignore = "needs LLVM 22 and libc6-mips-cross"]
fn the_mips_library_comes_back() {
    let registry = Registry::new(mips::ARCHITECTURES);
    let (kinds, _) = compare(MIPS32, registry, "/usr/mips-linux-gnu/lib/libc.so.6");
    assert!(!kinds.contains_key("other") && !kinds.contains_key("form"));
}
