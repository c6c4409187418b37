//! Gathers the figures of one kernel.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::ops::RangeInclusive;

use hashbrown::{HashMap, HashSet};

use super::launch::{self, Argument, Entries, Workgroup};
use super::loops::{Flow, LoopInfo, MAX_HEIGHT};
use super::mix::{Mixer, Share};
use super::program::{Program, Routine, offset_of};
use super::text::{Plain, counted};
use crate::amdgpu::occupancy::{Demand, Occupancy, Resource, Supply};
use crate::amdgpu::resources::{FILES, SGPR, vgprs_with_accumulators};
use crate::ir::{Item, Liveness, Timeline};
use crate::object::{Kernel, Metadata, Object};
use crate::{Arch, Class, Error, ErrorKind, RegisterFile, Result, Span};

/// The figures of one kernel.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct KernelInfo {
    /// The name by which a runtime launches it.
    pub name: String,
    /// The processor, in the kernel's mode.
    pub arch: &'static Arch,
    /// How many lanes a wave has.
    pub lanes: u32,
    /// The address of its first instruction.
    pub address: u64,
    /// The size of its code, without the padding after it.
    pub code_bytes: u32,
    /// How many instructions that is.
    pub instructions: usize,
    /// Those, by kind.
    pub mix: Vec<Share>,
    /// `None` if it has no metadata.
    pub arguments: Option<Vec<Argument>>,
    /// The size of all of them.
    pub argument_bytes: u64,
    /// The sizes that its workgroups can have.
    pub workgroup: Workgroup,
    /// The local data of a workgroup, with what the launch adds.
    pub lds_bytes: u32,
    /// The scratch memory of a lane.
    pub scratch_bytes: u32,
    /// One for each file of which a kernel gets as many as it asks for.
    pub registers: Vec<Registers>,
    /// The vector registers with the accumulators, as a compiler counts them.
    pub total_vgprs: u32,
    /// The scalar registers with those that the hardware keeps for `vcc` and the like.
    pub total_sgprs: u32,
    /// What its descriptor's demands allow. `None` if the definitions do not say what there is.
    pub occupancy: Option<Occupancy>,
    /// Each followed by those inside it.
    pub loops: Vec<LoopInfo>,
    /// The index of the loop that likely takes the most time.
    pub hot_loop: Option<usize>,
    /// What bears on the figures, and why any are missing.
    pub notes: Vec<String>,
    pub(super) routine: usize,
}

/// How a kernel uses one register file.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Registers {
    /// Which file.
    pub file: &'static RegisterFile,
    /// How many its descriptor lets it name.
    pub declared: u16,
    /// One more than the highest that it names, or a function that it calls.
    pub used: u16,
    /// The most that are [live](Liveness) at once in its own code.
    pub live: u16,
    /// The address of the first instruction before which so many are.
    pub peak: u64,
    /// The runs of declared registers that it never names, and that no callee can.
    pub unnamed: Vec<RangeInclusive<u16>>,
}

impl Registers {
    /// How many of the declared are not live at the peak.
    pub fn free(&self) -> u16 {
        self.declared.saturating_sub(self.live)
    }
}

impl KernelInfo {
    /// How many registers of the file with this name it uses.
    pub fn used(&self, file: &str) -> u16 {
        self.registers.iter().find(|it| it.file.name() == file).map_or(0, |it| it.used)
    }
}

/// One more than the highest register in use, by the name of its file.
type Usage = HashMap<&'static str, u16>;

/// Describes the kernels of one object.
pub struct Surveyor<'a> {
    object: &'a Object,
    program: &'a Program,
    pub entries: Entries<'a>,
    unreadable: Option<&'a Error>,
    /// Of each routine so far, without its callees.
    usages: HashMap<usize, Usage>,
}

impl<'a> Surveyor<'a> {
    pub fn new(object: &'a Object, program: &'a Program, notes: &'a Result<Vec<Metadata>>) -> Self {
        let entries = Entries::new(object, notes.as_deref().unwrap_or_default());
        Self { object, program, entries, unreadable: notes.as_ref().err(), usages: HashMap::new() }
    }

