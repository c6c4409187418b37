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

/// A file may start with this and a relative's name. It then has lines only for the other forms.
const INCLUDE: &str = "include\t";

/// The first line of an architecture's file, if it includes another, and the lines of that.
fn included(own: &str) -> Option<(&str, String)> {
    let first = own.lines().next()?;
    let relative = first.strip_prefix(INCLUDE)?;
    Some((first, fs::read_to_string(path(relative)).unwrap()))
}

/// The index of each form that `lines` have an instruction of. Panics unless we match them all.
fn forms_matched(arch: &'static Arch, lines: &str) -> HashSet<usize> {
    let lines = lines.lines().filter(|line| !line.starts_with(INCLUDE));
    let form = |(hex, text): (&str, &str)| {
        let instruction = arch
            .decode(&parse_hex(hex).unwrap())
            .unwrap_or_else(|error| panic!("{arch}: {text}: {error}"));
        assert_eq!(instruction.to_string(), text, "{arch}: {hex}");
        assert_eq!(
            arch.parse(text).map(|it| Hex(it.to_bytes()).to_string()),
            Ok(hex.into()),
            "{arch}: {text}"
        );
        Form::of(&instruction).index()
    };
    lines.map(|line| line.split_once('\t').unwrap()).map(form).collect()
}

fn usual_modes() -> impl Iterator<Item = &'static Arch> {
    distinct(ARCHITECTURES).filter(|arch| **arch == arch.modes()[0])
}

/// Up to `count` samples of `form` that need none of our additions to the syntax.
fn portable_samples(form: Form, seed: u64, count: usize) -> Vec<Instruction> {
    let samples = (0..300).filter_map(|attempt| {
        form.sample(Spare::Usual, seed << 32 | (form.index() as u64) << 16 | attempt)
    });
    samples.filter(|sample| sample.print(&mut Line::new(), None).portable).take(count).collect()
}

#[test]
fn each_form_has_a_recorded_line_that_we_match() {
    for arch in usual_modes() {
        let lines = fs::read_to_string(path(arch.name())).unwrap_or_else(|error| {
            panic!("{arch}: {error}; run the ignored tests with {RECORD}={arch}")
        });
        let inherited = included(&lines).map(|(_, lines)| lines).unwrap_or_default();
        let reached = forms_matched(arch, &(inherited + &lines));
        // A form that only our own syntax can ask for has no line.
        let missing: Vec<_> = Form::all(arch)
            .filter(|form| {
                !reached.contains(&form.index()) && !portable_samples(*form, 0, 1).is_empty()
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
    for arch in distinct(ARCHITECTURES)
        .filter(|arch| wanted.is_empty() || wanted == "all" || wanted == arch.name())
    {
        let samples: Vec<_> =
            Form::all(arch).flat_map(|form| portable_samples(form, 1, 4)).collect();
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
            if encoded[index] != code && !llvm::is_known_fault(text) {
                writeln!(faults, "{arch:?}: {sample:?} is {:02x?} for LLVM", encoded[index])
                    .unwrap();
            } else if printed_back[index] == code
                && printed[index].as_ref() != Some(text)
                && !llvm::is_known_fault(text)
            {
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
    let mut text = String::new();
    if let Some((first, inherited)) = included(&old) {
        let reached = forms_matched(arch, &inherited);
        lines.retain(|form, _| !reached.contains(form));
        writeln!(text, "{first}").unwrap();
    }
    text.extend(lines.into_values());
    fs::write(path(arch.name()), text).unwrap();
}
