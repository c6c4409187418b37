//! The command beside LLVM 22: `cargo bench --bench llvm [-- AITER_HSA_DIR [DYNAMIC_IGEMM_DIR]]`.
//!
//! It needs Debian's `llvm-22`, `clang-22` and `libc6-riscv64-cross`. The folders add rows for real kernels.

mod race;
mod workload;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use isaform::object::Object;
use race::{MC, Race, output, run};

const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/waits.cl");
const RISCV: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/rv64gc");
const RISCV_LIBRARY: &str = "/usr/riscv64-linux-gnu/lib/libc.so.6";
const LINES: usize = 450_000;
/// Of MIOpen's many kernels for gfx942, one in so many is taken.
const IGEMM_STEP: usize = 40;

/// Symbols for registers and offsets, macros within macros, conditions and repetitions.
const MACROS: &str = r"
.set vgprSum, 0
.set vgprA, 128
.set vgprB, 192
.set vgprAddress, 255
.macro load_tile into:req, from=vgprAddress, at=0
  ds_load_b128 v[\into:\into+3], v[\from] offset:\at
  ds_load_b128 v[\into+4:\into+7], v[\from] offset:\at+16
.endm
.macro product row, column
  .set sum, vgprSum+(\row*4+\column)*8
  .if \column == 0
    load_tile vgprA+\row*8, at=(step%16)*32
  .endif
  v_wmma_f32_16x16x32_bf16 v[sum:sum+7], v[vgprA+\row*8:vgprA+\row*8+7], v[vgprB:vgprB+7], v[sum:sum+7]
.endm
";

/// As a kernel generator writes: each register by a symbol, comments, and a macro now and then.
fn generated_source(lines: usize) -> String {
    let block = workload::block_with(lines, |file, first, count| {
        let first = format!("{file}gprTile{}+{}", first / 32, first % 32);
        match count {
            1 => format!("{file}[{first}]"),
            _ => format!("{file}[{first}:{first}+{}]", count - 1),
        }
    });
    let mut text = String::from(MACROS);
    for tile in 0..8 {
        text += &format!(".set vgprTile{tile}, 32*{tile}\n.set sgprTile{tile}, 32*{tile}\n");
    }
    for (index, line) in block.lines().enumerate() {
        if index % 32 == 0 {
            text += &format!("/* step {index} */\nstep_{index}:\nload_tile vgprB, at=1024\n");
        }
        text += &format!("{line:50} // element {index}\n");
    }
    text
}

/// Every instruction has expressions in it, and nearly all come from a macro or a repetition.
fn macro_source(bytes: usize) -> String {
    let mut text = String::from(MACROS);
    for step in 0.. {
        text += &format!(
            ".set step, {step}\n.set sgprOffset{step}, 8+(step&63)\nstep_{step}:\n\
             \tload_tile vgprB, at=1024\n\tproduct step&3, 0\n\tproduct step&3, 1\n\
             .rept 2\n\tv_add_nc_u32 v[vgprAddress], s[sgprOffset{step}], v[vgprAddress]\n.endr\n\
             \ts_add_co_u32 s[sgprOffset{step}], s[sgprOffset{step}], step*4 // advance\n\
             \ts_cbranch_scc0 step_{step}\n"
        );
        if text.len() >= bytes {
            break;
        }
    }
    text
}

/// The test kernels many times over, each copy under names of its own.
fn compiler_output(copies: usize) -> String {
    let source = fs::read_to_string(KERNELS).unwrap();
    let names: Vec<_> = source
        .split('(')
        .filter_map(|head| {
            let (kind, name) = head.rsplit_once(' ')?;
            (kind.ends_with("void") || kind.ends_with(")) float") || kind.ends_with(")) int"))
                .then_some(name)
        })
        .collect();
    let copy = |index| {
        names
            .iter()
            .map(|it| format!("#undef {it}\n#define {it} {it}{index}\n"))
            .collect::<String>()
            + &source
    };
    fs::write("many.cl", (0..copies).map(copy).collect::<String>()).unwrap();
    run(
        "clang-22 -w --target=amdgcn-amd-amdhsa -mcpu=gfx1250 -nogpulib -cl-std=CL2.0 -O3 -S many.cl -o many.s",
    );
    fs::read_to_string("many.s").unwrap()
}

/// The files under `folder` with this extension, in order.
fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut found = Vec::from_iter(entries.flat_map(|path| match path.is_dir() {
        true => files(&path, extension),
        false => Vec::from_iter(path.extension().is_some_and(|it| it == extension).then_some(path)),
    }));
    found.sort();
    found
}

/// The instructions of a code object that LLVM can both print and read back.
fn instructions(object: &Path) -> String {
    let listing = output(&format!("llvm-objdump-22 -d --mcpu=gfx1250 {}", object.display())).0;
    let lines =
        listing.lines().filter_map(|line| Some(line.strip_prefix('\t')?.split_once("//")?.0));
    let lines = lines.filter(|line| !line.starts_with('.')).map(|line| {
        // Every other piece is a comment that gives a register's real number.
        let pieces = line.split("/*").flat_map(|piece| piece.split("*/")).step_by(2);
        pieces.map(str::trim_end).collect::<String>() + "\n"
    });
    let lines = Vec::from_iter(lines);
    fs::write("all.s", lines.concat()).unwrap();
    let messages = output(&format!("{MC} -mcpu=gfx1250 all.s -o all.o")).1;
    let errors = messages.lines().filter(|line| line.contains(": error"));
    let refused: HashSet<usize> =
        errors.filter_map(|it| it.split(':').nth(1)?.parse().ok()).collect();
    (1..).zip(lines).filter(|(number, _)| !refused.contains(number)).map(|it| it.1).collect()
}

