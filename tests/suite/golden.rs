//! Law 4: our bytes and text are LLVM's. `tests/golden/` has a line from LLVM for each form.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;
use std::fs;

use isaform::testing::{Form, Spare, distinct};
use isaform::text::{Hex, Line, parse_hex};
use isaform::{ARCHITECTURES, Arch, Instruction};

use crate::llvm;

/// Set it to an architecture's name, or to `all`, to record its file again.
const RECORD: &str = "ISAFORM_RECORD";

fn path(name: &str) -> String {
    format!("{}/tests/golden/{name}.tsv", env!("CARGO_MANIFEST_DIR"))
}

/// A file may start with this and a relative's name. It then has lines only for the forms that
/// the relative's lines do not reach.
const INCLUDE: &str = "include\t";
/// After this line, the bytes are from LLVM 24. Recording keeps such a file as it is.
const LATER_EDITION: &str = "edition\tllvm24\n";

/// The form of a line's instruction, or how we differ from the line.
fn form_of(arch: &'static Arch, line: &str) -> Result<usize, String> {
    let (hex, text) = line.split_once('\t').unwrap();
    let decoded = arch.decode(&parse_hex(hex).unwrap()).map_err(|error| error.to_string())?;
    let encoded = arch.parse(text).map(|it| Hex(it.to_bytes()).to_string());
    match decoded.to_string() == text && encoded.as_deref() == Ok(hex) {
        true => Ok(Form::of(&decoded).index()),
        false => Err(format!("we have `{decoded}` and {encoded:?}")),
    }
}

/// The relative that a file includes, and what we make of each of its own lines on `arch`.
fn read<'a>(
    arch: &'static Arch,
    file: &'a str,
) -> (Option<&'a str>, impl Iterator<Item = (&'a str, Result<usize, String>)>) {
    let relative = file.lines().next().and_then(|first| first.strip_prefix(INCLUDE));
    let (usual, later) = file.split_once(LATER_EDITION).unwrap_or((file, ""));
    let usual = usual.lines().skip(relative.iter().len()).map(move |line| (arch, line));
    let later = later.lines().map(move |line| (arch.in_edition("llvm24").unwrap(), line));
    (relative, usual.chain(later).map(|(arch, line)| (line, form_of(arch, line))))
}

/// The forms of `arch` that the lines of a relative, and of those that it includes, agree with.
fn inherited(arch: &'static Arch, relative: Option<&str>) -> HashSet<usize> {
    let Some(relative) = relative else { return HashSet::new() };
    let file = fs::read_to_string(path(relative)).unwrap();
    let (next, lines) = read(arch, &file);
    lines.filter_map(|(_, form)| form.ok()).chain(inherited(arch, next)).collect()
}

fn usual_modes() -> impl Iterator<Item = &'static Arch> {
    distinct(ARCHITECTURES).filter(|arch| **arch == arch.modes()[0])
}

/// Samples of `form` that need none of our additions to the syntax.
fn portable_samples(form: Form, seed: u64) -> impl Iterator<Item = Instruction> {
    let samples = (0..300).filter_map(move |attempt| {
        form.sample(Spare::Usual, seed << 32 | (form.index() as u64) << 16 | attempt)
    });
    samples.filter(|sample| sample.print(&mut Line::new(), None).portable)
}

#[test]
fn each_form_has_a_recorded_line_that_we_match() {
    for arch in usual_modes() {
        let lines = fs::read_to_string(path(arch.name())).unwrap_or_else(|error| {
            panic!("{arch}: {error}; run the ignored tests with {RECORD}={arch}")
        });
        let (relative, own) = read(arch, &lines);
        let own =
            own.map(|(line, form)| form.unwrap_or_else(|why| panic!("{arch}: {line}: {why}")));
        let reached: HashSet<_> = own.chain(inherited(arch, relative)).collect();
        // A form that only our own syntax can ask for has no line.
        let missing: Vec<_> = Form::all(arch)
            .filter(|form| {
                !reached.contains(&form.index()) && portable_samples(*form, 0).next().is_some()
            })
            .collect();
        assert!(
            missing.is_empty(),
            "no line for {missing:?}; run the ignored tests with {RECORD}={arch}"
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn fresh_samples_agree_with_llvm() {
    let wanted = std::env::var(RECORD).unwrap_or_default();
    let mut faults = String::new();
    for arch in llvm::instruction_sets()
        .filter(|arch| wanted.is_empty() || wanted == "all" || wanted == arch.name())
    {
        let is_sound = |sample: &Instruction| !llvm::is_known_fault(&sample.to_string());
        let samples: Vec<_> = Form::all(arch)
            .flat_map(|form| portable_samples(form, 1).filter(is_sound).take(4))
            .collect();
        let texts: Vec<_> = samples.iter().map(Instruction::to_string).collect();
        let codes: Vec<_> = samples.iter().map(|sample| sample.to_bytes().to_vec()).collect();
        let encoded = llvm::encode(arch, &texts);
        let printed = llvm::decode(arch, &codes);
        let printed_back = llvm::encode(
            arch,
            &printed.iter().map(|text| text.clone().unwrap_or_default()).collect::<Vec<_>>(),
        );
        let mut agreed = BTreeMap::new();
        for (index, (sample, text)) in samples.iter().zip(&texts).enumerate() {
            let code = Ok(codes[index].clone());
            if encoded[index] != code {
                writeln!(faults, "{arch:?}: {sample:?} is {:02x?} for LLVM", encoded[index])
                    .unwrap();
            } else if printed_back[index] == code && printed[index].as_ref() != Some(text) {
                writeln!(faults, "{arch:?}: {sample:?} is {:?} for LLVM", printed[index]).unwrap();
            } else if encoded[index] == code {
                agreed
                    .entry(Form::of(sample).index())
                    .or_insert_with(|| format!("{}\t{text}\n", Hex(&codes[index])));
            }
        }
        if !wanted.is_empty() && *arch == arch.modes()[0] {
            record(arch, agreed);
        }
    }
    assert!(faults.is_empty(), "{} differences:\n{faults}", faults.lines().count());
}

/// Writes the file of `arch`, from a line for each form's index.
fn record(arch: &'static Arch, mut lines: BTreeMap<usize, String>) {
    let old = fs::read_to_string(path(arch.name())).unwrap_or_default();
    if old.contains(LATER_EDITION) {
        return;
    }
    let (relative, _) = read(arch, &old);
    let reached = inherited(arch, relative);
    lines.retain(|form, _| !reached.contains(form));
    let mut text = relative.map_or(String::new(), |name| format!("{INCLUDE}{name}\n"));
    text.extend(lines.into_values());
    fs::write(path(arch.name()), text).unwrap();
}
