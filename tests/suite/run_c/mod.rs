//! The interpreter and the passes, against the host's own arithmetic: generated C kernels must give
//! the bytes that the same C gives when it is built for this machine.

mod generate;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Output};
use std::{env, fs};

use generate::Generator;

use crate::support::{isaform, output, run_tool};

/// As in `run.h`.
const ITEMS: usize = 160;
const SLOTS: usize = 24;
const OUTPUT: usize = 8 * (ITEMS * SLOTS + 16);
const KERNELS_IN_FILE: u64 = 10;
const FLAGS: [&str; 6] = [
    "-fwrapv",
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-w",
    concat!("-I", env!("CARGO_MANIFEST_DIR"), "/tests/programs"),
];

/// The kernels that clang 22 gets wrong at `-O3`. In the first two, one case of a `switch` leaves a
/// register unset. In the last, a difference of products has become a dot product.
const MISCOMPILED: [&str; 3] = ["k43", "k124", "k190"];

/// Some kernels in one source, with what the host makes of each.
struct Batch {
    folder: tempfile::TempDir,
    names: Vec<String>,
}

impl Batch {
    fn new(file: u64) -> Self {
        let seeds = file * KERNELS_IN_FILE..(file + 1) * KERNELS_IN_FILE;
        let names: Vec<_> = seeds.clone().map(|seed| format!("k{seed}")).collect();
        let generator = |seed| Generator(fastrand::Rng::with_seed(seed));
        let kernels: String =
            seeds.zip(&names).map(|(seed, name)| generator(seed).kernel(name)).collect();
        let calls: String =
            names.iter().map(|name| format!("judge({name}, \"{name}\");")).collect();
        let mut batch = Self { folder: tempfile::tempdir().unwrap(), names };
        batch.folder.disable_cleanup(env::var_os("ISAFORM_KEEP").is_some());
        let source = format!(
            "#include \"run.h\"\n{kernels}#ifndef __AMDGPU__\nint main() {{ {calls} }}\n#endif\n"
        );
        fs::write(batch.path("k.c"), source).unwrap();
        fs::write(batch.path("in"), generator(file).input(ITEMS, SLOTS)).unwrap();
        // By default the host rounds halves only at the end of an expression.
        batch.clang(&["-O0", "-fexcess-precision=16", "-lm", "-o", &batch.path("host")]);
        assert!(
            Command::new(batch.path("host")).current_dir(&batch.folder).status().unwrap().success()
        );
        batch
    }

    fn path(&self, name: &str) -> String {
        self.folder.path().join(name).to_str().unwrap().into()
    }

    fn clang(&self, arguments: &[&str]) {
        run_tool("clang-22", &[&FLAGS[..], &[&self.path("k.c")], arguments].concat(), "");
    }

    /// The path of its assembly for a processor.
    fn compile(&self, processor: &str, level: &str) -> String {
        let (path, processor) =
            (self.path(&format!("{processor}{level}.s")), format!("-mcpu={processor}"));
        self.clang(&[
            "--target=amdgcn-amd-amdhsa",
            "-nogpulib",
            &processor,
            level,
            "-S",
            "-o",
            &path,
        ]);
        path
    }

