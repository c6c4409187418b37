//! Where output goes: never over an input, through links and descriptors, and whole or not at all.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output};

use tempfile::TempDir;

use crate::support::run_tool;

const ISAFORM: &str = env!("CARGO_BIN_EXE_isaform");
const SOURCE: &str = ".include \"part.s\"\ns_endpgm\n";

/// A folder with `k.s`, the `part.s` that it includes, and `k.co`.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.s"), SOURCE).unwrap();
    succeed(&folder, "echo s_nop 1 > part.s; isaform asm k.s -o k.co");
    folder
}

fn shell(folder: &TempDir, script: &str) -> Output {
    let script = script.replace("isaform", "\"$0\"");
    Command::new("sh").args(["-ec", &script, ISAFORM]).current_dir(folder).output().unwrap()
}

fn succeed(folder: &TempDir, script: &str) -> String {
    let output = shell(folder, script);
    assert!(output.status.success(), "{script}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn no_input_is_overwritten() {
    let folder = folder();
    succeed(&folder, "ln -s k.co soft.s; ln k.co hard.s; mkdir out; ln -s ../part.s out/k.o");
    let contents = || ["k.s", "part.s", "k.co"].map(|it| fs::read(folder.path().join(it)).unwrap());
    let before = contents();
    for script in [
        "isaform disasm k.co -o k.co",
        "isaform disasm k.co -o ./out/../soft.s",
        "isaform disasm soft.s -o hard.s",
        "isaform disasm -o k.co < k.co",
        "isaform disasm k.co >> k.co",
        "isaform disasm --raw k.co -o /dev/stdout >> k.co",
        "isaform disasm hard.s --out-dir .",
        "isaform ir --timeline k.s -o k.s",
        "isaform asm k.s --emit co -o k.s",
        "isaform asm k.s --emit co -o part.s",
        "isaform asm -j1 k.s part.s --out-dir out",
        "isaform encode part.s >> part.s",
    ] {
        let output = shell(&folder, script);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains("is the input"), "{script}");
        assert!(contents() == before, "{script}");
    }
    assert_eq!(names(&folder.path().join("out")), ["k.o"]);
    succeed(&folder, "isaform asm /dev/null --emit bin -o /dev/null");
}

#[test]
fn an_open_file_is_written_through() {
    let folder = folder();
    let listing = succeed(&folder, "isaform disasm k.co");
    for script in [
        "echo a > log; isaform disasm k.co -o /dev/stdout >> log; echo z >> log",
        "echo a > log; isaform disasm k.co -o /dev/stderr 2>> log; echo z >> log",
        "echo a > log; isaform disasm k.co -o /dev/fd/5 5>> log; echo z >> log",
        "ln -s /dev/stdout link; { echo a; isaform disasm k.co -o link; echo z; } > log",
    ] {
        assert_eq!(succeed(&folder, &format!("{script}; cat log")), format!("a\n{listing}z\n"));
    }
}

#[test]
fn a_link_stays_and_its_target_is_written() {
    let folder = folder();
    succeed(&folder, "mkdir a; ln -s second a/first.co; ln -s new a/second; ln -s loop.co loop.co");
    for _dangling_then_not in 0..2 {
        succeed(&folder, "isaform asm k.s -o a/first.co; test -L a/first.co; cmp k.co a/new");
    }
    succeed(&folder, "if isaform asm k.s -o loop.co; then exit 1; fi; test -L loop.co");
}

#[test]
fn a_read_only_file_is_refused() {
    let folder = folder();
    let output = shell(&folder, "echo old > k.o; chmod a-w k.o; isaform asm k.s -o k.o");
    assert_eq!(output.stderr, b"error: k.o: this file is read-only\n");
    assert_eq!((output.status.code(), &*succeed(&folder, "cat k.o")), (Some(1), "old\n"));
}

#[test]
fn a_file_too_large_leaves_nothing() {
    let folder = folder();
    let output = shell(&folder, "mkdir out; ulimit -f 1; isaform asm k.s -o out/k.co");
    assert_eq!((output.status.code(), names(&folder.path().join("out"))), (Some(1), vec![]));
}

#[test]
fn an_interrupt_leaves_no_temporary_file() {
    let folder = folder();
    let inputs = ["a", "b", "c", "d", "e", "f", "g", "h"];
    for input in inputs {
        fs::write(folder.path().join(input), [0; 1 << 19]).unwrap();
    }
    let batch = [&inputs[..], &["-j2", "--out-dir", "out"]].concat();
    for arguments in [&batch[..], &["a", "-o", "out/a.s"]] {
        succeed(&folder, "rm -rf out; mkdir out");
        let mut command = Command::new(ISAFORM);
        command.args(["disasm", "--raw"]).args(arguments).current_dir(&folder);
        let mut child = command.spawn().unwrap();
        let out = folder.path().join("out");
        while names(&out).is_empty() {
            assert!(child.try_wait().unwrap().is_none_or(|status| status.success()));
        }
        run_tool("sh", &["-c", &format!("kill -TERM {} || true", child.id())], "");
        let status = child.wait().unwrap();
        assert!(status.signal() == Some(15) || status.success(), "{status}");
        assert!(names(&out).iter().all(|name| name.ends_with(".s")), "{:?}", names(&out));
    }
}
