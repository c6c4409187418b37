//! The timeline: units, loops and padding case by case, and all of it against `llvm-mca`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use fastrand::Rng;
use isaform::ir::{Bound, Cfg, Emitter, Module, PassContext, Timeline};
use isaform::{Arch, Class, gfx942, gfx1250};

use crate::mca;
use crate::pipeline::{after, read};
use crate::support::{output, refusal};

const WMMA: &str = "v_wmma_f32_16x16x32_f16 vD, v[128:135], v[136:143], vD";
const MFMA: &str = "v_mfma_f32_16x16x16_f16 vD, v[128:129], v[136:137], vD";

/// `template` as a line, with the accumulator `index` for its `vD`.
fn product(template: &str, index: usize) -> String {
    let width = if template.contains("32x32") { 16 } else { 8 };
    let last = if template.starts_with("v_mfma_f32_16") { 3 } else { width - 1 };
    let first = index * width % 128;
    template.replace("vD", &format!("v[{first}:{}]", first + last)) + "\n"
}

fn timeline(context: &PassContext) -> Timeline<'_> {
    Timeline::new(context.arch(), &context.module().functions[0])
}

fn issues(arch: &'static Arch, source: &str) -> Vec<u64> {
    timeline(&read(arch, source)).rows().map(|(_, times)| times.issue).collect()
}

/// The steady state of the loop that is all blocks but the last.
fn trip(context: &PassContext) -> Timeline<'_> {
    let function = &context.module().functions[0];
    let blocks = Vec::from_iter(0..function.blocks.len() - 1);
    Timeline::of_loop(context.arch(), function, &Cfg::new(function), &blocks)
}

#[test]
fn a_product_holds_the_matrix_unit_and_other_work_issues_beside_it() {
    let context = read(gfx1250::ARCH, &String::from_iter((0..16).map(|it| product(WMMA, it))));
    let timeline = timeline(&context);
    assert_eq!((timeline.cycles(), timeline.bound()), (128, Bound::Unit("matrix")));
    assert_eq!(timeline.units(), [("matrix", 128)]);
    assert!(timeline.rows().nth(2).unwrap().1.holds().eq([("matrix", 16..24)]));
    let beside = "s_mov_b32 s0, 0\nv_mov_b32 v200, 0\n";
    let between = |template| product(template, 0) + beside + &product(template, 1);
    assert_eq!(issues(gfx1250::ARCH, &between(WMMA)), [0, 1, 3, 8]);
    assert_eq!(issues(gfx942::ARCH, &between(MFMA)), [0, 1, 2, 4]);
    let double = "v_mfma_f64_16x16x4_f64 vD, v[128:129], v[136:137], vD";
    assert_eq!(issues(gfx942::ARCH, &between(double)), [0, 1, 8, 9]);
}

#[test]
fn a_sum_reaches_the_next_product_sooner_than_anything_else() {
    let source = product(MFMA, 0).repeat(2) + "v_mov_b32 v200, v0";
    assert_eq!(issues(gfx942::ARCH, &source), [0, 4, 12]);
}

#[test]
fn padding_and_waits_for_vector_results_take_their_time() {
    assert_eq!(issues(gfx942::ARCH, "s_nop 6\ns_nop 0\ns_endpgm"), [0, 7, 8]);
    assert_eq!(issues(gfx1250::ARCH, &(product(WMMA, 0) + "s_wait_alu depctr_va_vdst(0)")), [0, 8]);
}

#[test]
fn what_fills_the_space_after_the_code_is_left_out() {
    let filled = "s_branch a\ns_nop 0\na: s_nop 0\ns_endpgm\n.rept 50\ns_code_end\ns_nop 0\n.endr";
    assert_eq!(issues(gfx1250::ARCH, filled), [0, 1, 2]);
}

#[test]
fn a_loop_is_timed_in_its_steady_state() {
    let of = |body: &str| {
        let context = read(gfx1250::ARCH, &format!("a:\n{body}\ns_cbranch_scc1 a\ns_endpgm"));
        (trip(&context).cycles(), trip(&context).bound())
    };
    let products = product(WMMA, 0) + &product(WMMA, 1);
    assert_eq!(of(&products), (16, Bound::Unit("matrix")));
    assert_eq!(of(&(products + "s_barrier_signal -1\ns_barrier_wait -1")).0, 16);
    assert_eq!(of("s_mov_b32 s0, 0\nv_mov_b32 v0, 0"), (3, Bound::Issue));
    // The load of one trip holds up the next.
    assert_eq!(of("s_wait_dscnt 0\nds_load_b32 v1, v0"), (53, Bound::Latency));
    // Four copies are in flight, so three trips are short and one is long.
    let copy = "tensor_load_to_lds s[0:3], s[4:11]";
    assert_eq!(of(&format!("s_wait_tensorcnt 3\n{copy}")), (81, Bound::Latency));
}

