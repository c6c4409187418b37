//! The interpreter on one core, beside the host's own scalar build of the same C:
//! `cargo bench --bench run`. It needs `clang-22`.
//!
//! Given code objects, it says instead which of their instructions cannot run.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use isaform::asm::Assembler;
use isaform::object::Object;
use isaform::run::{Buffer, Coverage, Launch};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/workload/kernels.c");
const ITEMS: usize = 1 << 17;
const BLOCK: u32 = 256;
const RUNS: usize = 5;

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Why some instructions of the kernels in a code object cannot run.
fn refusals(path: &str) -> BTreeSet<String> {
    let object = Object::read(&fs::read(path).unwrap()).unwrap();
    let coverage = Coverage::new(object.target.arch()).unwrap();
    let kernels = object.kernels();
    let all = kernels.iter().flat_map(|it| it.instructions()).map(|it| it.instruction.unwrap());
    // The padding after the code never runs.
    let all = all.filter(|it| it.opcode().role() != Some("code_end"));
    all.filter_map(|it| Some(format!("{}: {}", it.opcode(), coverage.refusal(&it)?))).collect()
}

fn main() {
    let paths = Vec::from_iter(env::args().skip(1).filter(|it| !it.starts_with("--")));
    if paths.is_empty() {
        return race();
    }
    let mut whole = 0;
    for path in &paths {
        let refusals = refusals(path);
        refusals.iter().for_each(|why| println!("{path}: {why}"));
        whole += usize::from(refusals.is_empty());
    }
    println!("{whole} of {} have only instructions that can run", paths.len());
}

fn race() {
    let folder = tempfile::tempdir().unwrap();
    let [host, input, result] = ["host", "in", "out"].map(|it| folder.path().join(it));
    let clang = || {
        let mut command = Command::new("clang-22");
        command.args(["-O2", "-ffp-contract=off", SOURCE]);
        command
    };
    output(clang().args(["-fno-vectorize", "-fno-slp-vectorize", "-o"]).arg(&host));
    let values: Vec<u8> =
        (0..ITEMS).flat_map(|it| (it as f32 / ITEMS as f32).to_le_bytes()).collect();
    fs::write(&input, &values).unwrap();
    for processor in ["gfx1250", "gfx942"] {
        let target =
            ["--target=amdgcn-amd-amdhsa", "-nogpulib", "-S", "-o-", &format!("-mcpu={processor}")];
        let object =
            Assembler::new().assemble("kernels.s", &output(clang().args(target))).unwrap().output;
        for kernel in ["orbit", "hash", "filter"] {
            let (from, to) =
                (Buffer::from_bytes(&values).unwrap(), Buffer::zeroed(values.len()).unwrap());
            let launch = Launch::new(&object, Some(kernel)).unwrap().threads(1);
            let launch = launch.grid([ITEMS as u32 / BLOCK, 1, 1]).block([BLOCK, 1, 1]);
            let (mut ours, mut theirs, mut steps) = (f64::MAX, f64::MAX, 0);
            for _ in 0..RUNS {
                let start = Instant::now();
                steps = launch.run(&[(&from).into(), (&to).into()]).unwrap().steps;
                ours = ours.min(start.elapsed().as_secs_f64());
                theirs = theirs.min(
                    output(Command::new(&host).arg(kernel).arg(&input).arg(&result))
                        .parse()
                        .unwrap(),
                );
            }
            assert!(to.to_bytes() == fs::read(&result).unwrap(), "{kernel} differs from the host");
            let (each, ratio) = (1e9 * ours / steps as f64, ours / theirs);
            let (ours, theirs) = (1e3 * ours, 1e3 * theirs);
            println!(
                "{processor:8}{kernel:7}{ours:7.1} ms, {each:5.1} ns a step; host {theirs:6.1} ms; ratio {ratio:.1}"
            );
        }
    }
}
