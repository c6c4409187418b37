//! What one instruction does to the queues of results, for the interpreter.

use super::{Classifier, Counts, WaitForms, set_of};
use crate::ir::Inst;
use crate::table::{Guarded, Queue, Selector};

/// Each set of queues has only those that hold results in every mode.
#[derive(Debug, Clone, Default)]
pub struct Queueing {
    pub joins: u32,
    pub joins_twice: u32,
    pub exempt: u32,
    pub overwrites: u32,
    pub drains: u32,
    pub waits_for: Option<Counts>,
}

pub struct Queues {
    classifier: Classifier,
    forms: WaitForms,
}

impl Queues {
    pub fn new(arch: &'static crate::Arch) -> Option<Self> {
        let pipeline = arch.isa.pipeline?;
        let forms = WaitForms::new(arch, pipeline.waits.as_ref()?);
        Some(Self { classifier: Classifier::new(pipeline.groups), forms })
    }

    pub fn of(&mut self, inst: &Inst) -> Queueing {
        let groups = self.classifier.groups_of(inst);
        let counts = |it: &Queue| it.guards == Guarded::Results && it.modes == 0 && !it.strict;
        let queues = |key: fn(&Queue) -> Selector| {
            set_of(self.forms.model.queues, |it| counts(it) && key(it).picks(groups))
        };
        Queueing {
            joins: queues(|it| it.of),
            joins_twice: queues(|it| it.twice),
            exempt: queues(|it| it.exempt),
            overwrites: queues(|it| it.may_overwrite),
            drains: queues(|it| it.drained_by),
            waits_for: self.forms.read(inst),
        }
    }
}
