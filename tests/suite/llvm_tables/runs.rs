//! Random runs of two to five instructions, through LLVM's wait and hazard passes and through ours.

use std::collections::BTreeMap;
use std::env;

use fastrand::Rng;
use isaform::ir::check::{Checker, Fault, Finding};
use isaform::ir::{Function, Inst, Item, Module, PassContext, PassManager, passes};
use isaform::testing::Form;
use isaform::{Arch, Class, Instruction, Register, Value};

use super::effects::samples;
use super::gap::Gap;
use super::{Tally, known, oracle};

/// Set it to how many runs each processor is to get. They are shared among its modes.
const RUNS: &str = "ISAFORM_RUNS";
const USUAL_RUNS: usize = 8000;
const EXPERT: &str = "s_setreg_imm32_b32 hwreg(26, 0, 2), 2";

/// A place where LLVM inserts something that we do not. Before it, the two agree.
pub struct Shortfall<'a> {
    /// The run up to that place, and the instruction there.
    pub earlier: &'a [Inst],
    pub inst: &'a Inst,
    /// A counter, or a sort of padding.
    pub lacking: &'a str,
    pub ours: &'a Gap,
    pub llvm: &'a Gap,
    /// What both have before each of the earlier instructions.
    pub gaps: &'a [Gap],
}

/// Instructions with few registers between them, by family and then by kind.
struct Pool(Vec<Vec<Vec<Instruction>>>);

impl Pool {
    /// Each kind gets so many `variants`.
    fn new(arch: &'static Arch, variants: u64, random: &mut Rng) -> Self {
        let firsts = Form::all(arch).filter_map(|form| samples(form, 2).next());
        let firsts: Vec<_> = firsts.filter(is_plain).collect();
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for (first, llvm) in firsts.iter().zip(oracle::describe(arch, &firsts)) {
            let (Some(llvm), opcode) = (llvm, first.opcode()) else { continue };
            let is_special =
                ["lane", "dot", "div_", "swap_b", "accvgpr", "mix", "cvt_s", "cndmask"];
            let is_special = is_special.iter().any(|it| opcode.name().contains(it));
            let is_own_kind = opcode.is(Class::Matrix) || is_special && first.partner().is_none();
            let operands: Vec<_> = first.operands().map(|it| (it.name, it.access as u8)).collect();
            let family = format!("{:?}", (opcode.classes(), first.counters(), is_special));
            let implicit = (opcode.implicit_reads(), opcode.implicit_writes());
            let name = is_own_kind.then(|| opcode.name());
            let kind = format!("{:?}", (first.format(), operands, implicit, llvm.flags, name));
            kinds.entry((family, kind)).or_default().push(Form::of(first));
        }
        let mut drawn = Vec::new();
        for (key, forms) in &kinds {
            for seed in 0..variants {
                let sample = samples(*random.choice(forms).unwrap(), 3 + seed).next();
                drawn.extend(
                    sample.map(|it| (key, crowd(it, random))).filter(|(_, it)| is_plain(it)),
                );
            }
        }
        let instructions: Vec<_> = drawn.iter().map(|(_, it)| *it).collect();
        let mut families = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for (((family, kind), it), llvm) in
            drawn.into_iter().zip(oracle::describe(arch, &instructions))
        {
            if llvm.is_some() {
                families.entry(family).or_default().entry(kind).or_default().push(it);
            }
        }
        let families = families.into_values().map(|kinds| kinds.into_values().collect());
        Self(families.chain([rarities(arch)]).collect())
    }

    /// Half of the runs draw from only two families, so that rare pairs and triples come up.
    fn run(&self, random: &mut Rng) -> Vec<Instruction> {
        let all: Vec<_> = self.0.iter().collect();
        let weighty = |random: &mut Rng| {
            let [a, b] = [(); 2].map(|()| *random.choice(&all).unwrap());
            if a.len() > b.len() { a } else { b }
        };
        let families =
            if random.bool() { vec![weighty(random), weighty(random)] } else { all.clone() };
        let mut draw = || {
            let kinds = *random.choice(&families).unwrap();
            let kind = random.choice(kinds).unwrap();
            *random.choice(kind).unwrap()
        };
        let run: Vec<_> = (0..5).map(|_| draw()).collect();
        run[..random.usize(2..=5)].to_vec()
    }
}

