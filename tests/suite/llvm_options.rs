//! `asm` takes the command lines of clang and llvm-mc, and makes what they make.

use std::fs;
use std::process::{Command, Output};

use isaform::object::Object;
use tempfile::TempDir;

use crate::support::output;

const SOURCE: &str = "
    .globl k
    .p2align 8
k:  .include \"size.inc\"
    .ifdef WIDE
    v_cmp_eq_u32 vcc, v0, v1
    .endif
    s_endpgm
    .rodata
    .p2align 6
    .macro describe more:vararg
    .amdhsa_kernel k
    .amdhsa_next_free_vgpr 8
    .amdhsa_next_free_sgpr 8
    \\more
    .end_amdhsa_kernel
    .endm
    .if .amdgcn.gfx_generation_number == 9
    describe .amdhsa_accum_offset 4
    .else
    describe
    .endif
";

/// The type in an ELF header.
const RELOCATABLE: u8 = 1;
const LOADABLE: u8 = 3;

/// Command lines of clang, each with the file that it writes.
const CLANG: [(&str, &str); 10] = [
    ("-x assembler -target amdgcn-amd-amdhsa -mcpu=gfx942 -c -o k.co k.s", "k.co"),
    ("-x assembler -target amdgcn--amdhsa -mcpu=gfx950:xnack- k.s -o k.o", "k.o"),
    ("-xassembler --target=amdgcn-amdhsa -mcpu=gfx942 -mcpu=gfx1201 -c k.s", "k.o"),
    ("--target=amdgcn-amd-amdhsa -mcpu=gfx942:sramecc+:xnack+ k.s", "a.out"),
    ("-target amdgcn-amd-amdhsa -mcpu=gfx1100 -mwavefrontsize64 -Wa,-defsym,WIDE=1 -c k.s", "k.o"),
    (
        "-target amdgcn-amd-amdhsa -mcpu=gfx1100 -mwavefrontsize64 -mno-wavefrontsize64 -c k.s",
        "k.o",
    ),
    (
        "-target amdgcn-amd-amdhsa -mcpu=gfx942 -mcode-object-version=4 -mwavefrontsize64 k.s",
        "a.out",
    ),
    (
        "-target amdgcn-amd-amdhsa -mcpu=gfx1250 -Xclangas -target-feature -Xclangas -real-true16 \
         -mllvm --amdhsa-code-object-version=5 -mno-cumode -c k.s",
        "k.o",
    ),
    (
        "-target amdgcn-amd-amdhsa -mcpu=gfx942 -Xclangas -target-feature -Xclangas +xnack \
         -Xassembler --no-warn -Wa,--defsym,WIDE=0x1 -c k.s -ok.bin",
        "k.bin",
    ),
    (
        "-target amdgcn-amd-amdhsa -mcpu=gfx1100 -O3 -Wall -Wno-unused-command-line-argument -fPIC \
         -nogpulib -DWIDE=1 -MD -MT k.o -MF k.d -std=c++17 -c k.s",
        "k.o",
    ),
];

const LLVM_MC: [&str; 5] = [
    "-triple=amdgcn-amd-amdhsa -mcpu=gfx942 -mattr=+xnack,-sramecc --fatal-warnings",
    "-triple amdgcn-amd-amdhsa -mcpu gfx950 -mattr -xnack --amdhsa-code-object-version=4",
    "--triple=amdgcn--amdhsa --mcpu=gfx1201 --mattr=+wavefrontsize64,+real-true16 -defsym WIDE=1",
    "-triple=amdgcn-amd-amdhsa -mcpu=gfx1100 -mattr=+wavefrontsize64 -mattr=-wavefrontsize64,-xnack",
    "-arch=amdgcn -triple=amdgcn-amd-amdhsa -mcpu=gfx1250 -assemble",
];

/// A working directory with a source in it.
struct Build(TempDir);

impl Build {
    fn new(source: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("parts")).unwrap();
        fs::write(folder.path().join("parts/size.inc"), "s_nop 3\n").unwrap();
        fs::write(folder.path().join("k.s"), source).unwrap();
        Self(folder)
    }

    fn run(&self, program: &[&str], line: &str) -> Output {
        let mut command = Command::new(program[0]);
        command.args(&program[1..]).arg("-Iparts").args(line.split_whitespace());
        command.current_dir(&self.0).output().unwrap()
    }

    /// Takes the file that the command writes.
    fn make(&self, program: &[&str], line: &str, name: &str) -> Vec<u8> {
        let output = self.run(program, line);
        assert!(output.status.success(), "{line}: {output:?}");
        let path = self.0.path().join(name);
        let bytes = fs::read(&path).unwrap();
        fs::remove_file(path).unwrap();
        bytes
    }
}

const ASM: &[&str] = &[env!("CARGO_BIN_EXE_isaform"), "asm"];