    pub fn describe(&mut self, kernel: &Kernel<'_>, dynamic_lds: u32) -> Result<KernelInfo> {
        let index = self.program.of(kernel).ok_or_else(|| {
            let message = format!("the kernel `{}` has no code", Plain(kernel.name()));
            Error::new(ErrorKind::Unsupported, Span::default(), message)
        })?;
        let (routine, target) = (&self.program.routines[index], &self.object.target);
        let (entry, mut notes) = (self.entries.of(self.object, kernel), Vec::new());
        let liveness = kernel.confine(Liveness::new(routine.arch, &routine.function));
        let mut usage = self.usage(index, &liveness, &mut notes);
        usage.entry(SGPR).and_modify(|used| *used = kernel.preloaded_sgprs().max(*used));
        let used = |file: &str| usage.get(file).copied().unwrap_or(0);
        let files = FILES.into_iter().filter_map(|name| routine.arch.register_file(name));
        let registers =
            files.map(|file| registers(kernel, routine, &liveness, file, used(file.name())));
        let (flow, mut mixer) = (Flow::new(routine), Mixer::new(routine.arch, kernel.lanes()));
        let loops = flow.describe(self.program, &mut mixer);
        let argument_bytes = entry.and_then(|it| launch::number(it, ".kernarg_segment_size"));
        let mut info = KernelInfo {
            name: kernel.name().to_string(),
            arch: kernel.arch(),
            lanes: kernel.lanes(),
            address: routine.address(routine.start.offset),
            code_bytes: routine.end - routine.start.offset,
            instructions: liveness.points(),
            mix: mixer.mix(routine.function.instructions()),
            arguments: entry.map(launch::arguments),
            argument_bytes: argument_bytes.unwrap_or(kernel.argument_bytes().into()),
            workgroup: launch::workgroup(entry),
            lds_bytes: kernel.lds_bytes().saturating_add(dynamic_lds),
            scratch_bytes: kernel.scratch_bytes(),
            registers: registers.collect(),
            total_vgprs: vgprs_with_accumulators(target, used),
            total_sgprs: kernel.total_sgprs(target, used),
            occupancy: None,
            hot_loop: flow.hottest(&loops),
            loops,
            notes,
            routine: index,
        };
        self.add_occupancy(kernel, &mut info);
        self.add_doubts(kernel, routine, &mut info);
        Ok(info)
    }

    /// What the routine `index` names, and all that it can call.
    fn usage(&mut self, index: usize, liveness: &Liveness, notes: &mut Vec<String>) -> Usage {
        let own = |routine: &Routine, liveness: &Liveness| {
            let files = routine.arch.register_files().iter();
            files.map(|file| (file.name(), liveness.used(file))).collect()
        };
        let program = self.program;
        self.usages.insert(index, own(&program.routines[index], liveness));
        let (mut all, mut is_complete) = (Usage::new(), true);
        let (mut waiting, mut seen) = (Vec::from([index]), HashSet::<_>::from([index]));
        while let Some(index) = waiting.pop() {
            let routine = &program.routines[index];
            let analyse = || own(routine, &Liveness::new(routine.arch, &routine.function));
            for (&file, &used) in &*self.usages.entry(index).or_insert_with(analyse) {
                let most = all.entry(file).or_default();
                *most = used.max(*most);
            }
            let callees = routine.outside.iter().filter_map(|&spot| program.at(spot?));
            let names_callees = callees.clone().next().is_some() || routine.takes_own_address;
            is_complete &= !routine.has_calls || names_callees && !routine.outside.contains(&None);
            waiting.extend(callees.filter(|&it| seen.insert(it)));
        }
        if !is_complete {
            notes.push("it calls code that is not known, whose registers are not counted".into());
        }
        all
    }

