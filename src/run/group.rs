//! Runs a grid: clusters of workgroups on every core, and their waves in turn between barriers.

use alloc::format;
use alloc::vec;
use alloc::vec::Vec;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;
use std::thread;

use isaform_core::semantics::Scope;

use super::fault::{Fault, FaultKind, Site};
use super::flight::{AT_ONCE, Progress, QUEUES};
use super::program::Routine;
use super::races::Local;
use super::wave::{Surroundings, Wave};
use super::{Memory, Program};

/// How many instructions a wave runs before the next has its turn, so that one may poll for another.
const TURN: u64 = 10_000;
/// The most waves in a workgroup, which sets of waves have a bit for.
const MAX_WAVES: u32 = u32::BITS;

/// What a launch asks for.
pub(crate) struct Grid {
    /// In workgroups.
    pub size: [u32; 3],
    /// In workgroups. It divides `size`.
    pub cluster: [u32; 3],
    /// How many items a workgroup has.
    pub items: u32,
    pub entry: u64,
    pub local_size: usize,
    pub private_size: usize,
}

/// Which wave to trace, and what takes each line.
#[derive(Clone, Copy)]
pub(crate) struct Trace<'a> {
    pub workgroup: [u32; 3],
    pub wave: u32,
    pub sink: &'a (dyn Fn(&str) + Sync),
}

#[derive(Clone, Copy)]
pub(crate) struct Options<'a> {
    pub max_steps: u64,
    /// Zero for all cores.
    pub threads: usize,
    pub finds_races: bool,
    pub counts: bool,
    pub trace: Option<Trace<'a>>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            max_steps: Report::MAX_STEPS,
            threads: 0,
            finds_races: true,
            counts: false,
            trace: None,
        }
    }
}

/// What a run that has ended well can tell.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// How many instructions all waves ran.
    pub steps: u64,
    /// If they were asked for, each instruction that ran, with how many times a wave ran it.
    pub counts: Vec<(Site, u64)>,
}

impl Report {
    /// The usual limit on the steps of one workgroup.
    pub const MAX_STEPS: u64 = 100_000_000;
}

pub(crate) struct Machine<'a> {
    pub program: &'a Program<'a>,
    pub memory: &'a Memory<'a>,
    pub grid: Grid,
    pub options: Options<'a>,
}

/// A wave, with where it stands at the barriers.
struct Member {
    wave: Wave,
    /// Its signals that the workgroup's barrier has not yet used.
    signals: usize,
    /// By scope, whether the barrier has completed since it last passed.
    may_pass: [bool; 2],
    /// What it had done at its last signal.
    offered: Progress,
}

struct Workgroup {
    id: [u32; 3],
    members: Vec<Member>,
    local: Local,
    /// What each wave had offered when the barrier last completed.
    released: Vec<Progress>,
    steps: u64,
}

/// What one core keeps from cluster to cluster.
struct Worker<'a> {
    machine: &'a Machine<'a>,
    start: &'a Routine,
    groups: Vec<Workgroup>,
    /// The signals that the cluster's barrier has not yet used.
    signals: usize,
    steps: u64,
    counts: Vec<u64>,
}

