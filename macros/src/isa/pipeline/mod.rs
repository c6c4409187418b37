//! Wait counters, hazards and delay hints. `docs/wait-definitions.md` explains each key.

mod delays;
mod groups;
mod hazards;
mod waits;

use self::delays::{Delays, DelaysDef};
use self::groups::{Group, GroupDef, Groups};
use self::hazards::{Filler, FillerDef, Hazard, HazardDef};
use self::waits::{Waits, WaitsDef};
use super::Resolver;
use crate::emit::{Shared, mirror};
use crate::load::{Folder, Section};
use crate::report::Report;

mirror! {
    struct Pipeline {
        groups: Vec<Group>,
        waits: Option<Waits>,
        fillers: Vec<Filler>,
        hazards: Vec<Hazard>,
        unchecked: Vec<String>,
        delays: Option<Delays>,
    }
}

/// The sections of one folder, as written.
pub struct PipelineDef {
    groups: Section<GroupDef>,
    waits: Option<WaitsDef>,
    fillers: Section<FillerDef>,
    hazards: Section<HazardDef>,
    unchecked: Vec<String>,
    delays: Option<DelaysDef>,
}

impl PipelineDef {
    pub fn take(folder: &mut Folder, report: &mut Report) -> Self {
        Self {
            groups: folder.section("groups", report),
            waits: folder.value("waits", report),
            fillers: folder.section("fillers", report),
            hazards: folder.section("hazards", report),
            unchecked: folder.value("unchecked_hazards", report).unwrap_or_default(),
            delays: folder.value("delays", report),
        }
    }

    pub(super) fn resolve(self, resolver: &mut Resolver<'_>) -> Option<Shared<Pipeline>> {
        if self.waits.is_none() && self.hazards.is_empty() && self.delays.is_none() {
            return None;
        }
        let mut groups = Groups::new(resolver, &self.groups);
        let waits = self.waits.as_ref().and_then(|waits| waits.resolve(&mut groups));
        let counters = self.waits.unwrap_or_default();
        let hazards = self.hazards.iter();
        let hazards =
            hazards.map(|(name, it)| it.resolve(name, &self.fillers, &counters, &mut groups));
        Some(Shared::new(Pipeline {
            waits,
            hazards: hazards.collect(),
            fillers: self.fillers.values().map(|filler| filler.resolve(&mut groups)).collect(),
            unchecked: self.unchecked,
            delays: self.delays.map(|delays| delays.resolve(&mut groups)),
            groups: groups.finish(),
        }))
    }
}
