//! The short cuts of the assembler and of listings change nothing but the speed.

use std::fmt::Write;

use fastrand::Rng;
use isaform::asm::listing::{self, Options};
use isaform::asm::{Assembler, Format};
use isaform::expr::NoSymbols;
use isaform::object::{Metadata, Target};
use isaform::text::Cursor;
use isaform::{Arch, Register, Statement, gfx942, gfx1250};

use crate::support::isaform;

fn assembler(arch: &'static Arch) -> Assembler {
    Assembler::new().target(Target::new(arch).unwrap())
}

/// Asserts that the file and the messages are the same with no cache. Gives them if it assembles.
fn assemble_both_ways(assembler: &Assembler, source: &str) -> Option<(Vec<u8>, String)> {
    let [cached, plain] = [assembler.clone(), assembler.clone().uncached()]
        .map(|it| it.emit("test.s", source, Format::Relocatable));
    assert!(cached == plain, "{source:.3000}\n{:?}\n{:?}", cached.as_ref().err(), plain.err());
    cached.ok().map(|it| (it.output, it.warnings.render(false)))
}

const PRELUDE: &str = r#"
.set a, 1
.set b, 2
.set _c, 3
.macro inner x=4
  v_mov_b32 v[\x], a
.endm
.macro .outer x
  .if b > 2
    inner \x+b
  .else
    .rept _c
      v_add_f32 v[\x], v1, v2
    .endr
  .endif
.endm
.macro counted
  inner
  s_mov_b32 s0, \@
.endm
.macro own
  s_mov_b32 s0, \+
.endm
.macro bump
  inner a
  a = (a + 1) & 7
.endm
.macro probe
  .ifdef late
    s_nop 1
  .endif
  s_nop 2
.endm
.macro named x
  s_mov_b32 s[x], 0
.endm
.set x, 9
.file 1 "test.c"
.globl kernel
kernel:
"#;

/// Lines that make code, and whose meaning the others change.
const USES: &[&str] = &[
    "s_nop 0",
    "s_nop 0 ; one",
    "s_nop 0 // two",
    "s_nop 0 /* ; */ + 1",
    "s_nop 0 /* ; */ + 2",
    "s_nop 0 /*\n*/ + 3",
    "s_nop 0 /*\n*/ + 4",
    "s_mov_b32 s0, ';'",
    "s_mov_b32 s0, ';' + 1",
    "s_mov_b32 s[a], 64/b",
    "v_mov_b32 v[a+b], _c",
    "v_mov_b32 v40, s20",
    "v_mov_b32 v200, 0",
    "s_mov_b32 s1, .amdgcn.next_free_vgpr",
    "v_mov_b32 v90, .amdgcn.next_free_vgpr",
    "s_mov_b32 s2, max(a, b)",
    "s_mov_b32 s2, . - kernel",
    "s_mov_b32 s2, moving",
    "s_mov_b32 s2, late",
    "s_branch 1f",
    "v_cmp_eq_u32 s[2:3], v0, v1 ; needs 64 lanes",
    "s_setreg_imm32_b32 hwreg(1, a, b), 0",
    "inner",
    "inner a",
    ".outer 7",
    ".outer a",
    "counted",
    "own",
    "bump",
    "probe",
    "named 5",
    "s_endpgm",
];

const CHANGES: &[&str] = &[
    ".set a, 1",
    ".set a, 5",
    "b = 2",
    "b = 3",
    "_c = 1",
    "_c = 3",
    "late = 8",
    "moving = 8",
    "moving = 1000",
    "moving = end - kernel",
    "moving = late",
    ".set .amdgcn.next_free_vgpr, 0",
    ".set .amdgcn.next_free_sgpr, 0",
    ".long .amdgcn.next_free_vgpr, .amdgcn.next_free_sgpr",
    ".long 0x7fe00280 ; names a high register",
    ".p2align 4",
    ".loc 1 7",
    ".loc 1 9",
    ".text",
    ".section .text.other, \"ax\"",
    ".altmacro",
    ".noaltmacro",
    ".purgem inner\n.macro inner x=6\n v_mov_b32 v[\\x], b\n.endm",
    ".macro s_endpgm\n s_nop 9\n.endm\ns_endpgm\n.purgem s_endpgm",
    "1:",
];

fn descriptor(arch: &Arch, vgprs: u32) -> String {
    let accumulators = if arch == gfx942::ARCH { ".amdhsa_accum_offset 4" } else { "" };
    format!(
        ".rodata\n.p2align 6\n.amdhsa_kernel kernel\n.amdhsa_next_free_vgpr {vgprs}\n\
         .amdhsa_next_free_sgpr 16\n{accumulators}\n.end_amdhsa_kernel\n"
    )
}