/// The kind of file, its target, and its code and descriptor.
fn essence(file: &[u8]) -> (u8, String, Vec<String>) {
    let listing = output(&["disasm"], file);
    let lines = listing.lines().map(str::trim);
    let lines =
        lines.filter(|it| ["s_", "v_", ".amdhsa_"].iter().any(|start| it.starts_with(start)));
    let target = format!("{:?}", Object::read(file).unwrap().target);
    (file[16], target, lines.map(String::from).collect())
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_same_command_line_makes_the_same_object() {
    let build = Build::new(SOURCE);
    let same = |program, line: &str, name| {
        let [ours, theirs] = [ASM, &[program]].map(|it| essence(&build.make(it, line, name)));
        assert!(ours.2.iter().any(|it| it == "s_nop 3"), "{line}");
        assert_eq!(ours, theirs, "{line}");
    };
    CLANG.into_iter().for_each(|(line, name)| same("clang-22", line, name));
    for line in LLVM_MC {
        same("llvm-mc-22", &format!("{line} -filetype=obj k.s -o k.co"), "k.co");
    }
    let plain = Build::new("s_endpgm");
    for triple in ["-arch=amdgcn", "-triple=amdgcn-amd", "-triple=amdgcn-amd-amdpal"] {
        let line = format!("{triple} -mcpu=gfx942 -filetype=obj k.s -o k");
        let [ours, theirs] = [ASM, &["llvm-mc-22"]].map(|it| essence(&plain.make(it, &line, "k")));
        assert_eq!(ours, theirs, "{line}");
    }
}

#[test]
fn the_options_say_what_to_write_and_for_what() {
    let build = Build::new("s_endpgm");
    for (line, kind, target) in [
        ("-mcpu=gfx942 -o k.co", LOADABLE, "amdhsa--gfx942 (version 6)"),
        ("-mcpu=gfx942 -c -o k.co", RELOCATABLE, "amdhsa--gfx942 (version 6)"),
        ("-triple=amdgcn-amd-amdpal -filetype=obj -o k.co", RELOCATABLE, "amdpal--gfx1250"),
        ("-target amdgcn--amdhsa --offload-arch=gfx950 -o k.o", LOADABLE, "amdhsa--gfx950"),
        ("-mcpu=gfx942 -mxnack -mno-sram-ecc -o k.o", RELOCATABLE, "gfx942:sramecc-:xnack+"),
        ("-mcpu=gfx1100 -mno-xnack -o k.o", RELOCATABLE, "gfx1100 (version 6)"),
        ("--arch gfx942 -mcode-object-version=5 -o k.o", RELOCATABLE, "gfx942 (version 5)"),
    ] {
        let name = line.rsplit(' ').next().unwrap();
        let made = essence(&build.make(ASM, &format!("k.s {line}"), name));
        assert!(made.0 == kind && made.1.contains(target), "{line}: {made:?}");
    }
}

#[test]
fn the_source_may_name_the_processor_but_no_other_system() {
    let build = Build::new(".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\ns_endpgm");
    let made = build.make(ASM, "-target amdgcn-amd-amdhsa -mcode-object-version=4 -c k.s", "k.o");
    assert_eq!(essence(&made).1, "amdgcn-amd-amdhsa--gfx942 (version 4)");
    let refused = build.run(ASM, "-target amdgcn-amd-amdpal -mcpu=gfx942 -c k.s");
    assert!(String::from_utf8_lossy(&refused.stderr).contains("system, `amdpal`"));
}

#[test]
fn warnings_can_be_hidden_or_fatal() {
    let build = Build::new(".warning \"mind\"\ns_endpgm");
    assert_eq!(build.run(ASM, "-c k.s -Wa,--fatal-warnings").status.code(), Some(1));
    assert!(!build.0.path().join("k.o").exists());
    for (line, is_shown) in [("-c k.s", true), ("-c k.s -w", false), ("-c k.s -Wa,-W", false)] {
        let output = build.run(ASM, line);
        assert_eq!(
            (output.status.code(), !output.stderr.is_empty()),
            (Some(0), is_shown),
            "{line}"
        );
    }
}

#[test]
fn what_cannot_be_obeyed_is_a_usage_error() {
    let build = Build::new("s_endpgm");
    for (line, cause) in [
        ("-x assembler-with-cpp", "assembler-with-cpp"),
        ("-c other.S", "no C preprocessor"),
        ("-filetype=asm", "'asm'"),
        ("-target x86_64-pc-linux-gnu", "linux"),
        ("-mcpu=gfx942 --arch gfx950", "cannot be used with"),
        ("-mcpu=gfx1100 -mxnack", "no feature `xnack`"),
        ("-mcpu=gfx1100 -mattr=-dpp", "no feature `dpp`"),
        ("-mcpu=gfx1250 -mwavefrontsize64", "no wave64 mode"),
        ("-mattr=+wavefrontsize32,+wavefrontsize64", "two sizes"),
        ("-mxnack", "needs a processor"),
        ("-mcode-object-version=3", "version 3"),
        ("--offload-arch=gfx942,gfx950", "several"),
        ("-Wa,--noexecstack", "noexecstack"),
        ("-Wl,--build-id", "Wl,--build-id"),
        ("-c --emit co", "cannot be used with"),
    ] {
        let output = build.run(ASM, &format!("k.s -o k.o {line}"));
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains(cause), "{line}: {message}");
        assert!(!build.0.path().join("k.o").exists());
    }
}

#[test]
fn without_c_sources_and_objects_are_linked() {
    let build = Build::new("s_add_u32 s0, s0, other@rel32@lo+4");
    fs::write(build.0.path().join("b.s"), ".globl other\n.hidden other\nother: s_endpgm").unwrap();
    let target = "-target amdgcn-amd-amdhsa -mcpu=gfx942";
    assert!(build.run(ASM, &format!("{target} -c k.s b.s")).status.success());
    let joined = build.make(ASM, &format!("{target} k.s b.o"), "a.out");
    assert_eq!(build.make(ASM, &format!("{target} k.o b.o -o k.co"), "k.co"), joined);
    assert!(output(&["disasm"], &joined).contains("s_endpgm"));
    let alone = build.run(ASM, &format!("{target} k.o"));
    assert!(String::from_utf8_lossy(&alone.stderr).contains("cannot link `other`"), "{alone:?}");
}
