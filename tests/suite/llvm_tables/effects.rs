//! What every form reads, writes, is and counts on, against LLVM's description of it.

use std::collections::BTreeSet;

use isaform::ir::Inst;
use isaform::testing::{Form, Spare};
use isaform::text::Line;
use isaform::{Class, Instruction, Register};

use super::gap::Gap;
use super::oracle::{self, Description};
use super::{Tally, known};

/// The classes that LLVM has a flag for.
const CLASSES: [(Class, &str); 8] = [
    (Class::Vector, "valu"),
    (Class::Transcendental, "transcendental"),
    (Class::Matrix, "matrix"),
    (Class::Load, "load"),
    (Class::Store, "store"),
    (Class::Atomic, "atomic"),
    (Class::Branch, "branch"),
    (Class::Call, "call"),
];

/// One fact that only one side has.
pub struct Difference<'a> {
    pub inst: &'a Inst,
    pub llvm: &'a Description,
    /// Such as `reads vcc_hi`, `is load` or `counts dscnt`.
    pub fact: &'a str,
    pub is_ours: bool,
}

/// Legal instructions of `form` that LLVM has syntax for.
pub fn samples(form: Form, seed: u64) -> impl Iterator<Item = Instruction> {
    let seeds = (0..100).map(move |attempt| seed << 32 | (form.index() as u64) << 16 | attempt);
    let samples = seeds.filter_map(move |seed| form.sample(Spare::Usual, seed));
    samples.filter(|it| it.print(&mut Line::new(), None).portable)
}

pub fn singles(registers: impl Iterator<Item = Register>) -> BTreeSet<String> {
    let singles = registers.flat_map(|it| it.indices().map(move |index| it.file.at(index as u16)));
    singles.map(|it| it.to_string()).collect()
}

fn facts<T: AsRef<str>>(verb: &str, names: impl IntoIterator<Item = T>) -> Vec<String> {
    names.into_iter().map(|name| format!("{verb} {}", name.as_ref())).collect()
}

fn ours(inst: &Inst) -> BTreeSet<String> {
    let classes = CLASSES.iter().filter(|(class, _)| inst.is(*class)).map(|(_, name)| name);
    // The random runs judge `xcnt`: a wait for an operation's result hides the one for its replay.
    let counters = inst.counters().iter().filter(|it| **it != "xcnt");
    let registers =
        [facts("reads", singles(inst.reads())), facts("writes", singles(inst.writes()))];
    registers
        .concat()
        .into_iter()
        .chain(facts("is", classes))
        .chain(facts("counts", counters))
        .collect()
}

fn theirs(llvm: &Description) -> BTreeSet<String> {
    let is_matrix = llvm.is("wmma") || llvm.name.contains("MFMA");
    let is = |name: &&str| llvm.is(name) || *name == "matrix" && is_matrix;
    let mut gap = Gap::default();
    llvm.waits.iter().for_each(|line| gap.add(line));
    let copies = ["asynccnt", "tensorcnt"].into_iter().filter(|it| llvm.is(it));
    let all = [
        facts("reads", &llvm.reads),
        facts("writes", &llvm.writes),
        facts("is", CLASSES.map(|(_, name)| name).into_iter().filter(is)),
        facts("counts", gap.waits.keys().map(|it| &**it).chain(copies)),
    ];
    all.concat().into_iter().collect()
}

/// Whether `schedule` keeps it in its place.
fn is_pinned(inst: &Inst) -> bool {
    use Class::{Atomic, Barrier, Branch, Cache, End, Hint, Indirect, SideEffect, Wait};
    [Atomic, Barrier, Branch, Cache, End, Hint, Indirect, SideEffect, Wait]
        .iter()
        .any(|&it| inst.is(it))
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_form_has_the_effects_that_llvm_describes() {
    let mut faults = String::new();
    for arch in crate::llvm::instruction_sets() {
        let samples: Vec<_> = Form::all(arch).flat_map(|form| samples(form, 1).take(2)).collect();
        let (mut tally, mut forms) = (Tally::default(), BTreeSet::new());
        for (sample, llvm) in samples.iter().zip(oracle::describe(arch, &samples)) {
            let (inst, example) = (&Inst::new(*sample), || sample.to_string());
            let Some(llvm) = &llvm else {
                tally.add(known::undecoded(inst), "LLVM cannot decode it".into(), example);
                continue;
            };
            forms.insert(Form::of(sample).index());
            let (ours, mut theirs) = (ours(inst), theirs(llvm));
            theirs.extend((llvm.is("side_effect") && !is_pinned(inst)).then(|| "is pinned".into()));
            for fact in ours.symmetric_difference(&theirs) {
                let is_ours = ours.contains(fact);
                let side = if is_ours { "we" } else { "LLVM" };
                let kind = format!(
                    "only for {side} it {}",
                    fact.trim_end_matches(|it: char| it.is_ascii_digit())
                );
                tally.add(known::effect(&Difference { inst, llvm, fact, is_ours }), kind, example);
            }
        }
        assert!(forms.len() > 1000);
        faults += &tally.finish(&format!("{arch:?}: {} forms", forms.len()));
    }
    assert!(faults.is_empty(), "{faults}");
}
