//! What several test modules share.

use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::thread;

/// Runs `program` with `input` on its standard input. Panics if it is not installed.
pub fn try_tool(program: &str, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    let mut child = Command::new(program)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    thread::scope(|scope| {
        // A program may well exit before it has read everything.
        scope.spawn(move || _ = stdin.write_all(input));
        child.wait_with_output().unwrap()
    })
}

/// What `program` prints. Panics unless it succeeds.
pub fn run_tool(program: &str, arguments: &[&str], input: impl AsRef<[u8]>) -> String {
    let output = try_tool(program, arguments, input);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{program} failed: {errors:.2000}");
    String::from_utf8(output.stdout).unwrap()
}

/// Runs the `isaform` command.
pub fn isaform(arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    try_tool(env!("CARGO_BIN_EXE_isaform"), arguments, input)
}

/// What the `isaform` command prints. Panics unless it succeeds.
pub fn output(arguments: &[&str], input: impl AsRef<[u8]>) -> String {
    let output = isaform(arguments, input);
    assert!(output.status.success(), "{arguments:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// What the `isaform` command says of bad input. Panics unless it refuses it and prints nothing.
pub fn refusal(arguments: &[&str], input: impl AsRef<[u8]>) -> String {
    let output = isaform(arguments, input);
    assert_eq!((output.status.code(), &*output.stdout), (Some(1), &[][..]), "{arguments:?}");
    String::from_utf8(output.stderr).unwrap()
}