/// Whether it can stand in a run: it leaves the flow, the waits and the meaning of operands alone.
fn is_plain(instruction: &Instruction) -> bool {
    let opcode = instruction.opcode();
    let has_own_meaning =
        ["etreg", "vgpr_msb", "gpr_idx", "ld_scale"].iter().any(|it| opcode.name().contains(it));
    // The passes refuse an address in code if they cannot tell where it leads.
    let has_address = instruction.branch_offset().is_some()
        || ["getpc", "get_pc"].iter().any(|it| opcode.name().contains(it));
    // LLVM's passes take `null` for a register.
    let discards = instruction
        .operands()
        .any(|it| it.access != isaform::Access::Read && it.operand.register().is_none());
    ![Class::Branch, Class::End, Class::Wait, Class::Hint].iter().any(|&it| opcode.is(it))
        && !has_own_meaning
        && !has_address
        && !known::is_misdescribed(instruction)
        && !discards
}

/// What random bits would seldom give.
fn rarities(arch: &'static Arch) -> Vec<Vec<Instruction>> {
    let each = |line: &str| -> Vec<_> {
        let lines = [1, 2, 3, 4, 5, 17, 18].map(|it| line.replace('#', &it.to_string()));
        lines.iter().filter_map(|line| arch.parse(line).ok()).collect()
    };
    let lines = [
        "s_getreg_b32 s8, hwreg(#)",
        "s_setreg_b32 hwreg(#, 0, 1), s8",
        "s_setreg_imm32_b32 hwreg(#, 0, 1), 0",
        "s_mov_b32 exec_lo, s8",
        "s_mov_b32 m0, s16",
        "s_mov_b32 s102, s8",
        "s_mov_b32 s8, src_flat_scratch_base_lo",
        "s_nop 1",
        "v_nop",
        "v_mov_b32 v32, s8",
        "v_mov_b32 v64, s16",
        "v_add_f32 v96, v32, v64",
    ];
    lines.into_iter().map(each).filter(|kind| !kind.is_empty()).collect()
}

/// `instruction` with its registers among a few, so that neighbours share some, and with no wait
/// built in.
fn crowd(mut instruction: Instruction, random: &mut Rng) -> Instruction {
    let arch = instruction.arch();
    let file = |name| arch.register_file(name).unwrap();
    for (index, placed) in instruction.operands().enumerate() {
        let old = placed.operand.register();
        let count = old.map_or(1, |it| it.count);
        let at = |name, index| Register {
            file: file(name),
            index,
            count,
            half: old.and_then(|it| it.half),
        };
        let vector = *random.choice(&[32, 32, 32, 64, 64, 64, 96, 96, 34]).unwrap();
        let scalar = match random.u8(..12) {
            0 | 1 if count <= 2 => at("vcc", 0),
            2 if count <= 2 => at("exec", 0),
            3 if count == 1 => at("m0", 0),
            _ => at("sgpr", *random.choice(&[8, 16]).unwrap()),
        };
        let own = old.map(|it| it.file.name()).filter(|it| it.ends_with("gpr") && *it != "sgpr");
        let mut choices = vec![at(own.unwrap_or("vgpr"), vector), scalar, at("sgpr", 24)];
        choices.swap(0, usize::from(own.is_none() && random.u8(..3) == 0));
        let placements =
            choices.into_iter().filter(|_| old.is_some() || random.bool()).map(|register| {
                let mut operand = placed.operand;
                (operand.value, operand.literal) = (Value::Register(register), None);
                instruction.with_operand(index, operand)
            });
        let same_form = |it: &Instruction| Form::of(it) == Form::of(&instruction);
        instruction = placements.flatten().find(same_form).unwrap_or(instruction);
    }
    let text = instruction.to_string();
    let idle = ["wait_vdst:15", "wait_va_vdst:15", "wait_vm_vsrc:1", "wait_exp:7"];
    let words = text.split(' ').map(|word| {
        let key = word.split_inclusive(':').next().filter(|it| it.starts_with("wait_"));
        key.and_then(|key| idle.into_iter().find(|it| it.starts_with(key))).unwrap_or(word)
    });
    arch.parse(&Vec::from_iter(words).join(" ")).unwrap_or(instruction)
}