#[test]
fn random_sources_assemble_the_same_with_no_cache() {
    let (mut assembled, mut excesses) = (0, 0);
    for seed in 0..1500 {
        let mut random = Rng::with_seed(seed);
        let arch = [gfx942::ARCH, gfx1250::ARCH][random.usize(..2)];
        // A few lines of each kind, so that they repeat.
        let mut lines = random.choose_multiple(USES, 5).repeat(2);
        lines.extend(random.choose_multiple(CHANGES, 5));
        if arch == gfx1250::ARCH {
            lines.push(random.choice(&["s_set_vgpr_msb 0x40", "s_nop 7"]).unwrap());
        }
        let mut source = String::from(PRELUDE);
        (0..40).for_each(|_| _ = writeln!(source, "{}", random.choice(&lines).unwrap()));
        source += "1:\n.text\nend:\n";
        source += &descriptor(arch, random.choice([8, 48, 208]).unwrap());
        if seed % 7 == 0 {
            source = source.replace('\n', "\r\n");
        }
        let assembler = match seed % 16 {
            0 => assembler(arch).max_expansion(random.usize(2000..6000)),
            1 => assembler(arch).debug_lines("."),
            _ => assembler(arch),
        };
        if let Some((_, warnings)) = assemble_both_ways(&assembler, &source) {
            assembled += 1;
            excesses += usize::from(warnings.contains("its descriptor declares"));
        }
    }
    assert!(
        assembled > 900 && (100..assembled - 100).contains(&excesses),
        "{assembled} {excesses}"
    );
}

#[test]
fn a_line_is_read_again_where_it_means_something_else() {
    let gfx1250 = assembler(gfx1250::ARCH);
    let deep = r"
        .macro leaf
          s_nop 0
        .endm
        .macro twig
          leaf
        .endm
        .macro descend n
          twig
          descend \n+1
        .endm
        descend 0";
    let refused = [
        "s_nop 1\n.bss\ns_nop 1\n",
        ".macro m\ns_nop 0\n.endm\nm\n.purgem m\nm\n",
        ".macro m\ns_nop 0\nbad\n.endm\nm\nm\n",
        "s_nop 1 2\ns_nop 1 2\n",
        deep,
    ];
    for source in refused {
        assert_eq!(assemble_both_ways(&gfx1250, source), None, "{source}");
    }
    let accepted = [
        // Only the second call has a character in it.
        ".macro m x, y=1\ns_nop \\y\n.endm\nm ';\nm ';', 2\n",
        // The first `x` comes to 4 again after the second has taken its name.
        "x = 4\ns_nop x\nx = y\n.long x\ny = 4\n.long x\nx = 5\ns_nop x\n",
        ".macro m\ns_nop 0\n.warning \"again\"\n.endm\nm\nm\n",
    ];
    for source in accepted {
        assert!(assemble_both_ways(&gfx1250, source).is_some(), "{source}");
    }
    let line = "v_cmp_eq_u32_e32 vcc, v0, v1\n";
    let source = format!(".amdgcn_mode wave64\n{line}.amdgcn_mode wave32\n{line}");
    assert_eq!(assemble_both_ways(&gfx1250, &source), None);
}

#[test]
fn more_lines_than_a_cache_holds_come_back() {
    let mut source = String::from("a = 1\n");
    for round in 0..30_000 {
        _ = writeln!(source, "s_mov_b32 s[a], {}\ns_mov_b32 s2, {}", round % 9000, round % 7);
    }
    let assembler = assembler(gfx1250::ARCH);
    assemble_both_ways(&assembler, &source).unwrap();
    let code = assembler.emit("test.s", &source, Format::Raw).unwrap().output;
    list_both_ways(gfx1250::ARCH, &code, Options::default());
}

fn list_both_ways(arch: &'static Arch, code: &[u8], mut options: Options) {
    let [cached, plain] = [false, true].map(|is_uncached| {
        let mut text = Vec::new();
        options.is_uncached = is_uncached;
        let warnings = listing::write_raw(arch, code, options, &mut text).unwrap();
        (String::from_utf8(text).unwrap(), warnings)
    });
    assert_eq!(cached, plain);
}

