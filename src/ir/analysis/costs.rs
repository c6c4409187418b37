//! What each instruction costs, gathered from the tables in the form that a clock reads.

use alloc::vec::Vec;

use super::{Classifier, Counts, WaitForms, blank, set_of};
use crate::Arch;
use crate::ir::{Inst, Use};
use crate::table::{Filler, Guarded, Hold, Occupation, Queue};

/// What one source says of an instruction.
#[derive(Clone, Copy)]
pub struct Figures {
    pub issue: u16,
    pub latency: u16,
    /// The latency for a reader on its own unit.
    pub chained: u16,
    pub holds: &'static [Hold],
}

impl Figures {
    fn new(issue: u16, latency: u16, occupation: Occupation) -> Self {
        let latency = latency.max(issue);
        let chained = occupation.chained.map_or(latency, |it| it.min(latency));
        Self { issue, latency, chained, holds: occupation.holds }
    }

    /// The unit that runs it.
    pub fn unit(&self) -> Option<u8> {
        self.holds.first().map(|hold| hold.unit)
    }

    /// The cycles until another of its sort can issue.
    pub fn interval(&self) -> u16 {
        self.holds.iter().fold(self.issue, |most, hold| most.max(hold.cycles))
    }
}

/// All that a clock needs to know of an instruction.
#[derive(Clone, Copy)]
pub struct Cost<'a> {
    pub uses: &'a [Use],
    pub figures: Figures,
    /// What a second source says, or else the tables. No figure in the text changes this.
    pub disputed: Figures,
    /// Whether its results come from memory, so that they must not be overwritten early either.
    pub is_late: bool,
    /// The counters that fall when it is done.
    pub counters: u32,
    /// What it waits for.
    pub counts: Counts,
}

/// Works out costs for one processor.
pub struct Costs {
    arch: &'static Arch,
    classifier: Classifier,
    forms: Option<WaitForms>,
    fillers: &'static [Filler],
    /// The counters that fall when an operation is done. The others fall sooner, at no known time.
    timed: u32,
    /// The queues of results that need waits only in some mode. No effect names their counters.
    modal: Vec<&'static Queue>,
}

impl Costs {
    pub fn new(arch: &'static Arch) -> Self {
        let (pipeline, model) = (arch.isa.pipeline, super::wait_model(arch).ok());
        let queues = model.iter().flat_map(|model| model.queues);
        let (plain, modal): (Vec<&Queue>, _) =
            queues.filter(|it| it.guards == Guarded::Results).partition(|it| it.modes == 0);
        Self {
            arch,
            classifier: Classifier::new(pipeline.map_or(&[], |it| it.groups)),
            forms: model.map(|model| WaitForms::new(arch, model)),
            fillers: pipeline.map_or(&[], |it| it.fillers),
            timed: plain.iter().fold(0, |set, queue| set | 1 << queue.counter),
            modal,
        }
    }

    pub fn of<'a>(&mut self, inst: &'a Inst) -> Cost<'a> {
        let instruction = inst.instruction();
        let timing = instruction.timing();
        let slowest = instruction.behaviours().find(|it| it.timing == timing);
        let occupation = slowest.map_or(Occupation::NONE, |it| it.occupation);
        let (second, its_occupation) =
            occupation.disputed_by.map_or((timing, occupation), |it| *it);
        let disputed = Figures::new(second.issue, second.latency, its_occupation);
        let issue = inst.issue.saturating_add(self.repeats(inst));
        Cost {
            uses: inst.uses(),
            figures: Figures::new(issue, inst.latency, occupation),
            disputed,
            is_late: !inst.counters().is_empty(),
            counters: self.counters(inst),
            counts: self.forms.as_ref().and_then(|forms| forms.read(inst)).unwrap_or_default(),
        }
    }

    /// That of the instruction with this role, less its operands. With none, it is one cycle.
    pub fn of_role(&mut self, role: Option<&str>) -> Cost<'static> {
        let bits = role.and_then(|role| blank(self.arch, role).ok());
        let inst = bits.and_then(|it| self.arch.decode(&it.to_le_bytes()).ok()).map(Inst::new);
        let figures = inst.map_or(Figures::new(1, 1, Occupation::NONE), |it| self.of(&it).figures);
        let counts = Counts::default();
        Cost { uses: &[], figures, disputed: figures, is_late: false, counters: 0, counts }
    }

    /// For how many more than one it stands, if it is padding.
    fn repeats(&self, inst: &Inst) -> u16 {
        let filler = inst.role().and_then(|role| self.fillers.iter().find(|it| it.role == role));
        filler.map_or(0, |filler| {
            let instruction = inst.instruction();
            let repeats = filler.repeat.get(instruction.source(instruction.shape()).bits);
            repeats.try_into().unwrap_or(u16::MAX)
        })
    }

    fn counters(&mut self, inst: &Inst) -> u32 {
        let (names, mut counters) = (inst.counters(), 0);
        if let Some(forms) = self.forms.as_ref().filter(|_| !names.is_empty()) {
            counters = self.timed & set_of(forms.model.counters, |it| names.contains(&it.name));
        }
        for queue in &self.modal {
            counters |= u32::from(queue.of.picks(self.classifier.groups_of(inst))) << queue.counter;
        }
        counters
    }
}