/// The instructions of a run have a comment, by which they are told from what is inserted.
fn module(instructions: impl Iterator<Item = Inst>) -> Module {
    Module::new(vec![Function::new("run", instructions.map(Item::Inst).collect())])
}

fn shown(gaps: &[Vec<String>]) -> String {
    let gap = |lines: &Vec<String>| {
        let (own, added) = lines.split_last().unwrap();
        added.iter().map(|it| format!("+{it}; ")).collect::<String>() + own
    };
    Vec::from_iter(gaps.iter().map(gap)).join("; ")
}

struct Judge {
    arch: &'static Arch,
    /// What turns on expert mode, if the runs are in it.
    prelude: Option<Inst>,
    passes: PassManager,
    tally: Tally,
    /// How many runs LLVM inserts something in, how many get less from us, and how many more.
    counts: [usize; 3],
}

impl Judge {
    fn findings(&self, module: &Module, is_strict: bool) -> Vec<Finding> {
        Checker::new(self.arch).strict(is_strict).check(module).unwrap().findings
    }

    /// What the passes make of `run`, in the shape that [`oracle::mend`] has. `check --strict` must
    /// have a finding just if they insert something, and none afterwards.
    fn mend(&self, run: &[Inst]) -> Vec<Vec<String>> {
        let before = module(self.prelude.iter().chain(run).cloned());
        let mut context = PassContext::with_module(self.arch, before.clone());
        self.passes.run(&mut context).unwrap();
        let after = Vec::from_iter(context.module().instructions().skip(self.prelude.iter().len()));
        let gaps = after.split_inclusive(|inst| inst.comment().is_some());
        let gaps: Vec<Vec<_>> =
            gaps.map(|it| it.iter().map(ToString::to_string).collect()).collect();
        let is_changed = after.len() != run.len();
        assert_eq!(!self.findings(&before, true).is_empty(), is_changed, "{}", shown(&gaps));
        for is_strict in [false, true].into_iter().filter(|_| is_changed) {
            assert!(self.findings(context.module(), is_strict).is_empty(), "{}", shown(&gaps));
        }
        gaps
    }

    /// Only the first difference counts, since it changes what is pending afterwards.
    fn compare(&mut self, run: &[Inst], llvm: &[Vec<String>]) {
        let mended = self.mend(run);
        self.counts[0] += usize::from(llvm.iter().any(|it| Gap::read(it) != Gap::default()));
        let gaps = mended.iter().zip(llvm).map(|(ours, llvm)| (Gap::read(ours), Gap::read(llvm)));
        let Some((at, (ours, theirs))) = gaps.enumerate().find(|(_, (ours, llvm))| ours != llvm)
        else {
            return;
        };
        let lacks = ours.lacks(&theirs);
        self.counts[if lacks.is_empty() { 2 } else { 1 }] += 1;
        let (earlier, inst) = (&run[..at], &run[at]);
        let gaps: Vec<_> = llvm[..at].iter().map(|it| Gap::read(it)).collect();
        let names = lacks.iter().map(|&lacking| {
            let shortfall =
                Shortfall { earlier, inst, lacking, ours: &ours, llvm: &theirs, gaps: &gaps };
            (known::shortfall(&shortfall), lacking)
        });
        if let Some((name, lacking)) = names.min() {
            let kind = format!("we lack {lacking} before {}", inst.instruction().format());
            let example = || {
                format!(
                    "{}  (ours: {:?})",
                    shown(&llvm[..=at]),
                    &mended[at][..mended[at].len() - 1]
                )
            };
            self.tally.add(name, kind, example);
        }
    }