#[test]
fn a_trip_takes_the_longest_way_round() {
    let source = "a: s_cbranch_scc0 b\ns_nop 0\ns_branch c\nb: s_nop 0\ns_nop 0\ns_nop 0
                  c: s_cbranch_scc1 a\ns_endpgm";
    let context = read(gfx942::ARCH, source);
    assert_eq!((trip(&context).blocks(), trip(&context).cycles()), (&[0, 2, 3][..], 5));
}

#[test]
fn the_command_picks_a_kernel_or_a_loop() {
    let source = ".type a, @function\na: s_nop 0\ns_endpgm\n.type b, @function\nb: s_nop 0
                  outer: s_nop 0\ninner: s_nop 2\ns_cbranch_scc0 inner\nlate: s_cbranch_scc1 outer\ns_endpgm";
    let totals = |options: &[&str]| {
        let text = output(&[&["ir", "--arch", "gfx942", "--timeline"], options].concat(), source);
        let cycles = |line: &str| line.strip_prefix("total: ")?.split(' ').next()?.parse().ok();
        text.lines().filter_map(cycles).collect::<Vec<u32>>()
    };
    assert_eq!([totals(&[]), totals(&["--kernel", "a"])], [vec![2, 14], vec![2]]);
    assert_eq!([totals(&["--loop", "inner"]), totals(&["--loop", "late"])], [[4], [6]]);
    let said =
        |options: &[&str], source| refusal(&[&["ir", "--timeline"], options].concat(), source);
    assert!(said(&["--kernel", "c"], source).contains("the kernels are `a`, `b`"));
    assert!(said(&["--loop", "b"], source).contains("the loops are `outer`, `inner`"));
    assert!(said(&["--kernel", "a", "--loop", "inner"], source).contains("has no named loops"));
    assert!(said(&[], ".long 0").contains("there is no code to time"));
}

