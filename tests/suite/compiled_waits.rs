//! `check` and the passes against the waits and padding that LLVM gives compiled kernels.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use isaform::ir::check::{Fault, Finding};
use isaform::ir::{Emitter, Function, Inst, Module, PassContext, PassManager, passes};
use isaform::{Arch, Class};

use crate::pipeline::{after, assert_clean, findings, read};
use crate::support::run_tool;

const KERNELS: &str = include_str!("../programs/waits.cl");

/// Each processor, with the options that `llc` gets for it.
const BUILDS: &[(&str, &[&str])] = &[
    ("gfx1250", &[]),
    ("gfx1250", EXPERT),
    ("gfx1201", &[]),
    ("gfx1201", EXPERT),
    ("gfx1100", &[]),
    ("gfx1150", &[]),
    ("gfx1030", &[]),
    ("gfx1010", &[]),
    ("gfx803", &[]),
    ("gfx900", NO_REPLAY),
    ("gfx906", NO_REPLAY),
    ("gfx908", NO_REPLAY),
    ("gfx90a", NO_REPLAY),
    ("gfx942", &[]),
    ("gfx950", &[]),
];
const EXPERT: &[&str] = &["-amdgpu-expert-scheduling-mode"];
/// Nothing checks the padding that splits clauses for replay, which is most of what these have.
const NO_REPLAY: &[&str] = &["-mattr=-xnack"];

/// The kernels for each of [`BUILDS`] whose processor is built in.
fn builds() -> &'static [(String, PassContext)] {
    static COMPILED: OnceLock<Vec<(String, PassContext)>> = OnceLock::new();
    let compile = |&(name, options): &(&str, &[&str])| {
        let (arch, cpu) = (Arch::by_name(name)?, format!("-mcpu={name}"));
        let clang = "-x cl -cl-std=CL2.0 -target amdgcn-amd-amdhsa -nogpulib -O3 -S - -o -";
        let mut clang: Vec<_> = clang.split(' ').chain([&*cpu]).collect();
        clang.extend((!options.is_empty()).then_some("-emit-llvm"));
        let mut text = run_tool("clang-22", &clang, KERNELS);
        if !options.is_empty() {
            text = run_tool("llc-22", &[&["-O3", &cpu], options].concat(), text);
        }
        Some((format!("{name} {options:?}"), read(arch, &text)))
    };
    let builds = COMPILED.get_or_init(|| BUILDS.iter().filter_map(compile).collect());
    assert!(!builds.is_empty());
    builds
}

/// Clang writes each kernel twice, the second time as a function.
fn functions(context: &PassContext) -> impl Iterator<Item = &Function> {
    let functions = context.module().functions.iter();
    functions.filter(|function| !function.name.starts_with("__clang"))
}

fn alone(context: &PassContext, function: Function) -> PassContext {
    PassContext::with_module(context.arch(), Module::new(vec![function]))
}

fn is_wait(inst: &Inst) -> bool {
    inst.is(Class::Wait)
}

/// `function` without the instruction at each place where `is_picked` holds, one at a time.
fn deletions(function: &Function, is_picked: fn(&Inst) -> bool) -> Vec<(&Inst, Function)> {
    let blocks = function.blocks.iter().enumerate();
    let places = blocks.flat_map(|(at, block)| block.indexed().map(move |it| (at, it)));
    let deleted = places.filter(|(_, (_, inst))| is_picked(inst)).map(|(block, (item, inst))| {
        let mut function = function.clone();
        function.blocks[block].items.remove(item);
        (inst, function)
    });
    deleted.collect()
}

/// What `check` finds, less the faults of LLVM 22 that later versions have mended.
fn unexplained(build: &str, context: &PassContext) -> Vec<Finding> {
    let is_explained = |it: &Finding| {
        let was = |class| it.earlier.as_ref().is_some_and(|it| it.is(class));
        match it.fault {
            // It does not pad between a product and a transcendental.
            Fault::Hazard { .. } => was(Class::Matrix) && it.inst.is(Class::Transcendental),
            // In expert mode it lets a load overwrite the source of a vector instruction, and takes
            // a wait for loads as one for the sources of stores too.
            Fault::PendingSource => {
                build.contains(EXPERT[0]) && (was(Class::Vector) || was(Class::Store))
            }
            _ => false,
        }
    };
    findings(context, false).into_iter().filter(|it| !is_explained(it)).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn check_finds_nothing_in_compiled_kernels() {
    for (build, context) in builds() {
        assert!(functions(context).count() >= 16);
        let found = unexplained(build, context);
        assert!(found.is_empty(), "{build}: {}", found[0].diagnostic(context.module()));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn stripped_waits_come_back_no_more_than_llvms() {
    for (build, context) in builds() {
        let stripped = after(context, "strip-waits");
        let restored = after(&stripped, "waits");
        assert!(unexplained(build, &restored).is_empty(), "{build}");
        assert!(!unexplained(build, &stripped).is_empty(), "{build}: nothing was stripped");
        // Where LLVM drains the vector unit once, the pass may wait for one result at a time.
        let is_for_memory = |it: &&Inst| is_wait(it) && it.role() != Some("wait_alu");
        let count = |function: &Function| function.instructions().filter(is_for_memory).count();
        // On gfx8 only the compiler knows which flat operations stay out of local memory.
        if context.arch().version()[0] == 8 {
            continue;
        }
        for (llvm, ours) in functions(context).zip(functions(&restored)) {
            let (name, [llvm, ours]) = (&llvm.name, [llvm, ours].map(count));
            assert!(ours <= llvm, "{build} {name}: {ours} waits, where LLVM has {llvm}");
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_whole_pipeline_leaves_compiled_kernels_clean() {
    for (build, context) in builds() {
        let mut done = context.clone();
        passes::pipeline(context.arch()).collect::<PassManager>().run(&mut done).unwrap();
        let assembly = Emitter::new().emit(done.module()).expect(build);
        assert_clean(&read(context.arch(), &assembly), true);
    }
}

/// Some of LLVM's waits order memory or follow the calling convention, so not all are missed.
#[test]
#[ignore = "needs LLVM 22"]
fn check_misses_the_waits_and_the_padding_that_are_deleted() {
    for (build, context) in builds() {
        let mut tally = BTreeMap::<_, [usize; 2]>::new();
        let is_picked =
            |inst: &Inst| is_wait(inst) || matches!(inst.role(), Some("nop" | "vector_nop"));
        for function in functions(context).filter(|it| it.name != "wide") {
            for (wait, faulty) in deletions(function, is_picked) {
                let found = unexplained(build, &alone(context, faulty));
                tally.entry(wait.opcode().name()).or_default()[usize::from(found.is_empty())] += 1;
            }
        }
        // No register depends on some counters.
        let is_modelled = |name: &str| {
            !["store", "vscnt", "bvh", "exp", "sample"].iter().any(|it| name.contains(it))
        };
        tally.retain(|name, _| is_modelled(name));
        let found: usize = tally.values().map(|[found, _]| found).sum();
        assert!(
            found >= 100 && tally.values().all(|[found, spare]| found > spare),
            "{build}: {tally:?}"
        );
    }
}
