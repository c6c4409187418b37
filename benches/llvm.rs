//! The command beside LLVM 22, whole process: `cargo bench --bench llvm`.
//!
//! It needs `llvm-mc-22`, `llvm-objdump-22` and `clang-22`.

mod workload;

use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use isaform::object::Object;

const ISAFORM: &str = env!("CARGO_BIN_EXE_isaform");
const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/waits.cl");
const LINES: usize = 450_000;
const RUNS: usize = 7;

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

/// The milliseconds that `command` takes.
fn run(command: &str) -> f64 {
    let mut words = command.split(' ').map(|it| if it == "isaform" { ISAFORM } else { it });
    let (mut process, start) = (Command::new(words.next().unwrap()), Instant::now());
    let status = process.args(words).stdout(Stdio::null()).status();
    assert!(status.as_ref().is_ok_and(|it| it.success()), "`{command}`: {status:?}");
    start.elapsed().as_secs_f64() * 1e3
}

/// Runs the two in turns, and prints the medians.
fn compare(name: &str, ours: &str, theirs: &str) {
    let pairs: Vec<_> = (0..RUNS).map(|_| (run(ours), run(theirs))).collect();
    let median = |figure: fn(&(f64, f64)) -> f64| {
        let mut figures: Vec<_> = pairs.iter().map(figure).collect();
        *figures.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1
    };
    let (ours, theirs, ratio) = (median(|it| it.0), median(|it| it.1), median(|it| it.1 / it.0));
    println!("{name:44} {ours:9.1} {theirs:9.1} {ratio:7.1}");
}

fn assemble(name: &str, source: &str) {
    fs::write("input.s", source).unwrap();
    compare(
        &format!("assemble {name} ({:.1} MB)", source.len() as f64 / 1e6),
        "isaform asm input.s -o ours.o",
        "llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx1250 -filetype=obj input.s -o theirs.o",
    );
    let [ours, theirs] = ["ours.o", "theirs.o"].map(|path| {
        let object = Object::read(&fs::read(path).unwrap()).unwrap();
        object[object.find_section(".text").unwrap()].data.clone()
    });
    assert!(ours == theirs, "the two assemblers differ on {name}");
}

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    std::env::set_current_dir(&scratch).unwrap();
    println!("{:44} {:>9} {:>9} {:>7}", "", "ms", "LLVM's", "ratio");
    assemble("instructions", &workload::block(LINES));
    compare(
        "disassemble them",
        "isaform disasm theirs.o",
        "llvm-objdump-22 -d --no-leading-addr theirs.o",
    );
    assemble("compiler output", &compiler_output(16));
    assemble("a generated kernel", &generated_source(6_000));
    assemble("a generated kernel", &generated_source(60_000));
    assemble("nested macros", &macro_source(600_000));
    assemble("nested macros", &macro_source(6_000_000));
    assemble("one line", "s_endpgm\n");
}