impl Machine<'_> {
    /// Runs all workgroups. Of several faults it gives that of the first, whatever the cores do.
    pub fn run(&self, given: &dyn Fn(&str) -> Option<u64>) -> Result<Report, Fault> {
        let (start, Grid { size, cluster, items, .. }) = (self.program.start(given)?, &self.grid);
        let waves = items.div_ceil(self.program.lanes() as u32);
        if waves > MAX_WAVES {
            return Err(Fault::launch(format!("a workgroup has at most {MAX_WAVES} waves")));
        }
        let is_inside =
            |it: &Trace<'_>| it.wave < waves && (0..3).all(|at| it.workgroup[at] < size[at]);
        if !self.options.trace.as_ref().is_none_or(is_inside) {
            return Err(Fault::launch("the wave to trace is not in this grid"));
        }
        let clusters = [0, 1, 2].map(|at| size[at] / cluster[at]);
        let total = clusters.iter().fold(1, |all: u64, &it| all.saturating_mul(it.into()));
        let (next, end) = (AtomicU64::new(0), AtomicU64::new(total));
        let work = || {
            let mut worker = Worker::new(self, &start, waves as u8);
            let mut indices = core::iter::repeat_with(|| next.fetch_add(1, Relaxed))
                .take_while(|it| *it < end.load(Relaxed));
            let fault = indices
                .find_map(|index| Some((index, worker.run(position(index, clusters)).err()?)));
            fault.iter().for_each(|it| _ = end.fetch_min(it.0, Relaxed));
            (fault, worker.steps, worker.counts)
        };
        let threads = match self.options.threads {
            0 => thread::available_parallelism().map_or(1, usize::from),
            threads => threads,
        };
        let outcomes = thread::scope(|scope| {
            let others = (1..total.min(threads as u64))
                .map_while(|_| thread::Builder::new().spawn_scoped(scope, work).ok());
            let others: Vec<_> = others.collect();
            let joined = others
                .into_iter()
                .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            [work()].into_iter().chain(joined).collect::<Vec<_>>()
        });
        if let Some((_, fault)) =
            outcomes.iter().filter_map(|it| it.0.as_ref()).min_by_key(|it| it.0)
        {
            return Err(fault.clone());
        }
        let counts = (0..outcomes[0].2.len()).filter_map(|index| {
            Some((
                self.program.site(self.program.prepared(index)?)?,
                outcomes.iter().map(|it| it.2[index]).sum(),
            ))
        });
        Ok(Report { steps: outcomes.iter().map(|it| it.1).sum(), counts: counts.collect() })
    }
}

/// The coordinates of the `index`th of so many, with x the fastest.
fn position(index: u64, size: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = size.map(u64::from);
    [index % x, index / x % y, index / x / y].map(|it| it as u32)
}

impl<'a> Worker<'a> {
    fn new(machine: &'a Machine<'a>, start: &'a Routine, waves: u8) -> Self {
        let member = |index| {
            let wave = Wave::new(machine.program, index, machine.grid.private_size);
            Member { wave, signals: 0, may_pass: [false; 2], offered: [0; QUEUES] }
        };
        let group = |_| {
            let members = (0..waves).map(member).collect();
            Workgroup {
                id: [0; 3],
                members,
                local: Local::default(),
                released: Vec::new(),
                steps: 0,
            }
        };
        let groups = (0..machine.grid.cluster.iter().product::<u32>()).map(group).collect();
        let counts = vec![0; if machine.options.counts { machine.program.len() } else { 0 }];
        Self { machine, start, groups, signals: 0, steps: 0, counts }
    }

    fn begin(&mut self, cluster: [u32; 3]) -> Result<(), Fault> {
        let Machine { program, memory, grid, options } = self.machine;
        self.signals = 0;
        for (index, group) in (0..).zip(&mut self.groups) {
            let inside = position(index, grid.cluster);
            group.id = [0, 1, 2].map(|at| cluster[at] * grid.cluster[at] + inside[at]);
            group.local.reset(grid.local_size, options.finds_races);
            (group.released, group.steps) = (vec![[0; QUEUES]; group.members.len()], 0);
            for member in &mut group.members {
                (member.signals, member.may_pass, member.offered) = (0, [false; 2], [0; QUEUES]);
                let (wave, [x, y, z]) = (&mut member.wave, group.id);
                wave.reset(grid.entry);
                wave.seen.clone_from(&group.released);
                for (name, value) in
                    [("wave", wave.index.into()), ("group_x", x), ("group_y", y), ("group_z", z)]
                {
                    program.state(name).into_iter().for_each(|row| wave.banks[0][row][0] = value);
                }
                let mut around = Surroundings {
                    program,
                    memory,
                    local: &mut group.local,
                    step: None,
                    counts: &mut [],
                    trace: None,
                };
                wave.follow(&mut around, self.start)
                    .map_err(|trouble| Fault::launch(trouble.message))?;
            }
        }
        Ok(())
    }