#[test]
fn random_code_is_listed_the_same_with_no_cache() {
    let arch = gfx1250::ARCH;
    let known = [
        "s_set_vgpr_msb 0x41",
        "s_set_vgpr_msb 0",
        "v_add_f32 v0, v1, v2",
        "v_add_f32 v0, 0x12345, v2",
        "v_fma_f32 v0, v1, v2, v3",
        "s_branch -3",
        "s_cbranch_scc0 2",
        "s_get_pc_i64 s[0:1]",
        "s_add_nc_u64 s[0:1], s[0:1], 0x60",
        "s_mov_b64 s[0:1], 0",
    ];
    let known = known.map(|line| arch.parse(line).unwrap().to_bytes().to_vec());
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let mut pieces = random.choose_multiple(known.iter().cloned(), 6);
        pieces.extend((0..3).map(|_| random.u32(..).to_le_bytes().to_vec()));
        let mut phrase = |_| (0..6).flat_map(|_| random.choice(&pieces).unwrap().clone()).collect();
        let phrases: Vec<Vec<u8>> = (0..5).map(&mut phrase).collect();
        let mut code: Vec<_> =
            (0..40).flat_map(|_| random.choice(&phrases).unwrap().clone()).collect();
        code.truncate(code.len() - random.usize(..8));
        let mut options = Options::default();
        (options.portable, options.addresses, options.bytes) =
            (random.bool(), random.bool(), random.bool());
        list_both_ways(arch, &code, options);
    }
}

const YAML: &str = r#"---
amdhsa.kernels:
  - .name:   first
    .args:
    - { .name: p_in , .size: 8, .offset:   -16, .is_const: true}
    - .type_name: 'float*'
      .name: !str n
      "quoted": "1.5"
    .language: OpenCL C
    .size : [256, 0x1, [], {}]

  - - 1
    - a-b
amdhsa.version:
  - 1
last:
  word
...
"#;

/// A comment is more than the quick reader knows, so with one the whole parser reads the text.
#[test]
fn simple_yaml_is_read_as_the_whole_parser_reads_it() {
    let pieces = [
        " ", "  ", "\n", "\n  ", "-", "- ", ":", ": ", ",", "[", "]", "{", "}", "'", "\"", "\\",
        "a", "1", "...", "---", "*", "~", "!str ", "\t", "\r", "é", "?", "|", "last",
    ];
    let (mut random, mut read) = (Rng::with_seed(1), 0);
    for _ in 0..30_000 {
        let mut text = String::from(YAML);
        for _ in 0..random.usize(1..4) {
            let at = text.floor_char_boundary(random.usize(..text.len()));
            let end = text.ceil_char_boundary(at + random.choice([0, 0, 1, 2, 7]).unwrap());
            text.replace_range(
                at..end,
                if random.u8(..4) == 0 { "" } else { pieces[random.usize(..pieces.len())] },
            );
        }
        let quick = Metadata::from_yaml(&text).ok();
        assert_eq!(quick, Metadata::from_yaml(&format!("#\n{text}")).ok(), "{text}");
        read += usize::from(quick.is_some());
    }
    assert!(read > 5000, "{read}");
}

/// The assembler counts registers in the text, and then skips the check of the bytes.
#[test]
fn the_text_of_every_form_names_all_the_numbered_registers_of_its_bytes() {
    let mut compared = 0;
    for arch in isaform::ARCHITECTURES {
        let path = format!("{}/tests/golden/{arch}.tsv", env!("CARGO_MANIFEST_DIR"));
        let file = std::fs::read_to_string(path).unwrap_or_default();
        for (_, text) in file.lines().filter_map(|line| line.split_once('\t')) {
            let statement = Statement::parse(arch, &mut Cursor::new(text), &mut NoSymbols);
            let Ok((bytes, statement)) = statement.and_then(|it| Ok((it.encode()?.to_bytes(), it)))
            else {
                continue;
            };
            let written: Vec<_> = statement.operands().filter_map(|it| it.register()).collect();
            for (_, register) in arch.decode(&bytes).unwrap().named_registers() {
                let covers = |it: &Register| {
                    it.file == register.file && it.indices().end >= register.indices().end
                };
                assert!(register.file.prefix.is_empty() || written.iter().any(covers), "{text}");
            }
            compared += 1;
        }
    }
    assert!(compared > 1000, "{compared}");
}

/// A file of several megabytes is read in another way.
#[test]
fn a_large_source_is_read_whole_and_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("large.s");
    let source = format!("s_nop 1 ; {:1000}\n", "").repeat(4000) + "s_nop 2";
    std::fs::write(&path, &source).unwrap();
    let path = path.to_str().unwrap();
    let run =
        |output| isaform(&["asm", "--arch", "gfx1250", "--emit", "bin", path, "-o", output], "");
    let expected = assembler(gfx1250::ARCH).emit("large.s", &source, Format::Raw).unwrap().output;
    assert_eq!((expected.len(), &run("-").stdout), (4 * 4001, &expected));
    assert_eq!(run(path).status.code(), Some(2));
    assert_eq!(std::fs::read_to_string(path).unwrap(), source);
}