/// The processors that are held against `llvm-mca`, each with products that it has.
fn judged() -> impl Iterator<Item = (&'static Arch, &'static [&'static str])> {
    const WIDE: &str = "v_mfma_f32_32x32x8_f16 vD, v[128:129], v[136:137], vD";
    const ALL: [(&str, &[&str]); 4] = [
        ("gfx1250", &[WMMA, "v_wmma_i32_16x16x64_iu8 vD, v[128:135], v[136:143], vD"]),
        ("gfx1201", &["v_wmma_f32_16x16x16_f16 vD, v[128:131], v[136:139], vD"]),
        ("gfx942", &[MFMA, WIDE, "v_mfma_f64_16x16x4_f64 vD, v[128:129], v[136:137], vD"]),
        ("gfx950", &[MFMA, "v_mfma_f32_32x32x16_f16 vD, v[128:131], v[136:139], vD"]),
    ];
    ALL.into_iter().map(|(name, products)| (Arch::by_name(name).unwrap(), products))
}

/// Straight code, of which `share` in a hundred are products, on so many accumulators and registers.
fn program(random: &mut Rng, template: &str, share: u32, sums: usize, registers: u32) -> String {
    const VECTOR: [&str; 10] = [
        "v_add_f32 V, V, V",
        "v_mul_f32 V, V, V",
        "v_fma_f32 V, V, V, V",
        "v_exp_f32 V, V",
        "v_rcp_f32 V, V",
        "v_cvt_f32_i32 V, V",
        "v_mul_lo_u32 V, V, V",
        "v_pk_fma_f16 V, V, V, V",
        "v_and_b32 V, V, V",
        "v_mov_b32 V, V",
    ];
    let mut text = String::new();
    for index in 0..random.usize(32..200) {
        if random.u32(..100) < share {
            text += &product(template, index % sums);
            continue;
        }
        for (place, piece) in random.choice(VECTOR).unwrap().split('V').enumerate() {
            if place != 0 {
                _ = write!(text, "v{}", 160 + random.u32(..registers));
            }
            text += piece;
        }
        text += "\n";
    }
    text
}

#[test]
#[ignore = "needs LLVM 22"]
fn straight_code_takes_as_long_as_llvm_mca_says() {
    for (arch, products) in judged() {
        let (mut random, mut pieces, mut ours) = (Rng::with_seed(1), Vec::new(), Vec::new());
        for &template in products {
            for share in [0, 10, 25, 50, 100] {
                for (sums, registers) in [(1, 4), (1, 64), (2, 16), (8, 4), (8, 64)] {
                    // Each ends with a use of a sum, and has the padding that it needs.
                    let source = program(&mut random, template, share, sums, registers);
                    let context = after(&read(arch, &(source + "v_mov_b32 v160, v0")), "hazards");
                    ours.push(timeline(&context).cycles() as f64);
                    pieces.push(Emitter::new().emit(context.module()).unwrap());
                }
            }
        }
        let theirs = mca::cycles(arch, 1, &pieces).unwrap();
        let errors = ours.iter().zip(theirs).map(|(ours, theirs)| (ours / theirs - 1.0).abs());
        let mut errors: Vec<_> = errors.zip(&pieces).collect();
        errors.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (median, (worst, piece)) = (errors[errors.len() / 2].0, errors[errors.len() - 1]);
        println!("{arch}: {} programs, median {median:.3}, worst {worst:.3}", errors.len());
        assert!(worst <= 0.15, "{arch}:\n{piece}");
    }
}

/// Where the tables differ, as `docs/timings.md` lists: the processor, and parts of mnemonics.
#[rustfmt::skip]
const DIFFERENCES: &[(&str, &[&str])] = &[
    ("gfx1250", &[
        "v_s_", "v_cos", "v_exp", "v_log", "v_rcp", "v_rsq", "v_sin", "v_sqrt", "v_tanh",
        "16x16x64_fp8", "16x16x64_bf8", "_iu4", "v_mov_b64", "k_f64", "qsad",
    ]),
    ("gfx1201", &[]),
    ("gfx942", &["v_mfma_f64"]),
    ("gfx950", &["v_mfma_f64", "f8f6f4"]),
];

#[test]
#[ignore = "needs LLVM 22"]
fn each_vector_instruction_has_the_cycles_and_units_of_llvm_mca() {
    let mut faults = String::new();
    for &(name, known) in DIFFERENCES {
        let arch = Arch::by_name(name).unwrap();
        let path = format!("{}/tests/golden/{name}.tsv", env!("CARGO_MANIFEST_DIR"));
        let recorded = std::fs::read_to_string(path).unwrap();
        let parsed = recorded.lines().filter_map(|it| arch.parse(it.split('\t').nth(1)?).ok());
        let mut samples = BTreeMap::new();
        for instruction in parsed.filter(|it| it.opcode().is(Class::Vector)) {
            samples.entry(instruction.opcode().name()).or_insert(instruction);
        }
        assert!(samples.len() > 400, "{name}");
        let source = samples.values().map(|it| format!("{it}\n")).collect();
        let (regions, resources) = mca::report(arch, &["-instruction-tables"], &[source]).unwrap();
        let mut held = vec![BTreeSet::new(); samples.len() + 1];
        for it in regions[0]["ResourcePressureView"]["ResourcePressureInfo"].as_array().unwrap() {
            let number = |key: &str| it[key].as_f64().unwrap() as usize;
            let unit = match &*resources[number("ResourceIndex")] {
                "HWVALU" => "vector",
                "HWTransVALU" => "transcendental",
                "HWXDL" => "matrix",
                "HWSALU" => "scalar",
                // The cache of results is held no longer than the instruction issues.
                "HWRC" => continue,
                other => panic!("{other}"),
            };
            held[number("InstructionIndex")].insert((unit, number("ResourceUsage") as u64));
        }
        let mut unneeded = BTreeSet::from_iter(known);
        for (index, (mnemonic, &instruction)) in samples.iter().enumerate() {
            let row = &regions[0]["InstructionInfoView"]["InstructionList"][index];
            let [issue, latency] = ["NumMicroOpcodes", "Latency"].map(|it| row[it].as_u64());
            let theirs = (issue.unwrap() as u16, latency.unwrap() as u16, &held[index]);
            let module = Module::from_instructions([instruction]);
            let (inst, times) = Timeline::new(arch, &module.functions[0]).rows().next().unwrap();
            let units = times.holds().map(|(unit, cycles)| (unit, cycles.end)).collect();
            let ours = (inst.issue, inst.latency, &units);
            match known.iter().find(|&&part| mnemonic.contains(part)) {
                _ if ours == theirs => {}
                Some(part) => _ = unneeded.remove(part),
                None => _ = writeln!(faults, "{name} {mnemonic}: {ours:?}, not {theirs:?}"),
            }
        }
        unneeded.iter().for_each(|part| _ = writeln!(faults, "{name} {part}: no difference"));
    }
    assert!(faults.is_empty(), "{faults}");
}