/// Writes each source to a file of its own, in the working directory.
fn save(sources: &[String]) -> Vec<PathBuf> {
    let paths = (0..sources.len()).map(|index| PathBuf::from(format!("./source{index}.s")));
    paths.zip(sources).map(|(path, text)| fs::write(&path, text).map(|()| path).unwrap()).collect()
}

fn stem(source: &Path) -> String {
    source.file_stem().unwrap().display().to_string()
}

/// Assembles each file in a process of its own, and leaves the objects in the working directory.
fn assemble(name: &str, arch: &str, sources: &[PathBuf]) {
    let (cpu, feature) = arch.split_once(':').unwrap_or((arch, ""));
    let attribute = feature.strip_suffix('-').map(|it| format!("-mattr=-{it}")).unwrap_or_default();
    let race = |source: &Path| {
        let stem = stem(source);
        let rest =
            format!("-I{} {} -o {stem}", source.parent().unwrap().display(), source.display());
        Race {
            ours: format!("isaform asm --arch {arch} {rest}.ours.o"),
            theirs: format!("{MC} -mcpu={cpu} {attribute} {rest}.o"),
        }
    };
    race::report(name, sources, race);
    for stem in sources.iter().map(|it| stem(it)) {
        let [ours, theirs] = [".ours.o", ".o"].map(|end| {
            let object = Object::read(&fs::read(format!("{stem}{end}")).unwrap()).unwrap();
            object[object.find_section(".text").unwrap()].data.clone()
        });
        assert!(ours == theirs, "the two assemblers differ on {stem}");
    }
}

/// Assembles the sources, and disassembles what LLVM has made of them.
fn both_ways(name: &str, sources: &[String]) {
    let sources = save(sources);
    assemble(&format!("assemble {name}"), "gfx1250", &sources);
    let race = |source: &Path| Race {
        ours: format!("isaform disasm {}.o", stem(source)),
        theirs: format!("llvm-objdump-22 -d --no-leading-addr {}.o", stem(source)),
    };
    race::report("  and disassemble", &sources, race);
}

/// Lists a C library with definitions that are read at run time.
fn disassemble_riscv() {
    fs::write("one.s", "nop\n").unwrap();
    run("llvm-mc-22 -triple=riscv64 -filetype=obj one.s -o one.o");
    fs::copy(RISCV_LIBRARY, "libc.o").unwrap();
    let race = |file: &Path| Race {
        ours: format!("isaform disasm --defs {RISCV} {}.o", stem(file)),
        theirs: format!("llvm-objdump-22 -d --no-leading-addr {}.o", stem(file)),
    };
    race::report("disassemble RISC-V's C library", &["libc.o".into()], race);
}

fn main() {
    let folders = env::args().skip(1).filter(|it| !it.starts_with("--"));
    let folders = Vec::from_iter(folders.map(|it| fs::canonicalize(it).unwrap()));
    let scratch = tempfile::tempdir().unwrap();
    env::set_current_dir(&scratch).unwrap();
    fs::write("one.s", "s_endpgm\n").unwrap();
    race::heading();
    if let Some(aiter) = folders.first() {
        let objects = files(&aiter.join("gfx1250"), "co");
        let kernels = Vec::from_iter(objects.iter().map(|it| instructions(it)));
        let (joined, mut seen) = (kernels.concat(), HashSet::new());
        let distinct = joined.split_inclusive('\n').filter(|&line| seen.insert(line)).collect();
        both_ways("AMD's kernels, one by one", &kernels);
        both_ways("their distinct lines", &[distinct]);
        both_ways("AMD's kernels, joined", &[joined]);
    }
    if let Some(igemm) = folders.get(1) {
        let mut nested = files(igemm, "s");
        nested.retain(|path| path.parent() == Some(igemm));
        assemble("MIOpen's kernels of nested macros", "gfx908:xnack-", &nested);
        let generated = files(&igemm.join("igemm_gtc_xdlops_nhwc_gfx940"), "s");
        let generated = Vec::from_iter(generated.into_iter().step_by(IGEMM_STEP));
        assemble("MIOpen's generated kernels", "gfx942", &generated);
    }
    both_ways("random instructions", &[workload::block(LINES)]);
    let made = [
        ("compiler output", compiler_output(1)),
        ("the same kernels 16 times", compiler_output(16)),
        ("a generated kernel", generated_source(60_000)),
        ("nested macros that set symbols", macro_source(2_000_000)),
        ("one line", "s_nop 0\n".into()),
    ];
    for (name, source) in made {
        assemble(name, "gfx1250", &save(&[source]));
    }
    disassemble_riscv();
}
