//! Runs the commands in the README and the manual. Their Rust is run as documentation tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// Stands for any lines.
const ELLIPSIS: &str = "…";

fn pages() -> Vec<(PathBuf, String)> {
    let manual = fs::read_dir(format!("{ROOT}/docs")).unwrap().map(|entry| entry.unwrap().path());
    let manual = manual.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let paths = manual.chain([Path::new(ROOT).join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// The text of each block in `language`.
pub fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

fn is_match(expected: &[&str], actual: &[&str]) -> bool {
    match expected {
        [] => actual.is_empty(),
        [ELLIPSIS, rest @ ..] => {
            (0..=actual.len()).any(|skipped| is_match(rest, &actual[skipped..]))
        }
        [line, rest @ ..] => actual.first() == Some(line) && is_match(rest, &actual[1..]),
    }
}

#[test]
#[cfg(unix)]
fn commands_print_what_the_docs_show() {
    assert!(is_match(&["a", ELLIPSIS], &["a", "b"]) && !is_match(&[ELLIPSIS, "a"], &["a", "b"]));
    let folder = Path::new(env!("CARGO_BIN_EXE_isaform")).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    let (mut count, mut faults) = (0, String::new());
    for (name, page) in pages() {
        let scratch = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(format!("{ROOT}/examples"), scratch.path().join("examples"))
            .unwrap();
        let sessions: String = blocks(&page, "console").collect();
        for step in format!("\n{sessions}").split("\n$ ").skip(1) {
            let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
            let mut shell = Command::new("sh");
            shell.args(["-c", &format!("exec 2>&1; {command}")]).env("PATH", &path);
            let actual =
                String::from_utf8(shell.current_dir(&scratch).output().unwrap().stdout).unwrap();
            let [expected, lines] =
                [expected, &actual].map(|it| Vec::from_iter(it.lines().map(str::trim_end)));
            if !is_match(&expected, &lines) {
                faults += &format!("{}: `{command}` prints\n{actual}\n", name.display());
            }
            count += 1;
        }
    }
    assert!(count > 20 && faults.is_empty(), "{faults}");
}

#[test]
fn links_lead_somewhere() {
    for (name, page) in pages() {
        let targets = page.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for (file, anchor) in targets.map(|it| it.split_once('#').unwrap_or((it, ""))) {
            let path = if file.is_empty() { name.clone() } else { name.with_file_name(file) };
            assert!(file.contains("://") || path.exists(), "{}: {file}", name.display());
            let slug = |heading: &str| {
                heading.trim().to_lowercase().replace(' ', "-").replace([',', '`', ':'], "")
            };
            let has_anchor = || {
                let text = fs::read_to_string(&path).unwrap();
                text.lines().any(|line| {
                    line.starts_with('#') && slug(line.trim_start_matches('#')) == anchor
                })
            };
            assert!(anchor.is_empty() || has_anchor(), "{}: {file}#{anchor}", name.display());
        }
    }
}

#[test]
fn the_readme_quotes_the_definitions() {
    let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let folders = fs::read_dir(format!("{ROOT}/defs")).unwrap();
    let files = folders.flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
    let all: String =
        files.map(|file| squeeze(&fs::read_to_string(file.unwrap().path()).unwrap())).collect();
    let quoted = blocks(include_str!("../../README.md"), "toml").next().unwrap();
    for line in quoted.lines() {
        assert!(all.contains(&squeeze(line)), "{line}");
    }
}

#[test]
fn the_help_of_each_command_starts_with_its_summary() {
    let help = crate::support::output(&["--help"], "");
    let commands =
        help.split("Commands:\n").nth(1).unwrap().lines().take_while(|it| !it.is_empty());
    let commands = commands.filter_map(|line| line.strip_prefix("  ")?.split_once(' '));
    let commands: Vec<_> = commands.filter(|(name, _)| !["", "help"].contains(name)).collect();
    assert!(commands.len() > 10);
    for (name, summary) in commands {
        assert!(crate::support::output(&[name, "-h"], "").starts_with(summary.trim()), "{name}");
    }
}