    fn look_for_alarms(&mut self, llvm: &[Vec<String>]) {
        let code = module(llvm.iter().flatten().map(|line| Inst::parse(self.arch, line).unwrap()));
        if let Some(finding) = self.findings(&code, false).first() {
            let kind = match finding.fault {
                Fault::Hazard { name, .. } => format!("`check` finds {name}"),
                _ => format!("`check` wants `{}`", finding.mend[0].opcode()),
            };
            let example = || format!("{}  ({finding})", shown(llvm));
            self.tally.add(
                known::finding(finding, &Vec::from_iter(code.instructions())),
                kind,
                example,
            );
        }
    }
}

/// Each vector form between a result and its store, which shows what unit LLVM takes it to run on.
fn between_move_and_store(arch: &'static Arch) -> Vec<Vec<Instruction>> {
    let [first, store, end] = ["v_mov_b32 v255, 0", "ds_store_b32 v255, v255", "s_endpgm"]
        .map(|it| arch.parse(it).unwrap());
    let forms = Form::all(arch).filter_map(|form| samples(form, 2).next());
    let forms: Vec<_> = forms.filter(|it| it.opcode().is(Class::Vector) && is_plain(it)).collect();
    let known = forms.iter().zip(oracle::describe(arch, &forms)).filter(|(_, it)| it.is_some());
    known.map(|(&form, _)| vec![first, form, store, end]).collect()
}

fn compare(name: &str) {
    let total = env::var(RUNS).map_or(USUAL_RUNS, |count| count.parse().unwrap());
    let usual = Arch::by_name(name).unwrap();
    let expert: &[_] = if usual.version()[0] == 12 { &[false, true] } else { &[false] };
    let count = total.div_ceil(usual.modes().len() * expert.len());
    let mut faults = String::new();
    for arch in usual.modes() {
        let mut random = Rng::with_seed(count as u64);
        let (pool, end) = (
            Pool::new(arch, (count as u64 / 1000).clamp(6, 60), &mut random),
            arch.parse("s_endpgm").unwrap(),
        );
        for &is_expert in expert {
            let runs: Vec<_> =
                (0..count).map(|_| [pool.run(&mut random), vec![end]].concat()).collect();
            let runs =
                [runs, if is_expert { between_move_and_store(arch) } else { Vec::new() }].concat();
            let mut judge = Judge {
                arch,
                prelude: is_expert.then(|| Inst::parse(arch, EXPERT).unwrap()),
                passes: ["waits", "hazards"].into_iter().filter_map(passes::by_name).collect(),
                tally: Tally::default(),
                counts: [0; 3],
            };
            for runs in runs.chunks(20_000) {
                for (run, llvm) in runs.iter().zip(oracle::mend(arch, is_expert, runs)) {
                    let run: Vec<_> =
                        run.iter().map(|it| Inst::new(*it).with_comment("")).collect();
                    judge.compare(&run, &llvm);
                    judge.look_for_alarms(&llvm);
                }
            }
            let ([changed, less, more], mode) =
                (judge.counts, if is_expert { ", expert" } else { "" });
            assert!(10 * changed > count, "LLVM inserts something in only {changed} runs");
            faults += &judge.tally.finish(&format!(
                "{arch:?}{mode}: {} runs, {changed} changed by LLVM, {less} less, {more} more",
                runs.len()
            ));
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

macro_rules! processors {
    ($($name:ident)*) => {$(
        #[test]
        #[ignore = "needs LLVM 22"]
        fn $name() {
            compare(stringify!($name));
        }
    )*};
}

processors!(gfx803 gfx810 gfx900 gfx906 gfx908 gfx90a gfx942 gfx950);
processors!(gfx1010 gfx1030 gfx1100 gfx1150 gfx1201 gfx1250);
