//! Runs the command and LLVM in turns, and compares the processor time that they take.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const MC: &str = "llvm-mc-22 -triple=amdgcn-amd-amdhsa -filetype=obj";
const ISAFORM: &str = env!("CARGO_BIN_EXE_isaform");
/// A source of one line, in the working directory, whose time counts as start-up.
const SHORTEST: &str = "./one.s";
const RUNS: usize = 5;

/// Two commands that do the same work. Blanks separate their words.
pub struct Race {
    pub ours: String,
    pub theirs: String,
}

/// The user and system time of all the commands so far, in milliseconds.
#[cfg(unix)]
fn clock() -> f64 {
    use nix::sys::resource::{UsageWho, getrusage};
    use nix::sys::time::TimeValLike;

    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
    (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e3
}

/// Elsewhere the time of day must do.
#[cfg(not(unix))]
fn clock() -> f64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64() * 1e3
}

fn process(command: &str) -> Command {
    let mut words = command.split_whitespace().map(|it| if it == "isaform" { ISAFORM } else { it });
    let mut process = Command::new(words.next().unwrap());
    process.args(words);
    process
}

/// What `command` writes to standard output and to standard error, even if it fails.
pub fn output(command: &str) -> (String, String) {
    let output = process(command).output().unwrap();
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// The milliseconds that `command` takes.
pub fn run(command: &str) -> f64 {
    let start = clock();
    let status = process(command).stdout(Stdio::null()).stderr(Stdio::null()).status();
    assert!(status.as_ref().is_ok_and(|it| it.success()), "`{command}`: {status:?}");
    clock() - start
}

pub fn heading() {
    println!("{:36} files     MB       ms   LLVM's  ratio  without start-up", "");
}

/// Prints a row of medians, for all of `sources` together.
pub fn report(name: &str, sources: &[PathBuf], race: impl Fn(&Path) -> Race) {
    let time = |source: &Path| {
        let Race { ours, theirs } = race(source);
        [run(&ours), run(&theirs)]
    };
    let round = |_| {
        let rows = sources.iter().map(|source| [time(source), time(Path::new(SHORTEST))]);
        rows.fold([0.0; 4], |sum, row| std::array::from_fn(|at| sum[at] + row.as_flattened()[at]))
    };
    let rounds = Vec::from_iter((0..RUNS).map(round));
    let median = |figure: fn(&[f64; 4]) -> f64| {
        let mut figures = Vec::from_iter(rounds.iter().map(figure));
        *figures.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1
    };
    let (ours, theirs, ratio) =
        (median(|it| it[0]), median(|it| it[1]), median(|it| it[1] / it[0]));
    let size = sources.iter().map(|it| it.metadata().unwrap().len()).sum::<u64>() as f64 / 1e6;
    print!("{name:36} {:5} {size:6.1} {ours:8.1} {theirs:8.1} {ratio:6.1}", sources.len());
    match ours > 1.25 * median(|it| it[2]) {
        true => println!(" {:6.1}", median(|it| (it[1] - it[3]) / (it[0] - it[2]))),
        // What is left would be mostly noise.
        false => println!(),
    }
}