    /// Assembles `source`, and runs each kernel.
    fn run<'a>(&'a self, source: &str) -> impl Iterator<Item = (&'a str, Output)> + use<'a> {
        let object = format!("{source}.co");
        output(&["asm", source, "-o", &object], "");
        self.names.iter().map(move |name| {
            let files =
                [format!("in:{}", self.path("in")), format!("out:{}:{OUTPUT}", self.path("out"))];
            _ = fs::remove_file(self.path("out"));
            let arguments =
                ["run", &object, "--kernel", name, "--grid", "2", "--block", "80", "--counts"];
            (&**name, isaform(&[&arguments[..], &[&files[0], &files[1]]].concat(), ""))
        })
    }

    /// Says what is wrong with each kernel that differs from the host, and notes the mnemonics that ran.
    fn judge(&self, source: &str, ran: &mut BTreeSet<String>) -> Vec<String> {
        let is_sound = |name| !(source.contains("-O3") && MISCOMPILED.contains(&name));
        let wrong = self.run(source).filter(|it| is_sound(it.0)).filter_map(|(name, run)| {
            let Ok(ours) = fs::read(self.path("out")) else {
                return Some(format!("{source} {name}: {}", String::from_utf8_lossy(&run.stderr)));
            };
            let theirs = fs::read(self.path(name)).unwrap();
            let words = |bytes: &[u8]| {
                bytes.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it)).collect::<Vec<_>>()
            };
            let (ours, theirs) = (words(&ours), words(&theirs));
            if let Some(at) = (0..OUTPUT / 8).find(|&at| ours[at] != theirs[at]) {
                let (item, slot) = (at / SLOTS, at % SLOTS);
                return Some(format!(
                    "{source} {name}: item {item}, slot {slot} is {:#x}, and not {:#x}",
                    ours[at], theirs[at]
                ));
            }
            let counts = String::from_utf8(run.stdout).unwrap();
            let halves =
                counts.lines().flat_map(|line| line.get(21..).unwrap_or_default().split(" :: "));
            ran.extend(halves.filter_map(|text| text.split_whitespace().next()).map(String::from));
            None
        });
        wrong.collect()
    }
}

/// The files to try: the first four, or those of a range such as `0..30` in `ISAFORM_FILES`.
fn files() -> std::ops::Range<u64> {
    let range = env::var("ISAFORM_FILES").unwrap_or("0..4".into());
    let (first, end) = range.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
#[ignore = "needs clang-22"]
fn generated_kernels_give_what_the_host_gives_before_and_after_the_passes() {
    let (mut wrong, mut ran) = (Vec::new(), [BTreeSet::new(), BTreeSet::new()]);
    for batch in files().map(Batch::new) {
        for (processor, ran) in ["gfx1250", "gfx942"].into_iter().zip(&mut ran) {
            for source in ["-O0", "-O3"].map(|level| batch.compile(processor, level)) {
                wrong.extend(batch.judge(&source, ran));
                let passed = format!("{source}.all.s");
                output(&["ir", "--passes", "all", &source, "-o", &passed], "");
                wrong.extend(batch.judge(&passed, ran));
            }
        }
    }
    println!("what ran: {ran:?}");
    assert!(wrong.is_empty(), "{} runs differ:\n{}", wrong.len(), wrong.join("\n"));
    assert!(ran.iter().all(|it| it.len() > 100), "the kernels have become too plain");
}

/// Every kernel loads its arguments, its input and a value from local memory.
#[test]
#[ignore = "needs clang-22"]
fn each_kernel_fails_without_the_waits_for_a_counter() {
    let counters = [
        ("gfx1250", "kmcnt"),
        ("gfx1250", "loadcnt"),
        ("gfx1250", "dscnt"),
        ("gfx942", "lgkmcnt"),
        ("gfx942", "vmcnt"),
    ];
    let batch = Batch::new(files().start);
    for (processor, counter) in counters {
        let path = batch.path(&format!("{processor}-O3.s"));
        let path = if Path::new(&path).exists() { path } else { batch.compile(processor, "-O3") };
        let source = fs::read_to_string(path).unwrap();
        let kept =
            source.lines().filter(|line| !(line.starts_with("\ts_wait") && line.contains(counter)));
        fs::write(batch.path("fewer.s"), kept.collect::<Vec<_>>().join("\n")).unwrap();
        for (name, run) in batch.run(&batch.path("fewer.s")) {
            let message = String::from_utf8(run.stderr).unwrap();
            let names_both =
                message.contains("missing wait") && message.contains("is still pending");
            assert!(
                run.status.code() == Some(1) && names_both,
                "{processor} {name} without {counter}: {message}"
            );
            assert!(!Path::new(&batch.path("out")).exists());
        }
    }
}
