//! The 6502, against ca65.

use std::fs;

use super::{MOS6502, code, listed};
use crate::support::run_tool;

const PROGRAM: &str = include_str!("../../../examples/mos6502/sieve.s");

fn ca65(source: &str) -> Vec<u8> {
    let scratch = tempfile::tempdir().unwrap();
    let [text, object, layout, rom] =
        ["a.s", "a.o", "a.cfg", "a.bin"].map(|it| scratch.path().join(it).display().to_string());
    fs::write(&text, source).unwrap();
    fs::write(
        &layout,
        "MEMORY { ROM: start = 0, size = $10000, file = %O; } SEGMENTS { CODE: load = ROM; }",
    )
    .unwrap();
    run_tool("ca65", &[&text, "-o", &object], "");
    run_tool("ld65", &["-C", &layout, &object, "-o", &rom], "");
    fs::read(rom).unwrap()
}

#[test]
#[ignore = "needs cc65"]
fn a_program_gives_ca65s_rom() {
    let rom = code(MOS6502, PROGRAM);
    assert_eq!((rom.len(), &rom), (512, &ca65(PROGRAM)));
    assert_eq!(ca65(&listed(MOS6502, &rom, Some(0xfe00))), rom);
}

#[test]
#[ignore = "needs cc65"]
fn ca65_reads_the_listing_of_every_opcode() {
    let lines = (0..=u8::MAX).flat_map(|op| [[op, 0x12, 0], [op, 0x80, 0xea]]);
    let decoded = Vec::from_iter(lines.filter_map(|bytes| MOS6502.decode(&bytes).ok()));
    assert_eq!(decoded.len(), 2 * 151);
    let bytes = Vec::from_iter(decoded.iter().flat_map(|it| it.to_bytes().to_vec()).chain([2, 3]));
    assert_eq!(ca65(&listed(MOS6502, &bytes, Some(0x8000))), bytes);
}
