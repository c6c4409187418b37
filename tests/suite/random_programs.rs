//! Random programs through the passes, judged by the model in `machine.rs`.

use std::fmt::Write;

use fastrand::Rng;
use isaform::gfx1250::ARCH;
use isaform::ir::{Emitter, PassContext, Timeline};
use proptest::prelude::{ProptestConfig, any};
use proptest::test_runner::{RngSeed, TestRunner};

use crate::machine::{self, Demands, Run, Trace};
use crate::pipeline::{after, assert_clean, findings, read};

const NOTHING: Demands = Demands { waits: false, padding: false };
const WAITS: Demands = Demands { waits: true, padding: false };
const EVERYTHING: Demands = Demands { waits: true, padding: true };

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Flow {
    Straight,
    Branches,
    Loops,
}

struct Generator {
    random: Rng,
    flow: Flow,
    /// The first register of each group of 256 that it uses.
    groups: &'static [u32],
    text: String,
    lines: u32,
}

impl Generator {
    fn program(seed: u64, flow: Flow, groups: &'static [u32]) -> String {
        let mut this =
            Self { random: Rng::with_seed(seed), flow, groups, text: String::new(), lines: 0 };
        this.sequence(2);
        this.text + "s_endpgm\n"
    }

    /// Each instruction gets a number in a comment, by which the model knows it wherever it moves.
    fn line(&mut self, text: &str) {
        self.lines += 1;
        _ = writeln!(self.text, "{text} // {}", self.lines);
    }

    fn sequence(&mut self, depth: u32) {
        for _ in 0..self.random.u32(2..8 + 8 * depth) {
            let [first, second] = ['a', 'b'].map(|it| format!("L{}{it}", self.text.len()));
            match self.random.u8(..12) {
                0 if depth > 0 && self.flow >= Flow::Branches => {
                    self.line(&format!("s_cbranch_scc0 {first}"));
                    self.sequence(depth - 1);
                    self.line(&format!("s_branch {second}"));
                    self.text += &format!("{first}:\n");
                    self.sequence(0);
                    self.text += &format!("{second}:\n");
                }
                1 if depth > 0 && self.flow >= Flow::Loops => {
                    self.text += &format!("{first}:\n");
                    self.sequence(depth - 1);
                    self.line(&format!("s_cbranch_scc1 {first}"));
                }
                _ => self.instruction(),
            }
        }
    }

    fn instruction(&mut self) {
        const TEMPLATES: [&str; 14] = [
            "v_add_f32 V, V, V",
            "v_add_f32 V, S, V",
            "v_fma_f32 V, V, V, V",
            "v_exp_f32 V, V",
            "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]",
            "v_cmpx_lt_f32 V, V",
            "s_add_co_u32 S, S, S",
            "s_cselect_b32 S, S, S",
            "s_load_b32 S, s[4:5], 0",
            "ds_load_b32 V, V",
            "ds_load_b32 V, V",
            "ds_store_b32 V, V",
            "global_load_b32 V, V, s[4:5]",
            "global_store_b32 V, V, s[4:5]",
        ];
        let random = &mut self.random;
        let text = random.choice(TEMPLATES).unwrap().chars().map(|next| match next {
            'V' => format!("v{}", random.u32(4..12) + random.choice(self.groups).unwrap()),
            'S' => format!("s{}", random.u32(5..10)),
            other => other.into(),
        });
        let text: String = text.collect();
        self.line(&text);
    }
}

/// The same choices before and after the passes. No branch is taken thrice in a row, so loops end.
fn run(assembly: &str, demands: Demands, path: u64) -> Result<Trace, String> {
    machine::run(assembly, demands, |(line, count): Run| {
        count % 3 != 2 && Rng::with_seed(path ^ u64::from(line << 8 | count) << 16).bool()
    })
}

fn emit(context: &PassContext) -> String {
    Emitter::new().emit(context.module()).unwrap()
}

fn for_seeds(cases: u32, check: impl Fn(u64)) {
    let rng_seed = RngSeed::Fixed(1);
    let config = ProptestConfig {
        cases,
        rng_seed,
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Default::default()
    };
    let outcome = TestRunner::new(config).run(&any::<u64>(), |seed| {
        check(seed);
        Ok(())
    });
    outcome.unwrap();
}

fn assert_meaning_is_kept(flow: Flow) {
    let pipelines = [
        ("schedule", NOTHING),
        ("waits", WAITS),
        ("waits,schedule", WAITS),
        ("waits,hazards,schedule", EVERYTHING),
        ("waits,vgpr-msb,hazards,delays,schedule", EVERYTHING),
        ("waits,strip-waits,schedule,waits,hazards,delays", EVERYTHING),
    ];
    for_seeds(60, |seed| {
        let groups: &[_] = if seed % 2 == 0 { &[0] } else { &[0, 0, 0, 256, 768] };
        let source = Generator::program(seed, flow, groups);
        let context = read(ARCH, &source);
        for (passes, demands) in pipelines {
            let assembly = emit(&after(&context, &format!("{passes},vgpr-msb")));
            for path in 0..3 {
                let expected = run(&source, NOTHING, seed ^ path);
                assert_eq!(run(&assembly, demands, seed ^ path), expected, "{passes}:\n{assembly}");
            }
            if demands.padding {
                assert_clean(&read(ARCH, &assembly), false);
            }
        }
    });
}

#[test]
fn straight_code_keeps_its_meaning() {
    assert_meaning_is_kept(Flow::Straight);
}

#[test]
fn branches_keep_their_meaning() {
    assert_meaning_is_kept(Flow::Branches);
}

#[test]
fn loops_keep_their_meaning() {
    assert_meaning_is_kept(Flow::Loops);
}

#[test]
fn no_wait_for_a_result_could_be_weaker() {
    let weakened = std::cell::Cell::new(0);
    for_seeds(60, |seed| {
        let source = Generator::program(seed, Flow::Straight, &[0]);
        let assembly = emit(&after(&read(ARCH, &source), "waits,hazards"));
        for (at, _) in
            assembly.match_indices("cnt 0x").filter(|&(at, _)| !assembly[..at].ends_with('x'))
        {
            let (head, tail) = assembly.split_at(at + "cnt 0x".len());
            let (count, tail) = tail.split_once('\n').unwrap();
            let weaker = format!("{head}{:x}\n{tail}", u32::from_str_radix(count, 16).unwrap() + 1);
            assert!(run(&weaker, WAITS, 0).is_err(), "at byte {at}:\n{weaker}");
            assert!(!findings(&read(ARCH, &weaker), false).is_empty(), "at byte {at}:\n{weaker}");
            weakened.set(weakened.get() + 1);
        }
    });
    assert!(weakened.get() > 60);
}

#[test]
fn scheduling_never_raises_the_estimate() {
    let cycles =
        |context: &PassContext| Timeline::new(ARCH, &context.module().functions[0]).cycles();
    let improved = std::cell::Cell::new(0);
    for_seeds(60, |seed| {
        let bare = read(ARCH, &Generator::program(seed, Flow::Loops, &[0]));
        for context in [after(&bare, "waits,hazards"), bare] {
            let [before, after] = [&context, &after(&context, "schedule")].map(cycles);
            assert!(after <= before);
            improved.set(improved.get() + u32::from(after < before));
        }
    });
    assert!(improved.get() > 30);
}
