//! Wait counters, hazards and delay hints. `docs/wait-definitions.md` explains each key.

mod coverage;
mod delays;
mod groups;
mod hazards;
mod waits;

use isaform_core::table::Pipeline;

use self::delays::DelaysDef;
use self::groups::{GroupDef, Groups};
use self::hazards::{FillerDef, HazardDef};
use self::waits::WaitsDef;
use super::Context;
use super::rows::Rows;
use crate::folder::{Folder, Section};
use crate::keep::{Keep, KeepAll, shared};
use crate::report::Report;

/// What `check` cannot judge on any processor, and what is left of that for `check --strict`.
const MEMORY_ORDER: &str = "memory order";
const OTHER_MEMORY_ORDER: &str = "memory order outside local memory";

/// The sections of one folder, as written.
pub struct PipelineDef {
    folder: String,
    groups: Section<GroupDef>,
    waits: Option<WaitsDef>,
    fillers: Section<FillerDef>,
    hazards: Section<HazardDef>,
    unchecked: Vec<String>,
    delays: Option<DelaysDef>,
}

impl PipelineDef {
    pub fn take(folder: &mut Folder, report: &Report) -> Self {
        Self {
            folder: folder.name.clone(),
            groups: folder.section("groups", report),
            waits: folder.value("waits", report),
            fillers: folder.section("fillers", report),
            hazards: folder.section("hazards", report),
            unchecked: folder.value("unchecked_hazards", report).unwrap_or_default(),
            delays: folder.value("delays", report),
        }
    }

    pub(super) fn resolve(self, cx: Context<'_>, rows: &Rows<'_>) -> Option<&'static Pipeline> {
        if self.waits.is_none() && self.hazards.is_empty() && self.delays.is_none() {
            return None;
        }
        let mut groups = Groups::new(cx, rows.behaviours.all(), &self.groups);
        let waits = self.waits.as_ref().and_then(|waits| waits.resolve(&mut groups));
        let counters = self.waits.unwrap_or_default();
        let hazards = self.hazards.iter();
        let hazards =
            hazards.map(|(name, it)| it.resolve(name, &self.fillers, &counters, &mut groups));
        let hazards = hazards.keep_all();
        let fillers = self.fillers.values().map(|filler| filler.resolve(&mut groups)).keep_all();
        let delays = self.delays.map(|delays| delays.resolve(&mut groups));
        let strict = groups.strict();
        let (groups, alternatives) = groups.finish();
        // Another error may have cost the instructions that a selector is about.
        if cx.report.is_clean() {
            let picks = cx.coverage(rows, groups, strict);
            for alternative in &alternatives {
                cx.report.note_selector(&alternative.text, &self.folder, picks(alternative));
            }
        }
        let has_tokens = waits.iter().flat_map(|it| it.queues).any(|it| !it.tokens.any.is_empty());
        let [unchecked, unchecked_when_strict] =
            [MEMORY_ORDER, if has_tokens { OTHER_MEMORY_ORDER } else { MEMORY_ORDER }].map(
                |order| [order].into_iter().chain(self.unchecked.iter().map(Keep::keep)).keep_all(),
            );
        Some(shared(Pipeline {
            groups,
            waits,
            fillers,
            hazards,
            strict,
            unchecked,
            unchecked_when_strict,
            delays,
        }))
    }
}
