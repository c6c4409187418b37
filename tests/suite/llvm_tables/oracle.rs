//! Builds and runs `oracle.cpp`.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::LazyLock;

use isaform::object::{Setting, Target};
use isaform::text::Hex;
use isaform::{Arch, Instruction};

use crate::support::{run_tool, try_tool};

const SOURCE: &str = include_str!("oracle.cpp");

/// The path of the program, which is built once for each version of its source.
static PROGRAM: LazyLock<String> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    (SOURCE, run_tool("llvm-config-22", &["--version"], "")).hash(&mut hasher);
    let path = format!("{}/oracle-{:x}", env!("CARGO_TARGET_TMPDIR"), hasher.finish());
    if !Path::new(&path).exists() {
        let wanted = "--cxxflags --link-static --ldflags --system-libs --libs amdgpucodegen amdgpudisassembler";
        let flags = run_tool("llvm-config-22", &Vec::from_iter(wanted.split(' ')), "");
        let unfinished = format!("{path}.new");
        let own = ["-fuse-ld=lld", "-o", &unfinished, "-x", "c++", "-", "-x", "none"];
        run_tool(
            "clang++-22",
            &Vec::from_iter(own.into_iter().chain(flags.split_whitespace())),
            SOURCE,
        );
        fs::rename(unfinished, &path).unwrap();
    }
    path
});

/// What LLVM says of one instruction.
#[derive(Debug, Clone)]
pub struct Description {
    pub name: String,
    pub flags: BTreeSet<String>,
    pub reads: BTreeSet<String>,
    pub writes: BTreeSet<String>,
    /// The waits that see it out.
    pub waits: Vec<String>,
}

impl Description {
    pub fn is(&self, flag: &str) -> bool {
        self.flags.contains(flag)
    }
}

fn ask<'a>(
    arch: &'static Arch,
    action: &str,
    is_expert: bool,
    runs: impl Iterator<Item = &'a [Instruction]>,
) -> Vec<String> {
    let mut features = format!("+wavefrontsize{}", &arch.mode().unwrap()["wave".len()..]);
    features += if arch.version()[0] >= 11 { ",+real-true16" } else { "" };
    // Where page faults are replayed, LLVM breaks clauses. `check` lists that as not checked.
    features += if Target::new(arch).unwrap().feature("xnack") != Setting::Unsupported {
        ",-xnack"
    } else {
        ""
    };
    let line = |run: &[Instruction]| {
        Vec::from_iter(run.iter().map(|it| Hex(it.to_bytes()).to_string())).join(" ") + "\n"
    };
    let mut arguments = vec![action, arch.name(), &features];
    arguments.extend(is_expert.then_some("expert"));
    let input: Vec<_> = runs.map(line).collect();
    let output = String::from_utf8(try_tool(&PROGRAM, &arguments, input.concat()).stdout).unwrap();
    let answers: Vec<_> =
        output.split_inclusive('\n').filter_map(|it| it.strip_suffix('\n')).collect();
    assert_eq!(input.get(answers.len()), None, "{arch:?}: LLVM crashed");
    answers.into_iter().map(String::from).collect()
}

/// `None` stands for an instruction that LLVM cannot decode.
pub fn describe(arch: &'static Arch, instructions: &[Instruction]) -> Vec<Option<Description>> {
    let describe = |line: &String| {
        let [name, flags, reads, writes, waits] = Vec::from_iter(line.split('\t'))[..] else {
            return None;
        };
        Some(Description {
            name: name.into(),
            flags: flags.split_whitespace().map(String::from).collect(),
            reads: reads.split_whitespace().flat_map(registers).collect(),
            writes: writes.split_whitespace().flat_map(registers).collect(),
            waits: waits.split_terminator(';').map(String::from).collect(),
        })
    };
    ask(arch, "describe", false, instructions.chunks(1)).iter().map(describe).collect()
}

/// The single registers that one of LLVM's names stands for, as assembly spells them.
fn registers(name: &str) -> Vec<String> {
    let name = name.to_lowercase().replace("flat_scr", "flat_scratch");
    let numbered = name.split('_').filter_map(|part| {
        let (file, index) = part.split_at(part.find(|it: char| it.is_ascii_digit())?);
        let prefix = file.strip_suffix("gpr").or((file == "ttmp").then_some(file))?;
        Some(format!("{prefix}{index}"))
    });
    let numbered: Vec<_> = numbered.collect();
    let halves = |pair: &str| vec![format!("{pair}_lo"), format!("{pair}_hi")];
    match &*name {
        _ if !numbered.is_empty() => numbered,
        "vcc" | "exec" | "flat_scratch" | "xnack_mask" | "tba" | "tma" => halves(&name),
        "src_vccz" => halves("vcc"),
        "src_execz" => halves("exec"),
        "src_scc" => vec!["scc".into()],
        "lds_direct" => vec!["m0".into()],
        // LLVM keeps copies in order by taking their counters for registers.
        _ if name.starts_with("src_") || name.starts_with("sgpr_null") || name.ends_with("cnt") => {
            Vec::new()
        }
        _ => vec![name],
    }
}

/// For each instruction of each run, the lines that LLVM's passes put before it, and then itself.
pub fn mend(
    arch: &'static Arch,
    is_expert: bool,
    runs: &[Vec<Instruction>],
) -> Vec<Vec<Vec<String>>> {
    let lines = ask(arch, "mend", is_expert, runs.iter().map(Vec::as_slice));
    let gaps = |(line, run): (&String, &Vec<Instruction>)| {
        let items = Vec::from_iter(line.split(';'));
        let gaps = items.split_inclusive(|item| item.starts_with('=')).zip(run);
        let gaps = gaps.map(|(items, instruction)| {
            let text = |item: &&str| match *item {
                "=" => instruction.to_string(),
                _ => item.trim_start_matches('=').into(),
            };
            items.iter().map(text).collect()
        });
        let gaps: Vec<_> = gaps.collect();
        assert_eq!(gaps.len(), run.len(), "{arch:?}: {run:?} became `{line}`");
        gaps
    };
    lines.iter().zip(runs).map(gaps).collect()
}