    fn run(&mut self, cluster: [u32; 3]) -> Result<(), Fault> {
        self.begin(cluster)?;
        let waves = self.groups[0].members.len();
        let all =
            (0..self.groups.len()).flat_map(|group| (0..waves).map(move |wave| (group, wave)));
        loop {
            let mut has_moved = false;
            for (group, wave) in all.clone() {
                has_moved |=
                    self.turn(group, wave).map_err(|fault| self.blame(fault, group, wave))?;
            }
            match all
                .clone()
                .find(|&(group, wave)| !self.groups[group].members[wave].wave.requests.ends)
            {
                None => return Ok(()),
                Some(_) if has_moved => {}
                Some((group, wave)) => {
                    let at =
                        self.machine.program.site_at(self.groups[group].members[wave].wave.last);
                    let message =
                        "this barrier can never complete: every wave that is left is waiting";
                    return Err(self.blame(
                        Fault::new(FaultKind::Deadlock, message).between(at, None),
                        group,
                        wave,
                    ));
                }
            }
        }
    }

    fn blame(&self, fault: Fault, group: usize, wave: usize) -> Fault {
        let [x, y, z] = self.groups[group].id;
        fault.with_note(format!("in wave {wave} of workgroup {x},{y},{z}"))
    }

    /// Runs a wave as far as it can go in one turn, and says whether it has run at all.
    fn turn(&mut self, index: usize, wave: usize) -> Result<bool, Fault> {
        let Machine { program, memory, options, .. } = self.machine;
        // A barrier with one member is always open.
        let is_alone = [self.groups[index].members.len() == 1, self.groups.len() == 1];
        let group = &mut self.groups[index];
        let member = &mut group.members[wave];
        if let Some(scope) = member.wave.requests.awaits {
            if !core::mem::take(&mut member.may_pass[scope as usize]) && !is_alone[scope as usize] {
                return Ok(false);
            } else if scope == Scope::Workgroup {
                member.wave.seen.clone_from(&group.released);
            }
            member.wave.requests.awaits = None;
        }
        if member.wave.requests.ends {
            return Ok(false);
        } else if group.steps == options.max_steps {
            let message = format!("the workgroup has not ended after {} steps", group.steps);
            return Err(Fault::new(FaultKind::StepLimit, message)
                .between(program.site_at(member.wave.last), None));
        }
        let trace = options
            .trace
            .filter(|it| (it.workgroup, it.wave as usize) == (group.id, wave))
            .map(|it| it.sink);
        let mut around = Surroundings {
            program,
            memory,
            local: &mut group.local,
            step: None,
            counts: &mut self.counts,
            trace,
        };
        let steps = member.wave.run(&mut around, TURN.min(options.max_steps - group.steps))?;
        if steps == 0 {
            return Err(member.wave.astray(program));
        }
        (group.steps, self.steps) = (group.steps + steps, self.steps + steps);
        let (signal, ends) = (member.wave.requests.signals.take(), member.wave.requests.ends);
        if ends {
            member.wave.flight.drain();
        }
        if ends || signal == Some(Scope::Workgroup) {
            member.wave.flight.done[AT_ONCE] += 1;
            (member.offered, member.signals) =
                (member.wave.flight.done, if ends { 0 } else { member.signals + 1 });
            group.complete();
        }
        if ends || signal == Some(Scope::Cluster) {
            self.signals += usize::from(!ends);
            if self.signals >= self.groups.iter().filter(|it| it.alive() != 0).count() {
                self.signals = 0;
                self.groups
                    .iter_mut()
                    .flat_map(|it| &mut it.members)
                    .for_each(|it| it.may_pass[Scope::Cluster as usize] = true);
            }
        }
        Ok(true)
    }
}

impl Workgroup {
    fn alive(&self) -> usize {
        self.members.iter().filter(|it| !it.wave.requests.ends).count()
    }

    /// Completes the barrier, if it has a signal for each wave that has not ended.
    fn complete(&mut self) {
        if self.members.iter().map(|it| it.signals).sum::<usize>() >= self.alive() {
            for (member, released) in self.members.iter_mut().zip(&mut self.released) {
                (member.signals, member.may_pass[Scope::Workgroup as usize], *released) =
                    (0, true, member.offered);
            }
        }
    }
}