    fn add_occupancy(&self, kernel: &Kernel<'_>, info: &mut KernelInfo) {
        let target = &self.object.target;
        let demand = Demand {
            lanes: info.lanes,
            vgprs: kernel.declared_vgprs(),
            sgprs: kernel.declared_sgprs(info.total_sgprs),
            lds_bytes: info.lds_bytes,
            items: info.workgroup.items,
            is_exact: info.workgroup.shape.is_some(),
            has_paired_units: kernel.has_paired_units(),
        };
        let supply = Supply::new(target, target.arch().edition());
        let Some((occupancy, supply)) = supply.and_then(|it| Some((it.occupancy(demand)?, it)))
        else {
            let note =
                format!("the definitions of {} give no figures for occupancy", target.arch());
            return info.notes.push(note);
        };
        if let Some(most) = supply.lds_bytes().filter(|&most| info.lds_bytes > most) {
            info.notes.push(format!(
                "it cannot be launched: a workgroup has at most {most} bytes of LDS"
            ));
        }
        let finest = Supply::new(target, None).and_then(|it| it.occupancy(demand));
        if let Some(real) = finest.filter(|it| it.waves != occupancy.waves) {
            let waves = counted(real.waves, "wave");
            info.notes.push(format!(
                "the occupancy is LLVM 22's; LDS and SGPRs come in blocks, so LLVM 24 counts {waves}"
            ));
        }
        if occupancy.limits().eq([Resource::Vgprs])
            && let Some(vgprs) = supply.vgprs_for(occupancy.waves + 1, info.lanes)
            && let Some(better) = supply.occupancy(Demand { vgprs, ..demand })
        {
            let (declared, waves) = (demand.vgprs, better.waves);
            info.notes.push(format!(
                "it declares {declared} vector registers in all; {vgprs} would allow {waves} waves"
            ));
        }
        info.occupancy = Some(occupancy);
    }

    fn add_doubts(&self, kernel: &Kernel<'_>, routine: &Routine, info: &mut KernelInfo) {
        let (function, notes) = (&routine.function, &mut info.notes);
        for Registers { file, used, declared, .. } in &info.registers {
            if used > declared {
                let file = file.name();
                notes.push(format!(
                    "it uses {used} {file}s, and its descriptor declares {declared}"
                ));
            }
        }
        if info.arguments.is_none() {
            let cause = self.unreadable.map_or("it has no metadata".into(), |it| {
                format!("the metadata cannot be read ({})", Plain(it.message()))
            });
            notes.push(cause + ", so its arguments and its workgroups' size are not known");
        }
        if kernel.has_dynamic_stack() {
            notes.push("its stack can grow beyond the scratch memory that it declares".into());
        }
        if info.lds_bytes == 0 && info.mix.iter().any(|it| it.kind == "lds_load") {
            notes.push("it reads LDS and declares none; `--lds` gives what its launch adds".into());
        }
        if function.instructions().any(|it| it.is(Class::Indirect)) {
            notes.push("it indexes registers, so more may be used and live than it names".into());
        }
        let data = function.items().filter(|it| matches!(it, Item::Directive(_))).count();
        if data > 0 {
            let places = counted(data, "place");
            notes.push(format!("what is no known instruction is left out, at {places}"));
        }
        if !info.loops.is_empty() && !Timeline::is_known(routine.arch) {
            let arch = routine.arch;
            notes.push(format!(
                "the definitions of {arch} have no timings, so loops have no cycles"
            ));
        }
        if info.loops.iter().any(|it| it.mix.is_empty()) {
            notes.push(format!(
                "a loop with more than {MAX_HEIGHT} levels inside it has no figures"
            ));
        }
    }
}

fn registers(
    kernel: &Kernel<'_>,
    routine: &Routine,
    liveness: &Liveness,
    file: &'static RegisterFile,
    used: u16,
) -> Registers {
    let points = liveness.pressure(file).into_iter().zip(routine.function.instructions());
    let peak = points.min_by_key(|(live, _)| Reverse(*live));
    let (live, offset) = peak.map_or((0, routine.start.offset), |it| (it.0, offset_of(it.1)));
    let mut unnamed = liveness.unnamed(file);
    if routine.has_calls {
        unnamed.retain(|it| it.index >= used);
    }
    let runs = unnamed.chunk_by(|a, b| a.index + 1 == b.index);
    Registers {
        file,
        declared: kernel.declared(file, used),
        used,
        live,
        peak: routine.address(offset),
        unnamed: runs.map(|run| run[0].index..=run[run.len() - 1].index).collect(),
    }
}
