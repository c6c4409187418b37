//! The words for CPUs that no example uses, and the faults in definitions that use them wrongly.

use isaform::Arch;
use isaform::asm::listing::{self, Options};
use isaform::definitions::Definitions;

use super::{assembler, code, refusal};

const BASE: &str = r#"
schema = 1
processors.toy = {}
registers.r = { prefixes = ["%r"], count = 16, names = { "%lr" = 14 } }
operands.r.choices = [{ codes = "0..15", register = "r" }]
operands.pointer.choices = [{ codes = "0..2", words = ["X", "X+", "-X"] }]
operands.source.choices = [{ codes = 0, integer = 0 }, { codes = 1, literal = 16 }]
types.word = { bits = 16 }
numbers.plain = {}
formats.short = { bits = 16, op = "15:12", operands.d = { at = "3:0", holds = "r" }, operands.n.at = "11:4" }
"#;

fn load(more: &str) -> Result<&'static Arch, String> {
    let scratch = tempfile::tempdir().unwrap();
    std::fs::write(scratch.path().join("arch.toml"), format!("{BASE}{more}")).unwrap();
    let loaded = Definitions::load(scratch.path()).map_err(|error| error.to_string())?;
    Ok(loaded.registry().default_arch().unwrap())
}

#[test]
fn each_word_reads_and_prints() {
    let arch = load(
        r#"
        byte_order = "big"
        numbers.list = { set = { of = "r", members = "0..7, 14", ranges = true } }
        numbers.count = { bias = 1 }
        formats.stack = { bits = 16, op = "15:12", operands.list.at = "8:0" }
        formats.load = { include = ["short"], operands.p = { at = "5:4", holds = "pointer" } }
        formats.move = { include = ["short"], operands.s = { at = 4, holds = "source" } }
        formats.long = { bits = 32, op = "15:12", operands.n.at = "0, 2, 4, 6, 8, 10, 31:16" }
        signatures.stack = { operands = ["list: list"] }
        signatures.load = { operands = ["out d: word", "p: word"] }
        signatures.move = { operands = ["out d: word", "s: word"] }
        signatures.shift = { operands = ["inout d: word", "n: count"], syntax = "{d}, [{d}, #{n}]!" }
        signatures.far = { operands = ["n: plain"] }
        instructions.stack.push = { op = 1, signature = "stack" }
        instructions.load.ld = { op = 2, signature = "load" }
        instructions.move.mov = { op = 3, signature = "move" }
        instructions.short.shl = { op = 4, signature = "shift" }
        instructions.long.ld = { op = 5, signature = "far" }
        "#,
    )
    .unwrap();
    for (written, printed, bytes) in [
        ("push {%r5, %r0 - %r2, %lr}", "push {%r0-%r2, %r5, %lr}", &[0x11, 0x27][..]),
        ("push {}", "push {}", &[0x10, 0]),
        ("ld %r1,X+", "ld %r1, X+", &[0x20, 0x11]),
        ("LD %R1, -X", "ld %r1, -X", &[0x20, 0x21]),
        ("mov %r14, 0x1234", "mov %lr, 0x1234", &[0x30, 0x1e, 0x12, 0x34]),
        ("shl %r2,[ %r2,# 256 ] !", "shl %r2, [%r2, #256]!", &[0x4f, 0xf2]),
        ("ld 0x210102", "ld 2162946", &[0x54, 0x01, 0x01, 0x02]),
    ] {
        let instruction = arch.parse(written).unwrap();
        assert_eq!((&*instruction.to_string(), &*instruction.to_bytes()), (printed, bytes));
    }
    for wrong in [
        "push {%r8}",
        "push {%r2-%r1}",
        "push 3",
        "shl %r2, [%r3, #1]!",
        "shl %r2, [%r2, #0]!",
        "shl %r2, [%r2, #1]",
    ] {
        assert!(arch.parse(wrong).is_err(), "{wrong}");
    }
    isaform::testing::check_every_form(arch);
    isaform::testing::check_any_bytes(arch);
}

#[test]
fn faults_are_refused() {
    let row = r#"instructions.short.set = { op = 0, signature = "set" }"#;
    let with = |keys: &str, more: &str| {
        load(&format!(
            "signatures.set = {{ operands = ['out d: word', 'n: plain'], {keys} }}\n{row}\n{more}"
        ))
    };
    for (keys, more, message) in [
        ("syntax = '{d}, {m}'", "", "the signature has no operand `m`"),
        ("syntax = '{d}'", "", "lacks `{n}`, which is not optional"),
        ("syntax = '{n} - {d}'", "", "does not read back"),
        ("syntax = '{d}, #{n}'", "dialect.comments = ['#']", "`#` cannot be in an instruction"),
        ("line = '.{d} {n}'", "", "does not start with `.`"),
        ("", "aliases.'clr {d}' = 'set {d}'", "there is `set _, _`"),
        ("", "aliases.'clr {d}, {n}' = 'set {d}, 0'", "does not use `{n}`"),
        ("", "aliases.'clr {d}' = 'set {d}, 0; set {d}, 0'", "put this in `[pseudos]`"),
        ("", "pseudos.'clr {d}' = 'set {d}, {n}'", "has no `{n}`"),
        (
            "",
            "parts.lo = { bits = '7:0', relocations.short = 'R_LO' }",
            "no relocation is named `R_LO`",
        ),
        ("", "dialect.padding = ['nop']", "this is no toy instruction"),
        ("", "aliases.'clr {d}' = 'clr {d}'", "never comes to an instruction"),
        ("", "unit = 32", "is not made of whole units"),
    ] {
        let errors = with(keys, more).err().unwrap_or_default();
        assert!(errors.contains(message), "{keys} {more}: {errors}");
    }
    let endless = "pseudos.'loop {d}' = ['loop {d}; loop {d}', 'loop {d}', 'set {d}, 256']";
    let endless = with("", endless).unwrap();
    assert!(endless.parse("loop %r1").is_err());
}

#[test]
fn a_branch_with_no_sign_only_goes_forward() {
    let arch = load(
        r#"
        dialect.comments = ["@"]
        elf = { class = 32, machine = 40 }
        numbers.ahead = { scale = 2, branch = { from = 2 } }
        signatures.skip = { operands = ["d: word", "n: ahead"] }
        instructions.short.skip = { op = 0, signature = "skip" }
        "#,
    )
    .unwrap();
    assert_eq!(code(arch, "skip %r0, end\n.space 510\nend:")[..2], [0xf0, 0x0f]);
    assert!(refusal(arch, "start: skip %r0, start").contains("too far"));
    // Where `@` starts a comment, a listing cannot have it before a type.
    let source = ".section .a,\"ax\",%progbits\n.type f,%function\nf: skip %r0, 0";
    let (object, mut text) = (assembler(arch).assemble("a.s", source).unwrap().output, Vec::new());
    listing::write_object(&object, Options::default(), &mut text).unwrap();
    assert!(assembler(arch).assemble("b.s", str::from_utf8(&text).unwrap()).is_ok());
}
